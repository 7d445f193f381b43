# A smooth part whose range differs with the direction.

#' @param part List from `settle_kernel()`.
#' @noRd
with_anisotropy <- function(part) {
  kernel <- part$kernel
  if (length(part$names) != 2L || part$width != 2L) {
    refuse(
      "`anisotropy` in `", part$label, "` needs two numeric inputs in a plane. ",
      if (is.null(part$sphere)) {
        "Give a time as `time`, or use `ard = TRUE` for a range along each input."
      } else {
        "Project longitude and latitude first, as with `sf::st_transform()`."
      }
    )
  }
  if (!kernel_types()[[kernel$type]]$radial || length(kernel$parameters$length_scale) != 1L) {
    refuse(
      "`anisotropy` in `", part$label, "` needs a Matern, RBF or rational quadratic kernel with ",
      "one `length_scale`, and no `ard`. It gives two ranges itself."
    )
  }
  part$kernel <- anisotropic_kernel(kernel)
  part$held <- sprintf("kernel.%s", part$held)
  part
}

#' The longest and the shortest range, and the direction of the longest
#'
#' @inheritParams plain_rows
#' @noRd
report_anisotropy <- function(rows) {
  value <- stats::setNames(rows$value, rows$parameter)
  size <- sqrt(value[["stretch"]]^2 + value[["shear"]]^2)
  unit <- rows$unit[rows$parameter == "range"]
  bind_rows(
    plain_rows(rows, !rows$parameter %in% c("stretch", "shear", "range")),
    reported_rows(
      c("range[major]", "range[minor]", "angle"),
      c(log(value[["range"]]) + c(size, -size), atan2(value[["shear"]], value[["stretch"]]) / 2),
      c("log", "log", "direction"), "anisotropy", c(unit, unit, "degrees")
    )
  )
}
