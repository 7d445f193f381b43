/* Grades 1, 2, ..., with P(y <= k) = p(threshold k - f) for an inverse link p. The first threshold
 * is 0, and the parameters are the gaps from each threshold to the next. */
#include "likelihood/families.h"
#include "likelihood/links.h"

static void derive(likelihood *lik) {
  for (int j = 0; j < lik->parameter_count; j++)
    lik->derived[j + 1] = lik->derived[j] + lik->parameter[j];
}

static int grade_count(const likelihood *lik) {
  return lik->parameter_count + 2;
}

/* The threshold above a grade, which may be any number. */
static double threshold(const likelihood *lik, double grade) {
  if (!(grade >= 1)) return -INFINITY;
  return grade < grade_count(lik) ? lik->derived[(int)grade - 1] : INFINITY;
}

/* With derivatives in -f. */
static log_terms grade_interval(const likelihood *lik, double grade, double f) {
  return interval_terms(lik->family->binary_link, threshold(lik, grade - 1) - f,
                        threshold(lik, grade) - f);
}

static log_terms reflected(log_terms t) {
  return (log_terms){t.value, -t.first, t.second, -t.third};
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  return reflected(grade_interval(lik, at->y, f));
}

/* A gap widens its own grade, and shifts all the grades above it. */
static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  const int widened = which + 2;
  if (at->y < widened) return (log_terms){0, 0, 0, 0};
  const log_terms t = grade_interval(lik, at->y, f);
  const log_terms d =
      at->y > widened ? differentiated_terms(t)
                      : interval_widening(lik->family->binary_link, t, threshold(lik, at->y) - f);
  return reflected(scaled_terms(lik->parameter[which], d));
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  (void)at;
  information sum = {0, 0};
  for (int grade = 1; grade <= grade_count(lik); grade++) {
    const log_terms t = terms(lik, &(observation){.y = grade}, f);
    const double mass = exp(t.value);
    sum.value -= mass * t.second;
    sum.slope -= mass * (t.third + t.first * t.second);
  }
  return sum;
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  (void)at;
  double sum = 0;
  for (int grade = which + 2; grade <= grade_count(lik); grade++) {
    const observation outcome = {.y = grade};
    const log_terms t = terms(lik, &outcome, f), d = terms_derivative(lik, &outcome, f, which);
    sum -= exp(t.value) * (d.second + d.value * t.second);
  }
  return sum;
}

static double cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  (void)extent;
  const double end = threshold(lik, y);
  if (isinf(end)) return end > 0;
  return exp(lik->family->binary_link->average(end - f.mean, f.variance).value);
}

/* Of the number of the grade. */
static response_moments moments(const likelihood *lik, double extent, latent_normal f) {
  double mean = 1, square = 1;
  for (int grade = 1; grade < grade_count(lik); grade++) {
    const double above = 1 - cdf(lik, grade, extent, f);
    mean += above;
    square += (2 * grade + 1) * above;
  }
  return (response_moments){mean, fmax(0, square - mean * mean), 0};
}

static bool quantiles(const likelihood *lik, double extent, latent_normal f, int count,
                      const double *probabilities, double *out) {
  int grade = 1;
  for (int j = 0; j < count; j++) {
    while (cdf(lik, grade, extent, f) < probabilities[j]) grade++;
    out[j] = grade;
  }
  return true;
}

#define FAMILY(function)                                                                           \
  {                                                                                                \
    .name = "ordinal", .link = #function, .binary_link = &function##_link,                         \
    .parameter_count = ANY_PARAMETER_COUNT, .support = SUPPORT_COUNTS, .derive = derive,           \
    .terms = terms, .information = fisher, .terms_derivative = terms_derivative,                   \
    .information_derivative = fisher_derivative, .moments = moments, .cdf = cdf,                   \
    .quantiles = quantiles                                                                         \
  }
const likelihood_family ordinal_logit_family = FAMILY(logit);
const likelihood_family ordinal_probit_family = FAMILY(probit);
