"""Permutation tests of dimension (Cook and Yin, 2001).

To test that m directions suffice, the first m scores stay with the response, the others are
shuffled together, and the method is fitted again. One shuffle serves every m: its moments are taken
once, over the leading scores beside all the shuffled ones, and each m then reads its own block.
"""

from itertools import pairwise
from typing import Protocol

import numpy as np

from ...progress import track
from ...threads import map_tasks

_BATCH_VALUES = 2**17
_BATCHES_A_STEP = 16


class ShuffledStatistic(Protocol):
    """A method's test statistic, for a batch of data sets at once."""

    def moments(self, scores: np.ndarray) -> np.ndarray:
        """What the method needs of scores of shape (batch, n, q)."""

    def statistic(self, moments: np.ndarray, whitener: np.ndarray, m: int) -> np.ndarray:
        """Up to a constant, the statistic for m directions among `scores @ whitener`: (batch,)."""


class SlicedMeans:
    """SIR's statistic, for rows that are sorted by slice."""

    def __init__(self, edges: np.ndarray) -> None:
        self.parts = [slice(start, stop) for start, stop in pairwise(edges.tolist())]
        self.sizes = np.diff(edges)

    def moments(self, scores: np.ndarray) -> np.ndarray:
        sums = [
            np.ones(size) @ scores[:, at] for at, size in zip(self.parts, self.sizes, strict=True)
        ]
        return np.stack(sums, axis=1) / np.sqrt(self.sizes)[:, None]

    def statistic(self, moments: np.ndarray, whitener: np.ndarray, m: int) -> np.ndarray:
        root = moments @ whitener
        if m == 0:
            return np.square(root).sum(axis=(1, 2))
        return np.linalg.eigvalsh(root.mT @ root)[:, :-m].sum(axis=1)


class SlicedCovariances(SlicedMeans):
    """SAVE's statistic, for rows that are sorted by slice."""

    def moments(self, scores: np.ndarray) -> np.ndarray:
        grams = np.stack([scores[:, at].mT @ scores[:, at] for at in self.parts], axis=1)
        means = super().moments(scores)
        return (grams - means[..., None] * means[..., None, :]) / self.sizes[:, None, None]

    def statistic(self, moments: np.ndarray, whitener: np.ndarray, m: int) -> np.ndarray:
        batch, p = len(moments), whitener.shape[2]
        departures = _turn(moments, whitener) - np.eye(p)
        departures *= np.sqrt(self.sizes)[:, None, None]
        if m:
            stacked = departures.reshape(batch, -1, p)
            departures = _turn(departures, np.linalg.eigh(stacked.mT @ stacked)[1][..., :-m])
        return np.square(departures).reshape(batch, -1).sum(axis=1)


class Hessians:
    """pHd's statistic. The target is regressed again on the last `regressors` scores, if any."""

    def __init__(self, target: np.ndarray, regressors: int) -> None:
        self.target, self.regressors = target, regressors

    def moments(self, scores: np.ndarray) -> np.ndarray:
        shuffled = scores[..., scores.shape[2] - self.regressors :]
        slopes = self.target @ shuffled / len(self.target)
        return scores.mT @ (scores * (self.target[:, None] - shuffled @ slopes[..., None]))

    def statistic(self, moments: np.ndarray, whitener: np.ndarray, m: int) -> np.ndarray:
        hessian = whitener.mT @ moments @ whitener
        if m == 0:
            return np.square(hessian).sum(axis=(1, 2))
        return np.sort(np.square(np.linalg.eigvalsh(hessian)))[:, :-m].sum(axis=1)


def _turn(matrices: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """BᵀAB for symmetric A of shape (batch, slices, q, q) and B of shape (batch, q, r)."""
    batch, slices, q, _ = matrices.shape
    half = (matrices.reshape(batch, -1, q) @ basis).reshape(batch, slices, q, -1).mT
    r = half.shape[2]
    return (half.reshape(batch, -1, q) @ basis).reshape(batch, slices, r, r)


def shuffled_statistics(
    scores: np.ndarray, method: ShuffledStatistic, shuffles: np.ndarray, n_dimensions: int
) -> np.ndarray:
    """The statistic for each shuffle of the rows, and each m: shape (shuffles, n_dimensions).

    `scores` has shape (n, p), mean 0 and the identity for its covariance, strongest direction
    first. `shuffles` has shape (shuffles, n).
    """
    (n, p), kept = scores.shape, n_dimensions - 1
    batch = len(shuffles)
    both = np.empty((batch, n, kept + p))
    both[..., :kept] = scores[:, :kept]
    both[..., kept:] = scores.take(shuffles, axis=0)
    moments = method.moments(both)
    overlap = both[0, :, :kept].T @ both[..., kept:] / n
    statistics = np.empty((batch, n_dimensions))
    for m in range(n_dimensions):
        # The shuffled scores, less their chance regression C on the kept ones, have the covariance
        # I − CᵀC. Its inverse root is I + CᵀGC, where G comes from the small matrix CCᵀ.
        cross = overlap[:, :m, m:]
        values, vectors = np.linalg.eigh(cross @ cross.mT)
        root = np.sqrt(np.maximum(1 - values, 1e-12))
        turned = vectors.mT @ cross
        inverse_root = np.eye(p - m) + turned.mT @ (turned / (root * (1 + root))[..., None])
        whitener = np.zeros((batch, kept + p, p))
        whitener[:, :m, :m] = np.eye(m)
        whitener[:, :m, m:] = -cross @ inverse_root
        whitener[:, kept + m :, m:] = inverse_root
        statistics[:, m] = method.statistic(moments, whitener, m)
    return statistics


def permutation_p_values(
    scores: np.ndarray,
    method: ShuffledStatistic,
    n_dimensions: int,
    n_permutations: int,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """P-values for m = 0, 1, ... directions. The data count as one shuffle, so none is 0.

    `groups` holds the edges of runs of rows, each of which is shuffled on its own.
    """
    n = len(scores)
    runs = list(pairwise([0, n] if groups is None else groups.tolist()))
    observed = shuffled_statistics(scores, method, np.arange(n)[None], n_dimensions)[0]

    def exceeding(task: tuple[int, np.random.Generator]) -> np.ndarray:
        count, own_rng = task
        shuffles = np.tile(np.arange(n), (count, 1))
        for start, stop in runs:
            own_rng.permuted(shuffles[:, start:stop], axis=1, out=shuffles[:, start:stop])
        found = shuffled_statistics(scores, method, shuffles, n_dimensions)
        return (found >= observed * (1 - 1e-10)).sum(axis=0)

    size = max(1, _BATCH_VALUES // scores.size)
    counts = [min(size, n_permutations - start) for start in range(0, n_permutations, size)]
    tasks = list(zip(counts, rng.spawn(len(counts)), strict=True))
    steps = [tasks[at : at + _BATCHES_A_STEP] for at in range(0, len(tasks), _BATCHES_A_STEP)]
    exceeded = np.ones(n_dimensions)
    for step in track(steps, total=len(steps), label="Permutations"):
        exceeded += np.sum(map_tasks(exceeding, step), axis=0)
    return exceeded / (n_permutations + 1)
