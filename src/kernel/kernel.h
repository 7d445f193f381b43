/* Covariance functions, as the layers above see them. Derivatives are in coordinates: the logarithm
 * of a positive parameter, a real parameter itself. Every routine here is threaded, can be
 * interrupted, and returns its scratch memory to the arena. Matrices are column-major. */
#ifndef LATENTGP_KERNEL_H
#define LATENTGP_KERNEL_H

#include "numeric/arena.h"

/* Column d of point i is x[i + d * stride]. */
typedef struct {
  const double *x;
  idx_t n, stride;
  int columns;
} points;

static inline points points_slice(points all, idx_t first, idx_t count) {
  return (points){all.x + first, count, all.stride, all.columns};
}

/* Pairs (i, partner[k]) for k in [start[i], start[i + 1]), i below `rows`; k numbers the pairs. */
typedef struct {
  idx_t rows;
  const idx_t *start;
  const int32_t *partner;
} pair_list;

typedef struct kernel kernel;

/* Parameters are flat, on their natural scale, in the order of kernel_parameters(flatten = TRUE).
 */
int kernel_parameter_count(const kernel *k);
void kernel_get_parameters(const kernel *k, double *values);
void kernel_set_parameters(kernel *k, const double *values);
/* Takes the parameters of a kernel of the same shape, and the types of its leaves. False if one of
 * those would need other storage. */
bool kernel_become(kernel *k, const kernel *other);
/* How often that has changed the type of a leaf. */
idx_t kernel_type_changes(const kernel *k);
bool kernel_parameter_is_positive(const kernel *k, int parameter);

/* Values. The first writes the upper triangle and diagonal of an n x n matrix, and nothing else. */
void kernel_fill_upper(arena *memory, const kernel *k, points x, double *out);
void kernel_fill_cross(arena *memory, const kernel *k, points x, points y, double *out);
void kernel_fill_diagonal(arena *memory, const kernel *k, points x, double *out);
void kernel_fill_pairs(arena *memory, const kernel *k, points x, pair_list pairs, double *out);

/* Each adds sum(weights * dK / d coordinate) to `gradient`, for all parameters in one pass.
 * `weights` is laid out as the matching fill's `out`; the upper triangle stands for a symmetric
 * matrix, so that entries off the diagonal count twice. A listed pair counts once. */
void kernel_contract_upper(arena *memory, const kernel *k, points x, const double *weights,
                           double *gradient);
void kernel_contract_cross(arena *memory, const kernel *k, points x, points y,
                           const double *weights, double *gradient);
void kernel_contract_pairs(arena *memory, const kernel *k, points x, pair_list pairs,
                           const double *weights, double *gradient);

/* Column j of `out` (n x parameters) becomes (dK / d coordinate j) v. */
void kernel_derivative_products(arena *memory, const kernel *k, points x, const double *v,
                                double *out);

/* The kernel as a sum of terms, looking through nested sums, scalings and column selections. A term
 * is a view: it follows kernel_set_parameters() on the whole, reads the same points, and has the
 * whole's parameter count and numbering. kernel_terms() gives the sum of those with chosen[t]. */
int kernel_term_count(const kernel *k);
const kernel *kernel_terms(arena *memory, const kernel *k, const bool *chosen);
bool kernel_reads_column(const kernel *k, int column);

/* Maps points to a space where Euclidean distance ranks pairs about as correlation does, with
 * 1 - correlation near distance^2 / 2 for close pairs: a column over its length scale, a periodic
 * column on a circle. `reference` (the training points) fixes any centre and scale, so that new
 * points land in the same space. `out` is x.n x kernel_embedding_size(). */
int kernel_embedding_size(const kernel *k);
void kernel_embed(arena *memory, const kernel *k, points reference, points x, double *out);

#endif
