/* Choosing a session's back end. */
#include "ffi/session.h"

#include "covariance/dense/dense.h"
#include "ffi/sparse.h"

#include <math.h>

/* Scanning the whole factor would cost more than a small prediction. A bad entry off the diagonal
 * cannot crash anything, and shows in the results, which R code checks. */
const double *read_factor(SEXP factor, idx_t n, idx_t columns) {
  bool valid = TYPEOF(factor) == REALSXP && Rf_xlength(factor) == n * columns;
  for (idx_t i = 0; valid && i < n; i++)
    valid = REAL_RO(factor)[i + i * n] > 0 && isfinite(REAL_RO(factor)[i + i * n]);
  if (!valid)
    host_fail("model_format", "The Cholesky factor in `model` is damaged. Fit the model again.");
  return REAL_RO(factor);
}

covariance *open_backend(session *s, SEXP problem) {
  const idx_t n = s->x.n;
  if (!Rf_isNull(list_field(problem, "inducing"))) return open_inducing(s, problem);
  SEXP structure = list_field(problem, "sparse"), saved = list_field(problem, "saved");
  if (!Rf_isNull(structure)) return open_sparse(&s->memory, s->kernel, s->x, structure);
  if (!Rf_isNull(saved))
    return dense_restored(&s->memory, s->kernel, s->x,
                          read_factor(list_field(saved, "factor"), n, n),
                          read_number(list_field(saved, "jitter"), "jitter"));
  structure = list_field(problem, "preconditioner");
  covariance *preconditioner =
      Rf_isNull(structure) ? NULL : open_sparse(&s->memory, s->kernel, s->x, structure);
  return dense_covariance(&s->memory, s->kernel, s->x,
                          read_jitter_policy(list_field(problem, "jitter")), session_storage(s, n),
                          preconditioner);
}
