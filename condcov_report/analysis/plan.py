"""Which estimators a [[model]] stands for, on the data at hand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

import pandas as pd

from ..base import Estimator
from ..data import ModelData
from ..data.columns import quoted
from ..data.model_data import MAX_DENSE
from ..errors import InputError, suggestion
from .spec import Model, model_keys

ESTIMATORS = (
    "ConditionalCovariance",
    "KernelSIR",
    "SIR",
    "SAVE",
    "PHD",
    "SparseSIR",
    "TimeSeriesSIR",
    "VaryingCoefficientRegressor",
)


class Step(NamedTuple):
    """One fit to make. `reason` says why this estimator, where the user left that open."""

    model: Estimator
    data: ModelData
    name: str | None
    reason: str | None


@dataclass(frozen=True)
class Choices:
    """The estimators that were picked for the user: (result's name, class name, reason) each."""

    rows: Sequence[tuple[str, str, str]]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"choices": pd.DataFrame(self.rows, columns=["model", "estimator", "reason"])}


def plan(model: Model, frame: pd.DataFrame, seed: int) -> list[Step]:
    """The fits of one [[model]], with their options checked and their data ready."""
    if model.estimator not in ("auto", *ESTIMATORS):
        raise InputError(
            f"There is no estimator {model.estimator!r}.{suggestion(model.estimator, ESTIMATORS)} "
            f"Choose from auto, {', '.join(ESTIMATORS)}."
        )
    shared: dict[tuple[object, ...], ModelData] = {}

    def prepared(estimator: Estimator) -> ModelData:
        # Estimators that want the same columns share one copy of them.
        estimator.check_options()
        key = (estimator.centred, *estimator.roles().items())
        if key not in shared:
            shared[key] = estimator.prepare(_formula(model), frame, model.weights)
        return shared[key]

    if (model.response is None) == (model.formula is None):
        _check_known(model.options, ESTIMATORS)  # One of the two may be misspelt.
        raise InputError("A model needs either a response or a formula, and not both.")
    picks: list[tuple[str, dict[str, Any], str | None]] = [(model.estimator, {}, None)]
    if model.estimator == "auto":
        # SparseSIR prepares any number of columns, and the choice depends on that number.
        picks = list(_automatic(model, prepared(_build("SparseSIR", {}, seed))))
    _check_known(model.options, [kind for kind, _, _ in picks])
    if picks[-1][0] == "VaryingCoefficientRegressor" and "index" not in model.options:
        raise InputError("Name the column along which coefficients vary: index, or --index.")
    steps = []
    for kind, defaults, reason in picks:
        estimator = _build(kind, {**defaults, **model.options}, seed)
        steps.append(Step(estimator, prepared(estimator), model.name, reason))
    return steps


def _automatic(model: Model, data: ModelData) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each estimator for these data, the options that they call for, and why."""
    n, p, options = data.n, data.p, model.options
    if "lags" in options or "time" in options:
        yield "TimeSeriesSIR", {}, "the rows form a time series"
    elif data.y.ndim > 1:
        yield "SIR", {}, "the response has several columns, which only slicing handles"
    elif data.weights is not None or "groups" in options:
        yield "SIR", {}, "only the sliced methods take weights and groups"
    elif 2 * p > n >= 10 or p > MAX_DENSE:
        size = f"{p:,} predictor columns on {n:,} rows"
        yield "SparseSIR", {}, f"{size} are too many for directions that use them all"
        if "regularization" in options:
            yield "ConditionalCovariance", {}, "it estimates Cov(E[X|Y]) for any number of columns"
        elif p > MAX_DENSE:
            diagonal = {"regularization": "band", "band": 0}
            reason = f"with more than {MAX_DENSE:,} columns, only the diagonal is estimated"
            yield "ConditionalCovariance", diagonal, reason
        else:
            reason = "most entries of so large a matrix are noise, so small ones are set to zero"
            yield "ConditionalCovariance", {"regularization": "threshold"}, reason
    else:
        yield "KernelSIR", {}, f"{n:,} rows are enough to estimate directions in all the predictors"
    if "index" in options:
        yield "VaryingCoefficientRegressor", {}, "an index was named, along which effects may vary"


def _formula(model: Model) -> str:
    return f"{quoted(model.response or '')} ~ ." if model.formula is None else model.formula


def public(name: str) -> Any:
    """One of the package's public names, whose module loads only now."""
    return getattr(import_module("..", __package__), name)


def _option_names(kind: str) -> list[str]:
    return list(public(kind)().get_params(deep=False))


def _build(kind: str, options: Mapping[str, Any], seed: int) -> Estimator:
    """The estimator, with those of the options that are its own."""
    options = {"random_state": seed, **options}
    return public(kind)(**{key: options[key] for key in _option_names(kind) if key in options})


def _check_known(options: Mapping[str, Any], kinds: Sequence[str]) -> None:
    known = list(dict.fromkeys(name for kind in kinds for name in _option_names(kind)))
    for key in options:
        if key in known:
            continue
        owners = [kind for kind in ESTIMATORS if key in _option_names(kind)]
        if owners:
            raise InputError(
                f"{key!r} is an option of {', '.join(owners)}, but this model is fitted by "
                f"{' and '.join(kinds)}. Name the estimator, or leave the option out."
            )
        hint = suggestion(key, [*known, *model_keys()]) or f" Its options are {', '.join(known)}."
        raise InputError(f"Unknown key {key!r} for a model.{hint}")
