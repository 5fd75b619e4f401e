"""A response on an axis, whether it is a measurement, very skewed, or a set of groups."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..smoothing.scales import scaled_ranks
from .marks import shorten

if TYPE_CHECKING:
    from matplotlib.axis import Axis


class ResponseScale:
    """Where a numeric response's values go: as they are, or by rank if a few dwarf the rest."""

    def __init__(self, values: np.ndarray, name: str) -> None:
        self.name, self._values = name, values
        self._ordered = ordered = np.sort(values)
        low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
        self.ranked = bool(0 < 5 * (high - low) < ordered[-1] - ordered[0])

    def __call__(self, values: Any) -> np.ndarray:
        return self.ranks(values) if self.ranked else np.asarray(values)

    def ranks(self, values: Any) -> np.ndarray:
        if values is self._values:
            return scaled_ranks(values)
        find = self._ordered.searchsorted
        return (find(values, "left") + find(values, "right")) / (2 * len(self._ordered))

    def label(self, axis: Axis, most: int = 30) -> None:
        axis.set_label_text(shorten(self.name, most) + (" (spaced by rank)" if self.ranked else ""))
        if self.ranked:
            shares = np.array([0.02, 0.26, 0.5, 0.74, 0.98])
            at = np.unique(self._ordered[(shares * len(self._ordered)).astype(int)])
            digits = next(
                (k for k in range(2, 16) if len({f"{v:.{k}g}" for v in at}) == len(at)), 16
            )
            shown = [f"{float(f'{v:.{digits}g}'):.{max(digits, 6)}g}".replace("-", "−") for v in at]
            axis.set_ticks(self.ranks(at), shown)


def first_response(data: Any) -> tuple[np.ndarray, str]:
    """The response and its name; of several responses, the first."""
    if data.y.ndim == 1:
        return data.y, data.response
    return data.y[:, 0], f"First of {data.response}"


def largest_groups(data: Any, most: int) -> np.ndarray:
    """The codes of a categorical response's `most` largest groups, in their own order."""
    sizes = np.bincount(data.y.astype(int))
    return np.sort(np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))])
