d <- survey()

test_both_backends("a saved model prints and predicts the same in a new process", {
  models <- list(
    fit_latent_gp(d$lon, d$n, rbf_kernel(), poisson_likelihood(), exposure = d$hours),
    fit_gp(d$lon, d$y, rbf_kernel(), 0.1, polynomial_mean(2, coefficient_prior()))
  )
  use <- quote(lapply(models, function(model) {
    list(utils::capture.output(model), predict(model, c(0.3, 9)), loo_gp(model))
  }))
  expect_identical(in_fresh_process(eval(use), use = use, models = models), eval(use))
  types <- rapply(models, typeof, how = "unlist")
  expect_true(all(types %in% c("double", "integer", "logical", "character")))
})

test_both_backends("another format is refused, with the versions", {
  model <- fit_gp(d$lon, d$y, rbf_kernel(), 0.1)
  error <- expect_gp_error(
    predict(modifyList(model, list(schema_version = 99L)), 1), "99", "model_format"
  )
  expect_identical(error$found_schema, 99L)
  expect_identical(error$supported_schemas, 1:2)
  expect_gp_error(print(modifyList(model, list(package = NULL))), kind = "model_format")
})

test_both_backends("a truncated or missing field is refused", {
  prior <- linear_mean(coefficient_prior(0, 1))
  exact <- fit_gp(d$lon, d$y, rbf_kernel(), 0.1, prior)
  latent <- fit_latent_gp(d$lon, d$n, rbf_kernel(), poisson_likelihood(), exposure = d$hours)
  damage <- function(model, fields) {
    for (field in fields[lengths(model[fields]) > 0L]) {
      for (value in list(NULL, model[[field]][-1], model[[field]] * NA)) {
        damaged <- model
        damaged[[field]] <- value
        expect_gp_error(predict(damaged, 1:3), kind = "model_format")
      }
    }
  }
  damage(exact, c("x", "y", "alpha", "cholesky", "jitter", "training_noise_variance"))
  damage(latent, c("x", "y", "alpha", "mode", "curvature", "b_cholesky", "exposure"))
})

test_both_backends("forked workers give the parent's results", {
  skip_on_os("windows")
  skip_if_not_installed("parallel")
  values <- in_fresh_process(fit_gp = fit_gp, {
    fit <- function(i) {
      log_marginal_likelihood(fit_gp(1:600, sin(1:600 / 9), rbf_kernel(1, 5 * i), 0.1))
    }
    list(parent = lapply(1:4, fit), workers = parallel::mclapply(1:4, fit, mc.cores = 2))
  })
  expect_equal(values$workers, values$parent)
})

test_both_backends("fitting changes neither its arguments, other models, nor the random stream", {
  kernel <- rbf_kernel()
  x <- cbind(d$lon, d$lat)
  y <- d$y + 0
  counts <- d$n + 0
  prior <- linear_mean(coefficient_prior(0, 1))
  models <- list(
    fit_gp(x, y, kernel, 0.1, prior), fit_latent_gp(x, counts, kernel, poisson_likelihood(), prior),
    fit_latent_gp(x, counts, kernel, poisson_likelihood(), linear_mean())
  )
  set.seed(1)
  state <- function() {
    serialize(list(kernel, x, y, counts, prior, models, .Random.seed), NULL, version = 2)
  }
  before <- state()
  for (model in models) {
    predict(model, x, include_covariance = TRUE)
    log_marginal_likelihood_gradient(model)
    loo_gp(model)
    sample_gp_posterior(model, x, seed = 1)
  }
  gp_diagnostics(models[[1]])
  expect_identical(fit_gp(x, y, kernel, 0.1, prior), models[[1]])
  expect_identical(fit_latent_gp(x, counts, kernel, poisson_likelihood(), prior), models[[2]])
  expect_identical(state(), before)
})

test_that("the thread count obeys the option, the variables, a check and a fork", {
  skip_on_os("windows")
  count <- function(variables, option = NULL, forked = FALSE) {
    settings <- c(OMP_NUM_THREADS = NA, OMP_THREAD_LIMIT = NA, "_R_CHECK_PACKAGE_NAME_" = NA)
    settings[names(variables)] <- variables
    with_variables(settings, in_fresh_process(option = option, forked = forked, {
      options(latentgp.threads = option)
      ask <- function() .Call(asNamespace("latentgp")$ffi_thread_count)
      if (forked) parallel::mccollect(parallel::mcparallel(ask()))[[1L]] else ask()
    }))
  }
  expect_identical(count(c(OMP_NUM_THREADS = "3")), 3L)
  expect_identical(count(c(OMP_NUM_THREADS = "64")), 8L)
  expect_identical(count(c(OMP_NUM_THREADS = "1"), option = 12), 12L)
  expect_identical(count(c(OMP_THREAD_LIMIT = "3"), option = 12), 3L)
  expect_identical(count(c("_R_CHECK_PACKAGE_NAME_" = "latentgp"), option = 12), 2L)
  expect_identical(count(c(OMP_NUM_THREADS = "3"), option = 12, forked = TRUE), 1L)
})

test_that("the package can be unloaded after a threaded fit, and loaded again", {
  values <- in_fresh_process(vapply(1:2, function(round) {
    value <- latentgp::fit_gp(1:800, sin(1:800), latentgp::rbf_kernel(), 1)$log_marginal_likelihood
    unloadNamespace("latentgp")
    gc()
    value
  }, 0))
  expect_equal(values, rep(logLik(fit_gp(1:800, sin(1:800), rbf_kernel(), 1))[[1]], 2))
})
