#include "kernel/traversal.h"

typedef struct {
  const traversal *plan;
  double *scratch, *gradients;
  idx_t work, packed, totals; /* doubles for each thread */
} running;

static void run_tasks(void *context, idx_t begin, idx_t end, int thread) {
  const running *job = context;
  const int parameters = job->plan->k->parameter_count;
  double *own = job->scratch + thread * (job->work + job->packed + job->totals);
  const workspace space = {own, own + job->work, own + job->work + job->packed};
  for (idx_t task = begin; task < end; task++) {
    memset(space.totals, 0, (size_t)job->totals * sizeof(double));
    job->plan->run(job->plan, task, space);
    if (!job->gradients) continue;
    for (idx_t p = 0; p < parameters; p++) {
      double total = 0;
      for (int lane = 0; lane < LANES; lane++) total += space.totals[p * LANES + lane];
      job->gradients[p + task * parameters] = total;
    }
  }
}

static void tabulate(const node *self, arena *memory, bool with_derivatives) {
  if (self->type->tabulate) self->type->tabulate(self, memory, with_derivatives);
  for (int c = 0; c < self->child_count; c++) tabulate(self->children[c], memory, with_derivatives);
}

void traverse(arena *memory, const traversal *plan) {
  const kernel *k = plan->k;
  if (plan->tasks > 0) tabulate(k->root, memory, plan->totals > 0);
  const arena_mark mark = arena_save(memory);
  const double nanoseconds = plan->pairs * k->nanoseconds * (plan->totals > 0 ? 2 : 1);
  const int threads = (int)idx_min(threads_for(nanoseconds), idx_max(plan->tasks, 1));
  running job = {.plan = plan,
                 .work = k->arrays * BATCH,
                 .packed = (idx_t)plan->packed_batches * k->columns * BATCH,
                 .totals = (idx_t)plan->totals * k->parameter_count};
  job.scratch = arena_doubles(memory, threads * (job.work + job.packed + job.totals));
  if (plan->gradient) job.gradients = arena_doubles(memory, plan->tasks * k->parameter_count);
  parallel_for(threads, plan->tasks, 1, nanoseconds, run_tasks, &job);
  for (idx_t task = 0; plan->gradient && task < plan->tasks; task++)
    for (int p = 0; p < k->parameter_count; p++)
      plan->gradient[p] += job.gradients[p + task * k->parameter_count];
  arena_release(memory, mark);
}

void pack_points(const kernel *k, points x, idx_t first, double *packed) {
  const idx_t count = idx_min(BATCH, x.n - first);
  for (idx_t c = 0; c < k->columns; c++) {
    if (!k->reads[c]) continue;
    double *column = packed + c * BATCH;
    memcpy(column, x.x + first + c * x.stride, (size_t)count * sizeof(double));
    for (idx_t i = count; i < BATCH; i++) column[i] = column[0];
  }
}
