/* The average of the logistic function under a normal distribution. Every logit prediction needs
 * it, so it has a method of its own, some twenty times faster than general quadrature. */
#ifndef LATENTGP_LOGISTIC_NORMAL_H
#define LATENTGP_LOGISTIC_NORMAL_H

#include "numeric/special.h"

/* Call this first, outside parallel regions. */
void logistic_normal_prepare(void);

/* The logarithm of the average, to about 1e-11, and its first two derivatives in the mean. */
log_terms log_logistic_normal(double mean, double variance);

#endif
