"""The estimate of Σ = Cov(E[X|Y]) itself, and the inverse regression curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...plotting import covariance as figures
from ..document import Block, Figure, Finding, Section, Table
from ..wording import amount, listing, math, name, names, number, percent
from . import method_text

_ENTRIES = 15


def build(model: Any) -> Iterator[Section]:
    y, sigma = name(model.data_.response), math(r"\Sigma=\mathrm{Cov}(\mathrm{E}[X\mid Y])")
    opening = (
        f"As {y} changes, so may the mean of each predictor. The matrix {sigma} is the covariance "
        "of those means: the part of the predictors' own covariance that goes with the response."
    )
    # Beside directions the curves are detail. Without them they are the estimate's substance.
    alone = not hasattr(model, "components_")
    yield Section(
        "Conditional covariance",
        [opening, *overview(model, curves=alone)],
        list(_findings(model)),
        *method_text.of_covariance(model),
        appendix=[_entries(model), *([] if alone else [_curves(model)])],
        paragraph=paragraph(model),
    )


def paragraph(model: Any) -> str:
    how = (
        "from the means within each of its values"
        if model.n_groups_ is not None
        else f"by kernel smoothing with a half-width of {number(model.bandwidth_, 2)} on "
        f"{method_text.SCALES[model.response_scale]}"
    )
    return (
        f"The covariance of the predictors' conditional means given {name(model.data_.response)} "
        f"was estimated {how} (Loubes, Marteau and Solís, 2020)."
    )


def _shares(model: Any) -> pd.DataFrame:
    return model.explained().sort_values("share", ascending=False, kind="stable")


def moving(model: Any) -> str:
    """Which predictors' means move with the response, and by how much."""
    data, shares = model.data_, _shares(model)
    y, clear = name(data.response), shares[shares["p_value"] < 0.05 / data.p]
    if clear.empty:
        allowing = f", once their number ({data.p:,}) is allowed for" if data.p > 1 else ""
        return f"Taken singly, no predictor's mean changes clearly with {y}{allowing}."
    first, *others = clear.head(3).itertuples()
    ends = f"95% interval {percent(max(first.conf_low, 0))} to {percent(min(first.conf_high, 1))}"
    sizes = listing(
        [f"{percent(first.share)} for {name(first.term)} ({ends})"]
        + [f"{percent(row.share)} for {name(row.term)}" for row in others]
    )
    size = f"The share of a predictor's variance that lies in its mean given {y} is {sizes}."
    if data.p == 1:
        return f"The mean of {name(first.term)} moves clearly with {y}. {size}"
    some = "all" if len(clear) == data.p else f"{amount(len(clear))} of the"
    extent = "both" if len(clear) == data.p == 2 else f"{some} {amount(data.p)}"
    noun = "predictors" if data.p == len(data.terms) else "predictor columns"
    verb = "move" if len(clear) > 1 else "moves"
    return f"Taken singly, {extent} {noun} {verb} clearly with {y}. {size}"


def _findings(model: Any) -> Iterator[Finding]:
    y = name(model.data_.response)
    yield Finding("matters", moving(model))
    if model.band_ is not None:
        yield Finding(
            "beware",
            f"The estimate is banded: it is zero between predictors more than {model.band_:,} "
            "apart in the columns' order. That is sound only if the order has a meaning.",
            f"If it has none, set {name('regularization')} to {name('threshold')}.",
        )
    if model.method == "plugin" and model.response_scale != "rank":
        yield Finding(
            "beware",
            f"The plug-in estimate is biased where values of {y} are sparse, and its intervals do "
            "not allow for that.",
            f"Set {name('response_scale')} to {name('rank')}, or use the default method.",
        )


def _cut(model: Any, most: int, which: str = "that move most") -> str:
    p = model.data_.p
    return f" Of {p:,} predictor columns, the {most} {which} are shown." if p > most else ""


def overview(model: Any, *, curves: bool) -> Iterator[Block]:
    """The diagonal and the matrix and, if asked or if there is one predictor, the curves."""
    y, leading = name(model.data_.response), names(_shares(model)["term"].head(3))
    if model.data_.p > 1:
        which = "that move most" if model.band_ is None else "neighbours that move most"
        yield Figure(
            figures.explained(model) + figures.matrix(model),
            f"How the predictors' means move with {y}",
            "First the diagonal of Σ as a share of each predictor's variance, with 95% intervals."
            f"{_cut(model, figures.MAX_SHARES) * (model.band_ is not None)} Then Σ for "
            "predictors of unit variance: red marks "
            f"two whose means move the same way with {y}, and blue opposite ways."
            f"{_cut(model, figures.MAX_CELLS, which)}"
            + " Entries that are small beside their standard errors were set to zero."
            * (model.regularization == "threshold"),
            f"Dot chart of shares of variance and heat map of the estimate, led by {leading}.",
            headline=True,
        )
    if curves:
        yield _curves(model)


def _entries(model: Any) -> Table:
    data, entries = model.data_, model.tables()["entries"]
    sd = pd.Series(data.sd, data.columns)
    units = sd[entries["row"]].to_numpy() * sd[entries["column"]].to_numpy()
    entries = entries.assign(scaled=entries["estimate"] / units)
    entries = entries.iloc[np.argsort(-entries["scaled"].abs().to_numpy(), kind="stable")]
    every = data.p * (data.p + 1) // 2
    bounded = model.band_ is None and len(entries) < every
    return Table(
        entries,
        "Entries of the matrix",
        "In the predictors' own units, and ordered by their scaled size, which has no units."
        + (f" Of all {every:,}, the diagonal and the clearest are listed." if bounded else "")
        + (" The intervals ignore the regularisation." if model.regularization else ""),
        {
            "row": "Row",
            "column": "Column",
            "estimate": "Estimate",
            "std_error": "Std. error",
            "conf_low": "Lower 95%",
            "conf_high": "Upper 95%",
            "scaled": "Scaled",
        },
        {"scaled": "fixed"},
        source="entries",
        max_rows=_ENTRIES,
    )


def _curves(model: Any) -> Figure:
    data, leading = model.data_, names(_shares(model)["term"].head(3))
    y = name(data.response)
    if data.levels is None:
        caption = (
            f"Each line is the estimate of a predictor's mean given {y}; a flat one adds nothing "
            f"to Σ. Points are rows{', a random sample of them' * (data.n > figures.MAX_POINTS)}."
        )
    else:
        caption = (
            f"Each predictor's mean in each group of {y}, with its 95% interval. Equal means add "
            "nothing to Σ."
        )
        if len(data.levels) > figures.MAX_GROUPS:
            caption += f" The {figures.MAX_GROUPS} largest groups are shown."
    return Figure(
        figures.curves(model),
        "Inverse regression curves" if data.levels is None else "Group means",
        caption + _cut(model, figures.MAX_CURVES),
        f"The mean of predictors given {y}, starting with {leading}.",
        headline=True,
    )
