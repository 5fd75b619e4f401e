"""Intervals and p-values from standard errors."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from .options import PROBABILITY, check_option


def wald_table(
    estimate: np.ndarray,
    std_error: np.ndarray,
    conf_level: float = 0.95,
    df: float | np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """broom's columns from `estimate` to `p_value`: by Student's t, or without `df` the normal."""
    check_option("conf_level", conf_level, PROBABILITY)
    upper = 0.5 + conf_level / 2
    margin = (ndtri(upper) if df is None else stdtrit(df, upper)) * std_error
    z = np.abs(estimate) / np.where(std_error > 0, std_error, np.nan)
    return {
        "estimate": estimate,
        "std_error": std_error,
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
        "p_value": 2 * (ndtr(-z) if df is None else stdtr(df, -z)),
    }


def tube_quantile(lengths: np.ndarray, df: float, conf_level: float) -> np.ndarray:
    """How many standard errors a band over each whole curve reaches, by the volume-of-tube formula.

    `lengths` are those of the paths that the curves' standardised errors trace on the sphere.
    """
    # The longer the path, the fewer rows stand behind the standard error at each point.
    spread = (df / (1 + lengths)).clip(min(df, 5.0))
    low, high = np.zeros(len(lengths)), np.full(len(lengths), 1e6)
    for _ in range(60):
        c = (low + high) / 2
        escape = lengths / np.pi * (1 + c * c / spread) ** (-spread / 2) + 2 * stdtr(spread, -c)
        low, high = np.where(escape > 1 - conf_level, (c, high), (low, c))
    return high
