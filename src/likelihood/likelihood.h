/* What a likelihood supplies. To add one, write a file that defines a likelihood_family, list it in
 * table.c, and give it a constructor and an entry in R/likelihood-table.R.
 * Every parameter is positive, and derivatives in a parameter are in its logarithm. All functions
 * may run on worker threads: they must not call R, nor Rmath functions that can warn. */
#ifndef LATENTGP_LIKELIHOOD_H
#define LATENTGP_LIKELIHOOD_H

#include "numeric/host.h"
#include "numeric/quadrature-rules.h"
#include "numeric/special.h"

/* An ordinal response of 50 levels has the most parameters. */
enum { MOST_LIKELIHOOD_PARAMETERS = 48, MOST_QUANTILES = 2 };
enum { ANY_PARAMETER_COUNT = -1 };

typedef struct likelihood_family likelihood_family;
typedef struct binary_link binary_link;

/* A family at given parameter values. */
typedef struct {
  const likelihood_family *family;
  int parameter_count;
  double parameter[MOST_LIKELIHOOD_PARAMETERS], log_parameter[MOST_LIKELIHOOD_PARAMETERS];
  double derived[MOST_LIKELIHOOD_PARAMETERS + 1]; /* the family's own: see `derive` */
} likelihood;

typedef struct {
  double y;
  double extent; /* the exposure or the number of trials; 1 in families that have neither */
  /* 0 if y is exact. Otherwise the response lies between y and y + censoring, which may be infinite
   * in either direction. `prepare` does not see it. */
  double censoring;
  /* The rest is cached by `prepare`. Densities are written as their greatest value, `peak`, less a
   * deviance, so that large counts do not leave a small difference of large terms. */
  double peak;
  double offset; /* added to f before use */
  double own[2]; /* the family's own */
} observation;

/* An amount of information about f, and its derivative in f. */
typedef struct {
  double value, slope;
} information;

/* A latent value known up to a normal error. `rule` is a Gauss-Hermite rule that the user asked
 * for; if it is NULL, integrals are refined until they are accurate. */
typedef struct {
  double mean, variance;
  const quadrature_rule *rule;
} latent_normal;

typedef struct {
  double mean, variance;
  double probability; /* of a success, in families with trials */
} response_moments;

typedef enum {
  SUPPORT_REAL,
  SUPPORT_POSITIVE,
  SUPPORT_NON_NEGATIVE, /* continuous, but for a mass at zero */
  SUPPORT_UNIT,         /* strictly between 0 and 1 */
  SUPPORT_COUNTS,
  SUPPORT_TRIALS
} response_support;

typedef log_terms terms_function(const likelihood *lik, const observation *at, double f);

struct likelihood_family {
  const char *name, *link;
  int parameter_count; /* or ANY_PARAMETER_COUNT */
  response_support support;
  bool shifts_with_latent;        /* y, or log y if it is positive, is f plus independent noise */
  bool has_slow_cdf;              /* it comes from average_cdf() */
  const likelihood_family *base;  /* for a family that modifies another */
  const binary_link *binary_link; /* see links.h */

  /* Optional. They cache what does not depend on f: once in all, and once per observation. */
  void (*derive)(likelihood *lik);
  void (*prepare)(const likelihood *lik, observation *at);

  /* log p(y | f) and its derivatives in f. */
  terms_function *terms;
  /* The Fisher information or, where that has no closed form, a positive surrogate for it. */
  information (*information)(const likelihood *lik, const observation *at, double f);

  /* For families with parameters: the derivatives of `terms` (without `third`), and of the
   * information, in one of them. */
  log_terms (*terms_derivative)(const likelihood *lik, const observation *at, double f, int which);
  double (*information_derivative)(const likelihood *lik, const observation *at, double f,
                                   int which);

  /* For families that are not log-concave: a latent value from which to look for a second mode of
   * p(y | f) N(f). */
  double (*second_start)(const observation *at);
  /* Some of those are mixtures, and some components say less about f than others. The robustness
   * weight is the precision of y's component, averaged given y and f, relative to its prior mean.
   * These give it with its derivative in f, and the derivative of its logarithm in a parameter. */
  information (*robustness)(const likelihood *lik, const observation *at, double f);
  double (*log_robustness_derivative)(const likelihood *lik, const observation *at, double f,
                                      int which);

  /* A new response's moments, and its distribution function at a y inside the support. Only the
   * working families have neither. */
  response_moments (*moments)(const likelihood *lik, double extent, latent_normal f);
  double (*cdf)(const likelihood *lik, double y, double extent, latent_normal f);

  /* Optional shortcuts for marginal_terms() and response_quantiles(). They return false where they
   * do not apply. */
  bool (*marginal)(const likelihood *lik, const observation *at, double weight, latent_normal f,
                   log_terms *out);
  bool (*quantiles)(const likelihood *lik, double extent, latent_normal f, int count,
                    const double *probabilities, double *out);
};

static inline bool is_discrete(const likelihood *lik) {
  return lik->family->support == SUPPORT_COUNTS || lik->family->support == SUPPORT_TRIALS;
}

/* NULL if there is none. */
const likelihood_family *find_likelihood_family(const char *name, const char *link);
likelihood make_likelihood(const likelihood_family *family, int count, const double *parameters);
observation make_observation(const likelihood *lik, double y, double extent);

#endif
