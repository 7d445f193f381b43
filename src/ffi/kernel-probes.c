/* Direct access, for tests, to the parts of the kernel layer that only C code calls. */
#include "ffi/ffi.h"
#include "numeric/vector-math.h"

#include <limits.h>

static double *set_zeros(SEXP list, const char *name, idx_t rows, idx_t columns) {
  return memset(set_new_matrix(list, name, rows, columns), 0,
                (size_t)(rows * columns) * sizeof(double));
}

/* `rows` (in order) and `partners` number the points from 1. */
static pair_list read_pairs(arena *memory, SEXP rows, SEXP partners, idx_t n) {
  const idx_t count = Rf_xlength(rows);
  const double *row = read_doubles(rows, count, "rows"),
               *other = read_doubles(partners, count, "partners");
  idx_t *start = arena_alloc(memory, n + 1, sizeof *start);
  int32_t *partner = arena_alloc(memory, count, sizeof *partner);
  for (idx_t k = 0; k < count; k++) {
    if (row[k] < (k > 0 ? row[k - 1] : 1) || other[k] < 1 || fmax(row[k], other[k]) > (double)n)
      host_fail("validation", "Pairs must number the points, and be in order of row.");
    partner[k] = (int32_t)other[k] - 1;
  }
  for (idx_t i = 0, k = 0; i <= n; i++) {
    while (k < count && row[k] <= (double)i) k++;
    start[i] = k;
  }
  return (pair_list){n, start, partner};
}

/* Applies the request's `values` to the whole only after taking the view of its `terms`. */
static const kernel *read_view(arena *memory, SEXP spec, SEXP request, int columns) {
  kernel *whole = read_kernel(memory, spec, columns);
  const int count = kernel_term_count(whole);
  const double *terms = read_optional_doubles(list_field(request, "terms"), count, "terms");
  const double *values =
      read_optional_doubles(list_field(request, "values"), kernel_parameter_count(whole), "values");
  bool *chosen = arena_alloc(memory, count, sizeof *chosen);
  for (int t = 0; t < count; t++) chosen[t] = !terms || terms[t] != 0;
  const kernel *view = kernel_terms(memory, whole, chosen);
  for (int p = 0; values && p < kernel_parameter_count(whole); p++)
    if (kernel_parameter_is_positive(whole, p) && values[p] <= 0)
      host_fail("validation", "Value %d must be positive.", p + 1);
  if (values) kernel_set_parameters(whole, values);
  return view;
}

static SEXP traverse_all(arena *memory, const SEXP *args) {
  const char *fields[] = {"upper",    "cross",     "pairs", "by_upper", "by_cross", "by_pairs",
                          "products", "embedding", "reads", "values",   ""};
  SEXP request = args[1];
  const points x = read_points(list_field(request, "x"), -1, "x");
  const points y = read_points(list_field(request, "y"), x.columns, "y");
  const pair_list pairs =
      read_pairs(memory, list_field(request, "rows"), list_field(request, "partners"), x.n);
  const idx_t listed = pairs.start[x.n];
  const double *upper = read_doubles(list_field(request, "upper"), x.n * x.n, "upper");
  const double *cross = read_doubles(list_field(request, "cross"), x.n * y.n, "cross");
  const double *by_pair = read_doubles(list_field(request, "pairs"), listed, "pairs");
  const double *v = read_doubles(list_field(request, "v"), x.n, "v");
  const kernel *k = read_view(memory, args[0], request, x.columns);
  const int count = kernel_parameter_count(k);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, fields));
  kernel_fill_upper(memory, k, x, set_zeros(out, "upper", x.n, x.n));
  kernel_fill_cross(memory, k, x, y, set_new_matrix(out, "cross", x.n, y.n));
  kernel_fill_pairs(memory, k, x, pairs, set_new_vector(out, "pairs", listed));
  kernel_contract_upper(memory, k, x, upper, set_zeros(out, "by_upper", count, 1));
  kernel_contract_cross(memory, k, x, y, cross, set_zeros(out, "by_cross", count, 1));
  kernel_contract_pairs(memory, k, x, pairs, by_pair, set_zeros(out, "by_pairs", count, 1));
  kernel_derivative_products(memory, k, x, v, set_new_matrix(out, "products", x.n, count));
  kernel_embed(memory, k, x, y, set_new_matrix(out, "embedding", y.n, kernel_embedding_size(k)));
  kernel_get_parameters(k, set_new_vector(out, "values", count));
  double *reads = set_new_vector(out, "reads", x.columns);
  for (int c = 0; c < x.columns; c++) reads[c] = kernel_reads_column(k, c);
  UNPROTECT(1);
  return out;
}

/* Runs every routine of kernel.h. See run_traversals() in tests/testthat/helper-kernel.R. */
SEXP ffi_kernel_traversals(SEXP spec, SEXP request) {
  return with_arena(traverse_all, (SEXP[]){spec, request});
}

VECTORIZED static void apply_vector_math(idx_t n, const double *x, double *restrict out) {
  SIMD for (idx_t i = 0; i < n; i++) {
    const sine_cosine angle = vector_sincos_turns(x[i]);
    out[i] = vector_exp(x[i]);
    out[i + n] = vector_sqrt(x[i]);
    out[i + 2 * n] = vector_log(x[i]);
    out[i + 3 * n] = vector_log1p(x[i]);
    out[i + 4 * n] = angle.sine;
    out[i + 5 * n] = angle.cosine;
  }
}

/* Columns: exp, sqrt, log, log1p, sine and cosine. Each means something only within its domain. */
SEXP ffi_vector_math(SEXP x) {
  const idx_t n = idx_min(Rf_xlength(x), INT_MAX);
  const double *values = read_doubles(x, n, "x");
  SEXP out = Rf_allocMatrix(REALSXP, (int)n, 6);
  apply_vector_math(n, values, REAL(out));
  return out;
}
