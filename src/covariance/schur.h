/* The Woodbury layer's M, variances and gradient without P U, for a basis U = C T^-1 with sparse
 * rows, on a back end with an exact factor of its effects' precision A (or with no kernel).
 *
 * The coefficients of C are then just further effects, and their precision is the Schur complement
 * C'WC - B'G, with B = Z'WC and G = A^-1 B. Its cost follows the effects and C's entries, where
 * that of P U follows the rows times the coefficients. */
#ifndef LATENTGP_SCHUR_H
#define LATENTGP_SCHUR_H

#include "covariance/basis.h"
#include "covariance/covariance.h"

/* What such a back end offers, after factorize(). Matrices are p x effects, in an order of its own
 * choice. For the coefficients' covariance N, `v` is N G'. */
struct effect_methods {
  /* Writes B' and G'. */
  void (*regress)(covariance *self, const basis_matrix *basis, double *b, double *g);
  /* variance[i] += z'G N G'z - 2 z'G N c, for each row's z and c. */
  void (*add_variances)(covariance *self, const basis_matrix *basis, const double *g,
                        const double *v, double *variance);
  /* The back end's gradient(), with G N G' added to the effects' covariance. */
  void (*gradient)(covariance *self, idx_t p, const double *g, const double *v,
                   const quadratic_terms *terms, double *gradient);
};

typedef struct schur schur;

/* NULL unless the basis and the back end suit. `precision` is that of U's coefficients. */
schur *schur_create(covariance *inner, const basis_matrix *basis, const double *precision);

/* Writes the lower Cholesky factor of M. False if that would have lost half its digits. */
bool schur_factorize(schur *self, const double *weights, double *factor);

/* What the coefficients add to each row's posterior variance, in temporary memory. */
double *schur_variances(schur *self);

/* The layer's gradient(). */
void schur_gradient(schur *self, const quadratic_terms *terms, double *gradient);

/* Without a layer: writes U'PU, with columns `ld` apart. False if the basis or the back end does
 * not suit, or that would have lost half its digits. */
bool schur_information(covariance *inner, const basis_matrix *basis, const double *weights,
                       double *out, idx_t ld);

#endif
