#' A sparse approximation for large data
#'
#' Pass the result as `approximation` to a fitting function or an optimiser. Time and memory then
#' grow about in proportion to the number of observations, for every kernel and likelihood, and so
#' do those of predictions and posterior draws. The approximation uses no random numbers.
#'
#' @param neighbors `NULL` to choose, or a whole number from 0 to 500: on how many earlier points
#'   each point of a field is conditioned.
#' @param rank `NULL` to choose, or a whole number from 0 to 5,000: the size of the low-rank part,
#'   which the fields share.
#'
#' @section Terms:
#' Each summand of the kernel is a term with effects of its own. A [white_noise_kernel()] factor
#' splits a term into independent groups, and a [linear_kernel()] factor on other columns weights
#' its effects. The rest of the product decides how the term is held.
#'
#' | Term | Effects | Accuracy |
#' |:--|:--|:--|
#' | Intercepts and slopes by group | One for each level and slope | Exact |
#' | Areas, relatives | One for each node | Exact |
#' | Series: Matern 1/2, 3/2 or 5/2 on one input | One for each distinct input | Exact |
#' | Matern or RBF on one input or a cycle | Knots, with cubics between | See below |
#' | Field: anything else | One for each distinct input | Follows `neighbors` and `rank` |
#'
#' Knots are used where they are less than half as many as the inputs, or where inputs crowd
#' together. There are enough to keep the error of the log likelihood near 0.0002, or near 0.1 for
#' each term in a model with functions of different inputs. In such a model they follow the data
#' only to 0.3% of their spread, so noise-free data get a larger error, and a warning.
#'
#' A field is a low-rank part, from a pivoted Cholesky factorization, plus Vecchia's approximation
#' of the rest: its points are ordered from coarse to fine, and each depends only on its nearest
#' earlier ones. Nearness follows the kernel's length scales and periods. With `neighbors = 0` this
#' is the FITC approximation, and functions of one input count as fields. A field gets a nugget of
#' at most 1e-6 of its variance, less when the observations are precise. Gaussian noise must be
#' positive.
#'
#' The effects of all terms are factorized together: exactly if there is no large field and the
#' factor is affordable, as it is for about 6,000 fully crossed levels. Otherwise small entries of
#' the factor are dropped, under a threshold that falls until the log likelihood has settled to
#' within 0.3, or 0.0002 per observation if that is more.
#'
#' @section Automatic sizes:
#' Sizes left `NULL` start at 20 neighbours and rank 0. The fit is compared with one of about twice
#' those sizes, and the cheaper size that is enough, or else the one that helps more, is raised
#' until the two agree: latent means within 0.04 posterior standard deviations and standard
#' deviations within 4%, both in root mean square, and log likelihoods within 0.5. With over 4,000
#' distinct points, the comparison is made on 2,000 of them (three compact regions and a thin sample
#' of the whole), and log likelihoods must agree within 0.002 per observation. Neighbours that the
#' final rank has made idle are then dropped.
#'
#' The finished fit is also judged at points that fill the extent of the data. New points take
#' coarser neighbours besides their nearest, until more would move predictions there by less than
#' 0.03. That keeps maps right between survey lines and villages. The printed model shows the sizes
#' and the estimated errors, those of knots, nuggets and dropped entries included.
#'
#' The sizes stop growing at 60 neighbours and rank 500, or earlier if memory is short. If the two
#' fits then differ by over a quarter more than is allowed above, there is a
#' `gaussianprocesses_approximation_warning`. Sizes that you give are not checked. If the sparse
#' factorization breaks down, the fit is repeated with more neighbours, a larger nugget and a lower
#' threshold.
#'
#' @return A list of class `gaussianprocesses_approximation`. A fitted model keeps it as
#'   `$approximation`, with the sizes used, the `nugget` and any estimated `error`. Such a model has
#'   no `cholesky` or `b_cholesky`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Schäfer, F., Katzfuss, M. and Owhadi, H. (2021). Sparse Cholesky factorization by
#'   Kullback-Leibler minimization. *SIAM Journal on Scientific Computing*, 43(3), A2019-A2046.
#'
#'   Vecchia, A. V. (1988). Estimation and model identification for continuous spatial processes.
#'   *Journal of the Royal Statistical Society B*, 50(2), 297-312.
#'
#'   Guinness, J. (2018). Permutation and grouping methods for sharpening Gaussian process
#'   approximations. *Technometrics*, 60(4), 415-429.
#'
#'   Sang, H. and Huang, J. Z. (2012). A full scale approximation of covariance functions for large
#'   spatial data sets. *Journal of the Royal Statistical Society B*, 74(1), 111-132.
#' @examples
#' cells <- expand.grid(east = 10 * seq_len(nrow(volcano)), north = 10 * seq_len(ncol(volcano)))
#' hill <- fit_gp(
#'   cells, c(volcano), matern12_kernel(600, length_scale = 2000),
#'   noise_variance = 1, mean = constant_mean(130), approximation = sparse_approximation()
#' )
#' hill
#' predict(hill, data.frame(east = 205, north = 305))$latent_interval
#' @export
sparse_approximation <- function(neighbors = NULL, rank = NULL) {
  structure(
    list(
      neighbors = if (!is.null(neighbors)) check_count(neighbors, "neighbors", 0L, 500L),
      rank = if (!is.null(rank)) check_count(rank, "rank", 0L, 5000L)
    ),
    class = "gaussianprocesses_approximation"
  )
}

#' @export
format.gaussianprocesses_approximation <- function(x, ...) {
  chkDots(...)
  size <- function(value) if (is.null(value)) "automatic" else value
  x <- sparse_approximation(x[["neighbors"]], x[["rank"]])
  paste0("SparseApproximation(neighbors=", size(x$neighbors), ", rank=", size(x$rank), ")")
}

#' @export
print.gaussianprocesses_approximation <- function(x, ...) {
  chkDots(...)
  writeLines(describing(c(format(x), error_line(x[["error"]]))))
  invisible(x)
}

#' @param error Numeric vector from `fit_difference()`, or `NULL`.
#' @noRd
error_line <- function(error) {
  if (!is.null(error)) {
    text <- format_number(error[c("mean", "sd", "log_likelihood")] * c(1, 100, 1), 2L)
    paste0(
      "estimated error: means ", text[1L], " sd, sds ", text[2L], "%, log likelihood ", text[3L],
      " per observation"
    )
  }
}

#' @param approximation A model's `approximation`, perhaps `NULL`.
#' @noRd
approximation_lines <- function(approximation) {
  if (!is.null(approximation)) {
    c(paste("approximation:", format(approximation)), error_line(approximation[["error"]]))
  }
}

#' Check the choice of back end
#'
#' @param approximation The argument, any R object.
#' @param x Numeric matrix of training inputs.
#' @param kernel Kernel specification or `NULL`; without one there is nothing to approximate.
#' @noRd
check_approximation <- function(approximation, x, kernel) {
  if (!is.null(approximation)) {
    check_class(approximation, "approximation", "approximation", "`sparse_approximation()`")
    approximation <- replace(
      sparse_approximation(approximation[["neighbors"]], approximation[["rank"]]),
      "or_dense"[isTRUE(approximation[["or_dense"]])], TRUE
    )
  } else if (!is.null(kernel)) {
    check_memory(
      nrow(x), 3, paste("A dense model of", nrow(x), "observations"),
      "Use `approximation = sparse_approximation()`."
    )
  }
  if (!is.null(kernel)) approximation
}
