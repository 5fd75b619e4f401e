"""Figures of the tests of terms, and of directions that the inverse mean cannot see."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from . import marks
from .panel import Panel
from .response import ResponseScale
from .style import BLUE, GREY, LIGHT
from .trend import trend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..reduction.selection.base import TermSelection
    from ..reduction.selection.hidden import Curvature, HiddenDirections

MAX_TERMS = 20
_SMALLEST_POWER = 8
_UNEXPLAINED = {"level": "Rank", "spread": "Distance from median", "class": "Class"}


def elimination(model: TermSelection, *, most: int = MAX_TERMS) -> list[Panel]:
    """Each term's p-value in backward elimination, against the threshold."""
    result = model.elimination_
    table = result.table.head(most)
    evidence = -np.log10(table["p_value"].to_numpy().clip(10.0**-_SMALLEST_POWER))
    rows, kept = np.arange(len(table)), table["kept"].to_numpy()

    def draw(ax: Axes) -> None:
        ax.hlines(rows, 0, evidence, color=LIGHT, linewidth=1)
        ax.axvline(-np.log10(result.threshold), color=GREY, linewidth=0.8, linestyle="--")
        ax.plot(evidence[kept], rows[kept], "o", color=BLUE)
        ax.plot(evidence[~kept], rows[~kept], "o", color=GREY, markerfacecolor="w")
        marks.name_rows(ax, table["term"], 22)
        ax.set_xticks([0, 2, 4, 6, 8], ["1", "0.01", "10⁻⁴", "10⁻⁶", "≤10⁻⁸"])
        ax.set(xlabel="p-value", xlim=(-0.3, _SMALLEST_POWER + 0.6))

    return [Panel(draw, height=marks.rows_height(len(table)))]


def hidden(model: TermSelection) -> list[Panel]:
    """For each hidden direction: the response against it, and what the other directions leave."""
    search = model.hidden_directions()
    panels = []
    for j, one in enumerate(search.found, start=1):
        label = "hidden direction" + f" {j}" * (len(search.found) > 1)
        for draw in (_draw_response, _draw_residuals):
            filled = partial(draw, search=search, one=one, label=label.capitalize())
            panels.append(Panel(filled, height=2.2, label=label))
    return panels


def _draw_response(ax: Axes, search: HiddenDirections, one: Curvature, label: str) -> None:
    data, x = search.data, search.scores(one)
    y = data.y[search.rows]
    if data.levels is None:
        scale = ResponseScale(y, data.response)
        _cloud(ax, x, scale(y))
        scale.label(ax.yaxis)
    else:
        codes = np.sort(np.argsort(-np.bincount(y.astype(int)), kind="stable")[:12])
        shown = np.isin(y, codes)
        jitter = np.random.default_rng(0).uniform(-0.28, 0.28, shown.sum())
        marks.points(ax, x[shown], codes.searchsorted(y[shown]) + jitter)
        marks.name_rows(ax, [data.levels[code] for code in codes], 16)
        ax.set_ylabel(marks.shorten(data.response, 30))
    ax.set_xlabel(label)


def _draw_residuals(ax: Axes, search: HiddenDirections, one: Curvature, label: str) -> None:
    marks.zero_line(ax)
    _cloud(ax, search.scores(one), one.residuals)
    ax.set(xlabel=label, ylabel=f"{_UNEXPLAINED[one.score]}, residual")


def _cloud(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    marks.points(ax, x, y)
    limits, curve = ax.get_ylim(), trend(x, y[:, None])
    mean, margin = curve.mean[:, 0], 1.96 * curve.std_error[:, 0]
    marks.band(ax, curve.at, mean - margin, mean + margin)
    ax.plot(curve.at, mean, color=BLUE)
    ax.set_ylim(limits)
