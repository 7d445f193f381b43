# The jobs. A runner receives a "problem": a data set (see data.R) with these fields added:
#   sparse      TRUE to use the package's Vecchia approximation;
#   sizes       for latentgp, arguments of sparse_approximation(); NULL for its defaults;
#   parameters  NULL to learn them, or a list of variance, length_scale, noise (Gaussian only) and
#               coefficients, in latentgp's parameterization;
#   new         a data set of points at which to predict; if present, only prediction is timed.
# A formula job's problem has other fields:
#   frame       a data frame (see formula-data.R), and for areas a `graph`;
#   formulas    a formula for each package;
#   family      the name of a family;
#   errors      TRUE if the peer's fit includes standard errors, so that ours includes summary();
#   rule        how answers are compared: by "likelihood"; by the error from the "truth" at the rows
#               held out; by the error at those rows' "responses", in a further fit without them
#               (the timed fit has all rows); or "none".

# `data` and `new` are evaluated only if the job is run.
new_job <- function(data, peers, sparse = FALSE, parameters = NULL, new = NULL) {
  list(peers = peers, problem = function() {
    c(data, list(sparse = sparse, parameters = parameters, new = new))
  })
}

# `...` are the peers' formulas, by package. `frame` and `graph` are evaluated only if it is run.
formula_job <- function(frame, family, rule, errors, ours, ..., graph = NULL) {
  list(peers = ...names(), problem = function() {
    home <- list2env(list(graph = graph), parent = globalenv())
    formulas <- lapply(list(latentgp = ours, ...), `environment<-`, home)
    list(
      frame = frame, graph = graph, formulas = formulas, family = family, errors = errors,
      rule = rule
    )
  })
}

smooths_job <- function(n, family = "gaussian") {
  formula_job(
    smooths_frame(n, binary = family == "binomial"), family, "truth",
    errors = TRUE, z ~ gp(x) + gp(y) + gp(t) + gp(w),
    mgcv = z ~ s(x, k = 20) + s(y, k = 20) + s(t, k = 20) + s(w, k = 20)
  )
}

levels_job <- function(family, field = FALSE) {
  formula_job(
    levels_frame(family == "poisson", field), family, "truth",
    errors = TRUE, if (field) z ~ site + gp(x, y) else z ~ site + gp(x),
    mgcv = if (field) z ~ site + s(x, y, k = 100) else z ~ site + s(x, k = 20)
  )
}

lmer_job <- function(frame, formula) {
  formula_job(frame, "gaussian", "likelihood", errors = FALSE, formula, lme4 = formula)
}

counties_job <- function(type) {
  ours <- bquote(turnout ~ college + owners + income + areal(id, graph, type = .(type)))
  formula_job(
    counties_frame(), "gaussian", "responses",
    errors = TRUE, stats::as.formula(ours), sdmTMB = turnout ~ college + owners + income,
    graph = counties_graph()
  )
}

verbagg_formula <- r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)

spam_parameters <- list(variance = 25, length_scale = 12)

# The estimates for 20 m cells, rounded, with the intercept moved to suit the counts.
bei_parameters <- function(times) {
  list(variance = 1.65, length_scale = 43, coefficients = c(-6.5 + log(times / 4), 0.042, 7.8))
}

latent_peers <- c("gpboost", "gaussianprocesses", "gplite")
without_blas <- "gpboost" # peers that do not use R's BLAS

jobs <- list(
  "spam-fit" = new_job(spam_data(1:3000), c(latent_peers, "kernlab"), parameters = spam_parameters),
  "spam-predict" = new_job(
    spam_data(1:3000), latent_peers,
    parameters = spam_parameters, new = spam_data(3001:4601)
  ),
  "spam-learn" = new_job(spam_data(1:1500), latent_peers),
  "bei-fit" = new_job(bei_data(10), latent_peers, parameters = bei_parameters(1)),
  "bei-x100-fit" = new_job(bei_data(10, 100), latent_peers, parameters = bei_parameters(100)),
  "bei-learn" = new_job(bei_data(20), c("gpboost", "gaussianprocesses")),
  "rain-learn" = new_job(
    rain_data(), c("gpboost", "fields", "DiceKriging", "rlibkriging", "gaussianprocesses")
  ),
  "bei-sparse-learn" = new_job(bei_data(5), "gpboost", sparse = TRUE),
  "bei-sparse-predict" = new_job(bei_data(5), "gpboost", sparse = TRUE, new = bei_new_points(1e4)),
  "house-learn" = new_job(house_data(), c("gpboost", "GpGp"), sparse = TRUE),
  "field-learn" = new_job(field_data(1e5), "gpboost", sparse = TRUE),
  "field-million-learn" = new_job(field_data(1e6), character(), sparse = TRUE),
  "smooths-small" = smooths_job(3000),
  "smooths-medium" = smooths_job(30000),
  "smooths-million" = smooths_job(1e6),
  "smooths-binary" = smooths_job(1e5, "binomial"),
  "many-levels" = levels_job("gaussian"),
  "many-levels-counts" = levels_job("poisson"),
  "many-levels-field" = levels_job("poisson", field = TRUE),
  pupils = lmer_job(pupils_frame(), y ~ (1 | pupil) + (1 | teacher)),
  InstEval = lmer_job(
    load_data("InstEval", "lme4")$InstEval, y ~ service + (1 | s) + (1 | d) + (1 | dept)
  ),
  VerbAgg = formula_job(
    verbagg_frame(), "binomial", "responses",
    errors = TRUE, verbagg_formula, glmmTMB = verbagg_formula
  ),
  counties = counties_job("icar"),
  "counties-bym2" = counties_job("bym2"),
  "counties-leroux" = counties_job("leroux"),
  survey = formula_job(
    survey_frame(), "negative_binomial", "truth",
    errors = TRUE, count ~ gp(x, y) + gp(x, y, time = year, dynamics = "iid"), sdmTMB = count ~ 1
  )
)

# Its data come with its peer.
if (nzchar(system.file(package = "sdmTMB")) || nzchar(Sys.getenv("RSCRIPT_sdmTMB"))) {
  jobs$cod <- formula_job(
    cod_frame(), "tweedie", "responses",
    errors = TRUE,
    density ~ 0 + factor(year) + depth + depth2 + gp(x, y) +
      gp(x, y, time = year, dynamics = "iid"),
    sdmTMB = density ~ 0 + factor(year) + depth + depth2
  )
}

# Flags the rows of a formula job that the timed fit has.
is_fitted <- function(problem) {
  held_out <- problem$frame[["held_out"]]
  uses_all <- is.null(held_out) || problem$rule == "responses"
  if (uses_all) rep(TRUE, nrow(problem$frame)) else !held_out
}

# A few hundred rows, to try the harness in seconds. The first keep groups and years together.
shrink_problem <- function(problem) {
  if (!is.null(problem$frame)) {
    problem$frame <- droplevels(problem$frame[cumsum(is_fitted(problem)) <= 800L, ])
    return(problem)
  }
  set.seed(3)
  shrink <- function(data, n) take_rows(data, sample(nrow(data$x), n))
  if (!is.null(problem$new)) problem$new <- shrink(problem$new, 100)
  shrink(problem, if (problem$sparse) 1000 else 250)
}
