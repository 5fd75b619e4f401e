"""What a fit predicts with, in the data's units and on the link's scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.design import Roles
from ..engine.absorb import LevelEffects
from ..engine.terms.scales import Scale, interpolate
from ..threads import blocks

_END_SHARE = 0.1  # Of the index's range, over which a curve's slope at an end is taken.


class Coefficients(NamedTuple):
    """Every column's coefficient at the anchors, joined by lines. Columns count the intercept's."""

    scale: Scale
    anchors: np.ndarray
    values: np.ndarray  # (anchors, columns)
    trend: tuple[float, float] = (0.0, 0.0)  # the index's own slope below its range, and above

    def times(self, X: np.ndarray, index: np.ndarray) -> np.ndarray:
        first = self.values.shape[1] - X.shape[1]
        used = np.flatnonzero(self.values[:, first:].any(axis=0))
        table, eta = self.values[:, np.r_[:first, first + used]], np.empty(len(X))
        for rows in blocks(slice(0, len(X)), table.shape[1]):
            values = interpolate(self.scale(index[rows]), self.anchors, table)
            eta[rows] = values[:, :first].sum(axis=1)
            eta[rows] += np.einsum("ij,ij->i", values[:, first:], X[rows, used])
            beyond = index[rows] - index[rows].clip(*self.scale.knots[[0, -1]])
            eta[rows] += beyond * np.where(beyond < 0, *self.trend)
        return eta


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    curves: tuple[Coefficients, ...]  # whose mean is taken, as they may be on different scales
    bends: dict[int, tuple[np.ndarray, np.ndarray]]  # each column's knots, and its values there
    kept: np.ndarray  # the terms that were not screened out
    levels: LevelEffects | None = None  # the absorbed effects, which average zero

    def whole(self, X: np.ndarray, index: np.ndarray, roles: Roles) -> np.ndarray:
        """The linear predictor with the offset and the absorbed effects."""
        eta = self.link(X, index)
        if "offset" in roles:
            eta += roles["offset"].to_numpy(np.float64)
        if self.levels is not None:
            eta += self.levels.predict(roles, len(eta))
        return eta

    def lines(self, X: np.ndarray, index: np.ndarray) -> np.ndarray:
        """The sum of the coefficients times the columns."""
        return np.mean([each.times(X, index) for each in self.curves], axis=0)

    def link(self, X: np.ndarray, index: np.ndarray) -> np.ndarray:
        """The linear predictor, without any offset or absorbed effect."""
        eta = self.lines(X, index)
        first = self.curves[0].values.shape[1] - X.shape[1]
        for column, (knots, heights) in self.bends.items():
            eta += np.interp(X[:, column - first], knots, heights)
        return eta


def continued_trend(
    index: np.ndarray, level: np.ndarray, masses: np.ndarray
) -> tuple[float, float]:
    """The slopes with which the index's own effect, `level`, goes on below and above its range.

    Each is the gentler of the nearest line's slope and the curve's at that end, or 0 if their signs
    differ. So a straight line goes on, and a curve that has levelled off or turned stays as it is.
    """
    centred = index - np.average(index, weights=masses)
    if not centred.any():
        return 0.0, 0.0
    overall = (masses * centred) @ (level - level[0]) / (masses @ centred**2)
    reach = _END_SHARE * np.ptp(index)
    inner = np.interp([index[0] + reach, index[-1] - reach], index, level)
    ends = np.array([inner[0] - level[0], level[-1] - inner[1]]) / reach
    below, above = ends.clip(min(overall, 0.0), max(overall, 0.0)).tolist()
    return below, above


def mean_predictor(one: LinearPredictor, other: LinearPredictor) -> LinearPredictor:
    """The mean of two fits to the same rows."""
    bends = {}
    for column, (knots, _) in (one.bends | other.bends).items():
        heights = [fit.bends[column][1] for fit in (one, other) if column in fit.bends]
        bends[column] = knots, np.sum(heights, axis=0) / 2
    levels = one.levels
    if levels is not None and other.levels is not None:
        pairs = zip(levels.values, other.levels.values, strict=True)
        levels = replace(levels, values=tuple((a + b) / 2 for a, b in pairs))
    return LinearPredictor(one.curves + other.curves, bends, one.kept, levels)
