/* The dense back end. It factorizes S K S + D for diagonal S and D: B when S = W^1/2 and D = I, and
 * K + noise when S = I. */
#ifndef LATENTGP_DENSE_H
#define LATENTGP_DENSE_H

#include "covariance/covariance.h"

/* `storage` is n x n, and ends up holding the factor that dense_finish() leaves. `preconditioner`,
 * unless NULL, is a cheap approximation of the same K, used as a preconditioner. */
covariance *dense_covariance(arena *memory, const kernel *k, points x, jitter_policy policy,
                             double *storage, covariance *preconditioner);

/* A fitted model's back end: factorize() adopts this upper factor, which it only reads. */
covariance *dense_restored(arena *memory, const kernel *k, points x, const double *upper,
                           double jitter);

/* Leaves the upper factor in `storage`, with zeros below. The back end is then unusable. */
void dense_finish(covariance *base);

/* Writes the prior variances of what is predicted: for the b of a pair, of f(b) - c f(a). */
void dense_prior_variances(arena *memory, const kernel *k, const prediction *out);

#endif
