# Usage: Rscript outside-packages.R [SIMULATIONS]
# Runs marginaleffects, ggeffects and DHARMa on formula fits, and compares them with predict() and
# with lme4. They need a recent R.

library(latentgp)
simulations <- as.integer(c(commandArgs(trailingOnly = TRUE), 200L)[1L])

readings <- function(n, groups = 8L) {
  d <- data.frame(x = runif(n), w = runif(n), z = rnorm(n), f = gl(2L, 1L, n))
  d$g <- factor(sample(groups, n, TRUE))
  d$eta <- 1 + sin(6 * d$x) * cos(3 * d$w) + d$z / 3 + rnorm(groups, 0, 0.5)[d$g]
  cbind(
    d, count = rpois(n, exp(d$eta)), y = rnorm(n, d$eta, 0.5), yes = rbinom(n, 1, plogis(d$eta - 1))
  )
}

compare <- function(label, found, estimate, error) {
  cat(sprintf(
    "%-42s estimates within %.1e errors; errors %.3f to %.3f of ours\n", label,
    max(abs(found$estimate - estimate) / error), min(found$std.error / error),
    max(found$std.error / error)
  ))
}

set.seed(1)
for (n in c(80L, 900L)) {
  d <- readings(n)
  backend <- if (n < 100L) "dense" else "sparse"
  fit <- latentgp(count ~ z + f + gp(x, w) + (1 | g), d, poisson(), approximation = backend)
  label <- function(name) paste0(name, ", ", n, " rows, ", backend)
  ours <- predict(fit, d, "response", cov.fit = TRUE)
  compare(label("predictions"), marginaleffects::predictions(fit), ours$fit, ours$se.fit)
  compare(
    label("avg_predictions"), marginaleffects::avg_predictions(fit), mean(ours$fit),
    sqrt(mean(ours$cov.fit))
  )
  ours <- predict(fit, d, "response", TRUE, deriv = "x")
  compare(label("slopes"), marginaleffects::slopes(fit, variables = "x"), ours$fit, ours$se.fit)
  ours <- predict(
    fit, rbind(replace(d, "f", "1"), replace(d, "f", "2")), "response", cov.fit = TRUE
  )
  contrast <- rep(c(-1, 1), each = n) / n
  compare(
    label("avg_comparisons"), marginaleffects::avg_comparisons(fit, variables = "f"),
    sum(contrast * ours$fit), sqrt(c(contrast %*% ours$cov.fit %*% contrast))
  )
  found <- suppressMessages(
    ggeffects::ggpredict(fit, "x [0.2, 0.5]", condition = c(z = 0, w = 0.5))
  )
  grid <- data.frame(x = c(0.2, 0.5), w = 0.5, z = 0, f = "1")
  ours <- predict(fit, grid, "response", TRUE, re.form = NA)
  compare(
    label("ggpredict"), list(estimate = found$predicted, std.error = found$std.error), ours$fit,
    ours$se.fit
  )
}

fit <- latentgp(Reaction ~ Days + (Days | Subject), lme4::sleepstudy, reml = TRUE)
other <- summary(lme4::lmer(Reaction ~ Days + (Days | Subject), lme4::sleepstudy))$coefficients
found <- suppressWarnings(marginaleffects::avg_slopes(fit, variables = "Days", re.form = NA))
compare("avg_slopes against lme4", found, other["Days", 1L], other["Days", 2L])
found <- marginaleffects::hypotheses(fit, "Days = 0")
compare("hypotheses against lme4", found, other["Days", 1L], other["Days", 2L])

cat("\nShare of", simulations, "true models that DHARMa rejects at 5%, and of overdispersed ones\n")
cases <- list(
  poisson = function(d) latentgp(count ~ z + gp(x, w) + (1 | g), d, poisson()),
  gaussian = function(d) latentgp(y ~ z + gp(x, w) + (1 | g), d),
  binary = function(d) latentgp(yes ~ z + gp(x, w) + (1 | g), d, binomial()),
  overdispersed = function(d) {
    d$count <- rnbinom(nrow(d), 2, mu = exp(d$eta))
    latentgp(count ~ z + (1 | g), d, poisson())
  }
)
print(t(vapply(cases, function(case) {
  rowMeans(replicate(simulations, suppressWarnings({
    residuals <- DHARMa::simulateResiduals(case(readings(150L)), seed = NULL)
    vapply(c("testUniformity", "testDispersion", "testZeroInflation"), function(test) {
      isTRUE(getExportedValue("DHARMa", test)(residuals, plot = FALSE)$p.value < 0.05)
    }, NA)
  })))
}, numeric(3L))))
