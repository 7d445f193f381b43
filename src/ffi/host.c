/* Errors, interrupts, random numbers, the thread option, and working memory. */
#include "ffi/ffi.h"
#include "numeric/machine.h"
#include "numeric/threads.h"
#include "numeric/vector-math.h"

#include <R_ext/Arith.h>
#include <R_ext/Random.h>
#include <R_ext/Utils.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void host_fail(const char *kind, const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  SEXP name = PROTECT(Rf_mkString("latentgp"));
  SEXP package = PROTECT(R_FindNamespace(name));
  SEXP r_kind = PROTECT(Rf_mkString(kind));
  SEXP r_message = PROTECT(Rf_mkString(message));
  Rf_eval(PROTECT(Rf_lang3(Rf_install("stop_gp"), r_kind, r_message)), package);
  Rf_error("%s", message); /* not reached: it tells the compiler that we do not return */
}

void host_check_interrupt(void) {
  R_CheckUserInterrupt();
}

/* Marsaglia's polar method on R's uniform variates, three times as fast as R's own inversion. */
void host_draw_normal(idx_t count, double *out) {
  GetRNGstate();
  for (idx_t i = 0; i < count;) {
    const double u = 2 * unif_rand() - 1, v = 2 * unif_rand() - 1, square = u * u + v * v;
    if (square >= 1 || square == 0) continue;
    const double scale = sqrt(-2 * log(square) / square);
    out[i++] = u * scale;
    if (i < count) out[i++] = v * scale;
  }
  PutRNGstate();
}

void configure_threads(void) {
  SEXP option = Rf_GetOption1(Rf_install("latentgp.threads"));
  if (Rf_isNull(option)) {
    threads_configure(0);
    return;
  }
  const double count = Rf_isNumeric(option) && Rf_xlength(option) == 1 ? Rf_asReal(option) : 0;
  if (!(count >= 1 && count <= MOST_THREADS && count == (int)count))
    host_fail("validation",
              "The option `latentgp.threads` must be a whole number from 1 to %d. Set it to NULL "
              "for the default.",
              MOST_THREADS);
  threads_configure((int)count);
}

SEXP ffi_thread_count(void) {
  configure_threads();
  return Rf_ScalarInteger(threads_for(R_PosInf));
}

SEXP ffi_set_processor_quota(SEXP processors) {
  machine_set_quota(Rf_asReal(processors));
  return R_NilValue;
}

SEXP ffi_arithmetic_works(void) {
  return Rf_ScalarLogical(vector_math_works());
}

SEXP ffi_usable_memory(void) {
  return Rf_ScalarReal(machine_memory());
}

SEXP ffi_stop_threads(void) {
  threads_stop();
  return R_NilValue;
}

typedef struct {
  SEXP (*body)(arena *, const SEXP *);
  const SEXP *args;
  arena memory;
} arena_call;

static SEXP run_body(void *data) {
  arena_call *call = data;
  return call->body(&call->memory, call->args);
}

static void free_arena(void *data) {
  arena_destroy(&((arena_call *)data)->memory);
}

SEXP with_arena(SEXP (*body)(arena *memory, const SEXP *args), const SEXP *args) {
  configure_threads();
  arena_call call = {.body = body, .args = args};
  return R_ExecWithCleanup(run_body, &call, free_arena, &call);
}
