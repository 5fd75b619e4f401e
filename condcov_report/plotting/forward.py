"""Figures of `DirectionRegressor` and `DirectionClassifier`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.redundancy import probe
from ..smoothing.scales import scaled_ranks
from . import marks
from . import residuals as residual_plots
from .directions import plane_of
from .outcome import Response, standard_scores
from .panel import LARGE, MEDIUM, SMALL, Panel
from .response import largest_groups
from .style import BLUE, GREY, INK, LIGHT, PALETTE, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DIRECTIONS, MAX_LOADINGS, MAX_BANDS, MAX_CLASSES, BINS = 4, 14, 3, len(PALETTE), 10
MAX_STEPS = 150  # More would run together in a printed figure.
_NEIGHBOURS_ALIKE = 0.8  # The median correlation of adjacent columns. In spectra it is near 1.
_MARKERS = "osD^"
_DASHES = ("-", "--", "-.", ":")
ERRORS = {"rmse": "root mean square error", "log loss": "log loss", "deviance": "mean deviance"}


def _label(text: str) -> str:
    return text[0].upper() + text[1:]


def link(model: Any) -> list[Panel]:
    """The mean along each direction, with the other scores at their medians, and its band."""
    if not model.n_components_:
        return []
    response, table, (scores, sd) = Response(model), model.link(), standard_scores(model)

    def draw(j: int, ax: Axes) -> None:
        curve = table[table["direction"] == j + 1]
        curve = curve.assign(score=curve["score"] / sd[j])
        if response.classes:
            _draw_classes(ax, model, curve)
        else:
            _draw_mean(ax, response, curve, scores[:, j])
        if response.is_probability:
            ax.set_ylim(-0.03, 1.03 if response.classes else min(1.03, ax.get_ylim()[1]))
            marks.percent_ticks(ax.yaxis)
        ax.set_xlabel(f"Direction {j + 1} (SD)")

    count = min(model.n_components_, MAX_DIRECTIONS)
    size = (SMALL, 2.0) if count == 3 and not response.classes else (MEDIUM, 2.2)
    return [Panel(partial(draw, j), *size, f"direction {j + 1}") for j in range(count)]


def _draw_mean(ax: Axes, response: Response, curve: pd.DataFrame, score: np.ndarray) -> None:
    along = np.interp(score, curve["score"], curve["estimate"])
    assert response.outcome is not None
    y, short = response.outcome.y, partial(marks.shorten, most=24)
    # With other directions, a row beyond the curve's ends has no place on it to be adjusted to.
    several = response.model.n_components_ > 1
    within = pd.Series(score).between(*curve["score"].iloc[[0, -1]]).to_numpy() | (not several)
    if response.family == "gaussian":
        alone = not several and not response.has_offset
        heights = y if alone else along + response.model.residuals_
        marks.points(ax, score[within], heights[within])
        ax.set_ylabel(short(response.name) + ("" if alone else ", adjusted"))
    else:
        # Single outcomes and small counts show nothing, so rows are pooled.
        bins = (BINS * scaled_ranks(score[within])).astype(int)
        size = np.bincount(bins, response.weights[within])
        at, drawn, seen, fitted = (
            np.bincount(bins, (response.weights * values)[within])[size > 0] / size[size > 0]
            for values in (score, along, y, response.fitted)
        )
        if response.is_probability:
            points = (drawn + seen - fitted).clip(0, 1)
        else:
            points = drawn * seen / fitted.clip(min=np.finfo(float).tiny)
        ax.plot(at, points, "o", color=INK, markerfacecolor="w", zorder=3)
        ax.set_ylabel(_axis_label(response))
    marks.band(ax, curve["score"], curve["band_low"], curve["band_high"], alpha=0.25)
    ax.plot(curve["score"], curve["estimate"], color=BLUE)


def _axis_label(response: Response) -> str:
    labels = response.outcome and response.outcome.labels
    if labels:
        return f"P({marks.shorten(response.name, 16)} = {marks.shorten(labels[1], 12)})"
    return "Probability" if response.is_probability else f"Expected {marks.shorten(response.name)}"


def _draw_classes(ax: Axes, model: Any, curve: pd.DataFrame) -> None:
    levels = [model.data_.levels[code] for code in largest_groups(model.data_, MAX_CLASSES)]
    for k, level in enumerate(levels):
        own = curve[curve["class"] == level]
        if len(levels) <= MAX_BANDS:
            marks.band(ax, own["score"], own["band_low"], own["band_high"], color=PALETTE[k])
        ax.plot(own["score"], own["estimate"], _DASHES[k % len(_DASHES)], color=PALETTE[k])
    marks.legend_above(ax, ax.lines, levels)
    ax.set_ylabel("Probability")


def loadings(model: Any, *, most: int = MAX_LOADINGS) -> list[Panel]:
    """The largest standardised loadings of the first four directions, with 95% intervals."""
    table, count = model.tidy(standardized=True), min(model.n_components_, MAX_DIRECTIONS)
    if not count:
        return []
    table = table[table["direction"] <= count]
    terms = table["estimate"].abs().groupby(table["term"], sort=False).max().nlargest(most).index

    def draw(ax: Axes) -> None:
        marks.zero_line(ax, vertical=True)
        points = []
        if count > 1:
            between = np.arange(len(terms) - 1).repeat(3) + 0.5
            ax.plot(np.tile([-1.08, 1.08, np.nan], len(terms) - 1), between, color=LIGHT, lw=0.4)
        for j in range(count):
            part = table[table["direction"] == j + 1].set_index("term").loc[terms]
            rows = np.arange(len(terms)) + (j - (count - 1) / 2) * 0.7 / count
            ends = np.column_stack(
                [part["conf_low"], part["conf_high"], np.full(len(rows), np.nan)]
            )
            ax.plot(ends.ravel(), rows.repeat(3), color=PALETTE[j], lw=1, solid_capstyle="butt")
            look: dict[str, Any] = {"color": PALETTE[j], "markersize": 4.4 - 0.4 * count}
            points += ax.plot(part["estimate"].replace(0, np.nan), rows, _MARKERS[j], **look)
        marks.name_rows(ax, terms, 22)
        ax.set(xlabel="Standardised loading", xlim=(-1.08, 1.08), xticks=[-1, -0.5, 0, 0.5, 1])
        if count > 1:
            marks.legend_above(ax, points, ["Direction 1", *range(2, count + 1)])

    height = marks.rows_height(len(terms)) + (0.2 + 0.012 * count * len(terms)) * (count > 1)
    return [Panel(draw, height=max(height, 2.0), label="loadings")]


def profile(model: Any) -> list[Panel]:
    """The first direction's standardised loadings in the columns' order, as for a spectrum."""
    if not model.n_components_:
        return []
    values = model.standardized_components_[0]

    def draw(ax: Axes) -> None:
        marks.zero_line(ax)
        ax.plot(np.arange(1, len(values) + 1), values, color=BLUE, linewidth=1)
        ax.set(xlabel="Predictor column, in the order given", ylabel="Standardised loading")

    return [Panel(draw, height=2.2, label="loadings of direction 1")]


def is_spectrum(data: Any) -> bool:
    """Whether neighbouring columns are so alike that their order shows a pattern."""
    z = (probe(data.X, 200) - data.mean) / data.sd
    sizes = np.sqrt(np.sum(z * z, axis=0)).clip(min=1e-300)
    neighbours = np.sum(z[:, 1:] * z[:, :-1], axis=0) / (sizes[1:] * sizes[:-1])
    return data.p > 1 and bool(np.median(neighbours) > _NEIGHBOURS_ALIKE)


def series(model: Any) -> list[Panel]:
    """The last rows of one series in time, and their fitted values."""
    response, data = Response(model), model.data_
    if response.outcome is None or response.is_probability or "cluster" in data.roles:
        return []
    rows = slice(-MAX_STEPS, None)
    at, seen, fitted = np.arange(1, data.n + 1)[rows], data.y[rows], response.fitted[rows]

    def draw(ax: Axes) -> None:
        lines = ax.plot(at, seen, color=GREY, lw=0.8) + ax.plot(at, fitted, color=BLUE, lw=1)
        marks.legend_above(ax, lines, ["Observed", "Fitted"])
        ax.set(xlabel="Rows used, in time order", ylabel=marks.shorten(response.name))

    return [Panel(draw, LARGE, 2.0, "the series")]


def plane(model: Any) -> list[Panel]:
    """The rows on the first two directions, marked by the response's class or third."""
    return plane_of(model.data_, standard_scores(model)[0]) if model.n_components_ > 1 else []


def held_out(model: Any) -> list[Panel]:
    """The held-out error at each number of directions, and the linear model's."""
    table = model.comparison_
    ours, linear = table.iloc[:-1], table.iloc[-1]

    def draw(ax: Axes) -> None:
        ax.axhline(linear["cv_error"], color=GREY, lw=1, ls="--", label="Linear model")
        ax.plot(np.arange(len(ours)), ours["cv_error"], "o-", color=BLUE, lw=1)
        chosen = model.n_components_, ours["cv_error"].iloc[model.n_components_]
        ax.plot(*chosen, "D", color=VERMILION, markersize=6, label="Chosen")
        marks.few_ticks(ax.xaxis, 8, whole=True)
        ax.set(xlabel="Directions", ylabel=_label(ERRORS[linear["measure"]]), ylim=(0, None))
        ax.legend(loc="lower left")

    return [Panel(draw, height=2.1, label="held-out error")]


def residuals(model: Any) -> list[Panel]:
    """Residuals against the fitted values, and against the weightiest predictors."""
    response, data = Response(model), model.data_
    if response.classes:
        return []
    left = response.residuals
    sizes = np.abs(model.standardized_components_[:, data.kept]).max(axis=0, initial=0)
    order = np.argsort(-sizes, kind="stable")
    order = order[model.support_[data.kept][order]]
    panels = residual_plots.against_columns(left, ((data.columns[j], data.X[:, j]) for j in order))
    if not model.n_components_:
        return panels
    labels = {
        "gaussian": (f"Fitted {marks.shorten(response.name)}", "Residual"),
        "binomial": ("Fitted probability", "Observed less fitted"),
    }.get(response.family, (f"Fitted {response.mean_name}", "Pearson residual"))
    return [residual_plots.against_fitted(response.fitted, left, *labels), *panels]
