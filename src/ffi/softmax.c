/* The parts of a session that differ for a softmax model, and its class probabilities. */
#include "ffi/session.h"

#include "covariance/softmax/softmax.h"
#include "ffi/sparse.h"

#include <math.h>

/* Per row, the least decrement worth seeking on the sparse back end: a millionth of a standard
 * deviation. The last digits would double the iterations of conjugate gradients. */
static const double SPARSE_DECREMENT = 1e-12;

static idx_t read_classes(SEXP classes) {
  return read_count(classes, 2, 10000, "classes");
}

covariance *open_softmax_backend(session *s, SEXP problem) {
  const idx_t classes = read_classes(list_field(problem, "functions"));
  if (!s->kernel) return softmax_without_kernel(&s->memory, s->x.n, classes);
  SEXP structure = list_field(problem, "sparse");
  if (!Rf_isNull(structure)) {
    covariance **members = arena_keep(&s->memory, classes + 1, sizeof(covariance *));
    for (idx_t c = 0; c <= classes; c++)
      members[c] = open_sparse(&s->memory, s->kernel, s->x, structure);
    return softmax_over_members(s->kernel, classes, members);
  }
  const idx_t columns = softmax_storage_columns(s->x.n, classes);
  SEXP saved = list_field(problem, "saved");
  SEXP factor = Rf_isNull(saved) ? R_NilValue : list_field(saved, "factor");
  /* A model without its factors is whole: they are computed again. */
  if (Rf_isNull(factor))
    return softmax_covariance(&s->memory, s->kernel, s->x, classes,
                              read_jitter_policy(list_field(problem, "jitter")),
                              session_storage(s, columns));
  return softmax_restored(&s->memory, s->kernel, s->x, classes,
                          read_factor(factor, s->x.n, columns));
}

inference *open_softmax_inference(session *s, SEXP problem, iteration_limits limits) {
  SEXP data = list_field(problem, "data");
  const idx_t n = s->x.n;
  const class_responses observed = {
      n, s->backend->classes, read_doubles(list_field(data, "y"), n, "y"),
      read_optional_doubles(list_field(data, "weights"), n, "weights")};
  for (idx_t i = 0; i < n; i++)
    if (observed.y[i] < 1 || observed.y[i] > (double)observed.classes ||
        (observed.weights && observed.weights[i] < 0))
      host_fail("model_format", "The classes or weights in `model` are damaged. Fit it again.");
  if (!Rf_isNull(list_field(problem, "sparse")))
    limits.tolerance = fmax(limits.tolerance, SPARSE_DECREMENT * (double)n);
  return softmax_inference(s->prior, s->backend,
                           read_flag(list_field(problem, "profile"), "profile"), observed, limits);
}

static SEXP class_probabilities(arena *memory, const SEXP *args) {
  const points mean = read_points(args[0], -1, "mean");
  const points nodes = read_points(args[2], mean.columns - 1, "nodes");
  const idx_t n = mean.n, classes = mean.columns;
  const double tail = Rf_isNull(args[3]) ? 0 : read_number(args[3], "interval_level");
  if (classes < 2 || nodes.n < 2 || tail < 0 || tail > 0.5)
    host_fail("internal", "The classes, nodes or interval are out of range.");
  const class_latents latent = {
      n,      classes, nodes.n, mean.x, read_doubles(args[1], n * classes * classes, "covariance"),
      nodes.x};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"probability", "sd", "ends", ""}));
  softmax_average(memory, &latent, tail, set_new_matrix(out, "probability", n, classes),
                  set_new_matrix(out, "sd", n, classes),
                  Rf_isNull(args[3]) ? NULL : set_new_matrix(out, "ends", n, 2 * classes));
  UNPROTECT(1);
  return out;
}

/* `tail` is the probability beyond each end of an interval, or NULL for none. */
SEXP ffi_class_probabilities(SEXP mean, SEXP spread, SEXP nodes, SEXP tail) {
  return with_arena(class_probabilities, (const SEXP[]){mean, spread, nodes, tail});
}
