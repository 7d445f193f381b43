# Milliseconds for every kind of call, on several kinds of model and sizes of data, to show whatever
# is out of proportion to its arithmetic. Models have 100, 1,000 and 10,000 rows unless sizes are
# given; the largest are sparse. Predictions and draws are at as many rows.
#
#   Rscript inst/benchmarks/breadth.R [rows...] [--models=REGEX] [--cpu]
#
# With --cpu the times are the process's own, which suits one thread on a busy machine.

library(latentgp)
options(latentgp.cache_limit = 0) # so that no timed call gains from the one before
grDevices::pdf(NULL)
options(width = 160)

simulate_data <- function(n) {
  d <- as.data.frame(matrix(stats::runif(6 * n), n, dimnames = list(NULL, c(letters[1:5], "g"))))
  d$soil <- factor(sample(30, n, replace = TRUE), 1:30)
  observer <- sample(n / 10, n, replace = TRUE)
  f <- sin(7 * d$a) * cos(5 * d$b) + 0.5 * sin(8 * pi * d$c) + d$d + sin(as.numeric(d$soil)) / 3
  side <- round(sqrt(n / 2))
  area <- floor(d$a * side) + side * floor(d$b * side) + 1
  event <- stats::rweibull(n, 1.5, exp(f))
  spread <- exp(2 * d$c - 2)
  transform(d,
    area = area, year = sample(8, n, replace = TRUE),
    relative = sample(100, n, replace = TRUE), amount = stats::rgamma(n, 3, 3 / exp(f)),
    catch = stats::rgamma(n, stats::rpois(n, exp(f / 2 - 0.5)) * 2, 2 / exp(f / 2)),
    share = stats::rbeta(n, 10 * stats::plogis(f), 10 * stats::plogis(-f)),
    hits = stats::rbinom(n, 12, stats::plogis(f - 1 + stats::rnorm(n) / 2)),
    grade = cut(2 * f + stats::rlogis(n), c(-Inf, 0, 1, 2, Inf), ordered_result = TRUE),
    time = pmin(event, 3), died = event < 3, uneven = f + stats::rnorm(n, sd = spread),
    y = f + stats::rnorm(n, sd = 0.3), robust = f + 0.3 * stats::rt(n, 3),
    yes = stats::rbinom(n, 1, stats::plogis(2 * f)), large = stats::rpois(n, 1e4 * exp(f)),
    scored = f + sin(observer) / 2 + stats::rnorm(n, sd = 0.3), observer = factor(observer),
    patchy = stats::rbinom(n, 1, 0.7) * stats::rpois(n, 5 * exp(f)),
    count = stats::rnbinom(n, size = 5, mu = 20 * exp(f)), class = cut(f + stats::rnorm(n) / 3, 4)
  )
}

models <- list(
  gaussian = list(y ~ d + gp(a, b), "gaussian"),
  ard = list(y ~ gp(a, b, c, d, e, g, ard = TRUE), "gaussian"),
  composite = list(y ~ d + gp(a, b) + gp(c, period = 0.25) + (1 | soil), "gaussian"),
  groups = list(scored ~ d + gp(a, b) + (1 | observer), "gaussian"),
  coefficients = list(count ~ d + soil + gp(a, b), "poisson"),
  large_counts = list(large ~ d + gp(a, b), "poisson"),
  overdispersed = list(count ~ d + gp(a, b), "negative_binomial"),
  zero_inflated = list(patchy ~ d + gp(a, b), "zero_inflated_poisson"),
  binary = list(yes ~ d + gp(a, b), "binomial"),
  student = list(robust ~ d + gp(a, b), "student_t"),
  softmax = list(class ~ gp(a, b), "categorical"),
  smooths = list(y ~ gp(a) + gp(b) + gp(c) + gp(d), "gaussian"),
  slopes = list(scored ~ d + (d | observer) + (1 | soil), "gaussian"),
  areas = list(count ~ d + areal(area, graph), "poisson"),
  relatives = list(y ~ d + gp(c) + gp(relative, covariance = kinship), "gaussian"),
  space_time = list(y ~ d + gp(a, b, time = year, dynamics = "ar1"), "gaussian"),
  anisotropy = list(y ~ d + gp(a, b, anisotropy = TRUE), "gaussian"),
  season = list(y ~ d + gp(c) * gp(c, period = 0.25), "gaussian"),
  gamma = list(amount ~ d + gp(a, b), "gamma"),
  lognormal = list(amount ~ d + gp(a, b), "lognormal"),
  tweedie = list(catch ~ d + gp(a, b), "tweedie"),
  delta_gamma = list(catch ~ d + gp(a, b), "delta_gamma"),
  hurdle = list(patchy ~ d + gp(a, b), "hurdle_negative_binomial"),
  beta = list(share ~ d + gp(a, b), "beta"),
  beta_binomial = list(cbind(hits, 12 - hits) ~ d + gp(a, b), "beta_binomial"),
  ordinal = list(grade ~ d + gp(a, b), "ordinal"),
  weibull = list(survival::Surv(time, died) ~ d + gp(a, b), "weibull"),
  dispersion = list(uneven ~ d + gp(a, b), "gaussian", dispformula = ~ gp(c)),
  zeros = list(patchy ~ d + gp(a, b), "poisson", ziformula = ~ gp(c))
)

kinship <- 0.9^abs(outer(1:100, 1:100, "-"))
dimnames(kinship) <- list(1:100, 1:100)

lattice <- function(side) {
  cells <- matrix(seq_len(side^2), side)
  from <- c(cells[-1L, ], cells[, -1L])
  to <- c(cells[-side, ], cells[, -side])
  Matrix::sparseMatrix(c(from, to), c(to, from), x = 1)
}

# The same model through the matrix interface, at the parameters that were learned.
matrix_fit <- function(gp) {
  shared <- gp[c("x", "y", "kernel", "mean", "approximation")]
  if (inherits(gp, "gaussianprocesses_model")) {
    return(do.call(fit_gp, c(shared, gp["noise_variance"])))
  }
  do.call(fit_latent_gp, c(shared, gp[c("likelihood", "method")]))
}

model_calls <- alist(
  matrix_fit = matrix_fit(gp),
  print = utils::capture.output(print(fit), print(gp)), summary = summary(fit),
  extractors = list(
    coef(fit), vcov(fit), AIC(fit), fitted(fit), residuals(fit), model.matrix(fit), glance(fit)
  ),
  degrees = list(deviance(fit), df.residual(fit)),
  tidy = tidy(fit), augment = augment(fit), confint = confint(fit),
  loo_residuals = residuals(fit, "quantile"), simulate = simulate(fit, 10),
  predict = predict(fit, new), predict_se = predict(fit, new, se.fit = TRUE),
  predict_interval = predict(fit, new, type = "response", interval = "prediction"),
  predict_terms = predict(fit, new, type = "terms"), predict_one = predict(fit, new[1, ]),
  plot = plot(fit), matrix_predict = predict(gp), gradient = log_marginal_likelihood_gradient(gp),
  matrix_methods = list(summary(gp), coef(gp), vcov(gp), logLik(gp), fitted(gp), residuals(gp)),
  matrix_plot = plot(gp), calibration = gp_calibration_diagnostics(gp),
  uncertainty = gp_hyperparameter_uncertainty(gp), loo = gp_loo_scores(gp),
  holdout = gp_holdout_scores(gp, gp$x, gp$y), diagnostics = gp_diagnostics(gp),
  draws = sample_gp_posterior(gp, gp$x, 100, type = "observation"),
  formula_draws = sample_gp_posterior(fit, new, 100), totals = gp_aggregate(fit, new, ~year),
  derivative = predict(fit, new, deriv = "d", se.fit = TRUE), shares = gp_variance_shares(fit),
  effects = list(nlme::ranef(fit), nlme::VarCorr(fit)), leverage = hatvalues(fit),
  formula_loo = loo_gp(fit), frozen = update(fit, data = rbind(d, new[1:10, ]), refit = FALSE)
)

# These refit the model many times, so they are timed on the smaller sizes only.
refitting_calls <- alist(
  cross_validate = gp_cross_validate(fit), drop1 = drop1(fit),
  profile = gp_profile_likelihood(gp, names(gp$optimization$optimized_parameters)[2])
)

free_calls <- alist(
  constructors = list(kernel + linear_kernel(), linear_mean(), poisson_likelihood()),
  evaluate_kernel = evaluate_kernel(kernel, x, few),
  kernel_matrix = kernel_rbf(x, few), parameters = kernel_parameters(kernel, flatten = TRUE),
  kernel_gradient = kernel_gradient(kernel, x, few),
  kernel_diagonal = kernel_diagonal(kernel, x),
  prior_draws = sample_gp_prior(few, kernel, n_draws = 100),
  evaluate_mean = evaluate_mean(linear_mean(1:3), x),
  spectral_start = initialize_spectral_mixture(d$c, d$y),
  evaluate_likelihood = evaluate_likelihood(poisson_likelihood(), d$count, d$y),
  predictive = likelihood_predictive(poisson_likelihood(), d$y + 3, d$a, d$count),
  scores = gp_scores(d$y, d$robust, d$a), class_scores = gp_classification_scores(d$yes, d$a),
  count_scores = gp_count_scores(d$count, d$y + 3, d$a)
)

clock <- function() {
  if ("--cpu" %in% commandArgs()) sum(proc.time()[1:2]) else as.numeric(Sys.time())
}

# NA where the package refuses the call for this kind of model.
milliseconds <- function(call, place) {
  began <- clock()
  tryCatch(
    {
      suppressWarnings(eval(call, place))
      signif(1000 * (clock() - began), 2)
    },
    gaussianprocesses_validation_error = function(error) NA
  )
}

time_model <- function(model, d) {
  place <- list2env(list(d = d, new = simulate_data(nrow(d))))
  fitting <- as.call(c(quote(latentgp), model[1L], quote(d), model[-1L]))
  times <- c(fit = milliseconds(call("<-", quote(fit), fitting), place))
  place$gp <- place$fit[["gp"]]
  calls <- c(model_calls, if (nrow(d) <= 1000) refitting_calls)
  # A hurdle model is no single model of the matrix interface.
  possible <- !is.null(place$gp) | !vapply(calls, function(call) "gp" %in% all.vars(call), NA)
  c(times, ifelse(possible, vapply(replace(calls, !possible, 0), milliseconds, 0, place), NA))
}

arguments <- commandArgs(trailingOnly = TRUE)
pattern <- c(sub("--models=", "", grep("^--models=", arguments, value = TRUE)), "")[1]
sizes <- as.integer(grep("^[0-9]+$", arguments, value = TRUE))
set.seed(1)
for (n in if (length(sizes) > 0) sizes else c(100, 1000, 10000)) {
  d <- simulate_data(n)
  chosen <- grepl(pattern, names(models)) & (n <= 3000 | names(models) != "softmax")
  cat("\n", n, "rows\n")
  graph <- lattice(round(sqrt(n / 2)))
  print(sapply(models[chosen], time_model, d))
  x <- as.matrix(d[c("a", "b")])
  place <- list(d = d, x = x, few = utils::head(x, 1000), kernel = matern32_kernel(1, 0.2))
  print(vapply(free_calls, milliseconds, 0, place))
}
