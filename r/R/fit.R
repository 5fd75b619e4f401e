# From a formula and a data frame to a fitted model.

# The options whose columns are checked here, and may be given by position.
ROLES <- c("index", "cluster", "time", "groups", "sampling_weights", "absorb")

ccr_fit <- function(estimator, formula, data, ..., weights = NULL, subset = NULL, offset = NULL) {
  fit(estimator, match.call(), formula, data, list(...), substitute(weights), substitute(subset),
      substitute(offset), parent.frame())
}

fitter <- function(estimator) {
  force(estimator)
  function(formula, data, ..., weights = NULL, subset = NULL, offset = NULL) {
    fit(estimator, match.call(), formula, data, list(...), substitute(weights), substitute(subset),
        substitute(offset), parent.frame())
  }
}

# These are shorthands. ccr_fit() takes any estimator of the Python package.
ccr_direction_regressor <- fitter("DirectionRegressor")
ccr_direction_classifier <- fitter("DirectionClassifier")
ccr_varying <- fitter("VaryingCoefficientRegressor")
ccr_kernel_sir <- fitter("KernelSIR")
ccr_covariance <- fitter("ConditionalCovariance")
ccr_sir <- fitter("SIR")
ccr_save <- fitter("SAVE")
ccr_phd <- fitter("PHD")
ccr_ire <- fitter("IRE")
ccr_sparse_sir <- fitter("SparseSIR")
ccr_time_series_sir <- fitter("TimeSeriesSIR")

fit <- function(estimator, call, formula, data, options, weights, subset, offset, caller) {
  formula <- stats::as.formula(formula, env = caller)
  if (length(formula) != 3) refuse("A formula reads response ~ predictors.")
  if (!is.null(offset)) formula[[3]] <- bquote(.(formula[[3]]) + offset(.(offset)))
  if (missing(data) || !is.list(data)) refuse("data must be a data frame.")
  data <- as.data.frame(data, optional = TRUE)
  if (sum(nzchar(names(options))) < length(options)) refuse("Name each option, as in index = ~age.")
  names(options) <- gsub(".", "_", names(options), fixed = TRUE)
  if (!is.null(options[["family"]])) options[["family"]] <- family_name(options[["family"]])
  for (role in intersect(names(options), ROLES)) {
    options[role] <- list(column_names(options[[role]], role, data))
  }
  weight_column <- if (is.name(weights)) intersect(as.character(weights), names(data))
  weights <- if (length(weight_column)) weight_column else eval(weights, data, caller)
  if (inherits(weights, "formula")) weights <- column_names(weights, "weights", data)
  subset <- eval(subset, data, caller)

  found <- resolve(formula, data)
  named <- c(all.vars(formula), unlist(options[ROLES]), if (is.character(weights)) weights)
  whole <- "." %in% named || !all(named %in% names(found$data))
  # Any other option may name a column too.
  named <- c(named, unlist(Filter(is.character, options)))
  named <- c(named, unlist(lapply(Filter(is.language, options), all.vars)))
  if (estimator == "VaryingCoefficientRegressor" && is.null(options$index)) {
    refuse("Name the column along which effects may vary, as in index = ~age.")
  }
  data <- if (whole) found$data else found$data[names(found$data) %in% named]
  if (!is.null(weights) && !is.character(weights)) {
    if (length(weights) != nrow(data)) refuse("weights must hold one number for each row.")
    weights <- as.array(as.double(weights))
  }
  if (!is.null(subset)) {
    rows <- stats::na.omit(stats::setNames(seq_len(nrow(data)), row.names(data))[subset])
    data <- data[rows, , drop = FALSE]
    if (is.array(weights)) weights <- as.array(weights[rows])
  }
  warn_of_contrasts(data)

  text <- enc2utf8(deparse1(found$formula, control = c("keepNA", "digits17")))
  frame <- as_python_frame(with_factors(data, formula))
  result <- python("fit", estimator, as_arguments(options), text, frame, weights)
  structure(c(unclass(result), list(call = call, formula = formula, data = data)), class = class(result))
}

# As glm() takes it. A quasi family is the plain one, since overdispersion is always allowed for.
family_name <- function(family) {
  if (is.function(family)) family <- family()
  if (inherits(family, "family")) {
    links <- python("family_links")
    name <- sub("^quasi", "", tolower(family$family))
    if (!identical(unname(links[name]), family$link)) {
      refuse("The families and their links are ", toString(sprintf("%s (%s)", names(links), links)), ".")
    }
    family <- name
  }
  if (is.character(family)) sub("^quasi", "", family) else family
}

column_names <- function(given, role, data) {
  if (inherits(given, "formula")) given <- term_names(given)
  if (is.numeric(given) && length(given) < nrow(data) && all(given %in% seq_along(data))) {
    given <- names(data)[given]
  }
  if (!is.null(given) && (!is.character(given) || length(given) >= max(nrow(data), 2))) {
    refuse(role, " names a column of the data, as in ", role, " = ~id or ", role, " = \"id\".")
  }
  given
}

# As in lm(), a name that is no column is looked up where the formula was written. A value for each
# row becomes a column, and any other is written into the formula.
resolve <- function(formula, data) {
  constants <- list()
  for (name in setdiff(all.vars(formula), c(names(data), "."))) {
    value <- get0(name, environment(formula))
    if (is.null(value) || !is.atomic(value) || (name == "pi" && identical(value, pi))) next
    if (NROW(value) == nrow(data)) {
      if ("." %in% all.vars(formula)) refuse("With '.', make '", name, "' a column of the data.")
      data[[name]] <- value
    } else if (inherits(value, "Date")) {
      constants[[name]] <- call("as.Date", unname(format(value)))
    } else {
      constants[[name]] <- as.vector(value)
    }
  }
  list(formula = written_in(formula, constants), data = data)
}

written_in <- function(expression, constants) {
  if (is.name(expression) && as.character(expression) %in% names(constants)) {
    value <- constants[[as.character(expression)]]
    # Without them, x^2 with x = -1 would read -1^2.
    return(if (is.numeric(value) && length(value) == 1 && isTRUE(value < 0)) call("(", value) else value)
  }
  if (is.call(expression) && length(constants)) {
    for (at in seq_along(expression)[-1]) {
      expression[at] <- list(written_in(expression[[at]], constants))
    }
  }
  expression
}

# Text becomes a factor here, so that its levels are in the order of R's locale, as lm() has them.
with_factors <- function(data, formula) {
  names <- if ("." %in% all.vars(formula)) names(data) else intersect(all.vars(formula), names(data))
  for (name in setdiff(names, used_as_text(formula))) {
    if (is.character(data[[name]])) data[[name]] <- factor(data[[name]])
  }
  data
}

# The columns that are given to a function for which a factor would stand for its level numbers.
used_as_text <- function(expression) {
  found <- character()
  waiting <- list(expression)
  while (length(waiting)) {
    parts <- as.list(waiting[[1]])
    if (deparse1(parts[[1]]) %in% c("as.numeric", "as.double", "as.integer", "ifelse")) {
      found <- c(found, vapply(Filter(is.name, parts[-1]), as.character, ""))
    }
    waiting <- c(waiting[-1], Filter(is.call, parts[-1]))
  }
  found
}

warn_of_contrasts <- function(data) {
  usual <- identical(unname(getOption("contrasts")), c("contr.treatment", "contr.poly"))
  set <- Filter(function(x) !is.null(attr(x, "contrasts")) || (!usual && !is.numeric(x)), data)
  if (length(set)) {
    warning(warningCondition(class = "ccr_warning", paste0(
      "Contrasts that are set on a column or in options() are not used, here for '", names(set)[1],
      "'. Write them into the formula, as in C(g, contr.sum)."
    )))
  }
}
