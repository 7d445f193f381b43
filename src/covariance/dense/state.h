/* Shared by the files of the dense back end. */
#ifndef LATENTGP_DENSE_STATE_H
#define LATENTGP_DENSE_STATE_H

#include "covariance/dense/dense.h"
#include "numeric/linalg.h"

typedef struct {
  covariance base;
  const kernel *kernel;
  points x;
  jitter_policy policy;
  double *matrix; /* K above the diagonal; our own factor on and below it */
  double *k_diagonal;
  bool k_is_filled;
  cholesky_factor factor; /* `values` is NULL until there is one; upper if restored */
  bool has_noise;
  double *scale; /* S */
  covariance *preconditioner;
  bool preconditioner_is_current;
  /* Computed from the factor on demand. */
  double *inverse, *variance, *inverse_diagonal;
  bool has_inverse, has_marginals;
} dense;

void dense_marginals(covariance *base, double *variance, double *inverse_diagonal);
void dense_precision_diagonal(covariance *base, double *out);
void dense_gradient(covariance *base, const quadratic_terms *terms, double *gradient);
predictor *dense_predictor(covariance *base, idx_t count, const double *f, const double *a);

#endif
