#include "covariance/sparse/map.h"

#include "covariance/sparse/lanes.h"
#include "numeric/vector-math.h"

enum { ROWS_AT_ONCE = 4096 };
/* How far off its circle rounding may put a point, as a share of the radius. */
static const double CIRCLE_TOLERANCE = 1e-9;

static inline double coordinate(points x, idx_t i, int column) {
  return x.x[i + column * x.stride];
}

/* `second` is the second of the row's four knots. */
static void write_weights(const map_rule *rule, points x, idx_t i, points second, double *weights) {
  weights[0] = 1;
  for (int a = 0; a < rule->by.count; a++) weights[a] = coordinate(x, i, rule->by.index[a]);
  if (rule->axis.count == 0) return;
  const int *axis = rule->axis.index;
  const double own = coordinate(x, i, axis[0]), knot = coordinate(second, 0, axis[0]);
  double offset = own - knot;
  if (rule->axis.count == 2) {
    const double own_up = coordinate(x, i, axis[1]), knot_up = coordinate(second, 0, axis[1]);
    offset = atan2(knot * own_up - knot_up * own, knot * own + knot_up * own_up);
  }
  /* Lagrange's polynomials for the nodes -1, 0, 1 and 2. */
  const double s = offset / rule->step, inner = weights[0] * s * (s - 1) / 6,
               outer = weights[0] * (s + 1) * (s - 2) / 2;
  weights[0] = -inner * (s - 2);
  weights[1] = outer * (s - 1);
  weights[2] = -outer * s;
  weights[3] = inner * (s + 1);
}

/* R code places the knots by the same arithmetic. Were they to differ in the last bit, a row would
 * count as new and be conditioned on its neighbours, which is as right. */
static bool write_knots(const map_rule *rule, points x, idx_t i, double *out, idx_t stride) {
  const int *axis = rule->axis.index;
  const double own = coordinate(x, i, axis[0]);
  if (rule->axis.count == 1) {
    const double cell = floor((own - rule->origin) / rule->step);
    for (int a = 0; a < KNOTS_PER_ROW; a++) {
      const volatile double offset = (cell + a - 1) * rule->step; /* no fused multiply-add */
      out[a + axis[0] * stride] = rule->origin + offset;
    }
    return fabs(cell) < INT32_MAX;
  }
  const double up = coordinate(x, i, axis[1]), knots = round(TWO_PI / rule->step);
  const double cell = floor(atan2(up, own) / rule->step);
  for (int a = 0; a < KNOTS_PER_ROW; a++) {
    const double angle = fmod(cell + a - 1 + 2 * knots, knots) * rule->step;
    out[a + axis[0] * stride] = rule->radius * cos(angle);
    out[a + axis[1] * stride] = rule->radius * sin(angle);
  }
  return fabs(hypot(own, up) - rule->radius) <= CIRCLE_TOLERANCE * rule->radius;
}

bool rule_anchors(const map_rule *rule, points x, idx_t i, double *out, idx_t stride,
                  double *weights) {
  const int width = rule_width(rule);
  for (int a = 0; a < width; a++) {
    for (int d = 0; d < rule->columns.count; d++)
      out[a + rule->columns.index[d] * stride] = coordinate(x, i, rule->columns.index[d]);
    for (int d = 0; d < rule->by.count; d++)
      out[a + rule->by.index[d] * stride] = rule->by.count == 1 || d == a;
  }
  const bool usable = rule->axis.count == 0 || write_knots(rule, x, i, out, stride);
  write_weights(rule, x, i, (points){out + 1, 1, stride, x.columns}, weights);
  return usable;
}

typedef struct {
  const row_map *map;
  const map_rule *rule;
  points x, locations;
  double *weights;
} weighing;

static void weigh_rows(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const weighing *job = context;
  for (idx_t i = begin; i < end; i++) {
    const idx_t second = map_effect(job->map, i, job->rule->axis.count > 0);
    write_weights(job->rule, job->x, i, points_slice(job->locations, second, 1),
                  job->weights + i * job->map->width);
  }
}

void map_weigh(arena *memory, row_map *map, const map_rule *rule, points x, points locations) {
  if (map->weights || rule->by.count + rule->axis.count == 0) return;
  weighing job = {map, rule, x, locations, arena_keep_doubles(memory, map->n * map->width)};
  const double nanoseconds = 10 * (double)map->n;
  parallel_for(threads_for(nanoseconds), map->n, ROWS_AT_ONCE, nanoseconds, weigh_rows, &job);
  map->weights = job.weights;
}

typedef struct {
  row_map map;
  idx_t k, ld;
  const double *from;
  double *to;
  bool transposed;
} product;

/* `width` is 0 for a map that only picks effects. */
INLINE void multiply_rows(product job, int width, int lanes) {
  const row_map map = job.map;
  const idx_t k = lanes == 1 ? 1 : job.k;
  for (idx_t i = 0; i < map.n; i++) {
    const idx_t cell = map.cell[i];
    double row[LANES] = {0};
    for (idx_t l = 0; job.transposed && l < k; l++) row[l] = job.from[i + l * job.ld];
    for (int a = 0; a < (width > 0 ? width : 1); a++) {
      const idx_t at = lanes * (width > 1 ? map.support[cell * width + a] : cell);
      const double weight = width > 0 ? map.weights[i * width + a] : 1;
      if (job.transposed) {
        SIMD for (int l = 0; l < lanes; l++) job.to[at + l] += weight * row[l];
      } else {
        SIMD for (int l = 0; l < lanes; l++) row[l] += weight * job.from[at + l];
      }
    }
    for (idx_t l = 0; !job.transposed && l < k; l++) job.to[i + l * job.ld] += row[l];
  }
}

/* The same for one vector, where every row has the first `width` effects in order. Each pass over
 * the effects serves two rows, the last perhaps twice. */
INLINE void multiply_full_rows(product job) {
  const int width = job.map.width;
  for (idx_t i = 0; i < job.map.n; i += 2) {
    const bool paired = i + 1 < job.map.n;
    const double *first = job.map.weights + i * width, *second = first + (paired ? width : 0);
    double one = 0, other = 0;
    if (job.transposed) {
      one = job.from[i];
      if (paired) other = job.from[i + 1];
      SIMD for (int a = 0; a < width; a++) job.to[a] += one * first[a] + other * second[a];
      continue;
    }
    SIMD_SUM(one, other)
    for (int a = 0; a < width; a++) {
      one += first[a] * job.from[a];
      other += second[a] * job.from[a];
    }
    job.to[i] += one;
    if (paired) job.to[i + 1] += other;
  }
}

static bool has_full_rows(row_map map) {
  bool full = map.cells == 1 && map.support;
  for (int a = 0; full && a < map.width; a++) full = map.support[a] == a;
  return full;
}

/* Constant sizes give each usual case a loop of its own. */
INLINE void multiply_lanes(product job, int lanes) {
  if (!job.map.weights)
    multiply_rows(job, 0, lanes);
  else if (job.map.width == KNOTS_PER_ROW)
    multiply_rows(job, KNOTS_PER_ROW, lanes);
  else if (lanes == 1 && has_full_rows(job.map))
    multiply_full_rows(job);
  else
    multiply_rows(job, job.map.width, lanes);
}

INLINE void multiply(product job, int lanes, bool transposed) {
  job.transposed = transposed;
  if (lanes == 1)
    multiply_lanes(job, 1);
  else
    multiply_lanes(job, LANES);
}

VECTORIZED static void any_multiply(product job, int lanes) {
  if (job.transposed)
    multiply(job, lanes, true);
  else
    multiply(job, lanes, false);
}

/* NOLINTBEGIN(readability-non-const-parameter): results are written through the job. */
void map_add_transposed(const row_map *map, idx_t k, const double *columns, idx_t ld, int lanes,
                        double *effects) {
  any_multiply((product){*map, k, ld, columns, effects, true}, lanes);
}

void map_add(const row_map *map, idx_t k, int lanes, const double *effects, double *columns,
             idx_t ld) {
  any_multiply((product){*map, k, ld, effects, columns, false}, lanes);
}
/* NOLINTEND(readability-non-const-parameter) */
