"""The same seeded runs with and without a change, compared in pairs."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .source import Constant, times

FACTORS = (0.5, 2.0)
_SHOWN = 0.005  # A smaller change, of a share or of a ratio, is not printed.
_FIRST_LOOK = 3  # A change that leaves a third of the runs as they were is not run further.


class Run(NamedTuple):
    """`measure` gives named figures. One whose name ends in "error" is compared as a ratio."""

    group: str
    measure: Callable[[], dict[str, float]]


class Baseline:
    """The runs' figures as the package stands, and the global names that each run reads."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs, self.reads = runs, [_names_read(run) for run in runs]
        self.figures = pd.DataFrame([_measured(run) for run in runs])

    def effects(self, constant: Constant) -> list[str]:
        """What each of `FACTORS` does."""
        places = {(module.__name__, constant.name) for module in constant.holders}
        used = [k for k, reads in enumerate(self.reads) if reads & places]
        if not used:
            return ["no run reads it"] * len(FACTORS)
        effects = []
        for factor in FACTORS:
            with constant.set_to(times(constant.value, factor)):
                effects.append(self._effect(used))
        return effects

    def _effect(self, used: list[int]) -> str:
        # Drawn at random: every third run would be of one design, in a suite that cycles through 3.
        first = np.random.default_rng(0).permutation(used)[::_FIRST_LOOK].tolist()
        rows = {k: _measured(self.runs[k]) for k in first}
        if all(self._same(k, row) for k, row in rows.items()):
            return f"the same in {len(rows)} runs"
        rows |= {k: _measured(self.runs[k]) for k in used if k not in rows}
        new = pd.DataFrame.from_dict(rows, orient="index").sort_index()
        old = self.figures.loc[new.index]
        seconds = new.pop("seconds").sum() / old["seconds"].sum()
        changes = []
        for group, part in new.groupby([self.runs[k].group for k in new.index], sort=False):
            changes += [_change(group, name, part[name], old) for name in part]
        shown = "; ".join(filter(None, changes)) or f"no figure moves by {_SHOWN:.1%}"
        return f"{shown}; time ×{seconds:.2f} ({len(new)} runs)"

    def _same(self, k: int, row: dict[str, float]) -> bool:
        names = [name for name in row if name != "seconds"]
        new, old = [row[name] for name in names], self.figures.loc[k].reindex(names)
        return np.allclose(new, old, rtol=1e-9, atol=0, equal_nan=True)


def _change(group: str, name: str, new: pd.Series, old: pd.DataFrame) -> str:
    """A figure's mean change and its standard error, in per cent or in percentage points."""
    before = old.reindex(index=new.index, columns=[name])[name]
    ratio = name.endswith("error")
    change = (np.log(new / before) if ratio else new - before).dropna()
    if not abs(change.mean()) >= _SHOWN:
        return ""
    return f"{group} {name} {100 * change.mean():+.1f}±{100 * change.sem():.1f}{'%' * ratio}"


def _measured(run: Run) -> dict[str, float]:
    start = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore"):
            figures = {name: float(value) for name, value in run.measure().items()} | {"failed": 0}
    except Exception:  # A value that breaks the fit is a finding, and is counted.
        figures = {"failed": 1}
    return figures | {"seconds": time.process_time() - start}


def _names_read(run: Run) -> set[tuple[str, str]]:
    """The (module, name) pairs in the functions that a run calls. It also warms the run up."""
    called = set()

    def trace(frame, event, argument):
        called.add((frame.f_globals.get("__name__"), frame.f_code))

    sys.settrace(trace)
    try:
        with warnings.catch_warnings(action="ignore"):
            run.measure()
    finally:
        sys.settrace(None)
    return {(module, name) for module, code in called for name in code.co_names}
