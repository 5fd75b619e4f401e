"""Panels as files, without pyplot and without matplotlib's slow layout engines."""

import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any
from unicodedata import bidirectional, category, east_asian_width

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox

from .kinds import grid_of
from .panel import Panel
from .settings import draw, styled, texts_of
from .svg import slim

# Without dates, the same figure is the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
FORMATS = tuple(_METADATA)
_PAD = 5  # Points kept clear, also for a viewer whose font is a little wider than ours.


def _fold_offset(axis: Axis, label: str) -> None:
    """Put the ticks' common factor or offset in the label. On its own it would overlap a title."""
    formatter = axis.get_major_formatter()
    formatter.set_locs(list(axis.get_majorticklocs()))
    offset = formatter.get_offset()
    sign = "×" if offset[:1].isdigit() else ""
    axis.label.set_text(f"{label} ({sign}{offset})".strip() if offset else label)
    axis.offsetText.set_visible(False)


def _place(ax: Axes, cell: Bbox, renderer: RendererSVG) -> None:
    """Size the axes so that they and their labels fill `cell`, in points."""
    to_figure = ax.figure.transFigure.inverted()
    if not ax.axison:
        ax.set_position(cell.transformed(to_figure))
        return
    labels = {axis: axis.get_label_text() for axis in (ax.xaxis, ax.yaxis)}
    for attempt in range(3):
        for axis, label in labels.items():
            _fold_offset(axis, label)
        outer = ax.get_tightbbox(renderer, for_layout_only=True)
        assert outer is not None
        inner = ax.bbox.frozen()
        box = Bbox(inner.get_points() + cell.get_points() - outer.get_points())
        box.x1, box.y1 = max(box.x1, box.x0 + 20), max(box.y1, box.y0 + 20)
        settled = attempt == 2 or np.allclose(box.size, inner.size, rtol=0.2)
        if settled:  # New ticks for the new size could be wider than those just measured.
            for axis in (ax.xaxis, ax.yaxis):
                axis.set_major_locator(FixedLocator(list(axis.get_majorticklocs())))
        ax.set_position(box.transformed(to_figure))
        if settled:
            break
    # Labels left to place themselves would measure every tick again.
    ax.xaxis.set_label_coords(0.5, (ax.xaxis.label.get_position()[1] - inner.y0) / box.height)
    ax.yaxis.set_label_coords((ax.yaxis.label.get_position()[0] - inner.x0) / box.width, 0.5)
    for text in ax.get_children():
        if isinstance(text, Text) and text.get_text() and text.get_text() == ax.get_title("left"):
            _keep_inside(text, 0, cell, box, renderer)
    _keep_inside(ax.xaxis.label, 0, cell, box, renderer)
    _keep_inside(ax.yaxis.label, 1, cell, box, renderer)


def _keep_inside(text: Text, along: int, cell: Bbox, box: Bbox, renderer: RendererSVG) -> None:
    """Slide, and if need be shrink, a title or an axis label that is longer than its axis."""
    extent = text.get_window_extent(renderer)
    if extent.size[along] > cell.size[along]:
        text.set_fontsize(float(text.get_fontsize()) * cell.size[along] / extent.size[along])
        extent = text.get_window_extent(renderer)
    shift = max(0, cell.min[along] - extent.min[along]) + min(
        0, cell.max[along] - extent.max[along]
    )
    (text.set_y if along else text.set_x)(text.get_position()[along] + shift / box.size[along])


def _choose_fonts(figure: Figure) -> None:
    letters = {c for ax in figure.axes for text in texts_of(ax) for c in text.get_text()}
    # WeasyPrint sets an SVG's text one letter at a time, from left to right. Scripts that join,
    # combine or run the other way are drawn as outlines instead.
    joined = any(bidirectional(c) in ("R", "AL") or category(c)[0] == "M" for c in letters)
    matplotlib.rcParams["svg.fonttype"] = "path" if joined else "none"
    # A report warns once of letters that no font has, and says what to install.
    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
    # Journals ask for TrueType, as which matplotlib wrongly embeds East Asian OpenType.
    wide = any(east_asian_width(letter) in "WFH" for letter in letters)
    matplotlib.rcParams["pdf.fonttype"] = 3 if wide else 42


def render(panels: Sequence[Panel], file_format: str = "svg", dpi: int = 200) -> bytes:
    """One file that holds the panels in a grid."""
    rows, columns, size = grid_of(panels)
    width, height = 72 * size[0] / columns, 72 * size[1] / rows
    with styled(from_defaults=True), warnings.catch_warnings():
        figure = Figure(figsize=size, dpi=72)
        FigureCanvasSVG(figure)
        cells = {}
        for i, panel in enumerate(panels):
            left, bottom = i % columns * width, (rows - 1 - i // columns) * height
            guess = Bbox.from_bounds(left + 40, bottom + 30, width - 48, height - 42)
            ax = figure.add_axes(guess.transformed(figure.transFigure.inverted()).bounds)
            draw(panel, ax)
            cells[ax] = Bbox.from_bounds(left, bottom, width, height).padded(-_PAD)
        _choose_fonts(figure)
        renderer = RendererSVG(columns * width, rows * height, io.StringIO())
        for ax, cell in cells.items():
            _place(ax, cell, renderer)
        buffer = io.BytesIO()
        figure.savefig(buffer, format=file_format, dpi=dpi, metadata=_METADATA[file_format])
    return slim(buffer.getvalue()) if file_format == "svg" else buffer.getvalue()


def render_each(panels: Sequence[Panel]) -> Iterator[bytes]:
    """An SVG of each panel."""
    with styled(from_defaults=True):
        for panel in panels:
            yield render([panel])
