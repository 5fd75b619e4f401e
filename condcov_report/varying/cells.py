"""The rows between neighbouring anchors, and their moments.

A curve is held as its values at the anchors, joined by lines. A row at the share s of the way
through its cell then enters every curve through d = (z, s·z), and a cell through the sum of d dᵀ.
So after one pass over the rows, no fit's cost depends on their number.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..engine.terms.bend import BendBasis
from ..engine.terms.columns import Columns
from ..engine.terms.scales import scale_of, spread_out, steps
from ..threads import map_tasks, split_rows, total
from .problem import Problem

_BLOCK_VALUES = 2**17  # A block of this many doubles fits a core's second cache.


class Moments(NamedTuple):
    """Weighted sums of products of d, whose z ends with the response, and of the bends' columns."""

    cells: np.ndarray  # (cells, 2m, 2m) Σ d dᵀ
    crossed: np.ndarray  # (cells, 2m, b) Σ d bᵀ
    bends: np.ndarray  # (b, b) Σ b bᵀ over all the cells


class Cells:
    """About `count` anchors among the index's own values, each the start of a cell.

    The last cell holds the rows at the last anchor alone. A row's entry in `places` is its cell's
    number plus its share of the way through.
    """

    def __init__(self, problem: Problem, scale: str, count: int) -> None:
        self.problem, index, counted = problem, problem.spec.index, problem.index_tally
        self.scale, self.count = scale_of(scale, counted), min(count, len(counted.values))
        positions = self.scale(counted.values)
        # On the raw scale, half quantiles and half equal steps: a long tail needs anchors too.
        chosen = spread_out((positions + scale_of("rank", counted).positions) / 2, count)
        self.anchors, starts = positions[chosen], counted.values[chosen]
        self.widths = steps(self.anchors)
        self.places, widths = np.empty(len(index)), np.where(self.widths > 0, self.widths, 1.0)
        sizes, self.mass, moved = np.zeros((3, len(starts)))
        for block in row_blocks(slice(0, len(index)), 4):
            rows = problem.order[block]
            values, weights = index[rows], problem.weights[rows]
            cell = starts.searchsorted(values, "right") - 1
            share = np.minimum((self.scale(values) - self.anchors[cell]) / widths[cell], 1 - 1e-10)
            self.places[rows] = cell + share
            sizes += np.bincount(cell, minlength=len(starts))
            self.mass += np.bincount(cell, weights, len(starts))
            moved += np.bincount(cell, weights * share, len(starts))
        self.edges = np.append(0, sizes.cumsum()).astype(np.intp)
        self.middles = self.anchors + self.widths * moved / self.mass
        # An anchor's mass is that of the rows on both sides, each by its nearness.
        self.anchor_mass = self.mass - moved + np.roll(moved, 1)

    def moments(
        self,
        weights: np.ndarray,
        response: np.ndarray,
        columns: np.ndarray | None = None,
        bends: Mapping[int, BendBasis] | None = None,
    ) -> Moments:
        """Of some columns, by default all, and of `bends`, whose keys are places among those."""
        columns = np.arange(self.problem.columns) if columns is None else columns
        filler, size = self.filler(len(columns) + 1, bends or {}), 2 * len(columns) + 2
        sums = np.zeros((len(self.anchors), size, filler.width))

        def add(span: slice) -> np.ndarray:
            among_bends = np.zeros((filler.width - size,) * 2)
            for rows, parts in self.sorted_blocks(span, filler.width):
                Z = self.problem.standardised(rows, columns)
                Z[:, -1] = response[rows]
                D = filler(Z, self.places[rows], np.sqrt(weights[rows]))
                among_bends += D[:, size:].T @ D[:, size:]
                for cell, part in parts:
                    sums[cell] += D[part, :size].T @ D[part]
            return among_bends

        # Each task takes whole cells, so that no two add to the same sum.
        starts = [task.start for task in split_rows(len(self.places), size)]
        cuts = np.unique(self.edges[np.append(self.edges.searchsorted(starts), -1)]).tolist()
        among_bends = total(map_tasks(add, [slice(a, b) for a, b in pairwise(cuts)]))
        return Moments(sums[:, :, :size], sums[:, :, size:], among_bends)

    def filler(self, m: int, bends: Mapping[int, BendBasis]) -> Columns:
        """What makes d, and then the bends' columns, from m columns z."""
        levels = np.tile(np.repeat([1.0, 0.0], m), (len(self.anchors), 1))
        return Columns(np.tile(np.arange(m), 2), levels, bends, slopes=1 - levels)

    def sorted_blocks(
        self, span: slice, width: int
    ) -> Iterator[tuple[np.ndarray, list[tuple[int, slice]]]]:
        """Blocks of rows in the index's order, each with its cells and their parts of it."""
        for block in row_blocks(span, width):
            first, last = self.edges.searchsorted([block.start, block.stop - 1], "right")
            cuts = (self.edges[first - 1 : last + 1] - block.start).clip(0).tolist()
            parts = [(first - 1 + k, slice(a, b)) for k, (a, b) in enumerate(pairwise(cuts))]
            yield self.problem.order[block].astype(np.intp), parts


def row_blocks(span: slice, width: int) -> list[slice]:
    step = max(_BLOCK_VALUES // max(width, 4), 256)
    return [slice(a, min(a + step, span.stop)) for a in range(span.start, span.stop, step)]


def cell_coefficients(coefficients: np.ndarray) -> np.ndarray:
    """Coefficients of z at the anchors (anchors, m, k), as those of d in the cells."""
    return np.concatenate([coefficients, steps(coefficients)], axis=1)


def powers(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Σ z zᵀ, Σ s z zᵀ and Σ s² z zᵀ in each cell."""
    m = moments.shape[1] // 2
    return moments[:, :m, :m], moments[:, :m, m:], moments[:, m:, m:]
