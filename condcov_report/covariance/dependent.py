"""Σ̂'s bias, standard errors and tests for rows that are no simple random sample.

The tests replace the smoother by a few functions of the response that span about the same curves.
Each statistic is then the squared length of a mean of products, whose covariance any `Variance`
gives.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..engine.variances import Clustered, Variance
from ..engine.variances.rows import group_sums
from ..engine.variances.wald import mixture_test
from ..smoothing.scales import mid_ranks, rank_cosines, run_edges
from ..smoothing.smoother import Smoother
from ..threads import sum_blocks

MOST_SCORES = 12  # Faster cosines of the response hold little of any smooth curve.
_SHARE_SCORES = 6  # Cosines of the rank in a predictor's test. More would dilute it.
_LEAST_SPREAD = 1e-4  # Of the largest. Many ties leave some combinations of the cosines flat.
_MOST_SUMS = 2**22  # Values of a variance's sums that are held at once.
_MOST_PRODUCTS = 300  # Products whose whole covariance is formed.


def smoother_scores(smoother: Smoother, count: int, damped: bool = False) -> np.ndarray:
    """(n, ≤ count) centred, uncorrelated functions of the response, in the order of X's rows.

    They span the cosines of its rank, or the largest groups' indicators. They have unit variance,
    unless the cosines are `damped` as a smoother damps the faster ones.
    """
    positions, n = smoother.positions, len(smoother.positions)
    counts = smoother.counts if len(smoother.counts) else None
    places = np.empty(n)
    if smoother.grouped and not smoother.linear:
        starts = run_edges(positions)[:-1]
        sizes = np.add.reduceat(np.ones(n) if counts is None else counts, starts)
        largest = positions[starts[np.argsort(-sizes, kind="stable")[:MOST_SCORES]]]
        places[smoother.order] = positions
        scores, damped = (places[:, None] == largest).astype(float), False
    else:
        places[smoother.order] = mid_ranks(positions, counts) / smoother.size
        scores = rank_cosines(places, count)
        scores /= np.sqrt(np.arange(1, count + 1)) if damped else 1.0
    weights = np.ones(n) if smoother.weights is None else smoother.weights
    scores -= weights @ scores / smoother.size
    spread, axes = np.linalg.eigh((scores.T * weights) @ scores / smoother.size)
    kept = spread > _LEAST_SPREAD * spread[-1]
    return scores @ (axes[:, kept] / (1.0 if damped else np.sqrt(spread[kept])))


def score_count(df: float) -> int:
    """The number of scores that stands in for a smoother with these degrees of freedom."""
    return int(np.clip(round(df), 1, MOST_SCORES))


def cluster_bias(
    X: np.ndarray, centre: np.ndarray, smoother: Smoother, variance: Clustered, df: float
) -> np.ndarray:
    """(p, p) what the efficient estimate gains from smoothing a row with its own cluster's rows.

    The estimate sums over pairs of different rows with similar responses. The residuals of a pair
    from one cluster agree without the response's help, so those pairs' terms are taken out.
    """
    e = smoother.apply(X, centre, residual=True).values
    scores = smoother_scores(smoother, score_count(df))
    weights = np.ones(len(X)) if variance.weights is None else variance.weights
    own = weights**2 if variance.repeats is None else weights**2 / variance.repeats.clip(min=1)
    pairs = -(e.T * (own * np.einsum("ij,ij->i", scores, scores))) @ e
    for score in scores.T:
        sums = group_sums(e, variance.codes, variance.n_units, weights * score)
        pairs += sums.T @ sums
    return (pairs + pairs.T) / (2 * smoother.size**2)


def widened(squares: np.ndarray, variance: Variance) -> np.ndarray:
    """Variances, widened so that a normal 95% interval is Student's."""
    return squares * (variance.critical_value() / ndtri(0.975)) ** 2


def mean_variances(values: Callable[[slice], np.ndarray], variance: Variance) -> np.ndarray:
    """The `widened` variance of each column's weighted mean, for values of mean zero."""
    weights = variance.weights
    sums = variance.sums(values if weights is None else lambda at: values(at) * weights[at, None])
    return widened(np.einsum("ij,ij->j", sums, sums), variance) / variance.size**2


def fitting_factor(
    X: np.ndarray, centre: np.ndarray, whitener: np.ndarray, variance: Variance
) -> float:
    """By how much fitting directions has shrunk the variance of a few clusters' sums.

    A predictor costs a cluster's degree of freedom as far as it varies between the clusters.
    """
    if not isinstance(variance, Clustered):
        return 1.0
    codes, weights = variance.codes, variance.weights
    sums = group_sums(lambda rows: X[rows] - centre, codes, variance.n_units, weights) @ whitener
    used = np.sum(sums**2 / np.bincount(codes, weights)[:, None]) / variance.size
    return float(variance.df / max(variance.df - used, 1.0))


def entry_errors(
    X: np.ndarray, centre: np.ndarray, e: np.ndarray, variance: Variance
) -> np.ndarray:
    """Each entry's standard error, from the variance of the mean of x_i x_j − e_i e_j."""
    p = X.shape[1]
    squares = np.zeros((p, p))

    def upper(part: slice) -> np.ndarray:
        rest = slice(part.start, p)
        sums = variance.product_sums(
            [
                (lambda at: X[at, part] - centre[part], lambda at: X[at, rest] - centre[rest]),
                (lambda at: -e[at, part], lambda at: e[at, rest]),
            ]
        )
        return np.einsum("ijk,ijk->jk", sums, sums)

    # A series holds four batches for each of its sums.
    for part in _parts(p, _MOST_SUMS // (4 * variance.n_sums * p)):
        squares[part, part.start :] = upper(part)
    return np.sqrt(widened(np.triu(squares) + np.triu(squares, 1).T, variance))


def share_errors(
    X: np.ndarray, centre: np.ndarray, sd: np.ndarray, e: np.ndarray, variance: Variance
) -> np.ndarray:
    """The standard error of each column's explained share. Its influence is (1 − share)x² − e²."""
    weights = np.ones(len(X)) if variance.weights is None else variance.weights
    left = np.einsum("i,ij,ij->j", weights, e, e) / (sd**2 * (variance.size - 1))

    def influence(rows: slice) -> np.ndarray:
        return (left * (X[rows] - centre) ** 2 - e[rows] ** 2) / sd**2

    return np.sqrt(mean_variances(influence, variance))


def share_p_values(
    X: np.ndarray, centre: np.ndarray, sd: np.ndarray, smoother: Smoother, variance: Variance
) -> np.ndarray:
    """For each column, the test that its mean does not move with the response."""
    scores = smoother_scores(smoother, _SHARE_SCORES, damped=True)
    weighted = scores if variance.weights is None else scores * variance.weights[:, None]

    def tests(part: slice) -> Iterator[float]:
        x = (X[:, part] - centre[part]) / sd[part]
        sums = variance.product_sums([(x.__getitem__, scores.__getitem__)]).swapaxes(0, 1)
        for mean, own in zip(x.T @ weighted / variance.size, sums, strict=True):
            yield squared_length_p_value(mean @ mean, own, variance)

    parts = _parts(X.shape[1], _MOST_SUMS // (len(X) * scores.shape[1]))
    return np.array([p_value for part in parts for p_value in tests(part)])


def squared_length_p_value(statistic: float, sums: np.ndarray, variance: Variance) -> float:
    """For the squared length of a mean whose error has these (m, k) sums."""
    trace, square = _traces(sums)
    return mixture_test(statistic, trace, square, sums.shape[1], variance.df).p_value


def rank_tests(
    X: np.ndarray,
    centre: np.ndarray,
    whitener: np.ndarray,
    scores: np.ndarray,
    variance: Variance,
    most: int,
) -> dict[str, np.ndarray]:
    """Robin and Smith's (2000) tests of the rank of Cov(X, scores), from 0 to below `most`.

    Each statistic sums the trailing squared singular values of that matrix, for whitened X.
    `inflation` is its mean under the hypothesis, over what independent rows would give.
    """
    n, (p, k) = variance.size, (X.shape[1], scores.shape[1])
    weighted = scores if variance.weights is None else scores * variance.weights[:, None]
    cross = sum_blocks(lambda rows: (X[rows] - centre).T @ weighted[rows], len(X), p) / n
    left, singular, right = np.linalg.svd(whitener.T @ cross)
    axes, turned = whitener @ left, scores @ right.T
    tested = min(most, p, k)
    traces, shared = np.zeros((tested, 2)), np.zeros(tested)

    def add(part: slice) -> None:
        def z(rows: Any) -> np.ndarray:
            return (X[rows] - centre) @ axes[:, part]

        sums = variance.product_sums([(z, turned.__getitem__)])
        flat = sums.reshape(len(sums), -1)
        gram = (flat.T @ flat).reshape(*sums.shape[1:], *sums.shape[1:])
        for d in range(min(tested, part.stop)):
            rest = slice(max(d - part.start, 0), None), slice(d, None)
            block = gram[rest + rest]
            traces[d] += np.einsum("ijij", block), np.vdot(block, block)
            shared[d] += np.einsum("ijij", block) ** 2

    for part in _parts(p, min(_MOST_PRODUCTS // k, _MOST_SUMS // (variance.n_sums * k))):
        add(part)
    # Products in different parts are taken as uncorrelated: only their estimate's noise is added.
    traces[:, 1] += (traces[:, 0] ** 2 - shared) / variance.df
    d = np.arange(tested)
    sizes, statistics = (p - d) * (k - d), (singular**2)[::-1].cumsum()[::-1]
    tests = [
        mixture_test(statistics[j], traces[j, 0], traces[j, 1], sizes[j], variance.df) for j in d
    ]
    statistic, df, _, p_value = np.reshape(tests, (-1, 4)).T
    columns = {"dimension": d, "statistic": statistic, "df": df, "p_value": p_value}
    spreads = np.average(turned**2, axis=0, weights=variance.weights)[::-1].cumsum()[::-1]
    return columns | {"inflation": n * traces[:, 0] / ((p - d) * spreads[d])}


def _traces(sums: np.ndarray) -> tuple[float, float]:
    gram = sums.T @ sums if len(sums) > sums.shape[1] else sums @ sums.T
    return float(gram.trace()), float(np.vdot(gram, gram))


def _parts(p: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(start, min(start + step, p)) for start in range(0, p, step)]
