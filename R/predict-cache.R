# What predictions keep for the next call: open sessions, and values that take a pass over the data.
# It lives here and not in the model, which stays a plain list. Whatever is kept is what would be
# computed again, so no result depends on it beyond rounding.

cache <- new.env(parent = emptyenv())
# Environments of a `model`, its `items`, their `bytes` and its own `size`; the latest comes last.
cache$entries <- list()

# Two hurdle models, being compared.
most_cached_models <- 4L

#' The bytes that may stay in use between calls
#'
#' @noRd
cache_limit <- function() {
  limit <- getOption("latentgp.cache_limit")
  if (is.null(limit)) {
    return(memory_limit() / 8)
  }
  check_number(limit, "options(latentgp.cache_limit)", "non-negative")
}

#' `with_session()` for a session that may already be open, and may stay so
#'
#' @param model Checked model.
#' @param name String that tells the model's items apart, or `NULL` to keep nothing.
#' @param open Function of a new handle, which gives the session.
#' @param action Function of the session, which must leave its fit as it is.
#' @noRd
with_kept_session <- function(model, name, open, action) {
  session <- if (!is.null(name)) take_item(model, name)
  handle <- if (is.null(session)) .Call(ffi_session_new) else session$handle
  # After an error or an interrupt, the session's state is unknown.
  on.exit(.Call(ffi_session_close, handle))
  if (is.null(session)) session <- open(handle)
  result <- action(session)
  if (!is.null(name) && put_item(model, name, session, .Call(ffi_session_bytes, handle))) on.exit()
  result
}

#' A value that depends only on a model
#'
#' @inheritParams with_kept_session
#' @param compute Function without arguments, which gives it.
#' @noRd
kept_value <- function(model, name, compute) {
  item <- take_item(model, name)
  if (is.null(item)) {
    item <- list(value = compute())
    item$bytes <- as.double(utils::object.size(item))
  }
  put_item(model, name, item, item$bytes)
  item$value
}

#' A model's entry, which becomes the latest
#'
#' @inheritParams with_kept_session
#' @param add Flag: whether to make one if there is none, or to give `NULL`.
#' @noRd
cache_entry <- function(model, add = FALSE) {
  if (!add && length(cache$entries) == 0L) {
    return(NULL)
  }
  model$predicted_summands <- NULL
  for (own in rev(seq_along(cache$entries))) {
    entry <- cache$entries[[own]]
    # Fields that share their memory are compared by address, so this is quick.
    if (identical(entry$model, model)) {
      cache$entries <- c(cache$entries[-own], entry)
      return(entry)
    }
  }
  if (add) {
    size <- as.double(utils::object.size(model))
    entry <- list2env(list(model = model, items = list(), bytes = numeric(), size = size))
    cache$entries <- c(cache$entries, entry)
    entry
  }
}

#' @inheritParams with_kept_session
#' @noRd
has_item <- function(model, name) {
  !is.null(cache_entry(model)$items[[name]])
}

#' Take an item out of the cache, so that nothing can close it while it is in use
#'
#' @inheritParams with_kept_session
#' @return The item, or `NULL`.
#' @noRd
take_item <- function(model, name) {
  entry <- cache_entry(model)
  if (is.null(entry)) {
    return(NULL)
  }
  item <- entry$items[[name]]
  entry$items[[name]] <- NULL
  entry$bytes[[name]] <- 0
  item
}

#' Keep an item if there is room, which older models give up
#'
#' A model's own items never push each other out: each would be gone just before it is needed.
#'
#' @inheritParams with_kept_session
#' @param item List.
#' @param bytes Number: its size.
#' @return Whether it was kept.
#' @noRd
put_item <- function(model, name, item, bytes) {
  limit <- cache_limit()
  entry <- if (bytes <= limit) cache_entry(model, add = TRUE)
  has_room <- !is.null(entry) && is.null(entry$items[[name]]) &&
    entry$size + sum(entry$bytes) + bytes <= limit
  if (has_room) {
    entry$items[[name]] <- item
    entry$bytes[[name]] <- bytes
  }
  trim_cache(limit)
  has_room
}

#' Forget the oldest models until the rest are within a limit
#'
#' @param limit Number of bytes.
#' @noRd
trim_cache <- function(limit) {
  held <- function() {
    total <- 0
    for (entry in cache$entries) total <- total + entry$size + sum(entry$bytes)
    total
  }
  while (length(cache$entries) > most_cached_models || held() > limit) {
    oldest <- cache$entries[[1L]]
    cache$entries <- cache$entries[-1L]
    for (item in oldest$items) .Call(ffi_session_close, item[["handle"]])
  }
}

#' Begin an empty cache for models that no later call can ask about, such as a fold's
#'
#' @return A function without arguments, which forgets them and brings the others back.
#' @noRd
set_cache_aside <- function() {
  entries <- cache$entries
  cache$entries <- list()
  function() {
    trim_cache(0)
    cache$entries <- entries
  }
}
