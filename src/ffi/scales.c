/* Passes over the rows that tell a search the scales of its data. */
#include "ffi/ffi.h"

#include <math.h>

/* A cell ends after each row whose gap to the next is at least `level`. Values are measured from
 * the first of their cell, so that a tight cell loses nothing to cancellation. */
static double squares_within(idx_t n, const double *values, const double *gaps, double level) {
  double within = 0, sum = 0;
  for (idx_t i = 0, first = 0; i < n; i++) {
    const double offset = values[i] - values[first];
    sum += offset;
    within += offset * offset;
    if (i == n - 1 || gaps[i] >= level) {
      if (i > first) within -= sum * sum / (double)(i + 1 - first);
      sum = 0;
      first = i + 1;
    }
  }
  return within;
}

/* The sum of squares within cells of consecutive values, at each of several levels. */
SEXP ffi_squares_within(SEXP values, SEXP gaps, SEXP levels) {
  const idx_t n = Rf_xlength(values), count = Rf_xlength(levels);
  const double *v_values = read_doubles(values, n, "values");
  const double *v_gaps = read_doubles(gaps, n - 1, "gaps");
  const double *v_levels = read_doubles(levels, count, "levels");
  SEXP out = PROTECT(Rf_allocVector(REALSXP, count));
  for (idx_t k = 0; k < count; k++) REAL(out)[k] = squares_within(n, v_values, v_gaps, v_levels[k]);
  UNPROTECT(1);
  return out;
}

static double nearest_square(points x, const double *group, idx_t probe, double least) {
  double nearest = INFINITY;
  for (idx_t i = 0; i < x.n; i++) {
    double square = 0;
    for (idx_t j = 0; j < x.columns && square < nearest; j++) {
      const double difference = x.x[i + j * x.n] - x.x[probe + j * x.n];
      square += difference * difference;
    }
    if (square < nearest && square >= least && i != probe && (!group || group[i] == group[probe]))
      nearest = square;
  }
  return nearest;
}

/* The squared distance from each of the rows `probes` to the nearest other row of its group, among
 * those for which it is at least `least`. It is infinite if there is none. */
SEXP ffi_nearest_squares(SEXP x, SEXP group, SEXP probes, SEXP least) {
  const points rows = read_points(x, -1, "x");
  const idx_t count = Rf_xlength(probes);
  const double *v_group = read_optional_doubles(group, rows.n, "group");
  const double *v_probes = read_doubles(probes, count, "probes");
  const double v_least = read_number(least, "least");
  SEXP out = PROTECT(Rf_allocVector(REALSXP, count));
  for (idx_t k = 0; k < count; k++) {
    if (v_probes[k] < 1 || v_probes[k] > (double)rows.n)
      host_fail("model_format", "A probe lies outside the rows of `x`.");
    REAL(out)[k] = nearest_square(rows, v_group, (idx_t)v_probes[k] - 1, v_least);
  }
  UNPROTECT(1);
  return out;
}
