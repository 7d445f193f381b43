/* Row i is spread into a vector of zeros, so that its partners' rows can be swept without a search
 * or a branch: a pair that row i lacks just meets a zero. */
#include "covariance/sparse/incomplete.h"

#include "covariance/sparse/lanes.h"

#include <math.h>
#include <string.h>

enum { BETWEEN_INTERRUPTS = 8192, WORD = 64, AHEAD = 4, SOLVE_AHEAD = 2 * AHEAD };

/* Starts loading a row, if there is one. Waiting for rows would take longer than sweeping them. */
INLINE void prefetch_row(pair_list pairs, const double *values, idx_t i) {
  if (i < 0 || i >= pairs.rows) return;
  for (idx_t e = pairs.start[i]; e < pairs.start[i + 1]; e += 16) {
    __builtin_prefetch(pairs.partner + e);
    __builtin_prefetch(values + e);
    __builtin_prefetch(values + idx_min(e + 8, pairs.start[i + 1]));
  }
}

/* The same for the row of the partner that comes a few after pair `e`. */
INLINE void prefetch_partner(pair_list pairs, const double *values, idx_t e) {
  if (e + AHEAD < pairs.start[pairs.rows]) prefetch_row(pairs, values, pairs.partner[e + AHEAD]);
}

double incomplete_factorize(arena *memory, pair_list pairs, const double *least, double *values) {
  const arena_mark mark = arena_save(memory);
  const idx_t *start = pairs.start;
  const int32_t *partner = pairs.partner;
  double *restrict spread = arena_zeros(memory, pairs.rows), log_det = 0;
  for (idx_t i = pairs.rows - 1; i >= 0; i--) {
    prefetch_row(pairs, values, i - 2);
    const double pivot = values[start[i]];
    if (!(pivot > least[i] / 2)) {
      log_det = NAN;
      break;
    }
    log_det += log(pivot);
    const double inverse = values[start[i]] = 1 / pivot;
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) spread[partner[e]] = values[e];
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) {
      prefetch_partner(pairs, values, e);
      const double ratio = values[e] *= inverse;
      const idx_t end = start[partner[e] + 1];
#pragma GCC unroll 4
      for (idx_t k = start[partner[e]]; k < end; k++) values[k] -= ratio * spread[partner[k]];
    }
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) spread[partner[e]] = 0;
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  arena_release(memory, mark);
  return log_det;
}

INLINE void solve(pair_list pairs, const double *factor, double *x, int lanes) {
  for (idx_t i = pairs.rows - 1; i >= 0; i--) {
    const idx_t first = pairs.start[i] + 1, count = pairs.start[i + 1] - first;
    prefetch_row(pairs, factor, i - SOLVE_AHEAD);
    double own[LANES];
    for (int l = 0; l < lanes; l++) own[l] = -x[i * lanes + l];
    scatter_add(count, pairs.partner + first, factor + first, own, x, lanes);
  }
  for (idx_t i = 0; i < pairs.rows; i++) {
    const idx_t first = pairs.start[i] + 1, count = pairs.start[i + 1] - first;
    prefetch_row(pairs, factor, i + SOLVE_AHEAD);
    double sum[LANES] = {0};
    gather_sum(count, pairs.partner + first, factor + first, x, sum, lanes);
    for (int l = 0; l < lanes; l++)
      x[i * lanes + l] = x[i * lanes + l] * factor[first - 1] - sum[l];
  }
}

VECTORIZED static void any_solve(pair_list pairs, const double *factor, int lanes, double *x) {
  if (lanes == 1)
    solve(pairs, factor, x, 1);
  else
    solve(pairs, factor, x, LANES);
}

void incomplete_solve(pair_list pairs, const double *factor, int lanes, double *x) {
  any_solve(pairs, factor, lanes, x);
}

/* Takahashi's recurrence, S_i = -S t_i and S_ii = 1 / D_i - S_i' t_i, with zeros off the pattern.
 * It is the factorization run in reverse. */
void incomplete_inverse(arena *memory, pair_list pairs, const double *factor, double *inverse) {
  const arena_mark mark = arena_save(memory);
  const idx_t *start = pairs.start;
  const int32_t *partner = pairs.partner;
  struct {
    double ratio, sum; /* t_i and S t_i; sums outside row i are never read */
  } *restrict spread = (void *)arena_zeros(memory, 2 * pairs.rows);
  for (idx_t i = 0; i < pairs.rows; i++) {
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) {
      spread[partner[e]].ratio = factor[e];
      spread[partner[e]].sum = 0;
    }
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) {
      prefetch_partner(pairs, inverse, e);
      const idx_t first = start[partner[e]], end = start[partner[e] + 1];
      const double ratio = factor[e];
      double sum = inverse[first] * ratio;
#pragma GCC unroll 4
      for (idx_t k = first + 1; k < end; k++) {
        sum += inverse[k] * spread[partner[k]].ratio;
        spread[partner[k]].sum += inverse[k] * ratio;
      }
      spread[partner[e]].sum += sum;
    }
    double diagonal = factor[start[i]];
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) {
      inverse[e] = -spread[partner[e]].sum;
      diagonal -= inverse[e] * factor[e];
      spread[partner[e]].ratio = 0;
    }
    inverse[start[i]] = diagonal;
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  arena_release(memory, mark);
}

sparse_vector sparse_vector_new(arena *memory, idx_t n) {
  const idx_t bits = n / WORD + 1, total = bits + bits / WORD + 1;
  uint64_t *flags = arena_alloc(memory, total, sizeof *flags);
  memset(flags, 0, (size_t)total * sizeof *flags);
  return (sparse_vector){arena_zeros(memory, n), flags, flags + bits};
}

INLINE void add_entries(sparse_vector v, idx_t count, const int32_t *index, const double *value,
                        double factor) {
  for (idx_t k = 0; k < count; k++) {
    const uint32_t i = (uint32_t)index[k];
    if (v.x[i] == 0) {
      v.bits[i / WORD] |= UINT64_C(1) << i % WORD;
      v.words[i / WORD / WORD] |= UINT64_C(1) << i / WORD % WORD;
    }
    v.x[i] += factor * value[k];
  }
}

/* Clears the highest set bit, and returns its place. */
INLINE idx_t take_highest(uint64_t *word) {
  const int place = WORD - 1 - __builtin_clzll(*word);
  *word ^= UINT64_C(1) << place;
  return place;
}

double incomplete_quadratic(pair_list pairs, const double *factor, idx_t count,
                            const int32_t *index, const double *b, double known, double drop,
                            sparse_vector scratch) {
  double total = known;
  add_entries(scratch, count, index, b, 1);
  for (idx_t top = pairs.rows / WORD / WORD; top >= 0; top--)
    while (scratch.words[top]) {
      const idx_t word = top * WORD + take_highest(&scratch.words[top]);
      while (scratch.bits[word]) {
        const idx_t i = word * WORD + take_highest(&scratch.bits[word]), first = pairs.start[i] + 1;
        const double value = scratch.x[i], added = value * value * factor[first - 1];
        scratch.x[i] = 0;
        total += added;
        if (added > drop * total)
          add_entries(scratch, pairs.start[i + 1] - first, pairs.partner + first, factor + first,
                      -value);
      }
    }
  return total;
}
