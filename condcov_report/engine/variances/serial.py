"""The test of whether residuals that are neighbours along some values are correlated."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from .axis import is_evenly_spaced
from .base import Variance
from .long_run import LEAST_TIMES, LongRun

# Treating independent rows as a series costs a little power. The reverse gives false findings.
_LEVEL = 0.01
_LEAST_CORRELATION = 0.05  # Below this, no standard error is off by more than 5%.


class SerialCorrelation(NamedTuple):
    rho: float
    statistic: float  # standard normal for independent rows
    p_value: float  # one-sided: only a positive correlation makes standard errors too small


def serial_correlation(residuals: np.ndarray, along: np.ndarray | None = None) -> SerialCorrelation:
    """The lag-one autocorrelation in the order of `along`, or of the rows.

    The products of neighbours are scaled by their own squares, so a spread that drifts is not
    mistaken for correlation.
    """
    ordered = residuals if along is None else residuals[np.argsort(along, kind="stable")]
    ordered = ordered - ordered.mean()
    products = ordered[1:] * ordered[:-1]
    if not (spread := np.linalg.norm(products)):
        return SerialCorrelation(0.0, 0.0, 1.0)
    z = float(products.sum() / spread)
    return SerialCorrelation(float(products.sum() / (ordered @ ordered)), z, float(ndtr(-z)))


def along_index(
    variance: Variance, residuals: np.ndarray, index: np.ndarray, name: str
) -> Variance:
    """A long-run variance along the index if the rows prove to be a series, or else `variance`.

    They do if the index's values are distinct and evenly spaced, and neighbours' residuals agree.
    """
    if variance.dependent or variance.n < LEAST_TIMES or not is_evenly_spaced(index):
        return variance
    found = serial_correlation(residuals, index)
    if found.p_value > _LEVEL or found.rho < _LEAST_CORRELATION:
        return variance
    return LongRun(
        n=variance.n,
        repeats=variance.repeats,
        sampling_weights=variance.sampling_weights,
        names=(variance.names or {}) | {"time": name},
        times=index,
    )
