"""P-values for statistics that are distributed as weighted sums of χ²(1) variables.

The weights are the eigenvalues of some covariance W. Bentler and Xie (2000) match the sum's mean
and variance with a scaled χ², which takes only tr W and tr W².
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from ...multi_index.sample import evenly_spaced
from ...smoothing.scales import sort_values
from .sample import Sample

_EXACT_WORK = 1e9  # Multiplications that W itself may cost.
_PAIRED_ROWS = 512
_STRIP = 64  # Rows whose pairs stay in the cache.
_FIRST_STARTS = 8
_FIXED = 1e-10  # A statistic whose mean is below this cannot vary.


def mixture_p_value(statistic: ArrayLike, trace: ArrayLike, trace_square: ArrayLike) -> np.ndarray:
    """P(Σ wᵢχ²ᵢ > statistic) from Σ wᵢ and Σ wᵢ². A statistic that cannot vary gets 1."""
    varies = (np.asarray(trace) > _FIXED) & (np.asarray(trace_square) > 0)
    trace, trace_square = np.where(varies, trace, 1.0), np.where(varies, trace_square, 1.0)
    scale = trace_square / trace
    return np.where(varies, chdtrc(trace / scale, np.maximum(statistic, 0) / scale), 1.0)


def slice_variance_p_values(
    statistic: np.ndarray,
    r: np.ndarray,
    sizes: np.ndarray,
    trace: np.ndarray,
    trace_square: np.ndarray,
) -> dict[str, np.ndarray]:
    """P-values for SAVE's statistics, each on r directions, from their `FourthMoments`' traces.

    "normal" and "general" are the limits of Shao, Cook and Weisberg (2007). `p_value` corrects the
    general one for the slices' sizes. Uncorrected, it is too large for normal predictors and far
    too small for a factor, whose square hardly varies.
    """
    count, inverse = len(sizes), 1 / sizes
    first, second = float(inverse.sum()) / count, float(inverse @ inverse) / count
    half, pairs = (count - 1) / 2, r * (r + 1)
    limit, limit_square = half * trace, half / 2 * trace_square
    mean = half * ((1 - 2 * first + second) * trace + (first - second) * pairs + first * r)
    from_means = r * (r + 2) * (r + 3) * (count * second)
    scaled = limit_square * (mean / np.maximum(limit, _FIXED)) ** 2 * (limit > _FIXED)
    corrected, general = mixture_p_value(
        statistic, np.array([mean, limit]), np.array([np.maximum(scaled, from_means), limit_square])
    )
    normal = chdtrc(half * pairs, statistic)
    return {"p_value": corrected, "p_value_general": general, "p_value_normal": normal}


def corner_sums(matrix: np.ndarray) -> np.ndarray:
    """The sum of a square matrix's entries from each row and column on."""
    return matrix[::-1, ::-1].cumsum(axis=0).cumsum(axis=1).diagonal()[::-1]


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
    means : (q,) the diagonal of the mean of t · (zzᵀ − I), which must be diagonal; by default 0.

    W has q⁴/4 entries. Where they would be slow to compute, tr W² comes from the pairs among 512
    rows spread evenly by their distance from the centre. tr W is always exact.
    """

    def __init__(
        self,
        sample: Sample,
        basis: np.ndarray,
        target: np.ndarray | None = None,
        means: np.ndarray | None = None,
    ) -> None:
        self.sample, self.basis = sample, basis
        n, q = len(sample.X), basis.shape[1]
        self.target = np.ones(n) if target is None else target
        self.means = np.zeros(q) if means is None else means
        self._distance = np.empty(n)
        self._rows = max(n, int(sample.size))
        self._explicit = self._rows <= _explicit_rows(q)
        self._traces = np.empty(0)
        self._starts = [k * q - k * (k - 1) // 2 for k in range(q + 1)]  # of a triangle's rows

    def _extend_traces(self) -> None:
        """tr W for the next few starts, in one pass: few tests go beyond the first."""
        sample, q, first = self.sample, len(self.means), len(self._traces)
        starts = np.arange(first, min(q, max(_FIRST_STARTS, 4 * first)))
        trailing = np.greater_equal.outer(np.arange(q), starts).T * 1.0

        def moments(rows: slice) -> np.ndarray:
            squares = sample.centred(rows) @ self.basis
            squares *= squares
            radii, target = trailing @ squares.T, self.target[rows]
            if not first:
                self._distance[rows] = radii[0] * np.abs(target)
            # ‖zzᵀ − I‖² = (‖z‖² − 1)² + the number of directions − 1.
            mass = sample.weighted(target * target, rows)
            radii -= 1
            radii *= radii
            return radii @ mass + (q - starts - 1) * mass.sum()

        self._traces = np.append(self._traces, sample.average(moments) - trailing @ self.means**2)

    def traces(self, start: int) -> tuple[float, float]:
        """tr W and tr W² for the directions from `start` on."""
        if self._explicit:
            return self._corners[0][start], self._corners[1][start]
        while start >= len(self._traces):
            self._extend_traces()
        return float(self._traces[start]), self._trace_square_from_pairs(start)

    @cached_property
    def _corners(self) -> tuple[list[float], list[float]]:
        """The trace and the sum of squares of W for the directions from each one on."""
        covariance, starts = self._covariance(), self._starts[:-1]
        blocks = np.add.reduceat(np.add.reduceat(covariance * covariance, starts), starts, axis=1)
        return covariance.diagonal()[::-1].cumsum()[::-1][starts].tolist(), corner_sums(
            blocks
        ).tolist()

    def _covariance(self) -> np.ndarray:
        q, sample, starts = len(self.means), self.sample, self._starts
        diagonal = np.array(starts[:-1])

        def moments(rows: slice) -> np.ndarray:
            scores = self.basis.T @ sample.centred(rows).T
            # An entry off the diagonal stands on both sides of it, which a factor of √2 allows for.
            target = self.target[rows]
            scaled = scores * (np.sqrt(2) * target)
            products = np.empty((starts[-1], len(target)))
            for k in range(q - 1):
                np.multiply(scores[k + 1 :], scaled[k], out=products[starts[k] + 1 : starts[k + 1]])
            products[diagonal] = (scores * scores - 1) * target - self.means[:, None]
            return sample.gram(products.T, rows)

        # Half the width makes blocks twice as tall, which still fit the cache.
        return sample.average(moments, starts[-1] // 2)

    @cached_property
    def _spread_rows(self) -> np.ndarray:
        order = sort_values(self._distance)[0]
        return evenly_spaced(order, self.sample.weights, min(self._rows, _PAIRED_ROWS))

    def _trace_square_from_pairs(self, start: int) -> float:
        rows, means = self._spread_rows, self.means[start:]
        scores, target = self.sample.centred(rows) @ self.basis[:, start:], self.target[rows]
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
