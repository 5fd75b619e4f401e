"""The choice between all the columns, under a ridge, and those that `SparseSIR` selects.

Each is judged by how well its scores predict the response in rows that had no part in them.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..data import ModelData
from ..data.moments import project
from ..engine.families import Outcome
from ..engine.variances.base import FOLDS
from ..errors import InputError
from ..multi_index.sample import Prepared, SparseScores, prepare
from .settings import ForwardSettings

# A sparse fit is tried with fewer rows than this for each column. With more, a ridge costs little.
_ROWS_A_COLUMN = 4
# With no more columns than this, the tests of terms select better than a search can.
_LEAST_COLUMNS, _LEAST_ROWS = 20, 30
_MARGIN = 0.02  # Of R². The folds keep the penalties that all rows chose, which flatters a little.


def dense_or_sparse(
    dense: Prepared, data: ModelData, outcome: Outcome | None, settings: ForwardSettings
) -> tuple[Prepared, np.ndarray | None]:
    """What to go on with, and the positions of its columns if they were selected.

    Unasked, nothing is selected from a spectrum, whose columns stand in for one another.
    """
    size = dense.variance.size
    many = data.p > _LEAST_COLUMNS and _LEAST_ROWS <= size < _ROWS_A_COLUMN * data.p
    if not (many and not dense.redundant if settings.sparse is None else settings.sparse):
        return dense, None
    plain = replace(data, y=dense.y, roles={}, left_out={}, notes=())
    selector = _select(plain, random_state=settings.random_state)
    if settings.sparse and not selector.n_components_:
        selector = _select(plain, random_state=settings.random_state, n_components=1)
    selected = selector.support_[data.kept]
    if selected.sum() < max(settings.n_components or 0, 1):
        return dense, None
    selection = _with_held_out(selector, plain, dense)
    searched = slice(None) if dense.searched is None else dense.searched
    ours, theirs = selection.held_out[:, searched], dense.scoring.left_out
    if not settings.sparse and _explained(ours, dense) < _explained(theirs, dense) + _MARGIN:
        return dense, None
    fewer = data.without(dict.fromkeys(np.flatnonzero(~selected).tolist(), "it was not selected"))
    sparse = prepare(fewer, outcome, dense.variance)
    search = replace(sparse.search, ceiling=_ceiling(selector, data, size))
    return sparse._replace(search=search, selection=selection), np.flatnonzero(selected)


def _select(data: ModelData, **options: Any) -> Any:
    from ..reduction.sparse.estimator import ColumnSelector

    with warnings.catch_warnings(action="ignore"):
        return ColumnSelector(**options).fit_data(data)


def _with_held_out(selector: Any, data: ModelData, dense: Prepared) -> SparseScores:
    """The selector's scores, and the same from folds that select anew at its penalties."""
    fitted = selector.scores()
    held_out = fitted.copy()  # A series' first rows are never held out.
    options = {"penalty": selector.penalty_.min(), "ridge": selector.ridge_[0]}
    options |= {"n_components": selector.n_components_, "random_state": selector.random_state}
    for train, test in dense.variance.folds(FOLDS):
        try:
            fold = _select(data.take(train), **options)
        except InputError:  # These rows select too little, and so predict nothing.
            held_out[test] = 0.0
            continue
        scores = project(data.X, data.X[train].mean(axis=0), fold.components_[:, data.kept])
        # A fold's directions may come in another order and with other signs and sizes.
        held_out[test] = scores[test] @ np.linalg.lstsq(scores[train], fitted[train])[0]
    return SparseScores(fitted.T, held_out.T)


def _explained(scores: np.ndarray, dense: Prepared) -> float:
    """The mean share of the targets' variance that a regression on the scores explains."""
    problem, targets = dense.search.problem, dense.scoring.targets
    root = np.sqrt(problem.weights / problem.n)
    basis = np.linalg.qr((np.vstack([np.ones(len(root)), scores]) * root).T)[0]
    return float(((targets * root @ basis) ** 2).sum(axis=1).mean() - len(scores) / problem.n)


def _ceiling(selector: Any, data: ModelData, size: float) -> float:
    """The prior variance of loadings that amounts to the selector's ridge.

    That ridge was cross-validated with the selection. The marginal likelihood's would ignore it.
    """
    if not selector.ridge_[0]:
        return np.inf
    explained = min(max(selector.eigenvalues_[0], 0.01), 0.99)
    loadings = selector.components_[0, data.kept] * data.sd / selector.scores()[:, 0].std()
    information = size * explained / (1 - explained)
    return float(1 / selector.ridge_[0] + loadings @ loadings) / information
