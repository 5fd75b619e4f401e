"""`DirectionRegressor`: a numeric response as a smooth function of a few directions."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ..base import check_option, declares_options, wald_table
from ..base.estimator import NewRows, at_rows
from ..base.options import PROBABILITY
from ..data import ModelData
from ..engine.families import FAMILIES, outcome_of
from ..errors import InputError
from ..reduction.series.design import Lags
from ..reduction.series.lagging import LaggedData
from ..reduction.series.new_rows import lag_new_rows
from ..threads import on_first_use, serial_blas
from .results import ForwardModel


@declares_options
class DirectionRegressor(RegressorMixin, ForwardModel):
    """y = m(BᵀX) + σ(BᵀX)ε, for a few directions B and smooth functions m and σ.

    The directions start from the kernel estimate of Cov(E[X|Y]), and are refined together with the
    link m by penalised likelihood. Nothing is assumed of the predictors' distribution.

    Parameters
    ----------
    n_components : "auto" or a whole number
        "auto" adds directions while each gains more likelihood than its price. It may find none.
    max_components : None or a whole number
        The most that "auto" tries. None is 4, or for classes one less than their number, up to 10.
    alpha : the level of `eliminate`, and twice that of the linear test of no direction at all.
    family : "auto", "gaussian", "binomial" or "poisson"
        "auto" is binomial for a response of two values, Poisson with an offset, and else Gaussian.
    sparse : "auto", True or False
        Whether to select columns before the fit. "auto" does so with fewer than four rows a
        column, if a selection has more evidence than a ridge on all of them.
    rotation : "simple" or "principal"
        How two or more directions are reported. "simple" gives each an anchor column on which the
        others have no loading. "principal" gives uncorrelated scores, the weightiest first.
    lags, max_lags, season : as for `TimeSeriesSIR`, but by default there are no lags
        With lags, the response's and the predictors' past are predictors too.
    cluster, time, sampling_weights : None, or the name or position of a column
        They govern standard errors, tests, the number of directions, smoothing and folds.
    random_state : seeds the folds, and a sparse fit's permutations.

    Attributes
    ----------
    n_components_, components_, standardized_components_, std_error_ : as `KernelSIR` has them.
    family_, variance_ : the family's name, and what was taken to be independent.
    response_scale_ : "raw" or "normal scores": the scale on which the directions were fitted.
        Predictions are of the response's own mean on either.
    refined_ : False where the directions are left as inverse regression with a ridge gives them:
        with fewer than three rows a column, or with classes that are nearly separated.
    spread_ : whether the noise's spread moves with the scores.
    sparse_, support_ : whether columns were selected, and (p,) True for those that the fit uses.
    fitted_values_, residuals_ : (n,) arrays for the rows that were used, on the mean's scale.
    dimension_path_, comparison_ : the case for each number of directions, and its held-out error.
    lags_, season_, lag_path_ : as on `TimeSeriesSIR`; 0, 0 and None without lags.

    Examples
    --------
    >>> import condcov_report as ccr
    >>> data = ccr.datasets.load_boston()
    >>> model = ccr.DirectionRegressor().fit_formula("medv ~ log(crim) + rm + nox + lstat", data)
    >>> model.predict(data.head(3)).shape
    (3,)
    """

    takes_offset = True
    takes_trials = True

    family: str = "auto"
    lags: str | int | None = None
    max_lags: int | None = None
    season: str | int = "auto"

    def predict(self, X: Any, y: Any = None) -> np.ndarray:
        """The mean response of new rows: for a binomial one, the probability of a success.

        With lags, each row is forecast one step ahead from the rows before it. Pass y, or a table
        that holds the formula's response. A row's own response may be missing. The result is NaN
        for a row without a whole past, and after `fit_formula` for an incomplete row.
        """
        eta = self.linear_predictor(X, y)
        return self.solution_.link.family.mean(eta)

    def linear_predictor(self, X: Any, y: Any = None) -> np.ndarray:
        """`predict` on the scale of the family's link, with any offset included."""
        new = self._with_past(X, y)
        with serial_blas():
            eta = self.solution_.link.eta(self.solution_.own_scores(new.X))[0]
        return at_rows(eta + _offset(new), new)

    def predict_interval(self, X: Any, conf_level: float = 0.95, y: Any = None) -> pd.DataFrame:
        """`predict`, with an interval for the mean and one for a new response.

        `conf_low` and `conf_high` hold the mean, given the directions. `pred_low` and `pred_high`
        hold a new response, and follow the residuals' own shape and spread.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        new, link = self._with_past(X, y), self.solution_.link
        with serial_blas():
            scores, offset = self.solution_.own_scores(new.X), _offset(new)
            eta, std_error = link.eta(scores)[0] + offset, link.std_error(scores)[0]
            wald = wald_table(eta, std_error, conf_level, self.variance_.df)
            means = [link.family.mean(wald[name]) for name in _INTERVAL[:3]]
            values = np.column_stack([*means, *link.limits(scores, offset, conf_level)])
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(at_rows(values, new), index, _INTERVAL)

    def transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Each row's scores on the directions: shape (n, d). With lags, y is as for `predict`."""
        new = self._with_past(X, y)
        return at_rows(self._project(new.X), new)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, y, sample_weight).transform(X, y)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², over the rows that have a prediction."""
        from sklearn.metrics import r2_score

        predicted, y = self.predict(X, y), np.ravel(y)
        if self._outcome is not None and self._outcome.labels:
            y = pd.Series(y).map(_label).to_numpy() == self._outcome.labels[1]
        known = ~np.isnan(predicted)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(y[known].astype(float), predicted[known], sample_weight=weights))

    @on_first_use
    def fitted_values_(self) -> np.ndarray:
        self._check_data()
        assert self._outcome is not None
        offset = self._outcome.offset
        return self.solution_.link.mean(self._own, 0.0 if offset is None else offset)[0]

    @property
    def residuals_(self) -> np.ndarray:
        fitted = self.fitted_values_
        assert self._outcome is not None
        return self._outcome.y - fitted

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = super().tables()
        return tables if self.lag_path_ is None else tables | {"lag_path": self.lag_path_}

    def check_options(self) -> None:
        super().check_options()
        check_option("family", self.family, "auto", *FAMILIES)
        if self.lags is not None:
            Lags(self.lags, self.max_lags, self.season).check()
        elif self.max_lags is not None or self.season != "auto":
            raise InputError("max_lags and season have no effect without lags.")

    def _fit(self, data: ModelData) -> None:
        self.lags_, self.season_, self.lag_path_ = 0, 0, None
        if self.lags is not None:
            if data.weights is not None or data.y.ndim > 1:
                raise InputError(
                    "Lags need one row for each time, with one response and no weights."
                )
            self._require_roles(data)
            lags = Lags(self.lags, self.max_lags, self.season, bent=True)
            lagged, self.lag_path_ = lags.apply(data, self._warn)
            self._warn_left_out(
                {c: w for c, w in lagged.left_out.items() if c not in data.left_out}
            )
            self.data_ = data = lagged
            self.lags_, self.season_ = lagged.order
        outcome = outcome_of(data, self.family)
        self.family_ = outcome.family.name
        self._fit_directions(data, outcome)
        scale = self.solution_.link.fitted.stage.scale
        self.response_scale_ = "raw" if scale is None else scale.name

    def _facts(self) -> dict[str, Any]:
        lags = {} if self.lags is None else {"lags": self.lags_, "season": self.season_}
        return super()._facts() | {"response_scale": self.response_scale_} | lags

    def _with_past(self, X: Any, y: Any) -> NewRows:
        check_is_fitted(self)
        if isinstance(self.data_, LaggedData):
            return lag_new_rows(self.data_, X, y, self._encode)
        return self._new_rows(X)


_INTERVAL = ["estimate", "conf_low", "conf_high", "pred_low", "pred_high"]


def _offset(new: NewRows) -> np.ndarray | float:
    return new.roles["offset"].to_numpy(np.float64) if "offset" in new.roles else 0.0


def _label(value: Any) -> str:
    return value if isinstance(value, str) else f"{float(value):g}"
