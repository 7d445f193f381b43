#include "numeric/cholesky.h"

#include "numeric/linalg.h"
#include "numeric/triangle.h"

#include <float.h>
#include <math.h>

/* A pivot is what is left of a diagonal entry after up to n subtractions. One no larger than their
 * rounding error has no correct digit, even if it happens to be positive. */
static bool pivots_are_real(idx_t n, const double *factor, const double *diagonal, double jitter) {
  const double rounding = DBL_EPSILON * (double)(n + 16);
  for (idx_t i = 0; i < n; i++) {
    const double root = factor[i + i * n];
    if (!(root * root > rounding * (diagonal[i] + jitter))) return false;
  }
  return true;
}

jitter_used cholesky_with_jitter(idx_t n, double *matrix, const double *scale,
                                 const double *diagonal, jitter_policy policy) {
  jitter_used used = {.relative = policy.initial};
  for (idx_t i = 0; i < n; i++) used.scale += fabs(diagonal[i]) / (double)n;
  if (!isfinite(used.scale))
    host_fail("numerical", "The covariance overflows. Rescale `x` and `y`, or give the `kernel` a "
                           "smaller variance.");
  if (used.scale == 0) used.scale = 1;
  for (used.attempts = 1;; used.attempts++) {
    used.absolute = used.relative * used.scale;
    triangle_copy(n, matrix, UPPER, scale, matrix, LOWER);
    for (idx_t i = 0; i < n; i++) matrix[i + i * n] = diagonal[i] + used.absolute;
    if (cholesky_lower(n, matrix) && pivots_are_real(n, matrix, diagonal, used.absolute))
      return used;
    if (used.attempts >= policy.max_attempts || !isfinite(used.absolute))
      host_fail("numerical",
                "The covariance matrix is not positive definite after %d attempt(s), the last with "
                "relative jitter %.3g. Add noise, merge duplicate inputs, or raise `max_attempts`.",
                used.attempts, used.relative);
    used.relative = used.relative == 0 ? policy.fallback : used.relative * policy.multiplier;
    host_check_interrupt();
  }
}

/* Givens rotations, applied column by column so that the factor is read in storage order. */
void cholesky_add_columns(arena *memory, idx_t n, double *upper, idx_t k, const double *v) {
  const arena_mark mark = arena_save(memory);
  double *cosine = arena_doubles(memory, n), *sine = arena_doubles(memory, n);
  for (idx_t c = 0; c < k; c++) {
    for (idx_t j = 0; j < n; j++) {
      double *column = upper + j * n, rest = v[j + c * n];
      for (idx_t i = 0; i < j; i++) {
        const double entry = column[i];
        column[i] = cosine[i] * entry + sine[i] * rest;
        rest = cosine[i] * rest - sine[i] * entry;
      }
      const double length = hypot(column[j], rest);
      cosine[j] = column[j] / length;
      sine[j] = rest / length;
      column[j] = length;
    }
    host_check_interrupt();
  }
  arena_release(memory, mark);
}
