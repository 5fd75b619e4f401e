"""A forward regression's response: what was observed, what was left, and what they are called."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.families import outcome_of


class Response:
    """`outcome` is None for three or more classes."""

    def __init__(self, model: Any) -> None:
        self.model, self.name, self.family = model, model.data_.response, model.family_
        self.classes = self.family == "multinomial"
        self.outcome = None if self.classes else outcome_of(model.data_, self.family)
        self.is_probability = self.family in ("binomial", "multinomial")
        self.mean_name = self.outcome.family.mean_name if self.outcome else "probability"
        self.has_offset = self.outcome is not None and self.outcome.offset is not None

    def mean(self, show: Callable[[str], str], level: str | None = None) -> str:
        """What the link gives, as a noun without its article. `show` sets a user's name."""
        if not self.is_probability:
            return f"{self.mean_name} of {show(self.name)}"
        if self.outcome is not None and self.outcome.labels:
            level = self.outcome.labels[1]
        if level is not None:
            return f"probability that {show(self.name)} is {show(level)}"
        if self.classes:
            return f"probability of each class of {show(self.name)}"
        counted = self.model.data_.y.ndim > 1
        return f"probability of {'a success in ' * counted}{show(self.name)}"

    @property
    def weights(self) -> np.ndarray:
        """Each row's weight, times its trials."""
        weights = self.model.variance_.weights
        weights = np.ones(self.model.data_.n) if weights is None else weights
        trials = None if self.outcome is None else self.outcome.trials
        return weights if trials is None else weights * trials

    @property
    def fitted(self) -> np.ndarray:
        """The fitted mean; of two classes, the second's probability."""
        values = self.model.fitted_values_
        return values[:, 1] if values.ndim > 1 else values

    @property
    def residuals(self) -> np.ndarray:
        """On the mean's scale for probabilities, and otherwise Pearson's."""
        if self.outcome is None or self.is_probability:
            return self.model.residuals_
        variance = self.outcome.family.variance(self.fitted)
        return self.model.residuals_ / np.sqrt(variance.clip(min=np.finfo(float).tiny))


def standard_scores(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """The fitted rows' scores in standard deviations, and those standard deviations."""
    scores = model.scores()
    sd = np.sqrt(np.average(scores**2, axis=0, weights=model.data_.weights))
    return scores / sd, sd
