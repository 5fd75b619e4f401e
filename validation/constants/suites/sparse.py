"""SparseSIR among many predictors, and on real tables with idle columns added."""

from functools import partial

import numpy as np

import condcov_report as ccr
from condcov_report.reduction.directions import subspace_distance

from ...trials import planted, tables
from ...trials.runs import Case, Settings
from ..compare import Run

_P = 300
_MOST_ROWS = 1000
_IDLE = 60


def runs(repeats: int) -> list[Run]:
    found = []
    for seed in range(9 * repeats):
        for group, d, n in ("one", 1, 150), ("two", 2, 400):
            rng = tables.seeded("sparse", group, seed)
            design = ccr.designs.sparse(p=_P, dimension=d, random_state=rng)
            found.append(Run(group, partial(_judged, *design.sample(n, rng), design.directions)))
        X = rng.standard_normal((150, _P))
        beta = np.append(2.0, np.zeros(_P - 1))
        beta[1:6] = 0.35
        y = X @ beta + rng.standard_normal(150)
        found.append(Run("dominant", partial(_judged, X, y, beta[None])))
    for run in range(repeats):
        for k, table in enumerate(Settings().planted_tables(continuous=2)):
            case = Case(("tanh", "two")[(k + run) % 2], table, run)
            X, y, truth = planted.directions(case)
            X = np.hstack([X, case.generator().standard_normal((len(X), _IDLE))[::-1]])
            rows = tables.seeded("sparse", table.name).permutation(len(X))[:_MOST_ROWS]
            truth = np.pad(truth, [(0, 0), (0, _IDLE)])
            found.append(Run("real", partial(_judged, X[rows], y[rows], truth)))
    return found


def _judged(X: np.ndarray, y: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    model, matters = ccr.SparseSIR().fit(X, y), truth.any(axis=0)
    d = model.n_components_
    return {
        "error": subspace_distance(model.components_, truth) if d else np.sqrt(len(truth)),
        "d right": d == len(truth),
        "true selected": model.support_[matters].mean(),
        "true reselected": model.selection_frequency_[matters].mean(),
    }
