"""The papers' designs on normal predictors, and two real analyses that the literature knows."""

import numpy as np
import pandas as pd

import condcov_report as ccr

from ..studies.varying_cells import PLAIN
from . import peers, tables
from .runs import NOT_RUN, Case, Row, Settings, measure, ratio, share, summarise

TECATOR_FITTED = 172  # The data's authors fit on these rows, and test on the other 43.
MGCV_RUNS = 20  # for each of --peer-runs


def _draw_spread(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = rng.standard_normal((n, 10))
    return X, X[:, 0] + np.exp(X[:, 1] / 2) * rng.standard_normal(n)


_DESIGNS = {
    "S1": (ccr.designs.S1, 200),
    "S2": (ccr.designs.S2, 200),
    "S3": (ccr.designs.S3, 200),
    "S4": (ccr.designs.S4, 200),
    "S1 large": (ccr.designs.S1, 1000),
    "S4 large": (ccr.designs.S4, 1000),
    "spread": (ccr.designs.Design("spread", _draw_spread, directions=np.eye(2, 10)), 400),
    "H1": (ccr.designs.H1, 200),
}
_CELLS = {f"{cell.design.name} {cell.n}": cell for cell in PLAIN}


def textbook_directions(settings: Settings) -> list[Row]:
    """S1 to S4, y = x1 + exp(x2/2)·ε, and H1. The peer is KernelSIR, and for H1 SparseSIR."""

    def figures(runs: pd.DataFrame) -> Row:
        return {
            "n": _DESIGNS[runs["Trial"].iloc[0]][1],
            "d right": share(runs, "right"),
            "Peer's d right": share(runs, "peer right"),
            "Error": runs["error"].mean(),
            "÷ peer": ratio(runs, "error", "peer"),
        }

    cases = settings.cases(_DESIGNS, [None], settings.simulated_runs)
    return summarise(measure(_direction_run, cases, settings), figures, settings)


def _direction_run(case: Case, **options) -> Row:
    design, n = _DESIGNS[case.variant]
    X, y = design.sample(n, case.generator())
    peer = ccr.SparseSIR() if case.variant == "H1" else ccr.KernelSIR()
    row = {}
    for model, right, error in [
        (ccr.DirectionRegressor(**options), "right", "error"),
        (peer, "peer right", "peer"),
    ]:
        row[right] = model.fit(X, y).n_components_ == design.dimension
        if not row[right]:
            model.set_params(n_components=design.dimension).fit(X, y)
        row[error] = design.direction_error(model.components_)
    return row


def textbook_curves(settings: Settings) -> list[Row]:
    """V1 to V3: every predictor's verdict, and the curves' squared error beside bam's."""

    def figures(runs: pd.DataFrame) -> Row:
        return {
            "Every verdict right": share(runs, "right"),
            "A false bend": share(runs, "bend"),
            "Error": runs["error"].mean(),
            "÷ bam": ratio(runs, "error", "bam"),
            "bam's runs": int(runs["bam"].count()) or NOT_RUN,
        }

    cases = settings.cases(_CELLS, [None], settings.simulated_runs)
    runs = measure(_curve_run, cases, settings).assign(bam=mgcv(cases, settings))
    return summarise(runs, figures, settings)


def mgcv(cases: list[Case], settings: Settings) -> pd.Series:
    """The error of bam(select = TRUE) on the first runs, by the cases' positions."""
    chosen = {k: c for k, c in enumerate(cases) if c.run < MGCV_RUNS * settings.peer_runs}
    samples = [_CELLS[case.variant].sample(case.run) for case in chosen.values()]
    fits = peers.results("curves", [peers.frame(X, y) for X, y in samples])
    errors = [
        _CELLS[case.variant].error(fit["curves"], X["u"]) if fit else np.nan
        for case, (X, _), fit in zip(chosen.values(), samples, fits, strict=True)
    ]
    return pd.Series(errors, list(chosen), dtype=float)


def _curve_run(case: Case, **options) -> Row:
    cell = _CELLS[case.variant]
    X, y = cell.sample(case.run)
    model = ccr.VaryingCoefficientRegressor(**options).fit(X, y)
    return {
        "right": all(model.structure_[x] == cell.design.structure[x] for x in X.columns[1:]),
        "bend": len(model.bends_) > 0,
        "error": cell.error(model.coefficients(X["u"]).to_numpy(), X["u"]),
    }


def tecator(settings: Settings) -> list[Row]:
    """The fat in meat from 100 absorbances: the held-out RMSE, beside partial least squares."""
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.model_selection import GridSearchCV

    meats = tables.source("modeldata/meats")
    X, y, n = meats.filter(like="x_"), meats["fat"], TECATOR_FITTED
    model = ccr.DirectionRegressor(**settings.options).fit(X[:n], y[:n])
    pls = GridSearchCV(PLSRegression(), {"n_components": range(1, 26)}).fit(X[:n], y[:n])
    ours, theirs = (np.sqrt(np.mean((y[n:] - fit.predict(X[n:])) ** 2)) for fit in (model, pls))
    return [{"d": model.n_components_, "RMSE": ours, "PLS's RMSE": theirs}]


def electricity(settings: Settings) -> list[Row]:
    """Daily demand for electricity, which rises with both cold and heat: is temperature kept?"""
    days, rows = tables.source("fpp2/elecdaily"), []
    for lags in (None, 1, 7):
        model = ccr.DirectionRegressor(lags=lags, **settings.options)
        tests = model.fit_formula("Demand ~ WorkDay + Temperature", days).predictor_tests()
        least = tests.loc[tests["term"].str.startswith("Temperature"), "p_value"].min()
        rows.append({"Lags": lags or 0, "d": model.n_components_, "Temperature's least p": least})
    return rows
