# Held-out predictions of projection pursuit with one to four terms, each pruned from one more.
peer <- function(data) {
  with_terms <- function(terms) held_out(data, function(train, test) {
    model <- reformulate(predictors(train), "y")
    predict(ppr(model, data = train, nterms = terms, max.terms = terms + 1), test)
  })
  setNames(lapply(1:4, with_terms), paste("ppr", 1:4))
}
