"""Variances of means of dependent rows, by equal-weighted cosines.

A series is projected on its ν slowest cosines. Under weak dependence these projections are nearly
independent, and each has the long-run variance (Lazarus, Lewis, Stock and Watson, 2018).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc, ndtri, stdtrit

_MOST_COSINES = 100
_BATCHES_A_COSINE = 4


@dataclass(frozen=True)
class Cosines:
    """For n rows in time order. They are first summed in batches far shorter than any wave."""

    n: int

    @property
    def df(self) -> int:
        """ν, the number of cosines."""
        return int(np.clip(0.4 * self.n ** (2 / 3), 2, _MOST_COSINES))

    @property
    def batches(self) -> int:
        return min(self.n, _BATCHES_A_COSINE * self.df)

    @cached_property
    def edges(self) -> np.ndarray:
        return self.n * np.arange(self.batches + 1) // self.batches

    @cached_property
    def waves(self) -> np.ndarray:
        """(ν, batches): orthonormal over the rows, and blind to their mean."""
        sizes, middles = np.diff(self.edges), (self.edges[1:] + self.edges[:-1]) / (2 * self.n)
        waves = np.cos(np.pi * np.outer(np.arange(1, self.df + 1), middles))
        waves -= (waves @ sizes / self.n)[:, None]
        return waves / np.sqrt(waves**2 @ sizes)[:, None]

    def project(self, values: np.ndarray) -> np.ndarray:
        """(ν, k) the projections of the k columns of `values`."""
        return self.project_sums(np.add.reduceat(values, self.edges[:-1], axis=0))

    def add_rows(self, sums: np.ndarray, rows: slice, values: np.ndarray) -> None:
        """Add some rows' values to their batches' `sums`, for values too many to hold at once."""
        edges = self.edges.clip(rows.start, rows.stop) - rows.start
        filled = np.flatnonzero(np.diff(edges))
        sums[filled] += np.add.reduceat(values, edges[filled], axis=0)

    def project_sums(self, sums: np.ndarray) -> np.ndarray:
        return np.tensordot(self.waves, sums, axes=1)

    def project_products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(ν, j, k) the projections of each column of `left` times each column of `right`."""
        spans = map(slice, self.edges[:-1], self.edges[1:])
        return self.project_sums(np.array([left[at].T @ right[at] for at in spans]))

    def variance(self, projections: np.ndarray) -> np.ndarray:
        """n times the variance of each mean, widened so that a normal 95% interval is Student's."""
        return np.mean(projections**2, axis=0) * (stdtrit(self.df, 0.975) / ndtri(0.975)) ** 2

    def reference(self, projections: np.ndarray) -> tuple[float, float]:
        """The mean of n‖the mean vector‖² when its expectation is zero, and its χ² df."""
        flat = projections.reshape(self.df, -1)
        gram = flat @ flat.T
        mean = float(gram.trace()) / self.df
        # Products of different cosines estimate tr Ω² without the noise of an estimate's square.
        square = float(np.sum(gram**2) - np.sum(gram.diagonal() ** 2)) / (self.df * (self.df - 1))
        return mean, float(np.clip(mean**2 / max(square, 1e-300), 1, flat.shape[1]))

    def p_value(self, ratio: np.ndarray | float, df: np.ndarray | float) -> np.ndarray:
        """For a statistic over its `reference` mean, which is itself an estimate."""
        return fdtrc(df, df * self.df, np.maximum(ratio, 0))
