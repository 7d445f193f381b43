#ifndef LATENTGP_FFI_SPARSE_H
#define LATENTGP_FFI_SPARSE_H

#include "covariance/covariance.h"
#include "ffi/ffi.h"

/* The sparse back end for a list that sparse_structure() made in R. */
covariance *open_sparse(arena *memory, kernel *k, points x, SEXP structure);

#endif
