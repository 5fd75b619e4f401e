"""The kernel estimators and IRE: their errors and tests, and the search for hidden directions."""

from functools import partial

import numpy as np

import condcov_report as ccr
from condcov_report.covariance.kernel_fit import dense
from condcov_report.diagnostics.simulation import designs
from condcov_report.reduction.directions import subspace_distance

from ...studies import directions, sliced
from ...trials import planted, tables
from ...trials.runs import Case, Settings
from ..compare import Run

_CLUSTERS, _SIZE = 40, 8


def runs(repeats: int) -> list[Run]:
    found = []
    for seed in range(40 * repeats):
        rng = partial(tables.seeded, "inverse", seed)
        for design in directions.DESIGNS:
            found += [Run(f"n = {n}", partial(_kernel, design, n, rng)) for n in (200, 1000)]
        found += [Run("clusters", partial(_clustered, partial(rng, k))) for k in range(3)]
        found += [Run("few values", partial(_rounded, count, rng)) for count in (7, 15)]
        found += [Run("IRE", partial(_ire, design, rng)) for design in (designs.S1, designs.S2)]
        found.append(Run("band", partial(_banded, rng)))
    for seed in range(8 * repeats):
        rng = partial(tables.seeded, "hidden", seed)
        for name, draw in sliced.LINKS.items():
            group = "none hidden" if name in sliced.NOTHING_HIDDEN else "hidden"
            found += [Run(group, partial(_hidden, draw, n, rng)) for n in (100, 200, 1000)]
        found.append(Run("weakly hidden", partial(_hidden, _weakly_hidden, 10_000, rng)))
    for run in range(2 * repeats):
        for table in Settings().planted_tables(continuous=2):
            for variant in "tanh", "two", "symmetric":
                case = Case(variant, table, run)
                found.append(Run(f"real {variant}", partial(_on_table, *planted.directions(case))))
    return found


def _kernel(design, n: int, rng) -> dict[str, float]:
    model, d = ccr.KernelSIR().fit(*design.sample(n, rng())), design.dimension
    return {
        "Σ error": np.sum((model.covariance_ - design.covariance) ** 2),
        "direction error": design.direction_error(model.spectrum_.vectors.T[:d]),
        "d right": model.n_components_ == d,
    }


def _clustered(rng) -> dict[str, float]:
    """Two directions, of which the second moves a predictor's mean in waves."""
    rng, codes = rng(), np.repeat(np.arange(_CLUSTERS), _SIZE)
    X = rng.standard_normal((_CLUSTERS, 5))[codes] + rng.standard_normal((len(codes), 5))
    y = X[:, 0] + X[:, 4]
    X[:, 1] += 0.7 * np.cos(rng.uniform(0.5, 2.5) * y)
    model = ccr.KernelSIR(cluster=4).fit(np.column_stack([X[:, :4], codes]), y)
    significant = model.explained()["p_value"] < 0.05
    return {
        "direction error": subspace_distance(model.spectrum_.vectors.T[:2], np.eye(4)[:2]),
        "d right": model.n_components_ == 2,
        "wave significant": significant[1],
        "idle significant": significant[2:].mean(),
    }


def _rounded(count: int, rng) -> dict[str, float]:
    X, y = designs.S2.sample(300, rng())
    model = ccr.KernelSIR().fit(X, y.argsort().argsort() * count // len(y))
    error = designs.S2.direction_error(model.spectrum_.vectors.T[:2])
    return {"direction error": error, "d right": model.n_components_ == 2}


def _ire(design, rng) -> dict[str, float]:
    X, y = design.sample(400, rng())
    found = ccr.IRE(n_components=design.dimension).fit(X, y).components_
    right = ccr.IRE().fit(X, y).n_components_ == design.dimension
    return {"direction error": design.direction_error(found), "d right": right}


def _banded(rng) -> dict[str, float]:
    design = designs.family(np.inf, 0.5, p=60)
    model = ccr.ConditionalCovariance(regularization="band").fit(*design.sample(200, rng()))
    return {"Σ error": np.sum((dense(model.covariance_) - design.covariance) ** 2)}


def _weakly_hidden(n: int, rng):
    X = rng.standard_normal((n, 10))
    return X, X[:, 1] + rng.uniform(0.1, 0.3) * X[:, 0] ** 2 + rng.standard_normal(n)


def _hidden(draw, n: int, rng) -> dict[str, float]:
    hidden = ccr.KernelSIR().fit(*draw(n, rng())).hidden_directions()
    idle = set(hidden.leading_terms) - {"x0", "x1"}
    return {"found": len(hidden.found), "idle term named": bool(idle)}


def _on_table(X, y, truth) -> dict[str, float]:
    model = ccr.KernelSIR().fit(X, y)
    found = model.data_.widen(model.spectrum_.vectors.T[: len(truth)])
    return {
        "direction error": subspace_distance(found, truth),
        "d right": model.n_components_ == len(truth),
        "found": len(model.hidden_directions().found),
    }
