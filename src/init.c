#include "ffi/entry_points.h"
#include "numeric/threads.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

/* The cast through void (*)(void) is the one that compilers accept between function types. */
#define ROUTINE(name, arguments)                                                                   \
  { #name, (DL_FUNC)(void (*)(void))name, arguments }

static const R_CallMethodDef routines[] = {
    ROUTINE(ffi_sparse_rows, 4),
    ROUTINE(ffi_sparse_rows_square, 2),
    ROUTINE(ffi_basis_product, 4),
    ROUTINE(ffi_pick_columns, 2),
    ROUTINE(ffi_bind_columns, 2),
    ROUTINE(ffi_column_summaries, 2),
    ROUTINE(ffi_column_intervals, 4),
    ROUTINE(ffi_cholesky, 2),
    ROUTINE(ffi_cholesky_add_columns, 2),
    ROUTINE(ffi_session_marginals, 1),
    ROUTINE(ffi_session_kernel_marginals, 1),
    ROUTINE(ffi_session_precision_diagonal, 2),
    ROUTINE(ffi_reciprocal_condition, 2),
    ROUTINE(ffi_session_fit, 5),
    ROUTINE(ffi_session_restore, 4),
    ROUTINE(ffi_session_gradient, 2),
    ROUTINE(ffi_session_correct_mean, 1),
    ROUTINE(ffi_session_information, 4),
    ROUTINE(ffi_session_coefficients, 1),
    ROUTINE(ffi_session_site_information, 1),
    ROUTINE(ffi_session_precision, 3),
    ROUTINE(ffi_session_cross_products, 3),
    ROUTINE(ffi_session_finish, 1),
    ROUTINE(ffi_thread_count, 0),
    ROUTINE(ffi_set_processor_quota, 1),
    ROUTINE(ffi_arithmetic_works, 0),
    ROUTINE(ffi_usable_memory, 0),
    ROUTINE(ffi_stop_threads, 0),
    ROUTINE(ffi_session_inducing, 1),
    ROUTINE(ffi_greedy_pivots, 3),
    ROUTINE(ffi_kernel_types, 0),
    ROUTINE(ffi_kernel_is_sound, 3),
    ROUTINE(ffi_kernel_walk, 4),
    ROUTINE(ffi_kernel_evaluate, 3),
    ROUTINE(ffi_kernel_diagonal, 2),
    ROUTINE(ffi_kernel_gradient, 3),
    ROUTINE(ffi_likelihood_terms, 3),
    ROUTINE(ffi_tilted_log_density, 4),
    ROUTINE(ffi_predictive_moments, 2),
    ROUTINE(ffi_predictive_log_density, 3),
    ROUTINE(ffi_predictive_cdf, 3),
    ROUTINE(ffi_predictive_quantiles, 3),
    ROUTINE(ffi_session_predict, 4),
    ROUTINE(ffi_nearest_squares, 5),
    ROUTINE(ffi_nested_cells, 3),
    ROUTINE(ffi_sums_within, 3),
    ROUTINE(ffi_are_numbers, 3),
    ROUTINE(ffi_has_class, 2),
    ROUTINE(ffi_format_version, 1),
    ROUTINE(ffi_may_hold_rounding, 2),
    ROUTINE(ffi_session_new, 0),
    ROUTINE(ffi_session_bytes, 1),
    ROUTINE(ffi_session_close, 1),
    ROUTINE(ffi_session_draw, 2),
    ROUTINE(ffi_session_covariance_times, 2),
    ROUTINE(ffi_session_open, 2),
    ROUTINE(ffi_session_reopen, 2),
    ROUTINE(ffi_class_probabilities, 4),
    ROUTINE(ffi_embed, 2),
    ROUTINE(ffi_pivots, 4),
    ROUTINE(ffi_cliques, 3),
    ROUTINE(ffi_exact_places, 5),
    ROUTINE(ffi_threshold_fill, 6),
    {NULL, NULL, 0},
};

attribute_visible void R_init_latentgp(DllInfo *dll);

void R_init_latentgp(DllInfo *dll) {
  R_registerRoutines(dll, NULL, routines, NULL, NULL);
  R_useDynamicSymbols(dll, FALSE);
  R_forceSymbols(dll, TRUE);
  threads_note_process();
}
