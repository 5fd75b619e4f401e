"""The predictors' principal components, which are the coordinates of every fit here."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..data import moments

MOST_COMPONENTS = 1000  # A step costs the cube of their number. Beyond it, the leading half stays.
_LEAST_VARIANCE = 1e-13  # Of the largest component's. Below it, a component is rounding.


class Components(NamedTuple):
    """The components of the standardised predictors, by falling variance."""

    centre: np.ndarray  # (columns,)
    sd: np.ndarray  # (columns,)
    axes: np.ndarray  # (components, columns) a component is axes @ (x − centre)
    variances: np.ndarray  # (components,)
    singles: np.ndarray  # (columns, components) each standardised column, in the components

    def leading(self, count: int) -> Components:
        kept = slice(count)
        return self._replace(
            axes=self.axes[kept], variances=self.variances[kept], singles=self.singles[:, kept]
        )

    def of(self, X: np.ndarray) -> np.ndarray:
        """(components, n) the rows' components."""
        return self.axes @ (X - self.centre).T


def principal_components(
    X: np.ndarray, weights: np.ndarray | None, terms: Iterable[np.ndarray]
) -> Components:
    """A term of several columns is whitened first, so that a factor's baseline has no say."""
    (n, p), total = X.shape, len(X) if weights is None else weights.sum()
    centre = moments.column_means(X, weights)
    wide = p > min(n, MOST_COMPONENTS)
    if wide:
        rows = (X - centre) * np.sqrt((np.ones(n) if weights is None else weights) / total)[:, None]
        sd = np.sqrt(np.einsum("ij,ij->j", rows, rows))
    else:
        covariance = moments.scatter(X, centre, weights) / total
        sd = np.sqrt(covariance.diagonal())
    # In a fold, a column may be constant but for the rounding of its mean.
    scale = np.where(sd > 1e-14 * np.abs(centre), sd, np.inf)
    matrix = rows / scale if wide else covariance / np.outer(scale, scale)
    whiteners = []
    for term in (term for term in terms if len(term) > 1):
        own = matrix[:, term].T @ matrix[:, term] if wide else matrix[np.ix_(term, term)]
        values, vectors = np.linalg.eigh(own)
        whitener = vectors / np.sqrt(np.where(values > 1e-10, values, np.inf)) @ vectors.T
        matrix[:, term] = matrix[:, term] @ whitener
        if not wide:
            matrix[term] = whitener @ matrix[term]
        whiteners.append((term, whitener))
    variances, vectors = _of_rows(matrix) if wide else _leading(matrix)
    axes = vectors.T.copy()
    for term, whitener in whiteners:
        axes[:, term] = axes[:, term] @ whitener
    return Components(centre, sd, axes / scale, variances, vectors)


def _leading(square: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(square)
    kept = np.flatnonzero(values > _LEAST_VARIANCE * values[-1])[::-1]
    return values[kept], vectors[:, kept]


def _of_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(rows) > MOST_COMPONENTS:
        from sklearn.utils.extmath import randomized_svd

        _, sizes, vectors = randomized_svd(rows, MOST_COMPONENTS // 2, random_state=0)
        kept = sizes**2 > _LEAST_VARIANCE * sizes[0] ** 2
        return sizes[kept] ** 2, vectors[kept].T
    values, vectors = _leading(rows @ rows.T)
    return values, rows.T @ (vectors / np.sqrt(values))
