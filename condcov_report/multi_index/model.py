"""A multi-index model, and its linearisation about the current fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..engine.terms.surface import Evaluated, Surface
from .likelihoods import Likelihood, WorkingValues

# The prior variance of a constant. It is there only because the classes' constants, which matter
# through their differences alone, would otherwise be undetermined.
CONSTANT_VARIANCE = 1e4
_ROWS_A_LOADING = 3  # At two and a half, a flexible link already overfits a linear signal.


@dataclass(frozen=True, eq=False)
class IndexProblem:
    """Rows as the search sees them.

    Z holds principal components of the standardised predictors, one in each of its rows. They are
    uncorrelated, and a ridge on their coefficients is a ridge on the standardised loadings.
    """

    Z: np.ndarray  # (p, n)
    variances: np.ndarray  # (p,) of the components
    weights: np.ndarray  # (n,)
    likelihood: Likelihood

    @property
    def p(self) -> int:
        return len(self.variances)

    @cached_property
    def n(self) -> float:
        return float(self.weights.sum())

    @property
    def crowded(self) -> bool:
        """Whether forward regression would predict worse than the ridge that it starts from."""
        return self.n < _ROWS_A_LOADING * self.p


class SurfaceFit(NamedTuple):
    """Linear predictors on one surface, with the prior variances of their coefficients."""

    surface: Surface
    coefficients: np.ndarray  # (k, the surface's width)
    plane_variance: float
    curve_variance: float

    def prior(self) -> np.ndarray:
        """(k × width,) each coefficient's prior variance."""
        variances = np.empty(self.coefficients.shape)
        flat = 1 + self.surface.d
        variances[:, 0], variances[:, 1:flat] = CONSTANT_VARIANCE, self.plane_variance
        variances[:, flat:] = self.curve_variance
        return variances.ravel()


@dataclass(frozen=True, eq=False)
class IndexModel:
    """Directions, and the surfaces over their scores: the link, and perhaps the log spread."""

    directions: np.ndarray  # (d, p)
    parts: tuple[SurfaceFit, ...]
    loading_variances: np.ndarray  # (d,) the prior variance of each direction's loadings
    ceiling: float = np.inf  # on those variances, where cross-validation has set one
    # (m, d, p) functions of the directions that are standard normal, by `sparsity`'s prior.
    term_prior: np.ndarray | None = None

    @property
    def d(self) -> int:
        return len(self.directions)

    @property
    def coefficients(self) -> np.ndarray:
        return np.concatenate([part.coefficients.ravel() for part in self.parts])

    def with_coefficients(self, values: np.ndarray) -> IndexModel:
        parts, start = [], 0
        for part in self.parts:
            stop = start + part.coefficients.size
            parts.append(part._replace(coefficients=values[start:stop].reshape(len(part[1]), -1)))
            start = stop
        return replace(self, parts=tuple(parts))

    def at(self, scores: np.ndarray) -> list[Evaluated]:
        return [part.surface.at(scores) for part in self.parts]

    def eta(self, rows: list[Evaluated]) -> np.ndarray:
        """(k, n) the linear predictors."""
        pairs = zip(self.parts, rows, strict=True)
        return np.concatenate([part.coefficients @ at.columns for part, at in pairs])

    def tangent(self, variances: np.ndarray) -> np.ndarray:
        """(p − d, p) orthonormal moves of a direction whose scores are uncorrelated with all."""
        axes = np.linalg.qr((self.directions * variances).T, mode="complete")[0]
        return np.ascontiguousarray(axes[:, self.d :].T)

    def term_equations(self, tangent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`term_prior` as m more rows: their (m, dq) slopes in the moves, and their residuals."""
        rows = np.empty((0, *self.directions.shape)) if self.term_prior is None else self.term_prior
        slopes = (rows @ tangent.T).reshape(len(rows), self.d * len(tangent))
        return slopes, -(rows * self.directions).sum(axis=(1, 2))


class Jacobian(NamedTuple):
    """The slopes of one linear predictor in the coefficients on which it depends."""

    places: np.ndarray  # (m,) those coefficients' places: its surface's, and then the moves'
    slopes: np.ndarray  # (m, n)


def jacobians(model: IndexModel, rows: list[Evaluated], across: np.ndarray) -> list[Jacobian]:
    """One for each linear predictor. `across` holds the rows' (q, n) scores on the moves."""
    size = sum(part.coefficients.size for part in model.parts)
    (q, n), d = across.shape, model.d
    moves, found, start = np.arange(size, size + d * q), [], 0
    for part, at in zip(model.parts, rows, strict=True):
        width = part.surface.width
        gradients = part.surface.gradient(at, part.coefficients) if q else None
        for k in range(len(part.coefficients)):
            slopes = np.empty((width + d * q, n))
            slopes[:width] = at.columns
            if gradients is not None:
                np.multiply(gradients[k][:, None], across, out=slopes[width:].reshape(d, q, n))
            found.append(Jacobian(np.concatenate([np.arange(start, start + width), moves]), slopes))
            start += width
    return found


def normal_equations(
    slopes: list[Jacobian], working: WorkingValues, weights: np.ndarray, coupled: bool
) -> np.ndarray:
    """The information matrix, bordered by the score. The slopes are overwritten."""
    size = slopes[-1].places[-1] + 1
    gram = np.zeros((size + 1, size + 1))
    mean = np.zeros((size, len(weights) * coupled))
    for (places, matrix), scores, information in zip(slopes, *working, strict=True):
        gram[-1, places] += matrix @ (scores * weights)
        matrix *= np.sqrt(information * weights)
        if len(slopes) == 1:
            gram[:-1, :-1] = matrix @ matrix.T
        else:
            gram[places[:, None], places] += matrix @ matrix.T
        if coupled:
            mean[places] += matrix * np.sqrt(information)
    if coupled:
        gram[:-1, :-1] -= mean @ mean.T
    gram[:-1, -1] = gram[-1, :-1]
    return gram
