/* The quadratic form of a sparse vector in the inverse of a factorized matrix. */
#ifndef LATENTGP_QUADRATIC_H
#define LATENTGP_QUADRATIC_H

#include "covariance/sparse/elimination.h"

/* Scratch for one thread's factor_quadratic(), which leaves it as it found it. */
typedef struct {
  double *x;
  uint64_t *bits, *words; /* which entries of x are in use, and which words of `bits` */
  int32_t *list;
} sparse_vector;

sparse_vector sparse_vector_new(arena *memory, idx_t n);

/* There are two ways to keep the work local. On an exact pattern, the solve stops where what is
 * left of the vector lies in one row, and the `inverse` gives the rest. On another, that is NULL,
 * and entries that add less than `drop` times the running total are not followed further. */
typedef struct {
  const factor_pattern *pattern;
  const double *factor, *inverse;
  double drop;
} quadratic_source;

/* known + b' (T' D T)^-1 b */
double factor_quadratic(quadratic_source source, idx_t count, const int32_t *index, const double *b,
                        double known, sparse_vector scratch);

#endif
