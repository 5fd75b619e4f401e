"""Fitted curves and bends in the data's units, with their uncertainty, on the link's scale."""

from dataclasses import dataclass

import numpy as np

from ..engine.families import Outcome
from ..engine.terms.scales import Scale, interpolate, locate


@dataclass(frozen=True, eq=False)
class Curves:
    """Every column's coefficient at the anchors. Constants are flat.

    The covariance of two values is the inner product of their rows of `errors`.
    """

    scale: Scale
    anchors: np.ndarray  # (anchors,) on `scale`
    values: np.ndarray  # (anchors, columns)
    error_anchors: np.ndarray  # `anchors`, or some of them
    errors: np.ndarray  # (error anchors, columns, r)
    residual_df: float
    column_df: np.ndarray | None = None  # (columns,) if each has degrees of freedom of its own

    def df(self, column: int) -> float:
        return self.residual_df if self.column_df is None else float(self.column_df[column])

    def at(self, index: np.ndarray, table: np.ndarray) -> np.ndarray:
        """A table with a row for each anchor, at values of the index. Ends are carried outwards."""
        return interpolate(self.scale(index), self.anchors, table)

    def errors_at(self, index: np.ndarray, columns: np.ndarray | list[int]) -> np.ndarray:
        """(len(index), columns, r)"""
        return interpolate(self.scale(index), self.error_anchors, self.errors[:, columns])

    def errors_of(self, design: np.ndarray, index: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(len(index), r) of each row of `design` times these columns' coefficients there."""
        cell, share = locate(self.scale(index), self.error_anchors)
        sides = np.hstack([design * (1 - share[:, None]), design * share[:, None]])
        errors, last = np.empty((len(index), self.errors.shape[2])), len(self.errors) - 1
        for at in np.unique(cell).tolist():
            ends = np.concatenate([self.errors[end, columns] for end in (at, min(at + 1, last))])
            errors[cell == at] = sides[cell == at] @ ends
        return errors


@dataclass(frozen=True, eq=False)
class Bend:
    """What a column's own effect adds to its line. It is constant beyond the first and last knot.

    `errors` shares its last axis with that of `Curves.errors`.
    """

    knots: np.ndarray
    values: np.ndarray  # (knots,)
    errors: np.ndarray  # (knots, r)

    def at(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values (m,) and their errors (m, r)."""
        return np.interp(x, self.knots, self.values), interpolate(x, self.knots, self.errors)


@dataclass(frozen=True, eq=False)
class StructureFit:
    """The fit of the selected structure alone, whose constants are not shrunk."""

    curves: Curves
    bends: dict[int, Bend]  # by column
    linear: np.ndarray  # (n,) the linear predictor, with the offset and the absorbed effects
    outcome: Outcome
    leverage: np.ndarray  # (n,)
    dispersion: float  # for a Gaussian response, the noise's variance
    df: float  # effective, with the absorbed levels
    bandwidths: np.ndarray  # (terms,) in the scale's units, NaN for a term that does not vary
    kernels: list[str]  # (terms,) "" for a term that does not vary
    separated: bool = False  # the likelihood had no maximum, and the constants were given a prior
    converged: bool = True
    thin_windows: int = 0  # anchors with too few rows near them for a local fit

    @property
    def residuals(self) -> np.ndarray:
        """(n,) on the response's scale."""
        return self.outcome.y - self.outcome.family.mean(self.linear)


def covariance_root(covariance: np.ndarray) -> np.ndarray:
    """A root that keeps the small variances of a badly scaled matrix."""
    sizes = np.sqrt(covariance.diagonal().clip(1e-300))
    variances, axes = np.linalg.eigh(covariance / sizes / sizes[:, None])
    return sizes[:, None] * axes * np.sqrt(variances.clip(0))
