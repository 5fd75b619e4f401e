"""Where to look for one more direction.

The kernel estimate of Cov(E[X|Y]) proposes directions, and so do the current fit's residuals: by
their slope, their curvature, their interaction with the scores, and their size. A score statistic
ranks the proposals, so that only the best is refined.
"""

from typing import NamedTuple

import numpy as np

from ..covariance import estimates
from ..covariance.bandwidth import theory_bandwidth
from ..smoothing.kernels import get_kernel
from ..smoothing.scales import mid_ranks, sort_values
from ..smoothing.smoother import Smoother
from .likelihoods import LocationScale
from .model import IndexProblem
from .newton import IndexFit

_MOST_CURVED = 150  # Leading components in which curvature is sought: it costs their square.
# So that a few far rows do not decide, scores are drawn in to this many standard deviations, and
# the sizes of residuals are cut at this many times their mean.
_SCORE_BOUND, _SIZE_BOUND = 3.0, 4.0


class Start(NamedTuple):
    statistic: float
    direction: np.ndarray  # (p,) whose scores have variance 1, and are uncorrelated with the fit's
    spread: bool  # It was proposed by the size of the residuals.


def kernel_directions(
    Z: np.ndarray, y: np.ndarray, metric: np.ndarray, classes: bool
) -> np.ndarray:
    """(p, p) the directions of kernel inverse regression, the leading one first, one in a row.

    Z is (n, p) and centred. `metric` holds its variances, with any ridge added.
    """
    order, ordered = sort_values(y)
    if classes:
        smoother = Smoother(ordered, order, 0.25, get_kernel("uniform"), linear=False)
    else:
        width = theory_bandwidth(len(y), 2.0) * len(y) / 2
        smoother = Smoother(mid_ranks(ordered), order, width, get_kernel("epanechnikov"))
    whitened = Z / np.sqrt(metric)
    matrix = estimates.efficient(whitened, whitened.mean(axis=0), smoother).matrix
    return np.linalg.eigh(matrix)[1].T[::-1] / np.sqrt(metric)


def best_start(
    fit: IndexFit, kernel: np.ndarray, columns: np.ndarray, ridge: float, spread: bool
) -> Start | None:
    """The most promising start for one more direction, if any is left.

    `kernel` holds the kernel estimate's directions, and `columns` those of single predictors.
    `ridge` damps the components of little variance.
    """
    problem, known = fit.problem, fit.model.directions
    variances, weights = problem.variances, problem.weights
    outside = np.eye(problem.p) - (known * variances).T @ np.linalg.solve(
        (known * variances) @ known.T, known
    )
    whitener = outside / np.sqrt(variances + ridge)[:, None]
    rest = whitener @ problem.Z
    given = _of_scores(fit.scores, weights)

    def from_residuals(residuals: np.ndarray) -> np.ndarray:
        products = (residuals[:, None] * given * weights).reshape(-1, len(weights))
        slopes = np.linalg.svd(rest @ products.T, full_matrices=False)[0][:, :1].T
        leading = rest[:_MOST_CURVED]
        hessians = np.array([(leading * (row * weights)) @ leading.T for row in residuals])
        axis = np.linalg.eigh((hessians @ hessians).sum(axis=0))[1][:, -1]
        return np.vstack([slopes @ whitener, axis @ whitener[:_MOST_CURVED]])

    scores, information = fit.working
    likelihood = problem.likelihood
    level = slice(1) if isinstance(likelihood, LocationScale) else slice(None)
    targets = [(scores[level], information[level], False)]
    if spread and isinstance(likelihood, LocationScale):
        standardised = (likelihood.y - fit.eta[0]) * np.exp(-likelihood.log_spread(fit.eta))
        sizes = _centred_sizes(standardised, weights)
        targets.append(
            (sizes[None], np.full((1, len(sizes)), sizes**2 @ weights / problem.n), True)
        )

    starts = []
    for residuals, expected, of_spread in targets:
        tried = [from_residuals(residuals)]
        if not of_spread:
            tried.append(kernel[: len(known) + 1] @ outside)
        tried.append(_most_curved(columns @ outside, problem, residuals, expected))
        directions = np.vstack(tried)
        sizes = np.sqrt(directions**2 @ variances)
        directions = directions[sizes > 1e-7] / sizes[sizes > 1e-7, None]
        found = _statistics(directions @ problem.Z, given, residuals, expected, weights)
        starts += [Start(s, b, of_spread) for s, b in zip(found, directions, strict=True)]
    return max(starts, key=lambda start: start.statistic, default=None)


def spread_statistic(fit: IndexFit) -> tuple[float, int]:
    """The score statistic for a spread that moves with the scores, and its degrees of freedom."""
    likelihood, weights = fit.problem.likelihood, fit.problem.weights
    assert isinstance(likelihood, LocationScale)
    sizes = _centred_sizes(likelihood.y - fit.eta[0], weights)
    functions = _of_scores(fit.scores, weights)[1:]
    products = functions @ (sizes * weights)
    return float(products @ products / max(sizes**2 @ weights, 1e-300)), len(functions)


def _centred_sizes(residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sizes, shares = np.abs(residuals), weights / weights.sum()
    sizes = np.minimum(sizes / max(sizes @ shares, 1e-300), _SIZE_BOUND)
    return sizes - sizes @ shares


def _bounded(scores: np.ndarray) -> np.ndarray:
    return scores / np.sqrt(1 + scores * scores / _SCORE_BOUND**2)


def _of_scores(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A constant, and about orthonormal lines and parabolas in the bounded scores."""
    bounded = _bounded(scores)
    functions = np.vstack([np.ones(len(weights)), bounded, bounded * bounded])
    gram = (functions * weights) @ functions.T / weights.sum()
    return np.linalg.inv(np.linalg.cholesky(gram + 1e-6 * np.eye(len(gram)))) @ functions


def _most_curved(
    directions: np.ndarray, problem: IndexProblem, residuals: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """(1, p) the one of many directions along which the residuals bend most."""
    sizes = np.sqrt(directions**2 @ problem.variances)
    squares = _bounded((directions / np.maximum(sizes, 1e-7)[:, None]) @ problem.Z) ** 2
    squares -= (squares @ problem.weights / problem.n)[:, None]
    products = (squares @ (residuals * problem.weights).T) ** 2
    statistics = products.sum(axis=1) / (
        squares**2 @ (expected.sum(axis=0) * problem.weights) + 1e-9
    )
    return directions[[statistics.argmax()]]


def _statistics(
    scores: np.ndarray,
    given: np.ndarray,
    residuals: np.ndarray,
    expected: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """For each new score, the statistic of its cubic and its products with `given`."""
    bounded = _bounded(scores)[:, None]
    square, old = bounded * bounded, len(given)
    functions = np.empty((len(scores), 2 * old + 2, len(weights)))
    functions[:, :old] = given
    np.multiply(bounded, given, out=functions[:, old:-2])
    functions[:, -2:-1], functions[:, -1:] = square, square * bounded
    grams = (functions * (expected.mean(axis=0) * weights)) @ functions.mT
    grams += 1e-6 * grams[:, :1, :1] * np.eye(2 * old + 2)
    products = np.linalg.solve(np.linalg.cholesky(grams), functions @ (residuals * weights).T)
    return (products[:, old:] ** 2).sum(axis=(1, 2))
