#include "numeric/threads.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { DEFAULT_MOST = 8, CHECK_MOST = 2 };
static const double WORTH_A_THREAD = 2.5e5, BETWEEN_INTERRUPTS = 1e8; /* nanoseconds */

static long loading_process;
static int allowed = 1;
static bool awake;

void threads_note_process(void) {
  loading_process = (long)getpid();
}

void threads_configure(int requested) {
#ifdef _OPENMP
  idx_t count = requested > 0 ? requested : idx_min(omp_get_max_threads(), DEFAULT_MOST);
  count = idx_min(count, omp_get_thread_limit());
  if (getenv("_R_CHECK_PACKAGE_NAME_")) count = idx_min(count, CHECK_MOST);
  /* A forked child inherits OpenMP's record of the threads but not the threads, and would hang. */
  if ((long)getpid() != loading_process) {
    count = 1;
    awake = false;
  }
  allowed = (int)count;
#else
  (void)requested;
#endif
}

int threads_for(double nanoseconds) {
  const double deserved = nanoseconds / WORTH_A_THREAD;
  return deserved >= allowed ? allowed : (int)idx_max(1, (idx_t)deserved);
}

static void run_region(int threads, idx_t begin, idx_t end, idx_t chunk, parallel_body *body,
                       void *context) {
#ifdef _OPENMP
  if (threads > 1) {
    awake = true;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (idx_t i = begin; i < end; i += chunk)
      body(context, i, idx_min(i + chunk, end), omp_get_thread_num());
    return;
  }
#else
  (void)threads;
#endif
  for (idx_t i = begin; i < end; i += chunk) body(context, i, idx_min(i + chunk, end), 0);
}

void parallel_for(int threads, idx_t count, idx_t chunk, double nanoseconds, parallel_body *body,
                  void *context) {
  const double regions = 1 + nanoseconds / (BETWEEN_INTERRUPTS * threads);
  const idx_t round = chunk * threads;
  const idx_t span = ((idx_t)((double)count / regions) / round + 1) * round;
  for (idx_t begin = 0; begin < count; begin += span) {
    if (begin > 0) host_check_interrupt();
    run_region(threads, begin, idx_min(begin + span, count), chunk, body, context);
  }
}

void threads_rest(void) {
  /* The call is from OpenMP 5.0; gcc has had it since version 9 without claiming all of 5.0. */
#if defined(_OPENMP) && (_OPENMP >= 201811 || (!defined(__clang__) && __GNUC__ >= 9))
  if (awake) omp_pause_resource_all(omp_pause_soft);
#endif
  awake = false;
}
