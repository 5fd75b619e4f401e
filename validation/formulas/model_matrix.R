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

# R drops a row that lacks a variable even if the formula removes that variable. This does not.
omit_for_terms <- function(frame) {
  terms <- attr(frame, "terms")
  factors <- attr(terms, "factors")
  used <- c(1, attr(terms, "offset"), if (length(factors)) which(rowSums(factors) > 0))
  absent <- which(!complete.cases(frame[used]))
  if (length(absent)) structure(frame[-absent, , drop = FALSE], na.action = absent) else frame
}

model <- function(formula, data, omit) {
  frame <- model.frame(as.formula(formula), data, na.action = omit, drop.unused.levels = TRUE)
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
  usual <- model(case[[1]], data, na.omit)
  fuller <- tryCatch(model(case[[1]], data, omit_for_terms), error = function(e) usual)
  more_rows <- length(fuller$rows) > length(usual$rows)
  result <- if (more_rows) fuller else usual
  writeBin(as.double(result$values), numbers)
  c(result[c("rows", "term", "intercept")], width = ncol(result$values), more_rows = more_rows)
}
answers <- lapply(given$cases, function(case) {
  tryCatch(suppressWarnings(answer(case)), error = function(e) list(error = conditionMessage(e)))
})
close(numbers)
jsonlite::write_json(list(r = R.version.string, answers = answers), paths[2], auto_unbox = TRUE)
