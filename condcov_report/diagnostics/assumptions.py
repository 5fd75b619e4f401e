"""Checks of what the methods assume. Each gives a verdict and one plain sentence.

A caution needs an effect that is both large and clear: with many rows trifles are significant, and
with few, noise is large.
"""

from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import orth
from scipy.special import chdtrc, fdtrc, ndtr

from ..data import ModelData
from ..data.moments import project
from ..data.redundancy import probe
from ..engine.variances.cosines import Cosines
from ..smoothing.scales import rank_scale
from ..threads import sum_blocks
from .probes import leading

OK, CAUTION, SKIPPED = "ok", "caution", "skipped"

_LEVEL = 0.005
_MOST_ROWS = 5000  # Enough to see any effect large enough for a caution.
_MOST_COLUMNS = 50
_FEW_ROWS = 30
_HEAVY_KURTOSIS = 30
_FLOOR_SHARE = 0.005
_CURVED_SHARE = 0.1
_INFLATION = 1.5
_UNIT_ROOT = 14.1  # Dickey and Fuller's 5% point of n(1 − ρ), for a series with a mean.


class Check(NamedTuple):
    check: str
    verdict: str
    value: float  # the number that the verdict rests on
    sentence: str


def percent(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"


def ties(data: ModelData, grouped: bool) -> Check:
    """The value is the share of rows at the commonest response."""
    values, counts = np.unique(data.y, return_counts=True, axis=0 if data.y.ndim > 1 else None)
    share, others = counts.max() / data.n, data.n - int(counts.max())
    if len(values) == data.n:
        return Check("ties", OK, share, "No two responses are tied.")
    if share > 0.5 and others < _FEW_ROWS <= data.n / 2 and data.weights is None:
        text = (
            f"{percent(share)} of the responses are equal, so the result rests on the other "
            f"{others} rows and its intervals may be too narrow."
        )
        return Check("ties", CAUTION, share, text)
    if grouped:
        text = f"The response has {len(values)} values, which are compared as groups."
    else:
        text = (
            f"The response has {len(values):,} distinct values and the commonest holds "
            f"{percent(share)} of the rows; tied rows are treated alike."
        )
    return Check("ties", OK, share, text)


def tails(data: ModelData, residuals: np.ndarray | None = None) -> Check:
    """The value is the largest kurtosis, among columns of more than two values."""

    def fourth(rows: slice) -> np.ndarray:
        block = data.X[rows] - data.mean
        block *= block
        block *= block
        return (np.ones(len(block)) if data.weights is None else data.weights[rows]) @ block

    def candidates() -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
        if residuals is not None and residuals.std() > 1e-10 * data.y.std():
            yield "the residuals", residuals - residuals.mean(), None
        if not data.p:
            return
        heaviest = np.argsort(-sum_blocks(fourth, data.n, data.p) / data.sd**4, kind="stable")
        # A rare level's dummy has a huge kurtosis, but no tail.
        few = probe(data.X, 64)
        graded = ((few != few.min(axis=0)) & (few != few.max(axis=0))).any(axis=0)
        for j in heaviest[(graded | (np.arange(data.p) == heaviest[0]))[heaviest]][:3]:
            column = data.X[:, j] - data.mean[j]
            if graded[j] or ((column != column.min()) & (column != column.max())).any():
                yield repr(data.columns[j]), column, data.weights

    found = []
    for name, values, weights in candidates():
        squares = values * values
        powers = squares * squares * (1.0 if weights is None else weights)
        size = len(values) if weights is None else weights.sum()
        kurtosis = float(powers.sum() / size / np.average(squares, weights=weights) ** 2)
        share = float(np.partition(powers, -3)[-3:].sum() / powers.sum())
        heavy = kurtosis > np.clip(data.n / 3, 12, _HEAVY_KURTOSIS) and share > 0.5
        found.append((heavy, kurtosis, name, share, int(data.rows[powers.argmax()]) + 1))
    if not found:
        return Check("tails", OK, np.nan, "No predictor has a tail: each takes few values.")
    heavy, kurtosis, name, share, row = max(found)
    if heavy:
        text = (
            f"Three rows, led by data row {row:,}, make up {percent(share)} of the fourth moment "
            f"of {name} (kurtosis {kurtosis:,.0f}), so standard errors are unreliable: check these "
            "rows, or transform the variable."
        )
    else:
        text = (
            f"Fourth moments look finite: the heaviest tails are those of {name}, with kurtosis "
            f"{kurtosis:,.1f} against the normal's 3."
        )
    return Check("tails", CAUTION if heavy else OK, kurtosis, text)


def density_floor(model: Any) -> Check:
    """The value is the share of rows whose window is empty, or thinner than the floor."""
    smoother, n = model.smoother_, model.data_.n
    count = smoother.reduce(
        lambda block: np.count_nonzero(
            (block.weight == 0) | (block.weight < (smoother.floor or -np.inf))
        ),
        np.zeros((n, 1)),
        np.zeros(1),
    )
    state = "at the density floor" if smoother.floor else "alone in its window or group"
    if not count:
        return Check("density floor", OK, 0.0, f"No row is {state}.")
    text = f"{count:,} of {n:,} rows {'is' if count == 1 else 'are each'} {state}"
    if count < max(3, _FLOOR_SHARE * n):
        return Check("density floor", OK, count / n, f"Only {text}.")
    remedy = (
        "use response_scale='rank'" if model.response_scale != "rank" else "widen the bandwidth"
    )
    remedy = "merge the rare groups" if model.n_groups_ is not None else remedy
    text += f", which shrinks the estimate towards zero: {remedy}."
    return Check("density floor", CAUTION, count / n, text)


def linearity(model: Any) -> Check:
    """Whether E[X | the directions' scores] is linear. The value is the largest curved share."""
    data, d = model.data_, model.n_components_
    if not d:
        return Check("linearity", SKIPPED, np.nan, "No direction was kept, so none can be biased.")
    raw, scaled = model.spectrum_.loadings(d)
    rows = np.ascontiguousarray(probe(data.X, _MOST_ROWS))
    columns = leading(np.abs(scaled).max(axis=0), _MOST_COLUMNS, share=1e-12)
    x, scores = rows[:, columns] - rows[:, columns].mean(axis=0), project(rows, data.mean, raw)
    if len(x) < _FEW_ROWS:
        return Check("linearity", SKIPPED, np.nan, "There are too few rows to check linearity.")
    # A bend along the first direction may have become the second, given which it is straight.
    found = [_curved_shares(x, scores[:, :k], min(k, 3)) for k in sorted({1, min(2, d), d})]
    gain, p_value = np.swapaxes(found, 0, 1)
    clear = (gain * (p_value * gain.size < _LEVEL)).max(axis=0)
    if clear.max() > _CURVED_SHARE:
        remedy = "transformed predictors may be straighter"
        if len(np.unique(x[:, clear.argmax()])) == 2:
            remedy = "SIR(groups=...) finds directions within a factor's levels"
        text = (
            f"{data.columns[columns[clear.argmax()]]!r} bends along the directions, by "
            f"{percent(clear.max())} of its variance, which can tilt them or add one that is not "
            f"there: {remedy}."
        )
        return Check("linearity", CAUTION, float(clear.max()), text)
    text = (
        "No predictor bends clearly along the directions by as much as "
        f"{percent(_CURVED_SHARE)} of its variance."
    )
    return Check("linearity", OK, float(gain.max()), text)


def _curved_shares(x: np.ndarray, scores: np.ndarray, bent: int) -> tuple[np.ndarray, np.ndarray]:
    """Each column's share of variance in curves of the first `bent` scores, and its p-value."""
    ranks = [2 * rank_scale(np.ascontiguousarray(score)) - 1 for score in scores.T[:bent]]
    curves = [legvander(rank, 3)[:, 1:] for rank in ranks]
    curves += [(a * b)[:, None] for i, a in enumerate(ranks) for b in ranks[:i]]
    lines = np.column_stack([np.ones(len(x)), scores / scores.std(axis=0).clip(1e-300)])
    bases = orth(lines), orth(np.hstack([lines, *curves]), rcond=1e-8)
    extra, left = max(bases[1].shape[1] - bases[0].shape[1], 1), max(len(x) - bases[1].shape[1], 1)
    total = np.maximum(np.sum(x * x, axis=0), 1e-300)
    linear, curved = (np.sum((basis.T @ x) ** 2, axis=0) / total for basis in bases)
    noise, added = np.maximum(1 - curved, 1e-12) / left, np.maximum(curved - linear, 0.0)
    return np.maximum(added - extra * noise, 0.0), fdtrc(extra, left, added / extra / noise)


def sorted_by(data: ModelData, predictors: bool) -> str | None:
    """The response or, with `predictors`, a column by which the rows are sorted."""

    def monotone(values: np.ndarray) -> Any:
        steps = np.diff(values, axis=0)
        return (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)

    y = data.y.reshape(data.n, -1)[:, 0]
    # Groups may stand together in any order.
    together = data.levels is not None and np.count_nonzero(np.diff(y)) < len(data.levels)
    if together or monotone(y):
        return data.response
    suspects = np.flatnonzero(monotone(probe(data.X, 32))) if predictors else ()
    return next((data.columns[j] for j in suspects if monotone(data.X[:, j])), None)


def serial_dependence(data: ModelData, products: np.ndarray, key: str | None, remedy: str) -> Check:
    """The value is the long-run variance of the columns of `products`, over their variance."""
    name = "serial dependence"
    if key is not None:
        text = f"The rows are sorted by {key!r}, so their order cannot show dependence."
        return Check(name, SKIPPED, np.nan, text)
    products = products - np.ones(data.n) @ products / data.n
    gram = products.T @ products / data.n
    varies = gram.diagonal() > 1e-20
    if not varies.any():
        return Check(name, SKIPPED, np.nan, "The fit is exact, so no error can be dependent.")
    long_run, spread = Cosines(data.n), np.sqrt(gram.diagonal()[varies])
    inflation = float(np.mean((long_run.project(products)[:, varies] / spread) ** 2))
    correlation = gram[np.ix_(varies, varies)] / np.outer(spread, spread)
    distinct = len(spread) ** 2 / np.sum(correlation**2)
    df = long_run.df * distinct
    clear = inflation > _INFLATION and chdtrc(df, df * inflation) < _LEVEL
    if not clear:
        # A curve along time takes the slow waves out of its residuals, but neighbours stay alike.
        rho = np.einsum("ij,ij->j", products[1:], products[:-1])[varies] / (data.n * spread**2)
        near = float(np.mean((1 + rho) / (1 - rho)))
        if near > _INFLATION and ndtr(-rho.mean() * np.sqrt(data.n * distinct)) < _LEVEL / 5:
            clear, inflation = True, near
    if clear:
        text = (
            "Neighbouring rows are alike, and unless they were only sorted, standard errors should "
            f"be about {np.sqrt(inflation):.1f} times as large: {remedy}."
        )
        return Check(name, CAUTION, inflation, text)
    text = "In the order given, neighbouring rows show no dependence strong enough to matter."
    return Check(name, OK, inflation, text)


def stationarity(series: ModelData) -> Check:
    """For a fit that allows for dependence. The value is the largest autocorrelation at lag 1."""
    numeric = series.levels is None
    names = [series.response] * numeric + series.columns
    values = np.column_stack([series.y, series.X]) if numeric else series.X
    text = "Standard errors and tests allow for dependence"
    # A dummy that switches once, as for a new law, is no random walk.
    graded = ((values != values.min(axis=0)) & (values != values.max(axis=0))).any(axis=0)
    if not graded.any():
        return Check("serial dependence", OK, np.nan, f"{text}.")
    names, values = list(compress(names, graded)), (values - values.mean(axis=0))[:, graded]
    rho = np.sum(values[1:] * values[:-1], axis=0) / np.sum(values[:-1] ** 2, axis=0)
    j = int(rho.argmax())
    if series.n * (1 - rho[j]) < _UNIT_ROOT:
        text = (
            f"{names[j]!r} cannot be told from a trend or a random walk (autocorrelation "
            f"{rho[j]:.3f}), under which intervals and tests fail: model its changes instead."
        )
        return Check("serial dependence", CAUTION, float(rho[j]), text)
    text += f", and no series drifts: the most persistent, {names[j]!r}, has autocorrelation "
    text += f"{rho[j]:.2f}."
    return Check("serial dependence", OK, float(rho[j]), text)


def index_ties(index: np.ndarray, name: str) -> Check:
    """The value is the share of rows at the index's commonest value."""
    counts = np.unique(index, return_counts=True)[1]
    share = counts.max() / len(index)
    if len(counts) == len(index):
        return Check("ties", OK, share, f"No two values of {name!r} are tied.")
    text = f"{name!r} has {len(counts):,} distinct values"
    if len(counts) < 10:
        return Check("ties", OK, share, f"{text}, and the curves are known at these alone.")
    return Check("ties", OK, share, f"{text}, of which the commonest holds {percent(share)}.")


def index_gaps(index: np.ndarray, name: str) -> Check:
    """The value is the widest gap as a share of the index's range, the outer 5% of rows aside."""
    low, high = np.quantile(index, [0.05, 0.95])
    values = np.unique(index[(index >= low) & (index <= high)])
    if len(values) < 10:
        text = f"{name!r} has too few distinct values to have a density."
        return Check("index density", SKIPPED, np.nan, text)
    gaps = np.diff(values)
    at, share = int(gaps.argmax()), float(gaps.max() / gaps.sum())
    if share > max(0.25, 15 / len(values)):
        text = (
            f"No row has {name!r} between {values[at]:.4g} and {values[at + 1]:.4g}, so the curves "
            "there only join their two ends."
        )
        return Check("index density", CAUTION, share, text)
    text = f"{name!r} is well covered: its widest gap is {percent(share)} of its central range."
    return Check("index density", OK, share, text)


def local_variation(data: ModelData, columns: np.ndarray, index: np.ndarray, name: str) -> Check:
    """Whether each column with a curve varies in each quarter of the index's rows.

    The value is the least standard deviation in a quarter, over that in all rows.
    """
    X, index = probe(data.X, _MOST_ROWS)[:, columns], probe(index, _MOST_ROWS)
    quarter = (4 * rank_scale(np.ascontiguousarray(index))).astype(int)
    filled = np.flatnonzero(np.bincount(quarter) >= 10)
    if not len(columns) or not len(filled):
        text = "No predictor has a curve." if not len(columns) else "There are too few rows."
        return Check("local variation", SKIPPED, np.nan, text)
    ratios = np.array([X[quarter == k].std(axis=0) for k in filled]) / data.sd[columns]
    k, j = np.unravel_index(ratios.argmin(), ratios.shape)
    if ratios[k, j] < 0.05:
        there = index[quarter == filled[k]]
        text = (
            f"{data.columns[columns[j]]!r} hardly varies where {name!r} is between "
            f"{there.min():.4g} and {there.max():.4g}, so its curve there is borrowed from "
            "elsewhere."
        )
        return Check("local variation", CAUTION, float(ratios[k, j]), text)
    text = f"Each predictor with a curve varies in every quarter of the rows along {name!r}."
    return Check("local variation", OK, float(ratios[k, j]), text)
