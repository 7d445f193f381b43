/* The distribution function and quantiles of one new response. Call marginal_prepare() first. */
#ifndef LATENTGP_QUANTILES_H
#define LATENTGP_QUANTILES_H

#include "likelihood/likelihood.h"

/* For any y, within the family's support or not. */
double response_cdf(const likelihood *lik, double y, double extent, latent_normal f);

/* `probabilities` ascend. A quantile past 1e300 is infinite. */
void response_quantiles(const likelihood *lik, double extent, latent_normal f, int count,
                        const double *probabilities, double *out);

/* In a family that shifts with its latent value, a quantile less the latent mean is a smooth
 * function of the latent variance alone. One Chebyshev series in log(variance + noise) then serves
 * a whole grid of points. */
enum { CURVE_ORDER = 48 };
typedef struct {
  double noise, centre, radius;
  double coefficient[CURVE_ORDER];
} quantile_curve;

/* Returns whether the series has converged over this range of variances. */
bool fit_quantile_curve(const likelihood *lik, double probability, double least_variance,
                        double most_variance, quantile_curve *curve);
double quantile_on_curve(const likelihood *lik, const quantile_curve *curve, latent_normal f);

#endif
