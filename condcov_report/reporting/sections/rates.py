"""A rate study: errors against a known truth, as the sample grows."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...plotting import rates as figures
from ..document import (
    Block,
    Figure,
    Finding,
    Formula,
    Heading,
    Section,
    Table,
)
from ..wording import fixed, listing, math, name, number, percent

if TYPE_CHECKING:
    from ...diagnostics.simulation.study import RateStudy

_SUBJECTS = {"matrix": "whole matrix"}
_LOSSES = {
    "entries": "the mean over the entries of Cov(E[X|Y])",
    "matrix": "the sum over the entries of Cov(E[X|Y]), divided by the number of predictors",
    "directions": "the squared distance between the projections on the true number of directions",
    "curves": "the sum over the truly varying coefficients, averaged over the index",
    "constants": "the sum over the truly constant coefficients",
}
_COMPARISONS = {
    "agrees": "in line with",
    "steeper": "steeper than",
    "shallower": "shallower than",
    "unclear": "too uncertain to compare with",
}
_BETA = math(r"\beta")
_SMOOTH = math(r"\beta\geq2")
_PARAMETRIC = math(r"\gamma=1/n")
_ALPHA = math(r"\alpha")
_BANDED = math(r"\gamma^{(2\alpha+1)/(2\alpha+2)}")
_METHODS: list[Block] = [
    Heading("Rate studies"),
    "Each replication draws its own sample from its own seed. The squared bias is estimated "
    "without bias by the mean product of two replications' errors, so it can fall below zero; the "
    "variance is the rest of the mean squared error. A slope is fitted to the logarithms by least "
    "squares, and its 95% interval reflects the Monte Carlo error. It is called steeper or "
    "shallower than the theory's when that whole interval lies more than 0.1 away.",
    f"For inverse regression curves of smoothness {_BETA}, the squared error of an entry "
    f"is at most of order {_PARAMETRIC} when {_SMOOTH}, and otherwise",
    Formula(r"\gamma=\left(\log^2 n\,/\,n\right)^{2\beta/(\beta+2)}."),
    f"For entries that decay at the rate {_ALPHA}, the banded matrix's is at most of order "
    f"{_BANDED}. For varying coefficients the orders are "
    f"{math('n^{-4/5}')} for a curve and {math('1/n')} for a constant. The theory's slope is that "
    "of its order over the same sample sizes. These are upper bounds: a steeper slope is no "
    "failure.",
]


def build(study: RateStudy) -> Iterator[Section]:
    described = f"The design is {study.description}. " if study.description else ""
    blocks: list[Block] = [
        f"{described}{name(study.estimator)} was fitted to {study.n_replications:,} samples of "
        "each size.",
        *_figure(study),
        *_tables(study),
    ]
    yield Section(f"Rates: {study.design}", blocks, list(_findings(study)), _METHODS)


def _findings(study: RateStudy) -> Iterator[Finding]:
    for row in study.slopes.dropna().itertuples():
        yield Finding(
            "beware" if row.comparison == "shallower" else "matters",
            f"{study.design}: the squared error of the {_SUBJECTS.get(row.quantity, row.quantity)} "
            f"has slope {fixed(row.slope, 2)} ({fixed(row.conf_low, 2)} to "
            f"{fixed(row.conf_high, 2)}), {_COMPARISONS[row.comparison]} the theory's "
            f"{fixed(row.theory, 2)}.",
            "Repeat the study at larger sizes." * (row.comparison == "shallower"),
        )
    if len(study.selection):
        shares = [
            f"{percent(row.right)} of runs at n\xa0=\xa0{row.n:,}"
            for row in study.selection.iloc[[0, -1]].itertuples()
        ]
        what = "structure" if study.estimator.startswith("Varying") else "number of directions"
        yield Finding("sure", f"{study.design}: the {what} was right in {listing(shares)}.")


def _figure(study: RateStudy) -> Iterator[Block]:
    panels = figures.errors(study)
    caption = "Bars span two Monte Carlo standard errors each way."
    if panels:
        caption += (
            " The legend gives the slopes. The theory gives only an order, so its line starts at "
            "the first point. A squared bias that cannot be told from zero is not drawn."
        )
    alt = "Errors against the sample size, with slopes " + listing(
        fixed(slope, 2) for slope in study.slopes["slope"]
    )
    panels += figures.selection(study)
    yield Figure(panels, f"{study.design}, as the sample grows", caption, f"{alt}.", headline=True)


def _with_error(errors: pd.DataFrame, key: str, unit: float) -> Callable[[Any], str]:
    """From a row's position to its cell. A column of positions is aligned as numbers are."""
    pairs = errors[[key, f"{key}_se"]].to_numpy() / unit
    return lambda at: f"{fixed(pairs[at, 0], 2)}\xa0({fixed(pairs[at, 1], 2)})"


def _tables(study: RateStudy) -> Iterator[Block]:
    for quantity, part in study.errors.groupby("quantity", sort=False):
        headers = {"mse": "Error", "squared_bias": "Squared bias", "variance": "Variance"}
        # One power of ten for the table keeps its cells short.
        power = int(f"{part['mse'].min():e}".split("e")[1])
        shown = part.assign(**dict.fromkeys(headers, range(len(part))))
        columns = {"n": "n"} | ({"p": "p"} if part["p"].nunique() > 1 else {}) | headers
        caption = (
            f"The error is {_LOSSES[str(quantity)]}. In units of {number(10.0**power, 1)}, with "
            "Monte Carlo standard errors in brackets."
        )
        if part["efficiency"].notna().any():
            columns["efficiency"] = "Ratio to the bound"
            caption += " The last column divides the error by the efficiency bound."
        title = f"Mean squared error of the {_SUBJECTS.get(str(quantity), quantity)}"
        formats = {key: _with_error(part, key, 10.0**power) for key in headers}
        formats["efficiency"] = lambda value: fixed(value, 2)
        yield Table(shown, title, caption, columns, formats, source="errors")
