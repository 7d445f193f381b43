skip_if_not_installed("MASS")

test_that("each type of areal term has its textbook covariance, with islands and empty areas", {
  d <- area_data(2)
  w <- small_map()
  matrices <- list(
    icar = function(p) plain_icar(w),
    bym2 = function(p) p[["spatial share"]] * plain_icar(w) + (1 - p[["spatial share"]]) * diag(31),
    leroux = function(p) {
      solve(p[["dependence"]] * (diag(rowSums(w)) - w) + (1 - p[["dependence"]]) * diag(31))
    }
  )
  new <- data.frame(id = rownames(w)[c(1, 7, 27, 30, 31)])
  for (type in names(matrices)) {
    covariance <- function(p, a, b) p[["sd"]]^2 * matrices[[type]](p)[a$id, b$id, drop = FALSE]
    for (approximation in c("dense", "sparse")) {
      fit <- latentgp(z ~ areal(id, w, type), d, approximation = approximation, reml = FALSE)
      expect_term_matches(fit, covariance, d, new)
    }
  }
  expect_output(print(fit), "31 areas in .*leroux; 2 connected sets; 2 islands")
})

test_that("BYM2 leaves its independent effects to the residual only where they are the same", {
  set.seed(1)
  w <- small_map()
  d <- data.frame(id = rownames(w), z = draw_normal(plain_icar(w), 0.7), size = 1:31)
  fit <- latentgp(z ~ areal(id, w), d)
  expect_equal(logLik(fit), logLik(latentgp(z ~ areal(id, w, "icar"), d)))
  expect_output(print(fit), "has one row")
  known <- quiet_fit(z ~ areal(id, w), d, fixed = c(noise_variance = sigma(fit)^2 / 2))
  expect_equal(c(logLik(known)), c(logLik(fit)), tolerance = 1e-7)
  for (other in list(known, quiet_fit(z ~ areal(id, w), d, weights = size))) {
    expect_named(reported(other), c("sd", "spatial share", "noise"))
  }
})

test_that("an intrinsic autoregression is mgcv's Markov random field", {
  skip_if_not_installed("mgcv")
  w <- small_map()[1:25, 1:25]
  set.seed(1)
  d <- data.frame(id = factor(rep(rownames(w), 3)), x = rnorm(75))
  d$z <- draw_normal(plain_icar(w, list(1:25)), 1e-4)[d$id] + d$x + rnorm(75, 0, 0.5)
  neighbours <- apply(w == 1, 1, which)
  formula <- z ~ x + s(id, bs = "mrf", xt = list(nb = neighbours))
  peer <- mgcv::gam(formula, data = d, method = "REML")
  fit <- latentgp(z ~ x + areal(id, neighbours, "icar"), d, reml = TRUE)
  expect_equal(unname(fitted(fit)), unname(fitted(peer)), tolerance = 1e-4)
  expect_equal(sigma(fit)^2, peer$reml.scale, tolerance = 1e-4)
  errors <- function(model) as.vector(predict(model, d, se.fit = TRUE)$se.fit)
  expect_equal(errors(fit), errors(peer), tolerance = 1e-4)
})

test_that("every form of graph gives the same fit", {
  skip_if_not_installed("Matrix")
  d <- area_data()
  w <- small_map()
  likelihood <- function(graph, data = d) c(logLik(quiet_fit(z ~ areal(id, graph, "icar"), data)))
  positions <- lapply(1:31, function(i) if (any(w[i, ] > 0)) unname(which(w[i, ] > 0)) else 0L)
  order <- sample(31)
  graphs <- list(
    w[order, order], w > 0, 3 * w + diag(31), Matrix::Matrix(w, sparse = TRUE),
    Matrix::Matrix(w, sparse = TRUE) > 0, Matrix::Matrix(w, sparse = FALSE),
    structure(positions, class = "nb", region.id = rownames(w)),
    apply(w, 1, function(row) names(which(row > 0)))
  )
  expect_equal(vapply(graphs, likelihood, 0), rep(likelihood(w), length(graphs)), tolerance = 1e-7)
  numbered <- transform(d, id = match(id, rownames(w)))
  expect_equal(likelihood(unname(w), numbered), likelihood(w))
  expect_equal(likelihood(w, transform(d, id = factor(id, rev(rownames(w))))), likelihood(w))

  whole <- data.frame(id = 1:31, z = draw_normal(plain_icar(w), 0.3))
  from_zero <- structure(positions, class = "nb", region.id = as.character(0:30))
  expect_equal(likelihood(from_zero, whole), likelihood(unname(w), whole))
  expect_equal(likelihood(from_zero, transform(whole, id = id - 1)), likelihood(unname(w), whole))
  expect_equal(likelihood(from_zero, whole[-1, ]), likelihood(unname(w), whole[-1, ]))
  expect_term_refusal(likelihood(from_zero, whole[-31, ]), "may count from 0 or from 1")
  expect_output(print(quiet_fit(z ~ areal(id, w), whole)), "by\\s+position")
  expect_term_refusal(likelihood(w, whole[-1, ]), "Its names are `area 01`")
})

test_that("polygons give spdep's neighbours, and are drawn as a map", {
  skip_if_not_installed("sf")
  skip_if_not_installed("spdep")
  nc <- sf::st_read(system.file("shape/nc.shp", package = "sf"), quiet = TRUE)
  nc$SID74[3] <- NA
  fit <- latentgp(SID74 ~ offset(log(BIR74)) + areal(NAME, type = "icar"), nc, poisson())
  neighbours <- spdep::poly2nb(nc)
  nc$row <- 1:100
  listed <- update(fit, . ~ offset(log(BIR74)) + areal(row, neighbours, "icar"))
  expect_equal(predict(listed, nc), predict(fit, nc), tolerance = 1e-6)
  table <- sf::st_drop_geometry(nc)[100:1, ]
  apart <- latentgp(SID74 ~ offset(log(BIR74)) + areal(NAME, nc, "icar"), table, poisson())
  expect_equal(predict(apart, nc), predict(fit, nc), tolerance = 1e-6)
  twice <- update(fit, data = rbind(nc, transform(nc, SID74 = NA)))
  expect_equal(logLik(twice), logLik(fit))

  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  panels <- plot(apart)
  terms <- predict(fit, nc, type = "terms", se.fit = TRUE)
  expect_equal(panels[[1]]$z, setNames(terms$fit[, 1], nc$NAME), tolerance = 1e-5)
  expect_equal(unname(panels[[2]]$z), unname(terms$se.fit[, 1]), tolerance = 1e-5)
  expect_equal(range(panels[[1]]$x, na.rm = TRUE), unname(sf::st_bbox(nc)[c("xmin", "xmax")]))
})

test_that("components are found whatever the order of the nodes", {
  set.seed(1)
  node <- sample(3000L)
  linked <- setdiff(1:2998, c(1000, 1001))
  ends <- cbind(node[linked], node[linked + 1])
  edges <- list(size = 3000L, i = pmax(ends[, 1], ends[, 2]), j = pmin(ends[, 1], ends[, 2]))
  found <- rle(graph_components(edges)[node])
  expect_identical(found$lengths, c(1000L, 1L, 1998L, 1L))
  expect_setequal(found$values, 0:2)
  expect_identical(found$values[c(2, 4)], c(0L, 0L))
})

test_that("graphs that cannot be meant are refused", {
  d <- area_data()
  w <- small_map()
  refused <- function(graph, text) expect_term_refusal(latentgp(z ~ areal(id, graph), d), text)
  refused(w / pmax(rowSums(w), 1), "must be symmetric")
  refused(list(2, 3, 1), "make.sym.nb")
  refused(list(2, 5), "positions, or the names")
  refused(-w, "precision")
  refused(w[, -1], "square matrix")
  refused(w[, 31:1], "same names")
  refused(replace(w, 2, NA), "missing values")
  refused(0 * w, "No two areas")
  refused(w[-1, -1], "`area 01`, which the graph")
  refused(unname(w), "matched by position")
  refused(as.data.frame(w), "neighbour list")
  refused(NULL, "needs a `graph`")
  expect_term_refusal(latentgp(z ~ areal(id, w, "sar"), d), "`type`")
  expect_term_refusal(latentgp(z ~ areal(id, w, by = z), d), "only `graph` and `type`")
  fit <- latentgp(z ~ areal(id, w, "icar"), d)
  expect_term_refusal(predict(fit, data.frame(id = "Atlantis")), "`Atlantis`")
})

test_that("a known covariance is matched by its names, and scales the sd as typed", {
  skip_if_not_installed("Matrix")
  set.seed(1)
  related <- 5 * small_pedigree()
  animal <- sample(rep(11:75, 2))
  d <- data.frame(id = 1000 + animal, z = draw_normal(related, 0)[animal] + rnorm(130))
  covariance <- function(p, a, b) p[["sd"]]^2 * related[a$id - 1000, b$id - 1000, drop = FALSE]
  new <- data.frame(id = c(1001, 1040, 1080))
  order <- sample(80)
  fit <- latentgp(z ~ gp(id, covariance = related[order, order]), d, reml = FALSE)
  expect_term_matches(fit, covariance, d, new)
  inverse <- Matrix::Matrix(zapsmall(solve(related), 12), sparse = TRUE)
  sparse <- latentgp(z ~ gp(id, precision = inverse), d, approximation = "sparse", reml = FALSE)
  expect_term_matches(sparse, covariance, d, new)
  # An animal is linked only to its two parents, and they to each other.
  expect_lte(length(fit$gp$kernel$children[[1]]$graph$x), 80 + 3 * 60)
  held <- latentgp(z ~ gp(id, covariance = related, sd = 0.5), d, reml = FALSE)
  expect_equal(reported(held)[["sd"]], 0.5)
  expect_equal(c(logLik(held)), plain_kriging(covariance, reported(held), d)$log_likelihood)
})

test_that("a singular relationship matrix works, and an indefinite one is refused", {
  set.seed(2)
  markers <- scale(matrix(rbinom(50 * 30, 2, 0.4), 50))
  related <- tcrossprod(markers) / 30
  d <- data.frame(id = 1:50, z = draw_normal(related, 0.5))
  fit <- latentgp(z ~ gp(id, covariance = related), d, reml = FALSE)
  covariance <- function(p, a, b) p[["sd"]]^2 * related[a$id, b$id, drop = FALSE]
  oracle <- plain_kriging(covariance, reported(fit), d)
  expect_equal(c(logLik(fit)), oracle$log_likelihood, tolerance = 1e-5)

  distances <- as.matrix(dist(markers))
  laplacian <- diag(rowSums(distances)) - distances
  expect_term_refusal(latentgp(z ~ gp(id, covariance = distances), d), "negative eigenvalue")
  expect_term_refusal(latentgp(z ~ gp(id, precision = laplacian), d), "positive definite")
  expect_term_refusal(latentgp(z ~ gp(id, precision = -diag(50)), d), "positive definite")
  expect_term_refusal(latentgp(z ~ gp(id, precision = distances), d), "positive definite")
  expect_term_refusal(latentgp(z ~ gp(id, covariance = chol(diag(50) + 1)), d), "must be symmetric")
  named <- structure(related, dimnames = rep(list(paste("cow", 1:50)), 2))
  expect_term_refusal(latentgp(z ~ gp(id, covariance = named), d), "Its names are `cow 1`")
  expect_term_refusal(latentgp(z ~ gp(id, z, covariance = related), d), "one input")
  expect_term_refusal(latentgp(z ~ gp(id, covariance = related, ard = TRUE), d), "`ard`")
  expect_term_refusal(latentgp(z ~ gp(id, covariance = related) * gp(id), d), "is a product")
})

test_that("a lattice that is large enough to be dissected has the likelihood of its cosine modes", {
  side <- 110L
  cell <- matrix(seq_len(side^2), side)
  edges <- rbind(cbind(c(cell[-1L, ]), c(cell[-side, ])), cbind(c(cell[, -1L]), c(cell[, -side])))
  graph <- list(
    size = length(cell), i = c(cell, edges[, 1L]), j = c(cell, edges[, 2L]),
    x = c(tabulate(edges), rep(-1, nrow(edges))), component = integer(length(cell))
  )
  set.seed(1)
  y <- matrix(rnorm(side^2), side)
  model <- fit_gp(c(cell), c(y), leroux_kernel(graph), 0.5, approximation = sparse_approximation())
  angles <- pi * (seq_len(side) - 1) / side
  modes <- cos(outer(seq_len(side) - 0.5, angles))
  modes <- t(t(modes) / sqrt(colSums(modes^2)))
  variances <- 0.5 + 2 / (1 + outer(2 - 2 * cos(angles), 2 - 2 * cos(angles), "+"))
  expected <- sum(dnorm(crossprod(modes, y %*% modes), 0, sqrt(variances), log = TRUE))
  expect_equal(log_marginal_likelihood(model), expected)
})
