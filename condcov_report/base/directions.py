"""What every estimator of directions shares: loadings, their number, and `transform`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from ..data.moments import project
from .estimator import Estimator, at_rows
from .inference import wald_table
from .options import PROBABILITY, WHOLE, check_option


class DirectionEstimator(TransformerMixin, Estimator):
    """A subclass's `_fit` calls `_set_loadings`, and it gives their `_errors`.

    Attributes
    ----------
    components_ : (d, p) directions of unit length, in the predictors' own units. Each is signed so
        that its largest standardised loading is positive. A left-out column has the loading 0.
    standardized_components_ : (d, p) the same for predictors of unit variance: compare these.
    std_error_, standardized_std_error_ : (d, p) their standard errors, computed on first use.
    n_components_ : d, which may be zero.
    columns_ : the names of the p columns.
    """

    n_components: Any
    alpha: float = 0.05

    def transform(self, X: Any) -> np.ndarray:
        """Each row's scores on the directions, about the fit's own centre: shape (n, d).

        After `fit_formula`, an incomplete row has missing scores.
        """
        new = self._new_rows(X)
        return at_rows(self._project(new.X), new)

    def scores(self) -> np.ndarray:
        """The fitted rows' scores."""
        check_is_fitted(self)
        self.data_.check_unchanged()
        return self._project(self.data_.X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        _check_feature_names_in(self, input_features)
        return np.array([f"direction_{j + 1}" for j in range(self.n_components_)], dtype=object)

    @property
    def std_error_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.data_.widen(self._errors[0], np.nan)

    @property
    def standardized_std_error_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.data_.widen(self._errors[1], np.nan)

    def tidy(self, conf_level: float = 0.95, standardized: bool = False) -> pd.DataFrame:
        """One row for each direction and predictor: its loading, raw unless `standardized`.

        A raw direction's length is set by the predictors in the smallest units, whose errors then
        enter every loading. So the standardised loading and its p-value stand beside the raw ones.
        """
        check_is_fitted(self)
        d, columns = self.n_components_, self.data_.columns
        loadings, errors = self._loadings.reshape(2, -1), self._errors.reshape(2, -1)
        df = self._loading_df()
        raw, scaled = (wald_table(loadings[k], errors[k], conf_level, df) for k in (0, 1))
        labels = {"direction": np.repeat(np.arange(1, d + 1), len(columns)), "term": columns * d}
        if standardized:
            return pd.DataFrame(labels | scaled)
        extra = {"standardized": scaled["estimate"], "standardized_p_value": scaled["p_value"]}
        return pd.DataFrame(labels | raw | extra)

    def glance(self) -> pd.DataFrame:
        check_is_fitted(self)
        sizes = {"n_obs": self.data_.n, "n_predictors": self.data_.p}
        return pd.DataFrame([sizes | {"n_components": self.n_components_} | self._facts()])

    def _facts(self) -> dict[str, Any]:
        """The subclass's own columns of `glance`."""
        return {}

    @property
    def _errors(self) -> np.ndarray:
        """The standard errors of the raw and the standardised loadings: (2, d, p), or NaN."""
        raise NotImplementedError

    def _loading_df(self) -> np.ndarray | None:
        """(dp,) the errors' degrees of freedom, or None for the normal approximation."""
        return None

    def _project(self, X: np.ndarray) -> np.ndarray:
        return project(X, self.data_.mean, self._loadings[0])

    def _check_components(self) -> None:
        check_option("n_components", self.n_components, "auto", WHOLE)
        check_option("alpha", self.alpha, PROBABILITY)

    def _set_loadings(self, loadings: np.ndarray) -> None:
        """Keep the (2, d, p) raw and standardised loadings of the data's usable columns."""
        self._loadings, self.n_components_ = loadings, loadings.shape[1]
        wide = self.data_.widen(loadings)
        self.components_, self.standardized_components_ = wide[0], wide[1]
        self.columns_ = self.data_.all_columns
