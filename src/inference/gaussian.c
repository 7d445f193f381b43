/* Gaussian responses. Under a Woodbury layer of coefficients the one solve is generalized least
 * squares, and the layer's determinant makes the likelihood the restricted or marginal one. */
#include "inference/inference.h"

#include "covariance/conjugate.h"
#include "numeric/linalg.h"

static const double LOG_TWO_PI = 1.8378770664093454836;
/* The squared error of an `only_mode` fit, in standard errors. */
static const double MEAN_TOLERANCE = 1e-10;

typedef struct {
  inference base;
  covariance *determinant;
  const double *y;
  double *noise;
} gaussian;

static void restore(inference *base, const double *noise, const double *mean) {
  (void)mean;
  gaussian *self = (gaussian *)base;
  vec_copy(base->prior->n, noise, self->noise);
  base->prior->methods->factorize(base->prior, (sites){.noise = self->noise});
}

/* r'Pr. After an iterative solve, the form that the solve minimizes is right to second order. */
static double quadratic_form(const gaussian *self, const double *r) {
  const inference *base = &self->base;
  const covariance *prior = base->prior;
  if (prior->exact) return vec_dot(prior->n, r, base->a);
  double sum = vec_dot(prior->size, base->f, base->a);
  for (idx_t i = 0; i < prior->n; i++)
    sum += (r[i] - base->f[i]) * (r[i] - base->f[i]) / self->noise[i];
  return sum;
}

/* Unlike a factorization, conjugate gradients take no accurate solve for each column of a Woodbury
 * layer. False if they cannot find the mean. With little noise their first step gains so much that
 * the second would seem to be the last, so they start again from there. */
static bool find_mean(gaussian *self, const double *noise, const double *mean) {
  covariance *prior = self->base.prior;
  const idx_t n = prior->n, size = prior->size;
  double *weights = self->noise, *f = self->base.f, *a = self->base.a;
  for (idx_t i = 0; i < n; i++) {
    if (!(noise[i] > 0)) return false;
    weights[i] = 1 / noise[i];
  }
  if (prior->cg_budget == 0 || prior->methods->precondition(prior, weights) == NO_PRECONDITIONER)
    return false;
  const arena_mark mark = arena_save(prior->memory);
  double *g = arena_doubles(prior->memory, 3 * size), *df = g + size, *da = df + size;
  vec_zero(size, f);
  vec_zero(size, a);
  bool found = false;
  for (int pass = 0; pass < 2; pass++) {
    for (idx_t i = 0; i < size; i++)
      g[i] = (i < n ? weights[i] * (self->y[i] - mean[i] - f[i]) : 0) - a[i];
    const cg_goal goal = {MEAN_TOLERANCE, .max_iterations = pass == 0 ? 1 : prior->cg_budget};
    found = cg_solve(prior, weights, 1, g, df, da, goal);
    vec_add_scaled(size, 1, df, f);
    vec_add_scaled(size, 1, da, a);
  }
  arena_release(prior->memory, mark);
  return found;
}

static void fit(inference *base, const double *noise, const double *mean, const double *start) {
  (void)start;
  gaussian *self = (gaussian *)base;
  covariance *prior = base->prior;
  if (base->only_mode && find_mean(self, noise, mean)) return;
  restore(base, noise, mean);
  const arena_mark mark = arena_save(prior->memory);
  double *r = arena_copy(prior->memory, prior->n, self->y);
  vec_add_scaled(prior->n, -1, mean, r);
  prior->methods->solve(prior, 1, r, prior->n, ACCURATE_SOLVE, base->f, base->a);
  base->log_marginal =
      -0.5 * (quadratic_form(self, r) + self->determinant->log_det + (double)prior->n * LOG_TWO_PI);
  base->report = (iteration_report){.factorizations = 1};
  arena_release(prior->memory, mark);
}

static void gradient(inference *base, marginal_gradient out) {
  const gaussian *self = (gaussian *)base;
  covariance *prior = self->determinant;
  const double *a = base->a;
  double *precision = out.mean;
  prior->methods->precision_diagonal(prior, precision);
  double sum = 0;
  for (idx_t i = 0; i < prior->n; i++) sum += self->noise[i] * (a[i] * a[i] - precision[i]);
  out.observation[0] = sum / 2;
  vec_copy(prior->n, a, out.mean);
  if (out.kernel)
    prior->methods->gradient(prior, &(quadratic_terms){1, prior->n, a, a, NULL}, out.kernel);
}

static void observation_directions(inference *base, double *out) {
  const gaussian *self = (gaussian *)base;
  for (idx_t i = 0; i < base->prior->n; i++) out[i] = self->noise[i] * base->a[i];
}

static const inference_methods methods = {fit,  restore, gradient, observation_directions,
                                          NULL, NULL};

inference *gaussian_inference(covariance *prior, covariance *determinant, const double *y) {
  gaussian *self = arena_keep(prior->memory, 1, sizeof *self);
  double *vectors = arena_keep_doubles(prior->memory, 3 * prior->size);
  *self =
      (gaussian){.base = {&methods, prior, 1, prior->n, .f = vectors, .a = vectors + prior->size},
                 .determinant = determinant,
                 .y = y,
                 .noise = vectors + 2 * prior->size};
  return &self->base;
}
