"""An estimate's variance against the sample size, from its spread over disjoint subsamples."""

from itertools import groupby
from math import ceil

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import stdtrit

from ..replicate import Seed, replicate_each
from .probes.base import Probe
from .slopes import Slope, slope_of_means

_SPAN = 16  # The largest size over the smallest, where the rows allow.
_LEAST_SPAN = 2  # A slope over sizes that differ by less is mostly noise.
ROUNDING = 1e-18  # A standardised estimate with less variance than this is exact.


def subsample_sizes(probe: Probe) -> np.ndarray:
    """Sizes in geometric progression, or none if the rows are too few for a slope."""
    n, smallest = int(probe.variance.size), _smallest(probe)
    # Large data need no halves to show their rate, and halves would cost many passes.
    largest = min(n // _fewest_pieces(probe), max(n // 13, 1000, 4 * smallest))
    least = max(smallest, largest // _SPAN)
    if largest < _LEAST_SPAN * least:
        return np.empty(0, dtype=int)
    return np.geomspace(least, largest, probe.n_sizes).round().astype(int)


def rows_needed(probe: Probe) -> int:
    return _fewest_pieces(probe) * _LEAST_SPAN * _smallest(probe)


def _smallest(probe: Probe) -> int:
    return max(probe.smallest, ceil(probe.variance.least_piece))


def _fewest_pieces(probe: Probe) -> int:
    """A series can be cut up in one way only, so that way must give several contrasts."""
    return 4 if probe.variance.in_time else 2


def spreads(
    probe: Probe, random_state: Seed, n_jobs: int | None
) -> tuple[pd.DataFrame, dict[str, Slope]]:
    """Each quantity's variance at each size with a 95% interval, and its slope.

    A subsample is made of whole units of the model's variance, which keeps their dependence.
    """
    variance = probe.variance

    def contrasts(task: tuple[int, int], rng: np.random.Generator) -> dict[str, np.ndarray]:
        pieces = variance.pieces(rng, *task)
        found = [values for piece in pieces if (values := probe.on_piece(piece))]
        if len(found) < 2:
            return {name: np.empty(0) for name in probe.theory}
        # Helmert's contrasts are uncorrelated, and each has the variance of one estimate.
        stacked = {name: np.array([values[name] for values in found]) for name in probe.theory}
        return {name: np.mean((helmert(len(v)) @ v) ** 2, axis=1) for name, v in stacked.items()}

    tasks = []
    for size in subsample_sizes(probe).tolist():
        count = min(int(variance.size) // size, probe.contrasts + 1)
        tasks += [(size, count)] * (1 if variance.in_time else ceil(probe.contrasts / (count - 1)))
    label = "Subsamples"
    results = replicate_each(
        contrasts, tasks, random_state=random_state, n_jobs=n_jobs, label=label
    )
    by_size = {
        size: [result for _, result in group]
        for size, group in groupby(zip(tasks, results, strict=True), key=lambda pair: pair[0][0])
    }

    rows, slopes = [], {}
    for name in probe.theory:
        squares = {
            size: np.concatenate([r[name] for r in group]) for size, group in by_size.items()
        }
        squares = {size: v for size, v in squares.items() if len(v) > 1 and v.mean() > ROUNDING}
        if len(squares) < 2:
            continue
        sizes, counts = np.array(list(squares)), np.array([len(v) for v in squares.values()])
        means, df = np.array([v.mean() for v in squares.values()]), int((counts - 1).sum())
        # The squares scatter in proportion to their mean, so all sizes share one such ratio.
        pooled = sum(np.sum((v / v.mean() - 1) ** 2) for v in squares.values()) / df
        relative = np.sqrt(pooled / counts)
        slopes[name] = slope_of_means(sizes, means, means * relative, df)
        margin = np.exp(stdtrit(df, 0.975) * relative)
        rows += [
            (name, *row) for row in zip(sizes, means, means / margin, means * margin, strict=True)
        ]
    columns = ["quantity", "size", "variance", "conf_low", "conf_high"]
    return pd.DataFrame(rows, columns=columns), slopes
