three_classes <- function(n = 24L, levels = c("oak", "ash", "elm")) {
  set.seed(4)
  x <- cbind(seq(0, 4, length.out = n), runif(n))
  odds <- exp(2 * sin(outer(x[, 1L], seq_along(levels), "+") + x[, 2L]))
  y <- apply(odds, 1L, function(row) sample(levels, 1L, prob = row))
  list(x = x, y = factor(y, levels))
}

# The Laplace approximation with whole matrices over all the classes. `k` is their prior covariance.
plain_softmax <- function(k, y, mean = 0, weights = 1) {
  n <- length(y)
  indicators <- as.vector(outer(as.integer(y), seq_len(nlevels(y)), "=="))
  same_point <- matrix(1, nlevels(y), nlevels(y)) %x% diag(n)
  a <- numeric(nrow(k))
  for (step in 1:40) {
    f <- as.vector(k %*% a)
    p <- exp(mean + f) / as.vector(same_point %*% exp(mean + f))
    w <- weights * (diag(p) - tcrossprod(p) * same_point)
    b <- diag(nrow(k)) + w %*% k
    a <- a + solve(b, weights * (indicators - p) - a) / if (step < 5L) 2 else 1
  }
  list(
    mode = mean + f, a = a, p = solve(b, w),
    value = sum(weights * indicators * log(p)) - (sum(a * f) + determinant(b)$modulus[[1L]]) / 2
  )
}

fit_classes <- function(data, kernel = rbf_kernel(3, c(1, 2)), ..., method = "laplace") {
  fit_latent_gp(data$x, data$y, kernel, categorical_likelihood(), ..., method = method)
}
