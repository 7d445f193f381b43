/* The threads are our own. OpenMP's spin while they wait, and a region cannot end before every one
 * of them has been scheduled; beside a threaded BLAS or any other work, that made two threads
 * slower than one. Ours sleep, and one that wakes too late for a loop is not waited for. */
#include "numeric/threads.h"

#include "numeric/machine.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_MOST = 8, CHECK_MOST = 2 };
/* Some systems give a thread only 128 kB, which the deepest kernel could overflow. */
enum { STACK_BYTES = 1 << 21 };
static const double WORTH_A_THREAD = 1e5, BETWEEN_INTERRUPTS = 1e8; /* nanoseconds */

typedef struct {
  parallel_body *body;
  void *context;
  idx_t end, chunk;
  atomic_ptrdiff_t next;
  int threads, joined, working; /* the caller counts among the first two */
} loop;

static pid_t loading_process;
static int allowed = 1;

/* The lock guards `open_loop` with its counts, and `stopping`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER, finished = PTHREAD_COND_INITIALIZER;
static loop *open_loop;
static bool stopping;
static pthread_t workers[MOST_THREADS];
static int worker_count;
static fenv_t arithmetic;

void threads_note_process(void) {
  loading_process = getpid();
}

/* A forked child inherits our record of the workers, but not the workers. */
static bool is_forked(void) {
  return getpid() != loading_process;
}

void threads_configure(int requested) {
  idx_t count = requested > 0 ? requested : idx_min(machine_threads(), DEFAULT_MOST);
  count = idx_max(1, idx_min(count, machine_thread_limit()));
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
  fesetenv(&arithmetic); /* on Windows a new thread may round differently from R's */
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

/* Workers inherit a mask that blocks every signal, because R's handlers expect R's own thread. */
static void start_workers(int count) {
#ifndef _WIN32
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
#endif
  if (worker_count == 0) fegetenv(&arithmetic);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  while (worker_count < count &&
         pthread_create(&workers[worker_count], &attributes, work, NULL) == 0)
    machine_unbind(workers[worker_count++]);
  pthread_attr_destroy(&attributes);
#ifndef _WIN32
  pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
}

/* If no worker can be started, the caller does all of the work. */
static void share_loop(loop *job) {
  if (worker_count < job->threads - 1) start_workers(job->threads - 1);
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
    if (span < count) host_check_interrupt();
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
