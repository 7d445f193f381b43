#include "likelihood/families.h"

#include <string.h>

static const likelihood_family *const families[] = {
    &gaussian_family,
    &bernoulli_logit_family,
    &bernoulli_probit_family,
    &binomial_logit_family,
    &binomial_probit_family,
    &binomial_cloglog_family,
    &poisson_family,
    &negative_binomial_family,
    &zero_inflated_poisson_family,
    &zero_inflated_negative_binomial_family,
    &gamma_family,
    &student_t_family,
    &truncated_poisson_family,
    &truncated_negative_binomial_family,
    &tweedie_family,
    &beta_family,
    &beta_binomial_family,
    &censored_gaussian_family,
    &lognormal_family,
    &weibull_family,
    &ordinal_logit_family,
    &ordinal_probit_family,
    &working_sd_family,
    &working_variance_family,
    &working_precision_family,
    &working_zero_family,
};

const likelihood_family *find_likelihood_family(const char *name, const char *link) {
  for (size_t i = 0; i < sizeof families / sizeof(const likelihood_family *); i++)
    if (strcmp(families[i]->name, name) == 0 && strcmp(families[i]->link, link) == 0)
      return families[i];
  return NULL;
}

likelihood make_likelihood(const likelihood_family *family, int count, const double *parameters) {
  likelihood lik = {.family = family, .parameter_count = count};
  for (int j = 0; j < count; j++) {
    lik.parameter[j] = parameters[j];
    lik.log_parameter[j] = log(parameters[j]);
  }
  if (family->derive) family->derive(&lik);
  return lik;
}

observation make_observation(const likelihood *lik, double y, double extent) {
  observation at = {.y = y, .extent = extent};
  if (lik->family->prepare) lik->family->prepare(lik, &at);
  return at;
}
