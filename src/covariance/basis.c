#include "covariance/basis.h"

#include "numeric/triangle.h"

/* Enough sums at once that none waits for its own last addition. */
enum { COLUMNS_AT_ONCE = 8 };

void basis_add(arena *memory, const basis_matrix *basis, idx_t k, double scale, const double *b,
               double *out, idx_t ld) {
  const idx_t n = basis->n, p = basis->p;
  if (basis->width == 0) {
    mat_multiply("NN", n, k, p, scale, basis->u, n, b, p, 1, out, ld);
    return;
  }
  const arena_mark mark = arena_save(memory);
  double *own = arena_doubles(memory, p);
  for (idx_t j = 0; j < k; j++, out += ld) {
    for (idx_t l = 0; l < p; l++) own[l] = scale * b[l + j * p];
    whiten_rows_transposed(basis->root, 1, own, 1);
    for (idx_t first = 0; first < n * basis->width; first += n)
      for (idx_t i = 0; i < n; i++)
        out[i] += basis->value[first + i] * own[basis->column[first + i]];
    host_check_interrupt();
  }
  arena_release(memory, mark);
}

void basis_add_transposed(arena *memory, const basis_matrix *basis, idx_t k, double scale,
                          const double *x, idx_t ld_x, double *out, idx_t ld) {
  const idx_t n = basis->n, p = basis->p;
  if (basis->width == 0) {
    mat_multiply("TN", p, k, n, scale, basis->u, n, x, ld_x, 1, out, ld);
    return;
  }
  const arena_mark mark = arena_save(memory);
  double *sums = arena_zeros(memory, k * p); /* x'C */
  for (idx_t j = 0; j < k; j += COLUMNS_AT_ONCE) {
    const idx_t end = idx_min(k, j + COLUMNS_AT_ONCE);
    for (idx_t i = 0; i < n; i++)
      for (idx_t e = i; e < n * basis->width; e += n) {
        const double value = basis->value[e];
        double *own = sums + basis->column[e] * k;
        for (idx_t l = j; l < end; l++) own[l] += value * x[i + l * ld_x];
      }
    host_check_interrupt();
  }
  whiten_rows(basis->root, k, sums, k);
  for (idx_t j = 0; j < k; j++)
    for (idx_t l = 0; l < p; l++) out[l + j * ld] += scale * sums[j + l * k];
  arena_release(memory, mark);
}

void sparse_rows_square(const basis_matrix *basis, const double *weights, double *out) {
  const idx_t n = basis->n, p = basis->p;
  vec_zero(p * p, out);
  for (idx_t i = 0; i < n; i++)
    for (idx_t e = i; e < n * basis->width; e += n) {
      const double weighted = weights ? weights[i] * basis->value[e] : basis->value[e];
      double *own = out + basis->column[e] * p;
      for (idx_t earlier = i; earlier <= e; earlier += n)
        own[basis->column[earlier]] += weighted * basis->value[earlier];
    }
  triangle_copy(p, out, UPPER, NULL, out, LOWER);
}

void sparse_rows_add_quadratics(const basis_matrix *basis, const double *s, double *out) {
  const idx_t n = basis->n;
  for (idx_t i = 0; i < n; i++)
    for (idx_t e = i; e < n * basis->width; e += n) {
      const double *own = s + basis->column[e] * basis->p;
      double sum = own[basis->column[e]] * basis->value[e];
      for (idx_t earlier = i; earlier < e; earlier += n)
        sum += 2 * own[basis->column[earlier]] * basis->value[earlier];
      out[i] += basis->value[e] * sum;
    }
}
