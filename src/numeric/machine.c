/* windows.h clashes with R's headers, so this file includes none of them. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for the affinity of threads */
#endif
#include "numeric/machine.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef _WIN32
#include <windows.h>
#else
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

double machine_memory(void) {
#ifdef _WIN32
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  return GlobalMemoryStatusEx(&status) ? (double)status.ullTotalPhys : INFINITY;
#else
  static double bytes; /* kept, because most calls from R ask */
  if (bytes == 0) bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  struct rlimit cap;
  return getrlimit(RLIMIT_AS, &cap) == 0 ? fmin(bytes, (double)cap.rlim_cur) : bytes;
#endif
}

static int count_in_variable(const char *name, int otherwise) {
  const char *text = getenv(name);
  const long count = text ? strtol(text, NULL, 10) : 0;
  return count > 0 && count < INT_MAX ? (int)count : otherwise;
}

#ifdef _OPENMP

/* OpenMP also knows to which processors a scheduler has confined the process. */
static int offered_threads(void) {
  return omp_get_max_threads();
}

int machine_thread_limit(void) {
  return omp_get_thread_limit();
}

#else /* Apple's compiler has no OpenMP, and our threads do not need it. */

static int offered_threads(void) {
  static int processors; /* kept, because every call from R asks */
#ifdef _WIN32
  if (processors == 0) processors = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
#else
  if (processors == 0) processors = (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
  return count_in_variable("OMP_NUM_THREADS", processors);
}

int machine_thread_limit(void) {
  return count_in_variable("OMP_THREAD_LIMIT", INT_MAX);
}

#endif

static double quota = INFINITY;

void machine_set_quota(double processors) {
  quota = processors;
}

int machine_threads(void) {
  const int asked = count_in_variable("OMP_NUM_THREADS", 1); /* which may exceed the quota */
  return (int)fmin(offered_threads(), fmax(ceil(quota), asked));
}

void machine_unbind(pthread_t thread) {
#if defined(__linux__) && !defined(__ANDROID__) && defined(_OPENMP) && _OPENMP >= 201511
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  cpu_set_t everywhere;
  CPU_ZERO(&everywhere);
  for (int place = 0; place < omp_get_num_places(); place++) {
    int processors[CPU_SETSIZE];
    const int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) return;
    omp_get_place_proc_ids(place, processors);
    for (int i = 0; i < count; i++) CPU_SET((size_t)processors[i], &everywhere);
  }
  pthread_setaffinity_np(thread, sizeof everywhere, &everywhere);
#else
  (void)thread;
#endif
}
