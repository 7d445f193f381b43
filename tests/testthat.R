library(testthat)
library(latentgp)

test_check("latentgp")
