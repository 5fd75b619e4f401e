"""Forward regression: planted directions, and predictions of real responses and classes."""

from functools import partial
from itertools import islice

import numpy as np

import condcov_report as ccr

from ...trials import drawn, planted, tables
from ...trials.directions import score_error
from ...trials.runs import Case, Settings, covers
from ..compare import Run

_MOST_ROWS = 700  # Larger tables would take the time of many small ones.
_FEW_ROWS = 200  # Drawn tables stand for those with few rows a column.
_PLANTED = {
    "one": ["tanh", "softplus", "kink", "wave", "symmetric", "weak", "unequal", "heavy"],
    "two": ["two"],
    "none": ["noise", "skewed noise"],
    "classes": ["two classes", "three classes"],
}


def runs(repeats: int) -> list[Run]:
    small = [t for t in Settings().planted_tables(continuous=2) if t.n <= _MOST_ROWS]
    found = []
    for group, variants in _PLANTED.items():
        for run in range(repeats * (3 if group == "one" else 1)):
            for k, table in enumerate(small, run * len(small)):
                case = Case(variants[k % len(variants)], table, run)
                found.append(Run(group, partial(_planted, case)))
    for seed in range(4 * repeats):
        found += [Run("textbook", partial(_textbook, name, seed)) for name in ("S2", "S3")]
    for kind in "regression", "classes":
        for table in (t for t in tables.load("tune", kind) if t.n <= _MOST_ROWS):
            found += [Run(f"real {kind}", partial(_held_out, table, k)) for k in range(repeats)]
    large = max(Settings().planted_tables(continuous=2), key=lambda table: table.n)
    for run in range(repeats):
        found += [Run("large", partial(_planted, Case(v, large, run))) for v in ("tanh", "two")]
    few_rows = (table for table in drawn.draw("tune") if table.n <= _FEW_ROWS)
    return found + [
        Run("drawn", partial(_drawn, table)) for table in islice(few_rows, 40 * repeats)
    ]


def _drawn(table: tables.Table) -> dict[str, float]:
    variant = "classifier" if table.kind == "classes" else "directions"
    return {"error": drawn.beside_ridge(Case(variant, table, 0))["loss"]}


def _planted(case: Case) -> dict[str, float]:
    X, y, truth = planted.directions(case)
    classes = case.variant in planted.CLASSES
    model = (ccr.DirectionClassifier if classes else ccr.DirectionRegressor)().fit(X.to_numpy(), y)
    figures = {"d right": model.n_components_ == len(truth)}
    if figures["d right"] and len(truth):
        figures["error"] = score_error(X, model.components_, truth)
    if figures["d right"] and len(truth) == 1:
        signed = truth[0] * np.sign((X @ truth[0]) @ (X @ model.components_[0]))
        figures["coverage"] = covers(model.tidy(), signed).mean()
    return figures


def _textbook(name: str, seed: int) -> dict[str, float]:
    design = getattr(ccr.designs, name)
    model = ccr.DirectionRegressor().fit(*design.sample(200, tables.seeded("constants", seed)))
    if model.n_components_ != design.dimension:
        return {"d right": False}
    return {"d right": True, "error": design.direction_error(model.components_)}


def _held_out(table: tables.Table, repeat: int) -> dict[str, float]:
    """Three folds are fitted, and the other two predicted."""
    X, y, fitted = table.X, table.y.to_numpy(), (table.fold + repeat) % tables.FOLDS < 3
    if table.kind == "classes":
        model = ccr.DirectionClassifier().fit(X[fitted], y[fitted])
        own = y[~fitted, None] == model.classes_
        return {"error": -np.log((model.predict_proba(X[~fitted]) * own).sum(axis=1) + 1e-6).mean()}
    predicted = ccr.DirectionRegressor().fit(X[fitted], y[fitted]).predict(X[~fitted])
    return {"error": np.sqrt(np.mean((y[~fitted] - predicted) ** 2))}
