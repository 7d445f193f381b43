/* A link's inverse p is a distribution function: logistic, normal, or that of the logarithm of an
 * exponential variable. Binary, ordinal and censored responses all rest on these three. */
#ifndef LATENTGP_LINKS_H
#define LATENTGP_LINKS_H

#include "likelihood/likelihood.h"

struct binary_link {
  /* The terms of log p(f) for a success, or of log(1 - p(f)) for a failure. */
  log_terms (*outcome)(double f, bool success);
  /* Those of log p'(f). */
  log_terms (*slope)(double f);
  /* Optional, for links with p(-f) = 1 - p(f): the terms of the logarithm of the average of p. */
  log_terms (*average)(double mean, double variance);
  bool average_is_exact; /* so that it serves even if the user asks for Gauss-Hermite */
};

extern const binary_link logit_link, probit_link, cloglog_link;

/* The terms of log(p(upper) - p(lower)) as both ends move together. One end may be infinite. */
log_terms interval_terms(const binary_link *link, double lower, double upper);

/* The derivative of those terms (without `third`) as the finite `end` moves outward on its own. */
log_terms interval_widening(const binary_link *link, log_terms interval, double end);

#endif
