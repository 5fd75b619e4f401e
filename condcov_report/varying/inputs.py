"""Checked data and options, as the specification that the algorithms take."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..base import check_option
from ..data import ModelData
from ..data.columns import check_finite, read_values
from ..engine.absorb import Absorbed
from ..engine.families import Outcome, outcome_of
from ..engine.variances import Variance, variance_of
from ..errors import InputError, suggestion

# A term's verdict. FREE marks one that is left to the data.
FREE, ZERO, CONSTANT, VARYING = -1, 0, 1, 2
VERDICTS = ("zero", "constant", "varying")

INTERCEPT = "Intercept"
MAX_CANDIDATES = 10_000
MAX_FITTED_COLUMNS = 150
MAX_TERM_COLUMNS = 100
MIN_ROWS = 10
_MIN_BEND_ROWS = 25  # Through fewer rows, a bend could pass exactly.


@dataclass(frozen=True)
class FitOptions:
    """The estimator's options that bear on a fit."""

    index_scale: str
    bandwidth: str | float
    degree: int
    criterion: str
    n_anchors: int | str
    max_iter: int
    structure: Mapping[str, str]
    bends: str | bool | Sequence[str]
    focus: Sequence[str]
    family: str

    @property
    def local_scale(self) -> str:
        """The scale of the verdicts and of every local fit."""
        return "raw" if self.index_scale == "raw" else "rank"

    @property
    def local_fit(self) -> bool:
        """Whether the final fit is the local polynomial with one bandwidth."""
        return self.bandwidth != "auto" or self.degree == 0

    @property
    def textbook(self) -> bool:
        return self.local_fit or self.criterion == "bic"


@dataclass(frozen=True, eq=False)
class Specification:
    """A model and its rows, in the data's units. An intercept is column 0 and term 0."""

    data: ModelData
    outcome: Outcome
    variance: Variance
    absorbed: Absorbed | None
    index: np.ndarray  # (n,)
    terms: list[np.ndarray]  # each term's columns, the intercept's counted
    fixed: np.ndarray  # (terms,) the verdicts that the user fixed, else FREE
    focus: np.ndarray  # (terms,) whether each is in focus
    may_bend: np.ndarray  # (terms,)

    def take(self, rows: np.ndarray) -> Specification:
        """The same model for some of the rows."""
        return replace(
            self,
            data=self.data.take(rows),
            outcome=self.outcome.take(rows),
            variance=self.variance.take(rows),
            absorbed=self.absorbed.take(rows) if self.absorbed else None,
            index=self.index[rows],
        )

    @property
    def weights(self) -> np.ndarray:
        """(n,) repeats times sampling weights times trials. If all are 1, it takes no memory."""
        return self._weights if self.weighted else np.broadcast_to(1.0, self.data.n)

    @cached_property
    def _weights(self) -> np.ndarray:
        weights, trials = self.variance.weights, self.outcome.trials
        return np.prod([each for each in (weights, trials) if each is not None], axis=0)

    @property
    def weighted(self) -> bool:
        return self.variance.weights is not None or self.outcome.trials is not None

    @property
    def price(self) -> float:
        """The χ² that a term of one column must exceed to be called anything but zero."""
        return float(np.log(self.variance.size) + 2 * np.log(max(len(self.terms), 2)))

    @property
    def required(self) -> np.ndarray:
        """The terms that may not be zero. Beside a focus, all the others stay as adjusters."""
        required = (self.fixed > ZERO) | ((self.fixed == FREE) & self.focus.any())
        required[: int(self.data.intercept)] = self.fixed[0] != ZERO
        return required


def term_names(data: ModelData) -> list[str]:
    return [INTERCEPT] * data.intercept + list(data.terms)


def column_names(data: ModelData) -> list[str]:
    return [INTERCEPT] * data.intercept + data.columns


def index_values(column: pd.Series) -> np.ndarray:
    """The index as numbers. Dates count days from 1970."""
    name = str(column.name)
    values = read_values(column, name)
    if isinstance(values, pd.Categorical):
        raise InputError(
            f"The index {name!r} is text or a factor, and curves need an order. Choose a column "
            "of numbers or dates, or code its levels as numbers."
        )
    check_finite(values, [name])
    return values


def check_size(term_of: list[str]) -> None:
    if len(term_of) > MAX_CANDIDATES:
        raise InputError(
            f"There are {len(term_of)} predictor columns, and a varying-coefficient model is "
            f"limited to {MAX_CANDIDATES}. Name fewer in the formula."
        )
    for name, columns in Counter(term_of).items():
        if columns > MAX_TERM_COLUMNS:
            raise InputError(
                f"The term {name!r} has {columns} columns, and a varying-coefficient term is "
                f"limited to {MAX_TERM_COLUMNS}. Merge its rare levels, name it in absorb, or "
                "leave it out."
            )


def specify(data: ModelData, options: FitOptions) -> Specification:
    if data.intercept and INTERCEPT in data.terms:
        raise InputError(f"A predictor is named {INTERCEPT!r}, as the intercept is. Rename it.")
    terms = [np.zeros(1, int)] * data.intercept + [t + data.intercept for t in data.terms.values()]
    if not terms:
        raise InputError("The model has neither an intercept nor a usable predictor.")
    outcome, variance = outcome_of(data, options.family), variance_of(data)
    fixed = _fixed_verdicts(data, options.structure)
    return Specification(
        data=data,
        outcome=outcome,
        variance=variance,
        absorbed=Absorbed.of(data),
        index=index_values(data.roles["index"]),
        terms=terms,
        fixed=fixed,
        focus=_named(data, "focus", options.focus),
        may_bend=_may_bend(data, options, terms, fixed),
    )


def check_specification(spec: Specification, options: FitOptions) -> None:
    """Refuse a model that cannot be fitted. Resamples and folds are spared these checks."""
    data, names = spec.data, np.array(term_names(spec.data), dtype=object)
    if spec.index.min() == spec.index.max():
        raise InputError(
            f"The index {data.roles['index'].name!r} is constant, so nothing can vary along it. "
            "Choose another column."
        )
    if spec.absorbed is not None and options.textbook:
        raise InputError(
            "absorb needs the default fit: bandwidth='auto', degree=1 and criterion='refit'. "
            "For a local polynomial fit, make the factor a term of the formula."
        )
    for name in names[spec.focus & (spec.fixed == ZERO)]:
        raise InputError(
            f"{name!r} is the focus, and structure fixes it as zero. Drop one of them."
        )
    for name in options.focus:
        if name not in names:
            raise InputError(f"The focus {name!r} was left out of the fit. See data_.left_out.")
    sizes = np.array([len(term) for term in spec.terms])
    kept = int(sizes[spec.required].sum())
    if kept - (data.intercept and spec.fixed[0] == FREE) > MAX_FITTED_COLUMNS:
        raise InputError(
            f"structure and focus keep {kept} columns in the model, and a fit is limited to "
            f"{MAX_FITTED_COLUMNS}. Fix fewer, and the others are screened; or name fewer terms."
        )
    needed = kept + sizes[spec.fixed == VARYING].sum() + 3
    needed = max(MIN_ROWS, needed - (data.intercept and spec.fixed[0] == FREE))
    needed += spec.absorbed.df if spec.absorbed else 0
    if spec.variance.size < needed:
        beside = ", counting one for each absorbed level" * bool(spec.absorbed)
        raise InputError(f"This model needs at least {needed} rows{beside}, and has {data.n}.")


def _named(data: ModelData, option: str, chosen: Iterable[str]) -> np.ndarray:
    """Which terms an option names. It may also name one that was left out of the fit."""
    names, chosen = term_names(data), list(chosen)
    left_out = {*data.left_out, *(column.partition("[")[0] for column in data.left_out)}
    for name in chosen:
        if name not in names and name not in left_out:
            raise InputError(
                f"{option} names {name!r}, which is not a term of the model."
                + (suggestion(str(name), names) or f" The terms are {', '.join(names[:12])}.")
            )
    return np.array([name in chosen for name in names])


def _fixed_verdicts(data: ModelData, structure: Mapping[str, str]) -> np.ndarray:
    _named(data, "structure", structure)
    for name, verdict in structure.items():
        check_option(f"structure[{name!r}]", verdict, *VERDICTS)
    names = term_names(data)
    return np.array([VERDICTS.index(structure[n]) if n in structure else FREE for n in names])


def _may_bend(
    data: ModelData, options: FitOptions, terms: list[np.ndarray], fixed: np.ndarray
) -> np.ndarray:
    """The terms whose own effect may be curved, if they turn out to have enough values."""
    names, single = term_names(data), np.array([len(term) == 1 for term in terms])
    single[: int(data.intercept)] = False
    if isinstance(options.bends, bool | np.bool_ | str):
        if not options.bends or options.textbook or data.total_weight < _MIN_BEND_ROWS:
            return np.zeros(len(terms), dtype=bool)
        # A curve in the product of two predictors would have no meaning to a reader.
        products = [":" in name and name not in getattr(data.design, "needs", ()) for name in names]
        return single & (fixed == FREE) & ~np.array(products)
    named = _named(data, "bends", options.bends)
    if named.any() and options.textbook:
        raise InputError(
            "bends needs the default fit: bandwidth='auto', degree=1 and criterion='refit'. For a "
            "local polynomial fit, put a square or a logarithm in the formula."
        )
    for term in np.flatnonzero(named & ~single):
        raise InputError(f"bends names {names[term]!r}, and only one column of numbers can bend.")
    return named & (fixed != ZERO)
