"""The model's columns: every predictor as a line, along the index, and with a bend of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.solver import Block
from ..engine.terms.bend import BendBasis, bend_basis
from ..engine.terms.columns import Columns
from ..engine.terms.curve import CurveBasis
from ..engine.terms.scales import steps
from ..engine.variances import Rows, WorkingCorrelation
from ..engine.variances.correlation import Reader
from ..engine.variances.rows import group_sums, whole
from .cells import Cells, Moments, powers, row_blocks
from .inputs import ZERO
from .problem import Problem

_MAX_GRAM = 2000  # Columns times functions.
_MAX_TERM = 150  # The same for one term, so that a factor of many levels gets smoother curves.
_MAX_ABSORBED_SIZE = 14  # Each absorbed level has an effect on every column.
_BASIS_FACTOR = 5.5  # It gives 14 functions at 200 rows, more than the prior lets a curve use.
# Functions of a bend. With many rows, half as many again can be estimated.
_BEND_RANK, _MANY_ROWS = 8, 5000
_RIDGE = 1e-12  # Keeps a Gram matrix positive definite, whatever the columns.
_NOISE_FLOOR = 1e-7  # Of the response's variance. Below it, residuals are rounding errors.
_LEAST_RSS = 1e-3  # The same for few rows, where an exact fit would be badly conditioned.
_HELD_VALUES = 2**19  # Columns that have no more values than this are made once, and held whole.


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """Columns in the order of the Gram matrix, and what is taken out of them before a fit.

    Each standardised column stands first as it is, and then times each function of the basis. The
    bends follow. Absorbed levels are projected out, and `correlation` whitens the rows.
    """

    cells: Cells
    basis: CurveBasis
    bends: dict[int, BendBasis]  # by column
    correlation: WorkingCorrelation = field(default_factory=WorkingCorrelation)
    precision: np.ndarray | None = None  # (n,) of each row, relative to what its family says

    @cached_property
    def weights(self) -> np.ndarray:
        """(n,) the rows' prior weights."""
        own = self.problem.weights
        return own if self.precision is None else own * self.precision

    @property
    def problem(self) -> Problem:
        return self.cells.problem

    @cached_property
    def bend_rank(self) -> int:
        return max((bend.functions.shape[1] for bend in self.bends.values()), default=0)

    @cached_property
    def width(self) -> int:
        return self.line(self.problem.columns) + len(self.bends) * self.bend_rank

    def line(self, columns: Any) -> Any:
        return columns * (self.basis.size + 1)

    def curve(self, columns: np.ndarray) -> np.ndarray:
        return (self.line(columns)[:, None] + np.arange(1, self.basis.size + 1)).ravel()

    def bend(self, column: int) -> np.ndarray:
        start = self.line(self.problem.columns) + list(self.bends).index(column) * self.bend_rank
        return np.arange(start, start + self.bend_rank)

    def curve_rank(self, term: int) -> int:
        return min(self.basis.size, max(4, _MAX_TERM // len(self.problem.terms[term])))

    def curve_block(self, term: int, root: np.ndarray) -> Block:
        """The block in which each column of a term has a curve with this root (..., size, rank)."""
        columns = self.problem.terms[term]
        each = root if len(columns) == 1 else np.kron(np.eye(len(columns)), root)
        return Block(self.curve(columns), each)

    def split(self, values: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Coefficients (width, r) as curves (anchors, columns, r) and as bends (knots, r)."""
        shape = self.problem.columns, self.basis.size + 1, values.shape[1]
        curves = self.basis.functions @ values[: self.line(shape[0])].reshape(shape)
        parts = {column: values[self.bend(column)] for column in self.bends}
        bends = {j: self.bends[j].functions @ part for j, part in parts.items() if part.any()}
        return curves.transpose(1, 0, 2), bends

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        """(n,) the columns times their coefficients."""
        curves, bends = self.split(coefficients[:, None])
        used = np.flatnonzero(curves.any(axis=(0, 2)))
        lines = {j: BendBasis(self.bends[j].knots, values) for j, values in bends.items()}
        filler = Columns(used, curves[:, used, 0], lines)
        read, eta = self._reader(filler), np.empty(len(self.cells.places))
        for rows in row_blocks(slice(0, len(eta)), 2 * self.problem.columns):
            eta[rows] = read(rows) @ np.ones(filler.width)
        return eta

    def rows(self, blocks: Sequence[Block], weights: np.ndarray) -> Rows:
        """The blocks' columns in the coordinates of their roots, as least squares sees them.

        Blocks of bends come last, and have one rank.
        """
        read, n, absorbed = self._columns_of(blocks), len(weights), self.problem.spec.absorbed
        if self.correlation.rho or n * sum(block.rank for block in blocks) <= _HELD_VALUES:
            return self.whiten(whole(read, n), weights)
        effects = absorbed.effects(read, np.asarray(weights)) if absorbed else None

        def whitened(rows: slice) -> np.ndarray:
            block = read(rows)
            if effects is not None:
                block -= effects.fitted(rows)
            if weights.strides != (0,):
                block *= np.sqrt(weights[rows])[:, None]
            return block

        return whitened

    def whiten(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n,) or (n, k) values less the absorbed levels, decorrelated and weighted."""
        if absorbed := self.problem.spec.absorbed:
            values = absorbed.within(values, np.ascontiguousarray(weights))
        values = self.correlation.whiten(values)
        return values if weights.strides == (0,) else (values.T * np.sqrt(weights)).T

    def gram(
        self, weights: np.ndarray, response: np.ndarray, blocks: Sequence[Block] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Gram matrix, bordered by the response, and the cells' moments that made it.

        Given `blocks`, only the entries that they need are filled.
        """
        size, every = self.basis.size + 1, np.arange(self.problem.columns)
        used = np.full(self.width, blocks is None)
        for block in blocks or ():
            used[block.places] = True
        bent = [column for column in self.bends if used[self.bend(column)[0]]]
        columns = np.union1d(every[used[: len(every) * size].reshape(-1, size).any(axis=1)], bent)
        columns = columns.astype(np.intp)
        bends = {int(columns.searchsorted(column)): self.bends[column] for column in bent}
        moments = self.cells.moments(weights, response, columns, bends)
        places = (self.line(columns)[:, None] + np.arange(size)).ravel()
        places = np.concatenate([places, *map(self.bend, bent), [self.width]])
        gram = self._products(moments)
        if len(places) <= self.width:
            filled, gram = gram, np.zeros((self.width + 1,) * 2)
            gram[places[:, None], places] = filled
        if self.correlation.rho or self.problem.spec.absorbed:
            self._adjust(gram, np.flatnonzero(used), weights, response)
        mass = float(weights.sum())
        gram.flat[:: len(gram) + 1] += _RIDGE * mass
        gram[-1, -1] += max(_NOISE_FLOOR * mass, _LEAST_RSS)
        return gram, moments.cells

    def _products(self, moments: Moments) -> np.ndarray:
        """The Gram matrix of the columns times the functions, the bends, and the response."""
        functions = self.basis.functions
        m, k = moments.cells.shape[1] // 2 - 1, functions.shape[1]
        split = m * k
        gram = np.empty((split + len(moments.bends) + 1,) * 2)
        slopes, (s0, s1, s2) = steps(functions), powers(moments.cells)
        lines = np.concatenate([functions, slopes])
        # Two columns' block is the sum over the cells of (f, Δf)ᵀ [[s0, s1], [s1, s2]] (f, Δf).
        left, right = np.concatenate([s0, s1])[:, :m, :m], np.concatenate([s1, s2])[:, :m, :m]
        starts, rises = np.tile(functions, (2, 1))[:, None], np.tile(slopes, (2, 1))[:, None]
        for j in range(m):
            weighted = left[:, j, j:, None] * starts + right[:, j, j:, None] * rises
            row = lines.T @ weighted.reshape(len(lines), -1)
            gram[j * k : (j + 1) * k, j * k : split] = row
            gram[j * k : split, j * k : (j + 1) * k] = row.T
        # The bends and the response are not multiplied by any function.
        plain = np.concatenate([moments.crossed, moments.cells[:, :, m, None]], axis=2)
        by_column = np.concatenate([plain[:, :m], plain[:, m + 1 : -1]]).swapaxes(0, 1)
        crossed = lines.T @ by_column
        gram[:split, split:] = crossed.reshape(split, len(gram) - split)
        gram[split:, :split] = gram[:split, split:].T
        gram[split:-1, split:-1] = moments.bends
        gram[-1, split:] = gram[split:, -1] = plain[:, m].sum(axis=0)
        return gram

    def _adjust(
        self, gram: np.ndarray, places: np.ndarray, weights: np.ndarray, response: np.ndarray
    ) -> None:
        """Allow for the working correlation or the absorbed levels, at these places."""
        first_bend = places.searchsorted(self.line(self.problem.columns))
        pieces = np.split(places, range(first_bend, len(places), self.bend_rank or 1))
        bordered = self._columns_of([Block(piece) for piece in pieces], response)
        border, absorbed = np.ix_(*[np.append(self.width, places)] * 2), self.problem.spec.absorbed
        if absorbed is None:
            gram[border] = self.correlation.whitened_gram(gram[border], bordered)
            return
        weights = np.ascontiguousarray(weights)
        pairs = zip(absorbed.codes, absorbed.n_levels, strict=True)
        sums = [group_sums(bordered, codes, count, weights) for codes, count in pairs]
        gram[border] -= absorbed.explained_gram(sums, weights)

    def _columns_of(self, blocks: Sequence[Block], response: np.ndarray | None = None) -> Reader:
        """The blocks' columns, which follow the `response` if it is given."""
        size, bent = self.basis.size + 1, list(self.bends)
        first_bend, functions = self.line(self.problem.columns), self.basis.functions
        leading = int(response is not None)
        sources, tables = [np.full(leading, self.problem.columns)], [functions[:, :leading]]
        bends = {}
        for places, root in blocks:
            if len(places) and places[0] >= first_bend:
                column = bent[(places[0] - first_bend) // self.bend_rank]
                knots, values = self.bends[column]
                bends[column] = BendBasis(knots, values if root is None else values @ root)
            elif root is None:
                sources.append(places // size)
                tables.append(functions[:, places % size])
            elif root.size:  # Each column of a root weighs the functions of one predictor.
                sources.append(places[np.abs(root).argmax(axis=0)] // size)
                tables.append(functions[:, places % size] @ root)
        return self._reader(Columns(np.concatenate(sources), np.hstack(tables), bends), response)

    def _reader(self, filler: Columns, response: np.ndarray | None = None) -> Reader:
        every = np.arange(self.problem.columns)

        def read(rows: slice | np.ndarray) -> np.ndarray:
            Z = self.problem.standardised(rows, every)
            if response is not None:
                Z[:, -1] = response[rows]
            return filler(Z, self.cells.places[rows], np.ones(len(Z)))

        return read


def curve_basis(cells: Cells) -> CurveBasis:
    """So many functions that they miss little of a smooth curve beside the noise."""
    problem = cells.problem
    size = min(round(_BASIS_FACTOR * problem.n**0.18), max(8, _MAX_GRAM // (problem.columns + 1)))
    if problem.spec.absorbed:
        size = min(size, _MAX_ABSORBED_SIZE)
    return CurveBasis(cells.anchors, cells.anchor_mass, size)


def bend_bases(problem: Problem) -> dict[int, BendBasis]:
    """The basis of each column that may bend."""
    spec, bases = problem.spec, {}
    rank = _BEND_RANK if problem.n < _MANY_ROWS else _BEND_RANK * 3 // 2
    weights = problem.weights if spec.weighted else None
    centred = problem.intercept and spec.fixed[0] != ZERO
    for column in problem.columns_of(spec.may_bend[problem.kept]).tolist():
        if basis := bend_basis(problem.column(column), weights, rank, bool(centred)):
            bases[column] = basis
    return bases
