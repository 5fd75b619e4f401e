"""Penalised iteratively reweighted least squares, for any family and any way of solving a step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .families import Outcome

MAX_STEPS = 25  # About ten are needed from a constant where classes are separated.
_MAX_HALVINGS = 20  # They leave a millionth of a step.


class Iterate(NamedTuple):
    """One penalised weighted least squares fit. The three arrays are linear in one another."""

    coefficients: np.ndarray
    eta: np.ndarray  # (n,) the linear predictor, without the offset
    shrunk: np.ndarray  # the vector whose squared length is the penalty: `Solution.shrunk`
    solution: Any = None  # whatever else the caller wants to keep of the last step


class IrlsFit(NamedTuple):
    """The last step, and the working weights that it was solved with."""

    step: Iterate
    weights: np.ndarray
    converged: bool


def working_problem(
    outcome: Outcome, weights: np.ndarray, eta: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the response of the least squares problem that matches the deviance at `eta`.

    `eta` and the response are both without the offset. None stands for the family's own start.
    """
    family, y, offset = outcome.family, outcome.y, outcome.offset
    if family.linear:
        return weights, y if offset is None else y - offset
    if eta is None:
        whole = family.start(y, 1.0 if outcome.trials is None else outcome.trials)
    else:
        whole = eta if offset is None else eta + offset
    response, working = family.working(y, whole)
    return weights * working, response if offset is None else response - offset


def level_start(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    """(n,) one linear predictor for all the rows, near the best: the first step of IRLS."""
    working, response = working_problem(outcome, weights)
    return np.full(len(response), working @ response / working.sum())


def irls(
    outcome: Outcome,
    weights: np.ndarray,
    solve: Callable[[np.ndarray, np.ndarray], Iterate],
    eta: np.ndarray | None = None,
    tolerance: float = 1e-8,
    max_steps: int = MAX_STEPS,
) -> IrlsFit:
    """Minimise the deviance plus the penalty, from the linear predictor `eta`.

    `weights` are the rows' prior weights, their trials included. `solve(weights, response)` makes
    one least squares fit. A linear family takes a single step. The iteration has converged when a
    step changes the penalised deviance by less than `tolerance` times its size.
    """
    family, y, offset = outcome.family, outcome.y, outcome.offset

    def deviance_of(step: Iterate) -> float:
        return float(
            weights @ family.deviance(y, step.eta if offset is None else step.eta + offset)
        )

    last: Iterate | None = None
    objective, count = np.inf, 0
    while True:
        # 1. Replace the deviance by its quadratic approximation at the present fit.
        working, response = working_problem(outcome, weights, eta)
        # 2. Minimise that, with the penalty.
        step, count = solve(working, response), count + 1
        if family.linear:
            return IrlsFit(step, working, True)
        deviance = deviance_of(step)
        # 3. Halve the step until the penalised deviance does not rise.
        for _ in range(_MAX_HALVINGS):
            if last is None or deviance + step.shrunk @ step.shrunk <= objective * (1 + 1e-12):
                break
            coefficients, middle, shrunk = (
                (a + b) / 2 for a, b in zip(step[:3], last, strict=False)
            )
            step = Iterate(coefficients, middle, shrunk, step.solution)
            deviance = deviance_of(step)
        # 4. Stop once it no longer falls.
        before, objective = objective, deviance + float(step.shrunk @ step.shrunk)
        converged = before - objective <= tolerance * (objective + 0.1)
        if converged or count >= max_steps:
            return IrlsFit(step, working, converged)
        last, eta = step, step.eta
