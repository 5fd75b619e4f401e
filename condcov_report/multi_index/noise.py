"""The model of a numeric response's noise: its scale, its tails, and whether its spread moves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from .likelihoods import TAILS, LocationScale
from .newton import IndexFit, converge, fit_surfaces
from .scales import Transformation
from .shapes import reshaped
from .starts import spread_statistic

# What a spread must gain in −2 log likelihood, which is about what a test at 2 to 5% would ask.
SPREAD_PRICE = 6.0
_SPREAD_LEVEL = 0.02  # Of a score test that saves the time of fitting a needless spread.
# Each squared residual has these shares of the noise's variance added: always, and times the share
# of the rows that have the commonest response, which a fit could otherwise match exactly.
_FLOOR, _TIE_FLOOR = 0.01, 0.3
_LEAST_NOISE = 1e-6  # Of the response's variance. Below it, a surface's own error is the noise.


@dataclass(frozen=True, eq=False)
class SearchResponse:
    """The search's response. Only a Gaussian one has `scales`: its own, and its normal scores.

    `ample` says that there are rows enough to estimate the noise's tails and its spread.
    `linear_scale` is the one on which a linear model has the most evidence.
    """

    y: np.ndarray
    weights: np.ndarray
    scales: Sequence[Transformation]
    ample: bool
    linear_scale: Transformation | None

    @cached_property
    def tied_share(self) -> float:
        """The share of the rows that have the commonest response."""
        codes = np.unique(self.y, return_inverse=True)[1]
        return float(np.bincount(codes, self.weights).max() / self.weights.sum())


class Scaled(NamedTuple):
    """A fit, and the scale of the response that it is on."""

    fit: IndexFit
    scale: Transformation


def constant_noises(response: SearchResponse, fit: IndexFit, scale: Transformation) -> list[Scaled]:
    """The fit with a constant spread on each of the response's scales, the best first."""
    options = [Scaled(_flat(response, fit, scale, other), other) for other in response.scales]
    return sorted(options, key=partial(_cost, response))


def choose_noise(
    response: SearchResponse, constant: list[Scaled], current: Scaled, richness: float
) -> Scaled:
    """The noise of most evidence: one of the `constant` ones, or one whose spread moves."""
    cost, options = partial(_cost, response), constant[:1]
    for one in constant if response.ample and current.fit.model.d else ():
        if one.scale is current.scale and len(current.fit.model.parts) > 1:
            varied = current.fit
        else:
            statistic, df = spread_statistic(one.fit)
            if statistic < max(chdtri(df, _SPREAD_LEVEL), (cost(one) - cost(constant[0])) / 2):
                continue
            varied = reshaped(one.fit, spread=True, richness=richness)
        varied = _with_tails(response, converge(varied, 3, 1.0, move=False))
        options.append(Scaled(varied, one.scale))
    fit, scale = chosen = min(options, key=cost)
    if len(fit.model.parts) == 1:
        return chosen
    # The spread had new knots and more steps, whose gain it must not be credited with.
    return min(chosen, Scaled(_flat(response, fit, scale, scale), scale), key=cost)


def _cost(response: SearchResponse, option: Scaled) -> float:
    fit, scale = option
    share = fit.problem.n / response.weights.sum()
    return fit.evidence + SPREAD_PRICE * (len(fit.model.parts) - 1) + share * scale.price


def _flat(
    response: SearchResponse, fit: IndexFit, current: Transformation, scale: Transformation
) -> IndexFit:
    """The fit with a constant spread, on a scale."""
    if scale is current and len(fit.model.parts) == 1:
        return _with_tails(response, fit)
    eta = scale(current.inverse(fit.eta[0]))[None]
    likelihood = fit.problem.likelihood if scale is current else LocationScale(scale(response.y))
    likelihood = likelihood.rescaled(eta, fit.problem.weights, fit.df)
    problem = replace(fit.problem, likelihood=likelihood)
    model = replace(fit.model, parts=fit.model.parts[:1])
    return _with_tails(response, fit_surfaces(problem, model, eta, fit.direction_df))


def _with_tails(response: SearchResponse, fit: IndexFit) -> IndexFit:
    problem, likelihood = fit.problem, fit.problem.likelihood
    assert isinstance(likelihood, LocationScale)
    noise = (likelihood.y - fit.eta[0]) ** 2 @ problem.weights / problem.n
    floor = (_FLOOR + _TIE_FLOOR * response.tied_share) * noise + _LEAST_NOISE
    df, options = fit.df if len(fit.eta) == 1 else 0.0, []
    for tails in TAILS if response.ample else TAILS[:1]:
        shaped = replace(likelihood, tails=tails, floor=floor)
        shaped = shaped.rescaled(fit.eta, problem.weights, df)
        options.append(replace(fit, problem=replace(problem, likelihood=shaped)))
    return min(options, key=lambda one: one.loss)
