/* Rows whose log density is convex at the mode. The back ends need W >= 0, so they take such rows
 * to have no weight, and their curvature -D is put back here (Vanhatalo et al. 2009). With S the
 * posterior covariance that the back end has, and E the columns of the identity for those rows,
 *   M = I - D^1/2 E'SE D^1/2 = LL',  V = SE D^1/2 L'^-1,
 * the true covariance is S + VV', and the true log|B| is the back end's plus log|M|. */
#ifndef LATENTGP_CONVEX_ROWS_H
#define LATENTGP_CONVEX_ROWS_H

#include "inference/newton.h"

typedef struct {
  idx_t count;
  double log_det;
  double *f, *a; /* size x count: the columns of V as pairs */
} convex_rows;

/* Needs the prior factorized at `at->weights`. The result is in temporary memory, and has its pairs
 * only if `with_pairs`. */
convex_rows find_convex_rows(covariance *prior, const local_model *at, bool with_pairs);

#endif
