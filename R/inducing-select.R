#' Choose inducing points among the inputs
#'
#' Picks distinct rows of `x` for [fit_sparse_gp()], without random numbers.
#'
#' @inheritParams fit_gp
#' @param n_inducing Whole number of points, at most that of the distinct rows.
#' @param method String:
#' * `"farthest"` starts at the row nearest the centre, and keeps adding the row farthest from those
#'   chosen, with each column in standard deviations.
#' * `"quantile"` takes the values nearest to evenly spaced quantiles, for one column only.
#' * `"variance"` keeps adding the row whose prior variance those chosen explain least. If they
#'   explain all of it to rounding, it stops early with a `gaussianprocesses_inducing_warning`.
#' @param kernel Kernel specification, for `"variance"`.
#' @return A numeric matrix with a row for each point, in the order chosen. Its attributes are the
#'   `indices` of those rows in `x`, and the `method`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' sites <- select_inducing_points(quakes[c("long", "lat")], 25)
#' plot(lat ~ long, quakes, col = "grey")
#' points(sites, pch = 19)
#' @export
select_inducing_points <- function(x, n_inducing, method = c("farthest", "quantile", "variance"),
                                   kernel = NULL) {
  x <- as_inputs(x)
  count <- check_count(n_inducing, "n_inducing")
  choose_inducing(x, count, check_choice(method, "method", selection_methods), kernel)
}

selection_methods <- c("farthest", "quantile", "variance")

#' @param x Numeric matrix from `as_inputs()`.
#' @param count Whole number of points, or `NULL` for up to 20.
#' @param method String, one of `selection_methods`.
#' @param kernel The argument, any R object.
#' @noRd
choose_inducing <- function(x, count, method, kernel) {
  rows <- sort.int(distinct_rows(x, rep(TRUE, ncol(x)))$first)
  if (is.null(count)) count <- min(20L, length(rows))
  if (count > length(rows)) {
    refuse("`n_inducing` is ", count, ", but `x` has only ", length(rows), " distinct row(s).")
  }
  check_inducing_memory(nrow(x), count)
  chosen <- switch(method,
    farthest = farthest_rows(x, rows, count),
    quantile = quantile_rows(x, rows, count),
    variance = least_explained_rows(x, rows, count, kernel)
  )
  structure(x[rows[chosen], , drop = FALSE], indices = rows[chosen], method = method)
}

#' A fit with its gradient holds six matrices of n by m, and fewer of m by m
#'
#' @param n,m Whole numbers of observations and of inducing points.
#' @noRd
check_inducing_memory <- function(n, m) {
  check_bytes(
    48 * m * (as.double(n) + m), paste("A model of", n, "observations and", m, "inducing points"),
    "Lower `n_inducing`, or use `fit_gp()` with `approximation = sparse_approximation()`."
  )
}

#' Each of these three gives positions among `rows`
#'
#' @inheritParams choose_inducing
#' @param rows Integer vector: the first of each set of equal rows.
#' @noRd
farthest_rows <- function(x, rows, count) {
  columns <- lapply(seq_len(ncol(x)), function(j) {
    # A power of 2 keeps squares finite, and rounds nothing.
    column <- x[, j] / 2^floor(log2(max(abs(x[, j]), .Machine$double.xmin)))
    spread <- stats::sd(column)
    (column[rows] - mean(column)) / if (isTRUE(spread > 0)) spread else 1
  })
  squares_from <- function(point) {
    squares <- 0
    for (j in seq_along(columns)) squares <- squares + (columns[[j]] - point[j])^2
    squares
  }
  chosen <- which.min(squares_from(numeric(ncol(x))))
  nearest <- Inf
  for (last in seq_len(count - 1L)) {
    nearest <- pmin.int(nearest, squares_from(vapply(columns, `[`, 0, chosen[last])))
    nearest[chosen[last]] <- -1
    chosen[last + 1L] <- which.max(nearest)
  }
  chosen
}

#' @inheritParams farthest_rows
#' @noRd
quantile_rows <- function(x, rows, count) {
  if (ncol(x) > 1L) {
    refuse("Quantiles need one column, but `x` has ", ncol(x), ". Use \"farthest\" instead.")
  }
  targets <- stats::quantile(x, seq.int(0, 1, length.out = count), names = FALSE, type = 8L)
  left <- x[rows]
  chosen <- integer(count)
  for (j in seq_len(count)) {
    chosen[j] <- which.min(abs(left - targets[j]))
    left[chosen[j]] <- NA
  }
  chosen
}

#' @inheritParams farthest_rows
#' @noRd
least_explained_rows <- function(x, rows, count, kernel) {
  if (max(kernel_diagonal(kernel, x)) == 0) {
    refuse("`kernel` has no variance at any row of `x`. Use \"farthest\" instead.")
  }
  chosen <- .Call(ffi_greedy_pivots, kernel, x[rows, , drop = FALSE], count)
  if (length(chosen) < count) {
    warn_gp("inducing", paste0(
      "Only ", length(chosen), " of the ", count, " inducing points were chosen, because they ",
      "already explain all the variance of `kernel`. Lower `n_inducing` to avoid this warning."
    ))
  }
  chosen
}
