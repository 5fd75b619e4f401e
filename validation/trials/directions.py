"""Planted directions on real predictors: their number, their error, intervals and tests."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import linalg

import condcov_report as ccr

from . import peers, planted
from .runs import NOT_RUN, Case, Row, Settings, Share, covers, measure, ratio, share, summarise

MAVE_METHODS = ("MEANMAVE", "CSOPG")
_SLICED_TESTS = ("SIR", "SIR, given d", "IRE", "IRE, given d")
MAVE_ROWS = 1200  # MAVE's time grows with the square of the rows.


def one_direction(settings: Settings) -> list[Row]:
    """One direction, through a line, tanh or softplus. Errors are at the true dimension."""
    return _trial(planted.LINKS, settings.planted_tables(), settings, with_mave=True)


def harder_direction(settings: Settings) -> list[Row]:
    """One direction, with a harder link, or with weak signal, unequal or heavy-tailed noise."""
    variants = [*planted.HARDER_LINKS, *planted.HARDER_NOISE]
    return _trial(variants, settings.planted_tables(), settings)


def two_directions(settings: Settings) -> list[Row]:
    """Two directions that interact. Errors are at the true dimension."""
    return _trial(["two"], settings.planted_tables(continuous=2), settings, with_mave=True)


def no_direction(settings: Settings) -> list[Row]:
    """A response that is pure noise, normal or lognormal."""
    return _trial(["noise", "skewed noise"], settings.planted_tables(), settings)


def class_direction(settings: Settings) -> list[Row]:
    """Classes drawn from one direction by a multinomial logit, fitted by DirectionClassifier."""
    return _trial(planted.CLASSES, settings.planted_tables(), settings)


def kernel_selection(settings: Settings) -> list[Row]:
    """KernelSIR's tests of predictors and its backward elimination, with one direction."""

    def figures(runs: pd.DataFrame) -> Row:
        return {
            "Idle significant": share(runs, "idle significant", "idle"),
            "Active significant": share(runs, "active significant"),
            "An idle one is kept": share(runs, "idle kept"),
            "Active kept": share(runs, "active kept"),
        }

    cases = settings.cases(planted.LINKS, settings.planted_tables(), settings.runs)
    return summarise(measure(_kernel_run, cases, settings), figures, settings, pool=True)


def sliced_tests(settings: Settings) -> list[Row]:
    """The idle predictors that SIR's and IRE's tests call significant, with one direction."""

    def figures(runs: pd.DataFrame) -> Row:
        tests = {name: share(runs, name, f"idle for {name[:3]}") for name in _SLICED_TESTS}
        return tests | {"IRE refused": int(runs["idle for IRE"].isna().sum())}

    cases = settings.cases(planted.LINKS, settings.planted_tables(), settings.runs)
    runs = measure(_sliced_run, cases, settings)
    return summarise(runs, figures, settings, pool=True)


def score_error(X: pd.DataFrame, found: np.ndarray, truth: np.ndarray) -> float:
    """d − ‖Q̂ᵀQ‖²_F, for orthonormal bases of the centred scores. Directions are rows."""
    centred = np.asarray(X - X.mean())
    ours, true = (linalg.orth(centred @ basis.T) for basis in (found, truth))
    return len(truth) - float(np.sum((ours.T @ true) ** 2))


def _trial(variants, tables, settings: Settings, with_mave: bool = False) -> list[Row]:
    cases = settings.cases(variants, tables, settings.runs)
    runs = measure(_run, cases, settings)
    if with_mave:
        runs = runs.join(mave(cases, settings))
    return summarise(runs, _figures, settings, pool=True)


def _run(case: Case, **options) -> Row:
    X, y, truth = planted.directions(case)
    classes, d = case.variant in planted.CLASSES, len(truth)
    estimator = ccr.DirectionClassifier if classes else ccr.DirectionRegressor
    model = estimator(**options).fit(X, y)
    labels = y.astype(str) if classes else y
    kernel = ccr.KernelSIR().fit(X, labels)
    row = {"right": model.n_components_ == d, "more": model.n_components_ > d}
    row |= {"kernel right": kernel.n_components_ == d} | _tests(model.predictor_tests(), X, truth)
    if not d:
        return row
    if not row["right"]:
        model = estimator(**options | {"n_components": d}).fit(X, y)
    row["error"] = score_error(X, model.components_, truth)
    row["KernelSIR"] = score_error(X, kernel.spectrum_.loadings(d)[0], truth)
    if d == 1:
        signed = truth[0] * np.sign((X @ truth[0]) @ (X @ model.components_[0]))
        covered = covers(model.tidy().set_index("term").reindex(X.columns), signed)
        row |= {"covered": covered.mean(), "active covered": covered[signed != 0].mean()}
    return row


def _kernel_run(case: Case, **options) -> Row:
    X, y, truth = planted.directions(case)
    model, active = ccr.KernelSIR(**options).fit(X, y), truth.any(axis=0)
    kept = X.columns.isin(model.eliminate().kept)
    row = {"idle kept": kept[~active].any(), "active kept": kept[active].mean()}
    return row | _tests(model.predictor_tests(), X, truth)


def _sliced_run(case: Case, **options) -> Row:
    X, y, truth = planted.directions(case)
    row: Row = {"idle for IRE": np.nan}
    for estimator in (ccr.SIR, ccr.IRE):
        name = estimator.__name__
        with suppress(ccr.InputError):  # IRE refuses some tables with rare levels.
            model = estimator(**options).fit(X, y)
            marginal, given = (_tests(model.predictor_tests(d), X, truth) for d in (None, 1))
            row[f"idle for {name}"] = marginal["idle"]
            row[name], row[f"{name}, given d"] = (t["idle significant"] for t in (marginal, given))
    return row


def _tests(tests: pd.DataFrame, X: pd.DataFrame, truth: np.ndarray) -> Row:
    p_values = tests.set_index("term")["p_value"].reindex(X.columns)
    significant, active = p_values < 0.05, truth.any(axis=0)
    return {
        "idle": (~active).sum(),
        "idle significant": significant[~active].sum(),
        "active significant": significant[active].mean(),
    }


def mave(cases: list[Case], settings: Settings) -> pd.DataFrame:
    """MAVE's error and whether its d is right, on the first runs of the smaller tables."""
    chosen = {
        position: planted.directions(case)
        for position, case in enumerate(cases)
        if case.run < settings.peer_runs and case.table.n <= MAVE_ROWS
    }
    inputs = [peers.frame(X, y) for X, y, _ in chosen.values()]
    names = [name for method in MAVE_METHODS for name in (method, f"{method} right")]
    found = pd.DataFrame(np.nan, list(chosen), names)
    for method in MAVE_METHODS:
        fits = peers.results("mave", inputs, method)
        for (position, (X, _, truth)), fit in zip(chosen.items(), fits, strict=True):
            if fit is not None:
                found.loc[position, method] = score_error(X, fit[str(len(truth))], truth)
                found.loc[position, f"{method} right"] = float(fit["d"][0] == len(truth))
    return found


def _figures(runs: pd.DataFrame) -> Row:
    by_table = runs["right"].astype(float).groupby(runs["Table"]).mean()
    row = {
        "d right": share(runs, "right"),
        "d too large": share(runs, "more"),
        "d right, worst table": Share(by_table.min()),
        "Worst table": by_table.idxmin(),
        "KernelSIR's d right": share(runs, "kernel right"),
        "Idle significant": share(runs, "idle significant", "idle"),
    }
    if "covered" in runs:
        row["Coverage"] = share(runs, "covered")
        row["Coverage, active"] = share(runs, "active covered")
    if "error" in runs:
        row["Active significant"] = share(runs, "active significant")
        row["Error"] = runs["error"].mean()
        row["÷ KernelSIR"] = ratio(runs, "error", "KernelSIR")
        row["÷ KernelSIR, pooled"] = runs["error"].mean() / runs["KernelSIR"].mean()
    for method in MAVE_METHODS:
        if method in runs:
            count = int(runs[method].count())
            row[f"÷ {method}"] = ratio(runs, "error", method)
            row[f"{method}'s d right"] = share(runs, f"{method} right") if count else NOT_RUN
            row[f"{method}'s runs"] = count
    return row
