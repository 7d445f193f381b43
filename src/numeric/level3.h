/* The BLAS's cubic routines, with its own arguments. The reference BLAS, which R ships on Windows
 * and macOS, has neither threads nor blocks that suit the cache. There each call is cut into tiles,
 * and those are shared among our threads. The results do not depend on their number. */
#ifndef LATENTGP_LEVEL3_H
#define LATENTGP_LEVEL3_H

#include "numeric/host.h"

/* Every dimension is the row or column count of an R matrix, so it fits the BLAS's int. */
#define INT_ADDRESS(x) (&(const int){(int)(x)})

/* What a tuned BLAS takes for a multiplication and an addition. */
static const double TUNED_NANOSECONDS = 0.04;

bool blas_is_reference(void);

/* OpenBLAS wakes its threads for tiny calls, and they then spin for tens of milliseconds on cores
 * that our threads or other processes need. So a call that takes about `nanoseconds` on one core
 * goes between these two, which leave it those threads only if it can use them. */
int blas_begin(double nanoseconds);
void blas_end(int begun);

/* c = alpha op(a) op(b) + beta c, which is m x n. `ops` is "NN", "NT", "TN" or "TT". */
void blas_gemm(const char *ops, idx_t m, idx_t n, idx_t k, double alpha, const double *a,
               idx_t ld_a, const double *b, idx_t ld_b, double beta, double *c, idx_t ld_c);

/* One `half` of c += alpha a a', for an n x k matrix a. */
void blas_syrk(char half, idx_t n, idx_t k, double alpha, const double *a, idx_t ld_a, double *c,
               idx_t ld_c);

/* For an m x n matrix b, b = alpha op(a)^-1 b or alpha b op(a)^-1; or without the inverse. `how`
 * holds the side, the half and the op, as in "RLT". */
void blas_trsm(const char *how, idx_t m, idx_t n, double alpha, const double *a, idx_t ld_a,
               double *b, idx_t ld_b);
void blas_trmm(const char *how, idx_t m, idx_t n, double alpha, const double *a, idx_t ld_a,
               double *b, idx_t ld_b);

/* The m x n matrix c = alpha a b + beta c, or with b a. `how` holds the side and the half of a. */
void blas_symm(const char *how, idx_t m, idx_t n, double alpha, const double *a, idx_t ld_a,
               const double *b, idx_t ld_b, double beta, double *c, idx_t ld_c);

#endif
