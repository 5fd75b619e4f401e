"""The model as every algorithm here sees it: free of units, with its rows' order along the index.

The predictors are never copied whole. They are standardised a block of rows at a time.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data import moments
from ..engine.families import Outcome
from ..engine.terms.scales import Tally, tally
from ..smoothing.scales import sort_values
from .inputs import CONSTANT, ZERO, Specification

_NO_SPREAD = 1e-13  # Of a column's mean. A smaller spread is the rounding error of a constant.


@dataclass(frozen=True, eq=False)
class Problem:
    """The terms that were not screened out. Each one's columns are orthonormal.

    A Gaussian response has unit size, and has lost its offset. Coefficients θ are `units @ θ` in
    the data's units, plus `origin` on the intercept.
    """

    spec: Specification
    kept: np.ndarray  # (terms,) each term's place among the specification's
    given: np.ndarray  # (columns,) each column's place among the specification's
    terms: list[np.ndarray]
    X: np.ndarray  # (n, p) in the data's units, without the intercept's column
    centre: np.ndarray  # (p,)
    whitener: np.ndarray  # (p, columns) takes X less its centre to the standardised columns
    outcome: Outcome
    origin: float
    spread: float

    @property
    def intercept(self) -> bool:
        return self.spec.data.intercept

    @property
    def columns(self) -> int:
        return self.whitener.shape[1]

    @property
    def weights(self) -> np.ndarray:
        return self.spec.weights

    @property
    def n(self) -> float:
        """The number of rows, repeats included."""
        return self.spec.variance.size

    @cached_property
    def free_rows(self) -> float:
        """`n` less the absorbed levels."""
        return max(self.n - (self.spec.absorbed.df if self.spec.absorbed else 0), 1.0)

    @cached_property
    def fixed(self) -> np.ndarray:
        return self.spec.fixed[self.kept]

    @cached_property
    def required(self) -> np.ndarray:
        return self.spec.required[self.kept]

    @property
    def price(self) -> float:
        return self.spec.price

    @cached_property
    def order(self) -> np.ndarray:
        """(n,) the rows, sorted by the index."""
        order = sort_values(self.spec.index)[0]
        return order.astype(np.min_scalar_type(-len(order)))

    @cached_property
    def index_tally(self) -> Tally:
        return tally(self.spec.index, self.weights if self.spec.weighted else None)

    @cached_property
    def units(self) -> np.ndarray:
        units = np.zeros((self.columns, self.columns))
        units[int(self.intercept) :] = self.spread * self.whitener
        if self.intercept:
            units[0] = -self.centre @ units[1:]
            units[0, 0] = self.spread
        return units

    def standardised(self, rows: slice | np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Some rows of some columns, which are in rising order, and one spare column after them."""
        X = self.X[rows] if isinstance(rows, slice) else self.X.take(rows, axis=0)
        whitener = np.zeros((len(self.centre), len(columns) + 1))
        whitener[:, :-1] = self.whitener[:, columns]
        Z = (X - self.centre) @ whitener
        if self.intercept and len(columns) and columns[0] == 0:
            Z[:, 0] = 1.0
        return Z

    def column(self, j: int) -> np.ndarray:
        """(n,) the standardised column of a term that has only one."""
        source = j - self.intercept
        return (self.X[:, source] - self.centre[source]) * self.whitener[source, j]

    def columns_of(self, chosen: np.ndarray) -> np.ndarray:
        """The columns of the terms where `chosen` is true."""
        return np.concatenate([np.empty(0, int), *(self.terms[j] for j in np.flatnonzero(chosen))])

    def by_term(self, values: np.ndarray, fill: object) -> np.ndarray:
        """Values for the kept terms, spread over all the specification's."""
        whole = np.full((len(self.spec.terms), *values.shape[1:]), fill, dtype=values.dtype)
        whole[self.kept] = values
        return whole

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Values (anchors, columns, ...) for the kept columns, with zeros for the others."""
        whole = np.zeros((len(values), sum(map(len, self.spec.terms)), *values.shape[2:]))
        whole[:, self.given] = values
        return whole

    def in_units(self, values: np.ndarray) -> np.ndarray:
        """Standardised coefficients (anchors, columns), for the data's own columns."""
        values = values @ self.units.T
        values[:, : int(self.intercept)] += self.origin
        return self.by_column(values)

    def whole_predictor(self, eta: np.ndarray) -> np.ndarray:
        """Put a standardised linear predictor in the data's units, with the offset, in place."""
        eta *= self.spread
        eta += self.origin
        if self.spec.outcome.offset is not None:
            eta += self.spec.outcome.offset
        return eta


def standardised_problem(spec: Specification, kept: np.ndarray) -> Problem:
    """The problem of the terms at the positions `kept`."""
    first, weights = int(spec.data.intercept), spec.weights if spec.weighted else None
    given = np.sort(np.concatenate([spec.terms[j] for j in kept]))
    terms = [given.searchsorted(spec.terms[j]) for j in kept]
    X = spec.data.X
    if len(kept) < len(spec.terms):
        X = X.take(given[first:] - first, axis=1)
    centred = centred_columns(spec)[given[first:]]
    centre, sizes = centres_and_sizes(X, centred, weights)
    whitener = np.zeros((X.shape[1], len(given)))
    for term in terms[first:]:
        own = term - first
        whitener[own[:, None], term] = term_whitener(X, own, centre, sizes, weights)

    outcome, origin, spread = spec.outcome, 0.0, 1.0
    if outcome.family.linear:
        y = outcome.y if outcome.offset is None else outcome.y - outcome.offset
        if first and spec.fixed[0] != ZERO:
            origin = float(np.average(y, weights=weights))
        y = y - origin
        spread = float(np.average(y * y, weights=weights)) ** 0.5 or 1.0
        y /= spread
        outcome = replace(outcome, y=y, offset=None)
    return Problem(spec, kept, given, terms, X, centre, whitener, outcome, origin, spread)


def centred_columns(spec: Specification) -> np.ndarray:
    """The columns whose offset the intercept is able to absorb."""
    centred = np.zeros(spec.data.intercept + spec.data.p, dtype=bool)
    if spec.data.intercept and spec.fixed[0] != ZERO:
        for term, fixed in zip(spec.terms[1:], spec.fixed[1:], strict=True):
            centred[term] = spec.fixed[0] != CONSTANT or fixed in (ZERO, CONSTANT)
    return centred


def centres_and_sizes(
    X: np.ndarray, centred: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's centre, and its root mean square about that: infinite if it has none."""
    if not X.shape[1]:
        return np.empty(0), np.empty(0)
    centre = moments.column_means(X, weights) * centred
    total = len(X) if weights is None else weights.sum()
    sizes = np.sqrt(moments.squares(X, centre, weights) / total)
    return centre, np.where(sizes > _NO_SPREAD * np.abs(centre), sizes, np.inf)


def term_whitener(
    X: np.ndarray,
    own: np.ndarray,
    centre: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray:
    """What makes a term's columns orthonormal, so that no verdict depends on a baseline level."""
    if len(own) == 1:
        return 1 / sizes[own, None]
    total = len(X) if weights is None else weights.sum()
    scatter = moments.scatter(X.take(own, axis=1), centre[own], weights) / total
    variances, axes = np.linalg.eigh(scatter / sizes[own] / sizes[own, None])
    return axes * (variances > 1e-10) / np.sqrt(variances.clip(1e-10)) / sizes[own, None]
