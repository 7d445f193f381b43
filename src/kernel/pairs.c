/* Traversals of listed pairs and of the diagonal, where both sides of a batch are packed. */
#include "kernel/traversal.h"

enum { TASK_PAIRS = 64 * BATCH, RUN_STRIDE = BATCH + LANES };

/* Either `weights` or `out` is given. */
typedef struct {
  points x;
  pair_list pairs;
  const double *weights;
  double *out;
} listing;

/* The row that holds this pair. */
static idx_t row_of(pair_list pairs, idx_t pair) {
  idx_t low = 0, high = pairs.rows;
  while (high - low > 1) {
    const idx_t middle = low + (high - low) / 2;
    if (pairs.start[middle] <= pair)
      low = middle;
    else
      high = middle;
  }
  return low;
}

/* The rows that a batch meets: row[r] has the pairs from end[r - 1] up to end[r]. */
typedef struct {
  idx_t row[BATCH];
  int end[BATCH], count;
} row_runs;

/* `row` is at or before the batch's first. The last run also covers any padding. */
static void find_runs(pair_list pairs, idx_t row, idx_t first, idx_t count, row_runs *runs) {
  runs->count = 0;
  for (idx_t done = 0; done < count; row++) {
    const idx_t end = pairs.start[row + 1] - first;
    if (end <= done) continue;
    runs->row[runs->count] = row;
    runs->end[runs->count++] = end < count ? (int)end : BATCH;
    done = end;
  }
}

/* A run is written in whole vectors, and what spills over is overwritten by the next run. So
 * `left` needs LANES spare places after each column, which RUN_STRIDE gives it. */
VECTORIZED static void gather(const kernel *k, points x, const row_runs *runs,
                              const int32_t *partner, double *restrict left,
                              double *restrict right) {
  for (idx_t c = 0; c < k->columns; c++) {
    if (!k->reads[c]) continue;
    const double *source = x.x + c * x.stride;
    for (int r = 0, i = 0; r < runs->count; i = runs->end[r++]) {
      const double value = source[runs->row[r]];
      for (; i < runs->end[r]; i += LANES) EACH_LANE(lane) left[c * RUN_STRIDE + i + lane] = value;
    }
    EACH_PAIR(i) right[c * BATCH + i] = source[partner[i]];
  }
}

/* Batches run on across rows, which may be much shorter than a batch. */
static void run_pairs(const traversal *plan, idx_t task, workspace space) {
  const listing *list = plan->context;
  const kernel *k = plan->k;
  const pair_list pairs = list->pairs;
  const idx_t begin = pairs.start[0] + task * TASK_PAIRS;
  const idx_t end = idx_min(begin + TASK_PAIRS, pairs.start[pairs.rows]);
  double *right = space.packed, *left = right + (idx_t)k->columns * BATCH, spare[BATCH];
  const pair_batch batch = {left, right, RUN_STRIDE, BATCH, false, space.work};
  idx_t row = row_of(pairs, begin);
  for (idx_t first = begin; first < end; first += BATCH) {
    const idx_t count = idx_min(BATCH, end - first);
    const int32_t *partner = pairs.partner + first;
    int32_t padded[BATCH];
    if (count < BATCH) {
      for (idx_t i = 0; i < BATCH; i++) padded[i] = partner[idx_min(i, count - 1)];
      partner = padded;
    }
    row_runs runs;
    find_runs(pairs, row, first, count, &runs);
    row = runs.row[runs.count - 1];
    gather(k, list->x, &runs, partner, left, right);
    if (list->out)
      batch_fill(k, &batch, count, list->out + first);
    else
      batch_differentiate(k, &batch, padded_weights(list->weights + first, count, spare),
                          (derivative_sink){space.totals, .summed = true});
  }
}

static void traverse_pairs(arena *memory, const kernel *k, listing list, double *gradient) {
  if (list.pairs.rows == 0) return;
  const idx_t count = list.pairs.start[list.pairs.rows] - list.pairs.start[0];
  traverse(memory, &(traversal){
                       .k = k,
                       .run = run_pairs,
                       .context = &list,
                       .tasks = blocks_of(count, TASK_PAIRS),
                       .pairs = 2 * (double)count, /* gathering costs about as much as evaluating */
                       .packed_batches = 3,        /* the left side is a little over one */
                       .totals = gradient ? LANES : 0,
                       .gradient = gradient,
                   });
}

void kernel_fill_pairs(arena *memory, const kernel *k, points x, pair_list pairs, double *out) {
  traverse_pairs(memory, k, (listing){x, pairs, .out = out}, NULL);
}

void kernel_contract_pairs(arena *memory, const kernel *k, points x, pair_list pairs,
                           const double *weights, double *gradient) {
  traverse_pairs(memory, k, (listing){x, pairs, .weights = weights}, gradient);
}

static void run_diagonal(const traversal *plan, idx_t task, workspace space) {
  const listing *list = plan->context;
  const idx_t end = idx_min((task + 1) * TASK_PAIRS, list->x.n);
  const pair_batch batch = {space.packed, space.packed, BATCH, BATCH, false, space.work};
  for (idx_t first = task * TASK_PAIRS; first < end; first += BATCH) {
    pack_points(plan->k, list->x, first, space.packed);
    batch_fill(plan->k, &batch, idx_min(BATCH, end - first), list->out + first);
  }
}

void kernel_fill_diagonal(arena *memory, const kernel *k, points x, double *out) {
  traverse(memory, &(traversal){
                       .k = k,
                       .run = run_diagonal,
                       .context = &(listing){.x = x, .out = out},
                       .tasks = blocks_of(x.n, TASK_PAIRS),
                       .pairs = (double)x.n,
                       .packed_batches = 1,
                   });
}
