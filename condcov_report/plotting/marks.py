"""Marks that figures share. Each draws a bounded amount, however many rows there are."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .style import BLUE, DIVERGING, GREY, SEQUENTIAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

MAX_POINTS = 1500
_LEGEND_LINE, _LEGEND_KEY = 50, 5  # In letters: a panel's width, and a key with its gaps.


def text_width(text: str) -> float:
    """Roughly, in lower-case letters."""
    return sum(
        2 if east_asian_width(c) in "WF" or c in "MW" else 1.3 if c.isupper() else 1 for c in text
    )


def shorten(text: object, most: int = 24) -> str:
    """A name in about `most` letters' width. Its middle goes: long names differ at either end."""
    label = " ".join(str(text).split())
    if text_width(label) <= most:
        return label
    keep = most - 1
    while (
        text_width(short := f"{label[: (keep + 1) // 2]}…{label[len(label) - keep // 2 :]}") > most
    ):
        keep -= 1
    return short


def labels(texts: Iterable[object], most: int = 24) -> list[str]:
    """Shortened names. Any that would then look alike keep the part in which they differ."""
    full = [" ".join(str(text).split()) for text in texts]
    short = [shorten(text, most) for text in full]
    for clash in {label for label in short if short.count(label) > 1}:
        places = [i for i, label in enumerate(short) if label == clash]
        shared = next(
            (k for k, at in enumerate(zip(*(full[i] for i in places))) if len(set(at)) > 1),  # noqa: B905
            min(len(full[i]) for i in places),
        )
        for i in places if shared > 6 else ():
            short[i] = shorten("…" + full[i][shared - 4 :], most)
    return short


def thin(n: int, most: int = MAX_POINTS) -> NDArray[np.intp]:
    """The positions of at most `most` of n rows, drawn at random but the same every time."""
    if n <= most:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, most, replace=False))


def points(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    *,
    color: str = GREY,
    most: int = MAX_POINTS,
    **style: Any,
) -> None:
    """At most `most` points and the extreme ones, as a bitmap: vectors are slow to print."""
    x, y = np.asarray(x), np.asarray(y)
    if not len(x):
        return
    rows = np.union1d(thin(len(x), most), [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    size, alpha = (3.4, 0.7) if len(rows) < 150 else (2.4, 0.45)
    style = {"marker": "o", "markersize": size, "alpha": alpha, "zorder": 1, **style}
    ax.plot(x[rows], y[rows], ls="", color=color, markeredgewidth=0, rasterized=True, **style)


def rug(ax: Axes, x: ArrayLike, most: int = 100) -> None:
    """Ticks along the bottom at up to `most` evenly spaced order statistics of x."""
    ordered = np.sort(np.asarray(x, dtype=float))
    at = np.unique(ordered[np.linspace(0, len(ordered) - 1, most).round().astype(int)])
    heights = np.tile([0, 0.03, np.nan], len(at))  # One broken line is one element of the SVG.
    ax.plot(np.repeat(at, 3), heights, color=GREY, lw=0.5, transform=ax.get_xaxis_transform())


def band(
    ax: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, *, color: str = BLUE, **style: Any
) -> None:
    """A shaded interval around a curve."""
    ax.fill_between(x, low, high, **{"color": color, "alpha": 0.2, "linewidth": 0, **style})


def zero_line(ax: Axes, *, vertical: bool = False) -> None:
    (ax.axvline if vertical else ax.axhline)(0, color=GREY, linewidth=0.6, zorder=0.9)


def few_ticks(axis: Axis, most: int, *, whole: bool = False) -> None:
    """Round ticks that cut the axis into at most `most` steps."""
    from matplotlib.ticker import MaxNLocator  # Panels are planned before matplotlib is loaded.

    axis.set_major_locator(
        MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 3)
    )


def percent_ticks(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:z.4g}%".replace("-", "−"))


def legend_above(ax: Axes, handles: Iterable[Any], names: Iterable[object], **style: Any) -> None:
    """A legend over the axes, in as many rows as it takes to show the names whole."""
    shown = labels(names, _LEGEND_LINE - _LEGEND_KEY)
    widths = [text_width(label) + _LEGEND_KEY for label in shown] or [1.0]
    fit = len(widths) if sum(widths) <= _LEGEND_LINE else int(_LEGEND_LINE // max(widths))
    columns = max(1, fit)
    close = {"columnspacing": 0.9, "handletextpad": 0.3, "borderaxespad": 0, "labelspacing": 0.2}
    place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": columns, "borderpad": 0.2}
    style = {**close, **place, **style}
    ax.legend(list(handles), shown, **style)


def name_rows(ax: Axes, names: Iterable[object], most: int = 24) -> None:
    """Label y = 0, 1, ... with names, from the top down."""
    shown = labels(names, most)
    ax.set_yticks(range(len(shown)), shown, parse_math=False)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def heat_map(
    ax: Axes, values: ArrayLike, *, label: str, signed: bool = True, limit: float | None = None
) -> None:
    """A matrix in colour, with a key on its right. Label its rows with `name_rows`."""
    values = np.asarray(values, dtype=float)
    top = limit or float(np.nanmax(np.abs(values), initial=0)) or 1.0
    low, colours = (-top, DIVERGING) if signed else (0, SEQUENTIAL)
    ax.imshow(values, cmap=colours, vmin=low, vmax=top, aspect="auto", interpolation="nearest")
    # An image for a key, since a real colour bar is hundreds of shapes.
    key = ax.inset_axes((1.03, 0, 0.035, 1))
    ramp = np.linspace(top, low, 128)[:, None]
    key.imshow(ramp, cmap=colours, extent=(0, 1, low, top), aspect="auto")
    key.set_xticks([])
    key.yaxis.tick_right()
    few_ticks(key.yaxis, 5)
    key.yaxis.set_label_position("right")
    key.set_ylabel(label)
    for axes in (ax, key):
        axes.spines[:].set_visible(False)


def rows_height(rows: int) -> float:
    """The height of a panel with this many named rows."""
    return max(1.3, 0.72 + 0.135 * rows)


def intervals(
    ax: Axes, estimate: ArrayLike, low: ArrayLike, high: ArrayLike, *, emphasis: bool = True
) -> None:
    """A point and a line at y = 0, 1, ... With `emphasis`, open where the line reaches 0."""
    estimate, low, high = (np.asarray(values, dtype=float) for values in (estimate, low, high))
    rows = np.arange(len(estimate))
    ends = np.column_stack([low, high, np.full(len(rows), np.nan)])
    ax.plot(ends.ravel(), rows.repeat(3), color=BLUE, linewidth=1.2, solid_capstyle="butt")
    unsure = (low <= 0) & (high >= 0) & emphasis
    for chosen, face in ((~unsure, BLUE), (unsure, "w")):
        ax.plot(estimate[chosen], rows[chosen], "o", color=BLUE, markerfacecolor=face)
