"""Tests of terms for the kernel estimators, by forward regression.

Tests on the inverse regression itself need the predictors to be linear in one another. On real
tables they call needless terms significant, and miss a term whose effect is symmetric.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...data import ModelData
from ...engine.families import Outcome, outcome_of
from ...engine.variances import variance_of
from ...multi_index import term_tests
from ...multi_index.fitting import choose, most_directions
from ...multi_index.loadings import Loadings
from ...multi_index.sample import prepare
from ...threads import on_first_use
from .base import TermSelection

_MOST_CLASSES = 12  # The rarer ones are merged, which keeps the tests valid and quick.


class ForwardSelection(TermSelection):
    """Terms are tested and eliminated as `DirectionRegressor` does it."""

    def reuse_forward_fit(self, forward: Any) -> bool:
        """Take the tests of terms from a fitted `DirectionRegressor` or `DirectionClassifier`.

        That spares a second forward fit. It is done only if `forward` solved the very problem that
        this model would, so no result changes. Returns whether it was.
        """
        check_is_fitted(self)
        data, outcome = self._forward_problem()
        usual: dict[str, Any] = {
            "n_components": "auto",
            "max_components": None,
            "rotation": "simple",
        }
        usual |= {"alpha": self.alpha, "sparse_": False}
        usual["family_"] = "multinomial" if outcome is None else outcome.family.name
        chosen = getattr(forward, "family", "auto") != "auto"
        if chosen or any(getattr(forward, name) != value for name, value in usual.items()):
            return False
        if same := _same_numbers(data, forward.data_):
            self._forward_loadings = forward.solution_.loadings
        return same

    def _test_terms(self) -> pd.DataFrame:
        return term_tests.term_tests(self._forward, self.data_.terms)

    def _eliminate_terms(self, level: float, keep: Sequence[str]) -> pd.DataFrame:
        return term_tests.eliminate(self._forward, self.data_.terms, level, keep)

    def _forward_problem(self) -> tuple[ModelData, Outcome | None]:
        data = _with_few_classes(self.data_)
        return data, None if len(data.levels or ()) > 2 else outcome_of(data)

    @on_first_use
    def _forward_loadings(self) -> Loadings:
        data, outcome = self._forward_problem()
        prepared = prepare(data, outcome, variance_of(data))
        return Loadings(choose(prepared, most_directions(prepared), self.alpha)[0], "simple")

    @on_first_use
    def _forward(self) -> term_tests.TermEstimates | None:
        return term_tests.coefficients_of(self._forward_loadings)


def _same_numbers(a: ModelData, b: ModelData) -> bool:
    if a.term_of != b.term_of or a.roles.keys() != b.roles.keys():
        return False
    arrays: list[tuple[Any, Any]] = [(a.X, b.X), (a.y, b.y), (a.weights, b.weights)]
    return all(u is v or np.array_equal(u, v) for u, v in arrays) and all(
        column.equals(b.roles[role]) for role, column in a.roles.items()
    )


def _with_few_classes(data: ModelData) -> ModelData:
    """The data with classes that count from 0, and are all present."""
    if data.levels is None:
        return data
    codes = np.unique(data.y, return_inverse=True)[1]
    if codes.max() >= _MOST_CLASSES:
        places = np.argsort(-np.bincount(codes, data.weights), kind="stable").argsort()
        codes = places.clip(max=_MOST_CLASSES - 1)[codes]
    return replace(data, y=codes.astype(float), levels=[str(k) for k in range(codes.max() + 1)])
