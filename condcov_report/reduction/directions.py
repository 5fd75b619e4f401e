"""Directions from Mv = λ Cov(X) v, and each row's influence on their loadings."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from ..compiled import compiled
from ..errors import InputError

TIED = 1e-12  # A gap between two eigenvalues of this share of their size is rounding.
_NO_LOADINGS = np.empty((2, 0, 0))


class Eigenpairs(NamedTuple):
    values: np.ndarray  # (k,) eigenvalues, the leading one first
    vectors: np.ndarray  # (p, k) eigenvectors V, with Vᵀ Cov(X) V = I
    sd: np.ndarray  # (p,) the predictors' standard deviations

    def loadings(self, d: int) -> np.ndarray:
        """The raw and the standardised loadings of d directions, of unit length: (2, d, p)."""
        leading = self.vectors.T[:d].copy()
        loadings = np.empty((2, *leading.shape))
        _orient(leading, self.sd, loadings)
        return loadings


def solve_directions(
    matrix: np.ndarray, covariance: np.ndarray, by_size: bool = False
) -> Eigenpairs:
    """All directions, by falling eigenvalue, or with `by_size` by falling absolute value."""
    sd = np.sqrt(covariance.diagonal())
    # LAPACK itself, as scipy's checks would take a tenth of a small fit. It goes through a Cholesky
    # factor, whose accuracy does not depend on the predictors' units.
    values, vectors, failed = linalg.lapack.dsygvd(matrix, covariance)
    if failed:
        raise InputError(
            "The predictors are collinear to within rounding, perhaps through one extreme row. "
            "Transform them, or leave some out."
        )
    order: Any = (-np.abs(values)).argsort(kind="stable") if by_size else slice(None, None, -1)
    return Eigenpairs(values[order], fix_signs(vectors[:, order], sd), sd)


def fix_signs(vectors: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Columns signed so that the largest standardised entry is positive, whatever the units."""
    directions = vectors.T.copy()
    _orient(directions, sd, _NO_LOADINGS)
    return directions.T


@compiled(error_model="numpy")
def _orient(directions: np.ndarray, sd: np.ndarray, loadings: np.ndarray) -> None:
    """Sign the (k, p) directions in place, and fill the (2, d, p) `loadings` of the first d."""
    for k in range(len(directions)):
        largest = raw = standardised = 0.0
        for j in range(len(sd)):
            value = directions[k, j] * sd[j]
            largest = value if abs(value) > abs(largest) else largest
            raw += directions[k, j] * directions[k, j]
            standardised += value * value
        for j in range(len(sd)):
            directions[k, j] *= -1.0 if largest < 0 else 1.0
            if k < loadings.shape[1]:
                loadings[0, k, j] = directions[k, j] / sqrt(raw)
                loadings[1, k, j] = directions[k, j] * sd[j] / sqrt(standardised)


def loading_influence(
    spectrum: Eigenpairs, j: int, x: np.ndarray, z: np.ndarray, on_matrix: np.ndarray
) -> np.ndarray:
    """Some rows' influence on direction j's raw and standardised loadings: (2, p, rows).

    `x` holds the centred rows, `z` is Vᵀx, and `on_matrix` their influence on row j of VᵀMV. All
    have a column for each row, along which numpy works several times faster.
    """
    values, vectors, sd = spectrum
    gaps = values[j] - values
    gaps[np.abs(gaps) <= TIED * abs(values[j])] = np.nan  # Tied directions are not determined.
    gaps[j] = np.inf  # A change along the direction itself is lost when its length is fixed.
    moved = z * (-values[j] * z[j])
    moved += on_matrix
    return unit_loading_influence(vectors / gaps, moved, vectors[:, j], sd, x)


def unit_loading_influence(
    slopes: np.ndarray, moved: np.ndarray, direction: np.ndarray, sd: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """`loading_influence`, where the rows x move a direction itself by `slopes @ moved`."""
    both = np.empty((2, *x.shape))
    raw, standardised = both
    length, standardised_length = np.linalg.norm(direction), np.linalg.norm(direction * sd)
    unit, standardised_unit = direction / length, direction * sd / standardised_length
    # A unit vector moves only across itself. The rows move the standard deviations too.
    np.matmul((slopes - np.outer(unit, unit @ slopes)) / length, moved, out=raw)
    np.multiply(x, x, out=standardised)
    standardised -= (sd * sd)[:, None]
    standardised *= (standardised_unit / (2 * sd * sd))[:, None]
    standardised += raw * (sd * length / standardised_length)[:, None]
    standardised -= standardised_unit[:, None] * (standardised_unit @ standardised)
    return both


def inverse_mean_influence(z: np.ndarray, e: np.ndarray, j: int) -> np.ndarray:
    """`on_matrix` when M is Cov(E[X|Y]), from the scores z and their residuals e given Y."""
    influence = z * z[j]
    influence -= e * e[j]
    return influence


def subspace_distance(first: np.ndarray, second: np.ndarray) -> float:
    """‖P − Q‖_F between the projections on two sets of directions, one direction a row."""
    a, b = linalg.orth(first.T), linalg.orth(second.T)
    outside = np.sum((b - a @ (a.T @ b)) ** 2) + np.sum((a - b @ (b.T @ a)) ** 2)
    return float(np.sqrt(outside))
