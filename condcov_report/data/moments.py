"""Passes over X in cache-sized blocks, so that no centred copy of X is made."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dgemv

from ..threads import blocks, map_tasks, split_rows, sum_blocks, total

_SMALL = 2**14  # So few values take less time than dividing them into tasks and blocks.
_ONES = np.ones(_SMALL)


def centred(X: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """X − centre, for a block of rows."""
    # numpy broadcasts along short rows at half the speed at which it repeats and subtracts.
    block = centre[None].repeat(len(X), axis=0)
    return np.subtract(X, block, out=block)


def column_means(X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Shape (p,). Not finite wherever a column holds a value that is not."""
    if weights is None and 0 < X.size <= _SMALL:
        return dgemv(1.0, X.T, _ONES[: len(X)]) / len(X)  # Unlike numpy, it warns of nothing.
    tasks = split_rows(*X.shape)
    ones = np.ones(len(X) // len(tasks) + 1)

    def work(rows: slice) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            return (ones[: rows.stop - rows.start] if weights is None else weights[rows]) @ X[rows]

    with np.errstate(invalid="ignore", over="ignore"):
        return total(map_tasks(work, tasks)) / (len(X) if weights is None else weights.sum())


def scatter(X: np.ndarray, centre: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Σ w (x − centre)(x − centre)ᵀ: shape (p, p)."""

    def work(rows: slice) -> np.ndarray:
        block = centred(X[rows], centre)
        if weights is not None:
            block *= np.sqrt(weights[rows])[:, None]
        return block.T.dot(block)

    return work(slice(None)) if X.size <= _SMALL else sum_blocks(work, *X.shape)


def squares(X: np.ndarray, centre: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The diagonal of `scatter`: shape (p,)."""

    def work(rows: slice) -> np.ndarray:
        block = centred(X[rows], centre)
        block *= block
        return (np.ones(len(block)) if weights is None else weights[rows]) @ block

    return sum_blocks(work, *X.shape)


def project(X: np.ndarray, centre: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(X − centre) @ directions.T: shape (n, d)."""
    return _filled(
        (len(X), len(directions)), X.shape[1], lambda at: centred(X[at], centre) @ directions.T
    )


def row_major(X: np.ndarray) -> np.ndarray:
    """X as C-ordered doubles: itself where it is that already."""
    if X.dtype == np.float64 and X.flags.c_contiguous:
        return X
    return _filled(X.shape, X.shape[1], X.__getitem__)


def side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    """Columns as a C-ordered matrix of doubles, transposed within the cache."""
    shape = len(columns[0]), len(columns)
    return _filled(shape, shape[1] // 2, lambda at: np.array([c[at] for c in columns]).T)


def _filled(shape: tuple[int, ...], width: int, block: Callable[[slice], np.ndarray]) -> np.ndarray:
    """An array of `block(rows)` for each block of rows, where a row's work reads `width` values."""
    result = np.empty(shape)

    def fill(task: slice) -> None:
        for rows in blocks(task, width):
            result[rows] = block(rows)

    map_tasks(fill, split_rows(shape[0], width))
    return result
