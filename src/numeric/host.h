/* What the numerics need from R. src/ffi/host.c supplies it, so that no other layer sees a SEXP.
 * These functions may leave by longjmp: never call them inside a parallel region. */
#ifndef LATENTGP_HOST_H
#define LATENTGP_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sizes and offsets. An n x n matrix passes 2^31 entries at n = 46,341. */
typedef ptrdiff_t idx_t;

/* Raises an R error of class gaussianprocesses_<kind>_error. */
__attribute__((noreturn, format(printf, 2, 3))) void host_fail(const char *kind, const char *format,
                                                               ...);

void host_check_interrupt(void);

/* Standard normal variates from R's generator. */
void host_draw_normal(idx_t count, double *out);

static inline idx_t idx_min(idx_t a, idx_t b) {
  return a < b ? a : b;
}
static inline idx_t idx_max(idx_t a, idx_t b) {
  return a > b ? a : b;
}

#endif
