set.seed(1)
n <- 240
d <- data.frame(
  a = rnorm(n), b = runif(n), k = sample(1:9, n, TRUE), flag = runif(n) < 0.5,
  g = factor(sample(c("q", "p", "r"), n, TRUE), c("r", "none", "p", "q")),
  s = sample(c("ant", "Bee", "NA", "\u00e9"), n, TRUE), day = as.Date("2020-01-01") + sample(n),
  id = rep(1:40, 6)
)
d$y <- with(d, 2 * a + sin(4 * b) * 2 * flag + 0.2 * k + rnorm(n, sd = 0.3))

gaps <- d
for (at in 1:7) gaps[[at]][at] <- NA

# Only base R's own types, all the way down: no reference to Python.
is_plain <- function(x) {
  if (is.list(x)) all(vapply(x, is_plain, TRUE)) else is.atomic(x) || is.null(x)
}

expect_matrix_of_lm <- function(formula, data, fit = ccr_sir(formula, data)) {
  wanted <- model.matrix(lm(formula, data))[, -1, drop = FALSE]
  expect_equal(fit$data_$X, wanted, ignore_attr = TRUE)
}
