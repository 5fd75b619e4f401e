"""The fits that a [[model]] stands for, on the data at hand."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, NamedTuple

import pandas as pd

from ..base import Estimator
from ..data import ModelData, from_formula
from ..data.columns import backticked
from ..diagnostics.subjects import Subject, find_subject
from ..engine.variances import variance_roles
from ..errors import InputError, suggestion
from ..registry import ESTIMATORS, PUBLIC, load
from ..threads import serial_blas
from .columns import Screened, screened
from .defaults import Part, Pick, default_picks
from .spec import MODEL_KEYS, Model

# The options that name columns about the sampling. No model of the analysis takes one for a
# predictor unasked, not even a model without that option.
_SAMPLING = (*variance_roles(), "absorb")


class PlannedFit(NamedTuple):
    """One fit to make. `reason` says why this estimator, where the user left that open."""

    model: Estimator
    data: ModelData
    part: Part
    reason: str | None

    def uses(self, column: str) -> bool:
        """Whether the fit reads this column of the table."""
        data = self.data
        return column in getattr(data.design, "needs", ()) or _writes(data.formula or "", column)


class Plan(NamedTuple):
    """The fits, what was decided about the data unasked, and the fits that cannot be made."""

    fits: list[PlannedFit]
    notes: list[str]
    skipped: list[str]


@dataclass(frozen=True)
class Choices:
    """What was decided for the user: estimators, as (result's name, class, reason), and notes."""

    rows: Sequence[tuple[str, str, str]]
    notes: Sequence[str] = ()

    def tables(self) -> dict[str, pd.DataFrame]:
        choices = pd.DataFrame(self.rows, columns=["model", "estimator", "reason"])
        notes = {"notes": pd.DataFrame({"note": self.notes})} if self.notes else {}
        return {"choices": choices, **notes}


def plan(model: Model, frame: pd.DataFrame, seed: int) -> Plan:
    """The fits of one [[model]], with their options checked and their data ready."""
    if model.estimator not in ("auto", *ESTIMATORS):
        raise InputError(
            f"There is no estimator {model.estimator!r}.{suggestion(model.estimator, ESTIMATORS)} "
            f"Choose from auto, {', '.join(ESTIMATORS)}."
        )
    if (model.response is None) == (model.formula is None):
        _check_known(model.options, ESTIMATORS)  # One of the two may be misspelt.
        raise InputError("A model needs either a response or a formula, and not both.")
    options = dict(model.options)
    if options.get("cluster") == "none" and "none" not in frame:
        del options["cluster"]
    automatic = model.estimator == "auto"
    if automatic and {"max_lags", "season"} & options.keys():
        options.setdefault("lags", "auto")
    source = _Source(model, frame, options)
    notes = []
    clusters = automatic or "cluster" in _option_names(model.estimator)
    if clusters and "cluster" not in model.options and not _one_series(frame, options):
        # Fixed effects take out a subject's level, but not all that its rows share.
        absorbed = _columns_named(frame, [options.get("absorb")])
        others = [c for c in source.named if c not in absorbed or c == options.get("time")]
        with serial_blas():
            subject = find_subject(frame, source.overview(), exclude=others)
        if subject:
            options["cluster"] = subject.column
            source = _Source(model, frame, options)
            notes.append(_clustering_note(subject, _writes(source.formula, subject.column)))

    picks = [Pick(model.estimator, "asked")]
    if automatic:
        picks = list(default_picks(source.overview(), options))
    _check_known(model.options.keys() & options.keys(), [pick.estimator for pick in picks])
    fits, skipped = [], []
    for pick in picks:
        own = _option_names(pick.estimator)
        if "index" in own and "index" not in options:
            raise InputError("Name the column along which coefficients vary: index, or --index.")
        given = {"random_state": seed, **pick.options, **options}
        estimator = load(PUBLIC[pick.estimator])(**{k: given[k] for k in own if k in given})
        estimator.check_options()
        try:
            data = source.data_for(estimator, pick.part)
        except InputError as error:
            if pick.part == "asked" or len(picks) == 1:
                raise
            skipped.append(f"{pick.estimator} was not fitted. {error}")
        else:
            fits.append(PlannedFit(estimator, data, pick.part, pick.reason))
    if not fits:
        raise InputError(skipped[0])
    return Plan(fits, [*notes, *source.table.notes], skipped)


def _one_series(frame: pd.DataFrame, options: Mapping[str, Any]) -> bool:
    """Whether the rows are a single time series, whose years would pass for subjects."""
    time = options.get("time")
    if isinstance(time, str) and time in frame:
        return frame[time].dropna().is_unique
    return time is not None or "lags" in options


def _clustering_note(subject: Subject, is_term: bool) -> str:
    use = "" if is_term else " and not as a predictor"
    return (
        f"{subject.column!r} seems to identify {subject.n_subjects:,} subjects, within which the "
        f"residuals have a correlation of {subject.correlation:.2f}. It was used for clusters"
        f'{use}. To take the rows as independent, use --cluster none, or cluster = "none" in an '
        "analysis file."
    )


class _Source:
    """A model's formula and table, from which estimators that want the same columns share data."""

    def __init__(self, model: Model, frame: pd.DataFrame, options: Mapping[str, Any]) -> None:
        self.weights = model.weights
        self.formula = model.formula or f"{backticked(model.response or '')} ~ ."
        # The varying model has the index's own effect. Directions beside it need that too.
        self.formula_with_index = self.formula
        for index in _columns_named(frame, [options.get("index")] if model.formula else []):
            if frame[index].dtype.kind in "iuf" and not _writes(self.formula, index):
                self.formula_with_index += f" + {backticked(index)}"
        self.sampling = _columns_named(frame, [options.get(key) for key in _SAMPLING])
        others = [model.weights, *(options.get(key) for key in ("index", "groups", "focus"))]
        self.named = [*self.sampling, *_columns_named(frame, others)]
        self.table = Screened(frame, {}, [])
        # A column that is given by its position must keep it.
        by_position = any(type(options.get(key)) is int for key in ("index", "groups", *_SAMPLING))
        if model.response in frame and not by_position:
            self.table = screened(frame, str(model.response), self.named)
        self._shared: dict[tuple[object, ...], ModelData] = {}

    def overview(self) -> ModelData:
        """The data as the choice of estimators sees them, with any number of columns."""
        key = (self.formula, True)
        if key not in self._shared:
            with serial_blas():
                data = from_formula(self.formula, self._frame({}), {}, self.weights, centred=True)
            self._shared[key] = self._with_reasons(data)
        return self._shared[key]

    def data_for(self, estimator: Estimator, part: Part) -> ModelData:
        roles = estimator.roles()
        formula = self.formula_with_index if part == "forward" else self.formula
        key = (formula, estimator.centred, *roles.items())
        if key not in self._shared:
            data = estimator.prepare(formula, self._frame(roles), self.weights)
            self._shared[key] = self._with_reasons(data)
        data = self._shared[key]
        if part in ("inverse", "extra") and "offset" in data.roles and not estimator.takes_offset:
            return replace(data, roles={k: v for k, v in data.roles.items() if k != "offset"})
        return data

    def _frame(self, roles: Mapping[str, str | int]) -> pd.DataFrame:
        frame = self.table.frame
        idle = [
            c for c in self.sampling if c not in roles.values() and not _writes(self.formula, c)
        ]
        return frame.drop(columns=idle) if idle else frame

    def _with_reasons(self, data: ModelData) -> ModelData:
        reasons = self.table.left_out
        return replace(data, left_out=reasons | data.left_out) if reasons else data


def _writes(formula: str, column: str) -> bool:
    """Whether the formula itself names the column."""
    return bool(re.search(rf"(?<![\w.]){re.escape(column)}(?![\w.])", formula))


def _columns_named(frame: pd.DataFrame, values: Sequence[Any]) -> list[str]:
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return list(dict.fromkeys(item for item in flat if isinstance(item, str) and item in frame))


def _option_names(estimator: str) -> list[str]:
    return list(signature(load(PUBLIC[estimator])).parameters)


def _check_known(keys: Collection[str], kinds: Sequence[str]) -> None:
    known = list(dict.fromkeys(name for kind in kinds for name in _option_names(kind)))
    for key in sorted(set(keys).difference(known)):
        owners = [kind for kind in ESTIMATORS if key in _option_names(kind)]
        if owners:
            needs_index = all("index" in _option_names(kind) for kind in owners)
            remedy = "Name an index" if needs_index else "Name the estimator"
            raise InputError(
                f"{key!r} is an option of {', '.join(owners)}, but this model is fitted by "
                f"{' and '.join(kinds)}. {remedy}, or leave the option out."
            )
        hint = suggestion(key, [*known, *MODEL_KEYS]) or f" Its options are {', '.join(known)}."
        raise InputError(f"Unknown key {key!r} for a model.{hint}")
