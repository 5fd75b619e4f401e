"""How often the diagnostics cry wolf on sound data, and how often they see a real fault.

Run `python -m validation.studies.diagnostics [REPLICATIONS]`.
"""

import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import condcov_report as ccr
from condcov_report.diagnostics.simulation import designs
from condcov_report.replicate import replicate

from .tables import print_table

TRUTHS = "linear", "one direction", "two directions"


def diagnose(model, draw, n, replications, n_jobs=None):
    def run(rng):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ccr.DataWarning)
            return ccr.convergence_diagnostics(model, *draw(n, rng), random_state=rng)

    return replicate(run, replications, n_jobs=n_jobs)


def cautions(results):
    return [set(r.checks.loc[r.checks["verdict"] == "caution", "check"]) for r in results]


def sound(model, design, n, replications, n_jobs=None):
    results = diagnose(model, design.sample, n, replications, n_jobs)
    raised = cautions(results)
    slopes = pd.concat([result.slopes.head(1) for result in results])
    covers = (slopes["conf_low"] <= slopes["theory"]) & (slopes["theory"] <= slopes["conf_high"])
    commonest = Counter(check for checks in raised for check in sorted(checks)).most_common(1)
    return {
        "Estimator": type(model).__name__,
        "Design": design.name,
        "n": n,
        "Mean slope": float(slopes["slope"].astype(float).mean()),
        "Covers the theory's": float(covers.mean()),
        "Any caution": float(np.mean([bool(checks) for checks in raised])),
        "The commonest": commonest[0][0] if commonest else "",
    }


def linear(X, rng):
    return X, X[:, :4].sum(axis=1) + rng.standard_normal(len(X))


def heavy(n, rng):
    return linear(rng.standard_t(2, (n, 10)), rng)


def curved(n, rng):
    X = rng.standard_normal((n, 10))
    X[:, 4] = X[:, :4].sum(axis=1) ** 2 / 4 + X[:, 4]
    return linear(X, rng)


def persistent(n, rng, coefficient=0.7):
    both = lfilter([1], [1, -coefficient], rng.standard_normal((n, 11)), axis=0)
    return both[:, 1:], both[:, :5].sum(axis=1)


def shuffled(n, rng):
    X, y = designs.S1.sample(n, rng)
    return X[:, [0, 4, 5, 1, 6, 7, 2, 8, 9, 3]], y


def boston_alarms(model, truth, replications):
    """The share of false alarms of dependence, with Boston's predictors in their own order."""
    X = ccr.datasets.load_boston().drop(columns="medv").select_dtypes("number")
    z = ((X - X.mean()) / X.std()).to_numpy()

    def run(rng):
        active = z[:, rng.choice(z.shape[1], 4, replace=False)]
        s, t = (v / v.std() for v in (active[:, :2].sum(axis=1), active[:, 2:].sum(axis=1)))
        signal = {
            "linear": s + t,
            "one direction": np.tanh(s + t),
            "two directions": np.tanh(s) * (1.5 + np.tanh(t)) + 1.5 * np.cos(1.5 * np.tanh(t)),
        }[truth]
        y = signal + 0.5 * signal.std() * rng.standard_normal(len(X))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ccr.DataWarning)
            return ccr.convergence_diagnostics(model, X, y)

    raised = cautions(replicate(run, replications))
    return float(np.mean(["serial dependence" in checks for checks in raised]))


FAULTS = [
    ("tails", "t(2) predictors", ccr.KernelSIR(), heavy),
    ("linearity", "a predictor quadratic in the direction", ccr.KernelSIR(), curved),
    ("serial dependence", "AR(1) rows, coefficient 0.7", ccr.KernelSIR(), persistent),
    (
        "serial dependence",
        "random walks, in TimeSeriesSIR",
        ccr.TimeSeriesSIR(lags=1),
        lambda n, rng: persistent(n, rng, 1.0),
    ),
    (
        "density floor",
        "the plug-in on S4's raw response",
        ccr.ConditionalCovariance(method="plugin", response_scale="raw"),
        designs.S4.sample,
    ),
    ("bandwidth", "h = 0.5 on S5", ccr.ConditionalCovariance(bandwidth=0.5), designs.S5.sample),
    (
        "decay",
        "a band of 1 on S1 with its columns spread out",
        ccr.ConditionalCovariance(regularization="band", band=1),
        shuffled,
    ),
]


def main(replications=200):
    kernel, varying = ccr.KernelSIR(), ccr.VaryingCoefficientRegressor(index="u")
    cells = [(kernel, designs.S1, 5000, 5 * replications)]
    cells += [
        (kernel, designs.get(f"S{k}"), n, replications) for k in (1, 3, 5) for n in (200, 1000)
    ]
    cells += [(kernel, designs.independent(kind), 1000, replications) for kind in ("skewed", "t5")]
    cells += [(m, designs.S3, 1000, replications) for m in (ccr.SIR(), ccr.SAVE(), ccr.PHD())]
    cells += [(ccr.TimeSeriesSIR(lags=2), designs.autoregression(), 1000, replications)]
    cells += [(varying, designs.get(f"V{k}"), 500, replications // 2) for k in (1, 2, 3)]
    print_table(pd.DataFrame(sound(*cell, n_jobs=-1) for cell in cells))
    rows = []
    for check, fault, model, draw in FAULTS:
        raised = cautions(diagnose(model, draw, 1000, replications, -1))
        share = float(np.mean([check in checks for checks in raised]))
        rows.append({"Check": check, "Fault, at n = 1000": fault, "Caution": share})
    print_table(pd.DataFrame(rows))
    models = kernel, ccr.DirectionRegressor(), ccr.VaryingCoefficientRegressor(index="lstat")
    alarms = [
        {"Estimator": type(model).__name__}
        | {truth: boston_alarms(model, truth, replications // 3) for truth in TRUTHS}
        for model in models
    ]
    print_table(pd.DataFrame(alarms))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
