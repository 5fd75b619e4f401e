"""From data to verdicts, curves and predictions: the stages of a fit, in their order."""

from dataclasses import dataclass, replace

import numpy as np

from ..data import ModelData
from ..engine.families import BINOMIAL
from .averaging import Averaging, fit_average, plan_average
from .cells import Cells
from .curves import StructureFit
from .design import DesignMatrix, bend_bases, curve_basis
from .final import (
    FinalModel,
    final_model,
    fit_structure,
    fit_with_errors,
    is_classical,
    to_predictor,
)
from .inputs import Settings, Specification, specify
from .pilot import Pilot, fit_pilot
from .predictor import Coefficients, Predictor
from .problem import Problem, standardise
from .proposals import propose
from .regression import with_firth
from .screening import screen
from .selection import Selection, select, select_quickly
from .textbook import cross_validated, fit_local
from .tuning import tune
from .unselected import Averages

# Lines between so many anchors err by much less than the noise does. More rows get twice as many.
_ANCHORS, _FEW_ANCHORS_ROWS = 50, 200_000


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
        coefficients = Coefficients(curves.scale, curves.anchors, curves.values)
        predictor = Predictor((coefficients,), {}, problem.kept)
    else:
        model, plan = _final_models(pilot, ratios, verdicts, settings)
        del pilot, windows  # Each holds a value for every row.
        selected, predictor = fit_with_errors(model, variance)
        linear = selected.linear
        if plan is not None:
            predictor, linear = fit_average(model, plan)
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
    model, plan = _final_models(pilot, *select_quickly(pilot), settings)
    if plan is None:
        return to_predictor(model.design, fit_structure(model)[0])
    return fit_average(model, plan)[0]


def _reduce(spec: Specification) -> tuple[Problem, bool]:
    """The standardised problem, screened if need be, and whether screening ran out of room."""
    kept, crowded = screen(spec)
    return standardise(spec, kept), crowded


def _design(problem: Problem, settings: Settings) -> DesignMatrix:
    spec, precision = problem.spec, None
    if spec.absorbed and spec.outcome.family is BINOMIAL and not _is_plain(problem, settings):
        # With few rows a level, maximum likelihood inflates every log odds ratio, by about a third
        # with four. Firth's correction for the levels takes that out.
        outcome, weights = with_firth(
            spec, Averages(spec, problem.kept).regression.level_leverage()
        )
        problem, precision = replace(problem, outcome=outcome), weights / spec.weights
    few = problem.n <= _FEW_ANCHORS_ROWS
    cells = Cells(problem, settings.local_scale, _ANCHORS if few else 2 * _ANCHORS)
    return DesignMatrix(cells, curve_basis(cells), bend_bases(problem), precision=precision)


def _is_plain(problem: Problem, settings: Settings) -> bool:
    """Whether the user asked for an estimator whose weights are the family's own."""
    return settings.textbook or is_classical(problem)


def _final_models(
    pilot: Pilot, ratios: np.ndarray, verdicts: np.ndarray, settings: Settings
) -> tuple[FinalModel, Averaging | None]:
    """The selected model, and the average to predict by if the data chose any part."""
    parts = pilot.parts
    scales = settings.index_scale == "auto" and not parts.problem.spec.absorbed
    model = final_model(tune(parts, ratios, verdicts, pilot.inflation, scales), pilot)
    averages = parts.free.any() and not settings.textbook
    return model, plan_average(model, pilot, ratios) if averages else None
