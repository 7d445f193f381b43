#include "likelihood/regression.h"

void regression_set_parameters(likelihood_regression *self, const double *values) {
  const int count = self->centre.parameter_count;
  self->centre = make_likelihood(self->centre.family, count, values);
  for (int k = 0; k < self->coefficients; k++) self->coefficient[k] = log(values[count + k]);
}

const likelihood *fill_row_likelihood(const likelihood_regression *self, idx_t i, likelihood *out) {
  const likelihood *centre = &self->centre;
  out->family = centre->family;
  out->parameter_count = centre->parameter_count;
  for (int j = 0; j < centre->parameter_count; j++) {
    double shift = 0;
    for (int k = 0; k < self->columns; k++)
      if (self->target[k] == j)
        shift +=
            self->design[i + k * self->n] * (k < self->coefficients ? self->coefficient[k] : 1);
    /* A wild step of a search must not take a parameter to zero or infinity. */
    shift = fmax(-NEGLIGIBLE_LOG, fmin(shift, NEGLIGIBLE_LOG));
    out->log_parameter[j] = centre->log_parameter[j] + shift;
    out->parameter[j] = centre->parameter[j] * exp(shift);
  }
  if (out->family->derive) out->family->derive(out);
  return out;
}
