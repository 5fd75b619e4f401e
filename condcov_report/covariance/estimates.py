"""The two estimates of Σ and their standard errors, as functions of arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from ..data.moments import centred, scatter
from ..engine.variances import Clustered, Variance
from ..smoothing.kernels import Kernel
from ..smoothing.smoother import Smoothed, Smoother
from . import dependent


class Efficient(NamedTuple):
    matrix: np.ndarray  # (p, p)
    df: float  # the slices, less one, whose estimate of a zero Σ would vary as much


@dataclass
class _Sums:
    """Some rows' products of residuals, and their part of the smoother's trace."""

    squares: np.ndarray
    trace: float

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(self.squares + other.squares, self.trace + other.trace)


def estimate(
    method: str,
    X: np.ndarray,
    centre: np.ndarray,
    smoother: Smoother,
    variance: Variance | None = None,
) -> np.ndarray:
    """Σ̂ by the method "plugin" or "efficient"."""
    if method == "plugin":
        return plugin(X, centre, smoother)
    return efficient(X, centre, smoother, variance=variance).matrix


def plugin(X: np.ndarray, centre: np.ndarray, smoother: Smoother) -> np.ndarray:
    """R̂ᵀR̂/n, where row k of R̂ estimates E[X|Y_k] from the other rows."""
    return smoother.reduce(_gram, X, centre) / smoother.size


def efficient(
    X: np.ndarray,
    centre: np.ndarray,
    smoother: Smoother,
    covariance: np.ndarray | None = None,
    variance: Variance | None = None,
) -> Efficient:
    """Cov(X) less an unbiased estimate of E[Cov(X|Y)], from scaled leave-one-out residuals."""
    n = smoother.size
    sums = smoother.reduce(
        lambda block: _Sums(_gram(block), _trace(block)), X, centre, residual=True
    )
    if covariance is None:
        covariance = scatter(X, centre, smoother.weights) / (n - 1)
    matrix = covariance - sums.squares / n
    if isinstance(variance, Clustered):
        matrix -= dependent.cluster_bias(X, centre, smoother, variance, sums.trace - 1)
    return Efficient(matrix, _df(sums.trace, smoother))


def _gram(block: Smoothed) -> np.ndarray:
    values = block.values if block.counts is None else block.values * np.sqrt(block.counts)[:, None]
    return values.T.dot(values)


def for_errors(smoother: Smoother) -> Smoother:
    """The smoother whose residuals give the rows' influence.

    The efficient estimate undoes its smoother's flattening of the curves. Residuals from that same
    smoother would not, and would understate its variance. At half the width little is flattened.
    """
    return replace(smoother, half_width=smoother.half_width / 2) if smoother.linear else smoother


def error_residuals(X: np.ndarray, centre: np.ndarray, smoother: Smoother) -> np.ndarray:
    """(n, p) the residuals given Y that the rows' influence is made of."""
    return for_errors(smoother).apply(X, centre, residual=True).values


def sum_over_rows[Result](
    work: Callable[[np.ndarray, Smoothed], Result],
    X: np.ndarray,
    centre: np.ndarray,
    smoother: Smoother,
) -> Result:
    """The sum of `work(x, block)` over blocks of centred rows x and their residuals given Y."""
    return for_errors(smoother).reduce(
        lambda block: work(centred(X.take(block.rows, axis=0), centre), block),
        X,
        centre,
        residual=True,
    )


def std_errors(
    X: np.ndarray, centre: np.ndarray, smoother: Smoother, variance: Variance | None = None
) -> np.ndarray:
    """Each entry's standard error, from the rows' influence x_i x_j − e_i e_j."""
    if variance is not None and not variance.simple:
        return dependent.entry_errors(X, centre, error_residuals(X, centre, smoother), variance)

    def work(x: np.ndarray, block: Smoothed) -> np.ndarray:
        def gram(values: np.ndarray) -> np.ndarray:
            return values.T @ block.weighted(values)

        e = block.values
        return np.stack([gram(x) - gram(e), gram(x * x) - 2 * gram(x * e) + gram(e * e)])

    mean, mean_square = sum_over_rows(work, X, centre, smoother) / smoother.size
    return np.sqrt(np.maximum(mean_square - mean**2, 0.0) / (smoother.size - 1))


def fitted_means(
    X: np.ndarray, centre: np.ndarray, smoother: Smoother, rows: np.ndarray
) -> np.ndarray:
    """E[X|Y] at these rows' responses, with each row kept in: shape (len(rows), p)."""
    slots = np.full(len(X), -1)
    slots[rows] = np.arange(len(rows))
    means = X[rows]  # A row alone in its window is its own mean.

    def store(block: Smoothed) -> int:
        wanted = (slots[block.rows] >= 0) & (block.weight != 0)
        at, own = slots[block.rows[wanted]], block.own_weight[wanted, None]
        means[at] = centre + (block.values[wanted] + own * (means[at] - centre)) / (1 + own)
        return 0

    replace(smoother, floor=0.0).reduce(store, X, centre)
    return means


def share_inference(
    X: np.ndarray, centre: np.ndarray, sd: np.ndarray, smoother: Smoother, variance: Variance
) -> tuple[np.ndarray, np.ndarray]:
    """For each column's explained share of variance, its standard error and its p-value."""
    if not variance.simple:
        errors = dependent.share_errors(
            X, centre, sd, error_residuals(X, centre, smoother), variance
        )
        return errors, dependent.share_p_values(X, centre, sd, smoother, variance)
    n = smoother.size

    def squares(block: Smoothed) -> _Sums:
        values = block.values
        return _Sums(np.einsum("ij,ij->j", values, block.weighted(values)), _trace(block))

    def fourth_powers(x: np.ndarray, block: Smoothed) -> np.ndarray:
        xx, ee = (x / sd) ** 2, (block.values / sd) ** 2
        pairs = (xx, xx), (xx, ee), (ee, ee)
        return np.array([np.einsum("ij,ij->j", a, block.weighted(b)) for a, b in pairs])

    sums = smoother.reduce(squares, X, centre, residual=True)
    left = sums.squares / (n * sd**2)
    xxxx, xxee, eeee = sum_over_rows(fourth_powers, X, centre, smoother) / n
    # A row's influence on the share is (1 − share)x² − e².
    spread = (left * (left * xxxx - 2 * xxee) + eeee).clip(min=0.0) / (n - 1)
    df = min(_df(sums.trace, smoother), n - 2)
    # The F test of a regression with that many degrees of freedom, in terms of its 1 − R².
    unexplained = (left * (n - 1 - df) / (n - 1)).clip(max=1.0)
    return np.sqrt(spread), betainc((n - 1 - df) / 2, df / 2, unexplained)


def _trace(block: Smoothed) -> float:
    """These rows' part of tr(2S − SᵀS), for the smoother S that keeps each row in."""
    return np.add.reduce(block.trace) if block.counts is None else block.counts @ block.trace


def _df(trace: float, smoother: Smoother) -> float:
    ratio = 1.0 if smoother.grouped else _variance_ratio(smoother.kernel)
    return max(float(trace) * ratio - 1, 1.0)


@cache
def _variance_ratio(kernel: Kernel) -> float:
    """tr(B²)/tr(B) for B = 2S − SᵀS. It is 1 for a projection, such as slicing."""
    size = 1001
    weights = kernel((2 * np.arange(size) + 1) / size - 1) * 2 / size
    twiced = 2 * np.pad(weights, size // 2) - np.convolve(weights, weights)
    return float(twiced @ twiced / twiced[size - 1])
