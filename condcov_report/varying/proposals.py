"""The group SCAD path, which proposes structures."""

from dataclasses import dataclass

import numpy as np

from ..engine.terms.scales import spread_out
from ..errors import InputError
from .cells import Cells
from .inputs import FREE, VARYING, FitOptions
from .local import CellMoments, choose_bandwidth, regularised, window_mass, window_moments
from .pilot import Pilot
from .problem import Problem
from .scad import Objective, Path, PenalisedFit, solve_path, solve_point

_PILOT_BANDWIDTHS = np.array([0.4, 0.7, 1.2])  # Multiples of n^(−1/5).
_FINE_CELLS, _FINE_VALUES = 2048, 2**23
_MAX_ANCHORS, _MAX_WINDOW_VALUES = 50_000, 2**25


@dataclass(frozen=True, eq=False)
class Windows:
    """Where local fits are made, the cells at which their kernel is taken, and its bandwidth."""

    anchored: Cells
    fine: Cells
    h: float  # on the scale from 0 to 1


@dataclass(frozen=True, eq=False)
class Proposals:
    path: Path
    objective: Objective
    states: dict[int, np.ndarray]  # at the best point of each distinct structure

    def best_points(self, count: int | None) -> list[int]:
        return sorted(self.states, key=lambda point: round(self.path.bic[point], 9))[:count]

    def solve_point(self, point: int, max_iter: int) -> PenalisedFit:
        return solve_point(self.objective, self.states[point], self.path.lambdas[point], max_iter)


def propose_structures(pilot: Pilot, options: FitOptions) -> tuple[Windows, Proposals | None]:
    """The windows of the local fits, and the path if there is any predictor to select."""
    working, problem = pilot.working, pilot.parts.problem
    coarse, response, moments = working.design.cells, working.response, working.moments
    if pilot.fit.levels is not None:
        response = response - pilot.fit.levels.fitted()
        moments = coarse.moments(working.weights, response).cells
    # The local fits take the weights to average 1, as they do for a Gaussian response.
    unit = problem.n / pilot.parts.mass
    rough = CellMoments(coarse, moments * unit)
    count = _anchor_count(problem, options)
    anchored = fine = coarse
    anchors = coarse.anchors[spread_out(coarse.anchors, count)]
    # A path that only proposes can do with some of the anchors that there are.
    if count > coarse.count or (options.textbook and count < coarse.count):
        anchored = fine = Cells(problem, options.local_scale, count)
        anchors = anchored.anchors

    # A pilot window must reach the next value of the index, or there are no slopes to judge.
    grid = (_PILOT_BANDWIDTHS * problem.n**-0.2).clip(2 / len(coarse.anchors))
    widest = np.where(problem.fixed == FREE, VARYING, problem.fixed)
    h, profile = choose_bandwidth(rough, widest, 1, grid)
    if not isinstance(options.bandwidth, str):
        h = options.bandwidth / (coarse.scale.span or 1.0)
        most = min(_FINE_CELLS, _FINE_VALUES // (2 * problem.columns + 2) ** 2)
        fine = Cells(problem, options.local_scale, max(count, most))
    windows = Windows(anchored, fine, h)
    if FREE not in problem.fixed[int(problem.intercept) :]:
        return windows, None

    local = rough
    if fine is not coarse:
        local = CellMoments(fine, fine.moments(working.weights, response).cells * unit)
    sums = regularised(local, window_moments(local, anchors, h))
    mass = window_mass(fine, anchors, h) * problem.n / fine.mass.sum()
    objective = Objective(problem, sums, mass)
    noise = profile.rss / max(problem.n - profile.df, problem.n / 10)
    path, states = solve_path(problem, objective, h, noise**0.5)
    return windows, Proposals(path, objective, states)


def _anchor_count(problem: Problem, options: FitOptions) -> int:
    count = options.n_anchors
    if isinstance(count, str) or count > _MAX_ANCHORS:
        distinct = len(np.unique(problem.spec.index))
        count = distinct if isinstance(count, str) else min(count, distinct)
    else:
        count = min(count, len(problem.index_tally.values))
    most = min(_MAX_ANCHORS, _MAX_WINDOW_VALUES // (2 * problem.columns + 2) ** 2)
    if count > most:
        raise InputError(
            f"n_anchors asks for local fits at {count} points, and with {problem.columns} columns "
            f"the limit is {most}. Use a smaller number, such as 200."
        )
    return count
