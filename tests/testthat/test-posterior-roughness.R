# The exponential rival of the default kernel.

# A path of the exponential kernel at sorted points, by its Markov property.
rough_path <- function(x, range = 0.3) {
  keep <- exp(-c(Inf, diff(x)) / range)
  steps <- rnorm(length(x), sd = sqrt(1 - keep^2))
  Reduce(function(value, i) keep[i] * value + steps[i], seq_along(x), 0, accumulate = TRUE)[-1L]
}

without_rival <- function(fit) {
  fit$gp$posterior$points$rival <- NULL
  fit
}

test_that("errors are those of a mixture with the exponential kernel's own fit", {
  d <- with_seed(1, transform(data.frame(x = sort(runif(60))), y = rough_path(x) + rnorm(60) / 2))
  new <- data.frame(x = c(0.2, 0.55, 1.1))
  fit <- latentgp(y ~ gp(x), d)
  rough <- latentgp(y ~ gp(x, kernel = "matern12"), d)
  expect_null(rough$gp$posterior$points$rival)
  share <- plogis(2 * (fit$gp$optimization$objective - rough$gp$optimization$objective) - log(1.5))
  # The rival's climb stops within 0.05 of its top, and its lead counts twice.
  expect_equal(fit$gp$posterior$points$rival$share, share, tolerance = 0.06)
  at_mode <- lapply(list(fit, rough), function(one) predict_gp(one$gp, cbind(new$x, 1, 0)))
  excess <- at_mode[[2L]]$latent_variance - at_mode[[1L]]$latent_variance +
    (at_mode[[2L]]$mean - at_mode[[1L]]$mean)^2
  found <- predict(fit, new, se.fit = TRUE)
  plain <- predict(without_rival(fit), new, se.fit = TRUE)
  expect_identical(found$fit, plain$fit)
  expect_equal(found$se.fit, sqrt(plain$se.fit^2 + share * excess), tolerance = 0.03)
})

test_that("intervals cover a rough function, and stay narrow for a smooth one", {
  d <- with_seed(2, {
    transform(data.frame(x = sort(runif(3000))), f = rough_path(x, 0.05), noise = rnorm(3000))
  })
  covers <- function(fit) {
    ends <- predict(fit, d, interval = "confidence")
    mean(ends[, "lwr"] < d$f & d$f < ends[, "upr"])
  }
  fit <- latentgp(f + noise ~ gp(x), d)
  expect_gt(covers(fit), 0.92)
  expect_lt(covers(without_rival(fit)), 0.89)
  expect_null(latentgp(3 * sin(20 * x) + noise ~ gp(x), d)$gp$posterior$points$rival)
})

test_that("part of a large field rules the rival out only if the field is smooth", {
  d <- with_seed(4, data.frame(x = runif(66000), y = runif(66000), noise = rnorm(66000) / 2))
  waves <- function(smoothness) {
    # The frequencies of a Matern field have a t distribution.
    frequencies <- matrix(rnorm(400), 200) * 10 / sqrt(rchisq(200, 2 * smoothness) / 2 / smoothness)
    angles <- tcrossprod(cbind(d$x, d$y, 1), cbind(frequencies, runif(200, 0, 2 * pi)))
    rowSums(cos(angles)) / 10
  }
  d$rough <- with_seed(5, waves(1 / 2)) + d$noise
  expect_gt(latentgp(rough ~ gp(x, y), d)$gp$posterior$points$rival$share, 0.99)
  d$smooth <- with_seed(5, waves(3 / 2)) + d$noise
  fitted <- fitted_search(latentgp(smooth ~ gp(x, y), d)$gp)
  expect_true(is_beaten_on_part(fitted, fitted$space$leaf[1L], fitted$par))
})

test_that("an offset that the intercept absorbs changes no error", {
  d <- with_seed(3, data.frame(x = runif(50), e = 100, count = rpois(50, 3)))
  errors <- lapply(c(count ~ gp(x), count ~ gp(x) + offset(log(e))), function(formula) {
    fit <- latentgp(formula, d, "poisson")
    expect_gt(fit$gp$posterior$points$rival$share, 0.1)
    predict(fit, d[1:3, ], se.fit = TRUE)$se.fit
  })
  expect_equal(errors[[1L]], errors[[2L]], tolerance = 1e-3)
})

test_that("beside many groups, the sparse back end gives the rival the dense one's share", {
  d <- with_seed(1, {
    g <- rep(1:700, each = 2)
    d <- data.frame(g, x = runif(700)[g] + rnorm(1400) / 500, y = runif(700)[g] + rnorm(1400) / 500)
    transform(d, z = sin(6 * x) * cos(6 * y) / 2 + rnorm(700)[g] + rnorm(1400, sd = 0.2))
  })
  leads <- vapply(c("sparse", "dense"), function(approximation) {
    fit <- latentgp(z ~ gp(x, y) + (1 | g), d, approximation = approximation, n_starts = 1)
    qlogis(fit$gp$posterior$points$rival$share) / 2
  }, 0)
  # Each of the two sparse likelihoods may be off by 0.5.
  expect_lt(abs(diff(leads)), 1)
  held <- latentgp(z ~ gp(x, y, length_scale = 0.3), d[1:100, ])
  expect_null(held$gp$posterior$points$rival)
})
