#include "covariance/sparse/pattern.h"

#include "numeric/linalg.h"
#include "numeric/threads.h"

#include <string.h>

enum { ROWS_AT_ONCE = 256, BETWEEN_INTERRUPTS = 8192 };

typedef struct {
  const pattern *result;
  /* Per point, the entries of sets.member that hold it. */
  const idx_t *place_start;
  const int32_t *place;
  idx_t *start;
  int32_t *partner; /* NULL while counting */
  uint16_t *offset;
  struct seen {
    int32_t row, offset;
  } * seen; /* per thread and point: the last row that met it, and where it stands there */
} builder;

static double clique_work(const pattern *p, double nanoseconds_per_pair) {
  return nanoseconds_per_pair * (double)(p->sets.count * triangular(p->sets.width));
}

static void run_rows(const pattern *p, idx_t count, parallel_body *body, void *job) {
  /* A pattern large enough to need interrupts is out of cache, and ten times as slow. */
  parallel_for(threads_for(clique_work(p, 1)), count, ROWS_AT_ONCE, clique_work(p, 10), body, job);
}

/* Lists or counts row i's partners, and returns how many. */
static int32_t build_row(const builder *job, int32_t i, struct seen *seen) {
  const cliques sets = job->result->sets;
  int32_t *partner = job->partner ? job->partner + job->start[i] : NULL, count = 1;
  seen[i] = (struct seen){i, 0};
  for (idx_t k = job->place_start[i]; k < job->place_start[i + 1]; k++) {
    const int32_t *member = sets.member + job->place[k] - job->place[k] % sets.width;
    for (int b = job->place[k] % sets.width; b >= 0 && member[b] >= 0; b--) {
      const bool fresh = seen[member[b]].row != i;
      seen[member[b]].row = i;
      if (partner) partner[fresh ? count : 0] = member[b];
      count += fresh;
    }
  }
  if (partner) partner[0] = i; /* that place took the repeats, so the loop needs no branch */
  return count;
}

/* Notes the place of each of some distinct partners in rising order, from 1. Counting the smaller
 * ones takes more comparisons than a sort does, but they run side by side and none is a branch. */
VECTORIZED static void rank_partners(int count, const int32_t *partner, struct seen *seen) {
  enum { AT_ONCE = 16 };
  for (int first = 0; first < count; first += AT_ONCE) {
    int32_t own[AT_ONCE], rank[AT_ONCE] = {0};
    for (int k = 0; k < AT_ONCE; k++) own[k] = partner[first + k < count ? first + k : first];
    for (int other = 0; other < count; other++) {
      SIMD for (int k = 0; k < AT_ONCE; k++) rank[k] += partner[other] <= own[k];
    }
    for (int k = 0; k < AT_ONCE; k++) seen[own[k]].offset = rank[k];
  }
}

/* Puts the partners of the row just listed in rising order, and tells its cliques where they are.
 */
static void place_pairs(const builder *job, int32_t i, struct seen *seen) {
  const cliques sets = job->result->sets;
  int32_t *partner = job->partner + job->start[i];
  const int count = (int)(job->start[i + 1] - job->start[i]);
  rank_partners(count - 1, partner + 1, seen);
  for (idx_t k = job->place_start[i]; k < job->place_start[i + 1]; k++) {
    const int32_t clique = job->place[k] / sets.width, own = job->place[k] % sets.width;
    const int32_t *member = sets.member + (idx_t)clique * sets.width;
    uint16_t *offset = job->offset + clique * triangular(sets.width) + triangular(own);
    for (int b = own; b >= 0 && member[b] >= 0; b--) {
      offset[b] = (uint16_t)seen[member[b]].offset;
      partner[offset[b]] = member[b];
    }
  }
}

static void build_rows(void *context, idx_t begin, idx_t end, int thread) {
  const builder *job = context;
  for (idx_t i = begin; i < end; i++) {
    struct seen *seen = job->seen + thread * job->result->pairs.rows;
    const int32_t count = build_row(job, (int32_t)i, seen);
    if (job->partner)
      place_pairs(job, (int32_t)i, seen);
    else
      job->start[i + 1] = count;
  }
}

static void build_pass(arena *memory, builder *job) {
  const arena_mark mark = arena_save(memory);
  const idx_t n = job->result->pairs.rows, entries = n * threads_for(clique_work(job->result, 1));
  job->seen = arena_alloc(memory, entries, sizeof *job->seen);
  memset(job->seen, -1, (size_t)entries * sizeof *job->seen);
  run_rows(job->result, n, build_rows, job);
  arena_release(memory, mark);
}

/* A counting sort of the entries of sets.member by point. */
static void list_places(cliques sets, idx_t n, idx_t *start, int32_t *place) {
  const idx_t entries = sets.count * sets.width;
  memset(start, 0, (size_t)(n + 2) * sizeof *start);
  for (idx_t e = 0; e < entries; e++)
    if (sets.member[e] >= 0) start[sets.member[e] + 2]++;
  for (idx_t i = 0; i < n; i++) start[i + 2] += start[i + 1];
  for (idx_t e = 0; e < entries; e++)
    if (sets.member[e] >= 0) place[start[sets.member[e] + 1]++] = (int32_t)e;
}

/* Whether clique c is a run of points up to c that starts no earlier than the one before, as along
 * a series. Row c then has the points of clique c and no others. */
static bool is_band(idx_t n, cliques sets) {
  bool band = sets.count == n;
  for (idx_t c = 0; band && c < n; c++) {
    const int padding = clique_padding(sets, c);
    band = c == 0 || padding + 1 >= clique_padding(sets, c - 1);
    for (int a = padding; a < sets.width; a++)
      band &= sets.member[c * sets.width + a] == c - (sets.width - 1 - a);
  }
  return band;
}

static pattern band_pattern(arena *memory, allocator *allocate, cliques sets) {
  const idx_t n = sets.count;
  idx_t *start = allocate(memory, n + 1, sizeof *start);
  start[0] = 0;
  for (idx_t i = 0; i < n; i++) start[i + 1] = start[i] + sets.width - clique_padding(sets, i);
  int32_t *partner = allocate(memory, start[n], sizeof *partner);
  uint16_t *offset = allocate(memory, n * triangular(sets.width), sizeof *offset);
  for (idx_t c = 0; c < n; c++) {
    const int32_t *member = sets.member + c * sets.width;
    const int padding = clique_padding(sets, c);
    partner[start[c]] = (int32_t)c;
    memcpy(partner + start[c] + 1, member + padding, (sets.width - 1 - padding) * sizeof *partner);
    for (int a = padding; a < sets.width; a++) {
      uint16_t *own = offset + c * triangular(sets.width) + triangular(a);
      const int length = (int)(start[member[a] + 1] - start[member[a]]);
      for (int b = padding; b < a; b++) own[b] = (uint16_t)(length - (a - b));
      own[a] = 0;
    }
    if (c % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  return (pattern){sets, {n, start, partner}, offset};
}

pattern pattern_build(arena *memory, allocator *allocate, idx_t n, cliques sets) {
  if (sets.count * sets.width > INT32_MAX)
    host_fail("memory", "There are too many points for this many `neighbors`. Use fewer.");
  if (is_band(n, sets)) return band_pattern(memory, allocate, sets);
  idx_t *place_start = arena_alloc(memory, n + 2, sizeof(idx_t));
  int32_t *place = arena_alloc(memory, sets.count * sets.width, sizeof *place);
  list_places(sets, n, place_start, place);
  idx_t *start = allocate(memory, n + 1, sizeof *start);
  uint16_t *offset = allocate(memory, sets.count * triangular(sets.width), sizeof *offset);
  pattern result = {sets, {n, start, NULL}, offset};
  builder job = {&result, place_start, place, start, NULL, offset, NULL};
  build_pass(memory, &job);
  start[0] = 0;
  for (idx_t i = 0; i < n; i++) {
    if (start[i + 1] > UINT16_MAX)
      host_fail("memory", "These inputs have too many dimensions for this many `neighbors`. Use "
                          "fewer, and a higher `rank`.");
    start[i + 1] += start[i];
  }
  result.pairs.partner = job.partner = allocate(memory, start[n], sizeof(int32_t));
  build_pass(memory, &job);
  return result;
}

/* On one thread: streaming through the cliques is faster than sharing the rows among two. */
void pattern_outer_products(const pattern *p, const double *left, const double *right,
                            double *matrix) {
  const int width = p->sets.width;
  vec_zero(pair_count(p->pairs), matrix);
  for (idx_t c = 0; c < p->sets.count; c++, left += width, right += width) {
    if (c % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
    prefetch_clique(p, matrix, c + 2);
    const int padding = clique_padding(p->sets, c);
    for (int a = padding; a < width; a++) {
      double *row = matrix + p->pairs.start[p->sets.member[c * width + a]];
      const uint16_t *offset = p->offset + c * triangular(width) + triangular(a);
      const double own_left = left[a] / 2, own_right = right[a] / 2;
      for (int b = padding; b <= a; b++)
        row[offset[b]] += own_left * right[b] + own_right * left[b];
    }
  }
}

typedef struct {
  const pattern *p;
  const double *matrix, *columns;
  double *out;
} product;

static void multiply_cliques(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const product *job = context;
  const pattern *p = job->p;
  const int width = p->sets.width;
  for (idx_t c = begin; c < end; c++) {
    prefetch_clique(p, job->matrix, c + 2);
    const double *column = job->columns + c * width;
    double *out = job->out + c * width;
    const int padding = clique_padding(p->sets, c);
    vec_zero(padding, out);
    for (int a = padding; a < width; a++) {
      const double *row = job->matrix + p->pairs.start[p->sets.member[c * width + a]],
                   own = column[a];
      const uint16_t *offset = p->offset + c * triangular(width) + triangular(a);
      double sum = row[0] * own;
      for (int b = padding; b < a; b++) {
        const double value = row[offset[b]];
        sum += value * column[b];
        out[b] += value * own;
      }
      out[a] = sum;
    }
  }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): results are written through the job. */
void pattern_multiply_columns(const pattern *p, const double *matrix, const double *columns,
                              double *out) {
  run_rows(p, p->sets.count, multiply_cliques, &(product){p, matrix, columns, out});
}
