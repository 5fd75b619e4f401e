"""A table made ready: all its rows, and the search on some of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data import ModelData
from ..engine.families import Outcome
from ..engine.variances import Variance
from ..engine.variances.rows import content_order
from .components import Components, principal_components
from .likelihoods import Generalised, Likelihood, LocationScale, Multinomial
from .model import IndexProblem
from .noise import SearchResponse
from .passes import AllRows
from .scales import Transformation, normal_scale, raw_scale
from .scoring import LEAST_SPARE_ROWS, Scoring, best_ridge, targets_of
from .search import DirectionSearch
from .starts import kernel_directions

# The search sees this many rows, or ten for each component. They show any direction that explains
# about 1% of what the others leave.
SEARCH_ROWS, _ROWS_A_COMPONENT = 5000, 10
# With fewer rows for each component, and fewer than 30 beside, residuals say little of the noise.
_AMPLE_ROWS = 6
# A wide table is cut to a third as many components as rows, if they hold this much of its variance.
_ROWS_A_LEADING, _NEARLY_ALL = 3, 0.99


class SparseScores(NamedTuple):
    """The scores of the sparse fit that chose the columns: (k, n) each."""

    fitted: np.ndarray
    held_out: np.ndarray  # from folds that chose their own columns


class Prepared(NamedTuple):
    rows: AllRows  # with the response on its own scale
    variance: Variance  # of all rows
    search: DirectionSearch
    searched: np.ndarray | None  # the search's rows, where they are not all of them
    y: np.ndarray  # of all rows, less any offset of a Gaussian response
    scoring: Scoring  # of the response itself, or of its classes, with the best ridge
    class_shares: np.ndarray | None  # of the rows, where the response is a class with no offset
    redundant: bool  # A few components hold nearly all the variance, as in a spectrum.
    whole: Components  # before a redundant table's minor components were dropped
    terms: list[np.ndarray]  # each term's columns
    selection: SparseScores | None = None

    @property
    def testable(self) -> bool:
        """Whether a linear model on every component leaves rows for the noise."""
        spare = self.variance.size - len(self.whole.variances)
        return not self.wide or (spare >= LEAST_SPARE_ROWS and self.searched is None)

    @property
    def wide(self) -> bool:
        """Whether some components were dropped, or there are fewer than two rows for each."""
        count = len(self.whole.variances)
        return 2 * count > self.variance.size or count > self.search.problem.p


def evenly_spaced(order: np.ndarray, weights: np.ndarray | None, count: int) -> np.ndarray:
    """`count` of the rows in `order`, at equal steps of their weight. A heavy row may repeat."""
    places = (np.arange(count) + 0.5) / count
    if weights is None:
        return order[(places * len(order)).astype(int)]
    below = weights[order].cumsum()
    return order[below.searchsorted(places * below[-1], "right")]


def prepare(data: ModelData, outcome: Outcome | None, variance: Variance) -> Prepared:
    """Without an `outcome`, the data's response holds classes that count from 0."""
    terms = list(data.terms.values())
    components = every = principal_components(data.X, variance.weights, terms)
    few = int(min(variance.size, data.p) / _ROWS_A_LEADING)
    redundant = bool(every.variances[:few].sum() > _NEARLY_ALL * every.variances.sum())
    if redundant:
        components = every.leading(int(variance.size / _ROWS_A_LEADING))
    weights = np.ones(data.n) if variance.weights is None else variance.weights
    y, likelihood = _likelihood(data, outcome)
    count = max(SEARCH_ROWS, _ROWS_A_COMPONENT * len(components.variances))
    rows, whole, searched = AllRows(data.X, components, weights, likelihood), variance, None
    if max(variance.size, data.n) > count:
        searched, log_chances = _subsample(data, y, likelihood.classes, variance.repeats, count)
        variance = replace(variance.take(searched), repeats=None)
        problem = rows.problem(searched)
        problem = replace(
            problem,
            weights=np.ones(len(searched)) if variance.weights is None else variance.weights,
            likelihood=problem.likelihood.oversampled(log_chances),
        )
    else:
        problem = rows.problem(slice(None))
    seen, scales = y if searched is None else y[searched], list[Transformation]()
    linear_scale = None
    if isinstance(likelihood, LocationScale):
        scales = [raw_scale(seen, problem.weights), normal_scale(seen, problem.weights)]
        problem = replace(problem, likelihood=LocationScale(scales[0](seen)))
        scoring, linear_scale = _on_best_scale(problem, variance, seen, scales)
    else:
        start = problem.likelihood.start(problem.weights)[:, None]
        response = problem.likelihood.working(start * np.ones(len(seen))).scores[0]
        targets = targets_of(problem, response, 1)
        scoring = Scoring(problem, variance, targets, best_ridge(problem, targets)[0]).optimal()
    ridge = min(scoring.ridge, problem.p / problem.n)
    Z, at = problem.Z.T, np.arange(len(seen))
    if variance.weights is not None:
        at = evenly_spaced(content_order(Z, seen), variance.weights, max(round(variance.size), 8))
    classes = likelihood.classes is not None
    kernel = kernel_directions(Z[at], seen[at], problem.variances + ridge, classes)
    ample = variance.effective_size >= _AMPLE_ROWS * problem.p + 30
    numbers = SearchResponse(seen, problem.weights, scales, ample, linear_scale)
    search = DirectionSearch(problem, variance, numbers, kernel, components.singles, ridge)
    shares = None
    if (codes := likelihood.classes) is not None and "offset" not in data.roles:
        shares = np.bincount(codes, weights, len(data.levels or ())) + 0.5
        shares /= shares.sum()
    return Prepared(rows, whole, search, searched, y, scoring, shares, redundant, every, terms)


def _on_best_scale(
    problem: IndexProblem, variance: Variance, y: np.ndarray, scales: list[Transformation]
) -> tuple[Scoring, Transformation]:
    """The ridge regression of a numeric response, on the scale that gives it the most evidence."""
    options = []
    for scale in scales:
        values = scale(y)
        targets = targets_of(problem, values, 1)
        ridge, cost = best_ridge(problem, targets)
        spread = float(np.cov(values, aweights=problem.weights, ddof=0))
        cost += problem.n * float(np.log(spread)) + scale.price
        options.append((cost, Scoring(problem, variance, targets, ridge), scale))
    return min(options, key=lambda option: option[0])[1:]


def _likelihood(data: ModelData, outcome: Outcome | None) -> tuple[np.ndarray, Likelihood]:
    if outcome is None:
        return data.y, Multinomial(data.y.astype(np.intp), len(data.levels or ()))
    if not outcome.family.linear:
        return outcome.y, Generalised(outcome)
    y = outcome.y if outcome.offset is None else outcome.y - outcome.offset
    return y, LocationScale(y)


def _subsample(
    data: ModelData,
    y: np.ndarray,
    classes: np.ndarray | None,
    repeats: np.ndarray | None,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Rows that span the response, and the log of each class's chance of being among them.

    A rare class keeps all its rows, since nearly all the information lies in them.
    """
    order = content_order(data.X, y)
    if classes is None:
        return evenly_spaced(order, repeats, count), np.zeros(1)
    sizes = np.bincount(classes, repeats).astype(float)
    rising = np.sort(sizes)
    most = ((count - rising.cumsum() + rising) / np.arange(len(sizes), 0, -1)).max()
    chances = np.minimum(1.0, most / np.maximum(sizes, 1e-300))
    mass = chances[classes] * (1.0 if repeats is None else repeats)
    return evenly_spaced(order, mass, count), np.log(chances)
