/* Back ends for one latent function per class, independent under the prior and sharing a kernel.
 * Vectors hold the first class's values at all the points, then the second's, and so on. So do the
 * points of a prediction, which come once per class, and cannot be split into blocks.
 *
 * The softmax couples the classes at each point. Sites give weights d, proportional to the class
 * probabilities there, which stand for the block W = diag(d) - d d' / sum(d). They are never noise,
 * and marginals() offers no variances. */
#ifndef LATENTGP_COVARIANCE_SOFTMAX_H
#define LATENTGP_COVARIANCE_SOFTMAX_H

#include "covariance/covariance.h"

/* Dense, with time and memory linear in the number of classes. `storage` has x.n rows and
 * softmax_storage_columns(), and holds the results of the latest factorize(). */
covariance *softmax_covariance(arena *memory, const kernel *k, points x, idx_t classes,
                               jitter_policy policy, double *storage);
idx_t softmax_storage_columns(idx_t n_points, idx_t classes);

/* A fitted model's back end: factorize() adopts this storage, which it only reads, and which must
 * have needed no jitter. Its first x.n columns hold a Cholesky factor. */
covariance *softmax_restored(arena *memory, const kernel *k, points x, idx_t classes,
                             const double *storage);

/* Over classes + 1 `members`: back ends of one latent function, all with the kernel `k` and one
 * structure. Their steps precondition the coupled system, so modes and solves are as accurate as
 * the members are. The log determinant and the variances are approximate: see members.c. */
covariance *softmax_over_members(const kernel *k, idx_t classes, covariance **members);

/* K = 0. */
covariance *softmax_without_kernel(arena *memory, idx_t n_points, idx_t classes);

#endif
