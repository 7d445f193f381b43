/* A likelihood whose parameters differ from row to row. The logarithm of each is that of `centre`
 * plus a linear predictor, whose coefficients are further parameters of the likelihood. */
#ifndef LATENTGP_REGRESSION_H
#define LATENTGP_REGRESSION_H

#include "likelihood/likelihood.h"

typedef struct {
  likelihood centre;
  /* The first `coefficients` of the `columns` of the design have a coefficient, and the others are
   * offsets. Without columns, every row has the likelihood `centre`. */
  int columns, coefficients;
  idx_t n;
  const double *design; /* n x columns */
  int *target;          /* per column: the parameter of `centre` that it acts on */
  double *coefficient;
} likelihood_regression;

/* Takes the parameters of `centre`, and then the exponential of each coefficient. */
void regression_set_parameters(likelihood_regression *self, const double *values);

/* Writes row i's likelihood to `out`, and returns that. */
const likelihood *fill_row_likelihood(const likelihood_regression *self, idx_t i, likelihood *out);

static inline const likelihood *row_likelihood(const likelihood_regression *self, idx_t i,
                                               likelihood *spare) {
  return self->columns > 0 ? fill_row_likelihood(self, i, spare) : &self->centre;
}

#endif
