#include "covariance/sparse/elimination.h"

#include "numeric/threads.h"

#include <math.h>
#include <string.h>

enum { BETWEEN_INTERRUPTS = 8192, ENTRIES_AT_ONCE = 16384 };

/* Nanoseconds for a factorization with its inverse: a sparse row of k partners takes k^2 times the
 * first, and a full block of k rows k^3 times the second, plus copying. The second lies between
 * what OpenBLAS and the reference BLAS take. */
static const double SPARSE_COST = 1.2, DENSE_COST = 0.04, COPY_COST = 3;

entry_list entries_new(arena *memory, idx_t most) {
  int32_t *ends = arena_alloc(memory, 2 * most, sizeof *ends);
  return (entry_list){0, ends, ends + most};
}

void entries_add_pairs(entry_list *entries, pair_list pairs, idx_t first) {
  for (idx_t i = 0; i < pairs.rows; i++)
    for (idx_t e = pairs.start[i]; e < pairs.start[i + 1]; e++, entries->count++) {
      entries->row[entries->count] = (int32_t)(first + i);
      entries->column[entries->count] = (int32_t)(first + pairs.partner[e]);
    }
}

void to_places(idx_t n, const int32_t *place, int lanes, const double *x, double *placed) {
  for (idx_t i = 0; i < n; i++)
    for (int l = 0; l < lanes; l++) placed[(idx_t)place[i] * lanes + l] = x[i * lanes + l];
}

void from_places(idx_t n, const int32_t *place, int lanes, const double *placed, double *x) {
  for (idx_t i = 0; i < n; i++)
    for (int l = 0; l < lanes; l++) x[i * lanes + l] = placed[(idx_t)place[i] * lanes + l];
}

void move_entries(entry_list entries, const int32_t *place) {
  for (idx_t e = 0; e < entries.count; e++) {
    entries.row[e] = place[entries.row[e]];
    entries.column[e] = place[entries.column[e]];
  }
}

pair_list list_adjacent(arena *memory, idx_t n, entry_list entries, bool only_later) {
  idx_t *start =
      memset(arena_alloc(memory, n + 2, sizeof *start), 0, (size_t)(n + 2) * sizeof *start);
  int32_t *other = arena_alloc(memory, entries.count * (2 - only_later), sizeof *other);
  for (int filling = 0; filling < 2; filling++) { /* a counting sort */
    for (idx_t e = 0; e < entries.count; e++) {
      const int32_t ends[] = {(int32_t)idx_min(entries.row[e], entries.column[e]),
                              (int32_t)idx_max(entries.row[e], entries.column[e])};
      for (int side = 0; ends[0] != ends[1] && side < 2 - only_later; side++) {
        if (filling)
          other[start[ends[side] + 1]++] = ends[1 - side];
        else
          start[ends[side] + 2]++;
      }
    }
    for (idx_t i = 0; !filling && i < n; i++) start[i + 2] += start[i + 1];
    host_check_interrupt();
  }
  return (pair_list){n, start, other};
}

typedef struct {
  pair_list later;
  bool exact;
  idx_t dense;
  int32_t *parent, *seen; /* per row: its last partner, and the partner being given out */
  idx_t *count;           /* of each row's partners; while listing, where the last one went */
  int32_t *partner;       /* NULL while counting */
} symbolic;

/* Gives each row its partners, last to first. Elimination passes a partner on from a row to its
 * parent. False if there are more than `most` in all. */
static bool give_partners(const symbolic *job, double most) {
  const pair_list later = job->later;
  idx_t total = 0;
  memset(job->seen, -1, (size_t)later.rows * sizeof *job->seen);
  for (int32_t j = (int32_t)later.rows - 1; j >= 0; j--) {
    job->seen[j] = j;
    for (idx_t e = later.start[j]; e < later.start[j + 1]; e++)
      for (int32_t i = later.partner[e]; i >= job->dense && job->seen[i] != j; i = job->parent[i]) {
        job->seen[i] = j;
        total++;
        if (job->partner)
          job->partner[--job->count[i]] = j;
        else if (job->count[i]++ == 0)
          job->parent[i] = job->exact ? j : -1;
      }
    if ((double)total > most) return false;
    if (j % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  return true;
}

static symbolic new_symbolic(arena *memory, idx_t n, entry_list entries, bool exact, idx_t dense) {
  int32_t *parent = arena_alloc(memory, 2 * n, sizeof *parent);
  idx_t *count = memset(arena_alloc(memory, n, sizeof *count), 0, (size_t)n * sizeof *count);
  if (dense == n) entries.count = 0;
  return (symbolic){
      list_adjacent(memory, n, entries, true), exact, dense, parent, parent + n, count, NULL};
}

/* Makes as many rows full as is cheapest, and returns the cost. An incomplete factor has threads of
 * its own, so it leaves the BLAS's asleep unless they save a tenth. */
static double choose_dense_rows(symbolic *job) {
  const idx_t least = job->dense;
  double sparse = 0, best = INFINITY;
  for (idx_t rows = job->later.rows; rows >= least; rows--) {
    const double k = (double)rows, cost = sparse + k * k * (DENSE_COST * k + COPY_COST);
    if (cost * (rows == least && !job->exact ? 0.9 : 1) <= best) {
      best = cost;
      job->dense = rows;
    }
    if (rows > 0) sparse += SPARSE_COST * pow((double)job->count[rows - 1] + 2, 2);
  }
  return best;
}

/* Gives each subtree of the elimination tree adjacent rows, which leaves the fill as it is and
 * keeps the work in the cache. The full rows stay where they are. */
static void write_postorder(arena *memory, const symbolic *job, int32_t *moved) {
  const idx_t n = job->later.rows;
  int32_t *size = arena_alloc(memory, 2 * n, sizeof *size), *next = size + n;
  int32_t next_root = (int32_t)job->dense;
  for (int32_t i = 0; i < n; i++) size[i] = 1;
  for (idx_t i = n - 1; i >= job->dense; i--)
    if (job->count[i] > 0) size[job->parent[i]] += size[i];
  for (int32_t i = 0; i < job->dense; i++) moved[i] = i;
  for (idx_t i = job->dense; i < n; i++) {
    const bool is_root = job->count[i] == 0 || job->parent[i] < job->dense;
    int32_t *free_row = is_root ? &next_root : next + job->parent[i];
    moved[i] = *free_row;
    next[i] = moved[i] + 1;
    *free_row += size[i];
  }
}

double exact_factor_cost(arena *memory, idx_t n, entry_list entries, double most, int32_t *place) {
  const arena_mark mark = arena_save(memory);
  entry_list placed = entries_new(memory, entries.count);
  for (; placed.count < entries.count; placed.count++) {
    placed.row[placed.count] = place[entries.row[placed.count]];
    placed.column[placed.count] = place[entries.column[placed.count]];
  }
  symbolic job = new_symbolic(memory, n, placed, true, 0);
  const double cost = give_partners(&job, most) ? choose_dense_rows(&job) : INFINITY;
  if (isfinite(cost)) {
    write_postorder(memory, &job, job.seen);
    for (idx_t i = 0; i < n; i++) place[i] = job.seen[place[i]];
  }
  arena_release(memory, mark);
  return cost;
}

factor_pattern factor_pattern_of(arena *memory, pair_list pairs, idx_t dense, bool exact) {
  const idx_t n = pairs.rows;
  idx_t *start =
      memset(arena_keep(memory, n + 2, sizeof *start), 0, (size_t)(n + 2) * sizeof *start);
  const idx_t most = pair_count(pairs) - pairs.start[dense];
  int32_t *rows = arena_keep(memory, 2 * most, sizeof *rows), *slots = rows + most;
  for (int filling = 0; filling < 2; filling++) { /* a counting sort */
    for (int32_t i = (int32_t)dense; i < n; i++)
      for (idx_t e = pairs.start[i] + 1; e < pairs.start[i + 1]; e++) {
        if (pairs.partner[e] < dense) continue;
        const idx_t u = start[pairs.partner[e] + 2 - filling]++;
        if (!filling) continue;
        rows[u] = i;
        slots[u] = (int32_t)e;
      }
    for (idx_t i = 0; !filling && i < n; i++) start[i + 2] += start[i + 1];
  }
  return (factor_pattern){pairs, {n, start, rows}, slots, dense, exact};
}

factor_pattern factor_pattern_build(arena *memory, idx_t n, entry_list entries, bool exact,
                                    idx_t dense) {
  const arena_mark mark = arena_save(memory);
  symbolic job = new_symbolic(memory, n, entries, exact, dense);
  const bool counted = give_partners(&job, INT32_MAX);
  choose_dense_rows(&job);
  idx_t *start = arena_keep(memory, n + 1, sizeof *start);
  start[0] = 0;
  for (idx_t i = 0; i < n; i++)
    job.count[i] = start[i + 1] = start[i] + 1 + (i < job.dense ? i : job.count[i]);
  if (!counted || start[n] > INT32_MAX)
    host_fail("memory", "The terms of this model are too large to factorize together. Drop one.");
  job.partner = arena_keep(memory, start[n], sizeof *job.partner);
  give_partners(&job, INFINITY);
  for (int32_t i = 0; i < n; i++) {
    job.partner[start[i]] = i;
    for (int32_t j = 0; i < job.dense && j < i; j++) job.partner[start[i] + 1 + j] = j;
  }
  arena_release(memory, mark);
  return factor_pattern_of(memory, (pair_list){n, start, job.partner}, job.dense, exact);
}

idx_t factor_slot(const factor_pattern *pattern, idx_t row, idx_t column) {
  const idx_t i = idx_max(row, column), j = idx_min(row, column);
  idx_t low = pattern->pairs.start[i];
  if (i == j) return low;
  if (i < pattern->dense) return low + 1 + j;
  for (idx_t count = pattern->pairs.start[i + 1] - ++low; count > 1; count -= count / 2)
    low += pattern->pairs.partner[low + count / 2] <= j ? count / 2 : 0;
  return low;
}

typedef struct {
  const factor_pattern *pattern;
  entry_list entries;
  int32_t *slot;
} slot_search;

static void search_slots(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const slot_search *job = context;
  for (idx_t e = begin; e < end; e++)
    job->slot[e] = (int32_t)factor_slot(job->pattern, job->entries.row[e], job->entries.column[e]);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): results are written through the job. */
void find_slots(const factor_pattern *pattern, entry_list entries, int32_t *slot) {
  const double nanoseconds = 10 * (double)entries.count;
  parallel_for(threads_for(nanoseconds), entries.count, ENTRIES_AT_ONCE, nanoseconds, search_slots,
               &(slot_search){pattern, entries, slot});
}
