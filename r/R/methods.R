# R's generics. Each asks the Python object, and returns a plain R object.

print.ccr_fit <- function(x, digits = 4, ...) {
  cat(x$kind, ": ", python("formula", object_of(x)), "\n", sep = "")
  print_facts(glance(x), digits)
  cat("\n")
  is_matrix <- has(x, "components") || has(x, "entries")
  print(if (is_matrix) coef(x) else tidy(x), digits = digits)
  invisible(x)
}

print.ccr_result <- function(x, ...) {
  if (has(x, "summary")) {
    print(summary(x), ...)
  } else {
    cat(x$kind, ", with ", paste0("$", .DollarNames(x), collapse = ", "), "\n", sep = "")
  }
  invisible(x)
}

summary.ccr_result <- function(object, ...) {
  structure(python("summary", object_of(object)), class = "ccr_summary")
}

print.ccr_summary <- function(x, digits = 4, rows = 30, ...) {
  cat(x$title, "\n", sep = "")
  print_facts(x$facts, digits)
  for (name in names(Filter(nrow, x$tables))) {
    table <- x$tables[[name]]
    more <- if (nrow(table) > rows) sprintf(" (first %d of %d rows)", rows, nrow(table))
    cat("\n", gsub("_", " ", name), more, "\n", sep = "")
    print(utils::head(table, rows), digits = digits, row.names = FALSE)
  }
  for (note in x$notes) writeLines(c("", strwrap(paste("Note:", note))))
  invisible(x)
}

print_facts <- function(facts, digits) {
  facts <- Filter(function(value) length(value) == 1 && !is.na(value), as.list(facts))
  shown <- vapply(facts, format, "", digits = digits)
  writeLines(strwrap(paste(names(facts), shown, sep = "=", collapse = ", ")))
}

# broom's names have dots: std.error, conf.low, p.value.
with_dots <- function(table) stats::setNames(table, gsub("_", ".", names(table), fixed = TRUE))

tidy.ccr_fit <- function(x, conf.int = TRUE, conf.level = 0.95, ...) {
  table <- with_dots(method(x, "tidy", conf_level = conf.level, ...))
  if (conf.int) table else table[!names(table) %in% c("conf.low", "conf.high")]
}

glance.ccr_fit <- function(x, ...) {
  table <- with_dots(method(x, "glance"))
  stats::setNames(table, sub("^n(\\.obs)?$", "nobs", names(table)))
}

coef.ccr_fit <- function(object, ...) {
  if (has(object, "coefficients")) return(as.matrix(method(object, "coefficients", ...)))
  if (!has(object, "components") && !has(object, "entries")) {
    table <- tidy(object)
    return(stats::setNames(table$estimate, table$term))
  }
  terms <- object$columns
  if (!has(object, "components")) return(structure(object$covariance, dimnames = list(terms, terms)))
  directions <- t(object$components)
  structure(directions, dimnames = list(terms, direction_names(directions)))
}

direction_names <- function(columns) sprintf("direction_%d", seq_len(ncol(columns)))

predict.ccr_fit <- function(object, newdata = NULL, type = NULL,
                            interval = c("none", "confidence", "prediction"), level = 0.95, ...) {
  classifies <- has(object, "predict_proba")
  types <- c(response = "predict", link = "linear_predictor", class = "predict",
             prob = "predict_proba", scores = "transform")
  types <- types[types %in% .DollarNames(object) & names(types) != if (classifies) "response" else "class"]
  if (!length(types)) refuse("A ", object$kind, " makes no predictions.")
  type <- match.arg(type, names(types))
  interval <- match.arg(interval)
  if (interval != "none" && type != "response") refuse("Intervals are for type = \"response\".")

  data <- if (is.null(newdata)) object$data else as.data.frame(newdata, optional = TRUE)
  given <- data[names(data) %in% names(object$data)]
  result <- method(object, types[[type]], given, ...)
  if (interval != "none") {
    ends <- paste0(substr(interval, 1, 4), c("_low", "_high"))
    bounds <- method(object, "predict_interval", given, level, ...)[ends]
    result <- cbind(fit = result, lwr = bounds[[1]], upr = bounds[[2]])
  }
  if (type == "class") result <- factor(result, object$classes)
  if (type == "prob") colnames(result) <- object$classes
  if (type == "scores") colnames(result) <- direction_names(result)
  if (is.matrix(result)) rownames(result) <- row.names(data) else names(result) <- row.names(data)
  if (!is.null(newdata)) return(result)
  if (is.matrix(result)) result[used_rows(object), , drop = FALSE] else result[used_rows(object)]
}

used_rows <- function(x) python("rows", object_of(x))

fitted.ccr_fit <- function(object, ...) predict(object, ...)

residuals.ccr_fit <- function(object, ...) {
  values <- python("attribute", object_of(object), "residuals")
  rows <- row.names(object$data)[used_rows(object)]
  if (is.matrix(values)) `rownames<-`(values, rows) else stats::setNames(values, rows)
}

nobs.ccr_fit <- function(object, ...) length(used_rows(object))

# With `.` spelt out, so that update() can remove a term.
formula.ccr_fit <- function(x, ...) {
  if (!"." %in% all.vars(x$formula)) return(x$formula)
  aside <- setdiff(names(x$data), c(python("columns_used", object_of(x)), all.vars(x$formula)))
  formula(stats::terms(x$formula, data = x$data[!names(x$data) %in% aside], simplify = TRUE))
}

vcov.ccr_fit <- function(object, ...) {
  if (!has(object, "coefficients")) refuse("vcov() is for varying coefficients. See tidy().")
  as.matrix(method(object, "covariance", ...))
}

confint.ccr_fit <- function(object, parm, level = 0.95, ...) {
  table <- tidy(object, conf.level = level, ...)
  if (!all(c("term", "conf.low") %in% names(table))) refuse("See tidy() for a ", object$kind, ".")
  limits <- cbind(table$conf.low, table$conf.high)
  several <- length(unique(table$direction)) > 1
  rownames(limits) <- paste0(if (several) sprintf("direction_%d:", table$direction), table$term)
  colnames(limits) <- paste(format(50 + c(-50, 50) * level, trim = TRUE), "%")
  if (missing(parm)) limits else limits[parm, , drop = FALSE]
}

# Each term given all the others. A varying-coefficient model has two hypotheses for each.
term_tests <- function(object, ...) {
  if (!has(object, "tests")) return(method(object, "predictor_tests", ...))
  tests <- object$tests
  tests[!is.na(tests$p_value), ]
}

anova.ccr_fit <- function(object, ...) {
  if (any(vapply(list(...), inherits, TRUE, "ccr_result"))) {
    refuse("anova() tests the terms of one fit. To compare fits, see fit$comparison.")
  }
  tests <- term_tests(object, ...)
  columns <- c(Df = "df", Statistic = "statistic", `Pr(>Stat)` = "p_value")
  columns <- columns[columns %in% names(tests)]
  rows <- if (is.null(tests$hypothesis)) tests$term else paste(tests$term, "is", tests$hypothesis)
  heading <- c("Tests of each term, given all the others\n", python("formula", object_of(object)))
  structure(tests[columns], names = names(columns), row.names = rows, heading = heading,
            class = c("anova", "data.frame"))
}

drop1.ccr_fit <- function(object, scope, ...) {
  tests <- term_tests(object, ...)
  if (missing(scope)) return(tests)
  tests[tests$term %in% if (is.character(scope)) scope else term_names(scope), ]
}

effects.ccr_fit <- function(object, conf.level = 0.95, ...) {
  with_dots(method(object, "effects", conf_level = conf.level, ...))
}

ccr_contrast <- function(fit, term, from, to, conf.level = 0.95) {
  with_dots(method(fit, "contrast", term, from, to, conf_level = conf.level))
}

ccr_tables <- function(x) method(x, "tables")

ccr_diagnostics <- function(fit, ...) python("diagnostics", object_of(fit), as_arguments(list(...)))

plot.ccr_result <- function(x, kind = NULL, ..., file = NULL, dpi = 200) {
  options <- as_arguments(list(...))
  if (!is.null(file)) {
    python("figure", object_of(x), kind, options, dpi, path.expand(file))
    return(invisible(file))
  }
  picture <- png::readPNG(python("figure", object_of(x), kind, options, dpi, NULL), native = TRUE)
  margins <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(margins))
  graphics::plot.new()
  graphics::plot.window(c(0, ncol(picture)), c(0, nrow(picture)), xaxs = "i", yaxs = "i", asp = 1)
  graphics::rasterImage(picture, 0, 0, ncol(picture), nrow(picture))
  invisible(picture)
}

ccr_report <- function(..., file = "report.html") {
  given <- list(...)
  is_result <- vapply(given, inherits, TRUE, "ccr_result")
  if (!any(is_result) || sum(nzchar(names(given)[!is_result])) < sum(!is_result)) {
    refuse("Give fitted models and named options, as in ccr_report(fit, file = \"fit.html\").")
  }
  options <- given[!is_result]
  if (any(nzchar(names(given)[is_result]))) options$names <- names(given)[is_result]
  results <- unname(lapply(given[is_result], object_of))
  invisible(python("report", results, as_arguments(options), as.list(path.expand(file))))
}
