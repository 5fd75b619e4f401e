"""Residuals of a quick, flexible regression, in which dependence between rows can be looked for.

A model's misfit looks like dependence wherever similar rows stand together. So these residuals come
from a fit that lets every predictor bend, and any given scores interact.
"""

from collections.abc import Iterator
from itertools import combinations, islice, product

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import lapack

from ..data import ModelData
from ..data.moments import column_means, squares
from ..smoothing.scales import rank_scale

_BENDS = 4  # Cosines of a predictor's rank: enough for a peak or a threshold.
_SCORE_BENDS = 8  # A direction's link may turn more often.
_MOST_BENT = 30
_MOST_LINES = 200
_ROWS_A_COLUMN = 5
_MOST_VALUES = 2**23  # In the fit's columns together.
_OUTERMOST = 0.01
_RIDGE = 1e-8  # Of each column's squares. Few distinct values make the cosines collinear.


def cosines(values: np.ndarray, count: int) -> np.ndarray:
    """(n, count) cos(πku) of the values' rank u, for k from 1."""
    return chebvander(np.cos(np.pi * rank_scale(np.ascontiguousarray(values))), count)[:, 1:]


def numeric_response(data: ModelData) -> np.ndarray:
    """(n,) the response; the indicator of its largest class; or its first column."""
    y = data.y.reshape(data.n, -1)[:, 0]
    if data.levels is None:
        return y
    return (y == np.bincount(y.astype(int)).argmax()).astype(float)


def unexplained(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What least squares on the columns and an intercept leaves of the values."""
    values, columns = values - values.mean(), columns - columns.mean(axis=0)
    if not columns.size:
        return values
    gram = columns.T @ columns
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal() + 1e-300
    return values - columns @ lapack.dposv(gram, columns.T @ values)[1]


def flexible_residuals(
    X: np.ndarray, y: np.ndarray, scores: np.ndarray | None = None
) -> np.ndarray:
    """(n,) centred residuals, the outermost drawn in so that none decides. Zeros for an exact fit.

    As many columns are fitted as the rows allow: curves in the `scores` and in the linear fit
    first, and then the predictors, from the most correlated with y.
    """
    room = min(len(y) // _ROWS_A_COLUMN, max(_MOST_VALUES // len(y), 2 * _SCORE_BENDS))
    columns = list(islice(_columns(X, y - y.mean(), scores), room))
    left = unexplained(y, np.array(columns).T)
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
    lines = X[:, strongest[:most]]
    leading = [] if scores is None else list(scores.T[:2])
    leading += [y - unexplained(y, lines)] if lines.size else []
    links = [cosines(score, _SCORE_BENDS).T for score in leading]
    for score, link in zip(leading, links, strict=True):
        yield from (score, *link)
    yield from lines.T
    for a, b in combinations(links, 2):
        yield from (one * other for one, other in product(a[:3], b[:3]))
    graded = ((lines != lines.min(axis=0)) & (lines != lines.max(axis=0))).any(axis=0)
    bends = [cosines(column, _BENDS).T for column in lines.T[graded][:_MOST_BENT]]
    # The slowest cosines of all the predictors come before the faster ones of any.
    yield from (bend[k] for k in range(_BENDS) for bend in bends)
