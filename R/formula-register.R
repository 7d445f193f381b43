# Methods for packages whose generics come and go between versions. NAMESPACE would fail on a
# version that lacks one, so they are registered here, whenever such a package is loaded.

outside_generics <- list(
  insight = c(
    "find_formula", "find_parameters", "get_data", "get_parameters", "get_predicted", "get_varcov",
    "link_function", "link_inverse", "model_info"
  ),
  performance = c("model_performance", "r2"),
  ggeffects = "get_predictions",
  marginaleffects = c("get_coef", "get_predict", "get_vcov", "set_coef"),
  DHARMa = c(
    "getFamily", "getFitted", "getFixedEffects", "getObservedResponse", "getResiduals",
    "getSimulations"
  )
)

register_outside_methods <- function() {
  for (package in names(outside_generics)) {
    setHook(packageEvent(package, "onLoad"), register_methods_with)
    if (isNamespaceLoaded(package)) register_methods_with(package)
  }
}

forget_outside_methods <- function() {
  for (package in names(outside_generics)) {
    event <- packageEvent(package, "onLoad")
    others <- Filter(function(hook) !identical(hook, register_methods_with), getHook(event))
    setHook(event, others, "replace")
  }
}

#' @param package String, the name of a loaded package.
#' @param ... The path that a hook is given too.
#' @noRd
register_methods_with <- function(package, ...) {
  home <- asNamespace(package)
  for (generic in intersect(outside_generics[[package]], getNamespaceExports(home))) {
    registerS3method(generic, "latentgp", get(paste0(generic, ".latentgp")), home)
  }
  if (package == "marginaleffects") {
    # That package takes only the classes that this option lists.
    known <- getOption("marginaleffects_model_classes")
    options(
      marginaleffects_model_classes = union(
        known, c("latentgp", "latentgp_hurdle", "latentgp_predictors")
      )
    )
  }
}
