"""From a table's rows to a lagged design, and from new rows to the same columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...base import Number, check_option
from ...covariance.kernel_fit import MIN_ROWS
from ...data import ModelData
from ...engine.variances.axis import TimeAxis, time_axis
from ...engine.variances.clustered import level_codes
from ...errors import InputError
from . import lagging
from .lagging import LaggedData, Order, apart, history
from .order import BLOCKS, FIRST_BLOCKS, compare_orders

USUAL_MAX_LAGS = 13  # A year of months, and one more to show that a year is enough.
_USUAL_MAX_COLUMNS = 400  # Each block of the comparison costs their cube.
_ROWS_A_COLUMN = 2  # In the shortest past that cross-validation learns from.
_MIN_CV_ROWS = 3 * BLOCKS
_PATH_COLUMNS = [*Order._fields, "cv_error", "excess", "std_error", "chosen"]


@dataclass(frozen=True)
class Lags:
    """The options `lags`, `max_lags` and `season`, as `TimeSeriesSIR` describes them.

    `bent` says that the model sees symmetric links, for which the order must then allow.
    """

    lags: Any = "auto"
    max_lags: int | None = None
    season: Any = "auto"
    bent: bool = False

    def check(self) -> None:
        check_option("lags", self.lags, "auto", Number(whole=True))
        check_option("max_lags", self.max_lags, None, Number(1, whole=True))
        check_option("season", self.season, "auto", Number(whole=True))
        if self.max_lags is not None and self.lags != "auto":
            raise InputError(f"max_lags={self.max_lags} has no effect without lags='auto'.")

    def apply(
        self, data: ModelData, warn: Callable[[str], None], view: bool = False
    ) -> tuple[LaggedData, pd.DataFrame]:
        """The lagged design in time order, and each order that cross-validation tried.

        The design always has the role "time". With the role "cluster", each cluster is a series of
        its own. Data that is lagged already, as the options ask, is returned as it is. With `view`,
        a large X may be a read-only view of the series, which is not C-ordered.
        """
        path = pd.DataFrame(columns=_PATH_COLUMNS)
        if isinstance(data, LaggedData):
            if self._as_asked(data.order) == data.order:
                return data, path
            data = data.series
        series, axis = in_time_order(data, warn)
        past = history(axis.steps)
        order = self._as_asked(Order(0 if series.p else 1))
        if (count := np.count_nonzero(past >= order.reach)) < MIN_ROWS and order.reach:
            raise InputError(
                f"A model with lags needs at least {MIN_ROWS} rows that have {order.reach} "
                f"complete rows just before them, and has {count}. Use fewer lags, or more rows."
            )
        carried = np.empty(0, dtype=int)
        if self.lags != 0 and np.count_nonzero(past) >= MIN_ROWS:
            carried = lagging.informative_pasts(series, np.flatnonzero(past))
        if self.lags == "auto":
            order, path = self._choose(series, carried, past, order, axis.season, warn)
        rows = np.flatnonzero(past >= order.reach)
        if order.reach:
            _warn_of_gaps(series, past, len(rows), warn)
        lagged = lagging.lag_series(series, carried, rows, order, view)
        if "time" not in lagged.roles:
            steps = pd.Series(axis.steps[rows], name="")
            lagged = replace(lagged, roles=lagged.roles | {"time": steps})
        usable = lagged.usable()
        assert isinstance(usable, LaggedData)
        return usable, path

    def _as_asked(self, open_choice: Order) -> Order:
        """The order that the options give, with `open_choice`'s parts for those left to "auto"."""
        lags, season = open_choice if self.lags == "auto" else (int(self.lags), 0)
        season = season if self.season == "auto" else int(self.season)
        return Order(lags, season if season > lags else 0)

    def _choose(
        self,
        series: ModelData,
        carried: np.ndarray,
        past: np.ndarray,
        least: Order,
        cycle: int,
        warn: Callable[[str], None],
    ) -> tuple[Order, pd.DataFrame]:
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
            warn(
                f"With {series.n} rows and {series.p + 1} series, there are too few rows to choose "
                f"the number of lags, and {least.lags} was used. Give lags as a number."
            )
            return least, pd.DataFrame(columns=_PATH_COLUMNS)
        tried = (Order(k, s * (s > k)) for s in seasons for k in range(least.lags, most + 1))
        orders, rows = list(dict.fromkeys(tried)), np.flatnonzero(past >= max(most, *seasons))
        path = compare_orders(series, carried, rows, orders, self.bent)
        chosen = orders[path["chosen"].argmax()]
        if chosen.lags == most > least.lags:
            remedy = "Raise max_lags" if most == limit else "The rows allow no more to be compared"
            warn(f"The most lags tried, {most}, did best, so more may matter. {remedy}.")
        return chosen, path


def in_time_order(data: ModelData, warn: Callable[[str], None]) -> tuple[ModelData, TimeAxis]:
    """The rows by cluster and time, less exact repeats. Two clusters' steps are never adjacent."""
    if "time" not in data.roles:
        if "cluster" in data.roles:
            raise InputError("Lags within clusters need the rows' times. Give time too.")
        return data, TimeAxis(data.rows, 0)
    steps, season = time_axis(data.roles["time"])
    if "cluster" in data.roles:
        steps = apart(steps, level_codes(data.roles["cluster"]))
    if (np.diff(steps) > 0).all():
        return data, TimeAxis(steps, season)
    order = np.argsort(steps, kind="stable")
    again = np.flatnonzero(np.diff(steps[order]) == 0)
    first, second = order[again], order[again + 1]
    differ = (data.y[first] != data.y[second]) | (data.X[first] != data.X[second]).any(axis=1)
    if differ.any():
        a, b = first[differ][0], second[differ][0]
        raise InputError(
            f"Data rows {data.rows[a] + 1} and {data.rows[b] + 1} differ, but both are at "
            f"{_when(data, a)}. A series has one row a time: average such rows, or give a "
            "panel's subjects as cluster."
        )
    if len(again):
        warn(
            f"{len(again)} of the rows repeated another exactly and had no say, the first at "
            f"{_when(data, first[0])}."
        )
    order = np.delete(order, again + 1)
    return data.take(order), TimeAxis(steps[order], season)


def _warn_of_gaps(
    series: ModelData, past: np.ndarray, n_whole: int, warn: Callable[[str], None]
) -> None:
    gaps = np.flatnonzero(past == 0)[1:]
    if "cluster" in series.roles:
        codes = level_codes(series.roles["cluster"])
        gaps = gaps[codes[gaps] == codes[gaps - 1]]
    if len(gaps):
        warn(
            f"The series has {len(gaps)} gap{'s' * (len(gaps) > 1)} of absent or incomplete "
            f"rows, the first after {_when(series, gaps[0] - 1)}. No lag reaches across a gap, "
            f"so {series.n - n_whole} rows lack a whole past and serve only as the past of "
            "later rows."
        )


def _when(data: ModelData, at: int) -> str:
    if "time" not in data.roles:
        return f"data row {data.rows[at] + 1}"
    column = data.roles["time"]
    return f"{column.name} {str(column.iloc[at]).removesuffix(' 00:00:00')}"
