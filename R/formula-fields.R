# The part of a gp() term that is a function of its numeric inputs.

#' Gaussian-process and random terms in a formula
#'
#' A formula for [latentgp()] may add any number of these terms to those of [glm()]. Each is an
#' independent function with mean zero, on the scale of the link.
#'
#' * `gp(x)`, `gp(east, north)`, `gp(.)`: a smooth function of numbers and factors.
#' * `gp(east, north, time = year)`: a field that changes with time.
#' * `gp(t) * gp(t, period = 1)`: a product, here a season that changes.
#' * `(1 | g)`, `(x | g)`, `(x || g)`: random intercepts and slopes.
#' * `areal(id, graph)`: neighbouring areas; see [latentgp_areal].
#' * `gp(id, covariance = M)`: relatives in a pedigree or a phylogeny.
#'
#' @section Smooth functions:
#' `gp()` is read, never called. It is not exported, and a `gp()` from another package does no harm.
#' Its unnamed arguments are its inputs: numbers, matrices, Dates (in days), times (in seconds),
#' durations and quantities of the units package (in their own unit), or sf points with any height.
#' Separate them by commas: `gp(a + b)` is refused. `gp(.)` takes all the columns of `data` that the
#' model does not otherwise use, and `gp(. - a)` all but `a`. Inputs that differ only by rounding,
#' after 12 digits, are the same input. The named arguments are:
#'
#' * `kernel`: `"matern32"` (the default), `"exponential"` or `"matern12"`, `"matern52"`,
#'   `"matern"`, `"rbf"`, `"rational_quadratic"`, `"periodic"`, `"linear"` or `"white_noise"`: see
#'   [kernels]. Or a kernel object, whose values are a start.
#' * `ard`: `TRUE` for a range per input, `FALSE` for one range. Unless you set this, `scale` or
#'   `length_scale`, inputs get a range each when their classes or units differ, or their standard
#'   deviations differ more than tenfold. The print-out then says so.
#' * `scale`: `TRUE` to share one range among inputs that are each divided by their standard
#'   deviation. It is the default for `gp(.)`.
#' * `by`: a number multiplies the function, which makes it a varying coefficient. A factor gives
#'   each level its own function, with the same standard deviation and range. Add the variable as a
#'   linear term too.
#' * `period`: the function repeats with this period in its one input. `kernel = "periodic"` without
#'   it estimates the period.
#' * `distance`: `"greatcircle"` if the first two inputs are longitude and latitude in degrees, with
#'   the range in kilometres. It is the default for sf points in such coordinates. Beside inputs
#'   with ranges of their own, the kernel of the place is multiplied by that of the others.
#' * `anisotropy`: `TRUE` to let the range of two inputs in a plane differ with the direction. The
#'   fit reports the longest and shortest ranges, and the `angle` of the longest, in degrees from
#'   the first input's axis towards the second's. The search allows the ranges a ratio of 15 or
#'   somewhat more; to widen that, give `lower` and `upper` for the paths `stretch` and `shear`,
#'   which are up to half its logarithm. A typed `length_scale` is the ranges' geometric mean.
#' * `sd`, `length_scale`, `smoothness`: values to hold instead of estimating them. `length_scale`
#'   is the range. `smoothness` is that of [matern_kernel()].
#'
#' Ranges and periods are in the unit of the inputs, which is printed. One that you type with a unit
#' of its own is converted. In a product of kernels, all variances but one are held, since only
#' their product matters.
#'
#' On the globe and on a cycle, distance is measured along the chord, which keeps every kernel
#' valid. On the Earth the chord is within 1% of the arc up to 3,000 km.
#'
#' A factor or text among the inputs gives a function that differs between its levels. Any two
#' levels have the same `correlation`, which is estimated for each factor, and a new level is like
#' the rest.
#'
#' @section Trends:
#' A series often has both a slow trend and short swings. One range would follow the swings, and
#' forecasts would soon return to the mean. So a `gp(t)` without named arguments gets a second,
#' smoother scale where the data clearly ask for one, if no `gp()` term has another input. The fit
#' then reports `trend.sd` and `trend.range`, with a note. A `kernel`, `reml`, or any setting of the
#' search keeps the one scale.
#'
#' @section Products:
#' `gp(a) * gp(b)` is one term, whose kernel is the product of the two, with one `sd`. It has no
#' main effects, so add any that you want. It is stored and labelled as `gp(a):gp(b)`.
#'
#' @section Space and time:
#' `time` names a column, and `dynamics` says how the function of the other inputs changes with it.
#' Without other inputs, the term is a time series.
#'
#' | `dynamics` | From one time to the next | `sd` is that of |
#' |---|---|---|
#' | `"iid"` (default) | An independent function; `time` may be a factor | Each time |
#' | `"ar1"` | A first-order autoregression, whose `correlation` is reported | Each time |
#' | `"rw"` | A random walk: an independent function is added | One step, and the first time |
#'
#' Times may be missing from the data, and predictions may be at any time. If times lie on a grid, a
#' step is the least gap between them. Otherwise it is the median gap, and the correlation cannot be
#' negative. The print-out gives the step. Add `gp(east, north)` for a pattern that lasts.
#'
#' @section Random intercepts and slopes:
#' Bar terms mean what they do in lme4. Each level of `g` gets:
#'
#' * `(1 | g)`: an intercept.
#' * `(x | g)`: an intercept and a slope, which are correlated.
#' * `(x || g)`: the same, uncorrelated. It is short for `(1 | g) + (0 + x | g)`.
#' * `(0 + x | g)`: a slope alone.
#'
#' The left side takes any linear terms; the effects of a factor's levels stay correlated even with
#' `||`. On the right, `a:b` is each combination of levels, and `a/b` gives a term for `a` and one
#' for `a:b`. A correlation of 1 or -1 is reported as at its limit.
#'
#' @section Known covariances:
#' `gp(id, covariance = M)` gives the levels of `id` effects whose covariance is `M` times the
#' squared `sd`. `precision = Q` gives the inverse of `M` instead; for a large pedigree, use that
#' with a sparse matrix of the Matrix package. The term can also have `sd` and `by`.
#'
#' `id` is matched by value with the row names, or by position if there are none. Rows without
#' data can be predicted, and levels without a row are refused. A singular `M` gets a millionth of
#' its mean variance added to its diagonal.
#'
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' # A trend and a yearly cycle
#' deaths <- data.frame(month = seq_along(ldeaths), count = c(ldeaths))
#' latentgp(count ~ month + gp(month, period = 12), deaths, "negative_binomial")
#'
#' # A curve for each plant, about a common one
#' latentgp(uptake ~ Type + gp(log(conc)) + gp(log(conc), by = Plant), CO2)
#'
#' # A line for each child
#' latentgp(distance ~ age + (age | Subject), nlme::Orthodont)
#'
#' # A table with a factor
#' latentgp(Sepal.Length ~ gp(.), iris)
#' @name latentgp_terms
NULL

#' A function of numeric inputs; formula-parts.R explains the functions of a part
#'
#' @noRd
smooth_kind <- function() {
  list(
    settle = settle_gp, names = parameter_names, panels = smooth_panels,
    inputs = function(part, frame) embed_inputs(part, raw_inputs(part, frame)),
    report = function(part, rows) {
      if (part$kernel$type == "anisotropy") report_anisotropy(rows) else plain_rows(rows)
    }
  )
}

#' @param field A part. It has `names_range` if the user refers to its one range by its path.
#' @inheritParams settle_fields
#' @return The part, with what `settle_geometry()` and `settle_kernel()` add.
#' @noRd
settle_gp <- function(field, frame) {
  settings <- field$settings
  x <- raw_inputs(field, frame)
  kernel <- base_kernel(settings)
  field <- settle_geometry(field, x, kernel)
  is_turned <- is_set(settings, "anisotropy")
  is_open <- is.null(field$names_range) && !is_turned &&
    length(kernel$parameters[["length_scale"]]) == 1L &&
    all(lengths(settings[c("ard", "scale", "length_scale")]) == 0L) && kernel$type != "periodic"
  cause <- if (is_open) unshared_range_cause(field, x)
  field$notes <- c(field$notes, sprintf(
    "The inputs of %s %s, so each has its own range. For one range, set `ard = FALSE`.",
    field$label, as.character(cause)
  ))
  field <- settle_kernel(field, kernel, asks_for_ard(settings) || !is.null(cause))
  if (is_turned) with_anisotropy(field) else field
}

#' A field's inputs as numbers in their own units
#'
#' @inheritParams settle_gp
#' @param variables List of language objects.
#' @param measures Named list of the measures to put them in.
#' @noRd
raw_inputs <- function(field, frame, variables = field$inputs, measures = field$measures) {
  columns <- frame[vapply(variables, variable_name, "")]
  for (name in names(columns)) {
    values <- columns[[name]]
    if (is.logical(values)) {
      columns[[name]] <- values + 0
    } else if (is_grouping(values)) {
      cause <- trimws(text_cause(values))
      refuse(
        "`", name, "` in `", field$label, "` must hold numbers, Dates or times, but it is ",
        if (is.factor(values)) "a factor. " else "text. ",
        if (nzchar(cause)) cause else "Dates need `as.Date()`.",
        if (identical(field$kind, "smooth")) " If it does hold categories, wrap it in `factor()`."
      )
    } else if (is.object(values) && !is.null(measures[[name]])) {
      columns[[name]] <- in_measure(values, measures[[name]], paste0("`", name, "`"))
    }
  }
  as_inputs(columns, field$label)
}
