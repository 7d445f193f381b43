/* Adds U b to the latent values of any back end, for coefficients b ~ N(0, precision^-1). This one
 * layer serves generalized least squares, coefficient priors and low-rank covariances.
 *
 * The coefficients follow the inner back end's entries in every vector. With Z = P U for the inner
 * P, their posterior precision is M = precision + U'Z. log_det gains log|M|; the constant
 * -log|precision|, which a flat prior lacks, is left to the caller. */
#ifndef LATENTGP_WOODBURY_H
#define LATENTGP_WOODBURY_H

#include "covariance/basis.h"
#include "covariance/covariance.h"
#include "numeric/linalg.h"

typedef struct {
  basis_matrix matrix;     /* U; the inner update() may rewrite it */
  const double *precision; /* p x p, and may be singular; NULL for the identity */
  /* Where U depends on the kernel (identity precision only): receives the derivative in U, n x p,
   * before the inner gradient() runs. */
  double *adjoint;
  /* Writes U at the new points of `request`, one row each. */
  void (*rows)(const void *context, const prediction *request, double *out);
  const void *context;
} woodbury_basis;

covariance *woodbury_covariance(covariance *inner, woodbury_basis basis);

/* The inner back end of a layer, and any other back end itself. */
covariance *without_layer(covariance *base);

/* The lower Cholesky factor of M, and the jitter that it needed. */
cholesky_factor woodbury_factor(const covariance *base);
double woodbury_jitter(const covariance *base);

#endif
