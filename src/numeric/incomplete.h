/* Incomplete gamma and beta functions. Rmath's can warn, which a worker thread must never do. */
#ifndef LATENTGP_INCOMPLETE_H
#define LATENTGP_INCOMPLETE_H

/* P(X <= x) for a gamma variable of positive shape and unit scale, to about 1e-12. */
double gamma_cdf(double shape, double x);

/* That over x^shape e^-x / Gamma(shape + 1), for an x that is not far above the shape. */
double gamma_series(double shape, double x);

/* The beta distribution function at x, over x^a (1 - x)^b / (a B(a, b)). It converges quickly for
 * x < (a + 1) / (a + b + 2); elsewhere, exchange the two tails. */
double beta_fraction(double a, double b, double x);

#endif
