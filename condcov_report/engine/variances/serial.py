"""The test of whether residuals that are neighbours along some values are correlated."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr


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
