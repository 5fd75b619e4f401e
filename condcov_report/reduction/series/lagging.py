"""The lagged design: row t holds X_t, then Y and X at t − 1, …, t − L, then Y a season ago."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...data import ModelData
from ...data.design import Roles
from ...data.model_data import check_dense

_LEAST_VIEWED = 2**22  # Values. A smaller design is copied, as BLAS reads a copy faster.


class Source(NamedTuple):
    """Where one lagged column comes from."""

    term: str  # of the series, or the response
    lag: int


class Order(NamedTuple):
    """How much of the past a row holds."""

    lags: int  # of every series
    season: int = 0  # one longer lag of the response alone, or 0

    @property
    def reach(self) -> int:
        return max(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LaggedData(ModelData):
    """Rows in time order whose lags are already built."""

    order: Order
    series: ModelData  # the complete rows in time order, before any lag
    carried: np.ndarray  # the columns of [response, X] that are lagged
    sources: dict[str, Source]  # of each term

    def encode(self, new: Any) -> tuple[np.ndarray, Roles]:
        """New data as the series' own columns, still to be lagged."""
        return self.series.encode(new)


def history(steps: np.ndarray) -> np.ndarray:
    """For sorted time steps, how many steps before each one are there without a gap."""
    at = np.arange(len(steps))
    starts = np.append(True, np.diff(steps) != 1)
    return at - np.maximum.accumulate(np.where(starts, at, 0))


def lagged_name(name: str, lag: int) -> str:
    return f"{name}[t-{lag}]" if lag else name


def response_columns(y: np.ndarray, levels: list[str] | None) -> np.ndarray:
    """The response as a predictor: itself, or a dummy for each level but the first."""
    if levels is None:
        return y[:, None]
    return np.where(np.isnan(y)[:, None], np.nan, y[:, None] == np.arange(1, len(levels)))


def apart(steps: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Several series' steps on one axis, each after the last and a gap."""
    return steps + codes * (steps.max(initial=0) + 2)


def lag_view(X: np.ndarray, past: np.ndarray, rows: np.ndarray, lags: int) -> np.ndarray:
    """`stack_lags` for consecutive rows with every column carried, on one copy of the series.

    With the latest row first in memory, a row's lags are the values that follow it there.
    """
    width = past.shape[1] + X.shape[1]
    values = np.hstack([past[::-1], X[::-1]]).ravel()[past.shape[1] :]
    windows = sliding_window_view(values, X.shape[1] + lags * width)[::width]
    return windows[len(X) - 1 - rows[-1] : len(X) - rows[0]][::-1]


def stack_lags(
    X: np.ndarray, past: np.ndarray, carried: np.ndarray, rows: np.ndarray, order: Order
) -> np.ndarray:
    """These rows of X, and beside them the `carried` columns of [past, X] at each lag."""
    both = np.hstack([past, X])
    both = both if len(carried) == both.shape[1] else both[:, carried]
    p, width = X.shape[1], len(carried)
    end = p + order.lags * width
    stacked = np.empty((len(rows), end + bool(order.season) * past.shape[1]))
    stacked[:, :p] = X[rows]
    for lag in range(1, order.lags + 1):
        stacked[:, p + (lag - 1) * width : p + lag * width] = both[rows - lag]
    if order.season:
        stacked[:, end:] = past[rows - order.season]
    return stacked


def lag_series(
    series: ModelData, carried: np.ndarray, rows: np.ndarray, order: Order, view: bool = False
) -> LaggedData:
    """The lagged design at some rows of a series in time order, each with a whole past."""
    check_dense(series.p + order.lags * len(carried))
    name, levels = series.response, series.levels
    own = [name] if levels is None else [f"{name}[{level}]" for level in levels[1:]]
    names, terms = own + series.columns, [name] * len(own) + series.term_of
    origin = [(len(own) + j, 0) for j in range(series.p)]
    origin += [(j, lag) for lag in range(1, order.lags + 1) for j in carried]
    origin += [(j, order.season) for j in range(len(own)) if order.season]
    columns = [lagged_name(names[j], lag) for j, lag in origin]
    term_of = [lagged_name(terms[j], lag) for j, lag in origin]
    sources = {lagged_name(terms[j], lag): Source(terms[j], lag) for j, lag in origin}
    now = replace(series, X=series.X[:, :0]).take(rows)
    past = response_columns(series.y, levels)
    unbroken = len(rows) * len(columns) > _LEAST_VIEWED and rows[-1] - rows[0] < len(rows)
    if view and unbroken and order.lags and not order.season and len(carried) == len(names):
        X = lag_view(series.X, past, rows, order.lags)
    else:
        X = stack_lags(series.X, past, carried, rows, order)
    parts: dict[str, Any] = {
        field.name: getattr(now, field.name) for field in fields(ModelData)
    } | {
        "X": X,
        "columns": columns,
        "term_of": term_of,
        "all_columns": columns,
        "kept": np.arange(len(columns)),
    }
    return LaggedData(**parts, order=order, series=series, carried=carried, sources=sources)


def informative_pasts(series: ModelData, rows: np.ndarray) -> np.ndarray:
    """Which columns of [response, X] to lag.

    Not a trend or a season, whose past follows from its present. Nor a switch that is thrown once
    or twice, as for a new law: it differs from its lag in so few rows that those would decide.
    """
    width = series.p + (1 if series.levels is None else len(series.levels) - 1)
    once = lag_series(series, np.arange(width), rows, Order(1), view=True)
    kept = once.usable().kept
    changes = (series.X[1:] != series.X[:-1])[rows - 1]
    switches = np.flatnonzero(np.count_nonzero(changes, axis=0) <= 2)
    return np.setdiff1d(kept[kept >= series.p] - series.p, switches + width - series.p)
