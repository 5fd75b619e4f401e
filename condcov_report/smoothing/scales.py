"""Sorting a variable, and its ranks."""

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import ndtri

from ..threads import map_tasks, split_rows

_FEW = 2048  # Up to here, packing costs more than it saves.


def sort_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of finite doubles, and the doubles in that order.

    numpy sorts integers several times faster than it finds an order. So each value's leading bits
    and its row number are packed into one integer, and those are sorted.
    """
    if len(values) <= _FEW:
        order = values.argsort()
        ordered = values[order]
        if not count_ties(ordered):  # Without ties, any sort is stable.
            return order, ordered
    n, least = len(values), values.min()
    row_bits, parts = (1 << n.bit_length()) - 1, split_rows(n, 2)
    keys, order, ordered = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n)

    def pack(at: slice) -> None:
        # Doubles from zero up sort as their bits do. Subtracting rounds, but swaps none.
        part = keys[at]
        np.subtract(values[at], least, out=part.view(np.float64))
        part &= (2**63 - 1) ^ row_bits
        part |= np.arange(at.start, at.stop)

    def unpack(at: slice) -> None:
        values.take(np.bitwise_and(keys[at], row_bits, out=order[at]), out=ordered[at], mode="clip")

    map_tasks(pack, parts)
    if len(parts) > 1:
        keys.partition(n // 2)
    map_tasks(np.ndarray.sort, np.split(keys, [n // 2]) if len(parts) > 1 else [keys])
    map_tasks(unpack, parts)
    # Values that differ only in their last bits. Each run of equal leading bits is sorted again.
    runs = np.unique(keys[:-1][ordered[1:] < ordered[:-1]] | row_bits)
    if len(runs):
        starts, ends = keys.searchsorted(runs ^ row_bits), keys.searchsorted(runs, "right")
        sizes = ends - starts
        at = np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        mended = at[ordered[at].argsort(kind="stable")]
        order[at], ordered[at] = order[mended], ordered[mended]
    return order, ordered


def run_edges(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and then the length: shape (runs + 1,)."""
    starts = np.empty(len(ordered) + 1, dtype=bool)
    starts[0] = starts[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
    return starts.nonzero()[0]


def count_ties(ordered: np.ndarray) -> int:
    """How many sorted values equal the one before them."""
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def mid_ranks(ordered: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Mid-rank − ½ of sorted values, which may have weights. Over n, that is the rank scale."""
    if counts is not None:
        edges = run_edges(ordered)
        masses = np.add.reduceat(counts, edges[:-1])
        return np.repeat(masses.cumsum() - masses / 2, np.diff(edges))
    if not count_ties(ordered):
        return np.arange(0.5, len(ordered))
    edges = run_edges(ordered)
    return np.repeat((edges[:-1] + edges[1:]) / 2, np.diff(edges))


def normal_scores(ranks: np.ndarray, size: float | None = None) -> np.ndarray:
    """Φ⁻¹(u) for u on the rank scale, from `mid_ranks` of rows whose weights sum to `size`."""
    scores = ranks / (len(ranks) if size is None else size)
    map_tasks(lambda at: ndtri(scores[at], out=scores[at]), split_rows(len(ranks), 8))
    return scores


def rank_cosines(ranks: np.ndarray, count: int) -> np.ndarray:
    """(n, count) cos(πku) for k from 1, of u on the rank scale, by Chebyshev's recurrence."""
    return chebvander(np.cos(np.pi * ranks), count)[:, 1:]


def scaled_ranks(values: np.ndarray) -> np.ndarray:
    """(mid-rank − ½)/n of each value, in the values' own order."""
    order, ordered = sort_values(values)
    scaled = np.empty(len(values))
    scaled[order] = mid_ranks(ordered) / len(values)
    return scaled
