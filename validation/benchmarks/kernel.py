"""KernelSIR and ConditionalCovariance."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from statsmodels.regression.dimred import SlicedInverseReg

import condcov_report as ccr

from .harness import Row, best_time, peak_megabytes, r_time, sample, shape

_NPKSUM = """
centred <- sweep(X, 2, colMeans(X))
sums <- npksum(txdat = y, tydat = rep(1, length(y)), weights = cbind(1, centred), bws = h / sqrt(5),
               ckertype = "epanechnikov", leave.one.out = TRUE)$ksum
"""


def statsmodels_time(X: np.ndarray, y: np.ndarray) -> float:
    return best_time(lambda: SlicedInverseReg(y, X).fit(slice_n=len(y) // 20))


def rows() -> Iterator[Row]:
    for n, p in (500, 10), (20_000, 20), (100_000, 50), (1_000_000, 20):
        yield from _beside_peers(n, p)
    X, y = sample(1_000_000, 50)
    peak = peak_megabytes(partial(ccr.KernelSIR().fit, X, y))
    yield Row("KernelSIR, memory", shape(X), peak, "X", X.nbytes / 1e6, "MB")
    yield from _banded()


def _beside_peers(n: int, p: int) -> Iterator[Row]:
    X, y = sample(n, p)
    default = partial(Row, "KernelSIR", shape(X), best_time(partial(ccr.KernelSIR().fit, X, y)))
    yield default("statsmodels", statsmodels_time(X, y))
    if n <= 100_000:  # Beyond, dr takes a third of a minute.
        yield default("dr", r_time("dr(y ~ X)", ("dr",), X=X, y=y))
    if n >= 100_000:
        yield default("argsort + XᵀX", best_time(lambda: (np.argsort(y), X.T @ X)))
        return
    # The theory bandwidth, on the response's own scale, as npksum takes it.
    h = n**-0.25 * y.std()
    model = ccr.ConditionalCovariance(method="plugin", bandwidth=h, response_scale="raw")
    theirs = r_time(_NPKSUM, ("np",), X=X, y=y, h=np.array([h]))
    yield Row("Plug-in, fixed h", shape(X), best_time(partial(model.fit, X, y)), "npksum", theirs)


def _banded() -> Iterator[Row]:
    model = ccr.ConditionalCovariance(regularization="band", band=20)
    X, y = sample(1000, 50_000)
    narrow = np.ascontiguousarray(X[:, : X.shape[1] // 10])
    whole, tenth = (best_time(partial(model.fit, columns, y)) for columns in (X, narrow))
    yield Row("Band of 20", shape(X), whole, "ten fits to a tenth of the columns", 10 * tenth)
    peak = peak_megabytes(partial(model.fit, X, y))
    yield Row("Band of 20, memory", shape(X), peak, "X", X.nbytes / 1e6, "MB")
