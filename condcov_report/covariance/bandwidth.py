"""The bandwidth h: from theory, or by cross-validation."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.moments import centred
from ..engine.variances.base import Folds
from ..engine.variances.rows import group_sums
from ..smoothing.scales import count_ties, run_edges
from ..smoothing.smoother import GuideLine, Smoother

# Σ̂ averages over rows, which removes noise but not bias: it wants less smoothing than the curves.
UNDERSMOOTHING = 0.75
_EXACT_ROWS = 256  # Up to here, the search sees every distinct response.
_CELLS_A_BANDWIDTH = 6  # Across the narrowest bandwidth, so that pooling hardly blurs it.
_SHRINKING = 1.4 ** np.arange(6)


class PooledRows(NamedTuple):
    """A smoother's rows, pooled into cells so narrow that they can stand in for the rows."""

    smoother: Smoother
    edges: np.ndarray  # (cells + 1,) among the sorted rows
    counts: np.ndarray  # (folds × cells,) each fold's weight in each cell
    sums: np.ndarray  # (folds × cells, p) of X − centre
    folds: int  # With 1, a row is held out at a time.
    trend: GuideLine | None = None  # where the same pass gave it


def theory_bandwidth(n: float, smoothness: float) -> float:
    """The bandwidth of the paper's Theorem 1, for a response of unit scale."""
    if smoothness >= 2:
        return n**-0.25
    return float((np.log(n) ** 2 / n) ** (1 / (smoothness + 2)))


def candidates(n: float) -> np.ndarray:
    """The bandwidths that cross-validation compares, for a response of unit scale."""
    return n**-0.25 / _SHRINKING


def pool_cells(
    X: np.ndarray,
    centre: np.ndarray,
    smoother: Smoother,
    least_width: float,
    folds: Folds | None = None,
) -> PooledRows:
    """PooledRows far narrower than any window, so that X is read once for all the widths tried."""
    edges = _cell_edges(smoother, least_width)
    sizes = edges[1:] - edges[:-1]
    if folds is None and not len(smoother.counts):
        sums, trend = smoother.pool(X, centre, edges)
        return PooledRows(smoother, edges, sizes.astype(float), sums, 1, trend)
    codes, count = np.empty(len(X), dtype=int), len(folds or [None])
    codes[smoother.order] = np.repeat(np.arange(len(sizes)), sizes)
    for fold, (_, held_out) in enumerate(folds or []):
        codes[held_out] += fold * len(sizes)
    counts = np.bincount(codes, smoother.weights, count * len(sizes)).astype(float)
    sums = group_sums(lambda rows: centred(X[rows], centre), codes, len(counts), smoother.weights)
    return PooledRows(smoother, edges, counts, sums, count)


def cv_losses(cells: PooledRows, whitener: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The mean squared held-out error of the whitened columns, at each half-width.

    `whitener` is a (p, p) matrix, or a (p,) vector that only scales.
    """
    smoother, edges, counts, sums, folds, _ = cells
    n, p, positions = smoother.size, sums.shape[1], smoother.positions
    places = (positions.take(edges[:-1]) + positions.take(edges[1:] - 1)) * 0.5
    pooled = partial(
        Smoother, places, np.arange(len(places)), 0.0, smoother.kernel, smoother.linear
    )
    sums = sums.dot(whitener) if whitener.ndim == 2 else sums * whitener
    means = _means(sums, counts) if folds > 1 else sums / counts[:, None]
    # The whitened rows' squares sum to (n − 1)p. This is what the cells' means leave of them.
    within = (n - 1) * p - float(np.vdot(sums, means))
    if folds > 1:
        by_fold = counts.reshape(folds, -1), sums.reshape(folds, -1, p)
        return (_fold_losses(pooled, *by_fold, widths) + within) / (n * p)
    units, others, left = smoother.units, counts - 1.0, n - len(counts)
    if len(units):
        units = np.add.reduceat(units * smoother.counts, edges[:-1]) / counts
        others = np.maximum(counts - units, 0.0)
        left = others.sum()
    # A row's distance from its cell's mean grows by its weight in the smooth of the cell's others.
    spreads = others * (within / max(left, 1.0))
    return pooled(counts=counts, units=units).losses(means, widths, means, counts, spreads) / (
        n * p
    )


def _means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Zero in an empty cell."""
    return sums / np.where(counts > 0, counts, 1.0)[:, None]


def _cell_edges(smoother: Smoother, least_width: float) -> np.ndarray:
    positions = smoother.positions
    if smoother.size <= _EXACT_ROWS:
        return run_edges(positions)
    # Symmetric about the middle, so that a decreasing map of the response gives the same cells.
    first, last = positions.item(0), positions.item(-1)
    middle, step = (first + last) / 2, least_width / _CELLS_A_BANDWIDTH
    reach = (last - middle + step / 2) // step + 0.5
    edges = positions.searchsorted(middle + np.arange(-reach, reach + 1) * step)
    edges[0], edges[-1] = 0, len(positions)
    return np.unique(edges) if count_ties(edges) else edges


def _fold_losses(
    pooled: Callable[..., Smoother], counts: np.ndarray, sums: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    losses, zeros = np.zeros(len(widths)), np.zeros(counts.shape[1])
    for fold, held_out in enumerate(counts):
        mass, known = (np.delete(values, fold, 0).sum(axis=0) for values in (counts, sums))
        trained, targets = pooled(counts=mass, units=zeros), _means(sums[fold], held_out)
        losses += trained.losses(_means(known, mass), widths, targets, held_out, zeros)
    return losses
