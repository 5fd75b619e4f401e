"""The tables and figures of a varying-coefficient fit's effects."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ...plotting import varying as figures
from ..document import Block, Figure, Table
from ..wording import capital, names, with_interval
from .varying_reading import SHARES, Reading

# The body shows so many curves, bends and rows of a table. The model's tables hold them all.
_CURVES, _BENDS, ROWS = 5, 3, 20
_BANDS = (
    "The dark band is a 95% interval at each point, the light one holds the whole curve with 95% "
    "confidence, and ticks mark where the rows lie."
)


def effect_blocks(read: Reading) -> list[Block]:
    return [_meaning(read), *_curves(read), *_at_points(read), *_averages(read), *_bends(read)]


def _meaning(read: Reading) -> str:
    held = f"with {read.index} and the other predictors held fixed"
    if read.spec.absorbed is not None:
        held = f"within levels of {names(read.spec.absorbed.names)}, and {held}"
    said = f"A predictor's effect is the change in {read.outcome} for one more unit of it, {held}."
    if read.family.ratio:
        said += (
            f" It is shown as {'an' if read.family.ratio[0] == 'o' else 'a'} {read.family.ratio}, "
            f"where 1 is no effect. A constant ratio can still be a varying difference in the "
            f"{read.family.mean_name}."
        )
    return f"{said} Effects are associations, unless the design makes them causal."


def _curves(read: Reading) -> Iterator[Block]:
    """The predictors' curves, and the response's own level where that changes."""
    columns, model = list(read.at_points)[:_CURVES], read.model
    level = figures.trend(model) if model.structure_.get("Intercept") == "varying" else []
    if not columns:
        yield from _average_figure(read)
        if level:
            caption = f"{capital(read.level)} for average predictors. {_BANDS}"
            alt = f"{capital(read.level)} against {read.index}, with its band."
            yield Figure(level, f"The trend along {read.index}", caption, alt, headline=True)
        return
    panels = figures.sized_alike(
        [*figures.curves(model, columns, table=read.tables["curves"]), *level]
    )
    caption = f"Each term's {read.measure}, for one unit of it."
    if level:
        caption += f" The last panel is {read.level} itself."
    caption += f" {_BANDS}"
    if flat := [term for term in read.focus if term not in read.with_verdict("varying")]:
        caption += f" As the focus, {names(flat)} has a curve whether or not its effect varies."
    if absorbed := [column for column in columns if read.is_absorbed(column)]:
        caption += (
            f" The absorbed effects leave only the shape of {names(absorbed)}, not its level."
        )
    if len(read.at_points) > len(columns):
        caption += f" The clearest {len(columns)} of {len(read.at_points)} curves are shown."
    alt = f"Curves for {names(columns)} against {read.index}, with their bands."
    yield Figure(panels, f"The effects along {read.index}", caption, alt, headline=True)


def _average_figure(read: Reading) -> Iterator[Block]:
    if len(read.effects) > 1 and (panels := figures.effects(read.model)):
        caption = (
            f"The change in {read.outcome} for one standard deviation of a predictor, or between "
            "its two values, with a 95% interval. A point is open where that holds zero."
        )
        if len(read.effects) > figures.MAX_TERMS:
            caption += f" The clearest {figures.MAX_TERMS} are shown."
        alt = "Each predictor's average effect with its interval."
        yield Figure(panels, "Average effects, side by side", caption, alt, headline=True)


def _at_points(read: Reading) -> Iterator[Block]:
    if not read.at_points:
        return
    rows, ends = [], read.points[[0, -1]]
    for column, band in list(read.at_points.items())[:ROWS]:
        sizes = [read.size(column, row) for row in band.to_dict("records")]
        change = read.size(column, read.model.contrast(column, *ends).iloc[0])
        rows.append(
            [
                read.label(column),
                *([None] * len(sizes) if read.is_absorbed(column) else sizes),
                change,
            ]
        )
    last = "Change" if read.family.linear else "Ratio of ratios"
    headers = {str(k): text for k, text in enumerate(["Term", *map(read.at, read.points), last])}
    caption = f"Each is the {read.measure}, with its 95% interval."
    caption += " The last column sets the last value against the first."
    if len(read.points) == len(SHARES):
        caption += f" The values are the 10th, 50th and 90th percentiles of {read.index}."
    formats: dict[str, Any] = dict.fromkeys(list(headers)[1:], "interval")
    frame = pd.DataFrame(rows, columns=list(headers))
    yield Table(frame, f"Effects at chosen values of {read.index}", caption, headers, formats)


def _averages(read: Reading) -> Iterator[Block]:
    effects = read.effects
    if effects.empty:
        return
    if len(effects) > ROWS:
        effects = effects.sort_values("p_adjusted", kind="stable")
    focus = effects["term"].map(read.term_of).isin(read.focus)
    effects = pd.concat([effects[focus], effects[~focus]])
    known = [column for column in effects.index if not read.is_absorbed(column)]
    frame = effects.assign(
        term=effects["term"].map(read.label),
        size=pd.Series({c: read.size(c, effects.loc[c]) for c in known}, dtype=object),
    )
    columns = {"term": "Term", "size": f"{capital(read.measure)} (95% interval)"}
    caption = (
        "Averages over the rows, from a fit that selects nothing, so that no verdict biases them."
    )
    if not read.family.linear:
        frame["marginal"] = pd.Series({c: read.marginal(c) for c in known}, dtype=object)
        binomial = read.family.name == "binomial"
        columns["marginal"] = "Probability, points" if binomial else capital(read.family.mean_name)
        caption += f" The third column is the average change in the {read.family.mean_name}"
        caption += f" {read.event}{', in percentage points' * binomial}."
    columns["p_value"] = "p"
    if not read.focus:  # A question that was fixed in advance needs no allowance for the others.
        columns["p_adjusted"] = "Holm's p"
        caption += " Holm's p tests the whole term, and allows for the number of terms."
    columns["finding"] = "Verdict"
    if read.terms["bent"].any():
        caption += " For a term that bends, the effect is the slope of the nearest straight line."
    if ((effects["finding"] == "no clear effect") & (effects["p_value"] < 0.05)).any():
        caption += " A verdict needs more evidence than p < 0.05."
    if len(known) < len(effects):
        caption += " A term that the absorbed effects determine has no average effect."
    formats: dict[str, Any] = {"size": "interval", "marginal": "interval", "p_adjusted": "p"}
    formats["finding"] = "verdict"
    yield Table(frame, "Average effects", caption, columns, formats, "effects", ROWS)


def _bends(read: Reading) -> Iterator[Block]:
    if not (panels := figures.bends(read.model, most=_BENDS, table=read.tables["bends"])):
        return
    what = f"The {read.family.ratio}" if read.family.ratio else f"The change in {read.response}"
    caption = (
        f"{what} at each value of a predictor, against its average over the rows. A bend is told "
        f"apart from variation with {read.index}, which it can mimic. {_BANDS}"
    )
    if (total := int(read.terms["bent"].sum())) > len(panels):
        caption += f" The largest {len(panels)} of {total} are shown."
    alt = f"The curved effects of {names(panel.label for panel in panels)}, with their bands."
    yield Figure(panels, "Effects that bend", caption, alt)


def constants_table(read: Reading) -> Iterator[Block]:
    if (constants := read.tables["constants"]).empty:
        return
    sizes = [with_interval(r.estimate, r.conf_low, r.conf_high) for r in constants.itertuples()]
    columns = {"term": "Term", "size": "Estimate (95% interval)", "std_error": "Std. error"}
    columns["p_value"] = "p"
    caption = (
        f"The change in {read.outcome} for one unit of the term. Unlike the average effects, these "
        "are conditional on the selected model, and flatter a term that only just got in."
    )
    title, frame = "Constants of the selected model", constants.assign(size=sizes)
    yield Table(frame, title, caption, columns, {"size": "interval"}, "constants")
