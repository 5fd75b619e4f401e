"""Limits for a new response, from a fit's residuals.

A continuous response's noise keeps the shape of the residuals, with a spread that may change with
the fitted value and with other columns. A count's noise is negative binomial.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .families import Family, Outcome
from .terms.scales import Scale, fit_rank_scale
from .variances.base import MOST_LEVERAGE

_ROWS_A_SPREAD_COLUMN = 30  # With fewer rows, a fitted spread is noisier than a constant one.
_LEAST_SPREAD = 0.25  # Of the mean spread. A fitted parabola may dip lower than the noise does.
_TAIL_ROWS = 3  # With fewer residuals beyond a limit, Student's t is a floor for it.


@dataclass(frozen=True, eq=False)
class Noise:
    """What scatters a response about its mean.

    Attributes
    ----------
    scales, spread : the rank scales of the linear predictor and of the other columns, and the
        coefficients of the spread on a parabola in each.
    standardised, counts : the sorted residuals over their spread, and the weight of each.
    excess : α, where a count's variance is μ + αμ². For other families, the dispersion.
    """

    family: Family
    scales: list[Scale]
    spread: np.ndarray
    standardised: np.ndarray
    counts: np.ndarray
    excess: float = 0.0

    def limits(
        self, eta: np.ndarray, std_error: np.ndarray, along: list[np.ndarray], level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The central interval at new linear predictors, which have these standard errors."""
        family, tail = self.family, (1 - level) / 2
        mean = family.mean(eta)
        if not family.linear:
            own = family.variance(mean)
            own = own + self.excess * mean**2 if family.discrete else self.excess * own
            variance = own + (family.slope(mean) * std_error) ** 2
            return family.quantile(tail, mean, variance), family.quantile(1 - tail, mean, variance)
        size = np.hypot(_spreads(self.scales, self.spread, [eta, *along]), std_error)
        # The ranks that a further residual would have among these, as in conformal prediction.
        total = self.counts.sum()
        ranks = self.counts.cumsum() - (self.counts - 1) / 2
        low, high = np.interp((total + 1) * np.array([tail, 1 - tail]), ranks, self.standardised)
        if total * tail < _TAIL_ROWS:
            reach = stdtrit(max(total - 1, 1), 1 - tail)
            low, high = min(low, -reach), max(high, reach)
        return mean + low * size, mean + high * size


def noise_of(
    outcome: Outcome,
    eta: np.ndarray,
    leverage: np.ndarray,
    weights: np.ndarray,
    along: list[np.ndarray],
) -> Noise:
    """The noise about the whole linear predictor `eta`. Its spread may also follow `along`."""
    family, none = outcome.family, np.empty(0)
    mean = family.mean(eta)
    spare = 1 - leverage.clip(0, MOST_LEVERAGE)
    residuals = (outcome.y - mean) / np.sqrt(spare)
    if not family.linear:
        pearson = family.pearson(outcome.y, eta) / spare
        excess = float(np.average(pearson, weights=weights))
        if family.discrete:
            excess = max((excess - 1) / float(np.average(mean, weights=weights)), 0.0)
        return Noise(family, [], none, none, none, excess)

    columns, room = [eta, *along], int(weights.sum() / (2 * _ROWS_A_SPREAD_COLUMN))
    # A column that is flat but for rounding has no ranks to speak of.
    flat = [np.ptp(values) <= 1e-9 * np.abs(values).max() for values in columns]
    scales = [
        fit_rank_scale(v * (not f), weights) for v, f in zip(columns[:room], flat, strict=False)
    ]
    design = _parabolas(scales, columns)
    weighted = design.T * weights
    spread = np.linalg.lstsq(weighted @ design, weighted @ np.abs(residuals), rcond=1e-10)[0]
    standardised = residuals / _spreads(scales, spread, columns)
    unit = np.sqrt(np.average(standardised**2, weights=weights)) or 1.0
    order = np.argsort(standardised)
    return Noise(family, scales, spread * unit, standardised[order] / unit, weights[order])


def _parabolas(scales: list[Scale], columns: list[np.ndarray]) -> np.ndarray:
    """A constant, and two Legendre polynomials in each rank, which average about zero."""
    pairs = zip(scales, columns, strict=False)
    ranks = [2 * scale(values) - 1 for scale, values in pairs if scale.span]
    return np.column_stack([np.ones(len(columns[0])), *ranks, *(r * r - 1 / 3 for r in ranks)])


def _spreads(scales: list[Scale], spread: np.ndarray, columns: list[np.ndarray]) -> np.ndarray:
    least = max(_LEAST_SPREAD * spread[0], np.finfo(float).tiny)
    return np.maximum(_parabolas(scales, columns) @ spread, least)
