"""The lags of a time series: how many, and which series matter at which."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...engine.variances.cosines import Cosines
from ...plotting import time_series as figures
from ..document import Block, Figure, Finding, Section, Table
from ..wording import count, listing, math, name, percent

if TYPE_CHECKING:
    from ...reduction.series.estimator import TimeSeriesSIR

_LAZARUS = (
    "Lazarus, E., Lewis, D. J., Stock, J. H. and Watson, M. W. (2018). HAR inference: "
    "recommendations for practice. Journal of Business and Economic Statistics 36, 541–559."
)


def build(model: TimeSeriesSIR) -> Iterator[Section]:
    table = model.importance().sort_values("importance", ascending=False, kind="stable")
    blocks = [design(model), *_figure(model), *_table(model, table)]
    paragraph = (
        f"The predictors were joined by {count(model.lags_, 'lag')} of each series"
        f"{', a number chosen by forward-looking cross-validation' * (len(model.lag_path_) > 0)}. "
        "Standard errors used long-run variances (Lazarus, Lewis, Stock and Watson, 2018)."
    )
    findings = list(_findings(model, table))
    yield Section("Lags", blocks, findings, _methods(model), [_LAZARUS], paragraph=paragraph)


def _findings(model: TimeSeriesSIR, table: pd.DataFrame) -> Iterator[Finding]:
    y, lags, path = name(model.data_.response), model.lags_, model.lag_path_
    pieces = [count(lags, "lag")] if lags or not model.season_ else []
    pieces += [f"its own value {model.season_} steps ago"] if model.season_ else []
    held = listing(pieces)
    if path.empty:
        why = "the rows were too few to choose" if model.lags == "auto" else "that was asked for"
        text = f"The model of {y} has {held}, as {why}."
    elif not model.data_.order.reach:
        text = f"No lag clearly improves the forecast of {y}."
    elif not model.n_components_ and not model.data_.series.p:
        text = f"The past of {y} shows no direction that bears on its present."
    else:
        text = f"For forecasting {y}, cross-validation chose {held}."
    clear = table[table["p_value"] < model.alpha / len(table)]
    if model.data_.order.reach and model.n_components_ and len(clear):
        by_series = clear.groupby("variable", sort=False)["lag"].agg(sorted)
        parts = [
            f"{name(series)} (lag{'s' * (len(at) > 1)} {', '.join(map(str, at[:4]))}"
            f"{', …' * (len(at) > 4)})"
            for series, at in by_series.items()
        ]
        text += f" Given the rest, it clearly depends on {listing(parts, 4)}."
    yield Finding("matters", text)


def design(model: Any) -> str:
    data = model.data_
    order = (
        f"The rows are ordered by {name(data.roles['time'].name)}."
        if "time" in data.series.roles
        else "The rows are taken in the order given, one step apart."
    )
    season = f" It also holds the response one season, or {model.season_} steps, earlier."
    season *= bool(model.season_)
    if not model.lags_:
        return f"{order} Each holds the predictors at its own time.{season}"
    text = (
        f"{order} Each holds {'the predictors at its own time, and ' * bool(data.series.p)}the "
        f"series at the {count(model.lags_, 'step').removeprefix('one ')} before it: "
        f"{name(data.response + '[t-1]')} is the response one step earlier.{season}"
    )
    lagged = {source.term for source in data.sources.values() if source.lag}
    if fixed := [name(term) for term in data.series.terms if term not in lagged]:
        text += f" The past of {listing(fixed)} follows from the present, so it is left out."
    return text


def _figure(model: TimeSeriesSIR) -> Iterator[Block]:
    shares, path = figures.importance(model), figures.lags(model)
    captions, alts = [], []
    if shares:
        captions.append(
            "Darker cells have a larger share in the directions. A dot marks a term that is clear "
            "given all the others, after Bonferroni's correction."
        )
        if model.lag_importance_.shape[1] > figures.MAX_SERIES:
            captions.append(f"The {figures.MAX_SERIES} weightiest series are shown.")
        alts.append("Heat map of importance by series and lag.")
    if path:
        captions.append(
            "The error on later rows is a share of that without predictors. Each bar spans one "
            "standard error of the difference from the best."
        )
        alts.append(f"Cross-validation chooses {count(model.lags_, 'lag')}.")
    if shares or path:
        title = "Which lags matter" if shares else "How many lags"
        yield Figure(shares + path, title, " ".join(captions), " ".join(alts), bool(shares))


def _table(model: TimeSeriesSIR, table: pd.DataFrame) -> Iterator[Block]:
    if model.n_components_:
        yield Table(
            table,
            "Importance by series and lag",
            "From the largest share down. A share sums a term's squared standardised loadings, "
            "weighting each direction by its eigenvalue. The p-value tests whether the term adds "
            "anything to all the others; neighbouring lags of a smooth series can hide each other.",
            {"variable": "Series", "lag": "Lag", "importance": "Share", "p_value": "p-value"},
            {"importance": lambda share: percent(share, 1)},
            source="importance",
            max_rows=12,
        )


def _methods(model: TimeSeriesSIR) -> list[Block]:
    path = model.lag_path_
    text = (
        f"Row {math('t')} holds {math('X_t')} and, for each lag {math('l')} up to "
        f"{math('L')}\xa0=\xa0{model.lags_}, {math('Y_{t-l}')} and {math('X_{t-l}')}. No lag "
        "reaches across a gap in time or an incomplete row."
    )
    if len(path):
        text += (
            f" {math('L')} is the least of {path['lags'].min()} to {path['lags'].max()} whose "
            "error is within one standard error of the best. For that, the series is cut into ten "
            "blocks, and each of the last six is forecast from the rows before it, by a smooth "
            "surface over three inverse regression directions."
        )
    if season := max([model.season_, *path["season"]]):
        verb = "holds" if model.season_ else "was tried with and without"
        text += f" The model {'also ' * bool(model.season_)}{verb} {math(f'Y_{{t-{season}}}')}."
    return [
        text,
        "The series are taken to be stationary. Standard errors and tests use long-run "
        "variances, from the projections of each row's influence on the "
        f"{Cosines(model.data_.n).df} slowest cosines (Lazarus, Lewis, Stock and Watson, 2018). "
        "The tests are then referred to F distributions, and standard errors are widened so that "
        "a 95% interval is Student's. They hold for the chosen number of lags.",
    ]
