"""Varying coefficients among so many candidates that they are screened first."""

from functools import partial

import condcov_report as ccr

from ...studies.varying_cells import MODELS, Cell
from ..compare import Run
from .varying import verdict_figures


def runs(repeats: int) -> list[Run]:
    return [Run("wide", partial(_screened, run)) for run in range(24 * repeats)]


def _screened(run: int) -> dict[str, float]:
    cell = Cell(ccr.designs.varying(MODELS[run % 3], p=(30, 200)[run % 2]), 120)
    X, y = cell.sample(run)
    model, truth = ccr.VaryingCoefficientRegressor().fit(X, y), cell.design.structure
    return verdict_figures(model, truth) | {
        "lost": any(truth[term] != "zero" for term in model.screened_out_),
        "error": cell.error(model.coefficients(X["u"]).to_numpy(), X["u"]),
    }
