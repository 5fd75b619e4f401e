"""The local linear fit with group SCAD on each term's levels and on its slopes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .descent import SCAD_CONSTANT, descend
from .inputs import CONSTANT, FREE, VARYING, ZERO
from .problem import Problem

TOLERANCE = 1e-6  # Of the optimality residual, in standard deviations of the response.
_PATH_TOLERANCE = 0.02  # As a share of the smaller penalty: the path only has to find the zeros.
_LEAST_PENALTY = 0.4  # In standard errors of a local coefficient. Less would drop nothing.
_PATH_SWEEPS = 100  # At most. The path only proposes, and so need not converge.
_SWEEPS_A_STEP = 30  # Columns that are not nearly collinear converge within this many.
# Penalties along each axis. The search fills in between their structures.
_LEVEL_STEPS, _SLOPE_STEPS = 9, 7


class Objective:
    """Half the kernel-weighted mean square error, plus the penalties.

    Group 2i holds the levels of the i-th term visited, and group 2i + 1 its slopes.
    """

    def __init__(self, problem: Problem, windows: np.ndarray, mass: float) -> None:
        m = problem.columns + 1
        # By falling correlation with the response: an order that the data alone set.
        products = windows[:, m - 1, :m].sum(axis=0)
        strength = np.array([products[term] @ products[term] for term in problem.terms])
        strength[: int(problem.intercept)] = np.inf
        self.visits = np.argsort(-strength, kind="stable")
        groups = [problem.terms[j] + shift for j in self.visits for shift in (0, m)]
        self.rows = np.concatenate(groups)
        sizes = np.array([len(group) for group in groups])
        self.edges = np.append(0, sizes.cumsum())
        by_anchor = windows.transpose(1, 2, 0) / mass
        self.hessian = np.ascontiguousarray(by_anchor[self.rows[:, None], self.rows])
        self.linear = np.ascontiguousarray(by_anchor[self.rows, m - 1])
        self.total = float(by_anchor[m - 1, m - 1].mean())
        self.bounds = np.concatenate(
            [np.abs(self.hessian[a:b, a:b]).sum(axis=1) for a, b in pairwise(self.edges)]
        )
        # A group's penalty is λ times this: 0 where it must stay, ∞ where it must go.
        fixed = problem.fixed[self.visits]
        if problem.intercept and fixed[0] == FREE:
            fixed[0] = VARYING
        pinned = np.where(np.column_stack([fixed >= CONSTANT, fixed == VARYING]), 0.0, np.inf)
        self.factors = np.where(fixed[:, None] == FREE, np.sqrt(sizes[::2, None]), pinned)
        self._scratch = np.empty_like(self.linear)

    def start(self) -> np.ndarray:
        """A state: θ = 0, stacked on the descent direction there."""
        return np.stack([np.zeros_like(self.linear), self.linear])

    def solve(self, state: np.ndarray, lambdas: np.ndarray, tolerance: float, sweeps: int) -> int:
        """Move `state` to a stationary point for (λ1, λ2), and count the sweeps."""
        penalties = (self.factors * lambdas).ravel()
        shape = (self.hessian, self.bounds, self.edges)
        return descend(*shape, penalties, tolerance, sweeps, state[0], state[1], self._scratch)

    def quadratic_step(self, state: np.ndarray, lambdas: np.ndarray) -> None:
        """Move all the groups that are not zero at once, which collinear columns cannot slow.

        The penalty is replaced by the quadratic that touches it from above (Fan and Li, 2001), so
        the objective cannot rise.
        """
        sizes, shrink = self._shrinkage(state[0], lambdas)
        rows = np.flatnonzero(np.repeat(sizes.ravel() > 0, np.diff(self.edges)))
        systems = self.hessian[rows[:, None], rows].transpose(2, 0, 1) + np.diag(shrink[rows])
        state[0, rows] = np.linalg.solve(systems, self.linear[rows].T[:, :, None])[:, :, 0].T
        state[1] = self.linear - np.einsum("jkt,kt->jt", self.hessian, state[0])

    def _shrinkage(self, theta: np.ndarray, lambdas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The groups' sizes, and for each row the penalty's slope over its group's size."""
        sizes, penalties = self.norms(theta), self.factors * lambdas
        slopes = ((SCAD_CONSTANT * penalties - sizes) / (SCAD_CONSTANT - 1)).clip(0, penalties)
        shrink = np.divide(slopes, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        return sizes, np.repeat(shrink.ravel(), np.diff(self.edges))

    def norms(self, values: np.ndarray) -> np.ndarray:
        """Each group's root mean square over the anchors: shape (terms, 2)."""
        squares = np.add.reduceat(np.einsum("jt,jt->j", values, values), self.edges[:-1])
        return np.sqrt(squares / values.shape[1]).reshape(-1, 2)

    def error(self, state: np.ndarray) -> float:
        return self.total - float(np.vdot(state[0], self.linear + state[1])) / state.shape[2]

    def residual(self, theta: np.ndarray, lambdas: np.ndarray) -> float:
        """The largest distance, over the groups, from 0 to the objective's subgradient."""
        descent = self.linear - np.einsum("jkt,kt->jt", self.hessian, theta)
        (sizes, shrink), penalties = self._shrinkage(theta, lambdas), self.factors * lambdas
        gaps = self.norms(descent - shrink[:, None] * theta)
        return float(np.where(sizes > 0, gaps, gaps - penalties).max(initial=0.0))


@dataclass(frozen=True, eq=False)
class PenalisedFit:
    """The solution at the chosen penalties, for the standardised columns after screening.

    Slopes are multiplied by the kernel's standard deviation, which puts them on the levels' scale.
    """

    lambda_level: float
    lambda_slope: float
    levels: np.ndarray  # (anchors, columns)
    slopes: np.ndarray  # (anchors, columns)
    optimality_residual: float
    sweeps: int


@dataclass(frozen=True, eq=False)
class Path:
    """Solutions over a grid of the two penalties."""

    lambdas: np.ndarray  # (points, 2)
    norms: np.ndarray  # (points, terms, 2) of the levels and the slopes
    verdicts: np.ndarray  # (points, terms)
    bic: np.ndarray  # (points,)


def solve_path(
    problem: Problem, objective: Objective, h: float, noise: float
) -> tuple[Path, dict[int, np.ndarray]]:
    """The path, and for each distinct structure on it the point of least BIC with its state.

    The penalties fall from where every group is zero to below the size of pure noise, whose
    standard deviation is `noise`.
    """
    local_n = max(problem.n * min(h, 1.0), np.exp(1.0))
    least = _LEAST_PENALTY * noise / np.sqrt(local_n)
    corner = objective.start()
    objective.solve(corner, np.full(2, 1e100), _PATH_TOLERANCE * least, _PATH_SWEEPS)
    free = np.isfinite(objective.factors) & (objective.factors > 0)
    most = (objective.norms(corner[1]) / np.where(free, objective.factors, np.inf)).max(axis=0)
    most = 1.01 * most.clip(4 * least)
    levels = np.geomspace(most[0], least, _LEVEL_STEPS)
    slopes = np.geomspace(most[1], least, _SLOPE_STEPS)
    lambdas = np.array([(level, slope) for level in levels for slope in slopes])

    sizes, back = np.diff(objective.edges), np.argsort(objective.visits)
    norms, bic = np.empty((len(lambdas), len(back), 2)), np.empty(len(lambdas))
    verdicts = np.empty(norms.shape[:2], dtype=int)
    best: dict[bytes, tuple[int, np.ndarray]] = {}
    state = corner
    for point, pair in enumerate(lambdas):
        state = corner if point % _SLOPE_STEPS == 0 else state.copy()
        objective.solve(state, pair, _PATH_TOLERANCE * min(pair), _PATH_SWEEPS)
        found = objective.norms(state[0])
        norms[point] = found[back]
        verdicts[point] = (norms[point, :, 0] > 0) * (CONSTANT + (norms[point, :, 1] > 0))
        price = sizes @ (found.ravel() > 0) * np.log(local_n) / local_n
        bic[point] = np.log(max(objective.error(state), 1e-10)) + price
        key = verdicts[point].tobytes()
        if key not in best or bic[point] < bic[best[key][0]] - 1e-9:
            best[key] = point, state.copy()
    verdicts = np.where(problem.fixed == FREE, verdicts, problem.fixed)
    if problem.intercept and problem.fixed[0] != ZERO:
        verdicts[:, 0] = VARYING if problem.fixed[0] == FREE else problem.fixed[0]
    return Path(lambdas, norms, verdicts, bic), dict(best.values())


def solve_point(
    objective: Objective, state: np.ndarray, lambdas: np.ndarray, max_iter: int
) -> PenalisedFit:
    """A point of the path, solved to full precision."""
    sweeps = 0
    while True:
        allowed = min(_SWEEPS_A_STEP, max_iter - sweeps)
        made = objective.solve(state, lambdas, TOLERANCE / 4, allowed)
        sweeps += made
        if made < allowed or sweeps == max_iter:
            break
        objective.quadratic_step(state, lambdas)
    levels, slopes = np.split(state[0][np.argsort(objective.rows)].T, 2, axis=1)
    residual = objective.residual(state[0], lambdas)
    return PenalisedFit(float(lambdas[0]), float(lambdas[1]), levels, slopes, residual, sweeps)
