/* Geometric anisotropy: what distance.c does in place of its own work for a radial leaf whose
 * `anisotropy` is set. `leaf` reads two columns and has one length scale. */
#ifndef LATENTGP_KERNEL_ANISOTROPY_H
#define LATENTGP_KERNEL_ANISOTROPY_H

#include "kernel/batch.h"

void anisotropic_distances(const node *leaf, const pair_batch *batch, double *restrict squared);

/* Deposits the derivatives in the anisotropy's parameters. `weight` is as deposit_distances() takes
 * it: it includes the factor -2 d value / d squared. */
void deposit_anisotropy(const node *leaf, const pair_batch *batch, const double *weight,
                        const derivative_sink *sink);

void embed_anisotropic(const node *leaf, embedding *space, double scale);

#endif
