#include "likelihood/quantiles.h"

#include <float.h>

static const double LARGEST = 1e300, HALF_TURN = 3.14159265358979323846;
enum { SECANT_STEPS = 7, MOST_STEPS = 200 };

double response_cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  const response_support support = lik->family->support;
  if (y < 0 && support != SUPPORT_REAL) return 0;
  if (y == 0 && (support == SUPPORT_POSITIVE || support == SUPPORT_UNIT)) return 0;
  if ((y >= extent && support == SUPPORT_TRIALS) || (y >= 1 && support == SUPPORT_UNIT)) return 1;
  f.rule = NULL;
  const double value = lik->family->cdf(lik, is_discrete(lik) ? floor(y) : y, extent, f);
  return value < 0 ? 0 : value > 1 ? 1 : value;
}

/* The search works on an axis u(y) along which the normal score of the distribution function is
 * roughly a straight line. */
typedef struct {
  response_support support;
  double centre, spread; /* of a real response */
  double start, slope;   /* guesses: the quantile's u, and the score's slope there */
} search_axis;

static double to_axis(const search_axis *axis, double y) {
  if (axis->support == SUPPORT_REAL) return asinh((y - axis->centre) / axis->spread);
  if (axis->support == SUPPORT_UNIT) return log(y / (1 - y));
  return log(axis->support == SUPPORT_POSITIVE ? y : y + 1.5); /* finite at a count of -1 */
}

static double from_axis(const search_axis *axis, double u) {
  if (axis->support == SUPPORT_REAL) return axis->centre + axis->spread * sinh(u);
  if (axis->support == SUPPORT_UNIT) return 1 / (1 + exp(-u));
  return axis->support == SUPPORT_POSITIVE ? exp(u) : ceil(exp(u) - 1.5);
}

/* The variance of a response's noise, seen on the latent scale. */
static double latent_noise(const likelihood *lik, double extent, double f) {
  const observation at = make_observation(lik, 0.5, extent); /* any y in the support */
  return 1 / lik->family->information(lik, &at, f).value;
}

static search_axis continuous_axis(const likelihood *lik, double extent, latent_normal f,
                                   double score) {
  const double spread = sqrt(f.variance + latent_noise(lik, extent, f.mean));
  if (lik->family->support == SUPPORT_REAL)
    return (search_axis){SUPPORT_REAL, f.mean, spread, asinh(score), hypot(1, score)};
  const bool bounded = lik->family->support == SUPPORT_UNIT;
  const double step = fmin(spread, log(LARGEST)); /* the information may have underflowed */
  return (search_axis){bounded ? SUPPORT_UNIT : SUPPORT_POSITIVE, .start = f.mean + score * step,
                       .slope = 1 / step};
}

static response_moments given_latent(const likelihood *lik, double extent, double f) {
  return lik->family->moments(lik, extent, (latent_normal){.mean = f});
}

/* A rough quantile of a skewed, positive response: a gamma variable's cube root is nearly normal,
 * except far down, where its distribution function is a power. */
static double skewed_quantile(double mean, double sd, double score) {
  const double shape = mean * mean / (sd * sd),
               root = 1 - 1 / (9 * shape) + score / (3 * sqrt(shape));
  if (root > 0.5) return mean * root * root * root;
  return mean * exp((log_normal_cdf(score).value + stirling_error(shape) + 0.5 * log(shape) +
                     LOG_ROOT_TWO_PI) /
                        shape -
                    1);
}

/* The guess shares the score between the latent value and the noise by their sizes. */
static search_axis count_axis(const likelihood *lik, double extent, latent_normal f, double score) {
  const double sd = sqrt(f.variance);
  const response_moments far = given_latent(lik, extent, f.mean + score * sd);
  const double signal =
      fabs(given_latent(lik, extent, f.mean + (score + 0.01) * sd).mean - far.mean) / 0.01;
  const double share = fmin(1, signal / sqrt(signal * signal + far.variance)); /* NaN becomes 1 */
  const response_moments m = given_latent(lik, extent, f.mean + score * sd * share);
  const double noise = sqrt(fmin(m.variance, LARGEST));
  const double own = score * sqrt(1 - share * share);
  const bool skewed = m.mean > 0 && m.variance > m.mean;
  const double guess =
      fmax(0, (skewed ? skewed_quantile(m.mean, noise, own) : m.mean + own * noise) - 0.5);
  const double spread = hypot(signal, noise) / (m.mean + 1.5);
  return (search_axis){lik->family->support, .start = log(fmin(guess, LARGEST) + 1.5),
                       .slope = spread > 0 && isfinite(spread) ? 1 / spread : 1};
}

/* Secant steps on the normal score. If they have not finished early, every other step doubles until
 * the quantile is bracketed, or halves the bracket. */
static double search_quantile(const likelihood *lik, double extent, latent_normal f,
                              double probability) {
  if (lik->family->support == SUPPORT_NON_NEGATIVE &&
      response_cdf(lik, 0, extent, f) >= probability)
    return 0;
  const double target = normal_quantile(probability);
  const bool discrete = is_discrete(lik);
  const search_axis axis =
      discrete ? count_axis(lik, extent, f, target) : continuous_axis(lik, extent, f, target);
  const double least = discrete ? 0 : axis.support == SUPPORT_REAL ? -LARGEST : 1 / LARGEST;
  const double most = axis.support == SUPPORT_UNIT ? 1 - DBL_EPSILON : LARGEST;
  double below = discrete ? -1 : -INFINITY; /* F(below) < probability <= F(above) */
  double above = axis.support == SUPPORT_TRIALS ? extent : INFINITY;
  double u = axis.start, slope = axis.slope, stride = 1 / axis.slope;
  double last_u = NAN, last_miss = NAN;

  for (int step = 0; step < MOST_STEPS; step++) {
    const double grain = discrete ? fmax(1, floor(1e-13 * below)) : DBL_EPSILON * fmax(0, below);
    if (above - below <= grain) break;
    double y = fmin(fmax(from_axis(&axis, u), below + grain), above - grain);
    y = fmin(fmax(y, least), most);
    const double cdf = response_cdf(lik, y, extent, f);
    *(cdf < probability ? &below : &above) = y;
    if (below == most) return axis.support == SUPPORT_UNIT ? 1 : INFINITY;
    if (above == least) return axis.support == SUPPORT_REAL ? -INFINITY : 0;

    u = to_axis(&axis, y);
    const double miss = cdf > 1e-13 && cdf < 1 - 1e-13 ? normal_quantile(cdf) - target : NAN;
    const double secant = (miss - last_miss) / (u - last_u);
    if (secant > 0 && isfinite(secant)) slope = secant;
    /* A secant step leaves an error of about the product of the last two. */
    const bool is_last = fabs(miss) < 1e-9 || (secant > 0 && fabs(miss * last_miss) < 1e-10);
    last_u = u;
    last_miss = miss;
    u -= miss / slope;
    if (!discrete && is_last) return from_axis(&axis, u);

    const bool bracketed = isfinite(above - below);
    const double next = from_axis(&axis, u);
    const bool strayed = !discrete && !(next > below && next < above);
    if (isnan(miss) || strayed || (step >= SECANT_STEPS && step % 2 == 1)) {
      stride = fmax(2 * stride, 1e-12);
      u = bracketed ? (to_axis(&axis, below) + to_axis(&axis, above)) / 2
                    : last_u + (cdf < probability ? stride : -stride);
    }
  }
  return above;
}

void response_quantiles(const likelihood *lik, double extent, latent_normal f, int count,
                        const double *probabilities, double *out) {
  const likelihood_family *family = lik->family;
  if (family->quantiles && family->quantiles(lik, extent, f, count, probabilities, out)) return;
  for (int j = 0; j < count; j++) out[j] = search_quantile(lik, extent, f, probabilities[j]);
}

/* The series gives the quantile's distance from the latent mean in units of sqrt(variance + noise),
 * which tends to a constant at both ends. */
bool fit_quantile_curve(const likelihood *lik, double probability, double least_variance,
                        double most_variance, quantile_curve *curve) {
  const double noise = latent_noise(lik, 1, 0);
  const double low = log(least_variance + noise), high = log(most_variance + noise);
  *curve = (quantile_curve){noise, (low + high) / 2, (high - low) / 2, {0}};
  for (int i = 0; i < CURVE_ORDER; i++) {
    const double angle = HALF_TURN * (i + 0.5) / CURVE_ORDER;
    const double total = exp(curve->centre + curve->radius * cos(angle));
    const latent_normal f = {.variance = fmax(0, total - noise)};
    const double y = search_quantile(lik, 1, f, probability);
    const double value = (lik->family->support == SUPPORT_POSITIVE ? log(y) : y) / sqrt(total);
    for (int k = 0; k < CURVE_ORDER; k++)
      curve->coefficient[k] += 2 * value * cos(k * angle) / CURVE_ORDER;
  }
  const double *tail = curve->coefficient + CURVE_ORDER - 3;
  return fabs(tail[0]) + fabs(tail[1]) + fabs(tail[2]) < 1e-9;
}

double quantile_on_curve(const likelihood *lik, const quantile_curve *curve, latent_normal f) {
  const double total = f.variance + curve->noise;
  const double x = curve->radius > 0 ? (log(total) - curve->centre) / curve->radius : 0;
  double current = 0, previous = 0; /* Clenshaw's recurrence */
  for (int k = CURVE_ORDER - 1; k > 0; k--) {
    const double next = 2 * x * current + (curve->coefficient[k] - previous);
    previous = current;
    current = next;
  }
  const double value = f.mean + sqrt(total) * (x * current - previous + curve->coefficient[0] / 2);
  return lik->family->support == SUPPORT_POSITIVE ? exp(value) : value;
}
