"""Directions one at a time, for as long as each pays its price."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..engine.terms.surface import plane
from ..engine.variances import Variance
from .dispersion import gain_inflation, with_dispersion
from .folding import unfolding
from .model import IndexModel, IndexProblem, SurfaceFit
from .newton import TOLERANCE, IndexFit, converge, evaluate, step
from .noise import SPREAD_PRICE, Scaled, SearchResponse, choose_noise, constant_noises
from .scales import Transformation
from .scoring import Scoring
from .shapes import is_short_of_knots, reshaped, without_weakest
from .starts import Start, propose

# Gauss–Newton steps: the most for one choice of the surfaces, and those between two checks.
_STEPS, _FEW_STEPS, _ATTEMPTS = 8, 3, 5
_ROUGH = 1.0  # A step that promises less is small beside any direction's price.
_DECISIVE = 2.0  # A direction that gains this many prices needs no closer look.
_SAME = 0.9  # Two directions whose scores correlate more lead to the same optimum.
_TRIFLE = 0.1  # A share of the squared slopes at which a direction may be needless.
_MOST_FREEDOM = 0.6  # Of the rows. A fit that uses more is on its way to matching each exactly.
_TRIES = 2  # The starts that are given a step each.
# A direction costs log n, and this for each of its free loadings. By chance alone, the most curved
# of q directions gains about 2q (Wigner's law for the residuals' Hessian), and a little more with
# its interactions. A first direction's link takes up cubics too, whose best gains nearly 3q.
_PRICE, _FIRST_PRICE = 2.25, 3.0
_CROWDED = 3.0  # With this many rows for each loading, chance gains double, and so does the price.
_GROWTH, _MOST_RICHNESS = 1.5, 3.0  # Of the number of knots: at a time, and in all.


class Stage(NamedTuple):
    """The best fit with some number of directions, and its case against one with fewer."""

    fit: IndexFit
    scale: Transformation | None
    gain: float = np.nan
    price: float = np.nan
    richness: float = 1.0
    scoring: Scoring | None = None  # what gave the directions, if they were not refined


@dataclass(frozen=True, eq=False)
class DirectionSearch:
    """The rows, and what the search may try on them.

    Attributes
    ----------
    kernel, columns : directions to start from, in rows: the kernel estimate's, and single columns.
    ridge : what damps the components of little variance in a start.
    ceiling : the most that the prior variance of the loadings may be.
    """

    problem: IndexProblem
    variance: Variance
    response: SearchResponse
    kernel: np.ndarray
    columns: np.ndarray
    ridge: float
    ceiling: float = np.inf


def add_directions(search: DirectionSearch, most: int, fixed: bool) -> list[Stage]:
    """The stages from no direction on. The last has not paid its price, unless it has `most`.

    With `fixed`, every stage up to `most` is kept. They are converged only as far as the choice
    among them needs: `polish` the one that is chosen.
    """
    problem = search.problem
    start = problem.likelihood.start(problem.weights)[:, None]
    parts = (SurfaceFit(plane(0), start, 1.0, 1.0),)
    null = evaluate(
        problem, IndexModel(np.empty((0, problem.p)), parts, np.empty(0), search.ceiling)
    )
    stages = [settle(search, Stage(null.rescaled(), next(iter(search.response.scales), None)))]
    while stages[-1].fit.model.d < most:
        if (stage := _unfolded(search, stages[-1])) is not None:
            stages.append(settle(search, stage))
            continue
        stage = grow(search, stages[-1], fixed)
        if stage is None:
            break
        if (better := _shrunk(search, stages[-1], stage)) is not None:
            stages[-1] = better
            stage = _judged(search, better, stage.fit, stage.richness)
        if not fixed and stage.price < stage.gain < _DECISIVE * stage.price:
            # The gain must not be merely what the smaller model had yet to converge.
            stages[-1] = polish(stages[-1])
            stage = _judged(search, stages[-1], stage.fit, stage.richness)
        if not fixed and stage.gain <= stage.price:
            return [*stages, stage]
        stages.append(settle(search, stage))
    return stages


def grow(search: DirectionSearch, stage: Stage, fixed: bool) -> Stage | None:
    """The best fit with one more direction: a few starts are screened, and one is refined."""
    # A link often needs its many knots only for want of this direction.
    fit, richness, tried = stage.fit, max(stage.richness / _GROWTH, 1.0), []
    starts = propose(fit, search.kernel, search.columns, search.ridge, search.response.ample)
    for start in _distinct(starts, fit.problem.variances):
        first = reshaped(fit, new=start.direction, spread=start.spread or None, richness=richness)
        tried.append(step(first))
        judged = _judged(search, stage, min(tried, key=_cost), richness)
        if not fixed and max(start.statistic, 2 * judged.gain) < judged.price:
            return judged  # Neither this start nor any weaker one comes near the price.
    if not tried:
        return None
    # Most further directions are clearly real or clearly not, and need no more steps to tell.
    for attempt in range(_ATTEMPTS):
        best = judged.fit
        hopeless = judged.gain + 3 * best.promise < judged.price / 2
        settled = attempt and best.promise < _ROUGH / 4
        if fixed or hopeless or settled or judged.gain > _DECISIVE * judged.price:
            break
        best = reshaped(best, richness=richness) if attempt == 1 else best
        steps = _FEW_STEPS if attempt else 1
        judged = _judged(search, stage, converge(best, steps, _ROUGH / 4), richness)
    return judged


def settle(search: DirectionSearch, stage: Stage) -> Stage:
    """Choose the response's scale, the noise's tails and spread, and the surfaces' size."""
    d = stage.fit.model.d
    if stage.fit.promise > _ROUGH:
        stage = stage._replace(fit=converge(stage.fit, _FEW_STEPS, _ROUGH, move=d > 0))
    counted = not search.response.scales and search.problem.likelihood.classes is None
    stage = stage._replace(fit=with_dispersion(stage.fit, search.variance, counted))
    stage = stage._replace(richness=stage.richness * _growth(stage))
    while True:
        fit = reshaped(stage.fit, richness=stage.richness)
        stage = _with_noise(search, stage._replace(fit=fit))
        if _growth(stage) == 1:
            stage = stage._replace(fit=converge(stage.fit, _STEPS, _ROUGH, move=d > 0))
        if _growth(stage) == 1:
            return stage
        stage = stage._replace(richness=stage.richness * _growth(stage))


def _with_noise(search: DirectionSearch, stage: Stage) -> Stage:
    """The stage with the noise of most evidence, if the response is Gaussian."""
    if stage.scale is None:
        return stage
    flat = constant_noises(search.response, stage.fit, stage.scale)
    plain = stage._replace(fit=flat[0].fit, scale=flat[0].scale)
    # Knots come before the spread, which would otherwise pass a link's misfit off as noise.
    if _growth(plain) > 1 and len(stage.fit.model.parts) == 1:
        return plain
    fit, scale = choose_noise(search.response, flat, Scaled(stage.fit, stage.scale), stage.richness)
    return stage._replace(fit=fit, scale=scale)


def _growth(stage: Stage) -> float:
    """The factor by which the stage's knots should grow: 1 if it has enough, or the most."""
    return _GROWTH if stage.richness < _MOST_RICHNESS and is_short_of_knots(stage.fit) else 1.0


def polish(stage: Stage) -> Stage:
    """The stage, converged to well within its standard errors."""
    if stage.fit.promise < TOLERANCE:
        return stage
    return stage._replace(fit=converge(stage.fit, 3 * _STEPS, move=stage.fit.model.d > 0))


def _unfolded(search: DirectionSearch, stage: Stage) -> Stage | None:
    """The fit with the direction that a discrete predictor hides, if there is one.

    The smaller fit was two directions already, so this one has no price.
    """
    if (new := unfolding(stage.fit, search.columns)) is None:
        return None
    fit = step(reshaped(stage.fit, new=new))
    fit = converge(reshaped(fit), _STEPS, _ROUGH)
    return _judged(search, stage, fit, 1.0)._replace(price=np.nan)


def _shrunk(search: DirectionSearch, stage: Stage, grown: Stage) -> Stage | None:
    """A better fit than `stage`'s with as many directions, if the `grown` one shows the way.

    A fit that is caught at a local optimum gains from one more direction, and then hardly uses the
    one that it had.
    """
    fit, old, variances = grown.fit, stage.fit, stage.fit.problem.variances
    if not old.model.d or grown.gain <= grown.price:
        return None
    fewer, share = without_weakest(fit)
    overlap = np.linalg.svd(fewer.model.directions * variances @ old.model.directions.T)[1]
    if share > _TRIFLE or overlap.min() > 0.99:
        return None
    fewer = reshaped(fewer, eta=fit.eta, richness=stage.richness)
    fewer = converge(fewer, _STEPS, _ROUGH)
    better = _cost(fewer) < _cost(old) - _ROUGH and unfolding(fewer, search.columns) is None
    return stage._replace(fit=fewer) if better else None


def _distinct(starts: Sequence[Start], variances: np.ndarray) -> list[Start]:
    """The leading starts that differ, and are not far behind the first."""
    chosen: list[Start] = []
    for start in starts:
        if len(chosen) == _TRIES or start.statistic < starts[0].statistic / 2:
            break
        alike = [other for other in chosen if other.spread == start.spread]
        if all(abs(start.direction * variances @ other.direction) < _SAME for other in alike):
            chosen.append(start)
    return chosen


def _cost(fit: IndexFit) -> float:
    return fit.evidence + _PRICE * fit.direction_df + SPREAD_PRICE * (len(fit.model.parts) - 1)


def _judged(search: DirectionSearch, stage: Stage, fit: IndexFit, richness: float) -> Stage:
    """The fit as the next stage, with its gain over `stage` and the price of its direction."""
    old = stage.fit
    # With k times less information, the surfaces would keep about 1/√k of their complexity.
    overstated = gain_inflation(search.variance, old, fit)
    complexity = max(fit.evidence - fit.loss - (old.evidence - old.loss), 0.0)
    gain = (old.evidence - fit.evidence + complexity) / overstated - complexity / overstated**0.5
    freedom = max(fit.direction_df - old.direction_df, 0.0)
    # Directions trade freedom as they turn. A new one has at least the old ones' average.
    freedom = max(freedom, (fit.direction_df / fit.model.d) * (fit.model.d < fit.problem.p))
    crowding = 1 + (_CROWDED * fit.direction_df / search.variance.size) ** 2
    price = (_PRICE if old.model.d else _FIRST_PRICE) * freedom * crowding + np.log(fit.problem.n)
    price += SPREAD_PRICE * (len(fit.model.parts) - len(old.model.parts))
    if fit.df > _MOST_FREEDOM * search.variance.size:
        gain = min(gain, 0.0)
    return Stage(fit, stage.scale, gain, price, richness)
