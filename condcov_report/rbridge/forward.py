"""`DirectionRegressor` and `DirectionClassifier` beside their nearest relatives in R.

Those are different estimators, so the gap is shown and gets no verdict.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import subspace_angles

from .comparison import NotComparableError, Quantity, RCall, subsample
from .session import Output
from .sliced import DIRECTIONS, most_rows

_INDEX_ROWS = 500  # npindexbw's time grows with the square of the rows, and is 4 s at this size.
_MOST_COLUMNS = 30


def comparisons(model: Any) -> Iterator[RCall]:
    whole, d = model.data_, model.n_components_
    used = np.flatnonzero(model.support_[whole.kept])
    if not d:
        raise NotComparableError("it found no direction.")
    if not d < len(used) <= _MOST_COLUMNS:
        raise NotComparableError(
            f"that takes more columns than directions and at most {_MOST_COLUMNS}, and it uses "
            f"{len(used)}."
        )
    classes = len(whole.levels or ())
    data, sampled = subsample(whole, most_rows(len(used)) if classes > 2 else _INDEX_ROWS)
    used = used[np.ptp(data.X[:, used], axis=0) > 0]
    x = data.X[:, used] - data.X[:, used].mean(axis=0)
    x /= x.std(axis=0)
    ours = (data.X - whole.mean) @ model.components_[:, whole.kept].T
    ours -= ours.mean(axis=0)
    count = min(d, classes - 1, DIRECTIONS) if classes > 2 else 1

    def sine(r: Output) -> float:
        return float(np.sin(subspace_angles(ours, x @ r["vectors"][:, :count]).max()))

    if classes > 2:
        package, routine, function, name = "dr", "dr_fit", "dr", "Forward against sliced directions"
        arguments = {"y": data.y, "method": "sir", "n_slices": classes, "n_tests": 0, "terms": 0}
        peer = "dr's SIR, since np fits no index to three or more classes,"
    else:
        package, routine, function, name = "np", "np_index", "npindex", "Direction against an index"
        y = data.y if data.y.ndim == 1 else data.y[:, 0] / data.y.sum(axis=1)
        binary = len(np.unique(y)) == 2
        method = "kleinspady" if binary else "ichimura"
        arguments = {"y": y == y.max() if binary else y, "method": method}
        peer = f"np's single index, by {'Klein and Spady' if binary else 'Ichimura'}'s method,"
    span = "ours" if d == count else f"the nearest combination of our {d}"
    notes = [
        f"The estimator of {peer} is a different one. The figure is the sine of the angle between "
        f"its scores and {span}, and is 0 if they are perfectly correlated.",
        f"R was given a random {data.n:,} of the {whole.n:,} rows." * bool(sampled),
        "R was given no weights." * (data.weights is not None or "sampling_weights" in data.roles),
        "R was given no offset." * ("offset" in data.roles),
    ]
    quantity, note = Quantity(name, function, sine, exact=False), " ".join(filter(None, notes))
    yield RCall(package, routine, {"x": x} | arguments, [quantity], data.n, note)
