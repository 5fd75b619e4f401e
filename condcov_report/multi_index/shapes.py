"""New surfaces for a fit: their knots, and the metric in which they are smooth."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ..engine.terms.surface import plane, surface_over
from .likelihoods import LocationScale
from .model import IndexModel, IndexProblem, SurfaceFit
from .newton import IndexFit, fit_surfaces

# Knots for one, two and three or more directions. The penalty, not their number, sets the
# smoothness, and a link that uses most of them gets more.
_KNOTS = (14, 32, 48)
_SPREAD_SHARE = 1 / 3  # Of those knots. Squared residuals are too noisy to show fine detail.
_MOST_COEFFICIENTS = 320  # Of all the classes' surfaces together, whose cube each step costs.
_FULL = 0.75  # The share of its columns beyond which a surface is short of knots.
FIRST_VARIANCE = 0.1  # Of a new curved part, large enough that its own estimate can take over.
# An axis is scaled by this power of the variance of the slope along it, down to the least scale.
# For a parabola that would make the curvature the same along every axis.
_POWER, _LEAST_SCALE = 0.25, 0.3


def knot_count(d: int, outputs: int, spread: bool, richness: float = 1.0) -> int:
    richness *= _SPREAD_SHARE if spread else 1.0
    wanted = _KNOTS[min(d, len(_KNOTS)) - 1] * richness + 2 * max(d - len(_KNOTS), 0)
    return int(max(min(wanted, _MOST_COEFFICIENTS // outputs), 2 * d + 4))


def reshaped(
    fit: IndexFit,
    problem: IndexProblem | None = None,
    eta: np.ndarray | None = None,
    new: np.ndarray | None = None,
    spread: bool | None = None,
    richness: float = 1.0,
) -> IndexFit:
    """The fit on new surfaces, after one step from `eta`, by default its own linear predictors.

    Its directions get uncorrelated scores of variance 1, and the `new` one joins them. `spread`
    adds or drops the surface of the log spread.
    """
    problem, old = problem or fit.problem, fit.model
    eta = fit.eta if eta is None else eta
    values, axes = np.linalg.eigh((old.directions * problem.variances) @ old.directions.T)
    root = (axes * np.sqrt(values)) @ axes.T
    directions, loading_variances = np.linalg.solve(root, old.directions), old.loading_variances
    metrics = [_metric(fit, k, root) for k in range(len(old.parts))]
    priors = [(part.plane_variance, part.curve_variance) for part in old.parts]
    if isinstance(problem.likelihood, LocationScale) and spread is not None:
        eta = np.vstack([eta, np.zeros_like(eta)])[: 1 + spread]
        metrics = [*metrics, np.eye(old.d)][: 1 + spread]
        priors = [*priors, (FIRST_VARIANCE, FIRST_VARIANCE)][: 1 + spread]
    if new is not None:
        directions = np.vstack([directions, new])
        loading_variances = np.append(loading_variances, new @ new / max(problem.p - old.d, 1))
        metrics = [block_diag(metric, 1.0) for metric in metrics]
        # A flat surface's prior would keep it flat along the new direction too.
        priors = [(flat, max(curved, FIRST_VARIANCE)) for flat, curved in priors]
    scores, parts = directions @ problem.Z, []
    for k, (metric, prior) in enumerate(zip(metrics, priors, strict=True)):
        outputs = len(old.parts[0].coefficients)
        count = knot_count(len(directions), outputs, k > 0, richness)
        surface = surface_over(scores, problem.weights, metric, count)
        parts.append(SurfaceFit(surface, np.zeros((outputs, surface.width)), *prior))
    model = IndexModel(directions, tuple(parts), loading_variances, old.ceiling)
    return fit_surfaces(problem, model, eta, fit.direction_df)


def with_directions(fit: IndexFit, directions: np.ndarray) -> IndexFit:
    """A fit to reshape, which keeps only the linear predictors and the priors of its surfaces."""
    model, d = fit.model, len(directions)
    parts = tuple(part._replace(surface=plane(d)) for part in model.parts)
    variances = np.minimum((directions**2).mean(axis=1), model.ceiling)
    moved = IndexModel(directions, parts, variances, model.ceiling)
    return replace(fit, model=moved, direction_df=fit.direction_df * d / model.d)


def without_weakest(fit: IndexFit) -> IndexFit:
    """A fit to reshape, less the direction along which it changes least."""
    model = fit.model
    root = np.linalg.cholesky((model.directions * fit.problem.variances) @ model.directions.T)
    moments = sum(gradient_moments(fit, k, centred=False) for k in range(len(model.parts)))
    axes = np.linalg.eigh(root.T @ moments @ root)[1]
    return with_directions(fit, axes.T[:0:-1] @ np.linalg.solve(root, model.directions))


def is_short_of_knots(fit: IndexFit) -> bool:
    link = fit.model.parts[0]
    curved = fit.df - fit.direction_df - len(fit.eta) * (1 + fit.model.d)
    available = sum(len(part.coefficients) * part.surface.rank for part in fit.model.parts)
    return link.surface.rank > 0 and curved > _FULL * available


def gradient_moments(fit: IndexFit, part: int, centred: bool) -> np.ndarray:
    """(d, d) the sum of a surface's gradient's outer products, weighted by information."""
    surface, coefficients = fit.model.parts[part][:2]
    gradients = surface.gradient(fit.rows[part], coefficients)
    weights = fit.problem.weights * fit.working.information[part : part + len(coefficients)]
    if centred:
        gradients -= (gradients @ weights[:, :, None]) / weights.sum(axis=1)[:, None, None]
    return ((gradients * weights[:, None]) @ gradients.mT).sum(axis=0)


def _metric(fit: IndexFit, part: int, root: np.ndarray) -> np.ndarray:
    """Coordinates that are shrunk along the axes in which the surface is nearly straight."""
    d = fit.model.d
    if d < 2 or not fit.model.parts[part].surface.rank:
        return np.eye(d)
    values, axes = np.linalg.eigh(root @ gradient_moments(fit, part, centred=True) @ root)
    ratios = np.maximum(values, 0) / max(values[-1], 1e-300)
    return (axes * np.maximum(ratios**_POWER, _LEAST_SCALE)).T
