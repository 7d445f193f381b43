/* The n x p basis U of some coefficients, and products with it.
 *
 * Orthogonalizing fills the columns of a factor with many levels. Such a basis also comes as
 * U = C T^-1, for sparse rows C and an upper triangular T, and products then follow C's entries. */
#ifndef LATENTGP_BASIS_H
#define LATENTGP_BASIS_H

#include "numeric/arena.h"
#include "numeric/linalg.h"

typedef struct {
  idx_t n, p;
  const double *u;
  /* C's entries, n x width: each row's come by rising column, and then zeros. */
  int width; /* 0 if there is only `u` */
  const int32_t *column;
  const double *value;
  cholesky_factor root; /* T */
} basis_matrix;

/* out += scale U b, for k columns of p coefficients. */
void basis_add(arena *memory, const basis_matrix *basis, idx_t k, double scale, const double *b,
               double *out, idx_t ld);

/* out += scale U'x, for k columns of n values. */
void basis_add_transposed(arena *memory, const basis_matrix *basis, idx_t k, double scale,
                          const double *x, idx_t ld_x, double *out, idx_t ld);

/* These need the sparse rows. */

/* out = C'WC; NULL stands for weights of 1. */
void sparse_rows_square(const basis_matrix *basis, const double *weights, double *out);

/* out[i] += c'Sc for each row c, with S symmetric. */
void sparse_rows_add_quadratics(const basis_matrix *basis, const double *s, double *out);

#endif
