/* Shared by the files of the softmax back end over members, which are back ends of one latent
 * function: see softmax_over_members(). */
#ifndef LATENTGP_SOFTMAX_MEMBERS_H
#define LATENTGP_SOFTMAX_MEMBERS_H

#include "covariance/softmax/softmax.h"
#include "numeric/linalg.h"

typedef struct {
  covariance base;
  covariance **members; /* one for each class, and last one for what the classes share */
  int n_parameters;     /* of the kernel */
  idx_t m, effects;     /* a member's points, and the rest of its vectors */
  double *d;            /* the latest weights */
  double *split;        /* the members' weights, in turn */
} member_prior;

/* Copies one class's part of k vectors to a member's vectors. Ours hold the latent values of every
 * class, and then the effects of every class. */
static inline void read_class(const member_prior *self, idx_t class, idx_t k, const double *whole,
                              double *part) {
  const idx_t m = self->m, effects = self->effects, size = self->base.size;
  mat_copy(m, k, whole + class * m, size, part, m + effects);
  mat_copy(effects, k, whole + self->base.n + class * effects, size, part + m, m + effects);
}

predictor *member_predictor(covariance *base, idx_t count, const double *f, const double *a);

#endif
