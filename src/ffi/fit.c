/* Fitting in a session, and what a fit can be asked. */
#include "ffi/session.h"

#include "covariance/dense/dense.h"
#include "covariance/sparse/sparse.h"
#include "covariance/woodbury.h"
#include "ffi/basis.h"
#include "numeric/triangle.h"

#include <math.h>

static SEXP report_list(iteration_report report) {
  static const char *const messages[] = {[CONVERGED] = "converged",
                                         [ITERATION_LIMIT] = "iteration limit reached",
                                         [LINE_SEARCH_FAILED] =
                                             "line search could not increase the objective"};
  SEXP out = PROTECT(
      Rf_mkNamed(VECSXP, (const char *[]){"converged", "iterations", "decrement", "gradient_norm",
                                          "objective_change", "step_halvings", "message",
                                          "factorizations", "variational_sites", ""}));
  set_field(out, "converged", Rf_ScalarLogical(report.status == CONVERGED));
  set_field(out, "iterations", Rf_ScalarInteger(report.iterations));
  set_field(out, "decrement", Rf_ScalarReal(report.decrement));
  set_field(out, "gradient_norm", Rf_ScalarReal(report.gradient_norm));
  set_field(out, "objective_change", Rf_ScalarReal(report.objective_change));
  set_field(out, "step_halvings", Rf_ScalarInteger(report.step_halvings));
  set_field(out, "message", Rf_mkString(messages[report.status]));
  set_field(out, "factorizations", Rf_ScalarInteger(report.factorizations));
  set_field(out, "variational_sites", Rf_ScalarInteger(report.variational_sites));
  UNPROTECT(1);
  return out;
}

/* `kernel_values` is NULL to keep the kernel as it is, and with it whatever is already computed. */
SEXP ffi_session_fit(SEXP handle, SEXP kernel_values, SEXP observation, SEXP mean, SEXP start) {
  session *s = enter_session(handle);
  inference *posterior = s->posterior;
  const idx_t n = s->prior->n;
  const double *values =
      read_optional_doubles(kernel_values, session_kernel_parameters(s), "kernel");
  const double *parameters = read_doubles(observation, posterior->n_parameters, "parameters");
  const double *prior_mean = read_doubles(mean, n, "mean");
  const double *guess = read_optional_doubles(start, n, "start");
  const bool stale = values || !s->fitted;
  s->fitted = false;
  if (values && s->kernel) kernel_set_parameters(s->kernel, values);
  if (values && s->inducing) inducing_move(s->inducing, values + kernel_parameter_count(s->kernel));
  if (stale) s->prior->methods->update(s->prior);
  posterior->methods->fit(posterior, parameters, prior_mean, guess);
  if (!isfinite(posterior->log_marginal))
    host_fail("numerical", "The log marginal likelihood overflows. Rescale `y`, or bring the "
                           "`kernel` and the noise nearer to its scale.");
  s->fitted = true;

  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"value", "latent", "report", ""}));
  set_field(out, "value", Rf_ScalarReal(posterior->log_marginal));
  double *latent = set_new_vector(out, "latent", n);
  for (idx_t i = 0; i < n; i++) latent[i] = prior_mean[i] + posterior->f[i];
  set_field(out, "report", report_list(posterior->report));
  UNPROTECT(1);
  return out;
}

/* If state$means_only, the session can do nothing but predict means. */
SEXP ffi_session_restore(SEXP handle, SEXP observation, SEXP mean, SEXP state) {
  session *s = enter_session(handle);
  inference *posterior = s->posterior;
  const idx_t n = s->prior->n, size = s->prior->size;
  vec_copy(size, read_doubles(list_field(state, "f"), size, "mode"), posterior->f);
  vec_zero(size, posterior->a);
  vec_copy(n, read_doubles(list_field(state, "a"), n, "alpha"), posterior->a);
  if (posterior->weights)
    vec_copy(n, read_doubles(list_field(state, "weights"), n, "curvature"), posterior->weights);
  s->prior->methods->update(s->prior);
  s->means_only = read_flag(list_field(state, "means_only"), "means_only");
  if (!s->means_only)
    posterior->methods->restore(posterior,
                                read_doubles(observation, posterior->n_parameters, "parameters"),
                                read_doubles(mean, n, "mean"));
  s->fitted = true;
  return R_NilValue;
}

SEXP ffi_session_gradient(SEXP handle, SEXP with_kernel) {
  session *s = enter_fitted_session(handle);
  const int n_kernel = read_flag(with_kernel, "with_kernel") ? session_kernel_parameters(s) : 0;
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"kernel", "observation", "mean", ""}));
  double *kernel_gradient = set_new_vector(out, "kernel", n_kernel);
  vec_zero(n_kernel, kernel_gradient);
  const marginal_gradient gradient = {
      n_kernel > 0 ? kernel_gradient : NULL,
      set_new_vector(out, "observation", s->posterior->n_coordinates),
      set_new_vector(out, "mean", s->prior->n)};
  s->posterior->methods->gradient(s->posterior, gradient);
  UNPROTECT(1);
  return out;
}

/* Returns the `change` in the n latent values, and the `report` of the last iterations. */
SEXP ffi_session_correct_mean(SEXP handle) {
  inference *posterior = enter_fitted_session(handle)->posterior;
  const idx_t n = posterior->prior->n;
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"change", "report", ""}));
  double *change = set_new_vector(out, "change", n);
  vec_copy(n, posterior->f, change);
  if (posterior->methods->correct_mean) posterior->methods->correct_mean(posterior);
  for (idx_t i = 0; i < n; i++) change[i] = posterior->f[i] - change[i];
  set_field(out, "report", report_list(posterior->report));
  UNPROTECT(1);
  return out;
}

/* The matrix has a layer's `coefficient_slopes` as an attribute. */
SEXP ffi_session_information(SEXP handle, SEXP with_kernel, SEXP columns, SEXP sparse_rows) {
  session *s = enter_fitted_session(handle);
  const int n_kernel = read_flag(with_kernel, "with_kernel") ? session_kernel_parameters(s) : 0;
  const basis_matrix basis = read_basis(columns, sparse_rows);
  const idx_t p = basis.p;
  read_doubles(columns, s->prior->n * p, "basis");
  const int count = n_kernel + s->posterior->n_coordinates + (int)p;
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, count, count));
  const idx_t layered = session_coefficients(s);
  SEXP slopes = PROTECT(new_matrix(layered, count));
  inference_information(s->posterior, n_kernel, &basis, REAL(out), layered, REAL(slopes));
  Rf_setAttrib(out, Rf_install("coefficient_slopes"), slopes);
  UNPROTECT(2);
  return out;
}

SEXP ffi_session_site_information(SEXP handle) {
  session *s = enter_fitted_session(handle);
  if (!s->posterior->methods->observation_curvature)
    host_fail("validation", "This model has no likelihood parameters.");
  const idx_t count = s->posterior->n_coordinates;
  const char *names[] = {"products", "curvature", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  site_products(s->posterior, set_new_matrix(out, "products", count, count));
  s->posterior->methods->observation_curvature(s->posterior,
                                               set_new_matrix(out, "curvature", count, count));
  UNPROTECT(1);
  return out;
}

/* The upper Cholesky factor of the precision of a layer's p coefficients. */
static void write_coefficient_root(const session *s, idx_t p, double *root) {
  vec_copy(p * p, woodbury_factor(s->prior).values, root);
  triangle_flip_up(p, root);
}

/* The `estimate` of a layer's coefficients at the last fit, and that factor as `root`. */
SEXP ffi_session_coefficients(SEXP handle) {
  const session *s = enter_fitted_session(handle);
  const idx_t p = session_coefficients(s);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"estimate", "root", ""}));
  if (p > 0) {
    set_doubles(out, "estimate", p, s->posterior->f + s->backend->size);
    write_coefficient_root(s, p, set_new_matrix(out, "root", p, p));
  }
  UNPROTECT(1);
  return out;
}

/* That factor under other kernel parameters and n site weights, or noise variances if the responses
 * are Gaussian. The session holds no fit afterwards. */
SEXP ffi_session_precision(SEXP handle, SEXP kernel_values, SEXP site_values) {
  session *s = enter_session(handle);
  const idx_t p = session_coefficients(s);
  const double *values = read_doubles(kernel_values, session_kernel_parameters(s), "kernel");
  const double *given = read_doubles(site_values, s->prior->n, "curvature");
  s->fitted = false;
  if (s->kernel) kernel_set_parameters(s->kernel, values);
  s->prior->methods->update(s->prior);
  s->prior->methods->factorize(s->prior, s->posterior->weights ? (sites){given, NULL, true}
                                                               : (sites){NULL, given, true});
  SEXP out = PROTECT(new_matrix(p, p));
  if (p > 0) write_coefficient_root(s, p, REAL(out));
  UNPROTECT(1);
  return out;
}

/* The weighted cross-products of the effects' map, any layer's basis and y. The session holds no
 * fit afterwards, but its next one need not sum these weights again. */
SEXP ffi_session_cross_products(SEXP handle, SEXP weights, SEXP y) {
  session *s = enter_session(handle);
  sparse *model = full_sparse(s->backend);
  if (!model) host_fail("internal", "Only a full structure has cross-products.");
  const idx_t n = s->x.n, p = session_coefficients(s), order = sparse_effect_count(model) + p + 1;
  const basis_matrix none = {.n = n};
  s->fitted = false;
  SEXP out = PROTECT(new_matrix(order, order));
  sparse_cross_products(model, read_doubles(weights, n, "weights"), p > 0 ? &s->basis : &none,
                        read_doubles(y, n, "y"), REAL(out));
  UNPROTECT(1);
  return out;
}

/* Hands over the results, the factor's storage included, so the session holds no fit afterwards. */
SEXP ffi_session_finish(SEXP handle) {
  session *s = enter_fitted_session(handle);
  const inference *posterior = s->posterior;
  const idx_t n = s->prior->n;
  s->fitted = false;
  SEXP out = PROTECT(
      Rf_mkNamed(VECSXP, (const char *[]){"alpha", "weights", "low_rank", "jitter", "factor", ""}));
  set_doubles(out, "alpha", n, posterior->a);
  if (posterior->weights) set_doubles(out, "weights", n, posterior->weights);
  set_doubles(out, "low_rank", s->backend->size - n, posterior->f + n);
  set_field(out, "jitter", jitter_list(s->backend->jitter));
  if (!Rf_isNull(s->storage) && s->backend->classes == 0) dense_finish(s->backend);
  set_field(out, "factor", s->storage);
  UNPROTECT(1);
  return out;
}
