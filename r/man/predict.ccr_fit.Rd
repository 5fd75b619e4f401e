\name{predict.ccr_fit}
\alias{predict.ccr_fit}
\alias{print.ccr_fit}
\alias{coef.ccr_fit}
\alias{fitted.ccr_fit}
\alias{residuals.ccr_fit}
\alias{nobs.ccr_fit}
\alias{formula.ccr_fit}
\alias{vcov.ccr_fit}
\alias{confint.ccr_fit}
\alias{anova.ccr_fit}
\alias{drop1.ccr_fit}
\alias{effects.ccr_fit}
\alias{tidy.ccr_fit}
\alias{glance.ccr_fit}
\alias{summary.ccr_result}
\alias{print.ccr_summary}
\alias{plot.ccr_result}
\alias{ccr_contrast}
\alias{ccr_tables}
\alias{tidy}
\alias{glance}
\title{Read a Fitted Model}
\description{
  R's usual generics, and \code{tidy} and \code{glance} as in \pkg{broom}.
}
\usage{
\method{print}{ccr_fit}(x, digits = 4, ...)
\method{summary}{ccr_result}(object, ...)
\method{print}{ccr_summary}(x, digits = 4, rows = 30, ...)
\method{coef}{ccr_fit}(object, ...)
\method{predict}{ccr_fit}(object, newdata = NULL, type = NULL, 
  interval = c("none", "confidence", "prediction"), level = 0.95, ...)
\method{fitted}{ccr_fit}(object, ...)
\method{residuals}{ccr_fit}(object, ...)
\method{nobs}{ccr_fit}(object, ...)
\method{formula}{ccr_fit}(x, ...)
\method{vcov}{ccr_fit}(object, ...)
\method{confint}{ccr_fit}(object, parm, level = 0.95, ...)
\method{anova}{ccr_fit}(object, ...)
\method{drop1}{ccr_fit}(object, scope, ...)
\method{effects}{ccr_fit}(object, conf.level = 0.95, ...)
\method{tidy}{ccr_fit}(x, conf.int = TRUE, conf.level = 0.95, ...)
\method{glance}{ccr_fit}(x, ...)
\method{plot}{ccr_result}(x, kind = NULL, ..., file = NULL, dpi = 200)
ccr_contrast(fit, term, from, to, conf.level = 0.95)
ccr_tables(x)
}
\arguments{
  \item{x, object, fit}{A result of \code{\link{ccr_fit}}, or for \code{print} also its summary.}
  \item{digits, rows}{How many significant digits, and how many rows of each table, to print.}
  \item{newdata}{A data frame. Incomplete rows get \code{NA}. By default, the fitted rows.}
  \item{type}{\code{"response"} or \code{"link"} for regressors, \code{"class"} or \code{"prob"} for
    the classifier, and \code{"scores"} for any model of directions. The default is the first that
    applies.}
  \item{interval}{Whether to add an interval for the mean, or for a new response.}
  \item{level, conf.level}{The intervals' level.}
  \item{conf.int}{Whether to keep the intervals' columns.}
  \item{parm}{The rows to keep, by name or position. By default, all.}
  \item{scope}{The terms to show, as text or a one-sided formula. By default, all.}
  \item{kind}{The figure, such as \code{"scree"} or \code{"curves"}. By default, the main one.}
  \item{file}{A PDF, SVG or PNG file to write, instead of drawing on the current device.}
  \item{dpi}{The resolution of a bitmap.}
  \item{term, from, to}{A term, and the two values of the index between which its effect changes.}
  \item{...}{Passed to the Python method, such as \code{at} for varying coefficients.}
}
\value{
  \tabular{ll}{
    \code{summary} \tab A list of \code{title}, \code{facts}, \code{tables} and \code{notes} \cr
    \code{coef} \tab A matrix of directions, or of coefficients along the index \cr
    \code{predict}, \code{fitted}, \code{residuals} \tab A vector, factor or matrix, named by row \cr
    \code{tidy}, \code{glance} \tab Data frames, with the column names of \pkg{broom} \cr
    \code{effects}, \code{ccr_contrast} \tab The same, of average effects and of an effect's change \cr
    \code{anova}, \code{drop1} \tab Tests of each term given the others; for varying coefficients,
      that it is zero and that it is constant \cr
    \code{confint} \tab The intervals of \code{tidy}, as a matrix \cr
    \code{vcov} \tab The covariance matrix of the constant effects \cr
    \code{ccr_tables} \tab A list of every table of results \cr
    \code{plot} \tab Invisibly, the picture as a \code{nativeRaster}, or the file's name
  }
}
