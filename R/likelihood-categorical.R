#' A likelihood for three or more classes
#'
#' Each class \eqn{c} has its own latent function, and is observed with the softmax probability
#' \deqn{p(y = c \mid f) = e^{f_c} / \sum_k e^{f_k}.}
#' The functions are independent under the prior and share one kernel. They are fitted jointly, so
#' the probabilities sum to one without being rescaled.
#'
#' Give `y` as a factor, or as strings or whole numbers that label the classes. Levels that do not
#' occur are kept, and get a small probability. A fitted model codes `y` as 1, 2, ... in the order
#' of its `response_levels`.
#'
#' @section Methods:
#' `method = "laplace"`, the default of [fit_latent_gp()] and [optimize_latent_gp()], centres the
#' posterior on its mode. Where classes are well separated, that is far too cautious: with 26
#' classes, those given 27% can be right 76% of the time.
#'
#' `method = "corrected"`, which [latentgp()] chooses for a `gp()` or random term, keeps the Laplace
#' marginal likelihood and the hyperparameters that maximize it. It then finds the posterior mean
#' and covariance by expectation propagation (EP), for every later result to use. The softmax is
#' written as a Poisson count for each class, with a free intercept for each observation, so that
#' each site has one dimension. Without a kernel, ML estimates are those of multinomial regression
#' under either method.
#'
#' The sweeps stop when the moments match to about 0.01 standard deviations, usually after 2 to 10.
#' The model's `laplace` field reports them.
#'
#' With many classes and few rows of each, even the exact posterior is too cautious. So the
#' correction ends by multiplying the posterior mean, coefficients included, by the factor that best
#' predicts left-out responses. It is `laplace$scale`, and stays 1 without clear evidence.
#'
#' @section Large data:
#' With a [sparse_approximation()], every class has its own sparse factor. The mode and the
#' covariance of the coefficients are those of the joint model. The likelihood and the variances are
#' approximate: they are exact for two classes, and treat the errors of more as independent. There
#' is no EP, so `"corrected"` rests on the factor alone, which comes from a second fit without up to
#' 1,000 of the rows. [loo_gp()] leaves out a tenth of the rows at a time.
#'
#' [latentgp()] turns to this where a dense search would take minutes: from 2,000 rows of three
#' classes, or 800 of 26. If a sparse search would too, it learns the hyperparameters of `gp()`
#' terms on a share of the rows, and says so; `logLik()` is then the value at those. To learn on all
#' the rows, give `approximation` yourself.
#'
#' @section The mean:
#' Every class has its own coefficients for the basis of `mean`, named `class:column`.
#' * If no `mean` is given, each class has an intercept with the prior \eqn{N(0, 10)}. Unlike an
#'   estimate, this stays finite for a class that does not occur.
#' * A [coefficient_prior()] with a `covariance` applies to each class independently.
#' * Otherwise the first class is the reference, as in multinomial regression: its coefficients are
#'   zero, and the others' are differences from it. Give fixed coefficients in the order of
#'   `coef()`.
#'
#' `estimate_coefficients("ml")` plugs in the coefficients at their joint mode with the latent
#' values, or under `"corrected"` at their joint fixed point. Maximizing the approximate marginal
#' likelihood instead, as is done for other likelihoods, rewards extreme intercepts that saturate
#' the probabilities, and predicts worse.
#'
#' @section Results:
#' Whatever is a vector over the points for other likelihoods is a matrix with a column per class:
#' `mode`, `alpha`, `fitted()`, `residuals()`, and a prediction's `probability`. `curvature` holds
#' the probabilities at the mode times any prior weights, or the precisions of EP's sites, and
#' `b_cholesky` is `NULL`. Only differences between the latent functions are informed by the data,
#' so each one alone keeps a wide posterior.
#'
#' Predicted probabilities are averaged over the latent posterior by a fixed lattice rule of 4,092
#' points, and so are the same every time. Their error is a few times \eqn{10^{-4}} at latent
#' variances near 1, and typically 0.001 at variances near 100.
#'
#' @section Limits:
#' With \eqn{C} classes, a dense fit at given parameters takes about \eqn{C n^3} operations, a step
#' of a search or a sweep of EP three times as many, and a prediction \eqn{3 C n^2} for each point.
#' It needs about \eqn{C / 2 + 5} matrices of \eqn{n \times n}{n x n}, and the model keeps
#' \eqn{C / 2 + 1}. A sparse fit with \eqn{p} coefficients for each class takes time and memory in
#' proportion to \eqn{C^2 p n}.
#'
#' There can be at most 500 classes. `method = "ep"` is refused.
#' [evaluate_likelihood()] and [likelihood_predictive()] take likelihoods with one latent function
#' only.
#'
#' @return A list of class `gaussianprocesses_likelihood`: see [gp_likelihoods].
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Rasmussen, C. E. and Williams, C. K. I. (2006). *Gaussian Processes for Machine
#'   Learning*, chapter 3. MIT Press.
#' @examples
#' model <- fit_latent_gp(iris[1:4], iris$Species, rbf_kernel(25, 2), categorical_likelihood(),
#'   method = "corrected"
#' )
#' flowers <- predict(model, iris[c(1, 71, 150), ])
#' round(flowers$probability, 3)
#' flowers$class
#' @export
categorical_likelihood <- function() {
  new_likelihood("categorical")
}

most_classes <- 500L

#' @param likelihood Any R object.
#' @noRd
is_categorical <- function(likelihood) {
  is.list(likelihood) && identical(.subset2(likelihood, "family"), "categorical")
}

#' The mean of a latent model whose user gave none
#'
#' @inheritParams is_categorical
#' @noRd
default_mean <- function(likelihood) {
  if (predicts_levels(likelihood)) constant_mean(coefficient_prior(0, 10)) else zero_mean()
}

#' Refuse the categorical likelihood where there is room for one latent function only
#'
#' @inheritParams is_categorical
#' @noRd
check_one_function <- function(likelihood) {
  check_offered(check_likelihood(likelihood), "one_function")
  likelihood
}

#' Turn training responses into a factor
#'
#' @param y The responses as the user gave them.
#' @noRd
as_classes <- function(y) {
  y <- as_response_vector(y)
  if (is.numeric(y)) {
    check_coding(y, is.finite(y) & y == floor(y), "y", "classes, as labels or whole numbers")
  }
  if (!is.factor(y)) y <- factor(y)
  if (nlevels(y) < 2L || nlevels(y) > most_classes) {
    refuse(
      "`y` must have from 2 to ", most_classes, " classes, but it has ", nlevels(y), ". ",
      "Set them with `factor()`."
    )
  }
  y
}

#' @inheritParams code_real
#' @noRd
code_classes <- function(y, name, levels) {
  if (anyNA(y)) {
    refuse("`", name, "` must hold classes, but `", name, "[", which(is.na(y))[1L], "]` is NA.")
  }
  as.double(match_levels(y, name, levels))
}

categorical_traits <- new_likelihood_traits(
  "CategoricalLikelihood", "categorical", "softmax", code_classes,
  start = function(data) {
    as.vector(class_indicators(data$y, data$levels) + 1 / length(data$levels)) / 2
  },
  draw = function(centre, parameters, trials) {
    cumulative <- centre %*% upper.tri(diag(ncol(centre)))
    rowSums(stats::runif(nrow(centre)) >= cumulative)
  },
  centre = "probability"
)

#' A matrix with a row per response, which is 1 in the column of its class and 0 elsewhere
#'
#' @param y Numeric vector of coded classes.
#' @param levels Character vector.
#' @noRd
class_indicators <- function(y, levels) {
  by_class(outer(y, seq_along(levels), "==") + 0, levels)
}

#' Give values that are stacked class by class a named column for each class
#'
#' @param values Numeric vector.
#' @param levels Character vector, or `NULL` for one latent function, whose values stay a vector.
#' @noRd
by_class <- function(values, levels) {
  if (is.null(levels)) {
    return(values)
  }
  matrix(values, ncol = length(levels), dimnames = list(NULL, levels))
}

#' Refuse a dense softmax model that would not fit in memory
#'
#' @param n,classes Whole numbers: of rows, and of classes with a latent function each.
#' @noRd
check_class_memory <- function(n, classes) {
  if (classes > 0L) {
    check_memory(
      n, classes %/% 2L + 5, paste("A dense model of", classes, "classes and", n, "observations"),
      "Use `approximation = sparse_approximation()`."
    )
  }
}

#' The commonest class against the rest, which stands for all while a sparse structure is tried
#'
#' @param problem List from `new_problem()`, which is returned if it has one latent function.
#' @noRd
one_class_problem <- function(problem) {
  if (problem$functions == 1L) {
    return(problem)
  }
  n <- nrow(problem$x)
  own <- problem$data$y == which.max(tabulate(problem$data$y))
  problem$likelihood <- bernoulli_likelihood()
  problem$data <- response_data(problem$likelihood, own, n, weights = problem$data$weights)
  problem$design <- list(method = "fixed", offset = rep(log((sum(own) + 1) / (sum(!own) + 1)), n))
  problem$functions <- 1L
  problem$start <- NULL
  problem
}
