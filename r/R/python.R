# Starting Python, and calling it.

session <- new.env()

own_environment <- function() file.path(tools::R_user_dir("condcovreport"), "python")

# The module in inst/python. Python starts on first use, so that loading the package is quick.
glue <- function() {
  if (is.null(session$glue)) {
    chosen <- nzchar(Sys.getenv("RETICULATE_PYTHON")) || reticulate::py_available()
    if (!chosen && reticulate::virtualenv_exists(own_environment())) {
      reticulate::use_virtualenv(own_environment(), required = TRUE)
    } else if (!chosen) {
      stop(not_installed("no Python was found for it"), call. = FALSE)
    }
    if (!reticulate::py_module_available("condcov_report")) {
      stop(not_installed(paste(reticulate::py_exe(), "does not have it")), call. = FALSE)
    }
    folder <- system.file("python", package = "condcovreport")
    session$glue <- reticulate::import_from_path("condcovreport_glue", folder)
  }
  session$glue
}

not_installed <- function(cause) {
  paste0(
    "This package needs the Python package condcov_report, and ", cause, ". In a clone of the ",
    "project, run `Rscript r/install.R`, or set RETICULATE_PYTHON to a Python that has it."
  )
}

ccr_available <- function() !inherits(try(glue(), silent = TRUE), "try-error")

# A function of the glue, with Python's warnings and input errors as R's own conditions.
python <- function(name, ...) {
  answer <- glue()$run(name, list(...))
  for (text in answer$warnings) warning(warningCondition(text, class = "ccr_warning"))
  if (!is.null(answer$error)) stop(errorCondition(answer$error, class = "ccr_input_error"))
  from_python(answer$value)
}

refuse <- function(...) stop(errorCondition(paste0(...), class = "ccr_input_error"))

# A result holds its Python object, and a copy in bytes from which readRDS() brings that back.
new_result <- function(object, kind, is_fit) {
  handle <- new.env(parent = emptyenv())
  handle$object <- object
  handle$bytes <- glue()$freeze(object)
  structure(list(kind = kind, handle = handle), class = c(if (is_fit) "ccr_fit", "ccr_result"))
}

object_of <- function(x) {
  if (!inherits(x, "ccr_result")) refuse("This is no result of the package condcovreport.")
  handle <- .subset2(x, "handle")
  if (reticulate::py_is_null_xptr(handle$object)) handle$object <- glue()$thaw(handle$bytes)
  handle$object
}

method <- function(.x, .name, ...) python("method", object_of(.x), .name, as_arguments(list(...)))

has <- function(x, name) name %in% .DollarNames(x)

`$.ccr_result` <- function(x, name) {
  if (name %in% names(x)) return(.subset2(x, name))
  # A result of a result, such as the refit of an elimination, is of the same data frame.
  with_data <- function(value) {
    if (!inherits(value, "ccr_result")) return(value)
    structure(c(unclass(value), list(data = .subset2(x, "data"))), class = class(value))
  }
  if (python("is_method", object_of(x), name)) return(function(...) with_data(method(x, name, ...)))
  with_data(python("attribute", object_of(x), name))
}

.DollarNames.ccr_result <- function(x, pattern = "") {
  grep(pattern, python("members", object_of(x)), value = TRUE)
}
