"""The probe of SIR, SAVE and pHd."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...data import ModelData
from ...engine.variances import Resample
from ..checks import leading
from .base import Values, narrowed, refitted
from .kernel import DirectionsProbe


class MomentProbe(DirectionsProbe):
    """The matrix whose eigenvectors the method takes, refitted on its leading columns."""

    smallest = 60  # Second moments within slices take more rows than means do.
    separable = False  # Whether an entry depends on its own two columns alone.
    scales_with_response = False

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        data, name = self.data, type(model).__name__
        matrix = model.kernel_matrix_[np.ix_(data.kept, data.kept)] / np.outer(data.sd, data.sd)
        sizes = np.linalg.norm(matrix, axis=0) ** 2
        fitted = leading(sizes) if self.separable else leading(sizes, share=0.0)
        self.narrow = narrowed(data, fitted)
        followed = leading(sizes[fitted])
        self.entries = tuple(followed[at] for at in np.triu_indices(len(followed)))
        self.unit = np.outer(data.sd[fitted], data.sd[fitted])
        self.unit *= data.y.std() if self.scales_with_response else 1.0
        self.subject, self.theory = f"the matrix behind {name}'s directions", {"entries": -1.0}
        self.terms = [self.narrow.columns[j] for j in followed]
        slices = getattr(model, "n_slices_", 0)
        self.smallest = max(self.smallest, 4 * slices + 2 * len(fitted))
        if slices and data.levels is None:
            self.smoothing = "n_slices", max(2, model.n_slices_asked_)

    def on_piece(self, piece: Resample) -> Values | None:
        return self._values(replace(self.narrow.take(piece.rows), weights=piece.variance.repeats))

    def smoothed(self, factor: float) -> Values | None:
        return self._values(self.narrow, factor)

    def _values(self, data: ModelData, factor: float = 1.0) -> Values | None:
        options = {"n_slices": round(self.smoothing[1] / factor)} if self.smoothing else {}
        varies = np.ptp(data.y, axis=0).all()
        fit = refitted(self.model, data, n_components=0, **options) if varies else None
        # A column that is constant in these rows has NaN, and nothing to explain.
        return fit and {"entries": np.nan_to_num(fit.kernel_matrix_ / self.unit)[self.entries]}


class MeansProbe(MomentProbe):
    smallest, separable = 30, True


class HessianProbe(MomentProbe):
    scales_with_response = True
