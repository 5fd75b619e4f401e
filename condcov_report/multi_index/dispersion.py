"""How far the likelihood overstates the evidence, under dependent rows or overdispersed counts."""

from dataclasses import replace

import numpy as np

from ..engine.variances import Variance
from .newton import IndexFit

_LEADING = 20  # The components over which the design effect is averaged. More only cost time.


def with_dispersion(fit: IndexFit, variance: Variance, counted: bool) -> IndexFit:
    """The fit with weights that are divided by the design effect.

    If the response is `counted`, that includes its overdispersion, and may be below 1.
    """
    if variance.simple and not counted:
        return fit
    weights = np.ones(variance.n) if variance.weights is None else variance.weights
    problem, (scores, information) = replace(fit.problem, weights=weights), fit.working
    whitened = problem.Z[:_LEADING] / np.sqrt(problem.variances[:_LEADING, None])
    outputs = range(len(fit.model.parts[0].coefficients))
    seen = sum(variance.meat((whitened * scores[k] * weights).T).trace() for k in outputs)
    expected = information[outputs] * (1 - information[outputs] * problem.likelihood.coupled)
    effect = seen / ((whitened**2).sum(axis=0) * expected.sum(axis=0) @ weights)
    effect *= problem.n / max(problem.n - fit.df, problem.n / 4)
    effect = max(effect, 1e-6 if counted else 1.0)
    return replace(fit, problem=replace(problem, weights=weights / effect))


def gain_inflation(variance: Variance, old: IndexFit, new: IndexFit) -> float:
    """The factor, from 1 up, by which the likelihood overstates the new fit's gain over the old.

    It is the variance of the score along the change, over the model's. The sandwich gives that from
    the new residuals. But a fit that has learnt each cluster's level leaves nothing of the clusters
    in them, so the old residuals' design effect is a second estimate, and the larger one counts.
    """
    (scores, information), weights = new.working, new.problem.weights
    change = new.eta.copy()
    change[: len(old.eta)] -= old.eta
    if new.problem.likelihood.coupled:
        change -= (information * change).sum(axis=0)
    expected = (information * change * change) @ weights
    if expected.sum() <= 0:
        return 1.0
    found = [variance.meat((weights * (scores * change).sum(axis=0))[:, None])[0, 0]]
    if variance.dependent:
        residuals = old.working.scores / np.sqrt(old.working.information + 1e-300)
        columns = change * np.sqrt(information)
        effects = np.array([*map(variance.design_effect, residuals, columns, strict=False)])
        dispersion = (scores**2 / (information + 1e-300)) @ weights / variance.size
        found.append(effects @ (dispersion * expected)[: len(effects)])
    return float(max(*found, expected.sum()) / expected.sum())
