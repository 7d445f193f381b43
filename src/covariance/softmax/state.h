/* Shared by the files of the dense softmax back end, which follows Rasmussen and Williams (2006),
 * section 3.5. For each class E = (K + diag(d)^-1)^-1, and L L' is their sum. The block of P for
 * classes c and c' is then -E[c] (L L')^-1 E[c'], plus E[c] if they are the same. */
#ifndef LATENTGP_SOFTMAX_STATE_H
#define LATENTGP_SOFTMAX_STATE_H

#include "covariance/softmax/softmax.h"
#include "numeric/linalg.h"

typedef struct {
  covariance base;
  const kernel *kernel;
  points x;
  idx_t classes;
  jitter_policy policy;
  double *k;        /* upper triangle */
  double *d;        /* the weights, kept above zero */
  double *e;        /* one full symmetric matrix per class */
  double *coupling; /* L */
  /* Computed on demand: the diagonal of P, and the upper triangle of its diagonal blocks' sum. */
  double *p_diagonal, *p_sum;
  bool has_p;
} softmax_prior;

static inline double *class_matrix(const softmax_prior *self, idx_t class) {
  return self->e + class * self->x.n * self->x.n;
}

static inline cholesky_factor coupling_factor(const softmax_prior *self) {
  return (cholesky_factor){self->coupling, self->x.n, false};
}

void softmax_marginals(covariance *base, double *variance, double *inverse_diagonal);
void softmax_gradient(covariance *base, const quadratic_terms *terms, double *gradient);
predictor *softmax_predictor(covariance *base, idx_t count, const double *f, const double *a);

#endif
