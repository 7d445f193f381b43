#define USE_FC_LEN_T
#include "numeric/level3.h"

#include "numeric/threads.h"

#include <R_ext/BLAS.h>
#include <float.h>

/* A tile's rows of a panel of 128 columns stay in the second-level cache. */
enum { TILE_ROWS = 256, TILE_COLUMNS = 64 };
/* What the reference BLAS takes for a multiplication and an addition. */
static const double NANOSECONDS = 0.5;
/* The shortest call that repays the spinning of a tuned one's threads. */
static const double WORTH_BLAS_THREADS = 6e5;

#ifdef __ELF__
/* These are NULL under any other BLAS. */
__attribute__((weak, visibility("default"))) int openblas_get_num_threads(void);
__attribute__((weak, visibility("default"))) int openblas_get_parallel(void);
__attribute__((weak, visibility("default"))) void openblas_set_num_threads(int count);

int blas_begin(double nanoseconds) {
  enum { OWN_THREADS = 1 }; /* with OpenMP's, the setting would be that of the whole process */
  if (nanoseconds >= WORTH_BLAS_THREADS || !openblas_get_parallel || !openblas_get_num_threads ||
      !openblas_set_num_threads || openblas_get_parallel() != OWN_THREADS)
    return 1;
  const int threads = openblas_get_num_threads();
  if (threads > 1) openblas_set_num_threads(1);
  return threads;
}

void blas_end(int begun) {
  if (begun > 1) openblas_set_num_threads(begun);
}
#else
int blas_begin(double nanoseconds) {
  (void)nanoseconds;
  (void)WORTH_BLAS_THREADS;
  return 1;
}

void blas_end(int begun) {
  (void)begun;
}
#endif

/* The reference adds each product to c in turn, and so rounds away those that are too small. Tuned
 * versions first sum them in registers. They have their own threads, and may not be re-entrant. */
bool blas_is_reference(void) {
  enum { ORDER = 32, ENTRIES = ORDER * ORDER };
  static int found = -1;
  if (found < 0) {
    double ones[ENTRIES], small[ENTRIES], c[ENTRIES];
    for (int i = 0; i < ENTRIES; i++) {
      ones[i] = c[i] = 1;
      small[i] = DBL_EPSILON / 4;
    }
    const int order = ORDER;
    F77_CALL(dgemm)
    ("N", "N", &order, &order, &order, ones, ones, &order, small, &order, ones, c,
     &order FCONE FCONE);
    found = c[0] == 1;
  }
  return found;
}

/* One call: its result c is m x n, and its tiles are `rows` x `columns`. */
typedef struct call {
  void (*tile)(const struct call *self, idx_t i, idx_t j, int m, int n);
  const char *how;
  idx_t m, n, k;
  double alpha, beta;
  const double *a, *b;
  double *c;
  int ld_a, ld_b, ld_c;
  idx_t rows, columns;
} call;

static idx_t tile_count(idx_t length, idx_t size) {
  return (length + size - 1) / size;
}

/* Tiles go along the rows of c, so that neighbours share their part of a. */
static void run_tiles(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const call *self = context;
  const idx_t across = tile_count(self->n, self->columns);
  for (idx_t t = begin; t < end; t++) {
    const idx_t i = t / across * self->rows, j = t % across * self->columns;
    self->tile(self, i, j, (int)idx_min(self->rows, self->m - i),
               (int)idx_min(self->columns, self->n - j));
  }
}

static void run(call self) {
  if (self.m == 0 || self.n == 0) return;
  const double products = (double)self.m * (double)self.n * (double)self.k;
  if (!blas_is_reference()) {
    /* Only half of a matrix times itself is found. */
    const int begun = blas_begin(TUNED_NANOSECONDS * products / (self.a == self.b ? 2 : 1));
    self.tile(&self, 0, 0, (int)self.m, (int)self.n);
    blas_end(begun);
    return;
  }
  const idx_t count = tile_count(self.m, self.rows) * tile_count(self.n, self.columns);
  const double nanoseconds = NANOSECONDS * products;
  parallel_for((int)idx_min(count, threads_for(nanoseconds)), count, 1, nanoseconds, run_tiles,
               &self);
}

static void gemm_tile(const call *self, idx_t i, idx_t j, int m, int n) {
  F77_CALL(dgemm)
  (self->how, self->how + 1, &m, &n, INT_ADDRESS(self->k), &self->alpha,
   self->a + i * (self->how[0] == 'N' ? 1 : self->ld_a), &self->ld_a,
   self->b + j * (self->how[1] == 'N' ? self->ld_b : 1), &self->ld_b, &self->beta,
   self->c + i + j * self->ld_c, &self->ld_c FCONE FCONE);
}

/* NOLINTBEGIN(readability-non-const-parameter): results are written through the call. */
void blas_gemm(const char *ops, idx_t m, idx_t n, idx_t k, double alpha, const double *a,
               idx_t ld_a, const double *b, idx_t ld_b, double beta, double *c, idx_t ld_c) {
  run((call){gemm_tile, ops, m, n, k, alpha, beta, a, b, c, (int)idx_max(ld_a, 1),
             (int)idx_max(ld_b, 1), (int)ld_c, TILE_ROWS, TILE_COLUMNS});
}

/* The part of a tile that is in the wanted half: a square on the diagonal, and a block beside it.
 * Tiles are a whole number of times as high as wide, so they hold that square whole or not at all.
 */
static void syrk_tile(const call *self, idx_t i, idx_t j, int m, int n) {
  if (j >= i && j < i + m) {
    F77_CALL(dsyrk)
    (self->how, "N", &n, INT_ADDRESS(self->k), &self->alpha, self->a + j, &self->ld_a, &self->beta,
     self->c + j + j * self->ld_c, &self->ld_c FCONE FCONE);
  }
  const bool lower = self->how[0] == 'L';
  const idx_t first = lower ? idx_max(i, j + n) : i, end = lower ? i + m : idx_min(i + m, j);
  call block = *self;
  block.how = "NT";
  if (first < end) gemm_tile(&block, first, j, (int)(end - first), n);
}

void blas_syrk(char half, idx_t n, idx_t k, double alpha, const double *a, idx_t ld_a, double *c,
               idx_t ld_c) {
  run((call){syrk_tile, &half, n, n, k, alpha, 1, a, a, c, (int)ld_a, (int)ld_a, (int)ld_c,
             TILE_ROWS, TILE_COLUMNS});
}

/* A square a on the left joins the rows of c, and one on the right its columns. */
static void run_sided(call self) {
  const bool left = self.how[0] == 'L';
  self.k = left ? self.m : self.n;
  self.rows = left ? self.m : TILE_ROWS / 2;
  self.columns = left ? TILE_COLUMNS / 8 : self.n;
  run(self);
}

static void trsm_tile(const call *self, idx_t i, idx_t j, int m, int n) {
  F77_CALL(dtrsm)
  (self->how, self->how + 1, self->how + 2, "N", &m, &n, &self->alpha, self->a, &self->ld_a,
   self->c + i + j * self->ld_c, &self->ld_c FCONE FCONE FCONE FCONE);
}

void blas_trsm(const char *how, idx_t m, idx_t n, double alpha, const double *a, idx_t ld_a,
               double *b, idx_t ld_b) {
  run_sided((call){trsm_tile, how, m, n, .alpha = alpha, .a = a, .c = b, .ld_a = (int)ld_a,
                   .ld_c = (int)ld_b});
}

static void trmm_tile(const call *self, idx_t i, idx_t j, int m, int n) {
  F77_CALL(dtrmm)
  (self->how, self->how + 1, self->how + 2, "N", &m, &n, &self->alpha, self->a, &self->ld_a,
   self->c + i + j * self->ld_c, &self->ld_c FCONE FCONE FCONE FCONE);
}

void blas_trmm(const char *how, idx_t m, idx_t n, double alpha, const double *a, idx_t ld_a,
               double *b, idx_t ld_b) {
  run_sided((call){trmm_tile, how, m, n, .alpha = alpha, .a = a, .c = b, .ld_a = (int)ld_a,
                   .ld_c = (int)ld_b});
}

static void symm_tile(const call *self, idx_t i, idx_t j, int m, int n) {
  F77_CALL(dsymm)
  (self->how, self->how + 1, &m, &n, &self->alpha, self->a, &self->ld_a,
   self->b + i + j * self->ld_b, &self->ld_b, &self->beta, self->c + i + j * self->ld_c,
   &self->ld_c FCONE FCONE);
}

void blas_symm(const char *how, idx_t m, idx_t n, double alpha, const double *a, idx_t ld_a,
               const double *b, idx_t ld_b, double beta, double *c, idx_t ld_c) {
  run_sided(
      (call){symm_tile, how, m, n, 0, alpha, beta, a, b, c, (int)ld_a, (int)ld_b, (int)ld_c, 0, 0});
}
/* NOLINTEND(readability-non-const-parameter) */
