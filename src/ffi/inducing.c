/* Choosing inducing points, opening a session on them, and what their model keeps. */
#include "ffi/session.h"

#include "covariance/woodbury.h"
#include "numeric/triangle.h"

#include <limits.h>

covariance *open_inducing(session *s, SEXP problem) {
  SEXP given = list_field(problem, "inducing");
  const inducing_settings settings = {
      read_points(list_field(given, "points"), s->x.columns, "inducing_points"),
      read_flag(list_field(given, "variational"), "method"),
      read_flag(list_field(given, "movable"), "optimize_inducing"),
      read_number(list_field(given, "floor"), "fitc_diagonal_floor"),
      read_jitter_policy(list_field(problem, "jitter"))};
  if (settings.at.n == 0) host_fail("internal", "There are no inducing points.");
  s->inducing = inducing_create(&s->memory, s->kernel, s->x, settings);
  return s->inducing->whole;
}

static void set_upper_factor(SEXP list, const char *name, idx_t m, const double *lower) {
  double *upper = set_new_matrix(list, name, m, m);
  vec_copy(m * m, lower, upper);
  triangle_flip_up(m, upper);
}

/* The `points` of the last fit; the upper factors of their `prior` covariance and of the precision
 * of the whitened values there, with the jitter of the second; and r and the diagonal. */
SEXP ffi_session_inducing(SEXP handle) {
  const inducing *fitted = enter_fitted_session(handle)->inducing;
  if (!fitted) host_fail("internal", "The session has no inducing points.");
  const points z = fitted->block.pivots;
  SEXP out =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"points", "prior", "precision",
                                                  "precision_jitter", "residual", "lambda", ""}));
  vec_copy(z.n * z.columns, z.x, set_new_matrix(out, "points", z.n, z.columns));
  set_upper_factor(out, "prior", z.n, fitted->block.factor);
  set_upper_factor(out, "precision", z.n, woodbury_factor(fitted->whole).values);
  set_field(out, "precision_jitter", Rf_ScalarReal(woodbury_jitter(fitted->whole)));
  set_doubles(out, "residual", fitted->base.n, fitted->residual);
  set_doubles(out, "lambda", fitted->base.n, fitted->lambda);
  UNPROTECT(1);
  return out;
}

static SEXP find_greedy_pivots(arena *memory, const SEXP *args) {
  const points x = read_points(args[1], -1, "x");
  const kernel *k = read_kernel(memory, args[0], x.columns);
  const idx_t most = idx_min(read_count(args[2], 1, INT_MAX, "n_inducing"), x.n);
  int32_t *chosen = arena_alloc(memory, most, sizeof *chosen);
  const idx_t taken = greedy_pivots(memory, k, x, most, chosen);
  SEXP out = PROTECT(Rf_allocVector(INTSXP, taken));
  for (idx_t j = 0; j < taken; j++) INTEGER(out)[j] = chosen[j] + 1;
  UNPROTECT(1);
  return out;
}

/* Up to `most` row numbers, counting from 1. */
SEXP ffi_greedy_pivots(SEXP spec, SEXP x, SEXP most) {
  return with_arena(find_greedy_pivots, (SEXP[]){spec, x, most});
}
