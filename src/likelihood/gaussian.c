/* y ~ N(f, variance). */
#include "likelihood/families.h"

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  const double precision = 1 / lik->parameter[0], residual = at->y - f;
  const double first = residual * precision;
  return (log_terms){-LOG_ROOT_TWO_PI - 0.5 * (lik->log_parameter[0] + residual * first), first,
                     -precision, 0};
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  (void)which;
  const log_terms t = terms(lik, at, f);
  return (log_terms){0.5 * ((at->y - f) * t.first - 1), -t.first, -t.second, 0};
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  (void)at, (void)f;
  return (information){1 / lik->parameter[0], 0};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  (void)which;
  return -fisher(lik, at, f).value;
}

const likelihood_family gaussian_family = {
    .name = "gaussian",
    .link = "identity",
    .parameter_count = 1,
    .terms = terms,
    .information = fisher,
    .terms_derivative = terms_derivative,
    .information_derivative = fisher_derivative,
};
