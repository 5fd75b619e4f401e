"""Directions one at a time, for as long as each pays its price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..engine.terms.surface import plane
from ..engine.variances import Variance
from .likelihoods import TAILS, LocationScale
from .model import Model, Part, Problem
from .newton import Fit, converge, evaluate
from .scales import ResponseScale
from .shapes import is_short_of_knots, reshaped
from .starts import propose, spread_statistic

_STEPS = 25  # The most Gauss–Newton steps between two choices of the surfaces.
_TRIES, _SCREENING_STEPS = 2, 2  # The starts that are tried, and the steps that each is given.
# A direction costs log n, and this for each of its free loadings. By chance alone, the most curved
# of q directions gains about 2q (Wigner's law for the residuals' Hessian).
_PRICE = 2.0
# Each squared residual has these shares of the noise's variance added: always, and times the share
# of the rows that have the commonest response, which a fit could otherwise match exactly.
_FLOOR, _TIE_FLOOR = 0.01, 0.3
_SPREAD_PRICE = 6.0  # A constant spread is kept unless a surface gains this: about a 2% test.
_MOST_RICHNESS = 4.0
_LEAST_NOISE = 1e-6  # Of the response's variance. Below it, a surface's own error is the noise.


class Stage(NamedTuple):
    """The best fit with some number of directions, and its case against one with fewer."""

    fit: Fit
    scale: ResponseScale | None
    gain: float = np.nan
    price: float = np.nan
    richness: float = 1.0


@dataclass(frozen=True, eq=False)
class Search:
    """The rows, and what the search may try on them.

    Attributes
    ----------
    y, scales : a numeric response and the scales that it may have; none for other families.
    kernel, columns : directions to start from, in rows: the kernel estimate's, and single columns.
    ridge : what damps the components of little variance in a start.
    ample : there are rows enough to estimate the noise's tails and its spread.
    """

    problem: Problem
    variance: Variance
    y: np.ndarray
    scales: Sequence[ResponseScale]
    kernel: np.ndarray
    columns: np.ndarray
    ridge: float
    ample: bool

    @cached_property
    def tied_share(self) -> float:
        """The share of the rows that have the commonest response."""
        codes = np.unique(self.y, return_inverse=True)[1]
        return float(np.bincount(codes, self.problem.weights).max() / self.problem.n)


def run(search: Search, most: int, fixed: bool) -> list[Stage]:
    """The stages from no direction on. The last has not paid its price, unless it has `most`.

    With `fixed`, every stage up to `most` is kept.
    """
    problem = search.problem
    start = problem.likelihood.start(problem.weights)[:, None]
    null = Model(np.empty((0, problem.p)), (Part(plane(0), start, 1.0, 1.0),), np.empty(0))
    stages = [
        settle(search, Stage(evaluate(problem, null).rescaled(), *search.scales[:1] or [None]))
    ]
    while stages[-1].fit.model.d < most:
        stage = grow(search, stages[-1], fixed)
        if stage is None:
            break
        if not fixed and stage.gain <= stage.price:
            return [*stages, stage]
        stages.append(settle(search, stage))
    return stages


def grow(search: Search, stage: Stage, fixed: bool) -> Stage | None:
    """The best fit with one more direction: a few starts are screened, and one is refined."""
    fit = stage.fit
    starts = propose(fit, search.kernel, search.columns, search.ridge, search.ample)
    if not starts:
        return None
    tried, chosen = [], []
    for start in starts:
        alike = any(
            start.spread == other.spread
            and abs(start.direction @ (other.direction * fit.problem.variances)) > 0.9
            for other in chosen
        )
        if len(chosen) == _TRIES or (chosen and start.statistic < starts[0].statistic / 4):
            break
        if not alike:
            chosen.append(start)
    for start in chosen:
        spread = True if start.spread else None
        first = reshaped(fit, new=start.direction, spread=spread, richness=stage.richness)
        tried.append(converge(first, _SCREENING_STEPS))
    best = min(tried, key=lambda one: _cost(one))
    judged = _judged(search, stage, best)
    # Most further directions are clearly real or clearly not, and need no more steps to tell.
    for _ in range(4):
        hopeless = judged.gain + 3 * min(best.promise, 1e6) < judged.price / 2
        if fixed or hopeless or judged.gain > 2 * judged.price:
            break
        best = converge(reshaped(best, richness=stage.richness) if _ == 0 else best, 3, 0.2)
        judged = _judged(search, stage, best)
        if best.promise < 0.2:
            break
    return judged


def settle(search: Search, stage: Stage) -> Stage:
    """Choose the response's scale, the noise's tails and spread, and the surfaces; and converge."""
    if stage.fit.model.d:
        stage = stage._replace(fit=converge(stage.fit, 3, 1.0))
    stage = _with_dispersion(search, stage)
    if isinstance(stage.fit.problem.likelihood, LocationScale):
        stage = _with_noise(search, stage)
    fit, richness = stage.fit, stage.richness
    if not fit.model.d:
        return stage._replace(fit=converge(fit, _STEPS, move=False))
    fit = converge(fit if search.scales else reshaped(fit, richness=richness), _STEPS)
    while is_short_of_knots(fit) and richness < _MOST_RICHNESS:
        richness *= 2
        fit = converge(reshaped(fit, richness=richness), _STEPS)
    return stage._replace(fit=fit, richness=richness)


def _cost(fit: Fit) -> float:
    return fit.evidence + _PRICE * fit.direction_df + _SPREAD_PRICE * (len(fit.model.parts) - 1)


def _judged(search: Search, stage: Stage, fit: Fit) -> Stage:
    """The fit as the next stage, with its gain over `stage` and the price of its direction."""
    old = stage.fit
    change = fit.eta.copy()
    change[: len(old.eta)] -= old.eta
    gain = (old.evidence - fit.evidence) / max(_inflation(search.variance, fit, change), 1.0)
    freedom = max(fit.direction_df - old.direction_df, 0.0)
    # Directions trade freedom as they turn. A new one has at least the old ones' average.
    freedom = max(freedom, (fit.direction_df / fit.model.d) * (fit.model.d < fit.problem.p))
    price = _PRICE * freedom + np.log(fit.problem.n)
    price += _SPREAD_PRICE * (len(fit.model.parts) - len(old.model.parts))
    return Stage(fit, stage.scale, gain, price, stage.richness)


def _inflation(variance: Variance, fit: Fit, change: np.ndarray) -> float:
    """The sandwich's variance over the model's, of the score along a change in eta."""
    scores, information = fit.working
    weights = fit.problem.weights
    if fit.problem.likelihood.coupled:
        change = change - (information * change).sum(axis=0)
    expected = float((information * change * change).sum(axis=0) @ weights)
    if expected <= 0:
        return 1.0
    return float(variance.meat((weights * (scores * change).sum(axis=0))[:, None])[0, 0]) / expected


def _with_dispersion(search: Search, stage: Stage) -> Stage:
    """Weights that are divided by the design effect, or by the overdispersion of counts."""
    fit, variance = stage.fit, search.variance
    problem = replace(fit.problem, weights=search.problem.weights)
    counted = not search.scales and problem.likelihood.classes is None
    if not (counted or variance.dependent or variance.sampling_weights is not None):
        return stage
    scores, information = fit.working
    whitened = problem.Z[:20] / np.sqrt(problem.variances[:20, None])
    outputs = range(len(fit.model.parts[0].coefficients))
    seen = sum(variance.meat((whitened * scores[k] * problem.weights).T).trace() for k in outputs)
    expected = information[outputs] * (1 - information[outputs] * problem.likelihood.coupled)
    effect = seen / ((whitened**2).sum(axis=0) * expected.sum(axis=0) @ problem.weights)
    effect *= problem.n / max(problem.n - fit.df, problem.n / 4)
    effect = max(effect, 1e-6 if counted else 1.0)
    return stage._replace(
        fit=replace(fit, problem=replace(problem, weights=problem.weights / effect))
    )


def _with_noise(search: Search, stage: Stage) -> Stage:
    """The scale, tails and spread of least cost, over the directions as they stand."""
    fit, options = stage.fit, []
    share = fit.problem.n / search.problem.n
    for scale in search.scales:
        problem, eta = fit.problem, fit.eta
        if scale is not stage.scale:
            z, eta = scale(search.y), eta.copy()
            eta[0] = scale(stage.scale.inverse(eta[0]))
            eta[1:] = 0.0
            likelihood = LocationScale(z).rescaled(eta[:1], problem.weights, fit.df)
            problem = replace(problem, likelihood=likelihood)
        flat = _with_tails(search, _refitted(stage, problem, eta, spread=False))
        options.append((_cost(flat) + share * scale.price, scale, flat))
    best = min(cost for cost, _, _ in options)
    if search.ample and fit.model.d:
        for cost, scale, flat in list(options):
            statistic, df = spread_statistic(flat)
            wanted = statistic > chdtri(df, 0.02) and cost - 2 * statistic < best
            if wanted or (scale is stage.scale and len(fit.model.parts) > 1):
                own = scale is stage.scale and len(fit.model.parts) > 1
                varied = reshaped(fit if own else flat, spread=True, richness=stage.richness)
                varied = _with_tails(search, converge(varied, 3, 1.0, move=False))
                options.append((_cost(varied) + share * scale.price, scale, varied))
    _, scale, fit = min(options, key=lambda option: option[0])
    return stage._replace(fit=fit, scale=scale)


def _refitted(stage: Stage, problem: Problem, eta: np.ndarray, spread: bool) -> Fit:
    if len(eta) > 1:
        likelihood = problem.likelihood.rescaled(eta[:1], problem.weights, stage.fit.df)
        problem = replace(problem, likelihood=likelihood)
    return reshaped(stage.fit, problem, eta, spread=spread, richness=stage.richness)


def _with_tails(search: Search, fit: Fit) -> Fit:
    problem, likelihood = fit.problem, fit.problem.likelihood
    assert isinstance(likelihood, LocationScale)
    noise = (likelihood.y - fit.eta[0]) ** 2 @ problem.weights / problem.n
    floor = (_FLOOR + _TIE_FLOOR * search.tied_share) * noise + _LEAST_NOISE
    df = fit.df if len(fit.eta) == 1 else 0.0
    options = []
    for tails in TAILS if search.ample else TAILS[:1]:
        shaped = replace(likelihood, tails=tails, floor=floor).rescaled(
            fit.eta, problem.weights, df
        )
        options.append(replace(fit, problem=replace(problem, likelihood=shaped)))
    # Normal noise is kept unless heavier tails gain what a test at 5% would ask.
    return min(options, key=lambda one: one.loss + 3 * (one is not options[0]))
