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
from .inputs import FitOptions, Specification, specify
from .pilot import Pilot, fit_pilot
from .predictor import Coefficients, LinearPredictor
from .problem import Problem, standardised_problem
from .proposals import propose_structures
from .regression import with_firth
from .screening import screen
from .selection import Selection, select, select_quickly
from .textbook import cross_validated, fit_local
from .tuning import tune
from .unselected import AverageFit

# Lines between so many anchors err by much less than the noise does. More rows get twice as many.
_ANCHORS, _FEW_ANCHORS_ROWS = 50, 200_000


@dataclass(frozen=True, eq=False)
class Fit(Selection):
    """A finished fit. Terms, columns and rows are the specification's."""

    specification: Specification  # with the variance that was used
    crowded: bool  # screening ran out of room
    selected: StructureFit
    predictor: LinearPredictor  # the average over the structures
    linear: np.ndarray  # (n,) its linear predictor, with the offset and the absorbed effects
    bandwidth: float  # of the local fits, in the scale's units

    @property
    def separated(self) -> bool:
        return self.selected.separated


def fit_model(data: ModelData, options: FitOptions) -> Fit:
    return fit_specification(specify(data, options), options)


def fit_specification(spec: Specification, options: FitOptions) -> Fit:
    problem, crowded = _reduce(spec)
    pilot, variance = fit_pilot(_design(problem, options), _is_plain(problem, options))
    spec = replace(spec, variance=variance)
    windows, proposals = propose_structures(pilot, options)
    pilot, ratios, selection = select(pilot, proposals, spec, options)
    verdicts, given = selection.verdicts[problem.kept], options.bandwidth
    if options.local_fit and isinstance(given, str):
        windows = replace(windows, h=cross_validated(pilot, verdicts, options.degree))
    bandwidth = windows.h * windows.fine.scale.span if isinstance(given, str) else float(given)

    if options.local_fit:
        selected = fit_local(pilot, windows, verdicts, options, variance)
        curves, linear = selected.curves, selected.linear
        coefficients = Coefficients(curves.scale, curves.anchors, curves.values)
        predictor = LinearPredictor((coefficients,), {}, problem.kept)
    else:
        model, plan = _final_models(pilot, ratios, verdicts, options)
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


def fit_predictor(spec: Specification, options: FitOptions) -> LinearPredictor:
    """Only what predictions need: no path, no rivals of the best structure, and no errors."""
    if options.textbook:
        return fit_specification(spec, options).predictor
    problem = _reduce(spec)[0]
    pilot = fit_pilot(_design(problem, options), _is_plain(problem, options))[0]
    model, plan = _final_models(pilot, *select_quickly(pilot), options)
    if plan is None:
        return to_predictor(model.design, fit_structure(model)[0])
    return fit_average(model, plan)[0]


def _reduce(spec: Specification) -> tuple[Problem, bool]:
    """The standardised problem, screened if need be, and whether screening ran out of room."""
    kept, crowded = screen(spec)
    return standardised_problem(spec, kept), crowded


def _design(problem: Problem, options: FitOptions) -> DesignMatrix:
    spec, precision = problem.spec, None
    if spec.absorbed and spec.outcome.family is BINOMIAL and not _is_plain(problem, options):
        # With few rows a level, maximum likelihood inflates every log odds ratio, by about a third
        # with four. Firth's correction for the levels takes that out.
        outcome, weights = with_firth(
            spec, AverageFit(spec, problem.kept).regression.level_leverage()
        )
        problem, precision = replace(problem, outcome=outcome), weights / spec.weights
    few = problem.n <= _FEW_ANCHORS_ROWS
    cells = Cells(problem, options.local_scale, _ANCHORS if few else 2 * _ANCHORS)
    return DesignMatrix(cells, curve_basis(cells), bend_bases(problem), precision=precision)


def _is_plain(problem: Problem, options: FitOptions) -> bool:
    """Whether the user asked for an estimator whose weights are the family's own."""
    return options.textbook or is_classical(problem)


def _final_models(
    pilot: Pilot, ratios: np.ndarray, verdicts: np.ndarray, options: FitOptions
) -> tuple[FinalModel, Averaging | None]:
    """The selected model, and the average to predict by if the data chose any part."""
    parts = pilot.parts
    scales = options.index_scale == "auto" and not parts.problem.spec.absorbed
    model = final_model(tune(parts, ratios, verdicts, pilot.design_effects, scales), pilot)
    averages = parts.free.any() and not options.textbook
    return model, plan_average(model, pilot, ratios) if averages else None
