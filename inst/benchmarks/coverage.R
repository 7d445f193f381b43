# Usage: Rscript coverage.R [package...] [--cells=REGEX] [--first-seed=N] [--runs=N] [--keep=FOLDER]
# How often 95% intervals for the mean cover it at new points, how good they are, and how often a
# true null is rejected at 5%. The packages are latentgp, mgcv and glmmTMB, which fits only groups.
# Cells of up to 100 rows get `runs` simulations, and larger ones a half or a third as many.
# Seeds below 10,000 were used to choose the priors, so publish only later ones.
# With --keep, each result is saved, and read again by later runs, under its package and version.

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
for (file in c("command-line.R", "coverage-cells.R")) source(file.path(here, file))

peer_family <- function(cell, package) {
  family <- study_families[[cell$family]][[package]]
  if (is.null(family)) cell$family else eval(family)
}

wald_interval <- function(prediction) {
  c(prediction$fit) + outer(c(prediction$se.fit), c(0, -1, 1) * stats::qnorm(0.975))
}

# As a fitter below, with the coverage of the second `part`'s predictor and of `new` responses.
fit_parts <- function(family, formula, data, new) {
  arguments <- stats::setNames(list(stats::update(formula, NULL ~ . - w)), family$formula)
  fit <- do.call(latentgp::latentgp, c(list(formula, data, family$family), arguments))
  ends <- function(type, interval = "confidence") predict(fit, new, type, interval = interval)
  covered <- function(ends, truth) mean(ends[, 2L] <= truth & truth <= ends[, 3L])
  zeros <- family$formula == "ziformula"
  tests <- generics::tidy(fit)
  list(
    interval = if (zeros) log(ends("response")) else ends("link"),
    p = tests$p.value[tests$term == "w"],
    part = covered(if (zeros) ends("zlink") else log(ends("disp")), new$part),
    new = covered(ends("response", "prediction"), new$y)
  )
}

# Each gives the `interval` (estimate, lower, upper) on the scale of the link, and the `p` of `w`.
fitters <- list(
  latentgp = function(cell, data, new) {
    formula <- list(y ~ w + (1 | g), y ~ w + gp(x), y ~ w + gp(x, z))[[1L + cell$inputs]]
    if (!is.null(study_families[[cell$family]]$formula)) {
      return(fit_parts(study_families[[cell$family]], formula, data, new))
    }
    family <- c(study_families[[cell$family]]$family, cell$family)[1L]
    fit <- latentgp::latentgp(formula, data, family)
    # Only on the scale of the response does the share of extra zeros count.
    type <- if (startsWith(cell$family, "zero")) "response" else "link"
    interval <- stats::predict(fit, new, type, interval = "confidence")
    if (type == "response") interval <- study_families[[cell$family]]$link(interval)
    list(interval = interval, p = summary(fit)$coefficients["w", 4L])
  },
  mgcv = function(cell, data, new) {
    library(mgcv) # its Tweedie family needs that
    size <- min(c(0, 20, 60)[1L + cell$inputs], cell$rows %/% 2L)
    formula <- list(
      y ~ w + s(g, bs = "re"), y ~ w + s(x, k = size), y ~ w + s(x, z, k = size)
    )[[1L + cell$inputs]]
    fit <- mgcv::gam(formula, peer_family(cell, "mgcv"), data, method = "REML")
    list(
      interval = wald_interval(stats::predict(fit, new, se.fit = TRUE)), p = summary(fit)$p.pv[2L]
    )
  },
  glmmTMB = function(cell, data, new) {
    fit <- glmmTMB::glmmTMB(y ~ w + (1 | g), data, peer_family(cell, "glmmTMB"))
    list(
      interval = wald_interval(stats::predict(fit, new, se.fit = TRUE)),
      p = summary(fit)$coefficients$cond["w", 4L]
    )
  }
)

# `score` is the interval score of Gneiting and Raftery (2007): lower is better.
run_once <- function(seed, cell, package) {
  set.seed(seed)
  case <- simulate_cell(cell)
  started <- proc.time()[["user.self"]]
  found <- tryCatch(
    suppressWarnings(fitters[[package]](cell, case$data, case$new)),
    error = function(error) list(interval = matrix(NA_real_, 1L, 3L), p = NA_real_)
  )
  ends <- found$interval
  missed <- pmax(ends[, 2L] - case$truth, case$truth - ends[, 3L], 0)
  c(
    covered = mean(missed == 0), rejected = unname(found$p) < 0.05,
    score = mean(ends[, 3L] - ends[, 2L] + missed / 0.025),
    error = sqrt(mean((ends[, 1L] - case$truth)^2)), seconds = proc.time()[["user.self"]] - started,
    part = c(found[["part"]], NA)[1L], new = c(found[["new"]], NA)[1L]
  )
}

run_cell <- function(name, package, first_seed, runs, keep) {
  cell <- study_cells[name, ]
  unfit <- identical(study_families[[cell$family]][[package]], NA)
  if (unfit || package == "glmmTMB" && cell$inputs > 0L) {
    return(NULL)
  }
  seeds <- first_seed - 1L + seq_len(runs %/% findInterval(cell$rows, c(0, 101, 301)))
  file <- file.path(keep, paste(package, utils::packageVersion(package), name, first_seed, runs))
  if (!file.exists(file)) saveRDS(t(vapply(seeds, run_once, numeric(7L), cell, package)), file)
  results <- readRDS(file)
  # A few separated samples would decide the mean of the scores.
  data.frame(
    cell = name, package = package, runs = length(seeds),
    failed = sum(is.na(rowSums(results[, c("covered", "rejected"), drop = FALSE]))),
    covered = mean(results[, "covered"], na.rm = TRUE),
    its_se = stats::sd(results[, "covered"], na.rm = TRUE) / sqrt(length(seeds)),
    rejected = mean(results[, "rejected"], na.rm = TRUE),
    t(colMeans(results[, c("part", "new"), drop = FALSE], na.rm = TRUE)),
    t(apply(results[, c("score", "error", "seconds")], 2L, mean, trim = 0.02, na.rm = TRUE))
  )
}

options <- c("--cells=", "--first-seed=", "--runs=", "--keep=")
packages <- chosen_names(names(fitters), "package", options)
keep <- option_value("--keep=", tempdir())
dir.create(keep, showWarnings = FALSE)
chosen <- grep(option_value("--cells=", ""), rownames(study_cells), value = TRUE)
jobs <- expand.grid(package = packages, name = chosen, stringsAsFactors = FALSE)
table <- do.call(rbind, Map(
  run_cell, jobs$name, jobs$package, option_counts("--first-seed=", 10001L),
  option_counts("--runs=", 200L), keep
))
print(table, digits = 3L, row.names = FALSE, width = 120L)

cells <- study_cells[table$cell, ]
by_package <- function(values, summary, rows = TRUE) {
  tapply(values[rows], factor(table$package)[rows], summary)
}
mgcv_scores <- table$score[match(paste(table$cell, "mgcv"), paste(table$cell, table$package))]
print(digits = 3L, rbind(
  "least coverage" = by_package(table$covered, min),
  "mean coverage of fields" = by_package(table$covered, mean, cells$inputs > 0L & cells$sd > 0),
  "least rejection" = by_package(table$rejected, min),
  "most rejection" = by_package(table$rejected, max),
  "scores better than mgcv" = by_package(table$score < mgcv_scores, mean, !is.na(mgcv_scores))
))
