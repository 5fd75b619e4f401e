"""Columns that add nothing to the ones before them: constant, duplicated or collinear."""

from collections.abc import Callable, Sequence
from hashlib import sha256

import numpy as np
from scipy.linalg import lapack, solve_triangular

# A column is collinear when the earlier ones leave less than this share of its variance.
TOLERANCE = 1e-11
_CLEAR = 1e-6  # A share that settles the matter on a few rows alone.
_SPREAD = 1e-9  # A spread of this share of a column's size is more than its mean's rounding.


def probe(X: np.ndarray, size: int) -> np.ndarray:
    """About `size` evenly spaced rows. What varies freely in them does so in all rows."""
    return X[:: max(1, len(X) // size)]


def extremes(values: np.ndarray) -> tuple[float, float]:
    """The least and the largest value, or NaN. On few values this is thrice as fast as `min`."""
    return values.item(values.argmin()), values.item(values.argmax())


def clearly_varies(values: np.ndarray) -> bool:
    """True only for finite values that are not constant. It takes two passes and no array."""
    low, high = extremes(values)
    return _SPREAD * max(high, -low) < high - low


def clearly_independent(mean: np.ndarray, covariance: np.ndarray) -> bool:
    """True only if no column is constant, duplicated or collinear, by one Cholesky factor."""
    factor, failed = lapack.dpotrf(covariance)
    roots, centres = factor.diagonal(), _SPREAD * mean
    clear = roots * roots > TOLERANCE * covariance.diagonal() + centres * centres
    return not failed and np.count_nonzero(clear) == len(clear)


def constant_columns(X: np.ndarray) -> np.ndarray:
    """Positions of the columns that vary by no more than rounding."""

    def flat(rows: np.ndarray) -> np.ndarray:
        low, high = rows.min(axis=0), rows.max(axis=0)
        return high - low <= 4 * np.finfo(float).eps * np.maximum(high, -low)

    suspects = np.flatnonzero(flat(probe(X, 32)))
    return np.array([j for j in suspects if flat(X[:, j])], dtype=int)


def duplicate_columns(X: np.ndarray, names: Sequence[str]) -> dict[int, str]:
    """The reason to leave out each column that equals an earlier one, in O(np)."""
    rows = probe(X, 32)
    keys = (rows * np.sqrt(np.arange(2, len(rows) + 2))[:, None]).sum(axis=0)
    first: dict[bytes, int] = {}
    reasons = {}
    ordered = np.sort(keys)
    for j in np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        original = first.setdefault(sha256(X[:, j] + 0.0).digest(), j)
        if original != j:
            reasons[j] = f"it duplicates {names[original]!r}"
    return reasons


def collinear_columns(
    X: np.ndarray, names: Sequence[str], scatter: Callable[[], np.ndarray], centred: bool
) -> dict[int, str]:
    """The reason to leave out each column that earlier ones determine.

    `scatter` gives the p × p products of all rows, and is called only when a few do not suffice.
    """
    size = 2 * X.shape[1] + 64
    if len(X) > 4 * size:
        rows = probe(X, size)
        rows = rows - rows.mean(axis=0) if centred else rows
        if _least_share(rows.T @ rows) > _CLEAR:
            return {}
    products = scatter()
    if _least_share(products) > TOLERANCE:
        return {}
    scale = np.sqrt(products.diagonal())
    correlation = products / scale / scale[:, None]
    factor = np.zeros_like(correlation)
    kept: list[int] = []
    reasons = {}
    for j in range(len(factor)):
        k = len(kept)
        column = correlation[j:, j] - factor[j:, :k] @ factor[j, :k]
        if column[0] > TOLERANCE:
            factor[j:, k] = column / np.sqrt(column[0])
            kept.append(j)
            continue
        slopes = np.abs(solve_triangular(factor[kept, :k], factor[j, :k], lower=True, trans="T"))
        causes = [repr(names[kept[i]]) for i in np.flatnonzero(slopes > 1e-5 * slopes.max())]
        reasons[j] = f"it is collinear with {', '.join(causes[:5])}{', …' * (len(causes) > 5)}"
    return reasons


def _least_share(products: np.ndarray) -> float:
    """The least share of a column's variance that the columns before it leave."""
    factor, failed = lapack.dpotrf(products)
    return 0.0 if failed else float((factor.diagonal() ** 2 / products.diagonal()).min())
