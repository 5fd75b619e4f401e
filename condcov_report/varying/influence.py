"""The rows that move a fit most."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

if TYPE_CHECKING:
    from .fitting import Fit
    from .inputs import Specification

_LARGE_DISTANCE = 0.5  # Cook's, at which a row is customarily looked into.
_LARGE_SHARE = 0.2  # Of the residual sum of squares.


class Influence(NamedTuple):
    """Of each row, with the verdicts and bandwidths held. A repeated row counts once."""

    pearson: np.ndarray
    leverage: np.ndarray
    distances: np.ndarray  # Cook's
    noise: float
    df: float


def influence_of(spec: Specification, fit: Fit) -> Influence:
    selected, outcome, variance = fit.selected, spec.outcome, spec.variance
    repeats = 1.0 if variance.repeats is None else variance.repeats
    squares = outcome.family.pearson(outcome.y, selected.linear) * spec.weights / repeats
    parameters = float(selected.leverage.sum())
    leverage, df = selected.leverage / repeats, max(variance.size - parameters, 1.0)
    noise = float(np.sum(squares * repeats)) / df or 1.0
    moved = squares * leverage / (1 - leverage).clip(1e-6) ** 2
    pearson = np.sign(selected.residuals) * np.sqrt(squares)
    return Influence(pearson, leverage, moved / (max(parameters, 1.0) * noise), noise, df)


def influential_rows(spec: Specification, fit: Fit, count: int) -> pd.DataFrame:
    """The `count` rows of largest Cook's distance."""
    pearson, leverage, distances, noise, df = influence_of(spec, fit)
    top = np.argsort(-distances, kind="stable")[:count]
    pearson, leverage = pearson[top], leverage[top]
    # Against the noise of the other rows: an outlier would hide behind the noise that it adds.
    share = pearson**2 / (1 - leverage).clip(1e-6) / (df * noise)
    studentized = np.sign(pearson) * np.sqrt(share * max(df - 1, 1) / (1 - share).clip(1e-12))
    outlying = 2 * spec.data.n * stdtr(df, -np.abs(studentized)) < 0.01
    return pd.DataFrame(
        {
            "row": spec.data.rows[top] + 1,
            "index": spec.index[top],
            "residual": fit.selected.residuals[top],
            "studentized": studentized,
            "leverage": leverage,
            "cooks_distance": distances[top],
            "influential": (distances[top] > _LARGE_DISTANCE) | (outlying & (share > _LARGE_SHARE)),
        }
    )
