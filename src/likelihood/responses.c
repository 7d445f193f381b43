#include "likelihood/marginal.h"
#include "likelihood/responses-create.h"
#include "numeric/threads.h"

/* Sums are formed chunk by chunk, in order, whichever thread takes a chunk. */
enum { CHUNK = 64 };
static const double TERMS_COST = 30, PREPARE_COST = 60, INTEGRAL_COST = 2000; /* nanoseconds */
/* In standard deviations. It limits an average to 500 nodes. */
static const double FINEST_STEP = 0.05;

struct responses {
  arena *memory;
  likelihood_regression lik;
  double *values; /* of its parameters */
  idx_t n;
  const double *y, *extent, *censoring, *weights;
  observation *observations;
  double *chunk_sums;
};

/* A pass computes up to four numbers for each observation of positive weight. The others get
 * zeros, even where their density is zero. */
typedef struct pass pass;
typedef log_terms pass_function(const pass *job, const likelihood *lik, idx_t i, double weight);
struct pass {
  const responses *data;
  const double *f, *variance;
  int parameter;
  const double *chain; /* unless NULL, it multiplies each observation's numbers */
  double *value, *first, *second, *third; /* each may be NULL */
};

INLINE void run_chunk(pass_function *compute, const pass *job, idx_t begin, idx_t end) {
  const double *weights = job->data->weights;
  double sum = 0;
  likelihood spare;
  for (idx_t i = begin; i < end; i++) {
    const double weight = weights ? weights[i] : 1;
    const likelihood *lik = row_likelihood(&job->data->lik, i, &spare);
    log_terms t = weight > 0 ? compute(job, lik, i, weight) : (log_terms){0, 0, 0, 0};
    if (job->chain) t = scaled_terms(job->chain[i], t);
    sum += t.value;
    if (job->value) job->value[i] = t.value;
    if (job->first) job->first[i] = t.first;
    if (job->second) job->second[i] = t.second;
    if (job->third) job->third[i] = t.third;
  }
  job->data->chunk_sums[begin / CHUNK] = sum;
}

/* Defines name_chunk(), a loop body with the pass function `name` compiled into it. */
#define DEFINE_CHUNK(name)                                                                         \
  static void name##_chunk(void *job, idx_t begin, idx_t end, int thread) {                        \
    (void)thread;                                                                                  \
    run_chunk(name, job, begin, end);                                                              \
  }

/* Returns the sum of the values. */
static double run_pass(parallel_body *body, pass job, double cost) {
  const idx_t n = job.data->n;
  parallel_for(threads_for(cost * (double)n), n, CHUNK, cost * (double)n, body, &job);
  long double sum = 0;
  for (idx_t chunk = 0; chunk * CHUNK < n; chunk++) sum += job.data->chunk_sums[chunk];
  return (double)sum;
}

/* A derivative in a coefficient is its column times that in the parameter on which it acts. */
static pass in_parameter(pass job, int parameter) {
  const likelihood_regression *lik = &job.data->lik;
  const int column = parameter - lik->centre.parameter_count;
  job.parameter = column < 0 ? parameter : lik->target[column];
  job.chain = column < 0 ? NULL : lik->design + column * lik->n;
  return job;
}

static void prepare_chunk(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  responses *data = context;
  likelihood spare;
  for (idx_t i = begin; i < end; i++) {
    data->observations[i] = make_observation(row_likelihood(&data->lik, i, &spare), data->y[i],
                                             data->extent ? data->extent[i] : 1);
    if (data->censoring) data->observations[i].censoring = data->censoring[i];
  }
}

static void prepare_observations(responses *data) {
  const double cost = PREPARE_COST * (double)data->n;
  parallel_for(threads_for(cost), data->n, CHUNK, cost, prepare_chunk, data);
}

responses *responses_create(arena *memory, const likelihood_regression *lik, idx_t n,
                            const double *y, const double *extent, const double *censoring,
                            const double *weights) {
  responses *data = arena_keep(memory, 1, sizeof *data);
  *data = (responses){.memory = memory,
                      .lik = *lik,
                      .n = n,
                      .y = y,
                      .extent = extent,
                      .censoring = censoring,
                      .weights = weights};
  data->observations = arena_keep(memory, n, sizeof(observation));
  const int own = lik->centre.parameter_count;
  data->values = arena_keep_doubles(memory, own + lik->coefficients);
  for (int j = 0; j < own + lik->coefficients; j++)
    data->values[j] = j < own ? lik->centre.parameter[j] : exp(lik->coefficient[j - own]);
  data->chunk_sums = arena_keep_doubles(memory, n / CHUNK + 1);
  prepare_observations(data);
  return data;
}

idx_t responses_count(const responses *data) {
  return data->n;
}

int responses_parameter_count(const responses *data) {
  return data->lik.centre.parameter_count + data->lik.coefficients;
}

static void take_up_values(responses *data) {
  regression_set_parameters(&data->lik, data->values);
  prepare_observations(data);
}

void responses_set_parameters(responses *data, const double *values) {
  if (responses_parameter_count(data) == 0) return;
  for (int j = 0; j < responses_parameter_count(data); j++) data->values[j] = values[j];
  take_up_values(data);
}

INLINE log_terms density(const pass *job, const likelihood *lik, idx_t i, double weight) {
  return scaled_terms(weight, lik->family->terms(lik, job->data->observations + i, job->f[i]));
}
DEFINE_CHUNK(density)

double responses_log_density(const responses *data, const double *f, double *first, double *second,
                             double *third) {
  const pass job = {.data = data, .f = f, .first = first, .second = second, .third = third};
  const double sum = run_pass(density_chunk, job, TERMS_COST);
  return isnan(sum) ? -INFINITY : sum; /* a step that overflowed is merely a bad step */
}

void responses_pointwise_log_density(const responses *data, const double *f, double *value,
                                     double *first, double *second, double *third) {
  const pass job = {
      .data = data, .f = f, .value = value, .first = first, .second = second, .third = third};
  run_pass(density_chunk, job, TERMS_COST);
}

INLINE log_terms density_derivative(const pass *job, const likelihood *lik, idx_t i,
                                    double weight) {
  const observation *at = job->data->observations + i;
  return scaled_terms(weight, lik->family->terms_derivative(lik, at, job->f[i], job->parameter));
}
DEFINE_CHUNK(density_derivative)

double responses_parameter_derivatives(const responses *data, const double *f, int parameter,
                                       double *first, double *second) {
  const pass job = {.data = data, .f = f, .first = first, .second = second};
  return run_pass(density_derivative_chunk, in_parameter(job, parameter), TERMS_COST);
}

void responses_parameter_curvature(responses *data, const double *f, double *out) {
  const double step = 1e-6; /* it balances truncation against the rounding of long sums */
  const int count = responses_parameter_count(data);
  const arena_mark mark = arena_save(data->memory);
  double *slopes = arena_doubles(data->memory, count), *values = data->values;
  for (int j = 0; j < count; j++)
    slopes[j] = responses_parameter_derivatives(data, f, j, NULL, NULL);
  for (int j = 0; j < count; j++) {
    const double held = values[j];
    values[j] *= exp(step);
    take_up_values(data);
    values[j] = held;
    for (int k = 0; k <= j; k++)
      out[j + k * count] = out[k + j * count] =
          (slopes[k] - responses_parameter_derivatives(data, f, k, NULL, NULL)) / step;
  }
  take_up_values(data);
  arena_release(data->memory, mark);
}

INLINE log_terms fisher(const pass *job, const likelihood *lik, idx_t i, double weight) {
  const information info = lik->family->information(lik, job->data->observations + i, job->f[i]);
  return (log_terms){.value = weight * info.value, .first = weight * info.slope};
}
DEFINE_CHUNK(fisher)

void responses_expected_curvature(const responses *data, const double *f, double *curvature,
                                  double *slope) {
  run_pass(fisher_chunk, (pass){.data = data, .f = f, .value = curvature, .first = slope},
           TERMS_COST);
}

INLINE log_terms fisher_derivative(const pass *job, const likelihood *lik, idx_t i, double weight) {
  const observation *at = job->data->observations + i;
  const double value = lik->family->information_derivative(lik, at, job->f[i], job->parameter);
  return (log_terms){.value = weight * value};
}
DEFINE_CHUNK(fisher_derivative)

void responses_expected_curvature_derivative(const responses *data, const double *f, int parameter,
                                             double *out) {
  const pass job = {.data = data, .f = f, .value = out};
  run_pass(fisher_derivative_chunk, in_parameter(job, parameter), TERMS_COST);
}

bool responses_have_least_value(const responses *data) {
  const likelihood *lik = &data->lik.centre;
  return is_discrete(lik) || lik->family->support == SUPPORT_NON_NEGATIVE;
}

bool responses_are_log_concave(const responses *data) {
  return data->lik.centre.family->second_start == NULL;
}

bool responses_are_mixture(const responses *data) {
  return data->lik.centre.family->robustness != NULL;
}

INLINE log_terms clipped(const pass *job, const likelihood *lik, idx_t i, double weight) {
  const log_terms t = density(job, lik, i, weight);
  return t.second < 0 ? (log_terms){.value = -t.second, .first = -t.third}
                      : (log_terms){0, 0, 0, 0};
}
DEFINE_CHUNK(clipped)

void responses_clipped_curvature(const responses *data, const double *f, double *curvature,
                                 double *slope) {
  run_pass(clipped_chunk, (pass){.data = data, .f = f, .value = curvature, .first = slope},
           TERMS_COST);
}

INLINE log_terms clipped_derivative(const pass *job, const likelihood *lik, idx_t i,
                                    double weight) {
  const bool counts = density(job, lik, i, weight).second < 0;
  return (log_terms){.value = counts ? -density_derivative(job, lik, i, weight).second : 0};
}
DEFINE_CHUNK(clipped_derivative)

void responses_clipped_curvature_derivative(const responses *data, const double *f, int parameter,
                                            double *out) {
  const pass job = {.data = data, .f = f, .value = out};
  run_pass(clipped_derivative_chunk, in_parameter(job, parameter), 2 * TERMS_COST);
}

INLINE log_terms credited(const pass *job, const likelihood *lik, idx_t i, double weight) {
  const log_terms info = fisher(job, lik, i, weight);
  const information c = lik->family->robustness(lik, job->data->observations + i, job->f[i]);
  if (c.value == 0) return (log_terms){0, 0, 0, 0}; /* the information may have overflowed */
  return (log_terms){.value = c.value * info.value,
                     .first = c.value * info.first + c.slope * info.value};
}
DEFINE_CHUNK(credited)

void responses_credited_curvature(const responses *data, const double *f, double *curvature,
                                  double *slope) {
  run_pass(credited_chunk, (pass){.data = data, .f = f, .value = curvature, .first = slope},
           2 * TERMS_COST);
}

INLINE log_terms credited_derivative(const pass *job, const likelihood *lik, idx_t i,
                                     double weight) {
  const observation *at = job->data->observations + i;
  const double robustness = lik->family->robustness(lik, at, job->f[i]).value;
  if (robustness == 0) return (log_terms){0, 0, 0, 0};
  const double change = lik->family->log_robustness_derivative(lik, at, job->f[i], job->parameter);
  return (log_terms){.value = robustness * (fisher_derivative(job, lik, i, weight).value +
                                            change * fisher(job, lik, i, weight).value)};
}
DEFINE_CHUNK(credited_derivative)

void responses_credited_curvature_derivative(const responses *data, const double *f, int parameter,
                                             double *out) {
  const pass job = {.data = data, .f = f, .value = out};
  run_pass(credited_derivative_chunk, in_parameter(job, parameter), 4 * TERMS_COST);
}

/* The trapezoid rule is accurate to 1e-4 with nodes a latent unit apart, or a standard deviation if
 * that is less. An exponential moves the peak of its integrand up by sd standard deviations. Past
 * 12 of those, a normal density is below 1e-31. */
INLINE log_terms averaged(const pass *job, const likelihood *lik, idx_t i, double weight) {
  log_terms sum = {0, 0, 0, 0};
  if (!(job->variance[i] > 0)) return sum;
  const double sd = sqrt(job->variance[i]), step = fmax(1 / fmax(sd, 1), FINEST_STEP);
  const int nodes = (int)(fmin(5 + sd, 12) / step);
  for (int k = -nodes; k <= nodes; k++) {
    const double z = k * step, mass = exp(-z * z / 2);
    const log_terms t = lik->family->terms(lik, job->data->observations + i, job->f[i] + sd * z);
    sum.value += mass * t.value;
    sum.first += mass * t.first;
    sum.second += mass * t.second;
  }
  return scaled_terms(weight * step / sqrt(2 * M_PI), sum);
}
DEFINE_CHUNK(averaged)

double responses_averaged_log_density(const responses *data, const double *mean,
                                      const double *variance, double *first, double *second) {
  const pass job = {
      .data = data, .f = mean, .variance = variance, .first = first, .second = second};
  return run_pass(averaged_chunk, job, 10 * TERMS_COST);
}

INLINE log_terms tilted(const pass *job, const likelihood *lik, idx_t i, double weight) {
  const latent_normal cavity = {job->f[i], job->variance[i], NULL};
  return marginal_terms(lik, job->data->observations + i, weight, cavity);
}
DEFINE_CHUNK(tilted)

double responses_tilted_moments(const responses *data, const double *cavity_mean,
                                const double *cavity_variance, double *log_normalizer,
                                double *first, double *second) {
  marginal_prepare();
  const pass job = {data,           cavity_mean,     cavity_variance, .value = log_normalizer,
                    .first = first, .second = second};
  return run_pass(tilted_chunk, job, INTEGRAL_COST);
}

INLINE log_terms tilted_derivative(const pass *job, const likelihood *lik, idx_t i, double weight) {
  const latent_normal cavity = {job->f[i], job->variance[i], NULL};
  const observation *at = job->data->observations + i;
  return (log_terms){.value = marginal_derivative(lik, at, weight, cavity, job->parameter)};
}
DEFINE_CHUNK(tilted_derivative)

double responses_tilted_parameter_derivative(const responses *data, const double *cavity_mean,
                                             const double *cavity_variance, int parameter) {
  marginal_prepare();
  const pass job = {.data = data, .f = cavity_mean, .variance = cavity_variance};
  return run_pass(tilted_derivative_chunk, in_parameter(job, parameter), INTEGRAL_COST);
}
