"""Where a table starts and ends: titles and names above it, and notes below."""

import re
from collections.abc import Sequence

from ...errors import InputError
from .cells import MISSING_NUMBER
from .numbers import is_number

HEAD_ROWS = 50  # The header is looked for among these, and notes among as many at the end.
_COMPARED_ROWS = 9  # So many rows below the names show which columns hold numbers.

Rows = Sequence[Sequence[str]]

_NOTE = re.compile(r"(sources?|notes?|footnotes?|quelle|fuente) ?:|[*†©]|#\W", re.IGNORECASE)


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def find_start(head: Rows, skip_rows: int | None, header: bool) -> int:
    """Which of a file's first rows holds the column names or, without a header, the first data."""
    cells = [_filled(row) for row in head]
    filled = [at for at in range(skip_rows or 0, len(head)) if cells[at]]
    if not filled:
        raise InputError("It is empty." if not skip_rows else "--skip-rows leaves nothing of it.")
    if skip_rows is not None:
        return filled[0]

    def names(at: int) -> bool:
        return 2 * sum(map(is_number, cells[at])) <= len(cells[at])

    width = sorted(len(cells[at]) for at in filled)[len(filled) // 2]
    # A lone cell above a wider table is a title or a comment.
    titles = [at for at in filled if len(cells[at]) == 1 < width and not _lone_name(head[at])]
    filled = [at for at in filled if at not in titles or (not header and not names(at))]
    filled = [at for at in filled if not head[at][0].startswith("# ")] or filled
    # So is whatever an empty row sets apart from the names, unless it is a table itself.
    for at in filled[1:]:
        if not cells[at - 1] and _heads_numbers(head, at):
            return at
        if (
            len(cells[at]) >= width
            and any(map(is_number, cells[at]))
            and not _gap_follows(head, at)
        ):
            break
    at = filled[0]
    if not header:
        return at
    row_names = len(head[at]) < width or not head[at][0].strip()  # Their column has no name.
    if len(cells[at]) < width - row_names:
        fuller = next(row for row in filled if len(cells[row]) >= width - row_names)
        if names(fuller):
            raise InputError(
                f"Row {at + 1} fills {len(cells[at])} cells, but the table has {width} columns. "
                f"If the column names are in row {fuller + 1}, use --skip-rows {fuller}; if they "
                f"are in row {at + 1}, use --skip-rows {at}."
            )
    if not names(at) or _like_the_data(head, at):
        shown = ", ".join([cell for cell in cells[at] if is_number(cell)][:3])
        raise InputError(
            f"Row {at + 1} holds numbers ({shown}) where the column names should be. If the file "
            f"has no names, use --no-header. If these are the names, use --skip-rows {at}."
        )
    return at


def _lone_name(row: Sequence[str]) -> bool:
    """Whether this row names one column, beside an unnamed one of row names."""
    return len(row) == 2 and not row[0].strip()


def _gap_follows(head: Rows, at: int) -> bool:
    return at + 1 < len(head) and not _filled(head[at + 1])


def _over_numbers(head: Rows, at: int) -> list[str]:
    """The cells of a row that stand above columns of numbers."""
    below = [row for row in head[at + 1 :] if any(row)][:_COMPARED_ROWS]
    return [
        cell.strip()
        for j, cell in enumerate(head[at])
        if 2 * sum(j < len(row) and is_number(row[j]) for row in below) > len(below)
    ]


def _heads_numbers(head: Rows, at: int) -> bool:
    """Whether a row has words above most columns of numbers, as names do and data do not."""
    cells = _over_numbers(head, at)
    words = sum(cell not in MISSING_NUMBER and not is_number(cell) for cell in cells)
    return 2 * words > len(cells)


def _like_the_data(head: Rows, at: int) -> bool:
    cells = [cell for cell in _over_numbers(head, at) if cell not in MISSING_NUMBER]
    return bool(cells) and all(map(is_number, cells))


def count_notes(tail: Rows, width: int) -> int:
    """How many of a file's last rows are empty or notes, under a table of this many columns."""

    def remark(row: Sequence[str]) -> bool:
        cells = _filled(row)
        if not cells or width < 2:
            return not cells
        # A star may also flag the label of a row of data.
        prose = len(cells) < width and not any(map(is_number, cells))
        marked = _NOTE.match(cells[0]) and (prose or cells[0][0].isalpha())
        return bool(marked) or (len(cells) == 1 and len(cells[0].split()) > 2)

    def short(row: Sequence[str]) -> bool:
        cells = _filled(row)
        return remark(row) or (not any(map(is_number, cells)) and len(cells) <= max(1, width // 2))

    count = 0
    while count < len(tail) and remark(tail[-1 - count]):
        count += 1
    # Below an empty row or a "Notes:", any short row of words is a note too.
    for back, row in enumerate(reversed(tail), 1):
        if width < 2 or not (short(row) or len(row) < width):
            break
        if remark(row):
            count = max(count, back)
        elif is_number(_filled(row)[0]):
            break
    return count
