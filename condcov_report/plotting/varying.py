"""Figures of a varying-coefficient fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.columns import is_date
from ..errors import InputError, suggestion
from ..varying.influence import influence_of
from ..varying.inputs import INTERCEPT
from . import marks
from .panel import MEDIUM, SMALL, Panel
from .residuals import against_columns, against_fitted
from .style import BLUE, GREEN, GREY, INK, LIGHT, PALETTE, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..varying.estimator import VaryingCoefficientRegressor as Model

MAX_CURVES = 9
MAX_TERMS = 15
RESIDUAL_COLUMNS = 6

_VERDICT_COLOURS = {"varying": BLUE, "constant": GREEN, "zero": LIGHT}
_VERDICT_LABELS = {"varying": "varying", "constant": "constant", "zero": "no clear effect"}
_MOST_ROWS = (0.01, 0.99)  # The quantiles of the index between which a band is always drawn whole.
_FLARING = 2.0  # A band flares if all of it is this many times as high as that part.
_LIMITS = ["estimate", "conf_low", "conf_high", "band_low", "band_high"]
_LARGEST_RATIO = 1000.0  # A band beyond this ratio, or its inverse, runs off its panel.
_LABEL_WIDTH = 16  # Letters of the response's name that fit along a small panel's side.


def curves(
    model: "Model", terms: Sequence[str] | None = None, most: int = MAX_CURVES
) -> list[Panel]:
    """Curves with their 95% bands and a rug: those of `terms`, or the first `most`.

    A focus term comes first, then the clearest variation, and the intercept last. For binomial and
    Poisson fits a predictor's curve is drawn as a ratio.
    """
    bands = dict(list(model.bands().groupby("term", sort=False)))
    chosen = curve_order(model, list(bands))[:most]
    if terms is not None:
        chosen = _named(model, terms, list(bands), "a varying term")
    family, panels = model.specification_.outcome.family, []
    for column, title in zip(chosen, marks.labels(chosen, 26), strict=True):
        band, kind = bands[column], "ratio" if family.ratio else "effect"
        label = family.ratio or f"Effect on {_response(model)}"
        if column == INTERCEPT:
            kind = "level"
            label = _response(model) if family.linear else family.scale
        labels = title, marks.shorten(model.index_name_), label if family.linear else _upper(label)
        dates = is_date(model.data_.roles["index"])
        draw = partial(_curve, band["index"], band, model.index_, labels, kind, dates)
        panels.append(Panel(draw, *_size(len(chosen)), column))
    return panels


def trend(model: "Model") -> list[Panel]:
    """The mean response along the index, for average predictors."""
    band, outcome = model.trend(), model.specification_.outcome
    family = outcome.family
    band[_LIMITS] = family.mean(band[_LIMITS].to_numpy())
    label = _response(model) if family.linear else _upper(family.mean_name)
    if family.name == "poisson" and outcome.offset is not None:
        label = "Rate"
    labels = "For average predictors", marks.shorten(model.index_name_), label
    dates = is_date(model.data_.roles["index"])
    draw = partial(_curve, band["index"], band, model.index_, labels, "level", dates)
    return [Panel(draw, *_size(1), "the level of the response")]


def curve_order(model: "Model", columns: list[str]) -> list[str]:
    """The columns that have curves, in the order of their interest."""
    spec, term_of = model.specification_, _term_of(model)
    names, p_values = list(model.structure_), model.verdicts()["p_constant"].fillna(1.0)

    def interest(column: str) -> tuple[bool, bool, float]:
        term = names.index(term_of.get(column, column))
        return column == INTERCEPT, not spec.focus[term], p_values[term]

    return sorted(columns, key=interest)


def bends(
    model: "Model", terms: Sequence[str] | None = None, most: int = MAX_CURVES
) -> list[Panel]:
    """Each bent term's own effect, against its average: those of `terms`, or the largest."""
    bands = dict(list(model.bend_curves().groupby("term", sort=False)))
    data, family = model.data_, model.specification_.outcome.family
    values = {column: data.X[:, data.columns.index(column)] for column in bands}

    def spread(column: str) -> float:
        return float(
            np.interp(values[column], *bands[column][["value", "estimate"]].T.values).std()
        )

    chosen = sorted(bands, key=spread, reverse=True)[:most]
    if terms is not None:
        chosen = _named(model, terms, list(bands), "a term that bends")
    label = _upper(family.ratio) if family.ratio else f"Change in {_response(model)}"
    return [
        Panel(
            partial(
                _curve,
                bands[column]["value"],
                bands[column],
                values[column],
                ("", name, label),
                "ratio" if family.ratio else "effect",
                False,
            ),
            *_size(len(chosen)),
            column,
        )
        for column, name in zip(chosen, marks.labels(chosen, 26), strict=True)
    ]


def effects(model: "Model") -> list[Panel]:
    """Average effects with 95% intervals: of a level, or of a standard deviation of a predictor."""
    table = model.effects().dropna(subset="std_error")
    table = table.loc[table["p_value"].nsmallest(MAX_TERMS).index.sort_values()]
    data, family = model.data_, model.specification_.outcome.family
    places = [data.columns.index(column) for column in table["term"]]
    steps = [np.ptp(x) if len(np.unique(x)) == 2 else x.std() for x in data.X[:, places].T]
    sizes = table[["estimate", "conf_low", "conf_high"]].to_numpy().T * steps
    label = f"Change in {family.scale if family.ratio else _response(model)}"

    def draw(ax: "Axes") -> None:
        marks.intervals(ax, *sizes)
        marks.zero_line(ax, vertical=True)
        marks.name_rows(ax, table["term"])
        marks.few_ticks(ax.xaxis, 5)
        ax.set_xlabel(label, parse_math=False)

    height = marks.rows_height(len(table))
    return [Panel(draw, height=height, label="average effects")] if len(table) else []


def _term_of(model: "Model") -> dict[str, str]:
    return dict(zip(model.data_.columns, model.data_.term_of, strict=True))


def _named(model: "Model", terms: Sequence[str], columns: list[str], kind: str) -> list[str]:
    chosen, term_of = [], _term_of(model)
    for term in [terms] if isinstance(terms, str) else terms:
        found = [column for column in columns if term in (column, term_of.get(column))]
        if not found:
            raise InputError(f"{term!r} is not {kind}.{suggestion(term, columns)}")
        chosen += found
    return chosen


def side_by_side(panels: list[Panel]) -> list[Panel]:
    """Panels of curves, at the size that suits their number."""
    width, height = _size(len(panels))
    return [replace(panel, width=width, height=height) for panel in panels]


def _size(count: int) -> tuple[float, float]:
    return (MEDIUM, 2.1) if count in (1, 2, 4) else (SMALL, 1.9)


def _response(model: "Model") -> str:
    name = model.data_.response
    return name if marks.text_width(name) <= _LABEL_WIDTH else "the response"


def _upper(text: str) -> str:
    return text[:1].upper() + text[1:]


def _curve(
    at: pd.Series,
    band: pd.DataFrame,
    rows: np.ndarray,
    labels: tuple[str, str, str],
    kind: str,  # "level", "effect" or "ratio"
    dates: bool,
    ax: "Axes",
) -> None:
    estimate, low, high, lowest, highest = band[_LIMITS].to_numpy().T
    marks.band(ax, at, lowest, highest, alpha=0.13)
    marks.band(ax, at, low, high)
    ax.plot(at, estimate, color=BLUE, marker="o" if len(at) <= 12 else None, markersize=3)
    if kind != "level":
        marks.zero_line(ax)
    _fit_to_most_rows(ax, at.to_numpy(), rows, estimate, lowest, highest, kind != "level")
    marks.rug(ax, rows)
    ax.set_title(labels[0], parse_math=False)
    ax.set_ylabel(labels[2], parse_math=False)
    _along(ax, labels[1], dates, whole=bool((rows == rows.round()).all()))
    if kind == "ratio":
        _ratio_ticks(ax)


def _fit_to_most_rows(
    ax: "Axes",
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


def _ratio_ticks(ax: "Axes") -> None:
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


def _along(ax: "Axes", label: str, dates: bool, whole: bool = False) -> None:
    ax.set_xlabel(label, parse_math=False)
    if dates:  # Days from 1970, as matplotlib counts them too.
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        locator = AutoDateLocator(minticks=2, maxticks=5)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif whole:
        marks.few_ticks(ax.xaxis, 5, whole=True)


def path(model: "Model") -> list[Panel]:
    """The size of each term's levels and slopes as one penalty falls, the other as chosen."""
    fit, first = model.solution_, int(model.data_.intercept)
    if fit.path is None:
        return []
    lambdas, norms = fit.path.lambdas, fit.path.norms[:, first:]
    names = np.array(list(model.structure_), dtype=object)[fit.kept[first:]]
    active = np.flatnonzero(fit.verdicts[fit.kept[first:]])
    shown = active[np.argsort(-norms[fit.chosen, active, 0], kind="stable")][: len(PALETTE)]

    def draw(part: int, ax: "Axes") -> None:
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


def stability(model: "Model") -> list[Panel]:
    """Each term's probability of each verdict, or its share of the bootstrap's resamples."""
    table = model.stability_.iloc[int(model.data_.intercept) :]
    table = table.sort_values(["zero", "constant"], kind="stable").head(MAX_TERMS)
    label = "Share of resamples" if model.n_bootstrap_ else "Probability"

    def draw(ax: "Axes") -> None:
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


def residuals(model: "Model") -> list[Panel]:
    """Residuals against the fitted values, and against the index and the continuous predictors.

    For binomial and Poisson fits they are Pearson's.
    """
    spec, data = model.specification_, model.data_
    family, left = spec.outcome.family, model.residuals_
    labels = f"Fitted {_response(model).removeprefix('the ')}", "Residual"
    if not family.linear:
        left = influence_of(spec, model.solution_).pearson
        labels = f"Fitted {family.mean_name}", "Pearson residual"
    columns = {model.index_name_: model.index_}
    for column in model.effects().sort_values("p_value", kind="stable")["term"]:
        x = data.X[:, data.columns.index(column)]
        if len(columns) < RESIDUAL_COLUMNS and len(np.unique(x)) > 2:
            columns.setdefault(column, x)
    panels = against_columns(left, columns)
    if np.ptp(model.fitted_values_) > 1e-6 * np.ptp(model.residuals_):
        panels.insert(0, against_fitted(model.fitted_values_, left, *labels))
    return panels


def influence(model: "Model") -> list[Panel]:
    """Cook's distance against the index, with the influential rows numbered."""
    distances = influence_of(model.specification_, model.solution_).distances
    top = model.influence(3).query("influential")

    def draw(ax: "Axes") -> None:
        marks.scatter(ax, model.index_, distances, color=GREY)
        ax.plot(top["index"], top["cooks_distance"], "o", color=VERMILION, markersize=3.5)
        for row, x, y in top[["row", "index", "cooks_distance"]].itertuples(index=False):
            ax.annotate(str(row), (x, y), (4, 2), textcoords="offset points", color=VERMILION)
        ax.set_ylabel("Cook's distance")
        _along(ax, marks.shorten(model.index_name_), is_date(model.data_.roles["index"]))

    return [Panel(draw, height=2.0, label="Influence")]
