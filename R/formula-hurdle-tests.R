# Tests and marginal means of a whole hurdle model.

#' A surrogate for a whole hurdle model, with the fields that `anova()` compares
#'
#' @inheritParams check_fit
#' @noRd
whole_hurdle <- function(object, name) {
  object <- check_hurdle(object, name)
  parts <- object$parts
  whole <- parts$positive
  whole$response <- list(y = hurdle_response(object), weights = parts$presence$response$weights)
  whole[c("formula", "call", "log_likelihood")] <-
    list(object$formula, object$call, stats::logLik(object))
  whole$fields <- c(parts$presence$fields, whole$fields)
  if (parts$presence$method == "ep") whole$method <- "ep"
  errors <- c(parts$presence[["laplace_error"]], whole[["laplace_error"]])
  whole$laplace_error <- if (length(errors) > 0L) sum(errors)
  replace(whole, "presence", list(parts$presence))
}

#' @rdname latentgp_hurdle
#' @export
drop1.latentgp_hurdle <- function(object, scope, test = c("none", "Chisq", "LRT", "F"), k = 2, ...,
                                  component = NULL) {
  check_no_dots(...)
  parts <- check_hurdle(object)$parts
  test <- check_choice(test, "test", c("none", "Chisq", "LRT", "F"))
  changed <- names(parts)
  if (!is.null(component)) changed <- check_choice(component, "component", changed)
  own <- lapply(parts, labels_in_all, droppable_terms)
  labels <- unique(unlist(own[changed]))
  if (!missing(scope)) {
    whole <- with_all_fields(list(formula = object$formula), parts)
    own <- lapply(parts, labels_in_all, term_labels)
    labels <- scope_terms(whole, scope, unique(unlist(own[changed])))
  }
  tables <- lapply(stats::setNames(nm = names(parts)), function(name) {
    dropped <- intersect(labels, if (name %in% changed) own[[name]])
    table <- stats::drop1(parts[[name]], dropped, if (test == "F") "F" else "none", k)
    # A part that lacks a term stays as it is.
    table <- table[c(1L, 1L + match(labels, dropped, 0L)), ]
    replace(table, "Df", list(replace(table$Df, is.na(table$Df), 0)))
  })
  summed <- c("Df", "logLik", "AIC")
  table <- as.data.frame(tables$presence[summed]) + as.data.frame(tables$positive[summed])
  table$Df[1L] <- NA
  rownames(table) <- c("<none>", labels)
  if (test == "F") {
    table[f_test_columns] <- pooled_f_tests(tables, table$Df)
  } else if (test != "none") {
    table[c("LRT", "Pr(>Chi)")] <- likelihood_ratio_test(
      c(NA, table$logLik[1L] - table$logLik[-1L]), table$Df
    )
  }
  heading <- c(attr(tables$positive, "heading")[1L], "\nModel:", deparse1(object$formula))
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' Join the F tests of independent parts, on the fewer of their degrees of freedom
#'
#' @param tables List of results of `drop1()`, with the same rows.
#' @param count Numeric vector: the numbers of coefficients tested in all.
#' @noRd
pooled_f_tests <- function(tables, count) {
  tested <- function(table, values, otherwise) ifelse(table$Df > 0, values, otherwise)
  sums <- lapply(tables, function(table) tested(table, table$Df * table[["F value"]], 0))
  df <- do.call(pmin, lapply(tables, function(table) tested(table, table[["Den Df"]], Inf)))
  statistic <- Reduce(`+`, sums) / count
  list(replace(df, 1L, NA), statistic, stats::pf(statistic, count, df, lower.tail = FALSE))
}
