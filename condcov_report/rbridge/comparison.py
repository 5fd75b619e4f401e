"""A comparison as data: what to ask of R, what to hold against its answer, and the verdict."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data import ModelData
from ..errors import DataWarning
from .session import NotRunError, Output

TOLERANCE = 1e-8
AGREES, DIFFERS, NOT_RUN, LEFT_OUT = "agrees", "differs", "not run", "left out"
OTHER_ESTIMATOR, NOT_COMPARABLE = "different estimators", "not comparable"


class NotComparableError(Exception):
    """R answered, but on these data its answer is not the same quantity."""


class RBackend(Protocol):
    """Where R's answers come from: R itself, or a recording of it."""

    def version(self, package: str) -> str: ...

    def __call__(self, routine: str, arguments: Mapping[str, Any]) -> Output: ...


class Quantity(NamedTuple):
    name: str
    r_function: str
    difference: Callable[[Output], float]  # between ours and R's answer
    exact: bool = True  # False for different estimators, whose difference gets no verdict


@dataclass(frozen=True, eq=False)
class RCall:
    """One call of a routine in `reference.R`, and the quantities that it checks."""

    package: str
    routine: str
    arguments: Mapping[str, Any]
    quantities: Sequence[Quantity]
    n_rows: int
    note: str = ""
    tolerance: float = TOLERANCE


def relative(ours: ArrayLike, theirs: ArrayLike, units: ArrayLike = 1.0, least: float = 0) -> float:
    """The largest difference over R's largest value, or `least` if that is more, both in `units`.

    Units keep a predictor of large numbers from hiding the others. A missing value or a wrong
    shape is an infinite difference.
    """
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    if ours.shape != theirs.shape or not ours.size:
        return np.inf
    size = max(np.abs(theirs / units).max(), least, np.finfo(float).tiny)
    return float(np.nan_to_num(np.abs((ours - theirs) / units).max() / size, nan=np.inf))


def direction_difference(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The largest difference between matching directions, in rows, of any length and sign."""
    ours, theirs = (a / np.linalg.norm(a, axis=1, keepdims=True) for a in (ours, theirs))
    return relative(ours * np.sign(np.sum(ours * theirs, axis=1, keepdims=True)), theirs)


def subsample(data: ModelData, most: int) -> tuple[ModelData, str]:
    """At most `most` rows, the same every time, and the sentence that says so."""
    if data.n <= most:
        return data, ""
    rows = np.sort(np.random.default_rng(0).choice(data.n, most, replace=False))
    return data.take(rows), f"Both sides were fitted to a random {most:,} of the {data.n:,} rows."


def fit_quietly(model: Any, data: ModelData) -> Any:
    """A fit made for the comparison alone, whose warnings are no news to the user."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return model.fit_data(data)


@dataclass(frozen=True, eq=False, repr=False)
class RCheck:
    """The result of comparisons with R.

    Attributes
    ----------
    table : a row a quantity: model, quantity, r_function, version, n_rows, difference, tolerance,
        verdict and note. Only the verdict "agrees" is a pass.
    versions : of R and of the packages that ran.
    problems : why rows were not run, with what to install.
    """

    table: pd.DataFrame
    versions: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def count(self, verdict: str) -> int:
        return int((self.table["verdict"] == verdict).sum())

    @property
    def passed(self) -> int:
        return self.count(AGREES)

    @property
    def failed(self) -> int:
        return self.count(DIFFERS)

    @property
    def not_run(self) -> int:
        return self.count(NOT_RUN)

    @property
    def ok(self) -> bool:
        """Something agreed, nothing differed, and all ran but what was left out on purpose."""
        return self.passed > 0 and not self.failed and not self.not_run

    def tables(self) -> dict[str, pd.DataFrame]:
        versions = pd.DataFrame(self.versions.items(), columns=["package", "version"])
        return {"comparisons": self.table, "versions": versions}

    def __repr__(self) -> str:
        counts = self.table["verdict"].value_counts().rename({AGREES: "agree", DIFFERS: "differ"})
        against = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        lines = [f"RCall with {against or 'R'}: {tally}"]
        single = self.table["model"].nunique() == 1
        shown = self.table if single else self.table[self.table["verdict"] == DIFFERS]
        if len(shown):
            columns = ["model"] * (not single) + ["quantity", "r_function", "difference", "verdict"]
            text = shown[columns].to_string(index=False, float_format="{:.2g}".format, na_rep="")
            lines.append(text)
        notes = self.table["note"][single | (self.table["verdict"] == LEFT_OUT)]
        return "\n".join([*lines, *filter(None, dict.fromkeys([*self.problems, *notes]))])


def run_comparisons(
    comparisons: Iterable[tuple[str, RCall]], source: RBackend, leave_out: Sequence[str] = ()
) -> RCheck:
    """Run comparisons, each with its model's label. The packages in `leave_out` are not called."""
    rows, versions, problems = [], {}, []
    for label, one in comparisons:
        output, version = None, ""
        stopped, note = LEFT_OUT, f"Live {one.package} was left out on request."
        if one.package not in leave_out:
            try:
                versions["R"] = source.version("R")
                version = versions[one.package] = source.version(one.package)
                output = source(one.routine, one.arguments)
            except NotRunError as error:
                stopped, note = NOT_RUN, str(error)
                problems.append(note)
        for quantity in one.quantities:
            found = (np.nan, stopped, note) if output is None else _judge(quantity, output, one)
            tolerance = one.tolerance if quantity.exact else np.nan
            described = label, quantity.name, f"{one.package}::{quantity.r_function}", version
            rows.append((*described, one.n_rows, found[0], tolerance, *found[1:]))
    columns = ["model", "quantity", "r_function", "version", "n_rows", "difference", "tolerance"]
    return RCheck(
        pd.DataFrame(rows, columns=[*columns, "verdict", "note"]),
        versions,
        list(dict.fromkeys(problems)),
    )


def _judge(quantity: Quantity, output: Output, one: RCall) -> tuple[float, str, str]:
    try:
        difference = quantity.difference(output)
    except NotComparableError as reason:
        return np.nan, NOT_COMPARABLE, str(reason)
    if not quantity.exact:
        return difference, OTHER_ESTIMATOR, one.note
    return difference, AGREES if difference <= one.tolerance else DIFFERS, one.note
