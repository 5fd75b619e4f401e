"""The diagnostics: false alarms on sound data, and detections of faults that are easy to miss."""

from functools import cache, partial

import numpy as np
from scipy.signal import lfilter

import condcov_report as ccr
from condcov_report.diagnostics.simulation import designs

from ...studies import diagnostics as study
from ...trials import planted, tables
from ...trials.runs import Case, Settings
from ..compare import Run

_MOST_ROWS = 1500
_N = 600  # Rows of a simulated fault.
_DEPENDENCE = "serial dependence"


def runs(repeats: int) -> list[Run]:
    found = []
    small = [t for t in Settings().planted_tables(continuous=2) if t.n <= _MOST_ROWS]
    for run in range(repeats):
        for k, table in enumerate(small):
            for kind in "kernel", "forward", "varying":
                variant = "bent" if kind == "varying" else ("tanh", "two", "wave")[(k + run) % 3]
                fit = cache(partial(_on_table, kind, Case(variant, table, run)))
                found.append(Run(f"real {kind}", partial(_alarms, fit)))
    for seed in range(4 * repeats):
        for name, (model, design, n) in _sound().items():
            fit = cache(partial(_fitted, model, design.sample, n, (name, seed)))
            found.append(Run(f"sound {name}", partial(_alarms, fit)))
        for name, (check, model, draw) in _faults().items():
            fit = cache(partial(_fitted, model, draw, _N, (name, seed)))
            found.append(Run(name, partial(_seen, check, fit)))
    return found


def _sound():
    return {
        "kernel": (ccr.KernelSIR, designs.S3, 1000),
        "forward": (ccr.DirectionRegressor, designs.S1, 2000),
        "varying": (partial(ccr.VaryingCoefficientRegressor, index="u"), designs.V1, 600),
    }


def _faults():
    kernel, forward = ccr.KernelSIR, ccr.DirectionRegressor
    rows, plugin = np.arange(_N), {"method": "plugin", "response_scale": "raw"}
    band = partial(ccr.ConditionalCovariance, regularization="band", band=1)
    return {
        "AR 0.3": (_DEPENDENCE, forward, _autoregressive),
        "runs of 6": (_DEPENDENCE, forward, partial(_grouped, rows // 6, 0.35)),
        "runs of 50": (_DEPENDENCE, forward, partial(_grouped, rows // 50, 0.17)),
        "panel by time": (_DEPENDENCE, forward, partial(_grouped, rows % 100, 0.3)),
        "t(2)": ("tails", kernel, study.heavy),
        "curved": ("linearity", kernel, study.curved),
        "walk": (_DEPENDENCE, partial(ccr.TimeSeriesSIR, lags=1), _walk),
        "floor": ("density floor", partial(ccr.ConditionalCovariance, **plugin), designs.S4.sample),
        "wide": ("bandwidth", partial(ccr.ConditionalCovariance, bandwidth=0.4), designs.S5.sample),
        "band": ("decay", band, study.shuffled),
    }


def _autoregressive(n, rng):
    X = rng.standard_normal((n, 5))
    return X, X[:, 0] + X[:, 1] + lfilter([1], [1, -0.3], rng.standard_normal(n))


def _grouped(groups, correlation, n, rng):
    X, levels = rng.standard_normal((n, 5)), rng.standard_normal(groups.max() + 1)
    noise = np.sqrt(correlation) * levels[groups] + np.sqrt(1 - correlation) * rng.standard_normal(
        n
    )
    return X, X[:, 0] + X[:, 1] + noise


def _walk(n, rng):
    return study.persistent(n, rng, 1.0)


def _fitted(model, draw, n, keys):
    return model().fit(*draw(n, tables.seeded("checks", *keys)))


def _on_table(kind: str, case: Case):
    """The table's predictors in their own order, with independent noise."""
    if kind == "varying":
        X, y = planted.effects(case)[:2]
        return ccr.VaryingCoefficientRegressor(index=X.columns[0]).fit(X, y)
    X, y, _ = planted.directions(case)
    return (ccr.KernelSIR if kind == "kernel" else ccr.DirectionRegressor)().fit(X, y)


def _alarms(fit) -> dict[str, float]:
    found = ccr.convergence_diagnostics(fit())
    raised, slopes = study.cautions([found])[0], found.slopes
    figures = {name: name in raised for name in (_DEPENDENCE, "bandwidth", "tails", "linearity")}
    return figures | {
        "slow rate": (slopes["comparison"] == "shallower").any(),
        "rate agrees": (slopes["comparison"] == "agrees").any(),
        "slope's miss": (slopes["slope"] - slopes["theory"]).abs().mean()
        if len(slopes)
        else np.nan,
    }


def _seen(check: str, fit) -> dict[str, float]:
    checks = ccr.convergence_diagnostics(fit()).checks
    raised = checks[(checks["check"] == check) & (checks["verdict"] == "caution")]
    only_clusters = raised["action"].str.startswith("If they are rows").any()
    return {"seen": len(raised) > 0, "advises clusters": only_clusters}
