/* Predictions: k'a for each class, and the joint covariance K** - k'P k. */
#include "covariance/softmax/state.h"

#include "covariance/dense/dense.h"
#include "covariance/weights.h"

typedef struct {
  predictor base;
  const softmax_prior *prior;
  idx_t count;
  const double *a;
} softmax_prediction;

static bool same_point(points x, idx_t i, points y, idx_t j) {
  for (int d = 0; d < x.columns; d++)
    if (x.x[i + d * x.stride] != y.x[j + d * y.stride]) return false;
  return true;
}

/* The training row that equals each point, or NULL unless they all have one. */
static const idx_t *training_rows(const softmax_prior *prior, points x) {
  idx_t *rows = arena_alloc(prior->base.memory, x.n, sizeof *rows);
  for (idx_t i = 0; i < x.n; i++) {
    rows[i] = 0;
    while (rows[i] < prior->x.n && !same_point(x, i, prior->x, rows[i])) rows[i]++;
    if (rows[i] == prior->x.n) return NULL;
  }
  return rows;
}

/* Rows of K E, which is I - diag(d)^-1 E. That cancels on the diagonal, which is multiplied out. */
static void read_products(const softmax_prior *prior, idx_t class, idx_t count, const idx_t *rows,
                          const double *cross, double *out, idx_t ld) {
  const symmetric_matrix e = class_matrix(prior, class);
  const idx_t m = e.n;
  for (idx_t i = 0; i < count; i++) {
    const idx_t row = rows[i];
    const double factor = -1 / prior->d[row + class * m];
    double diagonal = 0;
    for (idx_t j = 0; j < m; j++) {
      const double entry = e.values[(j < row) == e.upper ? j + row * m : row + j * m];
      out[i + j * ld] = factor * entry;
      diagonal += cross[i + j * count] * entry;
    }
    out[i + row * ld] = diagonal;
  }
}

/* Returns cross E for each class in turn, stacked by rows. */
static double *class_products(const softmax_prior *prior, points x, const double *cross,
                              const prediction *out) {
  const idx_t rows = x.n * prior->base.classes;
  const bool is_plain = prior->base.jitter.absolute == 0 && !out->subtract;
  const idx_t *known = is_plain ? training_rows(prior, x) : NULL;
  double *products = arena_doubles(prior->base.memory, rows * prior->x.n);
  for (idx_t c = 0; c < prior->base.classes; c++) {
    if (known)
      read_products(prior, c, x.n, known, cross, products + c * x.n, rows);
    else
      symmetric_multiply_rows(class_matrix(prior, c), x.n, cross, products + c * x.n, rows);
    host_check_interrupt();
  }
  return products;
}

static void fill_joint(const softmax_prior *prior, points x, const double *cross,
                       const prediction *out) {
  const idx_t m = prior->x.n, rows = out->x.n;
  double *own = arena_doubles(prior->base.memory, x.n * x.n);
  double *products = class_products(prior, x, cross, out);
  kernel_fill_cross(prior->base.memory, predicted_kernel(out, prior->kernel), x, x, own);
  vec_zero(rows * rows, out->joint);
  for (idx_t first = 0; first < rows; first += x.n) {
    double *block = out->joint + first * (rows + 1);
    mat_copy(x.n, x.n, own, x.n, block, rows);
    mat_multiply("NT", x.n, x.n, m, -1, products + first, rows, cross, x.n, 1, block, rows);
  }
  whiten_rows(coupling_factor(prior), rows, products, rows);
  symmetric_add_square(rows, m, 1, products, out->joint);
  mat_copy(1, rows, out->joint, rows + 1, out->variance, 1);
}

/* The entries of the joint covariance that belong to one point. */
static void fill_between_classes(const softmax_prior *prior, points x, const double *cross,
                                 const prediction *out) {
  const idx_t m = prior->x.n, rows = out->x.n, classes = prior->base.classes;
  double *products = class_products(prior, x, cross, out);
  for (idx_t c = 0; c < classes; c++) {
    double *variance = out->between_classes + c * (rows + x.n);
    dense_prior_variances(prior->base.memory, predicted_kernel(out, prior->kernel),
                          &(prediction){.x = x, .variance = variance, .subtract = out->subtract});
    for (idx_t j = 0; j < m; j++)
      add_row_products(x.n, 1, -1, products + c * x.n + j * rows, cross + j * x.n, 0, variance);
  }
  whiten_rows(coupling_factor(prior), rows, products, rows);
  add_class_products(classes, rows, m, products, out->between_classes);
  mat_copy(x.n, classes, out->between_classes, rows + x.n, out->variance, x.n);
}

static void predict(predictor *base, const prediction *out) {
  const softmax_prediction *self = (softmax_prediction *)base;
  const softmax_prior *prior = self->prior;
  arena *memory = prior->base.memory;
  const idx_t m = prior->x.n, classes = prior->base.classes;
  const points x = points_slice(out->x, 0, out->x.n / classes);
  const arena_mark mark = arena_save(memory);
  double *cross = arena_doubles(memory, x.n * m);
  kernel_fill_cross(memory, predicted_kernel(out, prior->kernel), x, prior->x, cross);
  subtract_pairs(&(prediction){.x = x, .subtract = out->subtract}, m, cross);
  mat_multiply("NN", x.n, classes * self->count, m, 1, cross, x.n, self->a, m, 0, out->values, x.n);
  if (out->joint) fill_joint(prior, x, cross, out);
  if (out->between_classes) fill_between_classes(prior, x, cross, out);
  arena_release(memory, mark);
}

predictor *softmax_predictor(covariance *base, idx_t count, const double *f, const double *a) {
  (void)f;
  softmax_prediction *self = arena_alloc(base->memory, 1, sizeof *self);
  *self = (softmax_prediction){{predict, INT32_MAX}, (softmax_prior *)base, count, a};
  return &self->base;
}
