/* Factorizing, solving and differentiating over members.
 *
 * At a point, let w[c] = d[c] (1 - p[c]) be the diagonal of W, and r = sum(w^2) / sum(w)^2. Class
 * c's member gets the weight w[c] / (1 - r), and the shared one sum(w) r / (1 - r). Then
 *   log|I + K W| ~ the sum of the classes' log determinants, less the shared one's.
 * That is exact to first order in K. It is exact for any K if there are two classes, or if all are
 * equally likely, and then so are the variances of differences between classes. */
#include "covariance/softmax/members.h"

#include "covariance/conjugate.h"
#include "covariance/weights.h"

#include <math.h>

/* Far more than a Newton step needs. There is no exact factor to turn to after them. */
enum { CG_BUDGET = 200 };

typedef struct {
  double total, sum, ratio; /* of d, of w, and r */
} point_weights;

static point_weights weigh_point(const member_prior *self, idx_t point, double *w) {
  point_weights at = {class_sum(&self->base, point, self->d), 0, 0};
  for (idx_t c = 0; c < self->base.classes; c++) {
    const double d = self->d[point + c * self->m];
    at.sum += w[c] = d > 0 ? d * (1 - d / at.total) : 0;
  }
  for (idx_t c = 0; at.sum > 0 && c < self->base.classes; c++)
    at.ratio += (w[c] / at.sum) * (w[c] / at.sum);
  at.ratio = fmin(at.ratio, 0.5); /* only rounding exceeds that */
  return at;
}

static void split_weights(member_prior *self, const double *weights) {
  const idx_t m = self->m, classes = self->base.classes;
  const arena_mark mark = arena_save(self->base.memory);
  double *w = arena_doubles(self->base.memory, classes);
  vec_copy(self->base.n, weights, self->d);
  for (idx_t point = 0; point < m; point++) {
    const point_weights at = weigh_point(self, point, w);
    for (idx_t c = 0; c < classes; c++) self->split[point + c * m] = w[c] / (1 - at.ratio);
    self->split[point + classes * m] = at.sum * at.ratio / (1 - at.ratio);
  }
  arena_release(self->base.memory, mark);
}

/* How a member's log determinant counts. */
static double member_sign(const member_prior *self, idx_t member) {
  return member < self->base.classes ? 1 : -1;
}

static void update(covariance *base) {
  const member_prior *self = (member_prior *)base;
  for (idx_t c = 0; c <= base->classes; c++) self->members[c]->methods->update(self->members[c]);
}

static preconditioner_state precondition(covariance *base, const double *weights) {
  member_prior *self = (member_prior *)base;
  preconditioner_state state = PRECONDITIONER_KEPT;
  split_weights(self, weights);
  for (idx_t c = 0; c < base->classes && state != NO_PRECONDITIONER; c++) {
    covariance *member = self->members[c];
    const preconditioner_state own =
        member->methods->precondition(member, self->split + c * self->m);
    if (own != PRECONDITIONER_KEPT) state = own;
  }
  return state;
}

static void factorize(covariance *base, sites at) {
  member_prior *self = (member_prior *)base;
  split_weights(self, at.weights);
  base->log_det = 0;
  for (idx_t c = 0; c <= base->classes; c++) {
    covariance *member = self->members[c];
    member->methods->factorize(member, (sites){self->split + c * self->m, NULL, at.only_solves});
    base->log_det += member_sign(self, c) * member->log_det;
  }
}

/* The inverse of read_class(), which also adds the part to `sum`. */
static void write_class(const member_prior *self, idx_t class, idx_t k, const double *part,
                        double *whole, double *sum) {
  const idx_t m = self->m, effects = self->effects, size = self->base.size;
  mat_copy(m, k, part, m + effects, whole + class * m, size);
  mat_copy(effects, k, part + m, m + effects, whole + self->base.n + class * effects, size);
  vec_add_scaled((m + effects) * k, 1, part, sum);
}

/* Takes the mean over the classes out of k vectors, given their sums. */
static void centre(const member_prior *self, idx_t k, const double *sum, double *whole) {
  const idx_t m = self->m, effects = self->effects, classes = self->base.classes;
  const double share = -1 / (double)classes;
  for (idx_t j = 0; j < k; j++, sum += m + effects, whole += self->base.size)
    for (idx_t c = 0; c < classes; c++) {
      vec_add_scaled(m, share, sum, whole + c * m);
      vec_add_scaled(effects, share, sum + m, whole + self->base.n + c * effects);
    }
}

/* The data say nothing about the sum of the classes, so that of every gradient is zero, and so is
 * that of its step. Each member alone would miss this, and conjugate gradients would crawl. */
static void step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  const member_prior *self = (member_prior *)base;
  const idx_t length = (self->m + self->effects) * k;
  const arena_mark mark = arena_save(base->memory);
  double *own_g = arena_zeros(base->memory, 5 * length), *own_f = own_g + length;
  double *own_a = own_f + length, *f_sum = own_a + length, *a_sum = f_sum + length;
  for (idx_t c = 0; c < base->classes; c++) {
    read_class(self, c, k, g, own_g);
    self->members[c]->methods->step(self->members[c], k, own_g, own_f, own_a);
    write_class(self, c, k, own_f, f, f_sum);
    write_class(self, c, k, own_a, a, a_sum);
  }
  centre(self, k, f_sum, f);
  centre(self, k, a_sum, a);
  arena_release(base->memory, mark);
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  iterative_solve(base, ((member_prior *)base)->d, k, r, ld, tolerance, f, a);
}

/* Turns the slopes of log_det in the members' weights at a point into those in w. */
static void slopes_in_w(idx_t classes, point_weights at, const double *w, double *slope) {
  const double scale = 1 / (1 - at.ratio), shared = slope[classes];
  const double along = at.sum > 0 ? vec_dot(classes, slope, w) / at.sum + shared : 0;
  for (idx_t c = 0; c < classes; c++) {
    const double spread = at.sum > 0 ? w[c] / at.sum - at.ratio : 0;
    slope[c] = scale * slope[c] + (scale - 1) * shared + 2 * along * scale * scale * spread;
  }
}

/* The slope of log_det in log d[c] is 1 - p[c] - P[c, c] / d[c], which here defines P's diagonal.
 */
/* NOLINTNEXTLINE(readability-non-const-parameter): the table fixes this signature. */
static void marginals(covariance *base, double *variance, double *inverse_diagonal) {
  if (variance) host_fail("internal", "A softmax model's variances come from predictions.");
  const member_prior *self = (member_prior *)base;
  const idx_t m = self->m, classes = base->classes;
  const arena_mark mark = arena_save(base->memory);
  double *variances = arena_doubles(base->memory, base->n + m);
  double *w = arena_doubles(base->memory, 2 * classes + 1), *slope = w + classes;
  for (idx_t c = 0; c <= classes; c++)
    self->members[c]->methods->marginals(self->members[c], variances + c * m, inverse_diagonal);
  for (idx_t point = 0; point < m; point++) {
    const point_weights at = weigh_point(self, point, w);
    for (idx_t c = 0; c <= classes; c++) slope[c] = member_sign(self, c) * variances[point + c * m];
    slopes_in_w(classes, at, w, slope);
    double common = 0;
    for (idx_t c = 0; c < classes; c++) {
      w[c] = at.total > 0 ? self->d[point + c * m] / at.total : 0; /* now p */
      common += w[c] * w[c] * slope[c];
    }
    for (idx_t c = 0; c < classes; c++)
      inverse_diagonal[point + c * m] =
          1 - w[c] - self->d[point + c * m] * ((1 - 2 * w[c]) * slope[c] + common);
  }
  arena_release(base->memory, mark);
}

/* A chain of terms, moved on to the rows of a class. */
static const quadratic_terms *class_terms(arena *memory, const quadratic_terms *terms,
                                          idx_t first) {
  if (!terms) return NULL;
  quadratic_terms *own = arena_alloc(memory, 1, sizeof *own);
  *own = (quadratic_terms){terms->count, terms->ld, terms->left + first, terms->right + first,
                           class_terms(memory, terms->next, first)};
  return own;
}

static void gradient(covariance *base, const quadratic_terms *terms, double *out) {
  const member_prior *self = (member_prior *)base;
  for (idx_t c = 0; c <= base->classes; c++) {
    const arena_mark mark = arena_save(base->memory);
    double *own = arena_zeros(base->memory, self->n_parameters);
    self->members[c]->methods->gradient(
        self->members[c], c < base->classes ? class_terms(base->memory, terms, c * self->m) : NULL,
        own);
    vec_add_scaled(self->n_parameters, member_sign(self, c), own, out);
    arena_release(base->memory, mark);
  }
}

static void derivative_products(covariance *base, const double *a, double *out) {
  const member_prior *self = (member_prior *)base;
  const arena_mark mark = arena_save(base->memory);
  double *own = arena_doubles(base->memory, self->m + self->effects);
  double *products = arena_doubles(base->memory, self->m * self->n_parameters);
  for (idx_t c = 0; c < base->classes; c++) {
    read_class(self, c, 1, a, own);
    self->members[c]->methods->derivative_products(self->members[c], own, products);
    mat_copy(self->m, self->n_parameters, products, self->m, out + c * self->m, base->n);
  }
  arena_release(base->memory, mark);
}

static const covariance_methods methods = {
    update,   precondition,        factorize,       step, solve, marginals, NULL,
    gradient, derivative_products, member_predictor};

covariance *softmax_over_members(const kernel *k, idx_t classes, covariance **members) {
  arena *memory = members[0]->memory;
  const idx_t m = members[0]->n, n = m * classes;
  member_prior *self = arena_keep(memory, 1, sizeof *self);
  *self =
      (member_prior){.base = {&methods, memory, n, members[0]->size * classes, .classes = classes,
                              .needs_f = true, .cg_budget = CG_BUDGET, .cg_history = 1},
                     .members = members,
                     .n_parameters = kernel_parameter_count(k),
                     .m = m,
                     .effects = members[0]->size - m,
                     .d = arena_keep_doubles(memory, n),
                     .split = arena_keep_doubles(memory, n + m)};
  return &self->base;
}
