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
_CROWDED_SHAPES = ((30, 8), (60, 15), (100, 12), (100, 30), (80, 40))  # Rows and columns.
_CROWDED_LINKS = {
    "noise": lambda X: np.zeros(len(X)),
    "line": lambda X: X.sum(axis=1) / np.sqrt(X.shape[1]),
    "tanh": lambda X: 2 * np.tanh(X[:, 0] + X[:, 1]),
    "square": lambda X: X[:, 0] ** 2,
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
    for seed in range(2 * repeats):
        for n, p in _CROWDED_SHAPES:
            for link in _CROWDED_LINKS:
                found.append(Run(f"crowded {link}", partial(_crowded, link, n, p, seed)))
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


def _crowded(link: str, n: int, p: int, seed: int) -> dict[str, float]:
    """Few rows for each column, with t(5) predictors. The error is that of predictions."""
    rng = tables.seeded("crowded", link, n, seed)
    X = rng.standard_t(5, (n + 200, p)) * np.sqrt(3 / 5)
    y = _CROWDED_LINKS[link](X) + 0.5 * rng.standard_normal(len(X))
    model = ccr.DirectionRegressor().fit(X[:n], y[:n])
    error = np.sqrt(np.mean((y[n:] - model.predict(X[n:])) ** 2))
    return {"d right": model.n_components_ == (link != "noise"), "error": error}


def _held_out(table: tables.Table, repeat: int) -> dict[str, float]:
    """Three folds are fitted, and the other two predicted."""
    X, y, fitted = table.X, table.y.to_numpy(), (table.fold + repeat) % tables.FOLDS < 3
    if table.kind == "classes":
        model = ccr.DirectionClassifier().fit(X[fitted], y[fitted])
        own = y[~fitted, None] == model.classes_
        return {"error": -np.log((model.predict_proba(X[~fitted]) * own).sum(axis=1) + 1e-6).mean()}
    predicted = ccr.DirectionRegressor().fit(X[fitted], y[fitted]).predict(X[~fitted])
    return {"error": np.sqrt(np.mean((y[~fitted] - predicted) ** 2))}
