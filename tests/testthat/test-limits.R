test_that("requests past a stated limit are refused before their memory is taken", {
  skip_if_not(file.exists("/proc/self/status"), "peak memory is read from Linux's /proc")
  skip_if(nzchar(Sys.getenv("LD_PRELOAD")), "memory checkers cannot run under a cap")
  calls <- alist(
    memory = fit_gp(many, many, rbf_kernel()),
    memory = optimize_gp(many, many, rbf_kernel()),
    memory = fit_latent_gp(many, many, rbf_kernel(), poisson_likelihood()),
    memory = optimize_latent_gp(many, many, rbf_kernel(), poisson_likelihood()),
    memory = fit_latent_gp(1:4000, gl(40, 100), rbf_kernel(), categorical_likelihood()),
    memory = latentgp(y ~ gp(x), data.frame(x = many, y = sin(many)), approximation = "dense"),
    memory = fit_gp(many, many, rbf_kernel(), approximation = sparse_approximation(500, 5000)),
    memory = fit_gp(matrix(1:5000, 10), 1:10, rbf_kernel(), mean = polynomial_mean(100)),
    memory = evaluate_kernel(rbf_kernel(), many),
    memory = kernel_gradient(rbf_kernel(), many),
    memory = predict(dense, many, include_covariance = TRUE),
    memory = predict(sparse, many, include_covariance = TRUE),
    memory = sample_gp_prior(many, rbf_kernel()),
    memory = sample_gp_posterior(dense, many),
    memory = sample_gp_posterior(dense, 1:10, n_draws = 1e8),
    memory = sample_gp_posterior(sparse, 1:10, n_draws = 1e8),
    validation = Reduce(scale_kernel, rep(1, 100), rbf_kernel()),
    validation = do.call(sum_kernel, rep(list(rbf_kernel()), 1000)),
    validation = Reduce(function(k, level) sum_kernel(k, k), 1:60, rbf_kernel()),
    validation = spectral_mixture_kernel(1e9),
    validation = predict(dense, 1, quadrature_order = 257),
    validation = polynomial_mean(101),
    validation = sparse_approximation(neighbors = 501)
  )
  result <- in_fresh_process(calls = calls, kilobytes = 2e6, {
    many <- 1:20000
    dense <- fit_latent_gp(1:10, 1:10, rbf_kernel(), poisson_likelihood())
    sparse <- fit_gp(1:10, 1:10, rbf_kernel(), 1, approximation = sparse_approximation(3, 0))
    classes <- lapply(calls, function(call) class(tryCatch(eval(call), error = identity)))
    peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
    list(classes = classes, megabytes = as.numeric(gsub("\\D", "", peak)) / 1024)
  })
  for (i in seq_along(calls)) {
    # A memory error is a validation error too only if it was foreseen.
    wanted <- paste0("gaussianprocesses_", c(names(calls)[i], "validation"), "_error")
    expect_true(all(wanted %in% result$classes[[i]]), label = deparse1(calls[[i]]))
  }
  expect_lt(result$megabytes, 250)
})

test_both_backends("a large grid is predicted in blocks", {
  skip_if_not(file.exists("/proc/self/status"), "peak memory is read from Linux's /proc")
  skip_if(nzchar(Sys.getenv("LD_PRELOAD")), "memory checkers hold on to freed memory")
  growth <- in_fresh_process(fit_gp = fit_gp, fit_latent_gp = fit_latent_gp, {
    peak <- function() {
      as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
    }
    x <- 1:500
    exact <- fit_gp(x, sin(x / 20), rbf_kernel(1, 20), 0.01)
    latent <- fit_latent_gp(x, sin(x / 20) > 0, rbf_kernel(1, 20), bernoulli_likelihood("probit"))
    before <- peak()
    for (model in list(exact, latent)) predict(model, seq(1, 500, length.out = 3e5))
    (peak() - before) / 1024
  })
  expect_lt(growth, 150) # MB; the whole cross-covariance takes 1,200
})
