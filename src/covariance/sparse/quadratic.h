/* The quadratic form of a sparse vector in the inverse of a factorized matrix. */
#ifndef LATENTGP_QUADRATIC_H
#define LATENTGP_QUADRATIC_H

#include "covariance/sparse/elimination.h"

/* Scratch for one thread's calls, which leave it as they found it. */
typedef struct {
  double *x;
  uint64_t *bits, *words; /* which entries of x are in use, and which words of `bits` */
  int32_t *list;
} sparse_vector;

/* For exact_quadratic(), or else for incomplete_quadratics(). */
sparse_vector sparse_vector_new(arena *memory, idx_t n, bool exact);

typedef struct {
  idx_t count;
  const int32_t *index;
  const double *value;
} sparse_entries;

/* b' (T' D T)^-1 b on an exact pattern. The solve stops where what is left of b lies in one row,
 * and the `inverse` on the pattern gives the rest. */
double exact_quadratic(const factor_pattern *pattern, const double *factor, const double *inverse,
                       sparse_entries b, sparse_vector scratch);

/* What is left of some vectors when a solve reaches the full rows: a row for each, in a matrix that
 * starts as zeros and has a column for each full row, last first. */
typedef struct {
  double *values;
  idx_t ld;
} remainders;

/* totals[l] += b[l]' (T' D T)^-1 b[l] on any pattern, for k vectors and LANES totals, but for the
 * part of the full rows. Entries that add less than `drop` times their running total are not
 * followed further, which keeps the work local. Neighbours on a map follow nearly the same entries,
 * and so share that work. */
void incomplete_quadratics(const factor_pattern *pattern, const double *factor, idx_t k,
                           const sparse_entries *b, double drop, sparse_vector scratch,
                           double *totals, remainders left);

/* Adds that part to the totals of all `left.ld` vectors, and overwrites `left`. */
void add_dense_quadratics(arena *memory, const factor_pattern *pattern, const double *factor,
                          remainders left, double *totals);

#endif
