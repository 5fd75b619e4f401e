"""The minimum discrepancy problem of inverse regression (Cook and Ni, 2005).

Everything is in whitened coordinates q. The target is the (k, p) matrix of slopes of k contrasts
of the slices' indicators on q, and the fit is the matrix of rank d that is nearest to it, in the
metric of the slopes' own covariance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .chi_square import pair_products, pairs
from .sample import SampleMoments, average_over_slices
from .slicing import Slices

_MOST_STEPS = 2000
_SETTLED = 1e-9  # A Newton step this short leaves an error that is at the level of rounding.
_SINGULAR = 1e-10  # The least share of a slope's variance that the other slopes must leave.


class Minimum(NamedTuple):
    statistic: float
    basis: np.ndarray  # (p, d), orthonormal
    converged: bool = True


@dataclass(frozen=True, eq=False)
class Discrepancy:
    """A (k, p) target and the (kp, kp) covariance of its entries, taken row by row.

    Where that covariance is singular, using it raises LinAlgError.
    """

    target: np.ndarray
    covariance: np.ndarray

    @cached_property
    def weight(self) -> np.ndarray:
        inverse = np.tril(linalg.lapack.dpotri(self._root, lower=True)[0])
        return inverse + np.tril(inverse, -1).T

    @cached_property
    def _root(self) -> np.ndarray:
        root = np.linalg.cholesky(self.covariance)
        if (root.diagonal() ** 2 <= _SINGULAR * self.covariance.diagonal()).any():
            raise np.linalg.LinAlgError("The covariance is singular to within rounding.")
        return root

    def wald(self) -> float:
        """The statistic for a target of zero."""
        whitened = linalg.solve_triangular(self._root, self.target.ravel(), lower=True)
        return float(whitened @ whitened)

    def along(self, basis: np.ndarray) -> Discrepancy:
        """The target's coordinates along some directions, whatever it is along the others."""
        return Discrepancy(self.target @ basis, _turned(self.covariance, basis))

    def minimise(self, start: np.ndarray, within: np.ndarray | None = None) -> Minimum:
        """The nearest matrix whose rows lie in d directions, searching from the (p, d) `start`.

        `within` is an orthonormal basis of the subspace in which the directions must lie.
        """
        space = np.eye(len(start)) if within is None else within
        d = start.shape[1]
        basis = space @ np.linalg.qr(space.T @ start)[0]
        value, rows = self._profile(basis)
        for _ in range(_MOST_STEPS * (d < space.shape[1])):
            others = space @ np.linalg.qr(space.T @ basis, mode="complete")[0][:, d:]
            for step in self._steps(basis, others, rows):
                moved = np.linalg.qr(basis + others @ step)[0]
                new_value, new_rows = self._profile(moved)
                if new_value <= value * (1 + 1e-12):
                    break
            basis, value, rows = moved, new_value, new_rows
            if np.abs(step).max() < _SETTLED:
                return Minimum(value, basis)
        return Minimum(value, basis, d == space.shape[1])

    def ordered(self, basis: np.ndarray) -> np.ndarray:
        """The same span, with each direction the one that best joins those before it."""
        inverse = np.linalg.inv(_turned(self.weight, basis))
        left, found = Discrepancy(self._profile(basis)[1], inverse), []
        while basis.shape[1] > 1:
            best = left.minimise(np.linalg.svd(left.target)[2][:1].T).basis
            others = linalg.null_space(best.T)
            found.append(basis @ best)
            left, basis = left.along(others), basis @ others
        return np.hstack([*found, basis])

    def sensitivity(self, basis: np.ndarray) -> np.ndarray:
        """The derivative of one fitted direction by the target's entries: shape (p, kp)."""
        others = linalg.null_space(basis.T)
        times = partial(_times_jacobian, basis, others, self._profile(basis)[1])
        weighted = times(self.weight).T
        return others @ np.linalg.solve(times(weighted), weighted)[: others.shape[1]]

    def _profile(self, basis: np.ndarray) -> tuple[float, np.ndarray]:
        """The least discrepancy in a basis, and the (k, d) coordinates that reach it."""
        pulled = self._pull(self.target) @ basis
        rows = np.linalg.solve(_turned(self.weight, basis), pulled.ravel()).reshape(pulled.shape)
        residual = self.target - rows @ basis.T
        return float(np.vdot(residual, self._pull(residual))), rows

    def _pull(self, matrix: np.ndarray) -> np.ndarray:
        return (self.weight @ matrix.ravel()).reshape(matrix.shape)

    def _steps(
        self, basis: np.ndarray, others: np.ndarray, rows: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Moves of the basis along `others`, each safer than the last.

        Newton's comes first, where the problem is convex. Gauss–Newton's follows, and then the
        move that holds the coordinates still, which never raises the discrepancy.
        """
        shape, size = (others.shape[1], basis.shape[1]), others.shape[1] * basis.shape[1]
        times = partial(_times_jacobian, basis, others, rows)
        pull = self._pull(self.target - rows @ basis.T)
        gradient, information = times(pull.reshape(1, -1))[0], times(times(self.weight).T)
        hessian, cross = information.copy(), np.kron((pull @ others).T, np.eye(shape[1]))
        hessian[:size, size:] -= cross
        for matrix in (hessian, information):
            root, failed = linalg.lapack.dpotrf(matrix)  # It reads the upper triangle alone.
            if not failed:
                yield linalg.lapack.dpotrs(root, gradient)[0][:size].reshape(shape)
        yield np.linalg.lstsq(information[:size, :size], gradient[:size])[0].reshape(shape)


def _times_jacobian(
    basis: np.ndarray, others: np.ndarray, rows: np.ndarray, matrix: np.ndarray
) -> np.ndarray:
    """An (m, kp) matrix times the Jacobian of the entries of rows · basisᵀ, which is never formed.

    Its columns are for moves of the basis along `others`, and then for the entries of `rows`.
    """
    m, (p, d) = len(matrix), basis.shape
    matrix = matrix.reshape(m, len(rows), p)
    moves = ((rows.T @ matrix).reshape(-1, p) @ others).reshape(m, d, -1).mT
    return np.hstack([moves.reshape(m, -1), (matrix.reshape(-1, p) @ basis).reshape(m, -1)])


def _turned(matrix: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(I ⊗ B)ᵀ A (I ⊗ B), for A of shape (kp, kp) and B of shape (p, r)."""
    p, r = basis.shape
    size = len(matrix) // p * r
    half = (matrix.reshape(-1, p) @ basis).reshape(-1, p, size)
    return (basis.T @ half).reshape(size, size)


@dataclass(frozen=True, eq=False)
class SliceSlopes:
    """The regression of the slices' indicators on q, with the moments behind its covariance.

    A row's residuals are linear in w = (its indicators, q). So one pass for the moments of w ⊗ q
    gives the covariance under any fitted slopes, and no refit reads the rows again.
    """

    slopes: np.ndarray  # (k, p)
    contrasts: np.ndarray  # (H, k) each slice's centred indicators, as contrasts
    moments: np.ndarray  # ((H + p)p, (H + p)p) the mean of (w ⊗ q)(w ⊗ q)ᵀ
    size: float

    @classmethod
    def of(cls, sample: SampleMoments, slices: Slices) -> SliceSlopes:
        p, count = len(sample.mean), slices.n_slices
        first, second = pairs(p + 1)  # of (1, q), so that the lower moments come too
        pair = np.empty((p + 1, p + 1), dtype=int)
        pair[first, second] = pair[second, first] = np.arange(len(first))

        def products(rows: slice | np.ndarray) -> np.ndarray:
            x = sample.centred(rows).T
            q = np.ones((p + 1, x.shape[1]))
            np.matmul(sample.whitener.T, x, out=q[1:])
            return pair_products(q, q)

        def up_to_third(rows: np.ndarray) -> np.ndarray:
            block = products(rows)
            return sample.weighted(block[pair[0]].T, rows).T @ block.T

        share = slices.sizes(sample.weights) / sample.size
        third = average_over_slices(up_to_third, sample, slices, len(first))[..., pair[1:]]
        third *= share[:, None, None, None]
        fourth = sample.average(lambda rows: sample.gram(products(rows), rows), len(first))
        moments = np.zeros((count + p, p, count + p, p))
        moments[range(count), :, range(count)] = third[:, 0, :, 1:]
        moments[:count, :, count:] = third[:, 1:, :, 1:]
        moments[count:, :, :count] = third[:, 1:, :, 1:].transpose(2, 3, 0, 1)
        moments[count:, :, count:] = fourth[pair[1:, 1:]][..., pair[1:, 1:]]
        helmert = linalg.helmert(count).T
        return cls(
            helmert.T @ third[:, 0, :, 0],
            helmert - share @ helmert,
            moments.reshape((count + p) * p, -1),
            sample.size,
        )

    def discrepancy(self, *bases: np.ndarray) -> Discrepancy:
        """The problem whose residuals are those of the slopes projected on each basis in turn.

        The bases are orthonormal. With none, they are the residuals of least squares.
        """
        k, p = self.slopes.shape
        fitted = self.slopes
        for basis in bases:
            fitted = fitted @ basis @ basis.T
        to_residuals = np.hstack([self.contrasts.T, -fitted])
        half = (to_residuals @ self.moments.reshape(k + 1 + p, -1)).reshape(k * p, -1, p)
        mean = (self.slopes - fitted).ravel()
        covariance = (to_residuals @ half).reshape(k * p, -1) - np.outer(mean, mean)
        return Discrepancy(self.slopes, covariance / self.size)
