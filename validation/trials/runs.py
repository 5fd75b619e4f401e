"""What every trial shares: its settings, the loop over its runs, and the table of its figures."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import condcov_report as ccr
from condcov_report.replicate import replicate_each

from . import tables
from .tables import Table

PLANTED_ROWS = 200  # Below this, no method can be expected to find a planted structure.
NOT_RUN = "did not run"

Row = dict[str, Any]


class Share(float):
    """A figure that is printed as a percentage."""


@dataclass(frozen=True)
class Settings:
    """`runs` counts the runs on each table. `options` go to the estimator that is on trial."""

    half: str = "tune"
    runs: int = 5
    only_tables: tuple[str, ...] = ()
    only_variants: tuple[str, ...] = ()
    per_table: bool = False
    peer_runs: int = 1
    jobs: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def simulated_runs(self) -> int:
        """The runs of a design without tables: about as many as a planted trial has in all."""
        return 20 * self.runs

    def tables(self, kind: str = "regression") -> list[Table]:
        listed = tables.load(self.half, kind)
        return [t for t in listed if not self.only_tables or t.name in self.only_tables]

    def planted_tables(self, rows: int = PLANTED_ROWS, continuous: int = 1) -> list[Table]:
        return [t for t in self.tables() if t.n >= rows and len(t.continuous) >= continuous]

    def cases(self, variants: Iterable[str], on: Iterable[Table | None], runs: int) -> list[Case]:
        chosen = [v for v in variants if not self.only_variants or v in self.only_variants]
        return [Case(v, table, run) for v in chosen for table in on for run in range(runs)]


class Case(NamedTuple):
    """One run of one variant of a trial, on one table or on none."""

    variant: str
    table: Table | None
    run: int

    @property
    def table_name(self) -> str:
        return self.table.name if self.table else "–"

    def generator(self) -> np.random.Generator:
        return tables.seeded(self.variant, self.table_name, self.run)


def measure(work: Callable[..., Row], cases: list[Case], settings: Settings) -> pd.DataFrame:
    """One row for each case: `work(case, **options)`, its CPU time, and whether it raised."""
    run = partial(_guarded, work, settings.options)
    found = replicate_each(run, cases, n_jobs=settings.jobs)
    labels = [{"Trial": c.variant, "Table": c.table_name, "run": c.run} for c in cases]
    return pd.DataFrame([label | row for label, row in zip(labels, found, strict=True)])


def _guarded(work, options, case, _):
    start = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore", category=ccr.DataWarning):
            row = work(case, **options) | {"failed": False}
    except Exception as error:  # One failure must not cost the other runs. It is counted.
        print(f"{case.variant}, {case.table_name}, run {case.run}: {error!r}", file=sys.stderr)
        row = {"failed": True}
    return row | {"seconds": time.process_time() - start}


def summarise(
    runs: pd.DataFrame, figures: Callable[[pd.DataFrame], Row], settings: Settings, pool=False
) -> list[Row]:
    """`figures` of the runs that did not fail, for each variant, and with `pool` for all."""
    if runs.empty:
        return []
    keys = ["Trial", "Table"] if settings.per_table else ["Trial"]
    groups = list(runs.groupby(keys, sort=False))
    if settings.per_table and runs["Table"].nunique() > 1:
        groups += [((name, "all"), part) for name, part in runs.groupby("Trial", sort=False)]
    if pool and runs["Trial"].nunique() > 1:
        groups.append((("all",) * len(keys), runs))
    rows = []
    for labels, part in groups:
        done = part[~part["failed"]]
        counts = {"Runs": len(part), "Failed": len(part) - len(done)}
        found = figures(done) if len(done) else {}
        cost = {"CPU s a run": part["seconds"].mean()}
        rows.append(dict(zip(keys, labels, strict=True)) | counts | found | cost)
    return rows


def share(runs: pd.DataFrame, column: str, out_of: str | None = None) -> Share:
    """A column's mean, or its sum over that of `out_of`. NaN where nothing was measured."""
    if column not in runs:
        return Share("nan")
    if out_of is None:
        return Share(runs[column].astype(float).mean())
    return Share(runs[column].sum() / (runs[out_of].sum() or np.nan))


def table_ratios(runs: pd.DataFrame, ours: str, theirs: str) -> pd.Series:
    """For each table, our mean over a peer's, in the runs that both have."""
    both = runs.reindex(columns=["Table", ours, theirs]).dropna().groupby("Table").mean()
    return (both[ours] / both[theirs]).astype(float)


def ratio(runs: pd.DataFrame, ours: str, theirs: str) -> float | str:
    """The geometric mean of `table_ratios`."""
    ratios = table_ratios(runs, ours, theirs)
    return float(np.exp(np.log(ratios).mean())) if len(ratios) else NOT_RUN


def covers(table: pd.DataFrame, truth: Any, limits: str = "conf") -> np.ndarray:
    """Whether each row's interval holds the truth. A missing interval does not."""
    return np.asarray((table[f"{limits}_low"] <= truth) & (truth <= table[f"{limits}_high"]))


def markdown(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[_cell(row.get(name, np.nan)) for name in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return "–"
    if isinstance(value, Share):
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
