/* What the machine offers to this process. */
#ifndef LATENTGP_MACHINE_H
#define LATENTGP_MACHINE_H

#include <pthread.h>

/* Its memory in bytes, or the process's cap (ulimit -v) if that is less. */
double machine_memory(void);

/* How many processors' time a container allows, which may be fractional or infinite. */
void machine_set_quota(double processors);

/* OMP_NUM_THREADS, or else the number of processors within that quota. */
int machine_threads(void);
/* OMP_THREAD_LIMIT, or else INT_MAX. */
int machine_thread_limit(void);

/* Under OMP_PROC_BIND or OMP_PLACES, OpenMP ties R's thread to one place, and a new thread inherits
 * that. This lets `thread` run in all of OpenMP's places. */
void machine_unbind(pthread_t thread);

#endif
