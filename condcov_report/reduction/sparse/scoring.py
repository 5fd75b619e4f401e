"""Sparse inverse regression on arrays, by optimal scoring.

A direction b of inverse regression is the regression of some function of the response, its score,
on X; and the score is in turn E[bᵀX | y]. So the two are found alternately, with a sparse
regression. Further directions come from the functions of y that earlier ones have not used.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .path import SparseFit, cross_validate, reselect
from .rows import FOLDS, HALF_SAMPLES, FoldedRows, Shuffler, arrange, whiten_terms

__all__ = ["FOLDS", "HALF_SAMPLES", "PERMUTATIONS", "SparseDirections", "sparse_directions"]

PERMUTATIONS = 199  # They can show a p-value of 0.005, below the later tests' level.
_ENOUGH = 20  # Larger statistics, which give a p-value to within about a fifth.
_STRONGEST = 5  # The test looks at this many columns, those that vary most with the response.


class SparseDirections(NamedTuple):
    """Directions in the order found, with uncorrelated indices."""

    directions: np.ndarray  # (d, p) in X's units, scaled for indices of variance 1
    fits: list[SparseFit]
    tests: np.ndarray  # (tests, 2) statistic and p-value of "0 directions", "1 direction", ...
    frequency: np.ndarray  # (p,) the share of half-samples in which a column is selected
    emptied: bool  # The search ended because a regression selected nothing.


def sparse_directions(
    X: np.ndarray,
    y: np.ndarray,
    terms: Sequence[np.ndarray],
    rng: np.random.Generator,
    *,
    weights: np.ndarray | None = None,
    categorical: bool = False,
    n_components: int | None = None,
    alpha: float = 0.05,
    penalty: float | None = None,
    ridge: float | None = None,
    stability: bool = True,
) -> SparseDirections:
    """Find directions until the test sees no more, or `n_components` of them.

    `terms` holds each term's column positions. Fewer directions come back than were asked for
    when the response has no function left, or the penalty selects nothing. Without `stability`,
    no half-sample is fitted, and the frequencies are missing.
    """
    p = X.shape[1]
    columns = np.concatenate(terms)
    edges = np.concatenate([[0], np.cumsum([len(term) for term in terms])])
    Z = X.take(columns, axis=1)
    scales, blocks = whiten_terms(Z, edges, weights)
    rows, shuffler, importance = arrange(Z, y, weights, categorical, rng)
    Z, basis, mass = rows.Z, rows.basis, rows.mass
    size = mass.sum()

    def unit_score(combination: np.ndarray) -> np.ndarray:
        return basis @ combination * np.sqrt(size / (combination @ combination or 1.0))

    free = np.eye(len(importance))  # Orthonormal combinations of the basis that no index has used.
    found: list[np.ndarray] = []
    removed: list[np.ndarray] = []  # Z's regression on each index, which has been taken out of Z.
    fits, tests, emptied = [], [], False
    selected = np.zeros((HALF_SAMPLES, p), dtype=bool)
    while free.shape[1] and len(found) < len(columns):
        values, vectors = np.linalg.eigh(free.T * importance**2 @ free)
        statistic, p_value, leading = _test(rows, shuffler, free @ vectors * np.sqrt(values), rng)
        score = unit_score(leading)
        tests.append((statistic, p_value))
        # Later tests follow a selection, and reject a little too often.
        level = alpha / 5 if found else alpha
        if len(found) == n_components or (n_components is None and p_value > level):
            break
        fit = cross_validate(Z, edges, score, rows.training, penalty, ridge)
        if fit.coefficients.any():
            score = unit_score(free @ (free.T @ (Z @ fit.coefficients * mass @ basis)))
            fit = cross_validate(Z, edges, score, rows.training, penalty, ridge)
        if emptied := not fit.coefficients.any():
            break
        fits.append(fit)
        if stability:
            selected |= reselect(Z, edges, score, fit, rows.halves, size)
        new = fit.coefficients / np.sqrt(mass @ (Z @ fit.coefficients) ** 2 / (size - 1))
        found.append(
            new - sum(old * (part @ new) for old, part in zip(found, removed, strict=True))
        )
        index = Z @ new
        removed.append(index * mass @ Z / (size - 1))
        Z -= np.outer(index, removed[-1])
        shuffler.Z -= np.outer(shuffler.Z @ new, removed[-1])
        used = free.T @ (index * mass @ basis)
        free = free @ np.linalg.svd(used[:, None])[0][:, 1:]

    standardised = np.reshape(found, (len(found), p))
    for term, whitening in blocks:
        standardised[:, term] = standardised[:, term] @ whitening.T
    back = np.argsort(columns)
    frequency = selected.mean(axis=0)[back] if stability else np.full(p, np.nan)
    directions = (standardised / scales)[:, back]
    return SparseDirections(directions, fits, np.array(tests), frequency, emptied)


def _test(
    rows: FoldedRows, shuffler: Shuffler, combinations: np.ndarray, rng: np.random.Generator
) -> tuple[float, float, np.ndarray]:
    """Permutation test that no column of Z varies with these combinations of the basis.

    The statistic is the largest eigenvalue of Cov(E[Z|y]) among the strongest few columns. Returns
    it, its p-value, and the combination that its eigenvector stands for.
    """
    p, size = rows.Z.shape[1], rows.mass.sum()
    strongest = min(_STRONGEST, p)

    def spread(cross: np.ndarray) -> np.ndarray:
        top = np.argpartition(np.einsum("bkj,bkj->bj", cross, cross), -strongest)[:, -strongest:]
        cross = np.take_along_axis(cross, top[:, None], axis=2)
        return cross @ cross.transpose(0, 2, 1)

    def scale_of(columns: np.ndarray, mass: np.ndarray) -> np.ndarray:
        squares = np.einsum("i,ij,ij->j", mass, columns, columns)
        # An index may have used a column up.
        return np.sqrt(size / np.where(squares > 1e-10 * mass.sum(), squares, np.inf))

    observed = (rows.basis @ combinations).T * rows.mass @ rows.Z * scale_of(rows.Z, rows.mass)
    values, vectors = np.linalg.eigh(spread(observed[None])[0])
    score = combinations @ vectors[:, -1]
    Z, turn = shuffler.Z, shuffler.to_basis @ combinations
    scale = scale_of(Z, np.ones(len(Z)))
    batch = int(np.clip(2**20 // (len(turn) * max(len(Z), p)), 1, 20))
    null: list[float] = []
    while len(null) < PERMUTATIONS:
        drawn = turn.T @ shuffler.draw(min(batch, PERMUTATIONS - len(null)), rng).mT
        cross = (drawn.reshape(-1, len(Z)) @ Z * scale).reshape(len(drawn), -1, p)
        null.extend(np.linalg.eigvalsh(spread(cross))[:, -1])
        larger = np.flatnonzero(np.array(null) >= values[-1] * (1 - 1e-9))
        if len(larger) >= _ENOUGH:  # Besag and Clifford's stop: a large p-value is known early.
            return values[-1], _ENOUGH / (larger[_ENOUGH - 1] + 1), score
    return values[-1], (1 + len(larger)) / (1 + PERMUTATIONS), score
