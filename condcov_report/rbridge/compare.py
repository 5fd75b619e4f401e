"""`compare_with_r`: a user's own fit, computed again in R."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..base import Estimator
from ..data.columns import as_frame
from ..errors import InputError
from ..registry import entry_of, load
from .comparison import NotComparableError, RCall, RCheck, run_comparisons
from .session import LiveR


def compare_with_r(model: Any, X: Any = None, y: Any = None) -> RCheck:
    """Compute a fit again in R, with np, dr or R's own regressions, and compare.

    Parameters
    ----------
    model : any estimator but `SparseSIR`. It is not changed. R has only relatives of
        `DirectionRegressor` and `DirectionClassifier`, so their gap is shown without a verdict.
    X, y : needed only if the model is not fitted yet. A fitted one is compared on its own rows,
        and other data are refused.

    Returns
    -------
    An `RCheck`, which `Report` takes. Without R, rpy2 or an R package, the rows that need it read
    "not run", and `problems` says what to install.
    """
    _comparer(model)
    if not hasattr(model, "data_"):
        if X is None:
            raise InputError(f"This {type(model).__name__} is not fitted. Fit it, or pass X and y.")
        model = clone(model).fit(X, y)
    elif X is not None:
        _require_own_rows(model, X, y)
    label = type(model).__name__
    try:
        return run_comparisons(((label, one) for one in comparisons_of(model)), LiveR())
    except NotComparableError as reason:
        raise InputError(f"This {label} cannot be compared with R: {reason}") from None


def _comparer(model: Any) -> Callable[[Any], Iterator[RCall]]:
    entry = entry_of(model)
    if entry is None or entry.r_comparison is None:
        raise InputError(
            f"np and dr compute nothing like a {type(model).__name__}, so it cannot be compared."
        )
    return load(entry.r_comparison)


def comparisons_of(model: Estimator) -> Iterator[RCall]:
    data = model.data_
    data.check_unchanged()
    # Values far from zero hold fewer digits of their spread, and neither side can make up for it.
    offsets = np.append(
        data.mean / np.where(data.sd > 0, data.sd, np.inf), data.y.mean(axis=0) / data.y.std(axis=0)
    )
    resolution = 50 * np.finfo(float).eps * np.abs(offsets).max()
    for one in _comparer(model)(model):
        if resolution > one.tolerance:
            note = "The tolerance is wider, as a column's large offset leaves it few digits."
            one = replace(one, tolerance=resolution, note=f"{one.note} {note}".strip())
        yield one


def _require_own_rows(model: Estimator, X: Any, y: Any) -> None:
    # A time series keeps its rows as they were before lagging.
    data = getattr(model.data_, "series", model.data_)
    table = as_frame(X) if isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas") else np.asarray(X)
    same = len(table) == data.n_given
    same = same and np.allclose(data.encode(table.take(data.rows, axis=0))[0], data.X, 1e-9, 0)
    if same and y is not None and data.formula is None and data.levels is None:
        given = np.asarray(y, dtype=float)
        same = len(given) == data.n_given and np.array_equal(
            given[data.rows].ravel(), data.y.ravel()
        )
    if not same:
        raise InputError(
            "These are not the data that the model was fitted to. Leave out X and y to check that "
            "fit, or pass a model that is not fitted yet."
        )
