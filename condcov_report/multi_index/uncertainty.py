"""The covariance of a fit's coefficients, and what leaving a row out would change.

It is the sandwich of the joint Gauss–Newton step. The surface's columns absorb E[X | BᵀX], so
nothing is assumed of the predictors' distribution (Ma and Zhu, 2012). To it is added the bias that
the priors expect, as for a smoothing spline's intervals (Wahba, 1983).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..engine.variances import Test, Variance, wald_test
from .likelihoods import WorkingValues
from .model import IndexModel, Jacobian, jacobians, normal_equations
from .newton import IndexFit, StepSolution, solve_step
from .passes import AllRows

_MOST_LEVERAGE = 0.9  # One step tells little of what leaving out so decisive a row would do.


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Of the surfaces' coefficients and then, with `move`, of the directions' moves."""

    rows: AllRows
    model: IndexModel
    variance: Variance
    move: bool = True

    @cached_property
    def tangent(self) -> np.ndarray:
        variances = self.rows.components.variances
        return self.model.tangent(variances) if self.move else np.empty((0, len(variances)))

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.rows.gram(self.model, self.tangent)

    @cached_property
    def _posterior(self) -> StepSolution:
        return solve_step(self._gram, self.model, self.tangent)

    @cached_property
    def model_based(self) -> np.ndarray:
        """The posterior covariance, were the model true and the rows independent."""
        root = self._posterior.solution.inverse_root
        return root @ root.T

    @cached_property
    def robust(self) -> np.ndarray:
        bread = self.model_based
        pulls = self.model.term_equations(self.tangent)[0] @ bread[len(self.model.coefficients) :]
        covariance = bread / self._posterior.prior @ bread + pulls.T @ pulls
        for output in range(self._n_designs):
            design, residuals = self._design(output)
            covariance += self.variance.covariance(design, residuals, bread)
        return covariance

    def df(self, contrasts: np.ndarray) -> np.ndarray:
        """Satterthwaite's degrees of freedom of `robust`, for each row of `contrasts`."""
        return self.variance.contrast_df(self._design(0, False)[0], self.model_based, contrasts)

    @property
    def _n_designs(self) -> int:
        return 1 if self.rows.likelihood.coupled else len(self.model.parts)

    def _design(self, output: int, with_residuals: bool = True) -> tuple:
        """The weighted design and residuals of one linear predictor, whose product is its score."""
        size = len(self.model_based)

        def both(at: slice) -> tuple[np.ndarray, np.ndarray]:
            slopes, working, _ = self.rows.linearised(at, self.model, self.tangent)
            root = np.sqrt(self.rows.weights[at])
            if self.rows.likelihood.coupled:
                # The slopes of the row's own class, less their mean over the classes.
                own = (working.information * (working.scores > 0)).sum(axis=0).clip(1e-12)
                design = _row_scores(slopes, working, size) * (root * np.sqrt(own))
                return design.T, root / np.sqrt(own)
            information = np.sqrt(working.information[output])
            design = np.zeros((size, len(root)))
            design[slopes[output].places] = slopes[output].slopes * (root * information)
            return design.T, root * working.scores[output] / information

        n = len(self.rows.X)
        if n * size <= 2**22:
            return both(slice(0, n))
        parts = self.rows.each(lambda at: both(at)[1]) if with_residuals else [[np.empty(0)]]
        return (lambda at: both(at)[0]), np.concatenate([one for part in parts for one in part])


def cautious_test(
    estimate: np.ndarray,
    robust: np.ndarray,
    model_based: np.ndarray,
    variance: Variance,
    df: float | None = None,
) -> Test:
    """Wald's test by the sandwich, and for a simple random sample by the model too: the weaker.

    The model already allows for the noise's spread and tails. A sandwich far below its variance is
    then most often one that a few rows have decided.
    """
    test = variance.test(estimate, robust, model_based, df)
    if not variance.simple:
        return test
    return max(test, wald_test(estimate, model_based, variance.df), key=lambda one: one.p_value)


class LeftOut(NamedTuple):
    """What each row would get from the fit to the others, to one Newton step."""

    scores: np.ndarray  # (d, n)
    eta: np.ndarray  # (k, n)


def leave_one_out(fit: IndexFit, repeats: np.ndarray | None) -> LeftOut:
    """Of a row that stands for several, one is left out."""
    problem, model, working = fit.problem, fit.model, fit.working
    tangent = model.tangent(problem.variances)
    across, coupled = tangent @ problem.Z, problem.likelihood.coupled
    slopes = jacobians(model, fit.rows, across)
    copies = [Jacobian(places, matrix.copy()) for places, matrix in slopes]
    gram = normal_equations(copies, working, problem.weights, coupled)
    root = solve_step(gram, model, tangent).solution.inverse_root
    own = problem.weights if repeats is None else problem.weights / repeats
    whitened = [root[places].T @ matrix for places, matrix in slopes]
    if coupled:
        mean = sum(chance * one for chance, one in zip(working.information, whitened, strict=True))
        whitened = [one - mean for one in whitened]
    leverage = own * working.information * [np.einsum("ji,ji->i", one, one) for one in whitened]
    leverage = leverage.sum(axis=0) / (len(leverage) - 1) if coupled else leverage
    pulls = own * working.scores / (1 - np.minimum(leverage, _MOST_LEVERAGE))
    change = sum(pull * one for pull, one in zip(pulls, whitened, strict=True))
    eta = fit.eta - [np.einsum("ji,ji->i", one, change) for one in whitened]
    moves = (root[len(model.coefficients) :] @ change).reshape(model.d, *across.shape)
    # One step can fling a row that alone decides a loading far beyond every other.
    ends = fit.scores.min(axis=1, keepdims=True), fit.scores.max(axis=1, keepdims=True)
    return LeftOut((fit.scores - (moves * across).sum(axis=1)).clip(*ends), eta)


def _row_scores(slopes: list[Jacobian], working: WorkingValues, size: int) -> np.ndarray:
    scores = np.zeros((size, working.scores.shape[1]))
    for (places, matrix), pull in zip(slopes, working.scores, strict=True):
        scores[places] += matrix * pull
    return scores
