"""Which columns "all the others" means, when a model names only its response."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.columns import MOST_SLIPS, is_numbering, read_values, why_unusable
from ..errors import InputError

_FEW_LEVELS = 15  # Numbers and words with no more distinct values than this are a factor.
_MOST_LEVELS = 50  # A factor with more levels names things. Its dummies would swamp the model.
_MANY_IDS = 20  # A column with an id's name may number a few groups, which is a fair predictor.
_ID_NAME = re.compile(
    r"(?i:id|row_?(names?)?|obs|case|subj(ect)?|patient|person|no|nr|.*[_. ]id|id[_. ].*)"
    r"|.*[a-z]I[Dd]"
)
_CODE = re.compile(r"[\w./-]*\d[\w./-]*")


class Screened(NamedTuple):
    """The table to fit, why each other column is not in it, and what else was decided."""

    frame: pd.DataFrame
    left_out: dict[str, str]
    notes: list[str]


def screened(frame: pd.DataFrame, response: str, named: Collection[str]) -> Screened:
    """The table without ids and nearly empty columns. The columns that are `named` all stay."""
    left_out, notes, factors = {}, [], {}
    present = frame.notna()
    # Rows without the response or a named column are lost whatever is left out.
    needed = present[[c for c in frame if c == response or c in named]].all(axis=1).to_numpy()
    present = present[needed]
    counts = present.sum()
    for name, kind in frame.dtypes.items():
        if name in named or (name != response and 2 * counts[name] < len(present)):
            continue
        if name != response and getattr(kind, "ordered", False):
            # Its dummies read better than contrasts.
            factors[name] = frame[name].cat.as_unordered()
        column = frame[name] if kind.kind not in "biufM" or _named_as_id(name) else None
        if column is not None and (words := _words_among_few_numbers(column, name)):
            factors[name] = column.astype("category")
            notes.append(
                f"{name!r} has the text {words[0]!r} among {column.nunique() - len(words)} "
                "distinct numbers, so it was taken as a factor. If that text marks missing values, "
                "name it with --missing."
            )
        elif column is not None and name != response and (why := _why_an_id(column, name)):
            left_out[name] = why
    others = [c for c in frame if c != response and c not in named and c not in left_out]
    outcome = frame[response][needed]
    for name in (c for c in others if counts[c] < len(present)):
        if outcome[present[name].to_numpy()].nunique() == 1 < outcome.nunique():
            left_out[name] = "the response is constant in the rows where it is not missing"
    left_out |= _too_empty(present[[c for c in others if c not in left_out]])
    frame = frame.drop(columns=list(left_out))
    for name in factors.keys() - left_out.keys():
        frame[name] = factors[name]
    return Screened(frame, left_out, notes)


def _named_as_id(name: str) -> bool:
    return name in ("X", "...1") or bool(_ID_NAME.fullmatch(name))


def _stray_text(column: pd.Series, name: str) -> list[str]:
    """The distinct words in a column that is otherwise of numbers."""
    try:
        read_values(column, name)
    except InputError:
        if column.dtype.kind == "O":
            distinct = pd.Series(column.dropna().unique())
            return [str(word) for word in distinct[pd.to_numeric(distinct, errors="coerce").isna()]]
    return []


def _words_among_few_numbers(column: pd.Series, name: str) -> list[str]:
    """The words of a column such as 4, 6, 8 and "rotary", or none if it is not of that kind."""
    if column.dtype.kind != "O" or column.nunique() > min(_FEW_LEVELS, column.count() / 3):
        return []
    words = _stray_text(column, name)
    return words if any(re.search(r"[^\W\d]|\d[-+]", word) for word in words) else []


def _why_an_id(column: pd.Series, name: str) -> str | None:
    values = column.dropna()
    distinct = values.nunique()
    if column.dtype.kind in "iuf":
        if name in ("X", "...1"):  # What R calls row numbers that were saved and read again.
            numbering = np.array_equal(values, np.arange(1, len(column) + 1))
        else:
            numbering = (values % 1 == 0).all() and distinct >= min(_MANY_IDS, len(values))
        return "it is an id" if numbering else None
    if words := _stray_text(column, name):
        numbers = pd.to_numeric(values, errors="coerce").dropna().unique().astype(float)
        # One or two such cells among measurements are slips, which the fit reports with their rows.
        meant = len(words) > MOST_SLIPS or (len(numbers) >= _MANY_IDS and is_numbering(numbers))
        codes = meant and not (numbers % 1).any() and all(map(_CODE.fullmatch, words))
        return "it mixes numbers and codes, like an id" if codes or _named_as_id(name) else None
    if why := why_unusable(column, name):
        return why
    if distinct > _MOST_LEVELS and isinstance(read_values(column, name), pd.Categorical):
        return f"its {distinct:,} levels look like names. To use it, write it in a formula"
    return None


def _too_empty(present: pd.DataFrame) -> dict[str, str]:
    """The emptiest columns, as few as will leave half of the rows complete."""
    n = len(present)
    gaps = n - present.sum().sort_values(kind="stable", ascending=False)
    gaps = gaps[gaps > 0]
    complete = np.logical_and.accumulate(present[gaps.index].to_numpy(bool), axis=1).sum(axis=0)
    costly = gaps[2 * complete < n]
    if len(costly) == present.shape[1]:
        costly = costly[1:]  # A model needs one predictor, however few rows that leaves.
    return {
        str(name): "it is empty"
        if count == n
        else f"it is missing in {count:,} of {n:,} rows, which would be lost with it"
        for name, count in costly.items()
    }
