"""Penalised least squares on a Gram matrix whose last row and column are the response's.

A model is a list of blocks of the matrix's columns. A block is either unpenalised, or has a
Gaussian prior whose covariance is the noise variance times `root @ root.T`. In the coordinates of
those roots every penalty is a plain ridge, and one Cholesky factorisation of the bordered matrix
gives the coefficients, the penalised residual sum of squares and the marginal likelihood.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

# A matrix that rounding has left indefinite gets these shares of its diagonal added, in turn.
_JITTERS = (1e-13, 1e-10, 1e-7)


class Block(NamedTuple):
    """Columns of a Gram matrix, and the root (columns, rank) of their prior, or None for none.

    A root of one dimension is the diagonal of a square one.
    """

    places: np.ndarray
    root: np.ndarray | None = None

    @property
    def rank(self) -> int:
        return len(self.places) if self.root is None else self.root.shape[-1]


class Spectrum(NamedTuple):
    """How a fit changes when one more block enters, with a ratio times a shape as its prior.

    The block's information, given the rest of the model, has the eigenvalues `eigenvalues`, and
    `scores` is its score along their axes. Leading axes are those of the shapes.
    """

    eigenvalues: np.ndarray  # (..., rank)
    scores: np.ndarray  # (..., rank)

    def at(
        self, ratios: np.ndarray, present: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fall in the penalised RSS and the rise in `log_det`: each (..., ratios).

        They are counted from the `present` ratios (...), by default from a fit without the block.
        """
        inflation = 1 + ratios[..., None] * self.eigenvalues[..., None, :]
        squares, log_dets = self.scores**2, np.log(inflation).sum(axis=-1)
        if present is not None:
            now = 1 + present[..., None] * self.eigenvalues
            squares, ratios = squares / now, ratios - present[..., None]
            log_dets -= np.log(now).sum(axis=-1, keepdims=True)
        return ratios * ((1 / inflation) @ squares[..., None])[..., 0], log_dets


def spectrum_of(information: np.ndarray, score: np.ndarray) -> Spectrum:
    """The spectrum of blocks with this information (..., rank, rank) and score (..., rank)."""
    eigenvalues, axes = np.linalg.eigh(information)
    return Spectrum(np.maximum(eigenvalues, 0.0), (score[..., None, :] @ axes)[..., 0, :])


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor of a matrix that is positive definite but for rounding."""
    lower, failed = lapack.dpotrf(matrix, lower=1, clean=1)
    for jitter in _JITTERS:
        if failed:
            extra = np.diag(jitter * np.abs(matrix.diagonal()) + 1e-300)
            lower, failed = lapack.dpotrf(matrix + extra, lower=1, clean=1)
    if failed:
        raise np.linalg.LinAlgError("The penalised Gram matrix is not positive definite.")
    return lower


def _times(root: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    if root is None:
        return values
    return (root * values.T).T if root.ndim == 1 else root @ values


def in_prior_coordinates(gram: np.ndarray, blocks: Sequence[Block]) -> np.ndarray:
    """The Gram matrix of each block's columns times its root, and then of the response."""
    matrix = gram
    for _ in range(2):
        parts = [
            _times(None if root is None else root.T, matrix.take(places, axis=0))
            for places, root in blocks
        ]
        matrix = np.ascontiguousarray(np.concatenate([*parts, matrix[-1:]]).T)
    return matrix


class Solution:
    """The penalised fit of `blocks`. Columns of the Gram matrix that are in none are left out.

    The unknowns are the unpenalised blocks' coefficients, and then the other blocks' coefficients
    in the coordinates of their roots. A column may lie in several blocks.

    Attributes
    ----------
    penalised_rss : the residual sum of squares plus the penalty.
    log_det : log det(I + RᵀXᵀXR), for the penalised columns XR less their fit on the others.
        With `family.score(penalised_rss, n)`, it makes −2 log of the marginal likelihood.
    pivots : the diagonal of the bordered system's Cholesky factor.
    penalised : which of the unknowns have a prior.
    """

    def __init__(self, gram: np.ndarray, blocks: Sequence[Block]) -> None:
        self._gram = gram
        self.blocks = [b for b in blocks if b.root is None]
        free = sum(len(b.places) for b in self.blocks)
        self.blocks += [b for b in blocks if b.root is not None]
        matrix = in_prior_coordinates(gram, self.blocks)
        self.penalised = slice(free, len(matrix) - 1)
        diagonal = np.arange(free, len(matrix) - 1)
        matrix[diagonal, diagonal] += 1.0
        self._lower = cholesky(matrix)
        self.pivots = pivots = self._lower.diagonal()
        self.penalised_rss = float(pivots[-1]) ** 2
        self.log_det = 2 * float(np.log(pivots[self.penalised]).sum())

    @cached_property
    def unknowns_root(self) -> np.ndarray:
        """R, where R Rᵀ is the inverse of the penalised normal equations of the unknowns."""
        return lapack.dtrtri(self._lower, lower=1)[0][:-1, :-1].T

    @cached_property
    def unknowns(self) -> np.ndarray:
        return self.unknowns_root @ self._lower[-1, :-1]

    @cached_property
    def coefficients(self) -> np.ndarray:
        """One for each column of the Gram matrix but the response's."""
        return self.to_columns(self.unknowns)

    @cached_property
    def inverse_root(self) -> np.ndarray:
        """R (columns, unknowns), where R Rᵀ times the dispersion is the posterior covariance.

        A row x has the leverage w‖Rᵀx‖², and a sandwich is R (Rᵀ meat R) Rᵀ.
        """
        return self.to_columns(self.unknowns_root)

    @property
    def shrunk(self) -> np.ndarray:
        """The vector whose squared length is the penalty."""
        return self.unknowns[self.penalised]

    @property
    def prior_part(self) -> np.ndarray:
        """B, where R B Rᵀ is the part of R Rᵀ that is the bias which the prior expects."""
        rows = self.unknowns_root[self.penalised]
        return rows.T @ rows

    @property
    def df(self) -> float:
        """The effective degrees of freedom: the trace of the hat matrix."""
        return len(self._lower) - 1 - float((self.unknowns_root[self.penalised] ** 2).sum())

    def to_columns(self, values: np.ndarray) -> np.ndarray:
        """Values with a row for each unknown, as values with a row for each column."""
        out, start = np.zeros((len(self._gram) - 1, *values.shape[1:])), 0
        for block in self.blocks:
            part = values[start : start + block.rank]
            out[block.places] += _times(block.root, part)
            start += len(part)
        return out

    def spectrum(self, places: np.ndarray, roots: np.ndarray) -> Spectrum:
        """The spectrum of a further block, for each of the `roots` (..., columns, rank)."""
        rows = self._gram.take(places, axis=0)
        fitted = rows[:, :-1] @ self.inverse_root
        information = rows.take(places, axis=1) - fitted @ fitted.T
        score = rows[:, -1] - fitted @ self._lower[-1, :-1]
        return spectrum_of(roots.mT @ information @ roots, score @ roots)


class Ridges:
    """Consecutive blocks with a ridge each, for searches that try many sets of ratios.

    `gram` is in the coordinates of the blocks' roots, and `sizes` are their ranks. A ratio is a
    block's prior variance over the noise's, and a block whose ratio is 0 is left out.
    """

    def __init__(self, gram: np.ndarray, sizes: np.ndarray) -> None:
        self.gram, self.sizes = gram, sizes
        starts = sizes.cumsum() - sizes
        self._groups = []  # Blocks of one size are decomposed together.
        for size in np.unique(sizes):
            members = np.flatnonzero(sizes == size)
            places = starts[members, None] + np.arange(size)
            self._groups.append((members, places, gram[places[:, :, None], places[:, None, :]]))

    def factorise(self, ratios: np.ndarray) -> tuple[float, float]:
        """The penalised RSS and the log determinant."""
        pivots = self._lower(ratios)[0].diagonal()
        return float(pivots[-1]) ** 2, 2 * float(np.log(pivots[:-1]).sum())

    def spectra(self, ratios: np.ndarray) -> tuple[float, float, Spectrum]:
        """The same, and each block's spectrum given all the others: shape (blocks, most rank)."""
        lower, active, scales = self._lower(ratios)
        inverse = lapack.dtrtri(lower, lower=1)[0][:-1, :-1]
        # For a block that is out, its columns' fit on the model. For one that is in, its posterior.
        fitted = self.gram[active[:-1]].T @ (inverse * scales[:-1]).T
        fitted[active[:-1]] = inverse.T
        explained = fitted @ lower[-1, :-1]
        eigenvalues, scores = np.zeros((2, len(self.sizes), self.sizes.max()))
        for members, places, own in self._groups:
            part, ratio = fitted[places], ratios[members, None]
            inside = ratio > 0
            square, score = part @ part.mT, explained[places]
            values, along = spectrum_of(
                np.where(inside[:, :, None], square, own - square),
                np.where(inside, score, self.gram[-1, places] - score),
            )
            # A posterior variance c, in the prior's units, leaves the information (1/c − 1)/ratio.
            variance, ratio = values.clip(1e-300, 1.0), np.where(inside, ratio, 1.0)
            size = places.shape[1]
            eigenvalues[members, :size] = np.where(inside, (1 / variance - 1) / ratio, values)
            scores[members, :size] = along / np.where(inside, variance * np.sqrt(ratio), 1.0)
        pivots = lower.diagonal()
        log_det = 2 * float(np.log(pivots[:-1]).sum())
        return float(pivots[-1]) ** 2, log_det, Spectrum(eigenvalues, scores)

    def _lower(self, ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scales = np.append(np.sqrt(ratios).repeat(self.sizes), 1.0)
        active = scales.nonzero()[0]
        scales = scales[active]
        matrix = self.gram.take(active, axis=0).take(active, axis=1)
        matrix *= scales
        matrix *= scales[:, None]
        matrix.ravel()[: -1 : len(matrix) + 1] += 1.0
        return cholesky(matrix), active, scales
