# What `"auto"` chooses in `latentgp()`: the back end and the method.

#' @inheritParams latentgp
#' @param object List from `describe_model()`.
#' @return `NULL` or a `sparse_approximation()`, which under `"auto"` is marked `or_dense`.
#' @noRd
choose_approximation <- function(approximation, object) {
  if (is.null(approximation) || inherits(approximation, "gaussianprocesses_approximation")) {
    return(approximation)
  }
  choice <- check_choice(approximation, "approximation", c("auto", "dense", "sparse"))
  if (choice != "auto") {
    return(if (choice == "sparse") sparse_approximation())
  }
  if (length(object$fields) == 0L) {
    return(NULL)
  }
  replace(sparse_approximation(), "or_dense", TRUE)
}

#' @inheritParams choose_approximation
#' @noRd
choose_method <- function(method, object) {
  method <- check_choice(method, "method", c("auto", "laplace", "corrected", "ep", "fisher"))
  traits <- likelihood_traits(object$likelihood)
  if (traits$gaussian) {
    return(if (length(object[["parts"]]) > 0L) "laplace" else "exact")
  }
  if (method != "auto") {
    return(method)
  }
  if (length(object$fields) > 0L) "corrected" else if (traits$is_mixture) "fisher" else "laplace"
}

#' The method of `fit_latent_gp()` that a formula fit's stands for
#'
#' @param method String from `choose_method()`.
#' @noRd
matrix_method <- function(method) {
  if (method == "ep") "variational_ep" else method
}

#' Whether `"auto"` is to measure the error of the Laplace approximation, and turn to EP if need be
#'
#' @inheritParams choose_approximation
#' @noRd
may_use_ep <- function(method, object) {
  object$method == "corrected" && !is.na(pmatch(method, "auto")) &&
    object$likelihood$log_concave && offers(object$likelihood, "ep")
}

#' A model's back end in a few words, or `NULL` if it has no kernel
#'
#' @param model Checked model.
#' @noRd
describe_backend <- function(model) {
  sizes <- model$approximation
  if (is.null(sizes)) {
    return(if (!is.null(model$kernel)) "dense")
  }
  terms <- model$posterior$structure$terms
  knots <- sum(effect_counts(Filter(function(term) !is.null(term[["axis"]]), terms)))
  parts <- c(
    if (any(is_field(terms))) paste0(sizes$neighbors, " neighbours, rank ", sizes$rank),
    if (knots > 0L) paste(knots, "knots")
  )
  paste0("sparse", if (length(parts) > 0L) paste0(" (", toString(parts), ")"))
}

#' Whether a model has a sparse field whose sizes were given, and so never checked
#'
#' @inheritParams describe_backend
#' @noRd
is_unchecked <- function(model) {
  is.null(model$approximation[["error"]]) && any(is_field(model$posterior$structure$terms))
}
