# These need the Python package, and fail without it.
library(testthat)
library(condcovreport)
test_check("condcovreport")
