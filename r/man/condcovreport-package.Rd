\name{condcovreport-package}
\alias{condcovreport-package}
\alias{condcovreport}
\alias{ccr_available}
\title{Dimension Reduction and Varying Coefficients, with Reports}
\description{
  Finds the combinations of predictors that matter, and which effects are zero, constant or varying.
  The Python package \code{condcov_report} does all the computing. Start at \code{\link{ccr_fit}}.
}
\usage{
ccr_available()
}
\value{
  Whether the Python package can be loaded. Asking starts Python.
}
\section{Which Python}{
  \command{Rscript r/install.R}, in a clone of the project, makes a Python environment under
  \code{tools::R_user_dir("condcovreport")}. That one is used unless \env{RETICULATE_PYTHON} is set
  or \pkg{reticulate} has already started another.
}
