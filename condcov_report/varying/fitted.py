"""What every table of a fitted model looks up: its fits, its columns, and values of the index."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import Estimator, check_option, warn_at_caller
from ..base.options import PROBABILITY
from ..engine.families import Family
from ..threads import on_first_use
from .combinations import (
    Combination,
    averaged_level,
    grid,
    selected_coefficient,
    stacked,
    unselected_coefficient,
)
from .fitting import Fit
from .inputs import VARYING, Specification, column_names, index_values
from .unselected import AverageFit, CurveFit


class FittedVarying(Estimator):
    """Estimates are on the scale of the family's link.

    A varying term's curve is the selected model's. For any other term that model has a flat line,
    so its contrasts, and a focus term's curve, come from a fit that selects nothing.
    """

    specification_: Specification
    solution_: Fit
    index_name_: str

    @on_first_use
    def _averages(self) -> AverageFit:
        return AverageFit(self._unchanged(), self.solution_.kept)

    @on_first_use
    def _shapes(self) -> CurveFit:
        return CurveFit(self._unchanged(), self.solution_.kept)

    @property
    def _family(self) -> Family:
        return self.specification_.outcome.family

    @property
    def _scale(self) -> str:
        return self._family.scale

    def _unchanged(self) -> Specification:
        check_is_fitted(self)
        if self.data_.p:
            self.data_.check_unchanged()
        return self.specification_

    def _coefficient(
        self, place: int, index: np.ndarray, unselected: bool, weights: np.ndarray | None = None
    ) -> Combination:
        if unselected:
            return unselected_coefficient(self._shapes, place, index, weights)
        fit = self.solution_
        found = selected_coefficient(fit.selected, place, index, weights)
        if place >= self.data_.intercept or fit.verdicts[0] != VARYING:
            return found.doubted(found.values)
        # The intercept's curve takes over what a wrong verdict leaves of any term that follows the
        # index. The average over the structures tells how much that may be.
        rival = averaged_level(fit, np.zeros(self.data_.p), index)
        return found.doubted(rival if weights is None else weights @ rival)

    def _unselected(self) -> np.ndarray:
        """Whether each column's changes come from the fit that selects nothing."""
        verdicts = self._column_verdicts()
        return (verdicts != VARYING) & (np.arange(len(verdicts)) >= self.data_.intercept)

    def _changes(
        self, places: np.ndarray, index: np.ndarray, weights: np.ndarray, conf_level: float
    ) -> pd.DataFrame:
        check_option("conf_level", conf_level, PROBABILITY)
        names = column_names(self.data_)
        unselected = self._unselected()
        parts = [
            self._coefficient(place, index, unselected[place], weights)
            .table(conf_level)
            .assign(term=names[place])
            for place in places
        ]
        return stacked(parts, ["term", "estimate", "std_error", "conf_low", "conf_high", "p_value"])

    def _by_column(self, values: np.ndarray) -> np.ndarray:
        spread = np.empty(self.data_.p + self.data_.intercept, dtype=values.dtype)
        for term, value in zip(self.specification_.terms, values, strict=True):
            spread[term] = value
        return spread

    def _column_verdicts(self) -> np.ndarray:
        check_is_fitted(self)
        return self._by_column(self.solution_.verdicts)

    def _points(self, at: Any) -> tuple[np.ndarray, pd.Index]:
        """Values of the index as numbers, and as labels."""
        check_is_fitted(self)
        if at is None:
            values = grid(self.specification_.index)
            return values, pd.Index(values, name=self.index_name_)
        given = pd.Series(at if isinstance(at, pd.Series | pd.Index) else np.ravel(at))
        given = given.rename(self.index_name_).infer_objects()
        return self._within_range(index_values(given)), pd.Index(given)

    def _within_range(self, index: np.ndarray) -> np.ndarray:
        """The index, with a warning if it leaves the fit's range."""
        low, high = self.solution_.selected.curves.scale.knots[[0, -1]]
        if outside := np.count_nonzero((index < low) | (index > high)):
            warn_at_caller(
                f"{outside} of {len(index)} values of {self.index_name_!r} lie outside the fitted "
                f"range, {low:g} to {high:g}. The curves' end values were used for them, but a "
                "prediction continues a steady trend in the index itself.",
            )
        return index
