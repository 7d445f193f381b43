# The parameters that a user holds, and the values at which they are held.

#' The parameters that some settings name
#'
#' @param settings List of the user's further arguments.
#' @noRd
named_paths <- function(settings) {
  fixed <- settings[["fixed"]]
  by_name <- lapply(settings[c("fixed", "lower", "upper", "priors")], names)
  c(if (is.character(fixed)) fixed, unlist(by_name, use.names = FALSE))
}

#' Take the Gaussian family's variance as the noise, and the values in `fixed` as those to hold
#'
#' @param object List from `describe_model()`, with its `method`.
#' @inheritParams named_paths
#' @param family_given Flag: whether `family` was a likelihood object, whose values the user chose.
#' @return A list of the `object`, and the `settings` with `fixed` as paths.
#' @noRd
settle_held <- function(object, settings, family_given) {
  fixed <- settings[["fixed"]]
  if (object$method == "exact" && family_given) {
    settings$noise_variance <- family_noise(object$likelihood, settings)
  }
  if (!is.numeric(fixed)) {
    check_values_given(object, settings, family_given)
    return(with_family_held(object, settings))
  }
  if (!has_distinct_names(names(fixed))) {
    refuse("`fixed` must name each value once by its path, as in `c(length_scale = 2)`.")
  }
  object$fields[] <- lapply(seq_along(object$fields), function(i) {
    parts <- field_parts(object$fields[[i]])
    for (j in seq_along(parts)) {
      kernel <- parts[[j]]$kernel
      paths <- kernel_parameter_table(kernel)$path
      prefix <- paste0(child_prefix(object$fields, i), child_prefix(parts, j))
      at <- match(paste0(prefix, paths), names(fixed))
      values <- stats::setNames(fixed[at], paths)[!is.na(at)]
      if (length(values) > 0L) parts[[j]]$kernel <- update_kernel_parameters(kernel, values)
    }
    join_parts(parts)
  })
  own <- likelihood_parameter_table(object$likelihood)$path
  for (i in which(own %in% names(fixed))) {
    object$likelihood$parameters[[i]] <- check_number(fixed[[own[i]]], own[i], "positive")
  }
  for (path in intersect(noise_paths, names(fixed))) settings$noise_variance <- fixed[[path]]
  settings$fixed <- names(fixed)
  with_family_held(object, settings)
}

noise_paths <- c("noise_variance", "noise_scale")

#' The noise variance that a Gaussian likelihood or the settings give, or `NULL`
#'
#' @param likelihood Gaussian likelihood.
#' @inheritParams named_paths
#' @noRd
family_noise <- function(likelihood, settings) {
  variance <- likelihood$parameters$variance
  typed <- settings[["noise_variance"]]
  is_default <- variance == gaussian_likelihood()$parameters$variance
  if (is.null(typed)) {
    is_held <- any(noise_paths %in% named_paths(settings["fixed"])) ||
      isFALSE(settings[["optimize_noise"]])
    return(if (!is_default || is_held) variance)
  }
  if (!is_default && !isTRUE(all(typed == variance))) {
    refuse("`family` and `noise_variance` give different variances. Give only one.")
  }
  typed
}

#' Refuse to hold a parameter at a default that the user never chose
#'
#' @inheritParams settle_held
#' @noRd
check_values_given <- function(object, settings, family_given) {
  table <- object$parameters
  given <- vapply(object$fields, function(field) isTRUE(field$given), NA)
  unset <- intersect(named_paths(settings["fixed"]), c(
    table$path[!as.logical(table$held) & !given[table$term]],
    if (object$method != "exact" && !family_given) {
      likelihood_parameter_table(object$likelihood)$path
    },
    # Weights alone give known variances.
    if (is.null(settings[["noise_variance"]]) && is.null(object$response$weights) &&
          object$method == "exact") {
      "noise_variance"
    }
  ))
  if (length(unset) > 0L) {
    refuse(
      "`fixed` holds ", format_names(unset), ", but no value is given. Give it by name, as in ",
      "`fixed = c(\"", unset[1L], "\" = 2)`, or in the term, as in `gp(x, sd = 1)`."
    )
  }
}
