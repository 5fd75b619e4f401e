"""Forward screening, for more terms than local fits can bear."""

import numpy as np

from ..engine.irls import level_start, working_problem
from ..engine.terms.scales import fit_rank_scale
from .inputs import FREE, MAX_FITTED_COLUMNS, VARYING, Specification
from .problem import centred_columns, centres_and_sizes, term_whitener

_UNSCREENED_COLUMNS = 61  # Sixty and the intercept.
_ROWS_A_COLUMN = 5  # With more, all the terms can be fitted together.
_ORDERS = np.array([1, 3, 7])  # A term may enter as a constant, or with this many cosines.
_COLUMN_CHARGE = 3.0  # For each further column: about what the marginal likelihood would ask.
_FAR = 3.0  # Standard deviations. A square is capped there, so that no single row decides.
# Screening goes on until this many have entered that the score would refuse. Fewer suit a sparse
# truth, and more suit real tables, which have many weak effects.
_SPARE_TERMS = 6


def screen(spec: Specification) -> tuple[np.ndarray, bool]:
    """The terms to keep, and whether room ran out while terms that matter were still entering."""
    columns, n = spec.data.intercept + spec.data.p, spec.variance.size
    if columns <= min(n / _ROWS_A_COLUMN, _UNSCREENED_COLUMNS):
        return np.arange(len(spec.terms)), False
    kept, crowded = _forward(spec, *_standardised(spec))
    kept[0] |= spec.data.intercept or not kept.any()
    return np.flatnonzero(kept), crowded


def _standardised(spec: Specification) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns (columns, n), and the working response and weights of a fit with no predictor."""
    data, outcome, first = spec.data, spec.outcome, int(spec.data.intercept)
    given = spec.weights if spec.weighted else None
    weights, response = working_problem(outcome, spec.weights, level_start(outcome, spec.weights))
    weights = weights * (spec.variance.size / weights.sum())
    centre, sizes = centres_and_sizes(data.X, centred_columns(spec)[first:], given)
    Z = np.ones((first + data.p, data.n))
    np.subtract(data.X.T, centre[:, None], out=Z[first:])
    for term in spec.terms[first:]:
        Z[term] = term_whitener(data.X, term - first, centre, sizes, given).T @ Z[term]
    if spec.absorbed:
        Z[first:] = spec.absorbed.within(Z[first:].T, weights).T
        response = spec.absorbed.within(response, weights)
    response = response - np.average(response, weights=weights) * first
    return Z, response / (np.sqrt(np.average(response**2, weights=weights)) or 1.0), weights


def _forward(
    spec: Specification, X: np.ndarray, response: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Which terms enter by forward selection, and whether room ran out.

    At each step the term enters that best explains the residuals: as a constant, as a rough curve,
    or with its square. So it is found even if its effect averages zero, or is hidden by another's.
    """
    roots, n = np.sqrt(weights), spec.variance.size
    ranks = fit_rank_scale(spec.index, weights)(spec.index)
    waves = np.sqrt(2) * np.cos(np.pi * np.arange(_ORDERS[-1])[:, None] * ranks) * roots
    waves[0] = roots
    sizes = np.array([len(term) for term in spec.terms])
    columns, starts = np.concatenate(spec.terms), sizes.cumsum() - sizes
    room = min(max(n / 3, 2), MAX_FITTED_COLUMNS)

    residuals, fitted = response * roots, np.empty((0, len(roots)))
    unexplained = np.full(len(X), n)  # Each column's sum of squares beside those entered.
    entered = np.zeros(len(sizes), dtype=int)

    bendable = np.flatnonzero(spec.may_bend)
    squares = _squares(X[columns[starts[bendable]]], weights) * roots

    def enter(term: int, order: int) -> None:
        curve = X[spec.terms[term], None] * waves[entered[term] : order]
        entered[term] = order
        add(curve.reshape(-1, len(roots)))

    def add(new: np.ndarray) -> None:
        nonlocal residuals, fitted, unexplained
        new -= new @ fitted.T @ fitted
        strengths, axes = np.linalg.eigh(new @ new.T)
        kept = strengths > 1e-8 * n
        new = (axes[:, kept] / np.sqrt(strengths[kept])).T @ new
        residuals = residuals - new @ residuals @ new
        unexplained = unexplained - ((X @ (new * roots).T) ** 2).sum(axis=1)
        fitted = np.concatenate([fitted, new])

    required = spec.required
    for term, fixed in enumerate(spec.fixed):
        if spec.data.intercept and term == 0:
            enter(term, _ORDERS[-1] if n > 10 * _ORDERS[-1] else 1)
        elif required[term]:
            enter(term, _ORDERS[1] if fixed == VARYING else 1)

    if len(X) <= room:  # Many effects of one size are each weak alone, and clear only together.
        index = spec.index - np.average(spec.index, weights=weights)
        index = index / np.sqrt(np.average(index**2, weights=weights))
        statistics = _linear_statistics(np.vstack([X, index]) * roots, response * roots, n)
        clear = np.add.reduceat(statistics[columns], starts)
        clear = clear - _COLUMN_CHARGE * (sizes - 1) > spec.price
        for term in np.flatnonzero(clear & (spec.fixed == FREE) & (entered == 0)).tolist():
            enter(term, 1)

    spare, crowded = 0, False
    while True:
        noise = residuals @ residuals / max(n - len(fitted), 1.0) + 1e-10
        explained = (X @ (waves * residuals).T) ** 2 / noise
        explained[:, 0] /= unexplained.clip(1e-6 * n)
        explained[:, 1:] /= n
        gains = np.add.reduceat(explained.cumsum(axis=1)[columns][:, _ORDERS - 1], starts)
        added = sizes[:, None] * (_ORDERS - entered[:, None])
        gains -= _COLUMN_CHARGE * (added - 1)
        bends = np.zeros(len(sizes))
        bends[bendable] = (squares @ residuals) ** 2 / (n * noise) - _COLUMN_CHARGE
        gains[:, 0] += bends.clip(0)
        open_ = (added > 0) & (spec.fixed == FREE)[:, None]
        fits = (sizes @ (entered > 0) + sizes * (entered == 0) <= room)[:, None]
        fits = fits & (len(fitted) + added <= 0.75 * n)
        crowded |= bool((gains[open_ & ~fits & (entered == 0)[:, None]] > spec.price).any())
        if spare == _SPARE_TERMS or not (open_ & fits).any():
            return entered > 0, crowded
        # Near an exact fit every term gains the same, and rounding errors must not choose.
        best = np.where(open_ & fits, gains.round(6), -np.inf).argmax()
        term, order = divmod(int(best), len(_ORDERS))
        spare = 0 if gains[term, order] > spec.price else spare + 1
        enter(term, _ORDERS[order])
        if bends[term] > 0:
            add(squares[bendable == term])


def _linear_statistics(X: np.ndarray, y: np.ndarray, n: float) -> np.ndarray:
    """Each column's squared t statistic in the linear model on all of them. X is (columns, n)."""
    inverse = np.linalg.inv(X @ X.T + 1e-10 * n * np.eye(len(X)))
    slopes = inverse @ (X @ y)
    noise = np.sum((y - slopes @ X) ** 2) / (n - len(X)) + 1e-10
    return slopes**2 / (noise * inverse.diagonal())


def _squares(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each standardised column's square, less its line, and of unit size or zero."""
    share, squares = weights / weights.sum(), np.minimum(X * X, _FAR**2)
    squares -= (squares @ share)[:, None]
    squares -= ((squares * X) @ share)[:, None] * X
    sizes = np.sqrt(squares**2 @ share)[:, None]
    return squares / np.where(sizes > 1e-6, sizes, np.inf)
