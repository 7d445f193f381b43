#' latentgp: Gaussian-process models for measurements, classes and counts
#'
#' Start with [latentgp()], which takes a formula and a data frame as [glm()] does. Under it lies a
#' matrix interface, in which a model is put together from a kernel, a mean and a likelihood.
#'
#' @section Functions by task:
#' * Fit from a formula: [latentgp()], [latentgp_terms], [latentgp_predictors],
#'   [summary.latentgp()], [latentgp_methods].
#' * Use such a fit: [predict.latentgp()], [plot.latentgp()], [gp_aggregate()],
#'   [sample_gp_posterior.latentgp()], [gp_variance_shares()], [gp_cross_validate()].
#' * Change it: [update.latentgp()], [drop1.latentgp()], [add1.latentgp()].
#' * Work with other packages: [latentgp_tidiers], [latentgp_emmeans], [latentgp_random_effects],
#'   [latentgp_outside_packages], [hatvalues.latentgp()], [latentgp_parallel].
#' * Learn hyperparameters: [optimize_gp()], [optimize_latent_gp()], [gp_priors].
#' * Fit at given hyperparameters: [fit_gp()], [fit_latent_gp()].
#' * Large data: [sparse_approximation()]; or inducing points, [optimize_sparse_gp()].
#' * Time series: [fit_time_series_gp()], [forecast_gp()], [rolling_origin_gp()].
#' * Slopes: [predict_gradient_gp()], [kernel_input_gradient()].
#' * Noise that varies: [fit_heteroscedastic_gp()].
#' * Kernels: [rbf_kernel()] and its kin, [sum_kernel()], [spectral_mixture_kernel()].
#' * Inspect kernels: [evaluate_kernel()], [kernel_parameters()].
#' * Means: [gp_means], [estimate_coefficients()], [coefficient_prior()].
#' * Likelihoods: [gp_likelihoods], [more_likelihoods], [amount_likelihoods],
#'   [survival_likelihoods], [truncated_likelihoods], [ordinal_likelihood()],
#'   [categorical_likelihood()].
#' * Predict: [predict_gp()], [predict_latent_gp()], [likelihood_predictive()].
#' * Simulate: [sample_gp_prior()], [sample_gp_posterior()], [simulate_gp_data()], [gp_benchmarks].
#' * Extract: [gp_model_methods], [log_marginal_likelihood()].
#' * Uncertain hyperparameters: [gp_hyperparameter_uncertainty()], [gp_profile_likelihood()].
#' * Check a model: [loo_gp()], [gp_loo_scores()], [gp_holdout_scores()], [gp_diagnostics()].
#' * Score predictions: [gp_scores()], [gp_classification_scores()], [gp_count_scores()].
#'
#' @section Options:
#' * `latentgp.threads`: the number of threads for the package's own code, from 1 to 256. The
#'   default is the variable `OMP_NUM_THREADS`, or else the number of processors that the machine
#'   and any container allow, up to 8. It is at most `OMP_THREAD_LIMIT`, at most 2 under
#'   `R CMD check`, and 1 in a child that was forked after the package was loaded. A child that
#'   loads the package itself takes the default, so load it before [parallel::mclapply()]. The BLAS
#'   has its own threads: see [latentgp_parallel]. Results do not depend on either count beyond
#'   rounding.
#' * `latentgp.memory_limit`: the bytes that one call may plan to use. The default is the machine's
#'   memory, or a container's limit, R's own [mem.maxVSize()] or `ulimit -v` if less.
#' * `latentgp.cache_limit`: the bytes that may stay in use between calls, so that further
#'   predictions from the last few models need no new factorization. The default is an eighth of the
#'   memory limit. At 0, the next prediction frees it all. Results are the same at any value.
#'
#' A container's limits are those of Linux's control groups (versions 1 and 2), which Docker,
#' Kubernetes, Slurm and systemd use. They are read when the package is loaded.
#'
#' @section Speed:
#' R's own BLAS runs on one core, so the package shares its work among its own threads. Dense models
#' are still several times faster with a tuned BLAS, such as OpenBLAS or Apple's Accelerate. The
#' manual *R Installation and Administration* explains how to switch, under "Linear algebra".
#' `vignette("performance", package = "latentgp")` has timings with both.
#'
#' @section Limits:
#' A request past one of these is refused before any work is done.
#'
#' * Dense model of n observations: 24 n^2 bytes within the memory limit, or 26,000 rows in 16 GB.
#' * Joint covariance or dense draws at m points: 32 m^2 bytes within the memory limit.
#' * Sparse model: about 0.3 kB a row, 2.5 kB for each point of a field at 20 neighbours, and 64
#'   bytes a row for each unit of rank. The factor of several terms may take half of the limit.
#' * Model with m inducing points: 48 m (n + m) bytes within the memory limit, and 1,000
#'   coordinates that move.
#' * Kernel matrices that you ask for: 8 bytes an entry within the memory limit.
#' * Mean with p coefficients: 96 p (n + p) bytes within the memory limit.
#' * Kernel: 100 levels of nesting, 1,000 parts and a million parameters.
#' * Gauss-Hermite order: 256.
#' * Polynomial degree: 100.
#'
#' @section Conditions:
#' Every error has the class `gaussianprocesses_error` and one of the first four below, each with
#' that prefix. The message names the argument, the cause and a way out.
#'
#' * `validation_error`: a bad argument; also `rank_deficiency_error`, `log_concavity_error`,
#'   `state_space_error`, `smoothness_error` and `start_error` (a starting value outside its
#'   bounds).
#' * `memory_error`: too large for memory; a `validation_error` too when it is foreseen.
#' * `numerical_error`: no finite answer could be computed.
#' * `model_format_error`: a saved model is damaged, or of a later format.
#' * `convergence_warning`: iterations or a search stopped short.
#' * `bound_warning`: a parameter ended on its bound.
#' * `separation_warning`: a coefficient has no finite estimate.
#' * `jitter_warning`: jitter changed the fit visibly.
#' * `approximation_warning`: an approximation could not be made accurate enough.
#' * `inducing_warning`, `inducing_collapse_warning`: fewer inducing points would do.
#' * `data_warning`: categories look like one category spelt in several ways.
#' * `loo_warning`, `cross_validation_warning`: some rows cannot be predicted from the others.
#'
#' @section Saved models:
#' A fitted model is a plain list, with no pointers into C: [saveRDS()] and [readRDS()] keep it
#' whole, across machines and parallel workers. It carries `package = "latentgp"`, the
#' `package_version` that fitted it, and `schema_version`, now 2. Besides the fields on its help
#' page, it has the list `posterior`, which holds:
#' * the mean's `coefficients` and `coefficient_factor`, and the `transform` and `gamma` that give
#'   them on a centred, orthogonal basis;
#' * the `jitter` used, and for an exact model the fitted `latent` values;
#' * for a latent model with a coefficient prior, the Cholesky `factor` without that prior;
#' * for three or more classes, a `factor` that packs one triangle for each class and one more, or
#'   none if it needed jitter;
#' * for a sparse model, its `structure` (each term's locations, neighbours and pivots, and the
#'   order and pattern of the factor), and in `low_rank` the effects of its terms and the
#'   coefficients of its low-rank part. The sparse factor is not stored, but computed again when
#'   first needed, and then kept within `latentgp.cache_limit`.
#'
#' A fit from [latentgp()] holds such a model as `gp`. Besides its own documented fields, it has the
#' raw columns behind terms such as `poly()` (`basis_inputs`), and an `outline` of its fields by
#' which damage is noticed.
#'
#' A heteroscedastic model holds two such models. One with inducing points holds two Cholesky
#' factors of their number's order, and in `posterior` its `latent` values, its `jitter` and the
#' whitened values at the points (`low_rank`).
#'
#' Every later release reads formats 1 and 2. A sparse model of format 1 has its structure built
#' again at each use, at the saved sizes and parameters; fitting it again saves that time. A dense
#' model holds an n by n factor, so its file is large. A function given to [basis_mean()] is saved
#' with its environment, as R saves any function.
#'
#' @section Stability policy:
#' Each help page names its tier.
#' * **Stable**: arguments, result fields and condition classes change incompatibly only in a major
#'   release, after a release in which they are deprecated.
#' * **Experimental**: they may change in a minor release. `NEWS.md` lists every such change, with
#'   the step that upgrades a script.
#'
#' An option or a result that concerns an experimental model is experimental too. Fields that no
#' help page lists, the wording of messages, and the path that a search takes may change at any
#' time. Numbers may change within their stated accuracy.
#'
#' @aliases latentgp-package NULL
#' @useDynLib latentgp, .registration = TRUE
"_PACKAGE"

.onLoad <- function(libname, pkgname) {
  if (!.Call(ffi_arithmetic_works)) {
    stop_gp("numerical", paste(
      "latentgp was compiled with flags that reorder floating-point arithmetic. Remove them, such",
      "as `-funsafe-math-optimizations`, from `~/.R/Makevars`, and install it again."
    ))
  }
  obey_container()
  register_outside_methods()
}

.onUnload <- function(libpath) {
  forget_outside_methods()
  trim_cache(0)
  .Call(ffi_stop_threads)
  library.dynam.unload("latentgp", libpath)
}
