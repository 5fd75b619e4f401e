"""The rows of a sparse fit: standardised, sorted, dealt into folds, and condensed if many.

A row of weight w stands for w units in a line. Folds and half-samples are dealt out by units, so
weights give exactly the fit to repeated rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ...data.moments import column_means, squares
from ...engine.variances.base import FOLDS
from ...multi_index.sample import evenly_spaced
from ...smoothing.scales import rank_cosines, run_edges, sort_values
from ...threads import map_tasks

HALF_SAMPLES = 50  # They give a frequency of selection to within about 0.07.
MOST_SHUFFLED = 4000  # By then a permutation test's null distribution no longer depends on n.
_CELLS = 200  # Beyond that size, half-samples are made of these many cells. A multiple of FOLDS.
_MOST_CONDENSED = 100  # With more columns, the cells' Gram matrices cost more than they save.

Whitening = list[tuple[slice, np.ndarray]]


class FoldedRows(NamedTuple):
    """Real rows, or a few that have the same moments in every fold and half-sample."""

    Z: np.ndarray  # (m, p) predictors with mean 0 and variance 1
    basis: np.ndarray  # (m, K) orthonormal centred functions of the response
    mass: np.ndarray  # (m,) the rows' weights
    training: np.ndarray  # (FOLDS + 1, m) their weights in all the data, and without each fold
    halves: np.ndarray  # (HALF_SAMPLES, m) their weights in each half-sample


@dataclass
class Shuffler:
    """Rows of predictors, and functions of a response that has nothing to do with them."""

    Z: np.ndarray
    functions: np.ndarray  # a row for each of Z's, or for each of the whole data's
    to_basis: np.ndarray
    below: np.ndarray | None  # the weights, summed up to each row
    permutes: bool

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` sets of the functions: shape (count, rows of Z, functions)."""
        n, size = len(self.functions), (count, len(self.Z))
        if self.permutes:
            rows = np.array([rng.permutation(n) for _ in range(count)])
        elif self.below is None:
            rows = (rng.random(size) * n).astype(int)
        else:
            rows = self.below.searchsorted(rng.random(size) * self.below[-1], "right")
        return self.functions.take(rows, axis=0)


def whiten_terms(
    Z: np.ndarray, edges: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, Whitening]:
    """Centre and scale Z in place, and whiten each term, so that a factor's baseline is moot."""
    mass = np.ones(len(Z)) if weights is None else weights
    mean = column_means(Z, weights)
    scales = np.sqrt(squares(Z, mean, weights) / mass.sum())
    Z -= mean
    Z /= scales
    blocks = []
    for start in np.flatnonzero(np.diff(edges) > 1):
        term = slice(edges[start], edges[start + 1])
        values, vectors = np.linalg.eigh(Z[:, term].T * mass @ Z[:, term] / mass.sum())
        whitening = vectors * np.where(values > 1e-10, values, np.inf) ** -0.5 @ vectors.T
        Z[:, term] = Z[:, term] @ whitening
        blocks.append((term, whitening))
    # Whitening leaves a rotation open, which the test would see. The rows' lengths settle it.
    lengths = mass * np.einsum("ij,ij->i", Z, Z) if blocks else mass
    for term, whitening in blocks:
        rotation = np.linalg.eigh(Z[:, term].T * lengths @ Z[:, term])[1]
        Z[:, term] = Z[:, term] @ rotation
        whitening @= rotation
    return scales, blocks


def arrange(
    Z: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    categorical: bool,
    rng: np.random.Generator,
) -> tuple[FoldedRows, Shuffler, np.ndarray]:
    """The rows of a standardised Z, their shuffler, and each basis function's weight in tests."""
    order = _order(Z, y, weights, categorical)
    weights = None if weights is None else weights[order]
    mass = np.ones(len(y)) if weights is None else weights
    size = mass.sum()
    functions, importance = _response_functions(y[order], mass, categorical)
    units = round(size) if size <= MOST_SHUFFLED else _CELLS
    halves = rng.permuted(np.tile(np.arange(units) < units // 2, (HALF_SAMPLES, 1)), axis=1)
    training = np.arange(FOLDS) != np.arange(-1, FOLDS)[:, None]
    sampled = evenly_spaced(np.arange(len(y)), weights, min(round(size), MOST_SHUFFLED))
    shuffled, permutes = Z[order[sampled]], size <= MOST_SHUFFLED
    shuffled -= shuffled.mean(axis=0)
    source = functions[sampled] if permutes else functions

    p, width = Z.shape[1], Z.shape[1] + functions.shape[1]
    if not permutes and p <= _MOST_CONDENSED and len(y) > _CELLS * width:
        rows, mass = _condensed(Z, order, functions, weights)
        Z, functions, cell = rows[:, :p].copy(), rows[:, p:], np.arange(len(rows)) // width
        subsets = training[:, cell % FOLDS] * mass, halves[:, cell] * mass
    else:
        Z, subsets = Z[order], (_dealt(training, weights, len(y)), _dealt(halves, weights, len(y)))

    triangle = np.linalg.qr(functions * np.sqrt(mass)[:, None]).R
    # On few values, two functions may coincide.
    distinct = np.abs(triangle.diagonal()) > 1e-6 * np.sqrt(size)
    triangle = np.linalg.qr(triangle[:, distinct]).R
    to_basis = np.eye(len(distinct))[:, distinct] @ np.linalg.inv(triangle)
    return (
        FoldedRows(Z, functions @ to_basis, mass, *subsets),
        Shuffler(
            shuffled,
            source,
            to_basis,
            None if weights is None else weights.cumsum(),
            bool(permutes),
        ),
        importance[distinct],
    )


def _order(
    Z: np.ndarray, y: np.ndarray, weights: np.ndarray | None, categorical: bool
) -> np.ndarray:
    """An order along y that row order, column order, units and classes' names do not touch."""
    order, ordered = sort_values(y)
    if not categorical and (ordered[1:] > ordered[:-1]).all():
        return order
    lengths = np.einsum("ij,ij->i", Z, Z)
    if categorical:
        codes = y.astype(int)
        y = np.bincount(codes, lengths if weights is None else lengths * weights)[codes]
    order = sort_values(lengths.round(6))[0]
    return order[sort_values(y[order])[0]]


def _response_functions(
    y: np.ndarray, mass: np.ndarray, categorical: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Centred functions of the sorted y, shape (n, K), and the weight of each in the test.

    For numbers they are the normal scores and cosines of the rank, the smooth ones weighted most.
    """
    edges, size = run_edges(y), mass.sum()
    if categorical:
        functions = (y == np.unique(y)[1:, None]).astype(float)
        importance: np.ndarray = np.ones(len(functions))
    else:
        below = np.append(0.0, mass.cumsum())[edges]
        rank = np.repeat((below[:-1] + below[1:]) / (2 * size), np.diff(edges))
        count = min(int(np.clip(round(size ** (1 / 3)), 2, 10)), len(edges) - 2)
        functions, importance = rank_cosines(rank, count).T, np.arange(1, count + 1) ** -0.5
        functions[0] = ndtri(rank)
    functions -= (functions @ mass / size)[:, None]
    return np.ascontiguousarray(functions.T), importance


def _dealt(chosen: np.ndarray, weights: np.ndarray | None, n: int) -> np.ndarray:
    """Each row's weight in each subset, where (subsets, units) `chosen` repeats along the line."""
    period = chosen.shape[1]
    if weights is None:
        return np.tile(chosen, n // period + 1)[:, :n]
    rounds, place = np.divmod(np.append(0.0, weights.cumsum()), period)
    unit, below = place.astype(int), chosen.cumsum(axis=1)
    reached = rounds * below[:, -1:] + below[:, unit] - chosen[:, unit] * (unit + 1 - place)
    return np.diff(reached).clip(min=0.0)


def _condensed(
    Z: np.ndarray, order: np.ndarray, functions: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each cell in turn, as many rows as columns with the cell's moments; and their weights."""
    if weights is not None:
        # Every cell has a unit of each full round. What is left of a row covers a run of cells.
        rounds, left = np.divmod(weights, _CELLS)
        start = (weights.cumsum() - weights) % _CELLS
        first = start.astype(np.int16)
        last = np.where(rounds, first + _CELLS, start + left).astype(np.int16)

    def root(cell: int) -> tuple[np.ndarray, float]:
        if weights is None:
            block = np.hstack([Z.take(order[cell::_CELLS], axis=0), functions[cell::_CELLS]])
            size = float(len(block))
        else:
            rows = np.flatnonzero((first <= cell) & (cell <= last) | (cell + _CELLS <= last))
            mass, low, high = rounds[rows], start[rows], start[rows] + left[rows]
            for at in (cell, cell + _CELLS):
                mass += (np.minimum(high, at + 1) - np.maximum(low, at)).clip(min=0.0)
            size = mass.sum()
            block = np.hstack([Z.take(order[rows], axis=0), functions.take(rows, axis=0)])
            block *= np.sqrt(mass[:, None])
        values, vectors = np.linalg.eigh(block.T @ block / size)
        return (vectors * np.sqrt(values.clip(min=0.0) * len(values))).T, size / len(values)

    roots, masses = zip(*map_tasks(root, range(_CELLS)), strict=True)
    return np.vstack(roots), np.repeat(masses, len(roots[0]))
