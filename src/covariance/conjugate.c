/* Each direction is a pair (f, a), so its product with K^-1 + W is just a + W f. Directions are
 * made conjugate explicitly, which also suits a preconditioner that is not symmetric. */
#include "covariance/conjugate.h"

#include "covariance/weights.h"
#include "numeric/linalg.h"
#include "numeric/threads.h"

#include <math.h>

enum { COLUMNS_AT_ONCE = 16 };

/* Classes have many coefficients to solve for, beside a log determinant that is far rougher than
 * this. */
static const double CLASS_TOLERANCE = 1e-7;

const cg_goal CG_ACCURATE = {.relative = 1e-14, .forcing = INFINITY, .max_iterations = 500};

typedef struct {
  double decrement, last_gain;
  bool solved;
} column_state;

typedef struct {
  double *f, *a, curvature[COLUMNS_AT_ONCE];
} directions;

typedef struct {
  const covariance *prior;
  idx_t n, size;
  const double *weights;
  cg_goal goal;
  int iteration, slots;
  directions *history; /* a ring: iteration i writes slot i % slots */
  double *residual, *f, *a;
  column_state columns[COLUMNS_AT_ONCE];
} cg_run;

/* x' (K^-1 + W) f */
VECTORIZED static double curvature_between(const cg_run *run, const double *x, const double *f,
                                           const double *a) {
  const double *weights = run->weights;
  const idx_t n = run->n;
  double sum = 0;
  SIMD_SUM(sum)
  for (idx_t i = 0; i < n; i++) sum += x[i] * (a[i] + weights[i] * f[i]);
  return sum - coupled_product(run->prior, weights, x, f) + vec_dot(run->size - n, x + n, a + n);
}

static void make_conjugate(const cg_run *run, idx_t column, double *f, double *a) {
  const idx_t offset = column * run->size;
  for (int back = 1; back < run->slots && back <= run->iteration; back++) {
    const directions *old = &run->history[(run->iteration - back) % run->slots];
    const double overlap =
        curvature_between(run, f, old->f + offset, old->a + offset) / old->curvature[column];
    vec_add_scaled(run->size, -overlap, old->f + offset, f);
    vec_add_scaled(run->size, -overlap, old->a + offset, a);
  }
}

static bool goal_is_met(cg_goal goal, column_state *state, double gain) {
  /* Gains shrink about geometrically, so the next one estimates the error. */
  const double error = state->last_gain > 0 ? gain * fmin(1, 4 * gain / state->last_gain) : gain;
  state->last_gain = gain;
  state->decrement += gain;
  const double relative = fmin(goal.relative, goal.forcing * state->decrement);
  return error <= fmax(goal.absolute, relative * state->decrement);
}

static void advance_column(void *context, idx_t column, idx_t end, int thread) {
  (void)end;
  (void)thread;
  cg_run *run = context;
  column_state *state = &run->columns[column];
  if (state->solved) return;
  const idx_t size = run->size, offset = column * size;
  directions *current = &run->history[run->iteration % run->slots];
  double *f = current->f + offset, *a = current->a + offset, *residual = run->residual + offset;
  make_conjugate(run, column, f, a);
  const double curvature = current->curvature[column] = curvature_between(run, f, f, a);
  const double slope = vec_dot(size, f, residual);
  const bool convex = curvature > 0;
  double length = slope / curvature;
  if (!convex) length = run->iteration == 0 ? copysign(1, slope) : 0;
  vec_add_scaled(size, length, f, run->f + offset);
  vec_add_scaled(size, length, a, run->a + offset);
  vec_add_scaled(size, -length, a, residual);
  add_weighted(run->prior, run->weights, -length, f, residual);
  state->solved = !convex || goal_is_met(run->goal, state, length * slope);
}

static bool solve_columns(covariance *prior, cg_run *run, idx_t k, idx_t width) {
  const double nanoseconds = 4 * (double)(run->size * k);
  for (run->iteration = 0; run->iteration < run->goal.max_iterations; run->iteration++) {
    directions *current = &run->history[run->iteration % run->slots];
    if (!current->f) {
      current->f = arena_doubles(prior->memory, run->size * width);
      current->a = arena_doubles(prior->memory, run->size * width);
    }
    prior->methods->step(prior, k, run->residual, current->f, current->a);
    parallel_for((int)idx_min(k, threads_for(nanoseconds)), k, 1, nanoseconds, advance_column, run);
    bool solved = true;
    for (idx_t j = 0; j < k; j++) solved = solved && run->columns[j].solved;
    if (solved) return true;
    host_check_interrupt();
  }
  return false;
}

bool cg_solve(covariance *prior, const double *weights, idx_t k, const double *g, double *f,
              double *a, cg_goal goal) {
  const arena_mark mark = arena_save(prior->memory);
  const idx_t size = prior->size, width = idx_min(k, COLUMNS_AT_ONCE);
  cg_run run = {prior, prior->n, size, weights, goal, .slots = prior->cg_history + 1};
  run.history = arena_alloc(prior->memory, run.slots, sizeof *run.history);
  for (int slot = 0; slot < run.slots; slot++) run.history[slot].f = NULL;
  run.residual = arena_doubles(prior->memory, size * width);
  vec_zero(size * k, f);
  vec_zero(size * k, a);
  bool solved = true;
  for (idx_t first = 0; first < k; first += width) {
    const idx_t count = idx_min(width, k - first);
    vec_copy(size * count, g + first * size, run.residual);
    run.f = f + first * size;
    run.a = a + first * size;
    for (idx_t j = 0; j < count; j++) run.columns[j] = (column_state){0};
    solved = solve_columns(prior, &run, count, width) && solved;
  }
  arena_release(prior->memory, mark);
  return solved;
}

/* Writes the residual of the pair (f, a) over the square root of r'Pr, which it returns. */
static double scaled_residual(const covariance *prior, const double *weights, const double *r,
                              const double *f, const double *a, double *g) {
  const arena_mark mark = arena_save(prior->memory);
  double *left = arena_copy(prior->memory, prior->n, r);
  vec_add_scaled(prior->n, -1, f, left);
  vec_zero(prior->size, g);
  add_weighted(prior, weights, 1, left, g);
  const double energy = vec_dot(prior->size, f, a) + vec_dot(prior->n, g, left);
  arena_release(prior->memory, mark);
  const double scale = energy > 0 ? sqrt(energy) : 1;
  for (idx_t i = 0; i < prior->size; i++) g[i] = (g[i] - a[i]) / scale;
  return scale;
}

/* One plain step comes first, to learn the size of the answer. The size of W r would be a poor
 * yardstick: with little noise it is far larger. */
void iterative_solve(covariance *prior, const double *weights, idx_t k, const double *r, idx_t ld,
                     double tolerance, double *f, double *a) {
  const idx_t size = prior->size, most = idx_min(k, COLUMNS_AT_ONCE);
  const arena_mark mark = arena_save(prior->memory);
  double *g = arena_doubles(prior->memory, 3 * size * most), *df = g + size * most,
         *da = df + size * most;
  const cg_goal goal = {.absolute = fmax(tolerance, prior->classes > 0 ? CLASS_TOLERANCE : 0),
                        .max_iterations = CG_ACCURATE.max_iterations};
  for (; k > 0; k -= most, r += most * ld, f += most * size, a += most * size) {
    const idx_t count = idx_min(k, most);
    double scale[COLUMNS_AT_ONCE];
    vec_zero(size * count, g);
    for (idx_t j = 0; j < count; j++) add_weighted(prior, weights, 1, r + j * ld, g + j * size);
    prior->methods->step(prior, count, g, f, a);
    for (idx_t j = 0; j < count; j++)
      scale[j] =
          scaled_residual(prior, weights, r + j * ld, f + j * size, a + j * size, g + j * size);
    if (!cg_solve(prior, weights, count, g, df, da, goal))
      host_fail("numerical", "The sparse solver did not converge. Give `approximation` more "
                             "`neighbors` or a higher `rank`, or leave both to be chosen.");
    for (idx_t j = 0; j < count; j++) {
      vec_add_scaled(size, scale[j], df + j * size, f + j * size);
      vec_add_scaled(size, scale[j], da + j * size, a + j * size);
    }
    if (count == k) break;
  }
  arena_release(prior->memory, mark);
}
