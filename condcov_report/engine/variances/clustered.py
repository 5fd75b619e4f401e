"""Independent clusters of rows: Liang and Zeger's sandwich, with corrections for few clusters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...data import ModelData
from ...errors import InputError
from .axis import time_values
from .base import MOST_LEVERAGE, Folds, Resample, Variance, dealt, fold_pairs, rooted
from .correlation import WorkingCorrelation, autoregressive, exchangeable, intraclass_correlation
from .rows import Rows, group_sums, whole

# Beyond this many clusters, or values in the design, a cluster's own leverage costs far more to
# find than the fit did. Each row's leverage is still allowed for.
_FEW_CLUSTERS = 1000
_MOST_VALUES = 2**24
# Below this leverage, at most 30 terms of a series are quicker than an eigendecomposition.
_SERIES_LEVERAGE, _SERIES_TOLERANCE = 0.4, 1e-12
_LEAST_PIECE = 5  # Clusters. In fewer, what varies between clusters is hardly determined.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustered(Variance):
    """Rows may depend on one another in any way within a cluster. `meat` is that of `vcovCL`.

    With `times`, each cluster is a series of its own. The clusters are still the independent
    units; the times only let the working correlation fade with the distance between two rows.
    """

    kind = "clustered"
    errors = "cluster-robust"
    role = "cluster"
    unit = "clusters"
    dependent = True
    per_row = (*Variance.per_row, "codes", "times")

    codes: np.ndarray  # (n,) each row's cluster, from 0, with no number unused
    times: np.ndarray | None = None

    @classmethod
    def read(cls, data: ModelData) -> dict[str, Any]:
        column = data.roles["cluster"]
        codes = level_codes(column)
        if codes.max() < 1:
            raise InputError(
                f"All rows are in one cluster of {column.name!r}, and a variance takes at least "
                "two. Leave cluster out; for a single series, give time instead."
            )
        timed = "time" in data.roles
        return {"codes": codes, "times": time_values(data.roles["time"]) if timed else None}

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @property
    def n_units(self) -> int:
        return len(self.sizes)

    @property
    def n_sums(self) -> int:
        return self.n_units

    def independence(self) -> str:
        return (
            f"The {self.n_units:,} clusters{self.named('cluster', ' of ')} are taken to be "
            "independent, and rows within a cluster may be correlated."
        )

    def take(self, rows: np.ndarray | slice) -> Self:
        part = super().take(rows)
        return replace(part, codes=(np.cumsum(np.bincount(part.codes) > 0) - 1)[part.codes])

    def sums(self, scores: Rows, leverage: np.ndarray | None = None) -> np.ndarray:
        sums = group_sums(self.without_leverage(scores, leverage), self.codes, self.n_units)
        return sums.reshape(self.n_units, -1) * np.sqrt(self.n_units / self.df)

    def covariance(self, design: Rows, residuals: np.ndarray, bread: np.ndarray) -> np.ndarray:
        """Bell and McCaffrey's CR2, which is unbiased where the working model holds."""
        if not self._few(len(bread)):
            return super().covariance(design, residuals, bread)
        root, rows = rooted(design, bread)
        Z = whole(rows, self.n)
        adjusted = self._leverage_adjusted(Z, residuals[:, None])[:, 0]
        sums = group_sums(Z, self.codes, self.n_units, adjusted) @ root.T
        return sums.T @ sums

    def contrast_df(self, design: Rows, bread: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        """Satterthwaite's: a contrast that a few clusters decide has few degrees of freedom."""
        if not self._few(len(bread)):
            return super().contrast_df(design, bread, contrasts)
        root, rows = rooted(design, bread)
        Z, directions = whole(rows, self.n), (contrasts @ root).T
        moments = []
        for a in self._leverage_adjusted(Z, Z @ directions).T:
            # The clusters' terms have the covariance diag(own) − shared sharedᵀ.
            own = group_sums(a * a, self.codes, self.n_units)
            shared = group_sums(Z, self.codes, self.n_units, a)
            lost = np.einsum("ij,ij->i", shared, shared)
            square = own @ own - 2 * own @ lost + np.sum((shared.T @ shared) ** 2)
            moments.append((np.sum(own - lost) ** 2, square))
        return self.bounded_df(*np.reshape(moments, (-1, 2)).T)

    def load_moments(self, loads: Callable[[slice], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        shares = group_sums(lambda rows: loads(rows) ** 2, self.codes, self.n_units)
        return shares.sum(axis=0) ** 2, np.sum(shares**2, axis=0)

    def _few(self, k: int) -> bool:
        return self.n_units <= _FEW_CLUSTERS and self.n * k <= _MOST_VALUES

    def _leverage_adjusted(self, Z: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each cluster's `values` times (I − H)^(−1/2), for its block H of the hat matrix ZZᵀ."""
        result = values.astype(float)
        for size in np.unique(self.sizes):
            at = self._by_cluster[self._starts[self.sizes == size, None] + np.arange(size)]
            result[at] = _inverse_root_times(Z[at], values[at])
        return result

    @cached_property
    def _by_cluster(self) -> np.ndarray:
        return np.argsort(self.codes, kind="stable")

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def working_correlation(
        self, residuals: np.ndarray, design: np.ndarray | None = None
    ) -> WorkingCorrelation:
        """Exchangeable; or, with times, AR(1) if that has the higher likelihood."""
        if self.sampling_weights is not None:
            return WorkingCorrelation()  # Mixing rows would undo the design's weighting.
        found = [exchangeable(residuals, self.codes, self.repeats)]
        if self.times is not None and self.repeats is None:
            found.append(autoregressive(residuals, self.times, self.codes))
        return min(found, key=lambda one: one.deviance(residuals)) if found[1:] else found[0]

    def design_effect(self, residuals: np.ndarray, column: np.ndarray) -> float:
        """Moulton's (1986) factor, with the residuals' intraclass correlation."""
        weighted = column if self.repeats is None else column * self.repeats
        between = np.sum(np.bincount(self.codes, weighted) ** 2) / (weighted @ column or 1.0)
        rho = max(intraclass_correlation(residuals, self.codes, self.repeats), 0.0)
        return float(1 + rho * (between - 1))

    def folds(self, k: int, seed: int = 0) -> Folds:
        """Whole clusters, dealt by size so that the folds are about equally large."""
        shuffled = np.random.default_rng(seed).permutation(self.n_units)
        sizes = np.bincount(self.codes, self.repeats)
        fold = np.empty(self.n_units, dtype=int)
        order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
        fold[order] = dealt(self.n_units, min(k, self.n_units), seed)
        return fold_pairs(fold[self.codes])

    def resample(self, rng: np.random.Generator) -> Resample:
        drawn = rng.integers(self.n_units, size=self.n_units)
        sizes = self.sizes[drawn]
        codes = np.repeat(np.arange(self.n_units), sizes)
        shift = self._starts[drawn] - (np.cumsum(sizes) - sizes)
        rows = self._by_cluster[np.arange(len(codes)) + shift[codes]]
        return Resample(rows, replace(self.take(rows), codes=codes))

    def subsample(self, rng: np.random.Generator, size: int) -> np.ndarray:
        shuffled = rng.permutation(self.n_units)
        count = max(2, int(np.searchsorted(np.cumsum(self.sizes[shuffled]), size)) + 1)
        return np.flatnonzero(np.isin(self.codes, shuffled[:count], kind="table"))

    @property
    def least_piece(self) -> float:
        return _LEAST_PIECE * self.size / self.n_units

    def pieces(self, rng: np.random.Generator, size: int, count: int) -> list[Resample]:
        each = max(1, int(size * self.n_units / self.size))
        piece = (rng.permutation(self.n_units) // each)[self.codes]
        found = (np.flatnonzero(piece == j) for j in range(min(count, self.n_units // each)))
        return [Resample(rows, self.take(rows)) for rows in found]


def _inverse_root_times(Z: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(I − ZZᵀ)^(−1/2) values, for stacks (clusters, size, k) and (clusters, size, q)."""
    tall = Z.shape[1] > Z.shape[2]
    hat = Z.mT @ Z if tall else Z @ Z.mT
    largest = np.sqrt(np.einsum("gij,gij->g", hat, hat).max())  # No eigenvalue exceeds it.
    if values.shape[2] == 1 and largest < _SERIES_LEVERAGE:
        # The binomial series: v + Hv/2 + 3H²v/8 + …
        term = summed = (Z.mT @ values if tall else hat @ values) / 2
        for j in range(2, 2 + int(np.log(_SERIES_TOLERANCE) / np.log(max(largest, 1e-300)))):
            term = (1 - 0.5 / j) * (hat @ term)
            summed = summed + term
        return values + (Z @ summed if tall else summed)
    leverage, axes = np.linalg.eigh(hat)
    gain = 1 / np.sqrt(1 - leverage.clip(0, MOST_LEVERAGE)) - 1
    if tall:
        axes, gain = Z @ axes, gain / leverage.clip(min=1e-12)
    return values + axes @ (gain[:, :, None] * (axes.mT @ values))


def level_codes(column: pd.Series) -> np.ndarray:
    """Each row's level as a number from 0, which the order of the rows does not decide."""
    return pd.factorize(column, sort=True)[0]
