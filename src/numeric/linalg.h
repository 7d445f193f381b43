/* R's BLAS and LAPACK with wide indices, and a few vector helpers. Matrices are column-major, and
 * `ld` is the distance between columns. Call none of the BLAS wrappers in a parallel region. */
#ifndef LATENTGP_LINALG_H
#define LATENTGP_LINALG_H

#include "numeric/host.h"

/* A Cholesky factor of order n: lower L with L L' = A, or upper R = L'. */
typedef struct {
  const double *values;
  idx_t n;
  bool upper;
} cholesky_factor;

/* A symmetric matrix of order n, held in one triangle. */
typedef struct {
  const double *values;
  idx_t n;
  bool upper;
} symmetric_matrix;

double vec_dot(idx_t n, const double *x, const double *y);
/* y += a x */
void vec_add_scaled(idx_t n, double a, const double *x, double *y);
/* Whether each pair differs by no more than a logarithm and its exponential would make it. */
bool vec_nearly_equal(idx_t n, const double *x, const double *y);
void vec_copy(idx_t n, const double *from, double *to);
void vec_zero(idx_t n, double *x);
void mat_copy(idx_t rows, idx_t columns, const double *from, idx_t ld_from, double *to,
              idx_t ld_to);
/* out[i] += sign * (row i of a) . (row i of b) */
void add_row_products(idx_t rows, idx_t columns, double sign, const double *a, const double *b,
                      idx_t ld, double *out);

/* c = alpha op(a) op(b) + beta c, with c m x n. `ops` is two letters, each N or T. */
void mat_multiply(const char *ops, idx_t m, idx_t n, idx_t k, double alpha, const double *a,
                  idx_t ld_a, const double *b, idx_t ld_b, double beta, double *c, idx_t ld_c);
/* c = a'b + beta c, with a and b k x n, for a result known to be symmetric: half is computed. */
void symmetric_product(idx_t n, idx_t k, const double *a, idx_t ld_a, const double *b, idx_t ld_b,
                       double beta, double *c);
/* y = A x for k columns, with A symmetric and given by its upper triangle. */
void symmetric_multiply(idx_t n, idx_t k, const double *upper, const double *x, double *y);
/* y += alpha A x, for k columns. */
void symmetric_add_multiple(symmetric_matrix a, idx_t k, double alpha, const double *x, idx_t ld_x,
                            double *y, idx_t ld_y);
/* y = x A, with x m x n. */
void symmetric_multiply_rows(symmetric_matrix a, idx_t m, const double *x, double *y, idx_t ld_y);
/* upper += alpha a a', with a n x k. */
void symmetric_add_square(idx_t n, idx_t k, double alpha, const double *a, double *upper);
/* upper += alpha (a b' + b a'), with a and b n x k. */
void symmetric_add_products(idx_t n, idx_t k, double alpha, const double *a, const double *b,
                            idx_t ld, double *upper);

/* Factorizes the lower triangle in place; false unless it is positive definite. */
bool cholesky_lower(idx_t n, double *a);
double cholesky_log_det(cholesky_factor factor);
/* b = A^-1 b, for k columns. */
void cholesky_solve(cholesky_factor factor, idx_t k, double *b, idx_t ld);
/* b = b L^-T (whitening each row) or b L^-1, with b m x n. Solving from the right is twice as fast
 * on the reference BLAS. */
void whiten_rows(cholesky_factor factor, idx_t m, double *b, idx_t ld);
void whiten_rows_transposed(cholesky_factor factor, idx_t m, double *b, idx_t ld);
void invert_lower(idx_t n, double *lower);
/* upper = U U', in place. */
void square_upper(idx_t n, double *upper);

#endif
