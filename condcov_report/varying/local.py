"""Local polynomials with one bandwidth, constants by profile least squares.

The kernel is taken at each cell's mean position. Where a cell is one value of the index, as with
an anchor at every row, that is exact.
"""

from typing import NamedTuple

import numpy as np

from ..engine.terms.scales import steps
from ..smoothing.kernels import get_kernel
from ..threads import blocks
from .cells import Cells, cell_coefficients, powers
from .inputs import CONSTANT, VARYING

KERNEL = get_kernel("epanechnikov")
KERNEL_SD = 0.2**0.5  # Of Epanechnikov's kernel.
_SINGULAR = 1e-10
_BORROWED = 1e-7  # The weight of the whole sample in a window that cannot stand alone.


class CellMoments(NamedTuple):
    """Cells, and their moments under some weights and response."""

    cells: Cells
    moments: np.ndarray


def window_moments(local: CellMoments, anchors: np.ndarray, h: float) -> np.ndarray:
    """Σ K d dᵀ about each anchor, for d = (z, v·z): shape (anchors, 2m, 2m).

    v is the distance from the anchor over the kernel's spread, so slopes are on the levels' scale.
    """
    cells, moments = local
    m = moments.shape[1] // 2
    unit = min(h, 1.0) * KERNEL_SD
    widths = cells.widths[:, None] / unit
    m0, m1, m2 = (part.reshape(len(part), -1) * widths**d for d, part in enumerate(powers(moments)))
    out = np.empty((len(anchors), 2 * m, 2 * m))
    for some in blocks(slice(0, len(anchors)), len(m0)):
        here = anchors[some, None]
        near = slice(*cells.middles.searchsorted([here[0, 0] - h, here[-1, 0] + h], side="right"))
        k0 = KERNEL((cells.middles[near] - here) / h)
        k1 = k0 * (v := (cells.anchors[near] - here) / unit)
        out[some, :m, :m] = (k0 @ m0[near]).reshape(-1, m, m)
        out[some, :m, m:] = out[some, m:, :m] = (k1 @ m0[near] + k0 @ m1[near]).reshape(-1, m, m)
        out[some, m:, m:] = (k1 * v @ m0[near] + 2 * k1 @ m1[near] + k0 @ m2[near]).reshape(
            -1, m, m
        )
    return out


def window_mass(cells: Cells, anchors: np.ndarray, h: float) -> float:
    """Σ K over the rows, averaged over the anchors."""
    parts = (anchors[some, None] for some in blocks(slice(0, len(anchors)), len(cells.mass)))
    total = sum((KERNEL((cells.middles - here) / h) @ cells.mass).sum() for here in parts)
    return float(total) / len(anchors)


def regularised(local: CellMoments, windows: np.ndarray) -> np.ndarray:
    """Windows in which whatever their own rows leave open is settled by the linear model."""
    m = windows.shape[1] // 2
    whole = powers(local.moments)[0].sum(axis=0) / local.cells.problem.n
    fallback = np.diag(np.repeat([1e-4, 1.0], m))
    fallback[:m, :m] += whole
    size = np.einsum("tii->t", windows) / (2 * m) + 1e-6
    return windows + _BORROWED * size[:, None, None] * fallback


class ProfileFit(NamedTuple):
    """A local fit of the varying columns to the constant ones and the response."""

    inverse: np.ndarray  # (anchors, q, local columns) the levels' rows of each window's inverse
    remainder: np.ndarray  # (anchors, m, c + 1) coefficients of z that leave the part not smoothed
    gram: np.ndarray  # (c + 1, c + 1) of those parts
    constants: np.ndarray  # (c,)
    forms: np.ndarray  # (cells, 2m, 2m) dᵀ F d is a row's weight in its own smooth
    rss: float
    df: float

    @property
    def values(self) -> np.ndarray:
        """Every column's coefficient at the anchors."""
        return -(self.remainder @ np.append(-self.constants, 1.0))[:, :-1]


def profile_fit(
    local: CellMoments, windows: np.ndarray, verdicts: np.ndarray, degree: int
) -> ProfileFit:
    """Profile least squares (Fan and Huang, 2005), from moments alone."""
    problem, m = local.cells.problem, windows.shape[1] // 2
    varying = problem.columns_of(verdicts == VARYING)
    others = np.append(problem.columns_of(verdicts == CONSTANT), m - 1)
    used = local_columns(varying, m, degree)
    inverse = np.linalg.inv(windows[:, used[:, None], used])[:, : len(varying)]
    remainder = np.zeros((len(windows), m, len(others)))
    remainder[:, others, np.arange(len(others))] = 1.0
    remainder[:, varying] = -inverse @ windows[:, used[:, None], others]
    lines = cell_coefficients(remainder)
    gram = (lines.transpose(0, 2, 1) @ local.moments @ lines).sum(axis=0)
    constants = pseudo_inverse(gram[:-1, :-1], problem.n) @ gram[:-1, -1]

    own = KERNEL.coefficients[0] * inverse[:, :, : len(varying)]
    forms = np.zeros_like(local.moments)
    forms[:, varying[:, None], varying] = own
    forms[:, varying[:, None], m + varying] = steps(own)
    rss = max(gram[-1, -1] - constants @ gram[:-1, -1], _SINGULAR * problem.n)
    df = np.vdot(forms, local.moments) + len(constants)
    return ProfileFit(inverse, remainder, gram, constants, forms, float(rss), float(df))


def choose_bandwidth(
    local: CellMoments, verdicts: np.ndarray, degree: int, grid: np.ndarray
) -> tuple[float, ProfileFit]:
    """The best bandwidth in `grid`, by generalised cross-validation, and its fit.

    The form is the corrected AIC of Hurvich, Simonoff and Tsai (1998), which undersmooths less.
    """
    n = local.cells.problem.n
    fits = {}
    for h in np.unique(grid)[::-1].tolist():
        windows = regularised(local, window_moments(local, local.cells.anchors, h))
        fits[h] = profile_fit(local, windows, verdicts, degree)

    def error(h: float) -> float:
        spare = n - fits[h].df - 2
        return np.log(fits[h].rss) + (n + fits[h].df) / spare if spare > 0 else np.inf

    best = min(fits, key=error)
    return best, fits[best]


def local_columns(varying: np.ndarray, m: int, degree: int) -> np.ndarray:
    return np.concatenate([varying, m + varying]) if degree else varying


def singular(windows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    values = np.linalg.eigvalsh(windows[:, columns[:, None], columns])
    return np.count_nonzero(values <= _SINGULAR * values[:, -1:], axis=1) > 0


def pseudo_inverse(gram: np.ndarray, n: float) -> np.ndarray:
    """The inverse, but for directions that smoothing has left nothing of."""
    values, axes = np.linalg.eigh(gram)
    kept = values > _SINGULAR * n
    return axes[:, kept] / values[kept] @ axes[:, kept].T
