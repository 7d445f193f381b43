/* Quantiles of small counts, by adding up masses. At each node of a trapezoid rule over the latent
 * value, one multiplication takes the mass from a count to the next, so one sweep finds all the
 * quantiles in less time than a single distribution function would take. */
#include "likelihood/families.h"
#include "numeric/threads.h"

/* A mass below TINY is dropped, to keep clear of slow subnormal numbers. A node at which the mass
 * of zero is that small gives counts up to MOST_COUNT no probability worth keeping. */
enum { MOST_COUNT = 400, MOST_NODES = 1024, LANES = 8 };
static const double TINY = 1e-280, REACH = 7.2; /* standard deviations */

/* Multiplies each mass by `step` times its odds, and returns their sum. */
INLINE double advance(int nodes, double step, const double *odds, double *mass) {
  double sum = 0;
  SIMD_SUM(sum)
  for (int j = 0; j < nodes; j++) {
    mass[j] = (mass[j] < TINY ? 0 : mass[j]) * (step * odds[j]);
    sum += mass[j];
  }
  return sum;
}

VECTORIZED static bool sweep(int nodes, const double *odds, double *mass, double dispersion,
                             int last, int count, const double *probabilities, double *out) {
  double cdf = 0;
  for (int j = 0; j < nodes; j++) cdf += mass[j];
  for (int k = 0, found = 0; k <= last; k++) {
    while (cdf >= probabilities[found]) {
      out[found++] = k;
      if (found == count) return true;
    }
    cdf += advance(nodes, (1 + k * dispersion) / (k + 1), odds, mass);
  }
  return false;
}

bool sweep_count_quantiles(double dispersion, double exposure, latent_normal f, int count,
                           const double *probabilities, double *out) {
  /* A generous guess at the largest quantile sets the spacing, for an error of about 1e-11. */
  const double sd = sqrt(f.variance), log_mean = f.mean + log(exposure);
  const double z = normal_quantile(fmax(0.7, probabilities[count - 1]));
  const double high = exp(log_mean + z * sd), inflation = 1 + dispersion * high;
  const double last = high + z * sqrt(high * inflation) + z * z * inflation / 2 + 1;
  if (!(high < MOST_COUNT && REACH * sd < 100)) return false;
  const int last_count = (int)fmin(last, MOST_COUNT);
  const double sharpness = 6 + 1 / (1. / (last_count + 1) + dispersion);
  const double spacing = 0.85 / sqrt(1 + f.variance * sharpness);
  const int nodes = LANES * (int)ceil((2 * REACH / spacing + 1) / LANES);
  if (nodes > MOST_NODES) return false;

  double odds[MOST_NODES], mass[MOST_NODES];
  const double first = -spacing * (nodes - 1) / 2;
  const double growth = exp(sd * spacing), decay = exp(-spacing * spacing);
  double mean = exp(log_mean + sd * first), ratio = exp(-spacing * (first + spacing / 2));
  double weight = spacing * exp(-0.5 * first * first - LOG_ROOT_TWO_PI);
  for (int j = 0; j < nodes; j++, mean *= growth, weight *= ratio, ratio *= decay) {
    const double log_zero = dispersion > 0 ? -log1p(dispersion * mean) / dispersion : -mean;
    mass[j] = log_zero > -650 ? weight * exp(log_zero) : 0;
    odds[j] = mean / (1 + dispersion * mean);
  }
  return sweep(nodes, odds, mass, dispersion, last_count, count, probabilities, out);
}
