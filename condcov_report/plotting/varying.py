"""Figures of a varying-coefficient fit's effects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.columns import is_date
from ..errors import InputError, suggestion
from ..varying.inputs import INTERCEPT
from . import marks
from .bands import LIMITS, draw_curve
from .panel import MEDIUM, SMALL, Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..varying.estimator import VaryingCoefficientRegressor as Model

MAX_CURVES = 9
MAX_TERMS = 15
# An interval that reaches this many times as far as the largest effect, and as the usual interval,
# runs off the figure. It would squeeze the others into dots.
_VAGUE = 2
_LABEL_WIDTH = 16  # Letters of the response's name that fit along a small panel's side.


def curves(
    model: Model,
    terms: Sequence[str] | None = None,
    most: int = MAX_CURVES,
    table: pd.DataFrame | None = None,
) -> list[Panel]:
    """Curves with their 95% bands and a rug: those of `terms`, or the first `most`.

    A focus term comes first, then the clearest variation, and the intercept last. For binomial and
    Poisson fits a predictor's curve is drawn as a ratio. `table` is `model.bands()`, if at hand.
    """
    bands = _by_term(model.bands() if table is None else table)
    chosen = curve_order(model, list(bands))[:most]
    if terms is not None:
        chosen = _named(model, terms, list(bands), "a varying term")
    family, panels = model.specification_.outcome.family, []
    for column, title in zip(chosen, marks.labels(chosen, 26), strict=True):
        band, kind = bands[column], "ratio" if family.ratio else "effect"
        label = family.ratio or f"Effect on {response_label(model)}"
        if column == INTERCEPT:
            kind = "level"
            label = response_label(model) if family.linear else family.scale
        labels = title, marks.shorten(model.index_name_), label if family.linear else _upper(label)
        dates = is_date(model.data_.roles["index"])
        draw = partial(draw_curve, band["index"], band, model.index_, labels, kind, dates)
        panels.append(Panel(draw, *_size(len(chosen)), column))
    return panels


def trend(model: Model) -> list[Panel]:
    """The mean response along the index, for average predictors."""
    band, outcome = model.trend(), model.specification_.outcome
    family = outcome.family
    band[LIMITS] = family.mean(band[LIMITS].to_numpy())
    label = response_label(model) if family.linear else _upper(family.mean_name)
    if family.name == "poisson" and outcome.offset is not None:
        label = "Rate"
    labels = "For average predictors", marks.shorten(model.index_name_), label
    dates = is_date(model.data_.roles["index"])
    kind = "probability" if family.name == "binomial" else "level"
    draw = partial(draw_curve, band["index"], band, model.index_, labels, kind, dates)
    return [Panel(draw, *_size(1), "the level of the response")]


def curve_order(model: Model, columns: list[str]) -> list[str]:
    """The columns that have curves, in the order of their interest."""
    spec, term_of = model.specification_, _term_of(model)
    names, p_values = list(model.structure_), model.verdicts()["p_constant"].fillna(1.0)

    def interest(column: str) -> tuple[bool, bool, float]:
        term = names.index(term_of.get(column, column))
        return column == INTERCEPT, not spec.focus[term], p_values[term]

    return sorted(columns, key=interest)


def bends(
    model: Model,
    terms: Sequence[str] | None = None,
    most: int = MAX_CURVES,
    table: pd.DataFrame | None = None,
) -> list[Panel]:
    """Each bent term's own effect, against its average: those of `terms`, or the largest."""
    bands = _by_term(model.bend_curves() if table is None else table)
    data, family = model.data_, model.specification_.outcome.family
    values = {column: data.X[:, data.columns.index(column)] for column in bands}

    def spread(column: str) -> float:
        return float(
            np.interp(values[column], *bands[column][["value", "estimate"]].T.values).std()
        )

    chosen = sorted(bands, key=spread, reverse=True)[:most]
    if terms is not None:
        chosen = _named(model, terms, list(bands), "a term that bends")
    label = _upper(family.ratio) if family.ratio else f"Change in {response_label(model)}"
    return [
        Panel(
            partial(
                draw_curve,
                bands[column]["value"],
                bands[column],
                values[column],
                ("", name, label),
                "ratio" if family.ratio else "effect",
                False,
            ),
            *_size(len(chosen)),
            column,
        )
        for column, name in zip(chosen, marks.labels(chosen, 26), strict=True)
    ]


def effects(model: Model) -> list[Panel]:
    """Average effects with 95% intervals: of a level, or of a standard deviation of a predictor."""
    table = model.effects().dropna(subset="std_error")
    table = table.loc[table["p_value"].nsmallest(MAX_TERMS).index.sort_values()]
    data, family = model.data_, model.specification_.outcome.family
    places = [data.columns.index(column) for column in table["term"]]
    steps = [np.ptp(x) if len(np.unique(x)) == 2 else x.std() for x in data.X[:, places].T]
    sizes = table[["estimate", "conf_low", "conf_high"]].to_numpy().T * steps
    label = f"Change in {family.scale if family.ratio else response_label(model)}"

    def draw(ax: Axes) -> None:
        marks.intervals(ax, *sizes)
        marks.zero_line(ax, vertical=True)
        marks.name_rows(ax, table["term"])
        reach = _VAGUE * max(np.abs(sizes[0]).max(), np.median(np.abs(sizes[1:]).max(axis=0)))
        if reach > 0:
            ax.set_xlim(*np.clip(ax.get_xlim(), -reach, reach))
        marks.few_ticks(ax.xaxis, 5)
        ax.set_xlabel(label, parse_math=False)

    height = marks.rows_height(len(table))
    return [Panel(draw, height=height, label="average effects")] if len(table) else []


def _by_term(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(term): part for term, part in table.groupby("term", sort=False)}


def _term_of(model: Model) -> dict[str, str]:
    return dict(zip(model.data_.columns, model.data_.term_of, strict=True))


def _named(model: Model, terms: Sequence[str], columns: list[str], kind: str) -> list[str]:
    chosen, term_of = [], _term_of(model)
    for term in [terms] if isinstance(terms, str) else terms:
        found = [column for column in columns if term in (column, term_of.get(column))]
        if not found:
            raise InputError(f"{term!r} is not {kind}.{suggestion(term, columns)}")
        chosen += found
    return chosen


def sized_alike(panels: list[Panel]) -> list[Panel]:
    """Panels of curves, at the size that suits their number."""
    width, height = _size(len(panels))
    return [replace(panel, width=width, height=height) for panel in panels]


def _size(count: int) -> tuple[float, float]:
    return (MEDIUM, 2.1) if count in (1, 2, 4) else (SMALL, 1.9)


def response_label(model: Model) -> str:
    name = model.data_.response
    return name if marks.text_width(name) <= _LABEL_WIDTH else "the response"


def _upper(text: str) -> str:
    return text[:1].upper() + text[1:]
