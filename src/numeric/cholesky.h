/* Cholesky factorization under the jitter policy. */
#ifndef LATENTGP_CHOLESKY_H
#define LATENTGP_CHOLESKY_H

#include "numeric/arena.h"

/* Jitter is relative to the mean absolute diagonal. */
typedef struct {
  double initial, fallback, multiplier;
  int max_attempts;
} jitter_policy;

typedef struct {
  double absolute, relative, scale;
  int attempts;
} jitter_used;

/* Factorizes the matrix with this `diagonal` whose other entries are those of the upper triangle of
 * `matrix` times scale[i] * scale[j] (`scale` may be NULL). The factor goes in the lower triangle
 * and on the diagonal; the entries above survive. Raises a numerical error if every attempt fails.
 */
jitter_used cholesky_with_jitter(idx_t n, double *matrix, const double *scale,
                                 const double *diagonal, jitter_policy policy);

/* Turns the upper factor of A into that of A + V V'. V is n x k. */
void cholesky_add_columns(arena *memory, idx_t n, double *upper, idx_t k, const double *v);

#endif
