"""From a table to a fitted multi-index model: search on some rows, and finish on all."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..engine.variances import Variance
from .likelihoods import LocationScale
from .linear import Slopes, as_direction, linear_model, slopes_of
from .model import Model
from .newton import converge, evaluate
from .passes import AllRows, finish
from .sample import Prepared
from .search import Stage, run
from .shapes import gradient_moments

MOST_DIRECTIONS = 4  # More can be neither drawn nor, short of very many rows, estimated.
_MOST_CLASS_DIRECTIONS = 10
_MOST_MOVES = 1200  # Directions times components. A step costs their cube.
_FINISHING_STEPS = 5
_LINEAR_STEPS = 8


@dataclass(frozen=True, eq=False)
class Fitted:
    """One stage of the search, finished on all the rows."""

    prepared: Prepared
    stage: Stage

    @property
    def variance(self) -> Variance:
        return self.prepared.variance

    @property
    def d(self) -> int:
        return self.stage.fit.model.d

    @cached_property
    def rows(self) -> AllRows:
        """All rows, on the stage's scale and with its noise and its dispersion."""
        rows, problem = self.prepared.rows, self.stage.fit.problem
        likelihood = rows.likelihood
        if self.stage.scale is not None and isinstance(problem.likelihood, LocationScale):
            likelihood = replace(problem.likelihood, y=self.stage.scale(self.prepared.y))
        share = problem.n / self.prepared.search.problem.n
        weights = rows.weights if share == 1 else rows.weights * share
        return replace(rows, likelihood=likelihood, weights=weights)

    @cached_property
    def model(self) -> Model:
        model = self.stage.fit.model
        if self.prepared.searched is None:
            return model
        return finish(self.rows, model, _FINISHING_STEPS, move=self.d > 0)

    @cached_property
    def axes(self) -> np.ndarray:
        """(d, columns) the directions in the predictors' own units."""
        return self.model.directions @ self.rows.components.axes

    @property
    def gradient_information(self) -> np.ndarray:
        """(d, d) the information on a change in the scores, in all rows."""
        return self.information_by_part.sum(axis=0)

    @cached_property
    def information_by_part(self) -> np.ndarray:
        fit = self.stage.fit
        if self.prepared.searched is not None:
            fit = evaluate(fit.problem, self.model)
        moments = [gradient_moments(fit, k, centred=False) for k in range(len(fit.model.parts))]
        return np.array(moments) * (self.rows.weights.sum() / fit.problem.n)

    @cached_property
    def linear(self) -> Model:
        return linear_model(self.rows, self.prepared.linear_ridge)

    @cached_property
    def slopes(self) -> Slopes:
        return slopes_of(self.rows, self.linear, self.variance)


def most_directions(prepared: Prepared) -> int:
    """The most that the search tries unasked."""
    problem = prepared.search.problem
    outputs = len(problem.likelihood.start(problem.weights))
    wanted = max(MOST_DIRECTIONS, min(outputs - 1, _MOST_CLASS_DIRECTIONS))
    return min(wanted, problem.p, max(_MOST_MOVES // problem.p, 1))


def choose(prepared: Prepared, most: int, alpha: float | None) -> tuple[Fitted, list[Stage]]:
    """The fit, and every stage that was tried. Without `alpha` it has `most` directions.

    The search asks a high price of a direction, since it tries many shapes. So where it finds
    none, the linear model is tested too, on all rows and at half of `alpha`.
    """
    stages = run(prepared.search, most, fixed=alpha is None)
    paid = alpha is None or len(stages) == 1 or stages[-1].gain > stages[-1].price
    fitted = Fitted(prepared, stages[-1 if paid else -2])
    if (
        alpha is None
        or fitted.d
        or not most
        or fitted.slopes.test(fitted.variance).p_value > alpha / 2
    ):
        return fitted, stages
    problem = stages[0].fit.problem
    fit = evaluate(problem, as_direction(fitted.linear, problem))
    if prepared.searched is None:  # On a subsample, so weak a direction would be lost again.
        fit = converge(fit, _LINEAR_STEPS)
    stages = [stages[0], stages[-1]._replace(fit=fit)]
    return Fitted(prepared, stages[1]), stages
