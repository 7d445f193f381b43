# Models saved in earlier formats.

#' Bring a model of format 1 up to date
#'
#' @param model Model whose fields have been checked.
#' @noRd
migrate_model <- function(model) {
  model$schema_version <- schema_version
  model
}
