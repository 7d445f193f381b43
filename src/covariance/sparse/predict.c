/* Means and variances at new points, each a weighted sum of effects plus independent errors. */
#include "covariance/sparse/state.h"

#include "covariance/sparse/quadratic.h"

enum { BLOCK = 4096, POINTS_AT_ONCE = 32, MOST_REMAINDERS = 1 << 24 };
/* Entries that add less than this share of a variance are dropped from its solve. */
static const double DROPPED_SHARE = 1e-7;

typedef struct {
  predictor base;
  sparse *prior;
  idx_t count;
  double *effects; /* per effect, a row of `count` */
  int threads;
  sparse_vector *scratch;
} sparse_prediction;

typedef struct {
  const sparse_prediction *self;
  const prediction *out;
  const new_map *maps;   /* per term; without `error` if it is not predicted */
  const double *inverse; /* of an exact factor */
  idx_t room;            /* per thread and lane, in each of these: */
  int32_t *place;        /* a point's effects in all terms, */
  double *b, *values;    /* their weights, and its values */
  double *errors;        /* per point */
  remainders left;       /* of an incomplete factor's solves */
} block_job;

/* The variances of k <= LANES points from the `first` on, given their effects' weights and their
 * own errors. They lack any part that `left` holds. */
static void write_variances(const block_job *job, idx_t first, idx_t k, const sparse_entries *b,
                            int thread) {
  const sparse *prior = job->self->prior;
  const pair_list pairs = prior->pattern.pairs;
  const sparse_vector scratch = job->self->scratch[thread];
  const double drop = pair_count(pairs) < triangular(pairs.rows) ? DROPPED_SHARE : 0;
  double plain[LANES] = {0};
  vec_copy(k, job->errors + first, plain);
  if (!job->inverse)
    incomplete_quadratics(&prior->pattern, prior->factor, k, b, drop, scratch, plain,
                          (remainders){job->left.values + first, job->left.ld});
  for (idx_t l = 0; l < k; l++) {
    if (job->inverse)
      plain[l] += exact_quadratic(&prior->pattern, prior->factor, job->inverse, b[l], scratch);
    job->out->variance[first + l] =
        sparse_correct_quadratic(prior, b[l].count, b[l].index, b[l].value, plain[l]);
  }
}

static void finish_variances(const block_job *job) {
  const sparse *prior = job->self->prior;
  double *variance = job->out->variance;
  if (!job->inverse && prior->pattern.dense > 0)
    add_dense_quadratics(prior->base.memory, &prior->pattern, prior->factor, job->left, variance);
  for (idx_t i = 0; i < job->out->x.n; i++)
    if (variance[i] < job->errors[i]) variance[i] = job->errors[i];
}

/* Writes point i's values and its `error`, and lists its effects at `offset` in the job's room. */
static sparse_entries predict_point(const block_job *job, idx_t i, idx_t offset, double *error) {
  const sparse_prediction *self = job->self;
  const sparse *prior = self->prior;
  int32_t *place = job->place + offset;
  double *b = job->b + offset, *values = job->values + offset;
  idx_t count = 0;
  *error = 0;
  vec_zero(self->count, values);
  for (int t = 0; t < prior->structure.count; t++) {
    const new_map map = job->maps[t];
    if (map.error) *error += map.error[i];
    for (idx_t e = i * map.width; e < (i + 1) * map.width; e++) {
      if (map.effect[e] < 0 || map.weight[e] == 0) continue;
      const idx_t effect = prior->terms[t]->first + map.effect[e];
      for (idx_t j = 0; j < self->count; j++)
        values[j] += map.weight[e] * self->effects[effect * self->count + j];
      place[count] = (int32_t)sparse_place(prior, effect);
      b[count++] = map.weight[e];
    }
  }
  mat_copy(1, self->count, values, 1, job->out->values + i, job->out->x.n);
  return (sparse_entries){count, place, b};
}

static void predict_points(void *context, idx_t begin, idx_t end, int thread) {
  const block_job *job = context;
  sparse_entries b[LANES];
  for (idx_t first = begin; first < end; first += LANES) {
    const idx_t k = idx_min(LANES, end - first);
    for (idx_t l = 0; l < k; l++)
      b[l] = predict_point(job, first + l, ((idx_t)thread * LANES + l) * job->room,
                           job->errors + first + l);
    if (job->out->variance) write_variances(job, first, k, b, thread);
  }
}

static const new_map *new_maps(const sparse *prior, const prediction *out) {
  new_map *maps = arena_alloc(prior->base.memory, prior->structure.count, sizeof *maps);
  for (int t = 0; t < prior->structure.count; t++) {
    const bool wanted = is_predicted(out, prior->terms[t]);
    maps[t] = wanted ? term_new_map(prior->searches + t, out) : (new_map){0};
  }
  return maps;
}

static void predict(predictor *base, const prediction *out) {
  const sparse_prediction *self = (sparse_prediction *)base;
  sparse *prior = self->prior;
  arena *memory = prior->base.memory;
  const arena_mark mark = arena_save(memory);
  const new_map *maps = out->shared_maps ? *out->shared_maps : NULL;
  if (!maps) maps = new_maps(prior, out);
  if (out->shared_maps) *out->shared_maps = maps;
  idx_t width = 0;
  for (int t = 0; t < prior->structure.count; t++) width += maps[t].width;
  block_job job = {self, out, maps, .room = idx_max(width, self->count) + 16};
  if (out->variance && prior->pattern.exact) job.inverse = sparse_inverse(prior, PLAIN_INVERSE);
  const idx_t room = job.room * LANES * self->threads;
  job.place = arena_alloc(memory, room, sizeof *job.place);
  job.b = arena_doubles(memory, room);
  job.values = arena_doubles(memory, room);
  job.errors = arena_doubles(memory, out->x.n);
  if (out->variance && !job.inverse)
    job.left = (remainders){arena_zeros(memory, out->x.n * (prior->pattern.dense + 1)), out->x.n};
  const double nanoseconds =
      (double)(out->x.n * width) * (double)(self->count + (out->variance ? 1000 : 0));
  parallel_for((int)idx_min(self->threads, threads_for(nanoseconds)), out->x.n, POINTS_AT_ONCE,
               nanoseconds, predict_points, &job);
  if (out->variance) finish_variances(&job);
  if (!out->shared_maps) arena_release(memory, mark);
  if (out->joint || out->samplers) sparse_predict_jointly(prior, out);
}

void sparse_new_basis(const void *context, const prediction *request, double *out) {
  const sparse *self = context;
  vec_zero(request->x.n * self->rank, out);
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    if (own->rank > 0 && is_predicted(request, own))
      term_new_basis(own, &self->searches[t].index, request,
                     out + own->first_column * request->x.n);
  }
}

static double *effects_by_row(const sparse *prior, idx_t count, const double *f) {
  arena *memory = prior->base.memory;
  double *effects = arena_doubles(memory, prior->effects * count);
  const arena_mark mark = arena_save(memory);
  const int lanes = lanes_for(count);
  double *some = arena_doubles(memory, prior->effects * lanes);
  for (idx_t j = 0; j < count; j += lanes) {
    const idx_t k = idx_min(lanes, count - j);
    sparse_read_effects(prior, k, f + j * prior->base.size, lanes, some);
    mat_copy(k, prior->effects, some, lanes, effects + j, count);
  }
  arena_release(memory, mark);
  return effects;
}

predictor *sparse_predictor(covariance *base, idx_t count, const double *f, const double *a) {
  (void)a;
  sparse *prior = (sparse *)base;
  arena *memory = base->memory;
  sparse_prediction *self = arena_alloc(memory, 1, sizeof *self);
  /* Each block passes once over all locations, so blocks grow with them, as far as the memory for
   * their `remainders` allows. */
  const idx_t most = MOST_REMAINDERS / (prior->pattern.exact ? 1 : prior->pattern.dense + 1);
  *self = (sparse_prediction){{predict, idx_max(BLOCK, idx_min(prior->effects / 32, most))},
                              prior,
                              count,
                              .effects = effects_by_row(prior, count, f)};
  prior->searches = arena_alloc(memory, prior->structure.count, sizeof(term_search));
  for (int t = 0; t < prior->structure.count; t++)
    prior->searches[t] = term_search_new(prior->terms[t]);
  self->threads = threads_for(1e12);
  self->scratch = arena_alloc(memory, self->threads, sizeof *self->scratch);
  for (int t = 0; t < self->threads; t++)
    self->scratch[t] = sparse_vector_new(memory, prior->effects, prior->pattern.exact);
  return &self->base;
}
