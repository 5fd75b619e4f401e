# The reference computations. Each takes plain numbers and returns a named list of plain numbers.
# np and dr are called as their manuals describe; what they lack is assembled from their output.

quietly <- function(code) {
  old <- options(np.messages = FALSE, np.tree = FALSE)
  on.exit(options(old))
  suppressWarnings(suppressMessages(code))
}

# An error in R becomes a result, which is reported beside the rows that it stopped.
run <- function(routine, arguments) {
  tryCatch(quietly(do.call(routine, arguments)), error = conditionMessage)
}

version_of <- function(package) {
  if (package == "R") return(as.character(getRversion()))
  found <- quietly(requireNamespace(package, quietly = TRUE))
  if (found) utils::packageDescription(package)$Version else ""
}

centred <- function(x) scale(scale(x, scale = FALSE), scale = FALSE)

# The solutions of m v = value * s v, with each v in units of the standard deviations.
directions <- function(m, s) {
  units <- tcrossprod(sqrt(diag(s)))
  root <- solve(chol(s / units))
  found <- eigen(t(root) %*% (m / units) %*% root, symmetric = TRUE)
  list(values = found$values, vectors = (root %*% found$vectors)[, seq_len(min(4, ncol(m))), drop = FALSE])
}

# ---- np ----

# np's Epanechnikov kernel reaches to sqrt(5). It has no biweight, which is that kernel squared.
# Its uniform kernel leaves out the window's ends, so it gets the next number above h.
np_kernel <- function(kernel, order, h) {
  uniform <- kernel == "uniform"
  list(
    bws = if (uniform) h + 2^(floor(log2(h)) - 52) else h / sqrt(5),
    type = if (uniform) "uniform" else "epanechnikov",
    order = if (kernel == "epanechnikov") order else 2,
    power = if (kernel == "biweight") 2 else 1,
    scale = switch(kernel, uniform = 1, epanechnikov = sqrt(5), biweight = 25 / 3)
  )
}

# The polynomial in u^2 that raises a kernel's order, where np does not offer it.
raise_order <- function(u, kernel, order) {
  if (order == 2 || kernel == "epanechnikov") return(1)
  power <- if (kernel == "biweight") 2 else 0
  k <- seq_len(order / 2) - 1
  moments <- beta(outer(k, k, "+") + 0.5, power + 1) / beta(0.5, power + 1)
  Reduce(function(sum, term) sum * u^2 + term, rev(solve(moments, as.numeric(k == 0))), 0)
}

# K((u - at) / h) from npksum, with a row for each point of `at`.
kernel_weights <- function(u, at, h, kernel = "epanechnikov", order = 2) {
  np <- np_kernel(kernel, order, h)
  weights <- np::npksum(txdat = u, exdat = at, bws = np$bws, ckertype = np$type, ckerorder = np$order,
                        return.kernel.weights = TRUE)$kw
  gap <- -outer(at, u, "-")
  inside <- kernel == "uniform" | abs(gap) < h # Dividing h by sqrt(5) blurs the ends by rounding.
  t(matrix(weights, length(u)))^np$power * np$scale * raise_order(gap / h, kernel, order) * inside
}

# The variable to smooth over, and the size of one unit of bandwidth on it.
on_scale <- function(y, scale) {
  switch(scale,
    rank = list(u = rank(y) - 0.5, unit = length(y)),
    standard = list(u = y, unit = sd(y)),
    raw = list(u = y, unit = 1),
    groups = list(u = as.numeric(match(y, sort(unique(y)))), unit = 1)
  )
}

# Cov(E[X|Y]) from leave-one-out smoothers. `at` holds the rows at which sums and curves are wanted.
np_covariance <- function(x, y, at, method, kernel, order, scale, bandwidth, floor, linear, solve) {
  x <- centred(x)
  n <- nrow(x)
  axis <- on_scale(y, scale)
  u <- axis$u
  h <- bandwidth * axis$unit
  # The default smooths what a line in the normal scores leaves.
  guide <- if (linear && scale == "rank") centred(qnorm(u / n)) else matrix(0, n)
  rest <- x - guide %*% crossprod(guide, x) / max(sum(guide^2), 1e-300)
  smooth <- sums <- x
  noise <- mass <- steady <- numeric(n)
  for (rows in split(order(u), ceiling(seq_len(n) / 400))) {
    near <- which(u >= min(u[rows]) - 1.01 * h & u <= max(u[rows]) + 1.01 * h)
    k <- kernel_weights(u[near], u[rows], h, kernel, order)
    k[cbind(seq_along(rows), match(rows, near))] <- 0
    gap <- -outer(u[rows], u[near], "-") / h
    m0 <- rowSums(k)
    m1 <- rowSums(k * gap)
    m2 <- rowSums(k * gap^2)
    divisor <- pmax(m0, floor * (n - 1) * bandwidth)
    w <- k * ifelse(divisor > 1e-12, 1 / divisor, 0)
    # A line needs neighbours that are spread out. Elsewhere the local mean stands in.
    spread <- (m0 * m2 - m1^2) / pmax(m0 * m2, 1e-300)
    line <- linear & spread > 1e-4
    w[line, ] <- (k * (m2 - m1 * gap) / (m0 * m2 - m1^2))[line, ]
    smooth[rows, ] <- w %*% rest[near, , drop = FALSE]
    sums[rows, ] <- k %*% x[near, , drop = FALSE]
    noise[rows] <- rowSums(w^2)
    mass[rows] <- m0
    steady[rows] <- m0 > 1e-3 & (!linear | spread > 1e-2)
  }
  sigma <- if (method == "plugin") crossprod(smooth) / n else cov(x) - crossprod((rest - smooth) / sqrt(1 + noise)) / n
  found <- list(covariance = sigma, sums = cbind(mass, sums)[at, , drop = FALSE], steady = steady[at])

  np <- np_kernel(kernel, order, h)
  if (np$order == order) { # np has this kernel, so it can form the sums itself.
    found$sums <- np$scale * np::npksum(
      txdat = u, tydat = cbind(1, x), bws = np$bws, ckertype = np$type, ckerorder = order,
      kernel.pow = np$power, leave.one.out = TRUE
    )$ksum[at, , drop = FALSE]
  }
  if (np$order == order && np$power == 1) {
    curve <- function(column) {
      bws <- np::npregbw(xdat = u, ydat = column, bws = np$bws, ckertype = np$type, ckerorder = order,
                         regtype = if (linear) "ll" else "lc", bandwidth.compute = FALSE)
      fitted(np::npreg(bws, txdat = u, tydat = column, exdat = u[at]))
    }
    found$curves <- apply(x[, seq_len(min(ncol(x), 20)), drop = FALSE], 2, curve)
  }
  if (solve) c(found, directions(sigma, cov(x))) else found
}

# np tells the value of its objective only at the bandwidth that it chooses.
np_cross_validation <- function(x, y, regtype) {
  u <- (rank(y) - 0.5) / length(y)
  found <- np::npregbw(xdat = u, ydat = as.vector(scale(x)), bws = 0.1, ckertype = "epanechnikov",
                       regtype = regtype, nmulti = 1)
  h <- found$bw * sqrt(5)
  k <- kernel_weights(u, u, h)
  diag(k) <- 0
  needed <- if (regtype == "ll") 3 else 1
  list(bandwidth = h, objective = found$fval, steady = all(rowSums(k > 1e-3) >= needed))
}

local_design <- function(z, gap, degree) if (degree == 1) cbind(z, z * gap) else z

# The first of h, 1.5 h, ... at which every window determines its fit. Short of that np adds a ridge.
steady_bandwidth <- function(z, u, h, degree) {
  at <- sort(unique(u))
  for (attempt in 1:12) {
    k <- kernel_weights(u, at, h)
    worst <- min(vapply(seq_along(at), function(t) {
      rcond(crossprod(local_design(z, (u - at[t]) / min(h, diff(range(u))), degree) * sqrt(k[t, ])))
    }, 0))
    if (worst > 1e-6) return(h)
    h <- 1.5 * h
  }
  stop("no bandwidth lets every window determine its coefficients")
}

standardised <- function(x, intercept) {
  if (intercept) cbind(rep(1, nrow(x)), scale(x)) else scale(x, center = FALSE)
}

# Profile least squares: `varying` gets local polynomials, and `constant` one coefficient a column.
np_varying <- function(varying, constant, y, index, at, scale, bandwidth, degree, intercept) {
  axis <- on_scale(index, scale)
  u <- axis$u
  h <- steady_bandwidth(standardised(varying, intercept), u, bandwidth * axis$unit, degree)
  z <- if (intercept) cbind(rep(1, length(y)), varying) else varying
  targets <- cbind(constant, y)
  k <- kernel_weights(u, u, h)
  levels <- lapply(seq_along(u), function(t) {
    root <- sqrt(k[t, ])
    fit <- qr(local_design(z, (u - u[t]) / h, degree) * root, tol = 1e-14)
    qr.coef(fit, targets * root)[seq_len(ncol(z)), , drop = FALSE]
  })
  left <- targets - do.call(rbind, lapply(seq_along(u), function(t) z[t, ] %*% levels[[t]]))
  last <- ncol(targets)
  beta <- if (last > 1) qr.coef(qr(left[, -last, drop = FALSE], tol = 1e-14), left[, last]) else numeric()
  list(
    widened = h / (bandwidth * axis$unit),
    constants = beta,
    curves = do.call(rbind, lapply(levels[at], function(level) t(level %*% c(-beta, 1)))),
    rss = sum((left %*% c(-beta, 1))^2)
  )
}

# The columns go in standardised, so that np sees no reason for its ridge.
np_smooth_coefficients <- function(x, y, index, at, scale, bandwidth) {
  axis <- on_scale(index, scale)
  u <- axis$u
  z <- scale(x)
  h <- steady_bandwidth(cbind(1, z), u, bandwidth * axis$unit, 0)
  data <- data.frame(unname(z))
  bws <- np::npscoefbw(xdat = data, ydat = y, zdat = data.frame(u), bws = h / sqrt(5),
                       ckertype = "epanechnikov", bandwidth.compute = FALSE)
  beta <- np::npscoef(bws, txdat = data, tydat = y, tzdat = data.frame(u), betas = TRUE,
                      iterate = FALSE, errors = FALSE)$beta[at, , drop = FALSE]
  slopes <- sweep(beta[, -1, drop = FALSE], 2, attr(z, "scaled:scale"), "/")
  list(widened = h / (bandwidth * axis$unit), curves = cbind(beta[, 1] - slopes %*% colMeans(x), slopes))
}

np_partially_linear <- function(x, y, index, scale, bandwidth) {
  axis <- on_scale(index, scale)
  z <- scale(x)
  data <- data.frame(unname(z))
  index <- data.frame(u = axis$u)
  bws <- np::npplregbw(xdat = data, ydat = y, zdat = index, ckertype = "epanechnikov",
                       bws = matrix(bandwidth * axis$unit / sqrt(5), ncol(x) + 1, 1),
                       bandwidth.compute = FALSE)
  fit <- np::npplreg(bws, txdat = data, tydat = y, tzdat = index)
  list(widened = 1, constants = coef(fit) / attr(z, "scaled:scale"))
}

# np fixes the first coefficient at 1, so the first column is the one most correlated with y,
# among those with many values. Its search starts once, from least squares.
np_index <- function(x, y, method) {
  first <- order(apply(x, 2, function(column) length(unique(column)) < 10), -abs(cor(x, y)))
  bws <- np::npindexbw(xdat = data.frame(x[, first]), ydat = y, method = method, nmulti = 1)
  list(vectors = matrix(coef(np::npindex(bws, txdat = data.frame(x[, first]), tydat = y))[order(first)]))
}

# ---- dr ----

call_dr <- function(x, y, ...) {
  if (!"package:dr" %in% search()) { # dr() calls its helpers by name, from the caller's frame.
    attachNamespace("dr")
    on.exit(detach("package:dr"))
  }
  data <- data.frame(unname(x))
  names(data) <- columns <- paste0("x", seq_len(ncol(x)))
  data$y <- y
  do.call(dr::dr, list(reformulate(columns, "y"), data, ...))
}

# A row a term. `terms` numbers each column's term, and is 0 for the columns that are not tested.
coordinate_tests <- function(fit, terms, ...) {
  do.call(rbind, lapply(setdiff(sort(terms), 0), function(term) {
    as.matrix(dr::dr.coordinate.test(fit, reformulate(paste0("x", which(terms != term))), ...))
  }))
}

# With `given` above 0, the terms are also tested given that many directions.
dr_fit <- function(x, y, method, n_slices, n_tests, terms, given = 0) {
  p <- ncol(x)
  fit <- call_dr(x, y, method = method, nslices = n_slices, numdir = min(4, p))
  vectors <- as.matrix(fit$evectors)[, seq_len(min(4, p)), drop = FALSE]
  found <- list(values = fit$evalues, vectors = vectors * apply(x, 2, sd))
  if (method %in% c("sir", "save")) found$sizes <- sort(fit$slice.info$slice.sizes)
  if (method == "sir") {
    root <- qr.R(fit$qr)
    found$covariance <- t(root) %*% fit$M %*% root / nrow(x)
  }
  if (n_tests > 0) found$dimension <- as.matrix(dr::dr.test(fit, numdir = n_tests))
  found$terms <- coordinate_tests(fit, terms)
  missed <- length(found$sizes) - 1 - p
  if (method == "sir" && missed > 0) { # dr forgets the weights of 1 that the further slices add.
    for (term in seq_len(max(terms))) {
      weights <- rep(c(1 - fit$evalues, rep(1, missed)), sum(terms == term))
      found$terms[term, 2] <- dr::dr.pvalue(weights, found$terms[term, 1])$pval.adj
    }
  }
  if (given > 0) found$given <- coordinate_tests(fit, terms, d = given)
  found
}

# dr's tests of terms take their weights from its largest fit, so that is made the fit of d.
dr_ire <- function(x, y, n_slices, terms, d, steps) {
  with_directions <- function(d) {
    call_dr(x, y, method = "ire", nslices = n_slices, numdir = d, steps = steps, eps = 1e-15, itmax = 5000)
  }
  fit <- with_directions(d)
  tests <- do.call(rbind, c(list(fit$indep.test), lapply(fit$result, `[[`, "summary")))
  found <- list(vectors = dr::dr.basis(fit, d) * apply(x, 2, sd), dimension = as.matrix(tests[1:3]))
  found$terms <- coordinate_tests(fit, terms)
  if (any(terms > 0)) found$given <- coordinate_tests(if (d == 1) fit else with_directions(1), terms, d = 1)
  found
}

# dr's own partial SIR does not weight the groups by their sizes, so only its slices are used.
dr_partial <- function(x, y, groups, n_slices) {
  slices <- numeric(nrow(x))
  for (rows in split(seq_len(nrow(x)), groups)) {
    slices[rows] <- max(slices) + dr::dr.slices(drop(as.matrix(y)[rows, ]), n_slices)$slice.indicator
  }
  within <- apply(centred(x), 2, function(column) column - ave(column, groups))
  between <- crossprod(apply(within, 2, ave, slices)) / nrow(x)
  c(list(covariance = between, sizes = sort(tabulate(slices))), directions(between, crossprod(within) / nrow(x)))
}
