"""Intervals for the mean, and for a new response, at new rows."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..base import wald_table
from ..data.design import Roles
from ..engine.prediction import Noise, noise_of
from .cells import row_blocks
from .combinations import linear_part

if TYPE_CHECKING:
    from .fitting import Fit


def noise_about(fit: Fit) -> Noise:
    spec, leverage = fit.specification, fit.selected.leverage
    if spec.variance.repeats is not None:
        leverage = leverage / spec.variance.repeats
    return noise_of(spec.outcome, fit.linear, leverage, spec.weights, [spec.index])


def prediction_table(
    fit: Fit, noise: Noise, X: np.ndarray, index: np.ndarray, roles: Roles, conf_level: float
) -> pd.DataFrame:
    """The estimate, its confidence interval and the prediction limits, on the response's scale."""
    family, curves = fit.specification.outcome.family, fit.selected.curves
    eta, variance = fit.predictor.whole(X, index, roles), _level_variance(fit, roles, len(X))
    order = np.argsort(index)  # So that a block of rows spans few of the curves' pieces.
    for block in row_blocks(slice(0, len(X)), curves.errors.shape[2]):
        rows = order[block]
        variance[rows] += _link_variance(fit, X[rows], index[rows])
    mean = wald_table(eta, np.sqrt(variance), conf_level, curves.residual_df)
    low, high = noise.limits(eta, np.sqrt(variance), [index], conf_level)
    ends = {name: family.mean(mean[name]) for name in ("estimate", "conf_low", "conf_high")}
    return pd.DataFrame(ends | {"pred_low": low, "pred_high": high})


def _link_variance(fit: Fit, X: np.ndarray, index: np.ndarray) -> np.ndarray:
    """The selected model's variance, plus its squared distance from the averaged one."""
    link, errors, _ = linear_part(fit, X, index)
    for place, bend in fit.selected.bends.items():
        heights, bend_errors = bend.at(X[:, place - fit.specification.data.intercept])
        link, errors = link + heights, errors + bend_errors
    return np.einsum("ij,ij->i", errors, errors) + (fit.predictor.link(X, index) - link) ** 2


def _level_variance(fit: Fit, roles: Roles, n: int) -> np.ndarray:
    """Of the absorbed effects: a known level's sampling variance, or for a new one their spread."""
    spec, levels, total = fit.specification, fit.predictor.levels, np.zeros(n)
    if levels is None:
        return total
    family, factors = spec.outcome.family, levels.factors
    working = spec.weights * family.working(spec.outcome.y, fit.linear)[1]
    for codes, effects, at in zip(
        factors.codes, levels.values, factors.positions(roles, n), strict=True
    ):
        known = fit.selected.dispersion / np.bincount(codes, working)
        total += np.append(known, effects.var())[at]
    return total
