"""Linear combinations of a fit's estimates, with the errors that intervals and bands need."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..base import tube_quantile, wald_table
from .curves import StructureFit
from .expansion import LINE
from .inputs import ZERO, Specification
from .unselected import Unselected

if TYPE_CHECKING:
    from .fitting import Fit

BAND_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high", "band_low", "band_high"]
_GRID_POINTS = 50  # About two for each turn that a curve can make, and enough to draw it.


class Combination(NamedTuple):
    """Estimates, a root of their covariance, and their degrees of freedom."""

    values: np.ndarray  # (m,)
    errors: np.ndarray  # (m, r)
    df: np.ndarray  # (m,)

    def table(self, conf_level: float) -> pd.DataFrame:
        errors = np.linalg.norm(self.errors, axis=1)
        errors[errors == 0] = np.nan  # What a verdict set to zero was not estimated.
        return pd.DataFrame(wald_table(self.values, errors, conf_level, self.df))

    def doubted(self, rival: np.ndarray) -> Combination:
        """The same estimates, with their distance from `rival` values as one more error."""
        return self._replace(errors=np.column_stack([self.errors, rival - self.values]))

    def banded(self, whole: Combination, conf_level: float) -> pd.DataFrame:
        """The table of some points of a curve, with the band that holds the `whole` of it."""
        sizes = np.linalg.norm(whole.errors, axis=1, keepdims=True)
        on_sphere = whole.errors / np.where(sizes > 0, sizes, 1.0)
        length = np.linalg.norm(np.diff(on_sphere, axis=0), axis=1).sum(keepdims=True)
        table = self.table(conf_level)
        reach = tube_quantile(length, float(np.median(whole.df)), conf_level) * table["std_error"]
        reach = np.maximum(reach, table["conf_high"] - self.values)
        return table.assign(band_low=self.values - reach, band_high=self.values + reach)


def concatenated(parts: list[Combination]) -> Combination:
    """The estimates one after another, with their standard errors but not their covariances."""
    values, errors, df = zip(*parts, strict=True)
    sizes = np.concatenate([np.linalg.norm(each, axis=1, keepdims=True) for each in errors])
    return Combination(np.concatenate(values), sizes, np.concatenate(df))


def selected_coefficient(
    fit: StructureFit, place: int, index: np.ndarray, weights: np.ndarray | None = None
) -> Combination:
    """A column's coefficient at values of the index, or the sums of them with `weights`."""
    curves = fit.curves
    values = curves.at(index, curves.values[:, place])
    errors = curves.errors_at(index, [place])[:, 0]
    if weights is not None:
        values, errors = weights @ values, weights @ errors
    return Combination(values, errors, np.full(len(values), curves.df(place)))


def unselected_coefficient(
    fit: Unselected, place: int, index: np.ndarray, weights: np.ndarray | None = None
) -> Combination:
    """The same from a fit that selects nothing."""
    contrasts = fit.expansion.coefficient(place, index)
    return _combined(fit, contrasts if weights is None else weights @ contrasts)


def unselected_coefficients(
    fit: Unselected, places: np.ndarray, index: np.ndarray | None
) -> Combination:
    """Several columns' coefficients at values of the index, or with None their averages."""
    expansion = fit.expansion
    if index is not None:
        return _combined(fit, np.vstack([expansion.coefficient(j, index) for j in places]))
    lines = (expansion.places[expansion.source] == places[:, None]) & (expansion.part == LINE)
    return _combined(fit, lines / expansion.scales[expansion.source])


def _combined(fit: Unselected, contrasts: np.ndarray) -> Combination:
    regression = fit.regression
    values, errors = contrasts @ regression.coefficients, contrasts @ regression.errors
    return Combination(values, errors, regression.df(contrasts))


def own_effect(spec: Specification, fit: StructureFit, place: int, x: np.ndarray) -> Combination:
    """A bent column's line and bend at its values x. The line is averaged along the index."""
    shares = (np.arange(_GRID_POINTS) + 0.5) / _GRID_POINTS
    everywhere = np.quantile(spec.index, shares, weights=spec.weights, method="inverted_cdf")
    line = selected_coefficient(fit, place, everywhere, np.full((1, len(shares)), 1 / len(shares)))
    run = x - np.average(spec.data.X[:, place - spec.data.intercept], weights=spec.weights)
    heights, errors = fit.bends[place].at(x)
    errors = errors + run[:, None] * line.errors
    return Combination(heights + run * line.values, errors, line.df.repeat(len(x)))


def linear_part(fit: Fit, X: np.ndarray, index: np.ndarray) -> Combination:
    """The selected model's sum of coefficients times columns, at the rows of X."""
    spec, curves = fit.specification, fit.selected.curves
    kept = np.flatnonzero(fit.verdicts != ZERO)
    used = np.sort(np.concatenate([np.empty(0, int), *(spec.terms[term] for term in kept)]))
    design = np.column_stack([np.ones((len(X), int(spec.data.intercept))), X])[:, used]
    values = np.einsum("ij,ij->i", design, curves.at(index, curves.values[:, used]))
    errors = curves.errors_of(design, index, used)
    return Combination(values, errors, np.full(len(X), curves.residual_df))


def averaged_level(fit: Fit, row: np.ndarray, index: np.ndarray) -> np.ndarray:
    """That sum at one row of X along the index, in the average over the structures."""
    within = index.clip(*fit.selected.curves.scale.knots[[0, -1]])
    return fit.predictor.lines(np.broadcast_to(row, (len(index), len(row))), within)


def grid(values: np.ndarray) -> np.ndarray:
    """A variable's own values if they are few, and otherwise its quantiles and equal steps."""
    distinct, steps = np.unique(values), np.linspace(0, 1, _GRID_POINTS)
    if len(distinct) <= 2 * _GRID_POINTS:
        return distinct
    return np.union1d(np.quantile(values, steps), np.interp(steps, [0, 1], distinct[[0, -1]]))


def stacked(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """These columns of the tables, one below another. The first is "term"."""
    if parts:
        return pd.concat(parts, ignore_index=True)[columns]
    return pd.DataFrame(np.empty((0, len(columns))), columns=columns).astype({"term": str})
