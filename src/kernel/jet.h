/* Forward differentiation of a few pairs at a time. A jet holds a function of (left point, right
 * point, parameters) with its derivatives along one direction in each of the three, and all their
 * mixed derivatives. A term's index is the sum of the flags of what it is differentiated in. */
#ifndef LATENTGP_KERNEL_JET_H
#define LATENTGP_KERNEL_JET_H

#include "kernel/batch.h"

enum { IN_LEFT = 1, IN_RIGHT = 2, IN_PARAMETER = 4, JET_TERMS = 8 };

typedef struct {
  double term[JET_TERMS][LANES];
} jet;

/* A function of one variable at a jet's values: itself, and its first three derivatives. */
typedef struct {
  double order[4][LANES];
} taylor;

/* A function of the parameters alone, and its derivative. */
typedef struct {
  double value, slope;
} dual;

/* The LANES pairs of an evaluated batch from `first` on. A point's direction is in the column
 * `directions`: the number of the column to differentiate in, counting from 1, or 0 for none.
 * `parameter` is the flat parameter to differentiate in, or -1. */
typedef struct {
  const pair_batch *batch;
  int first, directions, parameter;
} jet_request;

/* Whether a type's derivatives in its inputs are known. Other types are taken as constant, which is
 * right only if they read no column, and have no parameter, that is differentiated in. */
bool has_input_derivatives(const kernel_type *type);

void node_jet(const node *self, const jet_request *at, jet *out);

INLINE void jet_constant(double value, jet *out) {
  memset(out, 0, sizeof *out);
  EACH_LANE(i) out->term[0][i] = value;
}

/* to += factor * a */
INLINE void jet_add(double factor, const jet *restrict a, jet *restrict to) {
  for (int t = 0; t < JET_TERMS; t++) EACH_LANE(i) to->term[t][i] += factor * a->term[t][i];
}

INLINE void jet_scale(dual factor, jet *a) {
  for (int t = 0; t < IN_PARAMETER; t++) EACH_LANE(i) {
      const double plain = a->term[t][i];
      a->term[t][i] = factor.value * plain;
      a->term[t + IN_PARAMETER][i] =
          factor.value * a->term[t + IN_PARAMETER][i] + factor.slope * plain;
    }
}

#define JET_A(t) a->term[t][i]
#define JET_B(t) b->term[t][i]

/* a *= b, by Leibniz's rule. No term reads a later one, so they are written from the last down, and
 * b may be a. */
INLINE void jet_multiply(jet *a, const jet *b) {
  EACH_LANE(i) {
    JET_A(7) = JET_A(7) * JET_B(0) + JET_A(6) * JET_B(1) + JET_A(5) * JET_B(2) +
               JET_A(4) * JET_B(3) + JET_A(3) * JET_B(4) + JET_A(2) * JET_B(5) +
               JET_A(1) * JET_B(6) + JET_A(0) * JET_B(7);
    JET_A(6) =
        JET_A(6) * JET_B(0) + JET_A(4) * JET_B(2) + JET_A(2) * JET_B(4) + JET_A(0) * JET_B(6);
    JET_A(5) =
        JET_A(5) * JET_B(0) + JET_A(4) * JET_B(1) + JET_A(1) * JET_B(4) + JET_A(0) * JET_B(5);
    JET_A(4) = JET_A(4) * JET_B(0) + JET_A(0) * JET_B(4);
    JET_A(3) =
        JET_A(3) * JET_B(0) + JET_A(2) * JET_B(1) + JET_A(1) * JET_B(2) + JET_A(0) * JET_B(3);
    JET_A(2) = JET_A(2) * JET_B(0) + JET_A(0) * JET_B(2);
    JET_A(1) = JET_A(1) * JET_B(0) + JET_A(0) * JET_B(1);
    JET_A(0) = JET_A(0) * JET_B(0);
  }
}

/* a = f(a), by Faa di Bruno's formula. */
INLINE void jet_compose(const taylor *restrict f, jet *restrict a) {
  EACH_LANE(i) {
    const double first = f->order[1][i], second = f->order[2][i], third = f->order[3][i];
    JET_A(7) = first * JET_A(7) +
               second * (JET_A(1) * JET_A(6) + JET_A(2) * JET_A(5) + JET_A(4) * JET_A(3)) +
               third * JET_A(1) * JET_A(2) * JET_A(4);
    JET_A(6) = first * JET_A(6) + second * JET_A(2) * JET_A(4);
    JET_A(5) = first * JET_A(5) + second * JET_A(1) * JET_A(4);
    JET_A(3) = first * JET_A(3) + second * JET_A(1) * JET_A(2);
    JET_A(4) *= first;
    JET_A(2) *= first;
    JET_A(1) *= first;
    JET_A(0) = f->order[0][i];
  }
}

#undef JET_A
#undef JET_B

#endif
