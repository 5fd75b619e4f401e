"""P-values for statistics that are distributed as weighted sums of χ²(1) variables.

The weights are the eigenvalues of some covariance W. Bentler and Xie (2000) match the sum's mean
and variance with a scaled χ², which takes only tr W and tr W².
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from ...multi_index.sample import evenly_spaced
from ...smoothing.scales import sort_values
from ...threads import on_first_use
from .sample import SampleMoments

_EXACT_WORK = 1e9  # Multiplications that W itself may cost.
_PAIRED_ROWS = 512  # Their 130,000 pairs estimate the variance of the limit closely.
_STRIP = 64  # Rows whose pairs stay in the cache.
_FIRST_STARTS = 8
_FIXED = 1e-10  # A statistic whose mean is below this cannot vary.


def mixture_p_value(statistic: ArrayLike, trace: ArrayLike, trace_square: ArrayLike) -> np.ndarray:
    """P(Σ wᵢχ²ᵢ > statistic) from Σ wᵢ and Σ wᵢ². A statistic that cannot vary gets 1."""
    varies = np.greater(trace, _FIXED) & np.greater(trace_square, 0.0)
    # Where it cannot, the statistic is set to 0, which any χ² exceeds.
    rate = np.divide(trace, trace_square, out=np.zeros(varies.shape), where=varies)
    return chdtrc(np.where(varies, rate * trace, 1.0), np.maximum(statistic, 0.0) * rate)


def slice_variance_p_values(
    statistic: np.ndarray,
    directions: Sequence[int],
    sizes: np.ndarray,
    trace: np.ndarray,
    trace_square: np.ndarray,
) -> dict[str, np.ndarray]:
    """P-values for SAVE's statistics on so many directions, from their `FourthMoments`' traces.

    "normal" and "general" are the limits of Shao, Cook and Weisberg (2007). `p_value` corrects the
    general one for the slices' sizes. Uncorrected, it is too large for normal predictors and far
    too small for a factor, whose square hardly varies.
    """
    count, inverse = len(sizes), 1 / sizes
    first, second = float(np.add.reduce(inverse)) / count, float(inverse.dot(inverse)) / count
    half = (count - 1) / 2

    def moments(r: int, trace: float, trace_square: float) -> tuple[float, ...]:
        """Σ w of the corrected, the general and the normal limit, and then their Σ w²."""
        entries, limit, limit_square = r * (r + 1), half * trace, half / 2 * trace_square
        mean = half * ((1 - 2 * first + second) * trace + (first - second) * entries + first * r)
        scaled = limit_square * (mean / limit) ** 2 if limit > _FIXED else 0.0
        from_means = r * (r + 2) * (r + 3) * count * second
        return mean, limit, half * entries, max(scaled, from_means), limit_square, half * entries

    found = np.array(
        [*map(moments, directions, trace.tolist(), trace_square.tolist(), strict=False)]
    ).T
    p_values = mixture_p_value(statistic, found[:3], found[3:])
    return {"p_value": p_values[0], "p_value_general": p_values[1], "p_value_normal": p_values[2]}


def corner_sums(matrix: np.ndarray) -> np.ndarray:
    """The sum of a square matrix's entries from each row and column on."""
    return np.add.accumulate(np.add.accumulate(matrix[::-1, ::-1]), 1).diagonal()[::-1]


def pair_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Row i of `left` times row j of `right`, for each (i, j) of `pairs`: (q(q + 1)/2, columns)."""
    q, at = len(left), 0
    products = np.empty((q * (q + 1) // 2, left.shape[1]))
    for k in range(q):  # By diagonals, so that each product is of two contiguous arrays.
        np.multiply(left[: q - k], right[k:], products[at : at + q - k])
        at += q - k
    return products


def pairs(q: int) -> tuple[np.ndarray, np.ndarray]:
    """The entries (i, j) of a q × q matrix with i ≤ j, one diagonal after another."""
    offset, j = np.triu_indices(q)
    return j - offset, j


@lru_cache(maxsize=8)
def _corners(q: int) -> np.ndarray:
    """How often each of the `pairs` stands in a symmetric matrix from each row and column on."""
    i, j = pairs(q)
    return (i >= np.arange(q)[:, None]) * np.where(i == j, 1.0, 2.0)


def _explicit_rows(q: int) -> int:
    return int(_EXACT_WORK / (q * (q + 1) / 2) ** 2)


def most_exact_rows(q: int) -> int:
    """The most rows for which `FourthMoments` of q directions gives tr W² exactly."""
    return max(_explicit_rows(q), _PAIRED_ROWS)


class FourthMoments:
    """The covariance W of t · (zzᵀ − I), where z holds a row's trailing scores.

    Parameters
    ----------
    sample : the predictors.
    basis : (p, q) directions whose scores have the identity for their covariance.
    target : (n,) the values t; by default 1.
    means : (q,) the diagonal of the mean of t · (zzᵀ − I), which must be diagonal; 0 without t.

    W has q⁴/4 entries. Where they would be slow to compute, tr W² comes from the pairs among 512
    rows spread evenly by their distance from the centre. tr W is always exact.
    """

    def __init__(
        self,
        sample: SampleMoments,
        basis: np.ndarray,
        target: np.ndarray | None = None,
        means: np.ndarray | None = None,
    ) -> None:
        self.sample, self.basis, self.target = sample, basis, target
        n, q = len(sample.X), basis.shape[1]
        self.means = np.zeros(q) if means is None else means
        self._distance = np.empty(n)
        self._rows = max(n, int(sample.size))
        self._explicit = self._rows <= _explicit_rows(q)
        self._traces = np.empty(0)

    def _target_at(self, rows: slice | np.ndarray, count: int) -> np.ndarray:
        return np.ones(count) if self.target is None else self.target[rows]

    def _extend_traces(self) -> None:
        """tr W for the next few starts, in one pass: few tests go beyond the first."""
        sample, q, first = self.sample, len(self.means), len(self._traces)
        starts = np.arange(first, min(q, max(_FIRST_STARTS, 4 * first)))
        trailing = np.greater_equal.outer(np.arange(q), starts).T * 1.0

        def moments(rows: slice) -> np.ndarray:
            squares = sample.centred(rows) @ self.basis
            squares *= squares
            radii, target = trailing @ squares.T, self._target_at(rows, len(squares))
            if not first:
                self._distance[rows] = radii[0] * np.abs(target)
            # ‖zzᵀ − I‖² = (‖z‖² − 1)² + the number of directions − 1.
            mass = sample.weighted(target * target, rows)
            radii -= 1
            radii *= radii
            return radii @ mass + (q - starts - 1) * mass.sum()

        self._traces = np.append(self._traces, sample.average(moments) - trailing @ self.means**2)

    def traces(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """tr W and tr W² for the directions from each of the increasing `starts` on."""
        if self._explicit:
            covariance, counts = self._covariance, _corners(len(self.means)).take(starts, 0)
            squares = np.vecdot(counts.dot(covariance * covariance), counts)
            return counts.dot(covariance.diagonal()), squares
        while starts[-1] >= len(self._traces):
            self._extend_traces()
        return self._traces[starts], np.array([*map(self._trace_square_from_pairs, starts)])

    @on_first_use
    def _covariance(self) -> np.ndarray:
        """Of the entries of t · (zzᵀ − I), in the order of `pairs`."""
        q, sample = len(self.means), self.sample

        def moments(rows: slice) -> np.ndarray:
            scores = self.basis.T.dot(sample.centred(rows).T)
            target = 1.0 if self.target is None else self.target[rows]
            products = pair_products(scores, scores if self.target is None else scores * target)
            products[:q] -= target
            return sample.gram(products, rows)

        # Half the width makes blocks twice as tall, which still fit the cache.
        covariance = sample.average(moments, q * (q + 1) // 4)
        if self.target is not None:
            covariance[:q, :q] -= self.means[:, None] * self.means
        return covariance

    @on_first_use
    def _spread_rows(self) -> np.ndarray:
        order = sort_values(self._distance)[0]
        return evenly_spaced(order, self.sample.weights, min(self._rows, _PAIRED_ROWS))

    def _trace_square_from_pairs(self, start: int) -> float:
        rows, means = self._spread_rows, self.means[start:]
        scores = self.sample.centred(rows) @ self.basis[:, start:]
        target = self._target_at(rows, len(rows))
        squares = scores * scores
        radii = squares.sum(axis=1) - len(means) / 2
        shared = target * ((squares - 1) @ means) - means @ means / 2
        m, n, ones = len(rows), self.sample.size, np.ones(len(rows))
        left = np.column_stack([target * radii, target, shared, ones])
        right = np.column_stack([target, target * radii, ones, shared])
        scores *= np.sqrt(np.abs(target))[:, None]
        signs, own, pairs = np.sign(target), 0.0, 0.0
        for at in range(0, m, _STRIP):
            # The inner products of a strip of rows' centred t · (zzᵀ − I) with those from it on.
            strip = slice(at, at + _STRIP)
            inner = scores[strip] @ scores[at:].T
            inner *= inner
            inner *= signs[at:]
            inner -= (left[strip] * signs[strip, None]) @ right[at:].T
            square = inner[:, :_STRIP]
            own += square.diagonal() @ square.diagonal()
            pairs += 2 * np.vdot(inner, inner) - np.vdot(square, square)
        return float(own / m / n + (pairs - own) / (m * (m - 1)) * (1 - 1 / n))
