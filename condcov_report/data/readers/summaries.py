"""Rows of totals, means and the like, which would pass for observations."""

import re
import warnings
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from ...errors import DataWarning, InputError
from .passes import each_column

_FEWEST_ROWS = 5  # In a shorter table, a row is the sum of the others by chance.
_EDGE_ROWS = 10  # Means and the like stand within so many rows of the table's top or bottom.
_SEARCHED_ROWS = 100_000  # A longer table is a program's work, with totals at its ends if any.
_ROUNDING = 1e-3  # A total of rounded values is off by less than this share.

_TOTAL = re.compile(r"\b(sub-?)?totals?\b|^(sum|all|overall)\b", re.IGNORECASE)
_UNDOUBTED = re.compile(r"(grand |sub-?)?(totals?|sum|mean|average):?", re.IGNORECASE)
_STATISTICS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    r"mean|average|avg": pd.DataFrame.mean,
    r"sd|s\.d|std|st\.? ?dev|standard deviation": pd.DataFrame.std,
    r"sem?|s\.e|standard error": pd.DataFrame.sem,
    r"var|variance": pd.DataFrame.var,
    r"median": pd.DataFrame.median,
    r"min|minimum": pd.DataFrame.min,
    r"max|maximum": pd.DataFrame.max,
    r"n|count": pd.DataFrame.count,
}
_STATISTIC = re.compile("|".join(rf"({words})\b" for words in _STATISTICS), re.IGNORECASE)


def summary_rows(frame: pd.DataFrame) -> list[int]:
    """The positions of the rows that summarise the others. A warning names each.

    The numbers decide: Total is also a company, and SD a state.
    """
    if len(frame) < _FEWEST_ROWS:
        return []
    numbers = frame.select_dtypes("number", exclude=["complex", "timedelta"])
    labels = _labels(frame)
    found = _labelled_summaries(numbers, labels) if labels else {}
    if not found and (at := _sum_of_the_others(numbers)) is not None:
        found = {at: "it is the sum of the other rows"}
    last = len(frame) - 1
    word = labels.get(last, "")
    if last not in found and _UNDOUBTED.fullmatch(word) and frame.eq(word).sum().sum() == 1:
        raise InputError(
            f"The last row reads {word!r}, so it is no observation. Delete that row, or rename it."
        )
    for at, why in found.items():
        label = f" ({labels[at]!r})" if at in labels else ""
        warnings.warn(f"Data row {at + 1}{label} was left out: {why}.", DataWarning, stacklevel=5)
    return list(found)


def _labels(frame: pd.DataFrame) -> dict[int, str]:
    """The rows with a word for a summary in them, and that word."""
    n, found = len(frame), {}
    for name in frame.columns[[kind.kind == "O" for kind in frame.dtypes]]:
        cells = frame[name].array
        for edge in (range(min(n, _EDGE_ROWS)), range(n - 1, max(-1, n - 1 - _EDGE_ROWS), -1)):
            for at in edge:
                cell = cells[at]
                if isinstance(cell, str) and (_TOTAL.search(cell) or _STATISTIC.match(cell)):
                    found[at] = cell
                else:
                    break
        if n <= _SEARCHED_ROWS:
            words = (word for word in frame[name].unique() if isinstance(word, str))
            places = np.flatnonzero(frame[name].isin(list(filter(_TOTAL.search, words))))
            if 3 * len(places) <= n:  # More often than that, it is the level of a factor.
                found |= {int(at): cells[at] for at in places}
    return dict(sorted(found.items()))


def _labelled_summaries(numbers: pd.DataFrame, labels: dict[int, str]) -> dict[int, str]:
    """Those of the labelled rows whose numbers are what the label says, with the reason."""
    numbers = numbers.astype(float).reset_index(drop=True).replace([np.inf, -np.inf], np.nan)
    others = numbers.drop(index=list(labels))
    values, sums, means = numbers.to_numpy(), others.sum().to_numpy(), others.mean().to_numpy()
    found, start = {}, 0
    for at, label in labels.items():
        row, group = values[at], values[start:at]
        start = at + 1
        if not _TOTAL.search(label) and (word := _STATISTIC.match(label)):
            statistic = list(_STATISTICS.values())[(word.lastindex or 1) - 1]
            if _agreeing(row, statistic(others).to_numpy(), rounded=True) > 0.5:
                found[at] = "it summarises the other rows"
        # Under rates and averages, a row of totals shows no sum.
        elif _agreeing(row, sums) > 0 or _agreeing(row, means, rounded=True) == 1:
            found[at] = "it is the total of the other rows"
        elif len(group) > 1 and _agreeing(row, np.nansum(group, axis=0)) >= 0.5:
            found[at] = "it is the total of the rows above it"
    return found


def _agreeing(row: np.ndarray, expected: np.ndarray, rounded: bool = False) -> float:
    """The share of a row's numbers that are as expected, if `rounded` to the decimals shown."""
    filled = np.isfinite(row) & (row != 0)
    row, expected = row[filled], expected[filled]
    slack = _ROUNDING * np.abs(row)
    if rounded:
        decimals = [len(np.format_float_positional(x).partition(".")[2]) for x in row]
        slack = np.maximum(slack, 0.51 * 0.1 ** np.array(decimals))
    return float((np.abs(row - expected) <= slack).mean()) if len(row) else 0.0


def _sum_of_the_others(numbers: pd.DataFrame) -> int | None:
    """The row that is the sum of all others in two or more columns, and in most that it fills."""
    columns = (column.to_numpy(float, na_value=np.nan) for _, column in numbers.items())
    votes = Counter(at for at in each_column(_half_of_the_sum, columns, len(numbers)) if at >= 0)
    for row, count in votes.most_common(1):
        if count >= 2 and 2 * count > numbers.iloc[row].count():
            return row
    return None


def _half_of_the_sum(values: np.ndarray) -> int:
    """The position of the value that makes half of the column's sum, or −1."""
    with np.errstate(invalid="ignore", over="ignore"):
        if not np.isfinite(half := values.sum() / 2):
            values = np.where(np.isfinite(values), values, 0)
            half = values.sum() / 2
    at = int(values.argmax()) if half > 0 else int(values.argmin())
    is_half = abs(values[at] - half) < _ROUNDING / 2 * abs(half)
    return at if is_half and np.count_nonzero(values) >= _FEWEST_ROWS - 1 else -1
