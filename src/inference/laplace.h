/* What Laplace approximations share, whatever the number of latent functions. */
#ifndef LATENTGP_LAPLACE_H
#define LATENTGP_LAPLACE_H

#include "inference/newton.h"

/* The gradient in the kernel and the mean. The objective is flat at the mode but -log|B| / 2 is
 * not. Its slope `s` there is carried to every parameter by one more solve, for (K^-1 + W)^-1 s,
 * which is returned in temporary memory. B is that of `determinant`: the prior, or the back end
 * under its layer. The kernel's gradient gains that of any `more` terms. */
const double *mode_gradient(const inference *self, covariance *determinant, const local_model *at,
                            const double *s, const quadratic_terms *more, marginal_gradient out);

#endif
