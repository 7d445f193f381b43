/* Quick tests that clear most arguments, so that the checks in R seldom have work to do. */
#include "ffi/ffi.h"

#include <math.h>
#include <string.h>

static bool has_length(SEXP x, SEXP lengths) {
  const idx_t n = Rf_xlength(x);
  if (Rf_isNull(lengths)) return n > 0;
  for (idx_t k = 0; Rf_isNumeric(lengths) && k < Rf_xlength(lengths); k++) {
    const double length = Rf_isReal(lengths) ? REAL_RO(lengths)[k] : INTEGER_RO(lengths)[k];
    if (length == (double)n) return true;
  }
  return false;
}

/* Whether x is finite doubles without a class, of a `sign` as check_numbers() names it, and of one
 * of the `lengths`. If that is NULL, any length but 0 will do. */
SEXP ffi_are_numbers(SEXP x, SEXP lengths, SEXP sign) {
  if (TYPEOF(x) != REALSXP || Rf_isObject(x) || !has_length(x, lengths))
    return Rf_ScalarLogical(false);
  const idx_t n = Rf_xlength(x);
  const char *wanted = read_string(sign, "sign");
  const bool any = strcmp(wanted, "any") == 0, zero = strcmp(wanted, "non-negative") == 0;
  const double *values = REAL_RO(x);
  bool sound = are_finite(n, values);
  for (idx_t i = 0; !any && i < n; i++) sound &= values[i] > 0 || (zero && values[i] == 0);
  return Rf_ScalarLogical(sound);
}

/* Whether x is a list of one of the package's `classes`, which are named without their prefix. */
SEXP ffi_has_class(SEXP x, SEXP classes) {
  char name[64] = "gaussianprocesses_";
  const size_t prefix = strlen(name);
  bool found = false;
  for (idx_t k = 0; TYPEOF(x) == VECSXP && !found && k < Rf_xlength(classes); k++) {
    strncpy(name + prefix, CHAR(STRING_ELT(classes, k)), sizeof name - prefix - 1);
    found = Rf_inherits(x, name);
  }
  return Rf_ScalarLogical(found);
}

/* The `schema_version` of a list that this package saved, or 0. */
SEXP ffi_format_version(SEXP model) {
  SEXP package = list_field(model, "package"), version = list_field(model, "schema_version");
  const bool marked = TYPEOF(package) == STRSXP && Rf_xlength(package) == 1 &&
                      strcmp(CHAR(STRING_ELT(package, 0)), "latentgp") == 0 &&
                      TYPEOF(version) == INTSXP && Rf_xlength(version) == 1 &&
                      !Rf_isObject(version) && INTEGER_RO(version)[0] > 0;
  return Rf_ScalarInteger(marked ? INTEGER_RO(version)[0] : 0);
}

/* Doubles that share all but their last 16 bits form a cell, whose relative width is at least
 * 7e-12. Two within 3e-12 of each other share a cell, or do so once the cells move by half. */
enum { CELL_BITS = 16 };

typedef struct {
  uint64_t *slots, shift; /* a slot holds the shifted bits of a value, or 0 */
  int bits;
} cell_table;

/* Enters the values, and tells whether one meets a different value in its cell. */
static bool meets_another(cell_table table, idx_t n, const double *values) {
  const uint64_t last = (UINT64_C(1) << table.bits) - 1;
  for (idx_t i = 0; i < n; i++) {
    uint64_t own;
    memcpy(&own, values + i, sizeof own);
    own += table.shift;
    const uint64_t cell = own >> CELL_BITS;
    uint64_t at = cell * UINT64_C(0x9E3779B97F4A7C15) >> (64 - table.bits); /* Fibonacci hashing */
    while (table.slots[at] != 0 && table.slots[at] >> CELL_BITS != cell) at = (at + 1) & last;
    if (table.slots[at] != 0 && table.slots[at] != own) return true;
    table.slots[at] = own;
  }
  return false;
}

/* For each column of x, with that of `more` below it unless that is NULL: false if no two different
 * values are within 3e-12 of each other, relative to their size. */
SEXP ffi_may_hold_rounding(SEXP x, SEXP more) {
  const points first = read_points(x, -1, "x");
  const points second =
      Rf_isNull(more) ? (points){.x = first.x} : read_points(more, first.columns, "x");
  cell_table table = {.bits = 1};
  while ((idx_t)1 << table.bits < 2 * (first.n + second.n)) table.bits++;
  table.slots = (uint64_t *)R_alloc((size_t)1 << table.bits, sizeof(uint64_t));
  SEXP out = PROTECT(Rf_allocVector(LGLSXP, first.columns));
  for (idx_t j = 0; j < first.columns; j++) {
    bool found = false;
    for (uint64_t half = 0; half < 2 && !found; half++) {
      table.shift = half << (CELL_BITS - 1);
      memset(table.slots, 0, sizeof(uint64_t) << table.bits);
      found = meets_another(table, first.n, first.x + j * first.n) ||
              meets_another(table, second.n, second.x + j * second.n);
    }
    LOGICAL(out)[j] = found;
    host_check_interrupt();
  }
  UNPROTECT(1);
  return out;
}
