"""Figures of a varying-coefficient fit."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import PercentFormatter

from ..data.columns import is_date
from ..errors import InputError, suggestion
from ..varying.influence import influence_of
from ..varying.inputs import INTERCEPT
from . import marks
from .panel import MEDIUM, SMALL, Panel
from .style import BLUE, GREEN, GREY, INK, LIGHT, PALETTE, VERMILION

if TYPE_CHECKING:
    from ..varying.estimator import VaryingCoefficientRegressor as Model

MAX_CURVES = 9
MAX_TERMS = 15
_VERDICT_COLOURS = {"varying": BLUE, "constant": GREEN, "zero": LIGHT}


def curves(model: "Model", terms: Sequence[str] | None = None) -> list[Panel]:
    """Varying coefficients with their 95% bands and a rug: those of `terms`, or the first nine."""
    bands = dict(list(model.bands().groupby("term", sort=False)))
    if terms is None:
        chosen = sorted(bands, key=lambda column: column == INTERCEPT)[:MAX_CURVES]
    else:
        term_of = dict(zip(model.data_.columns, model.data_.term_of, strict=True))
        chosen = []
        for term in [terms] if isinstance(terms, str) else terms:
            found = [column for column in bands if term in (column, term_of.get(column))]
            if not found:
                raise InputError(f"{term!r} is not a varying term.{suggestion(term, bands)}")
            chosen += found
    width, height = (SMALL, 2.0) if len(chosen) in (3, 5) or len(chosen) > 5 else (MEDIUM, 2.2)
    titles = marks.labels(chosen, 22)
    return [
        Panel(partial(_curve, model, bands[column], title), width, height, column)
        for column, title in zip(chosen, titles, strict=True)
    ]


def _curve(model: "Model", band: pd.DataFrame, title: str, ax: Axes) -> None:
    at = band["index"]
    marks.band(ax, at, band["band_low"], band["band_high"], alpha=0.13)
    marks.band(ax, at, band["conf_low"], band["conf_high"])
    ax.plot(at, band["estimate"], color=BLUE, marker="o" if len(at) <= 12 else None, markersize=3)
    marks.zero_line(ax)
    marks.rug(ax, model.index_)
    ax.set_title(title, parse_math=False)
    ax.set_ylabel("Coefficient")
    _index_axis(model, ax)


def _index_axis(model: "Model", ax: Axes) -> None:
    ax.set_xlabel(marks.shorten(model.index_name_), parse_math=False)
    if is_date(model.data_.roles["index"]):  # Days from 1970, as matplotlib counts them too.
        locator = AutoDateLocator(minticks=2, maxticks=5)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def path(model: "Model") -> list[Panel]:
    """The size of each term's levels and slopes as one penalty falls, the other as chosen."""
    fit, first = model.solution_, int(model.data_.intercept)
    if fit.path is None:
        return []
    lambdas, norms = fit.path.lambdas, fit.path.norms[:, first:]
    names = np.array(list(model.structure_), dtype=object)[fit.kept[first:]]
    active = np.flatnonzero(fit.verdicts[fit.kept[first:]])
    shown = active[np.argsort(-norms[fit.chosen, active, 0], kind="stable")][: len(PALETTE)]

    def draw(part: int, ax: Axes) -> None:
        points = lambdas[:, 1 - part] == lambdas[fit.chosen, 1 - part]
        x, sizes = lambdas[points, part], norms[points, :, part]
        ax.plot(x, np.delete(sizes, shown, axis=1), color=LIGHT, linewidth=0.8)
        lines = [ax.plot(x, sizes[:, j], color=c)[0] for j, c in zip(shown, PALETTE, strict=False)]
        ax.axvline(lambdas[fit.chosen, part], color=INK, linewidth=0.7, linestyle="--")
        ax.set_xscale("log")
        ax.invert_xaxis()
        ax.set_title(("Levels: zero or not", "Slopes: constant or not")[part])
        ax.set_xlabel(("Penalty on levels, λ₁", "Penalty on slopes, λ₂")[part])
        ax.set_ylabel("Standardised size")
        if lines and not part:
            ax.set_ylim(top=1.45 * sizes.max() or 1.0)
            labels = marks.labels(names[shown], 10)
            cover = {"frameon": True, "edgecolor": "none", "framealpha": 1.0}
            legend = ax.legend(lines, labels, loc="upper left", ncols=3, columnspacing=0.8, **cover)
            for text in legend.get_texts():
                text.set_parse_math(False)

    return [Panel(partial(draw, k), label=label) for k, label in enumerate(("Levels", "Slopes"))]


def stability(model: "Model") -> list[Panel]:
    """The share of bootstrap resamples that gave each term each verdict."""
    table = model.stability_.iloc[int(model.data_.intercept) :]
    table = table.sort_values(["zero", "constant"], kind="stable").head(MAX_TERMS)

    def draw(ax: Axes) -> None:
        start = np.zeros(len(table))
        for verdict, colour in _VERDICT_COLOURS.items():
            ax.barh(range(len(table)), table[verdict], 0.7, start, color=colour, label=verdict)
            start = start + table[verdict].to_numpy()
        marks.name_rows(ax, table["term"], 18)
        ax.set_xlim(0, 1)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlabel("Share of resamples")
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=0.8)

    return [Panel(draw, height=1.0 + 0.2 * len(table), label="Stability")] if len(table) else []


def residuals(model: "Model") -> list[Panel]:
    """Residuals against the fitted values and against the index."""

    def draw(against_index: bool, ax: Axes) -> None:
        marks.scatter(ax, model.index_ if against_index else model.fitted_values_, model.residuals_)
        marks.zero_line(ax)
        ax.set_ylabel("Residual")
        ax.set_xlabel("Fitted value")
        if against_index:
            _index_axis(model, ax)

    panels = [
        Panel(partial(draw, False), SMALL, 2.0, "Residuals against fitted values"),
        Panel(partial(draw, True), SMALL, 2.0, "Residuals against the index"),
    ]
    return panels if np.ptp(model.fitted_values_) > 1e-6 * np.ptp(model.residuals_) else panels[1:]


def influence(model: "Model") -> list[Panel]:
    """Cook's distance against the index, with the influential rows numbered."""

    def draw(ax: Axes) -> None:
        distances = influence_of(model.specification_, model.solution_).distances
        marks.scatter(ax, model.index_, distances, color=GREY)
        top = model.influence(3).query("influential")
        ax.plot(top["index"], top["cooks_distance"], "o", color=VERMILION, markersize=3.5)
        for row, x, y in top[["row", "index", "cooks_distance"]].itertuples(index=False):
            ax.annotate(str(row), (x, y), (4, 2), textcoords="offset points", color=VERMILION)
        ax.set_ylabel("Cook's distance")
        _index_axis(model, ax)

    return [Panel(draw, SMALL, 2.0, "Influence")]
