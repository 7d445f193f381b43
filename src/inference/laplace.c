/* The Laplace approximation: log q = the objective at the mode - log|B| / 2. */
#include "inference/laplace.h"

#include "inference/convex-rows.h"
#include "inference/variational.h"
#include "numeric/linalg.h"

#include <math.h>

/* Newton steps taken by the Fisher information, before lighter weights take over. */
enum { FISHER_STEPS = 12 };

/* Convex rows take two matrices with a column for each, which could pass 400 MB with more rows. */
enum { MOST_SIGNED_ROWS = 5000 };

/* A source of W other than the observed curvature, and of its derivatives. */
typedef struct {
  void (*weights)(const responses *data, const double *f, double *weights, double *slope);
  void (*derivative)(const responses *data, const double *f, int parameter, double *out);
} weight_rule;

static const weight_rule EXPECTED = {responses_expected_curvature,
                                     responses_expected_curvature_derivative};
static const weight_rule CLIPPED = {responses_clipped_curvature,
                                    responses_clipped_curvature_derivative};
static const weight_rule CREDITED = {responses_credited_curvature,
                                     responses_credited_curvature_derivative};

typedef struct {
  inference base;
  responses *data;
  iteration_limits limits;
  const weight_rule *rule; /* NULL if W is the observed curvature */
  bool is_signed; /* the determinant has the observed curvature, though W is clipped at zero */
  local_model at;
  double *mode; /* n values, prior mean included */
} laplace;

static void expand(const void *context, const double *latent, local_model *at) {
  const laplace *self = context;
  const idx_t n = self->base.prior->n;
  at->log_density = responses_log_density(self->data, latent, at->slope, at->curvature, NULL);
  for (idx_t i = 0; i < n; i++) at->curvature[i] = -at->curvature[i];
  if (self->rule) self->rule->weights(self->data, latent, at->weights, NULL);
}

static void set_mode(laplace *self, const double *mean) {
  for (idx_t i = 0; i < self->base.prior->n; i++) self->mode[i] = mean[i] + self->base.f[i];
}

/* The Fisher information gives a gross outlier the weight of a good observation, and steps taken
 * by it then crawl. These weights fade as the pull of the outlier does. */
static void expand_lightly(const void *context, const double *latent, local_model *at) {
  const laplace *self = context;
  expand(context, latent, at);
  for (idx_t i = 0; i < self->base.prior->n; i++)
    at->weights[i] =
        fmin(at->weights[i], fmax(fabs(at->curvature[i]), at->slope[i] * at->slope[i] / 4));
}

/* Goes on from a search that has used up its first steps, and ends factorized at the true W. */
static double resume_lightly(laplace *self, const double *mean) {
  inference *base = &self->base;
  const iteration_report first = base->report;
  newton_problem problem = {expand_lightly, self, mean, self->limits};
  problem.limits.max_iterations -= first.iterations;
  const double objective = newton_find_mode(base, problem, self->mode, &self->at);
  set_mode(self, mean);
  expand(self, self->mode, &self->at);
  base->prior->methods->factorize(base->prior, (sites){.weights = base->weights});
  base->report.iterations += first.iterations;
  base->report.step_halvings += first.step_halvings;
  base->report.factorizations += first.factorizations + 1;
  return objective;
}

/* What the determinant lacks, in temporary memory. */
static convex_rows lacking_rows(const laplace *self, bool with_pairs) {
  covariance *prior = self->base.prior;
  if (!self->is_signed || is_no_covariance(prior)) return (convex_rows){0};
  return find_convex_rows(prior, &self->at, with_pairs);
}

static void fit(inference *base, const double *parameters, const double *mean,
                const double *start) {
  laplace *self = (laplace *)base;
  responses_set_parameters(self->data, parameters);
  newton_problem problem = {expand, self, mean, self->limits};
  const bool staged = self->rule == &EXPECTED && self->limits.max_iterations > FISHER_STEPS;
  if (staged) problem.limits.max_iterations = FISHER_STEPS;
  double objective = newton_find_mode(base, problem, start, &self->at);
  set_mode(self, mean);
  if (staged && base->report.status != CONVERGED) objective = resume_lightly(self, mean);
  if (base->only_mode) return;
  const arena_mark mark = arena_save(base->prior->memory);
  base->log_marginal = objective - (base->prior->log_det + lacking_rows(self, false).log_det) / 2;
  arena_release(base->prior->memory, mark);
}

static void restore(inference *base, const double *parameters, const double *mean) {
  laplace *self = (laplace *)base;
  responses_set_parameters(self->data, parameters);
  set_mode(self, mean);
  /* After correct_mean(), the saved weights are not those at `f`. */
  const double *saved = arena_copy(base->prior->memory, base->prior->n, base->weights);
  expand(self, self->mode, &self->at);
  vec_copy(base->prior->n, saved, base->weights);
  base->prior->methods->factorize(base->prior, (sites){.weights = base->weights});
}

/* Writes -dW / df under a rule. Without one, that is the third derivative of the log density. */
static void falling_weights(const laplace *self, const weight_rule *rule, double *scratch,
                            double *out) {
  if (!rule) {
    responses_log_density(self->data, self->mode, NULL, NULL, out);
    return;
  }
  rule->weights(self->data, self->mode, scratch, out);
  for (idx_t i = 0; i < self->base.prior->n; i++) out[i] = -out[i];
}

/* The slope of -log|B| / 2 in the mode if W follows `rule`, in temporary memory. It also writes the
 * n variances. */
static double *determinant_slope(const laplace *self, const weight_rule *rule, convex_rows convex,
                                 double *variance, double *scratch) {
  covariance *prior = self->base.prior;
  double *s = arena_zeros(prior->memory, prior->size);
  prior->methods->marginals(prior, variance, scratch);
  add_row_products(prior->n, convex.count, 1, convex.f, convex.f, prior->size, variance);
  falling_weights(self, rule, scratch, s);
  for (idx_t i = 0; i < prior->n; i++) s[i] *= variance[i] / 2;
  return s;
}

/* A likelihood parameter acts directly, through W, and by moving the mode. */
static double likelihood_derivative(const laplace *self, const weight_rule *rule, int parameter,
                                    const double *variance, const double *pull_f, double *scratch) {
  const idx_t n = self->base.prior->n;
  double *slope = scratch, *change = scratch + n;
  const double direct =
      responses_parameter_derivatives(self->data, self->mode, parameter, slope, change);
  if (rule) rule->derivative(self->data, self->mode, parameter, change);
  return direct + (rule ? -0.5 : 0.5) * vec_dot(n, variance, change) + vec_dot(n, pull_f, slope);
}

const double *mode_gradient(const inference *self, covariance *determinant, const local_model *at,
                            const double *s, const quadratic_terms *more, marginal_gradient out) {
  covariance *prior = self->prior;
  const idx_t n = prior->n;
  double *pull_f = arena_doubles(prior->memory, 2 * prior->size), *pull_a = pull_f + prior->size;
  newton_solve(prior, at, s, pull_f, pull_a);
  double *left = pull_a;
  for (idx_t i = 0; i < n; i++) {
    out.mean[i] = self->a[i] + pull_a[i];
    left[i] = self->a[i] + 2 * pull_a[i];
  }
  if (out.kernel)
    determinant->methods->gradient(determinant, &(quadratic_terms){1, n, left, self->a, more},
                                   out.kernel);
  return pull_f;
}

static void gradient(inference *base, marginal_gradient out) {
  const laplace *self = (laplace *)base;
  covariance *prior = base->prior;
  const idx_t n = prior->n;
  const arena_mark mark = arena_save(prior->memory);
  double *variance = arena_doubles(prior->memory, 3 * n), *scratch = variance + n;
  const convex_rows convex = lacking_rows(self, true);
  const quadratic_terms more = {convex.count, prior->size, convex.a, convex.a, NULL};
  const weight_rule *rule = self->is_signed ? NULL : self->rule;
  const double *s = determinant_slope(self, rule, convex, variance, scratch);
  const double *pull_f =
      mode_gradient(base, prior, &self->at, s, convex.count > 0 ? &more : NULL, out);
  for (int j = 0; j < base->n_coordinates; j++)
    out.observation[j] = likelihood_derivative(self, rule, j, variance, pull_f, scratch);
  arena_release(prior->memory, mark);
}

/* To first order in the skewness, the mean is the mode plus (K^-1 + W)^-1 times the slope of
 * the determinant under the observed curvature. */
static void correct_mean(inference *base) {
  const laplace *self = (laplace *)base;
  covariance *prior = base->prior;
  const arena_mark mark = arena_save(prior->memory);
  double *df = arena_doubles(prior->memory, 2 * prior->size), *da = df + prior->size;
  local_model at = self->at;
  at.curvature = at.weights; /* a negative curvature could make the move as large as it likes */
  double *variance = arena_doubles(prior->memory, prior->n);
  double *mean = arena_copy(prior->memory, prior->n, self->mode);
  vec_add_scaled(prior->n, -1, base->f, mean);
  newton_solve(prior, &at, determinant_slope(self, NULL, (convex_rows){0}, variance, da), df, da);
  vec_add_scaled(prior->size, 1, df, base->f);
  vec_add_scaled(prior->size, 1, da, base->a);
  use_variational_sites(base, self->data, mean, variance);
  arena_release(prior->memory, mark);
}

static void observation_directions(inference *base, double *out) {
  const laplace *self = (laplace *)base;
  arena *memory = base->prior->memory;
  const arena_mark mark = arena_save(memory);
  double *weights = arena_copy(memory, base->prior->n, base->weights);
  /* An outlier's weight fades faster than its pull, which would give it boundless information. */
  if (self->rule) EXPECTED.weights(self->data, self->mode, weights, NULL);
  likelihood_directions(base, self->data, self->mode, weights, out);
  arena_release(memory, mark);
}

static void observation_curvature(inference *base, double *out) {
  const laplace *self = (laplace *)base;
  responses_parameter_curvature(self->data, self->mode, out);
}

static const inference_methods methods = {
    fit, restore, gradient, observation_directions, correct_mean, observation_curvature};

static inference *observed_inference(covariance *prior, responses *data, iteration_limits limits) {
  const idx_t size = prior->size;
  const int count = responses_parameter_count(data);
  laplace *self = arena_keep(prior->memory, 1, sizeof *self);
  double *vectors = arena_keep_doubles(prior->memory, 5 * size), *weights = vectors + 2 * size;
  *self = (laplace){.base = {&methods, prior, count, count, .f = vectors, .a = vectors + size,
                             .weights = weights},
                    .data = data,
                    .limits = limits,
                    .at = {0, vectors + 3 * size, weights, weights},
                    .mode = vectors + 4 * size};
  return &self->base;
}

static inference *with_rule(inference *base, const weight_rule *rule) {
  laplace *self = (laplace *)base;
  self->rule = rule;
  self->at.curvature = arena_keep_doubles(base->prior->memory, base->prior->n);
  return base;
}

static inference *clipped_inference(covariance *prior, responses *data, iteration_limits limits) {
  inference *plain = observed_inference(prior, data, limits);
  /* The back ends take the square root of W. */
  return responses_are_log_concave(data) ? plain : with_rule(plain, &CLIPPED);
}

inference *laplace_inference(covariance *prior, responses *data, iteration_limits limits) {
  laplace *self = (laplace *)clipped_inference(prior, data, limits);
  self->is_signed = self->rule && prior->n <= MOST_SIGNED_ROWS;
  return &self->base;
}

inference *fisher_inference(covariance *prior, responses *data, iteration_limits limits) {
  return with_rule(observed_inference(prior, data, limits), &EXPECTED);
}

inference *corrected_inference(covariance *prior, responses *data, iteration_limits limits) {
  if (!responses_are_mixture(data)) return clipped_inference(prior, data, limits);
  return with_rule(observed_inference(prior, data, limits), &CREDITED);
}
