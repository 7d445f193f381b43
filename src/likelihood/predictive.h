/* The distribution of new responses whose latent values are normal. Everything is threaded. */
#ifndef LATENTGP_PREDICTIVE_H
#define LATENTGP_PREDICTIVE_H

#include "likelihood/regression.h"

typedef struct {
  likelihood_regression lik;
  idx_t n;
  const double *mean, *variance;
  const double *extent;        /* NULL means 1 */
  const quadrature_rule *rule; /* see latent_normal; distribution functions ignore it */
} predictive;

/* `probability`, of a success in one trial, is 0 for families that have no trials. */
void predictive_moments(const predictive *p, double *mean, double *variance, double *probability);
void predictive_log_density(const predictive *p, const double *y, double *out);

/* P(Y <= y), for any finite y. */
void predictive_cdf(const predictive *p, const double *y, double *out);

/* The least y with P(Y <= y) >= probability, for `count` <= MOST_QUANTILES ascending probabilities
 * in (0, 1). `out` is n x count. */
void predictive_quantiles(const predictive *p, int count, const double *probabilities, double *out);

#endif
