"""A variable's distribution, its scales from 0 to 1, and the knots of broken lines along it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...smoothing.scales import run_edges

# So many quantiles describe a distribution more finely than any curve along it can tell.
MAX_VALUES = 50_000


class Tally(NamedTuple):
    """A variable's distinct values in rising order, and the weight of each."""

    values: np.ndarray
    counts: np.ndarray


def tally(values: np.ndarray, weights: np.ndarray | None = None, most: int = MAX_VALUES) -> Tally:
    """Beyond `most` rows, that many evenly spaced quantiles stand for them."""
    if weights is None:
        ordered = np.sort(values)
    else:
        order = np.argsort(values)
        ordered, weights = values[order], weights[order]
    total = len(values) if weights is None else float(weights.sum())
    if len(values) > most:
        steps = np.linspace(0, total, most)
        picks = steps.astype(np.intp) if weights is None else weights.cumsum().searchsorted(steps)
        ordered, weights = ordered[picks.clip(0, len(values) - 1)], np.full(most, total / most)
    runs = run_edges(ordered)
    counts = np.diff(runs) * 1.0 if weights is None else np.add.reduceat(weights, runs[:-1])
    return Tally(ordered[runs[:-1]], counts)


@dataclass(frozen=True, eq=False)
class Scale:
    """An increasing map of a variable on to [0, 1], linear between its knots."""

    name: str
    knots: np.ndarray
    positions: np.ndarray
    span: float  # a bandwidth on [0, 1] times this is one in the scale's own units

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.knots, self.positions)


def scale_of(name: str, counted: Tally) -> Scale:
    """The "rank" scale, which is that of the mid-ranks, or the "raw" one."""
    values, counts = counted
    if name == "raw":
        return Scale(name, values[[0, -1]], np.arange(2.0), float(values[-1] - values[0]))
    middles = counts.cumsum() - counts / 2
    span = float(middles[-1] - middles[0])
    return Scale(name, values, (middles - middles[0]) / (span or 1.0), span / counts.sum())


def fit_rank_scale(values: np.ndarray, weights: np.ndarray | None = None) -> Scale:
    return scale_of("rank", tally(values, weights))


def spread_out(positions: np.ndarray, count: int) -> np.ndarray:
    """Which of the sorted positions lie nearest to `count` equal steps from 0 to 1."""
    if len(positions) <= count:
        return np.arange(len(positions))
    targets = np.linspace(0, 1, count)
    above = positions.searchsorted(targets).clip(1, len(positions) - 1)
    return np.unique(above - (targets - positions[above - 1] < positions[above] - targets))


def locate(values: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knot at or below each value, and the share of the way from there to the next."""
    place = np.interp(values, knots, np.arange(len(knots)))
    cell = place.astype(np.intp)
    return cell, place - cell


def steps(table: np.ndarray) -> np.ndarray:
    """How values at the knots change from each knot to the next, and by 0 after the last."""
    change = np.zeros_like(table)
    change[:-1] = table[1:] - table[:-1]
    return change


def interpolate(values: np.ndarray, knots: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The rows of `table`, one a knot, joined by lines. The ends are carried outwards."""
    cell, share = locate(values, knots)
    return table[cell] + share.reshape(-1, *[1] * (table.ndim - 1)) * steps(table)[cell]
