/* y is the mean of `extent` Tweedie variables, each with mean m = e^f and variance dispersion m^p,
 * for 1 < p < 2. Such a variable is the sum of a Poisson number of gamma jumps: with r = p - 1 and
 * s = 2 - p, their mean number is m^s / (dispersion s), and their shape is s / r. The power is
 * stored as the odds r / s. */
#include "likelihood/families.h"
#include "likelihood/marginal.h"
#include "numeric/incomplete.h"

enum { DISPERSION, POWER_ODDS };
enum { ABOVE_ONE, BELOW_TWO, JUMP_SHAPE }; /* r, s and s / r */

/* With more jumps than this, doubles cannot resolve the terms of a series, and the saddlepoint
 * approximation is right to about the reciprocal. */
static const double MANY_JUMPS = 1e12;

static void derive(likelihood *lik) {
  const double odds = lik->parameter[POWER_ODDS];
  lik->derived[ABOVE_ONE] = odds / (1 + odds);
  lik->derived[BELOW_TWO] = 1 / (1 + odds);
  lik->derived[JUMP_SHAPE] = 1 / odds;
}

/* m^s / dispersion, which is the Fisher information. */
static double precision_at(const likelihood *lik, const observation *at, double f) {
  return at->extent * exp(lik->derived[BELOW_TWO] * f - lik->log_parameter[DISPERSION]);
}

/* Terms that vary smoothly with the number of jumps need not all be summed: a stride of two thirds
 * of their standard deviation errs by e^-44. It needs a deviation of 7, so that they have died out
 * before they reach zero jumps. */
static double series_stride(double jumps, double shape) {
  const double sd = sqrt(jumps / (1 + shape));
  return sd < 7 ? 1 : floor(sd / 1.5);
}

/* Half the Poisson deviance of a positive count. */
static double count_deviance(double count, double mean) {
  return count * split_exp(log(mean / count)).remainder;
}

/* log(y p(y)) where the mean is y, and its derivatives in the logarithms of its two arguments. */
typedef struct {
  double value, in_jumps, in_shape;
} peak_series;

/* The series of Dunn and Smyth. In Stirling's form its terms are near 1 in size however large y is,
 * so that nothing cancels. */
static peak_series sum_peak_series(double jumps, double shape) {
  if (!(jumps < MANY_JUMPS))
    return (peak_series){0.5 * log(jumps * shape / (1 + shape)) - LOG_ROOT_TWO_PI, 0.5,
                         0.5 / (1 + shape)};
  const double stride = series_stride(jumps, shape), centre = fmax(1, round(jumps));
  double top = -INFINITY, total = 0, in_jumps = 0, in_shape = 0;
  for (int side = 1; side >= -1; side -= 2) {
    for (int k = side < 0; centre + side * k * stride >= 1; k++) {
      const double j = centre + side * k * stride, deviance = count_deviance(j, jumps);
      const double term = -(1 + shape) * deviance - stirling_error(j) - stirling_error(j * shape);
      if (!(term > top - NEGLIGIBLE_LOG)) break;
      const double kept = term > top ? exp(top - term) : 1,
                   share = term > top ? 1 : exp(term - top);
      top = fmax(top, term);
      total = kept * total + share;
      in_jumps = kept * in_jumps + share * (1 + shape) * (j - jumps);
      in_shape = kept * in_shape - share * shape * (deviance + j * digamma_less_log(j * shape));
    }
  }
  return (peak_series){top + log(stride * total) + 0.5 * log(shape) - 2 * LOG_ROOT_TWO_PI,
                       in_jumps / total, in_shape / total};
}

/* The series does not involve f, so it is summed once for each value of the parameters. `own` gets
 * the derivatives of the peak in them. */
static void prepare(const likelihood *lik, observation *at) {
  if (at->y == 0) return;
  const double r = lik->derived[ABOVE_ONE], s = lik->derived[BELOW_TWO], log_y = log(at->y);
  const peak_series series =
      sum_peak_series(precision_at(lik, at, log_y) / s, lik->derived[JUMP_SHAPE]);
  at->offset = -log_y;
  at->peak = series.value - log_y;
  at->own[DISPERSION] = -series.in_jumps;
  at->own[POWER_ODDS] = series.in_jumps * r * (1 - s * log_y) - series.in_shape;
}

/* The log density less its peak, which is inversely proportional to the dispersion. */
static log_terms below_peak(const likelihood *lik, const observation *at, double f) {
  const double r = lik->derived[ABOVE_ONE], s = lik->derived[BELOW_TWO];
  if (at->y == 0) return scaled_terms(-precision_at(lik, at, f), (log_terms){1 / s, 1, s, s * s});
  const exp_parts up = split_exp(s * (f + at->offset)), down = split_exp(-r * (f + at->offset));
  return scaled_terms(-precision_at(lik, at, -at->offset),
                      (log_terms){up.remainder / s + down.remainder / r,
                                  up.less_one - down.less_one, s * up.whole + r * down.whole,
                                  s * s * up.whole - r * r * down.whole});
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  log_terms t = below_peak(lik, at, f);
  t.value += at->peak;
  return t;
}

/* The derivative in p of the value of below_peak(), which is given. */
static double power_slope(const likelihood *lik, const observation *at, double f, double value) {
  const double r = lik->derived[ABOVE_ONE], s = lik->derived[BELOW_TWO], u = f + at->offset;
  if (at->y == 0) return value * (1 / s - f);
  const exp_parts up = split_exp(s * u), down = split_exp(-r * u);
  const double change =
      (u * up.less_one - up.remainder / s) / s + (u * down.less_one + down.remainder / r) / r;
  return value * at->offset + precision_at(lik, at, -at->offset) * change;
}

/* The derivative of p in the logarithm of its odds. */
static double power_rate(const likelihood *lik) {
  return lik->derived[ABOVE_ONE] * lik->derived[BELOW_TWO];
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  const log_terms t = below_peak(lik, at, f);
  log_terms d =
      which == DISPERSION
          ? scaled_terms(-1, t)
          : scaled_terms(power_rate(lik), (log_terms){power_slope(lik, at, f, t.value),
                                                      -f * t.first, -t.first - f * t.second, 0});
  d.value += at->own[which];
  return d;
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  const double value = precision_at(lik, at, f);
  return (information){value, lik->derived[BELOW_TWO] * value};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  return -precision_at(lik, at, f) * (which == DISPERSION ? 1 : f * power_rate(lik));
}

static response_moments moments(const likelihood *lik, double extent, latent_normal f) {
  const double power = 1 + lik->derived[ABOVE_ONE];
  response_moments m = lognormal_moments(false, 0, 1, f);
  m.variance +=
      lik->parameter[DISPERSION] / extent * exp(power * (f.mean + power * f.variance / 2));
  return m;
}

static double poisson_mass(double count, double mean) {
  return exp(-count_deviance(count, mean) - stirling_error(count) - LOG_ROOT_TWO_PI) / sqrt(count);
}

/* A Poisson mixture of gamma distribution functions. */
static double cdf_given(const likelihood *lik, const observation *at, double f) {
  const double s = lik->derived[BELOW_TWO], shape = lik->derived[JUMP_SHAPE];
  const double jumps = precision_at(lik, at, f) / s;
  if (at->y == 0) return exp(-jumps);
  const double deviance = -below_peak(lik, at, f).value, u = f + at->offset;
  if (!(deviance < NEGLIGIBLE_LOG)) return u < 0; /* the tail is at most e^-deviance */
  if (!(jumps < MANY_JUMPS)) return normal_cdf(copysign(sqrt(2 * deviance), -u));
  const double x = shape * exp(log(jumps) - u), stride = series_stride(jumps, shape);
  const double centre = fmax(1, round(jumps)), negligible = 1e-14 / stride;
  const double central_mass = poisson_mass(centre, jumps);
  double sum = 0;
  for (int side = 1; side >= -1; side -= 2) {
    double mass = central_mass;
    for (int k = side < 0; centre + side * k * stride >= 1; k++) {
      const double j = centre + side * k * stride;
      if (stride > 1)
        mass = poisson_mass(j, jumps);
      else if (k > 0)
        mass *= side > 0 ? jumps / j : (j + 1) / jumps;
      if (!(mass > negligible)) break;
      const double term = mass * gamma_cdf(j * shape, x);
      sum += term;
      if (side > 0 && term < negligible) break; /* both factors fall from here on */
    }
  }
  return exp(-jumps) + stride * sum;
}

static double cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  const observation at = {.y = y, .extent = extent, .offset = y > 0 ? -log(y) : 0};
  /* Below the latent value at which one jump is expected, the mass at zero takes over. */
  const double s = lik->derived[BELOW_TWO], one_jump = log(s / precision_at(lik, &at, 0)) / s;
  const double middle = fmax(log(y), one_jump);
  return average_cdf(cdf_given, lik, &at, middle, 1 / sqrt(precision_at(lik, &at, middle)), f);
}

const likelihood_family tweedie_family = {
    .name = "tweedie",
    .link = "log",
    .parameter_count = 2,
    .support = SUPPORT_NON_NEGATIVE,
    .has_slow_cdf = true,
    .derive = derive,
    .prepare = prepare,
    .terms = terms,
    .information = fisher,
    .terms_derivative = terms_derivative,
    .information_derivative = fisher_derivative,
    .moments = moments,
    .cdf = cdf,
};
