"""Each estimator through arrays, formulas, R and the command line, and with all its tables."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import condcov_report as ccr
from condcov_report.registry import ESTIMATORS

from .harness import Row, best_time, command_time, r_time, sample_table, shape

_SIZES = (200, 2000, 20_000)  # small, usual, and ten times that
_OPTIONS = {"VaryingCoefficientRegressor": {"index": "x9"}, "TimeSeriesSIR": {"lags": 2}}
_LEADING = ("DirectionRegressor", "VaryingCoefficientRegressor")
# The R package of this checkout, in a library that goes when R ends.
_INSTALL = f"""
install.packages({(Path(__file__).parents[2] / "r").as_posix()!r}, tempdir(), NULL, quiet = TRUE)
library(condcovreport, lib.loc = tempdir())
"""
_time = partial(best_time, budget=0.3)


def rows() -> Iterator[Row]:
    for name in ESTIMATORS:
        for n in _SIZES:
            yield from _routes(name, sample_table(n, 10))


def _routes(name: str, table: pd.DataFrame) -> Iterator[Row]:
    if name == "DirectionClassifier":
        table = table.assign(y=(table["y"] > 0).astype(int))
    X, y = np.ascontiguousarray(table.drop(columns="y")), table["y"].to_numpy()
    options = _OPTIONS.get(name, {})
    model = getattr(ccr, name)(**options)
    fit = _time(partial(model.fit, X, y))

    def row(route: str, seconds: float) -> Row:
        return Row(f"{name}, {route}", shape(X), seconds, "the fit to an array", fit)

    yield row("formula", _time(partial(model.fit_formula, "y ~ .", table)))
    yield row("with all tables", _time(lambda: model.fit(X, y).tables()))
    if name not in _LEADING:  # The other routes cost the same, whatever the estimator.
        return
    given = "".join(f", {option} = {value!r}" for option, value in options.items())
    call = f"ccr_fit({name!r}, y ~ ., data{given})"
    setup = f'data <- setNames(data.frame(X, y), c(paste0("x", 0:9), "y")); invisible({call})'
    if from_r := r_time(call, ("reticulate",), _INSTALL + setup, X=X, y=y):
        yield row("from R", from_r)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "data.csv"), index=False)
        line = f"analyze data.csv --response y --estimator {name} --no-diagnostics --out a.json"
        line += "".join(f" --{option} {value}" for option, value in options.items())
        yield row("command line to JSON", command_time(Path(folder), line))
