"""Residuals of a quick, flexible regression, in which dependence between rows can be looked for.

A model's misfit looks like dependence wherever similar rows stand together. So these residuals come
from a fit that lets every predictor bend, and any given scores interact.
"""

from itertools import combinations

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import lapack

from ..data import ModelData
from ..smoothing.scales import rank_scale

_BENDS = 4  # Cosines of a predictor's rank: enough for a peak or a threshold.
_SCORE_BENDS = 8  # A direction's link may turn more often.
_MOST_BENT = 30
_MOST_LINES = 200
_ROWS_A_COLUMN = 5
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
    """(n,) ranks of the residuals, about zero, so that no outlier decides. Zeros for an exact fit.

    As many columns are fitted as the rows allow: the `scores` first, then the predictors that are
    most correlated with y.
    """
    room, X = len(y) // _ROWS_A_COLUMN, X[:, np.ptp(X, axis=0) > 0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    X = X[:, np.argsort(-np.abs(y @ X), kind="stable")[:_MOST_LINES]]
    leading = [] if scores is None else list(scores.T[:3])
    links = [cosines(score, _SCORE_BENDS) for score in leading]
    pairs = [a[:, :3, None] * b[:, None, :3] for a, b in combinations(links, 2)]
    graded = ((X.min(axis=0) != X) & (X.max(axis=0) != X)).any(axis=0)
    bends = [cosines(column, _BENDS) for column in X.T[graded][:_MOST_BENT]]
    # The slowest cosines of all the predictors come before the faster ones of any.
    by_speed = [np.stack(bends, axis=2).reshape(len(y), -1)] if bends else []
    parts = [*leading, *links, X, *(pair.reshape(len(y), -1) for pair in pairs), *by_speed]
    left = unexplained(y, np.column_stack(parts)[:, :room])
    return rank_scale(left) - 0.5 if left.std() > 1e-6 * y.std() else np.zeros(len(y))
