/* Integrals of a likelihood against a normal latent value, one observation at a time. Call
 * marginal_prepare() first; the rest is safe on worker threads. */
#ifndef LATENTGP_MARGINAL_H
#define LATENTGP_MARGINAL_H

#include "likelihood/likelihood.h"

void marginal_prepare(void);

/* The logarithm of the integral of p(y | f)^weight N(f). */
double marginal_log_density(const likelihood *lik, const observation *at, double weight,
                            latent_normal f);

/* The same, with its first two derivatives in the latent mean. */
log_terms marginal_terms(const likelihood *lik, const observation *at, double weight,
                         latent_normal f);

/* Its derivative in one of the likelihood's parameters. */
double marginal_derivative(const likelihood *lik, const observation *at, double weight,
                           latent_normal f, int which);

/* Where P(Y <= y | f) falls from 1 to 0 as f grows, it is P(T >= f) for a threshold T whose density
 * is minus its slope. That density is elementary even where the distribution function is not. Given
 * it as exp(terms(lik, at, t) + log_factor), log-concave with its mode near `start`, this returns
 * P(T >= f) for normal f, to about 1e-10. */
double threshold_cdf(terms_function *terms, const likelihood *lik, const observation *at,
                     double log_factor, double start, latent_normal f);

/* For families without such a density: the average of `given`, which is P(Y <= y | f), over normal
 * f, to about 1e-10. It falls from 1 to 0 within a few `width` of the latent value `middle`. Any
 * other bounded function that changes only there will do. */
typedef double conditional_cdf(const likelihood *lik, const observation *at, double f);
double average_cdf(conditional_cdf *given, const likelihood *lik, const observation *at,
                   double middle, double width, latent_normal f);

#endif
