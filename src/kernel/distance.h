/* Scaled distance, shared by the leaves that decay with it. Such a leaf has its amplitude as its
 * first parameter, and one inverse length per column at the start of `prepared`. */
#ifndef LATENTGP_KERNEL_DISTANCE_H
#define LATENTGP_KERNEL_DISTANCE_H

#include "kernel/batch.h"

enum { VARIANCE, LENGTH_SCALE };
#define VARIANCE_PARAMETER                                                                         \
  { .name = "variance", .unit = "variance" }
#define LENGTH_SCALE_PARAMETER                                                                     \
  { .name = "length_scale", .unit = "length", .per_column = true }

/* The derivatives of a leaf whose only parameter is its variance. */
void differentiate_variance(const node *self, const pair_batch *batch, const double *value,
                            const double *weight, const derivative_sink *sink);

/* Sets the inverse lengths from the parameter LENGTH_SCALE. */
void prepare_inverse_lengths(const node *self);

/* At most FAR. Coordinates are subtracted before they are scaled, so a large offset costs nothing.
 */
void squared_distances(const node *self, const pair_batch *batch, double *restrict squared);

/* For each column, deposits weight * (its part of `squared`) under the parameter `lengths`. */
void deposit_distances(const node *self, const pair_batch *batch, parameter lengths,
                       const double *squared, const double *weight, const derivative_sink *sink);

/* Both derivatives of a leaf that is a function of distance, given slope = -2 d value / d squared.
 */
INLINE void deposit_radial(const node *self, const pair_batch *batch, const double *value,
                           const double *squared, const double *slope, const double *weight,
                           const derivative_sink *sink) {
  double weighted[BATCH];
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
  EACH_PAIR(i) weighted[i] = weight[i] * slope[i];
  deposit_distances(self, batch, self->parameters[LENGTH_SCALE], squared, weighted, sink);
}

/* Embeds the columns of a leaf for which 1 - correlation is near curvature * squared / 2. */
void embed_distance(const node *self, embedding *space, double share, double curvature);

/* Rough kernels have no curvature at 0. This is about right for Matern 1/2 where r = 0.4. */
#define ROUGH_CURVATURE 4.0

#endif
