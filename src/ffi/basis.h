#ifndef LATENTGP_FFI_BASIS_H
#define LATENTGP_FFI_BASIS_H

#include "covariance/basis.h"
#include "ffi/ffi.h"

/* From the `columns` and the `sparse` of R's mean_design(). One of them may be R's NULL. */
basis_matrix read_basis(SEXP columns, SEXP sparse);

#endif
