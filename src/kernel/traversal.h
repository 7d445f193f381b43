/* What the traversals share. A traversal splits its pairs into tasks whose bounds do not depend on
 * the number of threads, and adds up their gradients in order, so its result is reproducible. */
#ifndef LATENTGP_KERNEL_TRAVERSAL_H
#define LATENTGP_KERNEL_TRAVERSAL_H

#include "kernel/batch.h"

/* One thread's memory. `packed` holds batches of points, each BATCH x columns. */
typedef struct {
  double *work, *packed, *totals;
} workspace;

typedef struct traversal traversal;
struct traversal {
  const kernel *k;
  /* Does one task. Any totals start at 0. */
  void (*run)(const traversal *self, idx_t task, workspace space);
  const void *context;
  idx_t tasks;
  double pairs;
  int packed_batches;
  /* Totals a parameter: 0 for values, BATCH for derivatives by pair, LANES for a contraction. */
  int totals;
  /* A contraction adds its totals to this. */
  double *gradient;
};

void traverse(arena *memory, const traversal *plan);

/* Copies up to BATCH points from `first` on, in the columns that the kernel reads. */
void pack_points(const kernel *k, points x, idx_t first, double *packed);

/* Writes the values of the first `count` pairs. */
static inline void batch_fill(const kernel *k, const pair_batch *batch, idx_t count, double *out) {
  double *value = count == BATCH ? out : node_array(k->root, batch, VALUE_ARRAY);
  k->root->type->evaluate(k->root, batch, value);
  if (value != out) memcpy(out, value, (size_t)count * sizeof(double));
}

/* Deposits the derivatives of all BATCH pairs, times their weights. */
static inline void batch_differentiate(const kernel *k, const pair_batch *batch,
                                       const double *weight, derivative_sink sink) {
  double *value = node_array(k->root, batch, VALUE_ARRAY);
  k->root->type->evaluate(k->root, batch, value);
  k->root->type->differentiate(k->root, batch, value, weight, &sink);
}

/* The first `count` weights, followed by zeros in `spare` if they do not fill a batch. */
static inline const double *padded_weights(const double *weights, idx_t count, double *spare) {
  if (count == BATCH) return weights;
  memset(spare, 0, BATCH * sizeof(double));
  return memcpy(spare, weights, (size_t)count * sizeof(double));
}

static inline idx_t blocks_of(idx_t count, idx_t size) {
  return (count + size - 1) / size;
}

#endif
