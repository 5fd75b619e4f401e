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
