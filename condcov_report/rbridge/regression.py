"""`VaryingCoefficientRegressor` with every term constant, against R's ordinary regressions.

That checks the family, the weights, the absorbed effects and the standard errors on the user's own
data. R fits absorbed effects as dummies, and a repeated row as so many rows.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..data import ModelData
from ..engine.variances import Clustered
from ..engine.variances.base import MOST_LEVERAGE
from ..varying.estimator import VaryingCoefficientRegressor
from ..varying.inputs import INTERCEPT, column_names
from .comparison import NotComparableError, Quantity, RCall, fit_quietly, relative, subsample
from .session import Output

MOST_ROWS, MOST_LEVELS = 20_000, 300  # R's design is dense, with a column for each level.
_CONSTANT = "Both sides fitted the model with every term that was kept as a constant."
_DEFAULT_FIT = {"bandwidth": "auto", "degree": 1, "criterion": "refit", "bends": False}


def comparisons(model: Any) -> Iterator[RCall]:
    if not model.specification_.outcome.family.canonical:
        return  # R's side takes each family with its canonical link.
    data, sampled = _rows_for_r(model)
    structure = {INTERCEPT: "constant"} if data.intercept else {}
    structure |= {
        term: "zero" if term in model.screened_out_ else "constant" for term in data.terms
    }
    options = {"structure": structure, "focus": None, "family": model.family_, **_DEFAULT_FIT}
    ours = model
    if sampled or model.structure != structure or model.bends_ or model.options_.textbook:
        ours = fit_quietly(clone(model).set_params(**options), data)
    spec, names = ours.specification_, np.array(column_names(ours.data_), dtype=object)
    variance, outcome, data = spec.variance, spec.outcome, spec.data
    if variance.repeats is not None and (variance.repeats % 1).any():
        return  # R has no regression in which a row counts a fraction of times.

    # The absorbed effects hold the intercept, and on R's side their dummies do.
    shown = np.isin(names, ours.constants_.index) & ((names != INTERCEPT) | (spec.absorbed is None))
    if not shown.any():
        return
    design = np.column_stack([np.ones((data.n, int(data.intercept))), data.X])
    package, function, errors = _counterpart(ours)
    ones = np.ones(data.n)
    arguments = {
        "family": model.family_,
        "errors": errors,
        "x": design[:, shown],
        "intercept": bool(data.intercept and shown[0]),
        "y": outcome.y,
        "trials": ones if outcome.trials is None else outcome.trials,
        "offset": 0 * ones if outcome.offset is None else outcome.offset,
        "repeats": ones if variance.repeats is None else variance.repeats,
        "absorbed": np.reshape(spec.absorbed.codes if spec.absorbed else [], (-1, data.n)).T,
        "cluster": variance.codes if isinstance(variance, Clustered) else ones,
        "sampling": ones if variance.sampling_weights is None else variance.sampling_weights,
    }

    @cache
    def table() -> pd.DataFrame:
        if ours.solution_.separated:
            raise NotComparableError("The outcomes are separated, so R's estimates are infinite.")
        return ours.tidy()[shown]

    def estimates(r: Output) -> float:
        known = ~np.isnan(r["estimates"])
        own = table()["estimate"].to_numpy()
        units = table()["std_error"].to_numpy()[known]
        return relative(own[known], r["estimates"][known], units, least=1.0)

    def std_errors(r: Output) -> float:
        known = ~np.isnan(r["estimates"])
        own = table()["std_error"].to_numpy()
        if errors == "HC3" and ours.solution_.selected.leverage.max() > MOST_LEVERAGE:
            raise NotComparableError("A row is fitted exactly, and HC3 has no value for it.")
        return relative(own[known], r["errors"][known], r["errors"][known])

    quantities = [Quantity("Constant model's estimates", function, estimates)]
    if variance.kind in ("independent", "clustered", "survey"):  # R's others are not the same.
        quantities.append(Quantity("Constant model's standard errors", function, std_errors))
    note = f"{_CONSTANT} {sampled}".strip()
    yield RCall(package, f"{package}_regression", arguments, quantities, data.n, note)


def _counterpart(fit: Any) -> tuple[str, str, str]:
    """R's package and function, and the kind of its standard errors."""
    variance, family = fit.variance_, fit.specification_.outcome.family
    if variance.sampling_weights is not None:
        return "survey", "svyglm", variance.kind
    if variance.kind == "clustered":
        return "sandwich", "vcovCL", variance.kind
    if family.linear:
        return ("stats", "lm", "model") if variance.dependent else ("sandwich", "vcovHC", "HC3")
    return "stats", "glm", "model" if fit.solution_.selected.dispersion == 1 else "quasi"


def _rows_for_r(model: Any) -> tuple[ModelData, str]:
    data, absorbed = model.data_, model.specification_.absorbed
    if absorbed is not None and max(absorbed.n_levels) > MOST_LEVELS:
        rows = np.flatnonzero(np.max(absorbed.codes, axis=0) < MOST_LEVELS)[:MOST_ROWS]
        sampled = f"They used the {len(rows):,} rows of the first {MOST_LEVELS} absorbed levels."
        return data.take(rows).usable(), sampled
    data, sampled = subsample(data, MOST_ROWS)
    return data.usable() if sampled else data, sampled


def cases(seeded: pd.DataFrame) -> Iterator[tuple[str, Any]]:
    """The validation grid's fits: each family under each way of sampling, all terms constant."""
    ranks = seeded["other"].rank(method="first").to_numpy(int)
    data = seeded.assign(
        event=seeded["y"] > 1,
        count=np.round(2 * seeded["skewed"] ** 0.25),
        spread=np.round(seeded["skewed"].clip(upper=60)),
        failures=1 + ranks % 4,
        subject=np.arange(len(seeded)) % 37,
        wave=ranks % 5,
        exposure=1 + seeded["u"],
        inverse_chance=0.5 + seeded["u"] ** 2 + seeded["weight"],
    )
    responses = [
        "y",
        "event",
        "cbind(count, failures)",
        "count ~ offset(log(exposure))",
        "spread ~ offset(log(exposure))",
    ]
    samplings: list[dict[str, Any]] = [
        {},
        {"cluster": "subject"},
        {"sampling_weights": "inverse_chance"},
        {"sampling_weights": "inverse_chance", "cluster": "subject"},
        {"absorb": "wave"},
        {"absorb": ["wave", "site"], "cluster": "subject"},
    ]
    structure = dict.fromkeys([INTERCEPT, "x1", "x2", "x4"], "constant")
    for response in responses:
        formula = f"{response} {'+' if '~' in response else '~'} x1 + x2 + x4"
        for options, weights in [*((each, None) for each in samplings), ({}, "weight")]:
            model = VaryingCoefficientRegressor(index="u", structure=structure, **options)
            label = f"All constant, {options or 'independent'}{', weighted' * bool(weights)}"
            yield f"{label}: {formula}, seeded", model.fit_formula(formula, data, weights)
