"""The default analysis: which estimators suit the data and the options, and why."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ..data import ModelData
from ..data.model_data import MAX_DENSE

# "asked": the user named it, or its index. "forward": it leads the search for directions.
# "inverse": the inverse regression beside it, which holds a named model's name. "extra": the rest.
Part = Literal["asked", "forward", "inverse", "extra"]


class Pick(NamedTuple):
    """An estimator's name, its part in the analysis, why it was picked, and options to suit."""

    estimator: str
    part: Part
    reason: str | None = None
    options: Mapping[str, Any] = {}


def default_picks(data: ModelData, options: Mapping[str, Any]) -> Iterator[Pick]:
    """The estimators for these data, in the order in which the report shows them."""
    if "index" in options:
        reason = "an index was named, along which effects may vary"
        yield Pick("VaryingCoefficientRegressor", "asked", reason)
        if "absorb" in options:  # Directions without the fixed effects answer another question.
            return
    yield from _forward(data, options)
    yield from _inverse(data, options)


def _forward(data: ModelData, options: Mapping[str, Any]) -> Iterator[Pick]:
    regression = "family" in options or "lags" in options or "offset" in data.roles
    if data.y.ndim > 1 and "family" not in options and "index" not in options:
        return
    if data.levels is not None and not regression:
        reason = f"the response has {len(data.levels)} classes"
        yield Pick("DirectionClassifier", "forward", reason)
    elif data.levels is None or len(data.levels) == 2 or "family" in options:
        reason = "it finds the combinations of predictors that predict the response"
        if "lags" in options:
            reason = "the rows form a time series, which it forecasts one step ahead"
        yield Pick("DirectionRegressor", "forward", reason)


def _inverse(data: ModelData, options: Mapping[str, Any]) -> Iterator[Pick]:
    n, p = data.n, data.p
    kernel = "it estimates Cov(E[X|Y])"
    if "lags" in options or ("time" in options and "cluster" not in options):
        yield Pick("TimeSeriesSIR", "inverse", f"{kernel} for a time series and its lags")
    elif data.y.ndim > 1:
        yield Pick("SIR", "inverse", "slicing handles a response of several columns")
    elif "groups" in options:
        yield Pick("SIR", "inverse", "only the sliced methods take groups")
    elif (2 * p > n >= 10 and (data.weights is None or p >= n)) or p > MAX_DENSE:
        size = f"{p:,} predictor columns on {n:,} rows"
        yield Pick("SparseSIR", "inverse", f"{size} call for a sparse inverse regression")
        if "regularization" in options:
            yield Pick("ConditionalCovariance", "extra", f"{kernel} for any number of columns")
        elif p > MAX_DENSE:
            reason = f"{kernel}, of which only the diagonal with more than {MAX_DENSE:,} columns"
            diagonal = {"regularization": "band", "band": 0}
            yield Pick("ConditionalCovariance", "extra", reason, diagonal)
        else:
            reason = f"{kernel}, with small entries set to zero, as most of so many are noise"
            yield Pick("ConditionalCovariance", "extra", reason, {"regularization": "threshold"})
    elif data.weights is not None:
        yield Pick("SIR", "inverse", "it is the classical inverse regression for weighted rows")
        yield Pick("ConditionalCovariance", "extra", kernel)
    else:
        yield Pick("KernelSIR", "inverse", kernel)
        if "n_slices" in options:
            yield Pick("SIR", "extra", "a number of slices was given")
