/* The covariance Q = U U' through inducing points z, with U = K(x, z) L'^-1 and L L' = K(z, z), for
 * Gaussian responses. It is the Woodbury layer over a diagonal.
 *
 * Write r for the diagonal of K - Q. FITC (Snelson and Ghahramani, 2006) adds r to the noise. VFE
 * (Titsias, 2009) leaves the noise alone, and log_det gains the sum of r / noise. Either way the
 * latent values are U b alone. It only fits and differentiates: R predicts from the two factors. */
#ifndef LATENTGP_INDUCING_H
#define LATENTGP_INDUCING_H

#include "covariance/covariance.h"
#include "covariance/sparse/low-rank.h"

typedef struct {
  points at;
  bool variational;
  /* Whether the points are parameters, which then follow the kernel's, column by column. The kernel
   * must be one of derivatives, and the last column of `at` and of x its directions, all 0. */
  bool movable;
  double floor; /* the least that FITC's r + noise may be */
  jitter_policy policy;
} inducing_settings;

typedef struct {
  covariance base;   /* the diagonal */
  covariance *whole; /* the layer over it */
  covariance *noise_only;
  inducing_settings settings;
  points x;
  low_rank_block block;
  double *locations, *u, *adjoint;
  double *residual, *lambda; /* r, and the noise with any share of r */
  const double *noise;
} inducing;

inducing *inducing_create(arena *memory, const kernel *k, points x, inducing_settings settings);

static inline int inducing_parameter_count(const inducing *self) {
  const points at = self->settings.at;
  return self->settings.movable ? (int)at.n * (at.columns - 1) : 0;
}

/* Takes up that many values at the next update(). */
void inducing_move(inducing *self, const double *values);

#endif
