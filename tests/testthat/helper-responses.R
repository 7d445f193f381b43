# Twelve groups with a slope in `x`, and a response of each kind that `glm()` lacks.
varied_responses <- function(n = 144L) {
  with_seed(4, {
    d <- data.frame(x = stats::rnorm(n), g = gl(12, 1, n), w = stats::runif(n, 0.5, 3))
    f <- d$x / 2 + stats::rnorm(12, sd = 0.6)[d$g]
    jumps <- stats::rpois(n, exp(f / 2))
    d$catch <- stats::rgamma(n, jumps) * exp(f / 2)
    d$cover <- stats::rbeta(n, 20 * stats::plogis(f), 20 * stats::plogis(-f))
    d$hits <- stats::rbinom(n, 30, d$cover)
    d$grade <- cut(2 * f + stats::rlogis(n), c(-Inf, -1, 0, 1.5, Inf), letters[1:4])
    d$grade <- as.ordered(d$grade)
    d$life <- stats::rweibull(n, 2, exp(f))
    d$fish <- (jumps > 0) * (1 + stats::rnbinom(n, 2, mu = 2 * d$w * exp(f)))
    d
  })
}

# Maximum likelihood under the plain Laplace approximation, as other software has it.
plain_fit <- function(formula, data, family, ...) {
  arguments <- list(formula, data, family, reml = FALSE, method = "laplace", ...)
  do.call(latentgp, arguments)
}
