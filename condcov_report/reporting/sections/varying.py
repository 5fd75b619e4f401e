"""A varying-coefficient fit: its effects, the evidence for its verdicts, and how well it fits."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...plotting import varying_checks as figures
from ...plotting.marks import MAX_POINTS
from ...varying.resampling import folds_of, is_within
from ..document import Block, Figure, Section, Table
from ..wording import capital, count, fixed, name, names, percent
from . import varying_effects, varying_findings, varying_methods
from .varying_reading import Reading

if TYPE_CHECKING:
    from ...varying.estimator import VaryingCoefficientRegressor as Model


def build(model: Model) -> Iterator[Section]:
    read = Reading(model)
    judged = read.judged.iloc[: 0 if read.focus else None]
    yield Section(
        f"Effects along {read.index}",
        varying_effects.effect_blocks(read),
        [*varying_findings.answers(read), *varying_findings.cautions(read)],
        list(varying_methods.describe(read)),
        varying_methods.references(read),
        list(varying_effects.constants_table(read)),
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
        [_comparison(read), *_residuals(read)],
        list(varying_findings.fit_findings(read)),
        appendix=[_influence(read)],
    )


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
    yield Table(shown, "Verdicts", caption, columns, formats, "verdicts", varying_effects.ROWS)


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
        columns |= {"cv_explained": "Held-out explained", "loss": f"Held-out {read.loss[0]}"}
        caption = "The second and third columns are shares of the deviance without predictors."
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


def _residuals(read: Reading) -> Iterator[Block]:
    kind = f"Residuals in {read.response}" if read.family.linear else "Pearson residuals"
    caption = (
        f"{kind} against the fitted values, {read.index} and up to five continuous predictors. "
        "Their local average, the blue line, should stay near zero. A changing spread is "
        "allowed for."
    )
    if read.data.n > MAX_POINTS:
        caption += " A random part of the rows is drawn."
    alt = "Residuals against the fitted values, the index and the predictors."
    if panels := figures.residuals(read.model):
        yield Figure(panels, "Residuals", caption, alt)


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
