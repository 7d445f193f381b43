/* The low-rank part U U' of the covariance. Each additive term of the kernel may have a block of
 * columns K(x, pivots) L'^-1, where L L' = K(pivots, pivots). */
#ifndef LATENTGP_LOW_RANK_H
#define LATENTGP_LOW_RANK_H

#include "kernel/kernel.h"

typedef struct {
  const kernel *term;
  points pivots;
  double *factor; /* L */
} low_rank_block;

typedef struct {
  int count;
  low_rank_block *blocks;
  idx_t rank; /* of all blocks together */
} low_rank;

/* Chooses up to `most` rows of `x` by a pivoted Cholesky factorization, and returns how many.
 * Rows of greater `importance` (positive, or NULL for equal) are preferred.
 * `share_left` receives the largest variance that they leave, over the largest before. */
idx_t choose_pivots(arena *memory, const kernel *term, points x, const double *importance,
                    idx_t most, int32_t *chosen, double *share_left);

/* The factorization behind that choice. It writes U (x.n x most), and takes the diagonal of U U'
 * from `remaining`, which must start as the diagonal of K. */
idx_t pivoted_cholesky(arena *memory, const kernel *term, points x, const double *importance,
                       idx_t most, int32_t *chosen, double *u, double *remaining);

/* Chooses rows likewise, but always the first of those with the most variance left. */
idx_t greedy_pivots(arena *memory, const kernel *term, points x, idx_t most, int32_t *chosen);

/* Takes up the kernel's current parameters. */
void low_rank_update(arena *memory, low_rank part);

/* Writes U at `x`: x.n x rank. */
void low_rank_basis(arena *memory, low_rank part, points x, double *u);

/* Turns the derivative in a block's n rows of U into that in K(x, pivots), and writes that in
 * K(pivots, pivots) to both triangles of `square`. */
void low_rank_adjoints(const low_rank_block *block, idx_t n, const double *u, double *adjoint,
                       double *square);

/* Adds to `gradient` what follows from the derivative in U, which it overwrites. */
void low_rank_gradient(arena *memory, low_rank part, points x, const double *u, double *adjoint,
                       double *gradient);

#endif
