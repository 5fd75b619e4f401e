"""A bend: the part of a predictor's own effect that no straight line gives."""

from typing import NamedTuple

import numpy as np

from .curve import kernel
from .scales import Tally, interpolate, locate, scale_of, spread_out, tally

MAX_KNOTS = 32
MIN_VALUES = 3  # Through two values, every curve is a line.
_QUANTILES = 4096  # Enough to place and weigh the knots.
# The prior is the sum of two kernels. One is on the predictor's ranks, and finds detail where the
# rows are dense. The other is on its own scale, and follows a parabola out into the tails.
_BANDWIDTH = 0.5
# Up to three values are isolated if they lie twice as far from the median as any other, hold under
# 5% of the rows, and leave ten values. A normal sample of 30 has such a value once in 100 times.
_MOST_ISOLATED, _ISOLATION, _RARE, _LEAST_OTHERS = 3, 2.0, 0.05, 10


class BendBasis(NamedTuple):
    """Functions at the knots, joined by lines, and constant beyond the ends.

    They are multiplied by the root of their prior, which has unit variance over the rows. Where
    the knots are too few for the rank, the last functions are zero.
    """

    knots: np.ndarray
    functions: np.ndarray  # (knots, rank)

    def at(self, x: np.ndarray) -> np.ndarray:
        return interpolate(x, self.knots, self.functions)


def line_weights(counted: Tally) -> np.ndarray:
    """Each value's weight in the nearest straight line: its count, or 0 if it is isolated.

    One mistyped value would otherwise decide that line's slope, which is the reported effect.
    """
    values, counts = counted
    median = values[counts.cumsum().searchsorted(counts.sum() / 2)]
    distances, weights = np.abs(values - median), counts.copy()
    far = np.argsort(-distances, kind="stable")
    for k in range(1, min(_MOST_ISOLATED, len(values) - _LEAST_OTHERS) + 1):
        apart = distances[far[k - 1]] > _ISOLATION * distances[far[k]]
        if apart and counts[far[:k]].sum() < _RARE * counts.sum():
            weights[far[:k]] = 0.0
    return weights


def bend_basis(
    x: np.ndarray, weights: np.ndarray | None, rank: int, centred: bool = True
) -> BendBasis | None:
    """Functions of x that are orthogonal to 1 and to x, or None if x has too few values.

    For a model with no intercept, `centred=False` makes them vanish at 0 instead of on average.
    """
    counted = tally(x, weights, _QUANTILES)
    if len(counted.values) < MIN_VALUES:
        return None
    ranks, raw = (scale_of(name, counted)(counted.values) for name in ("rank", "raw"))
    chosen = spread_out((ranks + raw) / 2, MAX_KNOTS)
    knots, count = counted.values[chosen], len(chosen)

    # The mean products over the rows of the knots' hat functions.
    cell, share = locate(counted.values, knots)
    mass = counted.counts / counted.counts.sum()
    stay, both, move = (
        np.bincount(cell, mass * part, count)
        for part in ((1 - share) ** 2, share * (1 - share), share**2)
    )
    products = np.diag(stay + np.roll(move, 1)) + np.diag(both[:-1], 1) + np.diag(both[:-1], -1)

    curved = np.eye(count)
    if centred:
        curved -= products.sum(axis=0)
        line = curved @ raw[chosen]
    else:
        curved -= interpolate(np.zeros(1), knots, curved)
        line = curved @ knots
    weights, along = line_weights(counted), np.interp(counted.values, knots, line)
    pull = weights * (along - centred * np.average(along, weights=weights))
    at_knots = np.bincount(cell, pull * (1 - share), count)
    at_knots += np.roll(np.bincount(cell, pull * share, count), 1)
    curved -= np.outer(line, at_knots @ curved) / (at_knots @ line)
    prior = np.zeros((count, count))
    for positions in (ranks[chosen], raw[chosen]):
        distances = np.abs(positions[:, None] - positions) / _BANDWIDTH
        covariance = curved @ kernel("matern", distances) @ curved.T
        prior += covariance / max(np.vdot(covariance, products), 1e-12)

    lower = np.linalg.cholesky(products)
    variances, axes = np.linalg.eigh(lower.T @ prior @ lower)
    used = min(rank, count - 2)
    variances, axes = variances[::-1][:used].clip(1e-300), axes[:, ::-1][:, :used]
    functions = np.zeros((count, rank))
    functions[:, :used] = curved @ np.linalg.solve(lower.T, axes)
    functions[:, :used] *= np.sqrt(variances / variances.sum())
    return BendBasis(knots, functions)
