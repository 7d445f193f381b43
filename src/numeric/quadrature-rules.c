#define USE_FC_LEN_T
#include "numeric/quadrature-rules.h"
#include "numeric/host.h"

#include <R_ext/Lapack.h>
#include <math.h>

/* The square of b(k) in the recurrence b(k + 1) p(k + 1) = x p(k) - b(k) p(k - 1) of a rule's
 * orthonormal polynomials. */
typedef double recurrence(double k, int order);

static double hermite(double k, int order) {
  (void)order;
  return k;
}

static double legendre(double k, int order) {
  (void)order;
  return k * k / (4 * k * k - 1);
}

/* Changing Legendre's last coefficient moves the outer nodes to -1 and 1. */
static double lobatto(double k, int order) {
  return k == order - 1 ? k / (2 * k - 1) : legendre(k, order);
}

/* Nodes are the eigenvalues of the recurrence's matrix (Golub and Welsch, 1969). Weights come from
 * Christoffel sums, which keep their relative accuracy where eigenvectors would not. */
static void compute_rule(recurrence *squared, int order, double *node, double *weight) {
  double b[MOST_RULE_ORDER] = {0}, off_diagonal[MOST_RULE_ORDER];
  for (int k = 1; k < order; k++) off_diagonal[k - 1] = b[k] = sqrt(squared(k, order));
  for (int i = 0; i < order; i++) node[i] = 0;
  int info;
  F77_CALL(dsterf)(&order, node, off_diagonal, &info);
  if (info != 0) host_fail("numerical", "No quadrature rule of order %d was found.", order);
  for (int i = 0, mirror = order - 1; i <= mirror; i++, mirror--) {
    const double x = (node[mirror] - node[i]) / 2;
    double previous = 0, current = 1, sum = 1;
    for (int k = 1; k < order; k++) {
      const double next = (x * current - b[k - 1] * previous) / b[k];
      previous = current;
      current = next;
      sum += next * next;
    }
    node[i] = -x;
    node[mirror] = x;
    weight[i] = weight[mirror] = 1 / sum;
  }
}

/* Room for every order. Pages that are never touched cost no memory. */
typedef struct {
  quadrature_rule rules[MOST_RULE_ORDER + 1];
  double values[MOST_RULE_ORDER * (MOST_RULE_ORDER + 1)];
} rule_cache;

static const quadrature_rule *cached_rule(rule_cache *cache, recurrence *squared, int order) {
  quadrature_rule *rule = cache->rules + order;
  if (rule->order == 0) {
    double *node = cache->values + (idx_t)order * (order - 1), *weight = node + order;
    compute_rule(squared, order, node, weight);
    *rule = (quadrature_rule){order, node, weight};
  }
  return rule;
}

const quadrature_rule *hermite_rule(int order) {
  static rule_cache cache;
  return cached_rule(&cache, hermite, order);
}

const quadrature_rule *legendre_rule(int order) {
  static rule_cache cache;
  return cached_rule(&cache, legendre, order);
}

const quadrature_rule *lobatto_rule(int order) {
  static rule_cache cache;
  return cached_rule(&cache, lobatto, order);
}
