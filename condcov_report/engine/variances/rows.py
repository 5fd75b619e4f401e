"""Passes over rows that are given as an array, or made one block at a time."""

from collections.abc import Callable

import numpy as np

from ...compiled import compiled
from ...data.moments import column_means, squares
from ...smoothing.scales import sort_values
from ...threads import blocks

# An (n, k) array, or a function from a slice of the rows to that part of it.
Rows = np.ndarray | Callable[[slice], np.ndarray]

_ODD_PART = 1e-6


def reader(values: Rows) -> Callable[[slice], np.ndarray]:
    """The function from a slice of rows to their (rows, k) values."""
    if callable(values):
        return values
    return values.reshape(len(values), -1).__getitem__


def width(values: Rows) -> int:
    return reader(values)(slice(0, 1)).shape[1]


def whole(values: Rows, n: int) -> np.ndarray:
    """All n rows as one array."""
    if not callable(values):
        return values.reshape(n, -1)
    held = np.empty((n, width(values)))
    for rows in blocks(slice(0, n), held.shape[1]):
        held[rows] = values(rows)
    return held


def group_sums(
    values: Rows, codes: np.ndarray, n_groups: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """(n_groups, k) the weighted sum of the rows that have each code, from 0 to n_groups − 1."""
    if not callable(values) and values.ndim == 1:
        return np.bincount(codes, values if weights is None else values * weights, n_groups)
    read, sums = reader(values), np.zeros((n_groups, width(values)))
    for rows in blocks(slice(0, len(codes)), sums.shape[1]):
        block = np.require(read(rows), float, ["C", "W"])
        factors = np.ones(len(block)) if weights is None else weights[rows].astype(float)
        _add_rows(block, codes[rows].astype(np.uintp), factors, sums)
    return sums


@compiled()
def _add_rows(block: np.ndarray, codes: np.ndarray, factors: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(block)):
        code, factor = codes[i], factors[i]
        for j in range(block.shape[1]):
            sums[code, j] += factor * block[i, j]


def content_order(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows in an order that their values decide: by the response, and then by the predictors.

    Ties are broken by a sum over standardised values, so neither the predictors' units nor their
    order has a say.
    """
    response = y.reshape(len(y), -1)
    order, ordered = sort_values(np.ascontiguousarray(response[:, 0]))
    if (ordered[1:] != ordered[:-1]).all():
        return order
    mean = column_means(X)
    sd = np.sqrt(squares(X, mean) / len(X))
    sd[sd == 0] = 1.0
    key = np.empty(len(X))
    for rows in blocks(slice(0, len(X)), X.shape[1]):
        z = (X[rows] - mean) / sd
        # The small odd part parts mirrored rows, and moves few others if a sign is reversed.
        key[rows] = np.einsum("ij,ij->i", z, z + _ODD_PART)
    # Rounding hides the last bits, which depend on the order in which the means were summed.
    order = sort_values(key.round(8))[0]
    for column in response.T[::-1]:
        order = order[sort_values(column[order])[0]]
    return order
