# The cases of `differential.R --large`, where the work outweighs the checks of the arguments. They
# have the form that differential-cases.R describes.

series <- quote({
  time <- cumsum(runif(n, 0.5, 1.5))
  y <- rnorm(n, sin(time / 5), 0.2)
})

state_space <- function(kernel) {
  list(values = list(n = 1e5, kernel = kernel), setup = series, call = quote({
    model <- fit_time_series_gp(
      time, y, match.fun(kernel)(1, 5), method = "state_space", noise_variance = 0.04
    )
    forecast_gp(model, time[n] + 1:100)
  }))
}

inducing <- function(moving) {
  list(
    values = list(n = 5000, moving = moving),
    setup = quote({
      x <- runif(n, 0, 10)
      y <- rnorm(n, sin(2 * x), 0.2)
    }),
    call = quote(optimize_sparse_gp(
      x, y, matern52_kernel(), 0.1, n_inducing = if (moving) 10 else 20, optimize_inducing = moving
    ))
  )
}

cases <- list(
  "fit_and_forecast_matern32/state_space-100000" = state_space("matern32_kernel"),
  "fit_and_forecast_matern52/state_space-100000" = state_space("matern52_kernel"),
  "rolling_origin_gp/1000" = list(
    values = list(n = 1000), setup = series,
    call = quote(rolling_origin_gp(time, y, matern32_kernel(1, 5), 500, 10, 10, 0.04))
  ),
  "optimize_sparse_gp/5000" = inducing(FALSE),
  "optimize_sparse_gp_moving/5000" = inducing(TRUE),
  "fit_heteroscedastic_gp/1000" = list(
    values = list(n = 1000),
    setup = quote({
      x <- runif(n)
      y <- rnorm(n, sin(6 * x), sqrt(0.015 + x^2 / 4))
    }),
    call = quote(fit_heteroscedastic_gp(x, y, matern52_kernel(1, 0.2), rbf_kernel(1, 0.4)))
  )
)
