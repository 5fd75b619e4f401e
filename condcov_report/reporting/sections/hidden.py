"""A direction that SIR cannot see. The section appears only when there is one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...plotting import selection as figures
from ...reduction.selection.hidden import LEAST_SHARE, LEVEL, MOST_ROWS
from ..document import GRAVE, MINOR, Figure, Finding, Section, Table
from ..wording import count, name, names, p_clause, percent

if TYPE_CHECKING:
    from ...reduction.selection.base import TermSelection

METHOD = (
    "The inverse mean cannot see a relation that is symmetric, such as a U. To look for one, the "
    "response's rank and its squared distance from the median rank (for groups, their indicators) "
    "are regressed flexibly on the directions that are beyond doubt. The residuals' principal "
    "Hessian directions (Li, 1992) are then tested with a robust variance, on at most "
    f"{MOST_ROWS:,} rows. One is reported if p is below {LEVEL:g} and its square accounts for "
    f"{percent(LEAST_SHARE)} of that score's variance or more."
)
_MOVES = {
    "level": "bends along",
    "spread": "changes its spread along",
    "class": "has classes that differ in spread along",
}


def build(model: TermSelection) -> Iterator[Section]:
    tables = model.selection_tables()
    loadings = tables.get("hidden_loadings")
    if loadings is None or loadings.empty:
        return
    found, y = model.hidden_directions().found, name(model.data_.response)
    loadings = loadings.sort_values("standardized", key=np.abs, ascending=False, kind="stable")
    leaders = model.hidden_directions().leading_terms
    what = "a direction" if len(found) == 1 else count(len(found), "direction")
    better = "PHD or SAVE" if found[0].score == "level" else "SAVE"
    forward = "DirectionRegressor" if model.data_.levels is None else "DirectionClassifier"
    opening = "Besides," if model.n_components_ else "Yet"
    findings = [
        Finding(
            "matters",
            f"{opening} {y} {_MOVES[found[0].score]} {what} that SIR cannot see, "
            f"led by {names(leaders, 4)} ({p_clause(found[0].p_value)}).",
        ),
        Finding(
            "beware",
            "The directions rest on the mean of the predictors given "
            f"{y}, and so miss a symmetric relation that is present here.",
            f"Fit {name(forward)}, which sees such relations, or {better}.",
            MINOR if model.n_components_ else GRAVE,
        ),
    ]
    figure = Figure(
        figures.hidden(model),
        f"{y} against {what} that SIR cannot see",
        "First the response itself; then what the other directions leave of the score in which the "
        "relation showed, in that score's standard deviations. A line is a local average with its "
        "pointwise 95% band. The direction was picked on these rows, which its test allows for.",
        f"Scatter plots of {y} and of its residuals, which follow a curve.",
        headline=True,
    )
    top = loadings.groupby("direction").cumcount() < 6
    columns = {"direction": "Direction"} if len(found) > 1 else {}
    table = Table(
        loadings[top].sort_values("direction", kind="stable"),
        "Loadings of what SIR cannot see",
        "The largest, for predictors of unit variance and in their own units.",
        columns | {"term": "Predictor", "standardized": "Standardised", "estimate": "Raw"},
        {"standardized": "fixed"},
        source="hidden_loadings",
    )
    yield Section("What SIR cannot see", [figure], findings, appendix=[table])
