"""The Poisson family with the log link. Estimators allow for overdispersion."""

import numpy as np
from scipy.special import xlogy

from ...data import ModelData
from ...errors import InputError
from .base import Family, Outcome, offset_of

_LARGEST_ETA = 300.0  # A trial step may overshoot, and the square of its mean must stay finite.


class Poisson(Family):
    name, link_name, scale, mean_name = "poisson", "log", "log rate", "expected count"
    model_name, ratio, discrete = "Poisson regression", "rate ratio", True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(eta, _LARGEST_ETA))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def deviance(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return 2 * (xlogy(y, y) - y * (np.minimum(eta, _LARGEST_ETA) + 1) + self.mean(eta))

    def start(self, y: np.ndarray, trials: np.ndarray | float = 1.0) -> np.ndarray:
        return np.log(y + 0.1)

    def quantile(self, level: float, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Of the negative binomial with these moments, which tends to the Poisson's."""
        from scipy.stats import nbinom

        mean = np.maximum(mean, 1e-12)
        chance = np.minimum(mean / np.maximum(variance, mean), 1 - 1e-6)
        return nbinom.ppf(level, mean * chance / (1 - chance), chance)

    def is_natural_for(self, data: ModelData) -> bool:
        return "offset" in data.roles and _is_count(data)

    def outcome(self, data: ModelData) -> Outcome:
        if not _is_count(data):
            raise InputError(
                f"family='poisson' needs one column of counts, none below zero, and the response "
                f"{data.response!r} is not that."
            )
        return Outcome(self, data.y, offset=offset_of(data))


def _is_count(data: ModelData) -> bool:
    return data.levels is None and data.y.ndim == 1 and bool(data.y.min() >= 0)
