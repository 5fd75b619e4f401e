"""Tests of several coefficients at once, given a covariance that is itself an estimate."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

_RANK_TOLERANCE = 1e-10


class Test(NamedTuple):
    """`statistic / df` is referred to F(df, df_denominator)."""

    statistic: float
    df: float
    df_denominator: float
    p_value: float


def wald_test(estimate: np.ndarray, covariance: np.ndarray, df: float = np.inf) -> Test:
    """Hotelling's test, for a covariance with `df` degrees of freedom. One coefficient's is t²."""
    root = inverse_root(covariance)
    q = root.shape[1]
    denominator = max(df - q + 1, 1.0)
    shrink = denominator / df if np.isfinite(df) else 1.0
    return f_test(float(np.sum((estimate @ root) ** 2)) * shrink, q, denominator)


def rao_scott_test(
    estimate: np.ndarray, covariance: np.ndarray, model_based: np.ndarray, df: float = np.inf
) -> Test:
    """The model-based statistic, with Rao and Scott's second-order correction.

    It never inverts the sandwich `covariance`, so it can test more coefficients than `df`.
    """
    root = inverse_root(model_based)
    effects = root.T @ covariance @ root
    trace, square = float(effects.trace()), float(np.sum(effects**2))
    return mixture_test(float(np.sum((estimate @ root) ** 2)), trace, square, len(effects), df)


def mixture_test(statistic: float, trace: float, square: float, q: int, df: float) -> Test:
    """For the squared length of q normal values, from tr W and tr W² of an estimated covariance."""
    if trace <= 0:
        return f_test(0.0, 0, df)
    effective = trace**2 / square
    if 1 < df < np.inf:
        # A Wishart matrix's eigenvalues spread more than the true ones. These are the unbiased
        # estimates of (tr W)² and tr W², up to a common factor.
        effective = ((df + 1) * trace**2 - 2 * square) / max(df * square - trace**2, 1e-12 * square)
    effective = float(np.clip(effective, 1, q))
    return f_test(statistic / trace * effective, effective, effective * df)


def f_test(statistic: float, df: float, denominator: float) -> Test:
    if not df:
        return Test(0.0, 0.0, denominator, 1.0)
    finite = np.isfinite(denominator)
    p_value = fdtrc(df, denominator, statistic / df) if finite else chdtrc(df, statistic)
    return Test(statistic, float(df), float(denominator), float(p_value))


def inflation(covariance: np.ndarray, model_based: np.ndarray) -> float:
    """The mean design effect, tr(model_based⁻¹ covariance) / rank.

    Give both covariances of some coefficients, or the meat and the information of their scores.
    A gain in log likelihood, divided by it, is on the scale that independent rows would give.
    """
    root = inverse_root(model_based)
    return float(np.trace(root.T @ covariance @ root) / root.shape[1]) if root.size else 1.0


def inverse_root(covariance: np.ndarray) -> np.ndarray:
    """(k, rank) R with RᵀCR = I. The rank does not depend on the coefficients' units."""
    scale = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    kept = values > _RANK_TOLERANCE * values.max(initial=0.0)
    return vectors[:, kept] / np.sqrt(values[kept]) / scale[:, None]
