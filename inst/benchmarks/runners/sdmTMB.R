# Areas get a proper CAR field. Points get a lasting and a yearly Matern field of smoothness 1, on a
# mesh. Building the graph or the mesh is not timed. A fit includes standard errors.

areal_arguments <- function(problem) {
  names <- attr(problem$graph, "region.id")
  # spdep marks an island by the neighbour 0.
  graph <- igraph::graph_from_adj_list(lapply(problem$graph, setdiff, 0L), mode = "all")
  graph <- igraph::set_vertex_attr(graph, "name", value = names)
  list(mesh = sdmTMB::make_areal_domain(graph, space_column = "id"), spatial_model = "car")
}

survey_arguments <- function(problem) {
  is_cod <- problem$family == "tweedie"
  list(
    mesh = sdmTMB::make_mesh(problem$frame, c("x", "y"), cutoff = if (is_cod) 10 else 8),
    family = if (is_cod) sdmTMB::tweedie() else sdmTMB::nbinom2(),
    time = "year", spatiotemporal = "iid"
  )
}

fitter <- function(problem) {
  arguments <- if (is.null(problem$graph)) survey_arguments(problem) else areal_arguments(problem)
  function() do.call(sdmTMB::sdmTMB, c(list(problem$formulas$sdmTMB, problem$frame), arguments))
}

link_predictions <- function(model, new) {
  stats::predict(model, new)$est
}

estimates <- function(model, problem) {
  list(log_likelihood = as.numeric(stats::logLik(model)))
}
