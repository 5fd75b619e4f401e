"""Figures of Σ = Cov(E[X|Y]) and of the curves E[X|Y] behind it."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from ..errors import InputError, suggestion
from ..formatting import fixed
from . import marks
from .panel import LARGE, MEDIUM, SMALL, Panel
from .response import ResponseScale, first_response, largest_groups
from .style import BLUE
from .trend import trend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CELLS, MAX_SHARES, MAX_CURVES, MAX_GROUPS, MAX_POINTS = 12, 12, 6, 8, 800


def _shares(model: Any) -> np.ndarray:
    return model.covariance_.diagonal()[model.data_.kept] / model.data_.sd**2


def _leading(model: Any, most: int) -> np.ndarray:
    """The positions of the predictors that the response explains best, the best first."""
    if hasattr(model, "covariance_"):
        return np.argsort(-_shares(model), kind="stable")[:most]
    sizes = np.abs(model.standardized_components_[:, model.data_.kept]).max(axis=0, initial=0)
    return np.argsort(-sizes, kind="stable")[:most]


def matrix(model: Any, *, most: int = MAX_CELLS) -> list[Panel]:
    """Σ̂ for predictors of unit variance: the best explained, or a band's strongest stretch."""
    data = model.data_
    if getattr(model, "band_", None) is not None and data.p > most:
        start = np.convolve(_shares(model), np.ones(most), "valid").argmax()
        shown = np.arange(start, start + most)
    else:
        shown = np.sort(_leading(model, most))
    block = model.covariance_[np.ix_(data.kept[shown], data.kept[shown])]
    scaled = (block.toarray() if sparse.issparse(block) else block) / np.outer(
        *[data.sd[shown]] * 2
    )
    names = [data.columns[j] for j in shown]
    limit = max(np.abs(scaled).max(), min(30 / data.n, 0.5))  # Noise, of order 1/n, stays pale.

    def draw(ax: Axes) -> None:
        marks.heat_map(ax, scaled, label="Scaled covariance", limit=limit)
        # Numbers stand for the columns, which leaves the rows room for whole names.
        numbers = [str(k) for k in range(1, len(names) + 1)]
        short = marks.labels(names, 20)
        marks.name_rows(ax, map("{} ({})".format, short, numbers, strict=False), 26)
        step = 1 + len(names) // 9
        ax.set_xticks(range(0, len(names), step), numbers[::step])
        ax.tick_params(axis="x", length=0)
        if len(shown) <= 4 and len(shown) * max(map(marks.text_width, short)) <= 52:  # They fit.
            for (i, j), value in np.ndenumerate(scaled):
                colour = "w" if abs(value) > 0.6 * limit else "k"
                ax.text(j, i, fixed(value, 2), ha="center", va="center", c=colour, size=7)

    if len(shown) > MAX_CELLS:
        return [Panel(draw, LARGE, 3.8, "the matrix")]
    return [Panel(draw, MEDIUM, max(marks.rows_height(len(shown)), 1.9), "the matrix")]


def explained(model: Any, *, most: int = MAX_SHARES) -> list[Panel]:
    """The share of each predictor's variance that the response explains, with 95% intervals."""
    data, shown = model.data_, _leading(model, most)
    table = model.explained().iloc[shown]

    def draw(ax: Axes) -> None:
        marks.intervals(ax, table["share"], table["conf_low"], table["conf_high"], emphasis=False)
        marks.name_rows(ax, [data.columns[j] for j in shown], 22)
        top = max(table["conf_high"].max(), 0.05)
        ax.set(
            xlim=(-0.03 * top, 1.05 * top),
            xlabel="Share of its own variance",
        )
        marks.few_ticks(ax.xaxis, 5)
        marks.percent_ticks(ax.xaxis)

    return [Panel(draw, height=marks.rows_height(len(shown)), label="the diagonal")]


def _positions(model: Any, terms: Sequence[str] | str | None) -> np.ndarray:
    if terms is None:
        return _leading(model, MAX_CURVES)
    data, found = model.data_, []
    for term in [terms] if isinstance(terms, str) else terms:
        if term not in data.terms and term not in data.columns:
            raise InputError(f"The fit has no term {term!r}.{suggestion(term, data.columns)}")
        found += list(data.terms[term]) if term in data.terms else [data.columns.index(term)]
    return np.array(found, dtype=int)


def curves(model: Any, *, terms: Sequence[str] | str | None = None) -> list[Panel]:
    """Predictors against the response, with their mean given it; by default the leading six."""
    data, shown = model.data_, _positions(model, terms)
    values, (y, title) = data.X[:, shown], first_response(data)
    names = marks.labels([data.columns[j] for j in shown], 26)
    width = MEDIUM if len(shown) in (1, 2, 4) else SMALL
    if data.levels is not None:
        means, codes = trend(y, values, data.weights, groups=True), largest_groups(data, MAX_GROUPS)
        at = means.at.searchsorted(codes)

        def draw(ax: Axes, k: int) -> None:
            mean, margin = means.mean[at, k], 1.96 * means.std_error[at, k]
            marks.intervals(ax, mean, mean - margin, mean + margin, emphasis=False)
            marks.name_rows(ax, [data.levels[code] for code in codes], 12)
            marks.few_ticks(ax.xaxis, 3)
            ax.set(xlabel="Mean", title=names[k])

        height = marks.rows_height(len(codes))
    else:
        scale = ResponseScale(y, title)
        if hasattr(model, "inverse_regression"):
            fitted = model.inverse_regression()
            if len(fitted) > 50:  # A curve on ranks says nothing of the way to the extreme values.
                fitted = fitted.iloc[1:-1]
            places, heights = fitted.index.to_numpy(), fitted.to_numpy()[:, shown]
        else:
            places, _, heights, *_ = trend(y, values, data.weights)
        across = scale(y)

        def draw(ax: Axes, k: int) -> None:
            marks.points(ax, across, values[:, k], most=MAX_POINTS, markersize=2, alpha=0.4)
            ax.plot(scale(places), heights[:, k], "o-" if len(places) <= 12 else "-", color=BLUE)
            marks.few_ticks(ax.xaxis, 4)
            scale.label(ax.xaxis, 20)
            ax.set_title(names[k])

        height = 1.75 if width == SMALL else 2.1
    return [Panel(partial(draw, k=k), width, height, data.columns[j]) for k, j in enumerate(shown)]
