"""Directions that are left as inverse regression gives them, with a link fitted over them.

Forward regression cannot refine directions that would let it fit every row exactly. That is so
with fewer than three rows for each component. It is also so for classes that are nearly separated,
where it would learn only from the few rows near a boundary.
"""

from dataclasses import replace

import numpy as np

from ..engine.irls import MAX_STEPS
from ..engine.terms.surface import surface_over
from .model import IndexModel, IndexProblem, SurfaceFit
from .newton import IndexFit, converge, evaluate, fit_surfaces
from .scoring import Scoring
from .search import Stage
from .shapes import FIRST_VARIANCE, knot_count

# Classes are nearly separated if the deviance is below this for each free loading, which is about
# one doubtful row for each.
_DEVIANCE_A_LOADING = 3.0


def unrefined_stages(scoring: Scoring, null: Stage, most: int) -> tuple[list[Stage], float]:
    """The stages up to `most`, judged on left-out scores, and the least AIC of their links."""
    problem = null.fit.problem
    stages, before, least = [null], null.fit.evidence, np.inf
    sizes = np.sqrt(scoring.left_out**2 @ problem.weights / problem.n)[:, None]
    agree = (scoring.left_out * scoring.targets) @ problem.weights > 0
    for d in range(1, min(most, int((sizes > 1e-12).sum())) + 1):
        scaled = scoring.leading(d, 1 / sizes[:d])
        link = _link_over(replace(problem, Z=scaled.left_out, variances=np.ones(d)), null.fit)
        model = IndexModel(scaled.directions, link.model.parts, (scaled.directions**2).mean(axis=1))
        fit = evaluate(replace(problem, likelihood=link.problem.likelihood), model)
        freedom = d * (problem.variances / (problem.variances + scoring.ridge)).sum()
        fit = replace(fit, df=link.df + freedom, promise=0.0)
        # Left-out scores that run against their target predict it only by accident.
        gain = before - link.evidence if agree[d - 1] else min(before - link.evidence, 0.0)
        stages.append(Stage(fit, null.scale, gain, float(np.log(problem.n)), scoring=scaled))
        before, least = link.evidence, min(least, link.loss + 2 * link.df)
    return stages, least


def is_nearly_separated(fit: IndexFit) -> bool:
    classes = fit.problem.likelihood.classes
    return classes is not None and fit.loss < _DEVIANCE_A_LOADING * _free_loadings(fit)


def akaike(fit: IndexFit) -> float:
    """With every loading counted in full: near separation, their effective number is no guide."""
    return fit.loss + 2 * (_free_loadings(fit) + fit.df - fit.direction_df)


def _free_loadings(fit: IndexFit) -> int:
    return fit.model.d * (fit.problem.p - fit.model.d)


def _link_over(problem: IndexProblem, null: IndexFit) -> IndexFit:
    d, outputs = problem.p, len(null.eta)
    surface = surface_over(problem.Z, problem.weights, np.eye(d), knot_count(d, outputs, False))
    part = SurfaceFit(surface, np.zeros((outputs, surface.width)), 1.0, FIRST_VARIANCE)
    fit = fit_surfaces(problem, IndexModel(np.eye(d), (part,), np.ones(d)), null.eta)
    return converge(fit, MAX_STEPS, move=False)
