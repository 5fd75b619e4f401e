"""Residuals of a quick, flexible regression, in which dependence between rows can be looked for.

A model's misfit looks like dependence wherever similar rows stand together. So these residuals come
from a fit that lets every predictor bend, and any given scores interact.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice, product

import numpy as np
from scipy.linalg import blas, lapack

from ..data import ModelData
from ..data.moments import column_means, squares
from ..smoothing.scales import scaled_ranks
from ..threads import sum_blocks

_BENDS = 4  # Cosines of a predictor's rank: enough for a peak or a threshold.
_SCORE_BENDS = 8  # A direction's link may turn more often.
_MOST_BENT = 30  # With the next, it keeps the check quicker than the fit that it checks.
_MOST_LINES = 200
_ROWS_A_COLUMN = 5  # With fewer, the fit would take up much of the dependence itself.
_MOST_VALUES = 2**23  # In the fit's columns together.
_OUTERMOST = 0.01  # Residuals are cut at this share, so that no outlier decides.
_RIDGE = 1e-8  # Of each column's squares. Few distinct values make the cosines collinear.


def cosines(values: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """cos(πku) of the values' rank u, for k from 1 to `count`, each made when it is asked for."""
    first = np.cos(np.pi * scaled_ranks(np.ascontiguousarray(values)))
    before, wave = 1.0, first
    for _ in range(count - 1):
        yield wave
        after = first * wave
        after *= 2
        after -= before
        before, wave = wave, after
    yield wave


def numeric_response(data: ModelData) -> np.ndarray:
    """(n,) the response; the indicator of its largest class; or its first column."""
    y = data.y.reshape(data.n, -1)[:, 0]
    if data.levels is None:
        return y
    return (y == np.bincount(y.astype(int)).argmax()).astype(float)


def unexplained(values: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """What least squares on the columns and an intercept leaves of the values."""
    values, columns = values - values.mean(), list(columns)
    if not columns:
        return values
    both = [*columns, values]
    means = np.array([[column.mean()] for column in both])

    def products(rows: slice) -> np.ndarray:
        block = np.array([column[rows] for column in both], dtype=float)
        block -= means
        return block @ block.T

    sums = sum_blocks(products, len(values), len(both) // 4)
    gram = sums[:-1, :-1]
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal() + 1e-300
    for slope, column in zip(lapack.dposv(gram, sums[-1, :-1])[1], columns, strict=True):
        values = blas.daxpy(column, values, a=-slope)
    return values - values.mean()


def flexible_residuals(
    X: np.ndarray, y: np.ndarray, scores: np.ndarray | None = None
) -> np.ndarray:
    """(n,) centred residuals, the outermost drawn in so that none decides. Zeros for an exact fit.

    As many columns are fitted as the rows allow: curves in the `scores` and in the linear fit
    first, and then the predictors, from the most correlated with y.
    """
    room = min(len(y) // _ROWS_A_COLUMN, max(_MOST_VALUES // len(y), 2 * _SCORE_BENDS))
    left = unexplained(y, islice(_columns(X, y - y.mean(), scores), room))
    if left.std() <= 1e-6 * y.std():
        return np.zeros(len(y))
    left = left.clip(*np.quantile(left, [_OUTERMOST, 1 - _OUTERMOST]))
    return left - left.mean()


def _columns(X: np.ndarray, y: np.ndarray, scores: np.ndarray | None) -> Iterator[np.ndarray]:
    mean = column_means(X)
    spread = np.sqrt(squares(X, mean))
    varies = np.flatnonzero(spread > 1e-12 * np.sqrt(len(X)) * np.abs(mean))
    strongest = varies[np.argsort(-np.abs(y @ X)[varies] / spread[varies], kind="stable")]
    most = min(_MOST_LINES, len(y) // _ROWS_A_COLUMN, max(_MOST_VALUES // len(y), 8))
    lines = np.ascontiguousarray(X.T[strongest[:most]])
    leading = [] if scores is None else list(scores.T[:2])
    leading += [y - unexplained(y, lines)] if lines.size else []
    links = [list(cosines(score, _SCORE_BENDS)) for score in leading]
    for score, link in zip(leading, links, strict=True):
        yield from (score, *link)
    yield from lines
    for a, b in combinations(links, 2):
        yield from (one * other for one, other in product(a[:3], b[:3]))
    graded = (x for x in lines if ((x != x.min()) & (x != x.max())).any())
    bends = [cosines(x, _BENDS) for x in islice(graded, _MOST_BENT)]
    # The slowest cosines of all the predictors come before the faster ones of any.
    yield from (next(bend) for _ in range(_BENDS) for bend in bends)
