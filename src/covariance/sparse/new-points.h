/* A term at new points. One whose anchors are all locations is a weighted sum of effects, as a
 * training row is. Any other is conditioned on nearby locations: b'u plus an independent error. */
#ifndef LATENTGP_NEW_POINTS_H
#define LATENTGP_NEW_POINTS_H

#include "covariance/sparse/new-errors.h"
#include "covariance/sparse/row-index.h"
#include "covariance/sparse/term.h"

/* For finding a term's locations, in temporary memory. */
typedef struct {
  const term *of;
  row_index index;
  kd_tree tree;      /* empty if new points have no neighbours */
  int32_t *renumber; /* scratch: -1 per location */
} term_search;

term_search term_search_new(const term *of);

/* Per point, `width` effects (or -1) with their weights. All are in temporary memory. */
typedef struct new_map {
  int width;
  int32_t *effect;
  double *weight;
  double *error; /* per point: the variance that those leave */
} new_map;

new_map term_new_map(const term_search *search, const prediction *request);

/* Writes the term's columns of U at new points. */
void term_new_basis(const term *self, const row_index *locations, const prediction *request,
                    double *out);

/* For joint predictions, the new anchors extend Vecchia's order, each conditioned on locations and
 * on earlier new anchors. They are numbered after the locations, and the map has no `error`. With
 * many inputs they are conditioned on locations alone, and their `errors` are correlated. */
typedef struct {
  new_map map;
  cliques sets;
  const double *columns;
  error_correlation errors;
} term_extension;

term_extension term_extend(const term_search *search, const prediction *request);

#endif
