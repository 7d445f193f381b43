#define USE_FC_LEN_T
#include "numeric/condition.h"

#include <R_ext/Lapack.h>

double reciprocal_condition(arena *memory, cholesky_factor factor, double one_norm) {
  const arena_mark mark = arena_save(memory);
  double *work = arena_doubles(memory, 3 * factor.n), reciprocal = 0;
  int *signs = arena_alloc(memory, factor.n, sizeof *signs), info = 0;
  const int n = (int)factor.n;
  F77_CALL(dpocon)
  (factor.upper ? "U" : "L", &n, factor.values, &n, &one_norm, &reciprocal, work, signs,
   &info FCONE);
  arena_release(memory, mark);
  return reciprocal;
}
