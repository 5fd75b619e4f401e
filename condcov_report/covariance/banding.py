"""Banded and tapered estimates in O(npm), and the choice of the band m."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..data.model_data import MAX_DENSE
from ..errors import InputError
from ..threads import map_tasks

# A p × p statistic of some columns of X, given their means.
Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]

_SLAB = 128  # Columns at a time: enough for BLAS to run at full speed.
_SPLITS = 5  # Their mean is steadier than one split's loss, and each costs two estimates.


def theory_band(n: float, p: int, smoothness: float, decay: float) -> int:
    """The band of the paper's Theorem 2."""
    rate = 1 / n if smoothness >= 2 else (np.log(n) ** 2 / n) ** (2 * smoothness / (smoothness + 2))
    return min(p - 1, int(rate ** (-1 / (2 * decay + 2)) + 1e-9))


def band_weights(band: int, taper: bool, size: int | None = None) -> np.ndarray:
    """The weight of each diagonal. A taper falls linearly from 1 at band/2 to 0 at the band."""
    offsets = np.arange(band + 1 if size is None else size)
    if taper and band:
        return np.clip(2 - 2 * offsets / band, 0.0, 1.0)
    return (offsets <= band).astype(np.float64)


def widest_band(p: int) -> int:
    """The widest band that holds no more entries than the largest full matrix."""
    return p - 1 if p <= MAX_DENSE else min(MAX_DENSE // 2, MAX_DENSE**2 // p)


def diagonals(statistic: Statistic, X: np.ndarray, centre: np.ndarray, band: int) -> np.ndarray:
    """Entry (j, j + k) of the statistic at [k, j], for k up to `band`; zero past the edge."""
    p = X.shape[1]
    if band > widest_band(p):
        raise InputError(
            f"With {p} predictors the band is limited to {widest_band(p)}, not {band}."
        )
    step = p if p <= _SLAB + 2 * band else max(_SLAB, band)
    result = np.zeros((band + 1, p))

    def fill(first: int) -> None:
        slab = slice(first, first + step + band)
        matrix = statistic(np.ascontiguousarray(X[:, slab]), centre[slab])
        for k in range(min(band + 1, len(matrix))):
            diagonal = matrix.diagonal(k)[:step]
            result[k, first : first + len(diagonal)] = diagonal

    map_tasks(fill, range(0, p, step))
    return result


def as_sparse(upper: np.ndarray) -> sparse.csr_array:
    """The symmetric matrix with these diagonals."""
    p, offsets = upper.shape[1], range(1 - len(upper), len(upper))
    parts = [upper[abs(k), : p - abs(k)] for k in offsets]
    return sparse.diags_array(parts, offsets=offsets, shape=(p, p), format="csr")


def cv_band(
    estimate: Callable[[np.ndarray, int], np.ndarray],
    order: np.ndarray,
    p: int,
    taper: bool,
    seed: int | None,
) -> int:
    """The band with the least Frobenius loss over repeated splits into halves.

    `estimate(rows, band)` gives the `diagonals` for some rows. The product of two halves' entries
    estimates σ², and a quarter of their squared difference the variance at the full sample size.
    """
    rng = np.random.default_rng(seed)
    splits = [np.array_split(rng.permutation(order), 2) for _ in range(_SPLITS)]
    reach = min(32, widest_band(p))
    while True:
        signal, noise = np.zeros((2, reach + 1))
        for halves in splits:
            first, second = (estimate(rows, reach) for rows in halves)
            signal += (first * second).sum(axis=1)
            noise += ((first - second) ** 2).sum(axis=1) / 4
        both_sides = np.where(np.arange(reach + 1) > 0, 2.0, 1.0)
        weights = np.array([band_weights(m, taper, reach + 1) for m in range(reach + 1)])
        best = int((((1 - weights) ** 2 * signal + weights**2 * noise) @ both_sides).argmin())
        if 2 * best <= reach or reach == widest_band(p):
            return best
        reach = min(4 * reach, widest_band(p))
