"""From a table to a fitted multi-index model: search on some rows, and finish on all."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..engine.variances import Variance
from .likelihoods import LocationScale
from .linear import as_direction, linear_model, slopes_of
from .model import IndexModel
from .newton import STEPS, IndexFit, converge, evaluate, step
from .passes import AllRows, finish
from .sample import Prepared
from .scoring import Slopes, targets_of
from .search import Stage, add_directions, polish
from .shapes import gradient_moments
from .sparsity import term_prior
from .uncertainty import cautious_test
from .unrefined import akaike, is_nearly_separated, unrefined_stages

MOST_DIRECTIONS = 4  # More can be neither drawn nor, short of very many rows, estimated.
_MOST_CLASS_DIRECTIONS = 10  # k classes can need k − 1, but each one slows every step.
_MOST_MOVES = 1200  # Directions times components. A step costs their cube.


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
    def model(self) -> IndexModel:
        if self.prepared.searched is None:
            return self.searched_fit.model
        fit = self.stage.fit
        return finish(self.rows, fit.model, STEPS, move=self.d > 0, terms=self._terms)

    @cached_property
    def searched_fit(self) -> IndexFit:
        """The finished model at the search's rows."""
        fit = self.stage.fit
        if self.prepared.searched is not None:
            return evaluate(fit.problem, self.model)
        if not self._terms or fit.posterior is None:
            return fit
        prior = term_prior(fit.model, fit.posterior, self._terms)
        return step(replace(fit, model=replace(fit.model, term_prior=prior)))

    @property
    def _terms(self) -> list[np.ndarray]:
        """The terms that get a prior of their own: none if the rows cannot tell them apart."""
        prepared, axes = self.prepared, self.rows.components.axes
        if prepared.wide or prepared.selection is not None or not 0 < self.d < len(axes):
            return []
        return [axes.T[columns] for columns in prepared.terms]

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
        fit = self.searched_fit
        moments = [gradient_moments(fit, k, centred=False) for k in range(len(fit.model.parts))]
        return np.array(moments) * (self.rows.weights.sum() / fit.problem.n)

    @cached_property
    def honest_scores(self) -> np.ndarray | None:
        """(d, n) the search's rows' scores as new rows would have them, where that is known."""
        selection, fit = self.prepared.selection, self.stage.fit
        if selection is None or self.prepared.searched is not None or not self.d:
            return None if self.stage.scoring is None else self.stage.scoring.left_out
        root = np.sqrt(fit.problem.weights)
        mapping = np.linalg.lstsq((selection.fitted * root).T, (fit.scores * root).T)[0]
        return fit.scores + mapping.T @ (selection.held_out - selection.fitted)

    @cached_property
    def linear(self) -> IndexModel:
        return linear_model(self.rows, 0.0)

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
    stages = every_stage(prepared, most, fixed=alpha is None)
    at = len(stages) - 1 if alpha is None else _most_profitable(stages)
    if prepared.searched is None:
        stages[at] = polish(stages[at])
    fitted = Fitted(prepared, stages[at])
    if alpha is None or fitted.d or not most or prepared.wide or _linear_p(fitted) > alpha / 2:
        return fitted, stages
    problem = stages[0].fit.problem
    fit = evaluate(problem, as_direction(fitted.linear, problem))
    if prepared.searched is None:  # On a subsample, so weak a direction would be lost again.
        fit = converge(fit, STEPS)
    stages = [stages[0], stages[-1]._replace(fit=fit, scoring=None)]
    return Fitted(prepared, stages[1]), stages


def every_stage(prepared: Prepared, most: int, fixed: bool) -> list[Stage]:
    """The search's stages, or unrefined ones where forward regression would fit every row."""
    search, scoring = prepared.search, prepared.scoring
    if search.problem.crowded:
        scale = search.response.linear_scale
        if scale is not None:  # The directions are a linear model's, and so is the scale.
            problem = replace(search.problem, likelihood=LocationScale(scale(search.response.y)))
            search = replace(
                search, problem=problem, response=replace(search.response, scales=[scale])
            )
        null = add_directions(search, 0, fixed)[0]
        if search.problem.likelihood.classes is None:
            # A second direction is beyond so few rows, and is made only on request.
            first = scoring.targets[0] if null.scale is None else null.scale(search.response.y)
            targets = targets_of(search.problem, first, most if fixed else 1)
            scoring = replace(scoring, targets=targets)
        return unrefined_stages(scoring, null, most)[0]
    stages = add_directions(search, most, fixed)
    best = stages[_most_profitable(stages)].fit
    if prepared.searched is not None or not is_nearly_separated(best):
        return stages
    others, least = unrefined_stages(replace(scoring, ridge=search.ridge), stages[0], most)
    return others + stages[len(others) :] * fixed if least < akaike(best) else stages


def _linear_p(null: Fitted) -> float:
    """The p-value of a linear model against none."""
    prepared, variance = null.prepared, null.variance
    if variance.simple and prepared.searched is None and null.rows.likelihood.exchangeable:
        return prepared.scoring.p_value
    estimate, robust, model_based = null.slopes
    return cautious_test(estimate.ravel(), robust, model_based, variance).p_value


def _most_profitable(stages: list[Stage]) -> int:
    """The stage at which the gains exceed the prices by most. One without a price is forced."""
    margins = np.array([stage.gain - stage.price for stage in stages[1:]])
    profits = np.append(0.0, np.nan_to_num(margins).cumsum())
    profits[:-1][np.isnan(margins)] = -np.inf
    return int(profits.argmax())
