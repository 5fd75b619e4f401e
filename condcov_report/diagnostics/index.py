"""Checks of a varying-coefficient model's index."""

import numpy as np

from ..data import ModelData
from ..data.redundancy import probe
from ..formatting import percent
from ..smoothing.scales import scaled_ranks
from .checks import CAUTION, OK, ROWS_CHECKED, SKIPPED, Check


def index_ties(index: np.ndarray, name: str) -> Check:
    """The value is the share of rows at the index's commonest value."""
    counts = np.unique(index, return_counts=True)[1]
    share = counts.max() / len(index)
    if len(counts) == len(index):
        return Check("ties", OK, share, f"No two values of {name!r} are tied.")
    text = f"{name!r} has {len(counts):,} distinct values"
    if len(counts) < 10:
        return Check("ties", OK, share, f"{text}, and the curves are known at these alone.")
    return Check("ties", OK, share, f"{text}, of which the commonest holds {percent(share)}.")


def index_gaps(index: np.ndarray, name: str) -> Check:
    """The value is the widest gap as a share of the index's range, the outer 5% of rows aside."""
    low, high = np.quantile(index, [0.05, 0.95])
    values = np.unique(index[(index >= low) & (index <= high)])
    if len(values) < 10:
        text = f"{name!r} has too few distinct values to have a density."
        return Check("index density", SKIPPED, np.nan, text)
    gaps = np.diff(values)
    at, share = int(gaps.argmax()), float(gaps.max() / gaps.sum())
    if share > max(0.25, 15 / len(values)):
        text = (
            f"No row has {name!r} between {values[at]:.4g} and {values[at + 1]:.4g}, so the curves "
            "there only join their two ends."
        )
        return Check("index density", CAUTION, share, text, "Read nothing into that stretch.")
    text = f"{name!r} is well covered: its widest gap is {percent(share)} of its central range."
    return Check("index density", OK, share, text)


def local_variation(data: ModelData, columns: np.ndarray, index: np.ndarray, name: str) -> Check:
    """Whether each column with a curve varies in each quarter of the index's rows.

    The value is the least standard deviation in a quarter, over that in all rows.
    """
    X, index = probe(data.X, ROWS_CHECKED)[:, columns], probe(index, ROWS_CHECKED)
    quarter = (4 * scaled_ranks(np.ascontiguousarray(index))).astype(int)
    filled = np.flatnonzero(np.bincount(quarter) >= 10)
    if not len(columns) or not len(filled):
        text = "No predictor has a curve." if not len(columns) else "There are too few rows."
        return Check("local variation", SKIPPED, np.nan, text)
    ratios = np.array([X[quarter == k].std(axis=0) for k in filled]) / data.sd[columns]
    k, j = np.unravel_index(ratios.argmin(), ratios.shape)
    if ratios[k, j] < 0.05:
        there = index[quarter == filled[k]]
        text = (
            f"{data.columns[columns[j]]!r} hardly varies where {name!r} is between "
            f"{there.min():.4g} and {there.max():.4g}, so its curve there is borrowed from "
            "elsewhere."
        )
        action = "Read that curve only where the predictor varies."
        return Check("local variation", CAUTION, float(ratios[k, j]), text, action)
    text = f"Each predictor with a curve varies in every quarter of the rows along {name!r}."
    return Check("local variation", OK, float(ratios[k, j]), text)
