#include "kernel/embed.h"
#include "numeric/hash.h"
#include "numeric/vector-math.h"

/* Coordinates stay below this, so that squared distances are finite. */
static const double EDGE = 1e100;

double column_mean_square(const embedding *space, int column) {
  return space->columns[column].mean_square;
}

double node_variance(const node *self, const embedding *space) {
  const double variance =
      self->type->variance ? self->type->variance(self, space) : node_value(self, 0);
  return fmin(fmax(variance, 1e-300), 1e300);
}

static const double *input_column(const embedding *space, int column) {
  return space->x.x + column * space->x.stride;
}

/* NULL while counting. */
static double *add_dimensions(embedding *space, int count) {
  space->size += count;
  return space->out ? space->out + (space->size - count) * space->x.n : NULL;
}

void embed_column(embedding *space, int column, double scale) {
  embedded_column *target = &space->columns[column];
  target->scale = hypot(target->scale, scale);
  target->scaled = target->smooth = true;
}

void embed_circle(embedding *space, int column, double frequency, double radius) {
  space->columns[column].smooth = true;
  double *out = add_dimensions(space, 2);
  if (!out) return;
  const double *x = input_column(space, column), centre = space->columns[column].centre;
  const double rate = within(frequency, 1e300), size = fmin(radius, EDGE);
  for (idx_t i = 0; i < space->x.n; i++) {
    const sine_cosine angle = vector_sincos_turns(within(x[i] - centre, 1e300) * rate);
    out[i] = size * angle.cosine;
    out[i + space->x.n] = size * angle.sine;
  }
}

void embed_step(embedding *space, int column, double location, double steepness, double height) {
  double *out = add_dimensions(space, 1);
  if (!out) return;
  const double *x = input_column(space, column);
  for (idx_t i = 0; i < space->x.n; i++) out[i] = height / (1 + exp(steepness * (location - x[i])));
}

void embed_root(embedding *space, int column, double scale) {
  space->columns[column].smooth = true;
  double *out = add_dimensions(space, 1);
  if (!out) return;
  const double *x = input_column(space, column);
  for (idx_t i = 0; i < space->x.n; i++)
    out[i] = scale * copysign(fmin(sqrt(1 + fabs(x[i])) - 1, EDGE), x[i]);
}

void embed_combination(embedding *space, const int columns[2], double first, double second) {
  space->columns[columns[0]].smooth = space->columns[columns[1]].smooth = true;
  double *out = add_dimensions(space, 1);
  if (!out) return;
  const double weights[2] = {within(first, 1e300), within(second, 1e300)};
  for (idx_t i = 0; i < space->x.n; i++) {
    out[i] = 0;
    for (int d = 0; d < 2; d++) {
      const double x = input_column(space, columns[d])[i] - space->columns[columns[d]].centre;
      out[i] += within(within(x, 1e300) * weights[d], EDGE);
    }
  }
}

/* Each level goes to a pseudo-random place in a cube, where the mean squared distance between two
 * places is DIMENSIONS * side^2 / 6. */
void embed_levels(embedding *space, const int *columns, int count, double distance) {
  enum { DIMENSIONS = 3 };
  double *out = add_dimensions(space, DIMENSIONS);
  if (!out) return;
  const double side = fmin(sqrt(6. / DIMENSIONS) * distance, EDGE);
  for (idx_t i = 0; i < space->x.n; i++) {
    uint64_t hash = 0;
    for (int d = 0; d < count; d++) /* adding 0 turns -0 into 0 */
      hash = scramble(hash ^ to_bits(input_column(space, columns[d])[i] + 0.0));
    for (int d = 0; d < DIMENSIONS; d++) {
      hash = scramble(hash);
      out[i + d * space->x.n] = side * uniform_from_bits(hash);
    }
  }
}

/* Among other terms, the mean squared distance is near 2 * share, as the correlation asks; as the
 * share nears 1, groups move far apart. A nugget, which is a term on columns that others vary in,
 * lowers the correlation of nearly all pairs alike. It would only blur their ranking, and is left
 * out. */
void embed_groups(embedding *space, const int *columns, int count, double share) {
  for (int d = 0; d < count; d++)
    if (space->among_terms && space->columns[columns[d]].smooth) return;
  embed_levels(space, columns, count, sqrt(2 * share / fmax(1 - share, 1e-12)));
}

static void add_scaled_column(embedding *space, int column) {
  double *out = add_dimensions(space, 1);
  if (!out) return;
  const double *x = input_column(space, column), centre = space->columns[column].centre;
  const double scale = fmin(space->columns[column].scale, 1e300);
  for (idx_t i = 0; i < space->x.n; i++)
    out[i] = within(within(x[i] - centre, 1e300) * scale, EDGE);
}

static embedded_column summarize_column(points reference, int column) {
  embedded_column summary = {0};
  const double share = 1 / (double)idx_max(reference.n, 1);
  for (idx_t i = 0; i < reference.n; i++) {
    const double x = reference.x[i + column * reference.stride];
    summary.centre += share * x;
    summary.mean_square += share * x * x;
  }
  return summary;
}

static int build_space(arena *memory, const kernel *k, points reference, points x, double *out) {
  const arena_mark mark = arena_save(memory);
  embedding space = {.x = x, .columns = arena_alloc(memory, k->columns, sizeof(embedded_column))};
  for (int c = 0; c < k->columns; c++)
    space.columns[c] = k->reads[c] ? summarize_column(reference, c) : (embedded_column){0};
  /* A dry run marks the smooth columns, which embed_groups() must know wherever it comes. */
  k->root->type->embed(k->root, &space, 1);
  for (int c = 0; c < k->columns; c++) space.columns[c].scale = 0;
  space.size = 0;
  space.out = out;
  k->root->type->embed(k->root, &space, 1);
  for (int c = 0; c < k->columns; c++)
    if (space.columns[c].scaled) add_scaled_column(&space, c);
  arena_release(memory, mark);
  return space.size;
}

int count_embedding_dimensions(arena *memory, const kernel *k) {
  return build_space(memory, k, (points){0}, (points){0}, NULL);
}

int kernel_embedding_size(const kernel *k) {
  return k->embedding_size;
}

void kernel_embed(arena *memory, const kernel *k, points reference, points x, double *out) {
  build_space(memory, k, reference, x, out);
}
