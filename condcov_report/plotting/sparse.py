"""Figures of a sparse fit: how stable its selection is, and how its penalty was chosen."""

from typing import TYPE_CHECKING

import numpy as np

from . import marks
from .panel import Panel
from .style import BLUE, GREY, PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..reduction.sparse.estimator import SparseSIR

MAX_TERMS, MAX_PATHS = 15, 4
_DASHES = ("-", "--", ":", "-.")


def stability(model: SparseSIR, *, most: int = MAX_TERMS) -> list[Panel]:
    """How often half-samples select each of the leading terms."""
    table = model.selection().head(most).sort_values("frequency", ascending=False, kind="stable")

    def draw(ax: Axes) -> None:
        ax.axvline(0.5, color=GREY, linewidth=0.6, linestyle=":")
        for selected, edge, face in ((True, BLUE, BLUE), (False, GREY, "w")):
            rows = np.flatnonzero(table["selected"] == selected)
            shares = table["frequency"].to_numpy()[rows]
            ax.plot(shares, rows, "o", color=edge, markerfacecolor=face, markersize=4.5)
        marks.name_rows(ax, table["term"], 22)
        marks.percent_ticks(ax.xaxis)
        ax.set(xlabel="Half-samples that select it", xlim=(0, 1.05), xticks=[0, 0.5, 1])

    return [Panel(draw, height=marks.rows_height(len(table)))] if len(table) else []


def path(model: SparseSIR) -> list[Panel]:
    """What each direction predicts in held-out rows, as a falling penalty lets columns in."""
    table = model.path()
    count = min(model.n_components_, MAX_PATHS)

    def draw(ax: Axes) -> None:
        for j in range(count):
            part = table[table["direction"] == j + 1]
            label = f"direction {j + 1}"
            ax.plot(part["penalty"], part["explained"], _DASHES[j], color=PALETTE[j], label=label)
            chosen = part[part["chosen"]]
            ax.plot(chosen["penalty"], chosen["explained"], "o", color=PALETTE[j], markersize=5)
        ax.set(xlabel="Penalty", ylabel="Explained in held-out rows", xlim=(0, None))
        marks.percent_ticks(ax.yaxis)
        if count > 1:
            ax.legend(loc="lower right")

    return [Panel(draw, height=2.1)] if count else []
