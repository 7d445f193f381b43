/* Factorizations outside a session. */
#include "ffi/session.h"

#include "numeric/linalg.h"
#include "numeric/triangle.h"

/* Puts a copy of a square matrix in the field "factor", and returns its order. */
static idx_t copy_square(SEXP matrix, SEXP out) {
  const idx_t n = read_points(matrix, -1, "covariance").n;
  const double *values = read_doubles(matrix, n * n, "covariance");
  vec_copy(n * n, values, set_new_matrix(out, "factor", n, n));
  return n;
}

static SEXP factorize(arena *memory, const SEXP *args) {
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"factor", "jitter", ""}));
  const idx_t n = copy_square(args[0], out);
  double *factor = REAL(list_field(out, "factor")), *diagonal = arena_doubles(memory, n);
  mat_copy(1, n, factor, n + 1, diagonal, 1);
  const jitter_used used =
      cholesky_with_jitter(n, factor, NULL, diagonal, read_jitter_policy(args[1]));
  triangle_flip_up(n, factor);
  set_field(out, "jitter", jitter_list(used));
  UNPROTECT(1);
  return out;
}

/* The upper factor of a symmetric matrix, under the jitter policy. */
SEXP ffi_cholesky(SEXP matrix, SEXP policy) {
  return with_arena(factorize, (SEXP[]){matrix, policy});
}

static SEXP add_columns(arena *memory, const SEXP *args) {
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"factor", ""}));
  const idx_t n = copy_square(args[0], out), k = read_points(args[1], -1, "columns").columns;
  cholesky_add_columns(memory, n, REAL(list_field(out, "factor")), k,
                       read_doubles(args[1], n * k, "columns"));
  UNPROTECT(1);
  return list_field(out, "factor");
}

/* The upper factor of R'R + V V'. */
SEXP ffi_cholesky_add_columns(SEXP factor, SEXP columns) {
  return with_arena(add_columns, (SEXP[]){factor, columns});
}
