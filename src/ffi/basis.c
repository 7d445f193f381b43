/* The basis of a mean: finding its sparse rows, and multiplying by it. */
#include "ffi/basis.h"

#include <string.h>

static void require(bool sound) {
  if (!sound) host_fail("model_format", "The basis of the mean is damaged. Fit the model again.");
}

static basis_matrix read_sparse_rows(SEXP sparse, idx_t p) {
  const points value = view_points(list_field(sparse, "value"), "basis");
  SEXP column = list_field(sparse, "column");
  const idx_t entries = value.n * value.columns;
  require(TYPEOF(column) == INTSXP && Rf_xlength(column) == entries && value.columns > 0);
  const int32_t *columns = INTEGER_RO(column);
  bool sound = true;
  for (idx_t e = 0; e < entries; e++) sound &= columns[e] >= 0 && columns[e] < p;
  require(sound);
  return (basis_matrix){value.n, p, .width = value.columns, .column = columns, .value = value.x};
}

basis_matrix read_basis(SEXP columns, SEXP sparse) {
  if (Rf_isNull(sparse)) {
    const points u = view_points(columns, "basis");
    return (basis_matrix){u.n, u.columns, .u = u.x};
  }
  const points root = read_points(list_field(sparse, "root"), -1, "basis");
  require(root.n == root.columns);
  basis_matrix out = read_sparse_rows(sparse, root.n);
  out.root = (cholesky_factor){root.x, root.n, true};
  if (Rf_isNull(columns)) return out;
  const points u = view_points(columns, "basis");
  require(u.n == out.n && u.columns == out.p);
  out.u = u.x;
  return out;
}

/* Flags the columns that count as full, and returns the most entries in a row, or more than `most`
 * as soon as that is certain. */
static int count_entries(points h, int constant, int most, int *full, int *entries) {
  idx_t total = 0;
  int n_full = 0, width = 0;
  memset(entries, 0, (size_t)h.n * sizeof *entries);
  for (int j = 0; j < h.columns; j++) {
    const double *own = h.x + j * h.n;
    idx_t count = 0;
    for (idx_t i = 0; i < h.n; i++) count += own[i] != 0;
    full[j] = j < constant || 2 * count > h.n;
    n_full += full[j];
    total += full[j] ? h.n : count;
    if (total > most * h.n) return most + 1;
    for (idx_t i = 0; !full[j] && i < h.n; i++) entries[i] += own[i] != 0;
    host_check_interrupt();
  }
  for (idx_t i = 0; i < h.n; i++) width = entries[i] > width ? entries[i] : width;
  return n_full + width;
}

static SEXP sparse_rows(arena *memory, const SEXP *args) {
  const points h = view_points(args[0], "basis");
  const int constant = read_count(args[1], 1, h.columns, "basis");
  const double *moves = read_doubles(args[2], h.columns, "basis");
  const int most = read_count(args[3], 0, h.columns, "basis");
  int *full = arena_alloc(memory, h.columns + h.n, sizeof *full), *entries = full + h.columns;
  const int width = count_entries(h, constant - 1, most, full, entries);
  if (width == 0 || width > most) return R_NilValue;
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"column", "value", "moves", ""}));
  set_field(out, "column", Rf_allocMatrix(INTSXP, (int)h.n, width));
  int *column = memset(INTEGER(list_field(out, "column")), 0, (size_t)(h.n * width) * sizeof(int));
  double *value = set_new_matrix(out, "value", h.n, width);
  double *left = set_new_vector(out, "moves", h.columns);
  vec_zero(h.n * width, value);
  memset(entries, 0, (size_t)h.n * sizeof *entries);
  for (int j = 0; j < h.columns; j++) {
    const double *own = h.x + j * h.n, *level = h.x + (constant - 1) * h.n;
    left[j] = full[j] ? 0 : moves[j];
    for (idx_t i = 0; i < h.n; i++) {
      if (!full[j] && own[i] == 0) continue;
      const idx_t e = i + entries[i]++ * h.n;
      column[e] = j;
      value[e] = full[j] ? own[i] + moves[j] * level[i] : own[i];
    }
    host_check_interrupt();
  }
  UNPROTECT(1);
  return out;
}

/* The `column` and `value` of each row's entries, or NULL if some row has more than `most`. Full
 * columns gain their `moves` times the column `constant`; the result's `moves` are those not made.
 */
SEXP ffi_sparse_rows(SEXP basis, SEXP constant, SEXP moves, SEXP most) {
  return with_arena(sparse_rows, (SEXP[]){basis, constant, moves, most});
}

/* C'C, for p columns. */
SEXP ffi_sparse_rows_square(SEXP sparse, SEXP p) {
  configure_threads();
  const basis_matrix basis = read_sparse_rows(sparse, read_count(p, 1, INT32_MAX, "basis"));
  SEXP out = PROTECT(new_matrix(basis.p, basis.p));
  sparse_rows_square(&basis, NULL, REAL(out));
  UNPROTECT(1);
  return out;
}

static SEXP basis_product(arena *memory, const SEXP *args) {
  const basis_matrix basis = read_basis(args[0], args[1]);
  const points x = view_points(args[2], "coefficients");
  const bool transposed = read_flag(args[3], "transposed");
  const idx_t rows = transposed ? basis.p : basis.n;
  require(x.n == (transposed ? basis.n : basis.p));
  SEXP out = PROTECT(new_matrix(rows, x.columns));
  if (!Rf_isMatrix(args[2])) Rf_setAttrib(out, R_DimSymbol, R_NilValue);
  vec_zero(rows * x.columns, REAL(out));
  if (transposed)
    basis_add_transposed(memory, &basis, x.columns, 1, x.x, x.n, REAL(out), rows);
  else
    basis_add(memory, &basis, x.columns, 1, x.x, REAL(out), rows);
  UNPROTECT(1);
  return out;
}

/* U x, or U'x if `transposed`; a vector for a vector. */
SEXP ffi_basis_product(SEXP columns, SEXP sparse, SEXP x, SEXP transposed) {
  return with_arena(basis_product, (SEXP[]){columns, sparse, x, transposed});
}
