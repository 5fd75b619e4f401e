"""What one column of a table is: numbers, a factor, or nothing a model can use."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import InputError

MAX_LEVELS = 1000

# A column's values: doubles of shape (n,) or (n, k), or a factor.
Values: TypeAlias = np.ndarray | pd.Categorical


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
    return frame


def is_date(column: pd.Series) -> bool:
    """Whether the column holds dates, times or periods."""
    kinds = ("datetime64", "datetime", "date", "period")
    return column.dtype.kind in "MO" and types.infer_dtype(column, skipna=True) in kinds


def read_values(column: pd.Series, name: str, rows: np.ndarray | None = None) -> Values:
    """Numbers or a factor. Dates count days from 1970. `rows` numbers the rows in messages."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return as_factor(column)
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
    numbers = pd.to_numeric(np.asarray(labels, dtype=object), errors="coerce").astype(np.float64)
    stray = np.append(np.isnan(numbers), False)[codes]
    if not stray.any():
        return np.append(numbers, np.nan)[codes]
    if 2 * stray.sum() < (codes >= 0).sum():
        at = int(stray.argmax())
        more = f" and in {stray.sum() - 1} more" if stray.sum() > 1 else ""
        raise InputError(
            f"Column {name!r} holds numbers, but has the text {str(column.iloc[at])!r} in data row "
            f"{row_number(at, rows)}{more}. Correct it or leave the cell empty; "
            f"if the column is a factor, write factor({quoted(name)}) in a formula."
        )
    return as_factor(column)


def as_factor(column: pd.Series | Values) -> pd.Categorical:
    """The values that occur, as text levels: in a factor's own order, or else sorted."""
    factor = pd.Categorical(column).remove_unused_categories()
    # Through the labels, 1 and 1.0 and "1" are one level, however a file was read.
    merged, labels = pd.factorize(np.array([_label(level) for level in factor.categories], object))
    return pd.Categorical.from_codes(np.append(merged, -1)[factor.codes], pd.Index(labels, object))


def _label(level: object) -> str:
    whole = isinstance(level, float) and level.is_integer() and abs(level) < 1e15
    return f"{level:.0f}" if whole else normalize("NFC", str(level))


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


def check_levels(factor: pd.Categorical, name: str) -> None:
    """Refuse a factor that is too large, before its dummy columns are allocated."""
    if len(factor.categories) > MAX_LEVELS:
        raise InputError(
            f"{name!r} has {len(factor.categories)} levels, and the limit is {MAX_LEVELS}. "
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
        f"{names[j]!r} is missing or undefined (NaN) {where}. Remove or fill those rows. "
        "fit_formula drops rows with missing values itself, but not those where a "
        "transformation is undefined."
    )


def row_number(at: int, rows: np.ndarray | None) -> int:
    """A row's number in the table as it was given, counted from 1."""
    return int(at if rows is None else rows[at]) + 1


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    if name.replace(".", "_").isidentifier() and name.strip(".") and not name.startswith("."):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
