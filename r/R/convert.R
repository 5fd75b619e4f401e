# R's values on their way to Python, and back. Every column travels as doubles, in which each kind
# of NA survives, together with what it takes to restore its type.

column_parts <- function(x, name) {
  parts <- function(kind, values, ...) list(kind = kind, values = as.array(as.double(values)), ...)
  labelled <- function(kind, codes, levels) {
    parts(kind, codes, levels = as.list(enc2utf8(replace(levels, is.na(levels), "<NA>"))))
  }
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (!is.atomic(x) || is.complex(x) || is.raw(x) || NCOL(x) != 1) {
    refuse("Column '", name, "' must hold one number, label or date in each row. Leave it out.")
  }
  if (inherits(x, "integer64")) { # Doubles would merge long ids.
    text <- as.character(x)
    x <- if (any(abs(as.double(text)) >= 2^53, na.rm = TRUE)) factor(text) else as.double(text)
  }
  if (is.factor(x)) return(labelled(if (is.ordered(x)) "ordered" else "factor", x, levels(x)))
  values <- replace(as.vector(unclass(x)), is.na(x), NA) # A class may declare missing codes.
  if (is.character(values)) {
    levels <- unique(values[!is.na(values)])
    return(labelled("text", match(values, levels), levels))
  }
  if (inherits(x, "Date")) return(parts("date", values))
  if (inherits(x, "POSIXct")) return(parts("time", values, zone = attr(x, "tzone")[1]))
  parts(typeof(values), values)
}

as_python_frame <- function(data) {
  columns <- unname(Map(column_parts, data, names(data)))
  glue()$frame(as.list(enc2utf8(names(data))), columns, nrow(data))
}

# The options that Python takes as a list, even of one.
LISTS <- c("bends", "keep", "terms", "names")

as_arguments <- function(values) {
  keys <- if (is.null(names(values))) character(length(values)) else names(values)
  keys <- gsub(".", "_", keys, fixed = TRUE) # conf.level is conf_level.
  unname(Map(function(key, value) list(key, as_argument(value, key)), keys, values))
}

as_argument <- function(x, key = "") {
  if (is.null(x) || inherits(x, "python.builtin.object")) return(x)
  if (inherits(x, "ccr_result")) return(object_of(x))
  if (is.data.frame(x)) return(as_python_frame(x))
  if (inherits(x, "formula")) x <- term_names(x)
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (is.list(x)) return(lapply(x, as_argument))
  if (is.matrix(x)) return(x + 0)
  if (inherits(x, c("Date", "POSIXct"))) return(glue()$times(column_parts(x, key)))
  if (is.factor(x)) x <- as.character(x)
  if (anyNA(x)) refuse("The argument ", key, " holds NA. Leave it out, or give NULL.")
  if (is.numeric(x)) {
    x <- as.vector(x) # Names, as of quantiles, would make a dictionary of it.
    if (all(x == round(x) & abs(x) <= .Machine$integer.max)) x <- as.integer(x)
  }
  listed <- key %in% LISTS && is.character(x) && !identical(x, "auto")
  if (listed || length(x) != 1 || !is.null(names(x))) as.list(x) else x
}

# The terms of a one-sided formula, named as the Python package names them.
term_names <- function(formula) {
  vapply(attr(stats::terms(formula), "term.labels"), USE.NAMES = FALSE, FUN.VALUE = "", function(x) {
    term <- str2lang(x)
    if (is.name(term)) as.character(term) else x
  })
}

from_python <- function(x) {
  labels <- function(items) as.character(unlist(items))
  values <- if (!x$kind %in% c("list", "frame", "object")) as.vector(x$values)
  if (is.double(values)) values[is.nan(values)] <- NA
  result <- switch(x$kind,
    null = return(NULL),
    object = return(new_result(x$object, x$class, x$is_fit)),
    bytes = return(x$values),
    double = values,
    integer = as.integer(values),
    logical = as.logical(values),
    text = labels(x$levels)[values],
    factor = factor(labels(x$levels)[values], labels(x$levels), ordered = x$ordered),
    date = as.Date(values, origin = "1970-01-01"),
    time = as.POSIXct(values, origin = "1970-01-01", tz = x$zone),
    list = lapply(x$values, from_python),
    frame = list2DF(stats::setNames(lapply(x$values, from_python), labels(x$names)), x$size)
  )
  if (length(x$shape) > 1) dim(result) <- unlist(x$shape)
  if (length(x$names)) names(result) <- labels(x$names)
  if (length(x$rows)) row.names(result) <- make.unique(labels(x$rows))
  result
}
