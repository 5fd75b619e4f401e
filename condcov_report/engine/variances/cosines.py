"""Variances of means of dependent rows, by equal-weighted cosines.

A series is projected on its ν slowest cosines. Under weak dependence these projections are nearly
independent, and each has the long-run variance (Lazarus, Lewis, Stock and Watson, 2018).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

_MOST_COSINES = 100  # With so many degrees of freedom, t is as good as normal.
_BATCHES_A_COSINE = 4  # The fastest cosine is then nearly constant within a batch.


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

    def project_sums(self, sums: np.ndarray) -> np.ndarray:
        return np.tensordot(self.waves, sums, axes=1)

    def variance(self, projections: np.ndarray) -> np.ndarray:
        """n times the variance of each mean, widened so that a normal 95% interval is Student's."""
        return np.mean(projections**2, axis=0) * (stdtrit(self.df, 0.975) / ndtri(0.975)) ** 2
