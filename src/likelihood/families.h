/* The entries of the likelihood table, and the pieces that families share. */
#ifndef LATENTGP_FAMILIES_H
#define LATENTGP_FAMILIES_H

#include "likelihood/likelihood.h"

extern const likelihood_family gaussian_family, poisson_family;
extern const likelihood_family bernoulli_logit_family, bernoulli_probit_family;
extern const likelihood_family binomial_logit_family, binomial_probit_family,
    binomial_cloglog_family;

/* Caches what binomial_terms() needs for a = y > 0 successes and b > 0 failures; b need not be
 * whole. */
void prepare_binomial_terms(observation *at, double b);

/* log(choose(a + b, a) p^a q^b), from the terms of log p and log q. With u and v the logarithms of
 * p and q over the observed shares, a e^u + b e^v = a + b, so the deviance -(a u + b v) is a sum of
 * two remainders of exp, both positive. */
static inline log_terms binomial_terms(const observation *at, double b, log_terms p, log_terms q) {
  const double a = at->y;
  const double deviance = a * split_exp(p.value - at->log_share[0]).remainder +
                          b * split_exp(q.value - at->log_share[1]).remainder;
  return (log_terms){at->peak - deviance, a * p.first + b * q.first, a * p.second + b * q.second,
                     a * p.third + b * q.third};
}

#endif
