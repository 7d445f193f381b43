#define USE_FC_LEN_T
#include "numeric/linalg.h"

#include "numeric/level3.h"
#include "numeric/threads.h"
#include "numeric/triangle.h"

#include <R_ext/BLAS.h>
#include <R_ext/Lapack.h>
#include <float.h>
#include <math.h>
#include <string.h>

static const double ONE = 1;
/* What a product with a vector takes for each entry of a matrix, which it must fetch from memory.
 */
static const double ENTRY_NANOSECONDS = 0.7;

/* The cubic routines go panel by panel, each applied at once to all that it affects. A panel stays
 * in cache, which doubles the speed of the reference BLAS on a large matrix and costs a tuned one
 * nothing, and an interrupt is noticed between panels. */
enum { PANEL = 128 };

/* So few passes along vectors gain nothing from the BLAS. A threaded one would wake its threads for
 * them, which then spin for a while on the cores that ours need. */
enum { FEW_PASSES = 64, FEW_COLUMNS = 8 };

VECTORIZED static double dot(idx_t n, const double *x, const double *y) {
  double sum = 0;
  SIMD_SUM(sum)
  for (idx_t i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

VECTORIZED static void add_scaled(idx_t n, double a, const double *x, double *y) {
  SIMD for (idx_t i = 0; i < n; i++) y[i] += a * x[i];
}

double vec_dot(idx_t n, const double *x, const double *y) {
  return dot(n, x, y);
}

void vec_add_scaled(idx_t n, double a, const double *x, double *y) {
  add_scaled(n, a, x, y);
}

bool vec_nearly_equal(idx_t n, const double *x, const double *y) {
  for (idx_t i = 0; i < n; i++)
    if (!(fabs(x[i] - y[i]) <= 64 * DBL_EPSILON * fabs(y[i]))) return false;
  return true;
}

void vec_copy(idx_t n, const double *from, double *to) {
  if (n > 0) memcpy(to, from, (size_t)n * sizeof(double));
}

void vec_zero(idx_t n, double *x) {
  if (n > 0) memset(x, 0, (size_t)n * sizeof(double));
}

void mat_copy(idx_t rows, idx_t columns, const double *from, idx_t ld_from, double *to,
              idx_t ld_to) {
  for (idx_t j = 0; j < columns; j++) vec_copy(rows, from + j * ld_from, to + j * ld_to);
}

void add_row_products(idx_t rows, idx_t columns, double sign, const double *a, const double *b,
                      idx_t ld, double *out) {
  for (idx_t j = 0; j < columns; j++) {
    SIMD for (idx_t i = 0; i < rows; i++) out[i] += sign * a[i + j * ld] * b[i + j * ld];
  }
}

static void scale_vector(idx_t n, double factor, double *x) {
  if (factor == 0) vec_zero(n, x);
  for (idx_t i = 0; factor != 0 && factor != 1 && i < n; i++) x[i] *= factor;
}

void mat_multiply(const char *ops, idx_t m, idx_t n, idx_t k, double alpha, const double *a,
                  idx_t ld_a, const double *b, idx_t ld_b, double beta, double *c, idx_t ld_c) {
  if (m == 0 || n == 0) return;
  if (ops[1] == 'N' && n * (ops[0] == 'N' ? k : m) <= FEW_PASSES) {
    for (idx_t j = 0; j < n; j++, b += ld_b, c += ld_c) {
      scale_vector(m, beta, c);
      for (idx_t l = 0; ops[0] == 'N' && l < k; l++) add_scaled(m, alpha * b[l], a + l * ld_a, c);
      for (idx_t i = 0; ops[0] == 'T' && i < m; i++) c[i] += alpha * dot(k, a + i * ld_a, b);
    }
    return;
  }
  if (n == 1 && k > 0 && ops[1] == 'N') { /* dgemm would first copy all of a */
    const bool plain = ops[0] == 'N';
    const int begun = blas_begin(ENTRY_NANOSECONDS * (double)(m * k));
    F77_CALL(dgemv)
    (ops, INT_ADDRESS(plain ? m : k), INT_ADDRESS(plain ? k : m), &alpha, a, INT_ADDRESS(ld_a), b,
     INT_ADDRESS(1), &beta, c, INT_ADDRESS(1) FCONE);
    blas_end(begun);
    return;
  }
  blas_gemm(ops, m, n, k, alpha, a, ld_a, b, ld_b, beta, c, ld_c);
}

void symmetric_product(idx_t n, idx_t k, const double *a, idx_t ld_a, const double *b, idx_t ld_b,
                       double beta, double *c) {
  enum { WIDTH = PANEL / 2 };
  for (idx_t j = 0; j < n; j += WIDTH) {
    const idx_t width = idx_min(WIDTH, n - j);
    mat_multiply("TN", j + width, width, k, 1, a, ld_a, b + j * ld_b, ld_b, beta, c + j * n, n);
    host_check_interrupt();
  }
  triangle_copy(n, c, UPPER, NULL, c, LOWER);
}

void symmetric_multiply(idx_t n, idx_t k, const double *upper, const double *x, double *y) {
  vec_zero(n * k, y);
  symmetric_add_multiple((symmetric_matrix){upper, n, true}, k, 1, x, n, y, n);
}

/* The reference dsymv waits for each addition in turn, and so takes three times as long. */
static void add_multiple_by_columns(symmetric_matrix a, double alpha, const double *x, double *y) {
  for (idx_t j = 0; j < a.n; j++) {
    const idx_t first = a.upper ? 0 : j + 1, count = a.upper ? j : a.n - first;
    const double *column = a.values + j * a.n;
    y[j] += alpha * (column[j] * x[j] + dot(count, column + first, x + first));
    add_scaled(count, alpha * x[j], column + first, y + first);
  }
}

void symmetric_add_multiple(symmetric_matrix a, idx_t k, double alpha, const double *x, idx_t ld_x,
                            double *y, idx_t ld_y) {
  const char *half = a.upper ? "U" : "L";
  if (k > 3) {
    blas_symm(a.upper ? "LU" : "LL", a.n, k, alpha, a.values, a.n, x, ld_x, 1, y, ld_y);
    return;
  }
  if (blas_is_reference()) {
    for (idx_t j = 0; j < k; j++) add_multiple_by_columns(a, alpha, x + j * ld_x, y + j * ld_y);
    return;
  }
  const int begun = blas_begin(ENTRY_NANOSECONDS * (double)(a.n * a.n));
  for (idx_t j = 0; j < k; j++) F77_CALL(dsymv)
  (half, INT_ADDRESS(a.n), &alpha, a.values, INT_ADDRESS(a.n), x + j * ld_x, INT_ADDRESS(1), &ONE,
   y + j * ld_y, INT_ADDRESS(1) FCONE);
  blas_end(begun);
}

void symmetric_multiply_rows(symmetric_matrix a, idx_t m, const double *x, double *y, idx_t ld_y) {
  blas_symm(a.upper ? "RU" : "RL", m, a.n, 1, a.values, a.n, x, m, 0, y, ld_y);
}

void symmetric_add_square(idx_t n, idx_t k, double alpha, const double *a, double *upper) {
  blas_syrk('U', n, k, alpha, a, n, upper, n);
}

void symmetric_add_products(idx_t n, idx_t k, double alpha, const double *a, const double *b,
                            idx_t ld, double *upper) {
  const int begun =
      blas_begin((ENTRY_NANOSECONDS + TUNED_NANOSECONDS * (double)k) * (double)(n * n));
  F77_CALL(dsyr2k)
  ("U", "N", INT_ADDRESS(n), INT_ADDRESS(k), &alpha, a, INT_ADDRESS(ld), b, INT_ADDRESS(ld), &ONE,
   upper, INT_ADDRESS(n) FCONE FCONE);
  blas_end(begun);
}

bool cholesky_lower(idx_t n, double *a) {
  const int ld = (int)n;
  for (int j = 0; j < ld; j += PANEL) {
    const int width = (int)idx_min(PANEL, n - j), rest = ld - j - width;
    double *corner = a + j + j * n, *below = corner + width;
    int info = 0;
    const int begun = blas_begin(0);
    F77_CALL(dpotrf)("L", &width, corner, &ld, &info FCONE);
    blas_end(begun);
    if (info != 0) return false;
    if (rest == 0) break;
    blas_trsm("RLT", rest, width, 1, corner, n, below, n);
    blas_syrk('L', rest, width, -1, below, n, below + width * n, n);
    host_check_interrupt();
  }
  return true;
}

double cholesky_log_det(cholesky_factor factor) {
  double sum = 0;
  for (idx_t i = 0; i < factor.n; i++) sum += log(factor.values[i + i * factor.n]);
  return 2 * sum;
}

void cholesky_solve(cholesky_factor factor, idx_t k, double *b, idx_t ld) {
  const idx_t n = factor.n;
  const char *half = factor.upper ? "U" : "L";
  if (k == 1) { /* dtrsm would first copy the whole factor */
    for (int pass = 0; pass < 2; pass++) F77_CALL(dtrsv)
    (half, (pass == 0) == factor.upper ? "T" : "N", "N", INT_ADDRESS(n), factor.values,
     INT_ADDRESS(n), b, INT_ADDRESS(1) FCONE FCONE FCONE);
    return;
  }
  blas_trsm(factor.upper ? "LUT" : "LLN", n, k, 1, factor.values, n, b, ld);
  blas_trsm(factor.upper ? "LUN" : "LLT", n, k, 1, factor.values, n, b, ld);
}

static void solve_from_right(cholesky_factor factor, idx_t first, idx_t width, bool transpose,
                             idx_t m, double *b, idx_t ld) {
  const char how[] = {'R', factor.upper ? 'U' : 'L', transpose ? 'T' : 'N'};
  blas_trsm(how, m, width, 1, factor.values + first + first * factor.n, factor.n, b + first * ld,
            ld);
}

void whiten_rows(cholesky_factor factor, idx_t m, double *b, idx_t ld) {
  const idx_t n = factor.n;
  for (idx_t j = 0; n <= FEW_COLUMNS && j < n; j++) {
    for (idx_t l = 0; l < j; l++)
      add_scaled(m, -factor.values[factor.upper ? l + j * n : j + l * n], b + l * ld, b + j * ld);
    scale_vector(m, 1 / factor.values[j + j * n], b + j * ld);
  }
  for (idx_t j = 0; n > FEW_COLUMNS && m > 0 && j < n; j += PANEL) {
    const idx_t width = idx_min(PANEL, n - j), next = j + width;
    solve_from_right(factor, j, width, !factor.upper, m, b, ld);
    if (next == n) break;
    const double *beside = factor.values + (factor.upper ? j + next * n : next + j * n);
    mat_multiply(factor.upper ? "NN" : "NT", m, n - next, width, -1, b + j * ld, ld, beside, n, 1,
                 b + next * ld, ld);
    host_check_interrupt();
  }
}

void whiten_rows_transposed(cholesky_factor factor, idx_t m, double *b, idx_t ld) {
  if (m > 0) solve_from_right(factor, 0, factor.n, factor.upper, m, b, ld);
}

void invert_lower(idx_t n, double *lower) {
  const int ld = (int)n;
  for (int j = 0; j < ld; j += PANEL) {
    const int width = (int)idx_min(PANEL, n - j), rest = ld - j - width;
    double *corner = lower + j + j * n, *below = corner + width, *left = lower + j;
    int info = 0;
    blas_trsm("RLN", rest, width, -1, corner, n, below, n);
    mat_multiply("NN", rest, j, width, 1, below, n, left, n, 1, left + width, n);
    blas_trsm("LLN", width, j, 1, corner, n, left, n);
    const int begun = blas_begin(0);
    F77_CALL(dtrtri)("L", "N", &width, corner, &ld, &info FCONE FCONE);
    blas_end(begun);
    host_check_interrupt();
  }
}

void square_upper(idx_t n, double *upper) {
  const int ld = (int)n;
  for (int j = 0; j < ld; j += PANEL) {
    const int width = (int)idx_min(PANEL, n - j);
    double *above = upper + j * n, *corner = above + j;
    int info = 0;
    blas_syrk('U', j, width, 1, above, n, upper, n);
    blas_trmm("RUT", j, width, 1, corner, n, above, n);
    const int begun = blas_begin(0);
    F77_CALL(dlauum)("U", &width, corner, &ld, &info FCONE);
    blas_end(begun);
    host_check_interrupt();
  }
}
