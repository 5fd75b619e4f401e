"""Directions from Mv = λ Cov(X) v, and each row's influence on their loadings."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..errors import InputError


class Spectrum(NamedTuple):
    values: np.ndarray  # (k,) eigenvalues, the leading one first
    vectors: np.ndarray  # (p, k) eigenvectors V, with Vᵀ Cov(X) V = I
    sd: np.ndarray  # (p,) the predictors' standard deviations

    def loadings(self, d: int) -> np.ndarray:
        """The raw and the standardised loadings of d directions, of unit length: (2, d, p)."""
        leading = self.vectors.T[:d]
        both = np.array([leading, leading * self.sd])
        return both / np.sqrt((both * both).sum(axis=2, keepdims=True))


def solve_directions(matrix: np.ndarray, covariance: np.ndarray, by_size: bool = False) -> Spectrum:
    """All directions, by falling eigenvalue, or with `by_size` by falling absolute value."""
    sd = np.sqrt(covariance.diagonal())
    scale = np.outer(sd, sd)
    # LAPACK itself, as scipy's checks would take a tenth of a small fit.
    values, vectors, failed = linalg.lapack.dsygvd(matrix / scale, covariance / scale)
    if failed:
        raise InputError(
            "The predictors are collinear to within rounding, perhaps through one extreme row. "
            "Transform them, or leave some out."
        )
    order = np.argsort(-np.abs(values) if by_size else -values, kind="stable")
    return Spectrum(values[order], fix_signs(vectors[:, order]) / sd[:, None], sd)


def fix_signs(standardised: np.ndarray) -> np.ndarray:
    """Columns signed so that the largest entry is positive, which no choice of units alters."""
    largest = standardised[np.abs(standardised).argmax(axis=0), np.arange(standardised.shape[1])]
    return standardised * np.copysign(1.0, largest)


def loading_influence(
    spectrum: Spectrum, j: int, x: np.ndarray, z: np.ndarray, on_matrix: np.ndarray
) -> np.ndarray:
    """Some rows' influence on direction j's raw and standardised loadings: (2, rows, p).

    `x` holds the centred rows, `z` is xV, and `on_matrix` their influence on row j of VᵀMV.
    """
    values, vectors, sd = spectrum
    gaps = values[j] - values
    gaps[np.abs(gaps) <= 1e-12 * abs(values[j])] = np.nan  # Tied directions are not determined.
    gaps[j] = np.inf  # A change along the direction itself is lost when its length is fixed.
    raw = ((on_matrix - values[j] * z[:, j, None] * z) / gaps) @ vectors.T
    return unit_loading_influence(raw, vectors[:, j], sd, x)


def unit_loading_influence(
    raw: np.ndarray, direction: np.ndarray, sd: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """`loading_influence`, from the centred rows x and their influence on a direction itself."""
    standardised = raw * sd + direction * (x * x - sd * sd) / (2 * sd)
    return np.stack([_across(raw, direction), _across(standardised, direction * sd)])


def _across(change: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The change in vector/‖vector‖ that follows from a small change in the vector."""
    length = np.linalg.norm(vector)
    unit = vector / length
    return (change - np.outer(change @ unit, unit)) / length


def inverse_mean_influence(
    spectrum: Spectrum, x: np.ndarray, e: np.ndarray
) -> Callable[[int], np.ndarray]:
    """`loading_influence` for each j when M is Cov(E[X|Y]), from rows x and their residuals e."""
    z, f = x @ spectrum.vectors, e @ spectrum.vectors
    return lambda j: loading_influence(spectrum, j, x, z, z[:, j, None] * z - f[:, j, None] * f)


def subspace_distance(first: np.ndarray, second: np.ndarray) -> float:
    """‖P − Q‖_F between the projections on two sets of directions, one direction a row."""
    a, b = linalg.orth(first.T), linalg.orth(second.T)
    outside = np.sum((b - a @ (a.T @ b)) ** 2) + np.sum((a - b @ (b.T @ a)) ** 2)
    return float(np.sqrt(outside))
