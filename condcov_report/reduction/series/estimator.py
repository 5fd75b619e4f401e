"""`TimeSeriesSIR`: inverse regression of a series on its own past and on other series."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...base import Number, check_option, declares_options
from ...covariance.kernel_fit import MIN_ROWS
from ...data import ModelData
from ...data.columns import as_factor, as_frame, read_values
from ...data.expressions import Expression, tokenize
from ...engine.variances.axis import TimeAxis, later_steps, time_axis
from ...errors import InputError
from ...threads import lazy
from ..directions import Spectrum
from ..kernel_sir import KernelSIR
from ..selection.hidden import HiddenDirections
from ..selection.term_tests import TermTest
from . import inference, lagging
from .lagging import LaggedData, Order, history
from .order import BLOCKS, FIRST_BLOCKS, compare_orders

USUAL_MAX_LAGS = 13  # A year of months, and one more to show that a year is enough.
_USUAL_MAX_COLUMNS = 400
_ROWS_A_COLUMN = 2  # In the shortest past that cross-validation learns from.
_MIN_CV_ROWS = 3 * BLOCKS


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

    The other options are those of `KernelSIR`. The columns stand in the order of their lags, so
    `regularization="band"` has a meaning.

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
        data = self.data_
        if data.formula is None:
            now, roles = self._encode(X)
            size, rows = len(now), np.arange(len(now))
        else:
            X = as_frame(X)
            complete = X.filter(getattr(data.design, "needs", [])).notna().all(axis=1)
            size, rows = len(X), np.flatnonzero(complete)
            now, roles = self._encode(X.iloc[rows])
        reach = data.order.reach
        response = self._new_response(X, y, size)[rows] if reach else np.zeros(len(rows))
        timed = reach and "time" in roles
        steps = later_steps(data.series.roles["time"], roles["time"]) if timed else rows
        order = np.argsort(steps, kind="stable")
        if (np.diff(steps[order]) == 0).any():
            raise InputError(f"Two new rows have the same {roles['time'].name!r}. Keep one.")
        whole = np.flatnonzero(history(steps[order]) >= reach)
        past = lagging.response_columns(response[order], data.levels)
        lagged = lagging.stack_lags(now[order], past, data.carried, whole, data.order)
        scores = np.full((size, self.n_components_), np.nan)
        scores[rows[order[whole]]] = self._project(lagged[:, data.kept])
        return scores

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
        check_option("lags", self.lags, "auto", Number(whole=True))
        check_option("max_lags", self.max_lags, None, Number(1, whole=True))
        check_option("season", self.season, "auto", Number(whole=True))
        check_option("time", self.time, None, str, int)
        if self.max_lags is not None and self.lags != "auto":
            raise InputError(f"max_lags={self.max_lags} has no effect without lags='auto'.")

    def roles(self) -> dict[str, str | int]:
        return {} if self.time is None else {"time": self.time}

    def _fit(self, data: ModelData) -> None:
        columns = [*Order._fields, "cv_error", "excess", "std_error", "chosen"]
        self.lag_path_ = pd.DataFrame(columns=columns)
        if isinstance(data, LaggedData) and self._as_asked(data.order) != data.order:
            data = data.series
        if not isinstance(data, LaggedData):
            data = self.data_ = self._lagged(data)
        self.lags_, self.season_ = data.order
        super()._fit(data)

    def _as_asked(self, open_choice: Order) -> Order:
        """The order that the options give, with `open_choice`'s parts for those left to "auto"."""
        lags, season = open_choice if self.lags == "auto" else (int(self.lags), 0)
        season = season if self.season == "auto" else int(self.season)
        return Order(lags, season if season > lags else 0)

    def _lagged(self, data: ModelData) -> LaggedData:
        series, axis = self._in_time_order(data)
        past = history(axis.steps)
        order = self._as_asked(Order(0 if series.p else 1))
        if order.reach:
            self._require_history(past, order.reach)
        carried = np.empty(0, dtype=int)
        if self.lags != 0 and np.count_nonzero(past) >= MIN_ROWS:
            carried = lagging.informative_pasts(series, np.flatnonzero(past))
        if self.lags == "auto":
            order = self._choose_order(series, carried, past, order, axis.season)
        rows = np.flatnonzero(past >= order.reach)
        gaps = np.flatnonzero(past == 0)[1:]
        if len(gaps) and order.reach:
            self._warn(
                f"The series has {len(gaps)} gap{'s' * (len(gaps) > 1)} of absent or incomplete "
                f"rows, the first after {_when(series, gaps[0] - 1)}. No lag reaches across a gap, "
                f"so {series.n - len(rows)} rows lack a whole past and serve only as the past of "
                "later rows."
            )
        lagged = lagging.lag_series(series, carried, rows, order).usable()
        self._warn_left_out(
            {c: why for c, why in lagged.left_out.items() if c not in data.left_out}
        )
        assert isinstance(lagged, LaggedData)
        return lagged

    def _in_time_order(self, data: ModelData) -> tuple[ModelData, TimeAxis]:
        if "time" not in data.roles:
            if self.time is not None:
                raise InputError(
                    "The data has no time. Prepare it with this estimator's `prepare`."
                )
            return data, TimeAxis(data.rows, 0)
        steps, season = time_axis(data.roles["time"])
        order = np.argsort(steps, kind="stable")
        again = np.flatnonzero(np.diff(steps[order]) == 0)
        first, second = order[again], order[again + 1]
        differ = (data.y[first] != data.y[second]) | (data.X[first] != data.X[second]).any(axis=1)
        if differ.any():
            a, b = first[differ][0], second[differ][0]
            raise InputError(
                f"Data rows {data.rows[a] + 1} and {data.rows[b] + 1} differ, but both are at "
                f"{_when(data, a)}. A series has one row a time: average such rows, or fit one "
                "series of a panel at a time."
            )
        if len(again):
            self._warn(
                f"{len(again)} of the rows repeated another exactly and had no say, the first at "
                f"{_when(data, first[0])}."
            )
        order = np.delete(order, again + 1)
        return data.take(order), TimeAxis(steps[order], season)

    def _require_history(self, past: np.ndarray, lags: int) -> None:
        rows = np.count_nonzero(past >= lags)
        if rows < MIN_ROWS:
            raise InputError(
                f"TimeSeriesSIR needs at least {MIN_ROWS} rows that have {lags} complete rows "
                f"just before them, and has {rows}. Use fewer lags, or a longer series."
            )

    def _choose_order(
        self, series: ModelData, carried: np.ndarray, past: np.ndarray, least: Order, cycle: int
    ) -> Order:
        def affordable(order: Order) -> bool:
            rows = np.count_nonzero(past >= order.reach)
            columns = series.p + order.lags * len(carried)
            if rows < max(_MIN_CV_ROWS, _ROWS_A_COLUMN * columns * BLOCKS / FIRST_BLOCKS):
                return False
            # All orders are compared on the same rows, of which gaps should not take most.
            usual = 2 * rows >= series.n and columns <= _USUAL_MAX_COLUMNS
            return usual or order == (1, least.season) or self.max_lags is not None

        seasons = [least.season]
        if self.season == "auto" and cycle and affordable(Order(1, cycle)):
            seasons.append(cycle)
        most, limit = 0, min(self.max_lags or USUAL_MAX_LAGS, series.n)
        while most < limit and affordable(Order(most + 1, seasons[-1])):
            most += 1
        if not most:
            self._warn(
                f"With {series.n} rows and {series.p + 1} series, there are too few rows to choose "
                f"the number of lags, and {least.lags} was used. Give lags as a number."
            )
            return least
        tried = (Order(k, s * (s > k)) for s in seasons for k in range(least.lags, most + 1))
        orders, rows = list(dict.fromkeys(tried)), np.flatnonzero(past >= max(most, *seasons))
        self.lag_path_ = compare_orders(series, carried, rows, orders)
        chosen = orders[self.lag_path_["chosen"].argmax()]
        if chosen.lags == most > least.lags:
            remedy = "Raise max_lags" if most == limit else "The rows allow no more to be compared"
            self._warn(f"The most lags tried, {most}, did best, so more may matter. {remedy}.")
        return chosen

    def _new_response(self, X: Any, y: Any, n: int) -> np.ndarray:
        """The response of new rows as the fit's numbers, with NaN where it is missing."""
        data = self.data_
        if y is not None:
            values = read_values(pd.Series(np.ravel(y)), data.response)
        elif data.formula is not None:
            source = data.formula[: next(t.start for t in tokenize(data.formula) if t.value == "~")]
            values = Expression.parse(source.strip(), X.columns).values(X)
        else:
            raise InputError("The response's own past is a predictor. Call transform(X, y).")
        if len(values) != n:
            raise InputError(f"y must have one value for each of the {n} rows, not {len(values)}.")
        if data.levels is None:
            if not isinstance(values, np.ndarray) or np.isinf(values).any():
                raise InputError(f"{data.response!r} must hold finite numbers, as in the fit.")
            return values
        labels = as_factor(values)
        if unseen := sorted(set(labels.categories) - set(data.levels)):
            raise InputError(
                f"{data.response!r} has the level {unseen[0]!r}, which the fit lacked."
            )
        codes = labels.set_categories(data.levels).codes
        return np.where(codes < 0, np.nan, codes)

    def _entry_variation(self, X: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return inference.entry_errors(X, centre, self.smoother_)

    @lazy
    def _share_inference(self) -> tuple[np.ndarray, np.ndarray]:
        self.data_.check_unchanged()
        return inference.share_inference(self.data_, self.smoother_)

    @lazy
    def _hidden(self) -> HiddenDirections:
        return inference.hidden_directions(super()._hidden)

    def _loading_variances(self) -> np.ndarray:
        fit = self.data_, self.smoother_, self.spectrum_
        return inference.loading_variances(*fit, self.n_components_)

    def _test_dimension(self, spectrum: Spectrum, most: int) -> dict[str, np.ndarray]:
        independent = super()._test_dimension(spectrum, most)
        return inference.dimension_test(independent, self.data_, spectrum, self.df_)

    def _make_term_test(self) -> TermTest:
        return inference.SerialTest(super()._make_term_test())

    def _facts(self) -> dict[str, Any]:
        return {"lags": self.lags_, "season": self.season_} | super()._facts()


def _when(data: ModelData, at: int) -> str:
    if "time" not in data.roles:
        return f"data row {data.rows[at] + 1}"
    column = data.roles["time"]
    return f"{column.name} {str(column.iloc[at]).removesuffix(' 00:00:00')}"
