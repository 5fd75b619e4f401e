"""Which predictors are needed: a test for each, and backward elimination."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...reduction.selection.base import MOST_COLUMNS_UNASKED
from ..document import Block, Finding, Section, Table
from ..wording import citation, count, name, names, number
from . import hidden
from .method_text import COOK_NI, LI_1992, is_a

if TYPE_CHECKING:
    from ...reduction.selection.base import TermSelection

_TITLE = "Variable selection"
_COOK = (
    "Cook, R. D. (2004). Testing predictor contributions in sufficient dimension reduction. "
    "Annals of Statistics 32, 1062–1092."
)
_SHAO = (
    "Shao, Y., Cook, R. D. and Weisberg, S. (2007). Marginal tests with sliced average variance "
    "estimation. Biometrika 94, 285–296."
)


def build(model: TermSelection) -> Iterator[Section]:
    tables = model.selection_tables()
    if not tables:
        if model.data_.p > MOST_COLUMNS_UNASKED:
            text = (
                f"With more than {MOST_COLUMNS_UNASKED} columns, predictors are not tested one by "
                "one unless you ask, and symmetric relations are not searched for. The model's "
                "predictor_tests and eliminate do the first; SparseSIR selects among many."
            )
            yield Section(_TITLE, appendix=[text])
        return
    result, tests = model.elimination_, tables["predictor_tests"].set_index("term")
    table = result.table.assign(
        full=tests["p_value"].loc[result.table["term"]].to_numpy(),
        outcome=["kept" if pd.isna(step) else "dropped" for step in result.table["step"]],
    )
    blocks: list[Block] = [
        f"Each test asks whether {_question(model)}. The weakest is dropped and the rest are "
        "tested again, until every "
        f"p-value is at most {number(result.threshold, 2)}. A dropped predictor may still be "
        "related to the response through those that are kept. The directions above use them all."
    ]
    columns = {"term": "Predictor", "full": "First p-value", "outcome": "Outcome", "step": "Step"}
    if not result.dropped:
        del columns["step"]
    blocks.append(
        Table(
            table,
            "Tests of predictors, and backward elimination",
            "The first p-value is from the model with every predictor. The statistic and the last "
            "p-value are from the step at which a predictor went or, if it stayed, from the final "
            "model; those do not allow for the selection. A factor is tested as a whole.",
            columns | {"statistic": "Statistic", "p_value": "Last p-value"},
            {"full": "p", "outcome": "verdict", "step": "integer"},
            source="elimination",
        )
    )
    methods, references = _method(model)
    how = f"({citation(references[0])})" if references else "in a forward regression"
    if "hidden_directions" in tables:
        methods, references = [*methods, hidden.METHOD], [*references, LI_1992]
        blocks[1:1] = [] if _is_forward(model) else [_symmetry(model)]
    paragraph = (
        f"Each predictor was tested given the others {how}, and predictors were eliminated "
        f"backwards until every p-value was at most {number(result.threshold, 2)}."
    )
    needs = {term: term in result.kept for term in table["term"]} if _is_forward(model) else {}
    findings = list(_findings(model))
    yield Section(_TITLE, blocks, findings, methods, references, paragraph=paragraph, needs=needs)


def _is_forward(model: TermSelection) -> bool:
    """Whether the tests are of a forward regression, and so of what the response depends on."""
    return is_a(model, "KernelSIR")


def _question(model: TermSelection) -> str:
    y = name(model.data_.response)
    if _is_forward(model):
        return (
            f"a predictor tells anything about {y} that the others do not, in a forward regression"
        )
    what = "spread" if is_a(model, "SAVE") else "mean"
    return f"the {what} of a predictor, adjusted linearly for the others, moves with {y}"


def _symmetry(model: TermSelection) -> str:
    opening = "These tests cannot see a symmetric relation, such as a U."
    if terms := model.hidden_directions().leading_terms:
        return f"{opening} The one found above keeps {names(terms)} in, whatever the p-value."
    if model.hidden_directions().tried:
        return f"{opening} A separate search found none beyond the directions above."
    if model.n_components_ >= model.data_.p:
        return opening
    return f"{opening} There are too few rows to search for one."


def _stand_in(model: TermSelection) -> str:
    """Why the predictor that leads the first direction is not among those kept, if it is not."""
    if not model.n_components_:
        return ""
    weights = np.abs(model.standardized_components_[0, model.data_.kept])
    leader = model.data_.term_of[weights.argmax()]
    if leader in model.elimination_.kept:
        return ""
    return (
        f" {name(leader)} leads the first direction but misses the strict threshold, as can happen "
        "with few rows or with correlated predictors."
    )


def _findings(model: TermSelection) -> Iterator[Finding]:
    kept, total = model.elimination_.kept, len(model.data_.terms)
    if total == 1:
        return
    if not _is_forward(model):
        if len(kept) == total:
            yield Finding("matters", "Backward elimination keeps every predictor.")
        elif kept:
            yield Finding(
                "matters",
                f"Of {count(total, 'predictor')}, backward elimination keeps {names(kept)}: "
                f"{'it still moves' if len(kept) == 1 else 'each still moves'} with "
                f"{name(model.data_.response)} after a linear adjustment for any others kept."
                f"{_stand_in(model)}",
            )
        return
    if not kept:
        if model.n_components_:
            yield Finding("matters", "No single predictor is clearly needed.")
    elif len(kept) == total:
        every = "both predictors" if total == 2 else f"all {count(total, 'predictor')}"
        yield Finding("matters", f"Backward elimination keeps {every}.")
    elif len(kept) > max(6, total / 2):
        dropped = model.elimination_.dropped
        yield Finding(
            "matters",
            f"Of {count(total, 'predictor')}, backward elimination keeps all but {names(dropped)}, "
            f"which {'adds' if len(dropped) == 1 else 'add'} nothing clear to the rest.",
        )
    else:
        rest = "other adds" if total - len(kept) == 1 else "others add"
        yield Finding(
            "matters",
            f"Of {count(total, 'predictor')}, backward elimination keeps {names(kept)}. Given "
            f"{'it' if len(kept) == 1 else 'these'}, there is no clear sign that the {rest} "
            f"anything.{_stand_in(model)}",
        )


def _method(model: TermSelection) -> tuple[list[Block], list[str]]:
    threshold = (
        f" Elimination's threshold is {model.alpha:g} over the number of predictors, so that the "
        f"chance of keeping any needless one is about {model.alpha:g}."
    )
    if _is_forward(model):
        text = (
            f"The tests are those of a forward regression, {name('DirectionRegressor')} or "
            f"{name('DirectionClassifier')}, on the same rows: Wald's, with a sandwich variance, "
            "that a predictor's loadings are zero in every direction of that fit."
        )
        return [text + threshold], []
    opening = "A predictor's test regresses it on the others, and asks whether the residual"
    if is_a(model, "SAVE"):
        text = (
            f"{opening} has the same variance in every slice (Shao, Cook and Weisberg, 2007). That "
            "assumes that its variance does not depend on the other predictors."
        )
        return [text + threshold], [_SHAO]
    if is_a(model, "IRE"):
        text = "A predictor's test is Wald's, that its slopes for all the slices are zero."
        return [text + threshold], [COOK_NI]
    if is_a(model, "PHD"):
        scores = "the response, and its linear residuals times each predictor"
    else:
        scores = "the indicators of the response's slices or groups"
    text = (
        f"{opening} is correlated with {scores} (after Cook, 2004). The p-value comes from a "
        "scaled χ² distribution with a robust variance."
    )
    return [text + threshold], [_COOK]
