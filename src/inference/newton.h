/* Newton's method for the mode of  log p(y | mean + f) - f'a / 2  over pairs (f, a). */
#ifndef LATENTGP_NEWTON_H
#define LATENTGP_NEWTON_H

#include "inference/inference.h"

/* The responses' log density around some latent values, each array of length n. */
typedef struct {
  double log_density;
  double *slope;
  double *curvature; /* minus the second derivative */
  double *weights;   /* W: the same array, or a positive surrogate for it */
} local_model;

typedef struct {
  /* Fills `at` for these n latent values. */
  void (*expand)(const void *context, const double *latent, local_model *at);
  const void *context;
  const double *mean;
  iteration_limits limits;
} newton_problem;

/* Sets the `f`, `a` and `report` of `posterior`, and returns the objective. On return `at`
 * describes the mode, and but for `only_mode` the prior is factorized there. `start` may be NULL.
 */
double newton_find_mode(inference *posterior, newton_problem problem, const double *start,
                        local_model *at);

/* Solves (K^-1 + curvature) f = g accurately, once the prior is factorized at `at`. */
void newton_solve(covariance *prior, const local_model *at, const double *g, double *f, double *a);

#endif
