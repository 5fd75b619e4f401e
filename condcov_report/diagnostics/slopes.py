"""The slope of an error against the sample size on log-log axes, and what theory says of it."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

# The theorems hold in the limit. Over a finite range of sizes, a slope this near theirs agrees.
TOLERANCE = 0.1
_WIDEST = 1.2  # An interval so wide agrees with anything.
_NEARLY_FLAT = 0.25  # Of the theory's slope.


class Slope(NamedTuple):
    """A line through log error against log size, with a 95% interval for its slope."""

    slope: float
    conf_low: float
    conf_high: float
    intercept: float

    def at(self, n: np.ndarray | float) -> np.ndarray:
        return np.exp(self.intercept + self.slope * np.log(n))

    def against(self, theory: float) -> str:
        """One of "steeper", "agrees", "shallower" and, for too wide an interval, "unclear"."""
        if self.conf_low > theory + TOLERANCE:
            return "shallower"
        if self.conf_high < theory - TOLERANCE:
            return "steeper"
        # An interval that also holds a nearly flat line does not show that the error falls at all.
        flat = theory < 0 and self.conf_high > _NEARLY_FLAT * theory
        return "agrees" if self.conf_high - self.conf_low < _WIDEST and not flat else "unclear"


NO_SLOPE = Slope(np.nan, np.nan, np.nan, np.nan)


def slope_of_means(sizes: np.ndarray, means: np.ndarray, errors: np.ndarray, df: float) -> Slope:
    """Least squares through independent means, whose standard errors give the interval."""
    if len(sizes) < 2 or not (means > 0).all():
        return NO_SLOPE
    x, y = np.log(sizes), np.log(means)
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    slope = float(weights @ y)
    margin = float(stdtrit(df, 0.975) * np.linalg.norm(weights * errors / means))
    return Slope(slope, slope - margin, slope + margin, float(y.mean() - slope * x.mean()))


def entry_bound(n: int, smoothness: float) -> float:
    """Theorem 1: the order γ of an entry's mean squared error."""
    if smoothness >= 2:
        return 1 / n
    return float((np.log(n) ** 2 / n) ** (2 * smoothness / (smoothness + 2)))


def banded_bound(n: int, p: int, smoothness: float, decay: float) -> float:
    """Theorem 2: the order of E‖Σ̂_m − Σ‖²_F / p."""
    gamma = entry_bound(n, smoothness)
    return min(gamma ** ((2 * decay + 1) / (2 * decay + 2)), p * gamma)
