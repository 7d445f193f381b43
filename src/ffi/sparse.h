#ifndef LATENTGP_FFI_SPARSE_H
#define LATENTGP_FFI_SPARSE_H

#include "covariance/sparse/sparse.h"
#include "ffi/ffi.h"

/* For a list that sparse_structure() made in R. */
sparse_structure read_sparse_structure(arena *memory, const kernel *k, points x, SEXP structure);

static inline covariance *open_sparse(arena *memory, kernel *k, points x, SEXP structure) {
  return sparse_covariance(
      sparse_create(memory, k, x, read_sparse_structure(memory, k, x, structure)));
}

/* One flag for each term of the kernel, in lasting memory. */
const bool *read_marks(arena *memory, const kernel *k, SEXP marks);

#endif
