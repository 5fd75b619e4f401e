test_that("every kind of NA is missing, and factors and dates arrive whole", {
  formula <- y ~ a + b + k + flag + g + s + day
  fit <- ccr_sir(formula, gaps)
  expect_equal(nobs(fit), n - 7)
  expect_matrix_of_lm(formula, gaps, fit)
  expect_equal(names(fitted(fit)[1:2, 1]), c("8", "9"))
})

test_that("integer NA is no number in survival::pbc", {
  fit <- ccr_sir(log(bili) ~ age + chol + copper + albumin, survival::pbc)
  expect_equal(nobs(fit), 282)
  expect_lt(drop1(fit, ~copper)$p_value, 1e-6)
})

test_that("columns of other classes are the numbers or labels that lm takes them for", {
  odd <- transform(d, o = ordered(k %% 3), z = as.character(k %% 4 * 5), g = addNA(gaps$g))
  odd$scaled <- scale(d$b)
  odd$series <- ts(d$a, start = 2)
  odd$span <- as.difftime(d$k, units = "weeks")
  odd$`my col` <- I(d$a^2)
  odd$unused <- as.list(d$a)
  expect_matrix_of_lm(y ~ o + z + g + scaled + series + span + `my col`, odd)
  expect_matrix_of_lm(y ~ as.numeric(z) + ifelse(flag, s, "x"), transform(odd, s = c("u", "v")))
  expect_error(ccr_sir(y ~ unused, odd), "'unused' must hold", class = "ccr_input_error")
})

test_that("a formula may use values from where it was written", {
  degree <- 2
  knots <- quantile(d$b, c(1, 2) / 3)
  start <- as.Date("2020-03-01")
  low <- -1.5
  outside <- rnorm(n)
  formula <- y ~ poly(a, degree) + splines::ns(b, knots = knots) + (day > start) + outside + I(k * low^2)
  expect_matrix_of_lm(formula, d)
})

test_that("weights and subset are evaluated in the data", {
  repeated <- d[rep(seq_len(n), d$k), ]
  weighted <- ccr_sir(y ~ a + b, d, weights = k, subset = flag)
  expect_equal(weighted$eigenvalues, ccr_sir(y ~ a + b, subset(repeated, flag))$eigenvalues)
  expect_equal(coef(ccr_sir(y ~ a + b, d, weights = k + 0, subset = flag)), coef(weighted))
})

test_that("Python's errors and warnings are R's", {
  expect_error(ccr_sir(y ~ aa, d), "Did you mean 'a'", class = "ccr_input_error")
  expect_error(ccr_sir(y ~ a, d, nslices = 4), "n_slices", class = "ccr_input_error")
  expect_error(ccr_varying(y ~ a, d), "index", class = "ccr_input_error")
  expect_warning(ccr_sir(y ~ a + b + I(2 * a), d), "collinear", class = "ccr_warning")
  contrasts(d$g) <- contr.sum(4)
  expect_warning(ccr_sir(y ~ a + g, d), "contr.sum", class = "ccr_warning")
})
