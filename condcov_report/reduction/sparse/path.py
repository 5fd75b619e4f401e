"""One sparse regression: a group elastic net selects terms, and ridge regression refits them.

The net minimises ‖y − Zb‖²/2n + penalty · Σ_g √p_g ‖b_g‖ + ridge · ‖b‖²/2. Its ridge part keeps
correlated predictors together, where the lasso would keep one of them. The refit takes away the
shrinkage of the first part, which would otherwise have to be bought back with false selections.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from ...errors import InputError
from ...threads import map_tasks
from .solver import minimise

# From none, for a few strong predictors, to much, for correlated groups.
RIDGES = (0.0, 0.1, 0.3, 1.0, 3.0)
_LEAST_RIDGE = 0.01  # At 200 rows; it keeps the refit defined among near-duplicate predictors.
_STEP = 0.9  # From one penalty to the next.
_MOST_STEPS = 80  # They take the penalty below a thousandth of its start.
_PATIENCE = 8  # Steps past the best.
_INTO_NOISE = 0.7  # Of the largest correlation that chance gives.
_SURPLUS = 30  # Predictors beyond the best fit's, after which a falling path is given up.
_MOST_SELECTED = 300  # Each step refits them, at a cost of their cube.
_MOST_WORKING = 5000  # Each subset holds a Gram matrix of this size.
_ALL_AT_ONCE = 100  # So few columns are quicker solved together than screened.


class SparseFit(NamedTuple):
    """The regression at the chosen penalties, and the cross-validation that chose them."""

    coefficients: np.ndarray  # (p,)
    penalty: float
    ridge: float
    explained: float  # The share of y's variance that is predicted in held-out rows.
    path: np.ndarray  # (steps, 4) penalty, ridge, columns selected, explained: at the chosen ridge
    converged: bool


class _Candidate(NamedTuple):
    score: float  # Candidates sort by this, and then by their place on the path.
    step: int
    net: int
    penalty: float
    size: int
    explained: float
    columns: np.ndarray
    coefficients: np.ndarray


class ElasticNets:
    """The nets of one response on several subsets of rows, each with several ridges.

    They share a working set of terms, so that one product with Z checks them all for optimality.

    Parameters
    ----------
    Z : (n, p) centred columns. Within a term, ZᵀZ/n is at most the identity.
    edges : (terms + 1,) the first column of each term, and then p.
    subsets : (subsets, n) each row's weight in the subset that a net is fitted to.
    ridges : rising. A larger one selects more, and is given up once it selects too many columns.
    size : the weight of all rows, which is n by default.
    """

    def __init__(
        self,
        Z: np.ndarray,
        edges: np.ndarray,
        y: np.ndarray,
        subsets: np.ndarray,
        ridges: np.ndarray,
        size: float | None = None,
    ) -> None:
        self.Z, self.edges, self.y, self.ridges = Z, edges, y, ridges
        self.size, totals = size or len(y), subsets.sum(axis=1)
        self.weights = subsets / totals[:, None]
        self.steps = self.size / totals  # No term's Gram matrix exceeds this.
        self.sizes = np.diff(edges)
        self.most = min(round(self.size) // 2, _MOST_SELECTED)
        self.converged = True
        self.terms = self.columns = np.empty(0, dtype=np.int64)
        self.working = Z[:, :0]
        self.gram = np.empty((len(subsets), 0, 0))
        self.cross = np.empty((len(subsets), 0))
        self.coefficients = np.empty((len(subsets), len(ridges), 0))
        self.refitted: np.ndarray = self.coefficients
        self.pull = self._pull(self.coefficients[:, :1])
        self.entry = float(self.pull.max())
        if Z.shape[1] <= min(self.size // 10, _ALL_AT_ONCE):
            # From here on, no step reads the rows.
            self._admit(np.arange(len(self.sizes)))
            self.pull[:] = 0.0

    def solve(self, penalty: float) -> np.ndarray:
        """Which of `columns` each net selects: shape (subsets, ridges, columns)."""
        while True:
            # Among many near-duplicates all pull at once, and the first few satisfy the rest.
            wanted = np.flatnonzero(self.pull > _STEP * penalty)
            wanted = wanted[np.argsort(-self.pull[wanted], kind="stable")]
            self._admit(wanted[: max(50, len(self.terms))])
            edges = np.concatenate([[0], self.sizes[self.terms].cumsum()])
            self.converged &= minimise(
                self.gram, self.cross, edges, self.steps, self.ridges, penalty, self.coefficients
            )
            sparse = np.count_nonzero(self.coefficients[0], axis=1) <= self.most
            self.keep_ridges(int(np.append(sparse, False).argmin()))
            self.pull = self._pull(self.coefficients)
            if not (self.pull > penalty).any():
                return self.coefficients != 0

    def keep_ridges(self, count: int) -> None:
        """Go on with the `count` smallest ridges only, or with one."""
        self.ridges = self.ridges[: max(count, 1)]
        self.coefficients = np.ascontiguousarray(self.coefficients[:, : len(self.ridges)])

    def refit(self, selected: np.ndarray) -> np.ndarray:
        """Each net's ridge regression on the columns that it selected, in `selected`'s shape."""
        # Most steps along the path change few nets' selections, and the others keep their refit.
        refitted, last = np.zeros(selected.shape), self.refitted[:, : selected.shape[1]]
        refitted[..., : last.shape[2]] = last
        ridges = self.ridges + _LEAST_RIDGE * 200 / self.size
        for subset, net in np.argwhere((selected != (refitted != 0)).any(axis=2)).tolist():
            (kept,) = selected[subset, net].nonzero()
            refitted[subset, net] = 0.0
            if kept.size:
                gram = self.gram[subset].take(kept, 0).take(kept, 1)
                gram.ravel()[:: kept.size + 1] += ridges[net]
                refitted[subset, net, kept] = dposv(gram, self.cross[subset].take(kept))[1]
        self.refitted = refitted
        return refitted

    def _pull(self, coefficients: np.ndarray) -> np.ndarray:
        """For each term outside the working set, the penalty below which some net wants it."""
        if len(self.terms) == len(self.sizes):
            return np.zeros(len(self.sizes))
        residuals = (self.y - coefficients @ self.working.T) * self.weights[:, None]
        squares = np.square(residuals.reshape(-1, len(self.y)) @ self.Z)
        if len(self.sizes) < self.Z.shape[1]:
            squares = np.add.reduceat(squares, self.edges[:-1], axis=1) / self.sizes
        pull = np.sqrt(squares.max(axis=0))
        pull[self.terms] = 0.0
        return pull

    def _admit(self, terms: np.ndarray) -> None:
        if not terms.size:
            return
        new = np.concatenate([np.arange(self.edges[t], self.edges[t + 1]) for t in terms])
        old = len(self.columns)
        if old + len(new) > _MOST_WORKING:
            raise InputError(
                f"More than {_MOST_WORKING} columns compete for selection, which is no sparse "
                "model. Raise penalty, or lower ridge."
            )
        self.terms = np.concatenate([self.terms, terms])
        self.columns = np.concatenate([self.columns, new])
        self.working = self.Z.take(self.columns, axis=1)
        gram = np.empty((len(self.weights), len(self.columns), len(self.columns)))
        gram[:, :old, :old] = self.gram
        for subset, weights in enumerate(self.weights):
            rows = self.working.compress(weights > 0, axis=0)
            gram[subset, old:] = rows[:, old:].T * weights[weights > 0] @ rows
        gram[:, :old, old:] = gram[:, old:, :old].transpose(0, 2, 1)
        self.gram = gram
        self.cross = (self.weights * self.y) @ self.working
        self.coefficients = np.pad(self.coefficients, [(0, 0), (0, 0), (0, len(new))])


def cross_validate(
    Z: np.ndarray,
    edges: np.ndarray,
    y: np.ndarray,
    training: np.ndarray,
    penalty: float | None = None,
    ridge: float | None = None,
) -> SparseFit:
    """Regress y, of mean 0 and variance 1, on Z. Penalties left as None are cross-validated.

    `training` holds the rows' weights in all the data, and then without each fold. A direction has
    no scale, so each fold's prediction is rescaled to fit its training rows: a large ridge is
    judged by its direction, not by its shrinkage.
    """
    n = float(training[0].sum())
    ridges = np.array(RIDGES if ridge is None else [float(ridge)])
    nets = ElasticNets(Z, edges, y, training, ridges, n)
    shares = training.sum(axis=1)[1:, None] / n
    tried: list[_Candidate] = []
    leaders: dict[int, _Candidate] = {}  # Each ridge's best so far.
    entry = _entry(Z, edges, y * training[0] / n)
    for step, value in enumerate(_penalties(entry, penalty, _STEP)):
        refitted = nets.refit(nets.solve(value))
        errors = _held_out_errors(nets, refitted, shares)
        for net, (error, b) in enumerate(zip(errors, refitted[0], strict=True)):
            size = int(np.count_nonzero(b))
            # The least error of many is too good by chance, most of all for the larger models.
            # Fits that differ by rounding alone tie, as those of one column do at every ridge.
            score = round(n * np.log(error + 1e-12) + size / 2, 3) if size else np.inf
            tried.append(_Candidate(score, step, net, value, size, 1 - error, nets.columns, b))
            leaders[net] = min(leaders[net], tried[-1]) if step else tried[-1]
        if penalty is not None:
            continue
        if np.count_nonzero(refitted[0, 0]) >= nets.most:
            break
        # After a dominant predictor the path is flat for long, and weaker ones are still to come.
        # So patience counts only once the penalty lets noise in.
        best = min(leaders.values())
        noise = np.sqrt((1 - best.explained) * 2 * np.log(2 * len(edges)) / n)
        if value < _INTO_NOISE * noise and step - best.step >= _PATIENCE:
            break
        hopeful = [now.net for now in tried[-len(errors) :] if _is_hopeful(now, leaders[now.net])]
        if not hopeful:
            break
        nets.keep_ridges(hopeful[-1] + 1)
    best = min(c for c in tried if penalty is None or c.step == step)
    if penalty is None:  # Of penalties that give the same fit, the middle one is the steadiest.
        tied = [c for c in tried if (c.score, c.net) == (best.score, best.net)]
        best = tied[len(tied) // 2]
    coefficients = np.zeros(Z.shape[1])
    coefficients[best.columns] = best.coefficients
    ridge = ridges[best.net]
    path = np.array([(c.penalty, ridge, c.size, c.explained) for c in tried if c.net == best.net])
    return SparseFit(coefficients, best.penalty, ridge, best.explained, path, nets.converged)


def _held_out_errors(nets: ElasticNets, refitted: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each ridge's mean squared error. A fold's moments are all rows' less its training rows'."""
    b = refitted[1:]
    square, product = (b @ nets.gram[1:] * b).sum(axis=2), (b * nets.cross[1:, None]).sum(axis=2)
    scale = product / np.maximum(square, 1e-300)
    held_square = (b @ nets.gram[0] * b).sum(axis=2) - shares * square
    held_product = b @ nets.cross[0] - shares * product
    return (1 + (scale**2 * held_square - 2 * scale * held_product).sum(axis=0)).clip(min=0.0)


def _is_hopeful(now: _Candidate, best: _Candidate) -> bool:
    """False once a ridge holds many more columns than at its best, and predicts worse for it."""
    return now.size <= best.size + _SURPLUS or now.explained >= best.explained


def _entry(Z: np.ndarray, edges: np.ndarray, weighted: np.ndarray) -> float:
    """The penalty at which the first term enters, from y times each row's share of the weight."""
    squares = np.add.reduceat(np.square(weighted @ Z), edges[:-1]) / np.diff(edges)
    return float(np.sqrt(squares.max()))


def _penalties(entry: float, last: float | None, ratio: float) -> Iterator[float]:
    """Falling penalties, each a warm start for the next."""
    for step in range(1, _MOST_STEPS + 1):
        if last is not None and entry * ratio**step <= last:
            break
        yield entry * ratio**step
    if last is not None:
        yield float(last)


def reselect(
    Z: np.ndarray,
    edges: np.ndarray,
    y: np.ndarray,
    fit: SparseFit,
    subsets: np.ndarray,
    size: float,
) -> np.ndarray:
    """The columns of as many terms as the fit has, chosen anew on each subset: (subsets, p).

    The count is kept and not the penalty, which on fewer rows would let far more noise in.
    """
    wanted = np.count_nonzero(np.add.reduceat(np.abs(fit.coefficients), edges[:-1]))
    selected = np.zeros((len(subsets), len(edges) - 1), dtype=bool)

    def choose(start: int) -> None:
        chosen = selected[start : start + 10]
        nets = ElasticNets(Z, edges, y, subsets[start : start + 10], np.array([fit.ridge]), size)
        for penalty in _penalties(nets.entry, None, _STEP**2):
            nets.solve(penalty)
            starts = nets.sizes[nets.terms].cumsum() - nets.sizes[nets.terms]
            norms = np.add.reduceat(nets.coefficients[:, 0] ** 2, starts, axis=1)
            for subset in np.flatnonzero(chosen.sum(axis=1) < wanted):
                largest = np.argsort(-norms[subset], kind="stable")[:wanted]
                chosen[subset] = False
                chosen[subset, nets.terms[largest]] = norms[subset, largest] > 0
            if (chosen.sum(axis=1) == wanted).all():
                break

    # Ten at a time: each subset adds noise of its own to the shared working set.
    map_tasks(choose, range(0, len(subsets), 10))
    return np.repeat(selected, np.diff(edges), axis=1)
