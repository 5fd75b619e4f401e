"""Codes for missing values: those that the user declares, and those that only look like one."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import DataWarning, InputError, suggestion
from ..columns import is_numbering
from .passes import each_column

type Code = str | float
type Declared = Code | Sequence[Code] | Mapping[str, Code | Sequence[Code]] | None

_NINES = re.compile(r"-9|-?9{2,}(\.9+)?|-?9{2,}[78]")  # The codes of most surveys and loggers.
_FEW = 5  # A value that is no run of nines must recur this often to pass for a code.
_FEWEST_OTHERS = 5  # Fewer distinct values give no idea of a column's range.
_NEAR = 3  # Nines within this multiple of a numbering's end are one more of its labels.


@dataclass(frozen=True)
class Codes:
    """The declared codes, as (column, code), with None for every column."""

    pairs: Sequence[tuple[str | None, str]] = ()
    complete: bool = False  # Whether the user says that there are no others.

    @classmethod
    def of(cls, declared: Declared) -> Codes:
        if declared is None:
            return cls()
        if isinstance(declared, Mapping):
            return cls([(name, code) for name in declared for code in _texts(declared[name])])
        pairs: list[tuple[str | None, str]] = []
        texts = _texts(declared)
        for text in texts:
            column, _, code = text.rpartition("=")
            if column.strip("<>! "):
                pairs.append((column.strip(), code.strip()))
            elif text != "none":
                pairs.append((None, text))
        return cls(pairs, complete=not texts or "none" in texts)

    def check(self, columns: Collection[str]) -> None:
        for name, _ in self.pairs:
            if name is not None and name not in columns:
                raise InputError(f"--missing names no column {name!r}.{suggestion(name, columns)}")

    def of_column(self, name: str) -> list[str]:
        return [code for column, code in self.pairs if column in (None, name)]

    def masked(self, column: pd.Series, name: str) -> pd.Series:
        """The column with its codes missing. Among numbers, -200 and -200.0 are one code."""
        texts = self.of_column(name)
        if not texts or column.dtype.kind not in "iufO":
            return column
        numbers = []
        for text in texts:
            with suppress(ValueError):
                numbers.append(float(text.replace("−", "-").replace(",", ".")))
        if column.dtype.kind == "f" and column.dtype.itemsize == 4:
            numbers = np.array(numbers, np.float32).tolist()
        codes = [*texts, *numbers] if column.dtype.kind == "O" else numbers
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories
            return column.cat.remove_categories(levels[levels.isin(codes)])
        return column.mask(column.isin(codes))


def _texts(codes: Code | Iterable[Code]) -> list[str]:
    many = isinstance(codes, Iterable) and not isinstance(codes, str)
    return [str(code).strip() for code in (codes if many else [codes])]  # type: ignore[union-attr]


class MissingCodeWarning(DataWarning):
    """A value that looks like a code for missing values, with its count in each column."""

    def __init__(self, code: float, columns: Mapping[str, int]) -> None:
        super().__init__(code, columns)
        self.code, self.columns = code, columns

    def __str__(self) -> str:
        (name, count), *others = self.columns.items()
        more = f" (and in {', '.join(repr(name) for name, _ in others[:4])})" if others else ""
        code = f"{self.code:.15g}"
        return (
            f"{code} stands in {count:,} row{'s' * (count > 1)} of {name!r}{more}, far "
            f"{'below' if self.code < 0 else 'above'} all other values, like a code for missing "
            f"values. If it is one, use --missing={code}, or --missing '{name}={code}' for that "
            "column alone. If it was measured, use --missing none."
        )


def suspected_codes(frame: pd.DataFrame) -> dict[float, dict[str, int]]:
    """Each value that looks like a code for missing values, and its count in each such column."""
    found: dict[float, dict[str, int]] = {}
    numbers = frame.select_dtypes("number", exclude=["complex", "timedelta"])
    columns = (column.to_numpy(float, na_value=np.nan) for _, column in numbers.items())
    for name, counts in zip(numbers, each_column(_codes_in, columns, len(frame)), strict=True):
        for code, count in counts.items():
            found.setdefault(code, {})[str(name)] = count
    return found


def _codes_in(values: np.ndarray) -> dict[float, int]:
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    ends = [low] * (low < 0) + [high] * (high > 0)
    return {end: count for end in ends if (count := _count_as_code(values, end))}


def _count_as_code(values: np.ndarray, end: float) -> int:
    """How often a column's extreme value occurs, or 0 if it may well be a measurement."""
    nines = _NINES.fullmatch(f"{end:.15g}")
    if not nines and not (end < -1 and end.is_integer()):
        return 0
    count = int((values == end).sum())
    # One 99 may be an outlier, but nobody measures -999 or 9999 far from all else.
    if count < (_FEW if not nines else 1 if end <= -99 or end > 9000 else 2):
        return 0
    others = values[np.isfinite(values) & (values != end)]
    if len(np.unique(others[:10_000])) < _FEWEST_OTHERS:
        return 0
    low, high = others.min(), others.max()
    if 0 < end < _NEAR * high and is_numbering(np.unique(others)):
        return 0
    gap = low - end if end < 0 else end - high
    # Among amounts that are never negative, a smaller gap is telling.
    return count if gap > (others.std() / 2 if end < 0 <= low else high - low) else 0
