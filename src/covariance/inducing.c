#include "covariance/inducing.h"

#include "covariance/woodbury.h"

#include <math.h>

static void update(covariance *base) {
  inducing *self = (inducing *)base;
  const low_rank_block *block = &self->block;
  const idx_t n = base->n, m = block->pivots.n;
  const arena_mark mark = arena_save(base->memory);
  double *diagonal = arena_doubles(base->memory, m);
  kernel_fill_upper(base->memory, block->term, block->pivots, block->factor);
  mat_copy(1, m, block->factor, m + 1, diagonal, 1);
  base->jitter = cholesky_with_jitter(m, block->factor, NULL, diagonal, self->settings.policy);
  arena_release(base->memory, mark);
  low_rank_basis(base->memory, (low_rank){1, &self->block, m}, self->x, self->u);
  kernel_fill_diagonal(base->memory, block->term, self->x, self->residual);
  add_row_products(n, m, -1, self->u, self->u, n, self->residual);
  for (idx_t i = 0; i < n; i++) self->residual[i] = fmax(self->residual[i], 0);
}

static void factorize(covariance *base, sites at) {
  inducing *self = (inducing *)base;
  if (!at.noise) host_fail("internal", "Inducing points need Gaussian responses.");
  const bool variational = self->settings.variational;
  double trace = 0;
  for (idx_t i = 0; i < base->n; i++) {
    self->lambda[i] =
        variational ? at.noise[i] : fmax(at.noise[i] + self->residual[i], self->settings.floor);
    if (variational) trace += self->residual[i] / at.noise[i];
  }
  self->noise = at.noise;
  self->noise_only->methods->factorize(self->noise_only, (sites){.noise = self->lambda});
  base->log_det = self->noise_only->log_det + trace;
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  covariance *noise_only = ((inducing *)base)->noise_only;
  noise_only->methods->solve(noise_only, k, r, ld, tolerance, f, a);
}

/* The caller wants the diagonal of P as the derivative of log_det in the noise, so VFE's includes
 * that of its trace. */
static void precision_diagonal(covariance *base, double *out) {
  const inducing *self = (inducing *)base;
  self->noise_only->methods->precision_diagonal(self->noise_only, out);
  for (idx_t i = 0; self->settings.variational && i < base->n; i++)
    out[i] -= self->residual[i] / self->noise[i] / self->noise[i];
}

/* The derivative of (terms - log_det / 2) in each r, in temporary memory. */
static double *residual_adjoint(const inducing *self, const quadratic_terms *terms) {
  const idx_t n = self->base.n;
  const bool variational = self->settings.variational;
  double *weights = arena_doubles(self->base.memory, n);
  for (idx_t i = 0; i < n; i++) weights[i] = -0.5 / self->lambda[i];
  for (; terms && !variational; terms = terms->next)
    add_row_products(n, terms->count, 0.5, terms->left, terms->right, terms->ld, weights);
  for (idx_t i = 0; !variational && i < n; i++)
    if (self->lambda[i] <= self->settings.floor) weights[i] = 0;
  return weights;
}

static void contract_diagonal(const inducing *self, const double *weights, double *gradient) {
  const idx_t n = self->base.n;
  idx_t *start = arena_alloc(self->base.memory, n + 1, sizeof *start);
  int32_t *partner = arena_alloc(self->base.memory, n, sizeof *partner);
  for (idx_t i = 0; i <= n; i++) start[i] = i;
  for (idx_t i = 0; i < n; i++) partner[i] = (int32_t)i;
  kernel_contract_pairs(self->base.memory, self->block.term, self->x,
                        (pair_list){n, start, partner}, weights, gradient);
}

/* Moving a point changes its column of K(x, z), and its row and column of K(z, z). `square` is the
 * derivative in the latter, and `adjoint` now holds that in the former. */
static void add_location_gradient(const inducing *self, const double *square, double *gradient) {
  arena *memory = self->base.memory;
  const points z = self->block.pivots;
  const idx_t n = self->base.n, m = z.n, width = z.columns - 1;
  double *directed = arena_copy(memory, m * z.columns, z.x);
  double *slopes = arena_doubles(memory, idx_max(n, m) * m);
  const points moved = {directed, m, m, z.columns};
  for (idx_t d = 0; d < width; d++) {
    for (idx_t j = 0; j < m; j++) directed[j + width * m] = (double)(d + 1);
    kernel_fill_cross(memory, self->block.term, self->x, moved, slopes);
    for (idx_t j = 0; j < m; j++)
      gradient[j + d * m] += vec_dot(n, self->adjoint + j * n, slopes + j * n);
    kernel_fill_cross(memory, self->block.term, z, moved, slopes);
    for (idx_t j = 0; j < m; j++)
      gradient[j + d * m] += 2 * vec_dot(m, square + j * m, slopes + j * m);
  }
}

/* The layer has left the derivative in U in `adjoint`. U also enters r = diag K - diag U U'. */
static void gradient(covariance *base, const quadratic_terms *terms, double *out) {
  const inducing *self = (inducing *)base;
  const low_rank_block *block = &self->block;
  const idx_t n = base->n, m = block->pivots.n;
  const arena_mark mark = arena_save(base->memory);
  const double *weights = residual_adjoint(self, terms);
  contract_diagonal(self, weights, out);
  for (idx_t j = 0; j < m; j++)
    for (idx_t i = 0; i < n; i++) self->adjoint[i + j * n] -= 2 * weights[i] * self->u[i + j * n];
  double *square = arena_doubles(base->memory, m * m);
  low_rank_adjoints(block, n, self->u, self->adjoint, square);
  /* The jitter is a multiple of the mean diagonal, and moves with it. */
  double trace = 0;
  for (idx_t j = 0; j < m; j++) trace += square[j + j * m];
  for (idx_t j = 0; j < m; j++) square[j + j * m] += base->jitter.relative * trace / (double)m;
  kernel_contract_cross(base->memory, block->term, self->x, block->pivots, self->adjoint, out);
  kernel_contract_upper(base->memory, block->term, block->pivots, square, out);
  if (self->settings.movable)
    add_location_gradient(self, square, out + kernel_parameter_count(block->term));
  arena_release(base->memory, mark);
}

static const covariance_methods methods = {.update = update,
                                           .factorize = factorize,
                                           .solve = solve,
                                           .precision_diagonal = precision_diagonal,
                                           .gradient = gradient};

inducing *inducing_create(arena *memory, const kernel *k, points x, inducing_settings settings) {
  const idx_t n = x.n, m = settings.at.n;
  inducing *self = arena_keep(memory, 1, sizeof *self);
  *self = (inducing){.base = {&methods, memory, n, n, .exact = true, .cg_history = 1},
                     .noise_only = no_covariance(memory, n),
                     .settings = settings,
                     .x = x,
                     .locations = arena_keep_doubles(memory, m * x.columns),
                     .u = arena_keep_doubles(memory, n * m),
                     .adjoint = arena_keep_doubles(memory, n * m),
                     .residual = arena_keep_doubles(memory, n),
                     .lambda = arena_keep_doubles(memory, n)};
  mat_copy(m, x.columns, settings.at.x, settings.at.stride, self->locations, m);
  self->block =
      (low_rank_block){k, {self->locations, m, m, x.columns}, arena_keep_doubles(memory, m * m)};
  self->whole = woodbury_covariance(
      &self->base, (woodbury_basis){{n, m, .u = self->u}, .adjoint = self->adjoint});
  return self;
}

void inducing_move(inducing *self, const double *values) {
  vec_copy(inducing_parameter_count(self), values, self->locations);
}
