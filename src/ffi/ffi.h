/* Shared by the .Call entry points. R code checks what users type; the readers here check again
 * every type and length, because a model list may come from a damaged file. They raise
 * gaussianprocesses_model_format_error. */
#ifndef LATENTGP_FFI_H
#define LATENTGP_FFI_H

#define R_NO_REMAP
#include <Rinternals.h>

#include "ffi/entry_points.h"
#include "kernel/kernel.h"
#include "likelihood/responses.h"

/* Applies the thread option. with_arena() does so itself. */
void configure_threads(void);

/* Runs body(memory, args), and frees the arena however that ends. */
SEXP with_arena(SEXP (*body)(arena *memory, const SEXP *args), const SEXP *args);

/* The element of a list with this name, or R_NilValue. */
SEXP list_field(SEXP list, const char *name);

/* Finite doubles, exactly `length` of them. The optional reader gives NULL for R's NULL. */
const double *read_doubles(SEXP x, idx_t length, const char *name);
const double *read_optional_doubles(SEXP x, idx_t length, const char *name);
double read_number(SEXP x, const char *name);
int read_count(SEXP x, int least, int most, const char *name);
bool read_flag(SEXP x, const char *name);
const char *read_string(SEXP x, const char *name);
/* A matrix of finite doubles. `columns` is -1 where any number will do. */
points read_points(SEXP x, int columns, const char *name);
/* A matrix of doubles, or a vector as one column, for code that any value leaves safe. */
points view_points(SEXP x, const char *name);
/* Whether all n values are finite. */
bool are_finite(idx_t n, const double *values);

/* Each builds its object in lasting memory, and keeps pointers into its arguments. `data` is the
 * list that response_data() returns in R. */
kernel *read_kernel(arena *memory, SEXP spec, int columns);
responses *read_responses(arena *memory, SEXP spec, SEXP data);

/* An uninitialized matrix of doubles, not protected. */
SEXP new_matrix(idx_t rows, idx_t columns);

/* Results: a list made by Rf_mkNamed() is filled by name. The last two return the new storage. */
void set_field(SEXP list, const char *name, SEXP value);
void set_doubles(SEXP list, const char *name, idx_t length, const double *values);
double *set_new_vector(SEXP list, const char *name, idx_t length);
double *set_new_matrix(SEXP list, const char *name, idx_t rows, idx_t columns);

#endif
