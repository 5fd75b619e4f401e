"""Which predictors the response needs, by a forward regression's tests of terms."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..document import Finding, Section, Table
from ..wording import amount, count, name, names, number
from .forward_findings import is_diffuse

_ROWS, _NAMED = 16, 7


def build(model: Any, tables: dict[str, pd.DataFrame]) -> Iterator[Section]:
    if is_diffuse(model) or len(model.data_.terms) == 1:
        return
    table, y = tables["selection"], name(model.data_.response)
    table = table.assign(outcome=table["selected"].map({True: "kept", False: "dropped"}))
    columns = {"term": "Predictor", "p_value": "p-value, given all others"}
    text = f"Each test asks whether a predictor tells anything about {y} that the others do not."
    caption = "A factor is tested as a whole." * (model.data_.p > len(model.data_.terms))
    if model.sparse_:
        text += (
            " Only the selected predictors are tested. One that was passed over may still matter, "
            "if its effect is weak or a correlated one stands in for it."
        )
        caption += (
            f" The p-values are multiplied by the {len(model.data_.terms):,} candidates, to allow "
            "for the search."
        )
    elif "elimination" in tables:
        steps = tables["elimination"][["term", "step", "p_value"]]
        table = table.merge(steps.rename(columns={"p_value": "last"}), how="left")
        threshold = number(model.elimination_.threshold, 2)
        columns["outcome"] = "Outcome"
        if table["selected"].all():
            text += f" Every p-value is at most {threshold}, which allows for their number."
        else:
            text += (
                " The weakest is dropped and the rest are tested again, until every p-value is at "
                f"most {threshold}. A dropped predictor may still be related to {y} through those "
                "that are kept"
            )
            text += ", and the directions above still include it" * bool(model.n_components_) + "."
            columns |= {"step": "Step", "last": "Last p-value"}
            caption += (
                " The last p-value is from the step at which a predictor went or, if it stayed, "
                "from the final model, and does not allow for the selection."
            )
    if not model.n_components_:
        caption += " Without a direction, the tests are of the linear model's slopes."
    formats: dict[str, Any] = {"outcome": "verdict", "step": "integer", "last": "p"}
    shown = Table(
        table, "Tests of predictors", caption.strip(), columns, formats, "selection", _ROWS
    )
    kept = table["term"][table["selected"]].tolist()
    yield Section(
        "Which predictors are needed",
        [text, shown],
        list(_findings(model, table, kept)),
        needs={term: term in kept for term in model.data_.terms},
    )


def _findings(model: Any, table: pd.DataFrame, kept: list[str]) -> Iterator[Finding]:
    total, dropped = len(model.data_.terms), table[~table["selected"]]
    if model.sparse_:
        text = f"Of {count(total, 'candidate')}, a sparse fit selected {amount(len(kept))}"
        yield Finding("matters", f"{text}: {names(kept, _NAMED)}." if kept else f"{text}.")
        if len(unsure := table["term"][table["p_value"] >= model.alpha]):
            yield Finding(
                "beware",
                f"Once the search is allowed for, the test of {names(unsure, 4)} is not clear.",
                f"Confirm {'it' if len(unsure) == 1 else 'them'} on new data.",
            )
        return
    if not model.n_components_:
        if kept:
            text = f"In a linear model, the slope of {names(kept)} is clear all the same."
            yield Finding("matters", text)
        return
    if not kept:
        text = (
            "No one predictor is clearly needed given the others, perhaps as they stand in for it."
        )
    elif len(kept) == total:
        every = "Both predictors" if total == 2 else f"All {count(total, 'predictor')}"
        text = f"{every} are needed, each given the others."
    else:
        text = f"Of {count(total, 'predictor')}, {amount(len(kept))} "
        text += f"{'is' if len(kept) == 1 else 'are'} clearly needed"
        if len(kept) <= max(_NAMED, len(dropped)):
            text += f": {names(kept, _NAMED)}."
        else:
            text += f", and {names(dropped['term'], 5)} {'is' if len(dropped) == 1 else 'are'} not."
    if len(late := table["term"][table["selected"] & (table["p_value"] >= model.alpha)]):
        text += (
            f" But {names(late, 4)} {'is' if len(late) == 1 else 'are'} clear only without those "
            "that were dropped, and may stand in for them."
        )
    if "last" in dropped and len(near := dropped["term"][dropped["last"] < model.alpha]):
        text += (
            f" The evidence for {names(near, 4)} is borderline: p is below {model.alpha:g}, but "
            "not once the number of tests is allowed for."
        )
    yield Finding("matters", text)
