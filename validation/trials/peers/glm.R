# Held-out means of a generalised linear model.
peer <- function(data, family) {
  list(glm = held_out(data, function(train, test) {
    predict(glm(reformulate(predictors(train), "y"), family, train), test, type = "response")
  }))
}
