"""A varying-coefficient fit: its effects, the evidence for its verdicts, and how well it fits."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...plotting import varying as figures
from ...plotting.marks import MAX_POINTS
from ...varying.resampling import folds_of, is_within
from ..document import Block, Figure, Section, Table
from ..wording import capital, count, fixed, listing, name, names, percent
from . import varying_findings, varying_methods
from .varying_reading import SHARES, Reading

if TYPE_CHECKING:
    from ...varying.estimator import VaryingCoefficientRegressor as Model

# The body shows so many curves, bends and rows of a table. The model's tables hold them all.
_CURVES, _BENDS, _ROWS = 5, 3, 20
_BANDS = (
    "The dark band is a 95% interval at each point, the light one holds the whole curve with 95% "
    "confidence, and ticks mark where the rows lie."
)


def build(model: "Model") -> Iterator[Section]:
    read = Reading(model)
    judged = read.judged.iloc[: 0 if read.focus else None]
    yield Section(
        f"Effects along {read.index}",
        [_meaning(read), *_curves(read), *_at_points(read), *_averages(read), *_bends(read)],
        [*varying_findings.answers(read), *varying_findings.cautions(read)],
        list(varying_methods.describe(read)),
        varying_methods.references(read),
        list(_constants(read)),
        varying_methods.paragraph(read),
        {term: verdict != "zero" for term, verdict in judged["verdict"].items()},
    )
    if len(read.terms):
        yield Section(
            f"Variable selection along {read.index}",
            [*_verdicts(read), *_log_scale(read)],
            list(varying_findings.certainty(read)),
            appendix=list(_search(read)),
        )
    yield Section(
        f"The fit along {read.index}",
        [_comparison(read), _residuals(read)],
        list(varying_findings.fit_findings(read)),
        appendix=[_influence(read)],
    )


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
    if baselines := [f"{name(level)} for {name(term)}" for term, level in read.baselines.items()]:
        said += f" A factor's levels are set against its baseline: {listing(baselines, 8)}."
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
    panels = figures.side_by_side([*figures.curves(model, columns), *level])
    caption = f"Each term's {read.measure}, for one unit of it."
    if level:
        caption += f" The last panel is {read.level} itself."
    caption += f" {_BANDS}"
    if flat := [term for term in read.focus if term not in read.with_verdict("varying")]:
        caption += f" The curve of {names(flat)} is not smoothed towards a constant."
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
            "its two values, with a 95% interval."
        )
        if len(read.effects) > figures.MAX_TERMS:
            caption += f" The clearest {figures.MAX_TERMS} are shown."
        alt = "Each predictor's average effect with its interval."
        yield Figure(panels, "Average effects, side by side", caption, alt, headline=True)


def _at_points(read: Reading) -> Iterator[Block]:
    if not read.at_points:
        return
    rows, ends = [], read.points[[0, -1]]
    for column, band in list(read.at_points.items())[:_ROWS]:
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
    if len(effects) > _ROWS:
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
        f"Averages over the rows, from a fit in which every term may bend and vary with "
        f"{read.index}, so that no verdict biases them."
    )
    if not read.family.linear:
        frame["marginal"] = pd.Series({c: read.marginal(c) for c in known}, dtype=object)
        binomial = read.family.name == "binomial"
        columns["marginal"] = "Probability, points" if binomial else "Expected count"
        caption += f" The third column is the average change in the {read.family.mean_name}"
        caption += f" {read.event}{', in percentage points' * binomial}."
    columns |= {"p_value": "p", "p_adjusted": "Holm's p", "finding": "Verdict"}
    caption += " Holm's p tests the whole term, and allows for the number of terms."
    if read.terms["bent"].any():
        caption += " For a term that bends, the effect is the slope of the nearest straight line."
    if ((effects["finding"] == "no clear effect") & (effects["p_value"] < 0.05)).any():
        caption += " A verdict needs more evidence than p < 0.05."
    if len(known) < len(effects):
        caption += " A term that the absorbed effects determine has no average effect."
    formats: dict[str, Any] = {"size": "interval", "marginal": "interval", "p_adjusted": "p"}
    formats["finding"] = "verdict"
    yield Table(frame, "Average effects", caption, columns, formats, "effects", _ROWS)


def _bends(read: Reading) -> Iterator[Block]:
    if not (panels := figures.bends(read.model, most=_BENDS)):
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


def _constants(read: Reading) -> Iterator[Block]:
    if (constants := read.tables["constants"]).empty:
        return
    columns = {"term": "Term", "estimate": "Estimate", "std_error": "Std. error"}
    columns |= {"conf_low": "95% low", "conf_high": "95% high", "p_value": "p"}
    caption = (
        f"The change in {read.outcome} for one unit of the term. Unlike the average effects, these "
        "are conditional on the selected model, and flatter a term that only just got in."
    )
    yield Table(constants, "Constants of the selected model", caption, columns, source="constants")


def _verdicts(read: Reading) -> Iterator[Block]:
    model, fit = read.model, read.model.solution_
    if model.screened_out_:
        yield (
            f"There were too many terms to fit together, so they were screened first. "
            f"{len(read.terms):,} of {len(read.data.terms):,} were kept, and the others are not "
            "listed. Intervals do not allow for the screening."
        )
    chances = pd.DataFrame(
        fit.probabilities, list(model.structure_), ["zero", "constant", "varying"]
    )
    shown = read.terms.join(chances.drop(read.terms.index[read.terms["finding"] == "absorbed"]))
    order = shown["verdict"].map(["varying", "constant", "zero"].index) - 3 * shown["focus"]
    shown = shown.iloc[order.argsort(kind="stable")]
    columns = {"term": "Term", "finding": "Verdict", "zero": "None", "constant": "Constant"}
    columns |= {"varying": "Varying", "bend_probability": "Bend"}
    caption = (
        f"The percentages are the probabilities that the effect on {read.outcome} is absent, "
        f"constant along {read.index}, or varying, and that it also bends. "
    )
    if not read.may_bend.any():
        del columns["bend_probability"]
        caption = caption.replace(", and that it also bends", "")
    shown["bend_probability"] = shown["bend_probability"].where(read.may_bend)
    if read.focus:
        del columns["zero"]
        caption = caption.replace("absent, ", "").replace(", or varying", " or varying")
        caption += "With a focus, no term is dropped. "
    columns |= {"p_zero": "p, no effect", "p_constant": "p, constant"}
    caption += "The p-values test that there is no effect at all, and that it is constant. "
    caption += (
        "They are multiplied by the number of terms, to allow for the screening."
        if model.screened_out_
        else "They come from a fit that selects nothing."
    )
    if (shown["probability"] < 0.5).any():
        caption += " A verdict of an effect needs strong evidence, so may not be the likeliest."
    if fit.clipped:
        caption += " Outliers count for less in the probabilities, so the two may disagree."
    if len(given := shown.index[shown["source"] == "fixed"]):
        caption += f" The analyst fixed the verdict of {names(given)}."
    formats: dict[str, Any] = dict.fromkeys([*chances, "bend_probability"], percent)
    formats |= {"finding": "verdict", "p_zero": "p", "p_constant": "p"}
    yield Table(shown, "Verdicts", caption, columns, formats, "verdicts", _ROWS)


def _log_scale(read: Reading) -> Iterator[Block]:
    if (table := read.tables["log_scale"]).empty:
        return
    columns = {"term": "Term", "survives": "Still varies", "p_constant": "p, constant"}
    caption = (
        f"{read.response} could be a count, and a constant ratio is a varying difference wherever "
        "its level changes. So the varying terms were judged again by Poisson regression, which "
        "allowed for overdispersion."
    )
    yield Table(table, "On the log scale", caption, columns, {"p_constant": "p"}, "log_scale")


def _search(read: Reading) -> Iterator[Block]:
    """The path where it decided the verdicts, and the bootstrap where it was asked for."""
    model = read.model
    if model.criterion == "bic" and (panels := figures.path(model)):
        caption = (
            "From left to right a penalty falls and terms enter. A term whose levels are zero has "
            "no effect, and one whose slopes are zero is constant. Grey terms ended as zero or are "
            "minor. The dashed lines mark the penalties of least BIC."
        )
        alt = "The sizes of the terms' levels and slopes against the two penalties."
        yield Figure(panels, "Selection path", caption, alt)
    if model.n_bootstrap_ and (panels := figures.stability(model)):
        caption = (
            f"The whole selection was repeated on {count(model.n_bootstrap_, 'resample')}. "
            "Resamples repeat rows, and so admit somewhat more terms than new data would."
        )
        if len(read.data.terms) > figures.MAX_TERMS:
            caption += f" The {figures.MAX_TERMS} terms chosen most often are shown."
        alt = "Stacked bars of how often each term got each verdict."
        yield Figure(panels, "Stability of the verdicts", caption, alt)


def _comparison(read: Reading) -> Table:
    table, folds = read.tables["comparison"], folds_of(read.spec)
    columns = {"model": "Model", "r_squared": "R²", "cv_r_squared": "Held-out R²"}
    columns |= {"cv_rmse": "Held-out RMSE", "cv_mae": "Held-out MAE"}
    caption = f"Root mean square and mean absolute errors are in units of {read.response}."
    if not read.family.linear:
        columns = {"model": "Model", "explained": "Deviance explained"}
        columns |= {"cv_explained": "Held-out explained", "loss": "Held-out loss"}
        caption = f"The loss is the {read.loss[0]}."
        table = table.assign(loss=read.loss[1] * table["cv_deviance"])
        table = table.assign(model=[table["model"][0], f"linear in the {read.family.scale}"])
    kind = {"cluster": " of whole clusters", "time": ", each forecast from the times before it"}
    caption += (
        f" Held-out figures are from {count(len(folds), 'fold')}"
        f"{kind.get(read.spec.variance.role or '', '')}, and the selection was repeated for each. "
        f"The linear model has the same predictors and {read.index}."
    )
    if is_within(read.spec):
        caption += (
            " A held-out cluster's absorbed effects are fitted to its own rows, so these are "
            "errors within levels."
        )
    elif read.spec.absorbed is not None:
        caption += " A level that a fold has not seen gets the mean of the absorbed effects."
    shares = ["r_squared", "cv_r_squared", "explained", "cv_explained"]
    formats: dict[str, Any] = dict.fromkeys(shares, "fixed") | {"model": capital}
    return Table(table, "Beside the linear model", caption, columns, formats, "comparison")


def _residuals(read: Reading) -> Figure:
    kind = f"Residuals in {read.response}" if read.family.linear else "Pearson residuals"
    caption = (
        f"{kind} against the fitted values, {read.index} and up to five continuous predictors. "
        "Their local average, the blue line, should stay near zero. A changing spread is "
        "allowed for."
    )
    if read.data.n > MAX_POINTS:
        caption += " A random part of the rows is drawn."
    alt = "Residuals against the fitted values, the index and the predictors."
    return Figure(figures.residuals(read.model), "Residuals", caption, alt)


def _influence(read: Reading) -> Table:
    influence = read.tables["influence"]
    columns = {"row": "Row", "index": name(read.model.index_name_), "residual": "Residual"}
    columns |= {"studentized": "Studentised", "leverage": "Leverage"}
    columns |= {"cooks_distance": "Cook's distance"}
    return Table(
        influence.head(max(5, influence["influential"].sum())),
        "The most influential rows",
        "Rows count from 1 in the data as given. Cook's distance is how far the fit moves without "
        "a row, and one above 0.5 deserves a look.",
        columns,
        {
            "row": str,
            "index": read.index_value,
            "leverage": "fixed",
            "studentized": partial(fixed, decimals=1),
        },
        "influence",
    )
