"""R's arithmetic, comparisons and three-valued logic."""

import operator
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .vectors import (
    DATE,
    Vector,
    aligned,
    as_text,
    common_text,
    days,
    logical,
    numbers,
    numeric,
    scalar,
    single,
    truths,
)

_MAX_SEQUENCE = 10_000  # Sequences are for knots, breaks and levels.
_FUZZ = 1e-10  # R's allowance for rounding in the length of a sequence.


def elementwise(function: Callable[..., np.ndarray], *parts: Vector) -> Vector:
    """A function of numbers, row by row."""
    arrays = aligned(parts, [numbers(part) for part in parts])
    result = function(*arrays)
    fresh = np.isnan(result)
    if fresh.any():
        for array in arrays:
            fresh &= ~np.isnan(array)
    return Vector("number", result, undefined=bool(fresh.any()))


def sequence(start: float, stop: float, step: float) -> Vector:
    steps = np.float64(stop - start) / step if stop != start else 0
    if not 0 <= steps < _MAX_SEQUENCE:
        raise ValueError(f"a sequence must have from 1 to {_MAX_SEQUENCE} values")
    return numeric(start + step * np.arange(int(steps + _FUZZ) + 1))


def _colon(start: Vector, stop: Vector) -> Vector:
    first, last = (scalar(end, "each side of ':' within a function") for end in (start, stop))
    return sequence(first, last, 1 if first <= last else -1)


def _quotient(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if ((y == 0) & (x != 0) & (x % 1 == 0)).any():  # Missing for R's integers, else infinite.
        raise ValueError("it divides a whole number by 0. Write floor(x / y)")
    return np.where(np.isinf(x), x / y, x // y)


def _shift(function: Callable[..., np.ndarray], *parts: Vector) -> Vector:
    """Plus or minus: a date and a number give a date, and two dates give a number of days."""
    result = elementwise(function, *parts)
    return replace(result, kind="date") if [p.kind for p in parts].count("date") == 1 else result


def _comparable(x: Vector, y: Vector) -> list[np.ndarray]:
    """Arrays that are equal where the values are, after R's coercion to the higher kind."""
    if "date" in (x.kind, y.kind):
        if "factor" in (x.kind, y.kind):
            raise ValueError("a date cannot be compared with a factor. Use as.Date()")
        return [days(x), days(y)]
    if not (x.labelled or y.labelled):
        return [x.data, y.data]
    for part, other in ((x, y), (y, x)):
        if part.kind == "number" and any(re.fullmatch(DATE, level) for level in other.levels):
            raise ValueError("it compares a date with what is a number, no longer a date")
    return [text.data for text in common_text(x, y)]


def _ranks(x: Vector, y: Vector) -> list[np.ndarray]:
    """Arrays that are in the order of the values."""
    if "date" in (x.kind, y.kind) or not (x.labelled or y.labelled):
        return _comparable(x, y)
    scale = x if x.ordered else y
    if not scale.ordered or any(p.kind == "factor" and p.levels != scale.levels for p in (x, y)):
        raise ValueError(
            "text and unordered factors have no order. Use ==, %in%, ordered() or as.numeric()"
        )
    if scale.unseen:
        raise ValueError(f"the fit did not have the level {scale.levels[-1]!r}")
    return [
        (part if part is scale else as_text(part)).with_levels(scale.levels).data for part in (x, y)
    ]


def _compare(relation: Callable[..., np.ndarray], x: Vector, y: Vector) -> Vector:
    if {x.kind, y.kind} == {"factor", "number"} and x.per_row and y.per_row:
        # R takes the labels, but the level numbers beside a difference of dates.
        raise ValueError("it compares a factor with a column of numbers. Use as.character()")
    arrays = _comparable(x, y) if relation in (operator.eq, operator.ne) else _ranks(x, y)
    left, right = aligned((x, y), arrays)
    return logical(relation(left, right), np.isnan(left) | np.isnan(right))


def _connect(decisive: int, x: Vector, y: Vector) -> Vector:
    """`&` or `|`: one `decisive` side settles it, even where the other is missing."""
    left, right = aligned((x, y), [truths(x), truths(y)])
    settled = (left == decisive) | (right == decisive)
    return logical(settled == decisive, ~settled & np.isnan(left + right))


def _within(state: dict, x: Vector, table: Vector) -> Vector:
    """Never missing: a missing value is in a table that holds one."""
    table = state.setdefault("table", single(table))
    if {x.kind, table.kind} in ({"date", "number"}, {"date", "logical"}):
        raise ValueError("R matches no date with a number. Use as.Date() or as.numeric()")
    values, listed = _comparable(single(x), table)
    if table.missing().any() and any(p.undefined and p.missing().any() for p in (x, table)):
        raise ValueError("R does not match an undefined value (NaN) with NA. Use is.na()")
    return logical(np.isin(values, listed) | (np.isnan(values) & np.isnan(listed).any()))


PREFIX: dict[str, Callable[..., Vector]] = {
    "(": lambda x: x,
    "+": partial(elementwise, np.positive),
    "-": partial(elementwise, np.negative),
    "!": lambda x: Vector("logical", 1 - truths(x)),
}

INFIX: dict[str, Callable[..., Vector]] = {
    "+": partial(_shift, np.add),
    "-": partial(_shift, np.subtract),
    "*": partial(elementwise, np.multiply),
    "/": partial(elementwise, np.divide),
    "^": partial(elementwise, lambda x, y: x * x if y.size == 1 and y == 2 else x**y),
    "%%": partial(elementwise, np.mod),
    "%/%": partial(elementwise, _quotient),
    ":": _colon,
    "==": partial(_compare, operator.eq),
    "!=": partial(_compare, operator.ne),
    "<": partial(_compare, operator.lt),
    "<=": partial(_compare, operator.le),
    ">": partial(_compare, operator.gt),
    ">=": partial(_compare, operator.ge),
    "&": partial(_connect, 0),
    "|": partial(_connect, 1),
    "%in%": _within,
}
