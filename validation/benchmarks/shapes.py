"""Inverse regression on shapes of data that nothing was tuned to."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import condcov_report as ccr

from .harness import Row, best_time, sample, shape
from .kernel import statsmodels_time


def rows() -> Iterator[Row]:
    X, y = sample(200_000, 30)
    cases = {
        "88% tied": (X, np.minimum(y, np.quantile(y, 0.12))),
        "30 distinct responses": (X, np.round(y * 3).clip(-15, 14)),
        "Fortran order": (np.asfortranarray(X), y),
        "float32": (X.astype(np.float32), y.astype(np.float32)),
        "few predictors": sample(500_000, 3),
        "many predictors": sample(20_000, 500),
    }
    for case, (X, y) in cases.items():
        peer = statsmodels_time(X, y)
        for model in ccr.KernelSIR(), ccr.SIR():
            ours = best_time(partial(model.fit, X, y), 0.4)
            yield Row(f"{type(model).__name__}, {case}", shape(X), ours, "statsmodels", peer)
