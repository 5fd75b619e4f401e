"""Working correlations, and the transforms that whiten rows by them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import qr

from ...threads import sum_blocks
from .rows import group_sums

# From a slice of the rows, or their positions, to those rows' (rows, k) values.
Reader = Callable[[Any], np.ndarray]

_MOST_CORRELATION = 0.98  # Nearer to 1, whitening would erase the levels altogether.
_RESTRICTED_ROWS = 5000  # In a longer series the fit absorbs too little to bias the estimate.


@dataclass(frozen=True, eq=False)
class WorkingCorrelation:
    """No correlation. Least squares on rows that a subclass has whitened is GLS."""

    kind = "independent"

    rho: float = 0.0

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """Unweighted (n,) or (n, k) values, times an inverse root of the correlation matrix."""
        return values

    def whitened_gram(self, plain: np.ndarray, values: Reader) -> np.ndarray:
        """The Gram matrix of the whitened values, given the `plain` one of those as they are."""
        return plain

    @property
    def log_determinant(self) -> float:
        return 0.0

    def deviance(self, residuals: np.ndarray) -> float:
        """−2 times the normal log likelihood at the best scale, less a constant."""
        squares = max(float(np.sum(self.whiten(residuals) ** 2)), 1e-300)
        return len(residuals) * float(np.log(squares)) + self.log_determinant


@dataclass(frozen=True, eq=False, kw_only=True)
class Exchangeable(WorkingCorrelation):
    """Any two rows of a cluster have the correlation ρ, as under random intercepts."""

    kind = "exchangeable"

    codes: np.ndarray
    sizes: np.ndarray  # each cluster's rows, repeats included
    repeats: np.ndarray | None = None

    @property
    def shrinkage(self) -> np.ndarray:
        """The share of each cluster's mean that whitening takes from its rows."""
        return 1 - np.sqrt((1 - self.rho) / (1 + (self.sizes - 1) * self.rho))

    def whiten(self, values: np.ndarray) -> np.ndarray:
        weighted = values if self.repeats is None else (values.T * self.repeats).T
        sums = group_sums(weighted, self.codes, len(self.sizes))
        white = values - (sums.T * (self.shrinkage / self.sizes)).T[self.codes]
        white /= np.sqrt(1 - self.rho)
        return white

    def whitened_gram(self, plain: np.ndarray, values: Reader) -> np.ndarray:
        sums = group_sums(values, self.codes, len(self.sizes), self.repeats)
        sums *= np.sqrt(self.rho / (1 + (self.sizes - 1) * self.rho))[:, None]
        return (plain - sums.T @ sums) / (1 - self.rho)

    @property
    def log_determinant(self) -> float:
        others = self.sizes - 1
        return float(np.sum(others * np.log1p(-self.rho) + np.log1p(others * self.rho)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Autoregressive(WorkingCorrelation):
    """Rows that are s steps apart have the correlation ρˢ. Whitening is Prais and Winsten's."""

    kind = "AR(1)"

    previous: np.ndarray  # (n,) the row before each row
    gaps: np.ndarray  # (n,) the steps since that row; infinite for the first of a series

    def whiten(self, values: np.ndarray) -> np.ndarray:
        carried = self.rho**self.gaps
        return ((values.T - carried * values[self.previous].T) / np.sqrt(1 - carried**2)).T

    def whitened_gram(self, plain: np.ndarray, values: Reader) -> np.ndarray:
        def gram(rows: slice) -> np.ndarray:
            carried = self.rho ** self.gaps[rows, None]
            white = values(rows) - carried * values(self.previous[rows])
            white /= np.sqrt(1 - carried**2)
            return white.T @ white

        return sum_blocks(gram, len(self.gaps), len(plain))

    @property
    def log_determinant(self) -> float:
        return float(np.sum(np.log1p(-(self.rho ** (2 * self.gaps)))))


def intraclass_correlation(
    residuals: np.ndarray, codes: np.ndarray, repeats: np.ndarray | None = None
) -> float:
    """The one-way analysis of variance's estimate. Zero where no cluster has two rows."""
    weights = np.ones(len(codes)) if repeats is None else repeats
    sizes = np.bincount(codes, weights)
    n, count = sizes.sum(), len(sizes)
    if n <= count or count < 2:
        return 0.0
    centred = residuals - weights @ residuals / n
    between = np.sum(np.bincount(codes, weights * centred) ** 2 / sizes)
    within = (weights @ centred**2 - between) / (n - count)
    shared = (between / (count - 1) - within) * (count - 1) / (n - sizes @ sizes / n)
    return float(shared / (shared + within)) if shared + within > 0 else 0.0


def exchangeable(
    residuals: np.ndarray, codes: np.ndarray, repeats: np.ndarray | None = None
) -> WorkingCorrelation:
    rho = min(intraclass_correlation(residuals, codes, repeats), _MOST_CORRELATION)
    if rho <= 0:
        return WorkingCorrelation()
    return Exchangeable(rho, codes=codes, sizes=np.bincount(codes, repeats), repeats=repeats)


def autoregressive(
    residuals: np.ndarray,
    times: np.ndarray,
    codes: np.ndarray | None = None,
    design: np.ndarray | None = None,
) -> WorkingCorrelation:
    """AR(1) within each series of `codes`: by restricted likelihood, given the `design`.

    Rows that share a time have no order, and are left uncorrelated.
    """
    from scipy.optimize import minimize_scalar  # It is slow to load, and few fits need it.

    n = len(times)
    codes = np.zeros(n, dtype=int) if codes is None else codes
    order = np.lexsort((times, codes))
    apart = np.where(np.diff(codes[order]) == 0, np.diff(times[order]), np.inf)
    if not np.isfinite(apart).any() or not apart.all() or not residuals.any():
        return WorkingCorrelation()
    previous, gaps = np.arange(n), np.full(n, np.inf)
    previous[order[1:]], gaps[order[1:]] = order[:-1], apart / np.median(apart[apart < np.inf])
    basis = None
    if design is not None and 2 * design.shape[1] < n <= _RESTRICTED_ROWS:
        left, singular, _ = np.linalg.svd(design, full_matrices=False)
        basis = left[:, singular > 1e-9 * singular[0]]

    def deviance(rho: float) -> float:
        correlation = Autoregressive(rho, previous=previous, gaps=gaps)
        if basis is None:
            return correlation.deviance(residuals)
        white = correlation.whiten(np.column_stack([basis, residuals]))
        pivots = np.log(np.maximum(qr(white, mode="r")[0].diagonal() ** 2, 1e-300))
        return (n - basis.shape[1]) * pivots[-1] + pivots[:-1].sum() + correlation.log_determinant

    best = minimize_scalar(deviance, bounds=(0, _MOST_CORRELATION), options={"xatol": 1e-3})
    if best.fun >= deviance(0.0):
        return WorkingCorrelation()
    return Autoregressive(float(best.x), previous=previous, gaps=gaps)
