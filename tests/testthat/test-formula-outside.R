test_that("ranef(), fixef() and VarCorr() are lme4's", {
  skip_if_not_installed("lme4")
  formulas <- c(Reaction ~ Days + (Days | Subject), Reaction ~ Days + (Days || Subject))
  for (formula in formulas) {
    fit <- latentgp(formula, lme4::sleepstudy, reml = TRUE)
    other <- lme4::lmer(formula, lme4::sleepstudy)
    expect_equal(lme4::fixef(fit), lme4::fixef(other))
    # lme4 stops within about 1e-4 of its optimum.
    expect_equal(
      as.matrix(lme4::ranef(fit)$Subject), as.matrix(lme4::ranef(other)$Subject), tolerance = 1e-3
    )
    expect_equal(
      as.data.frame(lme4::VarCorr(fit)), as.data.frame(lme4::VarCorr(other)), tolerance = 1e-3
    )
  }
  expect_output(print(lme4::VarCorr(fit)), "Residual +25.57")
  fit <- quiet_fit(count ~ gp(x) + (1 | plot), plot_readings(), poisson())
  terms <- predict(fit, plot_readings()[1:8, ], "terms", se.fit = TRUE)
  effects <- as.data.frame(lme4::ranef(fit))
  expect_identical(effects$grp, letters[1:8])
  expect_equal(effects$condval, unname(terms$fit[, 2L]))
  expect_equal(effects$condsd, unname(terms$se.fit[, 2L]))
  expect_identical(names(lme4::VarCorr(fit)), c("gp(x)", "plot"))
})

test_that("step(), add1(), extractAIC() and hatvalues() are glm()'s", {
  d <- transform(warpbreaks, noise = sin(1:54))
  fit <- latentgp(breaks ~ wool + noise, d, poisson())
  other <- glm(breaks ~ wool + noise, poisson(), d, epsilon = 1e-12)
  expect_equal(extractAIC(fit, k = 3), extractAIC(other, k = 3))
  expect_equal(hatvalues(fit), hatvalues(other), tolerance = 1e-6)
  columns <- c("Df", "AIC", "LRT", "Pr(>Chi)")
  added <- function(model) as.data.frame(add1(model, ~ . + tension, test = "LRT"))[columns]
  expect_equal(added(fit), added(other), tolerance = 1e-6)
  chosen <- function(model) coef(step(model, ~ wool * tension + noise, k = 6, trace = 0))
  expect_equal(chosen(fit), chosen(other), tolerance = 1e-6)
})

test_that("step() keeps the fields, whether or not it takes a step", {
  d <- transform(plot_readings(), noise = cos(1:80))
  fit <- latentgp(y ~ noise + gp(x) + (1 | plot), d)
  best <- step(fit, ~ . + z, trace = 0)
  expect_setequal(term_labels(best), c("z", "gp(x)", "(1 | plot)"))
  same <- step(best, trace = 0)
  expect_identical(deparse(formula(same)), deparse(formula(best)))
  expect_equal(coef(update(same)), coef(best))
  expect_gp_error(extractAIC(update(fit, reml = TRUE)), "cannot compare")
})

test_that("leave-one-out results and held-out scores are those of predict()", {
  d <- plot_readings(30L)
  at <- function(data) {
    latentgp(y ~ z + gp(x, sd = 1, length_scale = 0.3), data, fixed = c(noise_variance = 0.5))
  }
  density <- function(fit, new) {
    found <- predict(fit, new, se.fit = TRUE)
    unname(dnorm(new$y, found$fit, sqrt(found$se.fit^2 + 0.5), log = TRUE))
  }
  fit <- at(d[-1L, ])
  expect_equal(loo_gp(fit)["2", "log_predictive_density"], density(at(d[-(1:2), ]), d[2L, ]))
  expect_identical(gp_loo_scores(fit), gp_loo_scores(fit$gp))
  new <- replace(plot_readings(), cbind(1L, 1L), NA)
  expect_equal(gp_holdout_scores(fit, new)$pointwise$log_score, density(fit, new[-1L, ]))
  expect_gp_error(gp_holdout_scores(fit, new[c("x", "z")]), "no column `y`")

  skip_if_not_installed("loo")
  found <- loo::loo(fit)
  expect_equal(unname(rowSums(found$pointwise[, 1:2])), density(fit, d[-1L, ]))
  plain <- latentgp(y ~ z, d[-1L, ])
  gain <- sum(loo_gp(plain)$log_predictive_density - loo_gp(fit)$log_predictive_density)
  expect_equal(unname(loo::loo_compare(found, loo::loo(plain))[2L, "elpd_diff"]), -abs(gain))
})

test_that("held-out scores read every form of response", {
  d <- transform(cancer_groups(), grade = ordered(pmin(ncases, 2)), share = ncases / total)
  own <- function(fit) mean(-gp_holdout_scores(fit, d)$pointwise$log_score)
  pairs <- latentgp(cbind(ncases, ncontrols) ~ agegp, d, binomial())
  expect_equal(own(latentgp(share ~ agegp, d, binomial(), weights = total)), own(pairs))
  for (response in c("any", "grade", "tobgp")) {
    d$y <- if (response == "tobgp") factor(d$tobgp, ordered = FALSE) else d[[response]]
    fit <- latentgp(y ~ ncontrols, d)
    last <- which(d$y == levels(d$y)[nlevels(d$y)])
    wanted <- as.matrix(predict(fit, d[last, ], "response"))
    found <- gp_holdout_scores(fit, droplevels(d[last, ]))$summary[["log_loss"]]
    expect_equal(found, -mean(log(wanted[, ncol(wanted)])), tolerance = 0.03) # coefficients' errors
  }
})

test_that("insight, performance and ggeffects give the numbers of predict() and loo_gp()", {
  for (package in c("insight", "performance", "ggeffects")) skip_if_not_installed(package)
  d <- plot_readings()
  fit <- quiet_fit(count ~ z + gp(x, kernel = "rbf") + (1 | plot), d, poisson())
  expect_identical(
    insight::find_predictors(fit, "all"), list(conditional = c("z", "x"), random = "plot")
  )
  expect_equal(insight::get_data(fit)[c("x", "count")], d[c("x", "count")])
  wanted <- predict(fit, d[1:2, ], "response", TRUE, "confidence")
  found <- as.data.frame(insight::get_predicted(fit, d[1:2, ], ci = 0.95))
  expect_equal(unname(as.matrix(found)), unname(cbind(wanted$fit, wanted$se.fit)[, c(1, 4, 2, 3)]))
  errors <- loo_gp(fit)$residual
  indices <- performance::model_performance(fit)
  expect_equal(indices$R2, 1 - sum(errors^2) / sum((d$count - mean(d$count))^2))
  expect_equal(indices$RMSE, sqrt(mean(errors^2)))

  grid <- data.frame(x = c(0.2, 0.5), z = 0, plot = "a")
  wanted <- predict(fit, grid, "response", interval = "confidence", re.form = NA)
  expect_equal(get_predictions.latentgp(fit, grid, "x")$conf.high, unname(wanted[, "upr"]))
})

# marginaleffects and DHARMa need a newer R than the oldest that is supported. These tests make the
# calls that they make, and inst/benchmarks/outside-packages.R runs the packages themselves.
test_that("the delta method on marginaleffects' coefficients gives the errors of predict()", {
  d <- plot_readings()
  fit <- quiet_fit(count ~ z + gp(x) + (1 | plot), d, poisson())
  error <- function(low, high) {
    difference <- function(model) {
      -get_predict.latentgp(model, low)$estimate + get_predict.latentgp(model, high)$estimate
    }
    centre <- difference(fit)
    coefficients <- get_coef.latentgp(fit)
    slopes <- vapply(seq_along(coefficients), function(j) {
      difference(set_coef.latentgp(fit, coefficients + (seq_along(coefficients) == j))) - centre
    }, centre)
    sqrt(diag(slopes %*% get_vcov.latentgp(fit) %*% t(slopes)))
  }
  joint <- predict(fit, d[1:4, ], "response", cov.fit = TRUE)$cov.fit
  contrast <- cbind(-diag(2), diag(2))
  expect_equal(error(d[1:2, ], d[3:4, ]), sqrt(diag(contrast %*% joint %*% t(contrast))))
  wanted <- predict(fit, d[1:2, ], "response", TRUE, deriv = "x")$se.fit
  expect_equal(error(d[1:2, ], transform(d[1:2, ], x = x + 1e-4)) / 1e-4, unname(wanted))

  root <- with_seed(1, matrix(rnorm(3e5), 1000L) * rep(1 / sqrt(1:300), each = 1000L))
  fewer <- fewer_columns(root, rep(1, 1000L), data.frame())
  expect_equal(sum(colSums(fewer)^2), sum(colSums(root)^2))
  expect_lt(max(abs(sqrt(rowSums(fewer^2) / rowSums(root^2)) - 1)), 0.05)
})

test_that("DHARMa's simulations are the leave-one-out predictions", {
  d <- transform(plot_readings(), w = rep_len(c(1, 4), 80L))
  fits <- list(quiet_fit(y ~ z + gp(x), d, weights = w), quiet_fit(count ~ gp(x), d, "poisson"))
  for (fit in fits) {
    sets <- with_seed(1, getSimulations.latentgp(fit, 2000))
    left_out <- loo_gp(fit)
    expect_equal(getResiduals.latentgp(fit), left_out$residual)
    expect_equal(rowMeans(sets), left_out$mean, tolerance = 0.05)
    expect_equal(apply(sets, 1L, sd), left_out$sd, tolerance = 0.05)
  }
})
