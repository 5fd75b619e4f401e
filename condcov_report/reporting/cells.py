"""A table's values as the text of its cells, for the page and for LaTeX alike."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import pandas as pd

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

    tails = [tail(cell) for cell in cells]
    return [round(max(tails) - width, 1) for width in tails]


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
