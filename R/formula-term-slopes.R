# Bar terms, as in lme4. Slopes are a part of their own, times one of independent groups.
# formula-parts.R explains the functions of a part.

#' The fields of a bar term: one for each grouping, and with `||` for each term on its left
#'
#' @param term A call of `|` or `||`.
#' @noRd
bar_fields <- function(term) {
  typed <- paste0("`(", deparse1(term), ")`")
  read <- function(side) {
    formula <- stats::as.formula(call("~", side), baseenv())
    described <- with_cause(stats::terms(formula), paste(typed, "cannot be read"))
    if (any(vapply(term_variables(described), is_field_call, NA)) ||
          !is.null(attr(described, "offset"))) {
      refuse(typed, " can hold only variables. Add offsets and other terms beside it.")
    }
    described
  }
  grouping <- read(term[[3L]])
  factors <- attr(grouping, "factors")
  if (length(factors) == 0L) refuse(typed, " must name a grouping variable.")
  left <- read(term[[2L]])
  effects <- if (calls_one_of(term, "||")) lapply(separate_effects(left), read) else list(left)
  if (length(separate_effects(left)) == 0L) {
    refuse(typed, " has neither an intercept nor a slope. Write `(1 | g)` or `(0 + x | g)`.")
  }
  do.call(c, lapply(seq_len(ncol(factors)), function(j) {
    groups <- list(kind = "groups", groups = term_variables(grouping)[factors[, j] > 0])
    lapply(effects, bar_field, groups, colnames(factors)[j], term)
  }))
}

#' The left sides into which `||` splits its own: `1`, and `0 + x` for each term
#'
#' @param effects A `terms` object.
#' @noRd
separate_effects <- function(effects) {
  slopes <- lapply(term_calls(effects), function(term) call("+", 0, term))
  c(if (attr(effects, "intercept") == 1L) list(1), slopes)
}

#' @inheritParams separate_effects
#' @param groups A part of that kind.
#' @param name String that names the groups.
#' @inheritParams bar_fields
#' @noRd
bar_field <- function(effects, groups, name, term) {
  has_slopes <- length(labels(effects)) > 0L
  groups$bar <- paste0("(", if (has_slopes) deparse1(effects[[2L]]) else 1, " | ", name, ")")
  slopes <- list(kind = "slopes", covariates = term_variables(effects), terms = effects)
  join_parts(c(if (has_slopes) list(slopes), list(groups)), groups$bar, term)
}

#' Slopes with any covariance matrix, written as L D L' with a unit lower triangle L
#'
#' Each column of L, with its element of D, is one `projection_kernel()`.
#'
#' @noRd
slopes_kind <- function() {
  list(
    random = TRUE, settle = settle_slopes, report = report_slopes, panels = slope_panels,
    inputs = function(part, frame) slope_design(part, frame) %*% part$basis,
    names = function(part, table) {
      if (part$width == 1L) {
        return("sd")
      }
      is_loading <- table$unit == "loading"
      paste("component", cumsum(!is_loading), ifelse(is_loading, "loading", "sd"))
    }
  )
}

#' @inheritParams settle_groups
#' @noRd
slope_design <- function(part, frame) {
  for (name in names(part$xlevels)) {
    label <- paste0("`", name, "` in `", part$label, "`")
    frame[[name]] <- like_training_levels(frame[[name]], part$xlevels[[name]], label)
  }
  linear_design(part[c("terms", "xlevels", "contrasts")], frame)
}

#' @inheritParams settle_groups
#' @return The part, with the `xlevels`, `contrasts` and column names (`effects`) of its model
#'   matrix, and the `basis` that makes the columns of that matrix orthonormal.
#' @noRd
settle_slopes <- function(part, frame) {
  check_not_numbers(frame, part$covariates)
  columns <- frame[field_variables(part)]
  is_text <- vapply(columns, function(values) is.factor(values) || is.character(values), NA)
  part$measures <- part$measures[!is_text]
  part[c("xlevels", "contrasts")] <- list(lapply(lapply(columns[is_text], as.factor), levels), NULL)
  design <- slope_design(part, frame)
  part["contrasts"] <- list(attr(design, "contrasts"))
  part$effects <- colnames(design)
  part$basis <- orthonormal_basis(design, attr(part$terms, "intercept") == 1L, part$label)
  part$width <- count <- ncol(design)
  part$kernel <- combine_any("sum", lapply(seq_len(count), function(j) {
    leaf <- if (j < count) projection_kernel(loading = numeric(count - j)) else linear_kernel()
    select_dimensions(leaf, j:count)
  }))
  part
}

#' The matrix that makes columns uncorrelated, with mean square 1
#'
#' Any covariance matrix is allowed, so this changes no model. It makes the search the same for
#' years as for years since the first.
#'
#' @param design Numeric matrix.
#' @param has_intercept Flag: whether its first column is one of ones.
#' @param label String, the term's label.
#' @noRd
orthonormal_basis <- function(design, has_intercept, label) {
  # Centring first keeps a large offset from passing for a column of ones.
  centring <- diag(ncol(design))
  if (has_intercept) centring[1L, -1L] <- -apply(design[, -1L, drop = FALSE], 2L, mean)
  decomposition <- qr(design %*% centring / sqrt(nrow(design)))
  if (decomposition$rank < ncol(design)) {
    lost <- colnames(design)[decomposition$pivot[decomposition$rank + 1L]]
    refuse(
      "`", lost, "` in `", label, "` is constant, or a combination of the other effects there. ",
      "Drop it from that term."
    )
  }
  factor <- qr.R(decomposition)
  centring %*% backsolve(factor * sign(diag(factor)), diag(ncol(design)))
}

#' A matrix whose product with its transpose is the covariance of the slopes, in the user's units
#'
#' @inheritParams part_kind
#' @param values Numeric vector: the parameters of its kernel.
#' @noRd
slope_factor <- function(part, values) {
  lower <- matrix(0, part$width, part$width)
  lower[lower.tri(lower, diag = TRUE)] <- values
  sd <- sqrt(diag(lower))
  diag(lower) <- 1
  part$basis %*% (lower * rep(sd, each = part$width))
}

#' @inheritParams plain_rows
#' @inheritParams part_kind
#' @noRd
report_slopes <- function(part, rows) {
  factor <- slope_factor(part, rows$value)
  sd <- sqrt(rowSums(factor^2))
  names <- sub("^[(]Intercept[)]$", "Intercept", part$effects)
  sds <- reported_rows(
    if (part$width == 1L) "sd" else paste0("sd[", names, "]"), log(sd), "log", "variance"
  )
  pairs <- which(lower.tri(factor), arr.ind = TRUE)
  directions <- function(side) (factor / sd)[pairs[, side], , drop = FALSE]
  # For unit vectors, atanh(u'v) = log(|u + v| / |u - v|), which stays accurate near 1 and -1.
  squares <- function(sign) rowSums((directions(1L) + sign * directions(2L))^2)
  bind_rows(sds, reported_rows(
    sprintf("correlation[%s, %s]", names[pairs[, 2L]], names[pairs[, 1L]]),
    log(squares(1) / squares(-1)) / 2, "atanh", "slope correlation"
  ))
}
