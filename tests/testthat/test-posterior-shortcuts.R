# The cheaper ways in which large fits find their posterior, each against the plain one.

test_that("a narrow axis moves the coefficients as a refit does", {
  d <- with_seed(4, {
    g <- gl(1500, 4)
    w <- rnorm(6000)
    data.frame(g, w, y = rpois(6000, exp(0.5 * w + rnorm(1500, sd = 0.6)[g])))
  })
  model <- latentgp(y ~ w + (1 | g), d, "poisson", method = "laplace")$gp
  points <- model$posterior$points
  expect_length(points$axis, 1L)
  moved <- vapply(c(-1, 1) * points$moves[1L], function(move) {
    kernel <- set_kernel_values(model$kernel, kernel_parameters(model$kernel, TRUE) * exp(move))
    coef(fit_latent_gp(
      model$x, model$y, kernel, model$likelihood, model$mean,
      approximation = sparse_approximation()
    ))
  }, numeric(2L))
  expect_equal(c(points$shifts), unname(moved[, 2L] - moved[, 1L]) / 2, tolerance = 0.01)
})

test_that("normal responses stand for many binary ones, in intervals and in the likelihood", {
  d <- with_seed(5, {
    d <- data.frame(a = runif(2e4), b = runif(2e4))
    transform(d, y = rbinom(2e4, 1, plogis(sin(6 * a) + b^2 - 1)))
  })
  formula <- y ~ gp(a) + gp(b)
  fit <- latentgp(formula, d, "binomial")
  expect_identical(with_normal_responses(model_problem(fit$gp), fit$gp)$method, "gaussian")
  whole <- latentgp(formula, d, "binomial", method = "laplace") # its mean is not corrected
  ends <- function(fit) log(as.matrix(summary(fit)$parameters[c("estimate", "lower", "upper")]))
  expect_lt(max(abs(ends(fit) - ends(whole))), 0.1)
  # Each of the two climbs may stop within 0.1 of the top, and adds what is promised.
  expect_lt(abs(logLik(fit) - logLik(whole)), 0.05)
})

test_that("a session that takes over a back end fits as a new one does", {
  x <- with_seed(6, matrix(runif(600), 300))
  model <- fit_gp(
    x, sin(5 * x[, 1L]), matern32_kernel(1, 0.3), 0.1, constant_mean(estimate_coefficients()),
    approximation = sparse_approximation(10, 0)
  )
  problem <- model_problem(model)
  other <- with_layer(replace(problem, "kernel", list(matern12_kernel(2, 0.5))), FALSE)
  value <- function(session) session_fit(session, gamma = if (is.null(session$problem$layer)) 0.2)
  fresh <- with_session(other, value)
  share_backends()
  on.exit(stop_sharing_backends())
  first <- with_session(problem, function(session) c(value(session), session["handle"]))
  second <- with_session(other, function(session) c(value(session), session["handle"]))
  expect_identical(second$handle, first$handle)
  expect_equal(second[names(fresh)], fresh, tolerance = 1e-10)
})

test_that("threads leave an incomplete factor and its inverse as they are", {
  x <- with_seed(7, matrix(runif(8000), 4000))
  fit <- function(threads) {
    old <- options(latentgp.threads = threads)
    on.exit(options(old))
    model <- fit_gp(
      x, sin(5 * x[, 1L]), matern32_kernel(1, 0.1), 0.1,
      approximation = sparse_approximation(20, 0)
    )
    c(model$log_marginal_likelihood, log_marginal_likelihood_gradient(model))
  }
  expect_equal(fit(2L), fit(1L), tolerance = 1e-12)
})

test_that("the error of a slope on binary pairs is that of quadrature", {
  d <- with_seed(8, {
    d <- data.frame(g = gl(4000, 2), x = rnorm(8000))
    transform(d, y = rbinom(8000, 1, plogis(x + rnorm(4000, sd = 2)[g])))
  })
  fit <- latentgp(y ~ x + (1 | g), d, binomial())
  expect_identical(fit$method, "ep")
  z <- seq(-5, 5, by = 0.25)
  deviance <- function(p) {
    each <- plogis((2 * d$y - 1) * outer(p[1L] + p[2L] * d$x, exp(p[3L]) * z, "+"))
    -sum(log((each[c(TRUE, FALSE), ] * each[c(FALSE, TRUE), ]) %*% dnorm(z)))
  }
  at <- c(coef(fit), log(summary(fit)$parameters$estimate))
  exact <- sqrt(solve(optimHess(at, deviance))[2L, 2L])
  # EP is known to fall about 4% short of the standard deviation on pairs.
  expect_equal(sqrt(vcov(fit)[2L, 2L]) / exact, 1, tolerance = 0.08)
})

test_that("normal responses do not stand for counts if a group has only zeros", {
  d <- with_seed(9, transform(data.frame(g = gl(8, 1500)), y = rpois(12000, c(0, 1:7)[g])))
  model <- latentgp(y ~ (1 | g), d, poisson(), method = "corrected")$gp
  expect_true(rows_reduce(model_problem(model)))
  expect_identical(with_normal_responses(model_problem(model), model)$method, "corrected")
})

test_that("points that stop at their modes have the means of whole fits", {
  d <- with_seed(8, {
    d <- data.frame(a = runif(700), b = runif(700))
    transform(d, y = sin(6 * a) * b + rnorm(700, 0, 0.3), count = rpois(700, exp(1 + sin(6 * a))))
  })
  for (case in list(list(y ~ gp(a, b), "gaussian"), list(count ~ gp(a, b), "poisson"))) {
    model <- quiet_fit(case[[1L]], d, case[[2L]], approximation = sparse_approximation(8L, 10L))$gp
    expect_true(model$posterior$structure$iterates)
    x <- model$x[1:20, ] + 0.01
    read <- read_predictions(model, x)
    problem <- with_layer(with_centred_response(model_problem(model)), TRUE)
    whole <- lapply(parameters_at_points(model), function(point) {
      with_session(problem, function(session) {
        session_fit(session, point$kernel, point$observation)
        read(session)
      })
    })
    gaps <- Map(function(quick, whole) {
      (quick$mean - whole$mean) / sqrt(whole$variance)
    }, at_points(model, read, tails = FALSE), whole)
    expect_lt(max(abs(unlist(gaps))), sqrt(point_tolerance(TRUE)))
  }
})

test_that("a map at many times is predicted as it is at each time alone", {
  x <- with_seed(9, cbind(runif(300), runif(300), 1:3))
  kernel <- select_dimensions(matern32_kernel(1, 0.3), 1:2) +
    select_dimensions(matern32_kernel(0.5, 0.2), 1:2) * select_dimensions(white_noise_kernel(), 3L)
  model <- fit_gp(
    x, sin(5 * x[, 1L] + x[, 3L]), kernel, 0.1, linear_mean(estimate_coefficients()),
    approximation = sparse_approximation(8L, 0L)
  )
  new <- as.matrix(expand.grid(1:40 / 40, 1:40 / 40, 1:3))
  expect_false(is.null(repeats_together(new, model$posterior$structure$terms)))
  apart <- lapply(1:3, function(time) latent_posterior(model, new[new[, 3L] == time, ]))
  for (name in c("mean", "variance")) {
    expect_equal(latent_posterior(model, new)[[name]], unlist(lapply(apart, `[[`, name)))
  }
})
