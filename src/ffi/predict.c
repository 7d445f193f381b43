#include "ffi/session.h"

#include "ffi/sparse.h"
#include "inference/predict.h"
#include "numeric/linalg.h"

#include <limits.h>

/* `basis` is the layer's basis at `x`. `want` holds the flags `variance`, `joint` and `sampler`,
 * the counts `block` and `reach`, and perhaps flags for the `summands` of the kernel to predict
 * and for those with `many_inputs`, and what to `subtract` in pairs of points. */
SEXP ffi_session_predict(SEXP handle, SEXP x, SEXP basis, SEXP want) {
  session *s = enter_predicting_session(handle);
  prediction request = {.x = read_points(x, s->x.columns, "x")};
  const idx_t m = s->new_points = request.x.n, p = session_coefficients(s);
  if (p > 0) s->new_basis = read_doubles(basis, m * p, "basis");
  const bool joint = read_flag(list_field(want, "joint"), "include_covariance");
  SEXP summands = list_field(want, "summands");
  if (!Rf_isNull(summands) && s->kernel) {
    request.summands = read_marks(&s->memory, s->kernel, summands);
    request.part = kernel_terms(&s->memory, s->kernel, request.summands);
  }
  SEXP many_inputs = list_field(want, "many_inputs");
  if (!Rf_isNull(many_inputs) && s->kernel)
    request.many_inputs = read_marks(&s->memory, s->kernel, many_inputs);
  request.reach = read_count(list_field(want, "reach"), 0, MOST_NEIGHBOURS, "reach");
  if (read_flag(list_field(want, "sampler"), "sampler")) request.samplers = &s->samplers;
  request.subtract = read_optional_doubles(list_field(want, "subtract"), m / 2, "subtract");
  if (request.subtract &&
      (m % (2 * idx_max(s->prior->classes, 1)) != 0 || joint || request.samplers))
    host_fail("internal", "These points cannot be predicted in pairs.");

  SEXP out =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"mean", "variance", "joint", "between_classes",
                                                  "from_coefficients", ""}));
  request.values = set_new_vector(out, "mean", m);
  if (joint || read_flag(list_field(want, "variance"), "variance"))
    request.variance = set_new_vector(out, "variance", m);
  if (joint) request.joint = set_new_matrix(out, "joint", m, m);
  const idx_t classes = s->prior->classes;
  if (classes > 0 && m % classes != 0) host_fail("internal", "Each class needs the same points.");
  if (classes > 0 && request.variance && !joint) {
    request.between_classes = set_new_matrix(out, "between_classes", m, classes);
    request.from_coefficients = set_new_matrix(out, "from_coefficients", m, classes);
    vec_zero(m * classes, request.between_classes);
    vec_zero(m * classes, request.from_coefficients);
  }
  if (s->means_only && (request.variance || request.samplers))
    host_fail("internal", "The session can predict only means.");
  inference_predict(s->posterior, s->extend, request,
                    read_count(list_field(want, "block"), 0, INT_MAX, "block_size"));
  UNPROTECT(1);
  return out;
}

/* Draws with mean zero at the points of the last call, which asked for a `sampler`. */
SEXP ffi_session_draw(SEXP handle, SEXP n_draws) {
  const session *s = resume_session(handle);
  const idx_t count = read_count(n_draws, 1, INT_MAX, "n_draws");
  SEXP out = PROTECT(new_matrix(s->new_points, count));
  vec_zero(s->new_points * count, REAL(out));
  for (const sampler *part = s->samplers; part; part = part->next)
    part->add_draws(part, count, REAL(out));
  UNPROTECT(1);
  return out;
}

/* The covariance of those draws, times some columns. */
SEXP ffi_session_covariance_times(SEXP handle, SEXP columns) {
  const session *s = resume_session(handle);
  const points given = read_points(columns, -1, "columns");
  if (given.n != s->new_points || s->prior->classes > 0)
    host_fail("internal", "The columns do not suit the session's last prediction.");
  SEXP out = PROTECT(new_matrix(given.n, given.columns));
  vec_zero(given.n * given.columns, REAL(out));
  for (const sampler *part = s->samplers; part; part = part->next)
    part->add_products(part, given.columns, given.x, REAL(out));
  UNPROTECT(1);
  return out;
}
