# The package through reticulate alone, without the R package. test_from_r.py reads what it prints.
pbc <- survival::pbc
converted_early <- reticulate::r_to_py(pbc)
ccr <- reticulate::import("condcov_report")

formula <- "log(bili) ~ age + chol + copper + albumin"
fit <- ccr$KernelSIR(n_components = 1L)$fit_formula(formula, pbc)
tidy <- fit$tidy()
tests <- fit$predictor_tests()
pbc$flag <- replace(pbc$albumin > 3.5, 1:2, NA)
refusal <- function(X, y) tryCatch(ccr$SIR()$fit(X, y), error = conditionMessage)

cat(jsonlite::toJSON(auto_unbox = TRUE, digits = NA, list(
  lm_rows = nobs(lm(formula, pbc)),
  pbc_rows = fit$data_$n,
  converted_early_rows = ccr$SIR()$fit_formula(formula, converted_early)$data_$n,
  copper_p = tests$p_value[tests$term == "copper"],
  logical_missing = ccr$SIR()$fit_formula("bili ~ age + flag", pbc)$data_$missing,
  formula = ccr$SIR()$fit_formula(log(bili) ~ age + poly(albumin, 2), pbc)$data_$formula,
  term = tidy$term,
  tidy_is_plain = is.data.frame(tidy) && all(vapply(tidy, is.atomic, TRUE)),
  refusals = c(refusal(cbind(pbc$chol, pbc$copper), pbc$bili), refusal(cbind(pbc$age), pbc$chol))
)))
