/* The inside of a kernel: a tree of nodes, each of which has a type from the table in types.c.
 * To add a kernel, define a kernel_type, list it there and write its R constructor. */
#ifndef LATENTGP_KERNEL_NODE_H
#define LATENTGP_KERNEL_NODE_H

#include "kernel/kernel.h"

/* The first two bound every recursion over a tree. */
enum { KERNEL_MOST_DEPTH = 100, KERNEL_MOST_NODES = 1000, KERNEL_MOST_PARAMETERS = 1000000 };
enum { TYPE_MOST_PARAMETERS = 3, TWO_OR_MORE = -1 };

typedef struct node node;
typedef struct pair_batch pair_batch;           /* batch.h */
typedef struct derivative_sink derivative_sink; /* batch.h */
typedef struct embedding embedding;             /* embed.h */
typedef struct graph graph;                     /* graph.h */

/* `unit` is from the list in R/kernel-parameters.R. A parameter is positive unless it is `real`.
 * One that is `per_column` has a value for all columns, or one for each but the first `skipped`. */
typedef struct {
  const char *name, *unit;
  bool real, per_column;
  int skipped;
} parameter_type;

typedef struct {
  const char *name, *label;
  parameter_type parameters[TYPE_MOST_PARAMETERS];
  int children;
  /* Whether the node is linear in its children, so that their terms are terms of the whole. */
  bool additive;
  /* Whether a node with children reads one column itself, named by the field `column` in R. */
  bool own_column;
  /* The number of columns that a leaf must read, or TWO_OR_MORE; 0 if any number will do. */
  int width;
  /* Whether a leaf has the field `graph` in R, and whether it is a function of scaled distance. */
  bool has_graph, radial;
  /* Batch-sized arrays that evaluate() may leave for differentiate(): see node_array(). */
  int arrays, arrays_per_column;
  /* Numbers that prepare() derives from the parameters whenever they change. */
  int prepared, prepared_per_column;
  /* Rough cost of a pair, which decides on threads. */
  double nanoseconds, nanoseconds_per_column;

  void (*prepare)(const node *self); /* optional */
  /* Optional: costly preparation, put off until a traversal is about to evaluate the node. It runs
   * outside the threads, so it may allocate and fail. */
  void (*tabulate)(const node *self, arena *memory, bool with_derivatives);
  void (*evaluate)(const node *self, const pair_batch *batch, double *restrict value);
  /* After evaluate(): deposits weight * d value / d coordinate for each parameter. */
  void (*differentiate)(const node *self, const pair_batch *batch, const double *value,
                        const double *weight, const derivative_sink *sink);
  /* The typical size of k(x, x). Optional: by default it is the first parameter. */
  double (*variance)(const node *self, const embedding *space);
  /* Adds the node's dimensions to the space; `share` of the whole variance depends on them. */
  void (*embed)(const node *self, embedding *space, double share);
} kernel_type;

/* A parameter's values: one, or one per column. `first` is their place among the kernel's. */
typedef struct {
  const double *values;
  int first, length;
} parameter;

struct node {
  const kernel_type *type;
  parameter parameters[TYPE_MOST_PARAMETERS];
  /* The columns that the node itself reads, numbered as in the points. */
  const int *columns;
  int column_count;
  node **children;
  int child_count;
  double *prepared;
  idx_t first_array;
  graph *graph;
  /* Of a radial leaf: the node above it that turns and stretches its two columns, if any. */
  const node *anisotropy;
};

struct kernel {
  node *root;
  int columns, parameter_count, embedding_size;
  double *values;
  bool *positive, *reads;
  idx_t arrays, type_changes;
  double nanoseconds;
};

/* Ends with NULL. */
extern const kernel_type *const kernel_types[];
extern const kernel_type rbf_type, matern12_type, matern32_type, matern52_type, matern_type,
    rational_quadratic_type, periodic_type, spectral_type, linear_type, white_noise_type,
    projection_type, exchangeable_type, autoregressive_type, random_walk_type, graph_type,
    leroux_type, sum_type, product_type, scale_type, changepoint_type, anisotropy_type,
    derivative_type;

/* NULL if no type has this name. */
const kernel_type *find_kernel_type(const char *name);
int type_parameter_count(const kernel_type *type);

/* Completes a tree whose nodes have their type, columns, children, and parameter values and
 * lengths. The values are copied. */
kernel *kernel_from_tree(arena *memory, node *root, int columns);

/* out[j] becomes the x.n x y.n matrix dK / d coordinate j. For inspection: fitting never needs it.
 */
void kernel_fill_derivatives(arena *memory, const kernel *k, points x, points y,
                             double *const *out);

/* Where a parameter keeps the value for a node's d-th column. */
static inline int column_slot(parameter p, int d) {
  return p.length > 1 ? d : 0;
}

static inline double column_value(parameter p, int d) {
  return p.values[column_slot(p, d)];
}

static inline double node_value(const node *self, int which) {
  return self->parameters[which].values[0];
}

#endif
