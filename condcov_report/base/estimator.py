"""The base of every estimator: arrays, tables and formulas in; tables and summaries out."""

import sys
import warnings
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from ..data import ModelData, from_array, from_formula, from_frame
from ..data.columns import as_frame, lookalikes
from ..data.design import Positions, Roles
from ..data.model_data import check_dense
from ..data.remote import without_remote_rows
from ..errors import DataWarning, InputError
from ..threads import serial_blas
from .summary import Summary

_PACKAGE = __name__.partition(".")[0]
_NAMED_IN_WARNING = 10  # Columns that get a warning each. More would bury the other warnings.


class NewRows(NamedTuple):
    """The rows of new data for which a fit has results."""

    X: np.ndarray
    roles: Roles
    rows: np.ndarray  # their positions among the rows given
    size: int  # the number of rows given


def at_rows(values: np.ndarray, new: NewRows) -> np.ndarray:
    """Results for the `new` rows, in their places among missing ones for the other rows given."""
    if len(new.rows) == new.size and (np.diff(new.rows) > 0).all():
        return values
    whole = np.full((new.size, *values.shape[1:]), np.nan)
    whole[new.rows] = values
    return whole


class Estimator(BaseEstimator):
    """A subclass gives `check_options`, `_fit`, `tidy`, `glance` and `tables`.

    Attributes
    ----------
    data_ : the `ModelData` of the fit. Results that cost a pass over it are computed on first use.
    warnings_ : the text of every warning that the fit raised.
    """

    centred: ClassVar[bool] = True  # X is always centred, so a formula's `- 1` has no effect.
    takes_matrix_response: ClassVar[bool] = False  # The response may have several columns.
    takes_trials: ClassVar[bool] = False  # It may be cbind(successes, failures).
    takes_weights: ClassVar[bool] = False  # Rows may count several times. See `TakesWeights`.
    takes_offset: ClassVar[bool] = False  # A formula may hold `offset()`.

    data_: ModelData
    warnings_: list[str]

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an (n, p) array or a DataFrame, whose text columns are dummy-coded."""
        return self._fit_xy(X, y)

    def fit_formula(self, formula: str, data: Any, weights: Any = None) -> Self:
        """Fit an R-style formula to the complete rows of a DataFrame.

        `weights`, for the estimators that take them, is a column's name or one number a row.
        """
        return self.fit_data(self.prepare(formula, data, weights))

    def prepare(self, formula: str, data: Any, weights: Any = None) -> ModelData:
        """The formula's data, which `fit_data` of several estimators can share."""
        self.check_options()
        with serial_blas():
            return from_formula(
                formula, data, self.roles(), weights, self._check_width, centred=self.centred
            )

    def fit_data(self, data: ModelData) -> Self:
        """Fit to prepared data, such as `other.data_` or `other.data_.take(rows)`."""
        self.check_options()
        self._forget()
        return self._fit_prepared(data)

    def tidy(self) -> pd.DataFrame:
        """One row an estimate: term, estimate, std_error, conf_low, conf_high, p_value."""
        raise NotImplementedError

    def glance(self) -> pd.DataFrame:
        """One row about the whole fit."""
        raise NotImplementedError

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of results, by name. Reports and exports are made from these."""
        raise NotImplementedError

    def summary(self) -> Summary:
        """The fit in a form that reads well in a terminal and in a notebook."""
        facts = self.glance().to_dict("records")[0]
        data = self.data_
        notes = list(self.warnings_)
        if data.missing:
            counts = ", ".join(f"{name} ({count})" for name, count in data.missing.items())
            notes.append(f"{data.n} of {data.n_given} rows were used. Missing values: {counts}.")
        title = f"{type(self).__name__}: {data.formula or data.response}"
        return Summary(title, facts, self._summary_tables(), notes)

    def check_options(self) -> None:
        """Refuse an option's value that cannot be used. An override calls this one first."""

    def roles(self) -> dict[str, str | int]:
        """The columns that are no predictors, by name or position: {"index": "age"}."""
        return {}

    def _check_width(self, term_of: list[str]) -> None:
        """Refuse too many columns, given each one's term. By default, for a p × p matrix."""
        check_dense(len(term_of))

    def _fit(self, data: ModelData) -> None:
        raise NotImplementedError

    def _drops_remote_rows(self, data: ModelData) -> bool:
        """Whether a row with an absurd predictor is left out. A published estimator keeps it."""
        return False

    def _drops_collinear(self) -> bool:
        """Whether to look for collinear columns, which may take O(np²)."""
        return True

    def _summary_tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in self.tables().items() if name != "fit"}

    def _fit_prepared(self, data: ModelData) -> Self:
        """`fit_data`, once the options are checked and an earlier fit is forgotten."""
        self._check_width(data.term_of)
        name = type(self).__name__
        if data.y.ndim > 1 and not (self.takes_matrix_response or self.takes_trials):
            raise InputError(f"{name} takes one response: y should be a 1d array. SIR takes more.")
        if data.weights is not None and not self.takes_weights:
            raise InputError(f"{name} takes no weights.")
        if "offset" in data.roles and not self.takes_offset:
            raise InputError(
                f"{name} takes no offset. DirectionRegressor and VaryingCoefficientRegressor do."
            )
        try:
            self.warnings_ = []
            with serial_blas():
                data = without_remote_rows(data) if self._drops_remote_rows(data) else data
                self.data_ = data.usable(self._drops_collinear()) if data.p else data
                for note in data.notes:
                    self._warn(note)
                self._warn_left_out(self.data_.left_out)
                self._warn_of_lookalikes(data)
                self._fit(self.data_)
        except BaseException:
            self._forget()
            raise
        design = data.design
        if isinstance(design, Positions):
            self.n_features_in_ = design.width
        else:
            self._name_features(design.needs)
        return self

    def _fit_xy(self, X: Any, y: Any, weights: Any = None) -> Self:
        self.check_options()
        self._forget()
        if getattr(y, "shape", ())[1:] == (1,) and not self.takes_matrix_response:
            column_or_1d(y, warn=True)
        with serial_blas():
            if not _is_table(X):
                return self._fit_prepared(from_array(self._numbers(X), y, self.roles(), weights))
            frame = as_frame(X)
            self._fit_prepared(from_frame(frame, y, self.roles(), weights, self._check_width))
        self._name_features(frame.columns)
        if isinstance(X, pd.DataFrame) and not all(isinstance(name, str) for name in X.columns):
            del self.feature_names_in_  # scikit-learn takes only text for names.
        return self

    def _encode(self, new: Any) -> tuple[np.ndarray, Roles]:
        """New data as the fit's X and roles."""
        check_is_fitted(self)
        if isinstance(self.data_.design, Positions):
            new = self._numbers(new)
            if new.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {new.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
        return self.data_.encode(new)

    def _new_rows(self, new: Any) -> NewRows:
        """As `_encode`, but a formula's fit passes over incomplete rows, as it did in its own."""
        check_is_fitted(self)
        if self.data_.formula is not None:
            return NewRows(*self.data_.encode_complete(new), len(as_frame(new)))
        X, roles = self._encode(new)
        return NewRows(X, roles, np.arange(len(X)), len(X))

    def _numbers(self, X: Any) -> np.ndarray:
        if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
            return X  # scikit-learn's checks would take a tenth of a small fit.
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        kinds = [np.float64, np.float32]
        return check_array(X, dtype=kinds, ensure_all_finite=False, estimator=self, input_name="X")

    def _name_features(self, names: Any) -> None:
        self.feature_names_in_ = np.asarray(names, dtype=object)
        self.n_features_in_ = len(names)

    def _require_roles(self, data: ModelData) -> None:
        """Refuse prepared data that lacks a column which the options name."""
        for role in self.roles():
            if role not in data.roles:
                raise InputError(
                    f"The data has no {role}. Prepare it with this estimator's `prepare`."
                )

    def _require_size(self, data: ModelData, rows: int) -> None:
        """Refuse data without a predictor, or with fewer than `rows` rows."""
        if not data.p:
            reasons = "".join(f" {name!r}: {why}." for name, why in data.left_out.items())
            raise InputError(f"No usable predictor is left.{reasons[:500]}")
        if data.n < rows:
            raise InputError(
                f"{type(self).__name__} needs at least {rows} rows here, and has {data.n}."
            )

    def _warn(self, text: str, category: type[Warning] = DataWarning) -> None:
        """Warn at the caller's own line, and keep the text for summaries and reports."""
        self.warnings_.append(text)
        warn_at_caller(text, category)

    def _warn_left_out(self, left_out: dict[str, str]) -> None:
        for name in list(left_out)[:_NAMED_IN_WARNING]:
            self._warn(f"Column {name!r} was left out: {left_out[name]}.")
        if len(left_out) > _NAMED_IN_WARNING:
            more = len(left_out) - _NAMED_IN_WARNING
            self._warn(f"{more} more columns were left out; data_.left_out names them.")

    def _warn_of_lookalikes(self, data: ModelData) -> None:
        factors = {data.response: data.levels, **getattr(data.design, "levels", {})}
        for name, levels in factors.items():
            if levels is not None and (pair := lookalikes(levels)):
                self._warn(
                    f"{name!r} has the levels {pair[0]!r} and {pair[1]!r}, which were kept apart. "
                    "If they mean the same, spell them alike."
                )

    def _forget(self) -> None:
        """Drop an earlier fit's results, those computed on first use too."""
        kind: type = type(self)
        for name in [name for name in vars(self) if _is_result(kind, name)]:
            delattr(self, name)

    def __dir__(self) -> list[str]:
        # scikit-learn's own reads every attribute, and so would compute each cached result.
        return list(object.__dir__(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = self.takes_matrix_response
        return tags


class TakesWeights(Estimator):
    """An estimator whose rows may each stand for several equal ones."""

    takes_weights = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an (n, p) array or a DataFrame. `sample_weight` counts each row's repeats."""
        return self._fit_xy(X, y, sample_weight)


def warn_at_caller(text: str, category: type[Warning] = DataWarning) -> None:
    """Warn at the line outside this package that led here."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith((_PACKAGE, "contextlib")):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, category, stacklevel=level)


@cache
def _is_result(kind: type, name: str) -> bool:
    cached = isinstance(getattr(kind, name, None), cached_property)
    return cached or (name.endswith("_") and not name.startswith("__"))


def _is_table(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas")
