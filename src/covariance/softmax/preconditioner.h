/* A preconditioner for the softmax back end: the exact Newton step for a covariance U U' + diag(r),
 * where U is a few columns of a pivoted Cholesky factor of K, and r the variance that they leave.
 */
#ifndef LATENTGP_SOFTMAX_PRECONDITIONER_H
#define LATENTGP_SOFTMAX_PRECONDITIONER_H

#include "covariance/covariance.h"

typedef struct softmax_preconditioner softmax_preconditioner;

/* Follows the sizes and the memory of `prior`, which must outlive it. */
softmax_preconditioner *preconditioner_new(const covariance *prior);

/* Takes up the kernel's current parameters. */
void preconditioner_update(softmax_preconditioner *self, const kernel *k, points x);

/* Readies preconditioner_step() for these weights; false if it cannot. */
bool preconditioner_factorize(softmax_preconditioner *self, const double *weights);

/* a = (I + W K)^-1 g for k columns, with the preconditioner's covariance for K. */
void preconditioner_step(const softmax_preconditioner *self, idx_t k, const double *g, double *a);

#endif
