/* Opening and closing sessions: from a problem list to a back end and an inference method. */
#include "ffi/session.h"

#include "covariance/woodbury.h"
#include "ffi/basis.h"
#include "inference/predict.h"

#include <limits.h>
#include <string.h>

/* What the handle protects. */
enum { HELD_PROBLEM, HELD_LATER_PROBLEM, HELD_STORAGE, HELD_SESSION, HELD_COUNT };

static const struct {
  const char *name;
  inference *(*create)(covariance *prior, responses *data, iteration_limits limits);
} latent_methods[] = {{"laplace", laplace_inference},
                      {"corrected", corrected_inference},
                      {"fisher", fisher_inference},
                      {"ep", ep_inference},
                      {"variational_ep", ep_inference}};

/* There is no finalizer, which could run after the library is unloaded: R code always closes. */
SEXP ffi_session_new(void) {
  SEXP held = PROTECT(Rf_allocVector(VECSXP, HELD_COUNT));
  SET_VECTOR_ELT(held, HELD_SESSION, Rf_allocVector(RAWSXP, sizeof(session)));
  session *s = (session *)RAW(VECTOR_ELT(held, HELD_SESSION));
  *s = (session){.held = held, .storage = R_NilValue};
  SEXP handle = PROTECT(R_MakeExternalPtr(s, R_NilValue, held));
  UNPROTECT(2);
  return handle;
}

SEXP ffi_session_close(SEXP handle) {
  session *s = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrAddr(handle) : NULL;
  if (!s) return R_NilValue;
  arena_destroy(&s->memory);
  R_ClearExternalPtr(handle);
  R_SetExternalPtrProtected(handle, R_NilValue);
  return R_NilValue;
}

session *resume_session(SEXP handle) {
  session *s = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrAddr(handle) : NULL;
  if (!s) host_fail("internal", "The session is closed.");
  configure_threads();
  return s;
}

SEXP ffi_session_bytes(SEXP handle) {
  const session *s = resume_session(handle);
  return Rf_ScalarReal(arena_bytes(&s->memory) + sizeof(double) * (double)Rf_xlength(s->storage));
}

session *enter_session(SEXP handle) {
  session *s = resume_session(handle);
  s->extend = NULL;
  s->samplers = NULL;
  arena_release(&s->memory, NULL);
  return s;
}

session *enter_fitted_session(SEXP handle) {
  session *s = enter_session(handle);
  if (!s->fitted) host_fail("internal", "The session holds no fit.");
  return s;
}

session *enter_predicting_session(SEXP handle) {
  session *s = resume_session(handle);
  if (!s->extend) {
    s->extend = inference_predictor(enter_fitted_session(handle)->posterior);
    s->extended = arena_save(&s->memory);
  }
  s->samplers = NULL;
  arena_release(&s->memory, s->extended);
  return s;
}

jitter_policy read_jitter_policy(SEXP policy) {
  return (jitter_policy){read_number(list_field(policy, "initial"), "initial_jitter"),
                         read_number(list_field(policy, "fallback"), "fallback_jitter"),
                         read_number(list_field(policy, "multiplier"), "jitter_multiplier"),
                         read_count(list_field(policy, "attempts"), 1, INT_MAX, "max_attempts")};
}

SEXP jitter_list(jitter_used used) {
  SEXP out = PROTECT(
      Rf_mkNamed(VECSXP, (const char *[]){"absolute", "relative", "scale", "attempts", ""}));
  set_field(out, "absolute", Rf_ScalarReal(used.absolute));
  set_field(out, "relative", Rf_ScalarReal(used.relative));
  set_field(out, "scale", Rf_ScalarReal(used.scale));
  set_field(out, "attempts", Rf_ScalarInteger(used.attempts));
  UNPROTECT(1);
  return out;
}

double *session_storage(session *s, idx_t columns) {
  const idx_t n = s->x.n;
  arena_doubles(&s->memory, n * columns); /* if this fails, the error is ours and not R's */
  arena_release(&s->memory, NULL);
  s->storage = SET_VECTOR_ELT(s->held, HELD_STORAGE, new_matrix(n, columns));
  return REAL(s->storage);
}

static void new_basis_rows(const void *context, const prediction *request, double *out) {
  const session *s = context;
  mat_copy(request->x.n, session_coefficients(s), s->new_basis + request->first, s->new_points, out,
           request->x.n);
}

static covariance *open_layer(session *s, SEXP layer) {
  if (Rf_isNull(layer)) return s->backend;
  const points basis = read_points(list_field(layer, "basis"), -1, "basis");
  if (basis.n != s->backend->n || basis.columns == 0)
    host_fail("model_format", "The basis of the mean does not match `x`. Fit the model again.");
  const idx_t p = basis.columns;
  s->basis = read_basis(list_field(layer, "basis"), list_field(layer, "sparse"));
  const double *precision = read_doubles(list_field(layer, "precision"), p * p, "precision");
  return woodbury_covariance(s->backend,
                             (woodbury_basis){s->basis, precision, NULL, new_basis_rows, s});
}

static bool has_classes(SEXP problem) {
  return read_count(list_field(problem, "functions"), 1, INT_MAX, "functions") > 1;
}

static inference *open_inference(session *s, SEXP problem) {
  const char *method = read_string(list_field(problem, "method"), "method");
  SEXP data = list_field(problem, "data");
  const double *y = read_doubles(list_field(data, "y"), s->x.n, "y");
  if (strcmp(method, "gaussian") == 0 && !has_classes(problem)) {
    const bool profile = read_flag(list_field(problem, "profile"), "profile");
    return gaussian_inference(s->prior, profile ? s->backend : s->prior, y);
  }
  const iteration_limits limits = {
      read_count(list_field(problem, "max_iterations"), 1, INT_MAX, "max_iterations"),
      read_number(list_field(problem, "tolerance"), "convergence_tolerance")};
  if (has_classes(problem)) return open_softmax_inference(s, problem, limits);
  responses *observed = read_responses(&s->memory, list_field(problem, "likelihood"), data);
  for (size_t i = 0; i < sizeof latent_methods / sizeof *latent_methods; i++)
    if (strcmp(method, latent_methods[i].name) == 0)
      return latent_methods[i].create(s->prior, observed, limits);
  host_fail("model_format", "The `method` of the model is unknown. Fit the model again.");
}

SEXP ffi_session_open(SEXP handle, SEXP problem) {
  session *s = enter_session(handle);
  SET_VECTOR_ELT(s->held, HELD_PROBLEM, problem);
  s->x = read_points(list_field(problem, "x"), -1, "x");
  if (s->x.n == 0) host_fail("model_format", "The model has no observations. Fit it again.");
  SEXP spec = list_field(problem, "kernel");
  if (!Rf_isNull(spec)) s->kernel = read_kernel(&s->memory, spec, s->x.columns);
  if (has_classes(problem))
    s->backend = open_softmax_backend(s, problem);
  else
    s->backend = s->kernel ? open_backend(s, problem) : no_covariance(&s->memory, s->x.n);
  s->prior = open_layer(s, list_field(problem, "layer"));
  s->posterior = open_inference(s, problem);
  SEXP only_mode = list_field(problem, "only_mode");
  s->means_only = s->posterior->only_mode = !Rf_isNull(only_mode) && read_flag(only_mode, "mode");
  return handle;
}

/* Keeps a sparse back end for another problem with the same points and structure, and with the same
 * layer or none. */
SEXP ffi_session_reopen(SEXP handle, SEXP problem) {
  session *s = enter_session(handle);
  s->fitted = false;
  SET_VECTOR_ELT(s->held, HELD_LATER_PROBLEM, problem);
  const kernel *next = read_kernel(&s->memory, list_field(problem, "kernel"), s->x.columns);
  if (!s->kernel || !kernel_become(s->kernel, next))
    host_fail("internal", "The session's back end does not suit the kernel.");
  if (Rf_isNull(list_field(problem, "layer"))) s->prior = s->backend;
  s->posterior = open_inference(s, problem);
  return handle;
}
