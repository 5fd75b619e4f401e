pdf(NULL)

fitters <- Filter(
  function(f) "formula" %in% names(formals(f))[1],
  mget(getNamespaceExports("condcovreport"), asNamespace("condcovreport"), inherits = TRUE)
)

test_that("an estimator is fitted by its name alone", {
  expect_equal(coef(ccr_fit("SAVE", y ~ a + b, d)), coef(ccr_save(y ~ a + b, d)))
  expect_error(ccr_fit("SAEV", y ~ a + b, d), "SAVE", class = "ccr_input_error")
})

for (name in names(fitters)) {
  test_that(paste(name, "answers the generics with plain objects"), {
    formula <- if (name == "ccr_direction_classifier") cut(y, 3) ~ . else y ~ .
    formula[[3]] <- quote(a + k + flag)
    options <- switch(name,
      ccr_varying = list(index = ~b),
      ccr_time_series_sir = list(lags = 1, n_components = 1),
      ccr_covariance = list(),
      list(n_components = 1)
    )
    fit <- suppressWarnings(do.call(name, c(list(formula, gaps), options)), classes = "ccr_warning")
    expect_output(print(fit), "~ a + k + flag", fixed = TRUE)
    expect_output(print(summary(fit)), "Missing values")
    for (table in list(tidy(fit), glance(fit))) expect_identical(class(table), "data.frame")
    expect_true(all(c("term", "estimate") %in% names(tidy(fit))))
    expect_equal(glance(fit)$nobs, nobs(fit))
    expect_true(is.matrix(coef(fit)) && is.double(coef(fit)))
    expect_true(is_plain(list(summary(fit), tidy(fit), glance(fit), coef(fit), plot(fit))))
    if (name != "ccr_covariance") {
      predicted <- as.matrix(predict(fit, gaps))
      expect_equal(dim(predicted), c(n, 1))
      expect_true(all(is.na(predicted[c(1, 3, 4), ])) && !anyNA(predicted[10:n, ]))
    }
  })
}

test_that("constant effects are those of lm, and dates serve as an index", {
  constant <- c(Intercept = "constant", a = "constant", k = "constant")
  fit <- ccr_varying(y ~ a + k, d, index = ~day, structure = constant, bends = FALSE)
  linear <- lm(y ~ a + k, d)
  expect_equal(tidy(fit)$estimate, unname(coef(linear)))
  expect_equal(fitted(fit), fitted(linear))
  expect_equal(residuals(fit), residuals(linear))
  expect_equal(sqrt(diag(vcov(fit))), tidy(fit)$std.error, ignore_attr = TRUE)
  days <- as.Date(c("2020-02-01", "2020-05-01"))
  expect_equal(rownames(coef(fit, at = days)), format(days))
})

test_that("effects and contrasts find the planted curve", {
  fit <- ccr_varying(y ~ a + k + flag, d, index = ~b, focus = ~flag, cluster = ~id)
  expect_equal(fit$structure[c("a", "flag")], c(a = "constant", flag = "varying"))
  expect_equal(subset(effects(fit), term == "a")$estimate, 2, tolerance = 0.05)
  expect_equal(ccr_contrast(fit, "flag", 0.4, 0.9)$estimate, 2 * (sin(3.6) - sin(1.6)), tolerance = 0.2)
  bounds <- predict(fit, d, interval = "prediction", level = 0.9)
  expect_equal(mean(bounds[, "lwr"] < d$y & d$y < bounds[, "upr"]), 0.9, tolerance = 0.08)
})

test_that("a classifier gives factors and probabilities", {
  d$size <- cut(d$y, 3, c("small", "medium", "large"))
  fit <- ccr_direction_classifier(size ~ a + k, d, n_components = 1)
  expect_setequal(levels(predict(fit)), levels(d$size))
  expect_gt(mean(as.character(predict(fit)) == d$size), 0.7)
  expect_equal(rowSums(predict(fit, d[1:3, ], type = "prob")), c(`1` = 1, `2` = 1, `3` = 1))
})

test_that("a fit survives saveRDS and update, and shows its Python members", {
  fit <- ccr_sir(y ~ ., d[c("y", "a", "b", "k")], n_slices = 5)
  restored <- unserialize(serialize(fit, NULL))
  expect_equal(predict(restored, d), predict(fit, d))
  expect_equal(rownames(coef(update(fit, . ~ . - b))), c("a", "k"))
  expect_equal(fit$n_slices, 5)
  smaller <- fit$eliminate(1e-100, keep = "b")$refit()
  expect_equal(coef(smaller)[, 1] != 0, c(a = FALSE, b = TRUE, k = FALSE))
  expect_equal(nrow(predict(smaller, d)), n)
  expect_error(fit$eigenvalue, "eigenvalues", class = "ccr_input_error")
})

test_that("one function writes the report", {
  fit <- ccr_sir(y ~ a + b, d)
  paths <- tempfile(fileext = c(".html", ".rds"))
  ccr_report(mine = fit, title = "Pi\u00e8ces", diagnostics = FALSE, file = paths)
  expect_true(any(grepl("Pi\u00e8ces", readLines(paths[1], encoding = "UTF-8", warn = FALSE))))
  expect_equal(readRDS(paths[2])$mine$loadings$estimate, ccr_tables(fit)$loadings$estimate)
  expect_gt(file.size(plot(fit, "scree", file = tempfile(fileext = ".pdf"))), 1000)
  expect_true(is_plain(summary(ccr_diagnostics(fit))))
})

test_that("a family and an offset are given as to glm", {
  counts <- transform(d, events = rpois(n, k * exp(0.5 * a)))
  wanted <- ccr_direction_regressor(events ~ a + b + offset(log(k)), counts)
  for (family in list(poisson, quasipoisson(), "quasipoisson")) {
    fit <- ccr_direction_regressor(events ~ a + b, counts, family = family, offset = log(k))
    expect_equal(predict(fit, counts), predict(wanted, counts))
  }
  expect_error(ccr_direction_regressor(flag ~ a, d, family = binomial("probit")), "binomial \\(logit")
  expect_equal(dimnames(confint(fit, "b", 0.9)), list("b", c("5 %", "95 %")))
  expect_equal(confint(fit, level = 0.9)[, 1], tidy(fit, conf.level = 0.9)$conf.low, ignore_attr = TRUE)
})

test_that("predictions on the scale of the link are those of glm", {
  counts <- transform(d, events = rpois(n, k * exp(0.5 * a)))
  formula <- events ~ a + offset(log(k))
  fit <- ccr_varying(formula, counts, index = ~b, structure = c(Intercept = "constant", a = "constant"))
  expect_equal(predict(fit, counts, type = "link"), predict(glm(formula, poisson, counts)), tolerance = 1e-5)
  fit <- ccr_direction_regressor(formula, counts)
  expect_equal(predict(fit, type = "link"), log(fitted(fit)))
})

test_that("anova tests each term", {
  table <- anova(ccr_varying(y ~ a + flag, d, index = ~b))
  expect_s3_class(table, "anova")
  expect_lt(max(table[c("a is zero", "flag is constant"), "Pr(>Stat)"]), 1e-6)
  expect_gt(table["a is constant", "Pr(>Stat)"], 0.01)
  fit <- ccr_direction_regressor(y ~ a + g, d)
  expect_equal(anova(fit)[["Pr(>Stat)"]], drop1(fit)$p_value)
  expect_output(print(anova(fit)), "y ~ a + g", fixed = TRUE)
  expect_error(anova(fit, fit), "one fit", class = "ccr_input_error")
})
