/* The sparse back end. The latent values are the sum over the kernel's terms of Z u, for effects u
 * with a sparse precision Q (term.h), plus a low-rank part U U' in a Woodbury layer. The posterior
 * precision of all the effects, A = diag(Q) + Z'WZ, has one factor, which gives the steps, the
 * determinant and, run in reverse, the gradient and the variances. It is exact if its pattern is,
 * and otherwise preconditions conjugate gradients. Nothing here is random, except draws. */
#ifndef LATENTGP_SPARSE_H
#define LATENTGP_SPARSE_H

#include "covariance/basis.h"
#include "covariance/sparse/elimination.h"
#include "covariance/sparse/term.h"

/* The choices that stay fixed while the kernel's parameters move. */
typedef struct {
  int count;
  const term_structure *terms;
  /* Per effect, its row in the factor. NULL for one term whose rows pick effects, if the pattern of
   * its own Q is to serve. */
  const int32_t *place;
  bool exact;     /* whether the pattern has all the fill, */
  pair_list fill; /* or this much, by place; perhaps without rows */
  bool full;      /* whether there are so few effects that A is simply dense */
  bool iterates;  /* whether conjugate gradients are cheaper than a factor at each Newton step */
} sparse_structure;

typedef struct sparse sparse;

/* It changes the kernel's parameters while it takes differences, and puts them back. */
sparse *sparse_create(arena *memory, kernel *k, points x, sparse_structure structure);
covariance *sparse_covariance(sparse *self);

/* What sparse_covariance() was given, if its structure is `full`; otherwise NULL. */
sparse *full_sparse(covariance *backend);
idx_t sparse_effect_count(const sparse *self);

/* Writes [Z, U, y]' W [Z, U, y] for a `full` structure, in place of its factor. */
void sparse_cross_products(sparse *self, const double *weights, const basis_matrix *basis,
                           const double *y, double *out);

/* These complete a structure, and leave `self` of no other use. */

/* Overwrites `place` if minimum degree gives a cheaper exact factor than those places do, and
 * returns the cost as exact_factor_cost() does. It does not try to improve on `good_enough`. */
double sparse_exact_places(sparse *self, double good_enough, double most, int32_t *place);

typedef struct {
  idx_t count;
  const double *thresholds; /* each a third of the last */
  double allowed; /* error in the log likelihood; if infinite, the first to work will do */
  double most;    /* entries */
} fill_request;

typedef struct {
  threshold_fill fill; /* with a log_det that is not finite, if no threshold worked */
  double threshold, error;
} chosen_fill;

/* The fill of the first threshold that is fine enough under these weights: those entries of the
 * Cholesky factor that exceed it times the square root of the earlier effect's innovation
 * precision. */
chosen_fill sparse_choose_fill(sparse *self, const double *weights, fill_request request);

#endif
