/* Reading likelihoods and responses, evaluating their densities, and predicting responses. */
#include "ffi/ffi.h"
#include "likelihood/predictive.h"
#include "likelihood/responses-create.h"

#include <limits.h>

__attribute__((noreturn)) static void refuse_damaged(const char *what) {
  host_fail("model_format", "The %s damaged. Create the likelihood or the model again.", what);
}

/* `design` has a column for each of the likelihood's `targets`, if it has any. */
static void read_design(arena *memory, SEXP targets, SEXP design, likelihood_regression *lik) {
  if (Rf_isNull(targets)) return;
  if (TYPEOF(targets) != INTSXP || Rf_xlength(targets) > INT_MAX)
    refuse_damaged("likelihood's parameters are");
  lik->columns = (int)Rf_xlength(targets);
  if (Rf_isNull(design))
    host_fail("validation",
              "This needs one likelihood for all rows, which a fit with `dispformula` "
              "or `ziformula` does not have. Use `predict()` on the whole fit.");
  lik->design = read_doubles(design, lik->n * lik->columns, "parameter_design");
  lik->target = arena_keep(memory, lik->columns, sizeof *lik->target);
  for (int k = 0; k < lik->columns; k++) {
    const int target = INTEGER_RO(targets)[k];
    if (target < 1 || target > lik->centre.parameter_count)
      refuse_damaged("likelihood's parameters are");
    lik->target[k] = target - 1;
  }
}

/* `rows` is a list about n rows. It, or else the likelihood, holds any `parameter_design`. */
static likelihood_regression read_likelihood(arena *memory, SEXP spec, SEXP rows, idx_t n) {
  const likelihood_family *family =
      find_likelihood_family(read_string(list_field(spec, "family"), "family"),
                             read_string(list_field(spec, "link"), "link"));
  SEXP parameters = list_field(spec, "parameters"), design = list_field(rows, "parameter_design");
  if (!family || TYPEOF(parameters) != VECSXP)
    refuse_damaged("likelihood's family, link or parameters are");
  const idx_t count = Rf_xlength(parameters);
  const idx_t own =
      family->parameter_count == ANY_PARAMETER_COUNT ? count : family->parameter_count;
  if (own > MOST_LIKELIHOOD_PARAMETERS || count < own)
    refuse_damaged("likelihood's parameters are");
  likelihood_regression lik = {.centre = {.family = family, .parameter_count = (int)own}, .n = n};
  if (Rf_isNull(design)) design = list_field(spec, "parameter_design");
  read_design(memory, list_field(spec, "targets"), design, &lik);
  if (count - own > lik.columns) refuse_damaged("likelihood's parameters are");
  lik.coefficients = (int)(count - own);
  lik.coefficient = arena_keep_doubles(memory, lik.coefficients);
  double *values = arena_doubles(memory, count);
  for (idx_t j = 0; j < count; j++) {
    values[j] = read_number(VECTOR_ELT(parameters, j), "parameters");
    if (values[j] <= 0) refuse_damaged("likelihood's parameters are");
  }
  regression_set_parameters(&lik, values);
  return lik;
}

static const double *read_optional_sizes(SEXP x, idx_t n, const char *name) {
  const double *values = read_optional_doubles(x, n, name);
  for (idx_t i = 0; values && i < n; i++)
    if (values[i] < 0) refuse_damaged("exposure, trials, weights or variances are");
  return values;
}

/* The exposure or the trials of a list that has at most one of them. */
static const double *read_extent(SEXP data, idx_t n) {
  const char *name = Rf_isNull(list_field(data, "trials")) ? "exposure" : "trials";
  return read_optional_sizes(list_field(data, name), n, name);
}

/* Unlike other numbers, these may be infinite. */
static const double *read_censoring(SEXP x, idx_t n) {
  if (Rf_isNull(x)) return NULL;
  if (TYPEOF(x) != REALSXP || Rf_xlength(x) != n) refuse_damaged("censoring of the responses is");
  return REAL_RO(x);
}

responses *read_responses(arena *memory, SEXP spec, SEXP data) {
  SEXP y = list_field(data, "y");
  const idx_t n = Rf_xlength(y);
  const likelihood_regression lik = read_likelihood(memory, spec, data, n);
  return responses_create(memory, &lik, n, read_doubles(y, n, "y"), read_extent(data, n),
                          read_censoring(list_field(data, "censoring"), n),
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

static const double *read_variances(SEXP x, idx_t n) {
  if (Rf_isNull(x)) refuse_damaged("variances are");
  return read_optional_sizes(x, n, "variance");
}

static SEXP tilted_log_density(arena *memory, const SEXP *args) {
  const responses *data = read_responses(memory, args[0], args[1]);
  const idx_t n = responses_count(data);
  const double *mean = read_doubles(args[2], n, "mean"), *variance = read_variances(args[3], n);
  SEXP out = PROTECT(Rf_allocVector(REALSXP, n));
  responses_tilted_moments(data, mean, variance, REAL(out), NULL, NULL);
  UNPROTECT(1);
  return out;
}

/* The logarithm of each p(y | f)^weight, averaged over a normal f. */
SEXP ffi_tilted_log_density(SEXP spec, SEXP data, SEXP mean, SEXP variance) {
  return with_arena(tilted_log_density, (const SEXP[]){spec, data, mean, variance});
}

/* The first two of `args` are a likelihood and the list that predictive_points() returns in R. */
static predictive read_predictive(arena *memory, const SEXP *args) {
  SEXP latent = args[1];
  SEXP mean = list_field(latent, "mean"), order = list_field(latent, "quadrature_order");
  const idx_t n = Rf_xlength(mean);
  predictive p = {.lik = read_likelihood(memory, args[0], latent, n),
                  .n = n,
                  .mean = read_doubles(mean, n, "mean"),
                  .variance = read_variances(list_field(latent, "variance"), n),
                  .extent = read_extent(latent, n)};
  if (!p.lik.centre.family->moments)
    host_fail("validation", "A dispersion or zero-inflation part has no responses of its own. Use "
                            "the whole fit.");
  if (!Rf_isNull(order))
    p.rule = hermite_rule(read_count(order, 1, MOST_RULE_ORDER, "quadrature_order"));
  return p;
}

static SEXP moments(arena *memory, const SEXP *args) {
  const predictive p = read_predictive(memory, args);
  const char *names[] = {"mean", "variance", "probability", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  predictive_moments(&p, set_new_vector(out, "mean", p.n), set_new_vector(out, "variance", p.n),
                     set_new_vector(out, "probability", p.n));
  UNPROTECT(1);
  return out;
}

SEXP ffi_predictive_moments(SEXP spec, SEXP latent) {
  return with_arena(moments, (const SEXP[]){spec, latent});
}

static SEXP predict_at_responses(void (*compute)(const predictive *, const double *, double *),
                                 arena *memory, const SEXP *args) {
  const predictive p = read_predictive(memory, args);
  SEXP out = PROTECT(Rf_allocVector(REALSXP, p.n));
  compute(&p, read_doubles(args[2], p.n, "y"), REAL(out));
  UNPROTECT(1);
  return out;
}

static SEXP log_density(arena *memory, const SEXP *args) {
  return predict_at_responses(predictive_log_density, memory, args);
}

SEXP ffi_predictive_log_density(SEXP spec, SEXP latent, SEXP y) {
  return with_arena(log_density, (const SEXP[]){spec, latent, y});
}

static SEXP cdf(arena *memory, const SEXP *args) {
  return predict_at_responses(predictive_cdf, memory, args);
}

SEXP ffi_predictive_cdf(SEXP spec, SEXP latent, SEXP y) {
  return with_arena(cdf, (const SEXP[]){spec, latent, y});
}

static SEXP quantiles(arena *memory, const SEXP *args) {
  const predictive p = read_predictive(memory, args);
  const int count = (int)idx_min(idx_max(1, Rf_xlength(args[2])), MOST_QUANTILES);
  const double *values = read_doubles(args[2], count, "probability");
  for (int i = 0; i < count; i++)
    if (values[i] <= 0 || values[i] >= 1) refuse_damaged("probabilities are");
  SEXP out = PROTECT(Rf_allocVector(REALSXP, p.n * count));
  predictive_quantiles(&p, count, values, REAL(out));
  UNPROTECT(1);
  return out;
}

SEXP ffi_predictive_quantiles(SEXP spec, SEXP latent, SEXP probabilities) {
  return with_arena(quantiles, (const SEXP[]){spec, latent, probabilities});
}
