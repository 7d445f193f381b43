/* The entries of the likelihood table, and the pieces that families share. */
#ifndef LATENTGP_FAMILIES_H
#define LATENTGP_FAMILIES_H

#include "likelihood/likelihood.h"

extern const likelihood_family gaussian_family, student_t_family, gamma_family;
extern const likelihood_family poisson_family, negative_binomial_family;
extern const likelihood_family zero_inflated_poisson_family, zero_inflated_negative_binomial_family;
extern const likelihood_family bernoulli_logit_family, bernoulli_probit_family;
extern const likelihood_family binomial_logit_family, binomial_probit_family,
    binomial_cloglog_family;
extern const likelihood_family truncated_poisson_family, truncated_negative_binomial_family;
extern const likelihood_family tweedie_family, beta_family, beta_binomial_family;
extern const likelihood_family censored_gaussian_family, lognormal_family, weibull_family;
extern const likelihood_family ordinal_logit_family, ordinal_probit_family;
extern const likelihood_family working_sd_family, working_variance_family, working_precision_family,
    working_zero_family;

/* Caches what binomial_terms() needs for a = y > 0 successes and b > 0 failures; b need not be
 * whole. */
enum { LOG_SUCCESS_SHARE, LOG_FAILURE_SHARE };
void prepare_binomial_terms(observation *at, double b);

/* log(choose(a + b, a) p^a q^b), from the terms of log p and log q. With u and v the logarithms of
 * p and q over the observed shares, a e^u + b e^v = a + b, so the deviance -(a u + b v) is a sum of
 * two remainders of exp, both positive. */
static inline log_terms binomial_terms(const observation *at, double b, log_terms p, log_terms q) {
  const double a = at->y;
  const double deviance = a * split_exp(p.value - at->own[LOG_SUCCESS_SHARE]).remainder +
                          b * split_exp(q.value - at->own[LOG_FAILURE_SHARE]).remainder;
  return (log_terms){at->peak - deviance, a * p.first + b * q.first, a * p.second + b * q.second,
                     a * p.third + b * q.third};
}

/* For a response whose mean is m = exposure e^f and whose variance is dispersion m^2, plus m if it
 * is counted. */
static inline response_moments lognormal_moments(bool counted, double dispersion, double exposure,
                                                 latent_normal f) {
  const double log_mean = f.mean + f.variance / 2 + log(exposure), mean = exp(log_mean);
  const double excess = dispersion - expm1(-f.variance); /* over the mean of m^2 */
  return (response_moments){
      mean, (counted ? mean : 0) + (excess > 0 ? excess * exp(2 * log_mean + f.variance) : 0), 0};
}

/* The mean of p = plogis(f), that of p (1 - p), and the variance of p. */
typedef struct {
  double mean, within, between;
} proportion_moments;
proportion_moments logistic_moments(latent_normal f);

#endif
