"""The smooth functions that curves are built from, and the kernels that weigh them."""

from functools import cached_property

import numpy as np

from .cells import Cells, powers, steps

# Each curve takes one of these kernels and bandwidths, on an index that runs from 0 to 1. The
# Gaussian kernel suits smooth curves; Matérn's (ν = 3/2) suits kinks and steps.
# The score charges extra for the narrow ones, which real data's outliers would otherwise attract.
_CHARGES = {
    ("gaussian", 1.5): 0.0,
    ("gaussian", 0.7): 0.0,
    ("gaussian", 0.4): 0.0,
    ("gaussian", 0.26): 0.0,
    ("gaussian", 0.17): 1.0,
    ("gaussian", 0.11): 3.5,
    ("gaussian", 0.065): 8.0,
    ("gaussian", 0.03): 12.0,
    ("matern", 1.0): 1.0,
    ("matern", 0.15): 6.0,
}
SHAPES, SHAPE_CHARGES = list(_CHARGES), np.array(list(_CHARGES.values()))
_MAX_GRAM, _MAX_TERM = 2000, 150  # Columns times functions, in the model and in one term.
_RIDGE = 1e-11  # Keeps a Gram matrix positive definite, whatever the columns.
_NOISE_FLOOR = 1e-10  # Of the response's variance. Below it, residuals are rounding errors.


def _kernel(name: str, distance: np.ndarray) -> np.ndarray:
    if name == "gaussian":
        return np.exp(-0.5 * np.minimum(distance**2, 200.0))
    return (1 + 3**0.5 * distance) * np.exp(-(3**0.5) * distance)


class Basis:
    """A constant and `size` centred functions at the anchors, orthonormal and smoothest first."""

    def __init__(self, cells: Cells) -> None:
        self.cells, problem = cells, cells.problem
        wanted = min(round(5.5 * problem.n**0.18), max(8, _MAX_GRAM // len(problem.Z)))
        self.size = min(wanted, len(cells.anchors) - 1)
        # An anchor's mass is that of the rows on both sides, each by its nearness.
        passed = cells.mass * (cells.middles - cells.anchors)
        passed /= np.where(cells.widths > 0, cells.widths, 1.0)
        roots = np.sqrt((cells.mass - passed + np.roll(passed, 1)) / problem.n)
        centring = np.linalg.qr(roots[:, None], mode="complete")[0][:, 1:]
        self._distances = np.abs(cells.anchors[:, None] - cells.anchors)
        weighted = centring * roots[:, None]
        axes = np.linalg.eigh(weighted.T @ _kernel("matern", self._distances) @ weighted)[1]
        axes = axes[:, ::-1][:, : self.size]
        self._projection = weighted @ axes
        self.functions = np.column_stack([np.ones(len(roots)), centring @ axes / roots[:, None]])

    @cached_property
    def factors(self) -> np.ndarray:
        """For each shape F, where F Fᵀ is its kernel in this basis, scaled to unit trace."""
        kernels = np.array([_kernel(name, self._distances / h) for name, h in SHAPES])
        values, axes = np.linalg.eigh(self._projection.T @ kernels @ self._projection)
        values, axes = values[:, ::-1].clip(1e-300), axes[:, :, ::-1]
        return axes * np.sqrt(values / values.sum(axis=1, keepdims=True))[:, None]

    def rank(self, term: int) -> int:
        """How many of a kernel's components a term uses: fewer for a factor of many levels."""
        return min(self.size, max(4, _MAX_TERM // len(self.cells.problem.terms[term])))

    def factors_of(self, term: int) -> np.ndarray:
        rank = self.rank(term)
        return self.factors if rank == self.size else self.factors * (np.arange(self.size) < rank)

    @cached_property
    def gram(self) -> np.ndarray:
        """`products` of the rows themselves, kept from singularity."""
        gram, n = self.products(self.cells.moments), self.cells.problem.n
        gram.flat[:: len(gram) + 1] += _RIDGE * n
        gram[self.response, self.response] += _NOISE_FLOOR * n
        return gram

    @property
    def bordered(self) -> np.ndarray:
        return self.gram[: self.response + 1, : self.response + 1]

    @property
    def response(self) -> int:
        """The response's place in `gram`."""
        return self.cells.problem.columns * (self.size + 1)

    def products(self, moments: np.ndarray) -> np.ndarray:
        """The Gram matrix of column j times function k, which is at j·(size + 1) + k."""
        start, step = self.functions[:, :, None], steps(self.functions)[:, None, :]
        cross = start * step
        pairs = [start * start.mT, cross + cross.mT, step.mT * step]
        m, k = moments.shape[1] // 2, self.size + 1
        sums = np.concatenate(powers(moments)).reshape(-1, m * m).T @ np.reshape(pairs, (-1, k * k))
        return sums.reshape(m, m, k, k).transpose(0, 2, 1, 3).reshape(m * k, m * k)
