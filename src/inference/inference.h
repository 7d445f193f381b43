/* A way to turn a prior and the responses into a Gaussian posterior and a marginal likelihood. */
#ifndef LATENTGP_INFERENCE_H
#define LATENTGP_INFERENCE_H

#include "covariance/basis.h"
#include "covariance/covariance.h"
#include "likelihood/responses.h"
#include "likelihood/softmax.h"

typedef struct {
  int max_iterations;
  double tolerance;
} iteration_limits;

typedef enum { CONVERGED, ITERATION_LIMIT, LINE_SEARCH_FAILED } iteration_status;

typedef struct {
  iteration_status status;
  int iterations, step_halvings, factorizations, variational_sites;
  double decrement, gradient_norm, objective_change;
} iteration_report;

/* Derivatives of the log marginal likelihood. `kernel` is added to, and may be NULL. */
typedef struct {
  double *kernel; /* per kernel coordinate */
  double
      *observation; /* per coordinate of the likelihood, or in the log of a factor on the noise */
  double *mean;     /* per prior mean */
} marginal_gradient;

typedef struct inference inference;

typedef struct {
  /* Fits at the prior's current parameters, given the observation model's (the likelihood's, or n
   * noise variances) and n prior means. `start`, unless NULL, is a guess at the n latent values. */
  void (*fit)(inference *self, const double *parameters, const double *mean, const double *start);
  /* Instead of fit(): takes up the `f`, `a` and `weights` of a fitted model. */
  void (*restore)(inference *self, const double *parameters, const double *mean);
  void (*gradient)(inference *self, marginal_gradient out);
  /* For each observation coordinate, the n values that stand where (dK / d coordinate) a does in
   * the average information. NULL for a method that has none. */
  void (*observation_directions)(inference *self, double *out);
  /* Moves `f` and `a` from the mode towards the posterior mean, and may renew `weights` and
   * `report`; gradient() is then of no use. NULL for a method that has no such correction. */
  void (*correct_mean)(inference *self);
  /* Minus the Hessian of the log density in the observation coordinates, with the latent values
   * held at their estimates. NULL for a method without `responses`. */
  void (*observation_curvature)(inference *self, double *out);
} inference_methods;

struct inference {
  const inference_methods *methods;
  covariance *prior;
  int n_coordinates;  /* entries of marginal_gradient.observation */
  idx_t n_parameters; /* entries of fit()'s `parameters` */
  double *f, *a;      /* the posterior mean less the prior mean, as a pair */
  double *weights;    /* n site precisions; NULL for Gaussian inference */
  /* Whether fit() need only set those three. It may then leave the prior unfactorized. */
  bool only_mode;
  double log_marginal;
  iteration_report report;
};

/* Exact inference for y ~ N(f, noise). `determinant` is the back end whose log_det counts: `prior`
 * itself, or for a profile likelihood the one under its layer of coefficients. */
inference *gaussian_inference(covariance *prior, covariance *determinant, const double *y);

/* W is the observed curvature, or zero where that is negative. */
inference *laplace_inference(covariance *prior, responses *data, iteration_limits limits);
/* The same, but for a mixture W is the Fisher information times each response's robustness weight.
 */
inference *corrected_inference(covariance *prior, responses *data, iteration_limits limits);
/* The same with the Fisher information in place of the observed curvature in W. */
inference *fisher_inference(covariance *prior, responses *data, iteration_limits limits);
/* Expectation propagation, for log-concave likelihoods. It starts from the Laplace approximation,
 * or from its own last fit. */
inference *ep_inference(covariance *prior, responses *data, iteration_limits limits);
/* Instead of its fit(), for a likelihood without parameters: starts from the `f`, `a` and `weights`
 * that the caller has set. */
void ep_from_posterior(inference *base, const double *mean);
/* The Laplace approximation over a softmax `backend`, which is `prior` or lies under its layer. A
 * `profile` likelihood plugs in the layer's coefficients instead of integrating over them. */
inference *softmax_inference(covariance *prior, covariance *backend, bool profile,
                             class_responses data, iteration_limits limits);

/* observation_directions() for any method with `weights`, given its n latent values. */
void likelihood_directions(const inference *self, const responses *data, const double *latent,
                           const double *weights, double *out);

/* Writes V'PV, where V holds the directions of `n_kernel` kernel coordinates (all or none), of the
 * observation coordinates, and then a `basis`. Half of it is the average information about
 * the coordinates; all of it is the information about the basis's coefficients. It also writes the
 * slopes of a layer's `layered` coefficients in each of those directions, a column for each. */
void inference_information(inference *self, int n_kernel, const basis_matrix *basis, double *out,
                           idx_t layered, double *slopes);

/* Writes V'WV for the observation coordinates alone: what V'PV would be without a kernel. */
void site_products(inference *self, double *out);

#endif
