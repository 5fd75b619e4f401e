"""The number of lags, by blocked forward cross-validation.

Each order is fitted to the past and scored on the next block of time. The fit is inverse
regression on a few scores of the response, and then a smooth surface over its leading directions.
The surface matters: the best *linear* forecast of a nonlinear series uses lags that it does not
have. For a forward regression, which also sees a symmetric link, the same is done once more with a
bend beside each column, and each order counts by the better of its two forecasts.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
from numpy.polynomial.chebyshev import chebvander
from scipy import linalg

from ...data import ModelData
from ...engine.variances.cosines import Cosines
from ...smoothing.scales import rank_cosines, scaled_ranks
from ...threads import map_tasks
from .lagging import Order, lag_series

BLOCKS, FIRST_BLOCKS = 10, 4  # The first blocks are only ever learnt from.
_SCORES = 4  # Smooth functions of the response to forecast: its level, spread and shape.
_DIRECTIONS = 3  # A polynomial surface over more would have too many terms.
_THREADED_ROWS = 5000  # With fewer, threads would only queue for the interpreter.
# A long series is compared on its latest rows alone, as many as make a design of this many values.
_MOST_VALUES, _LEAST_ROWS = 2**22, 20_000
_RIDGE = 1e-9  # A column may be constant in the early blocks.
_MOST_BENT = 30  # Columns, the most recent first. More would cost much time, and rarely decide.
_BEND_WIDTH = 2.0  # Standard deviations, beyond which a bend goes on almost straight.


def forecast_targets(y: np.ndarray, count: int, categorical: bool) -> np.ndarray:
    """Centred functions of y: its groups' indicators, or cos(πju) of its rank u up to `count`."""
    if categorical:
        scores = (y[:, None] == np.unique(y)).astype(float)
    else:
        scores = rank_cosines(scaled_ranks(y), count)
    return scores - scores.mean(axis=0)


def compare_orders(
    series: ModelData, carried: np.ndarray, rows: np.ndarray, orders: Sequence[Order], bent: bool
) -> pd.DataFrame:
    """Each order's error on the later of these rows, and which order to choose.

    `cv_error` is a share of the error without predictors, `excess` is over the best order's, and
    `std_error` is that of the excess. The fewest columns within one standard error are chosen.
    """
    widest = series.p + len(carried) * max(order.lags for order in orders)
    rows = rows[-max(_MOST_VALUES // max(widest, 1), _LEAST_ROWS) :]
    losses, widths = [], []
    for season, alike in groupby(orders, lambda order: order.season):
        lags = np.array([order.lags for order in alike])
        design = lag_series(series, carried, rows, Order(int(lags.max()), season)).usable()
        ends = design.kept.searchsorted(series.p + len(carried) * lags)
        # With the season's columns first, each order's columns are the leading ones.
        seasonal = design.p - ends.max()
        X = np.roll(design.X, seasonal, axis=1)
        y, categorical = design.y, design.levels is not None
        loss = _losses(X, y, (ends + seasonal).tolist(), categorical)
        if bent:
            X, sizes = _with_bends(X)
            other = _losses(X, y, sizes[ends + seasonal].tolist(), categorical)
            loss = np.where(other.mean(axis=0) < loss.mean(axis=0), other, loss)
        losses.append(loss)
        widths.extend(ends + seasonal)
    excess = np.hstack(losses)
    error = excess.mean(axis=0)
    excess -= excess[:, [error.argmin()]]
    long_run = Cosines(len(excess))
    spread = np.sqrt(long_run.variance(long_run.project(excess)) / len(excess))
    mean = excess.mean(axis=0)
    chosen = np.arange(len(orders)) == np.lexsort(np.array([error, widths, mean > spread]))[0]
    return pd.DataFrame(orders).assign(cv_error=error, excess=mean, std_error=spread, chosen=chosen)


def _with_bends(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X with a bend after each graded column, and how many columns its first 0, 1, … become."""
    graded = ((X.min(axis=0) != X) & (X.max(axis=0) != X)).any(axis=0)
    graded &= graded.cumsum() <= _MOST_BENT
    sizes = np.append(0, np.cumsum(1 + graded))
    wide, lines = np.repeat(X, 1 + graded, axis=1), X[:, graded]
    # A hyperbola is a parabola among most rows, and does not let a far one decide.
    standard = (lines - lines.mean(axis=0)) / lines.std(axis=0)
    wide[:, sizes[1:][graded] - 1] = np.hypot(_BEND_WIDTH, standard)
    return wide, sizes


def _losses(X: np.ndarray, y: np.ndarray, widths: Sequence[int], categorical: bool) -> np.ndarray:
    """Each later row's loss under the first so many columns: shape (later rows, widths)."""
    n = len(y)
    scores = forecast_targets(y, _SCORES, categorical)
    if not categorical:
        # So weighted, squared errors sum to nearly the ranked probability score of y's rank.
        scores /= np.arange(1, _SCORES + 1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    edges = (n * np.arange(FIRST_BLOCKS, BLOCKS + 1) // BLOCKS).tolist()
    grams = np.cumsum([X[a:b].T @ X[a:b] for a, b in pairwise([0, *edges[:-1]])], axis=0)

    def forecast(block: int) -> np.ndarray:
        start, stop = edges[block : block + 2]
        centre = X[:start].mean(axis=0)
        past = scores[:start] - scores[:start].mean(axis=0)
        covariance = grams[block] / start - np.outer(centre, centre) + _RIDGE * np.eye(len(centre))
        # The orders are nested, so one Cholesky factor whitens them all.
        root = np.linalg.cholesky(covariance)
        cross = linalg.solve_triangular(root, X[:start].T @ past / start, lower=True)
        leading = np.zeros((len(widths), _DIRECTIONS, len(centre)))
        for axes, width in zip(leading, widths, strict=True):
            found = np.linalg.svd(cross[:width], full_matrices=False)[0].T[:_DIRECTIONS]
            axes[: len(found), :width] = found
        # One product for all the orders reads X once.
        directions = linalg.solve_triangular(root.T, np.vstack(list(leading)).T).T
        indices = directions @ X[:stop].T
        indices -= (directions @ centre)[:, None]
        losses = np.empty((stop - start, len(widths)))
        for order, own in enumerate(np.split(indices, len(widths))):
            basis = _surface(own[: min(widths[order], scores.shape[1])], start)
            known = basis[:, :start]
            penalty = np.diag(np.sign(np.arange(len(basis))))
            fit = np.linalg.solve(known @ known.T + penalty, known @ scores[:start])
            errors = scores[start:stop] - basis[:, start:].T @ fit
            losses[:, order] = np.einsum("ij,ij->i", errors, errors)
        return losses

    blocks = range(len(grams))
    parts = map_tasks(forecast, blocks) if n > _THREADED_ROWS else list(map(forecast, blocks))
    return np.vstack(parts) / np.mean(np.sum(scores[edges[0] :] ** 2, axis=1))


def _surface(indices: np.ndarray, rows: int) -> np.ndarray:
    """Polynomials in bounded indices, one a row: richest in the first, richer with more rows."""
    bounded = 1 - 2 / (1 + np.exp(indices.clip(max=700.0)))  # tanh(x/2), in half of its time.
    if not len(bounded):
        return np.ones((1, indices.shape[1]))
    first, others = chebvander(bounded[0], 3 if rows < 200 else 5).T, bounded[1:]
    return np.vstack([first, others, others * first[1], others * first[2]])
