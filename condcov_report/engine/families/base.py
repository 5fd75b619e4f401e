"""What a family of response distributions gives to the solver."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...data import ModelData

# A working weight stays above this, so that a row fitted as certain has a finite working response.
LEAST_WEIGHT = 1e-10


class Family(ABC):
    """A distribution of the response with its link. Instances hold no state.

    `eta` is the linear predictor, any offset included. Deviances and working weights are those of
    one trial of one row: multiply them by the row's trials and weights.
    """

    name: ClassVar[str]
    link_name: ClassVar[str]
    model_name: ClassVar[str]  # What its linear model is called: "logistic regression".
    scale: ClassVar[str]  # What the linear predictor is, in a sentence: "log odds".
    mean_name: ClassVar[str]  # What the mean is: "probability".
    ratio: ClassVar[str | None] = None  # What exp(effect) is, if anything: "odds ratio".
    linear: ClassVar[bool] = False  # One least squares fit solves it, and it has its own variance.
    discrete: ClassVar[bool] = False  # It counts events, so its dispersion should be 1.
    canonical: ClassVar[bool] = True  # A family with any other link must override `slope`.

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def variance(self, mean: np.ndarray) -> np.ndarray:
        """The variance function."""

    @abstractmethod
    def deviance(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Each row's unit deviance."""

    @abstractmethod
    def start(self, y: np.ndarray, trials: np.ndarray | float = 1.0) -> np.ndarray:
        """A finite linear predictor near the response, from which IRLS sets out."""

    @abstractmethod
    def quantile(self, level: float, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """A quantile of a new response that has this mean and this variance."""

    @abstractmethod
    def outcome(self, data: ModelData) -> Outcome:
        """The data's response as this family takes it, or an `InputError`."""

    def is_natural_for(self, data: ModelData) -> bool:
        """Whether `family="auto"` should choose this family."""
        return False

    def slope(self, mean: np.ndarray) -> np.ndarray:
        """The derivative of the mean in eta, which under the canonical link is its variance."""
        return self.variance(mean)

    def score_factor(self, mean: np.ndarray) -> np.ndarray | float:
        """What multiplies y − mean in a row's score."""
        return 1.0 if self.canonical else self.slope(mean) / self.variance(mean)

    def working(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The working response and the working weights of IRLS."""
        mean = self.mean(eta)
        if not self.canonical:
            slope = self.slope(mean)
            return eta + (y - mean) / slope, slope * self.score_factor(mean)
        weights = np.maximum(self.variance(mean), LEAST_WEIGHT)
        return eta + (y - mean) / weights, weights

    def pearson(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Each row's squared Pearson residual."""
        mean = self.mean(eta)
        return (y - mean) ** 2 / np.maximum(self.variance(mean), LEAST_WEIGHT)

    def dispersion(self, y: np.ndarray, eta: np.ndarray, weights: np.ndarray, df: float) -> float:
        """Pearson's estimate. `weights` includes the trials, and `df` is the residual one."""
        return float(weights @ self.pearson(y, eta)) / max(df, 1.0)

    def score(self, deviance: np.ndarray, n: float, dispersion: float = 1.0) -> np.ndarray:
        """−2 log likelihood up to a constant, from a total deviance, penalised or not."""
        return deviance / dispersion


@dataclass(frozen=True, eq=False)
class Outcome:
    """A response on its family's scale of means, with what belongs to it.

    Attributes
    ----------
    y : (n,) numbers, counts or shares of successes; for classes, (n, k) indicators.
    trials : (n,) the binomial trials behind each share, or None for one each.
    offset : (n,) what is added to the linear predictor, or None.
    labels : what a failure and a success are called, or the classes; None if they have no names.
    """

    family: Family
    y: np.ndarray
    trials: np.ndarray | None = None
    offset: np.ndarray | None = None
    labels: tuple[str, ...] | None = None

    def take(self, rows: np.ndarray | slice) -> Outcome:
        trials, offset = (None if v is None else v[rows] for v in (self.trials, self.offset))
        return replace(self, y=self.y[rows], trials=trials, offset=offset)


def offset_of(data: ModelData) -> np.ndarray | None:
    return data.roles["offset"].to_numpy(np.float64) if "offset" in data.roles else None
