"""Errors against the sample size, and the other figures of the diagnostics."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import marks
from .panel import Panel
from .style import BLUE, GREEN, GREY, INK, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..diagnostics.convergence import ConvergenceDiagnostics
    from ..diagnostics.simulation.study import RateStudy

_TITLES = {"matrix": "The whole matrix"}


def _slope(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def _through(x: np.ndarray, y: np.ndarray, slope: float, at: np.ndarray) -> np.ndarray:
    """A power law of this slope through the points' centre on log-log axes."""
    return np.exp(np.log(y).mean() + slope * (np.log(at) - np.log(x).mean()))


def _log_axes(ax: Axes, title: str, xlabel: str, ylabel: str) -> None:
    ax.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    ax.set_title(_TITLES.get(title, title.capitalize()))


def _room_below(ax: Axes, share: float) -> None:
    """Lower a logarithmic axis's end, so that the legend covers nothing."""
    low, high = ax.get_ylim()
    ax.set_ylim(low * (low / high) ** share, high)
    ax.legend(loc="lower left", borderaxespad=0.2, labelspacing=0.25)


def rate(result: ConvergenceDiagnostics) -> list[Panel]:
    """For each quantity, the variance over subsamples against their size."""

    def draw(row: pd.Series, ax: Axes) -> None:
        part = result.spread[result.spread["quantity"] == row["quantity"]]
        size, variance, low, high = part.iloc[:, 1:].to_numpy(float).T
        ax.errorbar(size, variance, [variance - low, high - variance], fmt="o", color=BLUE, lw=1)
        ends = np.array([size[0], result.n_obs])
        for key, name, style in (("slope", "Fitted", "-"), ("theory", "Theory", "--")):
            line, colour = _through(size, variance, row[key], ends), BLUE if style == "-" else GREY
            ax.plot(ends, line, style, color=colour, lw=1.1, label=f"{name}: {_slope(row[key])}")
        ax.plot(result.n_obs, row["std_error"] ** 2, "D", color=VERMILION, label="All rows")
        _log_axes(ax, row["quantity"], "Rows", "Variance")
        _room_below(ax, 0.25)

    return [Panel(partial(draw, row), label=row["quantity"]) for _, row in result.slopes.iterrows()]


def sensitivity(result: ConvergenceDiagnostics) -> list[Panel]:
    """How far the estimate moves with the bandwidth or the number of slices."""
    table = result.sensitivity

    def draw(ax: Axes) -> None:
        for quantity, part in table.groupby("quantity", sort=False):
            ax.plot(part["setting"], part["in_std_errors"], "o-", label=str(quantity).capitalize())
        sliced, settings = table["option"].iloc[0] == "n_slices", table["setting"].unique()
        ax.axvline(table.loc[table["factor"] == 1, "setting"].iloc[0], color=GREY, lw=0.6, ls=":")
        ax.set(xscale="log", xlabel="Slices" if sliced else "Bandwidth")
        ax.set_xticks(settings, [f"{value:.3g}" for value in settings])
        top = 1.25 * max(table["in_std_errors"].max(), 1.0)
        ax.set(ylabel="Change, in standard errors", ylim=(-0.03 * top, top))
        ax.set_title("Sensitivity to smoothing")
        if table["quantity"].nunique() > 1:
            ax.legend(loc="upper center", ncols=2)

    return [Panel(draw, label="sensitivity")] if len(table) else []


def decay(result: ConvergenceDiagnostics) -> list[Panel]:
    """The largest clear entry at each distance from the diagonal."""
    table = result.decay

    def draw(ax: Axes) -> None:
        ax.plot(table["distance"], table["largest"], "o", color=BLUE, markersize=3)
        if result.band is not None:
            ax.axvline(result.band + 0.5, color=VERMILION, lw=1, ls="--", label="The band's edge")
            ax.legend(loc="upper right")
        ax.set(xlabel="Distance from the diagonal", ylabel="Largest entry, standardised")
        ax.set_ylim(0, 1.2 * table["largest"].max())
        marks.few_ticks(ax.xaxis, 6, whole=True)
        ax.set_title("Decay")

    return [Panel(draw, label="decay")] if len(table) > 1 else []


def errors(study: RateStudy) -> list[Panel]:
    """For each quantity, the mean squared error and its two parts against the sample size."""

    def draw(row: pd.Series, ax: Axes) -> None:
        part = study.errors[study.errors["quantity"] == row["quantity"]]
        n, mse = part["n"].to_numpy(), part["mse"].to_numpy()
        for key, label, style, colour in (
            ("mse", f"Error: {_slope(row['slope'])}", "o-", BLUE),
            ("variance", "Variance", "s", GREEN),
            ("squared_bias", "Squared bias", "^", VERMILION),
        ):
            value, margin = part[key].to_numpy(), 2 * part[f"{key}_se"].to_numpy()
            clear = value > margin  # The others cannot be told from zero, which has no logarithm.
            if clear.any():
                look: dict[str, Any] = {"fmt": style, "color": colour}
                if key == "variance":  # It is nearly the error itself, which must show through.
                    look |= {"markersize": 6, "fillstyle": "none", "zorder": 1.5}
                ax.errorbar(n[clear], value[clear], margin[clear], lw=1, label=label, **look)
        bound = part["bound"].to_numpy() * mse[0] / part["bound"].iloc[0]
        ax.plot(n, bound, "--", color=GREY, lw=1.1, label=f"Theory: {_slope(row['theory'])}")
        _log_axes(ax, row["quantity"], "Sample size", "Mean squared error")
        _room_below(ax, 0.35)

    return [Panel(partial(draw, row), label=row["quantity"]) for _, row in study.slopes.iterrows()]


def selection(study: RateStudy) -> list[Panel]:
    """The share of runs that chose the true structure or dimension."""
    table = study.selection

    def draw(ax: Axes) -> None:
        right, margin = table["right"].to_numpy(), 2 * table["right_se"].to_numpy()
        bars = np.minimum(margin, [right, 1 - right])
        ax.errorbar(table["n"], right, bars, fmt="o-", color=INK, lw=1)
        ax.set(xscale="log", xlabel="Sample size", ylabel="Runs that chose rightly", ylim=(0, 1.04))
        marks.percent_ticks(ax.yaxis)
        ax.set_title("Selection")

    return [Panel(draw, label="selection")] if len(table) else []
