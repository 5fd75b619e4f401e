"""The choice of the number of lags, on nonlinear autoregressions."""

from functools import partial

import numpy as np

import condcov_report as ccr
from condcov_report.diagnostics.simulation import designs

from ...trials import tables
from ..compare import Run


def runs(repeats: int) -> list[Run]:
    found = []
    for seed in range(10 * repeats):
        for length in 120, 400:
            rng = tables.seeded("lags", length, seed)
            for link in "saturating", "threshold", "volatile":
                series = designs.autoregression(link).sample(length, rng)
                found.append(Run(f"T = {length}", partial(_chosen, ccr.TimeSeriesSIR(), *series)))
            forward = ccr.DirectionRegressor(lags="auto", n_components=1)
            found.append(Run("symmetric", partial(_chosen, forward, *_symmetric(length, rng))))
    return found


def _symmetric(length: int, rng):
    y = 0.5 * rng.standard_normal(length + 50)
    for t in range(2, len(y)):
        y[t] += 1.5 * np.cos(1.5 * y[t - 2]) - 0.7
    return rng.standard_normal((length, 1)), y[50:]


def _chosen(model, X, y) -> dict[str, float]:
    lags = model.fit(X, y).lags_
    return {"right": lags == 2, "too many": lags > 2}
