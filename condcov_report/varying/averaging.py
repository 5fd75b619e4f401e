"""The fit that predicts: an average over the structures, and over the smoothness of the curves.

Under the ratios of `averaged_ratios`, one fit stands for the average over the structures. It is
made twice. The first gives the selected curves their own priors and scale. The second gives every
curve the general prior on the index's ranks, and so hedges against those choices.
"""

from typing import NamedTuple

import numpy as np

from ..engine.solver import Block
from .design import DesignMatrix
from .final import FinalModel, to_predictor
from .parts import CURVE, FLAT, LINE, Parts
from .pilot import Pilot
from .posterior import averaged_ratios
from .predictor import LinearPredictor, mean_predictor
from .solving import BlockFit, WorkingProblem, fit_blocks

_TOLERANCE = 1e-4  # Of IRLS. Newton's next step would move no prediction noticeably.
# With more rows than this the priors hardly matter, and the second fit is not worth its passes.
_MOST_HEDGED_ROWS = 20_000
# The second fit is left out if it raises −2 log likelihood by more than this. It then misses a
# sharp feature, or the noise is so low that the scale matters.
_MOST_LOSS = 30.0


class Averaging(NamedTuple):
    """The fits that are to be averaged, each with its working problem if that is known."""

    fits: list[tuple[DesignMatrix, list[Block], WorkingProblem | None]]
    dispersion: float


def plan_average(model: FinalModel, pilot: Pilot, ratios: np.ndarray) -> Averaging:
    """From the `ratios` of the selected structure."""
    parts, general = pilot.parts, pilot.working.design
    ratios = averaged_ratios(parts, ratios, pilot.design_effects)
    priors = [(model.design, model.tuned.averaged)]
    if model.tuned.averaged and len(parts.problem.X) <= _MOST_HEDGED_ROWS:
        priors.append((general, {}))
    fits = [
        (
            design,
            _blocks(design, roots, parts, ratios, model.scale),
            pilot.working if design is general and not pilot.clipped else None,
        )
        for design, roots in priors
    ]
    return Averaging(fits, pilot.working.dispersion)


def fit_average(model: FinalModel, plan: Averaging) -> tuple[LinearPredictor, np.ndarray]:
    """The predictor, and its whole linear predictor at the fitted rows."""
    problem = model.design.problem
    outcome = problem.outcome

    def score(fit: BlockFit) -> float:
        whole = fit.eta if outcome.offset is None else fit.eta + outcome.offset
        deviance = model.design.weights @ outcome.family.deviance(outcome.y, whole)
        return float(outcome.family.score(deviance + 1e-300, problem.n, plan.dispersion))

    own, *hedges = (
        fit_blocks(design, outcome, blocks, model.start, known, _TOLERANCE)
        for design, blocks, known in plan.fits
    )
    predictor, eta = to_predictor(model.design, own), own.eta
    if hedges and score(hedges[0]) < score(own) + _MOST_LOSS:
        predictor = mean_predictor(predictor, to_predictor(plan.fits[1][0], hedges[0]))
        eta = (eta + hedges[0].eta) / 2
    return predictor, problem.whole_predictor(eta)


def _blocks(
    design: DesignMatrix,
    roots: dict[int, np.ndarray],
    parts: Parts,
    ratios: np.ndarray,
    scale: float,
) -> list[Block]:
    """The terms in `roots` have curves with those priors, and the others the general prior."""
    blocks = [design.curve_block(term, scale * root) for term, root in roots.items()]
    for part in np.flatnonzero(ratios).tolist():
        term, spread = int(parts.terms[part]), scale * ratios[part] ** 0.5
        columns = parts.problem.terms[term]
        if parts.kinds[part] == LINE:
            root = None if ratios[part] >= FLAT else spread * np.eye(len(columns))
            blocks.append(Block(design.line(columns), root))
        elif parts.kinds[part] != CURVE:
            blocks.append(Block(design.bend(columns[0]), spread * np.eye(design.bend_rank)))
        elif term not in roots:
            root = design.basis.general_root(parts.ridges.sizes[part] // len(columns))
            blocks.append(design.curve_block(term, spread * root))
    return blocks
