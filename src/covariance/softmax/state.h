/* Shared by the files of the dense softmax back end, which follows Rasmussen and Williams (2006),
 * chapter 3. For each class E = (K + diag(d)^-1)^-1, and L L' is their sum. The block of P for
 * classes c and c' is then -E[c] (L L')^-1 E[c'], plus E[c] if they are the same. */
#ifndef LATENTGP_SOFTMAX_STATE_H
#define LATENTGP_SOFTMAX_STATE_H

#include "covariance/softmax/preconditioner.h"
#include "covariance/softmax/softmax.h"
#include "numeric/linalg.h"
#include "numeric/triangle.h"

typedef struct {
  covariance base;
  const kernel *kernel;
  points x;
  jitter_policy policy;
  double *k; /* upper triangle */
  bool k_is_filled;
  double *k_diagonal;
  double *d; /* the weights, kept above zero */
  /* One triangle for L, then one for each E. A lower and an upper one share m + 1 columns. */
  const double *triangles;
  double *storage; /* the same, or NULL if they are a fitted model's */
  bool has_triangles;
  double *work; /* m x m, kept because fresh pages are slow */
  softmax_preconditioner *preconditioner;
  bool preconditioner_is_current;
  int inexact_steps; /* since update() */
  /* Computed on demand: the diagonal of P, and the upper triangle of its diagonal blocks' sum. */
  double *p_diagonal, *p_sum;
  bool has_p;
} softmax_prior;

static inline idx_t class_offset(const softmax_prior *self, idx_t class) {
  const idx_t m = self->x.n, place = class + 1;
  return (place / 2 * (m + 1) + place % 2) * m;
}

static inline symmetric_matrix class_matrix(const softmax_prior *self, idx_t class) {
  return (symmetric_matrix){self->triangles + class_offset(self, class), self->x.n, class % 2 == 0};
}

static inline triangle held_triangle(symmetric_matrix e) {
  return e.upper ? UPPER : LOWER;
}

static inline cholesky_factor coupling_factor(const softmax_prior *self) {
  return (cholesky_factor){self->triangles, self->x.n, false};
}

static inline double *work_matrix(softmax_prior *self) {
  if (!self->work) self->work = arena_keep_doubles(self->base.memory, self->x.n * self->x.n);
  return self->work;
}

/* Writes the upper triangle of `scale` times the sum of the classes' E, and overwrites the rest. */
void sum_class_matrices(const softmax_prior *self, double scale, double *upper);

void softmax_marginals(covariance *base, double *variance, double *inverse_diagonal);
void softmax_gradient(covariance *base, const quadratic_terms *terms, double *gradient);
predictor *softmax_predictor(covariance *base, idx_t count, const double *f, const double *a);

#endif
