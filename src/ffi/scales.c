/* Passes over the rows that tell a search the scales of its data. */
#include "ffi/ffi.h"

#include <math.h>

enum { MOST_GAP = 63 };

typedef struct {
  double count, mean, gap; /* the last is that to the next row */
} cell;

/* Adds to between[g] the sum of squares between the cells that a gap of g parts. Cells are joined
 * from the smallest gap up, so those that still wait have ever smaller gaps. */
static void add_between(idx_t n, const double *values, const double *gaps, double *between) {
  cell waiting[MOST_GAP + 2];
  int depth = 0;
  for (idx_t i = 0; i < n; i++) {
    cell own = {1, values[i], i < n - 1 ? gaps[i] : MOST_GAP};
    if (!(own.gap >= 0 && own.gap <= MOST_GAP && own.gap == (int)own.gap))
      host_fail("internal", "A gap between cells is out of range.");
    while (depth > 0 && waiting[depth - 1].gap <= own.gap) {
      const cell before = waiting[--depth];
      const double difference = own.mean - before.mean;
      const double share = own.count / (own.count + before.count);
      between[(int)before.gap] += before.count * share * difference * difference;
      own = (cell){own.count + before.count, before.mean + share * difference, own.gap};
    }
    waiting[depth++] = own;
  }
}

/* The sum of squares within cells of consecutive values, at each of several levels. A cell ends
 * after each row whose gap to the next is at least the level. */
SEXP ffi_squares_within(SEXP values, SEXP gaps, SEXP levels) {
  const idx_t n = Rf_xlength(values), count = Rf_xlength(levels);
  const double *v_levels = read_doubles(levels, count, "levels");
  double between[MOST_GAP + 1] = {0};
  add_between(n, read_doubles(values, n, "values"), read_doubles(gaps, n - 1, "gaps"), between);
  SEXP out = PROTECT(Rf_allocVector(REALSXP, count));
  for (idx_t k = 0; k < count; k++) {
    double within = 0;
    for (int gap = 0; gap <= MOST_GAP && gap < v_levels[k]; gap++) within += between[gap];
    REAL(out)[k] = within;
  }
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
