/* Threads and run-time choice of vector instructions. */
#ifndef LATENTGP_THREADS_H
#define LATENTGP_THREADS_H

#include "numeric/host.h"

#include <sched.h>
#include <stdatomic.h>

enum { MOST_THREADS = 256 };

/* A loop body over items [begin, end). `thread` is below the count given to parallel_for(), and
 * picks the caller's per-thread scratch. A body must not allocate, fail or call R, nor the BLAS
 * other than in level3.c. */
typedef void parallel_body(void *context, idx_t begin, idx_t end, int thread);

/* How many threads a job of about `nanoseconds` on one core deserves. */
int threads_for(double nanoseconds);

/* Runs `body` over [0, count), `chunk` items at a time. `nanoseconds` is a rough cost of the whole
 * loop, which spaces the checks for interrupts. Chunks are begun in order, so a body may wait for
 * what an earlier one does, but for nothing else. */
void parallel_for(int threads, idx_t count, idx_t chunk, double nanoseconds, parallel_body *body,
                  void *context);

/* A flag that one body raises when a result is ready, and for which another may wait. */
typedef atomic_uchar ready_flag;

static inline void mark_ready(ready_flag *flag) {
  atomic_store_explicit(flag, 1, memory_order_release);
}

static inline void await_ready(ready_flag *flag) {
  enum { SPINS = 2000 }; /* about a microsecond; after that the other thread may need this core */
  for (int spins = 0; !atomic_load_explicit(flag, memory_order_acquire); spins += spins < SPINS)
    if (spins == SPINS) sched_yield();
}

/* Ends the worker threads, which must not outlive the library's code. */
void threads_stop(void);

void threads_note_process(void);
/* `requested` is 0 for the default. */
void threads_configure(int requested);

/* Marks a function to be compiled for AVX-512, AVX2 and the baseline; the loader picks one. Use it
 * on static functions only, and mark their helpers INLINE so that they are compiled likewise. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && __GNUC__ >= 12 &&            \
    !defined(__clang__) && !defined(LATENTGP_NO_DISPATCH)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif
#define INLINE static inline __attribute__((always_inline))

/* Precedes a short loop of constant length, so that its values can stay in registers. */
#define UNROLLED _Pragma("GCC unroll 4")

/* Precede a loop whose iterations are independent; SIMD_SUM names the total that it adds to. */
#ifdef _OPENMP
#define PRAGMA(text) _Pragma(#text)
#define SIMD PRAGMA(omp simd)
#define SIMD_SUM(...) PRAGMA(omp simd reduction(+ : __VA_ARGS__))
#else
#define SIMD
#define SIMD_SUM(...)
#endif

#endif
