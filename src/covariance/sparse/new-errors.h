/* What a term's locations leave unknown at new points, when it has many inputs.
 *
 * Those errors have small correlations of both signs with very many others, which nearly cancel in
 * a sum. Nearest neighbours see only the positive ones: with eight inputs, conditioning on them
 * made the standard error of a mean four times too large. So the correlations come from the kernel
 * itself. They are exact for some pivots, and the other errors are independent given those. */
#ifndef LATENTGP_NEW_ERRORS_H
#define LATENTGP_NEW_ERRORS_H

#include "covariance/sparse/term.h"

/* The correlation matrix of `count` errors: loadings loadings' + diag(sd)^2. */
typedef struct {
  idx_t count, rank;     /* the rank is 0 for errors that are independent */
  double *loadings, *sd; /* count x rank, and count */
} error_correlation;

/* Room for that, in temporary memory. */
error_correlation error_correlation_new(arena *memory, idx_t count, idx_t rank);

/* Fills it, for errors that are Vecchia's `columns` times the process on their cliques. */
void error_correlation_fill(arena *memory, residual_process process, cliques sets,
                            const double *columns, error_correlation self);

/* These act on k of LANES interleaved vectors. The first gives independent standard normal variates
 * the correlation, and the second multiplies by it. */
void error_correlation_impose(arena *memory, error_correlation self, idx_t k, double *x);
void error_correlation_multiply(arena *memory, error_correlation self, idx_t k, double *x);

#endif
