"""`DirectionClassifier`: the chances of two or more classes, over a few directions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import column_or_1d

from ..base import declares_options
from ..base.estimator import at_rows
from ..data import ModelData
from ..engine.families import BINOMIAL
from ..errors import InputError
from ..threads import on_first_use, serial_blas
from .results import ForwardModel

MOST_CLASSES = 50  # Each has a surface of its own, and a step costs the cube of them all.


@declares_options
class DirectionClassifier(ClassifierMixin, ForwardModel):
    """The log odds of the classes are smooth functions of a few directions BᵀX.

    The options and most attributes are those of `DirectionRegressor`, without `family` and lags.

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns.
    family_ : "binomial" or "multinomial".
    fitted_values_ : (n, classes) the probabilities of the rows that were used.
    residuals_ : each class's indicator less its probability; with two classes, the second's alone.
    """

    if TYPE_CHECKING:  # No option, as an annotation here would be.
        classes_: np.ndarray

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an (n, p) array or a DataFrame, and labels of any type."""
        if y is None or (getattr(y, "ndim", 1) > 1 and y.shape[1:] != (1,)):
            return super().fit(X, y, sample_weight)
        name = getattr(y, "name", None)
        labels = y.to_numpy() if isinstance(y, pd.Series) else column_or_1d(y, warn=True)
        if labels.dtype.kind in "biuf":
            super().fit(X, pd.Series(labels, name=name), sample_weight)
            self.classes_ = self.classes_.astype(labels.dtype)
            return self
        codes, distinct = pd.factorize(labels, sort=True)
        text = pd.Categorical.from_codes(codes, [str(label) for label in distinct])
        super().fit(X, pd.Series(text, name=name), sample_weight)
        present = np.unique(codes[self.data_.rows])
        if len(present) == len(self.classes_):  # Else labels that differ only in form were merged.
            self.classes_ = distinct[present]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n, classes) each class's probability. After `fit_formula`, NaN for an incomplete row."""
        new = self._new_rows(X)
        with serial_blas():
            return at_rows(self._chances(self.solution_.own_scores(new.X)), new)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class. After `fit_formula`, None for an incomplete row."""
        chances = self.predict_proba(X)
        labels, absent = self.classes_[chances.argmax(axis=1)], np.isnan(chances[:, 0])
        return np.where(absent, np.array(None), labels) if absent.any() else labels

    @on_first_use
    def fitted_values_(self) -> np.ndarray:
        return self._chances(self._own)

    @property
    def residuals_(self) -> np.ndarray:
        chances = self.fitted_values_
        residuals = (self.data_.y[:, None] == np.arange(chances.shape[1])) - chances
        return residuals[:, 1] if chances.shape[1] == 2 else residuals

    def _fit(self, data: ModelData) -> None:
        values, codes = np.unique(data.y, return_inverse=True)
        if data.levels is None and (values % 1).any():
            raise InputError(
                f"Unknown label type: the response {data.response!r} is continuous. Use "
                "DirectionRegressor, or give the classes as text or as whole numbers."
            )
        if len(values) > MOST_CLASSES:
            raise InputError(
                f"The response {data.response!r} has {len(values)} classes, and the limit is "
                f"{MOST_CLASSES}. Merge the rare ones, or use DirectionRegressor for numbers."
            )
        whole = values.astype(np.int64)
        self.classes_ = whole if data.levels is None else np.array(data.levels, dtype=object)[whole]
        names = [str(label) for label in self.classes_]
        self.data_ = data = replace(data, y=codes.astype(np.float64), levels=names)
        outcome = BINOMIAL.outcome(data) if len(values) == 2 else None
        self.family_ = "multinomial" if outcome is None else outcome.family.name
        self._fit_directions(data, outcome)

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        chances = self.solution_.link.mean(scores).T
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def _output_labels(self) -> dict[str, Any]:
        """Of two classes, only the second's probability is tabulated."""
        return {"class": (self.data_.levels or [])[len(self.classes_) == 2 :]}

    def _facts(self) -> dict[str, Any]:
        return {"n_classes": len(self.classes_)} | super()._facts()
