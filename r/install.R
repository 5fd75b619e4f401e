# Installs the R package and its Python side from this clone: Rscript r/install.R
# The Python side goes into an environment of the package's own or, if RETICULATE_PYTHON is set,
# into that Python.
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
if (is.na(script)) stop("Run this file from a terminal: Rscript r/install.R", call. = FALSE)
package <- dirname(normalizePath(gsub("~+~", " ", script, fixed = TRUE)))

library <- .libPaths()[1]
if (file.access(library, 2) != 0) {
  library <- path.expand(strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1])
  dir.create(library, recursive = TRUE, showWarnings = FALSE)
  .libPaths(c(library, .libPaths()))
}

lacking <- Filter(function(name) !nzchar(system.file(package = name)), c("generics", "png"))
if (!nzchar(system.file(package = "reticulate")) || packageVersion("reticulate") < "1.40") {
  lacking <- c(lacking, "reticulate")
}
if (length(lacking)) {
  if ("@CRAN@" %in% getOption("repos")) chooseCRANmirror(ind = 1, local.only = TRUE)
  install.packages(lacking, library)
}

run <- function(program, ...) {
  if (system2(program, shQuote(c(...))) != 0) stop(program, " failed: see above.", call. = FALSE)
}

python <- Sys.getenv("RETICULATE_PYTHON")
if (!nzchar(python)) {
  source(file.path(package, "R", "python.R"))
  if (!reticulate::virtualenv_exists(own_environment())) {
    starter <- reticulate::virtualenv_starter(">=3.14")
    if (is.null(starter)) {
      stop("Python 3.14 or later is needed. reticulate::install_python() gets one.", call. = FALSE)
    }
    run(starter, "-m", "venv", own_environment())
  }
  python <- reticulate::virtualenv_python(own_environment())
}
run(python, "-m", "pip", "install", "--quiet", dirname(package))
run(file.path(R.home("bin"), "R"), "CMD", "INSTALL", paste0("--library=", library), package)

stopifnot("R cannot load the Python side" = loadNamespace("condcovreport")$ccr_available())
cat("Installed. In R: library(condcovreport)\n")
