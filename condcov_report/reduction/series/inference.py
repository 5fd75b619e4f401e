"""Standard errors and tests for inverse regression on rows in time order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import null_space
from scipy.special import chdtri

from ...covariance.estimates import for_errors
from ...data import ModelData
from ...data.moments import project
from ...engine.variances.cosines import Cosines
from ...smoothing.smoother import Smoother
from ...threads import blocks
from ..directions import Spectrum, inverse_mean_influence
from ..selection.hidden import HiddenDirections
from ..selection.term_tests import Innovations, TermTest
from .lagging import LaggedData
from .order import response_scores

_COLUMNS_AT_ONCE = 32  # Each batch of rows holds this many rows of a p × p matrix.
_MOST_SCORES = 12
_SHARE_SCORES = 6


def entry_errors(X: np.ndarray, centre: np.ndarray, smoother: Smoother) -> np.ndarray:
    """Each entry's standard error, from the long-run variance of x_i x_j − e_i e_j."""
    long_run, x = Cosines(len(X)), X - centre
    e = for_errors(smoother).apply(X, centre, residual=True).values
    parts = [
        long_run.variance(
            long_run.project_products(x[:, at], x) - long_run.project_products(e[:, at], e)
        )
        for at in (slice(j, j + _COLUMNS_AT_ONCE) for j in range(0, X.shape[1], _COLUMNS_AT_ONCE))
    ]
    return np.sqrt(np.vstack(parts) / (len(X) - 1))


def share_inference(data: ModelData, smoother: Smoother) -> tuple[np.ndarray, np.ndarray]:
    """The standard error of each column's explained share, and the p-value of having none."""
    long_run, x = Cosines(data.n), (data.X - data.mean) / data.sd
    left = (for_errors(smoother).apply(data.X, data.mean, residual=True).values / data.sd) ** 2
    influence = left - left.mean(axis=0) * x * x
    std_error = np.sqrt(long_run.variance(long_run.project(influence)) / (data.n - 1))
    scores = response_scores(data.y, _SHARE_SCORES, data.levels is not None)
    if data.levels is None:
        scores /= np.sqrt(np.arange(1, _SHARE_SCORES + 1))  # A smoother damps the faster ones too.
    products = long_run.project_products(x, scores)
    mean, df = np.array([long_run.reference(products[:, j]) for j in range(data.p)]).T
    statistic = np.sum((x.T @ scores) ** 2, axis=1) / data.n
    return std_error, long_run.p_value(statistic / np.maximum(mean, 1e-300), df)


def hidden_directions(found: HiddenDirections) -> HiddenDirections:
    """The search for independent rows, with each p-value weakened by its products' dependence."""
    order, long_run = np.argsort(found.rows), Cosines(len(found.rows))
    df, tried = found.data.p * (found.data.p + 1) / 2, []
    for one in found.tried:
        bend = found.scores(one) ** 2
        products = ((bend - bend.mean()) * one.residuals)[order, None]
        inflation = float(np.mean(long_run.project(products) ** 2) / max(products.var(), 1e-300))
        statistic = chdtri(df, max(one.p_value, 1e-300))
        p_value = float(long_run.p_value(statistic / df / max(inflation, 1.0), df))
        tried.append(replace(one, p_value=p_value))
        if not tried[-1].found:
            break
    return replace(found, tried=tried)


def loading_variances(
    data: ModelData, smoother: Smoother, spectrum: Spectrum, d: int
) -> np.ndarray:
    """The variances of d directions' raw and standardised loadings: (2, d, p)."""
    long_run = Cosines(data.n)
    e = for_errors(smoother).apply(data.X, data.mean, residual=True).values
    sums = np.zeros((long_run.batches, 2, d, data.p))
    for rows in blocks(slice(0, data.n), data.p):
        influence = inverse_mean_influence(spectrum, data.X[rows] - data.mean, e[rows])
        for j in range(d):
            long_run.add_rows(sums[:, :, j], rows, influence(j).swapaxes(0, 1))
    return long_run.variance(long_run.project_sums(sums)) / (data.n - data.p - 1)


def dimension_test(
    test: dict[str, np.ndarray], data: LaggedData, spectrum: Spectrum, df: float
) -> dict[str, np.ndarray]:
    """The χ² test for independent rows, rescaled by its terms' long-run variance.

    With d directions, the statistic sums the squared means of each later direction's score times
    each function of the response that the first d leave unexplained. For independent rows each
    product has variance 1. `inflation` is their mean long-run variance.
    """
    long_run, count = Cosines(data.n), int(np.clip(round(df), 1, _MOST_SCORES))
    scores = response_scores(data.y, count, data.levels is not None)
    spread, axes = np.linalg.eigh(scores.T @ scores / data.n)
    varies = spread > 1e-9 * spread[-1]
    scores = scores @ (axes[:, varies] / np.sqrt(spread[varies]))
    z = project(data.X, data.mean, spectrum.vectors.T)
    products, cross = long_run.project_products(z, scores), z.T @ scores / data.n
    tested = min(len(test["statistic"]), scores.shape[1])
    inflation, share = np.empty((2, tested))
    for d in range(tested):
        rest = products[:, d:] @ (null_space(cross[:d]) if d else np.eye(scores.shape[1]))
        mean, effective = long_run.reference(rest)
        inflation[d], share[d] = mean / rest[0].size, effective / rest[0].size
    statistic, nominal = test["statistic"][:tested], test["df"][:tested]
    # With no direction, the response is independent of its own past, if that is among the columns.
    # The products are then uncorrelated, and estimating their dependence would only cost power.
    plain = np.arange(tested) < any(term == data.response for term, _ in data.sources.values())
    inflation[plain] = share[plain] = 1.0
    effective_df = np.maximum(nominal * share, np.minimum(nominal, 1))
    ratio = statistic / (np.maximum(inflation, 1e-12) * nominal)
    return {
        "dimension": test["dimension"][:tested],
        "statistic": ratio * effective_df,
        "df": effective_df,
        "p_value": np.where(plain, test["p_value"][:tested], long_run.p_value(ratio, effective_df)),
        "inflation": inflation,
    }


class SerialTest(TermTest):
    """A `MeanTest` whose reference distribution comes from long-run variances."""

    def __init__(self, independent: Any) -> None:
        self.independent, self.sample = independent, independent.sample

    def normal_theory(self, model: Innovations) -> tuple[np.ndarray, np.ndarray]:
        return self.independent.normal_theory(model)

    def p_values(self, model: Innovations, names: Sequence[str]) -> dict[str, np.ndarray]:
        sample, cross = self.sample, self.independent.cross
        n, long_run = len(sample.X), Cosines(len(sample.X))
        fitted = project(sample.X, sample.mean, cross.T @ model.precision)
        residuals = self.independent.scores(slice(None)) - fitted
        n_columns = sum(map(len, model.terms.values()))
        bases = [model.basis[:, model.terms[name]].T for name in names]
        innovations = project(sample.X, sample.mean, np.vstack(bases))
        ends = np.cumsum([len(basis) for basis in bases])
        # With the residuals of the model without the term, each product has a second part.
        products = np.split(long_run.project_products(innovations, residuals), ends[:-1], axis=1)
        found = []
        for basis, own, first in zip(
            bases, np.hsplit(innovations, ends[:-1]), products, strict=True
        ):
            slopes = basis @ cross
            squares = long_run.project((own[:, :, None] * own[:, None, :]).reshape(n, -1))
            mean, df = long_run.reference(first + squares.reshape(-1, *[len(basis)] * 2) @ slopes)
            statistic = (n - n_columns + len(basis) - 1) * np.sum(slopes**2)
            found.append(long_run.p_value(statistic / max(mean, 1e-300), df))
        return {"p_value": np.array(found)}
