"""Residuals against fitted values and against predictors, for any regression."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from . import marks
from .panel import MEDIUM, Panel
from .style import BLUE, GREY
from .trend import trend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_COLUMNS, POINTS_A_CELL = 12, 400
_MOST_ROWS = 3  # Of small plots. More would tower over the panel beside them.
SURE_COLUMNS = 2 * _MOST_ROWS  # So many are shown however long their names are.
_LETTERS = 50  # A panel's width, in letters of the cells' names.
_CELL_HEIGHT, _LEAST_HEIGHT = 0.72, 2.0  # Inches.
_GAP, _HEAD = 0.06, 0.26  # Beside a cell and above it, as shares of its width and height.
_REACH = 0.99  # A cell's height holds this share of the residuals, so that a trend stays visible.


def against_fitted(fitted: np.ndarray, residuals: np.ndarray, xlabel: str, ylabel: str) -> Panel:
    """The residuals with their local average. The labels name the two scales."""

    def draw(ax: Axes) -> None:
        marks.zero_line(ax)
        marks.points(ax, fitted, residuals)
        curve = trend(fitted, residuals[:, None])
        ax.plot(curve.at, curve.mean[:, 0], color=BLUE)
        ax.set(xlabel=xlabel, ylabel=ylabel)

    return Panel(draw, height=2.1, label="residuals against fitted values")


def against_columns(
    residuals: np.ndarray, columns: Iterable[tuple[str, np.ndarray]], most: int = MAX_COLUMNS
) -> list[Panel]:
    """A small plot for each of the first columns, from its least value to its greatest.

    A column of two values could show no curve, and is passed over. The plots share one set of axes,
    since a figure's time goes by the number of axes.
    """
    graded = ((name, x) for name, x in columns if ((x != x.min()) & (x != x.max())).any())
    shown = dict(islice(graded, most))
    if not shown:
        return []
    longest = max(map(marks.text_width, shown))
    across = min(ceil(len(shown) ** 0.5), max(2, int(_LETTERS // (longest + 1))))
    shown = dict(islice(shown.items(), across * _MOST_ROWS))
    height = max(_CELL_HEIGHT * ceil(len(shown) / across), _LEAST_HEIGHT)
    draw = partial(_draw_cells, residuals, shown, across)
    return [Panel(draw, MEDIUM, height, f"residuals against {', '.join(shown)}")]


def _draw_cells(
    residuals: np.ndarray, columns: Mapping[str, np.ndarray], count: int, ax: Axes
) -> None:
    """`count` plots stand in each row."""
    reach = np.quantile(np.abs(residuals), _REACH) or 1.0
    heights = (residuals / reach).clip(-1, 1) / 2
    drawn = marks.thin(len(residuals), POINTS_A_CELL)
    points, curves, zeros, gap = [], [], [], [[np.nan, np.nan]]
    labels = marks.labels(columns, _LETTERS // count)
    for k, (label, x) in enumerate(zip(labels, columns.values(), strict=True)):
        corner = np.array([k % count * (1 + 2 * _GAP), -(k // count) * (1 + _HEAD)])
        across = (x - x.min()) / (np.ptp(x) or 1.0)
        curve = trend(across, residuals[:, None] / reach)
        points.append(np.column_stack([across[drawn], heights[drawn]]) + corner)
        curves += [np.column_stack([curve.at, curve.mean[:, 0].clip(-1, 1) / 2]) + corner, gap]
        zeros += [np.array([[0, 0], [1, 0]]) + corner, gap]
        ax.text(corner[0], corner[1] + 0.54, label, fontsize=7.5, parse_math=False)
    ax.plot(*np.vstack(zeros).T, color=GREY, linewidth=0.5, zorder=1.5)
    cloud = np.vstack(points)
    marks.points(ax, *cloud.T, most=len(cloud), markersize=1.8, alpha=0.4)
    ax.plot(*np.vstack(curves).T, color=BLUE, linewidth=1.2)
    rows = ceil(len(columns) / count)
    ax.set_xlim(-_GAP, count * (1 + 2 * _GAP) - _GAP)
    ax.set_ylim(0.45 - rows * (1 + _HEAD) + _HEAD, 0.5 + _HEAD)
    ax.set_axis_off()
