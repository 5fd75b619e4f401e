"""A varying-coefficient fit: which effects are zero, constant or varying, and on what evidence."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...plotting import varying as figures
from ...plotting.marks import MAX_POINTS
from ..document import Block, Bullets, Figure, Heading, Section, Table
from ..wording import count, fixed, name, names, percent
from . import varying_methods
from .varying_findings import findings, index_value, sentences

if TYPE_CHECKING:
    from ...varying.estimator import VaryingCoefficientRegressor as Model

_MAX_SENTENCES = 10


def build(model: "Model") -> Iterator[Section]:
    tables = model.tables()
    verdicts = tables["verdicts"]
    stability = tables["stability"]["agreement"].reindex(verdicts.index)
    predictors = verdicts.assign(agreement=stability).iloc[int(model.data_.intercept) :]
    blocks = [
        *_verdicts(model, predictors, tables),
        *_curves(model, tables["curves"]),
        *_constants(model, tables["constants"]),
        *_evidence(model),
        *_fit(model, tables["comparison"], tables["influence"]),
    ]
    yield Section(
        f"Variable selection along {name(model.index_name_)}",
        blocks,
        list(findings(model, predictors, tables)),
        list(varying_methods.describe(model)),
        varying_methods.references(model),
    )


def _verdicts(
    model: "Model", predictors: pd.DataFrame, tables: dict[str, pd.DataFrame]
) -> Iterator[Block]:
    y, index = name(model.data_.response), name(model.index_name_)
    yield (
        f"A predictor's effect is the change in {y} for one more unit of it, with the other "
        f"predictors and {index} held. It may be zero, the same at every value of {index} "
        f"(constant), or a curve in {index} (varying). Effects describe association, not cause."
    )
    if said := sentences(model, tables)[:_MAX_SENTENCES]:
        yield Bullets(said)
    if model.screened_out_:
        yield (
            f"There were too many terms for local fits, so they were screened first. "
            f"{len(predictors) - len(model.screened_out_):,} of {len(predictors):,} were kept; the "
            "others count as zero and are not listed."
        )
    shown = predictors[predictors["source"] != "screened out"]
    if shown.empty:
        return
    shown = shown.sort_values(
        "verdict", key=lambda v: v.map(["varying", "constant", "zero"].index), kind="stable"
    )
    columns = {
        "term": "Term",
        "verdict": "Verdict",
        "margin": "Margin",
        "agreement": "Resamples",
        "p_zero": "p, zero",
        "p_constant": "p, constant",
    }
    caption = (
        "The margin is how much worse the score is under the next best verdict: below 2 the two "
        "are hard to tell apart, and above 6 the case is strong. "
    )
    if shown["agreement"].isna().all():
        del columns["agreement"]
    else:
        caption += "Resamples is the share of bootstrap resamples that gave the same verdict. "
    caption += "The p-values test that the effect is zero, and that it is constant. "
    caption += (
        "They are multiplied by the number of terms, to allow for the screening."
        if model.screened_out_
        else "They come from a fit in which every term varies, so do not depend on the verdicts."
    )
    if model.solution_.clipped:
        caption += (
            " The noise is uneven or has outliers. The score gave such rows less weight and the "
            "tests did not, so the two may disagree."
        )
    if len(given := shown.loc[shown["source"] == "fixed", "term"]):
        caption += (
            f" The analyst fixed the verdict of {names(given)}; a negative margin means that the "
            "data favour another."
        )
    formats: dict[str, Any] = {"verdict": "verdict", "margin": partial(fixed, decimals=1)}
    formats |= {"agreement": percent, "p_zero": "p", "p_constant": "p"}
    yield Table(shown, "Verdicts", caption, columns, formats, "verdicts", max_rows=30)


def _curves(model: "Model", bands: pd.DataFrame) -> Iterator[Block]:
    panels, index = figures.curves(model), name(model.index_name_)
    if not panels:
        return
    caption = (
        "In the data's own units. The dark band is a 95% interval at each point, and the light one "
        "holds the whole curve with 95% confidence. Both take the verdicts as given. Ticks mark "
        "where the rows lie."
    )
    shown = [panel.label for panel in panels]
    if "Intercept" in shown and len(shown) > 1:
        caption += " The intercept is the fit where every predictor is 0, perhaps far from any row."
    if (total := bands["term"].nunique()) > len(panels):
        caption += f" The first {len(panels)} of {total} curves are shown."
    alt = f"The coefficients of {names(shown)} against {index}, with confidence bands."
    yield Figure(panels, f"Effects that vary with {index}", caption, alt, headline=True)


def _constants(model: "Model", constants: pd.DataFrame) -> Iterator[Block]:
    if constants.empty:
        return
    columns = {
        "term": "Term",
        "estimate": "Estimate",
        "std_error": "Std. error",
        "conf_low": "95% low",
        "conf_high": "95% high",
        "p_value": "p",
    }
    caption = (
        f"In units of {name(model.data_.response)} for one unit of the term. Standard errors allow "
        "for unequal noise. Intervals and p-values are conditional on the selected model: they "
        "take the verdicts as given, and flatter a term that only just got in."
    )
    yield Table(constants, "Constant effects", caption, columns, source="constants")


def _evidence(model: "Model") -> Iterator[Block]:
    path, stability = figures.path(model), figures.stability(model)
    if path or stability:
        yield Heading("How the verdicts were reached")
    if path:
        caption = (
            "From left to right a penalty falls and terms enter. A term whose levels are zero has "
            "no effect, and one whose slopes are zero is constant. Grey terms "
            "ended as zero or are minor. The dashed lines mark the penalties "
        )
        caption += (
            "of least BIC."
            if model.settings_.criterion == "bic"
            else "whose structure scored best. The score then reconsidered each term."
        )
        alt = "The sizes of the terms' levels and slopes against the two penalties."
        yield Figure(path, "Selection path", caption, alt)
    if stability:
        caption = (
            f"The whole selection was repeated on {count(model.n_bootstrap_, 'resample')}."
            " Resamples repeat rows, and so admit somewhat more terms than new data would."
        )
        if len(model.structure_) - model.data_.intercept > figures.MAX_TERMS:
            caption += f" The {figures.MAX_TERMS} terms chosen most often are shown."
        alt = "Stacked bars of how often each term was varying, constant or zero."
        yield Figure(stability, "Stability of the verdicts", caption, alt)


def _fit(model: "Model", comparison: pd.DataFrame, influence: pd.DataFrame) -> Iterator[Block]:
    data = model.data_
    yield Heading("How well it fits")
    columns = {
        "model": "Model",
        "r_squared": "R²",
        "rmse": "RMSE",
        "cv_rmse": "Held-out RMSE",
        "cv_mae": "Held-out MAE",
    }
    caption = (
        f"Root mean square and mean absolute errors, in units of {name(data.response)}. Held-out "
        f"errors are from cross-validation that repeats the selection in "
        f"each fold. The linear model has the same predictors and {name(model.index_name_)}."
    )
    ours = comparison.iloc[0]
    if ours["worst_share"] > 0.25:
        caption += (
            f" Row {ours['worst_row']} alone makes {percent(ours['worst_share'])} of the varying "
            "model's squared held-out error."
        )
    yield Table(comparison, "Beside the linear model", caption, columns, {"r_squared": "fixed"})

    caption = (
        "Residuals should show no trend; a changing spread is allowed for. Cook's distance is how "
        "far the fit moves without a row, and influential rows are numbered."
    )
    if data.n > MAX_POINTS:
        caption += f" Of the rows, a random {MAX_POINTS:,} and the extreme ones are drawn."
    alt = "Residuals against fitted values and the index, and each row's influence."
    panels = [*figures.residuals(model), *figures.influence(model)]
    yield Figure(panels, "Residuals and influence", caption, alt)
    columns = {
        "row": "Row",
        "index": "Index",
        "residual": "Residual",
        "studentized": "Studentised",
        "leverage": "Leverage",
        "cooks_distance": "Cook's distance",
    }
    yield Table(
        influence.head(max(5, influence["influential"].sum())),
        "The most influential rows",
        "Rows count from 1 in the data as given. A distance above 0.5 deserves a look.",
        columns,
        {"row": str, "index": partial(index_value, model), "leverage": "fixed"},
    )
