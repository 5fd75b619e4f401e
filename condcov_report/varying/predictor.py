"""What a fit predicts with, in the data's units and on the link's scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.design import Roles
from ..engine.absorb import LevelEffects
from ..engine.terms.scales import Scale, interpolate
from ..threads import blocks


class Coefficients(NamedTuple):
    """Every column's coefficient at the anchors, joined by lines. Columns count the intercept's."""

    scale: Scale
    anchors: np.ndarray
    values: np.ndarray  # (anchors, columns)

    def times(self, X: np.ndarray, index: np.ndarray) -> np.ndarray:
        first = self.values.shape[1] - X.shape[1]
        used = np.flatnonzero(self.values[:, first:].any(axis=0))
        table, eta = self.values[:, np.r_[:first, first + used]], np.empty(len(X))
        for rows in blocks(slice(0, len(X)), table.shape[1]):
            values = interpolate(self.scale(index[rows]), self.anchors, table)
            eta[rows] = values[:, :first].sum(axis=1)
            eta[rows] += np.einsum("ij,ij->i", values[:, first:], X[rows, used])
        return eta


@dataclass(frozen=True, eq=False)
class Predictor:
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

    def link(self, X: np.ndarray, index: np.ndarray) -> np.ndarray:
        """The linear predictor, without any offset or absorbed effect."""
        eta = np.mean([each.times(X, index) for each in self.curves], axis=0)
        first = self.curves[0].values.shape[1] - X.shape[1]
        for column, (knots, heights) in self.bends.items():
            eta += np.interp(X[:, column - first], knots, heights)
        return eta


def mean_predictor(one: Predictor, other: Predictor) -> Predictor:
    """The mean of two fits to the same rows."""
    bends = {}
    for column, (knots, _) in (one.bends | other.bends).items():
        heights = [fit.bends[column][1] for fit in (one, other) if column in fit.bends]
        bends[column] = knots, np.sum(heights, axis=0) / 2
    levels = one.levels
    if levels is not None and other.levels is not None:
        pairs = zip(levels.values, other.levels.values, strict=True)
        levels = replace(levels, values=tuple((a + b) / 2 for a, b in pairs))
    return Predictor(one.curves + other.curves, bends, one.kept, levels)
