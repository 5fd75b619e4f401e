"""From the pilot fit to the selected structure, with its verdicts and their probabilities."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from .inputs import ZERO, FitOptions, Specification
from .parts import BEND, LINE
from .pilot import Pilot
from .posterior import posterior
from .proposals import Proposals
from .scad import Path, PenalisedFit
from .search import Search
from .unselected import ESTABLISHED, AverageFit

# Testing the average effects takes a fit of its own. On very many rows it is made only if a zero
# term has, in the search's own fits, this share of the χ² that Holm's correction would ask of it.
_ALWAYS_TESTED_ROWS, _WORTH_TESTING = 50_000, 0.55


@dataclass(frozen=True, eq=False)
class Selection:
    """What was found of each of the specification's terms."""

    verdicts: np.ndarray  # (terms,)
    scores: np.ndarray  # (terms, 3) under each verdict, less the chosen one's; NaN if not scored
    probabilities: np.ndarray  # (terms, 3) of each verdict
    bent: np.ndarray  # (terms,) whether each has a bend
    bend_probabilities: np.ndarray  # (terms,)
    kept: np.ndarray  # the terms that were not screened out
    unidentified: np.ndarray  # (terms,) whether the absorbed levels leave nothing of each
    clipped: bool  # gross outliers were pulled in while structures were weighed
    correlation: tuple[str, float]  # the working correlation's kind and size
    path: Path | None  # of the kept terms; None if every verdict was fixed
    chosen: int  # the point of the path from which the search set out
    penalised: PenalisedFit | None


def select(
    pilot: Pilot, proposals: Proposals | None, spec: Specification, options: FitOptions
) -> tuple[Pilot, np.ndarray, Selection]:
    """The pilot with the design effects that were used, each part's ratio, and the findings."""
    parts, problem, search = pilot.parts, pilot.parts.problem, _search(pilot)
    steps, chosen = _best_structure(search, pilot, proposals, options)
    if options.criterion == "refit":
        steps = _keep_established(search, pilot, steps, spec)
    verdicts, scores = search.verdicts(steps)
    probabilities, bend_probabilities = search.probabilities(steps)
    probabilities = problem.by_term(probabilities, 0.0)
    probabilities[probabilities.sum(axis=1) == 0, ZERO] = 1.0
    unidentified = np.array([not parts.identified[term].any() for term in problem.terms])
    unidentified[: int(problem.intercept)] = False
    correlation = pilot.working.design.correlation
    selection = Selection(
        verdicts=problem.by_term(verdicts, ZERO),
        scores=problem.by_term(scores, np.nan),
        probabilities=probabilities,
        bent=problem.by_term(parts.by_term(steps > 0)[BEND], False),
        bend_probabilities=problem.by_term(bend_probabilities, 0.0),
        kept=problem.kept,
        unidentified=problem.by_term(unidentified & bool(spec.absorbed), False),
        clipped=pilot.clipped,
        correlation=(correlation.kind, correlation.rho),
        path=proposals.path if proposals else None,
        chosen=chosen,
        penalised=proposals.solve_point(chosen, options.max_iter) if proposals else None,
    )
    return replace(pilot, design_effects=search.design_effects), parts.grid[steps], selection


def select_quickly(pilot: Pilot) -> tuple[np.ndarray, np.ndarray]:
    """The ratios and the kept terms' verdicts that one descent finds, for predictions alone."""
    search = _search(pilot)
    steps = search.descend(_likely(search, pilot))
    return pilot.parts.grid[steps], search.verdicts(steps)[0]


def _search(pilot: Pilot) -> Search:
    return Search(pilot.parts, pilot.design_effects, pilot.parts.scan(pilot.ratios))


def _likely(search: Search, pilot: Pilot) -> np.ndarray:
    """The structure of every line, and of the other parts that the pilot finds likely.

    Lines that mask one another are all in it, and descent drops only those that are not needed.
    """
    parts = pilot.parts
    out = posterior(parts, search.pilot, pilot.design_effects).ratios[:, 0]
    return search.nearest(pilot.ratios, (out < 0.5) | (parts.kinds == LINE))


def _best_structure(
    search: Search, pilot: Pilot, proposals: Proposals | None, options: FitOptions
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
        for point in proposals.best_points(1 if options.criterion == "bic" else None)
    }
    chosen = min(starts, key=lambda point: search.score(starts[point]))
    if options.criterion == "bic":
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
        evidence = (fits[:, :, 0] - fits.min(axis=2)).max(axis=0) / search.design_effects[lines]
        if evidence[zero].max() < _WORTH_TESTING * chdtri(1, ESTABLISHED / zero.sum()):
            return steps
    established = AverageFit(spec, problem.kept).established(problem.kept[zero])[problem.kept]
    return (
        search.require(steps, lines[established & parts.free[lines]])
        if established.any()
        else steps
    )
