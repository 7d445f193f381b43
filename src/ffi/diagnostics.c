/* What leave-one-out predictions and numerical diagnostics need. */
#include "ffi/session.h"

#include "numeric/condition.h"

static SEXP marginals_list(const session *s, covariance *prior) {
  const idx_t n = prior->n;
  if (!s->posterior->weights) host_fail("internal", "Only a latent model has marginals.");
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"variance", "inverse_diagonal", ""}));
  double *variance = set_new_vector(out, "variance", n);
  prior->methods->marginals(prior, variance, set_new_vector(out, "inverse_diagonal", n));
  UNPROTECT(1);
  return out;
}

SEXP ffi_session_marginals(SEXP handle) {
  session *s = enter_fitted_session(handle);
  return marginals_list(s, s->prior);
}

/* The same, but with the coefficients taken as known. The two share one inversion. */
SEXP ffi_session_kernel_marginals(SEXP handle) {
  session *s = enter_fitted_session(handle);
  return marginals_list(s, s->backend);
}

/* For an exact model, with the coefficients `integrated` out or taken as known. */
SEXP ffi_session_precision_diagonal(SEXP handle, SEXP integrated) {
  session *s = enter_fitted_session(handle);
  if (s->posterior->weights) host_fail("internal", "Only an exact model has noise.");
  covariance *prior = read_flag(integrated, "integrated") ? s->prior : s->backend;
  SEXP out = PROTECT(Rf_allocVector(REALSXP, prior->n));
  prior->methods->precision_diagonal(prior, REAL(out));
  UNPROTECT(1);
  return out;
}

static SEXP estimate_condition(arena *memory, const SEXP *args) {
  const points factor = read_points(args[0], -1, "cholesky");
  const double one_norm = read_number(args[1], "norm");
  if (factor.n == 0 || factor.n != factor.columns || one_norm < 0)
    host_fail("model_format", "The Cholesky factor in `model` is damaged. Fit the model again.");
  return Rf_ScalarReal(
      reciprocal_condition(memory, (cholesky_factor){factor.x, factor.n, true}, one_norm));
}

/* From the upper factor of a matrix, and that matrix's 1-norm. */
SEXP ffi_reciprocal_condition(SEXP factor, SEXP one_norm) {
  return with_arena(estimate_condition, (SEXP[]){factor, one_norm});
}
