# gplite estimates no mean coefficients, so it runs jobs whose mean is zero or given.

fitter <- function(problem) {
  given <- problem$parameters
  kernel <- do.call(
    list(rbf = gplite::cf_sexp, matern32 = gplite::cf_matern32)[[problem$kernel]],
    if (is.null(given)) list() else list(lscale = given$length_scale, magn = sqrt(given$variance))
  )
  likelihood <- list(bernoulli = gplite::lik_bernoulli, poisson = gplite::lik_poisson)
  model <- gplite::gp_init(kernel, likelihood[[problem$family]]())
  if (is.null(given)) {
    return(function() gplite::gp_optim(model, problem$x, problem$y, verbose = FALSE))
  }
  offset <- fixed_mean(problem)
  function() gplite::gp_fit(model, problem$x, problem$y, offset = offset)
}

predictor <- function(model, problem) {
  function() list(probability = gplite::gp_pred(model, problem$new$x, transform = TRUE)$mean)
}

estimates <- function(model, problem) {
  list(log_likelihood = -as.numeric(gplite::gp_energy(model, include_prior = FALSE)))
}
