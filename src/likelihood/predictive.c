#include "likelihood/predictive.h"
#include "likelihood/marginal.h"
#include "likelihood/quantiles.h"
#include "numeric/threads.h"

enum { CHUNK = 64 };
/* Nanoseconds a point. Closed forms are far cheaper, but these costs also space the interrupts. */
static const double MOMENTS_COST = 500, INTEGRAL_COST = 2000, QUANTILE_COST = 5000;
static const double SLOW_CDF_FACTOR = 50;

typedef struct job job;
struct job {
  const predictive *p;
  void (*compute)(const job *work, const likelihood *lik, idx_t i, double extent, latent_normal f);
  const double *input;
  double *out[3];
  int count; /* of probabilities */
  const quantile_curve *curves;
};

static void run_chunk(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const job *work = context;
  const predictive *p = work->p;
  likelihood spare;
  for (idx_t i = begin; i < end; i++)
    work->compute(work, row_likelihood(&p->lik, i, &spare), i, p->extent ? p->extent[i] : 1,
                  (latent_normal){p->mean[i], p->variance[i], p->rule});
}

static void run(job work, double cost) {
  marginal_prepare();
  const double total = cost * (double)work.p->n;
  parallel_for(threads_for(total), work.p->n, CHUNK, total, run_chunk, &work);
}

static void moments_at(const job *work, const likelihood *lik, idx_t i, double extent,
                       latent_normal f) {
  const response_moments m = lik->family->moments(lik, extent, f);
  work->out[0][i] = m.mean;
  work->out[1][i] = m.variance;
  work->out[2][i] = m.probability;
}

void predictive_moments(const predictive *p, double *mean, double *variance, double *probability) {
  run((job){.p = p, .compute = moments_at, .out = {mean, variance, probability}}, MOMENTS_COST);
}

static void log_density_at(const job *work, const likelihood *lik, idx_t i, double extent,
                           latent_normal f) {
  const observation at = make_observation(lik, work->input[i], extent);
  const double value = marginal_log_density(lik, &at, 1, f);
  work->out[0][i] = is_discrete(lik) && value > 0 ? 0 : value; /* rounding must not pass 1 */
}

void predictive_log_density(const predictive *p, const double *y, double *out) {
  run((job){.p = p, .compute = log_density_at, .input = y, .out = {out}}, INTEGRAL_COST);
}

static double cdf_cost(const predictive *p, double usual) {
  return p->lik.centre.family->has_slow_cdf ? SLOW_CDF_FACTOR * usual : usual;
}

static void cdf_at(const job *work, const likelihood *lik, idx_t i, double extent,
                   latent_normal f) {
  work->out[0][i] = response_cdf(lik, work->input[i], extent, f);
}

void predictive_cdf(const predictive *p, const double *y, double *out) {
  run((job){.p = p, .compute = cdf_at, .input = y, .out = {out}}, cdf_cost(p, INTEGRAL_COST));
}

static void quantiles_at(const job *work, const likelihood *lik, idx_t i, double extent,
                         latent_normal f) {
  double values[MOST_QUANTILES];
  if (work->curves) {
    for (int j = 0; j < work->count; j++) values[j] = quantile_on_curve(lik, work->curves + j, f);
  } else {
    response_quantiles(lik, extent, f, work->count, work->input, values);
  }
  for (int j = 0; j < work->count; j++) work->out[0][i + j * work->p->n] = values[j];
}

static bool fit_curves(const predictive *p, int count, const double *probabilities,
                       quantile_curve *curves) {
  if (!p->lik.centre.family->shifts_with_latent || p->extent || p->lik.columns > 0 ||
      p->n < (idx_t)4 * CURVE_ORDER)
    return false;
  double least = INFINITY, most = 0;
  for (idx_t i = 0; i < p->n; i++) {
    least = fmin(least, p->variance[i]);
    most = fmax(most, p->variance[i]);
  }
  marginal_prepare();
  for (int j = 0; j < count; j++)
    if (!fit_quantile_curve(&p->lik.centre, probabilities[j], least, most, curves + j))
      return false;
  return true;
}

void predictive_quantiles(const predictive *p, int count, const double *probabilities,
                          double *out) {
  job work = {p, quantiles_at, probabilities, {out}, count, NULL};
  quantile_curve curves[MOST_QUANTILES];
  if (fit_curves(p, count, probabilities, curves)) work.curves = curves;
  run(work, cdf_cost(p, QUANTILE_COST));
}
