"""The functions that a formula may call, with R's meanings and R's names for their arguments.

A dot in an argument's name is an underscore here. A function whose first parameter is `state`
keeps there what it learns from the fit's data, for new data.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from scipy import special

from ..columns import numerals
from . import bases, factors
from .operators import elementwise, sequence
from .vectors import (
    Kind,
    Vector,
    aligned,
    as_text,
    common_text,
    constants,
    days,
    logical,
    numbers,
    numeric,
    scalar,
    single,
    truths,
)

_DIGITS = 15  # The decimal digits that a double always holds.
_MAX_EXPONENT = 308
_MAX_INTEGER = 2**31 - 1
_HEXADECIMAL = re.compile(r"\s*[-+]?0[xX]")
_TRUTHS = dict.fromkeys(("TRUE", "true", "True", "T"), 1.0)
_TRUTHS |= dict.fromkeys(("FALSE", "false", "False", "F"), 0.0)


def _log(x: Vector, base: Vector | None = None) -> Vector:
    def log(x: np.ndarray, base: np.ndarray) -> np.ndarray:
        # The quotient of two logarithms puts log(1000, 10) just below 3.
        return np.select(
            [base == 10, base == 2], [np.log10(x), np.log2(x)], np.log(x) / np.log(base)
        )

    return elementwise(np.log, x) if base is None else elementwise(log, x, base)


def _round(x: Vector, digits: Vector | None = None) -> Vector:
    def nearer(x: np.ndarray, digits: np.ndarray) -> np.ndarray:
        # As documented for R 4: the nearer of the two candidates as doubles, or the even one.
        digits = np.clip(np.floor(digits + 0.5), -_MAX_EXPONENT, _MAX_EXPONENT)
        size, power = np.abs(x), np.where(digits < 0, 1 / 10.0**-digits, 10.0**digits)
        whole = np.floor(size * power)
        down, up = whole / power, np.ceil(size * power) / power
        below = (size - down < up - size) | ((size - down == up - size) & (whole % 2 == 0))
        exact = digits + np.log10(size) > _DIGITS
        return np.where(exact, x, np.copysign(np.where(below, down, up), x))

    return elementwise(np.rint, x) if digits is None else elementwise(nearer, x, digits)


def _signif(x: Vector, digits: Vector | None = None) -> Vector:
    def signif(x: np.ndarray, digits: np.ndarray) -> np.ndarray:
        places = np.maximum(np.floor(digits + 0.5), 1) - 1 - np.floor(np.log10(np.abs(x)))
        up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
        return np.where(np.isinf(up * down), x, np.rint(x * up / down) / up * down)

    return elementwise(signif, x, digits or numeric(6))


def _parallel(plain: np.ufunc, skipping: np.ufunc) -> Callable[..., Vector]:
    def extreme(first: Vector, *others: Vector, na_rm: Vector | None = None) -> Vector:
        pick = skipping if scalar(na_rm, "na.rm", False) else plain
        parts = [_orderable(single(part)) for part in (first, *others)]
        result = elementwise(lambda *arrays: reduce(pick, arrays), *parts)
        return replace(result, kind="date") if first.kind == "date" else result

    return extreme


def _orderable(x: Vector) -> Vector:
    if x.labelled:
        raise ValueError("it needs numbers, and is given text or a factor")
    return x


def _highest(parts: list[Vector]) -> Kind:
    """The kind to which R raises a mixture."""
    kinds = {part.kind for part in parts}
    if "factor" in kinds:
        raise ValueError("R would use a factor's level numbers. Use as.character() or as.numeric()")
    return "text" if "text" in kinds else "number" if kinds - {"logical"} else "logical"


def _ifelse(state: dict, test: Vector, yes: Vector, no: Vector) -> Vector:
    test, yes, no = parts = [single(part) for part in (test, yes, no)]
    if len(test.data) == 1 and not test.per_row and (yes.per_row or no.per_row):
        raise ValueError("its test must depend on a column")
    choice = truths(test)
    # Only a branch that is taken has a say in the kind. New data keeps the fit's kind.
    taken = [branch for branch, value in ((yes, 1), (no, 0)) if (choice == value).any()]
    kind = _highest([*taken, Vector(state.setdefault("kind", _highest(taken)), choice)])
    branches = [replace(part, kind="number") if part.kind == "date" else part for part in (yes, no)]
    if kind == "text":
        branches = common_text(*branches)
    choice, first, second = aligned(parts, [choice, *(branch.data for branch in branches)])
    data = np.where(choice == 1, first, np.where(choice == 0, second, np.nan))
    return Vector(kind, data, branches[0].levels if kind == "text" else ())


def _combine(*values: Vector, **named: Vector) -> Vector:
    parts = list(values)
    if named or not parts or any(part.per_row for part in parts):
        raise ValueError("c() takes one or more unnamed constants. For columns, use cbind()")
    if parts[0].kind == "date":
        return Vector("date", np.concatenate([days(part) for part in parts]))
    kind = _highest(parts)
    parts = common_text(*parts) if kind == "text" else parts
    return Vector(kind, np.concatenate([part.data for part in parts]), parts[0].levels)


def _cbind(*parts: Vector, **named: Vector) -> Vector:
    if parts and named:
        raise ValueError("name all of its columns, or none")
    columns = [*parts, *named.values()]
    if len(columns) == 1 and columns[0].kind == "logical":
        return columns[0]
    arrays = [numbers(part) for part in columns]
    rows = aligned(columns, [np.empty(len(array)) for array in arrays])
    (n,) = np.broadcast_shapes(*(row.shape for row in rows))
    return numeric(np.column_stack([np.broadcast_to(a, (n, *a.shape[1:])) for a in arrays]))


def _seq(
    from_: Vector, to: Vector, by: Vector | None = None, length_out: Vector | None = None
) -> Vector:
    start, stop = scalar(from_, "from"), scalar(to, "to")
    if length_out is None:
        step = scalar(by, "by", 1 if start <= stop else -1)
        values = sequence(start, stop, step).data
        return numeric(
            values if by is None else (np.minimum if step > 0 else np.maximum)(values, stop)
        )
    if by is not None:
        raise ValueError("give by or length.out, not both")
    count = len(sequence(1, np.ceil(scalar(length_out, "length.out")), 1).data)
    return numeric(np.linspace(start, stop, count))


def _as_numeric(x: Vector) -> Vector:
    x = single(x)
    if x.kind == "text" and any(_HEXADECIMAL.match(level) for level in x.levels):
        raise ValueError("it holds hexadecimal numbers")
    if x.unseen:
        raise ValueError(f"the fit did not have the level {x.levels[-1]!r}")
    return numeric(
        x.lookup(numerals(x.levels)) if x.kind == "text" else x.data + (x.kind == "factor")
    )


def _as_integer(x: Vector) -> Vector:
    whole = np.trunc(_as_numeric(x).data)
    return numeric(np.where(np.abs(whole) > _MAX_INTEGER, np.nan, whole))


def _as_logical(x: Vector) -> Vector:
    if x.labelled:
        return Vector("logical", x.lookup([_TRUTHS.get(level, np.nan) for level in x.levels]))
    return Vector("logical", truths(single(x)))


def _as_date(x: Vector) -> Vector:
    values = days(x)
    if (values % 1 > 0).any():  # R drops a time of day, but keeps the fraction of a number.
        raise ValueError("it needs whole days. Write as.Date(floor(x))")
    return Vector("date", values)


def _xor(x: Vector, y: Vector) -> Vector:
    left, right = aligned((x, y), [truths(x), truths(y)])
    return Vector("logical", np.abs(left - right))


def _observed(x: Vector, na_rm: Vector | None) -> np.ndarray:
    values = numbers(_orderable(single(x)))
    if scalar(na_rm, "na.rm", False):
        values = values[~np.isnan(values)]
    if np.isnan(values).any() or not len(values):
        raise ValueError("it summarises a column with missing values. Add na.rm = TRUE")
    return values


def _summary(statistic: Callable[[np.ndarray], float], dated: bool = True) -> Callable[..., Vector]:
    def summary(x: Vector, *, na_rm: Vector | None = None) -> Vector:
        result = numeric(statistic(_observed(x, na_rm)))
        return replace(result, kind="date") if dated and x.kind == "date" else result

    return summary


def _mean(values: np.ndarray) -> float:
    # R sums in extended precision, which decides on which side of its mean a value lies.
    return float(values.mean(dtype=np.longdouble))


def _variance(values: np.ndarray) -> float:
    return np.float64(np.square(values - _mean(values)).sum(dtype=np.longdouble)) / (
        len(values) - 1
    )


def _quantile(x: Vector, probs: Vector | None = None, na_rm: Vector | None = None) -> Vector:
    shares = np.linspace(0, 1, 5) if probs is None else constants(probs, "probs")
    return numeric(bases.quantiles(_observed(x, na_rm), shares))


def _of_x(function: Callable[[np.ndarray], np.ndarray]) -> Callable[[Vector], Vector]:
    return lambda x: elementwise(function, x)


_AS_IN_NUMPY = "abs acos acosh asin asinh atan atanh cos cosh exp expm1 floor log10 log1p log2"
_AS_IN_NUMPY += " sign sin sinh sqrt tan tanh trunc"

# Each gives a constant, which new data takes over from the fit.
SUMMARIES: dict[str, Callable[..., Vector]] = {
    "max": _summary(np.max),
    "mean": _summary(_mean),
    "median": _summary(np.median),
    "min": _summary(np.min),
    "quantile": _quantile,
    "sd": _summary(lambda values: np.sqrt(_variance(values)), dated=False),
    "sum": _summary(partial(np.sum, dtype=np.longdouble), dated=False),
    "var": _summary(_variance, dated=False),
}

FUNCTIONS: dict[str, Callable[..., Vector]] = {
    **{name: _of_x(getattr(np, name)) for name in _AS_IN_NUMPY.split()},
    **SUMMARIES,
    **bases.FUNCTIONS,
    **factors.FUNCTIONS,
    "I": lambda x: x,
    "as.Date": _as_date,
    "as.character": lambda x: as_text(x),
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.logical": _as_logical,
    "as.numeric": _as_numeric,
    "c": _combine,
    "cbind": _cbind,
    "ceiling": _of_x(np.ceil),
    "ifelse": _ifelse,
    "is.finite": lambda x: logical(np.isfinite(x.data) & (x.kind != "text")),
    "is.na": lambda x: logical(np.isnan(x.data)),
    "log": _log,
    "offset": lambda object: object,
    "plogis": lambda q: elementwise(special.expit, q),
    "pmax": _parallel(np.maximum, np.fmax),
    "pmin": _parallel(np.minimum, np.fmin),
    "pnorm": lambda q: elementwise(special.ndtr, q),
    "qlogis": lambda p: elementwise(special.logit, p),
    "qnorm": lambda p: elementwise(special.ndtri, p),
    "round": _round,
    "seq": _seq,
    "signif": _signif,
    "xor": _xor,
}
