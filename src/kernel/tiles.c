/* Traversals of a matrix of pairs: batches of points from x against one point from y at a time. */
#include "kernel/traversal.h"

/* A task is a tile. Within it, a panel of rows that fits the fastest cache meets every column. */
enum { TILE_ROWS = 64 * BATCH, TILE_COLUMNS = 32, PANEL_DOUBLES = 2048 };

typedef struct tiling tiling;

/* Handles `count` pairs of column j, from `row` on. */
typedef void batch_action(const kernel *k, const tiling *matrix, const pair_batch *batch, idx_t row,
                          idx_t j, idx_t count, double *totals);

struct tiling {
  points x, y;
  bool upper;
  batch_action *action;
  const double *weights;
  double *out;
  double *const *derivatives;
};

static int panel_batches(const kernel *k, points x) {
  const idx_t fitting = idx_max(1, PANEL_DOUBLES / ((idx_t)k->columns * BATCH));
  return (int)idx_min(fitting, blocks_of(x.n, BATCH));
}

static pair_batch against_point(const double *packed, points y, idx_t j, workspace space) {
  return (pair_batch){packed, y.x + j, BATCH, y.stride, true, space.work};
}

static void run_tile(const traversal *plan, idx_t task, workspace space) {
  const tiling *matrix = plan->context;
  const points x = matrix->x, y = matrix->y;
  /* From the right, so that a triangle's long columns come first. */
  const idx_t tile = plan->tasks - 1 - task, tile_rows = blocks_of(x.n, TILE_ROWS);
  const idx_t top = tile % tile_rows * TILE_ROWS, left = tile / tile_rows * TILE_COLUMNS;
  const idx_t right = idx_min(left + TILE_COLUMNS, y.n);
  const idx_t bottom = idx_min(top + TILE_ROWS, matrix->upper ? right : x.n);
  const idx_t panel = (idx_t)plan->packed_batches * BATCH, columns = plan->k->columns;
  /* Packing pays only if the points are used again, but a short batch needs its padding. */
  const idx_t packed_from = right - left > 2 ? 0 : x.n - x.n % BATCH;
  for (idx_t first = top; first < bottom; first += panel) {
    const idx_t last = idx_min(first + panel, bottom);
    for (idx_t row = idx_max(first, packed_from); row < last; row += BATCH)
      pack_points(plan->k, x, row, space.packed + (row - first) * columns);
    for (idx_t j = left; j < right; j++) {
      const idx_t end = matrix->upper ? idx_min(last, j + 1) : last;
      for (idx_t row = first; row < end; row += BATCH) {
        pair_batch batch = against_point(space.packed + (row - first) * columns, y, j, space);
        if (row < packed_from) {
          batch.left = x.x + row;
          batch.left_stride = x.stride;
        }
        matrix->action(plan->k, matrix, &batch, row, j, idx_min(BATCH, end - row), space.totals);
      }
    }
  }
}

static void traverse_tiles(arena *memory, const kernel *k, tiling matrix, int totals,
                           double *gradient) {
  traverse(
      memory,
      &(traversal){
          .k = k,
          .run = run_tile,
          .context = &matrix,
          .tasks = blocks_of(matrix.x.n, TILE_ROWS) * blocks_of(matrix.y.n, TILE_COLUMNS),
          .pairs = (double)idx_max(matrix.x.n, BATCH) * (double)matrix.y.n / (matrix.upper ? 2 : 1),
          .packed_batches = panel_batches(k, matrix.x),
          .totals = totals,
          .gradient = gradient,
      });
}

static void write_values(const kernel *k, const tiling *matrix, const pair_batch *batch, idx_t row,
                         idx_t j, idx_t count, double *totals) {
  (void)totals;
  double *out = matrix->out + row + j * matrix->x.n;
  /* A new matrix is in no cache, and a cheap kernel would mostly wait for it. */
  if (j + 1 < matrix->y.n)
    for (idx_t i = 0; i < count; i += LANES) __builtin_prefetch(out + matrix->x.n + i, 1);
  batch_fill(k, batch, count, out);
}

void kernel_fill_upper(arena *memory, const kernel *k, points x, double *out) {
  traverse_tiles(memory, k, (tiling){x, x, .upper = true, .action = write_values, .out = out}, 0,
                 NULL);
}

void kernel_fill_cross(arena *memory, const kernel *k, points x, points y, double *out) {
  traverse_tiles(memory, k, (tiling){x, y, .action = write_values, .out = out}, 0, NULL);
}

/* In a triangle the diagonal gets half its weight here, and the caller doubles the total. */
static void contract(const kernel *k, const tiling *matrix, const pair_batch *batch, idx_t row,
                     idx_t j, idx_t count, double *totals) {
  double spare[BATCH];
  const double *given = matrix->weights + row + j * matrix->x.n;
  const bool diagonal = matrix->upper && row + count > j;
  const double *weight = padded_weights(given, count - diagonal, spare);
  if (diagonal) spare[count - 1] = given[count - 1] / 2;
  batch_differentiate(k, batch, weight, (derivative_sink){totals, .summed = true});
}

void kernel_contract_upper(arena *memory, const kernel *k, points x, const double *weights,
                           double *gradient) {
  const arena_mark mark = arena_save(memory);
  double *half = arena_zeros(memory, k->parameter_count);
  traverse_tiles(memory, k, (tiling){x, x, .upper = true, .action = contract, .weights = weights},
                 LANES, half);
  for (int p = 0; p < k->parameter_count; p++) gradient[p] += 2 * half[p];
  arena_release(memory, mark);
}

void kernel_contract_cross(arena *memory, const kernel *k, points x, points y,
                           const double *weights, double *gradient) {
  traverse_tiles(memory, k, (tiling){x, y, .action = contract, .weights = weights}, LANES,
                 gradient);
}

static void differentiate_by_pair(const kernel *k, const pair_batch *batch, double factor,
                                  double *totals) {
  double weight[BATCH];
  EACH_PAIR(i) weight[i] = factor;
  batch_differentiate(k, batch, weight, (derivative_sink){totals, .summed = false});
}

static void write_derivatives(const kernel *k, const tiling *matrix, const pair_batch *batch,
                              idx_t row, idx_t j, idx_t count, double *totals) {
  memset(totals, 0, (size_t)k->parameter_count * BATCH * sizeof(double));
  differentiate_by_pair(k, batch, 1, totals);
  for (idx_t p = 0; p < k->parameter_count; p++)
    memcpy(matrix->derivatives[p] + row + j * matrix->x.n, totals + p * BATCH,
           (size_t)count * sizeof(double));
}

void kernel_fill_derivatives(arena *memory, const kernel *k, points x, points y,
                             double *const *out) {
  traverse_tiles(memory, k, (tiling){x, y, .action = write_derivatives, .derivatives = out}, BATCH,
                 NULL);
}

/* A task is one batch of whole rows, so no two tasks add to the same entry. */
static void multiply_rows(const traversal *plan, idx_t task, workspace space) {
  const tiling *matrix = plan->context;
  const idx_t n = matrix->x.n, row = task * BATCH;
  pack_points(plan->k, matrix->x, row, space.packed);
  for (idx_t j = 0; j < n; j++) {
    const pair_batch batch = against_point(space.packed, matrix->x, j, space);
    differentiate_by_pair(plan->k, &batch, matrix->weights[j], space.totals);
  }
  for (idx_t p = 0; p < plan->k->parameter_count; p++)
    memcpy(matrix->out + row + p * n, space.totals + p * BATCH,
           (size_t)idx_min(BATCH, n - row) * sizeof(double));
}

void kernel_derivative_products(arena *memory, const kernel *k, points x, const double *v,
                                double *out) {
  traverse(memory, &(traversal){
                       .k = k,
                       .run = multiply_rows,
                       .context = &(tiling){.x = x, .weights = v, .out = out},
                       .tasks = blocks_of(x.n, BATCH),
                       .pairs = (double)x.n * (double)x.n,
                       .packed_batches = 1,
                       .totals = BATCH,
                   });
}
