/* The functions that R calls. Each is also registered in init.c. */
#ifndef LATENTGP_ENTRY_POINTS_H
#define LATENTGP_ENTRY_POINTS_H

#define R_NO_REMAP
#include <Rinternals.h>

/* basis.c */
SEXP ffi_sparse_rows(SEXP basis, SEXP constant, SEXP moves, SEXP most);
SEXP ffi_sparse_rows_square(SEXP sparse, SEXP p);
SEXP ffi_basis_product(SEXP columns, SEXP sparse, SEXP x, SEXP transposed);

/* cholesky.c */
SEXP ffi_cholesky(SEXP matrix, SEXP policy);
SEXP ffi_cholesky_add_columns(SEXP factor, SEXP columns);

/* columns.c */
SEXP ffi_pick_columns(SEXP x, SEXP columns);
SEXP ffi_bind_columns(SEXP parts, SEXP rows);
SEXP ffi_column_summaries(SEXP x, SEXP columns);
SEXP ffi_column_intervals(SEXP x, SEXP column, SEXP origin, SEXP step);

/* diagnostics.c */
SEXP ffi_session_marginals(SEXP handle);
SEXP ffi_session_kernel_marginals(SEXP handle);
SEXP ffi_session_precision_diagonal(SEXP handle, SEXP integrated);
SEXP ffi_reciprocal_condition(SEXP factor, SEXP one_norm);

/* fit.c */
SEXP ffi_session_fit(SEXP handle, SEXP kernel_values, SEXP observation, SEXP mean, SEXP start);
SEXP ffi_session_restore(SEXP handle, SEXP observation, SEXP mean, SEXP state);
SEXP ffi_session_gradient(SEXP handle, SEXP with_kernel);
SEXP ffi_session_correct_mean(SEXP handle);
SEXP ffi_session_information(SEXP handle, SEXP with_kernel, SEXP columns, SEXP sparse_rows);
SEXP ffi_session_coefficients(SEXP handle);
SEXP ffi_session_site_information(SEXP handle);
SEXP ffi_session_precision(SEXP handle, SEXP kernel_values, SEXP site_values);
SEXP ffi_session_cross_products(SEXP handle, SEXP weights, SEXP y);
SEXP ffi_session_finish(SEXP handle);

/* host.c */
SEXP ffi_thread_count(void);
SEXP ffi_set_processor_quota(SEXP processors);
SEXP ffi_arithmetic_works(void);
SEXP ffi_usable_memory(void);
SEXP ffi_stop_threads(void);

/* inducing.c */
SEXP ffi_session_inducing(SEXP handle);
SEXP ffi_greedy_pivots(SEXP spec, SEXP x, SEXP most);

/* kernel-spec.c */
SEXP ffi_kernel_types(void);

/* kernel-tree.c */
SEXP ffi_kernel_is_sound(SEXP spec, SEXP types, SEXP width);
SEXP ffi_kernel_walk(SEXP spec, SEXP types, SEXP width, SEXP wanted);

/* kernel.c */
SEXP ffi_kernel_evaluate(SEXP spec, SEXP x, SEXP y);
SEXP ffi_kernel_diagonal(SEXP spec, SEXP x);
SEXP ffi_kernel_gradient(SEXP spec, SEXP x, SEXP y);

/* likelihood.c */
SEXP ffi_likelihood_terms(SEXP spec, SEXP data, SEXP f);
SEXP ffi_tilted_log_density(SEXP spec, SEXP data, SEXP mean, SEXP variance);
SEXP ffi_predictive_moments(SEXP spec, SEXP latent);
SEXP ffi_predictive_log_density(SEXP spec, SEXP latent, SEXP y);
SEXP ffi_predictive_cdf(SEXP spec, SEXP latent, SEXP y);
SEXP ffi_predictive_quantiles(SEXP spec, SEXP latent, SEXP probabilities);

/* predict.c */
SEXP ffi_session_draw(SEXP handle, SEXP n_draws);
SEXP ffi_session_covariance_times(SEXP handle, SEXP columns);
SEXP ffi_session_predict(SEXP handle, SEXP x, SEXP basis, SEXP want);

/* scales.c */
SEXP ffi_nearest_squares(SEXP x, SEXP units, SEXP group, SEXP probes, SEXP least);
SEXP ffi_nested_cells(SEXP x, SEXP group, SEXP bits);
SEXP ffi_sums_within(SEXP values, SEXP layout, SEXP levels);

/* screens.c */
SEXP ffi_are_numbers(SEXP x, SEXP lengths, SEXP sign);
SEXP ffi_has_class(SEXP x, SEXP classes);
SEXP ffi_format_version(SEXP model);
SEXP ffi_may_hold_rounding(SEXP x, SEXP more);

/* session.c */
SEXP ffi_session_new(void);
SEXP ffi_session_bytes(SEXP handle);
SEXP ffi_session_close(SEXP handle);
SEXP ffi_session_open(SEXP handle, SEXP problem);
SEXP ffi_session_reopen(SEXP handle, SEXP problem);

/* softmax.c */
SEXP ffi_class_probabilities(SEXP mean, SEXP spread, SEXP nodes, SEXP tail);

/* sparse.c */
SEXP ffi_embed(SEXP spec, SEXP x);
SEXP ffi_pivots(SEXP spec, SEXP x, SEXP most, SEXP importance);
SEXP ffi_cliques(SEXP spec, SEXP x, SEXP neighbours);
SEXP ffi_exact_places(SEXP spec, SEXP x, SEXP structure, SEXP good_enough, SEXP most);
SEXP ffi_threshold_fill(SEXP spec, SEXP x, SEXP structure, SEXP weights, SEXP thresholds,
                        SEXP limits);

#endif
