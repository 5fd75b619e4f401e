"""Terms turned into columns of numbers, the same way for a fit's data and for new data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import product
from math import prod
from operator import eq, mul
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .columns import Values, as_factor, as_frame, check_levels, row_number
from .expressions import Expression, require_column
from .formula import MAX_TERMS, Term
from .moments import row_major, side_by_side

Roles = dict[str, pd.Series]
# Given each column's term, it refuses a model that is too wide, before X is allocated.
# The default, `len`, refuses none.
WidthCheck = Callable[[list[str]], object]

# New data must hold these roles. The others describe how the fit's rows were sampled or grouped.
PREDICTING_ROLES = ("index", "offset")

_MAX_CODED_VALUES = 2**30


@dataclass(eq=False)
class Design:
    """How a table becomes X. The first table that it codes fixes each factor's levels."""

    terms: list[Term]
    roles: dict[str, str]
    intercept: bool = True
    offsets: list[Expression] = field(default_factory=list)
    levels: dict[str, pd.Index | None] = field(default_factory=dict)

    @property
    def needs(self) -> list[str]:
        """The table's columns that the terms and the roles use."""
        return list(dict.fromkeys([*self.required, *self.roles.values()]))

    @property
    def required(self) -> list[str]:
        """The columns that new data must have."""
        parts = [*(part for term in self.terms for part in term), *self.offsets]
        roles = [name for role, name in self.roles.items() if role in PREDICTING_ROLES]
        return list(dict.fromkeys([*(name for part in parts for name in part.columns), *roles]))

    def complete_rows(self, frame: pd.DataFrame) -> np.ndarray:
        """The positions of the rows of new data that have every value that the model needs."""
        names = [require_column(name, frame.columns) for name in self.required]
        if self.roles.get("time") in frame.columns:
            names.append(self.roles["time"])
        return np.flatnonzero(frame[names].notna().to_numpy().all(axis=1))

    def encode(self, table: Any, rows: np.ndarray | None = None) -> tuple[np.ndarray, Roles]:
        """X and the roles' columns for new data, matched by name."""
        frame = as_frame(table)
        for name in self.required:
            require_column(name, frame.columns)
        return self.code(frame, rows)[0], self.role_columns(frame, rows)

    def role_columns(self, frame: pd.DataFrame, rows: np.ndarray | None = None) -> Roles:
        """The roles that the table has, with the formula's offsets summed as "offset"."""
        present = {role: name for role, name in self.roles.items() if name in frame.columns}
        roles = {role: frame[name].reset_index(drop=True) for role, name in present.items()}
        offsets = self.offsets + [Expression.column(present[r]) for r in present if r == "offset"]
        if offsets:
            total = np.zeros(len(frame))
            for offset in offsets:
                values = offset.values(frame, rows)
                if isinstance(values, pd.Categorical) or values.ndim > 1:
                    raise InputError(f"{offset.name!r} must be one number for each row.")
                total += values
            roles["offset"] = pd.Series(total, name=" + ".join(part.name for part in offsets))
        return roles

    def code(
        self, frame: pd.DataFrame, rows: np.ndarray | None = None, check: WidthCheck = len
    ) -> tuple[np.ndarray, list[str], list[str]]:
        """X, and each column's name and term. `rows` numbers the rows in messages."""
        plain = [term[0].name for term in self.terms if len(term) == 1 and term[0].tree is None]
        if len(plain) == len(self.terms) > len(frame) // 100 and not self._has_factors():
            # Wide tables of plain numbers: pandas converts them faster whole than column by column.
            numbers = frame[plain]
            if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in numbers.dtypes):
                self.levels.update(dict.fromkeys(plain))
                return row_major(numbers.to_numpy(dtype=np.float64)), plain, plain
        parts = {part: None for term in self.terms for part in term}
        values = {part: self._values(part, frame, rows) for part in parts}
        present = {frozenset(term) for term in self.terms}
        baseline = self.intercept
        plans = []
        term_of: list[str] = []
        for term in self.terms:
            pieces = []
            for part in term:
                # R's rule: a factor loses its first level when the term without it is in the model.
                rest = frozenset(term) - {part}
                pieces.append(_columns(part, values[part], rest in present if rest else baseline))
                baseline |= not rest and isinstance(values[part], pd.Categorical)
            label, width = ":".join(part.name for part in term), prod(map(len, pieces))
            total = len(term_of) + width
            if width > 1 and (total > MAX_TERMS or total * len(frame) > _MAX_CODED_VALUES):
                raise InputError(
                    f"With {label!r}, the model has {total:,} columns, and the limit for "
                    f"{len(frame):,} rows is {min(MAX_TERMS, _MAX_CODED_VALUES // len(frame)):,}. "
                    "Merge levels, or leave the term out."
                )
            plans.append(pieces)
            term_of += [label] * width
        check(term_of)
        names, columns = [], []
        for pieces in plans:
            for combination in product(*(piece.items() for piece in reversed(pieces))):
                labels, factors = zip(*reversed(combination), strict=True)
                columns.append(reduce(mul, (factor() for factor in factors)))
                names.append(":".join(labels))
        X = side_by_side(columns) if columns else np.empty((len(frame), 0))
        return X, names, term_of

    def _has_factors(self) -> bool:
        return any(levels is not None for levels in self.levels.values())

    def _values(self, part: Expression, frame: pd.DataFrame, rows: np.ndarray | None) -> Values:
        known = self.levels.get(part.name)
        if known is not None and part.tree is None:
            values: Values = as_factor(frame[part.name])
        else:
            values = part.values(frame, rows)
        if not isinstance(values, pd.Categorical):
            self.levels.setdefault(part.name, None)
            return values
        check_levels(values, part.name)
        levels = self.levels.setdefault(part.name, values.categories)
        if levels is None:
            raise InputError(
                f"{part.name!r} held numbers in the fit, but is text or a factor here."
            )
        coded = values.set_categories(levels)
        if (coded.codes < 0).any():
            at = int(coded.codes.argmin())
            found = "is missing (NaN)" if pd.isna(values[at]) else f"has the level {values[at]!r}"
            raise InputError(
                f"{part.name!r} {found} in data row {row_number(at, rows)}. It must be one of the "
                f"fit's levels: {', '.join(levels[:10])}{', …' * (len(levels) > 10)}."
            )
        return coded


def _columns(
    part: Expression, values: Values, drop_first: bool
) -> dict[str, Callable[[], np.ndarray]]:
    """Each column's name, and how to make it once the limits are checked."""
    if isinstance(values, pd.Categorical):
        # A lone level keeps its column, which is then left out by name as a constant.
        first = int(drop_first and len(values.categories) > 1)
        levels = list(enumerate(values.categories))[first:]
        return {f"{part.name}[{level}]": partial(eq, values.codes, code) for code, level in levels}
    if values.ndim == 1:
        return {part.name: values.view}
    return {f"{part.name}[{j + 1}]": column.view for j, column in enumerate(values.T)}


@dataclass(eq=False)
class Positions:
    """The design of a plain array, whose columns are named x0, x1, … and matched by position."""

    width: int
    roles: dict[str, int]

    def encode(self, array: np.ndarray) -> tuple[np.ndarray, Roles]:
        """X without the roles' columns, and those."""
        roles = {role: pd.Series(array[:, j], name=f"x{j}") for role, j in self.roles.items()}
        X = np.delete(array, list(self.roles.values()), axis=1) if roles else array
        return row_major(X), roles

    @property
    def names(self) -> list[str]:
        return [f"x{j}" for j in range(self.width) if j not in self.roles.values()]
