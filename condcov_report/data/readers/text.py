"""Delimited text, split into cells by Arrow."""

import codecs
import csv
import re
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import webencodings

from ...errors import InputError
from .cells import MISSING, table_from_cells
from .margins import HEAD_ROWS, count_notes, find_start
from .missing import Codes
from .packing import unpacked
from .separators import QUOTED, find_separator, normalised

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEAD_BYTES = 1 << 20  # These show whether Arrow can parse the file's bytes as they are.
_TAIL_BYTES = 20_000  # Notes are looked for among these.
_PLAIN = re.compile(r"(-?\d+\.?\d*([eE][-+]?\d+)?|NA)?", re.ASCII)
_IN_QUOTES = "\x01"
_COMMA_IN_NUMBER = re.compile(r"\d,\d")


def read_text(
    path: Path,
    codes: Codes,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    skip_rows: int | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> pd.DataFrame:
    try:
        content, lines, sep = _as_utf8(unpacked(path, sheet), encoding, sep, skip_rows or 0)
        rows = csv.reader(lines, delimiter=sep)
        head, ends = [], [0]
        for row in rows:
            head.append(row)
            ends.append(rows.line_num)
        named = skip_rows is None and _opens_with_quoted_names("".join(lines), sep)
        at = find_start(head, 0 if named else skip_rows, header)
        above, below = ends[at + header], head[at + header :]
        names = [f"V{j + 1}" for j in range(len(head[at]))]
        if header:
            quoting = "".join(lines[above : above + 1]).startswith('"')
            names = _names(head[at], below, row_names=sep != "," or quoting)

        start = len("".join(lines[:above]).encode())
        body = _without_notes(content[start:], sep, len(names))
        # Line ends inside quotes cost Arrow's threads a pass of their own, a third of the time.
        quotes = content.obj.find(b'"', start) >= 0  # type: ignore[attr-defined]
        quoted = _quoted_columns("".join(lines[above:]), sep, len(names))
        with_point = decimal == "." or (decimal is None and sep != ";")
        numeric = _numeric_columns(below, len(names)) if with_point else set()
        columns = _split_cells(body, sep, len(names), above, numeric.difference(quoted), quotes)
    except UnicodeError as error:
        raise InputError(
            f"It is not {encoding} text ({error}). Name its encoding with --encoding: from Excel "
            "or Windows that is usually cp1252. If it is no text, its extension must name its "
            "format, such as .xlsx or .sav."
        ) from None
    return table_from_cells(names, columns, codes, decimal=decimal, sep=sep, quoted=quoted)


def _as_utf8(
    content: memoryview, encoding: str, sep: str | None, skip_rows: int
) -> tuple[memoryview, list[str], str]:
    """The file as UTF-8 with one character between cells, its first lines, and that character."""
    try:
        fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    except LookupError:
        raise InputError(f"--encoding is a name such as cp1252, not {encoding!r}.") from None
    start = bytes(content[:_HEAD_BYTES])
    text = webencodings.IncrementalDecoder(fallback, errors="strict").decode(start)
    lines = _first_lines(text, skip_rows + HEAD_ROWS + 1)
    if len(content) > _HEAD_BYTES and len(lines) > skip_rows + HEAD_ROWS:
        found = find_separator(lines[skip_rows:-1], sep)
        as_saved = fallback.codec_info.name == "utf-8" and start.startswith(text.encode())
        if as_saved and normalised(text, found) == (text, found):
            return content, lines[:-1], found
    text = webencodings.decode(bytes(content), fallback, errors="strict")[0]
    found = find_separator(_first_lines(text, skip_rows + HEAD_ROWS)[skip_rows:], sep)
    text, found = normalised(text, found)
    return memoryview(text.encode()), _first_lines(text, skip_rows + HEAD_ROWS), found


def _first_lines(text: str, count: int) -> list[str]:
    return [line[0] for line in islice(_LINE.finditer(text), count)]


def _names(names: list[str], below: list[list[str]], row_names: bool) -> list[str]:
    """The header with as many cells as the data's lines, where the difference has a known cause."""
    below = below[: len(below) - count_notes(below, len(names))]
    below = [row for row in below if "".join(row).strip()]
    widths = {len(row) for row in below}
    if widths == {len(names) + 1}:
        if not any(row[-1].strip() for row in below):
            return [*names, ""]  # Only the data's lines end in a separator.
        if row_names:
            return ["", *names]  # R's write.table gives its row names no cell in the header.
    elif widths == {len(names) - 1} and not names[-1].strip():
        return names[:-1]
    return names


def _without_notes(body: memoryview, sep: str, width: int) -> memoryview:
    lines = bytes(body[-_TAIL_BYTES:]).splitlines(keepends=True)
    lines = lines[len(body) > _TAIL_BYTES :][-HEAD_ROWS:]
    # A line with an odd number of quotes belongs to a cell that goes on over several.
    whole = max((at + 1 for at, line in enumerate(lines) if line.count(b'"') % 2), default=0)
    notes = count_notes(list(csv.reader(map(bytes.decode, lines[whole:]), delimiter=sep)), width)
    return body[: len(body) - sum(map(len, lines[len(lines) - notes :]))]


def _numeric_columns(rows: list[list[str]], width: int) -> set[int]:
    """The columns that start with plain numbers, unless the decimal mark is in doubt."""
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    texts = [" ".join(cells) for cells in columns]
    if any(map(_COMMA_IN_NUMBER.search, texts)):
        return set()
    return {
        at
        for at, cells in enumerate(columns)
        if all(map(_PLAIN.fullmatch, cells)) and texts[at].strip("NA ")
    }


def _quotes_marked(lines: str, sep: str) -> list[list[str]]:
    """The rows, with one and the same mark in place of each cell in quotes."""
    return list(csv.reader(_LINE.findall(re.sub(QUOTED, _IN_QUOTES, lines)), delimiter=sep))


def _opens_with_quoted_names(lines: str, sep: str) -> bool:
    """Whether the first row is all in quotes above bare cells, so that even years are names."""
    first, second = (_quotes_marked(lines, sep) + [[""]] * 2)[:2]
    bare = set(second) - {_IN_QUOTES, ""}
    return len(first) == len(second) > 1 and set(first) == {_IN_QUOTES} and bool(bare)


def _quoted_columns(lines: str, sep: str, width: int) -> list[int]:
    """The columns whose cells are all in quotes, in a file that leaves others bare."""
    marked = _quotes_marked(lines, sep)
    columns: list[Sequence[str]] = list(zip(*(r for r in marked if len(r) == width), strict=True))
    kinds = [{cell.strip() for cell in cells}.difference(MISSING) for cells in columns]
    quoted = [at for at, cells in enumerate(kinds) if cells == {_IN_QUOTES}]
    return quoted if len(quoted) < sum(map(bool, kinds)) else []


def _split_cells(
    body: memoryview, sep: str, width: int, lines_above: int, numeric: Collection[int], quotes: bool
) -> list[pa.ChunkedArray]:
    """The lines below the header as columns of text, or of doubles if `numeric` proves right."""
    if not len(body):
        raise InputError("There are column names, but no rows of data.")
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(sep, "").strip() or row.text.startswith("# "):
            return "skip"
        ragged.append(row)
        return "error"

    types = {str(at): pa.float64() if at in numeric else pa.string() for at in range(width)}
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(body),
            pyarrow.csv.ReadOptions(
                column_names=list(types),
                # Blocks that fit the cache are parsed fastest, but a wide table needs longer ones.
                block_size=min(max(1 << 20, width << 14), 1 << 28),
                use_threads=bool(numeric) and len(body) > _HEAD_BYTES,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=sep, newlines_in_values=quotes, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=["", "NA"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if numeric:
            return _split_cells(body, sep, width, lines_above, (), quotes)
        text = str(body, "utf-8")
        if quotes and "straddl" in str(error):
            raise InputError("A quote is never closed. Close or delete it.") from None
        if not ragged:
            raise
        row = ragged[0]
        start = re.search(rf"(?<![^\r\n]){re.escape(row.text)}(?![^\r\n])", text)
        line = lines_above + 1 + len(_LINE.findall(text, 0, start.start() if start else 0))
        raise InputError(
            f"Line {line} has {row.actual_columns} cells, but the table has {width} columns: "
            f"{row.text[:60]!r}. Mend or delete that line. If the separator is not {sep!r}, name "
            "it with --sep; if the names stand lower down, use --skip-rows."
        ) from None
    # Arrow lets a quote that is never closed take the rest of the file into one cell.
    last = str(table.column(width - 1)[-1]).strip() if len(table) else ""
    if len(last.splitlines()) > 1 and not bytes(body[-100:]).rstrip().endswith(b'"'):
        raise InputError(
            f"The quote before {last.splitlines()[0][:40]!r}, in row {len(table)} of the data, is "
            "never closed. Close or delete it."
        )
    return table.columns
