/* The prior covariance K of the latent vector, as inference sees it.
 *
 * Vectors have length `size`: the n latent values, then any effects of a sparse back end and the
 * coefficients of any Woodbury layers, which are latent values that nothing observes. They travel
 * in pairs (f, a) with f = K a, so that the prior quadratic form is f'a and K is never inverted.
 * Several vectors are adjacent columns.
 *
 * With site precisions W, write B = I + W^1/2 K W^1/2 and P = (K + W^-1)^-1. */
#ifndef LATENTGP_COVARIANCE_H
#define LATENTGP_COVARIANCE_H

#include "kernel/kernel.h"
#include "numeric/cholesky.h"

/* Exactly one is given, with n values >= 0: W, or the noise variances W^-1. A back end may keep the
 * pointer until it is given other sites. */
typedef struct {
  const double *weights, *noise;
  bool only_solves; /* nothing but solve() will follow, so an earlier factor may do */
} sites;

/* A chain of sums of left[, j]' K right[, j] / 2 over `count` columns `ld` apart. */
typedef struct quadratic_terms {
  idx_t count, ld;
  const double *left, *right;
  const struct quadratic_terms *next;
} quadratic_terms;

typedef enum {
  NO_PRECONDITIONER,
  PRECONDITIONER_KEPT,
  PRECONDITIONER_RENEWED
} preconditioner_state;

/* One of the independent parts of the posterior at some points, in temporary memory. */
typedef struct sampler {
  /* Adds k draws with mean zero to the columns of `out`. */
  void (*add_draws)(const struct sampler *self, idx_t k, double *out);
  /* Adds the covariance of those draws, times k columns, to `out`. NULL where there are classes. */
  void (*add_products)(const struct sampler *self, idx_t k, const double *columns, double *out);
  const struct sampler *next;
} sampler;

/* What to compute at new points; unwanted results are NULL. */
typedef struct {
  points x;
  idx_t first;      /* position of the first of them among all the new points */
  double *values;   /* x.n x count: the predictor's pairs, extended to the new points */
  double *variance; /* x.n posterior variances */
  double *joint;    /* upper triangle of their x.n x x.n covariance; needs `variance` */
  /* Where there are classes, the covariances at each point, which are added to; both need
   * `variance`. They are points x classes x classes: the back end's part, and that of a layer's
   * coefficients. */
  double *between_classes, *from_coefficients;
  /* A list to which each layer adds its part, and then keeps its temporary memory. The dense back
   * end has none to offer. */
  const sampler **samplers;
  /* For slopes, the points come in pairs (a, b), with a number c each. What is predicted for b is
   * then f(b) - c f(a), whose variance stays accurate however close they are. All classes must have
   * the same numbers. Not with `joint` or `samplers`. */
  const double *subtract;
  /* For sparse back ends of one structure and kernel, which are asked in turn: the first leaves
   * here how the points depend on the effects. Each then keeps its temporary memory. */
  const struct new_map **shared_maps;
  /* To predict only some of the kernel's terms: a flag for each, and their sum. Otherwise NULL. */
  const bool *summands;
  const kernel *part;
  /* For `joint` and `samplers`, a flag for each term: whether near points say little of a point. */
  const bool *many_inputs;
  int reach; /* how many coarser neighbours a point takes in a sparse field, besides the nearest */
} prediction;

static inline const kernel *predicted_kernel(const prediction *request, const kernel *whole) {
  return request->part ? request->part : whole;
}

/* Applies any `subtract` to the rows of an x.n x columns matrix. */
static inline void subtract_pairs(const prediction *request, idx_t columns, double *matrix) {
  const idx_t m = request->x.n;
  for (idx_t j = 0; request->subtract && j < columns; j++)
    for (idx_t i = 0; i < m; i += 2)
      matrix[i + 1 + j * m] -= request->subtract[i / 2] * matrix[i + j * m];
}

typedef struct predictor {
  void (*predict)(struct predictor *self, const prediction *out);
  idx_t block; /* a good number of points at a time */
} predictor;

static const double ACCURATE_SOLVE = 1e-12;

typedef struct covariance covariance;

typedef struct {
  /* Takes up the kernel's current parameters. */
  void (*update)(covariance *self);
  /* Readies step() as a preconditioner for these weights, if that is cheaper than factorizing. */
  preconditioner_state (*precondition)(covariance *self, const double *weights);
  /* Sets log_det and jitter; the methods below `step` need it. Raises an error if it cannot. */
  void (*factorize)(covariance *self, sites at);
  /* The Newton step f = (K^-1 + W)^-1 g for k gradients; approximate unless `exact`. */
  void (*step)(covariance *self, idx_t k, const double *g, double *f, double *a);
  /* a = P r, for k columns of length n that are `ld` apart. The squared error is at most
   * `tolerance` times r'Pr. An exact back end accepts NULL for f. */
  void (*solve)(covariance *self, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                double *a);
  /* For sites given as weights: n posterior variances, unless that is NULL, and the diagonal of P
   * over the weights. For a diagonal W, that is the diagonal of B^-1. */
  void (*marginals)(covariance *self, double *variance, double *inverse_diagonal);
  /* For sites given as noise, which may be zero: the diagonal of P. */
  void (*precision_diagonal)(covariance *self, double *out);
  /* Adds the derivative of (terms - log_det / 2) in each kernel coordinate to `gradient`. */
  void (*gradient)(covariance *self, const quadratic_terms *terms, double *gradient);
  /* (dK / d coordinate) a for each kernel parameter: n rows, good enough for curvature. */
  void (*derivative_products)(covariance *self, const double *a, double *out);
  /* A predictor, in temporary memory, that extends `count` pairs to new points. On the sparse
   * back end, one that is asked for values alone needs no factorize(). */
  predictor *(*predictor)(covariance *self, idx_t count, const double *f, const double *a);
} covariance_methods;

struct covariance {
  const covariance_methods *methods;
  arena *memory;
  idx_t n, size;
  idx_t classes; /* how many latent functions W couples at each point; 0 if W is diagonal */
  bool exact;    /* step() solves the system of the latest sites, up to rounding */
  bool needs_f;  /* solve() finds f anyway, and predictor() reads it; otherwise that reads only a */
  int cg_budget; /* iterations of conjugate gradients that cost as much as factorizing; may be 0 */
  int cg_history; /* directions to keep: 1 is enough for a symmetric preconditioner */
  double log_det; /* log|B|, or log|K + noise| */
  jitter_used jitter;
  /* A back end that can tell when it is asked for the same again counts from 1 the changes of K,
   * and of K or the sites. The others leave these at 0. */
  idx_t k_version, site_version;
  /* With an exact factor of the precision of its effects: their number, and what schur.h needs. */
  idx_t exact_effects;
  const struct effect_methods *by_effects;
  struct known_mode *known_mode; /* what Newton's method last found, or NULL */
};

/* K = 0: a model whose only latent values are its coefficients. */
covariance *no_covariance(arena *memory, idx_t n);
bool is_no_covariance(const covariance *self);

/* A site's precision, whichever way it was given. */
static inline double site_weight(sites at, idx_t i) {
  return at.noise ? 1 / at.noise[i] : at.weights[i];
}

#endif
