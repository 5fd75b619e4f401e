"""`SIR`, `SAVE` and `PHD` against dr."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.base import clone

from ..data import ModelData
from ..reduction.classical.phd import PHD
from ..reduction.classical.save import SAVE
from ..reduction.moments.chi_square import most_exact_rows
from ..reduction.moments.slicing import default_slice_count
from .comparison import (
    Quantity,
    RCall,
    direction_difference,
    fit_quietly,
    relative,
    subsample,
)
from .session import Output

MOST_ROWS = 50_000
_MOST_WORK = 250_000_000  # np², to which dr's time is in proportion.
_MOST_TESTED_COLUMNS = 30  # dr's general tests decompose a p² × p² matrix.
_MOST_TESTED_TERMS = 12
DIRECTIONS = 4  # As in reference.R.
_UNWEIGHTED = "Both sides were fitted without the weights."
_MENDED = (
    "With more than p + 1 slices dr.coordinate.test's p-values are too small, so dr.pvalue was "
    "given all the weights."
)

_TESTS = {
    "dimension": "Dimension test",
    "terms": "Predictor tests",
    "given": "Predictor tests given d",
}

# Where each of our columns stands in dr's tables.
_DIMENSION = {
    "sir": {"df": 1, "p_value": 2},
    "save": {"df": 1, "p_value_normal": 2, "p_value_general": 3},
    "phdres": {"df": 1, "p_value_normal": 2, "p_value": 4},
    "phdy": {"df": 1, "p_value_normal": 2},
}
_TERMS = {"sir": {"p_value_normal": 1}, "save": {"p_value_normal": 2, "p_value_general": 3}}


def comparisons(model: Any) -> Iterator[RCall]:
    method = _method(model)
    tested = method == "sir" or model.data_.p <= _MOST_TESTED_COLUMNS
    most = most_rows(model.data_.p)
    if method != "sir" and tested:
        most = min(most, most_exact_rows(model.data_.p))
    data, note = subsample(model.data_, most)
    data, repeated = repeated_rows(data, most)
    fit = model
    if note or repeated == _UNWEIGHTED:
        fit = fit_quietly(clone(model).set_params(n_components="auto"), data)
        data = fit.data_
    notes = [note, repeated, "" if tested else "dr's tests would take minutes, and were left out."]
    one = _partial(fit, data) if "groups" in data.roles else _whole(fit, data, method, tested)
    yield replace(one, note=" ".join(filter(None, [*notes, one.note])))


def most_rows(p: int) -> int:
    return max(min(MOST_ROWS, _MOST_WORK // p**2), 4 * p)


def _method(model: Any) -> str:
    if isinstance(model, PHD):
        return "phdres" if model.target == "residuals" else "phdy"
    return "save" if isinstance(model, SAVE) else "sir"


def repeated_rows(data: ModelData, most: int) -> tuple[ModelData, str]:
    """Rows in place of weights: dr's weighted fits change when a predictor is shifted."""
    if data.weights is None:
        return data, ""
    if not (data.weights % 1).any() and data.total_weight <= most:
        rows = np.repeat(np.arange(data.n), data.weights.astype(int))
        return replace(
            data.take(rows), weights=None
        ), "R was given each row as often as its weight."
    return replace(data, weights=None), _UNWEIGHTED


def numbered_terms(data: ModelData) -> np.ndarray:
    """Each column's term, counted from 1, or 0 if it is not tested, as a lone term is not."""
    terms = np.zeros(data.p)
    for number, columns in enumerate(list(data.terms.values())[:_MOST_TESTED_TERMS], start=1):
        terms[columns] = number * (len(data.terms) > 1)
    return terms


def spectrum_quantities(fit: Any, r_function: str) -> list[Quantity]:
    """The eigenvalues, and each leading direction; if none was kept, the first candidate."""
    data, d = fit.data_, min(fit.n_components_, DIRECTIONS)

    def directions(r: Output) -> float:
        ours = fit.components_[:d, data.kept] if d else fit.spectrum_.vectors.T[:1]
        return direction_difference(ours * fit.spectrum_.sd, r["vectors"].T[: len(ours)])

    return [
        Quantity("Eigenvalues", r_function, lambda r: relative(fit.eigenvalues_, r["values"])),
        Quantity("Directions", r_function, directions),
    ]


def _slice_quantities(fit: Any, r_function: str) -> list[Quantity]:
    data = fit.data_

    def covariance(r: Output) -> float:
        ours = fit.covariance_[np.ix_(data.kept, data.kept)]
        return relative(ours, r["covariance"], np.outer(data.sd, data.sd))

    sizes = Quantity(
        "Slices", "dr.slices", lambda r: relative(np.sort(fit.slice_sizes_), r["sizes"])
    )
    return (
        [sizes]
        if isinstance(fit, SAVE)
        else [sizes, Quantity("Sliced estimate", r_function, covariance)]
    )


def _whole(fit: Any, data: ModelData, method: str, tested: bool) -> RCall:
    sliced = method in _TERMS
    dimension = fit.dimension_test_.head(DIRECTIONS * tested)
    terms, note = numbered_terms(data) * (sliced and tested), ""
    quantities = (_slice_quantities(fit, "dr") if sliced else []) + spectrum_quantities(fit, "dr")
    if tested:
        quantities += _test_quantities(
            "dimension", "dr.test", lambda: dimension, _DIMENSION[method]
        )
    if terms.any():

        def table() -> Any:
            return fit.predictor_tests().head(_MOST_TESTED_TERMS)

        quantities += _test_quantities("terms", "dr.coordinate.test", table, _TERMS[method])
        if method == "sir" and fit.n_slices_ > data.p + 1:
            quantities[-1], note = quantities[-1]._replace(r_function="dr.pvalue"), _MENDED
    given = 0
    if method == "sir" and terms.any():
        room = data.p - max(map(len, data.terms.values()))
        given = min(max(fit.n_components_, 1), room, DIRECTIONS)
        quantities += _test_quantities(
            "given",
            "dr.coordinate.test",
            lambda: fit.predictor_tests(given).head(_MOST_TESTED_TERMS),
            {"p_value": 1},
        )
    arguments = {
        "x": data.X,
        "y": data.y,
        "method": method,
        "n_slices": fit.n_slices_asked_ if sliced else 2,
        "n_tests": len(dimension),
        "terms": terms,
        "given": given,
    }
    return RCall("dr", "dr_fit", arguments, quantities, data.n, note)


def _test_quantities(
    key: str, r_function: str, table: Any, places: dict[str, int]
) -> list[Quantity]:
    def statistics(r: Output) -> float:
        return relative(table()["statistic"], r[key][:, 0])

    def p_values(r: Output) -> float:
        ours = table()
        return max(relative(ours[name], r[key][:, at], least=1) for name, at in places.items())

    name = _TESTS[key]
    return [
        Quantity(f"{name}: statistics", r_function, statistics),
        Quantity(f"{name}: p-values", r_function, p_values),
    ]


def _partial(fit: Any, data: ModelData) -> RCall:
    groups = data.roles["groups"].factorize()[0]
    arguments = {"x": data.X, "y": data.y, "groups": groups, "n_slices": fit.n_slices_asked_}
    quantities = _slice_quantities(fit, "dr.slices") + spectrum_quantities(fit, "dr.slices")
    note = "dr's partial SIR does not weight the groups by their sizes, so R used only its slices."
    return RCall("dr", "dr_partial", arguments, quantities, data.n, note)


def beside_sir(model: Any) -> Iterator[RCall]:
    """The sine of the angle between a kernel fit's directions and those of dr's SIR."""
    data, note = subsample(model.data_, most_rows(model.data_.p))
    if data.p == 1 or data.p > 200:
        return
    count = default_slice_count(data.p) if data.levels is None else len(data.levels)
    arguments = {
        "x": data.X,
        "y": data.y,
        "method": "sir",
        "n_slices": count,
        "n_tests": 0,
        "terms": 0,
    }
    d = min(model.n_components_, DIRECTIONS, count - 1)

    def sine(r: Output) -> float:
        ours = model.standardized_components_[:d, data.kept].T
        return float(np.sin(subspace_angles(ours, r["vectors"][:, :d]).max()))

    sentence = (
        "Kernel and sliced directions differ by design: the figure is the sine of the largest "
        "angle between them."
    )
    sentence += f" dr was given a random {data.n:,} rows." * bool(note)
    quantity = Quantity("Kernel against sliced directions", "dr", sine, exact=False)
    yield RCall("dr", "dr_fit", arguments, [quantity], data.n, sentence)
