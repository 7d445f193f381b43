# Usage: Rscript responses.R
# Formula fits beside glmmTMB, ordinal::clmm() and survival::survreg(), by maximum likelihood under
# the Laplace approximation, on 600 simulated rows in 30 groups. Then Tweedie densities beside a
# plain sum of their series, and held-out log scores of MASS::mcycle and of simulations, beside
# hetGP's if it is there.
library(latentgp)

set.seed(1)
n <- 600L
d <- data.frame(x = stats::rnorm(n), z = stats::rnorm(n), g = gl(30L, 1L, n))
f <- d$x / 2 + stats::rnorm(30L, sd = 0.6)[d$g]
spread <- exp(d$z / 3)
present <- stats::rbinom(n, 1L, stats::plogis(1 + d$z / 2 + stats::rnorm(30L, sd = 0.8)[d$g]))
d$level <- f + spread * stats::rnorm(n)
d$amount <- stats::rgamma(n, 2 * spread, 2 * spread / exp(f))
d$catch <- stats::rgamma(n, stats::rpois(n, exp(f / 2) / spread)) * exp(f / 2) * spread
d$cover <- stats::rbeta(n, 20 * spread * stats::plogis(f), 20 * spread * stats::plogis(-f))
d$hits <- stats::rbinom(n, 30L, d$cover)
d$count <- stats::rnbinom(n, 3 * spread, mu = exp(1.5 + f))
d$patchy <- d$count * present
d$grade <- as.ordered(findInterval(2 * f + stats::rlogis(n), c(-1, 0, 1.5)))
d$time <- survival::Surv(pmin(d$amount, 1.5), d$amount < 1.5)

report <- function(label, ours, peer, estimates, theirs, errors) {
  cat(sprintf(
    "%-62s log likelihood %+.1e, estimates within %.1e standard errors\n",
    label, logLik(ours) - c(logLik(peer)), max(abs(estimates - theirs) / errors)
  ))
}

# `signs` take glmmTMB's coefficients of the mean, of zeros and of the dispersion to ours.
beside_glmmtmb <- function(formula, family, peer_family, ..., signs = c(1, 1, 1)) {
  ours <- latentgp(formula, d, family, reml = FALSE, method = "laplace", ...)
  peer <- do.call(glmmTMB::glmmTMB, c(list(formula, d, peer_family), list(...)))
  table <- tidy(ours)
  parts <- c(cond = "cond", positive = "cond", presence = "zi", zi = "zi", disp = "disp")
  part <- if (names(table)[1L] == "term") "cond" else parts[table[[1L]]]
  theirs <- mapply(function(part, term) {
    summary(peer)$coefficients[[part]][term, 1:2] * signs[match(part, c("cond", "zi", "disp"))]
  }, part, table$term)
  label <- paste(family, toString(paste(names(list(...)), list(...))))
  report(label, ours, peer, table$estimate, theirs[1L, ], abs(theirs[2L, ]))
}

cases <- list(
  gaussian = list(quote(level), stats::gaussian()),
  gamma = list(quote(amount), stats::Gamma("log")),
  tweedie = list(quote(catch), glmmTMB::tweedie()),
  beta = list(quote(cover), glmmTMB::beta_family()),
  beta_binomial = list(quote(cbind(hits, 30 - hits)), glmmTMB::betabinomial()),
  negative_binomial = list(quote(count), glmmTMB::nbinom2())
)
grouped <- function(response) stats::as.formula(bquote(.(response) ~ x + (1 | g)))
# Before version 1.1.9, glmmTMB models the Gaussian variance and not the standard deviation.
halved <- utils::packageVersion("glmmTMB") < "1.1.9"
for (family in names(cases)) {
  formula <- grouped(cases[[family]][[1L]])
  signs <- c(1, 1, if (family == "gaussian" && halved) 1 / 2 else 1)
  beside_glmmtmb(formula, family, cases[[family]][[2L]])
  beside_glmmtmb(formula, family, cases[[family]][[2L]], dispformula = ~z, signs = signs)
}
hurdles <- list(
  delta_gamma = list(quote(catch), glmmTMB::ziGamma("log")),
  hurdle_poisson = list(quote(patchy), glmmTMB::truncated_poisson()),
  hurdle_negative_binomial = list(quote(patchy), glmmTMB::truncated_nbinom2())
)
for (family in names(hurdles)) {
  case <- hurdles[[family]]
  formula <- grouped(case[[1L]])
  beside_glmmtmb(formula, family, case[[2L]], ziformula = ~ z + (1 | g), signs = c(1, -1, 1))
}
counts <- glmmTMB::nbinom2()
beside_glmmtmb(patchy ~ x, "negative_binomial", counts, ziformula = ~z, dispformula = ~z)
beside_glmmtmb(patchy ~ x + (1 | g), "negative_binomial", counts, ziformula = ~z)
cat("glmmTMB integrates the groups of both formulas out together, and we in turns:\n")
beside_glmmtmb(patchy ~ x + (1 | g), "negative_binomial", counts, ziformula = ~ z + (1 | g))
cat("\n")

for (link in c("logit", "probit")) {
  family <- ordinal_likelihood(link = link)
  ours <- latentgp(grade ~ x + (1 | g), d, family, reml = FALSE, method = "laplace")
  peer <- ordinal::clmm(grade ~ x + (1 | g), d, link = link)
  error <- sqrt(vcov(peer)["x", "x"])
  report(paste("ordinal", link), ours, peer, coef(ours)[["x"]], coef(peer)[["x"]], error)
}
for (family in c("weibull", "lognormal", "gaussian")) {
  ours <- latentgp(time ~ x, d, family)
  peer <- survival::survreg(time ~ x, d, dist = family)
  report(paste("censored", family), ours, peer, coef(ours), coef(peer), sqrt(diag(vcov(peer)))[1:2])
}

grid <- expand.grid(
  power = c(1.01, 1.1, 1.5, 1.9, 1.99), y = 10^c(-6, 0, 2, 4, 7), dispersion = c(0.2, 3, 80)
)
errors <- do.call(mapply, c(grid, FUN = function(power, y, dispersion) {
  shape <- (2 - power) / (power - 1)
  rate <- y^(2 - power) / (dispersion * (2 - power))
  jumps <- seq(max(1, round(rate - 12 * sqrt(rate))), rate + 12 * sqrt(rate) + 50)
  logs <- stats::dpois(jumps, rate, log = TRUE) +
    stats::dgamma(y, jumps * shape, rate * shape / y, log = TRUE)
  evaluate_likelihood(tweedie_likelihood(power, dispersion), y, log(y))$log_density -
    max(logs) - log(sum(exp(logs - max(logs))))
}))
cat(sprintf("\nLargest error of %d Tweedie log densities: %.1e\n\n", nrow(grid), max(abs(errors))))

hetgp_scores <- function(train, test) {
  peer <- suppressMessages(
    hetGP::mleHetGP(matrix(train$x), train$y, covtype = "Matern5_2", settings = list(trace = -1))
  )
  new <- stats::predict(peer, matrix(test$x))
  stats::dnorm(test$y, new$mean, sqrt(new$sd2 + new$nugs), log = TRUE)
}
has_hetgp <- requireNamespace("hetGP", quietly = TRUE)

# The first deal takes every tenth row, and the others are random.
crash <- data.frame(x = MASS::mcycle$times, y = MASS::mcycle$accel)
tenths <- rep_len(1:10, nrow(crash))
deals <- c(list(tenths), replicate(5L, sample(tenths), simplify = FALSE))
report_scores <- function(label, score) {
  scores <- vapply(deals, score, 0)
  cat(sprintf("mcycle, %-8s mean %.3f of", label, mean(scores)), sprintf("%.3f", scores), "\n")
}
for (dispformula in c(~1, ~ gp(x))) {
  fit <- latentgp(y ~ gp(x), crash, dispformula = dispformula)
  report_scores(deparse(dispformula), function(fold) gp_cross_validate(fit, fold)$summary[1L, 1L])
}
if (has_hetgp) {
  report_scores("hetGP", function(fold) {
    mean(unlist(lapply(1:10, function(k) hetgp_scores(crash[fold != k, ], crash[fold == k, ]))))
  })
}

# The mean and the noise of Goldberg, Williams and Bishop (1998), of Yuan and Wahba (2004), and of
# Williams (1996). Each is fitted eight times to 120 rows, and scored on 400 more.
truths <- list(
  goldberg = function(x) list(2 * sin(2 * pi * x), 0.5 + x),
  yuan = function(x) list(2 * (exp(-30 * (x - 0.25)^2) + sin(pi * x^2)) - 2, exp(sin(2 * pi * x))),
  williams = function(x) {
    list(sin(2.5 * pi * x) * sin(1.5 * pi * x), 0.01 + (1 - sin(2.5 * pi * x))^2 / 4)
  }
)
set.seed(2)
for (name in names(truths)) {
  scores <- replicate(8L, {
    rows <- data.frame(x = stats::runif(520L))
    rows$y <- do.call(stats::rnorm, c(520L, truths[[name]](rows$x)))
    train <- rows[1:120, ]
    test <- rows[-(1:120), ]
    ours <- gp_holdout_scores(latentgp(y ~ gp(x), train, dispformula = ~ gp(x)), test)
    c(ours$summary[["log_score"]], if (has_hetgp) mean(hetgp_scores(train, test)) else NA)
  })
  cat(sprintf("%-8s ours %.3f, hetGP %.3f\n", name, mean(scores[1L, ]), mean(scores[2L, ])))
}
