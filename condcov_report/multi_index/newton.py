"""Gauss–Newton steps that move the directions and the surfaces together.

Every coefficient has a normal prior, whose variance is estimated on the way by MacKay's (1992)
fixed point for the marginal likelihood. A direction moves only across the current directions, and
its prior is a ridge on its standardised loadings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..engine.irls import MAX_STEPS
from ..engine.solver import Block, Solution
from ..engine.terms.surface import Evaluated
from .likelihoods import WorkingValues
from .model import IndexModel, IndexProblem, SurfaceFit, jacobians, normal_equations

TOLERANCE = 0.05  # A step that promises less, in −2 log likelihood, changes no verdict.
# The shares of a step that are tried in turn. A row that is all but impossible under the fit has
# no curvature to hold a step back, which may then be a thousand times too long.
_STEP_LENGTHS = (1.0, 1 / 2, 1 / 4, 1 / 16, 1 / 64, 1 / 512, 1 / 4096)
_WORSE = 0.1  # In deviance a row.
STEPS = 8  # At most, for one choice of the surfaces. Near an optimum, two or three suffice.
# A curved part's prior variance stays in this range. The lower end is flat for any sample, and
# the upper end keeps the fit finite where classes are separated.
_CURVE_VARIANCES = (1e-7, 1e3)
_PLANE_VARIANCE = 1.0  # What a slope's prior variance is drawn towards, as by one more slope.
_RESPONSE_SQUARE = 1e30  # The solver's bordered matrix needs a corner, whose value is not used.


class StepSolution(NamedTuple):
    """The solution of one linearised problem."""

    model: IndexModel  # with its prior variances updated
    estimate: np.ndarray  # the surfaces' coefficients, and then the moves
    prior: np.ndarray  # the variance of each
    solution: Solution
    used: np.ndarray  # the share of a degree of freedom that each takes
    tangent: np.ndarray  # (q, p) the moves of each direction

    @property
    def log_det(self) -> float:
        """What integrating out the surfaces adds to −2 log likelihood."""
        return 2 * float(np.log(self.solution.pivots[: self._size]).sum())

    @property
    def direction_df(self) -> float:
        return float(self.used[self._size :].sum())

    @property
    def _size(self) -> int:
        return sum(part.coefficients.size for part in self.model.parts)


@dataclass(frozen=True, eq=False)
class IndexFit:
    """A model at a problem's rows, with what the latest step found of its complexity."""

    problem: IndexProblem
    model: IndexModel
    scores: np.ndarray  # (d, n)
    rows: list[Evaluated]
    eta: np.ndarray
    log_det: float = 0.0
    df: float = 1.0
    direction_df: float = 0.0
    promise: float = np.inf  # The fall in the penalised loss that the latest step aimed at.
    posterior: StepSolution | None = None  # of that step

    @cached_property
    def loss(self) -> float:
        return float(self.problem.weights @ self.problem.likelihood.loss(self.eta))

    @cached_property
    def working(self) -> WorkingValues:
        return self.problem.likelihood.working(self.eta)

    @cached_property
    def evidence(self) -> float:
        """−2 log of the likelihood with the surfaces integrated out, by Laplace's method."""
        return self.loss + _surface_penalty(self.model) + self.log_det

    def rescaled(self) -> IndexFit:
        """With the noise's scale estimated again. A spread surface has that scale in it."""
        problem = self.problem
        if len(self.model.parts) > 1:
            return self
        likelihood = problem.likelihood.rescaled(self.eta, problem.weights, self.df)
        return replace(self, problem=replace(problem, likelihood=likelihood))


def evaluate(problem: IndexProblem, model: IndexModel) -> IndexFit:
    scores = model.directions @ problem.Z
    rows = model.at(scores)
    return IndexFit(problem, model, scores, rows, model.eta(rows))


def fit_surfaces(
    problem: IndexProblem, model: IndexModel, eta: np.ndarray, moves_df: float = 0.0
) -> IndexFit:
    """One step of IRLS for new surfaces over fixed directions, from the linear predictors `eta`."""
    scores = model.directions @ problem.Z
    rows = model.at(scores)
    likelihood, weights = problem.likelihood, problem.weights
    slopes, information = likelihood.working(eta)
    kept = information * (eta - (information * eta).sum(axis=0) if likelihood.coupled else eta)
    columns, working = (
        jacobians(model, rows, problem.Z[:0]),
        WorkingValues(kept + slopes, information),
    )
    gram = normal_equations(columns, working, weights, likelihood.coupled)
    found = solve_step(gram, model, np.empty((0, problem.p)), rounds=1)
    moved = found.model.with_coefficients(found.estimate)
    df = float(found.used.sum()) + moves_df
    fit = IndexFit(problem, moved, scores, rows, moved.eta(rows), found.log_det, df, moves_df)
    # New surfaces may fit a little worse than the old. Far worse means that IRLS overshot, and then
    # they start again from a constant, by steps that cannot.
    if likelihood.stable or fit.loss <= weights @ likelihood.loss(eta) + _WORSE * problem.n:
        return fit.rescaled()
    coefficients = np.zeros_like(model.parts[0].coefficients)
    coefficients[:, 0] = likelihood.start(weights)
    flat = model.with_coefficients(coefficients.ravel())
    return converge(replace(fit, model=flat, eta=flat.eta(rows)), MAX_STEPS, 1.0, move=False)


def step(fit: IndexFit, move: bool = True) -> IndexFit:
    """One Gauss–Newton step, shortened until the penalised loss falls."""
    problem, model = fit.problem, fit.model
    tangent = model.tangent(problem.variances) if move else np.empty((0, problem.p))
    slopes = jacobians(model, fit.rows, tangent @ problem.Z)
    gram = normal_equations(slopes, fit.working, problem.weights, problem.likelihood.coupled)
    found, change, promise = newton_direction(gram, model, tangent)
    moves_df = found.direction_df if move else fit.direction_df
    df = float(found.used.sum()) + (0.0 if move else moves_df)
    start = fit.loss + penalty(found.model)
    for length in _STEP_LENGTHS:
        moved = advance(found.model, tangent, change * length)
        scores = moved.directions @ problem.Z if len(tangent) else fit.scores
        rows = moved.at(scores) if len(tangent) else fit.rows
        tried = IndexFit(problem, moved, scores, rows, moved.eta(rows), found.log_det, df, moves_df)
        fall = start - tried.loss - penalty(moved)
        if fall >= -1e-9 * abs(start):
            return replace(tried, promise=min(promise, 4 * fall), posterior=found).rescaled()
    return replace(fit, log_det=found.log_det, model=found.model, promise=0.0, posterior=found)


def converge(
    fit: IndexFit, steps: int, tolerance: float = TOLERANCE, move: bool = True
) -> IndexFit:
    for _ in range(steps):
        fit = step(fit, move)
        if fit.promise < tolerance:
            break
    return fit


def newton_direction(
    gram: np.ndarray, model: IndexModel, tangent: np.ndarray, rounds: int = 1
) -> tuple[StepSolution, np.ndarray, float]:
    """The posterior, the change that leads to it, and the fall in the loss that it promises.

    `gram` is the information bordered by the score.
    """
    current = np.concatenate([model.coefficients, (model.directions @ tangent.T).ravel()])
    found = solve_step(gram, model, tangent, rounds, current)
    change, score = found.estimate - current, gram[-1, :-1] - current / found.prior
    if model.term_prior is not None:
        slopes, residuals = model.term_equations(tangent)
        score[len(model.coefficients) :] += residuals @ slopes
    return found, change, float(change @ score)


def solve_step(
    gram: np.ndarray,
    model: IndexModel,
    tangent: np.ndarray,
    rounds: int = 0,
    current: np.ndarray | None = None,
) -> StepSolution:
    """The penalised solution, after `rounds` updates of the priors' variances.

    The score in `gram`'s border is that at the `current` coefficients, by default at zero.
    """
    gram, size, q = gram.copy(), len(model.coefficients), len(tangent)
    if model.term_prior is not None:
        rows = np.column_stack(model.term_equations(tangent))
        gram[size:, size:] += rows.T @ rows
    if current is not None:
        gram[-1, :-1] = gram[:-1, -1] = gram[-1, :-1] + gram[:-1, :-1] @ current
    gram[-1, -1] = _RESPONSE_SQUARE
    places = np.arange(len(gram) - 1)
    for update in range(rounds, -1, -1):
        prior = np.concatenate(
            [*map(SurfaceFit.prior, model.parts), model.loading_variances.repeat(q)]
        )
        root = np.sqrt(prior)
        solution = Solution(gram, [Block(places, root)])
        estimate = root * solution.unknowns
        used = 1 - np.einsum("ij,ij->i", solution.unknowns_root, solution.unknowns_root)
        if not update:
            break
        model = replace(model, parts=_updated_parts(model.parts, estimate, used))
        if q * model.d and current is not None:
            # A direction's loadings are its moves, and a part along the directions that stays.
            squares = (estimate[size:] ** 2 - current[size:] ** 2).reshape(-1, q).sum(axis=1)
            squares += np.einsum("ij,ij->i", model.directions, model.directions)
            freedom = used[size:].reshape(-1, q).sum(axis=1) + 1
            model = replace(model, loading_variances=np.minimum(squares / freedom, model.ceiling))
    return StepSolution(model, estimate, prior, solution, used, tangent)


def advance(model: IndexModel, tangent: np.ndarray, change: np.ndarray) -> IndexModel:
    size = len(change) - model.d * len(tangent)
    moved = model.with_coefficients(model.coefficients + change[:size])
    if not len(tangent):
        return moved
    moves = change[size:].reshape(model.d, len(tangent)) @ tangent
    return replace(moved, directions=model.directions + moves)


def penalty(model: IndexModel) -> float:
    squares = np.einsum("ij,ij->i", model.directions, model.directions)
    ridges = _surface_penalty(model) + float((squares / model.loading_variances).sum())
    if model.term_prior is None:
        return ridges
    return ridges + float((np.tensordot(model.term_prior, model.directions) ** 2).sum())


def _surface_penalty(model: IndexModel) -> float:
    return sum(float(p.coefficients.ravel() ** 2 @ (1 / p.prior())) for p in model.parts)


def _updated_parts(
    parts: Sequence[SurfaceFit], estimate: np.ndarray, used: np.ndarray
) -> tuple[SurfaceFit, ...]:
    updated, start = [], 0
    for part in parts:
        at, flat = slice(start, start + part.coefficients.size), 1 + part.surface.d
        squares = (estimate[at] ** 2).reshape(part.coefficients.shape).sum(axis=0)
        freedom = used[at].reshape(part.coefficients.shape).sum(axis=0)
        plane = (squares[1:flat].sum() + _PLANE_VARIANCE) / (freedom[1:flat].sum() + 1)
        curve = squares[flat:].sum() / max(freedom[flat:].sum(), 1e-9)
        curve = min(max(curve, _CURVE_VARIANCES[0]), _CURVE_VARIANCES[1])
        plane = min(plane, _CURVE_VARIANCES[1])
        updated.append(SurfaceFit(part.surface, part.coefficients, float(plane), float(curve)))
        start = at.stop
    return tuple(updated)
