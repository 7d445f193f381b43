/* The incomplete factorization A ~ T' D T on a fixed pattern, with T unit lower triangular, so that
 * the finest points are eliminated first. In that order little is lost by dropping what falls off
 * the pattern (Schaefer, Katzfuss and Owhadi, 2021). On an exact pattern nothing is dropped, and
 * this is Cholesky's factorization. A factor holds 1 / D on its diagonal. */
#ifndef LATENTGP_INCOMPLETE_H
#define LATENTGP_INCOMPLETE_H

#include "covariance/sparse/elimination.h"

/* Factorizes in place, and returns log|D|. No pivot of the exact factorization is below `least`. If
 * one falls below half of that, what was dropped was too much, and the result is NaN. */
double incomplete_factorize(arena *memory, const factor_pattern *pattern, const double *least,
                            double *values);

/* x = (T' D T)^-1 x for `lanes` (1 or LANES) interleaved vectors. */
void incomplete_solve(pair_list pairs, const double *factor, int lanes, double *x);

/* The exact derivative of log|D| in each entry of the symmetric A, which approximates A^-1. */
void incomplete_inverse(arena *memory, const factor_pattern *pattern, const double *factor,
                        double *inverse);

/* The lower Cholesky factor of the full rows, last row first. */
void incomplete_dense_root(const factor_pattern *pattern, const double *factor, double *lower);

#endif
