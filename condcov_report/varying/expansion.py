"""The columns of a fit that selects nothing: every term's line, its bend, and its variation.

The variation and the bends average zero over the rows, and a bend holds no line. So a line's
coefficient is its column's average effect.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from ..engine.terms.bend import MAX_KNOTS, BendBasis, line_weights
from ..engine.terms.columns import Columns
from ..engine.terms.scales import Tally, interpolate, scale_of, spread_out, tally
from ..engine.variances import Clustered
from ..threads import sum_blocks
from .problem import centres_and_sizes

if TYPE_CHECKING:
    from .inputs import Specification

LINE, VARIATION, BEND = range(3)

_ANCHORS = 64  # Lines between so many points follow a polynomial of degree 18 closely enough.
_QUANTILES = 16_384  # Of a predictor, which stand for its rows when its bend is made.
_MOST_COLUMNS = 400  # The sandwich costs their square for each row.
# Times n^0.2, the functions of the index. An average needs few, a test among many terms must see a
# wave, and the focus keeps its band narrow. Then the fewest rows for each column.
_AVERAGE_FUNCTIONS, _CURVE_FUNCTIONS, _FOCUS_FUNCTIONS = 1 / 2.2, 1.15, 0.8
_AVERAGE_ROWS, _CURVE_ROWS = 10.0, 4.0
_ROWS_A_FUNCTION = 12  # A rare level gets one function of the index for so many of its rows.
_UNITS_A_FUNCTION = 4  # The same for clusters, from which a test's covariance is estimated.


class BasisSize(NamedTuple):
    """How many functions each part gets, and the fewest rows that may be left for each column."""

    variation: int
    bend: int
    rows_a_column: float
    averages: bool  # An average must not rest on extrapolating a curve, and a test needs one.


def size_for_averages(n: float) -> BasisSize:
    """Small, for power: what it leaves out biases an average only at second order."""
    variation = int(np.clip(round(_AVERAGE_FUNCTIONS * n**0.2), 1, 3))
    return BasisSize(variation, min(variation + 1, 3), _AVERAGE_ROWS, averages=True)


def size_for_curves(n: float) -> BasisSize:
    """Large enough that the bias of a smooth curve is small beside its standard error."""
    variation = int(np.clip(round(_CURVE_FUNCTIONS * n**0.2), 2, 8))
    return BasisSize(variation, min(variation + 1, 8), _CURVE_ROWS, averages=False)


def information(spec: Specification) -> float:
    """The number of rows, or for a binary or count outcome the number that its events are worth."""
    n, outcome = spec.variance.effective_size, spec.outcome
    if isinstance(spec.variance, Clustered):  # Between the worth of the rows and of the clusters.
        n = min(n, (n * spec.variance.n_units) ** 0.5)
    if not outcome.family.discrete:
        return n
    events = float(spec.weights @ outcome.y)
    if outcome.family.name == "binomial":
        events = min(events, float(spec.weights.sum()) - events)
    return min(n, 2 * events)


@dataclass(frozen=True, eq=False)
class Expansion:
    """Columns in the order in which they may claim a place: lines, variation, and then bends.

    Attributes
    ----------
    X : the kept terms' columns. Standardised, and after any intercept, they are the m columns Z.
    places, centres, scales : (m,) each one's position among the model's columns, and what is
        subtracted from it and divides it. A scale is infinite for a column that has no spread.
    source, part, order : (k,) each column's column of Z; its part; and its place in that, from 1.
    anchors, table : values of the index, and the functions at them of the lines and variation.
    cells : (n,) each row's position among the anchors.
    """

    X: np.ndarray
    places: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    source: np.ndarray
    part: np.ndarray
    order: np.ndarray
    anchors: np.ndarray
    table: np.ndarray
    cells: np.ndarray
    columns: Columns

    def standardised(self, rows: slice) -> np.ndarray:
        """(rows, m) Z."""
        block = self.X[rows]
        Z = np.ones((len(block), len(self.places)))
        Z[:, len(self.places) - block.shape[1] :] = block
        Z -= self.centres
        Z /= self.scales
        return Z

    def rows(self, rows: slice, factors: np.ndarray) -> np.ndarray:
        """(rows, k) the columns of a block of rows, each row times its factor."""
        return self.columns(self.standardised(rows), self.cells[rows], factors)

    def functions(self, rows: slice) -> np.ndarray:
        """(rows, k) what multiplies each column's source: 1, a function of the index, or 0."""
        values = interpolate(self.cells[rows], np.arange(len(self.anchors)), self.table)
        return np.pad(values, ((0, 0), (0, len(self.source) - values.shape[1])))

    def of(self, places: np.ndarray) -> np.ndarray:
        """Which of the k columns belong to these columns of the model."""
        return np.isin(self.places[self.source], places)

    def coefficient(self, place: int, index: np.ndarray) -> np.ndarray:
        """(len(index), k) contrasts for a model column's coefficient there, in its own units."""
        own = np.flatnonzero(self.of(np.array(place)) & (self.part != BEND))
        contrasts = np.zeros((len(index), len(self.source)))
        contrasts[:, own] = interpolate(index, self.anchors, self.table[:, own])
        return contrasts / self.scales[self.source]


def expand(spec: Specification, kept: np.ndarray, size: BasisSize) -> Expansion:
    """The expansion of the terms at the positions `kept`."""
    data, weights = spec.data, spec.weights if spec.weighted else None
    first = int(data.intercept)
    terms = [term for term in kept.tolist() if term >= first]
    places = np.concatenate([np.arange(first), *(spec.terms[term] for term in terms)])
    own = places[first:] - first
    X = data.X if np.array_equal(own, np.arange(data.p)) else data.X.take(own, axis=1)
    centres, scales = centres_and_sizes(X, np.full(len(own), data.intercept), weights)
    centres, scales = np.append(np.zeros(first), centres), np.append(np.ones(first), scales)
    ends = np.cumsum([first, *(len(spec.terms[term]) for term in terms)])
    spans = [np.arange(a, b) for a, b in pairwise(ends)]

    anchors, ranks = _anchors(tally(spec.index, weights), _ANCHORS)
    indicators = [is_indicator(X, span - first) for span in spans]
    may_bend = [s[0] for s, flag in zip(spans, indicators, strict=True) if len(s) == 1 and not flag]
    n = information(spec)
    variation, rank = _within_budget(size, n, len(places), len(may_bend))
    most = np.zeros(len(places), dtype=int)
    for term, span, flag in zip(terms, spans, indicators, strict=True):
        wanted, support = variation, np.inf
        if flag:
            support = _support(X[:, span - first], spec, size.averages)
        if spec.focus[term]:
            wanted = _focus_functions(n * min(1.0, 2 * support / spec.variance.size), size)
        wanted = min(wanted, max(spec.variance.n_units // _UNITS_A_FUNCTION, 1))
        if flag:
            support *= min(1.0, spec.variance.n_units / spec.variance.size) ** 0.5
            wanted = min(wanted, max(int(support // _ROWS_A_FUNCTION), int(not size.averages)))
        most[span] = wanted
    # What the intercept's curve misses would be noise, or pass for a correlated term's effect.
    most[:first] = min(2 * size.variation + 2, max(int(n // 10), 1))
    most = most.clip(max=len(anchors) - 1)

    functions = legvander(2 * ranks - 1, most.max())
    order, source = np.nonzero(np.arange(most.max() + 1)[:, None] <= most)
    table = functions[:, order]
    if first and most[0] > 1:  # The index itself, whose line no polynomial in its rank follows.
        order, source = np.append(order, most[0] + 1), np.append(source, 0)
        table = np.column_stack([table, (anchors - anchors[0]) / np.ptp(anchors)])
    bends = {}
    for j in may_bend if rank else ():
        values, counts = tally(X[:, j - first], weights, _QUANTILES)
        bends[j] = _bend(Tally((values - centres[j]) / scales[j], counts), rank)
    cells = np.interp(spec.index, anchors, np.arange(len(anchors)))
    masses = _hat_sums(cells, weights, len(anchors))
    table[:, order > 0] -= masses / masses.sum() @ table[:, order > 0]
    return Expansion(
        X=X,
        places=places,
        centres=centres,
        scales=scales,
        source=np.append(source, np.repeat(list(bends), rank)).astype(int),
        part=np.append(np.where(order > 0, VARIATION, LINE), np.full(len(bends) * rank, BEND)),
        order=np.append(order, np.tile(np.arange(1, rank + 1), len(bends))),
        anchors=anchors,
        table=table,
        cells=cells,
        columns=Columns(source, table, bends),
    )


def is_indicator(X: np.ndarray, own: np.ndarray) -> bool:
    """Whether a term's `own` columns of X are a factor's dummies, or one column of two values."""
    if len(own) > 1:
        columns = X[:, own]
        return bool(((columns == 0) | (columns == 1)).all() and columns.sum(axis=1).max() == 1)
    column = X[:, own[0]]
    if len(np.unique(column[:20])) > 2:
        return False
    return bool(((column == column.min()) | (column == column.max())).all())


def _focus_functions(n: float, size: BasisSize) -> int:
    """Few, for a narrow band: a focus whose variation is plain has the selected model's curve."""
    return int(np.clip(round(_FOCUS_FUNCTIONS * n**0.2), 2, max(size.variation, 2)))


def _support(columns: np.ndarray, spec: Specification, every_level: bool) -> float:
    """The rows at a factor's rarest level, or at its second commonest."""
    repeats = spec.variance.repeats
    marked = columns > columns.min(axis=0)
    counts = marked.sum(axis=0) if repeats is None else repeats @ marked
    counts = np.sort(np.append(counts, spec.variance.size - counts.sum()))
    return float(counts[0 if every_level else -2])


def _within_budget(size: BasisSize, n: float, lines: int, bent: int) -> tuple[int, int]:
    """The functions of each variation and of each bend, cut in turn until the rows bear them."""
    room = min(n / size.rows_a_column, _MOST_COLUMNS)
    variation, rank = size.variation, size.bend
    while lines * (1 + variation) + bent * rank > room and max(variation, rank) > 1:
        variation, rank = (variation, rank - 1) if rank > variation else (variation - 1, rank)
    if size.averages and 2 * lines + bent > room:
        # Without variation, a line's coefficient is still an average, weighted by its precision.
        rank = int(np.clip((room - lines) // max(bent, 1), 1, size.bend))
        return 0, rank if lines + bent <= n / 2 else 0
    if 2 * lines + bent > n / 2:
        return int(2 * lines <= 0.75 * n), 0
    return variation, rank


def _anchors(counted: Tally, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Some of a variable's values, half by rank and half by equal steps, and their ranks."""
    ranks, raw = (scale_of(name, counted)(counted.values) for name in ("rank", "raw"))
    chosen = spread_out((ranks + raw) / 2, count)
    return counted.values[chosen], ranks[chosen]


def _hat_sums(cells: np.ndarray, weights: np.ndarray | None, count: int) -> np.ndarray:
    """(count,) the weighted sum of a broken line over the rows is these times its values."""

    def sums(rows: slice) -> np.ndarray:
        cell, own = cells[rows].astype(np.intp), None if weights is None else weights[rows]
        passed = np.bincount(cell, (cells[rows] - cell) * (1.0 if own is None else own), count)
        return np.bincount(cell, own, count) - passed + np.roll(passed, 1)

    return sum_blocks(sums, len(cells), 1)


def _bend(counted: Tally, rank: int) -> BendBasis:
    """The square of x and polynomials in its rank, each less its nearest straight line.

    The square follows a parabola into the tails, and the ranks suit a skewed predictor.
    """
    values, counts = counted.values, line_weights(counted)
    knots, ranks = _anchors(counted, MAX_KNOTS)
    functions = legvander(2 * ranks - 1, rank - 1)
    functions[:, 0] = knots**2
    cells, lines = np.interp(values, knots, np.arange(len(knots))), legvander(knots, 1)
    moments = np.array([_hat_sums(cells, w, len(knots)) for w in (counts, counts * values)])
    functions -= lines @ np.linalg.lstsq(moments @ lines, moments @ functions)[0]
    # Of a function that was a line only rounding is left, which must not count as a column.
    functions *= np.abs(functions).max(axis=0) > 1e-8
    return BendBasis(knots, functions)
