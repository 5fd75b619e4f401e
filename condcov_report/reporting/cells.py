"""A table's values as the text of its cells, for the page and for LaTeX alike."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import pandas as pd

from ..plotting.marks import text_width
from . import wording
from .document import Table


def _number(value: Any) -> str:
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return wording.fixed(int(value), 0)
    return wording.number(float(value)) if isinstance(value, Real) else str(value)


_FORMATS: dict[str, Callable[[Any], str]] = {
    "number": _number,
    "fixed": wording.fixed,
    "percent": lambda share: wording.percent(share, 1),
    "p": wording.p_value,
    "integer": lambda value: wording.fixed(value, 0),
    "text": str,
    "verdict": str,
    "interval": str,
}
# In letters of a table's font: a printed line, a cell's padding, a verdict's badge, and the
# width below which text does not wrap. Bold letters are wider by a factor.
_LINE, _PADDING, _BADGE, _NARROWEST_TEXT, _BOLD = 104, 2.2, 2, 16, 1.12
_NUMERAL = re.compile(r"[<>−+-]?\d[\d,]*(\.\d+%?|%?)(×10\S+)?")


@dataclass(frozen=True)
class Column:
    """`kind` is "number", "text" or "verdict". `pads` are the widths, in digits, to leave after
    each number so that the decimal points line up."""

    header: str
    kind: str
    cells: list[str]
    pads: list[float]


def _pads(cells: list[str]) -> list[float]:
    def tail(cell: str) -> float:
        numeral = _NUMERAL.fullmatch(cell)
        if not numeral:
            return 0
        after = cell[numeral.start(1) :]
        return sum(0.5 if c == "." else 1.6 if c == "%" else 0.6 if c > "×" else 1 for c in after)

    if any(" (" in cell for cell in cells):
        return [0] * len(cells)  # Estimates with intervals stand flush right.
    tails = [tail(cell) for cell in cells]
    return [round(max(tails) - width, 1) for width in tails]


def widths_of(columns: list[Column]) -> tuple[float, list[float]]:
    """A printed table's width as a share of the line, and each column's as a share of that.

    WeasyPrint would otherwise measure every cell twice, which takes half of its time for layout.
    """
    least, wanted = [], []
    for column in columns:
        cells = [
            text_width(wording.plain(cell)) + pad
            for cell, pad in zip(column.cells, column.pads, strict=True)
        ]
        header = wording.plain(column.header)
        longest = max(cells, default=0) + _BADGE * (column.kind == "verdict")
        word = _BOLD * max(map(text_width, header.split()), default=0)
        wraps = column.kind == "text"
        least.append(max(word, min(longest, _NARROWEST_TEXT) if wraps else longest) + _PADDING)
        wanted.append(max(_BOLD * text_width(header), longest) + _PADDING)
    # What room is left goes to the columns that would wrap, in proportion to what they lack.
    spare, lacking = _LINE - sum(least), sum(wanted) - sum(least)
    share = min(1.0, max(spare, 0) / lacking) if lacking > 0 else 0.0
    widths = [a + share * (b - a) for a, b in zip(least, wanted, strict=True)]
    total = sum(widths)
    return min(0.99, max(1.2 * total / _LINE, 0.6)), [width / total for width in widths]


@lru_cache(maxsize=64)  # The screen's page and the printed one ask for the same.
def columns_of(table: Table) -> list[Column]:
    """The columns as shown, cut to the table's `max_rows`."""
    frame = table.frame.head(table.max_rows)
    headers = table.columns or {key: wording.capital(str(key).replace("_", " ")) for key in frame}
    found = []
    for key, header in headers.items():
        values = frame[key]
        style = table.formats.get(key, "p" if key == "p_value" else "number")
        show = _FORMATS[style] if isinstance(style, str) else style
        cells = [
            wording.MISSING if absent else show(value)
            for value, absent in zip(values, values.isna(), strict=True)
        ]
        numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        numeric = style == "interval" or (numeric and style != "text")
        kind = "verdict" if style == "verdict" else "number" if numeric else "text"
        if header == "P value":
            header = "p-value"
        found.append(
            Column(header, kind, cells, _pads(cells) if kind == "number" else [0] * len(cells))
        )
    return found
