/* The back end of a model without a kernel. */
#include "covariance/covariance.h"

#include "numeric/linalg.h"

#include <math.h>

typedef struct {
  covariance base;
  sites at;
} no_kernel;

typedef struct {
  predictor base;
  idx_t count;
} zero_predictor;

static void update(covariance *base) {
  (void)base;
}

static preconditioner_state precondition(covariance *base, const double *weights) {
  (void)base;
  (void)weights;
  return NO_PRECONDITIONER;
}

static void factorize(covariance *base, sites at) {
  ((no_kernel *)base)->at = at;
  base->log_det = 0;
  for (idx_t i = 0; at.noise && i < base->n; i++) base->log_det += log(at.noise[i]);
  if (!isfinite(base->log_det))
    host_fail("numerical", "A model without a kernel needs a positive `noise_variance`.");
}

static void step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  vec_zero(base->n * k, f);
  vec_copy(base->n * k, g, a);
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  (void)tolerance;
  const sites at = ((no_kernel *)base)->at;
  if (f) vec_zero(base->n * k, f);
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < base->n; i++) a[i + j * base->n] = site_weight(at, i) * r[i + j * ld];
}

static void marginals(covariance *base, double *variance, double *inverse_diagonal) {
  if (variance) vec_zero(base->n, variance);
  for (idx_t i = 0; i < base->n; i++) inverse_diagonal[i] = 1;
}

static void precision_diagonal(covariance *base, double *out) {
  for (idx_t i = 0; i < base->n; i++) out[i] = site_weight(((no_kernel *)base)->at, i);
}

/* NOLINTBEGIN(readability-non-const-parameter): the table fixes these signatures. */
static void gradient(covariance *base, const quadratic_terms *terms, double *out) {
  (void)base;
  (void)terms;
  (void)out;
}

static void derivative_products(covariance *base, const double *a, double *out) {
  (void)base;
  (void)a;
  (void)out;
}
/* NOLINTEND(readability-non-const-parameter) */

static void predict(predictor *base, const prediction *out) {
  const idx_t m = out->x.n;
  vec_zero(m * ((zero_predictor *)base)->count, out->values);
  if (out->variance) vec_zero(m, out->variance);
  if (out->joint) vec_zero(m * m, out->joint);
}

static predictor *new_predictor(covariance *base, idx_t count, const double *f, const double *a) {
  (void)f;
  (void)a;
  zero_predictor *self = arena_alloc(base->memory, 1, sizeof *self);
  *self = (zero_predictor){{predict, 4096}, count};
  return &self->base;
}

static const covariance_methods methods = {
    update,   precondition,        factorize,    step, solve, marginals, precision_diagonal,
    gradient, derivative_products, new_predictor};

covariance *no_covariance(arena *memory, idx_t n) {
  no_kernel *self = arena_keep(memory, 1, sizeof *self);
  *self = (no_kernel){.base = {&methods, memory, n, n, .exact = true, .cg_history = 1}};
  return &self->base;
}

bool is_no_covariance(const covariance *self) {
  return self->methods == &methods;
}
