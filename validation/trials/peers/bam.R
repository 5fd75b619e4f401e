# Held-out means of mgcv's additive model, or of its varying-coefficient model along x1.
library(mgcv)

peer <- function(data, form, family) {
  predicted <- held_out(data, function(train, test) {
    names <- predictors(train)
    distinct <- vapply(train[names], function(x) length(unique(x)), 0)
    # mgcv's default basis has 10 functions. It refuses more coefficients than rows.
    size <- min(10, (nrow(train) - 2) %/% length(names))
    terms <- if (form == "additive") {
      ifelse(distinct >= 10, sprintf("s(%s, k = %d)", names, size), names)
    } else {
      sprintf("s(x1, k = %d%s)", min(size, distinct[1]), c("", paste(", by =", names[-1])))
    }
    fit <- bam(reformulate(terms, "y"), family = family, data = train,
               select = form != "additive", discrete = TRUE)
    predict(fit, test, type = "response")
  })
  setNames(list(predicted), paste(form, "bam"))
}
