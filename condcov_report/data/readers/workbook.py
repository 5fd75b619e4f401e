"""Excel and OpenDocument workbooks, read by calamine."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ...errors import InputError
from .cells import table_from_cells
from .margins import HEAD_ROWS, count_notes, find_start
from .missing import Codes
from .names import named_or_only


def read_workbook(
    path: Path,
    codes: Codes,
    decimal: str | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    header: bool = True,
) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook

    merges = path.suffix.lower() != ".ods"  # calamine does not report those of OpenDocument.
    with CalamineWorkbook.from_path(path) as book:
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=merges) for n in book.sheet_names}
        # A sheet of one column holds notes, not a response and predictors.
        tables = {name: found for name, found in sheets.items() if found.width > 1 or sheet}
        chosen = named_or_only(tables, sheet, "sheet")
        values = chosen.to_python(skip_empty_area=False)
        merged = chosen.merged_cell_ranges if merges else []

    def as_text(cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal or ".")
        return str(cell).upper() if isinstance(cell, bool) else str(cell)

    rows = [list(map(as_text, row)) for row in values]
    at = find_start(rows[: (skip_rows or 0) + HEAD_ROWS], skip_rows, header)
    used = [j for j in range(len(rows[at])) if any(row[j].strip() for row in rows[at:])]
    first, end = at + header, len(rows)
    end -= count_notes(rows[max(first, end - HEAD_ROWS) :], len(used))
    if first >= end:
        raise InputError("There are column names, but no rows of data.")
    for (top, left), (
        bottom,
        right,
    ) in merged:  # A merged cell's value holds in all that it covers.
        if first <= top < end and left < len(rows[top]):
            for row in rows[top : min(bottom + 1, end)]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])

    names = [rows[at][j] if header else f"V{k + 1}" for k, j in enumerate(used)]
    columns = [
        pa.chunked_array([[row[j] or None for row in rows[first:end]]], "string") for j in used
    ]
    # A column without a numeric cell is text by its author's choice, as quotes make it in a CSV.
    text = [k for k, j in enumerate(used) if all(type(row[j]) is str for row in values[first:end])]
    quoted = [k for k in text if len(text) < len(used) and "NA" not in columns[k].to_pylist()]
    return table_from_cells(names, columns, codes, decimal=decimal, quoted=quoted)
