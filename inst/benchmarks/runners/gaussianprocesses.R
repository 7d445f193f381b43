# This package has the same interface, so the same code runs with it attached instead.
source(file.path(directory, "runners", "latentgp.R"))
