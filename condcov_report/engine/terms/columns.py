"""The columns of lines, curves and bends for a block of rows, from one compiled loop."""

from collections.abc import Mapping

import numpy as np

from ...compiled import compiled
from .bend import BendBasis
from .scales import steps

_STRIDES = (16, 8, 4, 2, 1)
_SEARCHED_KNOTS = 1 + sum(_STRIDES)  # At least a bend's `MAX_KNOTS`.


class Columns:
    """First, columns of Z times broken lines of the index. Then, the bends of columns of Z.

    Output column c is `Z[:, sources[c]]` times the function with the values `table[:, c]` at the
    anchors. `slopes` says how it changes through each cell, if not so as to meet the next value.
    All `bends` have the same rank.
    """

    def __init__(
        self,
        sources: np.ndarray,
        table: np.ndarray,
        bends: Mapping[int, BendBasis],
        slopes: np.ndarray | None = None,
    ) -> None:
        rank = max((bend.functions.shape[1] for bend in bends.values()), default=0)
        knots = np.full((len(bends), _SEARCHED_KNOTS), np.inf)
        levels, rises = np.zeros((2, len(bends), _SEARCHED_KNOTS, rank))
        for b, (at, functions) in enumerate(bends.values()):
            knots[b, : len(at)], levels[b, : len(at)] = at, functions
            rises[b, : len(at) - 1] = np.diff(functions, axis=0) / np.diff(at)[:, None]
        self.width = len(sources) + len(bends) * rank
        self._tables = (
            np.asarray(sources, dtype=np.uintp),
            np.ascontiguousarray(table),
            np.ascontiguousarray(steps(table) if slopes is None else slopes),
            np.array(list(bends), dtype=np.uintp),
            knots,
            levels,
            rises,
        )

    def __call__(self, Z: np.ndarray, places: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """The columns (rows, width), with each row times its factor.

        A row's place is the number of its cell plus its share of the way through it.
        """
        out = np.empty((len(Z), self.width))
        _fill(Z, np.ascontiguousarray(places), np.array(factors), *self._tables, out)
        return out


@compiled(fastmath={"contract"}, error_model="numpy")
def _fill(
    Z: np.ndarray,
    places: np.ndarray,
    factors: np.ndarray,
    sources: np.ndarray,
    table: np.ndarray,
    slopes: np.ndarray,
    bent: np.ndarray,
    knots: np.ndarray,
    levels: np.ndarray,
    rises: np.ndarray,
    out: np.ndarray,
) -> None:
    rank = levels.shape[2]
    for i in range(len(Z)):
        cell, factor = np.uintp(places[i]), factors[i]
        share = places[i] - cell
        for c in range(len(sources)):
            out[i, c] = factor * Z[i, sources[c]] * (table[cell, c] + share * slopes[cell, c])
    for b in range(len(bent)):
        source, first = bent[b], np.uintp(len(sources) + b * rank)
        for i in range(len(Z)):
            x, factor, knot = Z[i, source], factors[i], np.uintp(0)
            for stride in _STRIDES:  # A binary search that has no branch to mispredict.
                knot += np.uintp(stride) * np.uintp(knots[b, knot + np.uintp(stride)] <= x)
            beyond = max(x - knots[b, knot], 0.0)
            for r in range(rank):
                value = levels[b, knot, r] + beyond * rises[b, knot, r]
                out[i, first + np.uintp(r)] = factor * value
