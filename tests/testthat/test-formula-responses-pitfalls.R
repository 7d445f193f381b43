# The usual mishaps of data, for the families whose responses or parameters are of a special kind.
d <- varied_responses(48)
d$side <- gl(2, 1, 48, c("left", "right"))
d$x[48L] <- d$x[47L] # a repeated input
left <- d$side == "left"
censored <- function(y, limit = 1.5) cbind(pmin(y, limit), ifelse(y < limit, y, Inf))

# Each is a response, a family, and any other formula.
models <- list(
  tweedie = list(d$catch, "tweedie"), beta = list(d$cover, "beta"),
  ordinal = list(d$grade, "ordinal"),
  beta_binomial = list(cbind(d$hits, 30 - d$hits), "beta_binomial"),
  lognormal = list(d$life, "lognormal"), weibull = list(censored(d$life), "weibull"),
  censored = list(censored(d$life), "censored_gaussian"),
  truncated = list(d$fish + 1, "truncated_negative_binomial"),
  delta = list(d$catch, "delta_gamma"), hurdle = list(d$fish, "hurdle_poisson"),
  dispformula = list(d$life, "gamma", dispformula = ~ scale(w)),
  ziformula = list(d$fish, "poisson", ziformula = ~ scale(w))
)

fit_to <- function(name, formula, y = models[[name]][[1L]], data = d, ...) {
  data$y <- y
  arguments <- c(list(formula, data), models[[name]][-1L], list(...))
  suppressWarnings(do.call(latentgp, arguments), "gaussianprocesses_bound_warning")
}
means <- function(fit, data = d, ...) as.matrix(predict(fit, data, type = "response", ...))

gappy <- d
gappy$x[2L] <- gappy$w[5L] <- NA
fits <- list()
for (name in names(models)) {
  test_that(paste(name, "survives timestamps, gaps, aliasing, levels and repeated inputs"), {
    set.seed(1)
    state <- function() serialize(list(.Random.seed, d, models[[name]][[1L]]), NULL)
    before <- state()
    fit <- fits[[name]] <<- fit_to(name, y ~ side + scale(w) + gp(x), subset = -c(2, 5))
    expected <- means(fit)
    expect_true(identical(state(), before))

    # Missing values in place of dropped rows, a level that never occurs, and a column twice over.
    spoil <- function(data) {
      transform(data, x = 1.7e9 + 1e4 * x, side = factor(side, c("left", "none", "right")))
    }
    other <- fit_to(name, y ~ side + scale(w) + I(3 * w - 1) + gp(x), data = spoil(gappy))
    expect_identical(nobs(other), 46L)
    expect_equal(means(other, spoil(d)), expected, tolerance = 1e-3)
    expect_identical(unname(which(is.na(means(other, spoil(gappy))[, 1L]))), c(2L, 5L))

    # One row alone, with its columns in another order and its level as text.
    alone <- rev(transform(d[8L, ], side = "right"))
    expect_equal(means(fit, alone), expected[8L, , drop = FALSE])
    expect_gp_error(means(fit, transform(alone, side = "middle")), "middle")
    expect_gp_error(means(fit, alone[c("x", "side")]), "`w`")
  })

  test_that(paste(name, "has errors without a jump at the data, and draws that differ"), {
    fit <- fits[[name]]
    before <- serialize(fit, NULL)
    close <- transform(d[c(8, 8), ], x = x + c(0, 1e-9))
    errors <- unname(as.matrix(predict(fit, close, "response", se.fit = TRUE)$se.fit))
    expect_true(all(errors > 0))
    expect_equal(errors[1L, ], errors[2L, ], tolerance = 1e-6)
    draw <- function() unlist(sample_gp_posterior(fit, close, 1L)$latent)
    first <- draw()
    expect_equal(first[[1L]], first[[2L]], tolerance = 1e-3) # their covariance is singular
    expect_true(all(first != draw()))
    expect_true(identical(serialize(fit, NULL), before))
  })
}

test_that("every such fit predicts the same in a new process, and in forked ones", {
  skip_on_os("windows")
  found <- in_fresh_process(fits = fits, d = d, {
    means <- function(fit) as.matrix(predict(fit, d, type = "response"))
    list(lapply(fits, means), parallel::mclapply(fits, means, mc.cores = 2L))
  })
  expect_equal(found, rep(list(lapply(fits, means)), 2L), tolerance = 1e-10)
})

test_that("the unit of the responses changes no prediction", {
  for (name in c("tweedie", "lognormal", "weibull", "censored", "delta", "dispformula")) {
    y <- 1e9 * models[[name]][[1L]]
    fit <- fit_to(name, y ~ side + scale(w) + gp(x), y, subset = -c(2, 5))
    expect_equal(means(fit) / 1e9, means(fits[[name]]), tolerance = 2e-3, label = name)
  }
})

test_that("responses without noise are interpolated", {
  for (name in c("tweedie", "beta", "lognormal", "weibull", "censored", "dispformula")) {
    fit <- fit_to(name, y ~ gp(x), plogis(sin(d$x)))
    new <- transform(d[1L, ], x = 0.1)
    expect_equal(c(means(fit, new)), plogis(sin(0.1)), tolerance = 1e-3, label = name)
  }
})

test_that("huge responses with little spread keep their mean, and follow an offset", {
  # Their spread is that of Poisson counts, which the negative binomial has only in its limit.
  y <- round(3e9 * d$w + sqrt(3e9 * d$w) * rep(c(1, 1, -1, -1), 12L))
  new <- transform(d[c(5, 5), ], w = c(1, 10))
  for (name in c("tweedie", "lognormal", "weibull", "truncated", "delta", "hurdle")) {
    share <- if (name %in% c("delta", "hurdle")) left else 1
    fit <- fit_to(name, y ~ offset(log(w)), y * share)
    expect_equal(c(means(fit, new)), 3e9 * mean(share) * new$w, tolerance = 1e-4, label = name)
    ends <- means(fit, new[1L, ], interval = "prediction")
    expect_true(ends[, "upr"] > 3e9 && ends[, "upr"] < 3.01e9, label = name)
    expect_gp_error(means(fit, new["x"]), "`w`")
  }
})

test_that("successes without extra spread have the binomial's likelihood", {
  hits <- rep(c(14, 15, 16, 15), 12L)
  fit <- fit_to("beta_binomial", y ~ 1, cbind(hits, 30 - hits))
  expect_lt(abs(logLik(fit) - sum(dbinom(hits, 30, 0.5, log = TRUE))), 0.01)
})

test_that("a level with only zeros, one extreme grade or only limits is named", {
  separated <- list(
    tweedie = d$catch * left, beta_binomial = cbind(d$hits * left, 30 - d$hits * left),
    ordinal = replace(d$grade, !left, "a"), weibull = cbind(d$life, ifelse(left, d$life, Inf)),
    censored = cbind(ifelse(left, d$life, -Inf), d$life), ziformula = d$fish * left,
    truncated = ifelse(left, d$fish + 1, 1), hurdle = d$fish + left
  )
  for (name in names(separated)) {
    expect_warning(
      fit <- fit_to(name, y ~ side, separated[[name]]), "sideright",
      class = "gaussianprocesses_separation_warning"
    )
    expect_true(all(is.finite(means(fit))), label = name)
  }
  expect_no_warning(expect_gp_error(fit_to("delta", y ~ side, d$life), "Without zeros"))
})

test_that("an impossible response is refused with its row", {
  impossible <- c(
    tweedie = -1, beta = 0, beta_binomial = 2.5, lognormal = 0, weibull = -1, censored = 100,
    truncated = 0, delta = -1, hurdle = 2.5, dispformula = 0, ziformula = 2.5
  )
  for (name in names(impossible)) {
    y <- replace(models[[name]][[1L]], 7L, impossible[[name]])
    expect_gp_error(fit_to(name, y ~ 1, y), "`y\\[7\\]`")
  }
  expect_gp_error(fit_to("ordinal", y ~ 1, replace(as.double(d$grade), 7L, 1.5)), "`y\\[7\\]`")
})
