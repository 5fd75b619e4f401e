"""Inverse regression with a ridge, by optimal scoring (Hastie, Buja and Tibshirani, 1995).

Each direction is the ridge regression of some function of the response, its target, on the
predictors. So each row's scores without that row are exact, and cost nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincc

from ..engine.variances import Variance
from .model import IndexProblem

_RIDGES = np.geomspace(1e-9, 1e3, 61)  # Times the largest component's variance.
LEAST_SPARE_ROWS = 4  # One for the constant, and three so that a t statistic has a variance.
# Times the smallest variance, where no rows are spare. Less would only fit them all exactly.
_LEAST_RIDGE = 0.01


class Slopes(NamedTuple):
    """Coefficients of the components, a row for each of k regressions, and their covariances."""

    estimate: np.ndarray  # (k, p)
    robust: np.ndarray  # (kp, kp)
    model_based: np.ndarray


def targets_of(problem: IndexProblem, response: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal centred functions of the response: of its classes, or `count` of its powers."""
    if (classes := problem.likelihood.classes) is not None:
        functions = (classes == np.unique(classes)[1:, None]).astype(float)
    else:
        functions = response ** np.arange(1, count + 1)[:, None]
    root = np.sqrt(problem.weights / problem.n)
    axes, triangle = np.linalg.qr((np.vstack([np.ones(len(root)), functions]) * root).T)
    sizes = triangle.diagonal()
    return (axes * np.sign(sizes)).T[1:][np.abs(sizes[1:]) > 1e-8] / root


def best_ridge(problem: IndexProblem, targets: np.ndarray) -> tuple[float, float]:
    """The ridge of most marginal likelihood, on the scale of the components' variances.

    With it comes −2 log of that likelihood, less a constant.
    """
    variances, n = problem.variances, problem.n
    shares = ((targets * problem.weights / n) @ problem.Z.T) ** 2 / variances
    distinct = len(np.unique(problem.Z[0].round(9)))
    least = _LEAST_RIDGE * variances.min() * (distinct - problem.p < LEAST_SPARE_ROWS)
    ridges = np.maximum(_RIDGES[:, None] * variances.max(), least)
    left = np.maximum(1 - (variances / (variances + ridges)) @ shares.T, 1e-12)
    costs = (n - 1) * np.log(left.mean(axis=1)) + np.log1p(variances / ridges).sum(axis=1)
    # With no more rows than components, the likelihood levels off towards an exact fit. The
    # largest ridge that is about as good as the best is the safer.
    near = costs <= costs.min() + (0.5 if problem.crowded else 1e-9)
    return float(ridges[near].max()), float(costs.min())


@dataclass(frozen=True, eq=False)
class Scoring:
    """The ridge regressions of some targets."""

    problem: IndexProblem
    variance: Variance
    targets: np.ndarray  # (k, n)
    ridge: float

    @cached_property
    def directions(self) -> np.ndarray:
        """(k, p)"""
        return self._cross / (self.problem.variances + self.ridge)

    @cached_property
    def left_out(self) -> np.ndarray:
        """(k, n) each row's scores by the regressions on the other rows."""
        fitted = self.directions @ self.problem.Z
        predicted = (fitted - self._leverage * self.targets) / (1 - self._leverage)
        return predicted * (1 - self._own) + self.targets * self._own  # About the mean of all rows.

    @property
    def p_value(self) -> float:
        """Pillai's test that no target has a slope, which for one target is the F test."""
        (k, p), n = self._cross.shape, self.variance.size
        rank, trace = min(k, p), (self._cross**2 / self.problem.variances).sum()
        spare = rank * max(n - 1 - p - k + rank, 1.0)
        return float(betaincc(k * p / 2, spare / 2, min(trace / rank, 1.0)))

    def optimal(self) -> Scoring:
        """With the targets turned so that the first is fitted best, and so on."""
        turn = np.linalg.eigh(self.directions @ self._cross.T)[1][:, ::-1].T
        return Scoring(self.problem, self.variance, turn @ self.targets, self.ridge)

    def leading(self, count: int, scale: np.ndarray | float = 1.0) -> Scoring:
        return Scoring(self.problem, self.variance, self.targets[:count] * scale, self.ridge)

    def slopes(self) -> Slopes:
        """With the targets taken as given. The covariances hold the bias that the ridge expects."""
        problem, n = self.problem, self.problem.n
        shrunk = problem.variances + self.ridge
        residuals = self.targets - self.directions @ problem.Z
        noise = (residuals * problem.weights) @ residuals.T
        noise /= max(n - 1 - (problem.variances / shrunk).sum(), 1.0) * n
        pulls = residuals * problem.weights / (n * (1 - self._leverage))
        influence = (pulls[:, None] * (problem.Z / shrunk[:, None])).reshape(-1, len(pulls.T))
        robust = self.variance.meat(influence.T) + np.kron(noise, np.diag(self.ridge / shrunk**2))
        return Slopes(self.directions, robust, np.kron(noise, np.diag(1 / shrunk)))

    @cached_property
    def _cross(self) -> np.ndarray:
        return (self.targets * self.problem.weights / self.problem.n) @ self.problem.Z.T

    @cached_property
    def _own(self) -> np.ndarray:
        """One row's share of the weight. Of a row that stands for several, one is left out."""
        repeats = 1.0 if self.variance.repeats is None else np.maximum(self.variance.repeats, 1.0)
        return np.minimum(self.problem.weights / self.problem.n / repeats, 0.5)

    @cached_property
    def _leverage(self) -> np.ndarray:
        distances = (1 / (self.problem.variances + self.ridge)) @ self.problem.Z**2
        return np.minimum(self._own * (1 + distances), 1 - 1e-9)
