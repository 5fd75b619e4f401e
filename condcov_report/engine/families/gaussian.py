"""The Gaussian family: least squares on the response's own scale."""

import numpy as np
from scipy.special import ndtri

from ...data import ModelData
from ...errors import InputError
from .base import Family, Outcome, offset_of


class Gaussian(Family):
    name, link_name, scale, mean_name = "gaussian", "identity", "mean", "mean"
    model_name, linear = "linear regression", True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def deviance(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return (y - eta) ** 2

    def start(self, y: np.ndarray, trials: np.ndarray | float = 1.0) -> np.ndarray:
        return y

    def working(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y, np.ones_like(y)

    def quantile(self, level: float, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        return mean + ndtri(level) * np.sqrt(variance)

    def score(self, deviance: np.ndarray, n: float, dispersion: float = 1.0) -> np.ndarray:
        """The variance is profiled out, so `dispersion` has no say."""
        return n * np.log(deviance / n)

    def is_natural_for(self, data: ModelData) -> bool:
        return True

    def outcome(self, data: ModelData) -> Outcome:
        if data.levels is not None:
            raise InputError(
                f"The response {data.response!r} is text or a factor with {len(data.levels)} "
                "levels, and a Gaussian model needs numbers. Two levels suit family='binomial', "
                "and any number DirectionClassifier."
            )
        if data.y.ndim > 1:
            raise InputError(
                "A Gaussian model takes one response: y should be a 1d array. Two columns of "
                "successes and failures suit family='binomial', and SIR takes any number."
            )
        return Outcome(self, data.y, offset=offset_of(data))
