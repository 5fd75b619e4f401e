"""The fit behind the estimators: its link, its loadings and its columns."""

from dataclasses import dataclass

import numpy as np

from ..data import ModelData
from ..data.moments import project
from ..engine.families import Outcome
from ..engine.variances import Variance
from ..multi_index.fitting import choose, most_directions
from ..multi_index.link import Link, fit_link
from ..multi_index.loadings import Loadings
from ..multi_index.sample import prepare
from ..multi_index.search import Stage
from .settings import ForwardSettings
from .sparse import dense_or_sparse


@dataclass(frozen=True, eq=False)
class ForwardSolution:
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
    data: ModelData, outcome: Outcome | None, variance: Variance, settings: ForwardSettings
) -> ForwardSolution:
    prepared, columns = dense_or_sparse(prepare(data, outcome, variance), data, outcome, settings)
    if settings.n_components is None:
        most = min(settings.max_components or most_directions(prepared), prepared.search.problem.p)
        fitted, stages = choose(prepared, most, settings.alpha)
    else:
        most = min(settings.n_components, prepared.search.problem.p)
        fitted, stages = choose(prepared, most, None)
    return ForwardSolution(fit_link(fitted), Loadings(fitted, settings.rotation), stages, columns)
