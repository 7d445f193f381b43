/* Shared by the files that make up the sparse back end.
 *
 * A vector holds the n latent values and then the effects, and a pair has Z'a + (a's effects) = Q
 * u. If every row picks one effect of the first term, that term leads: its effects follow from the
 * rest of the vector, and are left out of it. */
#ifndef LATENTGP_SPARSE_STATE_H
#define LATENTGP_SPARSE_STATE_H

#include "covariance/schur.h"
#include "covariance/sparse/coupling.h"
#include "covariance/sparse/incomplete.h"
#include "covariance/sparse/lanes.h"
#include "covariance/sparse/new-points.h"
#include "covariance/sparse/pattern.h"
#include "covariance/sparse/sparse.h"
#include "numeric/linalg.h"

typedef enum { NO_INVERSE, PLAIN_INVERSE, CONSTRAINED_INVERSE } inverse_state;

struct sparse {
  covariance base;
  kernel *kernel;
  sparse_structure structure;
  term **terms;
  idx_t effects, left_out;                /* of all terms, and of one that leads */
  int32_t *representative, *multiplicity; /* per such effect: a row, and the number of its rows */
  idx_t rank;
  double *u, *u_adjoint; /* n x rank */
  /* The rest is built when first needed. */
  factor_pattern pattern;
  int32_t **slots; /* per term, where its pairs stand in the pattern; NULL if that is its own */
  int n_couplings;
  coupling *couplings;
  double *precision, *factor, *work; /* on the pattern: Q, the factor of A, and its inverse */
  inverse_state inverse;
  /* For the constraints C'u = 0: V, by place, such that the covariance is A^-1 - V V'. */
  idx_t constraints;
  double *correction;
  double *weights, *summed_weights; /* per row: the latest, and those in the couplings */
  /* Per effect, as they were for `factor`: the diagonal of Z'WZ, and the innovation precision. */
  double *factored_weights, *factored_prior;
  /* What `k_version` and `site_version` stand for: the kernel's parameters and the changes of its
   * types, and the weights of a factor if `has_current_factor`. */
  double *parameters, *version_weights;
  idx_t type_changes;
  term_search *searches; /* per term, while a predictor lives */
  bool made_up; /* whether the rows only stand for the data's cross-products, with equal weights */
  bool has_kernel, has_noise, has_precision, has_factor, has_current_factor, has_sums;
};

static inline idx_t sparse_place(const sparse *self, idx_t effect) {
  return self->structure.place ? self->structure.place[effect] : effect;
}

/* assemble.c: builds the pattern if need be, and writes A for these sites to `factor`. */
void sparse_need_precision(sparse *self);
void sparse_assemble(sparse *self, sites at);
/* By place: what no pivot of the exact factor is below. */
void sparse_least_pivots(const sparse *self, double *least);

/* constraints.c: sets `correction` from the factor, and returns what joins log|A|. */
double sparse_constrain(sparse *self);
/* placed -= V V' x, for x by effect */
void sparse_correct_solve(const sparse *self, int lanes, const double *x, double *placed);
/* known - |V'b|^2, for a sparse b by place */
double sparse_correct_quadratic(const sparse *self, idx_t count, const int32_t *place,
                                const double *b, double known);
void sparse_correct_inverse(const sparse *self, double *inverse);

/* solve.c: between k <= lanes vectors and interleaved effects. The first reads the effects of `f`.
 * The second writes a gradient that step() will take as this one in the effects, which it
 * overwrites. */
void sparse_read_effects(const sparse *self, idx_t k, const double *f, int lanes, double *effects);
void sparse_write_gradient(const sparse *self, idx_t k, int lanes, double *effects, double *g);
/* x = A^-1 x, by the factor. `scratch` is as long as `x`. */
void sparse_solve_effects(const sparse *self, int lanes, double *x, double *scratch);
void sparse_step(covariance *base, idx_t k, const double *g, double *f, double *a);
void sparse_solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a);

/* gradient.c */
const double *sparse_inverse(sparse *self, inverse_state wanted);
void sparse_marginals(covariance *base, double *variance, double *inverse_diagonal);
void sparse_precision_diagonal(covariance *base, double *out);
void sparse_gradient(covariance *base, const quadratic_terms *terms, double *gradient);
/* The same with `added`, on a joint pattern, in the effects' covariance. It may be NULL. */
void sparse_gradient_with(sparse *self, const double *added, const quadratic_terms *terms,
                          double *gradient);
void sparse_derivative_products(covariance *base, const double *a, double *out);

/* coefficients.c */
extern const struct effect_methods sparse_effect_methods;

/* predict.c */
predictor *sparse_predictor(covariance *base, idx_t count, const double *f, const double *a);
void sparse_new_basis(const void *context, const prediction *request, double *out);

static inline bool is_predicted(const prediction *request, const term *which) {
  return !request->summands || request->summands[which->structure.summand];
}

/* joint.c: the joint covariance and the sampler of `out`, whose variances are already there. */
void sparse_predict_jointly(sparse *self, const prediction *out);

#endif
