/* The formula of each differentiable kernel type, on jets. */
#include "kernel/jet.h"

#include "kernel/distance.h"

/* The positions of parameters, as the types list them. */
enum { ALPHA = 2, PERIOD = 2, FREQUENCY = 1, SPECTRAL_VARIANCE = 2 };
enum { SCALE = 0, LOCATION = 0, STEEPNESS = 1 };

/* Parameters and inputs */

/* The value of a node's parameter for its d-th column, and its derivative in its coordinate. */
INLINE dual parameter_dual(const node *self, int which, int d, const jet_request *at) {
  const parameter p = self->parameters[which];
  const double value = column_value(p, d);
  const double slope = self->type->parameters[which].real ? 1 : value;
  return (dual){value, p.first + column_slot(p, d) == at->parameter ? slope : 0};
}

INLINE dual quotient(double numerator, dual a) {
  const double value = numerator / a.value;
  return (dual){value, -value * (a.slope / a.value)};
}

INLINE void input_jet(const jet_request *at, int side, int column, jet *out) {
  const pair_batch *batch = at->batch;
  const bool left = side == IN_LEFT, single = !left && batch->one_right;
  const idx_t stride = left ? batch->left_stride : batch->right_stride;
  const double *first = (left ? batch->left : batch->right) + (single ? 0 : at->first);
  const double *x = first + column * stride, *direction = first + at->directions * stride;
  jet_constant(x[0], out);
  if (single) {
    EACH_LANE(i) out->term[side][i] = direction[0] == column + 1;
    return;
  }
  EACH_LANE(i) {
    out->term[0][i] = x[i];
    out->term[side][i] = direction[i] == column + 1 ? 1.0 : 0.0;
  }
}

VECTORIZED static void difference_jet(const jet_request *at, int column, jet *out) {
  jet right;
  input_jet(at, IN_LEFT, column, out);
  input_jet(at, IN_RIGHT, column, &right);
  jet_add(-1, &right, out);
}

/* Functions of a jet, in place */

/* exp(rate * a) */
VECTORIZED static void exponential(double rate, jet *a) {
  taylor f;
  EACH_LANE(i) f.order[0][i] = vector_exp(rate * a->term[0][i]);
  for (int k = 1; k < 4; k++) EACH_LANE(i) f.order[k][i] = rate * f.order[k - 1][i];
  jet_compose(&f, a);
}

/* sin(2 pi a), or cos(2 pi a) */
VECTORIZED static void wave(bool cosine, jet *a) {
  taylor f;
  const uint64_t shifted = cosine ? UINT64_MAX : 0;
  EACH_LANE(i) {
    const sine_cosine angle = vector_sincos_turns(within(a->term[0][i], 0x1p52));
    f.order[0][i] = blend(shifted, angle.cosine, angle.sine);
    f.order[1][i] = TWO_PI * blend(shifted, -angle.sine, angle.cosine);
    f.order[2][i] = -TWO_PI * TWO_PI * f.order[0][i];
    f.order[3][i] = -TWO_PI * TWO_PI * f.order[1][i];
  }
  jet_compose(&f, a);
}

/* 1 / (1 + exp(-a)). Its complement is computed separately, so that the smaller is accurate. */
VECTORIZED static void logistic(jet *a) {
  taylor f;
  EACH_LANE(i) {
    const double odds = vector_exp(-fabs(a->term[0][i])), larger = 1 / (1 + odds);
    const double slope = odds * larger * larger;
    f.order[0][i] = blend(mask_below(a->term[0][i], 0), odds * larger, larger);
    f.order[1][i] = slope;
    f.order[2][i] = slope * (1 - 2 * f.order[0][i]);
    f.order[3][i] = slope * (1 - 6 * slope);
  }
  jet_compose(&f, a);
}

/* Leaves, without their variance */

/* r^2 */
VECTORIZED static void distance_jet(const node *self, const jet_request *at, jet *out) {
  jet_constant(0, out);
  for (int d = 0; d < self->column_count; d++) {
    jet part;
    difference_jet(at, self->columns[d], &part);
    jet_scale(quotient(1, parameter_dual(self, LENGTH_SCALE, d, at)), &part);
    jet_multiply(&part, &part);
    jet_add(1, &part, out);
  }
}

static void rbf_jet(const node *self, const jet_request *at, jet *out) {
  distance_jet(self, at, out);
  exponential(-0.5, out);
}

/* A Matern's higher derivatives in r^2 have powers of 1 / s, but the terms that they multiply
 * vanish faster, so at s = 0 they add nothing. The cut keeps the cube finite. */
INLINE double inverse_or_zero(double s) {
  return blend(mask_below(s, 1e-100), 0, 1 / s);
}

/* (1 + s) exp(-s) with s = sqrt(3) r */
VECTORIZED static void matern32_jet(const node *self, const jet_request *at, jet *out) {
  taylor f;
  distance_jet(self, at, out);
  EACH_LANE(i) {
    const double s = vector_sqrt(3 * out->term[0][i]), inverse = inverse_or_zero(s);
    const double decay = vector_exp(-s);
    f.order[0][i] = (1 + s) * decay;
    f.order[1][i] = -3. / 2 * decay;
    f.order[2][i] = 9. / 4 * decay * inverse;
    f.order[3][i] = -27. / 8 * f.order[0][i] * inverse * inverse * inverse;
  }
  jet_compose(&f, out);
}

/* (1 + s + s^2 / 3) exp(-s) with s = sqrt(5) r */
VECTORIZED static void matern52_jet(const node *self, const jet_request *at, jet *out) {
  taylor f;
  distance_jet(self, at, out);
  EACH_LANE(i) {
    const double s = vector_sqrt(5 * out->term[0][i]), decay = vector_exp(-s);
    f.order[0][i] = (1 + s + s * s / 3) * decay;
    f.order[1][i] = -5. / 6 * (1 + s) * decay;
    f.order[2][i] = 25. / 12 * decay;
    f.order[3][i] = -125. / 24 * decay * inverse_or_zero(s);
  }
  jet_compose(&f, out);
}

/* exp(-alpha log(1 + r^2 / (2 alpha))) */
VECTORIZED static void quadratic_jet(const node *self, const jet_request *at, jet *out) {
  const dual alpha = parameter_dual(self, ALPHA, 0, at);
  taylor f;
  distance_jet(self, at, out);
  jet_scale(quotient(0.5, alpha), out);
  EACH_LANE(i) {
    const double inverse = 1 / (1 + out->term[0][i]);
    f.order[0][i] = vector_log1p(out->term[0][i]);
    f.order[1][i] = inverse;
    f.order[2][i] = -inverse * inverse;
    f.order[3][i] = 2 * inverse * inverse * inverse;
  }
  jet_compose(&f, out);
  jet_scale(alpha, out);
  exponential(-1, out);
}

/* exp(-2 sum z^2), where z = sin(pi difference / period) / length_scale */
VECTORIZED static void periodic_jet(const node *self, const jet_request *at, jet *out) {
  jet_constant(0, out);
  for (int d = 0; d < self->column_count; d++) {
    jet z;
    difference_jet(at, self->columns[d], &z);
    jet_scale(quotient(0.5, parameter_dual(self, PERIOD, 0, at)), &z);
    wave(false, &z);
    jet_scale(quotient(1, parameter_dual(self, LENGTH_SCALE, d, at)), &z);
    jet_multiply(&z, &z);
    jet_add(1, &z, out);
  }
  exponential(-2, out);
}

/* The product of exp(-2 pi^2 spectral_variance difference^2) cos(2 pi frequency difference) */
VECTORIZED static void spectral_jet(const node *self, const jet_request *at, jet *out) {
  jet_constant(1, out);
  for (int d = 0; d < self->column_count; d++) {
    jet envelope;
    difference_jet(at, self->columns[d], &envelope);
    jet cosine = envelope;
    jet_multiply(&envelope, &envelope);
    jet_scale(parameter_dual(self, SPECTRAL_VARIANCE, d, at), &envelope);
    exponential(-TWO_PI * TWO_PI / 2, &envelope);
    jet_scale(parameter_dual(self, FREQUENCY, d, at), &cosine);
    wave(true, &cosine);
    jet_multiply(out, &envelope);
    jet_multiply(out, &cosine);
  }
}

VECTORIZED static void linear_jet(const node *self, const jet_request *at, jet *out) {
  jet_constant(0, out);
  for (int d = 0; d < self->column_count; d++) {
    jet left, right;
    input_jet(at, IN_LEFT, self->columns[d], &left);
    input_jet(at, IN_RIGHT, self->columns[d], &right);
    jet_multiply(&left, &right);
    jet_add(1, &left, out);
  }
}

/* Composites */

VECTORIZED static void sum_jet(const node *self, const jet_request *at, jet *out) {
  jet_constant(0, out);
  for (int c = 0; c < self->child_count; c++) {
    jet term;
    node_jet(self->children[c], at, &term);
    jet_add(1, &term, out);
  }
}

VECTORIZED static void product_jet(const node *self, const jet_request *at, jet *out) {
  node_jet(self->children[0], at, out);
  for (int c = 1; c < self->child_count; c++) {
    jet factor;
    node_jet(self->children[c], at, &factor);
    jet_multiply(out, &factor);
  }
}

VECTORIZED static void scale_jet(const node *self, const jet_request *at, jet *out) {
  node_jet(self->children[0], at, out);
  jet_scale(parameter_dual(self, SCALE, 0, at), out);
}

/* The first child's gate is logistic(-z), and the second's logistic(z), on both sides. */
VECTORIZED static void changepoint_jet(const node *self, const jet_request *at, jet *out) {
  const dual location = parameter_dual(self, LOCATION, 0, at);
  const dual steepness = parameter_dual(self, STEEPNESS, 0, at);
  jet_constant(0, out);
  for (int c = 0; c < 2; c++) {
    const double sign = c == 0 ? -1 : 1;
    jet term, gate;
    node_jet(self->children[c], at, &term);
    for (int side = IN_LEFT; side <= IN_RIGHT; side++) {
      input_jet(at, side, self->columns[0], &gate);
      EACH_LANE(i) {
        gate.term[0][i] -= location.value;
        gate.term[IN_PARAMETER][i] = -location.slope;
      }
      jet_scale((dual){sign * steepness.value, sign * steepness.slope}, &gate);
      logistic(&gate);
      jet_multiply(&term, &gate);
    }
    jet_add(1, &term, out);
  }
}

typedef void (*jet_formula)(const node *self, const jet_request *at, jet *out);

static const struct {
  const kernel_type *type;
  jet_formula formula;
} formulas[] = {{&rbf_type, rbf_jet},
                {&matern32_type, matern32_jet},
                {&matern52_type, matern52_jet},
                {&rational_quadratic_type, quadratic_jet},
                {&periodic_type, periodic_jet},
                {&spectral_type, spectral_jet},
                {&linear_type, linear_jet},
                {&sum_type, sum_jet},
                {&product_type, product_jet},
                {&scale_type, scale_jet},
                {&changepoint_type, changepoint_jet}};

static jet_formula find_formula(const kernel_type *type) {
  for (size_t t = 0; t < sizeof formulas / sizeof *formulas; t++)
    if (formulas[t].type == type) return formulas[t].formula;
  return NULL;
}

bool has_input_derivatives(const kernel_type *type) {
  return find_formula(type) != NULL;
}

VECTORIZED static void apply_variance(const node *leaf, const jet_request *at, jet *out) {
  jet_scale(parameter_dual(leaf, VARIANCE, 0, at), out);
}

void node_jet(const node *self, const jet_request *at, jet *out) {
  const jet_formula formula = find_formula(self->type);
  if (!formula) {
    jet_constant(0, out);
    memcpy(out->term[0], node_array(self, at->batch, VALUE_ARRAY) + at->first, sizeof out->term[0]);
    return;
  }
  formula(self, at, out);
  if (self->type->children == 0) apply_variance(self, at, out);
}
