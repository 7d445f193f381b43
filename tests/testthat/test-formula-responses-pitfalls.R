# The usual mishaps of data, for the families whose responses or parameters are of a special kind.
d <- varied_responses(48)
d$counted <- d$fish + 1
d$time <- cbind(pmin(d$life, 1.5), ifelse(d$life < 1.5, d$life, Inf))
d$side <- gl(2, 1, 48, c("left", "right"))
models <- list(
  list(quote(catch), "tweedie"), list(quote(cover), "beta"), list(quote(grade), "ordinal"),
  list(quote(cbind(hits, 30 - hits)), "beta_binomial"), list(quote(life), "lognormal"),
  list(quote(time), "weibull"), list(quote(time), "censored_gaussian"),
  list(quote(counted), "truncated_negative_binomial"), list(quote(catch), "delta_gamma"),
  list(quote(fish), "hurdle_poisson"), list(quote(life), "gamma", dispformula = ~ scale(w)),
  list(quote(fish), "poisson", ziformula = ~ scale(w))
)

for (model in models) {
  test_that(paste(model[[2L]], names(model)[3L], "survives units, gaps, levels and saving"), {
    formula <- as.formula(bquote(.(model[[1L]]) ~ side + scale(w) + gp(x)))
    fit_to <- function(data) {
      arguments <- c(list(formula, data, model[[2L]]), model[-(1:2)])
      suppressWarnings(do.call(latentgp, arguments), "gaussianprocesses_bound_warning")
    }
    means <- function(fit, data) as.matrix(predict(fit, data, type = "response"))
    set.seed(1)
    before <- .Random.seed
    fit <- fit_to(d[-c(2, 5), ])
    expect_identical(.Random.seed, before)
    expected <- means(fit, d)

    # Timestamps for inputs, and missing values in place of dropped rows.
    moved <- transform(d, x = 1.7e9 + 1e4 * x)
    gappy <- moved
    gappy$x[2L] <- gappy$w[5L] <- NA
    other <- fit_to(gappy)
    expect_identical(nobs(other), 46L)
    expect_equal(means(other, moved), expected, tolerance = 1e-3)
    expect_identical(unname(which(is.na(means(other, gappy)[, 1L]))), c(2L, 5L))

    # One row alone, with its level as text, from a copy that was saved.
    alone <- transform(d[8L, ], side = "right")
    expect_equal(means(unserialize(serialize(fit, NULL)), alone), expected[8L, , drop = FALSE])
    expect_gp_error(means(fit, transform(alone, side = "middle")), "middle")
  })
}
