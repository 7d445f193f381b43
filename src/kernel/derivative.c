/* A node for the covariances among its child's function and the partial derivatives of that. Its
 * own column holds each point's direction: 0 for the value, or d for the derivative in column d.
 * Since it is a kernel like any other, the dense back end fits, differentiates and predicts it. */
#include "kernel/embed.h"
#include "kernel/jet.h"

/* Writes which term of a jet each pair wants, and returns whether any wants a derivative. */
static bool wanted_terms(const node *self, const pair_batch *batch, int *terms) {
  double spare[BATCH];
  const double *left = left_column(batch, self->columns[0]);
  const double *right = right_column(batch, self->columns[0], spare);
  int any = 0;
  for (int i = 0; i < BATCH; i++) {
    terms[i] = IN_LEFT * (left[i] != 0) + IN_RIGHT * (right[i] != 0);
    any |= terms[i];
  }
  return any != 0;
}

/* Those terms, differentiated in a flat parameter unless that is -1. */
static void pick_terms(const node *self, const pair_batch *batch, const int *terms, int index,
                       double *out) {
  const int shift = index < 0 ? 0 : IN_PARAMETER;
  for (int first = 0; first < BATCH; first += LANES) {
    jet all;
    node_jet(self->children[0], &(jet_request){batch, first, self->columns[0], index}, &all);
    for (int i = 0; i < LANES; i++) out[first + i] = all.term[terms[first + i] + shift][i];
  }
}

static void derivative_evaluate(const node *self, const pair_batch *batch, double *restrict value) {
  const node *child = self->children[0];
  double *plain = node_array(child, batch, VALUE_ARRAY);
  int terms[BATCH];
  child->type->evaluate(child, batch, plain);
  if (wanted_terms(self, batch, terms))
    pick_terms(self, batch, terms, -1, value);
  else
    memcpy(value, plain, BATCH * sizeof(double));
}

/* One forward pass for each parameter of `below` and its descendants. */
static void deposit_below(const node *self, const node *below, const pair_batch *batch,
                          const int *terms, const double *weight, const derivative_sink *sink) {
  for (int p = 0; p < type_parameter_count(below->type); p++)
    for (int slot = 0; slot < below->parameters[p].length; slot++) {
      double slope[BATCH];
      pick_terms(self, batch, terms, below->parameters[p].first + slot, slope);
      deposit(sink, below->parameters[p].first + slot, weight, slope);
    }
  for (int c = 0; c < below->child_count; c++)
    deposit_below(self, below->children[c], batch, terms, weight, sink);
}

static void derivative_differentiate(const node *self, const pair_batch *batch, const double *value,
                                     const double *weight, const derivative_sink *sink) {
  const node *child = self->children[0];
  int terms[BATCH];
  if (wanted_terms(self, batch, terms))
    deposit_below(self, child, batch, terms, weight, sink);
  else
    child->type->differentiate(child, batch, value, weight, sink);
}

static double derivative_variance(const node *self, const embedding *space) {
  return node_variance(self->children[0], space);
}

static void derivative_embed(const node *self, embedding *space, double share) {
  self->children[0]->type->embed(self->children[0], space, share);
}

const kernel_type derivative_type = {
    .name = "derivative",
    .label = "Derivative",
    .children = 1,
    .own_column = true,
    .nanoseconds = 10,
    .evaluate = derivative_evaluate,
    .differentiate = derivative_differentiate,
    .variance = derivative_variance,
    .embed = derivative_embed,
};
