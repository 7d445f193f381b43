/* Nested dissection by level structures (George and Liu, 1978). A connected part is searched
 * breadth first from one of its ends. A middle level then separates it, and is eliminated after
 * both sides, so that no fill joins them. */
#include "covariance/sparse/elimination.h"

#include <math.h>

enum { BETWEEN_INTERRUPTS = 1024 };
/* A planar graph of n rows has a separator of 2.83 sqrt(n) (Lipton and Tarjan, 1979). */
static const double WIDEST_SEPARATOR = 4;

typedef struct {
  pair_list adjacent;
  int32_t *place, placed; /* a row that has no place yet has -1 */
  int32_t *queue, *level; /* a row that the search has not reached has level -1 */
  double rows_left; /* to search; without good separators, all rows could be searched n times */
} dissection;

/* Lists in `queue` the rows without a place that `root` can reach, and returns how many. */
static int32_t search_from(const dissection *job, int32_t root) {
  const pair_list adjacent = job->adjacent;
  int32_t count = 1;
  job->queue[0] = root;
  job->level[root] = 0;
  for (int32_t k = 0; k < count; k++) {
    const int32_t i = job->queue[k];
    for (idx_t e = adjacent.start[i]; e < adjacent.start[i + 1]; e++) {
      const int32_t j = adjacent.partner[e];
      if (job->level[j] >= 0 || job->place[j] >= 0) continue;
      job->level[j] = job->level[i] + 1;
      job->queue[count++] = j;
    }
  }
  return count;
}

static void forget_search(const dissection *job, int32_t count) {
  for (int32_t k = 0; k < count; k++) job->level[job->queue[k]] = -1;
}

/* The level that parts the most pairs of rows for its width, or the first if none parts any. */
static int32_t separating_level(const dissection *job, int32_t count) {
  int32_t best = 0;
  double most = 0;
  for (int32_t first = 0, end = 0; first < count; first = end) {
    const int32_t level = job->level[job->queue[first]];
    while (end < count && job->level[job->queue[end]] == level) end++;
    const double parted = (double)first * (count - end) / (end - first);
    if (parted > most) {
      most = parted;
      best = level;
    }
  }
  return best;
}

static bool leads_on(const dissection *job, int32_t i) {
  const pair_list adjacent = job->adjacent;
  for (idx_t e = adjacent.start[i]; e < adjacent.start[i + 1]; e++)
    if (job->level[adjacent.partner[e]] > job->level[i]) return true;
  return false;
}

/* Gives places to a separator of the part that holds `row`. False if it is too wide to help. */
static bool separate(dissection *job, int32_t row) {
  const int32_t count = search_from(job, row), before = job->placed;
  forget_search(job, count);
  search_from(job, job->queue[count - 1]);
  const int32_t middle = separating_level(job, count);
  for (int32_t k = 0; k < count && job->level[job->queue[k]] <= middle; k++) {
    const int32_t i = job->queue[k];
    if (job->level[i] == middle && (count == 1 || leads_on(job, i))) job->place[i] = job->placed++;
  }
  forget_search(job, count);
  job->rows_left -= count;
  return job->rows_left > 0 && job->placed - before <= WIDEST_SEPARATOR * sqrt(count);
}

bool dissection_places(arena *memory, idx_t n, entry_list entries, int32_t *place) {
  const arena_mark mark = arena_save(memory);
  int32_t *queue = arena_alloc(memory, 2 * n, sizeof *queue);
  dissection job = {list_adjacent(memory, n, entries, false), place, 0, queue, queue + n,
                    3 * (double)n * log2((double)n + 2)};
  for (idx_t i = 0; i < n; i++) place[i] = job.level[i] = -1;
  bool narrow = true;
  for (int32_t i = 0; narrow && i < n; i++) {
    while (narrow && place[i] < 0) narrow = separate(&job, i);
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  arena_release(memory, mark);
  return narrow;
}
