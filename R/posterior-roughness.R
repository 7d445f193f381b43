# Doubt about how smooth the functions are. Data can rarely tell the fine detail of a rough function
# from noise, and intervals that rule it out cover 87% where it is there. So a Matern 3/2 kernel has
# an exponential rival, with a share in every error. The rival changes no estimate.

#' The rival's share, from the amount by which its log posterior is the higher
#'
#' The lead counts twice, because the model also stands for smoother kernels, which gain about what
#' the rival loses. The share at a tie was chosen in the coverage study, as the least that covers
#' rough functions 91% of the time.
#'
#' @param lead Number.
#' @noRd
rival_share <- function(lead) {
  stats::plogis(2 * lead + stats::qlogis(0.4))
}

# Further behind, its share is below 2%, and would change no error by 1%.
least_rival_lead <- -1.75

#' A problem with some of its kernel's leaves made exponential, which keeps their parameters
#'
#' @param problem List from `model_problem()`.
#' @param leaves Integer vector of positions among the `kernel_nodes()`.
#' @noRd
roughened <- function(problem, leaves) {
  position <- 0L
  visit <- function(node) {
    position <<- position + 1L
    if (position %in% leaves && node$type == "matern32") node$type <- "matern12"
    node$children <- lapply(node$children, visit)
    node
  }
  problem$kernel <- visit(problem$kernel)
  problem
}

#' Climb to the rival's mode, unless it is clearly the lower
#'
#' Whoever holds a range has a certain kernel in mind, so that leaf stays as it is.
#'
#' @inheritParams posterior_points
#' @return `NULL`, or a list: the rival's `leaves` and its posterior `share`, the `move` to its mode
#'   as one of `moves_by_path()`, and the `shift` and `covariance` of the coefficients there.
#' @noRd
rough_rival <- function(fitted, mode) {
  space <- fitted$space
  leaves <- unique(space$leaf[space$type == "matern32" & space$unit == "length"])
  if (length(leaves) == 0L || fitted$problem$functions > 1L) {
    return(NULL)
  }
  guess <- moved_point(fitted, rival_guess(fitted, mode$information, leaves))
  if (is_beaten_on_part(fitted, leaves, guess)) {
    return(NULL)
  }
  fitted$problem <- roughened(fitted$problem, leaves)
  least <- mode$value + least_rival_lead
  # A rough field needs more fill than the model's, which is only worth finding for a close rival.
  # Beside compact groups, the model's fill has cost it 3 more than the error allowed.
  margin <- if (has_fill(fitted$problem)) 3 + allowed_fill_error(fitted$problem) else 0
  run <- climb_rival(fitted, nearer_start(fitted, guess), mode$value, least - margin)
  if (margin > 0 && run$value > least - margin) {
    fitted$problem$sparse <- refilled(problem_at(fitted$problem, space, run$par))$sparse
    run <- climb_rival(fitted, run$par, mode$value, least)
  }
  if (run$value > least) {
    list(
      leaves = leaves, share = rival_share(run$value - mode$value),
      move = moves_by_path(run$par - fitted$par, space), shift = run$estimate - mode$estimate,
      covariance = run$covariance
    )
  }
}

#' @inheritParams posterior_points
#' @param start Numeric vector.
#' @param top,least Numbers: the model's own log posterior, and the least that a rival needs.
#' @return The lists of `maximize()` and `fitted_coefficients()` in one.
#' @noRd
climb_rival <- function(fitted, start, top, least) {
  # A climb from the guess seldom gains more than 1.5 times what it promises, and 1 besides.
  # Once the rival is certain, it needs only most of its lead.
  is_decided <- function(point) {
    point$value + 1.5 * point$gain + 1 < least || point$value - top > top - least + 10 * point$gain
  }
  space <- fitted$space
  tryCatch(
    with_fitted_objective(fitted, function(objective) {
      run <- maximize(objective, start, space$lower, space$upper, 0.05, 20L, abandon = is_decided)
      c(run, if (is.finite(run$value)) fitted_coefficients(objective, fitted))
    }),
    gaussianprocesses_numerical_error = function(error) list(value = -Inf)
  )
}

#' Whether a sixteenth of the rows of a large sparse field already rule the rival out
#'
#' If the rival is true, the chance that the model leads it by 10 is at most `exp(-10)`.
#'
#' @inheritParams climb_rival
#' @inheritParams roughened
#' @noRd
is_beaten_on_part <- function(fitted, leaves, start) {
  problem <- fitted$problem
  rows <- nrow(problem$x) %/% 16L
  if (rows <= 16L * explored_rows || is.null(problem[["sparse"]]) ||
        all(ranged_inputs(fitted$space) == 1L)) {
    return(FALSE)
  }
  problem$sparse <- NULL
  fitted$problem <- surrogate(problem, fitted$space, rows, problem$approximation)
  top <- value_or_failure(with_fitted_objective(fitted, function(objective) {
    objective$value(fitted$par)
  }))
  fitted$problem <- roughened(fitted$problem, leaves)
  run <- if (is.finite(top)) climb_rival(fitted, start, top, top - 10)
  isTRUE(is.finite(run$value) && run$value < top - 10 && run$ending != "limit")
}

#' Climb from a guess on a third of the rows, if they are dense and so cost a 27th as much
#'
#' @inheritParams climb_rival
#' @noRd
nearer_start <- function(fitted, start) {
  problem <- fitted$problem
  if (!is.null(problem$approximation) || fit_cost(problem) < 3^3 * settling_cost) {
    return(start)
  }
  fitted$problem <- surrogate(problem, fitted$space, nrow(problem$x) %/% 3L, NULL)
  run <- climb_rival(fitted, start, top = Inf, least = -Inf) # so that nothing is decided early
  if (is.finite(run$value)) run$par else start
}

#' A guess at the move to the rival's mode
#'
#' The rival must smooth about as much, which takes a longer range the more waves the data resolve
#' within one. A term has about twice as many as the information on its log variance. The constants
#' are the usual ones in the coverage study, and only save steps.
#'
#' @inheritParams posterior_points
#' @inheritParams principal_axes
#' @inheritParams roughened
#' @noRd
rival_guess <- function(fitted, information, leaves) {
  space <- fitted$space
  changed <- space$leaf %in% leaves
  sizes <- which(space$sets_size)
  waves <- 2 * abs(diag(information))[sizes[match(space$term, space$term[sizes])]]
  x <- fitted$problem$x[spread_positions(nrow(fitted$problem$x), 2000L), , drop = FALSE]
  for (term in term_inputs(space$table)) {
    own <- space$term == term$term
    waves[own] <- waves[own] / length(row_groups(x, term$by)$first)
  }
  waves <- replace(waves, is.na(waves), 1)^(1 / pmax(lengths(space$columns), 1))
  # The inputs of one leaf share their waves, so its ranges keep their proportions.
  ranges <- changed & space$unit == "length"
  per_range <- stats::ave(ifelse(ranges, exp(fitted$par) * waves, Inf), space$leaf, FUN = min)
  ifelse(ranges, log1p(per_range / 3), changed * log(1.4))
}

#' The rival as a fitted model, or `NULL` if there is none
#'
#' @param model Checked model.
#' @noRd
rival_model <- function(model) {
  rival <- model$posterior[["points"]][["rival"]]
  if (is.null(rival)) {
    return(NULL)
  }
  fitted <- kept_value(model, "rival", function() {
    problem <- with_centred_response(model_problem(model))
    moved <- parameters_at_points(model, problem, rival$move)[[2L]]
    problem$kernel <- set_kernel_values(problem$kernel, moved$kernel)
    problem$observation <- moved$observation
    problem$likelihood <- moved$likelihood
    problem$noise_variance <- if (!is_latent(model)) model$noise_variance * moved$noise
    problem <- refilled(roughened(problem, rival$leaves))
    finish <- if (is_latent(model)) latent_model else exact_model
    # The model's own fit has given any warning about its sizes.
    suppressWarnings(with_session(with_layer(problem, TRUE), function(session) {
      finish(session, session_fit(session))
    }))
  })
  fitted$predicted_summands <- model[["predicted_summands"]]
  fitted
}

#' What a `read` of `at_points()` gives for the rival, or `NULL` if there is none
#'
#' @inheritParams at_points
#' @return That list, with the `likelihood` and `noise` of `parameters_at_points()`, the
#'   `share`, and the model's `own` mean and likelihood as the same `read` gives them.
#' @noRd
at_rival <- function(model, read) {
  rival <- rival_model(model)
  if (!is.null(rival)) {
    read_from <- function(model, wanted) {
      action <- function(session) read(session, list(latent = training_latent(model)), wanted)
      with_fitted_session(model, action, integrate = TRUE)
    }
    found <- read_from(rival, TRUE)
    found$own <- list(mean = read_from(model, FALSE)$mean, likelihood = model[["likelihood"]])
    record <- model$posterior$points$rival
    noise <- if (is_latent(model)) 1 else exp(record$move[nrow(record$move)])
    c(found, list(likelihood = rival[["likelihood"]], noise = noise, share = record$share))
  }
}

#' What the rival adds to a variance or a covariance, about the model's own estimate
#'
#' @param share Number.
#' @param own,rival Numeric vectors or matrices: that under each.
#' @param shift Numeric vector: the rival's estimate less the model's.
#' @noRd
added_by_rival <- function(share, own, rival, shift) {
  share * (rival - own + if (is.matrix(own)) tcrossprod(shift) else shift^2)
}

#' @param rival Any R object.
#' @param paths Whole number of hyperparameters.
#' @noRd
rival_is_sound <- function(rival, paths) {
  is_plain_list(rival) && all(
    holds_sizes(rival[["share"]], 1L) && rival$share <= 1, holds_numbers(rival[["move"]], paths),
    holds_integers(rival[["leaves"]], 1L), is.matrix(rival[["move"]])
  )
}
