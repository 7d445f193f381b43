/* Responses under a likelihood, as inference sees them. Everything here includes the observations'
 * prior weights, is threaded, and takes derivatives in a parameter's coordinate. */
#ifndef LATENTGP_RESPONSES_H
#define LATENTGP_RESPONSES_H

#include "numeric/arena.h"

typedef struct responses responses;

idx_t responses_count(const responses *data);
int responses_parameter_count(const responses *data);
/* Natural scale, in the order of the likelihood's `parameters`. */
void responses_set_parameters(responses *data, const double *values);

/* Returns log p(y | f), which may be -Inf, and writes its derivatives in each f[i] to those of the
 * three arrays that are not NULL. The sum does not depend on the number of threads. */
double responses_log_density(const responses *data, const double *f, double *first, double *second,
                             double *third);

/* The same, averaged over normal latent values. A response whose variance is 0 counts as 0. */
double responses_averaged_log_density(const responses *data, const double *mean,
                                      const double *variance, double *first, double *second);

/* Returns the derivative of log p(y | f) in one parameter, and writes those of `first` and
 * `second` above. */
double responses_parameter_derivatives(const responses *data, const double *f, int parameter,
                                       double *first, double *second);

/* Minus the Hessian of log p(y | f) in the parameters, to about five digits. */
void responses_parameter_curvature(responses *data, const double *f, double *out);

/* The Fisher information about each f[i] and, unless NULL, its derivative in f[i]. */
void responses_expected_curvature(const responses *data, const double *f, double *curvature,
                                  double *slope);
void responses_expected_curvature_derivative(const responses *data, const double *f, int parameter,
                                             double *out);

bool responses_are_log_concave(const responses *data);
/* Whether they can take the lowest value of their range, such as a count of zero. */
bool responses_have_least_value(const responses *data);
bool responses_are_mixture(const responses *data);

/* The same two for the observed curvature, taken as zero where it is negative. */
void responses_clipped_curvature(const responses *data, const double *f, double *curvature,
                                 double *slope);
void responses_clipped_curvature_derivative(const responses *data, const double *f, int parameter,
                                            double *out);

/* The same two for a family that is a mixture, with the information multiplied by each
 * response's robustness weight (see likelihood.h). The mean is the same, but outliers get almost
 * none. */
void responses_credited_curvature(const responses *data, const double *f, double *curvature,
                                  double *slope);
void responses_credited_curvature_derivative(const responses *data, const double *f, int parameter,
                                             double *out);

/* For expectation propagation: Z[i] is the integral of p(y[i] | f)^weight under the normal cavity
 * distribution, whose variance may be 0. Writes log Z[i] and its first two derivatives in the
 * cavity mean to those of the arrays that are not NULL, and returns the sum of log Z[i]. */
double responses_tilted_moments(const responses *data, const double *cavity_mean,
                                const double *cavity_variance, double *log_normalizer,
                                double *first, double *second);

/* The derivative of that sum in one parameter, with the cavities held fixed. */
double responses_tilted_parameter_derivative(const responses *data, const double *cavity_mean,
                                             const double *cavity_variance, int parameter);

#endif
