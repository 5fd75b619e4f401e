"""The values that a formula computes with, and R's rules for turning one kind into another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from .. import columns

Kind = Literal["logical", "number", "date", "text", "factor"]
DATE = r"\d{4}[-/]\d\d?[-/]\d\d?"


@dataclass(frozen=True, eq=False)
class Vector:
    """Doubles of shape (n,), or (n, k) for a basis, in which NaN is a missing value of any kind.

    A logical is 0 or 1, a date counts days from 1970, and text or a factor is a position in
    `levels`. The levels of text are sorted.
    """

    kind: Kind
    data: np.ndarray
    levels: tuple[str, ...] = ()
    ordered: bool = False
    contrast: str | None = None  # as `C` set it
    unseen: int = 0  # how many of the last levels the fit's data did not have
    na_level: bool = False  # whether `addNA` made a level of the missing values
    respelt: bool = False  # whether a level is a number that R spells otherwise, as 1e+05
    per_row: bool = False  # false for constants, such as c(1, 2) and mean(x)
    undefined: bool = False  # whether a NaN may stem from arithmetic, as in log(-1)

    @property
    def labelled(self) -> bool:
        return self.kind in ("text", "factor")

    @property
    def codes(self) -> np.ndarray:
        """Positions in `levels`, with −1 for a missing value."""
        return np.fmax(self.data, -1).astype(np.intp)

    def missing(self) -> np.ndarray:
        """Whether each row has a missing value."""
        absent = np.isnan(self.data)
        return absent if absent.ndim == 1 else absent.any(axis=1)

    def take(self, rows: np.ndarray) -> Vector:
        return replace(self, data=self.data.take(rows, axis=0))

    def lookup(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        """For each row, the value that belongs to its level."""
        return np.append(np.asarray(values, dtype=np.float64), np.nan)[self.codes]

    def with_levels(self, levels: Sequence[str]) -> Vector:
        """The same labels as positions in these levels. Any other label becomes missing."""
        if tuple(levels) == self.levels:
            return self
        position = {level: at for at, level in enumerate(levels)}
        data = self.lookup([position.get(level, np.nan) for level in self.levels])
        return replace(self, data=data, levels=tuple(levels))

    def used_levels(self) -> list[str]:
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return [level for level, count in zip(self.levels, counts, strict=True) if count]

    def values(self) -> columns.Values:
        """Numbers, or a pandas factor of the levels that occur."""
        if not self.labelled:
            return self.data
        used = self.with_levels(self.used_levels())
        return pd.Categorical.from_codes(used.codes, pd.Index(used.levels, dtype=object))


def numeric(data: float | Sequence[float] | np.ndarray) -> Vector:
    return Vector("number", np.atleast_1d(np.asarray(data, dtype=np.float64)))


def logical(truth: bool | np.ndarray, missing: bool | np.ndarray = False) -> Vector:
    return Vector("logical", np.atleast_1d(np.where(missing, np.nan, truth)))


def labelled(kind: Kind, codes: np.ndarray, labels: Sequence[str]) -> Vector:
    """Text or a factor from positions in `labels`, or −1. Equal labels become one level."""
    levels = sorted(set(labels)) if kind == "text" else list(dict.fromkeys(labels))
    position = {level: at for at, level in enumerate(levels)}
    data = np.array([*(position[label] for label in labels), np.nan])[codes]
    return Vector(kind, data, tuple(levels))


def read_column(column: pd.Series, name: str) -> Vector:
    """A table's column as the kind that it has there."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = [columns.label(level) for level in column.dtype.categories]
        factor = labelled("factor", column.array.codes, labels)
        return replace(factor, ordered=bool(column.dtype.ordered), per_row=True)
    held = types.infer_dtype(column, skipna=True) if column.dtype.kind in "OSU" else None
    if held in ("string", "mixed", "mixed-integer", "bytes", "time", "interval"):
        codes, distinct = pd.factorize(column)
        text = labelled("text", codes, [columns.label(value) for value in distinct.tolist()])
        return replace(text, per_row=True)
    values = columns.read_values(column, name)
    if isinstance(values, pd.Categorical):
        return read_column(pd.Series(values), name)
    truths = column.dtype.kind == "b" or held == "boolean"
    kind: Kind = "logical" if truths else "date" if columns.is_date(column) else "number"
    return Vector(kind, values, per_row=True)


def numbers(x: Vector) -> np.ndarray:
    """For arithmetic. Logicals are 0 and 1, and text counts only if all of it is numerals."""
    if not x.labelled:
        return x.data
    if x.kind == "text":
        values = x.lookup(columns.numerals(x.levels))
        if (np.isnan(values) == x.missing()).all():
            return values
    raise ValueError("it needs numbers, and is given text or a factor")


def truths(x: Vector) -> np.ndarray:
    """1, 0 or NaN. Any number but 0 is true."""
    if x.labelled:
        raise ValueError("it needs TRUE or FALSE, and is given text or a factor")
    return np.where(np.isnan(x.data), np.nan, x.data != 0)


def days(x: Vector) -> np.ndarray:
    """Dates, from dates, numbers of days or text such as "2020-06-01"."""
    if not x.labelled:
        return x.data
    written = pd.Series(x.levels, dtype=object)
    whole = written.where(written.str.fullmatch(DATE)).astype(str).str.replace("/", "-")
    dates = pd.to_datetime(whole, format="%Y-%m-%d", errors="coerce")
    if dates.isna().any():
        raise ValueError(f"{x.levels[dates.isna().argmax()]!r} is no date such as '2020-06-01'")
    return x.lookup(np.asarray(columns.read_values(dates, "")))


def as_factor(x: Vector) -> Vector:
    """A factor as it is. Anything else has the values that occur as its levels, sorted."""
    if x.labelled:
        return x if x.kind == "factor" else replace(x.with_levels(x.used_levels()), kind="factor")
    if x.undefined and x.missing().any():
        raise ValueError("R would take its undefined values (NaN) for a label. Remove those rows")
    codes, distinct = pd.factorize(single(x).data + 0.0, sort=True)
    labels: list[object] = distinct.tolist()
    if x.kind == "logical":
        labels = [("FALSE", "TRUE")[int(value)] for value in distinct]
    elif x.kind == "date":
        if (distinct % 1).any():
            raise ValueError("times of day make no labels. Use floor() or as.numeric()")
        labels = list(distinct.astype("datetime64[D]").astype(str))
    factor = labelled("factor", codes, [columns.label(value) for value in labels])
    respelt = x.kind == "number" and any(map(_shorter_with_exponent, factor.levels))
    return replace(factor, per_row=x.per_row, respelt=respelt)


def _shorter_with_exponent(numeral: str) -> bool:
    return "000" in numeral and len(np.format_float_scientific(float(numeral), trim="-")) < len(
        numeral
    )


def as_text(x: Vector) -> Vector:
    """Labels, with sorted levels."""
    factor = as_factor(x)
    if factor.respelt:
        raise ValueError(
            "R spells numbers such as 100000 as 1e+05, which matches no text. "
            "Match numbers with numbers, and text with text"
        )
    return replace(labelled("text", factor.codes, factor.levels), per_row=x.per_row)


def common_text(*parts: Vector) -> list[Vector]:
    """Each part as text, all on the same levels, so that equal positions are equal labels."""
    texts = [as_text(part) for part in parts]
    levels = sorted({level for text in texts for level in text.levels})
    return [text.with_levels(levels) for text in texts]


def single(x: Vector) -> Vector:
    """One column."""
    if x.data.ndim == 1:
        return x
    if x.data.shape[1] > 1:
        raise ValueError("it needs one column, and is given several")
    return replace(x, data=x.data[:, 0])


def constants(x: Vector, name: str) -> np.ndarray:
    """An argument that is a list of numbers, such as knots."""
    if x.per_row or x.labelled or x.missing().any():
        raise ValueError(f"{name} must be given as numbers, none of them missing")
    return x.data


def scalar(x: Vector | None, name: str, default: float = np.nan) -> float:
    """An argument that is one number, or TRUE or FALSE."""
    if x is None:
        return default
    if x.per_row or x.labelled or x.data.shape != (1,) or np.isnan(x.data[0]):
        raise ValueError(f"{name} must be one number, or TRUE or FALSE")
    return float(x.data[0])


def aligned(parts: Sequence[Vector], arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The parts' arrays in shapes that broadcast row by row. Nothing longer than 1 is recycled."""
    sizes = {(part.per_row, len(part.data)) for part in parts} - {(False, 1)}
    widths = {array.shape[1] for array in arrays if array.ndim == 2}
    if len(sizes) > 1 or len(widths) > 1:
        raise ValueError("its parts differ in length. To match one of several values, use %in%")
    return [array[:, None] if widths and array.ndim == 1 else array for array in arrays]
