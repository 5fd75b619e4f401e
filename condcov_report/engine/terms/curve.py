"""A curve along the index: the functions that it is built from, and the priors that weigh them."""

from functools import cached_property

import numpy as np

# A curve's prior has one of these kernels and bandwidths, on an index that runs from 0 to 1. The
# Gaussian kernel suits smooth curves; Matérn's (ν = 3/2) suits kinks and steps.
# A score charges extra for the narrow ones, which real data's outliers would otherwise attract.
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
# Before a curve's shape is known, its k-th function has a prior spread of k to minus this power.
DECAY = 2.0


def kernel(name: str, distance: np.ndarray) -> np.ndarray:
    """A "gaussian" or "matern" correlation at distances that are counted in bandwidths."""
    if name == "gaussian":
        return np.exp(-0.5 * np.minimum(distance**2, 200.0))
    return (1 + 3**0.5 * distance) * np.exp(-(3**0.5) * distance)


class CurveBasis:
    """A constant and `size` centred functions at the anchors, orthonormal and smoothest first.

    `masses` are the weights of the rows about each anchor, and `functions` is (anchors, 1 + size).
    """

    def __init__(self, anchors: np.ndarray, masses: np.ndarray, size: int) -> None:
        self.size = min(size, len(anchors) - 1)
        roots = np.sqrt(masses / masses.sum())
        centring = np.linalg.qr(roots[:, None], mode="complete")[0][:, 1:]
        self._distances = np.abs(anchors[:, None] - anchors)
        weighted = centring * roots[:, None]
        axes = np.linalg.eigh(weighted.T @ kernel("matern", self._distances) @ weighted)[1]
        axes = axes[:, ::-1][:, : self.size]
        self._projection = weighted @ axes
        self.functions = np.column_stack([np.ones(len(roots)), centring @ axes / roots[:, None]])

    def general_root(self, rank: int) -> np.ndarray:
        """The root (size, rank) of a prior of unit variance that suits most shapes fairly well."""
        spreads = np.arange(1.0, min(rank, self.size) + 1) ** -DECAY
        return np.eye(self.size, len(spreads)) * spreads / (np.linalg.norm(spreads) or 1.0)

    @cached_property
    def roots(self) -> np.ndarray:
        """For each of `SHAPES`, the root of its kernel in this basis, scaled to unit variance."""
        kernels = np.array([kernel(name, self._distances / h) for name, h in SHAPES])
        values, axes = np.linalg.eigh(self._projection.T @ kernels @ self._projection)
        values, axes = values[:, ::-1].clip(1e-300), axes[:, :, ::-1]
        return axes * np.sqrt(values / values.sum(axis=1, keepdims=True))[:, None]
