\name{ccr_fit}
\alias{ccr_fit}
\alias{ccr_direction_regressor}
\alias{ccr_direction_classifier}
\alias{ccr_varying}
\alias{ccr_kernel_sir}
\alias{ccr_covariance}
\alias{ccr_sir}
\alias{ccr_save}
\alias{ccr_phd}
\alias{ccr_ire}
\alias{ccr_sparse_sir}
\alias{ccr_time_series_sir}
\title{Fit a Model}
\description{
  \tabular{ll}{
    \code{ccr_direction_regressor} \tab Directions, and a surface over them that predicts \cr
    \code{ccr_direction_classifier} \tab The same for classes \cr
    \code{ccr_varying} \tab Zero, constant and varying effects along an index \cr
    \code{ccr_kernel_sir} \tab Directions by kernel inverse regression \cr
    \code{ccr_covariance} \tab The covariance of the inverse regression curve \cr
    \code{ccr_sir}, \code{ccr_save}, \code{ccr_phd}, \code{ccr_ire} \tab The methods of \pkg{dr} \cr
    \code{ccr_sparse_sir} \tab Sparse directions, also with more predictors than rows \cr
    \code{ccr_time_series_sir} \tab Directions in the past of a series
  }
}
\usage{
ccr_direction_regressor(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_direction_classifier(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_varying(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_kernel_sir(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_covariance(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_sir(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_save(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_phd(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_ire(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_sparse_sir(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_time_series_sir(formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
ccr_fit(estimator, formula, data, ..., weights = NULL, subset = NULL, offset = NULL)
}
\arguments{
  \item{formula}{A model formula. It gives the model matrix of \code{\link{lm}}, or is refused by
    name. The project's \file{docs/data.md} lists its functions.}
  \item{data}{A data frame. Rows that lack a variable of the model are left out.}
  \item{...}{The estimator's options, as the project's \file{docs/api.md} lists them. Whole numbers
    need no \code{L}. Columns (\code{index}, \code{cluster}, \code{time}, \code{groups},
    \code{sampling_weights}, \code{absorb}) and terms (\code{focus}, \code{bends}) are given as
    text or as one-sided formulas. \code{structure} is a named character vector.
    \code{family} is given as to \code{\link{glm}}.}
  \item{weights}{How often each row counts: a column or a vector. These are not the precision
    weights of \code{lm}. For a survey, use \code{sampling_weights}.}
  \item{subset}{The rows to use, evaluated in \code{data}. Bases such as \code{ns} learn from these
    rows alone.}
  \item{offset}{Added to the formula as \code{offset()}, for the estimators that take one.}
  \item{estimator}{The name of a Python class, such as \code{"KernelSIR"}. Every estimator of the
    Python package can be fitted this way, whether or not it has a function of its own.}
}
\value{
  An object of class \code{"ccr_fit"}, for the \link[=predict.ccr_fit]{usual generics}. \code{$}
  gives any attribute or method of the Python object, without its final underscore:
  \code{fit$eigenvalues}, \code{fit$eliminate(0.05)}. It survives \code{\link{saveRDS}}, for use with
  the same version of the Python package.

  Input that cannot be used is an error of class \code{"ccr_input_error"}. Warnings have the class
  \code{"ccr_warning"}.
}
\examples{
if (ccr_available()) {
  fit <- ccr_sir(Ozone ~ Solar.R + Wind + Temp, airquality, n_slices = 6)
  print(tidy(fit))
  print(fit$eigenvalues)
}
}
