"""Directions one at a time, for as long as each pays its price."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..engine.terms.surface import plane
from ..engine.variances import Variance
from .dispersion import gain_inflation, with_dispersion
from .folding import unfolding
from .model import IndexModel, IndexProblem, SurfaceFit
from .newton import STEPS, TOLERANCE, IndexFit, converge, evaluate, step
from .noise import SPREAD_PRICE, Scaled, SearchResponse, choose_noise, constant_noises
from .scales import Transformation
from .scoring import Scoring
from .shapes import is_short_of_knots, reshaped, with_directions, without_weakest
from .starts import best_start

# A direction in doubt is judged again after so many steps, and at most so many times.
_FEW_STEPS, _ATTEMPTS = 3, 5
# A step that promises less than the first is small beside any direction's price. The second is for
# fits whose comparison is close.
_ROUGH, _FINE = 1.0, 0.25
_DECISIVE = 2.0  # A direction that gains this many prices needs no closer look.
_SAME_OPTIMUM = 0.95  # Directions whose scores correlate more lead to the same fit.
# A direction costs log n, and this for each of its free loadings. By chance alone, the most curved
# of q directions gains about 2q (Wigner's law for the residuals' Hessian), and a little more with
# its interactions. A first direction's link takes up cubics too, whose best gains nearly 3q.
_PRICE, _FIRST_PRICE = 2.25, 3.0
# With this many rows for each loading, the earlier directions have fitted so much of the noise that
# a later one's chance gain doubles, and so does its price.
_CROWDED = 3.0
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
            last = _restarted(search, stages[-1])
            lost = stages[-1].fit.evidence - last.fit.evidence
            return [*stages[:-1], last, stage._replace(gain=stage.gain - max(lost, 0.0))]
        stages.append(settle(search, stage))
    return [*stages[:-1], _restarted(search, stages[-1])]


def grow(search: DirectionSearch, stage: Stage, fixed: bool) -> Stage | None:
    """The fit with one more direction, which is refined for as long as its gain is in doubt."""
    # A link often needs its many knots only for want of this direction.
    fit, richness = stage.fit, max(stage.richness / _GROWTH, 1.0)
    start = best_start(fit, search.kernel, search.columns, search.ridge, search.response.ample)
    if start is None:
        return None
    first = reshaped(fit, new=start.direction, spread=start.spread or None, richness=richness)
    judged = _judged(search, stage, step(first), richness)
    if not fixed and max(start.statistic, 2 * judged.gain) < judged.price:
        return judged
    # Most further directions are clearly real or clearly not, and need no more steps to tell.
    for attempt in range(_ATTEMPTS):
        best = judged.fit
        hopeless = judged.gain + 3 * best.promise < judged.price / 2
        settled = attempt and best.promise < _FINE
        if fixed or hopeless or settled or judged.gain > _DECISIVE * judged.price:
            break
        best = reshaped(best, richness=richness) if attempt == 1 else best
        steps = _FEW_STEPS if attempt else 1
        judged = _judged(search, stage, converge(best, steps, _FINE), richness)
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
            stage = stage._replace(fit=converge(stage.fit, STEPS, _ROUGH, move=d > 0))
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
    return stage._replace(fit=converge(stage.fit, 3 * STEPS, move=stage.fit.model.d > 0))


def _unfolded(search: DirectionSearch, stage: Stage) -> Stage | None:
    """The fit with the direction that a discrete predictor hides, if there is one.

    The smaller fit was two directions already, so this one has no price.
    """
    if (new := unfolding(stage.fit, search.columns)) is None:
        return None
    fit = step(reshaped(stage.fit, new=new))
    fit = converge(reshaped(fit), STEPS, _ROUGH)
    return _judged(search, stage, fit, 1.0)._replace(price=np.nan)


def _shrunk(search: DirectionSearch, stage: Stage, grown: Stage) -> Stage | None:
    """A better fit than `stage`'s with as many directions, if the `grown` one shows the way.

    A fit that is caught at a local optimum gains from one more direction, and then hardly uses the
    one that it had.
    """
    fit, old = grown.fit, stage.fit
    if not old.model.d or grown.gain <= grown.price:
        return None
    fewer = without_weakest(fit)
    if _overlap(fewer.model.directions, old) > _SAME_OPTIMUM:
        return None
    fewer = reshaped(fewer, eta=fit.eta, richness=stage.richness)
    fewer = converge(fewer, STEPS, _ROUGH)
    return stage._replace(fit=fewer) if _is_better(search, fewer, old) else None


def _restarted(search: DirectionSearch, stage: Stage) -> Stage:
    """The stage, fitted again from the kernel estimate's directions if that ends better.

    Directions that are added one at a time can lay the groups of a discrete predictor side by side,
    and no small step then leads to the fit in which the groups share one link.
    """
    old, start = stage.fit, search.kernel[: stage.fit.model.d]
    if old.model.d < 2 or _overlap(start, old) > _SAME_OPTIMUM:
        return stage
    fit = converge(reshaped(with_directions(old, start)), _FEW_STEPS, _ROUGH)
    if _overlap(fit.model.directions, old) > _SAME_OPTIMUM:
        return stage
    fit = converge(reshaped(fit, richness=stage.richness), STEPS, _FINE)
    if not _is_better(search, fit, old):
        return stage
    return stage._replace(fit=fit, gain=stage.gain + max(old.evidence - fit.evidence, 0.0))


def _is_better(search: DirectionSearch, fit: IndexFit, old: IndexFit) -> bool:
    return _cost(fit) < _cost(old) - _ROUGH and unfolding(fit, search.columns) is None


def _overlap(directions: np.ndarray, fit: IndexFit) -> float:
    """The least canonical correlation between the scores of some directions and the fit's."""
    root = np.sqrt(fit.problem.variances)
    first, second = (np.linalg.qr((one * root).T)[0] for one in (directions, fit.model.directions))
    return float(np.linalg.svd(first.T @ second, compute_uv=False)[-1])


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
    price = (_PRICE * crowding if old.model.d else _FIRST_PRICE) * freedom + np.log(fit.problem.n)
    price += SPREAD_PRICE * (len(fit.model.parts) - len(old.model.parts))
    return Stage(fit, stage.scale, gain, price, richness)
