# The coefficient curves of bam(select = TRUE) along x1, at the data: the intercept's first.
library(mgcv)

peer <- function(data) {
  names <- predictors(data)[-1]
  fit <- bam(reformulate(c("s(x1)", sprintf("s(x1, by = %s)", names)), "y"), data = data, select = TRUE)
  data[names] <- 1
  curves <- predict(fit, data, type = "terms")
  curves[, 1] <- curves[, 1] + coef(fit)[1]
  list(curves = unname(curves))
}
