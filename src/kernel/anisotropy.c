/* A node that multiplies its child's differences by T = exp(-S), for the symmetric matrix
 * S = (stretch, shear; shear, -stretch). With s = hypot(stretch, shear), the range is e^s times the
 * length scale at the angle atan2(shear, stretch) / 2, and e^-s times it across. Unlike an angle
 * and two ranges, these parameters are unique, and smooth where the field is isotropic. */
#include "kernel/anisotropy.h"
#include "kernel/embed.h"

enum { STRETCH, SHEAR, PARAMETERS };
/* `prepared` holds T and then its derivative in each parameter, as these entries. */
enum { XX, XY, YY, ENTRIES };
/* The differences over the length scale, and T times them. */
enum { DX, DY, ZX, ZY, ANISOTROPY_ARRAYS };

/* Since S^2 = s^2 I, T = cosh(s) I - g S with g = sinh(s) / s. Below, h = g'(s) / s. */
static void anisotropy_prepare(const node *self) {
  /* Beyond this limit the ratio of the ranges passes 1e24, and products could overflow. */
  const double a = within(node_value(self, STRETCH), 20), b = within(node_value(self, SHEAR), 20);
  const double s = hypot(a, b), c = cosh(s);
  /* Series, where the formulas would cancel. */
  const double g = s < 1e-3 ? 1 + s * s / 6 : sinh(s) / s;
  const double h = s < 1e-3 ? 1. / 3 + s * s / 30 : (c - g) / (s * s);
  const double entries[1 + PARAMETERS][ENTRIES] = {
      {c - g * a, -g * b, c + g * a},
      {a * (g - h * a) - g, -h * a * b, a * (g + h * a) + g},
      {b * (g - h * a), -h * b * b - g, b * (g + h * a)}};
  memcpy(self->prepared, entries, sizeof entries);
}

VECTORIZED static void turn_differences(const node *leaf, const pair_batch *batch,
                                        double *restrict squared) {
  const node *self = leaf->anisotropy;
  const double *t = self->prepared, inverse_length = leaf->prepared[0];
  double *restrict dx = node_array(self, batch, DX), *restrict dy = node_array(self, batch, DY);
  double *restrict zx = node_array(self, batch, ZX), *restrict zy = node_array(self, batch, ZY);
  column_differences(batch, leaf->columns[0], dx);
  column_differences(batch, leaf->columns[1], dy);
  EACH_PAIR(i) {
    dx[i] = within(dx[i] * inverse_length, 1e100);
    dy[i] = within(dy[i] * inverse_length, 1e100);
    zx[i] = t[XX] * dx[i] + t[XY] * dy[i];
    zy[i] = t[XY] * dx[i] + t[YY] * dy[i];
    squared[i] = zx[i] * zx[i] + zy[i] * zy[i];
  }
}

void anisotropic_distances(const node *leaf, const pair_batch *batch, double *restrict squared) {
  turn_differences(leaf, batch, squared);
}

VECTORIZED static void deposit_turns(const node *self, const pair_batch *batch,
                                     const double *weight, const derivative_sink *sink) {
  const double *dx = node_array(self, batch, DX), *dy = node_array(self, batch, DY);
  const double *zx = node_array(self, batch, ZX), *zy = node_array(self, batch, ZY);
  for (int p = 0; p < PARAMETERS; p++) {
    const double *t = self->prepared + (idx_t)(1 + p) * ENTRIES;
    double part[BATCH]; /* -(d squared / d parameter) / 2 */
    EACH_PAIR(i)
    part[i] = -zx[i] * (t[XX] * dx[i] + t[XY] * dy[i]) - zy[i] * (t[XY] * dx[i] + t[YY] * dy[i]);
    deposit(sink, self->parameters[p].first, weight, part);
  }
}

void deposit_anisotropy(const node *leaf, const pair_batch *batch, const double *weight,
                        const derivative_sink *sink) {
  deposit_turns(leaf->anisotropy, batch, weight, sink);
}

void embed_anisotropic(const node *leaf, embedding *space, double scale) {
  const double *t = leaf->anisotropy->prepared, size = scale * leaf->prepared[0];
  embed_combination(space, leaf->columns, size * t[XX], size * t[XY]);
  embed_combination(space, leaf->columns, size * t[XY], size * t[YY]);
}

/* The leaf does the work, through the functions above. */

static void anisotropy_evaluate(const node *self, const pair_batch *batch, double *restrict value) {
  self->children[0]->type->evaluate(self->children[0], batch, value);
}

static void anisotropy_differentiate(const node *self, const pair_batch *batch, const double *value,
                                     const double *weight, const derivative_sink *sink) {
  self->children[0]->type->differentiate(self->children[0], batch, value, weight, sink);
}

static double anisotropy_variance(const node *self, const embedding *space) {
  return node_variance(self->children[0], space);
}

static void anisotropy_embed(const node *self, embedding *space, double share) {
  self->children[0]->type->embed(self->children[0], space, share);
}

const kernel_type anisotropy_type = {
    .name = "anisotropy",
    .label = "Anisotropy",
    .parameters = {{.name = "stretch", .unit = "log_stretch", .real = true},
                   {.name = "shear", .unit = "log_stretch", .real = true}},
    .children = 1,
    .arrays = ANISOTROPY_ARRAYS,
    .prepared = (1 + PARAMETERS) * ENTRIES,
    .nanoseconds = 0.4,
    .prepare = anisotropy_prepare,
    .evaluate = anisotropy_evaluate,
    .differentiate = anisotropy_differentiate,
    .variance = anisotropy_variance,
    .embed = anisotropy_embed,
};
