#include "numeric/quadrature.h"

#include <float.h>

static const double TOLERANCE = 2e-11;
static const double NEGLIGIBLE_DROP = 30; /* of the logarithm, below a peak */
static const double HOPELESS_NOISE = 1e-4;
enum { MOST_STEPS = 2200 }; /* enough to double across the range of doubles, and halve back */

/* Each Gauss-Hermite rule checks the next. Once two differ by more than PROMISING, the last would
 * seldom be confirmed (measured on Poisson counts), so the rest are not tried. */
enum { HERMITE_RULES = 4 };
static const int HERMITE_ORDERS[HERMITE_RULES] = {17, 22, 36, 44};
static const double PROMISING = 1e-7;

static const quadrature_rule *hermite[HERMITE_RULES], *legendre, *lobatto;

void quadrature_prepare(void) {
  for (int k = 0; k < HERMITE_RULES; k++) hermite[k] = hermite_rule(HERMITE_ORDERS[k]);
  legendre = legendre_rule(PANEL_ORDER);
  lobatto = lobatto_rule(PANEL_ORDER);
}

/* Newton steps while they shrink. Otherwise the step doubles until the peak is bracketed, and then
 * the bracket is halved. */
peak find_peak(const integrand *g, double start) {
  double x = start, below = -INFINITY, above = INFINITY, last = 4;
  log_terms t = g->log(g->context, x);
  for (int step = 0; step < MOST_STEPS && fabs(t.first) > 0; step++) {
    *(t.first > 0 ? &below : &above) = x;
    double move = t.second < 0 && isfinite(t.second) ? -t.first / t.second : INFINITY;
    if (fabs(move * t.first) < 1e-14 || x + move == x) {
      x += move;
      break;
    }
    if (!(fabs(move) <= last / 2 && x + move > below && x + move < above))
      move = isfinite(above - below) ? (below + above) / 2 - x : copysign(2 * last, t.first);
    if (x + move <= below || x + move >= above) break;
    last = fabs(move);
    x += move;
    t = g->log(g->context, x);
  }
  const double width = t.second < -1 ? 1 / sqrt(-t.second) : 1;
  return (peak){x, t.value, width, t.third, 4 * DBL_EPSILON * (fabs(t.value) + fabs(x) / width)};
}

static double factor_at(const integrand *g, double x) {
  return g->factor ? g->factor(g->context, x) : 1;
}

/* Where rounding would swamp the integrand's shape, it is taken to be Gaussian. */
void hermite_nodes(const integrand *g, peak top, const quadrature_rule *rule, weighted_nodes *out) {
  out->count = rule->order;
  out->log_scale = top.height + log(top.width) + LOG_ROOT_TWO_PI;
  out->total = 0;
  for (int i = 0; i < rule->order; i++) {
    const double z = rule->node[i], x = top.x + top.width * z;
    const double excess =
        top.noise < HOPELESS_NOISE ? g->log(g->context, x).value - top.height + z * z / 2 : 0;
    out->x[i] = x;
    out->weight[i] = rule->weight[i] * exp(excess) * factor_at(g, x);
    out->total += out->weight[i];
  }
}

bool checked_hermite_nodes(const integrand *g, peak top, weighted_nodes *out) {
  hermite_nodes(g, top, hermite[0], out);
  for (int k = 1; k < HERMITE_RULES; k++) {
    const double check = out->total;
    hermite_nodes(g, top, hermite[k], out);
    const double change = fabs(out->total - check);
    if (change <= TOLERANCE + top.noise) return true;
    if (!(change < PROMISING)) break;
  }
  return false;
}

/* A point on one side of the peak beyond which the mass is negligible. */
static double find_end(const integrand *g, peak top, double side) {
  double widths = 8.2;
  for (int step = 0; step < MOST_STEPS; step++) {
    const double drop = top.height - g->log(g->context, top.x + side * widths * top.width).value;
    if (!(drop < NEGLIGIBLE_DROP + log(widths))) break;
    widths *= 1.4;
  }
  return top.x + side * widths * top.width;
}

/* Applies a rule to [left, right], writes its nodes, and returns the sum of their weights. */
static double apply_rule(const integrand *g, const quadrature_rule *rule, double left, double right,
                         double log_scale, double *x, double *weight) {
  const double half = (right - left) / 2;
  double sum = 0;
  for (int i = 0; i < PANEL_ORDER; i++) {
    x[i] = left + half * (1 + rule->node[i]);
    const double factor = factor_at(g, x[i]);
    const double value = factor > 0 ? factor * exp(g->log(g->context, x[i]).value - log_scale) : 0;
    weight[i] = 2 * half * rule->weight[i] * value;
    sum += weight[i];
  }
  return sum;
}

/* Works from left to right through a stack of the panels' right ends, nearest on top. The check is
 * a Lobatto rule because it sees a cliff between a panel's end and its first Gauss node. */
static void refine_panels(const integrand *g, double left, double *ends, int pending,
                          double tolerance, weighted_nodes *out) {
  while (pending > 0) {
    const double right = ends[pending - 1];
    double *x = out->x + out->count, *weight = out->weight + out->count;
    const double check = apply_rule(g, lobatto, left, right, out->log_scale, x, weight);
    const double sum = apply_rule(g, legendre, left, right, out->log_scale, x, weight);
    const bool has_room = out->count / PANEL_ORDER + pending < MOST_PANELS;
    if (has_room && fabs(sum - check) > tolerance + 1e-13 * sum) {
      ends[pending++] = (left + right) / 2;
      continue;
    }
    out->count += PANEL_ORDER;
    out->total += sum;
    left = right;
    pending--;
  }
}

/* Adds x to a descending list that does not hold it yet, and returns the new length. */
static int insert_descending(double *list, int length, double x) {
  for (int i = 0; i < length; i++)
    if (list[i] == x) return length;
  int i = length;
  for (; i > 0 && list[i - 1] < x; i--) list[i] = list[i - 1];
  list[i] = x;
  return length + 1;
}

static double log_mass(peak top) {
  return top.height + log(top.width);
}

void panel_nodes(const integrand *g, const peak *peaks, int peak_count, const double *edges,
                 int edge_count, weighted_nodes *out) {
  const peak top = peak_count > 1 && log_mass(peaks[1]) > log_mass(peaks[0]) ? peaks[1] : peaks[0];
  if (!(top.noise < HOPELESS_NOISE)) {
    hermite_nodes(g, top, hermite[1], out);
    return;
  }
  double ends[MOST_PANELS];
  int count = 0;
  for (int p = 0; p < peak_count; p++) {
    if (log_mass(peaks[p]) < log_mass(top) - NEGLIGIBLE_DROP) continue;
    count = insert_descending(ends, count, peaks[p].x);
    count = insert_descending(ends, count, find_end(g, peaks[p], -1));
    count = insert_descending(ends, count, find_end(g, peaks[p], 1));
  }
  /* NOLINTBEGIN(clang-analyzer-core.*): the top peak is never skipped, so there are ends */
  for (int e = 0; e < edge_count; e++)
    if (edges[e] < ends[0] && edges[e] > ends[count - 1])
      count = insert_descending(ends, count, edges[e]);
  out->count = 0;
  out->total = 0;
  out->log_scale = log_mass(top);
  refine_panels(g, ends[count - 1], ends, count - 1, TOLERANCE + top.noise, out);
  /* NOLINTEND(clang-analyzer-core.*) */
}
