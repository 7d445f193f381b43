#include "covariance/sparse/coupling.h"

#include "numeric/linalg.h"
#include "numeric/threads.h"

#include <string.h>

enum { ROWS_AT_ONCE = 1024 };

/* Numbers the distinct pairs of cells, going through the rows of one left cell at a time. */
static void find_blocks(arena *memory, coupling *self) {
  const row_map *left = &self->left->structure.map, *right = &self->right->structure.map;
  const idx_t n = left->n;
  int32_t *block = arena_keep(memory, 3 * n, sizeof *block), *left_cell = block + n,
          *right_cell = left_cell + n;
  const arena_mark mark = arena_save(memory);
  int32_t *first = arena_alloc(memory, left->cells + right->cells + n, sizeof *first);
  int32_t *latest = first + left->cells, *next = latest + right->cells, count = 0;
  memset(first, -1, (size_t)(left->cells + right->cells) * sizeof *first);
  for (int32_t i = (int32_t)n - 1; i >= 0; i--) {
    next[i] = first[left->cell[i]];
    first[left->cell[i]] = i;
  }
  for (int32_t cell = 0; cell < left->cells; cell++) {
    const int32_t earlier = count;
    for (int32_t i = first[cell]; i >= 0; i = next[i]) {
      int32_t *found = &latest[right->cell[i]];
      if (*found < earlier) {
        left_cell[count] = cell;
        right_cell[count] = right->cell[i];
        *found = count++;
      }
      block[i] = *found;
    }
  }
  arena_release(memory, mark);
  *self = (coupling){self->left, self->right, count, block, left_cell, right_cell, NULL, NULL};
}

coupling coupling_create(arena *memory, const term *left, const term *right, bool full) {
  const row_map *map = &left->structure.map;
  coupling self = {left, right, .blocks = map->cells * right->structure.map.cells};
  if (left == right)
    self = (coupling){left, right, map->cells, .block = map->cell};
  else if (!full || self.blocks > map->n)
    find_blocks(memory, &self);
  self.sums = arena_keep_doubles(memory, coupling_entries(&self));
  return self;
}

void coupling_list(const coupling *self, entry_list *entries) {
  const row_map *left = &self->left->structure.map, *right = &self->right->structure.map;
  for (idx_t k = 0; k < self->blocks; k++) {
    const bool listed = self->left_cell, own = left == right;
    const idx_t left_cell = listed ? self->left_cell[k] : own ? k : k / right->cells;
    const idx_t right_cell = listed ? self->right_cell[k] : k % right->cells;
    for (int a = 0; a < left->width; a++)
      for (int b = 0; b < right->width; b++, entries->count++) {
        entries->row[entries->count] =
            (int32_t)(self->left->first + cell_effect(left, left_cell, a));
        entries->column[entries->count] =
            (int32_t)(self->right->first + cell_effect(right, right_cell, b));
      }
  }
}

/* Over some rows: blocks += weights[i] z z' if `weights`, and otherwise out[i] += z' block z. */
typedef struct {
  const coupling *self;
  idx_t begin, end;
  const double *weights;
  double *blocks, *out;
} pass;

INLINE void pass_rows(pass job, int height, int width) {
  static const double one = 1;
  const row_map left = job.self->left->structure.map, right = job.self->right->structure.map;
  const int32_t *listed = job.self->block;
  for (idx_t i = job.begin; i < job.end; i++) {
    const idx_t k = listed ? listed[i] : left.cell[i] * right.cells + right.cell[i];
    double *restrict block = job.blocks + k * height * width;
    const double *down = left.weights ? left.weights + i * height : &one;
    const double *across = right.weights ? right.weights + i * width : &one;
    if (job.weights) {
      const double weight = job.weights[i];
      for (int a = 0; a < height; a++) {
        SIMD for (int b = 0; b < width; b++) block[a * width + b] += weight * down[a] * across[b];
      }
      continue;
    }
    double sum = 0;
    if (width > KNOTS_PER_ROW || height != KNOTS_PER_ROW) {
      /* A large block must be read in the order in which it is stored, and only a loop of known
       * length can be unrolled within a vectorized one. */
      for (int a = 0; a < height; a++) {
        double row = 0;
        SIMD_SUM(row)
        for (int b = 0; b < width; b++) row += block[a * width + b] * across[b];
        sum += down[a] * row;
      }
      job.out[i] += sum;
      continue;
    }
    SIMD_SUM(sum)
    for (int b = 0; b < width; b++) {
      double column = 0;
      for (int a = 0; a < height; a++) column += down[a] * block[a * width + b];
      sum += column * across[b];
    }
    job.out[i] += sum;
  }
}

VECTORIZED static void any_pass(pass job) {
  const int height = job.self->left->structure.map.width,
            width = job.self->right->structure.map.width;
  if (height == 1 && width == 1)
    pass_rows(job, 1, 1);
  else if (height == KNOTS_PER_ROW && width == KNOTS_PER_ROW)
    pass_rows(job, KNOTS_PER_ROW, KNOTS_PER_ROW);
  else
    pass_rows(job, height, width);
}

typedef struct {
  int count;
  const coupling *all;
  const double *weights;
  double **blocks, *out;
} passes;

static double pass_nanoseconds(int count, const coupling *all) {
  return 3 * (double)(count * all->left->structure.map.n);
}

static void weigh_coupling(void *context, idx_t index, idx_t end, int thread) {
  (void)end;
  (void)thread;
  const passes *job = context;
  const coupling *self = job->all + index;
  vec_zero(coupling_entries(self), self->sums);
  any_pass((pass){self, 0, self->left->structure.map.n, job->weights, self->sums, NULL});
}

void couplings_weigh(int count, const coupling *all, const double *weights) {
  const double nanoseconds = pass_nanoseconds(count, all);
  parallel_for((int)idx_min(count, threads_for(nanoseconds)), count, 1, nanoseconds, weigh_coupling,
               &(passes){count, all, weights, NULL, NULL});
}

void couplings_add(int count, const coupling *all, double scale, double *matrix) {
  for (const coupling *self = all; self < all + count; self++) {
    const int width = self->right->structure.map.width;
    /* A term's own block holds each entry off its diagonal twice. */
    const bool twice = self->left == self->right && width > 1;
    const idx_t length = twice ? width : coupling_entries(self);
    for (idx_t first = 0; first < coupling_entries(self); first += length) {
      const idx_t end = first + (twice ? first / width % width + 1 : length);
      for (idx_t e = first; e < end; e++) matrix[self->slot[e]] += scale * self->sums[e];
    }
  }
}

double couplings_trace(int count, const coupling *all, const double *matrix) {
  double total = 0;
  for (const coupling *self = all; self < all + count; self++) {
    double own = 0;
    for (idx_t e = 0; e < coupling_entries(self); e++) own += self->sums[e] * matrix[self->slot[e]];
    total += self->left == self->right ? own : 2 * own;
  }
  return total;
}

static void sum_rows(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const passes *job = context;
  vec_zero(end - begin, job->out + begin);
  for (int c = 0; c < job->count; c++)
    any_pass((pass){job->all + c, begin, end, NULL, job->blocks[c], job->out});
}

/* NOLINTNEXTLINE(readability-non-const-parameter): results are written through the job. */
void couplings_diagonal(arena *memory, int count, const coupling *all, const double *matrix,
                        double *out) {
  const arena_mark mark = arena_save(memory);
  double **blocks = arena_alloc(memory, count, sizeof *blocks);
  for (int c = 0; c < count; c++) {
    const idx_t entries = coupling_entries(all + c);
    const double times = all[c].left == all[c].right ? 1 : 2;
    blocks[c] = arena_doubles(memory, entries);
    for (idx_t e = 0; e < entries; e++) blocks[c][e] = times * matrix[all[c].slot[e]];
  }
  const double nanoseconds = pass_nanoseconds(count, all);
  parallel_for(threads_for(nanoseconds), all->left->structure.map.n, ROWS_AT_ONCE, nanoseconds,
               sum_rows, &(passes){count, all, NULL, blocks, out});
  arena_release(memory, mark);
}
