"""The pilot fit: an average over the structures, which tells how to weigh the evidence for them."""

from dataclasses import dataclass, replace

import numpy as np

from ..engine.families import POISSON, Outcome
from ..engine.irls import level_start
from ..engine.solver import Block, Solution
from ..engine.variances import Variance, along_index
from .design import DesignMatrix
from .inputs import CONSTANT, ZERO
from .noise import LeadingFit, count_precision, estimate_design_effects, leading_fit, outlier_limit
from .parts import FLAT, LINE, Parts
from .posterior import averaged_ratios
from .solving import BlockFit, WorkingProblem, fit_blocks, linearise

_ROUGH = 1e-3  # The tolerance of IRLS, where a fit only gives the point to linearise at.
_CLIPPINGS = 8  # At most. Each round lets the next see outliers that larger ones hid.
# Generalised least squares is given up if it moves the fit by this many times what chance would.
_MOST_DISAGREEMENT = 3.0
_MOST_WHITENED = 2**24  # Rows times columns. Beyond, its further passes cost more than they gain.


@dataclass(frozen=True, eq=False)
class Pilot:
    parts: Parts  # of the working problem at this fit
    ratios: np.ndarray  # (parts,)
    fit: BlockFit
    outcome: Outcome  # the problem's own, or that with its gross outliers pulled in
    design_effects: np.ndarray  # (parts,) the design effects

    @property
    def working(self) -> WorkingProblem:
        return self.parts.working

    @property
    def residuals(self) -> np.ndarray:
        """Of the working response."""
        return self.working.response - self.fit.eta

    @property
    def clipped(self) -> bool:
        return self.outcome is not self.parts.problem.outcome


def fit_pilot(design: DesignMatrix, plain: bool) -> tuple[Pilot, Variance]:
    """The pilot, and the variance that suits it. A `plain` fit keeps the family's own weights."""
    problem = design.problem
    pilot = _average(design, problem.outcome)
    if problem.outcome.family.linear:
        pilot = _without_outliers(pilot)
    elif problem.outcome.family is POISSON and not plain:
        precision = count_precision(problem.outcome, pilot.fit.eta, problem.weights)
        if precision is not None:
            design = replace(design, precision=precision)
            pilot = _average(design, problem.outcome, pilot)
    spec, name = problem.spec, str(problem.spec.data.roles["index"].name)
    standardised = pilot.residuals
    if pilot.working.weights.strides != (0,):
        standardised *= np.sqrt(pilot.working.weights)
    variance = along_index(spec.variance, standardised, spec.index, name)
    del standardised
    if not variance.dependent:
        return _with_design_effects(pilot, variance)[0], variance
    # That pilot took dependent noise for signal, and its residuals show too little of it. Those of
    # a fit without the predictors' curves and bends show too much, which the next pilot corrects.
    cautious = _with_design_effects(_lines_only(pilot), variance)[0]
    pilot, found = _with_design_effects(_average(design, pilot.outcome, cautious), variance)
    small = len(problem.X) * design.width <= _MOST_WHITENED
    if small and problem.outcome.family.linear and not (plain or problem.spec.absorbed):
        pilot = _decorrelated(pilot, found, variance)
    return pilot, variance


def _average(design: DesignMatrix, outcome: Outcome, start: Pilot | None = None) -> Pilot:
    """The fit that averages over the structures, with the design effects of `start`."""
    linear, fit = outcome.family.linear, start.fit if start else None
    if start and start.working.design is design and start.outcome is outcome:
        parts = start.parts
    else:
        fit = fit if linear or fit else _first_fit(design, outcome)
        parts = Parts(linearise(design, outcome, fit))
    design_effects = start.design_effects if start else np.ones(len(parts))
    ratios = start.ratios if start else 1.0 * ((parts.kinds == LINE) | parts.level)
    ratios = ratios.clip(parts.grid[parts.lowest], parts.grid[parts.highest])
    ratios = averaged_ratios(parts, ratios, design_effects)
    eta = fit.eta if fit else None
    fit = fit_blocks(design, outcome, parts.blocks(ratios), eta, parts.working, _ROUGH)
    if not linear:
        parts = Parts(linearise(design, outcome, fit))
        ratios = ratios.clip(parts.grid[parts.lowest], parts.grid[parts.highest])
    return Pilot(parts, ratios, fit, outcome, design_effects)


def _lines_only(pilot: Pilot) -> Pilot:
    parts = pilot.parts
    ratios = pilot.ratios * ((parts.kinds == LINE) | ~parts.free)
    blocks, working = parts.blocks(ratios), parts.working
    fit = fit_blocks(working.design, pilot.outcome, blocks, pilot.fit.eta, working, max_steps=1)
    return replace(pilot, ratios=ratios, fit=fit)


def _first_fit(design: DesignMatrix, outcome: Outcome) -> BlockFit:
    """Lines and the intercept's curve, mildly shrunk: a start for the working weights."""
    problem = design.problem
    lines = design.line(problem.columns_of(problem.fixed != ZERO))
    spreads = np.where((lines == 0) & problem.intercept, FLAT**0.5, 1.0)
    blocks = [Block(lines, np.diag(spreads))]
    if problem.intercept and problem.fixed[0] not in (ZERO, CONSTANT):
        blocks.append(design.curve_block(0, design.basis.general_root(design.basis.size)))
    return fit_blocks(
        design, outcome, blocks, level_start(outcome, problem.weights), tolerance=10 * _ROUGH
    )


def _without_outliers(pilot: Pilot) -> Pilot:
    """The pilot of a response whose gross outliers are pulled in, if it has any."""
    design, limit = pilot.working.design, np.inf
    outcome, weights = design.problem.outcome, design.problem.weights
    for _ in range(_CLIPPINGS):
        residuals = outcome.y - pilot.fit.eta
        before, limit = limit, outlier_limit(residuals, weights)
        if limit >= min(max(residuals.max(), -residuals.min()), 0.8 * before):
            break
        pulled = pilot.fit.eta + residuals.clip(-limit, limit)
        pilot = _average(design, replace(outcome, y=pulled))
    return pilot


def _with_design_effects(pilot: Pilot, variance: Variance) -> tuple[Pilot, LeadingFit]:
    found = leading_fit(pilot.parts, pilot.ratios, pilot.fit.eta, variance)
    return replace(
        pilot, design_effects=estimate_design_effects(pilot.parts, found, variance)
    ), found


def _decorrelated(pilot: Pilot, found: LeadingFit, variance: Variance) -> Pilot:
    """The pilot under a working correlation, if that estimates the same effects more precisely.

    Where effects within clusters differ from those between them, it would estimate a mixture
    that predicts neither. Hausman's comparison of the two fits then keeps least squares.
    """
    correlation = variance.working_correlation(pilot.residuals)
    if not correlation.rho:
        return pilot
    design = replace(pilot.working.design, correlation=correlation)
    start = replace(pilot, design_effects=np.ones(len(pilot.parts)))
    whitened = _average(design, pilot.outcome, start)
    shift = Solution(whitened.working.gram, found.blocks).unknowns - found.solution.unknowns
    root = found.solution.unknowns_root
    information = np.linalg.inv(root @ root.T) - np.eye(len(root))
    if shift @ information @ shift > _MOST_DISAGREEMENT * np.vdot(information, found.sandwich):
        return pilot
    return _with_design_effects(whitened, variance)[0]
