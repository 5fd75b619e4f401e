"""Checks of the response, of the tails, and of what inverse regression assumes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import orth
from scipy.special import fdtrc

from ..data import ModelData
from ..data.moments import project
from ..data.redundancy import probe
from ..engine.families import Outcome
from ..formatting import percent
from ..smoothing.scales import scaled_ranks
from ..threads import sum_blocks
from .checks import CAUTION, COLUMNS_CHECKED, FEW_ROWS, OK, ROWS_CHECKED, SKIPPED, Check, leading

_LEVEL = 0.005  # A report makes about ten checks, so about one in twenty has a false alarm.
_HEAVY_KURTOSIS = 30  # Ten times the normal's. Samples from t(5) seldom reach it.
_FLOOR_SHARE = 0.005  # Fewer rows at the density's floor hardly move the estimate.
_CURVED_SHARE = 0.1  # Of a predictor's variance. Many rows make harmless bends significant.
_EVENTS_A_COLUMN = 5  # Vittinghoff and McCulloch's (2007) lower end for a logistic model.


def ties(data: ModelData, grouped: bool) -> Check:
    """The value is the share of rows at the commonest response."""
    values, counts = np.unique(data.y, return_counts=True, axis=0 if data.y.ndim > 1 else None)
    share, others = counts.max() / data.n, data.n - int(counts.max())
    if len(values) == data.n:
        return Check("ties", OK, share, "No two responses are tied.")
    if share > 0.5 and others < FEW_ROWS <= data.n / 2 and data.weights is None:
        text = (
            f"{percent(share)} of the responses are equal, so the result rests on the other "
            f"{others} rows and its intervals may be too narrow."
        )
        action = "Use few predictors, or collect more rows with other responses."
        return Check("ties", CAUTION, share, text, action)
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
            f"of {name} (kurtosis {kurtosis:,.0f}), so standard errors are unreliable."
        )
        return Check(
            "tails", CAUTION, kurtosis, text, "Check these rows, or transform the variable."
        )
    text = (
        f"No tail is heavy enough for a caution: the heaviest are those of {name}, with "
        f"kurtosis {kurtosis:,.1f} against the normal's 3."
    )
    return Check("tails", OK, kurtosis, text)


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
    ranked = model.response_scale == "rank"
    action = "Widen the bandwidth." if ranked else "Use response_scale='rank'."
    action = "Merge the rare groups." if model.n_groups_ is not None else action
    text += ", which shrinks the estimate towards zero."
    return Check("density floor", CAUTION, count / n, text, action)


def linearity(model: Any) -> Check:
    """Whether E[X | the directions' scores] is linear. The value is the largest curved share."""
    data, d = model.data_, model.n_components_
    if not d:
        return Check("linearity", SKIPPED, np.nan, "No direction was kept, so none can be biased.")
    raw, scaled = model.spectrum_.loadings(d)
    rows = np.ascontiguousarray(probe(data.X, ROWS_CHECKED))
    columns = leading(np.abs(scaled).max(axis=0), COLUMNS_CHECKED, share=1e-12)
    x, scores = rows[:, columns] - rows[:, columns].mean(axis=0), project(rows, data.mean, raw)
    if len(x) < FEW_ROWS:
        return Check("linearity", SKIPPED, np.nan, "There are too few rows to check linearity.")
    # A bend along the first direction may have become the second, given which it is straight.
    found = [_curved_shares(x, scores[:, :k], min(k, 3)) for k in sorted({1, min(2, d), d})]
    gain, p_value = np.swapaxes(found, 0, 1)
    clear = (gain * (p_value * gain.size < _LEVEL)).max(axis=0)
    if clear.max() > _CURVED_SHARE:
        forward = "DirectionRegressor" if data.levels is None else "DirectionClassifier"
        text = (
            f"{data.columns[columns[clear.argmax()]]!r} bends along the directions, by "
            f"{percent(clear.max())} of its variance, which can tilt them or add one that is not "
            "there."
        )
        action = f"Rely on the directions of {forward}, which does not assume straight predictors."
        return Check("linearity", CAUTION, float(clear.max()), text, action)
    text = (
        "No predictor bends clearly along the directions by as much as "
        f"{percent(_CURVED_SHARE)} of its variance."
    )
    return Check("linearity", OK, float(gain.max()), text)


def _curved_shares(x: np.ndarray, scores: np.ndarray, bent: int) -> tuple[np.ndarray, np.ndarray]:
    """Each column's share of variance in curves of the first `bent` scores, and its p-value."""
    ranks = [2 * scaled_ranks(np.ascontiguousarray(score)) - 1 for score in scores.T[:bent]]
    curves = [legvander(rank, 3)[:, 1:] for rank in ranks]
    curves += [(a * b)[:, None] for i, a in enumerate(ranks) for b in ranks[:i]]
    lines = np.column_stack([np.ones(len(x)), scores / scores.std(axis=0).clip(1e-300)])
    bases = orth(lines), orth(np.hstack([lines, *curves]), rcond=1e-8)
    extra, left = max(bases[1].shape[1] - bases[0].shape[1], 1), max(len(x) - bases[1].shape[1], 1)
    total = np.maximum(np.sum(x * x, axis=0), 1e-300)
    linear, curved = (np.sum((basis.T @ x) ** 2, axis=0) / total for basis in bases)
    noise, added = np.maximum(1 - curved, 1e-12) / left, np.maximum(curved - linear, 0.0)
    return np.maximum(added - extra * noise, 0.0), fdtrc(extra, left, added / extra / noise)


def outcome_counts(outcome: Outcome, repeats: np.ndarray | None) -> np.ndarray:
    """The numbers of successes and of failures."""
    trials = np.ones(len(outcome.y)) if outcome.trials is None else outcome.trials
    trials = trials if repeats is None else trials * repeats
    return np.array([trials @ outcome.y, trials @ (1 - outcome.y)])


def events(counts: np.ndarray, n_columns: int, levels: list[str] | None = None) -> Check:
    """For classes of these sizes. The value is the rarest one's rows for each column fitted."""
    rarest, n_columns = float(counts.min()), max(n_columns, 1)
    which = f", {levels[counts.argmin()]!r}," if levels else ""
    text = (
        f"The rarest outcome{which} occurs {rarest:,.0f} time{'s' * (rarest != 1)}, for "
        f"{n_columns} coefficient{'s' * (n_columns > 1)}"
    )
    if rarest >= _EVENTS_A_COLUMN * n_columns:
        return Check("events", OK, rarest / n_columns, f"{text}.")
    text += ", so intervals and p-values are rough."
    action = "Use fewer predictors, or merge rare classes."
    return Check("events", CAUTION, rarest / n_columns, text, action)
