/* The steps by which R chooses the structure of a sparse approximation. Each takes a kernel and
 * points first. */
#include "ffi/sparse.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static kernel *read_request(arena *memory, const SEXP *args, points *x) {
  *x = read_points(args[1], -1, "x");
  if (x->n == 0) host_fail("model_format", "The model has no observations. Fit it again.");
  return read_kernel(memory, args[0], x->columns);
}

static SEXP embed_points(arena *memory, const SEXP *args) {
  points x;
  const kernel *k = read_request(memory, args, &x);
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, (int)x.n, kernel_embedding_size(k)));
  kernel_embed(memory, k, x, x, REAL(out));
  UNPROTECT(1);
  return out;
}

SEXP ffi_embed(SEXP spec, SEXP x) {
  return with_arena(embed_points, (SEXP[]){spec, x});
}

static SEXP pivot_rows(arena *memory, const SEXP *args) {
  points x;
  const kernel *k = read_request(memory, args, &x);
  const idx_t most = idx_min(x.n, read_count(args[2], 0, INT_MAX, "rank"));
  int32_t *chosen = arena_alloc(memory, most, sizeof *chosen);
  double share_left = 0;
  const idx_t count = choose_pivots(memory, k, x, read_optional_doubles(args[3], x.n, "importance"),
                                    most, chosen, &share_left);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"rows", "share_left", ""}));
  double *rows = set_new_vector(out, "rows", count);
  for (idx_t i = 0; i < count; i++) rows[i] = chosen[i] + 1;
  set_doubles(out, "share_left", 1, &share_left);
  UNPROTECT(1);
  return out;
}

SEXP ffi_pivots(SEXP spec, SEXP x, SEXP most, SEXP importance) {
  return with_arena(pivot_rows, (SEXP[]){spec, x, most, importance});
}

static SEXP find_cliques(arena *memory, const SEXP *args) {
  points x;
  const kernel *k = read_request(memory, args, &x);
  const int width = (int)idx_min(x.n, read_count(args[2], 0, MOST_NEIGHBOURS, "neighbors") + 1);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"order", "cliques", ""}));
  set_field(out, "order", Rf_allocVector(INTSXP, x.n));
  set_field(out, "cliques", Rf_allocMatrix(INTSXP, width, (int)x.n));
  int32_t *order = INTEGER(list_field(out, "order")), *member = INTEGER(list_field(out, "cliques"));
  if (width == 1) {
    for (int32_t i = 0; i < x.n; i++) order[i] = member[i] = i;
  } else {
    const int dims = kernel_embedding_size(k);
    double *space = embedded(memory, k, x, x), *ordered = arena_doubles(memory, x.n * dims);
    const points nudged = {space, x.n, x.n, dims};
    break_ties(x.n, dims, space);
    order_coarse_to_fine(memory, nudged, order);
    points_gather(nudged, x.n, order, ordered);
    condition_on_earlier(memory, x.n, dims, ordered, width, member);
  }
  UNPROTECT(1);
  return out;
}

SEXP ffi_cliques(SEXP spec, SEXP x, SEXP neighbours) {
  return with_arena(find_cliques, (SEXP[]){spec, x, neighbours});
}

/* The third argument is a structure that has places. */
static sparse *open_request(arena *memory, const SEXP *args, idx_t *rows) {
  points x;
  kernel *k = read_request(memory, args, &x);
  const sparse_structure structure = read_sparse_structure(memory, k, x, args[2]);
  if (!structure.place) host_fail("internal", "The sparse structure has no places.");
  *rows = x.n;
  return sparse_create(memory, k, x, structure);
}

static SEXP exact_places(arena *memory, const SEXP *args) {
  idx_t rows = 0;
  sparse *model = open_request(memory, args, &rows);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"place", "cost", ""}));
  set_field(out, "place", Rf_duplicate(list_field(args[2], "place")));
  const double cost =
      sparse_exact_places(model, read_number(args[3], "cost"), read_number(args[4], "entries"),
                          INTEGER(list_field(out, "place")));
  set_field(out, "cost", Rf_ScalarReal(cost));
  UNPROTECT(1);
  return out;
}

SEXP ffi_exact_places(SEXP spec, SEXP x, SEXP structure, SEXP good_enough, SEXP most) {
  return with_arena(exact_places, (SEXP[]){spec, x, structure, good_enough, most});
}

static void set_integers(SEXP list, const char *name, idx_t length, const int32_t *values) {
  set_field(list, name, Rf_allocVector(INTSXP, length));
  if (length > 0) memcpy(INTEGER(list_field(list, name)), values, (size_t)length * sizeof *values);
}

/* The `limits` are any `error` allowed, and the most `entries`. NULL if no threshold works. */
static SEXP find_fill(arena *memory, const SEXP *args) {
  idx_t rows = 0;
  sparse *model = open_request(memory, args, &rows);
  const idx_t count = Rf_xlength(args[4]);
  SEXP error = list_field(args[5], "error");
  const fill_request request = {count, read_doubles(args[4], count, "thresholds"),
                                Rf_isNull(error) ? INFINITY : read_number(error, "error"),
                                read_number(list_field(args[5], "entries"), "entries")};
  const chosen_fill chosen =
      sparse_choose_fill(model, read_doubles(args[3], rows, "weights"), request);
  if (!isfinite(chosen.fill.log_det)) return R_NilValue;
  SEXP out =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"counts", "partners", "threshold", "error", ""}));
  set_integers(out, "counts", Rf_xlength(list_field(args[2], "place")), chosen.fill.counts);
  set_integers(out, "partners", chosen.fill.total, chosen.fill.partners);
  set_field(out, "threshold", Rf_ScalarReal(chosen.threshold));
  set_field(out, "error", Rf_ScalarReal(chosen.error));
  UNPROTECT(1);
  return out;
}

SEXP ffi_threshold_fill(SEXP spec, SEXP x, SEXP structure, SEXP weights, SEXP thresholds,
                        SEXP limits) {
  return with_arena(find_fill, (SEXP[]){spec, x, structure, weights, thresholds, limits});
}
