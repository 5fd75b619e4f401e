"""Figures of any estimate of directions."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InputError
from . import marks
from .panel import MEDIUM, SMALL, Panel
from .response import ResponseScale, first_response, largest_groups
from .style import BLUE, GREY, LIGHT, PALETTE
from .trend import trend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..data import ModelData
    from ..reduction.base import Reduction

MAX_DIRECTIONS, MAX_EIGENVALUES, MAX_LOADINGS, MAX_GROUPS = 4, 15, 15, 12
_MARKERS = "osD^vPX"


def leading_scores(model: Reduction, count: int) -> np.ndarray:
    """The rows' scores on the leading directions, in standard deviations."""
    scores = model.scores(count)
    return scores / np.sqrt(np.average(scores**2, axis=0, weights=model.data_.weights))


def scree(model: Reduction) -> list[Panel]:
    """The leading eigenvalues, with those of the kept directions filled."""
    table = model.scree().head(MAX_EIGENVALUES)

    def draw(ax: Axes) -> None:
        marks.zero_line(ax)
        ax.plot(table["direction"], table["eigenvalue"], color=LIGHT, linewidth=1)
        for kept, label, edge, face in ((True, "kept", BLUE, BLUE), (False, "not kept", GREY, "w")):
            if len(part := table[table["kept"] == kept]):
                at = part["direction"], part["eigenvalue"]
                ax.plot(*at, "o", color=edge, markerfacecolor=face, markersize=5, label=label)
        marks.few_ticks(ax.xaxis, 8, whole=True)
        ax.set(xlabel="Direction", ylabel="Eigenvalue", xlim=(0.5, len(table) + 0.5))
        ax.legend(loc="upper right")

    return [Panel(draw, height=2.1)] if len(table) else []


def _draw_loadings(ax: Axes, table: pd.DataFrame, direction: int, letters: int) -> None:
    marks.zero_line(ax, vertical=True)
    marks.intervals(ax, table["estimate"], table["conf_low"], table["conf_high"])
    marks.name_rows(ax, table.index, letters)
    ax.set(xlabel="Standardised loading", title=f"Direction {direction}", xlim=(-1.08, 1.08))
    ax.set_xticks([-1, 0, 1] if letters < 20 else [-1, -0.5, 0, 0.5, 1])


def loadings(model: Reduction, *, most: int = MAX_LOADINGS) -> list[Panel]:
    """Each direction's `most` largest standardised loadings, with 95% intervals."""
    tidy = model.tidy(standardized=True)
    count = min(model.n_components_, MAX_DIRECTIONS)
    narrow = count == 3 and max(map(len, tidy["term"])) <= 12
    panels = []
    for direction in range(1, count + 1):
        table = tidy[tidy["direction"] == direction].set_index("term")
        table = table.sort_values("estimate", key=np.abs, ascending=False, kind="stable").head(most)
        draw = partial(
            _draw_loadings, table=table, direction=direction, letters=12 if narrow else 22
        )
        height = marks.rows_height(min(most, tidy["direction"].value_counts().max()))
        panels.append(Panel(draw, SMALL if narrow else MEDIUM, height, f"direction {direction}"))
    return panels


def _draw_response(ax: Axes, model: Reduction, score: np.ndarray, scale: ResponseScale) -> None:
    y = scale(first_response(model.data_)[0])
    marks.points(ax, score, y)
    limits = ax.get_ylim()
    curve = trend(score, y[:, None], model.data_.weights)
    mean, margin = curve.mean[:, 0], 1.96 * curve.std_error[:, 0]
    marks.band(ax, curve.at, mean - margin, mean + margin)
    ax.plot(curve.at, mean, color=BLUE)
    scale.label(ax.yaxis)
    ax.set_ylim(limits)


def _draw_groups(ax: Axes, model: Reduction, score: np.ndarray) -> None:
    data = model.data_
    assert data.levels is not None
    codes = largest_groups(data, MAX_GROUPS)
    shown = np.isin(data.y, codes)
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, shown.sum())
    marks.points(ax, score[shown], codes.searchsorted(data.y[shown]) + jitter)
    quartiles = np.array([np.quantile(score[data.y == code], [0.5, 0.25, 0.75]) for code in codes])
    marks.intervals(ax, *quartiles.T, emphasis=False)
    marks.name_rows(ax, [data.levels[code] for code in codes], 16)
    ax.set_ylabel(marks.shorten(data.response, 30))


def response(model: Reduction, *, n_components: int | None = None) -> list[Panel]:
    """The response against each direction; if none was kept, against the best candidate."""
    if n_components is None:
        n_components = min(max(model.n_components_, 1), MAX_DIRECTIONS, len(model.eigenvalues_))
    if not 0 <= n_components <= len(model.eigenvalues_):
        raise InputError(f"n_components must be at most {len(model.eigenvalues_)} for this fit.")
    if not n_components:
        return []
    scores = leading_scores(model, n_components)
    scale = ResponseScale(*first_response(model.data_))

    def draw(ax: Axes, j: int) -> None:
        if model.data_.levels is None:
            _draw_response(ax, model, scores[:, j], scale)
        else:
            _draw_groups(ax, model, scores[:, j])
        ax.set_xlabel(f"Direction {j + 1} ({'SD' if j < model.n_components_ else 'not kept'})")

    return [
        Panel(partial(draw, j=j), height=2.2, label=f"direction {j + 1}")
        for j in range(n_components)
    ]


def plane(model: Reduction) -> list[Panel]:
    """The rows on the first two directions, marked by the response's group or third."""
    return plane_of(model.data_, leading_scores(model, 2)) if len(model.eigenvalues_) > 1 else []


def plane_of(data: ModelData, scores: np.ndarray) -> list[Panel]:
    scores = scores[:, :2]
    y, title = first_response(data)
    if data.levels is None:
        thirds = (3 * ResponseScale(y, title).ranks(y)).astype(int)
        words = (f"low {marks.shorten(title, 30)}", "middle", "high")
        groups = {word: thirds == k for k, word in enumerate(words)}
        colours: tuple[str, ...] = (BLUE, GREY, PALETTE[1])
    else:
        codes = largest_groups(data, len(PALETTE))
        labels = [data.levels[code] for code in codes]
        groups, colours = dict(zip(labels, (y == code for code in codes), strict=True)), PALETTE

    def draw(ax: Axes) -> None:
        drawn = np.zeros(len(y), dtype=bool)
        drawn[marks.thin(len(y))] = True
        labels = []
        for (label, rows), colour, marker in zip(groups.items(), colours, _MARKERS, strict=False):
            if (rows & drawn).any():
                marks.points(ax, *scores[rows & drawn].T, color=colour, marker=marker, alpha=0.7)
                labels.append(label)
        ax.set(xlabel="Direction 1 (SD)", ylabel="Direction 2 (SD)")
        marks.legend_above(ax, ax.lines, labels, markerscale=1.8)

    return [Panel(draw, height=2.2)]
