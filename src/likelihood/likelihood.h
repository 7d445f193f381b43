/* What a likelihood supplies. To add one, write a file that defines a likelihood_family, list it in
 * table.c, and give it a constructor and an entry in R/likelihood-table.R.
 * Every parameter is positive, and derivatives in a parameter are in its logarithm. All functions
 * but `derive` run on worker threads: they must not call R, nor Rmath functions that can warn. */
#ifndef LATENTGP_LIKELIHOOD_H
#define LATENTGP_LIKELIHOOD_H

#include "numeric/host.h"
#include "numeric/special.h"

enum { MOST_LIKELIHOOD_PARAMETERS = 2 };

typedef struct likelihood_family likelihood_family;

/* A family at given parameter values. */
typedef struct {
  const likelihood_family *family;
  double parameter[MOST_LIKELIHOOD_PARAMETERS], log_parameter[MOST_LIKELIHOOD_PARAMETERS];
  double derived[2]; /* the family's own: see `derive` */
} likelihood;

typedef struct {
  double y;
  double extent; /* the exposure or the number of trials; 1 in families that have neither */
  /* The rest is cached by `prepare`. Densities are written as their greatest value, `peak`, less a
   * deviance, so that large counts do not leave a small difference of large terms. */
  double peak;
  double offset;       /* added to f before use */
  double log_share[2]; /* see binomial_terms() */
} observation;

/* The Fisher information about f, and its derivative in f. */
typedef struct {
  double value, slope;
} information;

typedef log_terms terms_function(const likelihood *lik, const observation *at, double f);

struct likelihood_family {
  const char *name, *link;
  int parameter_count;

  /* Optional. They cache what does not depend on f: once in all, and once per observation. */
  void (*derive)(likelihood *lik);
  void (*prepare)(const likelihood *lik, observation *at);

  /* log p(y | f) and its derivatives in f. */
  terms_function *terms;
  information (*information)(const likelihood *lik, const observation *at, double f);

  /* For families with parameters: the derivatives of `terms` (without `third`), and of the
   * information, in one of them. */
  log_terms (*terms_derivative)(const likelihood *lik, const observation *at, double f, int which);
  double (*information_derivative)(const likelihood *lik, const observation *at, double f,
                                   int which);
};

/* NULL if there is none. */
const likelihood_family *find_likelihood_family(const char *name, const char *link);
likelihood make_likelihood(const likelihood_family *family, const double *parameters);
observation make_observation(const likelihood *lik, double y, double extent);

#endif
