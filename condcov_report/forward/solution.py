"""The fit behind the estimators: dense or sparse, and the same again on each fold."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..data import ModelData
from ..data.moments import project
from ..engine.families import Outcome
from ..engine.variances import Variance
from ..multi_index.fitting import choose, most_directions
from ..multi_index.link import Link, fit_link
from ..multi_index.loadings import Loadings
from ..multi_index.sample import Prepared, prepare
from ..multi_index.search import Stage

# A sparse fit is tried with fewer rows than this for each column. With more, a ridge costs little.
_ROWS_A_COLUMN = 4
# With no more columns than this, the tests of terms select better than a search can.
_LEAST_SPARSE_COLUMNS, _LEAST_SPARSE_ROWS = 20, 30


class Settings(NamedTuple):
    n_components: int | None  # None leaves it to the data
    max_components: int | None
    alpha: float
    sparse: bool | None
    rotation: str
    random_state: int | None


@dataclass(frozen=True, eq=False)
class Solution:
    """`columns` holds the positions of those that a sparse fit selected, or is None."""

    link: Link
    loadings: Loadings
    stages: list[Stage]
    columns: np.ndarray | None

    def own_scores(self, X: np.ndarray) -> np.ndarray:
        """(n, d) on the fit's own axes, over which the link lies."""
        return scores_on(self.link, X, self.columns)


def scores_on(link: Link, X: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
    X = X if columns is None else X.take(columns, axis=1)
    return project(X, link.fitted.rows.components.centre, link.fitted.axes)


def solve(
    data: ModelData, outcome: Outcome | None, variance: Variance, settings: Settings
) -> Solution:
    prepared, columns = dense_or_sparse(prepare(data, outcome, variance), data, outcome, settings)
    if settings.n_components is None:
        most = min(settings.max_components or most_directions(prepared), prepared.search.problem.p)
        fitted, stages = choose(prepared, most, settings.alpha)
    else:
        most = min(settings.n_components, prepared.search.problem.p)
        fitted, stages = choose(prepared, most, None)
    return Solution(fit_link(fitted), Loadings(fitted, settings.rotation), stages, columns)


def dense_or_sparse(
    dense: Prepared, data: ModelData, outcome: Outcome | None, settings: Settings
) -> tuple[Prepared, np.ndarray | None]:
    """The columns to go on with: all of them, or those that sparse inverse regression selects.

    Each set is judged by the marginal likelihood of a ridge regression on it, and the selected set
    pays for the number of sets of its size, as in the extended BIC of Chen and Chen (2008).
    """
    size = dense.variance.size
    wide = data.p > _LEAST_SPARSE_COLUMNS and _LEAST_SPARSE_ROWS <= size < _ROWS_A_COLUMN * data.p
    if not (wide if settings.sparse is None else settings.sparse):
        return dense, None
    selected = _selected(data, dense, settings)
    if selected.sum() < max(settings.n_components or 0, 1):
        return dense, None
    fewer = data.without(dict.fromkeys(np.flatnonzero(~selected).tolist(), "it was not selected"))
    sparse = prepare(fewer, outcome, dense.variance)
    terms, kept = len(data.terms), len(fewer.terms)
    price = 2 * (gammaln(terms + 1) - gammaln(kept + 1) - gammaln(terms - kept + 1))
    if settings.sparse or sparse.evidence - price > dense.evidence:
        return sparse, np.flatnonzero(selected)
    return dense, None


def _selected(data: ModelData, dense: Prepared, settings: Settings) -> np.ndarray:
    from ..reduction.sparse.estimator import SparseSIR

    plain = replace(data, y=dense.y, roles={}, left_out={}, notes=())
    selector = SparseSIR(random_state=settings.random_state)
    with warnings.catch_warnings(action="ignore"):
        if not selector.fit_data(plain).n_components_ and settings.sparse:
            selector.set_params(n_components=1).fit_data(plain)
    return selector.support_[data.kept]
