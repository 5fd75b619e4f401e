"""The predictors that a sparse fit selected, and how stable that choice is."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from ...plotting import sparse as figures
from ...reduction.sparse.scoring import FOLDS, HALF_SAMPLES, PERMUTATIONS
from ..document import Block, Figure, Finding, Formula, Section, Table
from ..wording import capital, count, listing, math, name, names, number

if TYPE_CHECKING:
    from ...reduction.sparse.estimator import SparseSIR

_STABLE, _WEAK = 0.8, 0.1
_REFERENCES = (
    "Lin, Q., Zhao, Z. and Liu, J. S. (2019). Sparse sliced inverse regression via lasso. Journal "
    "of the American Statistical Association 114, 1726–1739.",
    "Zou, H. and Hastie, T. (2005). Regularization and variable selection via the elastic net. "
    "Journal of the Royal Statistical Society B 67, 301–320.",
)


def build(model: SparseSIR) -> Iterator[Section]:
    table = model.selection()
    paragraph = (
        f"Predictors whose means move with {name(model.data_.response)} were selected by sparse "
        "inverse regression (Lin, Zhao and Liu, 2019) under an elastic net (Zou and Hastie, 2005). "
        f"The stability of the selection was judged on {HALF_SAMPLES} random halves of the rows."
    )
    yield Section(
        "Selected predictors",
        list(_blocks(model, table)),
        list(_findings(model, table)),
        list(_methods(model)),
        _REFERENCES,
        appendix=[] if table.empty else [_path(model)],
        paragraph=paragraph,
    )


def _findings(model: SparseSIR, table: pd.DataFrame) -> Iterator[Finding]:
    data, chosen = model.data_, table[table["selected"]]
    which = names(chosen["term"], 6) if len(chosen) else ""
    selected = f"{count(len(chosen), 'predictor')}: {which}" if which else "none"
    yield Finding(
        "matters",
        f"From {count(len(data.terms), 'candidate')} on {data.n:,} rows, a sparse fit for "
        f"{name(data.response)} selected {selected}.",
    )
    if chosen.empty:
        return
    stable = chosen["term"][chosen["frequency"] >= _STABLE]
    again = f"selected again in at least {_STABLE:.0%} of half-samples"
    if len(chosen) == len(data.terms):  # Half-samples, which select as many, have no choice then.
        yield Finding("sure", "No candidate was passed over, so these data are not sparse.")
    elif len(stable) == len(chosen):
        yield Finding("sure", f"Every selected predictor is {again}.")
    elif len(stable):
        yield Finding("sure", f"{names(stable)} {'is' if len(stable) == 1 else 'are'} {again}.")
    else:
        yield Finding("sure", f"No predictor is {again}.")
    weak = [str(j) for j, value in enumerate(model.eigenvalues_, 1) if value < _WEAK]
    if weak:
        subject = (
            f"Direction {weak[0]}" if len(weak) == 1 else f"Each of directions {listing(weak)}"
        )
        yield Finding(
            "beware",
            f"{subject} predicts less than {_WEAK:.0%} of its score in held-out rows, so the "
            "predictors selected for it alone may be there by chance.",
            "Confirm them on new data before you name them.",
        )
    shaky = chosen["term"][chosen["frequency"] < 0.5]
    if len(shaky):
        yield Finding(
            "beware",
            f"{capital(count(len(shaky), 'selected predictor'))} may be there by chance, as most "
            f"half-samples pass {'it' if len(shaky) == 1 else 'them'} over: {names(shaky, 4)}.",
            "Report the stable ones, and these as candidates only.",
        )


def _blocks(model: SparseSIR, table: pd.DataFrame) -> Iterator[Block]:
    if table.empty:
        return
    yield (
        "A predictor that was not selected may still matter: its effect may be too weak for "
        f"{model.data_.n:,} rows, or a correlated one may stand in for it. The loadings have no "
        "intervals, since the usual ones would ignore that the same rows chose the predictors."
    )
    caption = "Filled points were selected in the whole data, and open ones were not."
    if len(table) > figures.MAX_TERMS:
        caption += f" The {figures.MAX_TERMS} weightiest are shown."
    steadiest = names(table.nlargest(3, "frequency")["term"])
    alt = f"Dot chart of how often each predictor is selected. The steadiest: {steadiest}."
    yield Figure(figures.stability(model), "Stability of the selection", caption, alt)
    yield Table(
        table,
        "Selected predictors",
        "The weight is the predictor's largest standardised loading, scaled by the strength of "
        f"its direction. The last column is the share of {HALF_SAMPLES} random halves of the rows "
        "that select it, when each selects as many predictors as the whole did. Predictors that "
        "were not selected are listed if the halves often select them.",
        {
            "term": "Predictor",
            "selected": "Selected",
            "weight": "Weight",
            "frequency": "Halves that select it",
        },
        {"weight": "fixed", "frequency": "percent"},
        source="selection",
    )


def _path(model: SparseSIR) -> Figure:
    return Figure(
        figures.path(model),
        "Choice of the penalty",
        "The share of a direction's score that is predicted in rows held out of the fit. A "
        "smaller penalty selects more predictors. The point marks the penalty used.",
        f"Curve of held-out fit against the penalty, which is {number(model.penalty_[0], 2)}.",
    )


def _methods(model: SparseSIR) -> Iterator[Block]:
    yield (
        f"Each direction {math('b')} is found in turn with a score {math('s')}, a function of the "
        "response's ranks or classes. The predictors are standardised, and a group elastic net "
        f"selects among the terms {math('g')}, a factor being one term:"
    )
    yield Formula(r"\|s-Xb\|^2/2n+\lambda\sum_g\sqrt{p_g}\,\|b_g\|+\rho\|b\|^2/2")
    tuned = [
        symbol
        for symbol, option in ((r"\lambda", model.penalty), (r"\rho", model.ridge))
        if option == "cv"
    ]
    choice = (
        f" {FOLDS}-fold cross-validation chooses {' and '.join(map(math, tuned))}." if tuned else ""
    )
    yield (
        "The selected terms are refitted by ridge regression, the score is updated to the mean of "
        f"{math('Xb')} given the response, and the fit is repeated.{choice} An eigenvalue is the "
        "share of the score that is predicted in held-out rows. The number of directions is "
        f"tested with up to {PERMUTATIONS} permutations, on the five predictors that vary most "
        f"with the response once earlier directions are removed: at level {model.alpha:.3g} for "
        f"the first direction and {model.alpha / 5:.3g} for later ones."
    )
