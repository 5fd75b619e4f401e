"""Varying coefficients: average effects and tests, with other families and dependent rows."""

from functools import partial

import numpy as np

import condcov_report as ccr

from ...trials import dependence, planted
from ...trials.runs import Case, covers
from ..compare import Run
from .varying import spread_over, verdict_figures


def runs(repeats: int) -> list[Run]:
    focus = spread_over(["no moderation", "weak moderation", "clear moderation"], 12 * repeats)
    outcomes = spread_over(["binary varying", "overdispersed", "binary"], 12 * repeats)
    found = [Run("focus", partial(_focus, case)) for case in focus]
    found += [Run("outcomes", partial(_outcome, case)) for case in outcomes]
    for run in range(1000, 1000 + 10 * repeats):  # Other samples than the trials'.
        found.append(
            Run("clusters", partial(dependence.cluster_run, Case("15 clusters", None, run)))
        )
    for run in range(1000, 1000 + 6 * repeats):
        case = Case(("constant", "drifting")[run % 2], None, run)
        found.append(Run("series", partial(dependence.serial_run, case)))
    return found


def _effect_figures(model, term: str, truth: float) -> dict[str, float]:
    """Coverage, the interval's width, and the evidence against constancy as 1 − p."""
    effect = model.effects().set_index("term").loc[term]
    p_value = model.tests_.set_index(["term", "hypothesis"]).loc[(term, "constant"), "p_value"]
    return {
        "covered": covers(effect, truth).item(),
        "standard error": effect["conf_high"] - effect["conf_low"],
        "1 − p": 1 - p_value,
    }


def _focus(case: Case) -> dict[str, float]:
    X, y, _, term, curves = planted.treatment(case)
    model = ccr.VaryingCoefficientRegressor(focus=term).fit(X, y)
    limits = model.predict_interval(X, 0.9)
    return _effect_figures(model, term, np.mean(curves[term])) | {
        "predicted": covers(limits, y, "pred").mean()
    }


def _outcome(case: Case) -> dict[str, float]:
    X, y, structure, term, curves = planted.outcomes(case)
    family = "binomial" if case.variant.startswith("binary") else "poisson"
    model = ccr.VaryingCoefficientRegressor(family=family).fit(X, y)
    return verdict_figures(model, structure) | _effect_figures(model, term, np.mean(curves[term]))
