"""The directions of any inverse regression: how many, made of what, and how well determined."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...plotting import directions as figures
from ...plotting.marks import MAX_POINTS
from ..document import Block, Figure, Section, Table
from ..wording import citation, count, fixed, name, names
from . import method_text
from .direction_findings import findings
from .loadings import in_own_units, in_standard_units

if TYPE_CHECKING:
    from ...reduction.base import Reduction


def build(model: Reduction) -> Iterator[Section]:
    loadings = model.tidy(standardized=True).assign(raw=model.tidy()["estimate"])
    loadings = loadings.iloc[np.lexsort((-loadings["estimate"].abs(), loadings["direction"]))]
    methods, references = method_text.of_directions(model)
    yield Section(
        "Inverse regression directions",
        [*_response(model), *_loadings(model, loadings), *dimension_table(model)],
        findings(model, loadings),
        methods,
        references,
        appendix=[*_scree(model), *_raw_loadings(model, loadings)],
        paragraph=_paragraph(model, references),
    )


def _paragraph(model: Reduction, references: list[str]) -> str:
    if not references:
        return ""  # The method's own section has one.
    chosen = (
        f"was chosen by sequential tests at the {model.alpha:.3g} level"
        if model.n_components == "auto"
        else f"was fixed at {model.n_components_}"
    )
    return (
        f"The directions along which the predictors' {method_text.moments(model)} move with "
        f"{name(model.data_.response)} were estimated by {method_text.method_name(model)} "
        f"({citation(references[0])}). Their number {chosen}."
    )


def _response(model: Reduction) -> Iterator[Block]:
    data, d = model.data_, model.n_components_
    y = name(data.response)
    if d:
        yield (
            "A direction is a weighted sum of the predictors. These are the ones along which "
            f"{method_text.method_name(model)} sees the predictors' {method_text.moments(model)} "
            f"move with {y}. They describe association, not cause."
        )
    panels = figures.response(model)
    if not panels:
        return
    if data.levels is None:
        caption = "Points are rows, and the line is a local average with its pointwise 95% band."
    else:
        caption = "Points are rows; each group's median and quartiles are in blue."
        if len(data.levels) > figures.MAX_GROUPS:
            caption += f" The {figures.MAX_GROUPS} largest groups are shown."
    caption += " A direction is measured in its standard deviations (SD)."
    if not d:
        caption += " It was picked to fit these very rows, so even noise shows some trend."
    if d > len(panels):
        caption += f" The first {len(panels)} of {d} directions are shown."
    if d == 3:  # It fills the row.
        panels += figures.plane(model)
        caption += " The last panel shows the first two directions together."
    if data.n > MAX_POINTS:
        caption += f" Of the rows, a random {MAX_POINTS:,} and the extreme ones are drawn."
    against = (
        "the best candidate for a direction"
        if not d
        else "the direction"
        if d == 1
        else "each direction"
    )
    alt = f"Scatter plot of {y} against {against}."
    yield Figure(panels, f"{y} against {against}", caption, alt, headline=d > 0)


def _scree(model: Reduction) -> Iterator[Block]:
    table, d = model.scree(), model.n_components_
    if len(table) > 1:
        meaning = (
            "The further one is from zero, the stronger the relation along its direction."
            if method_text.sees_spread(model)
            else "Each is the share of its direction's variance that lies in its conditional mean."
        )
        if (
            not method_text.sees_spread(model)
            and (table["eigenvalue"].head(figures.MAX_EIGENVALUES) < 0).any()
        ):
            meaning += " Those below zero are noise."
        if len(table) > figures.MAX_EIGENVALUES:
            meaning += f" The first {figures.MAX_EIGENVALUES} of {len(table):,} are shown."
        first = fixed(table["eigenvalue"].iloc[0], 2)
        alt = f"Scree plot that starts at {first}, with {count(d, 'direction')} kept."
        yield Figure(figures.scree(model), "Eigenvalues", meaning, alt)


def dimension_table(model: Reduction) -> Iterator[Block]:
    tests, table, d = model.dimension_test_, model.scree(), model.n_components_
    if tests.empty:
        return
    merged = tests.assign(direction=tests["dimension"] + 1).merge(table, on="direction", how="left")
    merged["kept"] = merged["direction"] <= d
    if not d:
        merged["share"] = np.nan  # Shares of nothing but noise would look like findings.
    columns = {
        "direction": "Direction",
        "eigenvalue": "Eigenvalue",
        "share": "Share",
        "statistic": "Statistic",
        "df": "d.f.",
        "p_value": "p-value",
        "kept": "Kept",
    }
    rule = f"Directions are kept while the test rejects at the {model.alpha:.3g} level."
    yield Table(
        merged,
        "Eigenvalues, and how many directions",
        f"Each row tests whether the predictors' {method_text.moments(model)} move along the "
        "directions above it alone; a small p-value says that they do not. "
        + ("The share is of the sum of the eigenvalues. " if d else "")
        + (
            rule
            if model.n_components == "auto" and not method_text.is_a(model, "SparseSIR")
            else ""
        ),
        {key: header for key, header in columns.items() if merged[key].notna().any()},
        {
            "eigenvalue": "fixed",
            "share": "percent",
            "statistic": lambda value: fixed(value, 1 if merged["statistic"].max() > 10 else 3),
            "df": lambda df: fixed(df, 0 if df % 1 == 0 else 1),
        },
        source="dimension_test",
        max_rows=min(max(d + 2, 3), 12),
    )


def _loadings(model: Reduction, loadings: pd.DataFrame) -> Iterator[Block]:
    d = model.n_components_
    if not d or model.data_.p == 1:
        return
    errors = loadings["std_error"].notna().any()
    caption = (
        "Each predictor's weight when all have unit variance, so that weights can be compared."
    )
    if errors:
        caption += " Lines are 95% intervals; a point is open where its interval includes zero."
    if loadings["direction"].value_counts().max() > figures.MAX_LOADINGS:
        caption += f" The {figures.MAX_LOADINGS} largest are shown."
    if d > 2:
        caption += " The first two directions are drawn."
    alt = f"Dot chart of loadings, led by {names(loadings['term'].head(3))}."
    yield Figure(figures.loadings(model)[:2], "Standardised loadings", caption, alt, headline=True)
    yield in_standard_units(loadings, "standardized_loadings")


def _raw_loadings(model: Reduction, loadings: pd.DataFrame) -> Iterator[Block]:
    if model.n_components_ and model.data_.p > 1:
        yield in_own_units(loadings, "loadings")
