"""VaryingCoefficientRegressor beside mgcv and np."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit

import condcov_report as ccr

from .harness import Row, best_time, peak_megabytes, r_time, scaled, shape

_TASK = "Varying coefficients"
_FRAME = """
data <- data.frame(y = y, u = X[, 1], x = X[, -1])
predictors <- names(data)[-(1:2)]
by_smooths <- c("s(u)", sprintf("s(u, by = %s)", predictors))
bends <- sprintf("s(%s)", predictors)
"""
_NPSCOEF = "npscoef(npscoefbw(xdat = X[, -1], ydat = y, zdat = X[, 1]), betas = TRUE)"


def sample(n: int, p: int = 7, family: str = "gaussian") -> tuple[np.ndarray, np.ndarray]:
    """Design V1, with the index first. Binary and count responses have a fraction of its signal."""
    design = ccr.designs.varying("V1", p=p)
    X, y = design.sample(scaled(n), 0)
    if family != "gaussian":
        signal = (design.curves(X["u"]).to_numpy() * X.assign(u=1.0).to_numpy()).sum(axis=1)
        rng = np.random.default_rng(1)
        binary = family == "binomial"
        y = rng.binomial(1, expit(signal / 2)) if binary else rng.poisson(np.exp(signal / 5))
    return np.ascontiguousarray(X), y


def fit_time(X: np.ndarray, y: np.ndarray, **options: object) -> float:
    return best_time(partial(ccr.VaryingCoefficientRegressor(**options).fit, X, y))


def bam_time(
    X: np.ndarray, y: np.ndarray, terms: str = "by_smooths", family: str = "gaussian", **more
) -> float | None:
    """`terms` is R code for the model's terms. Each array in `more` becomes a factor."""
    setup = _FRAME + "".join(f"data${name} <- factor({name})\n" for name in more)
    call = f'bam(reformulate({terms}, "y"), {family}, data, select = TRUE, discrete = TRUE)'
    return r_time(f"suppressWarnings({call})", ("mgcv",), setup, X=X, y=y, **more)


def rows() -> Iterator[Row]:
    for n in (2000, 100_000):
        X, y = sample(n)
        ours = fit_time(X, y)
        default = partial(Row, _TASK, shape(X), ours)
        yield default("bam, by-smooths and bends", bam_time(X, y, "c(by_smooths, bends)"))
        yield default("bam, by-smooths", bam_time(X, y))
        if n == 2000:
            yield default("npscoefbw + npscoef", r_time(_NPSCOEF, ("np",), X=X, y=y))
        for family in ("binomial", "poisson"):
            X, y = sample(n, family=family)
            seconds, theirs = fit_time(X, y, family=family), bam_time(X, y, family=family)
            yield Row(f"{_TASK}, {family}", shape(X), seconds, "bam, by-smooths", theirs)

    X, y = sample(1_000_000)
    yield Row(_TASK, shape(X), fit_time(X, y), "ten fits to a tenth of the rows", 10 * ours)
    peak = peak_megabytes(partial(ccr.VaryingCoefficientRegressor().fit, X, y))
    yield Row(f"{_TASK}, memory", shape(X), peak, "X", X.nbytes / 1e6, "MB")

    X, y = sample(2000, scaled(30, 10))
    yield Row(_TASK, shape(X), fit_time(X, y), "bam, by-smooths", bam_time(X, y))
    X, y = sample(400, 200)
    with warnings.catch_warnings(action="ignore", category=ccr.DataWarning):
        screened = fit_time(X, y)
    yield Row(f"{_TASK}, screened", shape(X), screened)
