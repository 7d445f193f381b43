# What was typed is what is fitted, and a saved fit holds nothing else.

test_that("update() changes what gp(.) covers, and refuses to subtract what is not a term", {
  d <- plot_readings(40)[c("y", "x", "z", "f")]
  same <- function(a, b) expect_equal(logLik(suppressWarnings(a)), logLik(b))
  fit <- quiet_fit(y ~ gp(.), d)
  smaller <- suppressWarnings(update(fit, . ~ . - f))
  same(smaller, quiet_fit(y ~ gp(.), d[-4]))
  expect_equal(predict(smaller, d[2:3]), predict(smaller))
  same(update(smaller, . ~ . - z), quiet_fit(y ~ gp(x), d))
  same(update(smaller, . ~ . - gp(.) + z), latentgp(y ~ z, d))
  same(update(quiet_fit(y ~ f + gp(.), d), . ~ . - f), smaller)
  same(update(latentgp(y ~ 1, d), . ~ gp(.)), fit)
  both <- quiet_fit(y ~ gp(x, z, kernel = "rbf"), d)
  expect_gp_error(update(both, . ~ . - z), "subtracts `z`")
  expect_gp_error(update(both, . ~ . - gp(x, z)), "subtracts `gp")
  expect_null(update(latentgp(y ~ x, d, reml = TRUE), reml = NULL, evaluate = FALSE)$reml)
})

test_that("formula operators inside gp() are refused, and arithmetic is not", {
  d <- plot_readings(30)
  for (formula in c(y ~ gp(x + z), y ~ gp(x * z), y ~ gp(x:z), y ~ gp((x | plot)))) {
    expect_gp_error(latentgp(formula, d), "ambiguous")
  }
  shift <- 3
  expect_equal(logLik(quiet_fit(y ~ gp(x + shift), d)), logLik(quiet_fit(y ~ gp(x), d)))
  expect_equal(
    logLik(quiet_fit(y ~ gp(I(x + z)), d)), logLik(quiet_fit(y ~ gp(s), transform(d, s = x + z)))
  )
})

test_that("a term means the same with its package's name", {
  d <- plot_readings(30)
  fit <- quiet_fit(count ~ stats::offset(z) + latentgp::gp(x), d, poisson)
  expect_equal(predict(fit, d), predict(quiet_fit(count ~ offset(z) + gp(x), d, poisson)))
})

test_that("an offset can be subtracted by update(), and otherwise only added", {
  d <- plot_readings(30)
  fit <- latentgp(count ~ x + offset(z), d, poisson)
  expect_equal(coef(update(fit, . ~ . - offset(z))), coef(glm(count ~ x, poisson, d)))
  for (formula in c(y ~ x - offset(z), y ~ x * offset(z))) {
    expect_gp_error(latentgp(formula, d), "can only be added")
  }
})

test_that("summaries and units inside an expression are those of the fitted rows", {
  d <- transform(plot_readings(30), start = .POSIXct(0, "UTC"), end = .POSIXct(2e5 * x, "UTC"))
  formulas <- c(
    y ~ I((z - mean(z)) / stats::sd(z)), y ~ gp(as.numeric(end - min(end))), y ~ scale(z)[, 1],
    y ~ as.numeric(end - start), y ~ cut(z, quantile(z), include.lowest = TRUE),
    y ~ sapply(z, function(x) max(x, 0))
  )
  rows <- order(-d$x)[1:2]
  for (formula in formulas) {
    fit <- quiet_fit(formula, d, offset = x - max(x))
    expect_equal(predict(fit, d[rows, ]), predict(fit)[rows])
  }
})

test_that("parameters are held at the values given, and never at a default", {
  d <- transform(plot_readings(40), w = 1:2)
  held <- gaussian_likelihood(0.04)
  expect_equal(sigma(quiet_fit(y ~ gp(x), d, held, fixed = "noise_variance")), 0.2)
  fit <- quiet_fit(y ~ z + gp(x), d, held, weights = w, optimize_noise = FALSE)
  expect_equal(fit$gp$noise_variance, 0.04 / d$w)
  expect_equal(drop1(fit, "z")$logLik[2], c(logLik(suppressWarnings(update(fit, . ~ . - z)))))
  expect_gp_error(latentgp(y ~ x, d, held, noise_variance = 2), "different variances")
  expect_gp_error(latentgp(y ~ gp(x), d, fixed = "length_scale"), "no value is given")
  expect_gp_error(latentgp(y ~ gp(x), d, fixed = "noise_variance"), "no value is given")
  expect_gp_error(latentgp(y ~ x, d, "student_t", fixed = "likelihood.df"), "no value is given")
  values <- c(kernel1.length_scale = 0.3, kernel2.variance = 4, noise_variance = 0.25)
  fit <- quiet_fit(y ~ gp(x) + (1 | plot), d, fixed = values)
  expect_equal(unname(parameter_estimates(fit)[-1]), c(0.3, 2, 0.5))
  fit <- quiet_fit(y ~ z, d, "student_t", fixed = c(likelihood.df = 7))
  expect_equal(fit$likelihood$parameters$df, 7)
  fit <- quiet_fit(y ~ gp(x, kernel = rbf_kernel(length_scale = 0.3)), d, fixed = "length_scale")
  expect_equal(parameter_estimates(fit)[[2]], 0.3)
})

test_that("only the variances that change the covariance are counted", {
  d <- plot_readings(12)
  a <- rbf_kernel(length_scale = 0.4)
  b <- matern12_kernel()
  for (kernel in list(a * b, 2 * a, (a + b) * periodic_kernel(), a * (b + 3 * linear_kernel()))) {
    gradients <- kernel_gradient(kernel, d$x)
    rank <- qr(vapply(gradients, c, numeric(144)), tol = 1e-9)$rank
    expect_length(redundant_variances(kernel, NULL), length(gradients) - rank)
  }
  expect_length(redundant_variances(a * b, "kernel1.variance"), 0)
  expect_equal(attr(logLik(quiet_fit(y ~ gp(x, kernel = a * b), d)), "df"), 5)
})

test_that("a prediction that the data cannot estimate is NA", {
  d <- transform(plot_readings(40), a = gl(2, 1), b = gl(2, 2), twice = 1e6 * x)
  fit <- quiet_fit(y ~ a * b + (1 | plot), d[d$a == 1 | d$b == 1, ])
  found <- predict(fit, d[1:4, ], interval = "confidence")
  expect_equal(unname(is.na(found)), matrix(1:4 == 4, 4, 3))
  expect_equal(predict(fit, d[4, ]), c("4" = NA_real_))
  fit <- latentgp(y ~ x + twice, d)
  new <- data.frame(x = c(50, 0.5), twice = c(5e7, 5.001e5))
  expect_equal(predict(fit, new), c(predict(lm(y ~ x, d), new)[1], "2" = NA))
})

test_that("a numeric `by` that looks like years gets a note", {
  d <- transform(plot_readings(40), year = 2001:2002)
  expect_match(summary(quiet_fit(y ~ gp(x, by = year), d))$notes, "like years", all = FALSE)
  expect_no_match(capture.output(quiet_fit(y ~ gp(x, by = z), d)), "years")
})

test_that("re.form means what it does in lme4", {
  d <- transform(plot_readings(40), day = gl(5, 8))
  fit <- quiet_fit(y ~ gp(x) + (1 | plot) + (1 | day), d)
  neither <- predict(fit, d, exclude = c("(1 | plot)", "(1 | day)"))
  expect_equal(predict(fit, d["x"], re.form = NA), neither)
  expect_equal(predict(fit, re.form = ~0), neither)
  expect_equal(predict(fit, re.form = ~ (1 | day)), predict(fit, exclude = "(1 | plot)"))
  expect_gp_error(predict(fit, re.form = ~ (1 | z)), "`re.form` must name terms")
  expect_equal(simulate(fit, seed = 1, re.form = NULL), simulate(fit, seed = 1, conditional = TRUE))
  draws <- simulate(fit, 2000, seed = 1, re.form = ~ (1 | plot))
  expected <- predict(fit, exclude = c("gp(x)", "(1 | day)"))
  expect_lt(max(abs(rowMeans(draws) - expected) / apply(draws, 1, sd)), 4 / sqrt(2000))
})

test_that("arguments that would have no effect are named", {
  d <- plot_readings(20)
  fit <- latentgp(y ~ x, d)
  for (method in list(tidy, glance, function(...) capture.output(print(...)))) {
    expect_warning(method(fit, bogus = 1), "bogus")
  }
  expect_warning(capture.output(print(summary(fit), bogus = 1)), "bogus")
  expect_gp_error(predict(fit, weights = 2), "need `interval")
  expect_gp_error(tidy(fit, "parameters", exponentiate = TRUE), "`exponentiate`")
  expect_gp_error(augment(fit, d, d), "not both")
  expect_gp_error(gp_cross_validate(fit, refit = FALSE, n_starts = 2), "no effect")
})

test_that("messages name a forgotten logarithm, dates and full-width letters", {
  d <- transform(plot_readings(30), hours = 1 + 9 * x, day = sprintf("%02d.11.2021", 1:30))
  d$n <- with_seed(1, rpois(30, 3 * d$hours))
  expect_warning(latentgp(n ~ offset(hours), d, poisson), "give its logarithm")
  expect_gp_error(latentgp(n ~ 1, d, poisson, offset = 1000 * hours), "give its logarithm")
  expect_silent(latentgp(round(exp(hours)) ~ offset(hours), d, poisson))
  expect_gp_error(latentgp(y ~ gp(day), d), "looks like dates")
  expect_gp_error(latentgp(y ~ day, d), "looks like dates")
  expect_gp_error(latentgp(owed ~ x, transform(d, owed = paste0(1:30, ".5-"))), "like numbers")
  expect_gp_error(latentgp(y ~ id + log(plot), cbind(d, id = gl(2, 15))), "for factors[.]$")
  expect_warning(latentgp(y ~ code, transform(d, code = c("AB", "\uff21\uff22"))), "how letters")
})

test_that("a saved fit holds what its formula names, and none of its caller's other objects", {
  analyse <- function(d, unused) {
    records <- runif(1e5)
    power <- 2
    bend <- function(x, times = 1) if (times > 0) bend(x^power, times - 1) else x
    chosen <- "rbf"
    fit <- quiet_fit(y ~ bend(z) + gp(x, kernel = chosen), d)
    list(fit, update(fit, . ~ . + I(x^power)), do.call(latentgp, list(y ~ bend(z), d)))
  }
  environment(analyse) <- list2env(list(quiet_fit = quiet_fit), parent = asNamespace("latentgp"))
  d <- plot_readings(30)
  for (fit in suppressWarnings(analyse(d))) {
    saved <- serialize(fit, NULL)
    expect_lt(length(saved), 8e5 / 2)
    expect_false("records" %in% ls(environment(formula(fit))))
    fit <- unserialize(saved)
    expect_equal(predict(fit, d), predict(fit))
    expect_equal(nobs(suppressWarnings(update(fit, . ~ ., data = d[-1, ]))), 29)
  }
})

test_that("a fit keeps no level of rows that it left out, and its objects survive namesakes", {
  d <- plot_readings(40)
  levels(d$plot)[8] <- "a private name"
  power <- 2
  fit <- quiet_fit(y ~ I(x^power) + (1 | plot), d, subset = as.integer(plot) < 8)
  saved <- serialize(fit, NULL, refhook = function(env) "elsewhere")
  expect_length(grepRaw("private", saved), 0)
  refit <- function(power) suppressWarnings(update(fit, . ~ .))
  expect_equal(coef(refit(5)), coef(fit))
})
