"""The bandwidth h: from theory, or by cross-validation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..engine.variances.base import Folds
from ..engine.variances.rows import group_sums
from ..smoothing.scales import run_edges
from ..smoothing.smoother import Smoothed, Smoother, cell_means

# Σ̂ averages over rows, which removes noise but not bias: it wants less smoothing than the curves.
UNDERSMOOTHING = 0.75
_EXACT_ROWS = 256  # Up to here, the search sees every distinct response.
_CELLS_A_BANDWIDTH = 6


def theory_bandwidth(n: float, smoothness: float) -> float:
    """The bandwidth of the paper's Theorem 1, for a response of unit scale."""
    if smoothness >= 2:
        return n**-0.25
    return float((np.log(n) ** 2 / n) ** (1 / (smoothness + 2)))


def candidates(n: float) -> np.ndarray:
    """The bandwidths that cross-validation compares, for a response of unit scale."""
    return n**-0.25 / 1.4 ** np.arange(6)


def cv_losses(
    X: np.ndarray,
    centre: np.ndarray,
    whitener: np.ndarray,
    smoother: Smoother,
    widths: np.ndarray,
    folds: Folds | None = None,
) -> np.ndarray:
    """The mean squared held-out error of the whitened columns, at each half-width.

    One row is held out at a time, or each of the `folds`. `whitener` is a (p, p) matrix, or a (p,)
    vector that only scales. The rows are pooled into cells far narrower than any window, so X is
    read once, whatever the number of widths.
    """
    n, p = smoother.size, X.shape[1]
    edges = _cell_edges(smoother, widths.min())
    starts = smoother.positions[edges[:-1]]
    places = starts + (smoother.positions[edges[1:] - 1] - starts) / 2
    cells = partial(Smoother, places, np.arange(len(places)), 0.0, smoother.kernel, smoother.linear)
    counts, means = _pooled(X, centre, smoother, edges, folds)
    means = means @ whitener if whitener.ndim == 2 else means * whitener
    # The whitened rows' squares sum to (n − 1)p. This is what the cells' means leave of them.
    within = (n - 1) * p - np.vdot(counts, np.vecdot(means, means))
    if folds is not None:
        return (_fold_losses(cells, counts, means, widths) + within) / (n * p)
    units = smoother.units
    if len(units):
        units = np.add.reduceat(units * smoother.counts, edges[:-1]) / counts[0]
    others = (counts[0] - (units if len(units) else 1)).clip(min=0)
    shares = within * others / max(others.sum(), 1)

    def loss(block: Smoothed) -> float:
        between, grown = np.vecdot(block.values, block.values), 1 + block.own_weight
        return (between + between * block.noise) @ counts[0] + (grown * grown) @ shares

    smoothed = cells(counts=counts[0], units=units).at_widths(means[0], widths, residual=True)
    return np.array([loss(block) for block in smoothed]) / (n * p)


def _cell_edges(smoother: Smoother, least_width: float) -> np.ndarray:
    positions = smoother.positions
    if smoother.size <= _EXACT_ROWS:
        return run_edges(positions)
    # Symmetric about the middle, so that a decreasing map of the response gives the same cells.
    middle, step = (positions[0] + positions[-1]) / 2, least_width / _CELLS_A_BANDWIDTH
    cuts = (np.arange((positions[-1] - middle) // step + 1) + 0.5) * step
    inner = positions.searchsorted(np.concatenate([middle - cuts[::-1], middle + cuts]))
    edges = np.concatenate([[0], inner, [len(positions)]])
    return edges[run_edges(edges)[:-1]]


def _pooled(
    X: np.ndarray, centre: np.ndarray, smoother: Smoother, edges: np.ndarray, folds: Folds | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's weight in each cell, and its mean there: (folds, cells) and (folds, cells, p)."""
    sizes = edges[1:] - edges[:-1]
    if folds is None and smoother.weights is None:
        return sizes[None].astype(float), cell_means(X, centre, smoother.order, edges)[None]
    codes, shape = np.empty(len(X), dtype=int), (len(folds or [None]), len(sizes))
    codes[smoother.order] = np.repeat(np.arange(len(sizes)), sizes)
    for fold, (_, held_out) in enumerate(folds or []):
        codes[held_out] += fold * len(sizes)
    counts = np.bincount(codes, smoother.weights, shape[0] * shape[1]).astype(float)
    sums = group_sums(lambda rows: X[rows] - centre, codes, len(counts), smoother.weights)
    means = sums / np.where(counts > 0, counts, 1.0)[:, None]
    return counts.reshape(shape), means.reshape(*shape, -1)


def _fold_losses(
    cells: Callable[..., Smoother], counts: np.ndarray, means: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    losses = np.zeros(len(widths))
    for fold in range(len(counts)):
        others = counts * (np.arange(len(counts)) != fold)[:, None]
        mass = others.sum(axis=0)
        known = np.einsum("fi,fij->ij", others, means) / np.where(mass > 0, mass, 1.0)[:, None]
        trained = cells(counts=mass, units=np.zeros(len(mass)))
        for j, block in enumerate(trained.at_widths(known, widths, residual=False)):
            errors = means[fold] - block.values
            losses[j] += counts[fold] @ np.einsum("ij,ij->i", errors, errors)
    return losses
