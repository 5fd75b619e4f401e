"""One curve with its pointwise and simultaneous bands, along numbers or dates."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from . import marks
from .style import BLUE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LIMITS = ["estimate", "conf_low", "conf_high", "band_low", "band_high"]
_MOST_ROWS = (0.01, 0.99)  # The quantiles of the index between which a band is always drawn whole.
_FLARING = 2.0  # A band flares if all of it is this many times as high as that part.
_LARGEST_RATIO = 1000.0  # A band beyond this ratio, or its inverse, runs off its panel.


def draw_curve(
    at: pd.Series,
    band: pd.DataFrame,
    rows: np.ndarray,
    labels: tuple[str, str, str],
    kind: str,  # "level", "probability", "effect" or "ratio"
    dates: bool,
    ax: Axes,
) -> None:
    estimate, low, high, lowest, highest = band[LIMITS].to_numpy().T
    marks.band(ax, at, lowest, highest, alpha=0.13)
    marks.band(ax, at, low, high)
    ax.plot(at, estimate, color=BLUE, marker="o" if len(at) <= 12 else None, markersize=3)
    if with_zero := kind in ("effect", "ratio"):
        marks.zero_line(ax)
    _fit_to_most_rows(ax, at.to_numpy(), rows, estimate, lowest, highest, with_zero)
    marks.rug(ax, rows)
    ax.set_title(labels[0], parse_math=False)
    ax.set_ylabel(labels[2], parse_math=False)
    label_index(ax, labels[1], dates, whole=bool((rows == rows.round()).all()))
    if kind == "ratio":
        _ratio_ticks(ax)
    elif kind == "probability":
        marks.percent_ticks(ax.yaxis)


def _fit_to_most_rows(
    ax: Axes,
    at: np.ndarray,
    rows: np.ndarray,
    estimate: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    with_zero: bool,
) -> None:
    """Let a band that flares over a few outlying rows run off the figure, and not flatten it."""
    first, last = np.quantile(rows, _MOST_ROWS)
    inner = (at >= first) & (at <= last)
    shown = np.concatenate([estimate, lowest[inner], highest[inner], [0.0] * with_zero])
    low, high = shown.min(), shown.max()
    if inner.any() and 0 < _FLARING * (high - low) < highest.max() - lowest.min():
        margin = 0.15 * (high - low)
        ax.set_ylim(low - margin, high + margin)


def _ratio_ticks(ax: Axes) -> None:
    """Label an axis of log ratios with round ratios."""
    from matplotlib.ticker import MaxNLocator

    most = np.log(_LARGEST_RATIO)
    low, high = ax.get_ylim()
    if -most < (low + high) / 2 < most:
        low, high = ax.set_ylim(max(low, -most), min(high, most))
    ends = np.exp(np.clip([low, high], -300, 300))
    ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(*ends))
    if high - low > 1.5:
        decades = 10.0 ** np.arange(np.floor(np.log10(ends[0])), np.ceil(np.log10(ends[1])) + 1)
        multiples = [1, 2, 5] if high - low < 4.5 else [1]
        ticks = np.outer(decades[:: 1 + len(decades) // 10], multiples).ravel()
    ticks = ticks[(ticks >= ends[0]) & (ticks <= ends[1])]
    ax.set_yticks(np.log(ticks), [f"{tick:.6g}" for tick in ticks])


def label_index(ax: Axes, label: str, dates: bool, whole: bool = False) -> None:
    ax.set_xlabel(label, parse_math=False)
    if dates:  # Days from 1970, as matplotlib counts them too.
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        locator = AutoDateLocator(minticks=2, maxticks=5)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif whole:
        marks.few_ticks(ax.xaxis, 5, whole=True)
