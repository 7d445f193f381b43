# The data frames of the formula jobs. Where a job needs them, the column `held_out` marks the rows
# to predict, and `truth` is the mean on the scale of the link.

# A draw from a Matern 3/2 field of variance 1, as a function of a matrix of points. It is a sum of
# waves whose frequencies follow that kernel's spectrum, Student's t with 3 degrees of freedom.
random_field <- function(length_scale, columns = 2L, waves = 500L) {
  stretch <- sqrt(3 / stats::rchisq(waves, 3)) / length_scale
  frequencies <- matrix(stats::rnorm(waves * columns), waves) * stretch
  phases <- stats::runif(waves, 0, 2 * pi)
  function(points) {
    total <- 0
    for (i in seq_len(waves)) total <- total + cos(drop(points %*% frequencies[i, ]) + phases[i])
    total * sqrt(2 / waves)
  }
}

# Four inputs, of which `w` has no effect. A further 1,000 rows are held out.
smooths_frame <- function(n, binary = FALSE) {
  set.seed(1)
  rows <- n + 1000
  d <- data.frame(replicate(4L, stats::runif(rows)))
  names(d) <- c("x", "y", "t", "w")
  bumps <- 0.2 * d$t^11 * (10 * (1 - d$t))^6 + 10 * (10 * d$t)^3 * (1 - d$t)^10
  d$truth <- 2 * sin(pi * d$x) + exp(2 * d$y) + bumps
  if (binary) {
    d$truth <- (d$truth - 8) / 3
    d$z <- stats::rbinom(rows, 1L, stats::plogis(d$truth))
  } else {
    d$z <- stats::rnorm(rows, d$truth, 2)
  }
  d$held_out <- seq_len(rows) <= 1000
  d
}

# A factor of 200 levels beside a smooth function or a field. A further 1,000 rows are held out.
levels_frame <- function(counts, field, rows = 36000L) {
  set.seed(1)
  d <- data.frame(x = stats::runif(rows), y = stats::runif(rows))
  d$site <- factor(sample(200L, rows, replace = TRUE))
  shape <- if (field) 0.7 * random_field(0.2)(cbind(d$x, d$y)) else sin(6 * d$x)
  d$truth <- stats::rnorm(200L, sd = 0.5)[d$site] + shape
  d$z <- if (counts) stats::rpois(rows, exp(d$truth)) else stats::rnorm(rows, d$truth)
  d$held_out <- seq_len(rows) <= 1000
  # The first rows, which a trial keeps, hold only a few levels.
  d[order(d$site), ]
}

# In each of 400 schools, four pupils are each marked by four teachers.
pupils_frame <- function() {
  set.seed(1)
  d <- expand.grid(pupil = 1:4, teacher = 1:4, school = 1:400)
  d[1:2] <- d[1:2] + 4L * (d$school - 1L)
  d$y <- stats::rnorm(1600)[d$pupil] + stats::rnorm(1600)[d$teacher] + stats::rnorm(6400, sd = 0.3)
  d
}

# Shuffled, so that the first rows have every level of the linear terms.
verbagg_frame <- function() {
  set.seed(1)
  d <- load_data("VerbAgg", "lme4")$VerbAgg
  d <- d[sample(nrow(d)), ]
  d$held_out <- seq_len(nrow(d)) %% 10L == 0L
  d
}

counties_frame <- function() {
  set.seed(1)
  d <- load_data("elect80", "spData")$elect80@data
  data.frame(
    id = d$FIPS, turnout = log(d$pc_turnout), college = log(d$pc_college),
    owners = log(d$pc_homeownership), income = log(d$pc_income),
    held_out = sample(nrow(d)) %% 10L == 0L
  )
}

# An spdep neighbour list, named as `id` is.
counties_graph <- function() {
  election <- load_data("elect80", "spData")
  structure(election$e80_queen, region.id = election$elect80@data$FIPS)
}

# New stations each year on a 200 by 200 square, with a lasting field and one for each year.
survey_frame <- function(years = 20L, stations = 500L) {
  set.seed(1)
  n <- years * stations
  place <- matrix(stats::runif(2 * n, 0, 200), n)
  year <- rep(seq_len(years), each = stations)
  yearly <- lapply(seq_len(years), function(i) random_field(15)(place[year == i, ]))
  truth <- 0.5 + random_field(20)(place) + 0.6 * unlist(yearly)
  data.frame(
    x = place[, 1L], y = place[, 2L], year = year, truth = truth,
    count = stats::rnbinom(n, size = 2, mu = exp(truth)), held_out = seq_len(n) %% 10L == 0L
  )
}

# Trawls for Pacific cod in nine surveys. The depths are scaled.
cod_frame <- function() {
  # The data come with the peer, which may be installed in another R.
  file <- tempfile()
  run_rscript("sdmTMB", c("-e", "saveRDS(sdmTMB::pcod, commandArgs(TRUE))", file))
  cod <- readRDS(file)
  data.frame(
    x = cod$X, y = cod$Y, year = cod$year, depth = cod$depth_scaled, depth2 = cod$depth_scaled2,
    density = cod$density, held_out = seq_len(nrow(cod)) %% 10L == 0L
  )
}
