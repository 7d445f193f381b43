/* Integrals over the real line of a function with one or two peaks. An integral is returned as
 * weighted nodes, so that the caller can also average anything else over them. The work is bounded
 * whatever the integrand. Call quadrature_prepare() first; the rest is safe on worker threads. */
#ifndef LATENTGP_QUADRATURE_H
#define LATENTGP_QUADRATURE_H

#include "numeric/host.h"
#include "numeric/quadrature-rules.h"
#include "numeric/special.h"

/* exp(log(x)), times factor(x) in [0, 1] unless that is NULL. Scale x so that peaks are not much
 * wider than 1. */
typedef struct {
  log_terms (*log)(const void *context, double x);
  double (*factor)(const void *context, double x);
  const void *context;
} integrand;

/* A local maximum of `log`. */
typedef struct {
  double x, height;
  double width; /* from the curvature, and at most 1 */
  double third; /* derivative */
  double noise; /* the rounding error of `log` nearby; the caller may know of more */
} peak;

enum { PANEL_ORDER = 16, MOST_PANELS = 160 };

/* The integral is exp(log_scale) * total, and total is the sum of the weights. */
typedef struct {
  int count;
  double log_scale, total;
  double x[PANEL_ORDER * MOST_PANELS], weight[PANEL_ORDER * MOST_PANELS];
} weighted_nodes;

void quadrature_prepare(void);

/* Climbs from `start`. */
peak find_peak(const integrand *g, double start);

/* Adaptive Gauss-Hermite: the rule, centred on the peak and scaled by its width. */
void hermite_nodes(const integrand *g, peak top, const quadrature_rule *rule, weighted_nodes *out);

/* The same with rules of our own, of rising order. Returns whether two of them agree. */
bool checked_hermite_nodes(const integrand *g, peak top, weighted_nodes *out);

/* Gauss-Legendre panels, halved until they are accurate to about 1e-11 of the integral without its
 * factor. There are one or two peaks; `edges` are points at which the factor changes abruptly. */
void panel_nodes(const integrand *g, const peak *peaks, int peak_count, const double *edges,
                 int edge_count, weighted_nodes *out);

#endif
