# Rscript model_matrix.R cases.json answers.json numbers.bin
# What lm() would fit for each formula. The numbers go in binary, so that none is rounded.
library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C"))
paths <- commandArgs(trailingOnly = TRUE)
given <- jsonlite::read_json(paths[1], simplifyVector = FALSE)

as_column <- function(column) {
  values <- unlist(lapply(column$values, function(value) if (is.null(value)) NA else value))
  switch(column$type,
    factor = factor(values, unlist(column$levels)),
    ordered = ordered(values, unlist(column$levels)),
    date = as.Date(values),
    as.vector(values, column$type)
  )
}
tables <- lapply(given$tables, function(t) data.frame(lapply(t, as_column), check.names = FALSE))

model <- function(formula, data) {
  frame <- model.frame(as.formula(formula), data, na.action = na.omit, drop.unused.levels = TRUE)
  X <- model.matrix(attr(frame, "terms"), frame)
  term <- attr(X, "assign")
  y <- model.response(frame)
  y <- if (is.factor(y)) as.integer(y) - 1 else y
  values <- cbind(X[, term > 0, drop = FALSE], model.offset(frame), unclass(y))
  if (nrow(frame) < 2 || !all(is.finite(values))) stop("lm() could not fit these numbers")
  rows <- setdiff(seq_len(nrow(data)), attr(frame, "na.action")) - 1
  stopifnot(length(rows) == nrow(values))
  list(rows = I(rows), term = I(term[term > 0]), intercept = 0 %in% term, values = values)
}

numbers <- file(paths[3], "wb")
answer <- function(case) {
  data <- tables[[case[[2]] + 1]]
  result <- model(case[[1]], data)
  writeBin(as.double(result$values), numbers)
  c(result[c("rows", "term", "intercept")], width = ncol(result$values))
}
answers <- lapply(given$cases, function(case) {
  tryCatch(suppressWarnings(answer(case)), error = function(e) list(error = conditionMessage(e)))
})
close(numbers)
jsonlite::write_json(list(r = R.version.string, answers = answers), paths[2], auto_unbox = TRUE)
