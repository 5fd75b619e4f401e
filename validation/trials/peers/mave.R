# MAVE's first two sets of directions, one direction a row, and its choice of their number.
library(MAVE)

peer <- function(data, method) {
  fit <- mave(reformulate(predictors(data), "y"), data = data, method = method)
  list(`1` = t(coef(fit, 1)), `2` = t(coef(fit, 2)), d = mave.dim(fit)$dim.min)
}
