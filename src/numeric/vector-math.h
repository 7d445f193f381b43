/* Elementary functions without branches, tables or library calls, so that a SIMD loop over them
 * compiles to vector instructions. Choices are made with bit masks: gcc will not vectorize a
 * conditional with arithmetic in its arms, nor sqrt(), under the flags that R packages may use. */
#ifndef LATENTGP_VECTOR_MATH_H
#define LATENTGP_VECTOR_MATH_H

#include "numeric/threads.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* These functions rely on each sum being rounded to a double, in the order written, and the whole
 * package relies on NaN and Inf. vector_math_works() catches flags that define no macro. */
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error "latentgp needs IEEE arithmetic: remove -ffast-math, -Ofast and the like from ~/.R/Makevars."
#elif FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "latentgp cannot use x87 arithmetic: add -msse2 -mfpmath=sse to CFLAGS in ~/.R/Makevars."
#endif

#define TWO_PI 6.283185307179586477
/* log(2) in two parts; the first times a whole number below 2^20 is exact. */
#define LOG2_HIGH 0x1.62e42feep-1
#define LOG2_LOW 0x1.a39ef35793c76p-33
/* Adding this rounds to a whole number, which then stands in the low bits of the sum. */
#define ROUNDER 0x1.8p52

INLINE uint64_t to_bits(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

INLINE double from_bits(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/* All ones if x < limit, and zero otherwise. One of the two must be finite; -0 is below 0. */
INLINE uint64_t mask_below(double x, double limit) {
  return 0 - (to_bits(x - limit) >> 63);
}

INLINE double blend(uint64_t mask, double if_set, double otherwise) {
  return from_bits((to_bits(if_set) & mask) | (to_bits(otherwise) & ~mask));
}

INLINE double at_most(double x, double limit) {
  return blend(mask_below(x, limit), x, limit);
}

INLINE double within(double x, double limit) {
  return copysign(at_most(fabs(x), limit), x);
}

/* exp(x) - 1 - x for |x| <= log(2) / 2. The series is split so that its parts run side by side. */
INLINE double exp_remainder(double x) {
  const double x2 = x * x, x4 = x2 * x2;
  const double low = 1. / 2 + x * (1. / 6) + x2 * (1. / 24 + x * (1. / 120));
  const double middle = 1. / 720 + x * (1. / 5040) + x2 * (1. / 40320 + x * (1. / 362880));
  const double high =
      1. / 3628800 + x * (1. / 39916800) + x2 * (1. / 479001600 + x * (1. / 6227020800));
  return x2 * (low + x4 * (middle + x4 * high));
}

/* Within 2 ulp for x from -708 to 709, and 0 below that, down to -Inf. */
INLINE double vector_exp(double x) {
  const double rounded = x * 1.4426950408889634 + ROUNDER, power = rounded - ROUNDER;
  const double rest = x - power * LOG2_HIGH - power * LOG2_LOW;
  const uint64_t bits = to_bits(1 + (rest + exp_remainder(rest))) + (to_bits(rounded) << 52);
  return from_bits(bits & ~mask_below(x, -708));
}

/* Whether the compiler kept ROUNDER's rounding. If it did not, the result here is 1. */
INLINE bool vector_math_works(void) {
  volatile double x = -0.3;
  return fabs(vector_exp(x) - exp(x)) < 4 * DBL_EPSILON;
}

/* Within 1 ulp for finite x >= 2^-1022, exactly 0 at 0, and too small in between. Halving the
 * exponent guesses 1 / sqrt(x) to 3.5%, and each Newton step squares that error. */
INLINE double vector_sqrt(double x) {
  const double half = 0.5 * x;
  double inverse = from_bits(0x5fe6eb50c7b537a9 - (to_bits(x) >> 1));
  inverse *= 1.5 - half * inverse * inverse;
  inverse *= 1.5 - half * inverse * inverse;
  inverse *= 1.5 - half * inverse * inverse;
  const double root = x * inverse;
  return root + (x - root * root) * (0.5 * inverse);
}

/* Within 2 ulp for finite x >= 2^-1022. With x = 2^power (1 + f), log(1 + f) = 2 atanh(s). */
INLINE double vector_log(double x) {
  const uint64_t exponent = (to_bits(x) + (to_bits(1) - to_bits(0.7071067811865476))) >> 52;
  const double power = from_bits(to_bits(ROUNDER) + exponent) - (ROUNDER + 1023);
  const double f = from_bits(to_bits(x) - (exponent << 52) + to_bits(1)) - 1;
  const double s = f / (2 + f), s2 = s * s, s4 = s2 * s2;
  const double odd = 2. / 3 + s4 * (2. / 7 + s4 * (2. / 11 + s4 * (2. / 15 + s4 * (2. / 19))));
  const double even = 2. / 5 + s4 * (2. / 9 + s4 * (2. / 13 + s4 * (2. / 17 + s4 * (2. / 21))));
  return power * LOG2_HIGH + (f - (s * (f - s2 * (odd + s2 * even)) - power * LOG2_LOW));
}

/* Within 2 ulp for finite x > -1. The second term restores what 1 + x rounded away. */
INLINE double vector_log1p(double x) {
  const double sum = 1 + x;
  return vector_log(sum) + (x - (sum - 1)) / sum;
}

typedef struct {
  double sine, cosine;
} sine_cosine;

/* Of the angle 2 pi turns. Whole and quarter turns are removed exactly, so the result is within
 * 2 ulp at any size. From 2^52 on, infinity included, every number is a whole turn. */
INLINE sine_cosine vector_sincos_turns(double turns) {
  const double size = at_most(fabs(turns), 0x1p52);
  const double fraction = size - ((size + 0x1p52) - 0x1p52);
  const double rounded = 4 * fraction + ROUNDER;
  const double x = TWO_PI * (fraction - 0.25 * (rounded - ROUNDER)), x2 = x * x, x4 = x2 * x2;
  const double sine_low = -1. / 6 + x2 * (1. / 120) + x4 * (-1. / 5040 + x2 * (1. / 362880));
  const double sine_high = -1. / 39916800 + x2 * (1. / 6227020800) +
                           x4 * (-1. / 1307674368000 + x2 * (1. / 355687428096000));
  const double cosine_low = -1. / 2 + x2 * (1. / 24) + x4 * (-1. / 720 + x2 * (1. / 40320));
  const double cosine_high =
      -1. / 3628800 + x2 * (1. / 479001600) + x4 * (-1. / 87178291200 + x2 * (1. / 20922789888000));
  const double sine = x + x * x2 * (sine_low + x4 * x4 * sine_high);
  const double cosine = 1 + x2 * (cosine_low + x4 * x4 * cosine_high);
  /* An odd quarter swaps the two, and the quarter's second bit gives the sign. */
  const uint64_t quarter = to_bits(rounded), swap = 0 - (quarter & 1), sign = (uint64_t)1 << 63;
  const uint64_t sine_sign = ((quarter << 62) ^ to_bits(turns)) & sign;
  const uint64_t cosine_sign = ((quarter + 1) << 62) & sign;
  return (sine_cosine){from_bits(to_bits(blend(swap, cosine, sine)) ^ sine_sign),
                       from_bits(to_bits(blend(swap, sine, cosine)) ^ cosine_sign)};
}

#endif
