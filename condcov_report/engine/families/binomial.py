"""The binomial family with the logit link."""

import numpy as np
from scipy.special import expit, logit, xlogy

from ...data import ModelData
from ...errors import InputError
from .base import Family, Outcome, offset_of


class Binomial(Family):
    """The response is two values, two labels, shares, or `cbind(successes, failures)`."""

    name, link_name, scale, mean_name = "binomial", "logit", "log odds", "probability"
    model_name, ratio, discrete = "logistic regression", "odds ratio", True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return logit(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return expit(eta)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def deviance(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        loss = np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta))) - y * eta
        if ((y > 0) & (y < 1)).any():  # The saturated fit of zeros and ones has no loss.
            loss += xlogy(y, y) + xlogy(1 - y, 1 - y)
        return 2 * loss

    def start(self, y: np.ndarray, trials: np.ndarray | float = 1.0) -> np.ndarray:
        return logit((trials * y + 0.5) / (trials + 1))

    def quantile(self, level: float, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Of one trial, whose mean alone sets its distribution."""
        return (1 - mean < level).astype(np.float64)

    def is_natural_for(self, data: ModelData) -> bool:
        if data.y.ndim > 1:
            return data.y.shape[1] == 2 and _are_counts(data.y)
        return _two_values(data.y) is not None

    def outcome(self, data: ModelData) -> Outcome:
        y, offset = data.y, offset_of(data)
        if y.ndim > 1:
            return self._of_counts(data)
        if (values := _two_values(y)) is not None:
            labels = [data.levels[int(v)] if data.levels else f"{v:g}" for v in values]
            return Outcome(self, (y == values[1]).astype(np.float64), None, offset, tuple(labels))
        if data.levels is None and y.min() >= 0 and y.max() <= 1:
            return Outcome(self, y, offset=offset)
        raise InputError(
            f"The response {data.response!r} has more than two values, and family='binomial' "
            "needs two, shares between 0 and 1, or cbind(successes, failures). For more classes, "
            "use DirectionClassifier."
        )

    def _of_counts(self, data: ModelData) -> Outcome:
        if data.y.shape[1] != 2 or not _are_counts(data.y):
            raise InputError(
                f"The response {data.response!r} must be cbind(successes, failures): two columns "
                "of whole numbers, none below zero."
            )
        trials = data.y.sum(axis=1)
        if not trials.all():
            raise InputError(
                f"Data row {data.rows[trials.argmin()] + 1} has neither a success nor a failure. "
                "Leave out the rows without trials."
            )
        return Outcome(self, data.y[:, 0] / trials, trials, offset_of(data))


def _two_values(y: np.ndarray) -> tuple[float, float] | None:
    low, high = float(y.min()), float(y.max())
    return (low, high) if ((y == low) | (y == high)).all() else None


def _are_counts(y: np.ndarray) -> bool:
    return bool(y.min() >= 0 and (y == y.round()).all())
