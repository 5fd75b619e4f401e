"""The whole procedure repeated on other rows: bootstrap verdicts and cross-validated error."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data import ModelData
from ..engine.families import Outcome
from ..engine.variances import Clustered
from ..engine.variances.base import FOLDS, Folds
from ..replicate import Seed, replicate
from .fitting import FitOptions, fit_model, fit_predictor
from .regression import Regression

if TYPE_CHECKING:
    from .inputs import Specification

_ENOUGH_HELD_OUT = 20_000  # Rows. More folds than give these would move no error by a per cent.


def resample_count(asked: str | int) -> int:
    return 0 if isinstance(asked, str) else int(asked)


def bootstrap_frequencies(
    spec: Specification, options: FitOptions, count: int, random_state: Seed, n_jobs: int | None
) -> np.ndarray:
    """(terms, 4) the share of resamples in which each term gets each verdict, and a bend."""
    work = partial(_resampled_verdicts, spec, options)
    found = replicate(work, count, random_state=random_state, n_jobs=n_jobs, label="Bootstrap")
    return np.mean(found, axis=0)


def _resampled_verdicts(
    spec: Specification, options: FitOptions, rng: np.random.Generator
) -> np.ndarray:
    rows, variance = spec.variance.resample(rng)
    data = replace(spec.data.take(rows), weights=variance.repeats)
    # A cluster that was drawn twice is two clusters, and a series' blocks follow one another.
    for role, field in (("cluster", "codes"), ("time", "times")):
        if variance.role == role:
            data.roles[role] = pd.Series(getattr(variance, field), name=role)
    fit = fit_model(data, options)
    return np.column_stack([fit.verdicts[:, None] == np.arange(3), fit.bent])


def folds_of(spec: Specification) -> Folds:
    """Folds that split no cluster, and in time only look ahead."""
    folds = spec.variance.folds(FOLDS)
    held = np.cumsum([len(test) for _, test in folds])
    # A series' folds differ in what they were fitted to, so none stands for the others.
    whole = spec.variance.role == "time"
    return folds if whole else folds[: int(held.searchsorted(_ENOUGH_HELD_OUT)) + 1]


def compare_with_linear(
    spec: Specification, options: FitOptions, kept: np.ndarray, fitted: np.ndarray
) -> pd.DataFrame:
    """The errors of the model, whose own linear predictor is `fitted`, and of the linear one.

    Screening, verdicts and smoothing are all found again in each fold.
    """
    folds = folds_of(spec)
    held = np.concatenate([test for _, test in folds])
    forecasts = np.hstack([_forecasts(spec, options, train, test) for train, test in folds])
    own = [fitted, _linear_forecast(spec, kept, spec.data, spec.index)]
    rows = []
    for inside, outside in zip(own, forecasts, strict=True):
        within = _errors(spec.outcome, spec.weights, inside)
        beyond = _errors(spec.outcome.take(held), spec.weights[held], outside)
        losses = spec.weights[held] * spec.outcome.family.deviance(spec.outcome.y[held], outside)
        rows.append(
            {name: within[name] for name in ("r_squared", "rmse")}
            | {f"cv_{name}": beyond[name] for name in ("r_squared", "rmse", "mae")}
            | {"worst_row": spec.data.rows[held[losses.argmax()]] + 1}
            | {"worst_share": losses.max() / max(losses.sum(), 1e-300)}
            | {"deviance": within["deviance"], "cv_deviance": beyond["deviance"]}
            | {"explained": within["explained"], "cv_explained": beyond["explained"]}
        )
    table = pd.DataFrame(rows)
    table.insert(0, "model", ["varying coefficients", "linear"])
    return table


def _errors(outcome: Outcome, weights: np.ndarray, eta: np.ndarray) -> dict[str, float]:
    """Mean errors, and the shares that are explained of a model with one mean or rate."""
    family, y, share = outcome.family, outcome.y, weights / weights.sum()
    errors, flat = y - family.mean(eta), np.full(len(y), share @ y)
    if outcome.offset is not None and family.link_name == "log":
        flat *= np.exp(outcome.offset) / (share @ np.exp(outcome.offset))
    deviance, square = share @ family.deviance(y, eta), share @ errors**2
    with np.errstate(divide="ignore", invalid="ignore"):  # Held-out rows may all be alike.
        return {
            "r_squared": 1 - square / (share @ (y - share @ y) ** 2),
            "rmse": np.sqrt(square),
            "mae": share @ np.abs(errors),
            "deviance": deviance,
            "explained": 1 - deviance / (share @ family.deviance(y, family.link(flat))),
        }


def _forecasts(
    spec: Specification, options: FitOptions, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """(2, len(test)) the linear predictors of this model and of the linear one."""
    part, new, index = spec.take(train), spec.data.take(test), spec.index[test]
    predictor = fit_predictor(part, options)
    ours = predictor.whole(new.X, index, new.roles)
    both = [ours, _linear_forecast(part, predictor.kept, new, index)]
    return np.array(
        [_with_own_levels(spec.take(test), eta) for eta in both] if is_within(spec) else both
    )


def is_within(spec: Specification) -> bool:
    """Whether a held-out cluster takes its absorbed levels with it, unseen by the fit."""
    if spec.absorbed is None or not isinstance(spec.variance, Clustered):
        return False
    clusters = spec.variance.codes
    return any(
        len(np.unique(codes * spec.variance.n_units + clusters)) == count
        for codes, count in zip(spec.absorbed.codes, spec.absorbed.n_levels, strict=True)
    )


def _with_own_levels(spec: Specification, eta: np.ndarray) -> np.ndarray:
    """A forecast with the absorbed effects fitted to the held-out rows: only its changes count."""
    shifted = replace(spec, outcome=replace(spec.outcome, offset=eta))
    return Regression(shifted, lambda _, factors: np.zeros((len(factors), 1))).eta


def _linear_forecast(
    spec: Specification, kept: np.ndarray, new: ModelData, index: np.ndarray
) -> np.ndarray:
    """Of the (generalised) linear model on the kept terms and the index, at the new rows."""
    data, first = spec.data, int(spec.data.intercept)
    columns = np.concatenate([spec.terms[term] for term in kept])[first:] - first
    origin = np.append(data.mean[columns], spec.index.mean()) * first

    def design(X: np.ndarray, along: np.ndarray) -> np.ndarray:
        centred = np.column_stack([X[:, columns], along * first]) - origin
        return np.column_stack([np.ones((len(X), first)), centred])

    own = design(data.X, spec.index)
    fit = Regression(spec, lambda rows, factors: own[rows] * factors[:, None])
    eta = design(new.X, index) @ fit.coefficients + fit.level(new.roles, new.n)
    return eta + new.roles["offset"].to_numpy(float) if "offset" in new.roles else eta
