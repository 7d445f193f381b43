# The parts for groups, for a numeric `by`, and for the factors among the inputs of gp().
# formula-parts.R explains their functions.

#' Independent groups: a random intercept, or as a later part a copy of the field for each
#'
#' @noRd
groups_kind <- function() {
  list(
    random = TRUE, settle = settle_groups, panels = level_panels,
    inputs = function(part, frame) as.double(group_codes(group_columns(part, frame), part$levels)),
    describe = function(part) {
      name <- paste(names(part$levels), collapse = ":")
      sprintf("%d groups in %s", level_count(part), if (is.null(part$bar)) name else part$bar)
    },
    curves = function(part) {
      ranked <- do.call(order, c(unname(lapply(part$levels, value_keys)), method = "radix"))
      stats::setNames(ranked, level_labels(part$levels, ranked))
    }
  )
}

#' @inheritParams part_kind
#' @inheritParams settle_fields
#' @noRd
settle_groups <- function(part, frame) {
  part$levels <- group_levels(group_columns(part, frame), part$label)
  with_leaf(part, white_noise_kernel())
}

#' @inheritParams settle_groups
#' @noRd
group_columns <- function(part, frame) {
  frame[vapply(part$groups, variable_name, "")]
}

#' The number of a part's groups, or 0
#'
#' @inheritParams part_kind
#' @noRd
level_count <- function(part) {
  length(part$levels[[1L]])
}

#' A number that multiplies the field
#'
#' @noRd
multiplier_kind <- function() {
  list(
    settle = settle_multiplier, curves = function(part) 1,
    inputs = function(part, frame) single_input(part, frame, "by", part$covariates)
  )
}

#' Settle a `by`, which gives groups unless it is numeric
#'
#' @inheritParams settle_groups
#' @noRd
settle_multiplier <- function(part, frame) {
  check_not_numbers(frame, part$covariates)
  name <- field_variables(part)
  if (is_grouping(frame[[name]])) {
    groups <- list(kind = "groups", label = part$label, groups = part$covariates)
    return(settle_groups(groups, frame))
  }
  if (looks_like_periods(frame[[name]])) {
    part$notes <- paste0(
      "`", name, "` multiplies ", part$label, " as a number, but looks like years or dates. For ",
      "a function in each, use `by = factor(", name, ")`."
    )
  }
  with_leaf(part, linear_kernel())
}

#' @param values Vector or matrix that is not text.
#' @noRd
looks_like_periods <- function(values) {
  numbers <- bare_numbers(values)
  inherits(values, c("Date", "POSIXt")) ||
    min(numbers) >= 1500 && max(numbers) <= 2200 && all(numbers == round(numbers))
}

#' The numbers of an argument of `gp()` that takes one column
#'
#' @inheritParams settle_groups
#' @param name String, the argument's name.
#' @param variables List of one language object.
#' @noRd
single_input <- function(part, frame, name, variables) {
  x <- raw_inputs(part, frame, variables)
  if (ncol(x) != 1L) refuse("`", name, "` of `", part$label, "` must be a single column.")
  as.vector(x)
}

#' Factors as inputs: any two levels of one factor are equally alike
#'
#' @noRd
categories_kind <- function() {
  list(
    settle = settle_categories, panels = category_panels,
    inputs = function(part, frame) {
      columns <- group_columns(part, frame)
      do.call(cbind, lapply(seq_along(columns), function(j) {
        as.double(group_codes(columns[j], part$levels[j]))
      }))
    },
    names = function(part, table) c("sd", paste0("range[", names(part$levels), "]")),
    report = function(part, rows) {
      # The correlation is exp(-1 / (2 length_scale^2)).
      correlations <- reported_rows(
        paste0("correlation[", names(part$levels), "]"),
        log(2) + 2 * log(utils::tail(rows$value, part$width)), "loglog", "level correlation"
      )
      bind_rows(plain_rows(rows, rows$parameter == "sd"), correlations)
    }
  )
}

#' Move the factors among a part's inputs to a part of their own
#'
#' @inheritParams settle_groups
#' @return A list of one or two parts.
#' @noRd
split_categories <- function(part, frame) {
  is_category <- vapply(part[["inputs"]], holds_categories, NA, frame)
  if (part$kind != "smooth" || !any(is_category)) {
    return(list(part))
  }
  categories <- list(kind = "categories", label = part$label, groups = part$inputs[is_category])
  part$inputs <- part$inputs[!is_category]
  if (length(part$inputs) > 0L) {
    return(list(part, categories))
  }
  check_unused(part$settings, c("ard", "scale"), part$label)
  list(c(categories, part[names(part) %in% c("settings", "objects")]))
}

#' Whether an input holds categories, and not numbers or dates that were read as text
#'
#' A factor that the formula makes is meant, as is one with a few whole numbers for its codes.
#'
#' @param input Language object.
#' @inheritParams settle_groups
#' @noRd
holds_categories <- function(input, frame) {
  values <- frame[[variable_name(input)]]
  is_meant <- is.factor(values) &&
    (is.call(input) || nlevels(values) <= 12L && all(grepl("^[0-9]+$", levels(values))))
  is_meant || column_measure(values)$kind == "text" && !nzchar(text_cause(values))
}

#' @inheritParams settle_groups
#' @noRd
settle_categories <- function(part, frame) {
  columns <- group_columns(part, frame)
  count <- length(columns)
  levels <- lapply(seq_len(count), function(j) group_levels(columns[j], part$label))
  part$levels <- do.call(c, levels)
  with_leaf(part, exchangeable_kernel(length_scale = rep(1, count)), count)
}
