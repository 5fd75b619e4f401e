"""Rows sampled independently with unequal chances: the variance of `survey::svyglm`."""

from .independent import Independent


class Survey(Independent):
    """The design `svydesign(ids = ~1, weights = w)`. Sampled clusters are `Clustered`."""

    kind = "survey"
    errors = "design-based"
    role = "sampling_weights"

    @property
    def factor(self) -> float:
        return self.size / max(self.size - 1, 1)

    @property
    def df(self) -> float:
        """A few heavy rows carry most of the variance, so Kish's size counts, and not n."""
        return max(self.effective_size - 1, 1)
