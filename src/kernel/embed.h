/* The space of kernel_embed() while nodes add their dimensions to it. Columns are numbered as in
 * the points. The number of dimensions depends on the tree alone, never on parameter values. */
#ifndef LATENTGP_KERNEL_EMBED_H
#define LATENTGP_KERNEL_EMBED_H

#include "kernel/node.h"

typedef struct {
  double centre, mean_square, scale;
  bool scaled, smooth; /* has a dimension of its own; has any dimension that varies smoothly */
} embedded_column;

struct embedding {
  points x;
  double *out; /* NULL while dimensions are only counted */
  int size;
  embedded_column *columns;
  bool among_terms; /* whether the current node is in one of several terms */
};

/* A column times `scale`. All calls for one column share a dimension. */
void embed_column(embedding *space, int column, double scale);
/* A column wound round a circle, `frequency` turns a unit. */
void embed_circle(embedding *space, int column, double frequency, double radius);
/* A logistic step of the given height. */
void embed_step(embedding *space, int column, double location, double steepness, double height);
/* sign(x) (sqrt(1 + |x|) - 1) of a column, times `scale`. */
void embed_root(embedding *space, int column, double scale);
/* A weighted sum of two columns. */
void embed_combination(embedding *space, const int columns[2], double first, double second);
/* Puts the points that differ in any of these columns about `distance` apart. */
void embed_levels(embedding *space, const int *columns, int count, double distance);
/* Keeps together the points that are equal in these columns, and apart those that are not. */
void embed_groups(embedding *space, const int *columns, int count, double share);

double column_mean_square(const embedding *space, int column);
/* Positive and finite. */
double node_variance(const node *self, const embedding *space);

int count_embedding_dimensions(arena *memory, const kernel *k);

#endif
