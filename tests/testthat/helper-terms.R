# Oracles for formula terms, from covariance matrices that are written out in plain R.

# A fit's reported parameters by name; the residual's is "noise".
reported <- function(fit) {
  table <- tidy(fit, "parameters")
  stats::setNames(table$estimate, ifelse(table$term == "Residual", "noise", table$parameter))
}

matern32_between <- function(a, b, range = 1) {
  a <- as.matrix(a)
  distances <- as.matrix(stats::dist(rbind(a, as.matrix(b))))
  s <- sqrt(3) * unname(distances[seq_len(nrow(a)), -seq_len(nrow(a)), drop = FALSE]) / range
  (1 + s) * exp(-s)
}

draw_normal <- function(covariance, noise) {
  c(stats::rnorm(nrow(covariance)) %*% chol(covariance + diag(noise^2, nrow(covariance))))
}

# The likelihood of `z` with a constant mean, and universal kriging at the rows of `new`.
plain_kriging <- function(covariance, p, data, new = data) {
  inverse <- solve(covariance(p, data, data) + diag(p[["noise"]]^2, nrow(data)))
  level <- sum(inverse %*% data$z) / sum(inverse)
  residuals <- data$z - level
  cross <- covariance(p, new, data)
  weights <- cross %*% inverse
  variance <- diag(covariance(p, new, new)) - rowSums(weights * cross) +
    (1 - rowSums(weights))^2 / sum(inverse)
  squares <- sum(residuals * inverse %*% residuals)
  list(
    log_likelihood = c(determinant(inverse)$modulus - squares - nrow(data) * log(2 * pi)) / 2,
    fit = level + c(weights %*% residuals), se.fit = sqrt(unname(variance))
  )
}

# `covariance(p, a, b)` gives the term's covariance from its reported parameters. The fit must have
# that likelihood and those predictions, be at a maximum, and have the intervals of its curvature.
expect_term_matches <- function(fit, covariance, data, new) {
  p <- reported(fit)
  oracle <- plain_kriging(covariance, p, data, new)
  testthat::expect_equal(c(logLik(fit)), oracle$log_likelihood, tolerance = 1e-7)
  found <- lapply(stats::predict(fit, new, se.fit = TRUE)[c("fit", "se.fit")], unname)
  testthat::expect_equal(found, oracle[c("fit", "se.fit")], tolerance = 1e-6)

  names <- names(p)
  scales <- ifelse(grepl("share|dependence", names), "logit", "log")
  scales[startsWith(names, "correlation")] <- "atanh"
  scales[names == "angle"] <- "identity"
  apply_each <- function(functions, values) {
    stats::setNames(unlist(Map(function(f, value) f(value), functions[scales], values)), names)
  }
  link <- list(log = log, logit = stats::qlogis, atanh = atanh, identity = identity)
  inverse <- list(log = exp, logit = stats::plogis, atanh = tanh, identity = identity)
  loss <- function(at) {
    -plain_kriging(covariance, apply_each(inverse, at), data, data[1, ])$log_likelihood
  }
  centre <- apply_each(link, p)
  error <- sqrt(diag(solve(stats::optimHess(centre, loss))))
  slopes <- vapply(seq_along(p), function(j) {
    move <- 1e-3 * error * (seq_along(p) == j)
    (loss(centre + move) - loss(centre - move)) / 2e-3
  }, 0)
  testthat::expect_lt(max(abs(slopes)), 0.02) # in standard errors
  table <- tidy(fit, "parameters", conf.int = TRUE)
  # The correlation of a factor's levels has its interval on yet another scale.
  is_plain <- !grepl("^correlation\\[[^,]*$", names)
  width <- apply_each(link, table$conf.high) - apply_each(link, table$conf.low)
  testthat::expect_lt(max(abs(width / (2 * stats::qnorm(0.975) * error) - 1)[is_plain]), 0.01)
}

# A rook's lattice of 5 by 5, a path of 4, and 2 islands.
small_map <- function() {
  cells <- rbind(as.matrix(expand.grid(1:5, 1:5)), cbind(11:14, 1), cbind(c(20, 30), 1))
  names <- sprintf("area %02d", seq_len(nrow(cells)))
  structure((as.matrix(stats::dist(cells)) == 1) + 0, dimnames = list(names, names))
}

plain_icar <- function(adjacency, sets = list(1:25, 26:29)) {
  covariance <- structure(diag(nrow(adjacency)), dimnames = dimnames(adjacency))
  for (set in sets) {
    inverse <- MASS::ginv(diag(rowSums(adjacency[set, set])) - adjacency[set, set])
    covariance[set, set] <- inverse / exp(mean(log(diag(inverse))))
  }
  covariance
}

# The additive relationships of generations of 20, by the tabular method.
small_pedigree <- function(generations = 4) {
  n <- 20 * generations
  related <- diag(n)
  for (i in 21:n) {
    parents <- 20 * ((i - 1) %/% 20 - 1) + sample(20, 2)
    before <- seq_len(i - 1)
    related[i, before] <- related[before, i] <- colMeans(related[parents, before])
    related[i, i] <- 1 + related[parents[1], parents[2]] / 2
  }
  structure(related, dimnames = rep(list(1000 + seq_len(n)), 2))
}

expect_term_refusal <- function(code, message) {
  testthat::expect_error(code, message, fixed = TRUE, class = "gaussianprocesses_validation_error")
}

every_term <- function() {
  set.seed(1)
  adjacency <- small_map()
  related <- small_pedigree(2)
  n <- 120
  data <- data.frame(
    x = runif(n), y = runif(n), year = sample(c(1:3, 5), n, TRUE), g = sample(10, n, TRUE),
    area = sample(31, n, TRUE), animal = sample(40, n, TRUE), f = gl(3, 1, n, letters[1:3])
  )
  signal <- sin(5 * data$x + data$year) + rnorm(10)[data$g] * data$x + cos(data$area / 3) +
    draw_normal(related, 0)[data$animal] / 2
  data$area <- rownames(adjacency)[data$area]
  data$animal <- 1000 + data$animal
  data <- data.frame(
    data,
    z = signal + rnorm(n, 0, 0.5), count = rnbinom(n, 5, mu = exp(signal)),
    yes = rbinom(n, 1, plogis(2 * signal)), class = cut(signal + rnorm(n), 3),
    amount = rgamma(n, 4, 4 / exp(signal))
  )
  terms <- c(
    ~ (x | g), ~ areal(area, adjacency), ~ areal(area, adjacency, "leroux"),
    ~ gp(animal, covariance = related), ~ gp(animal, covariance = related, by = x),
    ~ gp(x, y, time = year), ~ gp(x, y, time = year, dynamics = "ar1"),
    ~ gp(x, time = year, dynamics = "rw"), ~ gp(time = year, dynamics = "ar1"),
    ~ gp(x, y, anisotropy = TRUE), ~ gp(x, f), ~ gp(f), ~ gp(x) * gp(x, period = 0.5)
  )
  formulas <- function(response) {
    lapply(terms, function(term) as.formula(call("~", as.name(response), term[[2]])))
  }
  list(data = data, formulas = formulas)
}

area_data <- function(seed = 1) {
  set.seed(seed)
  adjacency <- small_map()
  effects <- draw_normal(plain_icar(adjacency), 0.6)
  area <- sample(rep(setdiff(1:31, c(7, 31)), 3))
  data.frame(id = rownames(adjacency)[area], z = effects[area] + rnorm(length(area), 0, 0.4))
}

in_space <- function(p, a, b) {
  p[["sd"]]^2 * matern32_between(a[c("x", "y")], b[c("x", "y")], p[["range"]])
}
