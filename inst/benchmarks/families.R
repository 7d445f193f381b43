# Estimates beside those of glmmTMB, for each likelihood that both have. The data are the monthly
# road casualties of datasets::Seatbelts, with terms for the season and the seat-belt law, and a
# Matern 1/2 process over years.
# An NA means that glmmTMB did not converge. Under REML some length scales grow without limit.
#   Rscript inst/benchmarks/families.R
library(latentgp)

month <- 0:191
roads <- data.frame(Seatbelts, year = month %/% 12, season = cos(2 * pi * month / 12), all = 1)
roads$position <- glmmTMB::numFactor(roads$year)
roads$vans <- roads$VanKilled * (month %% 5 > 0) # every fifth month made an excess zero
roads$patchy <- roads$rear * (month %% 5 > 0)
roads$log_drivers <- log(roads$drivers)
passengers <- roads$front + roads$rear

case <- function(response, likelihood, family, trials = NULL, zeros = ~0) as.list(environment())
cases <- list(
  case("rear", binomial_likelihood(), binomial(), passengers),
  case("rear", binomial_likelihood("cloglog"), binomial("cloglog"), passengers),
  case("front", negative_binomial_likelihood(), glmmTMB::nbinom2()),
  case("PetrolPrice", gamma_likelihood(), Gamma("log")),
  case("log_drivers", student_t_likelihood(), glmmTMB::t_family()),
  case("vans", zero_inflated_poisson_likelihood(), poisson(), zeros = ~1),
  case("patchy", zero_inflated_negative_binomial_likelihood(), glmmTMB::nbinom2(), zeros = ~1)
)

fit_peer <- function(case, treatment) {
  y <- roads[[case$response]]
  roads$y <- if (is.null(case$trials)) y else cbind(y, case$trials - y)
  glmmTMB::glmmTMB(
    y ~ season + law + exp(position + 0 | all), roads, case$family,
    ziformula = case$zeros, REML = treatment == "reml", start = list(theta = c(-2, 1))
  )
}

fit_ours <- function(case, treatment) {
  optimize_latent_gp(
    roads[c("year", "season", "law")], roads[[case$response]],
    select_dimensions(matern12_kernel(), 1L), case$likelihood,
    basis_mean(function(x) cbind(1, x[, -1L]), estimate_coefficients(treatment)),
    method = if (case$likelihood$log_concave) "laplace" else "fisher", trials = case$trials
  )
}

for (case in cases) {
  for (treatment in c("ml", "reml")) {
    peer <- fit_peer(case, treatment)
    ours <- fit_ours(case, treatment)
    # glmmTMB estimates the logarithms of the standard deviation and of the length scale.
    theta <- names(peer$fit$par) == "theta"
    theirs <- c(glmmTMB::fixef(peer)$cond, peer$fit$par[theta])
    errors <- sqrt(c(diag(vcov(peer)$cond), diag(peer$sdr$cov.fixed)[theta]))
    kernel <- log(kernel_parameters(ours$kernel, flatten = TRUE)) * c(0.5, 1)
    cat(sprintf(
      "%-44s %-4s log likelihood %.4f (glmmTMB %.4f); estimates within %.3f standard errors\n",
      paste(case$likelihood$family, case$likelihood$link), treatment, logLik(ours), logLik(peer),
      max(abs(c(coef(ours), kernel) - theirs) / errors)
    ))
  }
}
