# Simulated models of any number of rows, for growth.R and back-end-choice.R. Each function gives a
# formula problem (see jobs.R). Levels, areas and times grow with the rows; fields get denser.

# `draw` returns the inputs and the `truth`. Only the sign of a response is kept for "binomial".
new_shape <- function(formula, draw, family = "gaussian") {
  function(n) {
    set.seed(1)
    d <- data.frame(replicate(8L, stats::runif(n)))
    names(d) <- c("x", "y", letters[1:6])
    d <- draw(d, n)
    d$z <- switch(family,
      gaussian = stats::rnorm(n, d$truth, 0.5),
      binomial = stats::rbinom(n, 1L, stats::plogis(2 * d$truth)),
      poisson = stats::rpois(n, exp(1 + d$truth))
    )
    environment(formula) <- list2env(list(graph = attr(d, "graph")), parent = globalenv())
    list(frame = d, formulas = list(latentgp = formula), family = family, rule = "none")
  }
}

draw_groups <- function(d, n) {
  d$g <- sample(n %/% 10, n, replace = TRUE)
  d$truth <- stats::rnorm(n)[d$g]
  d
}

draw_slopes <- function(d, n) {
  d <- draw_groups(d, n)
  d$truth <- d$truth + stats::rnorm(n)[d$g] * d$x
  d
}

draw_crossed <- function(d, n) {
  d <- draw_groups(d, n)
  d$h <- sample(n %/% 50, n, replace = TRUE)
  d$truth <- d$truth + stats::rnorm(n, sd = 0.7)[d$h]
  d
}

# One row for each cell of a square lattice, whose last line may be short.
draw_areas <- function(d, n) {
  side <- as.integer(ceiling(sqrt(n)))
  d$id <- seq_len(n)
  column <- (d$id - 1L) %% side
  d$truth <- random_field(5)(cbind(column, (d$id - 1L) %/% side))
  neighbours <- lapply(d$id, function(i) {
    near <- i + c(-side, if (column[i] > 0L) -1L, if (column[i] < side - 1L) 1L, side)
    near[near >= 1L & near <= n]
  })
  structure(d, graph = structure(neighbours, class = "nb", region.id = as.character(d$id)))
}

draw_smooths <- function(d, n) {
  d$truth <- sin(2 * pi * d$x) + (2 * d$y - 1)^2 + exp(-50 * (d$a - 0.3)^2)
  d
}

draw_cycle <- function(d, n) {
  d$time <- 20 * d$x
  d$truth <- sin(2 * pi * d$time) + cos(4 * pi * d$time) / 2
  d
}

draw_series <- function(d, n) {
  d$time <- n * d$x
  d$truth <- random_field(10, 1L)(cbind(d$time))
  d
}

draw_field <- function(d, n) {
  d$truth <- random_field(0.1)(cbind(d$x, d$y))
  d
}

draw_field_and_groups <- function(d, n) {
  d <- draw_groups(d, n)
  d$truth <- d$truth / 2 + draw_field(d, n)$truth
  d
}

# A field of its own for each of `count` values of `period`, on top of `lasting` times a common one.
draw_fields <- function(count, lasting = 0) {
  function(d, n) {
    d$period <- rep_len(seq_len(count), n)
    d$kind <- factor(d$period)
    own <- lapply(split(d, d$period), function(part) draw_field(part, nrow(part))$truth)
    d$truth <- unsplit(own, d$period) + lasting * draw_field(d, n)$truth
    d
  }
}

draw_six_inputs <- function(d, n) {
  d$truth <- random_field(1, 6L)(as.matrix(d[letters[1:6]]))
  d
}

shapes <- list(
  intercepts = new_shape(z ~ x + (1 | g), draw_groups),
  slopes = new_shape(z ~ x + (x | g), draw_slopes),
  crossed = new_shape(z ~ (1 | g) + (1 | h), draw_crossed, "binomial"),
  areal = new_shape(z ~ areal(id, graph), draw_areas, "poisson"),
  smooth = new_shape(z ~ gp(x), draw_smooths),
  smooths = new_shape(z ~ gp(x) + gp(y) + gp(a), draw_smooths),
  cyclic = new_shape(z ~ gp(time, period = 1), draw_cycle),
  series = new_shape(z ~ gp(time), draw_series),
  field = new_shape(z ~ gp(x, y), draw_field),
  "field-counts" = new_shape(z ~ gp(x, y), draw_field, "poisson"),
  "field-groups" = new_shape(z ~ gp(x, y) + (1 | g), draw_field_and_groups),
  "field-by" = new_shape(z ~ kind + gp(x, y, by = kind), draw_fields(4L)),
  "field-time" = new_shape(z ~ gp(x, y, time = period, dynamics = "iid"), draw_fields(10L)),
  "two-fields" = new_shape(
    z ~ gp(x, y) + gp(x, y, time = period, dynamics = "iid"), draw_fields(10L, lasting = 1)
  ),
  "six-inputs" = new_shape(z ~ gp(a, b, c, d, e, f), draw_six_inputs)
)
