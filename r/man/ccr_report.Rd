\name{ccr_report}
\alias{ccr_report}
\alias{ccr_diagnostics}
\title{Write a Report}
\description{
  \code{ccr_report} writes the report on one or more fits. It checks each fit's rates and
  assumptions; \code{ccr_diagnostics} gives those checks by themselves.
}
\usage{
ccr_report(..., file = "report.html")
ccr_diagnostics(fit, ...)
}
\arguments{
  \item{...}{For \code{ccr_report}, fits, which may be named, and options such as \code{title},
    \code{author} and \code{notes}. For \code{ccr_diagnostics}, options such as \code{precision}.}
  \item{file}{One or more paths, which end in \file{.html}, \file{.pdf}, \file{.json} or \file{.rds}.}
  \item{fit}{A result of \code{\link{ccr_fit}}.}
}
\value{
  \code{ccr_report} returns the paths that it wrote, invisibly. \code{ccr_diagnostics} returns an
  object for \code{summary}, \code{plot}, \code{\link{ccr_tables}} and \code{ccr_report}.
}
