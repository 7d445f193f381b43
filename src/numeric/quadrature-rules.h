/* Gaussian quadrature rules, computed on first use and cached. Ask for a rule outside parallel
 * regions; it may then be read anywhere. */
#ifndef LATENTGP_QUADRATURE_RULES_H
#define LATENTGP_QUADRATURE_RULES_H

enum { MOST_RULE_ORDER = 256 };

/* Ascending nodes, symmetric about zero, and weights that sum to one. */
typedef struct {
  int order;
  const double *node, *weight;
} quadrature_rule;

/* For averages under the standard normal distribution. */
const quadrature_rule *hermite_rule(int order);

/* For averages over [-1, 1]. A Lobatto rule includes both ends. */
const quadrature_rule *legendre_rule(int order);
const quadrature_rule *lobatto_rule(int order);

#endif
