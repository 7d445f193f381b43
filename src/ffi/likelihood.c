/* Reading likelihoods and responses, and evaluating their densities. */
#include "ffi/ffi.h"
#include "likelihood/responses-create.h"

__attribute__((noreturn)) static void refuse_damaged(const char *what) {
  host_fail("model_format", "The %s damaged. Create the likelihood or the model again.", what);
}

static likelihood read_likelihood(SEXP spec) {
  const likelihood_family *family =
      find_likelihood_family(read_string(list_field(spec, "family"), "family"),
                             read_string(list_field(spec, "link"), "link"));
  SEXP parameters = list_field(spec, "parameters");
  if (!family || TYPEOF(parameters) != VECSXP || Rf_xlength(parameters) != family->parameter_count)
    refuse_damaged("likelihood's family, link or parameters are");
  double values[MOST_LIKELIHOOD_PARAMETERS] = {0};
  for (int j = 0; j < family->parameter_count; j++) {
    values[j] = read_number(VECTOR_ELT(parameters, j), "parameters");
    if (values[j] <= 0) refuse_damaged("likelihood's parameters are");
  }
  return make_likelihood(family, values);
}

static const double *read_optional_sizes(SEXP x, idx_t n, const char *name) {
  const double *values = read_optional_doubles(x, n, name);
  for (idx_t i = 0; values && i < n; i++)
    if (values[i] < 0) refuse_damaged("exposure, trials or weights are");
  return values;
}

/* The exposure or the trials of a list that has at most one of them. */
static const double *read_extent(SEXP data, idx_t n) {
  const char *name = Rf_isNull(list_field(data, "trials")) ? "exposure" : "trials";
  return read_optional_sizes(list_field(data, name), n, name);
}

responses *read_responses(arena *memory, SEXP spec, SEXP data) {
  const likelihood lik = read_likelihood(spec);
  SEXP y = list_field(data, "y");
  const idx_t n = Rf_xlength(y);
  return responses_create(memory, &lik, n, read_doubles(y, n, "y"), read_extent(data, n),
                          read_optional_sizes(list_field(data, "weights"), n, "weights"));
}

static SEXP likelihood_terms(arena *memory, const SEXP *args) {
  const responses *data = read_responses(memory, args[0], args[1]);
  const idx_t n = responses_count(data);
  const double *f = read_doubles(args[2], n, "f");
  const char *names[] = {"log_density", "first", "second", "third", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  responses_pointwise_log_density(data, f, set_new_vector(out, "log_density", n),
                                  set_new_vector(out, "first", n), set_new_vector(out, "second", n),
                                  set_new_vector(out, "third", n));
  UNPROTECT(1);
  return out;
}

SEXP ffi_likelihood_terms(SEXP spec, SEXP data, SEXP f) {
  return with_arena(likelihood_terms, (const SEXP[]){spec, data, f});
}
