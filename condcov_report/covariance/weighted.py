"""Data whose means and covariances are those of the population that a survey sampled."""

from dataclasses import fields

import numpy as np

from ..data import ModelData, moments
from ..engine.variances import Survey
from ..errors import InputError
from ..threads import lazy


class SurveyData(ModelData):
    """`weights` still count repeats alone, so a refit applies the sampling weights only once."""

    @classmethod
    def of(cls, data: ModelData) -> ModelData:
        """`data` itself, if it has no sampling weights."""
        if "sampling_weights" not in data.roles:
            return data
        return cls(**{field.name: getattr(data, field.name) for field in fields(ModelData)})

    @lazy
    def _moment_weights(self) -> np.ndarray | None:
        return Survey.of(self).weights

    def check_unchanged(self) -> None:
        moved = np.abs(moments.column_means(self.X, self._moment_weights) - self.mean)
        if (moved > 1e-10 * (self.sd + np.abs(self.mean))).any():
            raise InputError("X was changed in place after the fit. Fit again, or fit on a copy.")
