/* Passes over the rows that tell a search the scales of its data. */
#include "ffi/ffi.h"

#include "numeric/threads.h"

#include <math.h>

enum { KEY_BITS = 63, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, ROWS_AT_ONCE = 256 };

typedef struct {
  uint64_t key;
  int row;
} keyed_row;

static int bit_length(uint64_t value) {
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
}

/* Appends Morton's key to each row's: the `bits` of its cube's coordinates, interleaved. */
static void append_cubes(points x, int bits, keyed_row *rows) {
  double least[3], width = 1e-200;
  for (idx_t j = 0; j < x.columns; j++) {
    const double *column = x.x + j * x.n;
    double low = column[0], high = low;
    for (idx_t i = 0; i < x.n; i++) {
      low = column[i] < low ? column[i] : low;
      high = column[i] > high ? column[i] : high;
    }
    least[j] = low;
    width = fmax(width, high - low);
  }
  if (!isfinite(width)) host_fail("validation", "`x` is too large to be searched. Rescale it.");
  /* The odd scale keeps the points of a grid off the faces, where rounding would choose a side. */
  const double per_unit = ldexp(0.9871, bits) / width;
  for (idx_t i = 0; i < x.n; i++) {
    uint64_t key = 0;
    for (idx_t j = 0; j < x.columns; j++) {
      const uint64_t cube = (uint64_t)(int64_t)((x.x[i + j * x.n] - least[j]) * per_unit);
      key = x.columns == 1 ? cube : 2 * key;
      for (int bit = 0; x.columns > 1 && bit < bits; bit++)
        key |= (cube >> bit & 1) << x.columns * bit;
    }
    rows[i].key = rows[i].key << x.columns * bits | key;
  }
}

/* A radix sort, which returns whichever of its two arrays holds the result. */
static const keyed_row *sort_rows(idx_t n, int bits, keyed_row *rows, keyed_row *spare) {
  for (int shift = 0; shift < bits; shift += DIGIT_BITS) {
    idx_t start[DIGITS + 1] = {0};
    for (idx_t i = 0; i < n; i++) start[1 + (rows[i].key >> shift) % DIGITS]++;
    for (int digit = 0; digit < DIGITS; digit++) start[digit + 1] += start[digit];
    for (idx_t i = 0; i < n; i++) spare[start[(rows[i].key >> shift) % DIGITS]++] = rows[i];
    keyed_row *sorted = spare;
    spare = rows;
    rows = sorted;
  }
  return rows;
}

static const int *read_indices(SEXP x, idx_t length, int least, idx_t most) {
  bool sound = TYPEOF(x) == INTSXP && Rf_xlength(x) == length;
  const int *values = sound ? INTEGER(x) : NULL;
  for (idx_t i = 0; sound && i < length; i++) sound = values[i] >= least && values[i] <= most;
  if (!sound) host_fail("internal", "The cells of the rows are damaged.");
  return values;
}

static SEXP nested_cells(arena *memory, const SEXP *args) {
  const idx_t n = Rf_xlength(args[1]);
  const int *group = read_indices(args[1], n, 1, n), d = Rf_ncols(args[0]);
  if (n < 1 || d > 3) host_fail("internal", "Cells need rows, and at most three inputs.");
  const points x = {read_doubles(args[0], n * d, "x"), n, n, d};
  keyed_row *rows = arena_alloc(memory, 2 * n, sizeof *rows);
  uint64_t used = 0;
  for (int i = 0; i < n; i++) {
    rows[i] = (keyed_row){(uint64_t)group[i] - 1, i};
    used |= rows[i].key;
  }
  const int bits = d == 0 ? 0
                          : (int)idx_min(read_count(args[2], 0, KEY_BITS, "bits"),
                                         (KEY_BITS - 1 - bit_length(used)) / d);
  append_cubes(x, bits, rows);
  const keyed_row *sorted = sort_rows(n, bit_length(used) + d * bits, rows, rows + n);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"order", "gaps", ""}));
  int *order = INTEGER(SET_VECTOR_ELT(out, 0, Rf_allocVector(INTSXP, n)));
  int *gaps = INTEGER(SET_VECTOR_ELT(out, 1, Rf_allocVector(INTSXP, n - 1)));
  for (idx_t i = 0; i < n; i++) order[i] = sorted[i].row + 1;
  for (idx_t i = 0; i < n - 1; i++) {
    const int length = bit_length(sorted[i].key ^ sorted[i + 1].key);
    gaps[i] = length > d * bits ? KEY_BITS : d > 1 ? (length + d - 1) / d : length;
  }
  UNPROTECT(1);
  return out;
}

/* An `order` of the rows in which each group, and each cube of up to `bits` halvings within it, is
 * a run. Their `gaps` count the halvings that part two rows, and are KEY_BITS between groups. */
SEXP ffi_nested_cells(SEXP x, SEXP group, SEXP bits) {
  return with_arena(nested_cells, (SEXP[]){x, group, bits});
}

typedef struct {
  double count, mean, squares; /* the mean is measured from the first value */
  int gap;                     /* to the next row */
} cell;

/* Of squares about a cell's mean; and over its pairs of rows, of products and of their squares. */
enum { SQUARES, PRODUCTS, SQUARED_PRODUCTS, SUMS };

/* Adds to between[g] the sums between the cells that a gap of g parts. Cells are joined from the
 * smallest gap up, so those that still wait have ever smaller gaps. */
static void add_between(idx_t n, const double *values, const int *order, const int *gaps,
                        double between[][SUMS]) {
  cell waiting[KEY_BITS + 2];
  int depth = 0;
  for (idx_t i = 0; i < n; i++) {
    const double value = values[order[i] - 1];
    cell own = {1, value - values[0], value * value, i < n - 1 ? gaps[i] : KEY_BITS};
    while (depth > 0 && waiting[depth - 1].gap <= own.gap) {
      const cell before = waiting[--depth];
      const double difference = own.mean - before.mean;
      const double share = own.count / (own.count + before.count);
      double *sums = between[before.gap];
      sums[SQUARES] += before.count * share * difference * difference;
      sums[PRODUCTS] +=
          own.count * (own.mean + values[0]) * before.count * (before.mean + values[0]);
      sums[SQUARED_PRODUCTS] += own.squares * before.squares;
      own = (cell){own.count + before.count, before.mean + share * difference,
                   own.squares + before.squares, own.gap};
    }
    waiting[depth++] = own;
  }
}

/* The sums within cells, over all the columns of `values`, at each of several levels. A cell ends
 * after each row whose gap to the next is at least the level. */
SEXP ffi_sums_within(SEXP values, SEXP layout, SEXP levels) {
  const idx_t n = Rf_nrows(values), columns = Rf_ncols(values), count = Rf_xlength(levels);
  const double *v_values = read_doubles(values, n * columns, "values");
  const double *v_levels = read_doubles(levels, count, "levels");
  const int *order = read_indices(list_field(layout, "order"), n, 1, n);
  const int *gaps = read_indices(list_field(layout, "gaps"), n - 1, 0, KEY_BITS);
  double between[KEY_BITS + 1][SUMS] = {{0}};
  for (idx_t j = 0; j < columns; j++) add_between(n, v_values + j * n, order, gaps, between);
  SEXP out =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"squares", "products", "squared_products", ""}));
  for (int sum = 0; sum < SUMS; sum++) {
    double *within = REAL(SET_VECTOR_ELT(out, sum, Rf_allocVector(REALSXP, count)));
    for (idx_t k = 0; k < count; k++) {
      within[k] = 0;
      for (int gap = 0; gap <= KEY_BITS && gap < v_levels[k]; gap++) within[k] += between[gap][sum];
    }
  }
  UNPROTECT(1);
  return out;
}

VECTORIZED static double nearest_square(points x, const double *units, const double *group,
                                        idx_t probe, double least) {
  double nearest = INFINITY;
  for (idx_t first = 0; first < x.n; first += ROWS_AT_ONCE) {
    const idx_t count = idx_min(ROWS_AT_ONCE, x.n - first);
    double squares[ROWS_AT_ONCE] = {0}, nearer = 0;
    for (idx_t j = 0; j < x.columns; j++) {
      if (units[j] == 0) continue;
      const double *column = x.x + first + j * x.n, own = x.x[probe + j * x.n];
      const double scale = 1 / units[j];
      SIMD for (idx_t k = 0; k < count; k++) {
        const double apart = scale * (column[k] - own);
        squares[k] += apart * apart;
      }
    }
    /* Most blocks have no nearer row, which takes no branch to tell. */
    SIMD_SUM(nearer)
    for (idx_t k = 0; k < count; k++) nearer += squares[k] < nearest ? 1.0 : 0.0;
    for (idx_t k = 0, i = first; nearer > 0 && k < count; k++, i++)
      if (squares[k] < nearest && squares[k] >= least && i != probe &&
          (!group || group[i] == group[probe]))
        nearest = squares[k];
  }
  return nearest;
}

/* The squared distance from each of the rows `probes` to the nearest other row of its group, among
 * those for which it is at least `least`. It is infinite if there is none. Each column has
 * one of the `units`, or 0 if it does not count. */
SEXP ffi_nearest_squares(SEXP x, SEXP units, SEXP group, SEXP probes, SEXP least) {
  const points rows = view_points(x, "x"), v_units = view_points(units, "units");
  if (v_units.n != rows.columns) host_fail("internal", "Each column needs a unit.");
  const idx_t count = Rf_xlength(probes);
  const double *v_group = read_optional_doubles(group, rows.n, "group");
  const double *v_probes = read_doubles(probes, count, "probes");
  const double v_least = read_number(least, "least");
  SEXP out = PROTECT(Rf_allocVector(REALSXP, count));
  for (idx_t k = 0; k < count; k++) {
    if (v_probes[k] < 1 || v_probes[k] > (double)rows.n)
      host_fail("model_format", "A probe lies outside the rows of `x`.");
    REAL(out)[k] = nearest_square(rows, v_units.x, v_group, (idx_t)v_probes[k] - 1, v_least);
  }
  UNPROTECT(1);
  return out;
}
