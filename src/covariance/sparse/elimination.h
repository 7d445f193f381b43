/* The patterns on which a sparse symmetric matrix is factorized, and orders that keep them small.
 * Rows are eliminated from the last to the first. */
#ifndef LATENTGP_ELIMINATION_H
#define LATENTGP_ELIMINATION_H

#include "kernel/kernel.h"

/* Entries of a symmetric matrix, in any order, from either triangle and perhaps repeated. */
typedef struct {
  idx_t count;
  int32_t *row, *column;
} entry_list;

typedef struct {
  pair_list pairs;           /* row i: i itself, then its earlier partners in rising order */
  pair_list later;           /* for each row that is not full, the rows that have it as a partner */
  const int32_t *later_slot; /* beside each of those: where in `pairs` it has that partner */
  idx_t dense;               /* the first so many rows are full, and go to LAPACK */
  bool exact;                /* closed under elimination, so that a factorization drops nothing */
} factor_pattern;

static inline idx_t pair_count(pair_list pairs) {
  return pairs.start[pairs.rows];
}

/* The pattern of some entries among n rows, in lasting memory, with the partners in rising order.
 * At least `dense` rows are made full. */
factor_pattern factor_pattern_build(arena *memory, idx_t n, entry_list entries, bool exact,
                                    idx_t dense);

/* Completes a pattern whose pairs are known, in lasting memory. */
factor_pattern factor_pattern_of(arena *memory, pair_list pairs, idx_t dense, bool exact);

/* Where an entry stands in a pattern from that function, which must hold it. */
idx_t factor_slot(const factor_pattern *pattern, idx_t row, idx_t column);

/* What an exact factorization and its inverse would take with the rows at these places, in
 * nanoseconds; or infinity, found early, if they would have more than `most` entries. It also
 * changes the places, for ones with the same fill that suit the cache. */
double exact_factor_cost(arena *memory, idx_t n, entry_list entries, double most, int32_t *place);

/* Writes a place for each row such that the exact factor stays small, by approximate minimum degree
 * (Amestoy, Davis and Duff, 1996). Past `most` entries it gives the rest any order. */
void minimum_degree_places(arena *memory, idx_t n, entry_list entries, double most, int32_t *place);

/* The same by nested dissection, which does better on a large lattice. False, with the places
 * unfinished, if the rows have no narrow separators. */
bool dissection_places(arena *memory, idx_t n, entry_list entries, int32_t *place);

/* An empty list with room for `most`, in temporary memory. */
entry_list entries_new(arena *memory, idx_t most);
/* Appends some pairs, with their rows numbered from `first`. */
void entries_add_pairs(entry_list *entries, pair_list pairs, idx_t first);
void find_slots(const factor_pattern *pattern, entry_list entries, int32_t *slot);

/* Copy `lanes` interleaved vectors of n values to and from their places. */
void to_places(idx_t n, const int32_t *place, int lanes, const double *x, double *placed);
void from_places(idx_t n, const int32_t *place, int lanes, const double *placed, double *x);

/* Renumbers entries by the places of their rows and columns. */
void move_entries(entry_list entries, const int32_t *place);

/* For each row, the other ends of its entries: all of them, or only the later rows. */
pair_list list_adjacent(arena *memory, idx_t n, entry_list entries, bool only_later);

/* A pattern with the fill that matters, found by factorizing `values` on `pattern` and dropping an
 * entry of the Cholesky factor if its square is below the `limit` of its earlier row. */
typedef struct {
  double log_det;  /* NaN if a pivot fell below half of `least`; infinite past `most` entries */
  int32_t *counts; /* per row: the number of partners added */
  int32_t *partners;
  idx_t total;
} threshold_fill;

threshold_fill find_threshold_fill(arena *memory, pair_list pairs, const double *values,
                                   const double *least, const double *limit, double most);

#endif
