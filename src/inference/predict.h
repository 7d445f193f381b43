/* The posterior of the latent values at new points. */
#ifndef LATENTGP_PREDICT_H
#define LATENTGP_PREDICT_H

#include "inference/inference.h"

/* In temporary memory. It serves until the posterior changes. */
predictor *inference_predictor(const inference *self);

/* Fills `request`, whose `values` receive the posterior mean less the prior mean and whose `joint`
 * is filled on both sides. Means and variances alone are computed `block` points at a time (0 lets
 * the back end choose), so that memory does not grow with the number of points. */
void inference_predict(const inference *self, predictor *extend, prediction request, idx_t block);

#endif
