# The number of sessions that some code opens.
sessions_opened <- function(code) {
  count <- 0L
  note <- function() count <<- count + 1L
  home <- asNamespace("latentgp")
  suppressMessages(trace("open_session", as.call(list(note)), print = FALSE, where = home))
  on.exit(suppressMessages(untrace("open_session", where = home)))
  force(code)
  count
}

with_cache_limit <- function(bytes, code) {
  before <- options(latentgp.cache_limit = bytes)
  on.exit(options(before))
  code
}

test_that("a second prediction opens no session, and results do not depend on what is kept", {
  d <- plot_readings()
  for (backend in c("dense", "sparse")) {
    fit <- quiet_fit(count ~ gp(x, z) + (1 | plot), d, poisson(), approximation = backend)
    at <- function(rows) predict(fit, d[rows, ], se.fit = TRUE, interval = "confidence")
    afresh <- with_cache_limit(0, at(1:3))
    expect_length(cache$entries, 0L)
    expect_gt(sessions_opened(at(4:9)), 2L)
    predict(fit, type = "terms", se.fit = TRUE)
    expect_identical(sessions_opened(again <- at(1:3)), 0L)
    expect_identical(again, afresh)
    expect_identical(with_cache_limit(2 * object.size(fit$gp)[[1L]], at(1:3)), afresh)
  }
})

test_that("a changed model is never taken for the one that was kept", {
  model <- fit_gp(1:9, sin(1:9), rbf_kernel(), 0.1)
  before <- predict_gp(model, 2.5)$mean
  model$alpha <- 2 * model$alpha
  expect_equal(predict_gp(model, 2.5)$mean, 2 * before)
  for (noise in 1:6) predict_gp(fit_gp(1:9, sin(1:9), rbf_kernel(), noise), 2.5)
  expect_length(cache$entries, most_cached_models)
})

test_that("a session that an error leaves is not used again", {
  model <- fit_gp(1:9, sin(1:9), rbf_kernel(), 0.1)
  with_fitted_session(model, identity)
  expect_error(with_fitted_session(model, function(session) stop("halfway")), "halfway")
  expect_identical(sessions_opened(with_fitted_session(model, identity)), 1L)
  expect_gp_error(with_cache_limit(-1, predict_gp(model, 1)), "latentgp.cache_limit")
})

test_that("a large dense formula fit saves without its factor, and predicts as it would with it", {
  usual <- most_held_rows
  on.exit(utils::assignInNamespace("most_held_rows", usual, "latentgp"))
  utils::assignInNamespace("most_held_rows", 100L, "latentgp")
  set.seed(1)
  d <- data.frame(x = runif(150), z = runif(150))
  d <- transform(d, y = sin(5 * x) + rnorm(150, sd = 0.3), count = rpois(150, exp(sin(5 * x))))
  d$class <- cut(d$y, 3)
  fits <- list(
    latentgp(y ~ z + gp(x), d, approximation = "dense"),
    latentgp(count ~ z + gp(x), d, "poisson", approximation = "dense"),
    latentgp(class ~ gp(x), d, approximation = "dense")
  )
  for (fit in fits) {
    expect_lt(length(serialize(fit$gp, NULL)), 8 * 150^2 / 2)
    handed_over <- predict(fit$gp, fit$gp$x[1:9, , drop = FALSE])
    trim_cache(0)
    expect_equal(predict(fit$gp, fit$gp$x[1:9, , drop = FALSE]), handed_over, tolerance = 1e-9)
  }
  gp <- fits[[1]]$gp
  covariance <- evaluate_kernel(gp$kernel, gp$x) + diag(gp$training_noise_variance)
  expect_equal(dense_factor(gp), chol(covariance), ignore_attr = TRUE)
})

test_that("fitting a series keeps nothing", {
  trim_cache(0)
  d <- with_seed(1, data.frame(t = 1:200, y = sin(1:200 / 5) + rnorm(200, sd = 0.2)))
  latentgp(y ~ gp(t), d)
  expect_length(cache$entries, 0L)
})

test_that("cross-validation keeps none of its folds, and does not push out the user's model", {
  d <- plot_readings()
  for (dispformula in c(~1, ~z)) {
    fit <- quiet_fit(y ~ gp(x), d, dispformula = dispformula)
    trim_cache(0)
    at <- function() predict(fit, d[1:3, ], se.fit = TRUE)
    at()
    before <- cache$entries
    gp_cross_validate(fit, seed = 1)
    expect_identical(cache$entries, before)
    expect_identical(sessions_opened(at()), 0L)
  }
})
