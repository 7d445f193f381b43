# Textbook formulas with dense matrices and explicit inverses, sharing no code with the fits. Only
# kernel values come from the package, and those have their own tests.

log_determinant <- function(a) as.numeric(determinant(a)$modulus)

# A linear mean under each treatment: its specification, and what the oracles need to know.
oracle_means <- function(columns) {
  p <- columns + 1L
  b <- seq(0.3, -0.2, length.out = p)
  covariance <- 0.5 * diag(p) + 0.2
  list(
    zero = list(mean = zero_mean(), method = "fixed", b = numeric(p)),
    fixed = list(mean = linear_mean(b), method = "fixed", b = b),
    ml = list(mean = linear_mean(), method = "ml"),
    reml = list(mean = linear_mean(estimate_coefficients("reml")), method = "reml"),
    vague = list(mean = linear_mean(coefficient_prior()), method = "vague"),
    gaussian = list(
      mean = linear_mean(coefficient_prior(b, covariance)), method = "gaussian", b = b,
      covariance = covariance
    )
  )
}

# The prior of the latent values at two sets of points, with a Gaussian coefficient prior folded in.
oracle_covariance <- function(kernel, treatment, x, y = x) {
  k <- evaluate_kernel(kernel, x, y)
  if (treatment$method != "gaussian") {
    return(k)
  }
  k + cbind(1, x) %*% treatment$covariance %*% t(cbind(1, y))
}

oracle_exact <- function(x, y, kernel, noise, treatment, new) {
  n <- nrow(x)
  h <- cbind(1, x)
  p <- ncol(h)
  plain <- evaluate_kernel(kernel, x) + diag(noise, n)
  information <- t(h) %*% solve(plain, h)
  flat <- treatment$method %in% c("ml", "reml", "vague")
  b <- if (flat) drop(solve(information, t(h) %*% solve(plain, y))) else treatment$b
  total <- oracle_covariance(kernel, treatment, x) + diag(noise, n)
  residual <- y - drop(h %*% b)
  alpha <- solve(total, residual)
  value <- -(sum(residual * alpha) + log_determinant(total) + n * log(2 * pi)) / 2
  if (treatment$method %in% c("reml", "vague")) {
    value <- value - (log_determinant(information) - p * log(2 * pi)) / 2
  }
  cross <- oracle_covariance(kernel, treatment, new, x)
  joint <- oracle_covariance(kernel, treatment, new) - cross %*% solve(total, t(cross))
  mean <- drop(cbind(1, new) %*% b + cross %*% alpha)
  if (treatment$method == "vague") {
    unexplained <- cbind(1, new) - cross %*% solve(plain, h)
    joint <- joint + unexplained %*% solve(information, t(unexplained))
  }
  if (treatment$method == "gaussian") {
    information <- information + solve(treatment$covariance)
    b <- b + drop(treatment$covariance %*% t(h) %*% alpha)
  }
  list(
    value = value, alpha = alpha, cholesky = chol(plain), mean = mean, joint = joint, coef = b,
    vcov = solve(information) * (treatment$method != "fixed")
  )
}

# Log densities with their slopes and curvatures (minus the second derivatives) in f.
oracle_likelihoods <- list(
  logit = function(y, f, exposure = 1) {
    list(log = plogis((2 * y - 1) * f, log.p = TRUE), slope = y - plogis(f), curvature = dlogis(f))
  },
  probit = function(y, f, exposure = 1) {
    z <- (2 * y - 1) * f
    mills <- exp(dnorm(z, log = TRUE) - pnorm(z, log.p = TRUE))
    list(log = pnorm(z, log.p = TRUE), slope = (2 * y - 1) * mills, curvature = mills * (z + mills))
  },
  poisson = function(y, f, exposure = 1) {
    rate <- exposure * exp(f)
    list(log = dpois(y, rate, log = TRUE), slope = y - rate, curvature = rate)
  }
)

# Damped Newton steps on f = prior_mean + k a. `terms` is a function of f.
oracle_laplace <- function(k, prior_mean, terms) {
  n <- nrow(k)
  a <- numeric(n)
  for (iteration in 1:200) {
    f <- prior_mean + drop(k %*% a)
    at <- terms(f)
    step <- solve(diag(n) + at$curvature * k, at$slope - a)
    move <- max(abs(k %*% step))
    if (move < 1e-13) break
    a <- a + step / max(1, move)
  }
  b <- diag(n) + tcrossprod(sqrt(at$curvature)) * k
  list(
    mode = f, alpha = a, curvature = at$curvature, b_cholesky = chol(b),
    value = sum(at$log) - sum(a * (f - prior_mean)) / 2 - log_determinant(b) / 2
  )
}

# A latent model with a linear mean whose coefficients, or prior mean, are `treatment$b`.
oracle_latent <- function(x, kernel, terms, treatment, new) {
  k <- oracle_covariance(kernel, treatment, x)
  fit <- oracle_laplace(k, drop(cbind(1, x) %*% treatment$b), terms)
  cross <- oracle_covariance(kernel, treatment, new, x)
  total <- k + diag(1 / fit$curvature, nrow(k))
  c(fit, list(
    mean = drop(cbind(1, new) %*% treatment$b + cross %*% fit$alpha),
    joint = oracle_covariance(kernel, treatment, new) - cross %*% solve(total, t(cross))
  ))
}

# Five-point central differences of a function of a vector.
central_differences <- function(fun, at, step = 1e-3) {
  vapply(seq_along(at), function(j) {
    shifted <- function(by) fun(replace(at, j, at[j] + by * step))
    (8 * (shifted(1) - shifted(-1)) - shifted(2) + shifted(-2)) / (12 * step)
  }, 0)
}

# The rows of the accuracy table in ?fit_latent_gp, whose inputs are 0, 0.5 and 2.
accuracy_cases <- function() {
  case <- function(likelihood, terms, y, prior_mean = 0) {
    list(
      likelihood = likelihood, y = y, prior_mean = prior_mean,
      log_density = function(y, f) oracle_likelihoods[[terms]](y, f)$log
    )
  }
  list(
    logit = case(bernoulli_likelihood("logit"), "logit", c(1, 1, 0)),
    probit = case(bernoulli_likelihood("probit"), "probit", c(1, 1, 0)),
    small_counts = case(poisson_likelihood(), "poisson", c(0, 2, 7)),
    large_counts = case(poisson_likelihood(), "poisson", c(120, 150, 200), 5)
  )
}

# A small survey with a measurement, a class and a count at each of 24 sites. No random numbers.
survey <- function() {
  site <- 1:24
  d <- data.frame(
    lon = (site * 7) %% 24 / 4, lat = (site * 5) %% 11 / 2, depth = 10 + site^1.5,
    hours = rep(1:4, 6)
  )
  d$y <- sin(d$lon) + d$depth / 50 + cos(17 * site^2) / 5
  d$n <- round(d$hours * exp(1 + sin(d$lon)))
  d$present <- as.numeric(sin(d$lon) + cos(17 * site^2) > 0)
  d
}

survey_inputs <- function() unname(as.matrix(survey()[c("lon", "lat")]))

# Responses for each likelihood, with the oracle's terms as a function of the latent values.
survey_responses <- function() {
  d <- survey()
  case <- function(likelihood, terms, y, exposure = NULL) {
    list(
      likelihood = likelihood, y = y, exposure = exposure,
      terms = function(f) oracle_likelihoods[[terms]](y, f, exposure)
    )
  }
  list(
    logit = case(bernoulli_likelihood("logit"), "logit", d$present),
    probit = case(bernoulli_likelihood("probit"), "probit", d$present),
    poisson = case(poisson_likelihood(), "poisson", d$n, d$hours)
  )
}
