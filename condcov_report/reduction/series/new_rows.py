"""New rows as a fitted lagged design's columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ...base.estimator import NewRows
from ...data.columns import as_frame, read_values, require_column, to_categorical
from ...data.design import Roles
from ...engine.variances.axis import later_steps
from ...errors import InputError
from .lagging import LaggedData, apart, history, response_columns, stack_lags


def lag_new_rows(
    data: LaggedData, X: Any, y: Any, encode: Callable[[Any], tuple[np.ndarray, Roles]]
) -> NewRows:
    """Lag new rows among themselves. `encode` turns them into the series' own columns.

    The response's past comes from y, or from a table that holds the formula's response. A row's
    own response may be missing, as when it is yet to be forecast.
    """
    if data.formula is None:
        now, roles = encode(X)
        size, rows = len(now), np.arange(len(now))
    else:
        X = as_frame(X)
        now, roles, rows = data.series.encode_complete(X)
        size = len(X)
    reach = data.order.reach
    response = _new_response(data, X, y, size)[rows] if reach else np.zeros(len(rows))
    steps = _steps(data, roles, rows) if reach else rows
    order = np.argsort(steps, kind="stable")
    if (np.diff(steps[order]) == 0).any():
        raise InputError(f"Two new rows have the same {roles['time'].name!r}. Keep one.")
    whole = np.flatnonzero(history(steps[order]) >= reach)
    past = response_columns(response[order], data.levels)
    lagged = stack_lags(now[order], past, data.carried, whole, data.order)[:, data.kept]
    known = ~np.isnan(lagged).any(axis=1)
    at = order[whole[known]]
    kept = {role: column.iloc[at].reset_index(drop=True) for role, column in roles.items()}
    return NewRows(np.ascontiguousarray(lagged[known]), kept, rows[at], size)


def _steps(data: LaggedData, roles: Roles, rows: np.ndarray) -> np.ndarray:
    fitted = data.series.roles
    if "cluster" not in fitted:
        return later_steps(fitted["time"], roles["time"]) if "time" in roles else rows
    if not {"cluster", "time"} <= set(roles) or roles["cluster"].isna().any():
        raise InputError(
            f"The lags lie within each {fitted['cluster'].name!r}, so every new row needs that "
            f"column and {fitted['time'].name!r}."
        )
    return apart(later_steps(fitted["time"], roles["time"]), pd.factorize(roles["cluster"])[0])


def _new_response(data: LaggedData, X: Any, y: Any, n: int) -> np.ndarray:
    """The response of new rows as the fit's numbers, with NaN where it is missing."""
    if y is not None:
        values = read_values(pd.Series(np.ravel(y)), data.response)
    elif (response := getattr(data.design, "response", None)) is not None:
        for name in response.columns:
            require_column(name, X.columns)
        values = response.values(X)
    else:
        raise InputError("The response's own past is a predictor. Pass y as well as X.")
    if len(values) != n:
        raise InputError(f"y must have one value for each of the {n} rows, not {len(values)}.")
    if data.levels is None:
        if not isinstance(values, np.ndarray) or np.isinf(values).any():
            raise InputError(f"{data.response!r} must hold finite numbers, as in the fit.")
        return values
    labels = to_categorical(values)
    if unseen := sorted(set(labels.categories) - set(data.levels)):
        raise InputError(f"{data.response!r} has the level {unseen[0]!r}, which the fit lacked.")
    codes = labels.set_categories(data.levels).codes
    return np.where(codes < 0, np.nan, codes)
