"""The link: the response's mean over the scores, with its band, and limits for a new response.

The directions were fitted to the same rows, and so look better on them than they will on new ones.
The link is therefore fitted to the scores that each row would have, had it been left out. That
shrinks it as far as the directions are in doubt.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from ..data.moments import project
from ..engine.families import BINOMIAL, GAUSSIAN, Family, Outcome
from ..engine.prediction import Noise, noise_of
from ..threads import blocks
from .components import Components
from .fitting import Fitted
from .likelihoods import Generalised, LocationScale, Multinomial
from .model import IndexModel, IndexProblem
from .newton import STEPS, converge
from .passes import AllRows, finish
from .shapes import reshaped
from .uncertainty import LeftOut, Uncertainty, leave_one_out

_LEAST_NOISE = 1e-10  # Of the response's variance, so that an exact fit has finite weights.


@dataclass(frozen=True, eq=False)
class Link:
    """Scores are (n, d) here, on the fit's own `axes`."""

    fitted: Fitted
    rows: AllRows  # whose predictors are the scores
    model: IndexModel

    def eta(self, scores: np.ndarray) -> np.ndarray:
        """(k, n) the linear predictors, without any offset. A Gaussian one has the data's units."""
        eta, likelihood = self._in_units(self._extended(self.model, scores)), self.rows.likelihood
        shares = self.fitted.prepared.class_shares
        if shares is None:
            return eta
        # No sample of n rows can show that a class has no chance: Laplace's rule of succession.
        chances = softmax(eta if likelihood.coupled else np.vstack([0 * eta, eta]), axis=0)
        logs = np.log(self.fitted.variance.size * chances + shares[:, None])
        return logs if likelihood.coupled else logs[1:] - logs[0]

    def mean(self, scores: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
        """(k, n) the response's mean, or each class's probability."""
        eta, likelihood = self.eta(scores) + offset, self.rows.likelihood
        return (
            likelihood.chances(eta)
            if isinstance(likelihood, Multinomial)
            else self.family.mean(eta)
        )

    @property
    def family(self) -> Family:
        """The family on whose link scale `errors` lie."""
        likelihood = self.rows.likelihood
        if isinstance(likelihood, Generalised):
            return likelihood.outcome.family
        return BINOMIAL if isinstance(likelihood, Multinomial) else GAUSSIAN

    def errors(self, scores: np.ndarray) -> np.ndarray:
        """(k, n, m) for each linear predictor at each row, a root of its sampling variance.

        For classes, these are of each class's log odds against all the others.
        """
        part = self.model.parts[0]
        columns = part.surface.at(np.ascontiguousarray(scores.T)).columns
        errors = columns.T @ self._root.reshape(*part.coefficients.shape, -1)
        likelihood = self.rows.likelihood
        if isinstance(likelihood, Multinomial):
            chances = likelihood.chances(part.coefficients @ columns)[:, :, None]
            errors = (errors - (chances * errors).sum(axis=0)) / np.maximum(1 - chances, 1e-12)
        return errors * self._unit

    def std_error(self, scores: np.ndarray) -> np.ndarray:
        """(k, n) the norms of `errors`."""
        parts = blocks(slice(0, max(len(scores), 1)), len(self._root))
        return np.hstack([np.linalg.norm(self.errors(scores[at]), axis=2) for at in parts])

    def limits(self, scores: np.ndarray, offset: np.ndarray | float, level: float) -> np.ndarray:
        """(2, n) the central interval for a new response.

        A Gaussian one is found on the scale on which the directions were fitted, and mapped back.
        """
        scale = self.fitted.stage.scale
        if scale is None:
            eta, errors = self.eta(scores)[0] + offset, self.std_error(scores)[0]
            return np.array(self._noise.limits(eta, errors, [], level))
        eta = self._extended(self.fitted.model, scores)
        limits = self._noise.limits(eta[0], np.zeros(len(scores)), list(eta[1:]), level)
        return scale.inverse(np.array(limits)) + offset

    def _extended(self, model: IndexModel, scores: np.ndarray) -> np.ndarray:
        """(k, n) a model's linear predictors, which beyond the data change with caution.

        A spline's slope at its very end rests on a row or two. So it is followed only as far as the
        mean slope over all rows agrees, and for no more than the data's own range.
        """
        low, high = self._ends
        inside = scores.clip(low, high)
        eta, outside = _eta(model, inside), (scores != inside).any(axis=1)
        if not outside.any():
            return eta
        fit = self.fitted.searched_fit
        root = np.sqrt(fit.problem.weights)[:, None]
        design = np.column_stack([root, fit.scores.T * root])
        slopes = np.linalg.lstsq(design, _eta(model, fit.scores.T).T * root)[0][1:]
        beyond = (scores - inside)[outside].clip(low - high, high - low)
        by_spline = _eta(model, inside[outside] + beyond) - eta[:, outside]
        eta[:, outside] += np.median([0 * by_spline, by_spline, (beyond @ slopes).T], axis=0)
        return eta

    @cached_property
    def _ends(self) -> np.ndarray:
        """(2, d) the least and the greatest scores."""
        scores = np.vstack([self.rows.X, self.fitted.searched_fit.scores.T])
        return np.array([scores.min(axis=0), scores.max(axis=0)])

    @property
    def _unit(self) -> float:
        return float(np.diff(self._in_units(np.arange(2.0)))[0])

    def _in_units(self, eta: np.ndarray) -> np.ndarray:
        scales = self.fitted.prepared.search.response.scales
        return scales[0].inverse(eta) if scales else eta

    @cached_property
    def _root(self) -> np.ndarray:
        covariance = Uncertainty(self.rows, self.model, self.fitted.variance, move=False).robust
        values, axes = np.linalg.eigh(covariance)
        return axes * np.sqrt(values.clip(0))

    @cached_property
    def _noise(self) -> Noise:
        fit, eta = self.fitted.stage.fit, _left_out(self.fitted).eta
        prepared = self.fitted.prepared
        likelihood, weights = fit.problem.likelihood, prepared.search.problem.weights
        if isinstance(likelihood, Generalised):
            outcome = likelihood.outcome
            eta = eta if outcome.offset is None else eta + outcome.offset
        else:
            assert isinstance(likelihood, LocationScale)
            # A left-out fit moves against the row's own residual, and so would foretell its size.
            exact = self.fitted.honest_scores is not None or prepared.searched is not None
            own = eta if exact else fit.eta
            outcome, eta = Outcome(GAUSSIAN, likelihood.y - eta[0] + own[0]), own
        return noise_of(outcome, eta[0], np.zeros(len(weights)), weights, list(eta[1:]))


def fit_link(fitted: Fitted) -> Link:
    prepared, d = fitted.prepared, fitted.d
    old, scale, search = fitted.searched_fit, fitted.stage.scale, prepared.search
    left_out = _left_out(fitted) if d else LeftOut(old.scores, old.eta)
    scores, eta = left_out.scores, old.eta if fitted.honest_scores is None else left_out.eta
    likelihood, whole = old.problem.likelihood, fitted.rows.likelihood
    if scale is not None:  # The mean is that of the response itself, by least squares.
        raw = search.response.scales[0]
        eta = raw(scale.inverse(eta[0]))[None]
        likelihood = LocationScale(raw(search.response.y), floor=_LEAST_NOISE)
        likelihood = likelihood.rescaled(eta, old.problem.weights, 1.0)
    problem = IndexProblem(scores, np.ones(d), old.problem.weights, likelihood)
    over_scores = replace(old.model, directions=np.eye(d), loading_variances=np.ones(d))
    start = replace(old, model=over_scores, direction_df=0.0)
    fit = reshaped(start, problem, eta, spread=False, richness=fitted.stage.richness)
    fit = converge(fit, STEPS, move=False)

    components = Components(np.zeros(d), np.ones(d), np.eye(d), np.ones(d), np.eye(d))
    if prepared.searched is None:
        rows = AllRows(scores.T, components, problem.weights, fit.problem.likelihood)
        return Link(fitted, rows, fit.model)
    if scale is not None:
        whole = replace(fit.problem.likelihood, y=search.response.scales[0](prepared.y))  # type: ignore[type-var]
    every = project(prepared.rows.X, prepared.rows.components.centre, fitted.axes)
    rows = AllRows(every, components, fitted.rows.weights, whole)
    return Link(fitted, rows, finish(rows, fit.model, 1 if whole.stable else STEPS, move=False))


def _left_out(fitted: Fitted) -> LeftOut:
    """At the search's rows. Among many more rows, leaving one out changes nothing."""
    fit = fitted.searched_fit
    if (scores := fitted.honest_scores) is not None:
        return LeftOut(scores, _eta(fitted.model, scores.T))
    if fitted.prepared.searched is None:
        return leave_one_out(fit, fitted.variance.repeats)
    return LeftOut(fit.scores, fit.eta)


def _eta(model: IndexModel, scores: np.ndarray) -> np.ndarray:
    parts = blocks(slice(0, max(len(scores), 1)), 24)
    return np.hstack([model.eta(model.at(np.ascontiguousarray(scores[at].T))) for at in parts])
