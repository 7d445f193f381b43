/* Threaded passes over one triangle of an n x n matrix. LAPACK's routines are faster on one
 * triangle or the other, and a symmetric matrix leaves room for a factor beside it. */
#ifndef LATENTGP_TRIANGLE_H
#define LATENTGP_TRIANGLE_H

#include "numeric/host.h"

typedef enum { LOWER, UPPER } triangle;

/* Writes the `target` triangle of `to`, diagonal included, from the `source` triangle of `from`
 * (mirrored if they differ), times scale[i] * scale[j] unless `scale` is NULL. The two matrices may
 * be the same. */
void triangle_copy(idx_t n, const double *from, triangle source, const double *scale, double *to,
                   triangle target);

/* Turns a lower factor into the upper one with zeros below it, in place. */
void triangle_flip_up(idx_t n, double *matrix);

/* Sums of squares along the rows, or down the columns, of the part below the diagonal. */
void triangle_row_squares(idx_t n, const double *lower, double *out);
void triangle_column_squares(idx_t n, const double *lower, double *out);

#endif
