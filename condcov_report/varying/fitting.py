"""From data to verdicts, curves and predictions: the stages of a fit, in their order."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from ..data import ModelData
from .cells import Cells
from .curves import Predictor, StructureFit
from .design import DesignMatrix, bend_bases, curve_basis
from .final import fit_average, fit_structure, is_classical, prior_scale, to_predictor, with_errors
from .inputs import ZERO, Settings, Specification, specify
from .parts import BEND, LINE
from .pilot import Pilot, fit_pilot
from .problem import Problem, standardise
from .proposals import Proposals, propose
from .scad import Path, PenalisedFit
from .screening import screen
from .search import Search
from .textbook import cross_validated, fit_local
from .tuning import Tuned, tune
from .unselected import ESTABLISHED, established_terms
from .weighing import averaged_ratios, posterior

_SCORED_PROPOSALS = 12
# Testing the average effects takes a fit of its own. On very many rows it is made only if a zero
# term has, in the search's own fits, this share of the χ² that Holm's correction would ask of it.
_ALWAYS_TESTED_ROWS, _WORTH_TESTING = 50_000, 0.55


@dataclass(frozen=True, eq=False)
class Fit:
    """A finished fit. Terms, columns and rows are the specification's."""

    specification: Specification  # with the variance that was used
    verdicts: np.ndarray  # (terms,)
    scores: np.ndarray  # (terms, 3) under each verdict, less the chosen one's; NaN if not scored
    probabilities: np.ndarray  # (terms, 3) of each verdict
    bent: np.ndarray  # (terms,) whether each has a bend
    bend_probabilities: np.ndarray  # (terms,)
    kept: np.ndarray  # the terms that were not screened out
    unidentified: np.ndarray  # (terms,) whether the absorbed levels leave nothing of each
    crowded: bool  # screening ran out of room
    clipped: bool  # gross outliers were pulled in while structures were weighed
    correlation: tuple[str, float]  # the working correlation's kind and size
    selected: StructureFit
    predictor: Predictor  # the average over the structures
    linear: np.ndarray  # (n,) its linear predictor, with the offset and the absorbed effects
    bandwidth: float  # of the local fits, in the scale's units
    path: Path | None  # of the kept terms; None if every verdict was fixed
    chosen: int  # the point of the path from which the search set out
    penalised: PenalisedFit | None

    @property
    def separated(self) -> bool:
        return self.selected.separated


def fit_model(data: ModelData, settings: Settings) -> Fit:
    return fit_specification(specify(data, settings), settings)


def fit_specification(spec: Specification, settings: Settings) -> Fit:
    problem, crowded = _reduce(spec)
    pilot, variance = fit_pilot(_design(problem, settings), _is_plain(problem, settings))
    spec, parts = replace(spec, variance=variance), pilot.parts
    windows, proposals = propose(pilot, settings)
    search = _search(pilot)
    steps, chosen = _select(search, pilot, proposals, settings)
    if settings.criterion == "refit":
        steps = _keep_established(search, pilot, steps, spec)
    penalised = proposals.polish(chosen, settings.max_iter) if proposals else None
    verdicts, scores = search.verdicts(steps)
    probabilities, bend_probabilities = search.probabilities(steps)

    if settings.local_fit:
        if isinstance(settings.bandwidth, str):
            windows = replace(windows, h=cross_validated(pilot, verdicts, settings.degree))
        selected = fit_local(pilot, windows, verdicts, settings, variance)
        curves, linear = selected.curves, selected.linear
        predictor = Predictor(curves.scale, curves.anchors, curves.values, {}, problem.kept)
    else:
        tuned = _tune(pilot, steps, verdicts, settings)
        scale = prior_scale(tuned, pilot)
        fit, spread = fit_structure(tuned, pilot, scale)
        selected, linear = with_errors(tuned, pilot, fit, scale, spread, variance), None
        if parts.free.any() and not settings.textbook:
            del fit
            fit = fit_average(tuned, pilot, _averaged(pilot, steps), scale)
            linear = problem.whole_predictor(fit.eta)
        predictor = to_predictor(tuned.working.design, fit)

    probabilities = problem.by_term(probabilities, 0.0)
    probabilities[probabilities.sum(axis=1) == 0, ZERO] = 1.0
    unidentified = np.array([not parts.identified[term].any() for term in problem.terms])
    unidentified[: int(problem.intercept)] = False
    correlation, given = pilot.working.design.correlation, settings.bandwidth
    return Fit(
        specification=spec,
        verdicts=problem.by_term(verdicts, ZERO),
        scores=problem.by_term(scores, np.nan),
        probabilities=probabilities,
        bent=problem.by_term(parts.by_term(steps > 0)[BEND], False),
        bend_probabilities=problem.by_term(bend_probabilities, 0.0),
        kept=problem.kept,
        unidentified=problem.by_term(unidentified & bool(spec.absorbed), False),
        crowded=crowded,
        clipped=pilot.clipped,
        correlation=(correlation.kind, correlation.rho),
        selected=selected,
        predictor=predictor,
        linear=selected.linear if linear is None else linear,
        bandwidth=windows.h * windows.fine.scale.span if isinstance(given, str) else float(given),
        path=proposals.path if proposals else None,
        chosen=chosen,
        penalised=penalised,
    )


def fit_predictor(spec: Specification, settings: Settings) -> Predictor:
    """Only what predictions need: no path, no rivals of the best structure, and no errors."""
    if settings.textbook:
        return fit_specification(spec, settings).predictor
    problem = _reduce(spec)[0]
    pilot = fit_pilot(_design(problem, settings), _is_plain(problem, settings))[0]
    search = _search(pilot)
    steps = search.best([_likely(search, pilot)], exchanges=False)
    tuned = _tune(pilot, steps, search.verdicts(steps)[0], settings)
    scale = prior_scale(tuned, pilot)
    if pilot.parts.free.any():
        fit = fit_average(tuned, pilot, _averaged(pilot, steps), scale)
    else:
        fit = fit_structure(tuned, pilot, scale)[0]
    return to_predictor(tuned.working.design, fit)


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


def _search(pilot: Pilot) -> Search:
    return Search(pilot.parts, pilot.inflation, pilot.parts.scan(pilot.ratios))


def _likely(search: Search, pilot: Pilot) -> np.ndarray:
    """The structure of every line, and of the other parts that the pilot finds likely.

    Lines that mask one another are all in it, and descent drops only those that are not needed.
    """
    parts = pilot.parts
    out = posterior(parts, search.pilot, pilot.inflation).ratios[:, 0]
    return search.nearest(pilot.ratios, (out < 0.5) | (parts.kinds == LINE))


def _select(
    search: Search, pilot: Pilot, proposals: Proposals | None, settings: Settings
) -> tuple[np.ndarray, int]:
    """The structure, and the point of the path that proposed the best start."""
    parts, likely = pilot.parts, _likely(search, pilot)
    if proposals is None:
        return search.best([likely]), 0
    bends = (parts.kinds == BEND) & (likely > 0)
    starts = {
        point: search.nearest(
            pilot.ratios, parts.called_for(proposals.path.verdicts[point]) | bends
        )
        for point in proposals.best_points(1 if settings.criterion == "bic" else _SCORED_PROPOSALS)
    }
    chosen = min(starts, key=lambda point: search.score(starts[point]))
    if settings.criterion == "bic":
        return search.hold(starts[chosen]), chosen
    return search.best([starts[chosen], likely]), chosen


def _keep_established(
    search: Search, pilot: Pilot, steps: np.ndarray, spec: Specification
) -> np.ndarray:
    """The structure with a line for every term whose average effect is beyond doubt."""
    parts, problem = search.parts, search.parts.problem
    lines = np.flatnonzero(parts.kinds == LINE)
    zero = (parts.verdicts(steps > 0) == ZERO) & parts.free[lines]
    if not zero.any():
        return steps
    if spec.data.n > _ALWAYS_TESTED_ROWS:
        fits = np.array([search.scan(each).fits[lines] for each in (steps, _likely(search, pilot))])
        evidence = (fits[:, :, 0] - fits.min(axis=2)).max(axis=0) / search.inflation[lines]
        if evidence[zero].max() < _WORTH_TESTING * chdtri(1, ESTABLISHED / zero.sum()):
            return steps
    established = established_terms(spec, problem.kept)[problem.kept] & parts.free[lines]
    return search.require(steps, lines[established]) if (zero & established).any() else steps


def _tune(pilot: Pilot, steps: np.ndarray, verdicts: np.ndarray, settings: Settings) -> Tuned:
    parts = pilot.parts
    scales = settings.index_scale == "auto" and not parts.problem.spec.absorbed
    return tune(parts, parts.grid[steps], verdicts, pilot.inflation, scales)


def _averaged(pilot: Pilot, steps: np.ndarray) -> np.ndarray:
    parts = pilot.parts
    return averaged_ratios(parts, parts.grid[steps], pilot.inflation)
