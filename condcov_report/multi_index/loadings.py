"""Directions as they are read: rotated within their span, of unit length, and with errors."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from .fitting import Fitted
from .uncertainty import Uncertainty

_MOST_SATTERTHWAITE = 20_000  # Rows. With more, a loading's degrees of freedom are the variance's.


class DirectionErrors(NamedTuple):
    """Each direction may be off by some of each of q moves, with these (dq, dq) covariances."""

    tangent: np.ndarray  # (q, p) the moves
    robust: np.ndarray
    model_based: np.ndarray
    joint: Uncertainty | None  # with the surfaces' coefficients, if the directions were refined


@dataclass(frozen=True, eq=False)
class Loadings:
    """Any basis of the span gives the same model. `rotation` says which one is reported.

    "simple" picks d anchor columns, and gives each direction a loading of zero on the others'
    anchors. That identifies the directions, so their intervals allow for every kind of error.
    "principal" gives uncorrelated scores, along which the fit changes ever less. Its intervals are
    for the direction in the true span that is nearest to the one reported.
    """

    fitted: Fitted
    rotation: str

    @cached_property
    def errors(self) -> DirectionErrors:
        fitted, scoring = self.fitted, self.fitted.stage.scoring
        if scoring is not None:
            _, robust, model_based = scoring.slopes()
            return DirectionErrors(np.eye(scoring.problem.p), robust, model_based, None)
        both = Uncertainty(fitted.rows, fitted.model, fitted.variance)
        size = len(fitted.model.coefficients)

        moved = np.s_[size:, size:]
        return DirectionErrors(both.tangent, both.robust[moved], both.model_based[moved], both)

    @cached_property
    def moves(self) -> np.ndarray:
        """(q, columns) each move of a direction, in the predictors' own units."""
        return self.errors.tangent @ self.fitted.rows.components.axes

    @cached_property
    def _rotated(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The map from the fit's axes to the reported directions, their anchors, and shares."""
        fitted, components = self.fitted, self.fitted.rows.components
        axes, directions = fitted.axes, fitted.model.directions
        covariance = (directions * components.variances) @ directions.T
        if self.rotation == "simple" and fitted.d > 1:
            # A column's loading counts as far as no other column could stand in for it.
            inflation = components.singles**2 @ (1 / (components.variances + 1e-3))
            anchors = qr(axes * components.sd / np.sqrt(inflation), mode="r", pivoting=True)[1]
            anchors = anchors[: fitted.d]
            mapping = np.linalg.inv(axes[:, anchors])
        else:
            whitener = np.linalg.inv(np.linalg.cholesky(covariance))
            information = np.linalg.solve(whitener.T, fitted.gradient_information)
            mapping = np.linalg.eigh(information @ np.linalg.inv(whitener))[1].T @ whitener
            anchors = np.full(fitted.d, -1)
        mapping /= np.sqrt(np.einsum("ij,jk,ik->i", mapping, covariance, mapping))[:, None]
        back = np.linalg.inv(mapping)
        sizes = np.einsum("ji,pjk,ki->pi", back, fitted.information_by_part, back)
        order = np.argsort(-sizes.sum(axis=0), kind="stable")
        mapping, standardised = mapping[order], mapping[order] @ axes * components.sd
        largest = standardised[np.arange(fitted.d), np.abs(standardised).argmax(axis=1)]
        mapping *= np.sign(largest)[:, None] / np.linalg.norm(mapping @ axes, axis=1)[:, None]
        return mapping, anchors[order], sizes[:, order] / (sizes.sum() or 1.0)

    @property
    def mapping(self) -> np.ndarray:
        """(d, d) the reported scores are this times the fit's own."""
        return self._rotated[0]

    @property
    def anchors(self) -> np.ndarray:
        """(d,) each direction's anchor column, or −1."""
        return self._rotated[1]

    @property
    def shares(self) -> np.ndarray:
        """(parts, d) each direction's share of the squared slopes, of the link and any spread."""
        return self._rotated[2]

    @cached_property
    def estimates(self) -> np.ndarray:
        """(2, d, columns) the raw and the standardised loadings, of unit length."""
        raw = self.mapping @ self.fitted.axes
        raw[self._fixed] = 0.0
        both = np.stack([raw, raw * self.fitted.rows.components.sd])
        return both / np.linalg.norm(both, axis=2, keepdims=True)

    @cached_property
    def std_errors(self) -> np.ndarray:
        """(2, d, columns) NaN for a loading that the rotation fixes at zero."""
        covariance = self.errors.robust
        errors = np.empty(self.estimates.shape)
        for k, j in np.ndindex(errors.shape[:2]):
            slopes = self._slopes(k, j)
            errors[k, j] = np.sqrt(((slopes @ covariance) * slopes).sum(axis=1).clip(0))
        errors[:, self._fixed] = np.nan
        return errors

    @cached_property
    def df(self) -> np.ndarray:
        """(d, columns) the degrees of freedom of each loading's standard error."""
        slopes = np.vstack([self._slopes(1, j) for j in range(self.fitted.d)])
        return self.df_of(slopes).reshape(self.fitted.d, -1)

    def df_of(self, slopes: np.ndarray) -> np.ndarray:
        """The degrees of freedom of estimates that have these slopes in the moves."""
        variance = self.fitted.variance
        few = variance.n_units <= _MOST_SATTERTHWAITE and 0 < slopes.size <= 2**18
        if few and self.errors.joint is not None:
            size = len(self.fitted.model.coefficients)
            return self.errors.joint.df(np.pad(slopes, [(0, 0), (size, 0)]))
        return np.full(len(slopes), float(variance.df))

    @cached_property
    def _fixed(self) -> np.ndarray:
        fixed = np.zeros(self.fitted.axes.shape, dtype=bool)
        if (self.anchors >= 0).all():
            fixed[:, self.anchors] = ~np.eye(self.fitted.d, dtype=bool)
        return fixed

    def _slopes(self, kind: int, j: int) -> np.ndarray:
        """(columns, dq) direction j's raw (0) or standardised loadings' slopes in the moves."""
        raw, moves = self.mapping @ self.fitted.axes, self.moves
        if (self.anchors >= 0).all():  # A move is undone within the span, to hold the anchors.
            moves = moves - moves[:, self.anchors] @ np.linalg.solve(raw[:, self.anchors], raw)
        unit = self.fitted.rows.components.sd**kind
        moves, direction = moves * unit / np.linalg.norm(raw[j] * unit), self.estimates[kind, j]
        return np.kron(self.mapping[j], (moves - np.outer(moves @ direction, direction)).T)
