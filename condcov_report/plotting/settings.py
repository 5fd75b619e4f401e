"""Matplotlib's settings for every figure."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from .fonts import coverage, uncommon
from .marks import few_ticks
from .panel import Panel
from .style import GREY, INK, PALETTE

_SANS = ("Arial", "Liberation Sans", "Helvetica")
_SETTINGS: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.use_mathtext": False,
    "axes.labelcolor": INK,
    "axes.labelpad": 3,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 5,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # A stated height spares a search for it at every draw.
    "font.family": "sans-serif",
    "font.sans-serif": [*_SANS, "DejaVu Sans"],
    "font.size": 8.5,
    "grid.color": "#e4e7eb",
    "grid.linewidth": 0.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "svg.fonttype": "none",  # The viewer sets the text, in any script that it has a font for.
    "svg.hashsalt": "condcov-report",
    "text.color": INK,
    "text.hinting": "no_hinting",  # Text is then as wide in a bitmap as it was measured.
    "text.parse_math": False,
    "text.usetex": False,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "color": GREY,
            "labelcolor": INK,
            "labelsize": 8,
            "major.pad": 2.5,
            "major.size": 2.5,
            "major.width": 0.6,
        }.items()
    },
}

_lock = threading.RLock()  # Matplotlib's settings are global.


_depth = threading.local()


@contextmanager
def styled(*, from_defaults: bool = False) -> Iterator[None]:
    """Draw in the package's style, over the user's settings or over matplotlib's defaults.

    Within another `styled` it costs nothing, so many figures can share one.
    """
    if getattr(_depth, "inside", False):
        yield
        return
    with _lock, matplotlib.rc_context():
        if from_defaults:
            matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type]
        _depth.inside = True
        try:
            yield
        finally:
            _depth.inside = False


def texts_of(ax: Any) -> list[Text]:
    """Every text of the axes that exists yet. `findobj` would make the ticks of every axis."""
    ticks = [tick.label1 for axis in (ax.xaxis, ax.yaxis) for tick in axis.majorTicks]
    legend = ax.get_legend()
    parts = (ax.xaxis.label, ax.yaxis.label, *ticks, *ax.get_children())
    found = [part for part in parts if isinstance(part, Text)]
    found += [*legend.get_texts(), legend.get_title()] if legend else []
    return found + [text for child in ax.child_axes for text in texts_of(child)]


def _decimal(value: float, _: object = None) -> str:
    return f"{value:,.10g}"


def _power(value: float, _: object = None) -> str:
    mantissa, power = f"{value:.0e}".split("e")
    raised = str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{raised}" if mantissa == "1" else f"{mantissa}×10{raised}"


def draw(panel: Panel, ax: Axes) -> None:
    """Fill the axes, with no TeX in users' names or in a logarithmic scale's labels."""
    for axis in (ax.xaxis, ax.yaxis):
        few_ticks(axis, 5)  # A tick costs as much to draw as a curve, and a panel needs few.
    before = {text: text.get_text() for text in texts_of(ax)}
    panel.draw(ax)
    # Axes that a user made hold labels and titles from before our style applied.
    for text in texts_of(ax):
        if (shown := text.get_text()) and shown != before.get(text):
            text.set_parse_math(False)
            text.set_usetex(False)
            # Each further family slows a text down, so only one that needs them gets them.
            if not shown.isascii():
                wide = coverage(uncommon([shown]))[0]
                text.set_fontfamily(["sans-serif", "DejaVu Sans", *wide])
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_locator(), LogLocator):
            low, high = sorted(axis.get_view_interval())
            steps = (1,) if high > 300 * low else (1, 3) if high > 40 * low else (1, 2, 5)
            axis.set_major_locator(LogLocator(subs=steps, numticks=7))
            axis.set_major_formatter(
                FuncFormatter(_decimal if low > 5e-5 and high < 1e7 else _power)
            )
        if axis.get_scale() == "log":
            axis.set_minor_locator(NullLocator())
            axis.set_minor_formatter(NullFormatter())
