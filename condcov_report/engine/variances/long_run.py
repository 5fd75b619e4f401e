"""Rows in time: long-run variances by equal-weighted cosines, after prewhitening."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ...data import ModelData
from ...errors import InputError
from ...threads import total
from .axis import time_values
from .base import MOST_LEVERAGE, Folds, Pairs, Resample, Variance, rooted
from .correlation import WorkingCorrelation, autoregressive
from .cosines import Cosines
from .rows import Rows, group_sums, whole, width

LEAST_TIMES = 8  # Two cosines of four batches each.
# The cosines of a longer series are so slow that prewhitening changes no variance by 1%, at an
# autocorrelation of 0.9.
_PREWHITENED_TIMES = 20_000
_MOST_PERSISTENCE = 0.97  # Andrews and Monahan's (1992) bound on prewhitening.
_MOST_WORK = 2e8  # Rows × columns² × cosines. A longer series loses little to its fit.
_FIRST_TRAINING = 0.5  # The share of the times that is only ever learnt from.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongRun(Variance):
    """Rows near one another in time may be correlated. The rows may stand in any order.

    Rows of one time are summed first, so a panel without clusters gets Driscoll and Kraay's
    variance. Only the order of the times counts here: a gap can only weaken the dependence.
    """

    kind = "long-run"
    errors = "robust to serial correlation"
    role = "time"
    unit = "times"
    dependent = True
    in_time = True
    per_row = (*Variance.per_row, "times")

    times: np.ndarray  # (n,) numbers

    @classmethod
    def read(cls, data: ModelData) -> dict[str, Any]:
        column = data.roles["time"]
        times = time_values(column)
        if (count := len(np.unique(times))) < LEAST_TIMES:
            raise InputError(
                f"{column.name!r} has {count} distinct times, and a long-run variance takes at "
                f"least {LEAST_TIMES}. For a short panel, give its subjects as cluster."
            )
        return {"times": times}

    @cached_property
    def steps(self) -> np.ndarray:
        """(n,) each row's rank among the distinct times."""
        return np.unique(self.times, return_inverse=True)[1]

    @cached_property
    def cosines(self) -> Cosines:
        return Cosines(int(self.steps.max()) + 1)

    @cached_property
    def _batch(self) -> np.ndarray:
        return np.searchsorted(self.cosines.edges, self.steps, side="right") - 1

    @property
    def n_units(self) -> int:
        return self.cosines.n

    @property
    def df(self) -> float:
        return self.cosines.df

    def independence(self) -> str:
        return (
            f"The rows are taken as a series of {self.n_units:,} times"
            f"{self.named('time', ' along ') or ', in the order given'}: neighbours may be "
            "correlated, and only rows far apart are taken to be independent."
        )

    @property
    def n_sums(self) -> int:
        return self.cosines.df

    def sums(self, scores: Rows, leverage: np.ndarray | None = None) -> np.ndarray:
        scores, cosines = self.without_leverage(scores, leverage), self.cosines
        if cosines.n > _PREWHITENED_TIMES:
            batches = group_sums(scores, self._batch, cosines.batches)
            return self._waves @ batches.reshape(cosines.batches, -1)
        series = group_sums(scores, self.steps, cosines.n).reshape(cosines.n, -1)
        batches = np.add.reduceat(series, cosines.edges[:-1], axis=0)
        return self._recoloured(batches, np.array(persistence(series)))

    def product_sums(self, pairs: Pairs) -> np.ndarray:
        """By matrix products over each batch. Each entry is prewhitened by its own persistence."""
        if self.weights is not None or self.n_units < self.n:
            return super().product_sums(pairs)
        order, n = np.argsort(self.steps), self.n
        spans = list(map(slice, self.cosines.edges[:-1], self.cosines.edges[1:], strict=False))
        if n > _PREWHITENED_TIMES:
            parts = [total(a(order[at]).T @ b(order[at]) for a, b in pairs) for at in spans]
            return np.tensordot(self._waves, parts, axes=1) / n
        held = [(left(order), right(order)) for left, right in pairs]
        batches = np.array([total(a[at].T @ b[at] for a, b in held) for at in spans])
        crossed = [(a, b, c, d) for a, b in held for c, d in held]
        offset = batches.sum(axis=0) ** 2 / n
        now = total((a * c).T @ (b * d) for a, b, c, d in crossed) - offset
        before = total((a[1:] * c[:-1]).T @ (b[1:] * d[:-1]) for a, b, c, d in crossed) - offset
        rho = np.divide(before, now, out=np.zeros(now.shape), where=now > 1e-12 * offset)
        return self._recoloured(batches, _unbiased(rho, n)) / n

    def _recoloured(self, batches: np.ndarray, rho: np.ndarray) -> np.ndarray:
        """Prewhitening and recolouring, done in the frequency domain.

        Each cosine is scaled by how far an AR(1) spectrum has fallen from zero to its frequency.
        """
        frequency = np.pi * np.arange(1, self.cosines.df + 1) / self.cosines.n
        cosine = np.cos(frequency).reshape(-1, *[1] * (batches.ndim - 1))
        gain = np.sqrt(1 - 2 * rho * cosine + rho**2) / (1 - rho)
        return gain * np.tensordot(self._waves, batches, axes=1)

    def covariance(self, design: Rows, residuals: np.ndarray, bread: np.ndarray) -> np.ndarray:
        """A fit that bends along time takes the slow waves out of its own residuals.

        So the sums are scaled to be unbiased under a working model, as in Bell and McCaffrey's
        correction for clusters: AR(1) noise in a short series, and otherwise white noise.
        """
        root, rows = rooted(design, bread)
        plain = self.repeats is None and self.n_units == self.n
        if plain and self.n * len(bread) ** 2 * self.df <= _MOST_WORK:
            order = np.argsort(self.steps)
            sums, expected, target = self._under_autoregression(
                whole(rows, self.n)[order], residuals[order]
            )
        else:
            sums = self.sums(lambda at: rows(at) * residuals[at, None])
            grams, waves = self._batch_grams(rows), self._waves
            target = np.tensordot(np.sum(waves**2, axis=0), grams, axes=1)
            expected = target - total(each @ each for each in np.tensordot(waves, grams, axes=1))
        spread, axes = np.linalg.eigh(target)
        kept = spread > 1e-10 * spread[-1]
        half, inverse = axes[:, kept] * spread[kept] ** 0.5, axes[:, kept] / spread[kept] ** 0.5
        share, turn = np.linalg.eigh(inverse.T @ expected @ inverse)
        gain = 1 / np.sqrt(share.clip(min=1 - MOST_LEVERAGE))
        sums = sums @ (inverse @ turn * gain) @ (root @ half @ turn).T
        return sums.T @ sums

    def _under_autoregression(
        self, Z: np.ndarray, residuals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For rows in time order: the sums, their expected cross product, and what it should be."""
        rho = autoregressive(residuals, np.arange(float(self.n)), design=Z).rho

        def covariance(values: np.ndarray) -> np.ndarray:
            # The correlation matrix is F + Fᵀ − I, for the filter F.
            half = values.T @ _filtered(values, rho)
            return half + half.T - values.T @ values

        waves = np.repeat(self._waves, np.diff(self.cosines.edges), axis=1)
        loads = (Z * wave[:, None] for wave in waves)
        expected = total(covariance(load - Z @ (Z.T @ load)) for load in loads)
        return (waves * residuals) @ Z, expected, covariance(Z)

    def contrast_df(self, design: Rows, bread: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        """Satterthwaite's: a contrast that a short stretch decides has few degrees of freedom."""
        root, rows = rooted(design, bread)
        directions, waves, found = contrasts @ root, self._waves, []
        own = group_sums(
            lambda at: (rows(at) @ directions.T) ** 2, self._batch, self.cosines.batches
        )
        shared = np.tensordot(directions, np.tensordot(waves, self._batch_grams(rows), 1), (1, 2))
        for each, fitted in zip(own.T, shared, strict=True):
            terms = (waves * each) @ waves.T - fitted @ fitted.T
            square = np.sum(terms**2)
            found.append(terms.trace() ** 2 / square if square > 0 else self.df)
        return np.clip(found, 1, self.df)

    def load_moments(self, loads: Callable[[slice], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Each cosine stands for one stretch of the series."""
        stretch = self.steps * self.cosines.df // self.n_units
        shares = group_sums(lambda rows: loads(rows) ** 2, stretch, self.cosines.df)
        return shares.sum(axis=0) ** 2, np.sum(shares**2, axis=0)

    @property
    def _waves(self) -> np.ndarray:
        return self.cosines.waves * np.sqrt(self.cosines.n / self.cosines.df)

    def _batch_grams(self, rows: Rows) -> np.ndarray:
        """(batches, k, k) ZᵀZ over each batch of times."""
        k = width(rows)
        grams, step = np.zeros((self.cosines.batches, k, k)), 2**22 // k
        for start in range(0, self.n, step):
            at = slice(start, min(start + step, self.n))
            block = rows(at) if callable(rows) else whole(rows, self.n)[at]
            order = np.argsort(self._batch[at], kind="stable")
            present, first = np.unique(self._batch[at][order], return_index=True)
            for batch, part in zip(present, np.split(block[order], first[1:]), strict=True):
                grams[batch] += part.T @ part
        return grams

    def working_correlation(
        self, residuals: np.ndarray, design: np.ndarray | None = None
    ) -> WorkingCorrelation:
        if self.weights is not None:
            return WorkingCorrelation()
        return autoregressive(residuals, self.times, design=design)

    def folds(self, k: int, seed: int = 0) -> Folds:
        """The later half of the times in k stretches, each forecast from all that came before."""
        edges = np.unique(np.linspace(_FIRST_TRAINING * self.n_units, self.n_units, k + 1).round())
        stretch = np.searchsorted(edges, self.steps, side="right")
        return [
            (np.flatnonzero(stretch < j), np.flatnonzero(stretch == j))
            for j in range(1, len(edges))
        ]

    def resample(self, rng: np.random.Generator) -> Resample:
        """Circular blocks, one for each cosine, so that both allow for the same dependence."""
        count, length = self.n_units, -(-self.n_units // self.cosines.df)
        starts = rng.integers(count, size=self.cosines.df)
        drawn = ((starts[:, None] + np.arange(length)) % count).ravel()[:count]
        sizes = np.bincount(self.steps)
        times = np.repeat(np.arange(count), sizes[drawn])
        shift = (np.cumsum(sizes) - sizes)[drawn] - (np.cumsum(sizes[drawn]) - sizes[drawn])
        rows = np.argsort(self.steps, kind="stable")[np.arange(len(times)) + shift[times]]
        return Resample(rows, replace(self.take(rows), times=times.astype(float)))

    def subsample(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """One stretch of consecutive times."""
        length = int(np.clip(round(size * self.n_units / self.n), 1, self.n_units))
        start = rng.integers(self.n_units - length + 1)
        return np.flatnonzero((self.steps >= start) & (self.steps < start + length))

    def pieces(self, rng: np.random.Generator, size: int, count: int) -> list[Resample]:
        """Evenly spaced stretches of time. They are not random."""
        length = max(1, int(size * self.n_units / self.size))
        starts = self.n_units * np.arange(count) // count
        found = (np.flatnonzero((self.steps >= a) & (self.steps < a + length)) for a in starts)
        return [Resample(rows, self.take(rows)) for rows in found]


def _filtered(values: np.ndarray, rho: float) -> np.ndarray:
    """Each row plus ρ times the filtered row before it."""
    bands = np.array([np.ones(len(values)), np.full(len(values), -rho)])
    return lapack.dtbtrs(bands, values, uplo="L")[0]


def persistence(series: np.ndarray) -> float:
    """The columns' mean lag-one autocorrelation, which no recombination of them changes."""
    series = series - series.mean(axis=0)
    norms = np.linalg.norm(series, axis=0)
    series = series[:, norms > 0] / norms[norms > 0]
    if not series.size:
        return 0.0
    if 4 * series.shape[1] < len(series):  # With fewer rows, decorrelated columns are mere noise.
        spread, axes = np.linalg.eigh(series.T @ series)
        kept = spread > 1e-10 * spread[-1]
        series = series @ (axes[:, kept] / np.sqrt(spread[kept]))
    return float(_unbiased(np.vdot(series[1:], series[:-1]) / series.shape[1], len(series)))


def _unbiased(rho: np.ndarray, n: int) -> np.ndarray:
    """Kendall's correction for an autocorrelation's bias towards zero, within bounds."""
    return np.clip(rho + (1 + 3 * rho) / n, 0, _MOST_PERSISTENCE)
