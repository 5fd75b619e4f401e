"""Terms turned into columns of numbers, the same way for a fit's data and for new data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from itertools import product
from math import prod
from operator import mul
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .columns import as_frame, check_levels, require_column, row_number
from .formula import MAX_TERMS, Expression, Term, Vector, variables_of
from .formula.contrasts import CONTRASTS, Contrast, fully_coded, indicators
from .formula.vectors import as_factor
from .model_frame import ModelFrame
from .moments import row_major, side_by_side
from .reticulate import with_missing

Roles = dict[str, pd.Series]
# Given each column's term, it refuses a model that is too wide, before X is allocated.
# The default, `len`, refuses none.
WidthCheck = Callable[[list[str]], object]
# Each column's name, and how to make it once the limits are checked.
_Columns = dict[str, Callable[[], np.ndarray]]

# New data must hold these roles. The others describe how the fit's rows were sampled or grouped.
PREDICTING_ROLES = ("index", "offset")

_MAX_CODED_VALUES = 2**30
_TRUTHS = ("FALSE", "TRUE")


@dataclass(eq=False)
class TableDesign:
    """How a table becomes X. The first table that it codes fixes each factor's levels.

    Attributes
    ----------
    roles : the name of the column in each role.
    response : the formula's response, or None without a formula.
    margins : terms without columns that count as present, such as the index by itself.
    levels : each variable's levels, or None for numbers and logicals.
    contrasts : the name of each factor's or logical's contrast.
    """

    terms: list[Term]
    roles: dict[str, str]
    intercept: bool = True
    offsets: list[Expression] = field(default_factory=list)
    response: Expression | None = None
    margins: list[Term] = field(default_factory=list)
    levels: dict[str, pd.Index | None] = field(default_factory=dict)
    contrasts: dict[str, str] = field(default_factory=dict)

    @property
    def needs(self) -> list[str]:
        """The table's columns that the terms and the roles use."""
        return list(dict.fromkeys([*self.required, *self.roles.values()]))

    @property
    def required(self) -> list[str]:
        """The columns that new data must have."""
        parts = [*variables_of(self.terms), *self.offsets]
        roles = [name for role, name in self.roles.items() if role in PREDICTING_ROLES]
        return list(dict.fromkeys([*(name for part in parts for name in part.columns), *roles]))

    def evaluate(self, frame: pd.DataFrame) -> ModelFrame:
        """The variables, the offsets and the roles that the table has, for all of its rows."""
        plain = self.intercept and not self.contrasts and all(len(t) == 1 for t in self.terms)
        return ModelFrame.of(frame, variables_of(self.terms), self.offsets, self.roles, plain)

    def evaluate_new(self, table: Any) -> ModelFrame:
        """As `evaluate`, for new data, whose columns are matched by name."""
        frame = as_frame(table)
        for name in self.required:
            require_column(name, frame.columns)
        return self.evaluate(frame)

    def encode(self, table: Any) -> tuple[np.ndarray, Roles]:
        """X and the roles' columns for new data."""
        variables = self.evaluate_new(table)
        return self.code(variables)[0], variables.role_columns()

    def code(
        self, variables: ModelFrame, check: WidthCheck = len
    ) -> tuple[np.ndarray, list[str], list[str]]:
        """X, and each column's name and term."""
        if variables.block is not None:
            names = [term[0].name for term in self.terms]
            self.levels.update(dict.fromkeys(names))
            return row_major(variables.block), names, names
        values = {
            part: self._as_in_fit(part.name, variables.vectors[part], variables.rows)
            for part in variables_of(self.terms)
        }
        factors = {part for part in values if part.name in self.contrasts}
        full = fully_coded([*self.margins, *self.terms], factors, self.intercept, self.response)
        n, plans = variables.n, []
        term_of: list[str] = []
        for at, term in enumerate(self.terms, len(self.margins)):
            pieces = [self._columns(part.name, values[part], (at, part) in full) for part in term]
            label, width = ":".join(part.name for part in term), prod(map(len, pieces))
            total = len(term_of) + width
            if width > 1 and (total > MAX_TERMS or total * n > _MAX_CODED_VALUES):
                raise InputError(
                    f"With {label!r}, the model has {total:,} columns, and the limit for "
                    f"{n:,} rows is {min(MAX_TERMS, _MAX_CODED_VALUES // n):,}. "
                    "Merge levels, or leave the term out."
                )
            plans.append(pieces)
            term_of += [label] * width
        check(term_of)
        names, columns = [], []
        with np.errstate(invalid="ignore", over="ignore"):  # What is not finite is refused by name.
            for pieces in plans:
                for combination in product(*(piece.items() for piece in reversed(pieces))):
                    labels, makers = zip(*reversed(combination), strict=True)
                    columns.append(reduce(mul, (make() for make in makers)))
                    names.append(":".join(labels))
        return side_by_side(columns) if columns else np.empty((n, 0)), names, term_of

    def _as_in_fit(self, name: str, vector: Vector, rows: np.ndarray | None) -> Vector:
        """Numbers, or a factor on the fit's levels."""
        if name not in self.levels:
            self._learn(name, vector)
        levels = self.levels[name]
        if levels is None and vector.labelled and not vector.missing().all():
            raise InputError(f"{name!r} held numbers in the fit, but is text or a factor here.")
        if name not in self.contrasts:
            return vector
        if levels is None:
            known, given = _TRUTHS, vector
            coded = Vector(
                "logical", np.where(np.isin(given.data, (0, 1)), given.data, np.nan), known
            )
        else:
            known, given = tuple(levels), vector if vector.labelled else as_factor(vector)
            coded = given.with_levels(known)
        if (absent := coded.missing()).any():
            at = int(absent.argmax())
            value = given.take(np.array([at])).values()[0]
            found = "is missing (NaN)" if pd.isna(value) else f"has the level {str(value)!r}"
            raise InputError(
                f"{name!r} {found} in data row {row_number(at, rows)}. It must be one of the "
                f"fit's levels: {', '.join(known[:10])}{', …' * (len(known) > 10)}."
            )
        return coded

    def _learn(self, name: str, vector: Vector) -> None:
        self.levels[name] = None
        if vector.kind == "logical":
            if vector.data.ndim > 1:
                raise InputError(f"{name!r} is a table of TRUE and FALSE. Write one term for each.")
            self.contrasts[name] = "contr.treatment"
        elif vector.labelled:
            levels = vector.used_levels()
            check_levels(len(levels), name)
            usual = "contr.poly" if vector.ordered and self.response else "contr.treatment"
            if vector.contrast not in (None, usual) and len(levels) < len(vector.levels):
                empty = next(level for level in vector.levels if level not in levels)
                raise InputError(
                    f"{name!r} sets a contrast, but no complete row has its level {empty!r}. "
                    "Remove that level from the table."
                )
            self.levels[name] = pd.Index(levels, dtype=object)
            self.contrasts[name] = vector.contrast or usual

    def _columns(self, name: str, vector: Vector, fully: bool) -> _Columns:
        if name not in self.contrasts:
            if vector.data.ndim == 1:
                return {name: vector.data.view}
            return {f"{name}[{j + 1}]": column.view for j, column in enumerate(vector.data.T)}
        if vector.kind == "logical" and not fully:
            return {name: vector.data.view}
        try:
            # A lone level keeps its column, which is then left out by name as a constant.
            fully |= len(vector.levels) < 2
            contrast: Contrast = (indicators if fully else CONTRASTS[self.contrasts[name]])(
                vector.levels
            )
        except ValueError as error:
            raise InputError(
                f"{name!r} is an ordered factor, and {error}. For dummies, write "
                "factor(…, ordered = FALSE) around it."
            ) from None
        codes = vector.codes
        return {f"{name}[{key}]": partial(_at_levels, at, codes) for key, at in contrast.items()}


def _at_levels(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """One column of a contrast. A dummy stays one byte a row until X is filled."""
    (nonzero,) = values.nonzero()
    return codes == nonzero[0] if values[nonzero].tolist() == [1] else values[codes]


@dataclass(eq=False)
class Positions:
    """The design of a plain array, whose columns are named x0, x1, … and matched by position."""

    width: int
    roles: dict[str, int]

    def encode(self, array: np.ndarray) -> tuple[np.ndarray, Roles]:
        """X without the roles' columns, and those."""
        array = with_missing(array)
        roles = {role: pd.Series(array[:, j], name=f"x{j}") for role, j in self.roles.items()}
        X = np.delete(array, list(self.roles.values()), axis=1) if roles else array
        return row_major(X), roles

    @property
    def names(self) -> list[str]:
        names = list(_numbered(self.width))
        for j in sorted(set(self.roles.values()), reverse=True):
            del names[j]
        return names


@lru_cache(maxsize=1)  # Simulations fit one width again and again.
def _numbered(width: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(width))
