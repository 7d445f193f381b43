#include "covariance/sparse/quadratic.h"

#include "covariance/sparse/incomplete.h"
#include "covariance/sparse/lanes.h"
#include "numeric/linalg.h"

#include <string.h>

enum { WORD = 64 };

sparse_vector sparse_vector_new(arena *memory, idx_t n, bool exact) {
  const idx_t bits = n / WORD + 1, total = bits + bits / WORD + 1;
  uint64_t *flags = arena_alloc(memory, total, sizeof *flags);
  memset(flags, 0, (size_t)total * sizeof *flags);
  double *x = exact ? arena_zeros(memory, n) : arena_doubles(memory, n * LANES);
  return (sparse_vector){x, flags, flags + bits, arena_alloc(memory, n, sizeof(int32_t))};
}

INLINE bool is_in_use(sparse_vector v, uint32_t i) {
  return v.bits[i / WORD] >> i % WORD & 1;
}

INLINE void put_in_use(sparse_vector v, uint32_t i) {
  v.bits[i / WORD] |= UINT64_C(1) << i % WORD;
  v.words[i / WORD / WORD] |= UINT64_C(1) << i / WORD % WORD;
}

/* Returns how many entries came into use. */
INLINE idx_t add_entries(sparse_vector v, idx_t count, const int32_t *index, const double *value,
                         double factor) {
  idx_t added = 0;
  for (idx_t k = 0; k < count; k++) {
    const uint32_t i = (uint32_t)index[k];
    if (v.x[i] == 0) {
      added += !is_in_use(v, i);
      put_in_use(v, i);
    }
    v.x[i] += factor * value[k];
  }
  return added;
}

/* Clears the highest set bit, and returns its place. */
INLINE idx_t take_highest(uint64_t *word) {
  const int place = WORD - 1 - __builtin_clzll(*word);
  *word ^= UINT64_C(1) << place;
  return place;
}

/* Takes the highest entry out of use, and returns its index. `top` may be above its word. */
INLINE idx_t take_last(sparse_vector v, idx_t *top) {
  while (!v.words[*top]) --*top;
  const idx_t word = *top * WORD + WORD - 1 - __builtin_clzll(v.words[*top]);
  const idx_t i = word * WORD + take_highest(&v.bits[word]);
  if (!v.bits[word]) take_highest(&v.words[*top]);
  return i;
}

/* Whether the `left` entries in use are all partners of row i. */
static bool row_holds_rest(const factor_pattern *pattern, idx_t i, idx_t left, sparse_vector v) {
  const pair_list pairs = pattern->pairs;
  if (i < pattern->dense) return true;
  for (idx_t e = pairs.start[i] + 1; e < pairs.start[i + 1]; e++)
    left -= is_in_use(v, (uint32_t)pairs.partner[e]);
  return left == 0;
}

/* x' S x over entry i and the `left` ones still in use, which it clears. */
static double clique_quadratic(const factor_pattern *pattern, const double *inverse, idx_t i,
                               idx_t left, sparse_vector v) {
  double total = 0;
  idx_t top = i / WORD / WORD;
  for (idx_t a = 0; a <= left; a++) {
    const idx_t row = v.list[a] = (int32_t)(a == 0 ? i : take_last(v, &top));
    double sum = v.x[row] * inverse[pattern->pairs.start[row]];
    for (idx_t b = 0; b < a; b++)
      sum += 2 * v.x[v.list[b]] * inverse[factor_slot(pattern, v.list[b], row)];
    total += v.x[row] * sum;
  }
  for (idx_t a = 0; a <= left; a++) v.x[v.list[a]] = 0;
  return total;
}

double exact_quadratic(const factor_pattern *pattern, const double *factor, const double *inverse,
                       sparse_entries b, sparse_vector scratch) {
  const pair_list pairs = pattern->pairs;
  double total = 0;
  idx_t top = pairs.rows / WORD / WORD;
  for (idx_t left = add_entries(scratch, b.count, b.index, b.value, 1); left > 0;) {
    const idx_t i = take_last(scratch, &top), first = pairs.start[i] + 1;
    if (row_holds_rest(pattern, i, --left, scratch))
      return total + clique_quadratic(pattern, inverse, i, left, scratch);
    const double value = scratch.x[i];
    scratch.x[i] = 0;
    total += value * value * factor[first - 1];
    left += add_entries(scratch, pairs.start[i + 1] - first, pairs.partner + first, factor + first,
                        -value);
  }
  return total;
}

/* Entry i of LANES interleaved vectors. It is zeroed as it comes into use. */
INLINE double *lanes_at(sparse_vector v, int32_t i) {
  double *x = v.x + (idx_t)i * LANES;
  if (!is_in_use(v, (uint32_t)i)) {
    put_in_use(v, (uint32_t)i);
    for (int l = 0; l < LANES; l++) x[l] = 0;
  }
  return x;
}

/* Adds entry i's part to the totals, and passes on what matters of it. */
INLINE void follow_entry(pair_list pairs, const double *factor, idx_t i, double drop,
                         sparse_vector v, double *totals) {
  const double *x = v.x + i * LANES, pivot = factor[pairs.start[i]];
  double kept[LANES], size = 0;
  SIMD_SUM(size)
  for (int l = 0; l < LANES; l++) {
    const double value = x[l], added = value * value * pivot;
    totals[l] += added;
    kept[l] = added > drop * totals[l] ? value : 0;
    size += kept[l] * kept[l];
  }
  if (size == 0) return;
  for (idx_t e = pairs.start[i] + 1; e < pairs.start[i + 1]; e++) {
    double *target = lanes_at(v, pairs.partner[e]);
    const double weight = factor[e];
    SIMD for (int l = 0; l < LANES; l++) target[l] -= weight * kept[l];
  }
}

VECTORIZED static void follow_entries(const factor_pattern *pattern, const double *factor, idx_t k,
                                      double drop, sparse_vector v, double *totals,
                                      remainders left) {
  for (idx_t top = pattern->pairs.rows / WORD / WORD; top >= 0; top--)
    while (v.words[top]) {
      const idx_t word = top * WORD + take_highest(&v.words[top]);
      while (v.bits[word]) {
        const idx_t i = word * WORD + take_highest(&v.bits[word]);
        if (i < pattern->dense)
          vec_copy(k, v.x + i * LANES, left.values + (pattern->dense - 1 - i) * left.ld);
        else
          follow_entry(pattern->pairs, factor, i, drop, v, totals);
      }
    }
}

void incomplete_quadratics(const factor_pattern *pattern, const double *factor, idx_t k,
                           const sparse_entries *b, double drop, sparse_vector scratch,
                           double *totals, remainders left) {
  for (idx_t l = 0; l < k; l++)
    for (idx_t e = 0; e < b[l].count; e++) lanes_at(scratch, b[l].index[e])[l] += b[l].value[e];
  follow_entries(pattern, factor, k, drop, scratch, totals, left);
}

void add_dense_quadratics(arena *memory, const factor_pattern *pattern, const double *factor,
                          remainders left, double *totals) {
  const arena_mark mark = arena_save(memory);
  const idx_t count = pattern->dense;
  double *lower = arena_doubles(memory, count * count);
  incomplete_dense_root(pattern, factor, lower);
  whiten_rows((cholesky_factor){lower, count, false}, left.ld, left.values, left.ld);
  add_row_products(left.ld, count, 1, left.values, left.values, left.ld, totals);
  arena_release(memory, mark);
}
