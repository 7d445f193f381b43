# A default fit climbs a posterior, its rival and a likelihood on one sparse structure. Building the
# back end costs as much as a fit does, so each of their sessions hands it on to the next.

# `sessions` is a list while back ends are shared, and otherwise `NULL`.
idle <- new.env(parent = emptyenv())

share_backends <- function() {
  close_idle_sessions()
  idle$sessions <- list()
}

stop_sharing_backends <- function() {
  close_idle_sessions()
  idle$sessions <- NULL
}

close_idle_sessions <- function() {
  for (session in idle$sessions) .Call(ffi_session_close, session$handle)
  if (!is.null(idle$sessions)) idle$sessions <- list()
}

#' An idle session whose back end suits a problem, or `NULL`; the others are closed
#'
#' @inheritParams with_layer
#' @noRd
take_idle_session <- function(problem) {
  if (length(idle$sessions) == 0L) {
    return(NULL)
  }
  # A finished model's structure also says how it predicts.
  built <- function(problem) c(problem["x"], problem[["sparse"]][c("terms", "place", "fill")])
  found <- Position(function(session) {
    identical(built(session$problem), built(problem)) &&
      (is.null(problem$layer) || identical(session$problem$layer, problem$layer))
  }, idle$sessions)
  session <- if (!is.na(found)) idle$sessions[[found]]
  if (!is.na(found)) idle$sessions[[found]] <- NULL
  close_idle_sessions()
  session
}

#' Keep a session for the next problem, if back ends are being shared
#'
#' @param session List from `with_session()`.
#' @return Whether it was kept.
#' @noRd
leave_idle <- function(session) {
  problem <- session$problem
  # A dense back end gives its memory to the model.
  kept <- !is.null(idle$sessions) && !is.null(problem[["sparse"]]) && problem$functions == 1L &&
    !isTRUE(problem[["only_mode"]])
  if (kept) idle$sessions <- c(idle$sessions, list(session))
  kept
}
