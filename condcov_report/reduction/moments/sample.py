"""The moments behind SIR, SAVE and pHd, streamed so that X is never copied.

Weights are frequencies, and every covariance has the divisor n, the total weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import sub

import numpy as np
from scipy.linalg import lapack

from ...compiled import compiled
from ...data import ModelData
from ...data.moments import centred, column_means, project, scatter
from ...errors import InputError
from ...smoothing.smoother import cell_sums
from ...threads import blocks, map_tasks, on_first_use, sum_blocks, total
from .slicing import Slices

_SMALL = 2**15  # So few values are sorted into their slices all at once.
_SHORT = 100  # On vectors up to this long, BLAS spends more time arranging them than multiplying.


@dataclass(frozen=True, eq=False)
class SampleMoments:
    """Predictors X of shape (n, p), with their mean and covariance."""

    X: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, X: np.ndarray, weights: np.ndarray | None = None) -> SampleMoments:
        mean, n = column_means(X, weights), len(X) if weights is None else weights.sum()
        return cls(X, mean, scatter(X, mean, weights) / n, weights)

    @classmethod
    def of_data(cls, data: ModelData) -> SampleMoments:
        n = data.total_weight
        return cls(data.X, data.mean, data.covariance * ((n - 1) / n), data.weights)

    @on_first_use
    def size(self) -> float:
        return float(len(self.X) if self.weights is None else self.weights.sum())

    @on_first_use
    def whitener(self) -> np.ndarray:
        """T such that (X − mean) T has the identity for its covariance."""
        root, failed = lapack.dpotrf(self.covariance)
        if failed:
            raise InputError("The predictors are collinear to within rounding. Leave some out.")
        return lapack.dtrtri(root)[0]

    def centred(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        return centred(self.X[rows] if isinstance(rows, slice) else self.X.take(rows, 0), self.mean)

    def weighted(self, values: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A value or a row of values for each of `rows`, times its weight."""
        return values if self.weights is None else (values.T * self.weights[rows]).T

    def gram(self, values: np.ndarray, rows: slice) -> np.ndarray:
        """The weighted sum of vvᵀ, for C-ordered `values` with a column v for each of `rows`."""
        if self.weights is not None:
            values = values * np.sqrt(self.weights[rows])
        if len(values) > _SHORT:
            return values @ values.T
        gram = np.empty((len(values), len(values)))
        _short_gram(values, gram)
        return gram

    def sum_squares(self, values: np.ndarray, rows: slice) -> np.ndarray:
        """The weighted sum of squares along the last axis, which has a value for each of `rows`."""
        return np.vecdot(values, values if self.weights is None else values * self.weights[rows])

    def average(self, work: Callable[[slice], np.ndarray], width: int = 0) -> np.ndarray:
        """The sum of `work` over blocks of rows, over n. It may hold `width` values a row."""
        n, p = self.X.shape
        return sum_blocks(work, n, max(p, width)) / self.size


@compiled(fastmath={"contract", "reassoc"})
def _short_gram(values: np.ndarray, gram: np.ndarray) -> None:
    """`values @ values.T`, two rows by two at a time, so that each value read is used twice."""
    k, m = values.shape
    for a in range(0, k, 2):
        for c in range(0, a + 1, 2):
            b, d = min(a + 1, k - 1), min(c + 1, k - 1)
            ac = ad = bc = bd = 0.0
            for i in range(m):
                ac += values[a, i] * values[c, i]
                ad += values[a, i] * values[d, i]
                bc += values[b, i] * values[c, i]
                bd += values[b, i] * values[d, i]
            gram[a, c] = gram[c, a] = ac
            gram[a, d] = gram[d, a] = ad
            gram[b, c] = gram[c, b] = bc
            gram[b, d] = gram[d, b] = bd


def slice_means(sample: SampleMoments, slices: Slices) -> np.ndarray:
    """The mean of X − mean in each slice: shape (slices, p)."""
    if sample.weights is None:
        return cell_sums(sample.X, sample.mean, *slices)[:-1] / slices.sizes()[:, None]
    weights = sample.weights
    return average_over_slices(lambda rows: weights[rows] @ sample.centred(rows), sample, slices)


def slice_covariances(sample: SampleMoments, slices: Slices) -> np.ndarray:
    """The covariance of X in each slice: shape (slices, p, p)."""
    means = slice_means(sample, slices)

    def weighed(rows: np.ndarray) -> np.ndarray:
        block = sample.centred(rows)
        return block if sample.weights is None else block * np.sqrt(sample.weights[rows, None])

    def gram(block: np.ndarray) -> np.ndarray:
        return block.mT @ block

    if sample.X.size > _SMALL:
        squares = average_over_slices(lambda rows: gram(weighed(rows)), sample, slices)
    else:
        rows, grams, start = weighed(slices.order), [], 0
        # Without ties, nearly all slices have one size, and make a single stack.
        for size, alike in groupby(
            map(sub, slices.edges[1:].tolist(), slices.edges.tolist(), strict=False)
        ):
            stop = start + size * len([*alike])
            grams.append(gram(rows[start:stop].reshape(-1, size, rows.shape[1])))
            start = stop
        squares = np.concatenate(grams) / slices.sizes(sample.weights)[:, None, None]
    return squares - means[:, :, None] * means[:, None]


def average_over_slices(
    work: Callable[[np.ndarray], np.ndarray], sample: SampleMoments, slices: Slices, width: int = 0
) -> np.ndarray:
    """`work` summed over each slice's rows, over its size. It may hold `width` values a row."""
    p = max(sample.X.shape[1], width)
    sums = map_tasks(
        lambda part: total(work(slices.order[block]) for block in blocks(part, p)),
        [slice(start, stop) for start, stop in pairwise(slices.edges.tolist())],
    )
    return (np.array(sums).T / slices.sizes(sample.weights)).T


def linear_residuals(sample: SampleMoments, y: np.ndarray) -> np.ndarray:
    """What least squares on X leaves of y, which is centred."""
    cross = sample.average(lambda rows: sample.weighted(y[rows], rows).dot(sample.centred(rows)))
    slopes = sample.whitener.dot(cross.dot(sample.whitener))
    residuals = y - project(sample.X, sample.mean, slopes[None])[:, 0]
    # Rounding is all that an exact line leaves, and it must not be searched for a shape.
    return residuals if residuals.dot(residuals) > 1e-22 * y.dot(y) else np.zeros(len(y))


def hessian_moment(sample: SampleMoments, target: np.ndarray) -> np.ndarray:
    """The mean of target · (X − mean)(X − mean)ᵀ, for a centred target of shape (n,)."""

    def moment(rows: slice) -> np.ndarray:
        block = sample.centred(rows)
        return (block.T * sample.weighted(target[rows], rows)) @ block

    moments = sample.average(moment)
    return (moments + moments.T) / 2


def centre_within(X: np.ndarray, groups: Slices, weights: np.ndarray | None) -> SampleMoments:
    """X less its group's mean. The sample's covariance is then the pooled one."""
    centre = X[0]  # Any row takes out an offset, which would cost the means their digits.
    means = slice_means(SampleMoments(X, centre, np.empty(0), weights), groups)
    return SampleMoments.of(X - centre - means[groups.labels()], weights)
