"""What `analyze` decides about a table's columns: subjects, ids and codes for missing values."""

from functools import partial

import numpy as np
import pandas as pd

import condcov_report as ccr
from condcov_report.analysis.columns import screened
from condcov_report.data.readers.missing import suspected_codes
from condcov_report.diagnostics.subjects import find_subject

from ...trials import tables
from ..compare import Run

_MOST_ROWS = 5000
_CODES = (99, 999, -9, -200)


def runs(repeats: int) -> list[Run]:
    found = []
    for table in tables.load("tune", "panels"):
        for name in table.subject, "unnamed":
            frame = table.frame.rename(columns={table.subject: name})
            found.append(Run("panel", _subjects(table, frame, name)))
    plain = [t for t in tables.load("tune", "cross-sections") if t.n <= _MOST_ROWS]
    found += [Run("cross-section", _subjects(table, table.frame, None)) for table in plain]
    for run in range(repeats):
        for table in (table for table in plain if table.n >= 300 and table.kind == "regression"):
            for size, correlation in (3, 0.3), (6, 0.15), (15, 0.07):
                for name in "id", "unnamed":
                    frame = _with_subjects(table, name, size, correlation, run)
                    found.append(Run(f"planted {correlation}", _subjects(table, frame, name)))
        for k, table in enumerate(tables.load("tune")):
            found.append(Run("codes", partial(_codes, table, _CODES[(k + run) % len(_CODES)], run)))
    found += [Run("screening", partial(_screening, table)) for table in tables.load("tune")]
    return found


def _with_subjects(table, name: str, size: int, correlation: float, run: int) -> pd.DataFrame:
    """The table with random groups, whose levels make this share of a linear fit's noise."""
    rng = tables.seeded("subjects", table.name, size, run)
    groups = rng.permutation(table.n) // size
    X = np.column_stack([np.ones(table.n), table.standardised])
    noise = np.std(table.y - X @ np.linalg.lstsq(X, table.y)[0])
    levels = noise * np.sqrt(correlation / (1 - correlation)) * rng.standard_normal(table.n)
    return table.frame.assign(**{table.y.name: table.y + levels[groups], name: groups})


def _subjects(table, frame: pd.DataFrame, subject: str | None):
    formula = f"`{table.y.name}` ~ {' + '.join(f'`{name}`' for name in table.X)}"
    data = ccr.KernelSIR().prepare(formula, frame)

    def measure() -> dict[str, float]:
        found = find_subject(frame, data)
        return {"right": (found and found.column) == subject}

    return measure


def _codes(table, code: int, run: int) -> dict[str, float]:
    """The share of the columns in which three rows with a code are seen, and any false alarm."""
    numbers = table.frame.select_dtypes("number").astype(float)
    rows = tables.seeded("codes", table.name, run).choice(table.n, 3 + 3 * (code == -200), False)
    marked = numbers.copy()
    marked.iloc[rows] = code
    seen = suspected_codes(marked).get(code, {})
    return {"seen": len(seen) / numbers.shape[1], "false alarm": bool(suspected_codes(numbers))}


def _screening(table) -> dict[str, float]:
    text = table.frame.select_dtypes("category").columns
    frame = table.frame.astype(dict.fromkeys(text, object))
    return {"left out": len(screened(frame, str(table.y.name), ()).left_out)}
