"""Numbers as people write them: with decimal commas, grouped thousands, or a unit."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError

_CONFLICT_ROWS = 1000  # Further down, a number with the other decimal mark is stray text.
_SPACES = " '\u2019\u00a0\u202f"  # These group thousands whatever the decimal mark is.
_OTHER_MARK = {".": ",", ",": "."}
_UNITS = "$€£¥₹%"


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_SPACES}]\d{{3}})+([{mark}]\d*)?"
    plain = rf"(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?"
    return rf"^[-+−]?({grouped}|{plain}|[Ii]nf(inity)?)$"


NUMBER = {mark: _pattern(mark) for mark in _OTHER_MARK}
_ANY_NUMBER = re.compile("|".join(NUMBER.values()))


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark, with or without a unit."""
    return bool(_ANY_NUMBER.match(cell.strip(_UNITS + " \u00a0")))


def plain_numbers(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The column as doubles, if every cell is missing or a number as programs write them."""
    # Arrow goes on to the column's end after a failure, and slowly: try the first cells first.
    with suppress(pa.ArrowInvalid):
        cells[:20].cast(pa.float64())
        return cells.cast(pa.float64()).to_numpy()
    return None


def without_unit(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """$5 and 12% as 5 and 12, where a column of numbers has one such unit and no other."""
    marked = cells.filter(pc.match_substring_regex(cells, f"[{_UNITS}]"))
    if not len(marked):
        return cells
    unit = next(sign for sign in _UNITS if sign in marked[0].as_py())
    gap = "[ \u00a0\u202f]?"
    bare = pc.replace_substring_regex(cells, f"^([-+−]?)[{unit}]{gap}|{gap}[{unit}]$", r"\1")
    return bare if mostly(bare, _ANY_NUMBER.pattern) else cells


def with_point(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Numbers with this decimal mark, as programs write them."""
    digits = pc.replace_substring_regex(cells, f"[{_OTHER_MARK[decimal]}{_SPACES}]", "")
    return pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")


def swapped_mark(cells: pa.ChunkedArray, decimal: str) -> np.ndarray | None:
    """The column as doubles, if the decimal mark is all that sets it apart from plain numbers."""
    if pc.any(pc.match_substring(cells, _OTHER_MARK[decimal])).as_py():
        return None
    return plain_numbers(pc.replace_substring(cells, decimal, "."))


def mostly(cells: pa.ChunkedArray, pattern: str) -> bool:
    """Whether most cells match, or most distinct ones: one mark such as "-" may fill many rows."""

    def share(values: pa.ChunkedArray) -> float:
        return pc.mean(pc.match_substring_regex(values, pattern)).as_py() or 0

    return share(cells) > 0.5 or share(pc.unique(cells)) > 0.5


def has_comma_numbers(cells: pa.ChunkedArray) -> bool:
    with_comma = cells.filter(pc.match_substring(cells, ","))
    return bool(pc.any(pc.match_substring_regex(with_comma, _ANY_NUMBER.pattern)).as_py())


def decimal_mark(columns: Mapping[str, pa.ChunkedArray], sep: str | None) -> str:
    """The decimal mark that the numbers show: 1.5 and 1,5 do, but 1,500 does not."""
    examples: dict[str, str] = {}
    for name, cells in columns.items():
        if "." in examples or "," in examples:
            cells = cells[:_CONFLICT_ROWS]
        if not mostly(cells.drop_null()[:_CONFLICT_ROWS], _ANY_NUMBER.pattern):
            continue
        point, comma = (pc.match_substring_regex(cells, NUMBER[mark]) for mark in ".,")
        kinds = {
            ".": pc.and_not(point, comma),
            ",": pc.and_not(comma, point),
            "either": pc.and_(pc.and_(point, comma), pc.match_substring_regex(cells, "[.,]")),
        }
        for kind, matches in kinds.items():
            if kind not in examples and (at := pc.index(matches, True).as_py()) >= 0:
                examples[kind] = f"{cells[at].as_py()!r} in column {name!r}"
    remedy = "Name the decimal mark with --decimal . or --decimal ,"
    if "." in examples and "," in examples:
        raise InputError(f"It has both {examples['.']} and {examples[',']}. {remedy}")
    if "," in examples and sep == ",":
        raise InputError(f"{examples[',']} may be a number or a list. {remedy}")
    if set(examples) == {"either"}:
        raise InputError(f"The mark of {examples['either']} may be for thousands. {remedy}")
    return "," if "," in examples else "."
