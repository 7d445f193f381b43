/* OpenMP says how many threads to use, but the threads are our own. OpenMP's spin while they wait,
 * and a region cannot end before every one of them has been scheduled; beside a threaded BLAS or
 * any other work, that made two threads slower than one. Ours sleep, and one that wakes too late
 * for a loop is not waited for. */
#include "numeric/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { DEFAULT_MOST = 8, CHECK_MOST = 2 };
static const double WORTH_A_THREAD = 1e5, BETWEEN_INTERRUPTS = 1e8; /* nanoseconds */

typedef struct {
  parallel_body *body;
  void *context;
  idx_t end, chunk;
  atomic_ptrdiff_t next;
  int threads, joined, working; /* the caller counts among the first two */
} loop;

static long loading_process;
static int allowed = 1;

/* The lock guards `open_loop` with its counts, and `stopping`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER, finished = PTHREAD_COND_INITIALIZER;
static loop *open_loop;
static bool stopping;
static pthread_t workers[MOST_THREADS];
static int worker_count;

void threads_note_process(void) {
  loading_process = (long)getpid();
}

/* A forked child inherits our record of the workers, but not the workers. */
static bool is_forked(void) {
  return (long)getpid() != loading_process;
}

void threads_configure(int requested) {
  idx_t count = idx_max(requested, 1);
#ifdef _OPENMP
  if (requested == 0) count = idx_min(omp_get_max_threads(), DEFAULT_MOST);
  count = idx_min(count, omp_get_thread_limit());
#endif
  if (getenv("_R_CHECK_PACKAGE_NAME_")) count = idx_min(count, CHECK_MOST);
  allowed = is_forked() ? 1 : (int)count;
}

int threads_for(double nanoseconds) {
  const double deserved = nanoseconds / WORTH_A_THREAD;
  return deserved >= allowed ? allowed : (int)idx_max(1, (idx_t)deserved);
}

static void take_chunks(loop *job, int thread) {
  for (idx_t i = atomic_fetch_add(&job->next, job->chunk); i < job->end;
       i = atomic_fetch_add(&job->next, job->chunk))
    job->body(job->context, i, idx_min(i + job->chunk, job->end), thread);
}

static void *work(void *unused) {
  pthread_mutex_lock(&lock);
  while (!stopping) {
    loop *job = open_loop;
    if (!job || job->joined == job->threads || atomic_load(&job->next) >= job->end) {
      pthread_cond_wait(&opened, &lock);
      continue;
    }
    const int thread = job->joined++;
    job->working++;
    pthread_mutex_unlock(&lock);
    take_chunks(job, thread);
    pthread_mutex_lock(&lock);
    if (--job->working == 0) pthread_cond_signal(&finished);
  }
  pthread_mutex_unlock(&lock);
  return unused;
}

/* If no worker can be started, the caller does all of the work. */
static void share_loop(loop *job) {
  while (worker_count < job->threads - 1 &&
         pthread_create(&workers[worker_count], NULL, work, NULL) == 0)
    worker_count++;
  pthread_mutex_lock(&lock);
  open_loop = job;
  pthread_mutex_unlock(&lock);
  pthread_cond_broadcast(&opened);
  take_chunks(job, 0);
  pthread_mutex_lock(&lock);
  open_loop = NULL;
  while (job->working > 0) pthread_cond_wait(&finished, &lock);
  pthread_mutex_unlock(&lock);
}

void parallel_for(int threads, idx_t count, idx_t chunk, double nanoseconds, parallel_body *body,
                  void *context) {
  const double regions = 1 + nanoseconds / (BETWEEN_INTERRUPTS * threads);
  const idx_t round = chunk * threads;
  const idx_t span = ((idx_t)((double)count / regions) / round + 1) * round;
  for (idx_t begin = 0; begin < count; begin += span) {
    if (begin > 0) host_check_interrupt();
    loop job = {body, context, idx_min(begin + span, count), chunk, begin, threads, 1, 0};
    if (threads > 1)
      share_loop(&job);
    else
      take_chunks(&job, 0);
  }
}

void threads_stop(void) {
  if (is_forked()) return;
  pthread_mutex_lock(&lock);
  stopping = true;
  pthread_mutex_unlock(&lock);
  pthread_cond_broadcast(&opened);
  while (worker_count > 0) pthread_join(workers[--worker_count], NULL);
  stopping = false;
}
