"""The functions that make or change a factor."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise, product
from math import prod

import numpy as np

from ..columns import MAX_LEVELS
from .contrasts import CONTRASTS
from .vectors import (
    Vector,
    as_factor,
    as_text,
    constants,
    labelled,
    numbers,
    numeric,
    scalar,
    single,
)

_MAX_CELLS = 100 * MAX_LEVELS  # Of an interaction, before its empty ones go.
_MARGIN = 1 / 1000  # `cut` widens the range by this share, so that it holds both ends.
_MAX_LABEL_DIGITS = 17  # These tell any two doubles apart.


def _labels(x: Vector, name: str) -> list[str]:
    """An argument that lists labels, in its own order."""
    if x.per_row or x.missing().any():
        raise ValueError(f"{name} must be a list such as c('a', 'b'), without NA")
    factor = as_factor(x)
    return [factor.levels[code] for code in factor.codes]


def _matched(given: Vector, x: Vector, name: str) -> list[str]:
    """An argument that lists values of x. Numbers match text only where R spells them alike."""
    if given.labelled != x.labelled:
        as_text(x if given.labelled else given)
    return _labels(given, name)


def _relabelled(x: Vector, labels: list[str]) -> Vector:
    if len(labels) != len(x.levels):
        raise ValueError(f"it has {len(x.levels)} levels, but {len(labels)} labels")
    return labelled("factor", x.codes, labels)


def _factor(
    state: dict,
    x: Vector,
    levels: Vector | None = None,
    labels: Vector | None = None,
    exclude: Vector | None = None,
    ordered: Vector | None = None,
) -> Vector:
    # Whoever names what to exclude no longer excludes NA.
    factor = as_factor(x) if exclude is None else _add_na(x)
    excluded = [] if exclude is None else _matched(exclude, x, "exclude")
    listed = factor.used_levels() if levels is None else _matched(levels, x, "levels")
    listed = [level for level in listed if level not in excluded]
    if len(set(listed)) < len(listed):
        raise ValueError("a level is listed twice")
    factor = factor.with_levels(listed)
    if labels is not None:
        known, names = state.setdefault("levels", listed), _labels(labels, "labels")
        if unseen := [level for level in listed if level not in known]:
            raise ValueError(f"the fit did not have the level {unseen[0]!r}")
        if len(names) == 1 != len(known):
            names = [f"{names[0]}{at + 1}" for at in range(len(known))]
        factor = _relabelled(factor.with_levels(known), names)
    is_ordered = bool(scalar(ordered, "ordered", x.ordered))
    na_level = exclude is not None and bool(x.missing().any())
    return replace(factor, ordered=is_ordered, contrast=None, na_level=na_level)


def _ordered(
    state: dict, x: Vector, levels: Vector | None = None, labels: Vector | None = None
) -> Vector:
    return _factor(state, x, levels, labels, ordered=numeric(1))


def _relevel(state: dict, x: Vector, ref: Vector) -> Vector:
    factor = as_factor(x)
    if state:
        return factor  # New data takes the fit's order of levels, and need not hold the baseline.
    if x.labelled and not ref.labelled:  # A number is a position. Numbers, unlike R, may be given.
        position = scalar(ref, "ref")
        if not 1 <= position <= len(factor.levels):
            raise ValueError(f"ref = {position:g} is a position, of {len(factor.levels)} levels")
        first = factor.levels[int(position) - 1]
    else:
        first, *more = _labels(ref, "ref")
        if more or first not in factor.levels:
            raise ValueError(f"{', '.join([first, *more])!r} is not one of its levels")
    state["baseline"] = first
    levels = [first, *(level for level in factor.levels if level != first)]
    return replace(factor.with_levels(levels), ordered=False, contrast=None)


def _contrast(object: Vector, contr: Vector | None = None) -> Vector:
    name = None if contr is None else "contr." + _labels(contr, "contr")[0].removeprefix("contr.")
    if name is not None and name not in CONTRASTS:
        raise ValueError(f"contr must be one of {', '.join(CONTRASTS)}")
    return replace(as_factor(object), contrast=name)


def _add_na(x: Vector) -> Vector:
    factor = as_factor(x)
    codes = np.where(factor.missing(), len(factor.levels), factor.codes)
    added = labelled("factor", codes, [*factor.levels, "<NA>"])
    return replace(added, ordered=x.ordered, na_level=True)


def _interaction(
    first: Vector, *others: Vector, drop: Vector | None = None, sep: Vector | None = None
) -> Vector:
    if not all(part.per_row for part in (first, *others)):
        raise ValueError("it takes columns")
    parts = [as_factor(part) for part in (first, *others)]
    if prod(len(part.levels) for part in parts) > _MAX_CELLS:
        raise ValueError("it has too many levels")
    joint = "." if sep is None else _labels(sep, "sep")[0]
    cells = product(*(part.levels for part in reversed(parts)))  # The first varies fastest.
    labels = [joint.join(reversed(cell)) for cell in cells]
    if len(set(labels)) < len(labels):
        raise ValueError(f"two combinations have one label. Choose another sep than {joint!r}")
    data = np.zeros(len(first.data))
    for part in reversed(parts):
        data = data * len(part.levels) + part.data
    result = Vector("factor", data, tuple(labels))
    return result.with_levels(result.used_levels()) if scalar(drop, "drop", False) else result


def _breaks(values: np.ndarray, given: np.ndarray) -> np.ndarray:
    if len(given) > 1:
        return np.sort(given)
    observed = values[~np.isnan(values)]
    if not 2 <= given[0] <= MAX_LEVELS:
        raise ValueError(f"the number of intervals must be from 2 to {MAX_LEVELS}")
    if not len(observed) or not 0 < np.ptp(observed) < np.inf:
        raise ValueError("it needs a finite column that varies")
    breaks = np.linspace(observed.min(), observed.max(), int(given[0]) + 1)
    breaks[[0, -1]] += np.ptp(observed) * _MARGIN * np.array([-1, 1])
    return breaks


def _interval_labels(breaks: np.ndarray, digits: int, right: bool, closed: bool) -> list[str]:
    for places in range(min(digits, _MAX_LABEL_DIGITS), _MAX_LABEL_DIGITS + 1):
        ends = [f"{value + 0.0:.{places}g}".replace("inf", "Inf") for value in breaks]
        if len(set(ends)) == len(ends):
            break
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if closed:
        at = 0 if right else -1
        labels[at] = f"[{labels[at][1:-1]}]"
    return labels


def _cut(
    state: dict,
    x: Vector,
    breaks: Vector,
    labels: Vector | None = None,
    include_lowest: Vector | None = None,
    right: Vector | None = None,
    dig_lab: Vector | None = None,
    ordered_result: Vector | None = None,
) -> Vector:
    if x.kind == "date":
        raise ValueError("it needs numbers. Write as.numeric() around the date")
    values = numbers(single(x))
    if not state:
        state["breaks"] = _breaks(values, constants(breaks, "breaks"))
    ends = state["breaks"]
    if (ends[1:] == ends[:-1]).any():
        raise ValueError("its breaks are not distinct")
    upper = bool(scalar(right, "right", True))
    closed = bool(scalar(include_lowest, "include.lowest", False))
    codes = np.searchsorted(ends, values, side="left" if upper else "right") - 1
    if closed:
        codes[values == ends[0 if upper else -1]] = 0 if upper else len(ends) - 2
    codes[codes >= len(ends) - 1] = -1
    digits = max(int(scalar(dig_lab, "dig.lab", 3)), 1)
    factor = labelled("factor", codes, _interval_labels(ends, digits, upper, closed))
    if labels is not None and labels.kind == "logical" and not scalar(labels, "labels"):
        return numeric(factor.data + 1)
    if labels is not None:
        factor = _relabelled(factor, _labels(labels, "labels"))
    return replace(factor, ordered=bool(scalar(ordered_result, "ordered_result", False)))


FUNCTIONS: dict[str, Callable[..., Vector]] = {
    "C": _contrast,
    "addNA": _add_na,
    "as.factor": lambda x: as_factor(x),
    "as.ordered": lambda x: x if x.ordered else _ordered({}, x),
    "cut": _cut,
    "droplevels": lambda x: _factor({}, x),
    "factor": _factor,
    "interaction": _interaction,
    "ordered": _ordered,
    "relevel": _relevel,
}
