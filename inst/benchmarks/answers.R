# Usage: Rscript answers.R [updates] [repeats] [cod] [co2]
# Times frozen updates and repeated predictions in CPU seconds; compares the cod index with
# sdmTMB's, and forecasts of co2 with those of forecast::stlf(). The last two need those packages.

library(latentgp)
wanted <- commandArgs(trailingOnly = TRUE)
if (length(wanted) == 0L) wanted <- c("updates", "repeats", "cod", "co2")

seconds <- function(code) {
  sum(system.time(code)[1:2])
}

field_data <- function(n) {
  set.seed(1)
  d <- data.frame(x = runif(n), y = runif(n), g = sample(n / 10, n, TRUE))
  d$f <- sin(20 * d$x) * cos(15 * d$y) + rnorm(n / 10, 0, 0.3)[d$g]
  cbind(d, z = rnorm(n, d$f, 0.5), count = rpois(n, exp(d$f)))
}

updates <- function() {
  cases <- list(
    list(z ~ gp(x, y), "gaussian", 500L), list(z ~ gp(x, y), "gaussian", 20000L),
    list(count ~ gp(x, y), "poisson", 20000L), list(z ~ gp(x, y) + (1 | g), "gaussian", 10000L)
  )
  for (case in cases) {
    d <- field_data(case[[3L]])
    early <- latentgp(case[[1L]], d[seq_len(0.9 * nrow(d)), ], case[[2L]])
    cat(sprintf(
      "%-24s %-8s %5d rows: fresh %.2f s, refit %.2f s, frozen %.3f s\n", deparse(case[[1L]]),
      case[[2L]], nrow(d), seconds(latentgp(case[[1L]], d, case[[2L]])),
      seconds(update(early, data = d)), seconds(update(early, data = d, refit = FALSE))
    ))
  }
}

repeats <- function() {
  for (case in list(list(z ~ gp(x, y), 100000L), list(z ~ gp(x, y) + (1 | g), 10000L))) {
    d <- field_data(case[[2L]])
    fit <- latentgp(case[[1L]], d)
    one_row <- function(i) predict(fit, replace(d[i, ], "x", 0.5), se.fit = TRUE)
    cat(sprintf(
      "%-24s %6d rows: one row with its error %.2f s at first, then %.3f s\n", deparse(case[[1L]]),
      nrow(d), seconds(one_row(1L)), seconds(lapply(2:51, one_row)) / 50
    ))
  }
}

cod <- function() {
  hauls <- as.data.frame(sdmTMB::pcod)
  grid <- merge(sdmTMB::qcs_grid, data.frame(year = unique(hauls$year)))
  linear <- density ~ 0 + factor(year) + depth_scaled + depth_scaled2
  mesh <- sdmTMB::make_mesh(hauls, c("X", "Y"), cutoff = 10)
  peer <- sdmTMB::sdmTMB(linear, hauls, mesh, time = "year", family = sdmTMB::tweedie())
  time <- seconds(theirs <- sdmTMB::get_index(peer, newdata = grid, area = 4, bias_correct = TRUE))
  cat(sprintf("sdmTMB's index: %.1f s\n", time))
  for (family in c("tweedie", "delta_gamma")) {
    fit <- latentgp(update(linear, . ~ . + gp(X, Y) + gp(X, Y, time = year)), hauls, family)
    time <- seconds(ours <- gp_aggregate(fit, grid, ~year, 4, seed = 1))
    cat(sprintf("Ours, %s: %.1f s\n", family, time))
    print(digits = 2L, data.frame(
      year = ours$year,
      hauls = tapply(hauls$density, hauls$year, mean) * 4 * nrow(sdmTMB::qcs_grid),
      theirs = theirs$est, their_cv = theirs$se, ours = ours$estimate,
      our_cv = ours$std.error / ours$estimate, gap = log(ours$estimate / theirs$est) / theirs$se
    ), row.names = FALSE)
  }
}

co2 <- function() {
  series <- datasets::co2
  d <- data.frame(t = c(time(series)), ppm = c(series))
  formulas <- c(ppm ~ gp(t) + gp(t) * gp(t, period = 1), ppm ~ gp(t) + gp(t, period = 1))
  errors <- vapply(seq(1974, 1992, 2), function(origin) {
    ahead <- d[d$t > origin - 0.01, ][1:60, ]
    ours <- lapply(formulas, function(formula) {
      predict(suppressWarnings(latentgp(formula, d[d$t < origin - 0.01, ])), ahead)
    })
    theirs <- c(forecast::stlf(window(series, end = c(origin - 1, 12)), h = 60)$mean)
    vapply(c(ours, list(theirs)), function(forecast) mean((forecast - ahead$ppm)^2), 0)
  }, numeric(3L))
  names <- c(vapply(formulas, deparse, ""), "forecast::stlf()")
  cat(
    sprintf("%-42s five years ahead, from ten origins: RMSE %.2f\n", names, sqrt(rowMeans(errors))),
    sep = ""
  )
}

for (name in wanted) list(updates = updates, repeats = repeats, cod = cod, co2 = co2)[[name]]()
