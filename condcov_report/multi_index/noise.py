"""The model of a numeric response's noise: its scale, its tails, and whether its spread moves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from .likelihoods import TAILS, LocationScale
from .newton import IndexFit, converge, fit_surfaces
from .scales import Transformation
from .shapes import reshaped
from .starts import spread_statistic

# The simpler noise is kept unless the other gains this much in −2 log likelihood. Each is about
# what a test at 2 to 5% would ask.
SPREAD_PRICE, _TAILS_PRICE = 6.0, 3.0
_SPREAD_LEVEL = 0.02  # Of the score test that decides whether a spread is worth fitting.
# Each squared residual has these shares of the noise's variance added: always, and times the share
# of the rows that have the commonest response, which a fit could otherwise match exactly.
_FLOOR, _TIE_FLOOR = 0.01, 0.3
_LEAST_NOISE = 1e-6  # Of the response's variance. Below it, a surface's own error is the noise.


@dataclass(frozen=True, eq=False)
class SearchResponse:
    """The search's response. Only a Gaussian one has `scales`: its own, and its normal scores.

    `ample` says that there are rows enough to estimate the noise's tails and its spread.
    """

    y: np.ndarray
    weights: np.ndarray
    scales: Sequence[Transformation]
    ample: bool

    @cached_property
    def tied_share(self) -> float:
        """The share of the rows that have the commonest response."""
        codes = np.unique(self.y, return_inverse=True)[1]
        return float(np.bincount(codes, self.weights).max() / self.weights.sum())


def choose_noise(
    response: SearchResponse, fit: IndexFit, current: Transformation, richness: float
) -> tuple[IndexFit, Transformation]:
    """The noise of most evidence, over the directions as they stand. `fit` is on `current`."""
    share = fit.problem.n / response.weights.sum()

    def cost(option: tuple[IndexFit, Transformation]) -> float:
        one, scale = option
        return one.evidence + SPREAD_PRICE * (len(one.model.parts) - 1) + share * scale.price

    flat = [(_flat(response, fit, current, scale), scale) for scale in response.scales]
    options, best = list(flat), min(map(cost, flat))
    for one, scale in flat if response.ample and fit.model.d else ():
        if scale is current and len(fit.model.parts) > 1:
            varied = fit
        else:
            statistic, df = spread_statistic(one)
            if statistic < max(chdtri(df, _SPREAD_LEVEL), (cost((one, scale)) - best) / 2):
                continue
            varied = reshaped(one, spread=True, richness=richness)
        options.append((_with_tails(response, converge(varied, 3, 1.0, move=False)), scale))
    return min(options, key=cost)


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
    return min(options, key=lambda one: one.loss + _TAILS_PRICE * (one is not options[0]))
