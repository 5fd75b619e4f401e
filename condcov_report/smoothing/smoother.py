"""Exact leave-one-out kernel smoothing of many columns on one variable, in O(np)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..threads import blocks, map_tasks, on_first_use, split_rows, sum_blocks, thread_count, total
from . import windows
from .kernels import Kernel
from .memory import MOST_SCALARS

_RING_VALUES = 2**22  # What the threads together may always keep of X.
_SLAB = 256  # Columns whose losses are summed at a time, so that their rows stay in the cache.
_LANES = 4  # Rows are padded to a multiple of this, which the processor adds in one step.
_NONE = np.empty(0)
_NO_LOSSES = np.empty((0, 0)), _NONE, _NONE, _NONE


class Smoothed(NamedTuple):
    """Smoothed rows. W is the smoother's matrix, whose diagonal is zero."""

    rows: np.ndarray  # (m,) which rows of X these are
    values: np.ndarray  # (m, p) WX; or the residuals (X − WX)/√(1 + noise), of X's variance given Y
    weight: np.ndarray  # (m,) Σ K over the other rows, 0 for an empty window
    own_weight: np.ndarray  # (m,) the weight in W of another row at the same position
    noise: np.ndarray  # (m,) Σ_l W_kl²
    trace: np.ndarray  # (m,) its part of tr(2S − SᵀS), for the smoother S that keeps each row in
    counts: np.ndarray | None = None  # (m,) the rows' weights, if they have any

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """(m,) or (m, k) values of these rows, times their weights."""
        return values if self.counts is None else (values.T * self.counts).T


class GuideLine(NamedTuple):
    """The least-squares slopes of one X's columns on a smoother's guide."""

    X: np.ndarray
    scores: np.ndarray  # (n,) the centred guide
    slopes: np.ndarray  # (p,)


@dataclass(eq=False)
class Smoother:
    """A leave-one-out smoother. A row with no other in its window is predicted by the centre.

    The half-width, the floor and the trend may be set until the first X is smoothed.

    Parameters
    ----------
    positions : (n,) sorted values of the variable.
    order : (n,) the row of X at each position.
    half_width : h, in the positions' units.
    linear : fit a local line, not a local mean.
    floor : the least divisor Σ K of a local mean.
    counts : (n,) the weight at each position; or empty.
    units : (n,) the part of it that is one observation's, and so is left out; or empty for 1.
    guide : (n,) a score at each position, or empty. Residuals are then taken from a least-squares
        line in the score plus the smooth of what that line leaves.
    trend : that line for one X, where it is known. This spares a pass whenever that X is smoothed.
    """

    positions: np.ndarray
    order: np.ndarray
    half_width: float
    kernel: Kernel
    linear: bool = True
    floor: float = 0.0
    counts: np.ndarray = field(default_factory=_NONE.view)
    guide: np.ndarray = field(default_factory=_NONE.view)
    units: np.ndarray = field(default_factory=_NONE.view)
    trend: GuideLine | None = None

    @on_first_use
    def size(self) -> float:
        """The total weight."""
        return float(self.counts.sum()) if len(self.counts) else len(self.positions)

    @on_first_use
    def weights(self) -> np.ndarray | None:
        """(n,) `counts` in the order of X's rows, or None."""
        if not len(self.counts):
            return None
        weights = np.empty(len(self.counts))
        weights[self.order] = self.counts
        return weights

    def weighted(self, repeats: np.ndarray | None, sampling: np.ndarray | None) -> Smoother:
        """This smoother for rows of X that have these numbers of repeats and sampling weights."""
        if repeats is None and sampling is None:
            return (
                replace(self, counts=_NONE, units=_NONE, trend=None) if len(self.counts) else self
            )
        times, each = (np.ones(len(self.order)) if w is None else w for w in (repeats, sampling))
        units = (np.minimum(times, 1) * each)[self.order]
        units = _NONE if (units == 1).all() else units
        return replace(self, counts=(times * each)[self.order], units=units, trend=None)

    @property
    def grouped(self) -> bool:
        """Whether every window holds one position only, so that the smoother takes group means."""
        if (
            len(self.positions) > 1
            and self.positions[1] != self.positions[0] >= self.positions[1] - self.half_width
        ):
            return False
        steps = np.diff(self.positions)
        return not ((steps > 0) & (steps <= self.half_width)).any()

    def subset(self, at: np.ndarray) -> Smoother:
        """The smoother for the rows `order[at]` alone, taken in that order. `at` is increasing."""
        return replace(
            self,
            positions=self.positions[at],
            order=np.arange(len(at)),
            floor=self.floor * len(at) / len(self.positions),
            counts=self.counts[at] if len(self.counts) else self.counts,
            guide=self.guide[at] if len(self.guide) else self.guide,
            units=self.units[at] if len(self.units) else self.units,
            trend=None,
        )

    def reduce[Result](
        self,
        work: Callable[[Smoothed], Result],
        X: np.ndarray,
        centre: np.ndarray,
        *,
        residual: bool = False,
    ) -> Result:
        """The sum of `work` over blocks of the smoothed X − centre, which is never held whole."""
        if residual and len(self.guide):
            known = self.trend if self.trend and self.trend.X is X else self.pool(X, centre)[1]
            trend = known[1:]
        else:
            trend = _NONE, np.zeros(len(centre))
        stream = partial(self._stream, *_stored(X, self.order), centre, trend, residual)
        return total(
            map_tasks(lambda rows: total(map(work, stream(rows))), self._tasks(len(centre)))
        )

    def apply(self, X: np.ndarray, centre: np.ndarray, *, residual: bool = False) -> Smoothed:
        """The whole of the smoothed X − centre, in X's own row order."""
        whole = Smoothed(np.arange(len(X)), np.empty(X.shape), *np.empty((4, len(X))))

        def store(block: Smoothed) -> int:
            for target, part in zip(whole[1:6], block[1:6], strict=True):
                target[block.rows] = part
            return 0

        self.reduce(store, X, centre, residual=residual)
        return whole._replace(counts=self.weights)

    def pool(
        self, X: np.ndarray, centre: np.ndarray, edges: np.ndarray | None = None
    ) -> tuple[np.ndarray, GuideLine]:
        """In one pass, the unweighted sums of X − centre between adjacent edges, and X's trend."""
        weighted = scores = self.guide
        if len(scores) and len(self.counts):
            scores = scores - self.counts.dot(scores) / self.size
            weighted = scores * self.counts
        elif len(scores):
            weighted = scores = scores - np.add.reduce(scores) / len(scores)
        edges = np.array([0, len(X)]) if edges is None else edges
        sums = cell_sums(X, centre, self.order, edges, weighted)
        return sums[:-1], GuideLine(X, scores, sums[-1] / (scores.dot(weighted) or 1.0))

    @on_first_use
    def _window(self) -> int:
        """The rows in the window about the median, which is about the fullest."""
        middle, find = self.positions.item(len(self.positions) // 2), self.positions.searchsorted
        return int(find(middle + self.half_width)) - int(find(middle - self.half_width))

    def _tasks(self, p: int) -> list[slice]:
        # Every task begins by filling a window, so it should be longer than one.
        n = len(self.positions)
        return split_rows(n, p + 8, most=max(2, n // (2 * self._window + 1)))

    def _ring_slots(self, p: int) -> int:
        """Room for a window; or next to none, if that would amount to a copy of X."""
        slots = 1 << self._window.bit_length()
        affordable = max(_RING_VALUES, len(self.positions) * p // 4) // thread_count()
        return slots if slots * p <= affordable else 1

    @on_first_use
    def _even(self) -> bool:
        """Whether the positions are one apart, as ranks without ties or weights are."""
        positions, n = self.positions, len(self.positions)
        if len(self.counts) or positions.item(-1) - positions.item(0) != n - 1:
            return False
        later, earlier = positions[1:], positions[:-1]
        return n == 1 or not sum_blocks(
            lambda at: np.count_nonzero(later[at] - earlier[at] != 1), n - 1, 1
        )

    def _sweeper(
        self,
        X: np.ndarray,
        order: np.ndarray,
        centre: np.ndarray,
        trend: tuple,
        residual: bool,
        slots: int,
    ) -> Callable[..., None]:
        """`windows.sweep`, as a function of its arguments from `widths` on."""
        kernel = self.kernel.coefficients + (0.0,) * self.linear
        squared = (*self.kernel.squared, 0.0, 0.0)
        assert 2 * len(squared) <= MOST_SCALARS
        closed = self.kernel.name == "uniform"  # The others give the window's ends no weight.
        data = (X, centre, order, self.positions, self.counts, self.units, *trend, kernel, squared)
        options = (closed, self.linear, self._even, float(self.floor), residual)
        padded = -(-len(centre) // _LANES) * _LANES
        state = np.zeros(4, np.int64), np.zeros(2 * len(squared)), np.zeros((len(kernel), padded))
        ring = np.zeros((slots + 1, padded)), np.zeros(slots + 1, np.int64)
        return partial(windows.sweep, *data, *options, *state, *ring)

    def _stream(
        self,
        X: np.ndarray,
        order: np.ndarray,
        centre: np.ndarray,
        trend: tuple,
        residual: bool,
        rows: slice,
    ) -> Iterator[Smoothed]:
        p, widths = len(centre), np.array([self.half_width], dtype=float)
        sweep = self._sweeper(X, order, centre, trend, residual, self._ring_slots(p))
        for block in blocks(rows, p):
            size = block.stop - block.start
            out, stats = np.empty((size, p)), np.empty((4, size))
            sweep(widths, block.start, out, stats, *_NO_LOSSES)
            counts = self.counts[block] if len(self.counts) else None
            yield Smoothed(self.order[block], out, stats[0], stats[1], stats[2], stats[3], counts)

    def losses(
        self,
        X: np.ndarray,
        widths: np.ndarray,
        targets: np.ndarray,
        masses: np.ndarray,
        spreads: np.ndarray,
    ) -> np.ndarray:
        """At each half-width, Σ mass · ‖smooth − target‖² + spread · (1 + `own_weight`)².

        X is small and centred. All arrays are in the positions' order, and the guide is not used.
        """
        if X.shape[1] > _SLAB:  # The first sum adds up over the columns, and the second has none.
            slabs = [slice(j, j + _SLAB) for j in range(0, X.shape[1], _SLAB)]
            parts = (
                self.losses(X[:, at], widths, targets[:, at].copy(), masses, spreads * (k == 0))
                for k, at in enumerate(slabs)
            )
            return sum(parts, np.zeros(len(widths)))
        n, zero, losses = len(X), np.zeros(X.shape[1]), np.zeros(len(widths))
        slots = 1 << n.bit_length()
        sweep = self._sweeper(read_only(X), self.order, zero, (_NONE, zero), False, slots)
        sweep(widths, 0, np.empty(X.shape), np.empty((4, n)), targets, masses, spreads, losses)
        return losses


def read_only(X: np.ndarray) -> np.ndarray:
    """X as C-ordered doubles that cannot be written: the one type the loops are compiled for."""
    view = np.ascontiguousarray(X, dtype=np.float64).view()
    view.setflags(write=False)
    return view


def _stored(X: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X as the loops read it, and where the rows of `order` then start.

    A view of a series' lags, whose rows overlap and run backwards in memory, is read in place.
    """
    if -8 * X.shape[1] < X.strides[0] < 0 and X.strides[1] == 8 and X.dtype == np.float64:
        return read_only(X[::-1, : -X.strides[0] // 8]), len(X) - 1 - order
    return read_only(X), order


def cell_sums(
    X: np.ndarray,
    centre: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    scores: np.ndarray = _NONE,
) -> np.ndarray:
    """The (cells + 1, p) sums of `windows.add_to_cells`, on threads."""
    X, order = _stored(X, order)
    tasks = split_rows(len(order), len(centre))
    parts = [edges.clip(rows.start, rows.stop) for rows in tasks] if len(tasks) > 1 else [edges]

    def work(part: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(edges), len(centre)))
        windows.add_to_cells(X, centre, order, scores, part, sums)
        return sums

    return total(map_tasks(work, parts))
