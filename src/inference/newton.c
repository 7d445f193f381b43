/* Steps come from conjugate gradients where the back end has a preconditioner, so that a large fit
 * factorizes once, at the mode. That factor then confirms the decrement. */
#include "inference/newton.h"

#include "covariance/conjugate.h"
#include "covariance/weights.h"
#include "numeric/linalg.h"

#include <float.h>
#include <math.h>

enum { MAX_HALVINGS = 80, MAX_GUESS_HALVINGS = 4 };
/* Below this decrement the objective is quadratic, and its change may be lost in rounding. */
static const double QUADRATIC_REGIME = 1e-8;

/* A step this small changes neither W nor the objective, but may still change `a`. */
static const double NEGLIGIBLE_DECREMENT = 1e-13, VISIBLE_GRADIENT = 1e-6;

/* A squared error: five digits are more than the variances of an incomplete factor have. */
static const double INEXACT_TOLERANCE = 1e-10;

typedef struct {
  inference *posterior;
  covariance *prior;
  newton_problem problem;
  local_model *at;
  double objective;
  double *latent, *g, *df, *da;
  bool factorized; /* at the current local model */
} newton;

void newton_solve(covariance *prior, const local_model *at, const double *g, double *f, double *a) {
  cg_goal goal = CG_ACCURATE;
  if (!prior->exact) goal.relative = INEXACT_TOLERANCE;
  if (prior->exact && at->curvature == at->weights)
    prior->methods->step(prior, 1, g, f, a);
  else
    cg_solve(prior, at->curvature, 1, g, f, a, goal);
}

static void factorize(newton *state) {
  if (state->factorized) return;
  state->prior->methods->factorize(state->prior, (sites){.weights = state->at->weights});
  state->posterior->report.factorizations++;
  state->factorized = true;
}

/* Sets (df, da) from g, and returns the decrement. */
static double find_step(newton *state, const local_model *at, cg_goal goal) {
  covariance *prior = state->prior;
  goal.max_iterations = prior->cg_budget;
  const bool solved = !state->factorized && prior->cg_budget > 0 &&
                      prior->methods->precondition(prior, at->weights) != NO_PRECONDITIONER &&
                      cg_solve(prior, at->curvature, 1, state->g, state->df, state->da, goal);
  if (!solved) {
    factorize(state);
    newton_solve(prior, at, state->g, state->df, state->da);
  }
  return vec_dot(prior->size, state->g, state->df);
}

/* Expands the log density at `length` along the step, and returns the objective there. `slack`
 * receives the size of its rounding error. */
static double try_step(newton *state, double length, double *slack) {
  const double *f = state->posterior->f, *a = state->posterior->a;
  double quadratic = 0, magnitude = 0;
  for (idx_t i = 0; i < state->prior->size; i++) {
    const double moved = f[i] + length * state->df[i];
    const double product = moved * (a[i] + length * state->da[i]);
    if (i < state->prior->n) state->latent[i] = state->problem.mean[i] + moved;
    quadratic += product;
    magnitude += fabs(product);
  }
  state->problem.expand(state->problem.context, state->latent, state->at);
  state->factorized = false;
  *slack = 64 * DBL_EPSILON * (fabs(state->at->log_density) + magnitude);
  return state->at->log_density - quadratic / 2;
}

/* Drops the step, which may not be finite, and expands at the current values. */
static void stay(newton *state) {
  double slack = 0;
  vec_zero(state->prior->size, state->df);
  vec_zero(state->prior->size, state->da);
  state->objective = try_step(state, 0, &slack);
}

/* Moves to where try_step() has last been. */
static void take_step(newton *state, double length, double objective) {
  iteration_report *report = &state->posterior->report;
  vec_add_scaled(state->prior->size, length, state->df, state->posterior->f);
  vec_add_scaled(state->prior->size, length, state->da, state->posterior->a);
  report->objective_change = objective - state->objective;
  report->iterations++;
  state->objective = objective;
}

/* Heavy rows that contradict each other have huge slopes, which cancel in K a. While `a` lacks
 * them, they are in g, and rounding them spoils the step in f, so that no part of it gains. The
 * whole step does put them into `a`, and the next one is then accurate. */
static bool needs_whole_step(const newton *state, double objective) {
  return objective <= state->objective && state->prior->exact &&
         state->at->curvature == state->at->weights && state->posterior->report.gradient_norm > 1;
}

static bool line_search(newton *state, double decrement, int max_halvings) {
  for (int halvings = 0; halvings <= max_halvings; halvings++) {
    double slack = 0, length = ldexp(1, -halvings), objective = try_step(state, length, &slack);
    if (fabs(decrement) < QUADRATIC_REGIME) slack += QUADRATIC_REGIME;
    if (isfinite(objective) && objective >= state->objective - slack) {
      if (halvings > 0 && needs_whole_step(state, objective)) {
        if (isfinite(try_step(state, 1, &slack))) length = 1;
        objective = try_step(state, length, &slack);
      }
      state->posterior->report.step_halvings += halvings;
      take_step(state, length, objective);
      return true;
    }
    host_check_interrupt();
  }
  stay(state);
  return false;
}

/* Steps to the posterior mean under the sites at `start`. Unlike an old `a`, sites stay a good
 * guess when the kernel changes. */
static void step_from_guess(newton *state, const double *start) {
  state->problem.expand(state->problem.context, start, state->at);
  local_model at = *state->at;
  if (!isfinite(at.log_density)) {
    stay(state);
    return;
  }
  at.curvature = at.weights; /* so far from where the step starts, only these can be trusted */
  for (idx_t i = 0; i < state->prior->n; i++) state->df[i] = start[i] - state->problem.mean[i];
  vec_copy(state->prior->n, at.slope, state->g);
  add_weighted(state->prior, at.weights, 1, state->df, state->g);
  find_step(state, &at, (cg_goal){.absolute = 0.05, .relative = 1e-12, .forcing = INFINITY});
  line_search(state, INFINITY, MAX_GUESS_HALVINGS);
}

/* Sets g, and returns the decrement that rounding the latent values alone would cause. */
static double set_gradient(newton *state) {
  const local_model *at = state->at;
  iteration_report *report = &state->posterior->report;
  double rounding = 0;
  report->gradient_norm = 0;
  for (idx_t i = 0; i < state->prior->size; i++) state->g[i] = -state->posterior->a[i];
  for (idx_t i = 0; i < state->prior->n; i++) {
    const double spacing = DBL_EPSILON * (fabs(state->latent[i]) + fabs(state->posterior->f[i]));
    state->g[i] += at->slope[i];
    rounding += at->weights[i] * spacing * spacing;
    if (fabs(state->g[i]) > report->gradient_norm) report->gradient_norm = fabs(state->g[i]);
  }
  return rounding;
}

static iteration_status iterate(newton *state) {
  const iteration_limits limits = state->problem.limits;
  iteration_report *report = &state->posterior->report;
  for (;;) {
    const double tolerance = fmax(limits.tolerance, set_gradient(state));
    const cg_goal goal = {.absolute = tolerance / 20, .relative = 2e-2, .forcing = 1e-2};
    report->decrement = find_step(state, state->at, goal);
    const bool last = report->iterations >= limits.max_iterations;
    /* An iterative decrement is an underestimate, hence the margin. */
    if (!state->factorized && (last || report->decrement <= tolerance / 2)) {
      if (state->posterior->only_mode && !last) return CONVERGED;
      factorize(state);
      if (state->prior->exact) report->decrement = find_step(state, state->at, goal);
    }
    if (state->factorized && fabs(report->decrement) <= tolerance) return CONVERGED;
    if (last) return ITERATION_LIMIT;
    if (!line_search(state, report->decrement, MAX_HALVINGS)) return LINE_SEARCH_FAILED;
    host_check_interrupt();
  }
}

/* Makes `a` accurate even where K is too small for the decrement to notice its error. */
static void take_negligible_step(newton *state) {
  inference *posterior = state->posterior;
  if (fabs(posterior->report.decrement) > NEGLIGIBLE_DECREMENT ||
      posterior->report.gradient_norm < VISIBLE_GRADIENT)
    return;
  newton_solve(state->prior, state->at, state->g, state->df, state->da);
  vec_add_scaled(state->prior->size, 1, state->df, posterior->f);
  vec_add_scaled(state->prior->size, 1, state->da, posterior->a);
}

/* A pair stays one for as long as K does, and is the best of starts under the same prior mean. */
struct known_mode {
  idx_t k_version;
  double *f, *a, *mean;
};

static void remember_mode(const newton *state) {
  covariance *prior = state->prior;
  if (prior->k_version == 0 || state->posterior->report.status != CONVERGED) return;
  if (!prior->known_mode) {
    double *vectors = arena_keep_doubles(prior->memory, 2 * prior->size + prior->n);
    prior->known_mode = arena_keep(prior->memory, 1, sizeof *prior->known_mode);
    *prior->known_mode =
        (struct known_mode){0, vectors, vectors + prior->size, vectors + 2 * prior->size};
  }
  struct known_mode *known = prior->known_mode;
  known->k_version = prior->k_version;
  vec_copy(prior->size, state->posterior->f, known->f);
  vec_copy(prior->size, state->posterior->a, known->a);
  vec_copy(prior->n, state->problem.mean, known->mean);
}

/* Starts from the last mode if that suits. Where there may be several, the caller's start decides.
 */
static bool resume(newton *state) {
  const covariance *prior = state->prior;
  const struct known_mode *known = prior->known_mode;
  if (!known || known->k_version != prior->k_version ||
      state->at->curvature != state->at->weights ||
      !vec_nearly_equal(prior->n, state->problem.mean, known->mean))
    return false;
  vec_copy(prior->size, known->f, state->posterior->f);
  vec_copy(prior->size, known->a, state->posterior->a);
  stay(state);
  return isfinite(state->objective);
}

static void start_afresh(newton *state, const double *start) {
  vec_zero(state->prior->size, state->posterior->f);
  vec_zero(state->prior->size, state->posterior->a);
  stay(state);
  /* A narrow density may underflow at the prior mean, and any finite step from a guess then gains.
   */
  if (!isfinite(state->objective)) state->objective = -INFINITY;
  if (start) step_from_guess(state, start);
  if (!isfinite(state->objective))
    host_fail("numerical", "The responses have no finite log density at the prior mean. Check that "
                           "`mean` is on the scale of the link, and any `exposure`.");
}

double newton_find_mode(inference *posterior, newton_problem problem, const double *start,
                        local_model *at) {
  covariance *prior = posterior->prior;
  const idx_t size = prior->size;
  const arena_mark mark = arena_save(prior->memory);
  double *work = arena_zeros(prior->memory, 4 * size);
  newton state = {.posterior = posterior,
                  .prior = prior,
                  .problem = problem,
                  .at = at,
                  .latent = work,
                  .g = work + size,
                  .df = work + 2 * size,
                  .da = work + 3 * size};
  posterior->report = (iteration_report){0};
  if (!start || !resume(&state)) start_afresh(&state, start);
  posterior->report.status = iterate(&state);
  if (!posterior->only_mode) {
    factorize(&state);
    take_negligible_step(&state);
  }
  remember_mode(&state);
  arena_release(prior->memory, mark);
  return state.objective;
}
