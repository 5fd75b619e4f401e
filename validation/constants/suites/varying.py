"""Varying coefficients: planted verdicts and intervals, and predictions of real responses."""

from functools import partial

import numpy as np
import pandas as pd

import condcov_report as ccr

from ...studies.varying_cells import PLAIN
from ...trials import planted, tables
from ...trials.runs import Case, Settings, covers
from ..compare import Run

_MOST_ROWS = 600  # Larger tables would take the time of many small ones.
_PLANTED = ["bent", "varying", "kinked", "weak constant", "weak varying", "masking", "unequal"]
_FAMILIES = {"regression": "gaussian", "binary": "binomial", "counts": "poisson"}


def small_tables() -> list[tables.Table]:
    return [t for t in Settings().planted_tables(continuous=2) if t.n <= _MOST_ROWS]


def spread_over(variants: list[str], count: int) -> list[Case]:
    """So many cases, which take the variants and the small tables in turn."""
    small = small_tables()
    return [Case(variants[k % len(variants)], small[k % len(small)], k) for k in range(count)]


def runs(repeats: int) -> list[Run]:
    cases = spread_over([*_PLANTED, "heavy"], 24 * repeats)
    found = [Run("planted", partial(_planted, case)) for case in cases]
    found += [Run("textbook", partial(_textbook, k)) for k in range(9 * repeats)]
    for kind in _FAMILIES:
        for table in (t for t in tables.load("tune", kind) if t.n <= 2 * _MOST_ROWS):
            group = "real" if kind == "regression" else "real GLM"
            found += [
                Run(group, partial(_held_out, table, _FAMILIES[kind], k)) for k in range(repeats)
            ]
    return found


def verdict_figures(model, structure: dict[str, str]) -> dict[str, float]:
    """The share of right verdicts, and Brier's score of their probabilities."""
    truth = pd.Series(structure).drop("Intercept", errors="ignore")
    chances = model.stability_.set_index("term").loc[truth.index, ["zero", "constant", "varying"]]
    misses = chances.to_numpy() - (truth.to_numpy()[:, None] == chances.columns.to_numpy())
    return {
        "right": all(model.structure_[term] == verdict for term, verdict in truth.items()),
        "Brier": np.sum(misses**2, axis=1).mean(),
    }


def _planted(case: Case) -> dict[str, float]:
    sample = planted.effects(case)
    model = ccr.VaryingCoefficientRegressor().fit(sample.X, sample.y)
    return verdict_figures(model, sample.structure)


def _textbook(run: int) -> dict[str, float]:
    cell = PLAIN[2 * (run % 3)]
    X, y = cell.sample(1000 + run)  # Other samples than the trial's.
    model = ccr.VaryingCoefficientRegressor().fit(X, y)
    curves, bands = cell.design.curves(X["u"]), model.bands(X["u"])
    truth = np.concatenate([[], *(curves[term] for term in bands["term"].unique())])
    return verdict_figures(model, cell.design.structure) | {
        "bend": len(model.bends_) > 0,
        "error": cell.error(model.coefficients(X["u"]).to_numpy(), X["u"]),
        "coverage": covers(bands, truth).mean(),
    }


def _held_out(table: tables.Table, family: str, repeat: int) -> dict[str, float]:
    """Three folds are fitted, and the other two predicted. The error is the deviance's root."""
    X, fitted = table.X, (table.fold + repeat) % tables.FOLDS < 3
    y = pd.factorize(table.y, sort=True)[0] if table.kind == "classes" else table.y.to_numpy()
    model = ccr.VaryingCoefficientRegressor(index=table.index, family=family)
    eta = model.fit(X[fitted], y[fitted]).linear_predictor(X[~fitted])
    return {"error": np.sqrt(model.specification_.outcome.family.deviance(y[~fitted], eta).mean())}
