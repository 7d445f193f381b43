/* Vecchia's approximation K^-1 = L L'. Column c of L is the last column of the inverse Cholesky
 * factor of K on clique c: (-regression weights, 1) over the conditional standard deviation.
 * `columns` holds one value per entry of the cliques' `member`. */
#ifndef LATENTGP_VECCHIA_H
#define LATENTGP_VECCHIA_H

#include "covariance/sparse/lanes.h"
#include "covariance/sparse/pattern.h"

/* `covariance` is on the pattern, and has `nugget` > 0 on its diagonal. */
void vecchia_columns(arena *memory, const pattern *p, const double *covariance, double nugget,
                     double *columns);

/* The reverse of that: turns derivatives in `columns` into the vectors v for which the derivative
 * in a clique's covariance is (v column' + column v') / 2. */
void vecchia_reverse(arena *memory, const pattern *p, const double *covariance, double nugget,
                     const double *columns, double *derivatives);

/* These take `lanes` (1 or LANES) interleaved vectors, and one clique per point. */

/* out = L L' x */
void vecchia_precision_product(cliques sets, const double *columns, int lanes, const double *x,
                               double *out);

/* These also take cliques for only the last points, and then treat the others as given. */

/* x = L^-1 x, from the last point back */
void vecchia_solve(cliques sets, const double *columns, int lanes, double *x);
/* x = L'^-1 x, which simulates each point from those before it */
void vecchia_solve_transposed(cliques sets, const double *columns, int lanes, double *x);

#endif
