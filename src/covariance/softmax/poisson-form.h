/* The softmax at a point is, up to a constant, the integral over u of independent Poisson densities
 * for the class indicators, with log means f[c] + u. Integrating u out of independent sites with
 * weights d leaves W = diag(d) - d d' / sum(d), so a softmax back end can serve inference that
 * knows only independent sites. */
#ifndef LATENTGP_SOFTMAX_POISSON_FORM_H
#define LATENTGP_SOFTMAX_POISSON_FORM_H

#include "covariance/covariance.h"

/* A softmax `backend`, the `prior` that is it or a layer over it, and whichever of the two has the
 * uncertainty that counts. `weights` are the d of their latest factorize(). */
typedef struct {
  covariance *backend, *prior, *determinant;
  double *weights;
} softmax_layers;

/* Writes d[c] times the posterior variance of f[c] - p'f at each point, where p = d / sum(d). */
void weighted_contrast_variances(const softmax_layers *layers, double *out);

/* The prior of f[c] + u, with a flat prior on each point's u, which is appended to the vectors. It
 * offers only factorize(), which writes `layers.weights`, step() and marginals().
 *
 * The marginals leave out the variance that u has given f, so they are those of f[c] - p'f. That
 * part is far from normal, and with it expectation propagation would understate rare classes by a
 * fifth even where f is known. Without it, K = 0 gives multinomial regression exactly. */
covariance *poisson_form(softmax_layers layers);

#endif
