
test_that("Gamma weights, which glm() reads as precisions, are not read as anything else", {
  expect_gp_error(latentgp(dist ~ speed, cars, Gamma("log"), weights = speed), "precisions")
  kept <- latentgp(dist ~ speed, cars, Gamma("log"), weights = as.numeric(speed > 10))
  oracle <- glm(dist ~ speed, Gamma("log"), cars, subset = speed > 10, epsilon = 1e-14)
  expect_equal(coef(kept), coef(oracle), tolerance = 1e-6)
})
