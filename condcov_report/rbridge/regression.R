# Ordinary regressions, by stats, sandwich and survey. Absorbed effects are fitted as dummies.

# A row that counts w times is given to R w times. With `intercept`, that is x's first column.
regression_rows <- function(x, intercept, y, trials, offset, repeats, absorbed, cluster, sampling) {
  # R would drop a column with a large offset as collinear. `back` undoes the centring.
  means <- colMeans(x) * (seq_len(ncol(x)) > intercept) * (intercept || ncol(absorbed) > 0)
  x <- sweep(x, 2, means)
  back <- diag(ncol(x))
  if (intercept) back[1, ] <- back[1, ] - means
  rows <- data.frame(y = y, trials = trials, shift = offset, cluster = cluster, sampling = sampling)
  levels <- lapply(seq_len(ncol(absorbed)), function(j) factor(absorbed[, j]))
  dummies <- lapply(levels, function(level) diag(nlevels(level))[as.integer(level), , drop = FALSE])
  design <- do.call(cbind, c(dummies, list(x)))
  # The dummies come first, so that a column which they determine is the one that is dropped.
  independent <- with(qr(design), sort(pivot[seq_len(rank)]))
  rows$design <- design[, independent, drop = FALSE]
  list(
    rows = rows[rep(seq_along(y), repeats), ],
    back = back,
    at = match(ncol(design) - ncol(x) + seq_len(ncol(x)), independent)
  )
}

# glm reports the weights of its last step but one, so it is started again from its own answer.
converged <- function(fit) fit(coef(fit(NULL)))

regression_fit <- function(rows, family) {
  if (family == "gaussian") return(lm(y ~ design - 1 + offset(shift), rows))
  converged(function(start) {
    glm(y ~ design - 1 + offset(shift), get(family)(), rows, weights = trials, start = start,
        control = glm.control(1e-13, 100))
  })
}

regression_result <- function(fit, covariance, given) {
  known <- !is.na(given$at)
  at <- given$at[known]
  back <- given$back[, known, drop = FALSE]
  variances <- diag(back %*% covariance[at, at, drop = FALSE] %*% t(back))
  list(estimates = ifelse(known, drop(back %*% coef(fit)[at]), NA), errors = sqrt(variances))
}

stats_regression <- function(family, errors, ...) {
  given <- regression_rows(...)
  fit <- regression_fit(given$rows, if (errors == "quasi") paste0("quasi", family) else family)
  regression_result(fit, vcov(fit), given)
}

sandwich_regression <- function(family, errors, ...) {
  given <- regression_rows(...)
  fit <- regression_fit(given$rows, family)
  covariance <- if (errors == "clustered") {
    sandwich::vcovCL(fit, cluster = given$rows$cluster)
  } else {
    sandwich::vcovHC(fit, type = "HC3")
  }
  regression_result(fit, covariance, given)
}

survey_regression <- function(family, errors, ...) {
  given <- regression_rows(...)
  rows <- given$rows
  rows$weight <- rows$sampling * rows$trials
  plan <- survey::svydesign(ids = if (errors == "clustered") ~cluster else ~1, weights = ~weight, data = rows)
  model <- switch(family, gaussian = gaussian(), binomial = quasibinomial(), poisson = quasipoisson())
  fit <- converged(function(start) {
    do.call(survey::svyglm, list(y ~ design - 1 + offset(shift), plan, family = model, start = start,
                                 control = glm.control(1e-13, 100)))
  })
  regression_result(fit, vcov(fit), given)
}
