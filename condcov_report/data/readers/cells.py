"""Cells of text, from a text file or a sheet, as named columns of numbers and labels."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from . import numbers
from .missing import Codes
from .names import check_names
from .passes import each_column
from .summaries import summary_rows

_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"]  # Of spreadsheets.
MISSING = ["", "NA", "?", *_ERRORS]
# Among labels these may well be labels, so they count as missing only among numbers.
MISSING_NUMBER = [*MISSING, "N/A", "n/a", "na", "NULL", "null", "None", "NaN", "nan", "<NA>", "."]
_TRUTH = ["TRUE", "True", "true"], ["FALSE", "False", "false"]
_DATE_FORMS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y")
_MOST_CODES = 20  # Quoted numbers with more distinct values are measurements, such as prices.


def table_from_cells(
    names: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    codes: Codes,
    *,
    decimal: str | None,
    sep: str | None = None,
    quoted: Collection[int] = (),
) -> pd.DataFrame:
    """Columns of text as a table, without empty rows, rows of totals and unnamed empty columns.

    A column may also come as doubles. `quoted` are the positions of the columns that the file
    marks as text. A column of numbers with stray text stays text, its numbers written with a
    point. It is an error only to a model that uses it.
    """
    names = check_names(names)
    labels = check_names([name or f"column {at + 1}" for at, name in enumerate(names)])
    codes.check(labels)
    text = dict(zip(labels, columns, strict=True))
    as_text = {labels[at] for at in quoted}
    frame = _typed(text, codes, decimal, sep, as_text)
    if all(cells.null_count or cells.type == pa.string() for cells in columns):
        frame = frame.dropna(how="all")
    if summaries := summary_rows(frame):
        # The word "Total" may be all that kept a column of years from being numbers.
        rows = frame.index.delete(summaries).to_numpy()
        frame = _typed({k: v.take(rows) for k, v in text.items()}, codes, decimal, sep, as_text)
    frame.index = pd.RangeIndex(len(frame))

    unnamed = [label for label, name in zip(labels, names, strict=True) if not name]
    for label in unnamed:
        if frame[label].isna().all():
            del frame[label]
    frame = with_integers(frame)
    first = labels[0]
    distinct = first in unnamed and first in frame and frame[first].is_unique
    if distinct and (frame[first].dtype.kind != "f" or first in as_text):
        # R's row names, or the index of a pandas frame.
        frame.index = pd.Index(frame.pop(first)).rename(None)
    return frame


def _typed(
    text: Mapping[str, pa.ChunkedArray],
    codes: Codes,
    decimal: str | None,
    sep: str | None,
    quoted: Collection[str],
) -> pd.DataFrame:
    # Most columns are plain numbers or labels. Spare them the patterns, which are ten times slower.
    n = max(map(len, text.values()), default=0)
    plain = dict(zip(text, each_column(numbers.plain_numbers, text.values(), n), strict=True))
    labels = {name for name in text if plain[name] is None and _are_plain_labels(text[name])}

    def tidied(name: str) -> pa.ChunkedArray:
        cells = pc.utf8_trim_whitespace(text[name].cast(pa.string()))
        marks = [mark for mark in MISSING if mark != "NA" or name not in quoted]
        return numbers.without_unit(_without(cells, [*marks, *codes.of_column(name)]))

    rest = {name: tidied(name) for name in text if plain[name] is None and name not in labels}
    if decimal is None:
        decimal = "."
        if sep == ";" or any(numbers.has_comma_numbers(cells) for cells in rest.values()):
            others = {name: text[name].cast(pa.string()) for name in text if name not in labels}
            decimal = numbers.decimal_mark(others | rest, sep)
    if decimal == ",":
        rest |= {name: tidied(name) for name in text if plain[name] is not None}
    typed = {}
    for name, values in plain.items():
        if name in labels:
            column = text[name].to_pandas()
        else:
            column = _column(rest[name], decimal) if name in rest else pd.Series(values, copy=False)
        if name in quoted and column.dtype.kind == "f" and _are_codes(text[name], column):
            column = _without(tidied(name), MISSING_NUMBER).to_pandas().astype("category")
        typed[name] = codes.masked(column, name)
    return pd.DataFrame(typed, copy=False)


def _are_plain_labels(cells: pa.ChunkedArray) -> bool:
    """Whether every cell starts with a letter and is to be taken as it stands."""
    distinct = pc.unique(cells).drop_null()
    special = pc.is_in(distinct, pa.array([*MISSING_NUMBER, *_TRUTH[0], *_TRUTH[1]]))
    words = pc.match_substring_regex(distinct, r"^\pL(.*[^\pZ\s])?$")
    return bool(pc.all(pc.and_not(words, special)).as_py())


def _without(cells: pa.ChunkedArray, marks: Sequence[str]) -> pa.ChunkedArray:
    marked = pc.is_in(cells, pa.array(marks))
    return pc.if_else(marked, None, cells) if pc.any(marked).as_py() else cells


def _has_digits(cells: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(pc.unique(cells), r"\d|^-?[Ii]nf")).as_py())


def _are_codes(cells: pa.ChunkedArray, values: pd.Series) -> bool:
    """Whether quoted numbers say more than their values, as "007" and "1.10" do."""

    def any_like(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

    if any_like(r"^0\d"):
        return True
    if any_like(r"[^\d.]") or not any_like(r"\.\d*0$"):
        return False
    return values.nunique() <= _MOST_CODES or values.nunique() < pc.count_distinct(cells).as_py()


def _column(cells: pa.ChunkedArray, decimal: str) -> pd.Series:
    """One column as numbers, logicals, dates or text."""
    present = _without(cells, MISSING_NUMBER)
    if present.null_count == len(present) and pc.count_distinct(cells).as_py() < 2:
        return pd.Series(np.full(len(cells), np.nan))
    if not _has_digits(present):
        true, false = (pc.is_in(present, pa.array(words)) for words in _TRUTH)
        if pc.any(pc.or_(true, false)).as_py():
            absent = pc.is_null(present)
            if pc.all(pc.or_(pc.or_(true, false), absent)).as_py():
                return pc.if_else(absent, None, true).to_pandas().astype("boolean")
        return cells.to_pandas()
    if (values := numbers.swapped_mark(present, decimal)) is not None:
        return pd.Series(values)
    if (dates := _dates(present)) is not None:
        return dates
    if not numbers.mostly(present, numbers.NUMBER[decimal]):
        return cells.to_pandas()
    is_number = pc.match_substring_regex(present, numbers.NUMBER[decimal])
    digits = numbers.with_point(present, decimal)
    if pc.all(is_number, min_count=0).as_py():
        return digits.cast(pa.float64()).to_pandas()
    # With a decimal comma, 1.5 is stray text. Quotes keep it from passing for a number later.
    stray = pc.replace_substring_regex(present, numbers.NUMBER["."], '"\\0"')
    return pc.if_else(is_number, digits, stray).to_pandas()


def _dates(cells: pa.ChunkedArray) -> pd.Series | None:
    """The column as dates, if they can be read in one way only, as 01/02/2024 alone cannot."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:20].cast(kind)
            return cells.cast(kind).to_pandas()
    if not pc.all(pc.match_substring_regex(cells, r"^\d+[-./ ]\w+[-./ ]\d+$")).as_py():
        return None
    readings, text = [], cells.to_pandas()
    for form in _DATE_FORMS:
        with suppress(ValueError):
            readings.append(pd.to_datetime(text, format=form))
    return readings[0] if len(readings) == 1 else None


def with_integers(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers as integers, so that a level reads 2 whether the file has 2 or 2.0."""
    top = frame[:20].select_dtypes("float")
    first = top.to_numpy(float, na_value=np.nan)
    for name in top.columns[(first == np.floor(first)).all(axis=0)]:
        values = frame[name].to_numpy(float, na_value=np.nan)
        if ((values == np.floor(values)) & (np.abs(values) < 2**53)).all():
            frame[name] = values.astype(np.int64)
    return frame
