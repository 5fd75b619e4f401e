"""`IRE` against dr."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import subspace_angles
from sklearn.base import clone

from .comparison import NotComparableError, Quantity, RCall, fit_quietly, relative, subsample
from .session import Output
from .sliced import numbered_terms, repeated_rows

_MOST_ROWS = 5000
_MOST_COLUMNS = 12  # dr then takes about a minute.
_MOST_DIRECTIONS = 3
_TOLERANCE = 1e-4  # In tests given d, dr stops at a relative gain of 1e-6, whatever it is asked.
_NOTE = (
    "Both sides search for a minimum, so the tolerance is wider. In tests given two directions or "
    "more dr stops short of it, so they are not compared."
)


def comparisons(model: Any) -> Iterator[RCall]:
    data, sampled = subsample(model.data_, _MOST_ROWS)
    data, repeated = repeated_rows(data, _MOST_ROWS)
    notes = [sampled, repeated, _NOTE]
    if data.p > _MOST_COLUMNS:
        data = data.without(dict.fromkeys(range(_MOST_COLUMNS, data.p), "R would take too long"))
        notes.append(f"Both sides were fitted to the first {_MOST_COLUMNS} columns.")
    fit = (
        model if data is model.data_ else fit_quietly(clone(model).set_params(n_components=0), data)
    )
    # dr fits one direction or more, and fewer than the most that there can be.
    most = min(fit.data_.p - 1, fit.n_slices_ - 2, _MOST_DIRECTIONS)
    if most < 1 or data.y.ndim > 1:
        raise NotComparableError("dr's IRE needs one response, two predictors and three slices.")
    d = int(np.clip(model.n_components_, 1, most))
    if fit.n_components_ != d:
        fit = fit_quietly(clone(model).set_params(n_components=d), data)
    if model.n_components_ != d:
        notes.append(f"Both sides were fitted with n_components={d}.")
    data = fit.data_
    terms = numbered_terms(data) * bool(fit.n_steps)
    if not fit.n_steps:
        notes.append("dr's tests of terms always take a step, so they are not compared.")
    tested = np.unique(terms[terms > 0]).astype(int) - 1

    def sine(r: Output) -> float:
        ours = fit.standardized_components_[:, data.kept].T
        return float(np.sin(subspace_angles(ours, r["vectors"]).max()))

    def dimension(r: Output) -> float:
        return _difference(fit.dimension_test_.head(d + 1), r["dimension"])

    def marginal(r: Output) -> float:
        return _difference(fit.predictor_tests().iloc[tested], r["terms"])

    def given(r: Output) -> float:
        return _difference(fit.predictor_tests(1).iloc[tested], r["given"])

    quantities = [
        Quantity("Directions", "dr.basis", sine),
        Quantity("Dimension test", "dr", dimension),
    ]
    if len(tested):
        quantities += [
            Quantity("Predictor tests", "dr.coordinate.test", marginal),
            Quantity("Predictor tests given one direction", "dr.coordinate.test", given),
        ]
    arguments = {"x": data.X, "y": data.y, "n_slices": fit.n_slices_asked_, "terms": terms}
    arguments |= {"d": d, "steps": fit.n_steps}
    note = " ".join(filter(None, notes))
    yield RCall("dr", "dr_ire", arguments, quantities, data.n, note, _TOLERANCE)


def _difference(ours: pd.DataFrame, theirs: np.ndarray) -> float:
    """Between two tables of tests. dr's holds the statistic, its degrees of freedom and p."""
    return max(
        relative(ours["statistic"], theirs[:, 0].clip(min=0), least=1),
        relative(ours["df"], theirs[:, 1]),
        relative(ours["p_value"], theirs[:, 2], least=1),
    )
