"""Figures that check a varying-coefficient fit: its selection, residuals and influential rows."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..data.columns import is_date
from ..varying.influence import influence_of
from . import marks
from .bands import label_index
from .panel import Panel
from .residuals import against_columns, against_fitted
from .style import BLUE, GREEN, GREY, INK, LIGHT, PALETTE, VERMILION
from .varying import MAX_TERMS, response_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..varying.estimator import VaryingCoefficientRegressor as Model

RESIDUAL_COLUMNS = 6

_VERDICT_COLOURS = {"varying": BLUE, "constant": GREEN, "zero": LIGHT}
_VERDICT_LABELS = {"varying": "varying", "constant": "constant", "zero": "no clear effect"}


def path(model: Model) -> list[Panel]:
    """The size of each term's levels and slopes as one penalty falls, the other as chosen."""
    fit, first = model.solution_, int(model.data_.intercept)
    if fit.path is None:
        return []
    lambdas, norms = fit.path.lambdas, fit.path.norms[:, first:]
    names = np.array(list(model.structure_), dtype=object)[fit.kept[first:]]
    active = np.flatnonzero(fit.verdicts[fit.kept[first:]])
    shown = active[np.argsort(-norms[fit.chosen, active, 0], kind="stable")][: len(PALETTE)]

    def draw(part: int, ax: Axes) -> None:
        points = lambdas[:, 1 - part] == lambdas[fit.chosen, 1 - part]
        x, sizes = lambdas[points, part], norms[points, :, part]
        ax.plot(x, np.delete(sizes, shown, axis=1), color=LIGHT, linewidth=0.8)
        lines = [ax.plot(x, sizes[:, j], color=c)[0] for j, c in zip(shown, PALETTE, strict=False)]
        ax.axvline(lambdas[fit.chosen, part], color=INK, linewidth=0.7, linestyle="--")
        ax.set_xscale("log")
        ax.invert_xaxis()
        ax.set_title(("Levels: zero or not", "Slopes: constant or not")[part])
        ax.set_xlabel(("Penalty on levels, λ₁", "Penalty on slopes, λ₂")[part])
        ax.set_ylabel("Standardised size")
        if lines and part:
            legend = ax.legend(lines, names[shown], loc="upper left")
            for text in legend.get_texts():
                text.set_parse_math(False)

    return [Panel(partial(draw, k), label=label) for k, label in enumerate(("Levels", "Slopes"))]


def stability(model: Model) -> list[Panel]:
    """Each term's probability of each verdict, or its share of the bootstrap's resamples."""
    table = model.stability_.iloc[int(model.data_.intercept) :]
    table = table.sort_values(["zero", "constant"], kind="stable").head(MAX_TERMS)
    label = "Share of resamples" if model.n_bootstrap_ else "Probability"

    def draw(ax: Axes) -> None:
        start = np.zeros(len(table))
        for verdict, colour in _VERDICT_COLOURS.items():
            shares, said = table[verdict].to_numpy(), _VERDICT_LABELS[verdict]
            ax.barh(range(len(table)), shares, 0.7, start, color=colour, label=said)
            start = start + shares
        marks.name_rows(ax, table["term"], 18)
        ax.set_xlim(0, 1)
        marks.percent_ticks(ax.xaxis)
        ax.set_xlabel(label)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, columnspacing=0.8)

    return [Panel(draw, height=1.0 + 0.2 * len(table), label="Stability")] if len(table) else []


def residuals(model: Model) -> list[Panel]:
    """Residuals against the fitted values, and against the index and the continuous predictors.

    For binomial and Poisson fits they are Pearson's.
    """
    spec, data = model.specification_, model.data_
    family, left = spec.outcome.family, model.residuals_
    labels = f"Fitted {response_label(model).removeprefix('the ')}", "Residual"
    if not family.linear:
        left = influence_of(spec, model.solution_).pearson
        labels = f"Fitted {family.mean_name}", "Pearson residual"
    columns = {model.index_name_: model.index_}
    for column in model.effects().sort_values("p_value", kind="stable")["term"]:
        columns.setdefault(column, data.X[:, data.columns.index(column)])
    panels = against_columns(left, columns.items(), RESIDUAL_COLUMNS)
    if np.ptp(model.fitted_values_) > 1e-6 * np.ptp(model.residuals_):
        panels.insert(0, against_fitted(model.fitted_values_, left, *labels))
    return panels


def influence(model: Model) -> list[Panel]:
    """Cook's distance against the index, with the influential rows numbered."""
    distances = influence_of(model.specification_, model.solution_).distances
    top = model.influence(3).query("influential")

    def draw(ax: Axes) -> None:
        marks.points(ax, model.index_, distances, color=GREY)
        ax.plot(top["index"], top["cooks_distance"], "o", color=VERMILION, markersize=3.5)
        for row, x, y in top[["row", "index", "cooks_distance"]].itertuples(index=False):
            ax.annotate(str(row), (x, y), (4, 2), textcoords="offset points", color=VERMILION)
        ax.set_ylabel("Cook's distance")
        label_index(ax, marks.shorten(model.index_name_), is_date(model.data_.roles["index"]))

    return [Panel(draw, height=2.0, label="Influence")]
