# `survey()` with a factor.
soil_survey <- function() {
  cbind(survey(), soil = gl(3, 1, 24, c("clay", "loam", "sand")))
}

# `esoph` with the size of each group, and whether it has any cases.
cancer_groups <- function() {
  d <- datasets::esoph
  cbind(d, total = d$ncases + d$ncontrols, any = factor(d$ncases > 0, labels = c("no", "yes")))
}

# `latentgp()` without its warnings about bounds, which data this small often reach.
quiet_fit <- function(...) {
  call <- sys.call()
  call[[1L]] <- quote(latentgp)
  suppressWarnings(eval(call, parent.frame()), classes = "gaussianprocesses_bound_warning")
}

# Readings from eight plots, with a curve in `x`, a slope in `z` and an effect of the plot.
plot_readings <- function(n = 80L) {
  with_seed(1, {
    d <- data.frame(x = stats::runif(n), z = stats::rnorm(n), plot = gl(8, 1, n, letters[1:8]))
    d$f <- sin(7 * d$x) + d$z / 2 + stats::rnorm(8)[d$plot]
    d$y <- d$f + stats::rnorm(n) / 4
    d$count <- stats::rpois(n, exp(1 + d$f))
    d$class <- cut(d$f + stats::rnorm(n), c(-Inf, -0.3, 0.7, Inf), c("low", "mid", "high"))
    d
  })
}

# Each of a fit's standard deviations and ranges, named as in `confint()`.
parameter_estimates <- function(fit) {
  table <- summary(fit)$parameters
  stats::setNames(table$estimate, paste(table$term, table$parameter))
}
