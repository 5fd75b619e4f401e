"""The moments behind SIR, SAVE and pHd, streamed so that X is never copied.

Weights are frequencies, and every covariance has the divisor n, the total weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from ...data import ModelData
from ...data.moments import column_means, project, scatter
from ...errors import InputError
from ...smoothing.smoother import cell_means
from ...threads import blocks, map_tasks, sum_blocks, total
from .slicing import Slices

_SMALL = 2**15  # So few values are sorted into their slices all at once.


@dataclass(frozen=True, eq=False)
class Sample:
    """Predictors X of shape (n, p), with their mean and covariance."""

    X: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, X: np.ndarray, weights: np.ndarray | None = None) -> "Sample":
        mean, n = column_means(X, weights), len(X) if weights is None else weights.sum()
        return cls(X, mean, scatter(X, mean, weights) / n, weights)

    @classmethod
    def of_data(cls, data: ModelData) -> "Sample":
        n = data.total_weight
        return cls(data.X, data.mean, data.covariance * ((n - 1) / n), data.weights)

    @cached_property
    def size(self) -> float:
        return float(len(self.X) if self.weights is None else self.weights.sum())

    @cached_property
    def whitener(self) -> np.ndarray:
        """T such that (X − mean) T has the identity for its covariance."""
        root, failed = lapack.dpotrf(self.covariance)
        if failed:
            raise InputError("The predictors are collinear to within rounding. Leave some out.")
        return lapack.dtrtri(root)[0]

    def centred(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        if isinstance(rows, slice):
            return self.X[rows] - self.mean
        taken = self.X.take(rows, axis=0)
        taken -= self.mean
        return taken

    def weighted(self, values: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A value or a row of values for each of `rows`, times its weight."""
        return values if self.weights is None else (values.T * self.weights[rows]).T

    def gram(self, values: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        return values.T @ self.weighted(values, rows)

    def average(self, work: Callable[[slice], np.ndarray], width: int = 0) -> np.ndarray:
        """The sum of `work` over blocks of rows, over n. It may hold `width` values a row."""
        n, p = self.X.shape
        return sum_blocks(work, n, max(p, width)) / self.size


def slice_means(sample: Sample, slices: Slices) -> np.ndarray:
    """The mean of X − mean in each slice: shape (slices, p)."""
    if sample.weights is None:
        return cell_means(sample.X, sample.mean, *slices)
    weights = sample.weights
    return average_over_slices(lambda rows: weights[rows] @ sample.centred(rows), sample, slices)


def slice_covariances(sample: Sample, slices: Slices) -> np.ndarray:
    """The covariance of X in each slice: shape (slices, p, p)."""

    def bordered(rows: np.ndarray) -> np.ndarray:
        """The centred rows with a 1 after each, so that their Gram matrix holds their sums."""
        block = np.ones((len(rows), len(sample.mean) + 1))
        np.subtract(sample.X.take(rows, axis=0), sample.mean, out=block[:, :-1])
        return block if sample.weights is None else block * np.sqrt(sample.weights[rows, None])

    def gram(block: np.ndarray) -> np.ndarray:
        return block.T.dot(block)

    if sample.X.size > _SMALL:
        both = average_over_slices(lambda rows: gram(bordered(rows)), sample, slices)
    else:
        rows = bordered(slices.order)
        both = np.array([gram(rows[start:stop]) for start, stop in pairwise(slices.edges.tolist())])
        both /= both[:, -1:, -1:].copy()
    return both[:, :-1, :-1] - both[:, :-1, -1:] * both[:, -1:, :-1]


def average_over_slices(
    work: Callable[[np.ndarray], np.ndarray], sample: Sample, slices: Slices, width: int = 0
) -> np.ndarray:
    """`work` summed over each slice's rows, over its size. It may hold `width` values a row."""
    p = max(sample.X.shape[1], width)
    sums = map_tasks(
        lambda part: total(work(slices.order[block]) for block in blocks(part, p)),
        [slice(start, stop) for start, stop in pairwise(slices.edges.tolist())],
    )
    return (np.array(sums).T / slices.sizes(sample.weights)).T


def linear_residuals(sample: Sample, y: np.ndarray) -> np.ndarray:
    """What least squares on X leaves of y, which is centred."""
    cross = sample.average(lambda rows: sample.weighted(y[rows], rows) @ sample.centred(rows))
    slopes = sample.whitener @ (cross @ sample.whitener)
    residuals = y - project(sample.X, sample.mean, slopes[None])[:, 0]
    # Rounding is all that an exact line leaves, and it must not be searched for a shape.
    return residuals if residuals @ residuals > 1e-22 * (y @ y) else np.zeros(len(y))


def hessian_moment(sample: Sample, target: np.ndarray) -> np.ndarray:
    """The mean of target · (X − mean)(X − mean)ᵀ, for a centred target of shape (n,)."""

    def moment(rows: slice) -> np.ndarray:
        block = sample.centred(rows)
        return (block.T * sample.weighted(target[rows], rows)) @ block

    moments = sample.average(moment)
    return (moments + moments.T) / 2


def centre_within(X: np.ndarray, groups: Slices, weights: np.ndarray | None) -> Sample:
    """X less its group's mean. The sample's covariance is then the pooled one."""
    centre = X[0]  # Any row takes out an offset, which would cost the means their digits.
    means = slice_means(Sample(X, centre, np.empty(0), weights), groups)
    return Sample.of(X - centre - means[groups.labels()], weights)
