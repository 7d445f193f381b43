#include "numeric/kd-tree.h"

#include "numeric/threads.h"

#include <math.h>

enum { LEAF_SIZE = 16, MOST_DEPTH = 64, MOST_EXAMINED = 4096, SUBTREES = 8 };

static void swap_rows(const kd_tree *tree, idx_t i, idx_t j) {
  double *a = tree->x + i * tree->dims, *b = tree->x + j * tree->dims;
  for (int d = 0; d < tree->dims; d++) {
    const double held = a[d];
    a[d] = b[d];
    b[d] = held;
  }
  const int32_t origin = tree->origin[i];
  tree->origin[i] = tree->origin[j];
  tree->origin[j] = origin;
}

/* Hoare's selection: afterwards no row before `middle` is above any row from it on. */
static void split_rows(const kd_tree *tree, idx_t low, idx_t high, idx_t middle, int dimension) {
  const double *key = tree->x + dimension;
  const idx_t dims = tree->dims;
  while (low < high) {
    const double pivot = key[middle * dims];
    idx_t i = low, j = high;
    while (i <= j) {
      while (key[i * dims] < pivot) i++;
      while (key[j * dims] > pivot) j--;
      if (i <= j) swap_rows(tree, i++, j--);
    }
    if (j < middle) low = i;
    if (middle < i) high = j;
  }
}

/* Sets a node's box, and unless it is a leaf splits it across its widest side. */
static void build_node(const kd_tree *tree, idx_t node) {
  const int dims = tree->dims;
  const int32_t begin = tree->begin[node], end = tree->end[node];
  double *least = tree->box + node * 2 * dims, *greatest = least + dims;
  for (int d = 0; d < dims; d++) least[d] = greatest[d] = tree->x[(idx_t)begin * dims + d];
  for (idx_t i = begin; i < end; i++)
    for (int d = 0; d < dims; d++) {
      const double value = tree->x[i * dims + d];
      least[d] = value < least[d] ? value : least[d];
      greatest[d] = value > greatest[d] ? value : greatest[d];
    }
  if (node >= tree->first_leaf) return;
  int widest = 0;
  for (int d = 1; d < dims; d++)
    if (greatest[d] - least[d] > greatest[widest] - least[widest]) widest = d;
  const int32_t middle = begin + (end - begin) / 2;
  if (dims > 0) split_rows(tree, begin, end - 1, middle, widest);
  tree->begin[2 * node] = begin;
  tree->end[2 * node] = tree->begin[2 * node + 1] = middle;
  tree->end[2 * node + 1] = end;
}

static void build_subtree(void *context, idx_t item, idx_t end, int thread) {
  (void)end;
  (void)thread;
  const kd_tree *tree = context;
  for (idx_t first = SUBTREES + item, count = 1; first < 2 * tree->first_leaf;
       first *= 2, count *= 2)
    for (idx_t node = first; node < first + count; node++) build_node(tree, node);
}

kd_tree kd_build(arena *memory, idx_t n, int dims, const double *x) {
  kd_tree tree = {.n = n, .first_leaf = 1, .dims = dims};
  while (tree.first_leaf * LEAF_SIZE < n) tree.first_leaf *= 2;
  const idx_t nodes = 2 * tree.first_leaf;
  tree.x = arena_doubles(memory, n * dims);
  tree.box = arena_doubles(memory, nodes * 2 * dims);
  tree.origin = arena_alloc(memory, 2 * n + 3 * nodes, sizeof(int32_t));
  tree.rank = tree.origin + n;
  tree.begin = tree.rank + n;
  tree.end = tree.begin + nodes;
  tree.least_rank = tree.end + nodes;
  for (idx_t i = 0; i < n; i++) {
    tree.origin[i] = (int32_t)i;
    tree.rank[i] = 0;
    for (int d = 0; d < dims; d++) tree.x[i * dims + d] = x[i + d * n];
  }
  tree.begin[1] = 0;
  tree.end[1] = (int32_t)n;
  for (idx_t node = 1; node < idx_min(SUBTREES, nodes); node++) build_node(&tree, node);
  const double nanoseconds = 60 * (double)n * dims;
  parallel_for(threads_for(nanoseconds), SUBTREES, 1, nanoseconds, build_subtree, &tree);
  kd_set_ranks(&tree);
  return tree;
}

void kd_set_ranks(const kd_tree *tree) {
  int32_t *least = tree->least_rank;
  for (idx_t node = 2 * tree->first_leaf - 1; node >= 1; node--) {
    if (node < tree->first_leaf) {
      least[node] = (int32_t)idx_min(least[2 * node], least[2 * node + 1]);
      continue;
    }
    least[node] = INT32_MAX;
    for (idx_t p = tree->begin[node]; p < tree->end[node]; p++)
      least[node] = (int32_t)idx_min(least[node], tree->rank[p]);
  }
}

/* With `found`, a search for the nearest points; without, one that lowers `distances`. */
typedef struct {
  const double *point;
  double reach; /* only squared distances below this matter */
  int32_t before;
  int most, count;
  int32_t *found;
  double *distances;
} query;

INLINE double point_distance(const double *a, const double *b, int dims) {
  double sum = 0;
  if (dims < 8) {
    for (int d = 0; d < dims; d++) sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
  }
  SIMD_SUM(sum)
  for (int d = 0; d < dims; d++) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

INLINE double node_distance(const kd_tree *tree, const query *q, idx_t node, int dims) {
  if (tree->least_rank[node] >= q->before) return INFINITY;
  const double *least = tree->box + node * 2 * dims, *greatest = least + dims;
  double sum = 0;
  for (int d = 0; d < dims; d++) {
    const double above = q->point[d] > least[d] ? q->point[d] : least[d];
    const double gap = (above < greatest[d] ? above : greatest[d]) - q->point[d];
    sum += gap * gap;
  }
  return sum;
}

INLINE void insert_found(query *q, int32_t position, double distance) {
  int slot = q->count < q->most ? q->count++ : q->most - 1;
  for (; slot > 0 && q->distances[slot - 1] > distance; slot--) {
    q->distances[slot] = q->distances[slot - 1];
    q->found[slot] = q->found[slot - 1];
  }
  q->distances[slot] = distance;
  q->found[slot] = position;
  if (q->count == q->most) q->reach = q->distances[q->most - 1];
}

/* Returns how many points were examined. */
INLINE int search_leaf(const kd_tree *tree, query *q, idx_t node, int dims) {
  int32_t eligible[LEAF_SIZE + 1];
  int count = 0;
  for (int32_t p = tree->begin[node]; p < tree->end[node]; p++) {
    eligible[count] = p; /* without a branch, which would be taken at random */
    count += tree->rank[p] < q->before;
  }
  for (int k = 0; k < count; k++) {
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): count only passes set entries */
    const int32_t p = eligible[k];
    const double distance = point_distance(tree->x + (idx_t)p * dims, q->point, dims);
    if (!q->found)
      q->distances[p] = distance < q->distances[p] ? distance : q->distances[p];
    else if (distance < q->reach)
      insert_found(q, p, distance);
  }
  return count;
}

INLINE void search_in(const kd_tree *tree, query *q, idx_t budget, int dims) {
  struct {
    idx_t node;
    double distance;
  } waiting[MOST_DEPTH] = {{1, 0}};
  for (int top = 0; top >= 0 && budget > 0;) {
    const idx_t node = waiting[top].node;
    if (!(waiting[top--].distance < q->reach)) continue;
    if (node >= tree->first_leaf) {
      budget -= search_leaf(tree, q, node, dims);
      continue;
    }
    const double distances[] = {node_distance(tree, q, 2 * node, dims),
                                node_distance(tree, q, 2 * node + 1, dims)};
    const int nearer = distances[1] < distances[0];
    for (int turn = 1; turn >= 0; turn--) {
      waiting[++top].node = 2 * node + (nearer ^ turn);
      waiting[top].distance = distances[nearer ^ turn];
    }
  }
}

VECTORIZED static void search(const kd_tree *tree, query *q) {
  if (tree->dims == 2) /* maps: worth their own unrolled copy */
    search_in(tree, q, PTRDIFF_MAX, 2);
  else
    search_in(tree, q, tree->dims <= 4 ? PTRDIFF_MAX : MOST_EXAMINED, tree->dims);
}

/* NOLINTBEGIN(readability-non-const-parameter): both are written through the query. */
int kd_nearest(const kd_tree *tree, const double *point, int32_t before, int most, int32_t *found,
               double *distances) {
  query q = {point, INFINITY, before, most, 0, found, distances};
  search(tree, &q);
  return q.count;
}

void kd_lower_distances(const kd_tree *tree, const double *point, double reach, double *squared) {
  search(tree, &(query){point, reach, INT32_MAX, .distances = squared});
}
/* NOLINTEND(readability-non-const-parameter) */
