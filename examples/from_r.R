# From a data frame to a report, in R. Install the package first: Rscript r/install.R
library(condcovreport)

boston <- MASS::Boston
fit <- ccr_kernel_sir(medv ~ log(crim) + rm + nox + lstat, boston)
cat("directions:", fit$n_components, "\n")
cat("eigenvalues:", sprintf("%.4f", fit$eigenvalues), "\n")

# The scores are a matrix, ready for any R model.
scores <- predict(fit)
print(summary(lm(boston$medv ~ poly(scores[, 1], 2)))$r.squared)

# What dr(..., method = "sir", nslices = 10) and dr.step do. A factor is one term.
sir <- ccr_sir(medv ~ log(crim) + rm + nox + lstat + factor(rad), boston, n_slices = 10)
print(drop1(sir))
print(sir$eliminate()$kept)

ccr_report(fit, sir, title = "Boston house prices", file = "boston.html")
