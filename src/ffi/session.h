/* A session holds one problem's back end and working memory between calls, so that a search
 * allocates once and asks for a gradient only where it needs one. R code opens it, and closes it in
 * on.exit() or keeps it for later predictions; it never becomes part of a fitted model. */
#ifndef LATENTGP_SESSION_H
#define LATENTGP_SESSION_H

#include "covariance/basis.h"
#include "covariance/inducing.h"
#include "ffi/ffi.h"
#include "inference/inference.h"

typedef struct {
  arena memory;
  points x;
  kernel *kernel;      /* NULL for a model without one */
  covariance *backend; /* K alone */
  covariance *prior;   /* K with any layer of coefficients */
  inducing *inducing;  /* what the back end is built on, if that is inducing points */
  basis_matrix basis;  /* of that layer */
  inference *posterior;
  SEXP held;               /* the list that keeps R objects alive for the session */
  SEXP storage;            /* the matrix that becomes a dense factor, or R_NilValue */
  const double *new_basis; /* the layer's basis at the points being predicted */
  idx_t new_points;
  predictor *extend;       /* that of the last call, if it predicted; in temporary memory */
  arena_mark extended;     /* where that memory ends */
  const sampler *samplers; /* at the `new_points`, if the last call asked for them */
  bool fitted;
  bool means_only; /* it was restored without a factor */
} session;

/* The session behind a handle, cleared of whatever an interrupted call left. The second also
 * requires a finished fit. */
session *enter_session(SEXP handle);
session *enter_fitted_session(SEXP handle);

/* The session as the last call left it. */
session *resume_session(SEXP handle);

/* A fitted session with an `extend`, which one prediction leaves for the next. */
session *enter_predicting_session(SEXP handle);

static inline idx_t session_coefficients(const session *s) {
  return s->prior->size - s->backend->size;
}

/* The kernel's, and then those of any inducing points. */
static inline int session_kernel_parameters(const session *s) {
  return (s->kernel ? kernel_parameter_count(s->kernel) : 0) +
         (s->inducing ? inducing_parameter_count(s->inducing) : 0);
}

/* Allocates `storage`, with a row per point. */
double *session_storage(session *s, idx_t columns);

/* The `storage` that a model saved, whose first n columns hold a Cholesky factor. */
const double *read_factor(SEXP factor, idx_t n, idx_t columns);

/* The dense or sparse back end that a problem asks for, on the session's kernel and points. */
covariance *open_backend(session *s, SEXP problem);

/* That of a problem with the list `inducing`. */
covariance *open_inducing(session *s, SEXP problem);

/* The back end and the inference of a problem that has `classes`. */
covariance *open_softmax_backend(session *s, SEXP problem);
inference *open_softmax_inference(session *s, SEXP problem, iteration_limits limits);

jitter_policy read_jitter_policy(SEXP policy);
SEXP jitter_list(jitter_used used);

#endif
