# Runs one peer on every CSV file in a folder, and writes each result as JSON.
# Usage: Rscript run.R PEER.R INPUTS RESULTS [ARGUMENTS]
# PEER.R defines peer(data, ...), which returns a named list of numbers.
arguments <- commandArgs(trailingOnly = TRUE)

predictors <- function(data) {
  names <- grep("^x", names(data), value = TRUE)
  names[vapply(data[names], function(x) length(unique(x)) > 1, TRUE)]
}

# Each row's prediction from a fit to the other folds.
held_out <- function(data, fit_and_predict) {
  predicted <- rep(NA_real_, nrow(data))
  for (k in unique(data$fold)) {
    test <- data$fold == k
    predicted[test] <- fit_and_predict(data[!test, ], data[test, ])
  }
  predicted
}

suppressMessages(source(arguments[1]))
for (name in list.files(arguments[2])) {
  target <- file.path(arguments[3], paste0(name, ".json"))
  if (file.exists(target)) next
  set.seed(1)
  try({
    given <- c(list(read.csv(file.path(arguments[2], name))), arguments[-(1:3)])
    capture.output(result <- suppressWarnings(do.call(peer, given)))
    partial <- tempfile(tmpdir = arguments[3])  # A reader never sees half a file.
    jsonlite::write_json(result, partial, digits = NA, na = "null")
    file.rename(partial, target)
  })
}
