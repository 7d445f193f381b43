# A fit's standard deviations, ranges and other parameters, in the user's terms.

#' Every parameter other than the coefficients, as it was searched
#'
#' @param object A `latentgp` fit.
#' @return A data frame of `path`, `term`, `parameter`, `unit` and `status` (`""`,
#'   `"held"`, `"lower"` or `"upper"` for a bound, or `"idle"` in a term that has vanished), with
#'   the matrix interface's `value`, its `kind` of unit, and whether it is `positive`.
#' @noRd
fitted_parameters <- function(object) {
  model <- object$gp
  own <- likelihood_parameter_table(object$likelihood)
  names <- as.character(names(object$likelihood$parameters))
  if (!is_latent(model)) own$path <- observation_table(model)$path
  kernel <- if (!is.null(model$kernel)) kernel_parameter_table(model$kernel)
  fields <- object$parameters
  count <- length(names)
  table <- list2DF(list(
    path = c(fields$path, own$path),
    term = c(fields$term, rep(if (is_latent(model)) "Response" else "Residual", count)),
    parameter = c(fields$parameter, sub("variance", "sd", names)),
    unit = c(fields$unit, character(count)), value = c(kernel$value, own$value),
    kind = c(kernel$unit, own$unit), positive = c(kernel$positive, rep(TRUE, count))
  ))[c(fields$shown, rep(TRUE, count)), ]
  search <- model$optimization
  status <- ifelse(table$path %in% search$fixed, "held", "")
  for (side in c("lower", "upper")) {
    status[bound_labels(table$path, side) %in% search$at_bound] <- side
  }
  table$status <- status
  is_shape <- !table$kind %in% amplitude_units & status != "held"
  table$status[table$term %in% vanished_terms(table) & is_shape] <- "idle"
  rownames(table) <- NULL
  table
}

#' Invert a matrix of information; a direction without any gets a vast variance
#'
#' @param information Symmetric numeric matrix.
#' @noRd
inverse_information <- function(information) {
  tcrossprod(inverse_root(information))
}

#' @inheritParams inverse_information
#' @noRd
inverse_root <- function(information) {
  units <- 1 / sqrt(pmax(abs(diag(information)), 1e-100))
  parts <- eigen(information * tcrossprod(units), symmetric = TRUE)
  units * t(t(parts$vectors) / sqrt(pmax(parts$values, 1e-12)))
}

#' Say in plain words what is degenerate about a fit
#'
#' @inheritParams fitted_parameters
#' @param table Data frame from `reported_parameters()`.
#' @noRd
fit_notes <- function(object, table) {
  names <- paste(table$parameter, "of", sub("^Res(idual|ponse)$", "the res\\1", table$term))
  bounds <- vapply(which(table$status %in% c("lower", "upper")), function(i) {
    side <- match(table$status[i], c("lower", "upper"))
    meaning <- bound_meaning(table$path[i], table$kind[i], side)
    if (!is.null(object$gp$optimization[[table$status[i]]]) || is.null(meaning)) {
      return(paste0("The ", names[i], " is at its ", table$status[i], " limit."))
    }
    paste0("The ", names[i], " is at its ", table$status[i], " limit: ", meaning, ".")
  }, "")
  vague <- names[which(table$link == "log" & table[["upper"]] > 1000 * table[["lower"]] &
                         table[["lower"]] > 0)]
  rivals <- sum(object$gp$optimization$optima$gap < 2) - 1L
  c(
    object$warnings, unlist(lapply(unname(object$fields), from_parts, "notes")),
    utils::head(bounds, 4L),
    if (length(bounds) > 4L) paste(length(bounds) - 4L, "more parameters are at a limit."),
    if (length(vague) > 0L) {
      paste0("The data say little about the ", toString(vague, 120L), ".")
    },
    sprintf(
      "The range of %s is below the spacing of the data, so the term acts as independent noise.",
      unique(table$term[table$path %in% object[["noise_like"]] & table$status %in% c("", "lower")])
    ),
    sprintf("The data do not rule out that %s is zero.", doubtful_terms(table)),
    sprintf(
      "The kernel's parameters were learned on %s of the rows. See `?categorical_likelihood`.",
      object$gp$optimization[["learned_rows"]]
    ),
    if (rivals > 0L) "Other parameter values fit almost as well: see `$gp$optimization$optima`.",
    if (any(object$aliased)) {
      paste(
        "Coefficients that are NA add nothing to the linear terms before them.",
        "A prediction that would need one is NA."
      )
    }
  )
}

#' The terms that are estimated, but all of whose intervals for a size reach zero
#'
#' @inheritParams fit_notes
#' @noRd
doubtful_terms <- function(table) {
  sizes <- table[table$kind %in% amplitude_units & !is.null(table[["lower"]]), ]
  setdiff(sizes$term, sizes$term[!sizes[["lower"]] %in% 0])
}
