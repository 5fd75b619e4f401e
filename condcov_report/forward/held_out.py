"""The held-out error at each number of directions, beside the linear model's.

Each fold repeats the whole search, so nothing that was learnt from a row helps to predict it.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data import ModelData
from ..engine.families import Outcome
from ..engine.variances import Variance
from ..engine.variances.base import FOLDS
from ..multi_index.fitting import Fitted, every_stage
from ..multi_index.likelihoods import LocationScale, Multinomial
from ..multi_index.linear import linear_model
from ..multi_index.link import fit_link
from ..multi_index.sample import Prepared, prepare
from .settings import ForwardSettings
from .solution import scores_on
from .sparse import dense_or_sparse

_ENOUGH_HELD_OUT = 4000  # Rows, which give an error to about 1%. No further fold is then fitted.
_LEAST_TRAINING_ROWS = 6


def comparison(
    data: ModelData,
    outcome: Outcome | None,
    variance: Variance,
    settings: ForwardSettings,
    chosen: int,
    most: int,
) -> pd.DataFrame:
    """A row for each of 0 to `most` directions, and one for the linear model.

    `cv_error` is the root mean squared error, the mean deviance of counts, or the log loss of
    classes. `cv_r_squared` is the share of the loss without predictors that is explained, and
    `gain_std_error` is the standard error of its excess over the linear model's.
    """
    rows = np.arange(data.n)
    if data.n > FOLDS * _ENOUGH_HELD_OUT:
        rng = np.random.default_rng(settings.random_state)
        rows = variance.subsample(rng, FOLDS * _ENOUGH_HELD_OUT)
    losses, tested = [np.empty((most + 2, 0))], [rows[:0]]
    for train, test in variance.take(rows).folds(FOLDS, settings.random_state or 0)[::-1]:
        if sum(map(len, tested)) >= 0.9 * _ENOUGH_HELD_OUT:  # Folds are only about equally large.
            break
        train, test = rows[train], rows[test]
        if len(train) >= _LEAST_TRAINING_ROWS and np.ptp(data.y[train], axis=0).any():
            part = data.take(train), outcome and outcome.take(train), variance.take(train)
            eta = _predictors(*part, settings, most, data.X[test])
            losses.append(np.array([_losses(data, outcome, test, one) for one in eta]))
            tested.append(test)
    at = np.concatenate(tested)
    loss, seen = np.hstack(losses), variance.take(at)
    weights = np.ones(len(at)) if seen.weights is None else seen.weights
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = loss @ weights / weights.sum()
        excess = (loss - loss[-1] - (mean - mean[-1])[:, None]) * weights / weights.sum()
        spread = np.sqrt(seen.meat(excess.T).diagonal()) if len(at) else mean
        explained, spread = 1 - mean / mean[0], spread / mean[0]
    measure = "log loss" if outcome is None else _MEASURES.get(outcome.family.name, "deviance")
    counts = [*range(most + 1), None]
    return pd.DataFrame(
        {
            "model": [f"{d} direction{'s' * (d != 1)}" for d in counts[:-1]] + ["linear"],
            "n_components": pd.array(counts, dtype="Int64"),
            "measure": measure,
            "cv_error": {"rmse": np.sqrt(mean), "log loss": mean / 2}.get(measure, mean),
            "cv_r_squared": explained,
            "gain_std_error": spread,
            "n_held_out": len(at),
            "chosen": [d == chosen for d in counts],
        }
    )


_MEASURES = {"gaussian": "rmse", "binomial": "log loss"}


def _predictors(
    data: ModelData,
    outcome: Outcome | None,
    variance: Variance,
    settings: ForwardSettings,
    most: int,
    new: np.ndarray,
) -> list[np.ndarray]:
    """The new rows' linear predictors under 0 to `most` directions, and under the linear model."""
    dense = prepare(data, outcome, variance)
    prepared, columns = dense_or_sparse(dense, data, outcome, settings)
    found = []
    for stage in every_stage(prepared, min(most, prepared.search.problem.p), fixed=True):
        link = fit_link(Fitted(prepared, stage))
        found.append(link.eta(scores_on(link, new, columns)))
    found += found[-1:] * (most + 1 - len(found))
    return [*found, _linear(dense, new)]


def _linear(dense: Prepared, new: np.ndarray) -> np.ndarray:
    rows, scales = dense.rows, dense.search.response.scales
    if scales:
        rows = replace(rows, likelihood=LocationScale(scales[0](dense.y)))
    # Without a ridge, a logistic model is no fair rival: a class that it separates ruins it.
    shrunk = dense.wide or dense.class_shares is not None
    model = linear_model(rows, dense.scoring.ridge * shrunk)
    eta = model.eta(model.at(model.directions @ rows.components.of(new)))
    return scales[0].inverse(eta) if scales else eta


def _losses(
    data: ModelData, outcome: Outcome | None, rows: np.ndarray, eta: np.ndarray
) -> np.ndarray:
    """Each row's deviance."""
    if outcome is None:
        return Multinomial(data.y[rows].astype(np.intp), len(eta)).loss(eta)
    held = outcome.take(rows)
    loss = held.family.deviance(held.y, eta[0] if held.offset is None else eta[0] + held.offset)
    return loss if held.trials is None else loss * held.trials
