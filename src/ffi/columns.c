/* Passes over the columns of matrices that may fill much of the memory, where R would copy them. */
#include "ffi/ffi.h"

#include "numeric/linalg.h"
#include "numeric/threads.h"

#include <limits.h>
#include <math.h>

/* A column of `x`, by R's number for it. */
static const double *read_column(points x, double number) {
  if (!(number >= 1 && number <= x.columns))
    host_fail("model_format", "A column lies outside `x`. Fit the model again.");
  return x.x + ((idx_t)number - 1) * x.n;
}

/* x[, columns, drop = FALSE], without names. */
SEXP ffi_pick_columns(SEXP x, SEXP columns) {
  const points from = view_points(x, "x");
  const idx_t count = Rf_xlength(columns);
  const double *numbers = read_doubles(columns, count, "columns");
  SEXP out = PROTECT(new_matrix(from.n, count));
  for (idx_t j = 0; j < count; j++)
    vec_copy(from.n, read_column(from, numbers[j]), REAL(out) + j * from.n);
  UNPROTECT(1);
  return out;
}

/* cbind() of a list of doubles with this many rows, without names. */
SEXP ffi_bind_columns(SEXP parts, SEXP rows) {
  const idx_t n = read_count(rows, 1, INT_MAX, "rows");
  if (TYPEOF(parts) != VECSXP) host_fail("internal", "Only a list can be bound.");
  idx_t columns = 0;
  for (idx_t k = 0; k < Rf_xlength(parts); k++) {
    const points part = view_points(VECTOR_ELT(parts, k), "x");
    if (part.n != n) host_fail("model_format", "The inputs differ in length. Fit the model again.");
    columns += part.columns;
  }
  SEXP out = PROTECT(new_matrix(n, columns));
  double *next = REAL(out);
  for (idx_t k = 0; k < Rf_xlength(parts); k++) {
    const points part = view_points(VECTOR_ELT(parts, k), "x");
    vec_copy(n * part.columns, part.x, next);
    next += n * part.columns;
  }
  UNPROTECT(1);
  return out;
}

typedef struct {
  double least, most, mean, sd;
} column_summary;

/* Sums are in a unit near the largest value, whose own square might overflow. */
VECTORIZED static column_summary summarize(idx_t n, const double *x) {
  double least = x[0], most = x[0], sum = 0, squares = 0;
  for (idx_t i = 0; i < n; i++) {
    least = x[i] < least ? x[i] : least;
    most = x[i] > most ? x[i] : most;
  }
  if (least == most) return (column_summary){least, most, least, 0};
  const double scale = exp2(-fmax(logb(fmax(-least, most)), -1000)), first = scale * x[0];
  SIMD_SUM(sum)
  for (idx_t i = 0; i < n; i++) sum += scale * x[i] - first;
  const double mean = first + sum / (double)n;
  SIMD_SUM(squares)
  for (idx_t i = 0; i < n; i++) squares += (scale * x[i] - mean) * (scale * x[i] - mean);
  return (column_summary){least, most, mean / scale, sqrt(squares / (double)n) / scale};
}

/* The `least`, `most`, `mean` and `sd` (with divisor n) of some columns. */
SEXP ffi_column_summaries(SEXP x, SEXP columns) {
  const points from = view_points(x, "x");
  const idx_t count = Rf_xlength(columns);
  const double *numbers = read_doubles(columns, count, "columns");
  if (from.n == 0) host_fail("model_format", "The model has no observations. Fit it again.");
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"least", "most", "mean", "sd", ""}));
  double *least = set_new_vector(out, "least", count), *most = set_new_vector(out, "most", count);
  double *mean = set_new_vector(out, "mean", count), *sd = set_new_vector(out, "sd", count);
  for (idx_t j = 0; j < count; j++) {
    const column_summary own = summarize(from.n, read_column(from, numbers[j]));
    least[j] = own.least;
    most[j] = own.most;
    mean[j] = own.mean;
    sd[j] = own.sd;
    host_check_interrupt();
  }
  UNPROTECT(1);
  return out;
}

/* floor((x[, column] - origin) / step) + 1, as integers. */
SEXP ffi_column_intervals(SEXP x, SEXP column, SEXP origin, SEXP step) {
  const points from = view_points(x, "x");
  const double *values = read_column(from, read_number(column, "column"));
  const double v_origin = read_number(origin, "origin"), v_step = read_number(step, "step");
  SEXP out = PROTECT(Rf_allocVector(INTSXP, from.n));
  int *interval = INTEGER(out);
  for (idx_t i = 0; i < from.n; i++) {
    const double steps = (values[i] - v_origin) / v_step;
    if (!(fabs(steps) < INT_MAX - 1)) host_fail("internal", "A row lies far from all knots.");
    interval[i] = (int)steps + (steps >= (int)steps);
  }
  UNPROTECT(1);
  return out;
}
