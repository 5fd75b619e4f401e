"""The scales on which a numeric response may be fitted: its own, or its normal scores.

The directions are the same on both. They are estimated best on the one whose noise is nearer to
normal, which for a skewed response is seldom its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..smoothing.scales import run_edges

_STEP = 0.3  # Between the normal scores of neighbouring knots.


@dataclass(frozen=True, eq=False)
class Transformation:
    """An increasing map of the response, linear between its knots, to about unit variance."""

    name: str
    knots: np.ndarray
    values: np.ndarray
    price: float  # What −2 log likelihood gains on the response's own scale, with the map's cost.

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if self.name == "raw":
            return _line(y, self.knots, self.values)
        return np.interp(y, self.knots, self.values)

    def inverse(self, z: np.ndarray) -> np.ndarray:
        """Back to the response's units. Normal scores stay within the range that was seen."""
        if self.name == "raw":
            return _line(z, self.values, self.knots)
        return np.interp(z, self.values, self.knots)


def raw_scale(y: np.ndarray, weights: np.ndarray) -> Transformation:
    n = float(weights.sum())
    mean = y[0] + (y - y[0]) @ weights / n
    sd = float(np.sqrt((y - mean) ** 2 @ weights / n)) or 1.0
    return Transformation("raw", np.array([mean, mean + sd]), np.arange(2.0), 2 * n * np.log(sd))


def normal_scale(y: np.ndarray, weights: np.ndarray) -> Transformation:
    order = np.argsort(y, kind="stable")
    starts = run_edges(y[order])[:-1]
    distinct, mass = y[order[starts]], np.add.reduceat(weights[order], starts)
    scores = ndtri((mass.cumsum() - mass / 2) / mass.sum())
    # The values nearest to a grid that is symmetric about zero, so that the sign has no say.
    grid = _STEP * np.arange(-20, 21)
    above = scores.searchsorted(grid).clip(1, len(scores) - 1)
    chosen = np.unique(above - (grid - scores[above - 1] < scores[above] - grid))
    knots, values = distinct[chosen], scores[chosen]
    slopes = np.log(np.diff(values) / np.diff(knots))
    # A value at a knot has half of each neighbouring slope.
    sides = [(knots.searchsorted(distinct, side) - 1) for side in ("left", "right")]
    jacobian = sum(mass @ slopes[side.clip(0, len(slopes) - 1)] for side in sides)
    return Transformation("normal scores", knots, values, 2 * len(knots) - float(jacobian))


def _line(x: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return wanted[0] + (x - given[0]) * ((wanted[1] - wanted[0]) / (given[1] - given[0]))
