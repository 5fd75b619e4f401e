"""The options, the fit and the loadings of `DirectionRegressor` and `DirectionClassifier`."""

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import DirectionEstimator, Number, SamplingOptions, check_option, declares_options
from ..data import ModelData
from ..engine.families import Outcome
from ..engine.variances import variance_of
from ..errors import InputError
from ..multi_index.newton import converge, evaluate
from ..reduction.series.lagging import LaggedData
from ..threads import on_first_use, serial_blas
from .settings import ForwardSettings
from .solution import solve

MIN_ROWS = 8
_REFIT_STEPS = 4  # Rows of the same table start so near that these are enough.


@declares_options
class ForwardFit(DirectionEstimator, SamplingOptions):
    """The options and attributes are described on `DirectionRegressor`."""

    n_components: str | int = "auto"
    max_components: int | None = None
    alpha: float = 0.05
    sparse: str | bool = "auto"
    rotation: str = "simple"
    random_state: int | None = 0

    def refit_directions(self, rows: np.ndarray) -> np.ndarray:
        """(d, p) directions from these of the fitted rows alone, a few steps from the whole fit."""
        self._check_data()
        fitted = self.solution_.link.fitted
        with serial_blas():
            fit = converge(evaluate(fitted.rows.problem(rows), fitted.model), _REFIT_STEPS, 0.5)
        axes = fit.model.directions @ fitted.rows.components.axes
        return self.data_.widen(self._spread_out(self.solution_.loadings.mapping @ axes, 0.0))

    def tidy(self, conf_level: float = 0.95, standardized: bool = False) -> pd.DataFrame:
        """One row for each direction and predictor: its loading, raw unless `standardized`.

        A loading that the rotation fixes at zero has no interval. A sparse fit lists only the
        selected columns, without intervals, since those would ignore the selection.
        """
        table = super().tidy(conf_level, standardized)
        return table[table["term"].isin(self._fitted_columns)].reset_index(drop=True)

    def check_options(self) -> None:
        super().check_options()
        self._check_components()
        check_option("max_components", self.max_components, None, Number(1, whole=True))
        check_option("sparse", self.sparse, "auto", True, False)
        check_option("rotation", self.rotation, "simple", "principal")
        check_option("random_state", self.random_state, None, Number(whole=True))

    def _drops_remote_rows(self, data: ModelData) -> bool:
        return not isinstance(data, LaggedData)  # Its series was looked at before it was lagged.

    def _check_width(self, term_of: list[str]) -> None:
        """Any number will do: beyond a thousand columns, no p × p matrix is formed."""

    def _fit_directions(self, data: ModelData, outcome: Outcome | None) -> None:
        """Without an `outcome`, the data's response holds three or more classes."""
        self._require_size(data, 2)
        self._require_roles(data)
        self.variance_, self._outcome = variance_of(data), outcome
        if self.variance_.size < MIN_ROWS:
            counted = " The weights count repeats; see sampling_weights." * (
                data.weights is not None
            )
            raise InputError(
                f"{type(self).__name__} needs at least {MIN_ROWS} rows, and has "
                f"{self.variance_.size:g}.{counted}"
            )
        settings = self._settings()
        self.solution_ = solution = solve(data, outcome, self.variance_, settings)
        fitted = solution.link.fitted
        if fitted.d < (settings.n_components or 0):
            raise InputError(
                f"n_components={self.n_components}, but these data allow at most {fitted.d}: no "
                "more than the predictors (n_features), and with few rows fewer than the classes."
            )
        self.sparse_, self.spread_ = solution.columns is not None, len(fitted.model.parts) > 1
        self.refined_ = fitted.stage.scoring is None
        self._set_loadings(self._spread_out(solution.loadings.estimates, 0.0))
        self.support_ = data.widen(self._spread_out(np.ones(len(self._fitted_columns)), 0.0)) > 0
        self._warn_of_separation()
        if not fitted.prepared.testable:
            self._warn(
                f"The fit uses all {len(self._fitted_columns):,} columns, and {data.n:,} rows "
                "cannot tell them apart, so no term has a test or an interval. sparse=True "
                "selects a few."
            )

    def _settings(self) -> ForwardSettings:
        return ForwardSettings(
            None if self.n_components == "auto" else int(self.n_components),
            self.max_components,
            self.alpha,
            None if self.sparse == "auto" else bool(self.sparse),
            self.rotation,
            self.random_state,
        )

    @on_first_use
    def _own(self) -> np.ndarray:
        self._check_data()
        return self.solution_.own_scores(self.data_.X)

    @on_first_use
    def _errors(self) -> np.ndarray:  # type: ignore[override]
        if not self._has_intervals:
            return np.full(self._loadings.shape, np.nan)
        self._check_data()
        return self.solution_.loadings.std_errors

    def _loading_df(self) -> np.ndarray | None:
        if not self._has_intervals:
            return None
        with serial_blas():
            return self.solution_.loadings.df.ravel()

    @property
    def _has_intervals(self) -> bool:
        """Not after a selection, nor with so few rows that the ridge decides the loadings."""
        wide = self.solution_.link.fitted.prepared.wide
        return self.n_components_ > 0 and not self.sparse_ and not wide

    @property
    def _fitted_columns(self) -> list[str]:
        at, columns = self.solution_.columns, self.data_.columns
        return columns if at is None else [columns[j] for j in at]

    def _spread_out(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Values for the fitted columns along the last axis, spread over all the usable ones."""
        if self.solution_.columns is None:
            return values
        whole = np.full((*values.shape[:-1], self.data_.p), fill)
        whole[..., self.solution_.columns] = values
        return whole

    def _check_data(self) -> None:
        check_is_fitted(self)
        self.data_.check_unchanged()

    def _warn_of_separation(self) -> None:
        link = self.solution_.link
        classes = link.fitted.rows.likelihood.classes
        if classes is None or not self.n_components_:
            return
        eta = link.eta(self.solution_.own_scores(self.data_.X))
        if len(eta) == 1:
            apart = eta[0, classes == 0].max() < eta[0, classes == 1].min()
        else:
            apart = (eta.argmax(axis=0) == classes).all()
        if apart:
            self._warn(
                "The predictors separate the outcomes completely. The estimates are finite because "
                "they are shrunk, but the data set no upper limit on the link's steepness."
            )
