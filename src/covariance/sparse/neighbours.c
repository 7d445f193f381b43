#include "covariance/sparse/neighbours.h"

#include "numeric/hash.h"
#include "numeric/threads.h"

#include <math.h>

/* Points whose squared distances to the chosen ones are within this ratio form a level. A level is
 * taken in the tree's order, so that points near in memory are near in space. */
static const double LEVEL_RATIO = 0.8;
/* As a share of the points' extent: far above rounding, and far below their spacing. */
static const double TIE_BREAK = 1e-9;
enum { QUERIES_AT_ONCE = 256, BETWEEN_INTERRUPTS = 4096 };
/* Each level that a new point reaches for has this many times fewer points than the last. */
enum { THINNING = 3, COARSEST = 8 };

points points_gather(points x, idx_t count, const int32_t *rows, double *storage) {
  for (int d = 0; d < x.columns; d++)
    for (idx_t i = 0; i < count; i++) storage[i + d * count] = x.x[rows[i] + d * x.stride];
  return (points){storage, count, count, x.columns};
}

double *embedded(arena *memory, const kernel *k, points reference, points x) {
  double *space = arena_doubles(memory, x.n * kernel_embedding_size(k));
  kernel_embed(memory, k, reference, x, space);
  return space;
}

/* The position nearest to the middle of the root's box. */
static int32_t central_position(arena *memory, const kd_tree *tree) {
  const int dims = tree->dims;
  double *middle = arena_doubles(memory, dims), distance = 0;
  for (int d = 0; d < dims; d++)
    middle[d] = (tree->box[2 * dims + d] + tree->box[3 * dims + d]) / 2;
  int32_t position = 0;
  kd_nearest(tree, middle, INT32_MAX, 1, &position, &distance);
  return position;
}

void break_ties(idx_t n, int dims, double *space) {
  for (int d = 0; d < dims; d++) {
    double *column = space + d * n, extent = 0;
    for (idx_t i = 0; i < n; i++) extent = fmax(extent, fabs(column[i]));
    for (idx_t i = 0; i < n; i++)
      column[i] += TIE_BREAK * extent * uniform_from_bits(scramble((uint64_t)(i + d * n)));
  }
}

void order_coarse_to_fine(arena *memory, points x, int32_t *order) {
  const arena_mark mark = arena_save(memory);
  const int dims = x.columns;
  const kd_tree tree = kd_build(memory, x.n, dims, x.x);
  double *squared = arena_doubles(memory, x.n); /* to the chosen points */
  int32_t *waiting = arena_alloc(memory, x.n, sizeof *waiting);
  for (idx_t p = 0; p < x.n; p++) {
    squared[p] = INFINITY;
    waiting[p] = (int32_t)p;
  }
  const int32_t centre = central_position(memory, &tree);
  waiting[centre] = 0;
  waiting[0] = centre;
  for (idx_t chosen = 0, left = x.n; left > 0;) {
    double farthest = 0;
    for (idx_t w = 0; w < left; w++)
      farthest = squared[waiting[w]] > farthest ? squared[waiting[w]] : farthest;
    idx_t kept = 0;
    for (idx_t w = 0; w < left; w++) {
      const int32_t p = waiting[w];
      if (squared[p] < LEVEL_RATIO * farthest) {
        waiting[kept++] = p;
        continue;
      }
      kd_lower_distances(&tree, tree.x + (idx_t)p * dims, farthest, squared);
      order[chosen++] = tree.origin[p];
      if (chosen % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
    }
    left = kept;
  }
  arena_release(memory, mark);
}

typedef struct {
  const kd_tree *tree;
  neighbour_rule rule;
  const double *space; /* the queries, column-major; NULL to query the tree's own points */
  idx_t count;
  int width;
  int32_t *member, *found;
  double *scratch;
} conditioning;

void sort_clique(int width, int32_t *clique) {
  for (int k = 1; k < width; k++) {
    const int32_t next = clique[k];
    int slot = k;
    for (; slot > 0 && clique[slot - 1] > next; slot--) clique[slot] = clique[slot - 1];
    clique[slot] = next;
  }
}

/* Adds to the `count` members the nearest `more` others below `before`, and returns the new count.
 */
static int add_nearest(const conditioning *job, const double *point, int32_t before, int more,
                       int count, int32_t *clique, int thread) {
  int32_t *found = job->found + (idx_t)thread * (job->width + 16);
  double *distances = job->scratch + (idx_t)thread * (job->width + job->tree->dims + 16);
  const int earlier = count;
  int most = more;
  for (int k = 0; k < earlier; k++) most += clique[k] < before;
  const int total = more > 0 ? kd_nearest(job->tree, point, before, most, found, distances) : 0;
  for (int f = 0; f < total && count < earlier + more; f++) {
    const int32_t row = clique[count] = job->tree->origin[found[f]];
    bool fresh = true;
    for (int k = 0; k < earlier; k++) fresh &= clique[k] != row;
    count += fresh;
  }
  return count;
}

static void write_clique(const conditioning *job, const double *point, int32_t own, int32_t *clique,
                         int thread) {
  const neighbour_rule rule = job->rule;
  const int32_t n = (int32_t)job->tree->n;
  int count = add_nearest(job, point, own, rule.sorted ? 1 : rule.count, 0, clique, thread),
      levels = 0;
  if (rule.sorted && count > 0) {
    const idx_t first = idx_max(clique[0] - rule.count, 0),
                last = idx_min(clique[0] + rule.count, n - 1);
    for (count = 0; first + count <= last; count++) clique[count] = (int32_t)(first + count);
  }
  for (int32_t before = n / THINNING; !rule.sorted && before >= COARSEST; before /= THINNING)
    levels++;
  for (int32_t before = n / THINNING; rule.reach > 0 && levels > 0; before /= THINNING, levels--)
    count = add_nearest(job, point, before, (rule.count + rule.reach - count) / levels, count,
                        clique, thread);
  while (count < job->width - 1) clique[count++] = -1;
  clique[count] = own;
  sort_clique(job->width - 1, clique);
}

static void condition_points(void *context, idx_t begin, idx_t end, int thread) {
  const conditioning *job = context;
  const kd_tree *tree = job->tree;
  double *point = job->scratch + (idx_t)thread * (job->width + tree->dims + 16) + job->width;
  for (idx_t i = begin; i < end; i++) {
    if (job->space) {
      for (int d = 0; d < tree->dims; d++) point[d] = job->space[i + d * job->count];
      write_clique(job, point, (int32_t)(tree->n + i), job->member + i * job->width, thread);
    } else {
      const int32_t own = tree->origin[i];
      write_clique(job, tree->x + i * tree->dims, own, job->member + (idx_t)own * job->width,
                   thread);
    }
  }
}

static void condition(arena *memory, conditioning *job, int32_t *member) {
  const double nanoseconds = 25 * (double)job->count * job->width * job->tree->dims;
  const idx_t threads = threads_for(nanoseconds);
  job->member = member;
  /* The 16 keep threads off each other's cache lines. */
  job->found = arena_alloc(memory, threads * (job->width + 16), sizeof *job->found);
  job->scratch = arena_doubles(memory, threads * (job->width + job->tree->dims + 16));
  parallel_for((int)threads, job->count, QUERIES_AT_ONCE, nanoseconds, condition_points, job);
}

kd_tree ranked_tree(arena *memory, idx_t n, int dims, const double *space) {
  const kd_tree tree = kd_build(memory, n, dims, space);
  for (idx_t p = 0; p < n; p++) tree.rank[p] = tree.origin[p];
  kd_set_ranks(&tree);
  return tree;
}

void condition_on_earlier(arena *memory, idx_t n, int dims, const double *space, int width,
                          int32_t *member) {
  const arena_mark mark = arena_save(memory);
  const kd_tree tree = ranked_tree(memory, n, dims, space);
  condition(memory, &(conditioning){&tree, {.count = width - 1}, NULL, n, .width = width}, member);
  arena_release(memory, mark);
}

void condition_on_tree(arena *memory, const kd_tree *tree, neighbour_rule rule, idx_t count,
                       const double *space, int width, int32_t *member) {
  const arena_mark mark = arena_save(memory);
  condition(memory, &(conditioning){tree, rule, space, count, .width = width}, member);
  arena_release(memory, mark);
}
