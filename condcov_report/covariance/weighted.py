"""Data whose means and covariances are those of the population that a survey sampled."""

from dataclasses import fields

import numpy as np

from ..data import ModelData
from ..engine.variances import Survey
from ..threads import on_first_use


class SurveyData(ModelData):
    """`weights` still count repeats alone, so a refit applies the sampling weights only once."""

    @classmethod
    def of(cls, data: ModelData) -> ModelData:
        """`data` itself, if it has no sampling weights."""
        if "sampling_weights" not in data.roles:
            return data
        return cls(**{field.name: getattr(data, field.name) for field in fields(ModelData)})

    @on_first_use
    def _moment_weights(self) -> np.ndarray | None:
        return Survey.of(self).weights
