/* The blocks of Z'WZ. Rows that lie in the same cell of two terms (or of one) add to the same small
 * block, so a pass over the rows touches only those, and never the large pattern. */
#ifndef LATENTGP_COUPLING_H
#define LATENTGP_COUPLING_H

#include "covariance/sparse/elimination.h"
#include "covariance/sparse/term.h"

typedef struct {
  const term *left, *right;
  idx_t blocks;
  /* Per row, its block; and per block, its cell in each term. With a block for every two cells,
   * these are NULL. */
  const int32_t *block, *left_cell, *right_cell;
  const int32_t *slot; /* per entry of each block: its place in the pattern of A */
  double *sums;        /* the same: its part of Z'WZ */
} coupling;

/* In lasting memory, without `slot`. If `full`, cells that share no row may have a block too. */
coupling coupling_create(arena *memory, const term *left, const term *right, bool full);

static inline idx_t coupling_entries(const coupling *self) {
  return self->blocks * self->left->structure.map.width * self->right->structure.map.width;
}

/* Appends the effects of each entry, numbered among those of all terms. */
void coupling_list(const coupling *self, entry_list *entries);

/* Sets the `sums` of `count` couplings. */
void couplings_weigh(int count, const coupling *all, const double *weights);

/* matrix += scale Z'WZ */
void couplings_add(int count, const coupling *all, double scale, double *matrix);

/* The trace of Z'WZ S under the weights last summed, for a symmetric S on the pattern. */
double couplings_trace(int count, const coupling *all, const double *matrix);

/* The diagonal of Z S Z', for a symmetric S on the pattern. */
void couplings_diagonal(arena *memory, int count, const coupling *all, const double *matrix,
                        double *out);

#endif
