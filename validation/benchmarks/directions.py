"""DirectionRegressor and DirectionClassifier, each with its choice of the number of directions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import condcov_report as ccr

from .harness import Row, best_time, peak_megabytes, r_time, sample, scaled, shape

_TASK = "DirectionRegressor"
_PPR = "ppr(X, y, nterms = 2, max.terms = 3)"
# Each peer, its size, its packages and its call. Only we choose the number of directions.
_PEERS = [
    ("npindexbw", 500, ("np",), "npindexbw(xdat = X, ydat = y)"),
    ("MEANMAVE", 2000, ("MAVE",), 'mave(y ~ X, method = "MEANMAVE")'),
    ("ppr", 2000, (), _PPR),
    ("ppr", 100_000, (), _PPR),
]


def _fit(X: np.ndarray, y: np.ndarray) -> None:
    ccr.DirectionRegressor().fit(X, y)


def rows() -> Iterator[Row]:
    for peer, n, packages, code in _PEERS:
        X, y = sample(scaled(n, 100), 10)
        ours = best_time(partial(_fit, X, y))
        yield Row(_TASK, shape(X), ours, peer, r_time(code, packages, X=X, y=y))

    tenth = best_time(partial(_fit, *sample(100_000, 20)))
    X, y = sample(1_000_000, 20)
    ours, peak = best_time(partial(_fit, X, y)), peak_megabytes(partial(_fit, X, y))
    yield Row(_TASK, shape(X), ours, "ten fits to a tenth of the rows", 10 * tenth)
    yield Row(f"{_TASK}, memory", shape(X), peak, "X", X.nbytes / 1e6, "MB")

    X, y = sample(2000, 10)
    classes = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    ours = best_time(partial(ccr.DirectionClassifier().fit, X, classes))
    theirs = r_time("multinom(factor(y) ~ X, trace = FALSE)", ("nnet",), X=X, y=classes)
    yield Row("DirectionClassifier, 3 classes", shape(X), ours, "multinom, a linear fit", theirs)
