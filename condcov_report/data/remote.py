"""Rows so far from all others in one predictor that they would hide its effect.

A curve is laid over the range of its argument. One value of 1e6 among standard normals squeezes
every other row into a single point of that range, and the predictor then seems to have no effect.
"""

from dataclasses import replace

import numpy as np

from .model_data import ModelData
from .redundancy import probe

_MOST_REMOTE = 3  # At each end of a column. More such rows are a group of their own.
_LEAST_ROWS = 20  # With fewer, the range of the others says little.
# In ranges of the other rows. A value so far out spoils most fits of under 100 rows, and a skewed
# measurement hardly ever comes so far.
_REMOTE = 10.0
_PROBED = 64


def without_remote_rows(data: ModelData) -> ModelData:
    """The data less such rows, with a note that names each."""
    if data.n < _LEAST_ROWS or not data.p:
        return data
    notes: dict[int, str] = {}
    # A column is only read if its standard deviation exceeds the inner range of a few rows.
    low, high = _inner_range(probe(data.X, _PROBED))
    for j in np.flatnonzero(data.sd > high - low):
        column = data.X[:, j]
        remote = _remote(column, data.sd[j], data.weights)
        for row in np.flatnonzero(remote).tolist():
            others = column[~remote]
            notes[row] = (
                f"Data row {data.rows[row] + 1:,} was left out: its {data.columns[j]!r} is "
                f"{column[row]:g}, and the others lie between {others.min():.3g} and "
                f"{others.max():.3g}. It would hide that predictor's effect. Correct the value, or "
                "if it is true, transform the predictor."
            )
    if not notes or 2 * len(notes) > data.n:
        return data
    rest = data.take(np.delete(np.arange(data.n), list(notes)))
    return replace(rest, notes=(*data.notes, *(notes[row] for row in sorted(notes))))


def _inner_range(values: np.ndarray) -> np.ndarray:
    ends = [_MOST_REMOTE, len(values) - 1 - _MOST_REMOTE]
    return np.partition(values, ends, axis=0)[ends]


def _remote(column: np.ndarray, sd: float, repeats: np.ndarray | None) -> np.ndarray:
    low, high = _inner_range(column)
    none = np.zeros(len(column), dtype=bool)
    if not 0 < high - low < sd:
        return none
    remote = np.maximum(low - column, column - high) > _REMOTE * (high - low)
    others = column[~remote]
    gaps = np.maximum(others.min() - column[remote], column[remote] - others.max())
    # A long tail leads up to its last value, and a row that stands for many is no accident.
    common = repeats is not None and repeats[remote].sum() > _MOST_REMOTE
    return none if common or (gaps <= _REMOTE * np.ptp(others)).any() else remote
