/* The incomplete factorization A ~ T' D T on a fixed pattern, with T unit lower triangular, so that
 * the finest points are eliminated first. In that order little is lost by dropping what falls off
 * the pattern (Schaefer, Katzfuss and Owhadi, 2021). A factor holds 1 / D on its diagonal. */
#ifndef LATENTGP_INCOMPLETE_H
#define LATENTGP_INCOMPLETE_H

#include "kernel/kernel.h"

/* Factorizes in place, and returns log|D|. No pivot of the exact factorization is below `least`. If
 * one falls below half of that, what was dropped was too much, and the result is NaN. */
double incomplete_factorize(arena *memory, pair_list pairs, const double *least, double *values);

/* x = (T' D T)^-1 x for `lanes` (1 or LANES) interleaved vectors. */
void incomplete_solve(pair_list pairs, const double *factor, int lanes, double *x);

/* The exact derivative of log|D| in each entry of the symmetric A, which approximates A^-1. */
void incomplete_inverse(arena *memory, pair_list pairs, const double *factor, double *inverse);

/* Scratch for one thread's incomplete_quadratic(), which leaves it as it found it. */
typedef struct {
  double *x;
  uint64_t *bits, *words; /* which entries of x are in use, and which words of `bits` */
} sparse_vector;

sparse_vector sparse_vector_new(arena *memory, idx_t n);

/* known + b' (T' D T)^-1 b for a sparse b. Entries that add less than `drop` times the running
 * total are not followed further, which keeps the work local. */
double incomplete_quadratic(pair_list pairs, const double *factor, idx_t count,
                            const int32_t *index, const double *b, double known, double drop,
                            sparse_vector scratch);

#endif
