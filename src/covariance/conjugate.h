/* Conjugate gradients for (K^-1 + W) f = g, preconditioned by a back end's step(). */
#ifndef LATENTGP_CONJUGATE_H
#define LATENTGP_CONJUGATE_H

#include "covariance/covariance.h"

/* The error is measured as the Newton decrement is, and estimated from the latest gains. A column
 * is solved when it is at most `absolute`, or at most min(relative, forcing * d) * d for the
 * decrement d found so far. */
typedef struct {
  double absolute, relative, forcing;
  int max_iterations;
} cg_goal;

/* For gradients and variances, which need about seven digits. */
extern const cg_goal CG_ACCURATE;

/* Solves k columns, giving pairs (f, a); false if the iterations ran out first. `weights` (n of
 * them) may differ from the preconditioner's, and may be negative: at a direction without positive
 * curvature the search stops, with a step that still goes uphill. */
bool cg_solve(covariance *prior, const double *weights, idx_t k, const double *g, double *f,
              double *a, cg_goal goal);

/* The solve() of any back end whose step() is only a preconditioner. */
void iterative_solve(covariance *prior, const double *weights, idx_t k, const double *r, idx_t ld,
                     double tolerance, double *f, double *a);

#endif
