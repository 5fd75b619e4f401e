"""Reading a clean file."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import condcov_report as ccr

from .harness import Row, best_time, sample_table


def rows() -> Iterator[Row]:
    numbers = sample_table(570_000, 20)  # 100 MB
    kinds = np.arange(len(numbers)) % 50
    mixed = numbers.assign(
        x0=np.array([f"level {k}" for k in range(50)])[kinds],
        x1=kinds * 1000,
        x2=numbers["x2"].where(kinds > 0),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for kind, table in ("numbers", numbers), ("with text, integers and gaps", mixed):
            table.to_csv(path, index=False)
            ours, theirs = (
                best_time(partial(read, path)) for read in (ccr.read_table, pd.read_csv)
            )
            size = f"{path.stat().st_size / 1e6:.0f} MB"
            yield Row(f"read_table, {kind}", size, ours, "pandas.read_csv", theirs)
