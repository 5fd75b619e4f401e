"""A forward regression: its directions, and what the response does along them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...plotting import forward as figures
from ...plotting import time_series
from ...plotting.marks import MAX_POINTS
from ...plotting.outcome import Response
from ..document import Block, Figure, Finding, Section, Table
from ..wording import count, fixed, name, names, percent
from . import forward_fit, forward_methods, forward_selection
from .forward_findings import change_text, ends, findings, is_diffuse, others_held
from .loadings import in_own_units, in_standard_units
from .time_series import design

_CLASS_ROWS = 12


def build(model: Any) -> Iterator[Section]:
    tables = model.tables()
    loadings = tables["standardized_loadings"].assign(raw=tables["loadings"]["estimate"])
    described = model.n_components_ > 0 and model.data_.p > 1
    blocks: list[Block] = []
    if model.n_components_:
        blocks += [_opening(model), _link(model), _changes(model, tables["directions"])]
    if described:
        blocks += _loadings(model, loadings, tables["directions"])
    yield Section(
        "Directions and their link",
        blocks,
        list(findings(model, tables)),
        *forward_methods.describe(model),
        appendix=[*_path(tables), *([in_own_units(loadings, "loadings")] if described else [])],
        paragraph=forward_methods.paragraph(model),
    )
    yield from forward_selection.build(model, tables)
    yield forward_fit.build(model, tables)
    if getattr(model, "lags", None) is not None:
        yield _lags(model)


def _opening(model: Any) -> str:
    return (
        "A direction is a weighted sum of the predictors, and a row's value of it is its score. "
        f"The link is the {Response(model).mean(name)} as a smooth function of the scores. Both "
        "describe association, not cause."
    )


def _link(model: Any) -> Figure:
    response, d, panels = Response(model), model.n_components_, figures.link(model)
    mean = f"the {response.mean(name)}"
    caption = f"{'Lines are' if response.classes else 'The line is'} {mean}"
    caption += " at the median offset" * response.has_offset
    caption += others_held(model) + "."
    if not response.classes or len(model.classes_) <= figures.MAX_BANDS:
        caption += " A band holds its whole curve with 95% confidence, given the directions."
    adjusted = ", adjusted likewise" * (d > 1 or response.has_offset)
    if response.family == "gaussian":
        caption += f" Points are rows{adjusted}"
        caption += (
            f": a random {MAX_POINTS:,} and the extreme ones."
            if model.data_.n > MAX_POINTS
            else "."
        )
    elif not response.classes:
        caption += f" Each point is what was observed in a tenth of the rows{adjusted}."
    elif len(model.classes_) > figures.MAX_CLASSES:
        caption += f" The {figures.MAX_CLASSES} largest classes are shown."
    caption += " A curve spans only the scores that occur there." * (d > 1)
    caption += " Scores are in standard deviations (SD)."
    if response.classes and d > 1:
        # The plane shows the classes best, so it leads. One panel fewer keeps the rows full.
        panels = figures.plane(model) + panels[: 1 if d == 2 else 3]
        caption = f"First the rows on the first two directions. Then the link. {caption}"
    elif d > len(panels):
        caption += f" The first {len(panels)} of {d} directions are shown."
    title = f"{name(response.name)} along {'the direction' if d == 1 else 'the directions'}"
    return Figure(panels, title, caption, f"Curves of {mean} against the scores.", headline=True)


def _changes(model: Any, table: pd.DataFrame) -> Table:
    response, rows = Response(model), [row for _, row in table.iterrows()]
    low, high = zip(*(ends(response, row) for row in rows), strict=True)
    shown = table.assign(low=low, high=high, change=[change_text(response, row) for row in rows])
    columns = {"direction": "Direction"} if model.n_components_ > 1 or not response.classes else {}
    caption = f"The {response.mean(name)} at the 10th and the 90th percentile of a score"
    caption += others_held(model) + "."
    caption += " Changes are in percentage points." * response.is_probability
    caption += " Intervals take the directions as given."
    if response.classes:
        columns["class"] = "Class"
        shown = shown.iloc[np.lexsort((-shown["estimate"].abs(), shown["direction"]))]
    elif model.n_components_ > 1:
        columns["share"] = "Share"
        caption += " The share is a direction's part of the link's mean squared slope."
    if (table["moves"] == "spread").any():
        columns["moves"] = "Chiefly moves"
    columns |= {"low": "At the 10th", "high": "At the 90th", "change": "Change (95% interval)"}
    formats: dict[str, Any] = dict.fromkeys(("low", "high", "change"), "interval")
    formats |= {"share": percent, "direction": "text"}
    title = "The change along each direction"
    return Table(shown, title, caption, columns, formats, "directions", _CLASS_ROWS)


def _loadings(model: Any, loadings: pd.DataFrame, directions: pd.DataFrame) -> Iterator[Block]:
    alt = f"Chart of loadings, led by {names(loadings.nlargest(2, 'estimate')['term'].unique())}."
    caption = "Each predictor's weight when all have unit variance"
    if is_diffuse(model) and figures.is_spectrum(model.data_):
        caption += ", in the first direction. The weights are shrunk together, so read the pattern."
        yield Figure(figures.profile(model), "Standardised loadings", caption, alt, headline=True)
        return
    caption += ", with its 95% interval." if loadings["conf_low"].notna().any() else "."
    if model.n_components_ > figures.MAX_DIRECTIONS:
        caption += " The first four directions are drawn."
    if loadings["term"].nunique() > figures.MAX_LOADINGS:
        caption += f" The {figures.MAX_LOADINGS} largest are shown."
    yield Figure(figures.loadings(model), "Standardised loadings", caption, alt, headline=True)
    remark = ""
    if len(anchors := directions["anchor"].dropna().unique()) > 1:
        remark = (
            f" Any rotation of the directions fits as well. In this one, {names(anchors)} load on "
            "one direction each, and their other loadings are fixed at 0."
        )
    if is_diffuse(model):
        remark += " The weights are shrunk together, and have no intervals."
    if model.sparse_:
        remark += (
            " Intervals would ignore that the same rows chose the predictors, so none is given."
        )
    yield in_standard_units(loadings, "standardized_loadings", remark)


def _path(tables: dict[str, pd.DataFrame]) -> Iterator[Block]:
    table = tables["dimension_path"]
    caption = (
        "The gain over one direction fewer, and the penalty that it must exceed, both in −2 log "
        "likelihood."
    )
    if len(table) > 1:
        if not table["chosen"].iloc[0] and table["gain"].iloc[1] <= table["price"].iloc[1]:
            caption += " The first direction was kept as the linear model's slopes are clear."
        if not (table["price"].iloc[1:] > 0).all():
            caption += " One without a penalty tells apart groups that the others had merged."
        yield Table(
            table,
            "The case for each number of directions",
            caption,
            {
                "n_components": "Directions",
                "gain": "Gain",
                "price": "Penalty",
                "df": "Effective parameters",
                "chosen": "Chosen",
            },
            dict.fromkeys(("gain", "price", "df"), lambda value: fixed(value, 1)),
            source="dimension_path",
        )


def _lags(model: Any) -> Section:
    held = count(model.lags_, "lag")
    held += f" and the response {model.season_} steps earlier" * bool(model.season_)
    how = "chosen by cross-validation" if len(model.lag_path_) else "as set"
    text = f"The model forecasts one step ahead from {held}, {how}"
    text += ", and needs that step's predictors." if model.data_.series.p else "."
    if not model.lags_ and not model.season_:
        why = "No lag clearly improves the forecast" if len(model.lag_path_) else "There is no lag"
        text = f"{why}, so each row is predicted from the predictors at its own time."
    appendix: list[Block] = []
    if panels := time_series.lags(model):
        caption = (
            "The error of a quick inverse regression on later rows, as a share of that without "
            "predictors. Each bar spans one standard error of the difference from the best."
        )
        appendix.append(Figure(panels, "How many lags", caption, f"The choice is {held}."))
    blocks = [design(model), *_in_time(model)]
    return Section("Lags", blocks, [Finding("predicts", text)], appendix=appendix)


def _in_time(model: Any) -> Iterator[Block]:
    if panels := figures.series(model):
        caption = (
            "The fit has seen all of these rows, so it is closer to them than forecasts will be."
        )
        if model.data_.n > figures.MAX_STEPS:
            caption += f" The last {figures.MAX_STEPS} rows are shown."
        title = f"{name(model.data_.response)} and its fit in time"
        yield Figure(panels, title, caption, "The observed and the fitted series.")
