patients <- local({
  set.seed(1)
  data <- data.frame(
    x = runif(60L, 0, 10), z = rnorm(60L), people = sample(5:30, 60L, TRUE), w = runif(60L, 0.5, 2),
    site = rep(letters[1:12], 5L), third = rep(1:3, each = 20L)
  )
  data$y <- sin(data$x) + data$z + rnorm(12L)[factor(data$site)] +
    rnorm(60L, sd = 0.3 / sqrt(data$w))
  data$cases <- rbinom(60L, data$people, plogis(sin(data$x) - 1))
  data
})

# Apply `score(training rows, held-out rows)` to each third.
by_thirds <- function(score) {
  unname(unlist(lapply(1:3, function(k) score(patients$third != k, patients$third == k))))
}

test_that("one row to a fold gives the closed form of leaving one out", {
  model <- fit_gp(patients$x, patients$y, rbf_kernel(), 0.3 / patients$w, linear_mean())
  found <- gp_cross_validate(model, 60)
  expected <- loo_gp(model)
  expect_equal(found$pointwise$log_score, expected$log_predictive_density)
  expect_false(found$refitted)
  expect_equal(found$summary$estimate, c(
    mean(expected$log_predictive_density), sqrt(mean(expected$residual^2)), mean(expected$covered)
  ))
  expect_equal(found$summary$std_error[1L], sd(expected$log_predictive_density) / sqrt(60))
})

test_that("a weighted Gaussian fit with an offset equals refitting by hand", {
  formula <- y ~ offset(z) + gp(x, length_scale = 2) + (1 | site)
  expected <- by_thirds(function(training, test) {
    fit <- latentgp(formula, patients[training, ], weights = w, reml = FALSE)
    found <- predict(fit, patients[test, ], se.fit = TRUE)
    sd <- sqrt(found$se.fit^2 + found$residual.scale^2 / patients$w[test])
    dnorm(patients$y[test], found$fit, sd, log = TRUE)
  })
  fit <- latentgp(formula, patients, weights = w, reml = FALSE)
  found <- gp_cross_validate(fit, patients$third)
  expect_equal(found$pointwise$log_score, expected, tolerance = 1e-4)
  held <- gp_cross_validate(fit, patients$third, refit = FALSE)
  expect_gt(max(abs(held$pointwise$log_score - expected)), 0.01)
  expect_equal(found$summary$std_error[1L], sd(tapply(expected, patients$third, mean)) / sqrt(3),
    tolerance = 1e-3
  )
})

test_that("exposure, trials, weights, priors and bounds reach each fold", {
  mean <- constant_mean(estimate_coefficients())
  for (extent in c("exposure", "trials")) {
    likelihood <- if (extent == "trials") binomial_likelihood() else poisson_likelihood()
    extents <- function(rows) stats::setNames(list(patients$people[rows]), extent)
    learn <- function(rows) {
      suppressWarnings(do.call(optimize_latent_gp, c(extents(rows), list(
        x = patients$x[rows], y = patients$cases[rows], kernel = rbf_kernel(0.1), mean = mean,
        likelihood = likelihood, weights = patients$w[rows], upper = c(variance = 0.2),
        priors = list(length_scale = lognormal_prior(0, 0.2))
      ))))
    }
    expected <- by_thirds(function(training, test) {
      arguments <- c(list(learn(training), patients$x[test], patients$cases[test]), extents(test))
      do.call(gp_holdout_scores, arguments)$pointwise$log_score
    })
    found <- gp_cross_validate(learn(TRUE), patients$third)
    expect_equal(found$pointwise$log_score, expected, tolerance = 1e-4)
    expect_equal(found$summary$estimate[1L], weighted.mean(expected, patients$w), tolerance = 1e-4)
  }
})

test_that("classes are dealt in proportion, and scored as on held-out data", {
  for (classes in 2:3) {
    y <- cut(rank(patients$y), classes, letters[1:classes])
    likelihood <- if (classes == 2L) bernoulli_likelihood() else categorical_likelihood()
    learn <- function(rows) fit_latent_gp(patients$z[rows], y[rows], rbf_kernel(), likelihood)
    found <- gp_cross_validate(learn(TRUE), 2, seed = 1)
    fold <- found$pointwise$fold
    expect_true(all(table(fold, y) == 30 / classes))
    expected <- vapply(1:2, function(k) {
      scores <- gp_holdout_scores(learn(fold != k), patients$z[fold == k], y[fold == k])
      scores$summary[c("log_loss", "brier_score")]
    }, numeric(2L))
    expect_equal(found$summary$estimate[1:2], c(-1, 1) * unname(rowMeans(expected)))
  }
})

test_that("a level that a fold lacks costs only its own rows", {
  patients$ward <- replace(rep(c("b", "c"), 30L), 5L, "a")
  fit <- latentgp(cases ~ ward + z + offset(log(people)), patients, poisson())
  expect_warning(
    found <- gp_cross_validate(fit, patients$third), "`5`",
    class = "gaussianprocesses_cross_validation_warning"
  )
  expect_identical(which(is.na(found$pointwise$log_score)), 5L)
  reference <- glm(formula(fit), poisson(), patients[21:60, ])
  link <- predict(reference, patients[c(1:4, 6:20), ], se.fit = TRUE)
  expected <- unname(exp(link$fit + link$se.fit^2 / 2))
  expect_equal(found$pointwise$mean[c(1:4, 6:20)], expected, tolerance = 1e-6)
  expect_output(print(found), "Left out: +1 ")
  expect_gp_error(gp_cross_validate(fit, patients$ward), "No row can be predicted")

  model <- fit_latent_gp(patients$x, patients$ward, rbf_kernel(), categorical_likelihood())
  expect_false(anyNA(gp_cross_validate(model, patients$third)$pointwise))
  expect_warning(found <- gp_cross_validate(latentgp(ward ~ x, patients), patients$third), "`5`")
  expect_equal(found$pointwise$probability[1L, "a"], c(a = 0))
})

test_that("groups and places are held out whole", {
  fit <- latentgp(y ~ z + (1 | site), patients)
  found <- gp_cross_validate(fit, 4, "grouped", refit = FALSE, seed = 1)$pointwise
  expect_true(all(rowSums(table(patients$site, found$fold) > 0) == 1))
  expect_true(all(table(found$fold) == 15))
  # A new group is as uncertain as the groups are different.
  expect_true(all(found$upper - found$lower > 2 * 1.96 * tidy(fit, "parameters")$estimate[1L]))
  by_name <- gp_cross_validate(fit, 3, "grouped", by = ~third, refit = FALSE)$pointwise
  expect_true(all(table(by_name$fold, patients$third) %in% c(0L, 20L)))

  grid <- as.matrix(expand.grid(1:8, 1:8))[rep(1:64, 2L), ]
  model <- fit_gp(grid, sin(1:128), rbf_kernel(), 1)
  found <- gp_cross_validate(model, 2, "spatial", blocks = 4, seed = 1)$pointwise
  quadrant <- paste(grid[, 1L] > 4, grid[, 2L] > 4)
  expect_true(all(table(found$unit, quadrant) %in% c(0L, 32L)))
  expect_true(all(table(found$fold, quadrant) %in% c(0L, 32L)))
})

test_that("folds line up with the rows that a fit kept", {
  patients$y[2L] <- NA
  patients$w[3L] <- 0
  fit <- latentgp(y ~ z, patients, weights = w)
  found <- gp_cross_validate(fit, patients$site)$pointwise
  expect_identical(found$fold, patients$site[-(2:3)])
  expect_identical(rownames(found), rownames(patients)[-(2:3)])
  expect_identical(gp_cross_validate(fit, ~site)$pointwise, found)
})

test_that("a seed fixes the folds, and an earlier result pairs the scores", {
  set.seed(1)
  fit <- latentgp(y ~ z, patients)
  before <- .Random.seed
  first <- gp_cross_validate(fit, seed = 5)
  expect_identical(.Random.seed, before)
  expect_identical(gp_cross_validate(fit, seed = 5), first)
  expect_false(identical(gp_cross_validate(fit, seed = 6)$pointwise$fold, first$pointwise$fold))
  second <- gp_cross_validate(latentgp(y ~ 1, patients), first)
  paired <- t.test(second$pointwise$log_score, first$pointwise$log_score, paired = TRUE)
  expect_equal(second$summary["log_score_gain", "estimate"], unname(paired$estimate))
  expect_equal(second$summary["log_score_gain", "std_error"], paired$stderr)
  expect_gp_error(gp_cross_validate(latentgp(z ~ 1, patients), first), "other responses")
})

test_that("bad arguments are refused by name", {
  fit <- latentgp(y ~ z, patients)
  expect_gp_error(gp_cross_validate(lm(y ~ z, patients)), "`model`")
  expect_gp_error(gp_cross_validate(fit, 1), "`folds`")
  expect_gp_error(gp_cross_validate(fit, 61), "60 row")
  expect_gp_error(gp_cross_validate(fit, 1:7), "one value per fitted row")
  expect_gp_error(gp_cross_validate(fit, rep(1, 60L)), "at least two")
  expect_gp_error(gp_cross_validate(fit, c(NA, 1:59)), "missing")
  expect_gp_error(gp_cross_validate(fit, by = ~site), "`scheme")
  expect_gp_error(gp_cross_validate(fit, scheme = "grouped"), "`by`")
  expect_gp_error(gp_cross_validate(fit, scheme = "spatial"), "`by`")
  expect_gp_error(gp_cross_validate(fit, scheme = "grouped", by = ~clinic), "`clinic`")
  expect_gp_error(gp_cross_validate(fit, sead = 1), "`sead`")
})

test_that("rolling origins forecast each period from the rows before it", {
  d <- data.frame(day = as.Date("2020-01-01") + c(24:1, 24), flow = Nile[1:25] / 100)
  at <- function(data) {
    latentgp(flow ~ gp(day, sd = 1, length_scale = 4), data, fixed = c(noise_variance = 1))
  }
  found <- gp_cross_validate(at(d), 2, "rolling", horizon = 3)
  expect_identical(found$pointwise$fold, c(2L, 2L, 2L, 1L, 1L, 1L, integer(18), 2L))
  expect_identical(found$pointwise$horizon, c(3:1, 3:1, rep(NA, 18), 3L))
  means <- c(predict(at(d[4:24, ]), d[c(25, 1:3), ]), predict(at(d[7:24, ]), d[4:6, ]))
  expect_equal(found$pointwise$mean[c(25, 1:6)], unname(means))
  expect_equal(found$by_horizon$rmse[1L], sqrt(mean((means[c(4, 7)] - d$flow[c(3, 6)])^2)))
  expect_output(print(found), "7 observations in 2 rolling folds")

  other <- gp_cross_validate(latentgp(flow ~ 1, d), folds = found)
  expect_equal(other$pointwise$mean[4L], mean(d$flow[7:24]))
  d$catch <- pmax(d$flow - 10, 0)
  hurdle <- gp_cross_validate(
    latentgp(catch ~ 1, d, "delta_gamma"), 2, "rolling", ~day, horizon = 3
  )
  expect_identical(is.na(hurdle$pointwise$log_score), is.na(found$pointwise$horizon))
  expect_gp_error(gp_cross_validate(at(d), 8, "rolling", horizon = 3), "none of the 24 times")
  expect_gp_error(gp_cross_validate(at(d), horizon = 3), "`horizon` needs")
})

test_that("weights that overflow the search give a classed error", {
  d <- with_seed(1, data.frame(x = runif(40L, 0, 10), z = rnorm(40L), y = rlnorm(40L), w = 1e300))
  expect_gp_error(latentgp(y ~ z + gp(x), d, "lognormal", weights = w), kind = "numerical")
})
