"""Estimators whose directions solve an eigenproblem: their eigenvalues, tests and tables."""

from math import inf
from operator import sub
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from sklearn.utils.validation import check_is_fitted

from ..base import DirectionEstimator
from ..data import ModelData
from ..data.moments import project
from ..errors import InputError
from ..threads import on_first_use
from .directions import TIED, Eigenpairs


class Reduction(DirectionEstimator):
    """A subclass's `_fit` ends with `_set_directions`, and it may give `_loading_variances`.

    Attributes
    ----------
    Those of `DirectionEstimator`, and:

    eigenvalues_ : all eigenvalues, the leading one first.
    dimension_test_ : the test of each dimension against a larger one.
    """

    _signed: ClassVar[bool] = False  # A negative eigenvalue is a finding, not noise.

    def scores(self, n_components: int | None = None) -> np.ndarray:
        """The fitted rows' scores; with `n_components`, on that many leading directions."""
        if n_components is None:
            return super().scores()
        check_is_fitted(self)
        self.data_.check_unchanged()
        return project(self.data_.X, self.data_.mean, self.spectrum_.loadings(n_components)[0])

    @property
    def dimension_test_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(self._test)

    def scree(self) -> pd.DataFrame:
        """Each eigenvalue and its share of their sum, in which noise below zero counts as zero."""
        check_is_fitted(self)
        values = self.eigenvalues_
        sizes = np.abs(values) if self._signed else values.clip(min=0.0)
        share = sizes / (sizes.sum() or 1.0)
        numbers = np.arange(1, len(values) + 1)
        shares = {"share": share, "cumulative_share": share.cumsum().clip(max=1.0)}
        kept = {"kept": numbers <= self.n_components_}
        return pd.DataFrame({"direction": numbers, "eigenvalue": values} | shares | kept)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "fit": self.glance(),
            "eigenvalues": self.scree(),
            "dimension_test": self.dimension_test_,
            "loadings": self.tidy(),
            "standardized_loadings": self.tidy(standardized=True),
        }

    def _summary_tables(self) -> dict[str, pd.DataFrame]:
        shown = self.n_components_ + 3
        return {
            "eigenvalues": self.scree().head(shown),
            "dimension_test": self.dimension_test_.head(shown),
            "loadings": self.tidy(),
        }

    def _loading_variances(self) -> np.ndarray:
        """The variances of the raw and the standardised loadings: (2, d, p). NaN if unknown."""
        return np.full((2, self.n_components_, self.data_.p), np.nan)

    @on_first_use
    def _errors(self) -> np.ndarray:
        if not self.n_components_:
            return np.empty((2, 0, self.data_.p))
        self.data_.check_unchanged()
        return np.sqrt(self._loading_variances())

    def _require_tall(self, data: ModelData, rows: int) -> None:
        """Refuse data whose Cov(X) cannot be inverted, or that has fewer than `rows` rows."""
        if data.p and data.p >= data.n - 1:
            raise InputError(
                f"{type(self).__name__} needs at least {max(rows, data.p + 2)} rows for {data.p} "
                f"predictors, and has {data.n}. DirectionRegressor, SparseSIR and "
                "ConditionalCovariance work with more predictors than rows."
            )
        self._require_size(data, rows)

    def _set_directions(
        self,
        spectrum: Eigenpairs,
        test: dict[str, np.ndarray],
        most: int,
        chosen: int | None = None,
    ) -> None:
        """Keep `n_components` of at most `most` directions.

        `test` has the columns of `dimension_test_`. "auto" takes the first dimension that it does
        not reject, or `chosen` where the subclass chooses by another rule.
        """
        if self.n_components != "auto":
            chosen = int(self.n_components)
            if chosen > most:
                raise InputError(
                    f"n_components={chosen}, but these data allow at most {most}: no more than "
                    "the predictors (n_features), and fewer than the response's groups or slices."
                )
        elif chosen is None:
            chosen = count_rejected(test["p_value"], self.alpha)
        self.spectrum_, self.eigenvalues_, self._test = spectrum, spectrum.values, test
        self._set_loadings(spectrum.loadings(min(chosen, most)))
        values = spectrum.values.tolist()
        gaps = map(abs, map(sub, values, values[1 : self.n_components_ + 1], strict=False))
        if min(gaps, default=inf) <= TIED * max(map(abs, values), default=0.0):
            self._warn(
                "Two leading eigenvalues are equal, as when the response determines several "
                "predictors exactly. Their directions can be mixed at will, so the loadings have "
                "no standard errors."
            )


def count_rejected(p_values: np.ndarray, level: float) -> int:
    """How many tests reject before the first that does not."""
    return [*(p_values < level).tolist(), False].index(False)


def tail_sums(values: np.ndarray) -> np.ndarray:
    """The sum of the values from each one on."""
    return np.add.accumulate(values[::-1])[::-1]


def chi_squared_test(statistic: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `dimension_test_` for the dimensions 0, 1, …"""
    statistic = np.maximum(statistic, 0.0)  # Unbiased eigenvalues can sum to less than zero.
    p_value = chdtrc(df, statistic)
    dimension = np.arange(len(statistic))
    return {"dimension": dimension, "statistic": statistic, "df": df, "p_value": p_value}
