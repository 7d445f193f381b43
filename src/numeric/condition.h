/* How near to singular a factorized matrix is. */
#ifndef LATENTGP_CONDITION_H
#define LATENTGP_CONDITION_H

#include "numeric/arena.h"
#include "numeric/linalg.h"

/* Estimates 1 / (|A| |A^-1|) in the 1-norm, given |A|, in O(n^2) operations. */
double reciprocal_condition(arena *memory, cholesky_factor factor, double one_norm);

#endif
