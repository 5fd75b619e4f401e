"""Cutting a response into slices of nearly equal size, by the rule of R's dr."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...smoothing.scales import count_ties, run_edges, sort_values

_REMAINDER = 2  # So few rows at the end join the slice before them.


class Slices(NamedTuple):
    """Slice h holds the rows `order[edges[h]:edges[h + 1]]`."""

    order: np.ndarray
    edges: np.ndarray

    @property
    def n_slices(self) -> int:
        return len(self.edges) - 1

    def labels(self) -> np.ndarray:
        """Each row's slice, counted from 0."""
        labels = np.empty(len(self.order), dtype=np.intp)
        labels[self.order] = np.repeat(np.arange(self.n_slices), np.diff(self.edges))
        return labels

    def sizes(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The rows in each slice, or their total weight."""
        if weights is None:
            return (self.edges[1:] - self.edges[:-1]).astype(float)
        return np.add.reduceat(weights[self.order], self.edges[:-1])


def distinct_values(y: np.ndarray) -> Slices:
    """One slice for each value of y."""
    order, ordered = sort_values(y)
    return Slices(order, run_edges(ordered))


def default_slice_count(p: int) -> int:
    return max(8, p + 3)


def slice_response(
    y: np.ndarray,
    n_slices: int,
    weights: np.ndarray | None = None,
    within: Slices | None = None,
) -> Slices:
    """About `n_slices` slices of y, of shape (n,) or (n, k), that never part equal values.

    Several responses are sliced in turn, each within the slices of those before it, into the k-th
    root of `n_slices` rounded up. With `within`, each of its slices is cut on its own.
    """
    columns = [y] if y.ndim == 1 else list(y.T)
    n_slices = min(n_slices, len(y) ** len(columns))  # That already gives each value its own.
    nearest = round(n_slices ** (1 / len(columns)))
    each = nearest + (nearest ** len(columns) < n_slices)
    for column in columns:
        within = (
            _cut(column, each, weights)
            if within is None
            else _refine(within, column, each, weights)
        )
    assert within is not None
    return within


def _refine(coarse: Slices, y: np.ndarray, n_slices: int, weights: np.ndarray | None) -> Slices:
    orders, edges = [], [coarse.edges[:1]]
    for start, stop in pairwise(coarse.edges):
        rows = coarse.order[start:stop]
        part = _cut(y[rows], n_slices, None if weights is None else weights[rows])
        orders.append(rows[part.order])
        edges.append(start + part.edges[1:])
    return Slices(np.concatenate(orders), np.concatenate(edges))


def _cut(y: np.ndarray, n_slices: int, weights: np.ndarray | None) -> Slices:
    order, ordered = sort_values(y)
    n = len(y)

    def end_of_tie(at: int) -> int:
        return int(ordered.searchsorted(ordered[at], "right"))

    distinct = n - count_ties(ordered)
    if distinct <= n_slices:  # Few values get a slice each.
        return Slices(order, run_edges(ordered))

    edges = [0]
    if weights is None and distinct == n:
        edges = [*range(0, n - _REMAINDER, n // n_slices), n]
    elif weights is None:
        while n - edges[-1] > _REMAINDER:
            edges.append(end_of_tie(min(edges[-1] + n // n_slices, n) - 1))
    else:
        below = np.concatenate([[0.0], weights[order].cumsum()])
        step = max(1.0, below[-1] // n_slices)
        while below[-1] - below[edges[-1]] > _REMAINDER:
            edges.append(end_of_tie(min(int(below.searchsorted(below[edges[-1]] + step)), n) - 1))
    if len(edges) > 2:
        return Slices(order, np.array([*edges[:-1], n]))

    # One tie has swallowed the first slice and the rest with it, so it is set apart instead.
    runs = run_edges(ordered)
    longest = Slices(order, runs).sizes(weights).argmax()
    return Slices(order, np.unique([0, runs[longest], runs[longest + 1], n]))
