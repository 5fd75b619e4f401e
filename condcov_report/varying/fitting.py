"""From data to verdicts, curves and predictions: the stages of a fit, in their order."""

from dataclasses import dataclass, replace

import numpy as np

from ..data import ModelData
from .cells import Cells
from .curves import Predictor, StructureFit
from .design import DesignMatrix, bend_bases, curve_basis
from .final import (
    FinalModel,
    final_model,
    fit_average,
    fit_structure,
    fit_with_errors,
    is_classical,
    to_predictor,
)
from .inputs import Settings, Specification, specify
from .pilot import Pilot, fit_pilot
from .problem import Problem, standardise
from .proposals import propose
from .screening import screen
from .selection import Selection, select, select_quickly
from .textbook import cross_validated, fit_local
from .tuning import tune
from .weighing import averaged_ratios


@dataclass(frozen=True, eq=False)
class Fit(Selection):
    """A finished fit. Terms, columns and rows are the specification's."""

    specification: Specification  # with the variance that was used
    crowded: bool  # screening ran out of room
    selected: StructureFit
    predictor: Predictor  # the average over the structures
    linear: np.ndarray  # (n,) its linear predictor, with the offset and the absorbed effects
    bandwidth: float  # of the local fits, in the scale's units

    @property
    def separated(self) -> bool:
        return self.selected.separated


def fit_model(data: ModelData, settings: Settings) -> Fit:
    return fit_specification(specify(data, settings), settings)


def fit_specification(spec: Specification, settings: Settings) -> Fit:
    problem, crowded = _reduce(spec)
    pilot, variance = fit_pilot(_design(problem, settings), _is_plain(problem, settings))
    spec = replace(spec, variance=variance)
    windows, proposals = propose(pilot, settings)
    ratios, selection = select(pilot, proposals, spec, settings)
    verdicts, given = selection.verdicts[problem.kept], settings.bandwidth
    if settings.local_fit and isinstance(given, str):
        windows = replace(windows, h=cross_validated(pilot, verdicts, settings.degree))
    bandwidth = windows.h * windows.fine.scale.span if isinstance(given, str) else float(given)

    if settings.local_fit:
        selected = fit_local(pilot, windows, verdicts, settings, variance)
        curves, linear = selected.curves, selected.linear
        predictor = Predictor(curves.scale, curves.anchors, curves.values, {}, problem.kept)
    else:
        model = _final_model(pilot, ratios, verdicts, settings)
        del pilot, windows  # Each holds a value for every row.
        selected, predictor = fit_with_errors(model, variance)
        linear = selected.linear
        if model.averaged is not None:
            fit = fit_average(model)
            predictor, linear = to_predictor(model.design, fit), problem.whole_predictor(fit.eta)
    return Fit(
        **vars(selection),
        specification=spec,
        crowded=crowded,
        selected=selected,
        predictor=predictor,
        linear=linear,
        bandwidth=bandwidth,
    )


def fit_predictor(spec: Specification, settings: Settings) -> Predictor:
    """Only what predictions need: no path, no rivals of the best structure, and no errors."""
    if settings.textbook:
        return fit_specification(spec, settings).predictor
    problem = _reduce(spec)[0]
    pilot = fit_pilot(_design(problem, settings), _is_plain(problem, settings))[0]
    model = _final_model(pilot, *select_quickly(pilot), settings)
    fit = fit_structure(model)[0] if model.averaged is None else fit_average(model)
    return to_predictor(model.design, fit)


def _reduce(spec: Specification) -> tuple[Problem, bool]:
    """The standardised problem, screened if need be, and whether screening ran out of room."""
    kept, crowded = screen(spec)
    return standardise(spec, kept), crowded


def _design(problem: Problem, settings: Settings) -> DesignMatrix:
    # Enough anchors that the lines between them err by much less than the noise does.
    cells = Cells(problem, settings.local_scale, 50 if problem.n <= 2e5 else 100)
    return DesignMatrix(cells, curve_basis(cells), bend_bases(problem))


def _is_plain(problem: Problem, settings: Settings) -> bool:
    """Whether the user asked for an estimator whose weights are the family's own."""
    return settings.textbook or is_classical(problem)


def _final_model(
    pilot: Pilot, ratios: np.ndarray, verdicts: np.ndarray, settings: Settings
) -> FinalModel:
    parts = pilot.parts
    scales = settings.index_scale == "auto" and not parts.problem.spec.absorbed
    tuned = tune(parts, ratios, verdicts, pilot.inflation, scales)
    if settings.textbook or not parts.free.any():
        return final_model(tuned, pilot, None)
    return final_model(tuned, pilot, averaged_ratios(parts, ratios, pilot.inflation))
