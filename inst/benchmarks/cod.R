# Usage: Rscript cod.R [sdmTMB] [latentgp] [glmmTMB] [--data=FILE]
# Why estimates from the cod survey differ from those of sdmTMB on a mesh with a cutoff of 10 km.
# Catches vary from year to year over distances shorter than that, so the mesh counts the variation
# as noise. Each part needs only its own package, and --data names a saved copy of sdmTMB::pcod.
#   sdmTMB:   its model and its index on finer and finer meshes.
#   latentgp: that model without a mesh, and then the default one.
#   glmmTMB:  exponential fields without a mesh in both packages, on two years.

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "command-line.R"))

saved <- option_value("--data=", "")
cod <- as.data.frame(if (nzchar(saved)) readRDS(saved) else sdmTMB::pcod)
linear <- density ~ 0 + factor(year) + depth_scaled + depth_scaled2

report <- function(label, log_likelihood, square, error, power) {
  cat(sprintf(
    "%-48s log likelihood %.3f, depth squared %.3f (%.3f), power %.3f\n",
    label, log_likelihood, square, error, power
  ))
}

report_ours <- function(label, fit) {
  found <- summary(fit)
  square <- found$coefficients["depth_scaled2", ]
  power <- found$parameters$estimate[found$parameters$parameter == "power"]
  report(label, stats::logLik(fit), square[1L], square[2L], power)
}

fit_ours <- function(data, settings, ...) {
  lasting <- as.call(c(quote(gp), quote(X), quote(Y), settings))
  yearly <- as.call(c(as.list(lasting), time = quote(year), dynamics = "iid"))
  formula <- stats::update(linear, bquote(. ~ . + .(lasting) + .(yearly)))
  latentgp::latentgp(formula, data, "tweedie", ...)
}

# Every tenth row is held out. `draws` are of its log mean, with a column per draw.
held_out <- seq_len(nrow(cod)) %% 10L == 0L
report_score <- function(label, draws, power, dispersion) {
  logs <- mgcv::ldTweedie(rep(cod$density[held_out], ncol(draws)), exp(c(draws)), power, dispersion)
  densities <- matrix(exp(logs[, 1L]), nrow(draws))
  cat(sprintf("%-48s held-out log score %.3f\n", label, mean(log(rowMeans(densities)))))
}

set.seed(1)
studies <- list(
  sdmTMB = function() {
    grid <- merge(sdmTMB::qcs_grid, data.frame(year = unique(cod$year)))
    fit_to <- function(data, cutoff) {
      mesh <- suppressMessages(sdmTMB::make_mesh(data, c("X", "Y"), cutoff = cutoff))
      sdmTMB::sdmTMB(
        linear, data, mesh,
        family = sdmTMB::tweedie(), time = "year", spatiotemporal = "iid"
      )
    }
    parameter <- function(fit, name) {
      table <- sdmTMB::tidy(fit, "ran_pars")
      table$estimate[table$term == name]
    }
    fit <- fit_to(cod[!held_out, ], 10)
    draws <- stats::predict(fit, cod[held_out, ], nsim = 2000L)
    report_score("sdmTMB, cutoff 10", draws, parameter(fit, "tweedie_p"), parameter(fit, "phi"))
    for (cutoff in c(10, 5, 2.5, 1)) {
      fit <- fit_to(cod, cutoff)
      square <- utils::tail(sdmTMB::tidy(fit), 1L)
      report(
        sprintf("sdmTMB, cutoff %g, %d nodes", cutoff, fit$spde$mesh$n), stats::logLik(fit),
        square$estimate, square$std.error, parameter(fit, "tweedie_p")
      )
      if (cutoff > 1) {
        index <- sdmTMB::get_index(fit, newdata = grid, area = 4, bias_correct = TRUE)
        cat("  index in thousands:", round(index$est / 1000), "\n")
      }
    }
  },
  latentgp = function() {
    at_range <- function(range) {
      settings <- list(kernel = "matern", smoothness = 1, length_scale = range)
      fit_ours(cod, settings, reml = FALSE, method = "laplace")
    }
    best <- stats::optimize(function(range) -logLik(at_range(range)), c(4, 12), tol = 0.2)$minimum
    # At smoothness 1, sdmTMB's range is twice the length scale.
    report_ours(sprintf("latentgp, smoothness 1, one range of %.1f", 2 * best), at_range(best))
    report_ours("latentgp, default", fit_ours(cod, list()))
    fit <- fit_ours(cod[!held_out, ], list())
    draws <- latentgp::sample_gp_posterior(fit, cod[held_out, ], 2000L)$latent
    found <- utils::tail(summary(fit)$parameters$estimate, 2L)
    report_score("latentgp, default", draws, found[2L], found[1L])
  },
  glmmTMB = function() {
    early <- transform(cod[cod$year <= 2004, ], place = glmmTMB::numFactor(X, Y), all = 1)
    peer <- glmmTMB::glmmTMB(
      stats::update(linear, . ~ . + exp(place + 0 | all)), early, glmmTMB::tweedie(),
      start = list(theta = c(0.5, 2))
    )
    square <- summary(peer)$coefficients$cond["depth_scaled2", ]
    power <- glmmTMB::family_params(peer)
    report("glmmTMB, one field", stats::logLik(peer), square[1L], square[2L], power)
    report_ours("latentgp, the same", latentgp::latentgp(
      stats::update(linear, . ~ . + gp(X, Y, kernel = "exponential")), early, "tweedie",
      reml = FALSE, method = "laplace"
    ))
  }
)
for (name in chosen_names(names(studies), "package", "--data=")) studies[[name]]()
