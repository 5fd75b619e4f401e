"""Exact leave-one-out kernel smoothing of many columns on one variable, in O(np)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np

from ..threads import blocks, lazy, map_tasks, split_rows, sum_blocks, thread_count, total
from . import windows
from .kernels import Kernel

Result = TypeVar("Result")

_RING_VALUES = 2**22  # What the threads together may always keep of X.


class Smoothed(NamedTuple):
    """Smoothed rows. W is the smoother's matrix, whose diagonal is zero."""

    rows: np.ndarray  # (m,) which rows of X these are
    values: np.ndarray  # (m, p) WX; or the residuals (X − WX)/√(1 + noise), of X's variance given Y
    weight: np.ndarray  # (m,) Σ K over the other rows, 0 for an empty window
    own_weight: np.ndarray  # (m,) the weight in W of another row at the same position
    noise: np.ndarray  # (m,) Σ_l W_kl²
    counts: np.ndarray | None = None  # (m,) the rows' weights, if they have any

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """(m,) or (m, k) values of these rows, times their weights."""
        return values if self.counts is None else (values.T * self.counts).T


@dataclass(frozen=True, eq=False)
class Smoother:
    """A leave-one-out smoother. A row with no other in its window is predicted by the centre.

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
    """

    positions: np.ndarray
    order: np.ndarray
    half_width: float
    kernel: Kernel
    linear: bool = True
    floor: float = 0.0
    counts: np.ndarray = field(default_factory=lambda: np.empty(0))
    guide: np.ndarray = field(default_factory=lambda: np.empty(0))
    units: np.ndarray = field(default_factory=lambda: np.empty(0))

    @cached_property
    def size(self) -> float:
        """The total weight."""
        return float(self.counts.sum()) if len(self.counts) else len(self.positions)

    @cached_property
    def weights(self) -> np.ndarray | None:
        """(n,) `counts` in the order of X's rows, or None."""
        if not len(self.counts):
            return None
        weights = np.empty(len(self.counts))
        weights[self.order] = self.counts
        return weights

    def weighted(self, repeats: np.ndarray | None, sampling: np.ndarray | None) -> "Smoother":
        """This smoother for rows of X that have these numbers of repeats and sampling weights."""
        if repeats is None and sampling is None:
            return replace(self, counts=np.empty(0), units=np.empty(0))
        times, each = (np.ones(len(self.order)) if w is None else w for w in (repeats, sampling))
        units = (np.minimum(times, 1) * each)[self.order]
        whole = (units == 1).all()
        return replace(self, counts=(times * each)[self.order], units=units[: 0 if whole else None])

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

    def subset(self, at: np.ndarray) -> "Smoother":
        """The smoother for the rows `order[at]` alone, taken in that order. `at` is increasing."""
        return replace(
            self,
            positions=self.positions[at],
            order=np.arange(len(at)),
            floor=self.floor * len(at) / len(self.positions),
            counts=self.counts[at] if len(self.counts) else self.counts,
            guide=self.guide[at] if len(self.guide) else self.guide,
            units=self.units[at] if len(self.units) else self.units,
        )

    def reduce(
        self,
        work: Callable[[Smoothed], Result],
        X: np.ndarray,
        centre: np.ndarray,
        *,
        residual: bool = False,
    ) -> Result:
        """The sum of `work` over blocks of the smoothed X − centre, which is never held whole."""
        stored = _stored(X, self.order)
        trend = self._trend(X) if residual and len(self.guide) else (np.empty(0), 0 * centre)
        return total(
            map_tasks(
                lambda rows: total(map(work, self._stream(rows, *stored, centre, trend, residual))),
                self._tasks(X.shape[1]),
            )
        )

    def apply(self, X: np.ndarray, centre: np.ndarray, *, residual: bool = False) -> Smoothed:
        """The whole of the smoothed X − centre, in X's own row order."""
        whole = Smoothed(np.arange(len(X)), np.empty(X.shape), *np.empty((3, len(X))))

        def store(block: Smoothed) -> int:
            for target, part in zip(whole[1:5], block[1:5], strict=True):
                target[block.rows] = part
            return 0

        self.reduce(store, X, centre, residual=residual)
        return whole._replace(counts=self.weights)

    def _trend(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centred guide, and each column's least-squares slope on it."""
        scores, by_row = self._centred_guide
        return scores, sum_blocks(lambda rows: by_row[rows] @ X[rows], *X.shape)

    @lazy
    def _centred_guide(self) -> tuple[np.ndarray, np.ndarray]:
        if len(self.counts):
            scores = self.guide - self.counts @ self.guide / self.size
            weighted = scores * self.counts
        else:
            weighted = scores = self.guide - self.guide.sum() / self.size
        by_row, size = np.empty(len(scores)), scores @ weighted or 1.0

        def place(at: slice) -> None:
            by_row[self.order[at]] = weighted[at] / size

        map_tasks(place, split_rows(len(scores), 2))
        return scores, by_row

    @cached_property
    def _window(self) -> int:
        """The rows in the window about the median, which is about the fullest."""
        middle = self.positions[len(self.positions) // 2]
        lo, hi = self.positions.searchsorted([middle - self.half_width, middle + self.half_width])
        return int(hi - lo)

    def _tasks(self, p: int) -> list[slice]:
        # Every task begins by filling a window, so it should be longer than one.
        n = len(self.positions)
        return split_rows(n, p + 8, most=max(2, n // (2 * self._window + 1)))

    def _ring_slots(self, p: int) -> int:
        """Room for a window; or next to none, if that would amount to a copy of X."""
        slots = 1 << self._window.bit_length()
        affordable = max(_RING_VALUES, len(self.positions) * p // 4) // thread_count()
        return slots if slots * p <= affordable else 1

    @cached_property
    def _even(self) -> bool:
        positions = self.positions
        if len(self.counts) or positions[-1] - positions[0] != len(positions) - 1:
            return False
        return bool((positions[1:] - positions[:-1] == 1).all())

    def _sweeper(
        self,
        X: np.ndarray,
        order: np.ndarray,
        centre: np.ndarray,
        trend: tuple,
        residual: bool,
        slots: int,
    ) -> Callable[[float, int, bool, np.ndarray, np.ndarray], None]:
        """The loop, as a function of (half-width, first row, whether afresh, values, stats)."""
        kernel = self.kernel.coefficients + (0.0,) * self.linear
        squared = (*self.kernel.squared, 0.0, 0.0)
        closed = self.kernel.name == "uniform"  # The others give the window's ends no weight.
        data = (X, centre, order, self.positions, self.counts, self.units, *trend, kernel, squared)
        options = (closed, self.linear, self._even, float(self.floor), residual)
        window, p = np.zeros(4, dtype=np.int64), len(centre)
        state = (window, np.zeros(2 * len(squared)), np.zeros((len(kernel), p)))
        ring = np.empty((slots + 1, p)), np.full(slots + 1, -1)

        def sweep(h: float, first: int, afresh: bool, out: np.ndarray, stats: np.ndarray) -> None:
            if afresh:
                window[:] = 0
            windows.sweep(*data, h, *options, first, *state, *ring, out, stats)

        return sweep

    def _stream(
        self,
        rows: slice,
        X: np.ndarray,
        order: np.ndarray,
        centre: np.ndarray,
        trend: tuple,
        residual: bool,
    ) -> Iterator[Smoothed]:
        p = len(centre)
        sweep = self._sweeper(X, order, centre, trend, residual, self._ring_slots(p))
        for block in blocks(rows, p):
            size = block.stop - block.start
            out, stats = np.empty((size, p)), np.empty((3, size))
            sweep(float(self.half_width), block.start, False, out, stats)
            counts = self.counts[block] if len(self.counts) else None
            yield Smoothed(self.order[block], out, stats[0], stats[1], stats[2], counts)

    def at_widths(self, X: np.ndarray, widths: np.ndarray, residual: bool) -> Iterator[Smoothed]:
        """A small centred X, smoothed whole at each half-width in turn, in the positions' order.

        The guide is not used, and each result overwrites the one before.
        """
        n, zero = len(X), np.zeros(X.shape[1])
        trend, slots = (zero[:0], zero), 1 << n.bit_length()
        sweep = self._sweeper(read_only(X), self.order, zero, trend, residual, slots)
        out, stats = np.empty(X.shape), np.empty((3, n))
        smoothed = Smoothed(self.order, out, stats[0], stats[1], stats[2])
        for width in widths.tolist():
            sweep(width, 0, True, out, stats)
            yield smoothed


def read_only(X: np.ndarray) -> np.ndarray:
    """X as C-ordered doubles that cannot be written: the one type the loops are compiled for."""
    view = np.ascontiguousarray(X, dtype=np.float64).view()
    view.flags.writeable = False
    return view


def _stored(X: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X as the loops read it, and where the rows of `order` then start.

    A view of a series' lags, whose rows overlap and run backwards in memory, is read in place.
    """
    if X.dtype == np.float64 and X.strides[1] == 8 and -8 * X.shape[1] < X.strides[0] < 0:
        return read_only(X[::-1, : -X.strides[0] // 8]), len(X) - 1 - order
    return read_only(X), order


def cell_means(
    X: np.ndarray, centre: np.ndarray, order: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """The mean of X[order[a:b]] − centre for each pair of adjacent edges: shape (cells, p)."""
    X, order = _stored(X, order)
    tasks = split_rows(len(order), len(centre))
    if len(tasks) == 1:
        sums = windows.cell_sums(X, centre, order, edges)
    else:
        clipped = [edges.clip(rows.start, rows.stop) for rows in tasks]
        sums = total(map_tasks(partial(windows.cell_sums, X, centre, order), clipped))
    return sums / (edges[1:] - edges[:-1])[:, None]
