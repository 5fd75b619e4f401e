"""What one column of a table is: numbers, a factor, or nothing a model can use."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import InputError, suggestion
from .reticulate import frame_with_missing

MAX_LEVELS = 1000
# R's constants. A column of such a name needs backticks.
RESERVED_WORDS = frozenset(
    ["TRUE", "FALSE", "NULL", "NA", "NA_real_", "NA_integer_", "NA_character_", "NaN", "Inf"]
)

_MANY_NUMBERS = 3  # Fewer distinct numbers than this, among words, are labels like them.
_LIMIT = re.compile(r"\s*([<>≤≥]=?\s*[-+]?[\d.,]+([eE][-+]?\d+)?|[-–—]+)\s*")  # "<0.05", "--"
_LIST = re.compile(r"\d\w*((,\s+|\s*;\s*)\d\w*)+")  # "1, 5, 8", which no number is written as
MOST_SLIPS = 2  # More distinct cells of one odd form than this are meant.
_NUMBERING_DENSITY = 0.9  # A numbering may have lost a few of its members.
_PADDED = re.compile(r"0\d")

# A column's values: doubles of shape (n,) or (n, k), or a factor.
type Values = np.ndarray | pd.Categorical


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas, polars or Arrow table, or a dict of columns, with text for its column names."""
    frame = table.to_pandas() if hasattr(table, "to_pandas") else table
    if not isinstance(frame, pd.DataFrame):
        if not isinstance(frame, dict):
            raise InputError(
                f"The data must be a DataFrame, whose columns are matched by name, "
                f"not {type(table).__name__}."
            )
        frame = pd.DataFrame(frame)
    if frame.columns.inferred_type != "string":
        frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"More than one column is named {twice!r}. Rename one of them.")
    return frame_with_missing(frame)


def require_column(name: str, available: Collection[str]) -> str:
    """The name, if the table has such a column."""
    if name not in available:
        raise InputError(f"The data has no column {name!r}.{suggestion(name, available)}")
    return name


def is_date(column: pd.Series) -> bool:
    """Whether the column holds dates, times or periods."""
    kinds = ("datetime64", "datetime", "date", "period")
    return column.dtype.kind in "MO" and types.infer_dtype(column, skipna=True) in kinds


def read_values(column: pd.Series, name: str, rows: np.ndarray | None = None) -> Values:
    """Numbers or a factor. Dates count days from 1970. `rows` numbers the rows in messages."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return to_categorical(column)
    if column.dtype == np.float64:
        return column.to_numpy()
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name!r} holds complex numbers.")
    if column.dtype.kind == "m":
        return (column / pd.Timedelta(days=1)).to_numpy(dtype=np.float64, na_value=np.nan)
    if is_date(column):
        periods = isinstance(column.dtype, pd.PeriodDtype)
        dates = pd.to_datetime(column.dt.to_timestamp() if periods else column, utc=True)
        return read_values(dates - pd.Timestamp(0, tz="UTC"), name)
    codes, labels = pd.factorize(column)
    numbers = text_as_numbers(codes, labels.tolist(), name, rows)
    return to_categorical(column) if numbers is None else numbers


def numerals(labels: Sequence[object]) -> np.ndarray:
    """Each label's number, or NaN."""
    return pd.to_numeric(np.array(labels, dtype=object), errors="coerce").astype(np.float64)


def text_as_numbers(
    codes: np.ndarray, labels: Sequence[object], name: str, rows: np.ndarray | None = None
) -> np.ndarray | None:
    """The numbers that a column of text spells, or None if it is labels. A mixture is an error.

    `codes` are positions in `labels`, or −1 where a value is missing.
    """
    numbers = numerals(labels)
    words = np.isnan(numbers)
    if not words.any():
        padded = any(isinstance(text, str) and _PADDED.match(text) for text in labels)
        merged = padded and len(np.unique(numbers)) < len(numbers)  # "01" and "001" are two codes.
        return None if merged else np.append(numbers, np.nan)[codes]
    stray, count = np.append(words, False)[codes], int((~words).sum())
    most_rows = 2 * stray.sum() < (codes >= 0).sum()
    most_values = count >= _MANY_NUMBERS and 2 * count > len(labels)
    limits = count >= 2 and all(
        _LIMIT.fullmatch(str(labels[at])) for at in np.flatnonzero(words).tolist()
    )
    if not (most_rows or most_values or limits):
        return None
    lists = sum(bool(_LIST.fullmatch(str(labels[at]))) for at in np.flatnonzero(words).tolist())
    if lists > MOST_SLIPS and not (numbers[~words] % 1).any():
        return None  # Such as the lines that serve a station: one number is a list of one.
    at = int(stray.argmax())
    more = f" and in {stray.sum() - 1} more" if stray.sum() > 1 else ""
    raise InputError(
        f"Column {name!r} holds numbers, but has the text {str(labels[codes[at]])!r} in data row "
        f"{row_number(at, rows)}{more}. Correct it or leave the cell empty. If it marks missing "
        "values in a file, name it with --missing. If the column is a factor, write "
        f"factor({backticked(name)}) in a formula."
    )


def to_categorical(column: pd.Series | Values) -> pd.Categorical:
    """The values that occur, as text levels: in a factor's own order, or else sorted."""
    factor = pd.Categorical(column).remove_unused_categories()
    # Through the labels, 1 and 1.0 and "1" are one level, however a file was read.
    merged, labels = pd.factorize(np.array([label(level) for level in factor.categories], object))
    return pd.Categorical.from_codes(np.append(merged, -1)[factor.codes], pd.Index(labels, object))


def label(level: object) -> str:
    """A value as a level's name. As in R, numbers that agree in 15 digits are one level."""
    if not isinstance(level, float):
        return normalize("NFC", str(level))
    whole = level.is_integer() and abs(level) < 2**53  # Long ids stay apart.
    return f"{level + 0.0:.0f}" if whole else f"{level:.15g}".replace("inf", "Inf")


def lookalikes(levels: Iterable[str]) -> tuple[str, str] | None:
    """Two levels that differ only in case, width, spacing or a final full stop, if any."""
    seen: dict[str, str] = {}
    for level in levels:
        key = "".join(normalize("NFKC", level).casefold().split()).rstrip(".")
        if len(key) > 2 and seen.setdefault(key, level) != level:  # Genotypes Aa and AA are meant.
            return seen[key], level
    return None


def is_identifier(factor: pd.Categorical) -> bool:
    """Whether most rows have a level of their own, as names and ids do."""
    return len(factor.categories) > max(2, (factor.codes >= 0).sum() / 2)


def is_numbering(distinct: np.ndarray) -> bool:
    """Whether distinct numbers count up from 1, as those of districts or families do."""
    whole = len(distinct) > 0 and distinct.min() == 1 and not (distinct % 1).any()
    return bool(whole and len(distinct) >= _NUMBERING_DENSITY * distinct.max())


def why_unusable(column: pd.Series, name: str) -> str | None:
    """Why a column cannot be one of "all the others" in a model, or None."""
    if len(column) and pd.isna(column.iloc[0]) and column.isna().all():
        return "it is empty"
    if column.dtype.kind in "biuf":
        return None
    if is_date(column):
        return "it holds dates"
    values = read_values(column, name)
    if isinstance(values, pd.Categorical) and is_identifier(values):
        return "it is text that is nearly unique, like a name or an id"
    return None


def check_levels(count: int, name: str) -> None:
    """Refuse a factor that is too large, before its dummy columns are allocated."""
    if count > MAX_LEVELS:
        raise InputError(
            f"{name!r} has {count} levels, and the limit is {MAX_LEVELS}. "
            "Merge levels, or leave it out."
        )


def check_finite(X: np.ndarray, names: Sequence[str], rows: np.ndarray | None = None) -> None:
    """Refuse NaN and infinity in a column or a matrix, naming the first one."""
    if np.isfinite(X).all():
        return
    bad = ~np.isfinite(X.reshape(len(X), -1))
    j = int(bad.any(axis=0).argmax())
    at = int(bad[:, j].argmax())
    where = f"in {bad[:, j].sum()} of {len(X)} rows, first in data row {row_number(at, rows)}"
    if np.isinf(X.reshape(len(X), -1)[at, j]):
        raise InputError(
            f"{names[j]!r} is infinite {where}. Correct or remove those rows, or choose a "
            "transformation that is finite there, such as log1p for log."
        )
    raise InputError(
        f"{names[j]!r} is missing or undefined (NaN) {where}. Remove or fill those rows, "
        "or use fit_formula, which drops them."
    )


def row_number(at: int, rows: np.ndarray | None) -> int:
    """A row's number in the table as it was given, counted from 1."""
    return int(at if rows is None else rows[at]) + 1


def backticked(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = name.replace(".", "_").isidentifier() and not name.startswith(".")
    if plain and name not in RESERVED_WORDS:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
