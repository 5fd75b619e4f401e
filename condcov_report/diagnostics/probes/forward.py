"""The probe of `DirectionRegressor` and `DirectionClassifier`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.families import outcome_of
from ...engine.variances import Resample
from .. import assumptions
from ..checks import Check, leading
from ..independence import independence
from .base import Probe, Values

_ZERO = 1e-12
_ROWS_A_LOADING = 3  # As forward regression itself needs.
_ROWS_A_LINK = 20  # For each direction.
# The most squared error of a direction in a subsample. Loadings have length 1, so a larger error
# could no longer grow as the rows shrink, nor would the ridge let it, and the slope would be flat.
_SETTLED = 0.04


class ForwardProbe(Probe):
    """The standardised loadings, with their number and the link's smoothness held fixed."""

    subject = "the loadings"
    contrasts = 6  # A refit is dear, and one contrast already averages over many loadings.

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        data, d = self.data, model.n_components_
        self.loadings = model.standardized_components_[:, data.kept]
        used = int(np.count_nonzero(model.support_))
        if used <= d or not d:  # The loadings of as many directions as columns are all fixed.
            return
        self.columns = leading(np.abs(self.loadings).max(axis=0), share=1e-12)
        self.terms, self.theory = [data.columns[j] for j in self.columns], {"loadings": -1.0}
        loaded = np.abs(self.loadings) > _ZERO
        self.free, self.anchors = loaded[:, self.columns], np.flatnonzero(loaded.sum(axis=0) == 1)
        self.anchors = self.anchors if d > 1 else self.anchors[:0]
        self.smallest = max(self.smallest, d * (_ROWS_A_LOADING * (used - d) + _ROWS_A_LINK))
        squared_error = np.nansum(model.standardized_std_error_**2) / d
        self.smallest = max(self.smallest, int(self.variance.size * squared_error / _SETTLED))

    def on_piece(self, piece: Resample) -> Values | None:
        try:
            found = self.model.refit_directions(piece.rows)[:, self.data.kept] * self.data.sd
        except np.linalg.LinAlgError:
            return None
        # Only the span is determined. The fit's own basis has zeros at the other directions'
        # anchors, if it was rotated so, and is otherwise the nearest one.
        anchors = self.anchors if len(self.anchors) == len(found) else slice(None)
        basis = np.linalg.lstsq(found.T[anchors], self.loadings.T[anchors])[0].T @ found
        basis /= np.linalg.norm(basis, axis=1, keepdims=True).clip(min=1e-300)
        return {"loadings": basis[:, self.columns][self.free]}

    def variances(self) -> dict[str, float]:
        errors = self.model.standardized_std_error_[:, self.data.kept[self.columns]][self.free]
        known = errors[errors > 0]  # A sparse fit has none.
        return {"loadings": float(np.mean(known**2))} if len(known) else {}

    def checks(self) -> Iterator[Check]:
        model, data, residuals = self.model, self.data, self.model.residuals_
        if residuals.ndim > 1:
            residuals = residuals[:, residuals.var(axis=0).argmax()]
        yield from self._of_response()
        yield assumptions.tails(data, residuals if model.family_ == "gaussian" else None)
        yield from independence(data, self.variance, residuals, model.scores())

    def _of_response(self) -> Iterator[Check]:
        model, data = self.model, self.data
        width = int(np.count_nonzero(model.support_)) * max(model.n_components_, 1)
        if hasattr(model, "classes_"):
            counts = np.bincount(data.y.astype(int), data.weights)
            yield assumptions.events(counts, width, data.levels)
        elif model.family_ == "binomial":
            counts = assumptions.outcome_counts(outcome_of(data, "binomial"), data.weights)
            yield assumptions.events(counts, width)
        else:
            yield assumptions.ties(data, False)
