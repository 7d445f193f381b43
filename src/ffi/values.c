/* Reading R values with every type and length checked, and filling result lists. */
#include "ffi/ffi.h"
#include "numeric/linalg.h"
#include "numeric/threads.h"

#include <math.h>
#include <string.h>

__attribute__((noreturn)) static void refuse(const char *name, const char *expected) {
  host_fail("model_format",
            "`%s` is not %s, so the object that holds it is damaged. Create that object again.",
            name, expected);
}

static idx_t field_position(SEXP list, const char *name) {
  if (TYPEOF(list) != VECSXP) return -1;
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  if (TYPEOF(names) != STRSXP) return -1;
  const SEXP *strings = STRING_PTR_RO(names);
  for (idx_t i = 0, count = Rf_xlength(names); i < count; i++) {
    const char *own = CHAR(strings[i]);
    if (own[0] == name[0] && strcmp(own, name) == 0) return i;
  }
  return -1;
}

SEXP list_field(SEXP list, const char *name) {
  const idx_t position = field_position(list, name);
  return position < 0 ? R_NilValue : VECTOR_ELT(list, position);
}

/* Zero times an infinity or NaN is NaN, which takes no branch to find. */
VECTORIZED static double sum_of_zeros(idx_t n, const double *values) {
  double sum = 0;
  SIMD_SUM(sum)
  for (idx_t i = 0; i < n; i++) sum += 0 * values[i];
  return sum;
}

bool are_finite(idx_t n, const double *values) {
  return sum_of_zeros(n, values) == 0;
}

const double *read_doubles(SEXP x, idx_t length, const char *name) {
  if (TYPEOF(x) != REALSXP || Rf_xlength(x) != length)
    refuse(name, "a vector of doubles of the expected length");
  const double *values = REAL_RO(x);
  if (!are_finite(length, values)) refuse(name, "finite");
  return values;
}

const double *read_optional_doubles(SEXP x, idx_t length, const char *name) {
  return Rf_isNull(x) ? NULL : read_doubles(x, length, name);
}

double read_number(SEXP x, const char *name) {
  if (!Rf_isNumeric(x) || Rf_xlength(x) != 1 || !isfinite(Rf_asReal(x)))
    refuse(name, "one finite number");
  return Rf_asReal(x);
}

int read_count(SEXP x, int least, int most, const char *name) {
  const double value = read_number(x, name);
  if (value < least || value > most || value != floor(value))
    refuse(name, "a whole number in its allowed range");
  return (int)value;
}

bool read_flag(SEXP x, const char *name) {
  if (TYPEOF(x) != LGLSXP || Rf_xlength(x) != 1 || LOGICAL_RO(x)[0] == NA_LOGICAL)
    refuse(name, "TRUE or FALSE");
  return LOGICAL_RO(x)[0] != 0;
}

const char *read_string(SEXP x, const char *name) {
  if (TYPEOF(x) != STRSXP || Rf_xlength(x) != 1) refuse(name, "one string");
  return CHAR(STRING_ELT(x, 0));
}

points read_points(SEXP x, int columns, const char *name) {
  if (!Rf_isMatrix(x) || (columns >= 0 && Rf_ncols(x) != columns))
    refuse(name, "a matrix with the expected number of columns");
  const idx_t n = Rf_nrows(x);
  return (points){read_doubles(x, n * Rf_ncols(x), name), n, n, Rf_ncols(x)};
}

points view_points(SEXP x, const char *name) {
  if (TYPEOF(x) != REALSXP) refuse(name, "a vector or a matrix of doubles");
  const idx_t n = Rf_isMatrix(x) ? Rf_nrows(x) : Rf_xlength(x);
  return (points){REAL_RO(x), n, n, Rf_isMatrix(x) ? Rf_ncols(x) : 1};
}

void set_field(SEXP list, const char *name, SEXP value) {
  PROTECT(value);
  SET_VECTOR_ELT(list, field_position(list, name), value);
  UNPROTECT(1);
}

double *set_new_vector(SEXP list, const char *name, idx_t length) {
  set_field(list, name, Rf_allocVector(REALSXP, length));
  return REAL(list_field(list, name));
}

SEXP new_matrix(idx_t rows, idx_t columns) {
  SEXP out = Rf_allocMatrix(REALSXP, (int)rows, (int)columns);
  advise_large_block(REAL(out), (size_t)(rows * columns) * sizeof(double));
  return out;
}

double *set_new_matrix(SEXP list, const char *name, idx_t rows, idx_t columns) {
  set_field(list, name, new_matrix(rows, columns));
  return REAL(list_field(list, name));
}

void set_doubles(SEXP list, const char *name, idx_t length, const double *values) {
  vec_copy(length, values, set_new_vector(list, name, length));
}
