"""`Probe`: one fitted model, as the diagnostics see it."""

import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...data import ModelData
from ...engine.variances import Resample, Variance, variance_of
from ...errors import InputError
from .. import assumptions
from ..checks import Check
from ..independence import independence

Values = dict[str, np.ndarray]


class Probe:
    """By itself it follows nothing, and checks what every estimator assumes.

    Attributes
    ----------
    subject, terms : what is followed, in words, and for which terms.
    theory : each followed quantity's slope in theory. Empty if there is nothing to follow.
    variance : what the model took to be independent. Subsamples are drawn in its units.
    """

    subject = ""
    smallest = 30  # Rows in a subsample.
    n_sizes, contrasts = 3, 8  # k disjoint subsamples of a size give k − 1 contrasts.
    factors: tuple[float, ...] = (0.5, 1.0, 2.0)  # Of the smoothing. The first is judged.
    smoothing: tuple[str, float] | None = None  # The option that sets it, and its value.
    band: int | None = None

    def __init__(self, model: Any) -> None:
        self.model, self.data = model, model.data_
        self.variance: Variance = getattr(model, "variance_", None) or variance_of(self.data)
        self.terms: list[str] = []
        self.theory: dict[str, float] = {}

    def on_piece(self, piece: Resample) -> Values | None:
        """The quantities from a subsample alone, or None if it does not determine them."""
        return None

    def smoothed(self, factor: float) -> Values | None:
        """The quantities from all rows, with windows or slices `factor` times as wide."""
        return None

    def variances(self) -> dict[str, float]:
        """The mean squared standard error of each quantity for which the fit has one."""
        return {}

    def checks(self) -> Iterator[Check]:
        """The checks of the model's assumptions."""
        yield assumptions.ties(self.data, self.data.levels is not None)
        yield assumptions.tails(self.data)
        yield from independence(self.data, self.variance)

    def decay(self) -> pd.DataFrame:
        """Σ̂'s clear entries by their distance from the diagonal, if the model has such a matrix."""
        return pd.DataFrame()


def narrowed(data: ModelData, columns: np.ndarray) -> ModelData:
    """These columns, as if there had been no others."""
    names = [data.columns[j] for j in columns]
    return replace(
        data,
        X=data.X if len(columns) == data.p else np.ascontiguousarray(data.X[:, columns]),
        columns=names,
        term_of=[data.term_of[j] for j in columns],
        all_columns=names,
        kept=np.arange(len(names)),
        left_out={},
    )


def refitted(model: Any, data: ModelData, **options: Any) -> Any:
    """A copy of the model with these options, fitted to the data; None if the rows are too few."""
    other = copy(model)
    vars(other).update(options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # What a subsample lacks is no news.
        try:
            return other.fit_data(data)
        except InputError:
            return None
