"""How well a forward regression predicts, and what it leaves in the residuals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...plotting import forward as figures
from ...plotting.outcome import Response
from ...plotting.residuals import SURE_COLUMNS
from ...plotting.response import largest_groups
from ..document import GRAVE, MINOR, ORDINARY, Block, Figure, Finding, Section, Table
from ..wording import capital, fixed, name, percent
from . import prediction

_FOLD_KINDS = {
    "held-out rows": "",
    "held-out clusters": " of whole clusters",
    "later rows": " forward in time",
}
_Z = 1.96
_CLASSES = 8
_EXACT = 1e-4  # Of the error without predictors. No measurement is that precise.
_NOTABLE = 0.05  # A share of the held-out error, by which one more direction is worth a look.


def build(model: Any, tables: dict[str, pd.DataFrame]) -> Section:
    response, table = Response(model), tables["comparison"]
    blocks: list[Block] = list(
        _confusion(model) if response.classes else _residuals(model, response)
    )
    if not np.isfinite(table["cv_error"]).all():
        few = Finding(
            "predicts", "The rows are too few to hold any out, so prediction is untested."
        )
        return Section("Prediction and fit", blocks, [few])
    found = list(_findings(model, response, table))
    return Section("Prediction and fit", [_comparison(model, response, table), *blocks], found)


def _measure(response: Response, table: pd.DataFrame) -> str:
    measure = figures.ERRORS[table["measure"].iloc[0]]
    return f"{measure} in {name(response.name)}" if response.family == "gaussian" else measure


def _held_out(model: Any) -> str:
    kinds = {"cluster": "held-out clusters", "time": "later rows"}
    return next(
        (text for role, text in kinds.items() if role in model.data_.roles), "held-out rows"
    )


def fold_kind(model: Any) -> str:
    """What follows the word "cross-validation"."""
    return _FOLD_KINDS[_held_out(model)]


def _findings(model: Any, response: Response, table: pd.DataFrame) -> Iterator[Finding]:
    d, errors = model.n_components_, table["cv_error"].to_numpy()
    ours, linear = table.iloc[d], table.iloc[-1]
    rows, gain = _held_out(model), ours["cv_r_squared"] - linear["cv_r_squared"]
    if errors[d] < _EXACT * errors[0] and response.family == "gaussian":
        yield Finding("predicts", f"The fit predicts {rows} all but exactly.")
        yield Finding(
            "beware",
            f"The predictors determine {name(response.name)}, with no noise left.",
            "Check whether it was computed from them.",
            GRAVE,
        )
        return
    yield from prediction.findings(
        errors[d],
        errors[-1],
        measure=_measure(response, table),
        rival=_rival(response) + " on all the candidates" * model.sparse_,
        rows=rows,
        baseline=errors[0] if d else None,
        clear=abs(gain) > _Z * ours["gain_std_error"],
    )
    if not d:
        return
    if response.classes:
        yield _placed(model)
    if errors[d] >= errors[0]:
        yield Finding(
            "beware",
            f"The fit predicts {rows} no better than a model without predictors does.",
            "Check whether the relation changed over time, before you forecast with it."
            if rows == "later rows"
            else "Treat the directions as unconfirmed until more data support them.",
        )
    if model.data_.p == 1:
        return
    shifts = {
        word: _shift(errors[k] / errors[d])
        for word, k in (("fewer", d - 1), ("more", d + 1))
        if 0 < k < len(table) - 1
    }
    if shifts:
        (word, shift), *rest = shifts.items()
        text = f"With one direction {word}, the held-out error is {shift}"
        yield Finding("sure", text + "".join(f"; with one {w}, it is {s}" for w, s in rest) + ".")
    if d + 1 < len(table) - 1 and errors[d + 1] < min((1 - _NOTABLE) * errors[d], errors[-1]):
        yield Finding(
            "beware",
            f"One more direction predicts {rows} better, though the likelihood did not "
            "call for it.",
            f"If prediction is the aim, set {name('n_components')} to {d + 1}.",
            ORDINARY if errors[d + 1] < errors[d] / 2 else MINOR,
        )


def _placed(model: Any) -> Finding:
    observed, weights = model.data_.y.astype(int), model.variance_.weights
    right = np.average(model.fitted_values_.argmax(axis=1) == observed, weights=weights)
    sizes = np.bincount(observed, weights)
    return Finding(
        "predicts",
        f"The likeliest class is the observed one in {percent(right)} of the rows that made the "
        f"fit. The largest class holds {percent(sizes.max() / sizes.sum())} of them.",
    )


def _shift(ratio: float) -> str:
    if abs(ratio - 1) < 0.005:
        return "the same"
    if ratio >= 2:
        return f"{fixed(ratio, 1)} times as large"
    return f"{percent(abs(ratio - 1))} {'higher' if ratio > 1 else 'lower'}"


def _comparison(model: Any, response: Response, table: pd.DataFrame) -> Table:
    gain = 100 * (table["cv_r_squared"] - table["cv_r_squared"].iloc[-1])
    margin = 100 * _Z * table["gain_std_error"]
    gains = [
        f"{fixed(g, 1)} ({fixed(g - m, 1)} to {fixed(g + m, 1)})"
        for g, m in zip(gain, margin, strict=True)
    ]
    labels = ["No predictors", *table["model"].iloc[1:-1], capital(_rival(response))]
    labels[-1] = labels[-1].replace("A linear", "Linear")
    labels[model.n_components_] += " (chosen)"
    shown = table.assign(model=labels, gain=[None, *gains[1:-1], None])
    explained = "variance" if response.family == "gaussian" else "deviance"
    return Table(
        shown,
        "Held-out error beside the linear model's",
        f"The {_measure(response, table)} on {table['n_held_out'].iloc[0]:,} rows, by "
        f"cross-validation{fold_kind(model)}. Each fold repeats the whole search. The "
        f"gain is in the share of {explained} explained, in percentage points.",
        {
            "model": "Model",
            "cv_error": "Error",
            "cv_r_squared": f"{capital(explained)} explained",
            "gain": "Gain over linear (95% interval)",
        },
        {"cv_r_squared": "percent", "gain": "interval"},
        source="comparison",
    )


def _rival(response: Response) -> str:
    """The linear model, which is shrunk for classes and for more columns than the rows can bear."""
    if response.outcome is None:
        return "ridge multinomial regression"
    family, prepared = response.outcome.family, response.model.solution_.link.fitted.prepared
    if prepared.wide or prepared.class_shares is not None:
        return f"ridge {'regression' if family.linear else family.model_name}"
    return "a linear model" if family.linear else family.model_name


def _residuals(model: Any, response: Response) -> Iterator[Block]:
    kind = {
        "gaussian": f"Residuals in units of {name(response.name)}",
        "binomial": "Observed less fitted probabilities",
    }.get(response.family, "Pearson residuals")
    if not (panels := figures.residuals(model)):
        return
    against, small = ["the fit"] * bool(model.n_components_), ""
    if len(panels) > len(against):
        which = "the weightiest" if model.support_.sum() > SURE_COLUMNS else "the"
        against.append(f"{which} {'selected ' * model.sparse_}predictors with over two values")
        small = " A small plot spans its predictor's range, and 99% of the residuals."
    yield Figure(
        panels,
        "Residuals",
        f"{kind} against {', and against '.join(against)}. The blue local averages should stay "
        f"near zero.{small}",
        "Scatter plots of residuals with their local averages.",
    )


def _confusion(model: Any) -> Iterator[Block]:
    data = model.data_
    codes, likeliest = largest_groups(data, _CLASSES), model.fitted_values_.argmax(axis=1)
    size, observed = len(data.levels), data.y.astype(int)
    counts = np.bincount(size * observed + likeliest, data.weights, size**2).reshape(size, size)
    frame = pd.DataFrame(counts[np.ix_(codes, codes)]).rename(columns=str)
    frame = frame.assign(observed=[data.levels[code] for code in codes])
    frame["right"] = counts.diagonal()[codes] / counts.sum(axis=1)[codes]
    headers = {str(k): name(data.levels[code]) for k, code in enumerate(codes)}
    yield Table(
        frame,
        "Observed and likeliest classes",
        "The rows of each observed class, by the class that the fit finds likeliest. These rows "
        "made the fit, so new ones will be placed less well."
        + f" The {_CLASSES} largest classes are shown."
        * (size > _CLASSES),
        {"observed": "Observed", **headers, "right": "Right"},
        {**dict.fromkeys(headers, "integer"), "right": percent},
    )
