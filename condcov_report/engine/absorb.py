"""Fixed effects of any number of levels, taken out without making their columns.

The factor with the most levels is taken out exactly, by its weighted means. The others' effects
solve the equations that remain (the Schur complement): directly if they are few, and otherwise by
conjugate gradients, which accelerate alternating projections (Correia, 2017).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..data import ModelData
from ..data.design import Roles
from ..errors import InputError
from ..threads import blocks, total
from .variances.rows import Rows, group_sums

_DIRECT_LEVELS = 500  # Of the smaller factors together: an eigendecomposition takes milliseconds.
_EXACT_LEVERAGE_VALUES = 2**24
_TOLERANCE = 1e-13  # Of the equations' residual, so that results equal the dummies' to 1e-8.
_RANK_TOLERANCE = 1e-10
_STEPS_A_LEVEL = 10  # Without rounding, conjugate gradients end within one step a level.


@dataclass(frozen=True, eq=False, repr=False)
class Absorbed:
    """The factors of some rows. Together they absorb the intercept too.

    Attributes
    ----------
    codes : each factor's (n,) levels as positions in its `labels`, with none unused.
    names : each factor's column.
    """

    codes: tuple[np.ndarray, ...]
    labels: tuple[pd.Index, ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, data: ModelData) -> Self | None:
        """The factors in the roles "absorb:0", "absorb:1", …; None if there are none."""
        columns = [column for role, column in data.roles.items() if role.startswith("absorb:")]
        return cls.of_columns(columns) if columns else None

    @classmethod
    def of_columns(cls, columns: list[pd.Series]) -> Self:
        codes, labels = zip(*(pd.factorize(column, sort=True) for column in columns), strict=True)
        plain = tuple(pd.Index(np.asarray(each)) for each in labels)
        return cls(codes, plain, tuple(str(column.name) for column in columns))

    @property
    def n_levels(self) -> list[int]:
        return [len(labels) for labels in self.labels]

    def take(self, rows: np.ndarray | slice) -> Self:
        """These rows only, with the levels that they have."""
        codes, labels = [], []
        for code, label in zip(self.codes, self.labels, strict=True):
            present = np.bincount(code[rows], minlength=len(label)) > 0
            codes.append((np.cumsum(present) - 1)[code[rows]])
            labels.append(label[present])
        return type(self)(tuple(codes), tuple(labels), self.names)

    @cached_property
    def df(self) -> int:
        """The rank of all the dummies.

        It is exact for two factors, and for more whose smaller ones are solved directly. Otherwise
        it is an upper bound, which errs on the side of wider intervals.
        """
        system = _System(self, None)
        if system.direct:
            return len(system.mass) + system.root.shape[1]
        rank = sum(self.n_levels)
        for start, stop in zip(system.edges[:-1], system.edges[1:], strict=True):
            links = system.cross[:, start:stop]
            graph = sparse.block_array([[None, links], [links.T, None]])
            rank -= connected_components(graph, directed=False)[0]
        return int(rank)

    def effects(self, values: Rows, weights: np.ndarray | None = None) -> LevelEffects:
        """The weighted least-squares fit of the dummies to (n,) or (n, k) values."""
        flat = not callable(values) and values.ndim == 1
        columns = values if callable(values) else values.reshape(len(values), -1)
        pairs = zip(self.codes, self.n_levels, strict=True)
        sums = [group_sums(columns, code, count, weights) for code, count in pairs]
        found = _System(self, weights).solve(sums)
        return LevelEffects(self, tuple(each[:, 0] if flat else each for each in found), weights)

    def explained_gram(self, sums: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
        """(k, k) the Gram matrix of that fit, from each factor's (levels, k) weighted sums.

        The sums are overwritten, as they may be the largest array of a fit.
        """
        system = _System(self, weights)
        if system.others:
            explained = total(a.T @ b for a, b in zip(sums, system.solve(sums), strict=True))
            return (explained + explained.T) / 2
        sums[0] /= np.sqrt(system.mass)[:, None]
        return sums[0].T @ sums[0]

    def positions(self, roles: Roles, n: int) -> list[np.ndarray]:
        """Each factor's levels at n new rows: −1 where one is new or missing, or not given."""
        columns = (roles.get(f"absorb:{j}") for j in range(len(self.labels)))
        return [
            np.full(n, -1) if column is None else labels.get_indexer(np.asarray(column))
            for column, labels in zip(columns, self.labels, strict=True)
        ]

    def within(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """What that fit leaves of the values. They are given, and returned, unweighted."""
        effects, left = self.effects(values, weights), np.empty(values.shape)
        for rows in blocks(slice(0, len(values)), values[0].size):
            np.subtract(values[rows], effects.fitted(rows), out=left[rows])
        return left

    def leverage(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(n,) the dummies' part of each row's leverage, to which the within-fit's own is added.

        For several large factors it is that of a balanced design with the same levels' weights.
        """
        system = _System(self, weights)
        own, first = system.weights, system.first
        share = 1 / system.mass[first]
        if not system.others:
            return own * share
        if not system.direct or np.prod(system.cross.shape) > _EXACT_LEVERAGE_VALUES:
            share += sum(1 / system.other_mass[code] - 1 / own.sum() for code in system.others)
            return np.minimum(own * share, 1.0)
        # With d a row's other dummies and m their mean at its first level: (d − m)ᵀS⁺(d − m).
        inverse, means = system.root @ system.root.T, system.means
        mixed = means @ inverse
        share += means.multiply(mixed).sum(axis=1)[first]
        for code in system.others:
            share += sum(inverse[code, other] for other in system.others) - 2 * mixed[first, code]
        return own * share


@dataclass(frozen=True, eq=False, repr=False)
class LevelEffects:
    """`values` holds each factor's (levels,) or (levels, k) effects. Only their sums are unique."""

    factors: Absorbed
    values: tuple[np.ndarray, ...]
    weights: np.ndarray | None

    def fitted(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The sum of the effects at these of the fitted rows."""
        pairs = zip(self.values, self.factors.codes, strict=True)
        first, *others = (effects.take(code[rows], axis=0) for effects, code in pairs)
        return sum(others, first)

    @cached_property
    def means(self) -> list[np.ndarray]:
        """Each factor's mean effect over the fitted rows."""
        return [
            np.average(effects, axis=0, weights=np.bincount(code, self.weights))
            for effects, code in zip(self.values, self.factors.codes, strict=True)
        ]

    def predict(self, roles: Roles, n: int) -> np.ndarray:
        """The sum of the effects at n new rows. An unknown level gets its factor's mean effect."""
        parts = zip(self.values, self.means, self.factors.positions(roles, n), strict=True)
        first, *others = (np.concatenate([effects, [mean]])[at] for effects, mean, at in parts)
        return sum(others, first)


class _System:
    """The dummies' normal equations under some weights, with the largest factor eliminated."""

    def __init__(self, factors: Absorbed, weights: np.ndarray | None) -> None:
        self.largest = int(np.argmax(factors.n_levels))
        self.first = factors.codes[self.largest]
        self.weights = np.ones(len(self.first)) if weights is None else weights
        self.mass = np.bincount(self.first, self.weights).clip(min=np.finfo(float).tiny)
        codes = [code for j, code in enumerate(factors.codes) if j != self.largest]
        self.edges = np.cumsum([0, *np.delete(factors.n_levels, self.largest)])
        # The smaller factors' levels are numbered through.
        self.others = [code + start for code, start in zip(codes, self.edges, strict=False)]
        self.direct = self.edges[-1] <= _DIRECT_LEVELS

    def _table(self, left: list[np.ndarray], height: int) -> sparse.csr_array:
        """The weight that each level of `left` shares with each level of the smaller factors."""
        shape = height, self.edges[-1]
        parts = (sparse.csr_array((self.weights, (a, b)), shape) for a in left for b in self.others)
        return sum(parts, sparse.csr_array(shape))

    @cached_property
    def cross(self) -> sparse.csr_array:
        return self._table([self.first], len(self.mass))

    @cached_property
    def means(self) -> sparse.csr_array:
        return sparse.diags_array(1 / self.mass) @ self.cross

    @cached_property
    def gram(self) -> sparse.csr_array:
        if len(self.others) == 1:
            return sparse.diags_array(np.bincount(self.others[0], self.weights), format="csr")
        return self._table(self.others, self.edges[-1])

    @cached_property
    def other_mass(self) -> np.ndarray:
        return self.gram.diagonal().clip(min=np.finfo(float).tiny)

    @cached_property
    def root(self) -> np.ndarray:
        """(levels, rank) a root of a generalised inverse of the Schur complement."""
        if not self.others:
            return np.empty((0, 0))
        scale = 1 / np.sqrt(self.other_mass)
        complement = (self.gram - self.cross.T @ self.means).toarray()
        values, vectors = np.linalg.eigh(complement * scale * scale[:, None])
        kept = values > _RANK_TOLERANCE
        return scale[:, None] * vectors[:, kept] / np.sqrt(values[kept])

    def solve(self, sums: list[np.ndarray]) -> list[np.ndarray]:
        """Each factor's (levels, k) effects."""
        first = sums[self.largest] / self.mass[:, None]
        if not self.others:
            return [first]
        target = np.vstack(sums[: self.largest] + sums[self.largest + 1 :]) - self.cross.T @ first
        others = self.root @ (self.root.T @ target) if self.direct else self._iterate(target, first)
        found = np.split(others, self.edges[1:-1])
        found.insert(self.largest, first - self.means @ others)
        return found

    def _iterate(self, target: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Preconditioned conjugate gradients, on every column that has yet to converge."""
        mass, back = self.other_mass[:, None], self.cross.T.tocsr()
        found, active = np.zeros(target.shape), np.arange(target.shape[1])
        residual, direction = target, target / mass
        size = np.sum(residual * direction, axis=0)
        # What the largest factor absorbs whole leaves only rounding, which no step can reduce.
        goal = _TOLERANCE**2 * (size + self.mass @ first**2)
        for _ in range(_STEPS_A_LEVEL * len(mass)):
            going = size > goal[active]
            if not going.any():
                return found
            active, size = active[going], size[going]
            residual, direction = residual[:, going], direction[:, going]
            change = self.gram @ direction - back @ (self.means @ direction)
            step = size / np.sum(direction * change, axis=0)
            found[:, active] += step * direction
            residual = residual - step * change
            before, size = size, np.sum(residual**2 / mass, axis=0)
            direction = residual / mass + size / before * direction
        raise InputError(
            "The absorbed factors are too weakly linked for their effects to be told apart. "
            "Absorb one of them only, or their combinations as a single factor."
        )
