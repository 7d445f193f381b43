/* The softmax likelihood, which has one latent value per class. Arrays with a value for each point
 * and class are matrices with one row per point. */
#ifndef LATENTGP_LIKELIHOOD_SOFTMAX_H
#define LATENTGP_LIKELIHOOD_SOFTMAX_H

#include "likelihood/responses.h"

typedef struct {
  idx_t n, classes;
  const double *y;       /* whole numbers from 1 to `classes` */
  const double *weights; /* prior weights, or NULL */
} class_responses;

/* Returns log p(y | f), and writes its derivatives and the probabilities, both times the weights.
 */
double softmax_log_density(const class_responses *data, const double *f, double *slope,
                           double *weighted_probability);

/* Writes the u at each point that makes mean + f + u the logarithms of the probabilities. */
void softmax_shifts(const class_responses *data, const double *mean, const double *f, double *u);

/* The class indicators as Poisson counts, each with its point's weight, in lasting memory. */
responses *softmax_as_counts(arena *memory, const class_responses *data);

/* Normal latent values at n points, and equally weighted nodes for averaging over them. */
typedef struct {
  idx_t n, classes, n_nodes;
  const double *mean;
  const double *covariance; /* classes x classes x n */
  const double *nodes;      /* n_nodes x (classes - 1), standard normal */
} class_latents;

/* Writes the mean and the standard deviation of each class's probability. Unless `ends` is NULL it
 * receives two more such matrices: the quantiles at `tail` and 1 - tail. */
void softmax_average(arena *memory, const class_latents *latent, double tail, double *probability,
                     double *sd, double *ends);

#endif
