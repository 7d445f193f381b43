/* One summand of the kernel, as effects u with a sparse precision Q and a sparse map Z to the rows.
 *
 * Every effect is the term's function at a point of its own, its location: a distinct input, a
 * knot, a group, or a group with one covariate at 1 and the others at 0. So the kernel gives the
 * covariance of the effects with each other and with any new point. A term may also have columns
 * of the low-rank part U, and Q is then the precision of what those leave. */
#ifndef LATENTGP_TERM_H
#define LATENTGP_TERM_H

#include "covariance/covariance.h"
#include "covariance/sparse/elimination.h"
#include "covariance/sparse/low-rank.h"
#include "covariance/sparse/map.h"
#include "covariance/sparse/neighbours.h"

/* A given matrix R on the locations. The precision is R, or rho R + (1 - rho) I if `odds` numbers
 * the parameter rho / (1 - rho), over the product of the term's scales. */
typedef struct {
  pair_list pairs; /* each row starts with its diagonal; no rows if the term has no graph */
  const double *values;
  const int32_t *component; /* per location: 0, or the number of a set that sums to zero */
  int components, odds;
} graph_matrix;

/* What stays fixed while the kernel's parameters move. */
typedef struct {
  const kernel *kernel;
  int summand;
  index_list parameters, scales; /* all that the term has, and those that just multiply it */
  map_rule rule;
  points locations;
  row_map map;
  /* Q comes from the graph, or from Vecchia's approximation on these cliques, one per location.
   * With neither, the low-rank part spans the term and it has no effects of its own. */
  graph_matrix graph;
  cliques sets;
  double nugget;
  neighbour_rule neighbours; /* of new points, but for its `reach` */
  low_rank part;             /* one block or none */
} term_structure;

typedef struct term term;

/* Vectors are `lanes` (1 or LANES) interleaved ones. */
typedef struct {
  /* Sets `pairs`, once. */
  void (*build_pattern)(term *self);
  /* Follows term_update(). Readies solve() and multiply(), and sets `innovation` and `log_det`. It
   * may write to `work`. */
  void (*update)(term *self);
  void (*fill_precision)(const term *self, double *out);
  /* out = Q x. It may run in a thread. */
  void (*multiply)(const term *self, int lanes, const double *x, double *out);
  /* x = Q^-1 x */
  void (*solve)(const term *self, int lanes, double *x);
  /* x[i * LANES] += a vector of covariance Q, made from `size` standard normal variates. */
  void (*add_noise)(const term *self, const double *normal, double *x);
  /* Given the posterior covariance in `work`, which it overwrites, adds the derivative of
   * (quadratic terms - log|A| / 2 + log|Q| / 2) to `gradient`, and that in `u` to `u_adjoint`. */
  void (*gradient)(term *self, const quadratic_terms *terms, double *u_adjoint, double *gradient);
} term_methods;

struct term {
  const term_methods *methods; /* NULL without effects */
  arena *memory;
  term_structure structure;
  idx_t size, first;        /* the number of effects, and their place among those of all terms */
  idx_t rank, first_column; /* the same for its columns of U */
  double *u;                /* per location, a row of `rank` */
  double nugget;            /* with its guard */
  pair_list pairs;          /* the pattern of Q; each row starts with its diagonal */
  double *work;             /* a value per pair */
  double *innovation;       /* per effect: its precision given those before it */
  double log_det;           /* of Q */
};

/* This share of the mean variance joins the nugget, so that it stays above the rounding errors
 * however large a search makes the variance. */
static const double NUGGET_GUARD = 1e-13;

term *term_create(arena *memory, term_structure structure);
/* These allocate a term and set its `methods`. */
term *vecchia_term(arena *memory);
term *graph_term(arena *memory);

static inline bool has_graph(const term *self) {
  return self->structure.graph.pairs.rows > 0;
}

/* Takes the mean out of each of a graph's sets. `scratch` is as long as `x`. */
void graph_centre(const term *base, int lanes, double *x, double *scratch);

/* Takes up the kernel's parameters in `u` and the nugget, which are all that a mean needs. */
void term_update(term *self);

/* As dK = -K dQ K, each side of a quadratic term is first taken through the prior. This hands
 * `visit` the vectors Q^-1 Z' left and Q^-1 Z' right, some at a time, and `out`. */
typedef void quadratic_visitor(const term *self, int lanes, const double *left, const double *right,
                               double *out);
void term_visit_quadratic(const term *self, const quadratic_terms *terms, quadratic_visitor *visit,
                          double *out);

/* Writes the term's columns of U at the rows, and adds to `gradient` what follows from the
 * derivatives in those and in `u`. */
void term_basis(const term *self, double *out);
void term_basis_gradient(const term *self, const double *in_basis, const double *in_u,
                         double *gradient);

/* Adds (dK / d coordinate) a to the column of `out` for each of the term's parameters. It changes
 * the parameters of `whole`, of which the term is a part, and puts them back. */
void term_derivative_products(term *self, kernel *whole, const double *a, double *out);

/* Some points with the rows of U that are taken out of their covariance. */
typedef struct {
  const kernel *kernel;
  points x;
  idx_t rank;
  const double *u; /* row by row */
  double nugget;
} residual_process;

void residual_fill(arena *memory, residual_process process, pair_list pairs, double *out);

#endif
