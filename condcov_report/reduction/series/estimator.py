"""`TimeSeriesSIR`: inverse regression of a series on its own past and on other series."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...base import declares_options
from ...base.estimator import at_rows
from ...base.sampling import check_column
from ...data import ModelData
from ...errors import InputError
from ..directions import Eigenpairs
from ..kernel_sir import KernelSIR, dimension_test
from .design import Lags
from .lagging import LaggedData
from .new_rows import lag_new_rows

_NO_WEIGHTS = (
    "TimeSeriesSIR takes no weights: a series has one row a time, and each row is also the past of "
    "later rows. To weight rows, make the lags as columns and use KernelSIR."
)


@declares_options
class TimeSeriesSIR(KernelSIR):
    """`KernelSIR` of Y_t on X_t and on Y and X at t − 1, …, t − L, allowing for dependence.

    Give it the rows as they are, incomplete ones too: a row that is dropped leaves a gap, and no
    lag reaches across a gap. "y ~ 1" is a pure autoregression. The series should be stationary.

    Parameters
    ----------
    lags : "auto" or a whole number
        L. "auto" takes the fewest lags that forecast later rows within one standard error of the
        best number.
    max_lags : None or a whole number
        The most that "auto" tries. None tries up to 13, as far as the rows allow.
    season : "auto" or a whole number
        One longer lag of the response alone, such as 12 for months; 0 for none. With "auto",
        `lags="auto"` also tries the cycle that the dates in `time` suggest.
    time : None, or the name or position of a column
        Dates or numbers that order the rows and reveal gaps; the column is then no predictor.
        With None, each row is one step after the row before it.
    cluster : None, or the name or position of a column
        Each of its values has a series of its own, as in a panel. It needs `time`. Lags stay within
        a series, and the series are taken to be independent.

    The other options are those of `KernelSIR`, except that rows cannot be weighted. The columns
    stand in the order of their lags, so `regularization="band"` has a meaning.

    Attributes
    ----------
    Those of `KernelSIR`, for columns such as "y[t-1]". Standard errors and tests use long-run
    variances.

    lags_, season_ : L, and the seasonal lag or 0.
    lag_importance_ : a DataFrame with a row for each lag and a column for each variable, which
        holds the shares of `importance()`.
    lag_path_ : each L and season that cross-validation tried, and its error.
    """

    if TYPE_CHECKING:  # No option, as an annotation here would be.
        data_: LaggedData

    takes_weights = False

    lags: str | int = "auto"
    max_lags: int | None = None
    season: str | int = "auto"
    time: str | int | None = None

    def transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Each row's scores, or NaN for a row without a whole past among these rows: (n, d).

        The response's past is a predictor: pass y, or a table that holds the formula's response.
        A row's own response may be missing, as when it is yet to be forecast.
        """
        check_is_fitted(self)
        new = lag_new_rows(self.data_, X, y, self._encode)
        return at_rows(self._project(new.X), new)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X, y).transform(X, y)

    def importance(self) -> pd.DataFrame:
        """One row for each variable and lag: its share in the directions, and its test.

        A share sums the term's squared standardised loadings, weighting each direction by its
        eigenvalue. The p-value is that of `predictor_tests`.
        """
        check_is_fitted(self)
        d, data = self.n_components_, self.data_
        shares = self.eigenvalues_[:d].clip(min=0.0) @ self.spectrum_.loadings(d)[1] ** 2
        shares /= shares.sum() or 1.0
        rows = [(term, *data.sources[term], shares[at].sum()) for term, at in data.terms.items()]
        table = pd.DataFrame(rows, columns=["term", "variable", "lag", "importance"])
        return table.assign(p_value=self.predictor_tests()["p_value"])

    @property
    def lag_importance_(self) -> pd.DataFrame:
        table = self.importance()
        variables = sorted(table["variable"].unique(), key=lambda v: v != self.data_.response)
        return table.pivot(index="lag", columns="variable", values="importance")[variables]

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"lag_path": self.lag_path_, "importance": self.importance()}

    def check_options(self) -> None:
        super().check_options()
        Lags(self.lags, self.max_lags, self.season).check()
        check_column("time", self.time)
        if self.sampling_weights is not None:
            raise InputError(_NO_WEIGHTS)

    def roles(self) -> dict[str, str | int]:
        return super().roles() | ({} if self.time is None else {"time": self.time})

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Fit to an (n, p) array or a DataFrame, with a row for each time."""
        return self._fit_xy(X, y)

    def fit_data(self, data: ModelData) -> Self:
        if data.weights is not None or "sampling_weights" in data.roles:
            raise InputError(_NO_WEIGHTS)
        return super().fit_data(data)

    def _fit(self, data: ModelData) -> None:
        if self.time is not None and "time" not in data.roles:
            raise InputError("The data has no time. Prepare it with this estimator's `prepare`.")
        lags = Lags(self.lags, self.max_lags, self.season)
        self.data_, self.lag_path_ = lags.apply(data, self._warn, view=True)
        dropped = self.data_.left_out.items()
        self._warn_left_out({name: why for name, why in dropped if name not in data.left_out})
        self.lags_, self.season_ = self.data_.order
        super()._fit(self.data_)

    def _test_dimension(self, spectrum: Eigenpairs, most: int) -> dict[str, np.ndarray]:
        """With no direction the response is independent of its own past, if that is a column.

        The first test is then that of independent rows: estimating a dependence would cost power.
        """
        test, data = super()._test_dimension(spectrum, most), self.data_
        if any(term == data.response for term, _ in data.sources.values()):
            first = dimension_test(spectrum.values, data.n, self.df_, 1) | {"inflation": np.ones(1)}
            return {name: np.append(first[name], column[1:]) for name, column in test.items()}
        return test

    def _facts(self) -> dict[str, Any]:
        return {"lags": self.lags_, "season": self.season_} | super()._facts()
