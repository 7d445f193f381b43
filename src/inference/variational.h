/* Variational sites for the responses that leave the posterior far from normal. */
#ifndef LATENTGP_VARIATIONAL_H
#define LATENTGP_VARIATIONAL_H

#include "inference/inference.h"

/* Takes a finished posterior, with its n prior means and its n posterior variances, and may renew
 * its `f`, `a` and `weights` and the prior's factor. */
void use_variational_sites(inference *posterior, const responses *data, const double *mean,
                           const double *variance);

#endif
