/* How src/ffi builds responses; inference needs only responses.h. */
#ifndef LATENTGP_RESPONSES_CREATE_H
#define LATENTGP_RESPONSES_CREATE_H

#include "likelihood/regression.h"
#include "likelihood/responses.h"

/* `extent` and `weights` may be NULL, meaning 1, and so may `censoring`, meaning 0. The result
 * lives in lasting memory and keeps pointers to the arrays. */
responses *responses_create(arena *memory, const likelihood_regression *lik, idx_t n,
                            const double *y, const double *extent, const double *censoring,
                            const double *weights);

/* The terms of responses_log_density(), one per observation. */
void responses_pointwise_log_density(const responses *data, const double *f, double *value,
                                     double *first, double *second, double *third);

#endif
