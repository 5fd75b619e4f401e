"""Tests that the response needs a term, and backward elimination by them.

A term is needless if its loadings are zero in every direction. That is tested by Wald's statistic
with the sandwich. Without a direction, the linear model's slopes are tested in their place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..engine.variances import Variance, wald_test
from .loadings import Loadings
from .scoring import Scoring
from .uncertainty import cautious_test

Terms = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class TermEstimates:
    """An (r, columns) estimate whose errors are `moves`ᵀ times errors with these covariances."""

    estimate: np.ndarray
    moves: np.ndarray  # (q, columns)
    robust: np.ndarray  # (rq, rq)
    model_based: np.ndarray
    variance: Variance
    loadings: Loadings | None = None  # whose moves are the leading ones here

    def covariances(self, columns: np.ndarray) -> np.ndarray:
        """(2, m, m) the robust and the model-based one of these columns, row after row."""
        r, moves = len(self.estimate), self.moves[:, columns]
        both = np.array([self.robust, self.model_based]).reshape(2, r, len(moves), r, len(moves))
        right = (both @ moves).reshape(2, r, len(moves), -1)
        return (moves.T @ right).reshape(2, r * len(columns), -1)

    def column_df(self) -> np.ndarray:
        """(columns,) the degrees of freedom of each column's least certain coefficient."""
        r, columns = self.estimate.shape
        if self.loadings is None or r * r * self.moves.size > 2**20:
            return np.full(columns, float(self.variance.df))
        slopes = np.kron(np.eye(r), self.moves[: len(self.loadings.moves)].T)
        return self.loadings.df_of(slopes).reshape(r, columns).min(axis=0)


def coefficients_of(loadings: Loadings) -> TermEstimates | None:
    """What the terms are tested by. None where the columns are too many to be told apart."""
    fitted, prepared = loadings.fitted, loadings.fitted.prepared
    components, d = fitted.rows.components, fitted.d
    if prepared.wide:  # Only a linear model without a ridge can be tested, if that.
        components = prepared.whole
        if not prepared.testable:
            return None
        problem = replace(prepared.rows, components=components).problem(slice(None))
        slopes = Scoring(problem, fitted.variance, prepared.scoring.targets, 0.0).slopes()
    elif fitted.stage.scoring is not None:
        slopes = fitted.stage.scoring.slopes()
    elif not d:
        slopes = fitted.slopes
    else:
        return _of_directions(loadings)
    axes = components.axes * components.sd
    return TermEstimates(slopes.estimate @ axes, axes, *slopes[1:], fitted.variance)


def _of_directions(loadings: Loadings) -> TermEstimates:
    fitted, errors = loadings.fitted, loadings.errors
    components, d = fitted.rows.components, fitted.d
    # A change within the span alters no fit, as the link takes it up. But the link's own slopes are
    # in doubt too. With that doubt added, a straight link gives the linear model's tests.
    q, information = len(loadings.moves), fitted.gradient_information
    within = np.linalg.inv(information + 1e-12 * (1 + information.trace()) * np.eye(d))
    covariances = np.zeros((2, d, q + d, d, q + d))
    covariances[:, :, q:, :, q:] = within[:, None, :, None] * np.eye(d)[:, None, :]
    for whole, part in zip(covariances, (errors.robust, errors.model_based), strict=True):
        whole[:, :q, :, :q] = part.reshape(d, q, d, q)

    moves = np.vstack([loadings.moves, fitted.axes]) * components.sd
    robust, model_based = covariances.reshape(2, d * (q + d), -1)
    estimate = fitted.axes * components.sd
    return TermEstimates(estimate, moves, robust, model_based, fitted.variance, loadings)


def term_tests(coefficients: TermEstimates | None, terms: Terms) -> pd.DataFrame:
    """A row for each term. `p_value_normal` takes the model of the noise at its word."""
    names = ["term", "n_columns", "statistic", "df", "p_value", "p_value_normal"]
    if coefficients is None:
        untested = [(name, len(columns), *[np.nan] * 4) for name, columns in terms.items()]
        return pd.DataFrame(untested, columns=names)
    rows, df = [], coefficients.column_df()
    for name, columns in terms.items():
        estimate = coefficients.estimate[:, columns].ravel()
        robust, model_based = coefficients.covariances(columns)
        test = cautious_test(
            estimate, robust, model_based, coefficients.variance, df[columns].mean()
        )
        normal = wald_test(estimate, model_based).p_value
        rows.append((name, len(columns), test.statistic, test.df, test.p_value, normal))
    return pd.DataFrame(rows, columns=names)


def eliminate(
    coefficients: TermEstimates | None, terms: Terms, threshold: float, keep: Sequence[str] = ()
) -> pd.DataFrame:
    """Drop the weakest term until each p-value is at most `threshold`: a row for each term.

    No step reads the rows. The other coefficients are conditioned on the dropped ones being zero,
    which is the refit of the linearised model.
    """
    if coefficients is None:
        return _table([(name, True, None, np.nan, np.nan) for name in terms])
    r, width = coefficients.estimate.shape
    estimate, df = coefficients.estimate.ravel().copy(), coefficients.column_df()
    both = coefficients.covariances(np.arange(width))
    left = {name: (width * np.arange(r)[:, None] + at).ravel() for name, at in terms.items()}

    def tested(name: str, step: int | None = None) -> tuple[str, bool, int | None, float, float]:
        at = left[name]
        robust, model_based = both[:, at[:, None], at]
        test = cautious_test(
            estimate[at], robust, model_based, coefficients.variance, df[terms[name]].mean()
        )
        return name, step is None, step, test.statistic, test.p_value

    rows: list[tuple] = []
    while free := [name for name in left if name not in keep]:
        step, rough = len(rows) + 1, _rough_p_values(estimate, both[0], [left[n] for n in free])
        weakest = tested(free[int(rough.argmax())], step)
        if weakest[-1] <= threshold:
            weakest = max((tested(name, step) for name in free), key=lambda row: row[-1])
        if weakest[-1] <= threshold:
            break
        rows.append(weakest)
        at = left.pop(weakest[0])
        slopes = both[1][:, at] @ np.linalg.pinv(both[1][at[:, None], at], hermitian=True)
        estimate -= slopes @ estimate[at]
        both -= slopes @ both[:, at]
        both -= both[:, :, at] @ slopes.T
    kept = sorted(map(tested, left), key=lambda row: (row[-1], -row[-2]))
    return _table(kept + rows[::-1])


def _table(rows: Sequence[tuple]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["term", "kept", "step", "statistic", "p_value"])
    return table.astype({"step": "Int64"})


def _rough_p_values(
    estimate: np.ndarray, covariance: np.ndarray, places: list[np.ndarray]
) -> np.ndarray:
    """Large-sample p-values of many terms at once, those of one size together."""
    sizes, p_values = np.array([len(at) for at in places]), np.empty(len(places))
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size)
        at = np.array([places[member] for member in members])
        inverses = np.linalg.pinv(covariance[at[:, :, None], at[:, None]], hermitian=True)
        statistics = np.einsum("ti,tij,tj->t", estimate[at], inverses, estimate[at])
        p_values[members] = chdtrc(size, statistics.clip(0))
    return p_values
