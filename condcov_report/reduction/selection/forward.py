"""Tests of terms for the kernel estimators, by forward regression.

Tests on the inverse regression itself need the predictors to be linear in one another. On real
tables they call needless terms significant, and miss a term whose effect is symmetric.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data import ModelData
from ...engine.families import outcome_of
from ...engine.variances import variance_of
from ...multi_index import term_tests
from ...multi_index.fitting import choose, most_directions
from ...multi_index.loadings import Loadings
from ...multi_index.sample import prepare
from ...threads import lazy
from .base import TermSelection

_MOST_CLASSES = 12  # The rarer ones are merged, which keeps the tests valid and quick.


class ForwardSelection(TermSelection):
    """Terms are tested and eliminated as `DirectionRegressor` does it."""

    def _test_terms(self) -> pd.DataFrame:
        return term_tests.term_tests(self._forward, self.data_.terms)

    def _eliminate_terms(self, level: float, keep: Sequence[str]) -> pd.DataFrame:
        return term_tests.eliminate(self._forward, self.data_.terms, level, keep)

    @lazy
    def _forward(self) -> term_tests.Coefficients | None:
        data = _with_few_classes(self.data_)
        outcome = None if len(data.levels or ()) > 2 else outcome_of(data)
        prepared = prepare(data, outcome, variance_of(data))
        fitted = choose(prepared, most_directions(prepared), self.alpha)[0]
        return term_tests.coefficients_of(Loadings(fitted, "simple"))


def _with_few_classes(data: ModelData) -> ModelData:
    """The data with classes that count from 0, and are all present."""
    if data.levels is None:
        return data
    sizes = np.bincount(data.y.astype(np.intp), data.weights)
    places = np.argsort(-sizes, kind="stable").argsort().clip(max=_MOST_CLASSES - 1)
    codes = places[data.y.astype(np.intp)]
    return replace(data, y=codes.astype(float), levels=[str(k) for k in range(codes.max() + 1)])
