/* Anderson acceleration of a fixed-point iteration x <- x + update(x). The next point comes from
 * the combination of the last few whose update would be smallest. */
#ifndef LATENTGP_ANDERSON_H
#define LATENTGP_ANDERSON_H

#include "numeric/arena.h"

enum { ANDERSON_DEPTH = 4 };

typedef struct {
  idx_t n;
  int count;                /* of points remembered, the newest first */
  double *points, *updates; /* n x ANDERSON_DEPTH */
  double *scaled;           /* the same size, for the least-squares problem */
  /* Maps an update, in place, to coordinates in which its length is its importance. */
  void (*scale)(const void *context, double *update);
  const void *context;
} anderson;

/* In temporary memory. */
anderson anderson_create(arena *memory, idx_t n, void (*scale)(const void *, double *),
                         const void *context);

void anderson_remember(anderson *self, const double *point, const double *update);

/* Writes the next point, which takes this `fraction` of the combined update. With one point
 * remembered, that is a plain damped step. */
void anderson_propose(anderson *self, double fraction, double *out);

#endif
