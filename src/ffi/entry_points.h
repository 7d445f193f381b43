/* The functions that R calls. Each is also registered in init.c. */
#ifndef LATENTGP_ENTRY_POINTS_H
#define LATENTGP_ENTRY_POINTS_H

#define R_NO_REMAP
#include <Rinternals.h>

/* host.c */
SEXP ffi_thread_count(void);

/* kernel-spec.c */
SEXP ffi_kernel_types(void);

/* kernel.c */
SEXP ffi_kernel_evaluate(SEXP spec, SEXP x, SEXP y);
SEXP ffi_kernel_diagonal(SEXP spec, SEXP x);
SEXP ffi_kernel_gradient(SEXP spec, SEXP x, SEXP y);

/* likelihood.c */
SEXP ffi_likelihood_terms(SEXP spec, SEXP data, SEXP f);

#endif
