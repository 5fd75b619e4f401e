"""What separates the cells of a text file, and the text with nothing else between them."""

import csv
import re
from collections.abc import Sequence

from ...errors import InputError
from .numbers import is_number

QUOTED = r'"(?:[^"]|"")*+"'

# The rarer a mark is in prose and in numbers, the more it means when it splits every line alike.
_MARKS = ("\t", ";", "|", ",")
_NAMES = {"tab": "\t", "\\t": "\t"}
# Columns may be aligned by any run of blanks, or by wide ones where labels hold single spaces.
_ANY_BLANKS, _WIDE_BLANKS = r"[ \t]+", r"[ \t]{2,}|\t"
_SPACES = (_ANY_BLANKS, _WIDE_BLANKS, " ")


def find_separator(head: Sequence[str], sep: str | None) -> str:
    """One character, or a pattern of blanks. Without `sep`, the file's first lines decide."""
    if not sep:
        return _separator(head)
    if sep in ("space", " "):
        return _best_blanks(head)
    if len(sep := _NAMES.get(sep, sep)) != 1 or not sep.isascii():
        raise InputError(f"--sep is one character, 'tab' or 'space', not {sep!r}.")
    return sep


def normalised(text: str, sep: str) -> tuple[str, str]:
    """The text with one character between its cells, and that character."""
    if len(sep) > 1:
        pattern = rf"(?<![^\s])({QUOTED})|((?<![^\r\n])[ \t]+|[ \t]+(?![^\r\n]))|{sep}"
        return re.sub(pattern, lambda found: found[1] or ("" if found[2] else "\t"), text), "\t"
    if sep != " " and f"{sep} " in text and '"' in text:
        mark = re.escape(sep)  # Arrow sees a quote only straight after the separator.
        text = re.sub(rf"(?<![^{mark}\r\n]) *({QUOTED})", r"\1", text)
    return text, sep


def _best_blanks(head: Sequence[str]) -> str:
    return max(_SPACES, key=lambda blanks: _evenness(head, blanks)[0])


def _rows(head: Sequence[str], sep: str) -> list[list[str]]:
    text, mark = normalised("".join(head), sep)
    return list(csv.reader(re.findall(r"[^\r\n]+", text), delimiter=mark))


def _evenness(head: Sequence[str], sep: str) -> tuple[int, int]:
    """How many lines split into one and the same number of cells, and that number."""
    widths = [len(row) for row in _rows(head, sep)]
    return max(((widths.count(width), width) for width in set(widths) if width > 1), default=(0, 0))


def _separator(head: Sequence[str]) -> str:
    counts = {mark: _evenness(head, mark)[0] for mark in _MARKS}
    # Commas inside numbers and titles split lines too, so they must win by more than a line or two.
    best = max(counts.values())
    mark = next((mark for mark in _MARKS if counts[mark] > 0.75 * best), ",")
    rows = [row for row in _rows(head, mark) if row]
    lines = len(rows)
    # Tabs that only align, and decimal commas between blanks, leave several numbers in one cell.
    crowded = any(_several_numbers(cell) for row in rows for cell in row)
    undoubted = mark in ";|" or any(f'"{mark}"' in line for line in head)
    if (best == lines and not crowded) or (undoubted and 2 * best > lines):
        return mark
    blanks = _best_blanks(head)
    even = _evenness(head, blanks)[0]
    if mark == "\t":
        return blanks if (2 * even > lines and even > best) or (even == best and crowded) else mark
    named = any(len(row) > 1 and not any(map(str.isdigit, "".join(row))) for row in rows)
    return blanks if even > best and (2 * best <= lines or (crowded and not named)) else mark


def _several_numbers(cell: str) -> bool:
    parts = cell.split()
    return len(parts) > 1 and sum(map(is_number, parts)) > 1 and not is_number(cell)
