# The cells of the coverage study. Each has a covariate `w` without effect, whose test is counted.

# For each family: the `intercept`, a `draw` of responses, the `link` of their mean, and the
# family that each package is given.
study_families <- list(
  gaussian = list(intercept = 0, link = identity, draw = function(f) f + stats::rnorm(length(f))),
  poisson = list(intercept = 0.5, link = log, draw = function(f) stats::rpois(length(f), exp(f))),
  binomial = list(
    intercept = 0, link = stats::qlogis,
    draw = function(f) stats::rbinom(length(f), 1L, stats::plogis(f))
  ),
  negative_binomial = list(
    intercept = 1.5, link = log, draw = function(f) stats::rnbinom(length(f), 2, mu = exp(f)),
    mgcv = quote(mgcv::nb()), glmmTMB = quote(glmmTMB::nbinom2())
  ),
  gamma = list(
    intercept = 0, link = log, draw = function(f) stats::rgamma(length(f), 2, 2 / exp(f)),
    mgcv = quote(stats::Gamma("log")), glmmTMB = quote(stats::Gamma("log"))
  ),
  student_t = list(
    intercept = 0, link = identity, draw = function(f) f + stats::rt(length(f), 4),
    mgcv = quote(mgcv::scat()), glmmTMB = NA
  ),
  tweedie = list(
    intercept = 0.5, link = log, mgcv = quote(mgcv::tw()), glmmTMB = quote(glmmTMB::tweedie()),
    draw = function(f) stats::rgamma(length(f), stats::rpois(length(f), exp(f / 2))) * exp(f / 2)
  ),
  beta = list(
    intercept = -0.5, link = stats::qlogis,
    draw = function(f) stats::rbeta(length(f), 8 * stats::plogis(f), 8 * stats::plogis(-f)),
    mgcv = quote(mgcv::betar()), glmmTMB = quote(glmmTMB::beta_family())
  ),
  beta_binomial = list(
    intercept = -0.5, link = stats::qlogis, mgcv = NA, glmmTMB = quote(glmmTMB::betabinomial()),
    draw = function(f) {
      successes <- stats::rbinom(length(f), 20L, study_families$beta$draw(f))
      cbind(successes, 20L - successes)
    }
  ),
  ordinal = list(
    intercept = 1, link = identity, mgcv = NA, glmmTMB = NA,
    draw = function(f) findInterval(f + stats::rlogis(length(f)), c(0, 1, 2.5))
  ),
  lognormal = list(
    intercept = 0, link = log, draw = function(f) stats::rlnorm(length(f), f, 0.7),
    mgcv = NA, glmmTMB = NA
  ),
  # About a third of the lifetimes outlast the study.
  weibull = list(
    intercept = 0, link = log, mgcv = NA, glmmTMB = NA,
    draw = function(f) {
      life <- stats::rweibull(length(f), 1.5, exp(f))
      cbind(pmin(life, 1.2), ifelse(life < 1.2, life, Inf))
    }
  ),
  zero_inflated_poisson = list(
    intercept = 1.5, link = function(mean) log(mean / 0.7),
    draw = function(f) stats::rpois(length(f), exp(f)) * stats::rbinom(length(f), 1L, 0.7),
    mgcv = NA, glmmTMB = NA
  )
)

# Models of several parts. Each has its `family`, and names the `formula` that has the mean's
# term too. Its true predictor is a `level` plus a second effect, of the same kind and size.
# `log_mean` gives that of the responses that are not extra zeros, from their latent value.
several_parts <- function(family, formula, level, draw, intercept = 0, log_mean = identity) {
  list(
    family = family, formula = formula, level = level, draw = draw, intercept = intercept,
    log_mean = log_mean, link = log, mgcv = NA, glmmTMB = NA
  )
}
# A negative binomial of infinite size is a Poisson.
zero_chance <- function(f, size) stats::dnbinom(0, size, mu = exp(f))
positive_counts <- function(size) {
  function(f) stats::qnbinom(stats::runif(length(f), zero_chance(f, size), 1), size, mu = exp(f))
}
count_hurdle <- function(family, size) {
  log_mean <- function(f) f - log1p(-zero_chance(f, size))
  several_parts(family, "ziformula", -0.7, with_zeros(positive_counts(size)), 1, log_mean)
}
with_zeros <- function(draw) {
  function(f, odds) draw(f) * stats::rbinom(length(f), 1L, stats::plogis(-odds))
}
study_families <- c(study_families, list(
  varying_gaussian = several_parts(
    "gaussian", "dispformula", 0, function(f, g) f + exp(g) * stats::rnorm(length(f))
  ),
  varying_negative_binomial = several_parts(
    "negative_binomial", "dispformula", 1,
    function(f, g) stats::rnbinom(length(f), exp(g), mu = exp(f)), 2
  ),
  varying_gamma = several_parts(
    "gamma", "dispformula", 1, function(f, g) stats::rgamma(length(f), exp(g), exp(g - f))
  ),
  varying_zeros = several_parts(
    "poisson", "ziformula", -0.7, with_zeros(study_families$poisson$draw), 1.5
  ),
  delta_gamma = several_parts(
    "delta_gamma", "ziformula", -0.7, with_zeros(study_families$gamma$draw)
  ),
  delta_lognormal = several_parts(
    "delta_lognormal", "ziformula", -0.7, with_zeros(study_families$lognormal$draw),
    log_mean = function(f) f + 0.7^2 / 2
  ),
  hurdle_poisson = count_hurdle("hurdle_poisson", Inf),
  hurdle_negative_binomial = count_hurdle("hurdle_negative_binomial", 2)
))
study_families$truncated_poisson <- list(
  intercept = 0.5, link = log, mgcv = NA, glmmTMB = NA,
  draw = function(f) stats::qpois(stats::runif(length(f), exp(-exp(f)), 1), exp(f))
)
study_families$truncated_negative_binomial <- list(
  intercept = 1.5, link = log, mgcv = NA, glmmTMB = NA, draw = positive_counts(2)
)
# About a third of the concentrations are below the limit of detection.
study_families$censored_lognormal <- list(
  family = "lognormal", intercept = 0, link = log, mgcv = NA, glmmTMB = NA,
  draw = function(f) {
    y <- study_families$lognormal$draw(f)
    cbind(ifelse(y > 0.65, y, 0), pmax(y, 0.65))
  }
)
study_families$censored_gaussian <- list(
  intercept = 0.5, link = identity, mgcv = NA, glmmTMB = NA,
  draw = function(f) {
    y <- f + stats::rnorm(length(f))
    cbind(ifelse(y > 0, y, -Inf), pmax(y, 0))
  }
)

# A draw from a Matern field of variance 1, as a function of a matrix of points.
matern_field <- function(inputs, smoothness, range, waves = 600L) {
  stretch <- sqrt(stats::rchisq(waves, 2 * smoothness) / (2 * smoothness)) * range
  frequencies <- matrix(stats::rnorm(inputs * waves), inputs) / rep(stretch, each = inputs)
  phases <- stats::runif(waves, 0, 2 * pi)
  function(x) sqrt(2 / waves) * rowSums(cos(x %*% frequencies + rep(phases, each = nrow(x))))
}

# Each makes a function of size about 1. Only the first is the default kernel's.
study_truths <- list(
  matern = function(inputs) matern_field(inputs, 1.5, 0.2),
  rough = function(inputs) matern_field(inputs, 0.5, 0.3),
  sine = function(inputs) function(x) sqrt(2) * sin(2 * pi * rowSums(x) / inputs),
  bump = function(inputs) function(x) 3 * exp(-rowSums((x - 0.4)^2) / (0.02 * inputs)),
  trend = function(inputs) function(x) sqrt(12 / inputs) * rowSums(x - 0.5)
)

# `inputs` is 0 for random intercepts, of which `truth` is the number; `w` then treats whole groups.
study_cells <- utils::read.table(header = TRUE, colClasses = c(truth = "character"), text = "
  family                 rows inputs truth    sd
  gaussian                 15      1 matern  2
  gaussian                 15      1 matern  0
  gaussian                 30      1 matern  0.5
  gaussian                 30      1 matern  2
  gaussian                 30      2 matern  2
  gaussian                 50      1 sine    1
  gaussian                 50      1 trend   1
  gaussian                100      1 bump    1
  gaussian                100      1 rough   1
  gaussian                100      2 matern  0
  gaussian                100      2 matern  0.5
  gaussian                300      2 sine    1
  gaussian               1000      2 matern  1
  gaussian               3000      1 matern  0.5
  gaussian                 24      0 6       1
  gaussian                100      0 20      0.3
  poisson                  15      1 matern  1
  poisson                  30      1 matern  0.4
  poisson                  50      1 sine    1
  poisson                 100      1 matern  0
  poisson                 100      2 matern  1
  poisson                 300      1 bump    0.5
  poisson                 300      2 rough   0.7
  poisson                3000      2 matern  0.7
  poisson                  48      0 6       0.6
  poisson                 300      0 100     1
  binomial                 30      1 matern  2
  binomial                 50      1 matern  0
  binomial                100      1 sine    1.5
  binomial                100      2 matern  0.7
  binomial                100      2 matern  2
  binomial                300      1 matern  0.7
  binomial                300      2 trend   1
  binomial               1000      2 matern  2
  binomial               3000      1 rough   1
  binomial                120      0 8       1
  binomial               1000      0 250     1.5
  negative_binomial        30      1 matern  1
  negative_binomial       100      2 matern  0.4
  negative_binomial       300      1 sine    1
  negative_binomial        80      0 10      0.6
  gamma                    30      1 matern  0.4
  gamma                   100      2 bump    0.7
  gamma                    60      0 12      0.5
  student_t               100      1 matern  1
  tweedie                 100      1 matern  0.7
  beta                     60      1 matern  0.7
  beta_binomial            80      0 10      0.6
  ordinal                 100      1 matern  1.5
  lognormal                60      1 matern  0.7
  weibull                 100      1 matern  0.7
  zero_inflated_poisson   100      1 matern  0.5
  zero_inflated_poisson   300      2 sine    0.5
  truncated_poisson       100      1 matern  0.7
  truncated_negative_binomial 100  1 matern  0.7
  censored_gaussian       100      1 matern  1
  censored_lognormal      100      1 matern  0.7
  weibull                 100      0 20      0.6
  varying_gaussian         40      1 matern  0.7
  varying_gaussian        100      1 matern  0.7
  varying_gaussian        100      1 matern  0
  varying_gaussian        300      2 matern  0.7
  varying_gaussian        120      0 20      0.5
  varying_negative_binomial 200    1 matern  0.7
  varying_gamma           100      1 matern  0.7
  varying_zeros           200      1 matern  0.7
  varying_zeros           300      0 20      0.7
  delta_gamma             200      1 matern  0.7
  delta_lognormal         100      1 matern  0.7
  hurdle_poisson          100      1 matern  0.7
  hurdle_negative_binomial 100     0 10      0.6
")
rownames(study_cells) <- do.call(paste, c(study_cells, sep = "-"))

# The `data` of one simulation, 50 `new` rows, and the `truth` there on the scale of the link.
simulate_cell <- function(cell) {
  count <- cell$rows + 50L
  if (cell$inputs == 0L) {
    groups <- as.integer(cell$truth)
    g <- rep_len(seq_len(groups), count)
    rows <- data.frame(g = factor(g), w = g %% 2L)
    effect <- function() stats::rnorm(groups)[g]
  } else {
    x <- matrix(stats::runif(count * cell$inputs), count)
    rows <- data.frame(x = x[, 1L], z = x[, cell$inputs], w = stats::rnorm(count))
    effect <- function() study_truths[[cell$truth]](cell$inputs)(x)
  }
  family <- study_families[[cell$family]]
  truth <- family$intercept + cell$sd * effect()
  if (is.null(family$formula)) {
    rows$y <- family$draw(truth)
  } else {
    rows$part <- family$level + cell$sd * effect()
    rows$y <- family$draw(truth, rows$part)
    if (family$formula == "ziformula") {
      truth <- family$log_mean(truth) + stats::plogis(-rows$part, log.p = TRUE)
    }
  }
  fitted <- seq_len(cell$rows)
  list(data = rows[fitted, ], new = rows[-fitted, ], truth = truth[-fitted])
}
