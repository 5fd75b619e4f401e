"""How a response depends on the linear predictors that the surfaces give.

`eta` has one row for each linear predictor. A loss is −2 log likelihood, row by row.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import inf, lgamma, log, pi
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..engine.families import BINOMIAL, Outcome

# Student's degrees of freedom to choose from. With fewer than four, the fit would follow the mode
# of a skewed response, and disregard the rest.
TAILS = (inf, 10.0, 4.0)
_LARGEST_LOG_SPREAD = 8.0  # A trial step may overshoot, and must stay finite.


class WorkingValues(NamedTuple):
    scores: np.ndarray  # (k, n) the log likelihood's slopes in eta
    information: np.ndarray  # (k, n) its expected curvatures


class Likelihood(ABC):
    # Whether the curvature is diag(information) less its outer product, as for classes.
    coupled: ClassVar[bool] = False
    stable: ClassVar[bool] = False  # Whether a whole step of IRLS is always safe.

    @abstractmethod
    def loss(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def working(self, eta: np.ndarray) -> WorkingValues: ...

    @abstractmethod
    def start(self, weights: np.ndarray) -> np.ndarray:
        """(k,) the linear predictors of the model without predictors, or near them."""

    @abstractmethod
    def take(self, rows: np.ndarray | slice) -> Self: ...

    @property
    def exchangeable(self) -> bool:
        """Whether all rows have the same distribution, if no predictor matters."""
        return True

    @property
    def classes(self) -> np.ndarray | None:
        """Each row's class from 0, where the response is one of a few."""
        return None

    def oversampled(self, log_chances: np.ndarray) -> Self:
        """For rows drawn with a chance that depends on their class (Prentice and Pyke, 1979)."""
        return self

    def rescaled(self, eta: np.ndarray, weights: np.ndarray, df: float) -> Self:
        """With its own scale estimated again, after a fit that used `df` degrees of freedom."""
        return self


@dataclass(frozen=True, eq=False)
class LocationScale(Likelihood):
    """Student's t about the first linear predictor. A second one adds to the log of its scale.

    Each squared residual has `floor` added, so that the scale cannot collapse on tied responses.
    """

    stable: ClassVar[bool] = True

    y: np.ndarray
    scale: float = 1.0
    tails: float = inf
    floor: float = 0.0

    def start(self, weights: np.ndarray) -> np.ndarray:
        return np.array([self.y @ weights / weights.sum()])

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, y=self.y[rows])

    def log_spread(self, eta: np.ndarray) -> np.ndarray | float:
        if len(eta) == 1:
            return log(self.scale)
        return log(self.scale) + eta[1].clip(-_LARGEST_LOG_SPREAD, _LARGEST_LOG_SPREAD)

    def loss(self, eta: np.ndarray) -> np.ndarray:
        log_spread, nu = self.log_spread(eta), self.tails
        squares = ((self.y - eta[0]) ** 2 + self.floor) * np.exp(-2 * log_spread)
        if nu == inf:
            return squares + (2 * log_spread + log(2 * pi))
        constant = log(nu * pi) + 2 * (lgamma(nu / 2) - lgamma((nu + 1) / 2))
        return (nu + 1) * np.log1p(squares / nu) + (2 * log_spread + constant)

    def working(self, eta: np.ndarray) -> WorkingValues:
        precision, nu = np.exp(-2 * self.log_spread(eta)), self.tails
        residuals = self.y - eta[0]
        squares = (residuals**2 + self.floor) * precision
        trust = 1.0 if nu == inf else (nu + 1) / (nu + squares)
        scores, information = np.empty((2, *eta.shape))
        scores[0] = trust * precision * residuals
        information[0] = precision * (1.0 if nu == inf else (nu + 1) / (nu + 3))
        if len(eta) > 1:
            scores[1], information[1] = trust * squares - 1, 2.0 if nu == inf else 2 * nu / (nu + 3)
        return WorkingValues(scores, information)

    def rescaled(self, eta: np.ndarray, weights: np.ndarray, df: float) -> Self:
        squares = ((self.y - eta[0]) ** 2 + self.floor) * np.exp(-2 * self.log_spread(eta))
        n, nu = float(weights.sum()), self.tails
        spare = max(n - df, n / 10)
        if nu == inf:
            return replace(self, scale=self.scale * float(np.sqrt(squares @ weights / spare)))
        ratio = 1.0
        for _ in range(3):  # The fixed point of Kent, Tyler and Vardi (1994), which is quick.
            trust = weights / (nu * ratio + squares)
            ratio = float(trust @ squares / trust.sum()) * (nu + 1 - spare / n) / nu * n / spare
        return replace(self, scale=self.scale * ratio**0.5)


@dataclass(frozen=True, eq=False)
class Generalised(Likelihood):
    """One of the engine's families, with its trials and offset."""

    outcome: Outcome

    @property
    def exchangeable(self) -> bool:
        return self.classes is not None and self.outcome.offset is None

    @property
    def classes(self) -> np.ndarray | None:
        y, single = self.outcome.y, self.outcome.family is BINOMIAL and self.outcome.trials is None
        return y.astype(np.intp) if single and ((y == 0) | (y == 1)).all() else None

    def oversampled(self, log_chances: np.ndarray) -> Self:
        shift = self._whole(np.full((1, len(self.outcome.y)), log_chances[1] - log_chances[0]))
        return replace(self, outcome=replace(self.outcome, offset=shift))

    def start(self, weights: np.ndarray) -> np.ndarray:
        outcome, eta = self.outcome, np.zeros((1, len(weights)))
        mass = weights * self._trials
        eta += outcome.family.link(np.array(outcome.y @ mass / mass.sum()))
        if outcome.offset is not None:
            eta -= np.log(np.exp(outcome.offset - outcome.offset.max()) @ mass / mass.sum())
            eta -= outcome.offset.max()
        return eta[:, 0]

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, outcome=self.outcome.take(rows))

    def loss(self, eta: np.ndarray) -> np.ndarray:
        return self._trials * self.outcome.family.deviance(self.outcome.y, self._whole(eta))

    def working(self, eta: np.ndarray) -> WorkingValues:
        whole = self._whole(eta)
        response, weights = self.outcome.family.working(self.outcome.y, whole)
        information = (self._trials * weights)[None]
        return WorkingValues(information * (response - whole), information)

    @property
    def _trials(self) -> np.ndarray | float:
        return 1.0 if self.outcome.trials is None else self.outcome.trials

    def _whole(self, eta: np.ndarray) -> np.ndarray:
        return eta[0] if self.outcome.offset is None else eta[0] + self.outcome.offset


@dataclass(frozen=True, eq=False)
class Multinomial(Likelihood):
    """A linear predictor for every class, so that no class is the baseline."""

    coupled: ClassVar[bool] = True

    codes: np.ndarray
    n_classes: int
    offset: np.ndarray | float = 0.0  # (k, 1)

    @property
    def classes(self) -> np.ndarray:
        return self.codes

    def oversampled(self, log_chances: np.ndarray) -> Self:
        return replace(self, offset=log_chances[:, None])

    def start(self, weights: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(np.bincount(self.codes, weights, self.n_classes), 0.1))
        logs -= np.ravel(self.offset)
        return logs - logs.mean()

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    def loss(self, eta: np.ndarray) -> np.ndarray:
        return -2 * np.log(self.chances(eta)[self.codes, np.arange(len(self.codes))] + 1e-300)

    def working(self, eta: np.ndarray) -> WorkingValues:
        chances = self.chances(eta)
        return WorkingValues((self.codes == np.arange(self.n_classes)[:, None]) - chances, chances)

    def chances(self, eta: np.ndarray) -> np.ndarray:
        whole = eta + self.offset
        chances = np.exp(whole - whole.max(axis=0))
        return chances / chances.sum(axis=0)
