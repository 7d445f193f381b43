#include "likelihood/softmax.h"

#include "likelihood/families.h"
#include "likelihood/responses-create.h"
#include "numeric/linalg.h"
#include "numeric/vector-math.h"

#include <R_ext/Utils.h>

double softmax_log_density(const class_responses *data, const double *f, double *slope,
                           double *weighted_probability) {
  const idx_t n = data->n, end = n * data->classes;
  long double sum = 0;
  for (idx_t i = 0; i < n; i++) {
    const idx_t observed = i + n * ((idx_t)data->y[i] - 1);
    const double weight = data->weights ? data->weights[i] : 1;
    double top = f[i], others = 0;
    for (idx_t ic = i; ic < end; ic += n) top = fmax(top, f[ic]);
    for (idx_t ic = i; ic < end; ic += n) {
      weighted_probability[ic] = exp(f[ic] - top);
      if (ic != observed) others += weighted_probability[ic];
    }
    /* The other classes are summed apart, since 1 - p rounds to zero for a confident fit. */
    const double own = weighted_probability[observed], total = own + others;
    for (idx_t ic = i; ic < end; ic += n) {
      weighted_probability[ic] *= weight / total;
      slope[ic] = -weighted_probability[ic];
    }
    slope[observed] = weight * others / total;
    sum += weight * (f[observed] - top - log1p(own - 1 + others));
  }
  return isnan((double)sum) ? -INFINITY : (double)sum;
}

void softmax_shifts(const class_responses *data, const double *mean, const double *f, double *u) {
  const idx_t n = data->n, end = n * data->classes;
  for (idx_t i = 0; i < n; i++) {
    double top = -INFINITY, total = 0;
    for (idx_t ic = i; ic < end; ic += n) top = fmax(top, mean[ic] + f[ic]);
    for (idx_t ic = i; ic < end; ic += n) total += exp(mean[ic] + f[ic] - top);
    u[i] = -top - log(total);
  }
}

responses *softmax_as_counts(arena *memory, const class_responses *data) {
  const idx_t n = data->n, end = n * data->classes;
  double *counts = arena_keep_doubles(memory, 2 * end), *weights = counts + end;
  vec_zero(end, counts);
  for (idx_t i = 0; i < n; i++) {
    counts[i + n * ((idx_t)data->y[i] - 1)] = 1;
    for (idx_t ic = i; ic < end; ic += n) weights[ic] = data->weights ? data->weights[i] : 1;
  }
  const likelihood_regression poisson = {.centre = make_likelihood(&poisson_family, 0, NULL)};
  return responses_create(memory, &poisson, end, counts, NULL, NULL, weights);
}

typedef struct {
  const class_latents *latent;
  double tail, *probability, *sd, *ends;
  double *scratch;
  idx_t scratch_size; /* per thread */
} averaging;

/* Only differences between classes matter. Writes the lower Cholesky factor, of order classes - 1,
 * of the covariance of those from the last class. It may be singular. */
static void factorize_differences(idx_t classes, const double *covariance, double *root) {
  const idx_t k = classes - 1;
  const double *last = covariance + k * classes;
  for (idx_t j = 0; j < k; j++) {
    double *column = root + j * k;
    for (idx_t i = j; i < k; i++) {
      column[i] = covariance[i + j * classes] - last[i] - last[j] + last[k];
      for (idx_t before = 0; before < j; before++)
        column[i] -= root[i + before * k] * root[j + before * k];
    }
    const bool lost = !(column[j] > 1e-13 * fabs(covariance[j + j * classes] + last[k]));
    const double scale = lost ? 0 : 1 / sqrt(column[j]);
    for (idx_t i = j; i < k; i++) column[i] *= scale;
  }
}

/* Turns each row of latent values into probabilities. `top` and `total` are scratch columns. */
VECTORIZED static void softmax_rows(idx_t rows, idx_t classes, double *values, double *top,
                                    double *total) {
  vec_copy(rows, values, top);
  vec_zero(rows, total);
  for (double *column = values; column < values + rows * classes; column += rows) {
    SIMD for (idx_t i = 0; i < rows; i++) top[i] = column[i] > top[i] ? column[i] : top[i];
  }
  for (double *column = values; column < values + rows * classes; column += rows) {
    SIMD for (idx_t i = 0; i < rows; i++) {
      column[i] = vector_exp(column[i] - top[i]);
      total[i] += column[i];
    }
  }
  for (double *column = values; column < values + rows * classes; column += rows) {
    SIMD for (idx_t i = 0; i < rows; i++) column[i] /= total[i];
  }
}

/* Reorders `values`. rPsort() only compares and swaps, so a worker thread may call it. */
static double order_statistic(double *values, idx_t count, idx_t rank) {
  rPsort(values, (int)count, (int)rank);
  return values[rank];
}

static void average_point(void *context, idx_t point, idx_t end, int thread) {
  (void)end;
  const averaging *job = context;
  const class_latents *latent = job->latent;
  const idx_t n = latent->n, classes = latent->classes, k = classes - 1, count = latent->n_nodes;
  double *values = job->scratch + thread * job->scratch_size;
  double *spare = values + count * classes, *root = spare + 2 * count;
  factorize_differences(classes, latent->covariance + point * classes * classes, root);
  for (idx_t c = 0; c < classes; c++) {
    double *column = values + c * count;
    for (idx_t i = 0; i < count; i++) column[i] = latent->mean[point + c * n];
    for (idx_t j = 0; c < k && j <= c; j++)
      vec_add_scaled(count, root[c + j * k], latent->nodes + j * count, column);
  }
  softmax_rows(count, classes, values, spare, spare + count);
  const idx_t rank = (idx_t)(job->tail * (double)count);
  for (idx_t c = 0; c < classes; c++) {
    double *column = values + c * count, sum = 0, squares = 0;
    SIMD_SUM(sum) for (idx_t i = 0; i < count; i++) sum += column[i];
    const double mean = sum / (double)count;
    SIMD_SUM(squares) for (idx_t i = 0; i < count; i++) {
      squares += (column[i] - mean) * (column[i] - mean);
    }
    job->probability[point + c * n] = mean;
    job->sd[point + c * n] = sqrt(squares / (double)count);
    if (!job->ends) continue;
    job->ends[point + c * n] = order_statistic(column, count, rank);
    job->ends[point + (classes + c) * n] = order_statistic(column, count, count - 1 - rank);
  }
}

void softmax_average(arena *memory, const class_latents *latent, double tail, double *probability,
                     double *sd, double *ends) {
  const idx_t classes = latent->classes, size = latent->n_nodes * (classes + 2) + classes * classes;
  const double nanoseconds = (ends ? 20 : 3) * (double)latent->n * (double)size;
  const int threads = threads_for(nanoseconds);
  const arena_mark mark = arena_save(memory);
  averaging job = {latent, tail, probability, sd, ends, arena_doubles(memory, threads * size),
                   size};
  parallel_for(threads, latent->n, 1, nanoseconds, average_point, &job);
  arena_release(memory, mark);
}
