"""Rows that are not independent: real panels, simulated clusters, and serial correlation."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import condcov_report as ccr

from ..studies.time_series import unrelated
from .runs import Case, Row, Settings, Share, covers, measure, share, summarise
from .verdicts import constant_covered

CLUSTER_SIZE = 10
SERIES_LENGTH = 200


def coin_flip(settings: Settings) -> list[Row]:
    """A real panel's response, and a coin flip for each subject. Odd runs shuffle the rows."""

    def figures(runs: pd.DataFrame) -> Row:
        return {name.capitalize(): share(runs, name) for name in ("significant", "kept", "varying")}

    cases = settings.cases(["varying", "directions"], settings.tables("panels"), 4 * settings.runs)
    return summarise(measure(_flip_run, cases, settings), figures, settings)


def _flip_run(case: Case, **options) -> Row:
    table, rng = case.table, case.generator()
    subject = pd.factorize(table.rest[table.subject])[0]
    X = table.X.assign(flip=rng.integers(2, size=subject.max() + 1)[subject], subject=subject)
    rows = rng.permutation(table.n) if case.run % 2 else np.arange(table.n)
    X, y = X.iloc[rows], table.y.iloc[rows]
    if case.variant == "directions":
        tests = ccr.DirectionRegressor(cluster="subject", **options).fit(X, y).predictor_tests()
        return {"significant": tests.set_index("term").loc["flip", "p_value"] < 0.05}
    model = ccr.VaryingCoefficientRegressor(index=table.index, cluster="subject", **options)
    verdict = model.fit(X, y).structure_["flip"]
    return {
        "significant": model.effects().set_index("term").loc["flip", "p_value"] < 0.05,
        "kept": verdict != "zero",
        "varying": verdict == "varying",
    }


def clusters(settings: Settings) -> list[Row]:
    """Clusters of 10 with random levels and slopes. Of five effects one varies, two are zero."""

    def figures(runs: pd.DataFrame) -> Row:
        return {
            "Every verdict right": share(runs, "right"),
            "Constant covered, within clusters": share(runs, "within"),
            "Constant covered, between clusters": share(runs, "between"),
            "Between clusters, whatever the verdict": share(runs, "between, any verdict"),
            "Average effects covered": share(runs, "average"),
        }

    cases = settings.cases(["60 clusters", "15 clusters"], [None], settings.simulated_runs)
    return summarise(measure(cluster_run, cases, settings), figures, settings)


def cluster_run(case: Case, **options) -> Row:
    rng, count = case.generator(), int(case.variant.split()[0])
    cluster = np.repeat(np.arange(count), CLUSTER_SIZE)
    u = rng.random(len(cluster))
    moderated, within, idle_within, noise = rng.standard_normal((4, len(cluster)))
    between, idle_between, level, slope = rng.standard_normal((4, count))[:, cluster]
    y = np.sin(3 * u) + 2 * u * moderated + (1 + 0.5 * slope) * within + between
    y += 0.7 * level + 0.6 * noise
    columns = {"moderated": moderated, "within": within, "between": between}
    columns |= {"idle_within": idle_within, "idle_between": idle_between}
    truth = dict(zip(columns, ["varying", "constant", "constant", "zero", "zero"], strict=True))
    X = pd.DataFrame({"u": u, **columns, "cluster": cluster})
    model = ccr.VaryingCoefficientRegressor(index="u", cluster="cluster", **options).fit(X, y)
    effects = model.effects().set_index("term").loc[list(columns)]
    return {
        "right": all(model.structure_[term] == verdict for term, verdict in truth.items()),
        "within": constant_covered(model, "within", 1.0),
        "between": constant_covered(model, "between", 1.0),
        "between, any verdict": covers(model.tidy().set_index("term").loc["between"], 1.0).item(),
        "average": covers(effects, np.array([2 * u.mean(), 1, 1, 0, 0])).mean(),
    }


def serial(settings: Settings) -> list[Row]:
    """Time is the index, and the predictor and the noise are AR(0.8), on 200 rows."""

    def figures(runs: pd.DataFrame) -> Row:
        return {"Slope varies": share(runs, "varies"), "Average covered": share(runs, "average")}

    variants = ["constant", "constant, time named", "drifting"]
    cases = settings.cases(variants, [None], settings.simulated_runs)
    return summarise(measure(serial_run, cases, settings), figures, settings)


def serial_run(case: Case, **options) -> Row:
    x, noise = _autoregressions(case.generator(), 2, SERIES_LENGTH, 0.8)
    slope = np.linspace(-0.5, 2.5, SERIES_LENGTH) if case.variant == "drifting" else 1.0
    named = {"time": "t"} if case.variant.endswith("named") else {}
    model = ccr.VaryingCoefficientRegressor(index="t", **named, **options)
    model.fit(pd.DataFrame({"t": np.arange(SERIES_LENGTH), "x": x}), slope * x + noise)
    return {
        "varies": model.structure_["x"] == "varying",
        "average": covers(model.effects().set_index("term").loc["x"], 1.0).item(),
    }


def series_tests(settings: Settings) -> list[Row]:
    """TimeSeriesSIR's false rejections among unrelated series with a persistence of 0.9."""
    rows = [
        unrelated(length, 0.9, settings.simulated_runs, settings.jobs) for length in (300, 1000)
    ]
    return [
        {"Runs": settings.simulated_runs}
        | {name: Share(value) if isinstance(value, float) else value for name, value in row.items()}
        for row in rows
    ]


def _autoregressions(rng: np.random.Generator, count: int, n: int, rho: float) -> np.ndarray:
    """Stationary AR(1) series of variance 1, one a row."""
    shocks = rng.standard_normal((count, n))
    shocks[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1.0], [1.0, -rho], shocks)
