"""Fits of a design's blocks under the outcome's family."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.absorb import LevelEffects
from ..engine.families import BINOMIAL, Outcome
from ..engine.irls import MAX_STEPS, Iterate, irls, working_problem
from ..engine.solver import Block, Solution
from ..threads import sum_blocks
from .design import DesignMatrix
from .problem import Problem


class WorkingProblem(NamedTuple):
    """The least squares problem that stands for the likelihood near some fit."""

    design: DesignMatrix
    weights: np.ndarray
    response: np.ndarray
    gram: np.ndarray
    moments: np.ndarray  # of the cells
    dispersion: float

    def score(self, penalised_rss: np.ndarray | float) -> np.ndarray:
        """−2 log likelihood, up to a constant."""
        problem = self.design.problem
        rss = np.maximum(penalised_rss, 1e-12 * problem.n)
        return problem.outcome.family.score(rss, problem.free_rows, self.dispersion)


class BlockFit(NamedTuple):
    """A fit of some blocks, in the problem's units."""

    solution: Solution  # of the last step
    coefficients: np.ndarray
    eta: np.ndarray  # (n,) with the absorbed effects, and without the offset
    weights: np.ndarray  # (n,) the working weights of the last step
    levels: LevelEffects | None
    drift: float  # the most that the last step moved a row's linear predictor, the levels aside
    converged: bool


def linearise(
    design: DesignMatrix,
    outcome: Outcome,
    fit: BlockFit | None,
    blocks: Sequence[Block] | None = None,
) -> WorkingProblem:
    """The working problem at `fit`, which a linear family does without."""
    weights, response = working_problem(outcome, design.weights, fit.eta if fit else None)
    dispersion = 1.0 if fit is None or outcome.family.linear else dispersion_of(design, fit)
    return WorkingProblem(
        design, weights, response, *design.gram(weights, response, blocks), dispersion
    )


def fit_blocks(
    design: DesignMatrix,
    outcome: Outcome,
    blocks: Sequence[Block],
    start: np.ndarray | None = None,
    known: WorkingProblem | None = None,
    tolerance: float = 1e-8,
    max_steps: int = MAX_STEPS,
) -> BlockFit:
    """The penalised fit from the linear predictor `start`.

    `known` is this design's working problem there, if it is at hand, and saves the first pass.
    """
    own, drift = None, 0.0

    def step(weights: np.ndarray, response: np.ndarray) -> Iterate:
        nonlocal own, drift
        gram = known.gram if known and own is None else design.gram(weights, response, blocks)[0]
        solution, before = Solution(gram, blocks), own
        eta = own = design.evaluate(solution.coefficients)
        drift = 0.0 if before is None else float(np.abs(own - before).max())
        levels = None
        if absorbed := design.problem.spec.absorbed:
            levels = absorbed.effects(response - own, np.ascontiguousarray(weights))
            eta = own + levels.fitted()
        return Iterate(solution.coefficients, eta, solution.shrunk, (solution, levels))

    fit = irls(outcome, design.weights, step, start, tolerance, max_steps)
    solution, levels = fit.step.solution
    coefficients, eta = fit.step.coefficients, fit.step.eta
    return BlockFit(solution, coefficients, eta, fit.weights, levels, drift, fit.converged)


def is_binary(problem: Problem) -> bool:
    """Whether each row is one trial, whose variance its mean alone sets."""
    outcome = problem.spec.outcome
    single = outcome.family is BINOMIAL and (outcome.trials is None or outcome.trials.max() == 1)
    return single and bool(((outcome.y == 0) | (outcome.y == 1)).all())


def dispersion_of(design: DesignMatrix, fit: BlockFit) -> float:
    return dispersion_at(design, fit.eta, fit.solution.df)


def dispersion_at(design: DesignMatrix, eta: np.ndarray, df: float) -> float:
    """Pearson's estimate. Counts are never taken to be less dispersed than their family says."""
    problem, outcome = design.problem, design.problem.outcome
    if is_binary(problem):
        return 1.0

    def share(rows: slice) -> float:
        whole = eta[rows] if outcome.offset is None else eta[rows] + outcome.offset[rows]
        residual_df = problem.free_rows - df
        return outcome.family.dispersion(outcome.y[rows], whole, design.weights[rows], residual_df)

    found = sum_blocks(share, len(eta), 1)
    if not outcome.family.discrete:
        return found
    given = problem.spec.outcome
    counts = given.y if given.trials is None else given.y * given.trials
    return max(found, 1.0 if np.allclose(counts, counts.round()) else 1e-12)
