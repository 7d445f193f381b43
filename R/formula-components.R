# Methods that fits of several parts share: those with `dispformula` or `ziformula`, and hurdles.

#' The parts of a fit, each as an ordinary fit, named as `component` names them
#'
#' @param object The argument, any R object.
#' @inheritParams check_fit
#' @noRd
fit_components <- function(object, name = "object") {
  if (is_hurdle(object)) {
    parts <- check_hurdle(object, name)$parts
    positive <- fit_components(parts$positive, name)
    return(c(parts["presence"], list(positive = positive$cond), positive[-1L]))
  }
  object <- check_fit(object, name)
  c(list(cond = structure(object, class = "latentgp")), object[["parts"]])
}

#' The one of them that `component` names
#'
#' @inheritParams fit_components
#' @param component The argument, any R object.
#' @noRd
fit_component <- function(object, component, name = "object") {
  components <- fit_components(object, name)
  components[[check_choice(component, "component", names(components))]]
}

#' All of them if `component` is `NULL`, and otherwise a list of that one
#'
#' @inheritParams fit_component
#' @noRd
chosen_components <- function(object, component, name = "object") {
  components <- fit_components(object, name)
  if (is.null(component)) {
    return(components)
  }
  components[check_choice(component, "component", names(components))]
}

#' One table of `tidy()` for some components
#'
#' @param components List from `chosen_components()`.
#' @param column String: the name of the column that tells them apart.
#' @param ... Arguments of `tidy()`.
#' @noRd
tidy_components <- function(components, column, ...) {
  tables <- lapply(components, generics::tidy, ...)
  # A part without t tests has no degrees of freedom.
  columns <- names(tables[[which.max(lengths(tables))]])
  do.call(rbind, unname(Map(function(table, name) {
    table[setdiff(columns, names(table))] <- list(rep(Inf, nrow(table)))
    cbind(stats::setNames(list(rep(name, nrow(table))), column), table[columns])
  }, tables, names(tables))))
}

# The types of prediction that are about one part, under glmmTMB's names.
part_types <- c("conditional", "zprob", "zlink", "disp")

#' Predict a function of a part's predictor
#'
#' @param part A fit.
#' @param scale List: the `sign` to give the predictor, and the functions `linkfun`, `linkinv` and
#'   `mu.eta` of [make.link()].
#' @param asked Named list of further arguments of `predict()`.
#' @noRd
predict_on_scale <- function(part, scale, asked) {
  if (identical(asked$interval, "prediction")) {
    refuse("`interval = \"prediction\"` is for a new response, so it needs `type = \"response\"`.")
  }
  if (!is.null(asked$exceed)) {
    exceed <- check_numbers(asked$exceed, "exceed")
    ends <- scale$linkinv(c(-Inf, Inf))
    asked$exceed <- scale$sign * scale$linkfun(clamp(exceed, ends[1L], ends[2L]))
  }
  asked <- asked[names(asked) != "type"]
  found <- do.call(predict.latentgp, c(list(part, type = "link"), asked), quote = TRUE)
  parts <- prediction_parts(found)
  if (asked$se.fit) parts$se.fit <- scale$mu.eta(scale$sign * parts$fit) * parts$se.fit
  if (scale$sign < 0) {
    if (!is.null(parts[["lwr"]])) parts[c("lwr", "upr")] <- parts[c("upr", "lwr")]
    if (!is.null(parts[["exceedance"]])) parts$exceedance <- 1 - parts$exceedance
  }
  for (name in intersect(c("fit", "lwr", "upr"), names(parts))) {
    parts[[name]] <- scale$linkinv(scale$sign * parts[[name]])
  }
  parts
}

#' @param link String, the name of a link.
#' @param sign Number: 1, or -1 to reverse the predictor.
#' @noRd
link_scale <- function(link, sign = 1) {
  functions <- likelihood_links[[link]]
  list(
    sign = sign, linkfun = functions$link, linkinv = functions$inverse,
    mu.eta = if (link == "log") exp else stats::make.link(link)$mu.eta
  )
}

#' Undo `shape_prediction()`, for a quantity with one value per row
#'
#' @param found A result of `predict()`.
#' @noRd
prediction_parts <- function(found) {
  main <- if (is.list(found)) found$fit else found
  parts <- if (is.matrix(main)) {
    lapply(stats::setNames(nm = colnames(main)), function(j) {
      stats::setNames(main[, j], rownames(main))
    })
  } else {
    list(fit = main)
  }
  c(parts, if (is.list(found)) found["se.fit"])
}

#' Leave a part only those terms in the `exclude` and `re.form` of a prediction that it has
#'
#' @inheritParams predict_on_scale
#' @param components List from `fit_components()`: all the parts.
#' @noRd
asked_of_part <- function(asked, part, components) {
  whole <- with_all_fields(list(), components)
  known <- function(fit) c(term_labels(fit), if (length(offset_names(fit$model)) > 0L) "offset")
  exclude <- c(
    if (!is.null(asked$exclude)) {
      match_terms(whole, asked$exclude, "exclude", unique(unlist(lapply(components, known))))
    },
    random_terms_outside(whole, asked$re.form)
  )
  exclude <- intersect(exclude, known(with_all_fields(part)))
  replace(asked, c("exclude", "re.form"), list(if (length(exclude) > 0L) exclude, NULL))
}

#' Refuse a type of prediction whose formula a fit lacks
#'
#' @param part A fitted part, or `NULL`.
#' @param type String.
#' @noRd
check_has_part <- function(part, type) {
  if (is.null(part)) {
    formula <- if (type == "disp") "dispformula" else "ziformula"
    refuse("`type = \"", type, "\"` needs a fit with a `", formula, "`. See `summary()` instead.")
  }
  part
}
