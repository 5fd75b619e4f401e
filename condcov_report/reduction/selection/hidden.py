"""Directions that the inverse mean cannot see, such as x1 in y = x1².

Scores of the response are regressed on the directions already found, flexibly. If those are all
that matter, the residuals are uncorrelated with every function of X, whatever X's distribution.
Their principal Hessian directions among the remaining predictors are tested for that. The first
score is the response's rank, where pHd looks; the second is its distance from the median, which
moves with the spread, where SAVE looks.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.linalg import null_space

from ...data import ModelData
from ...data.moments import project
from ...multi_index.sample import evenly_spaced
from ...smoothing.scales import scaled_ranks, sort_values
from ..moments.chi_square import FourthMoments, mixture_p_value
from ..moments.sample import SampleMoments, hessian_moment

LEVEL = 0.001  # Strict, because the search is made unasked, and tries several targets.
LEAST_SHARE = 0.02  # Of a score's variance. With many rows, trifles are significant too.
MOST_ROWS = 4000  # Enough to see a direction that has the least share.
_LEADING = 0.4  # Of a direction's largest standardised loading.
_MOST_FOUND = 2  # Two are enough to send the user to forward regression.
_MOST_CLASSES = 5  # The largest are searched. Small ones show no curvature.
_ROWS_A_COEFFICIENT = 5  # With fewer, the test's χ² limit does not hold.


@dataclass(frozen=True, eq=False)
class Curvature:
    """The strongest direction of one score's residuals."""

    score: str  # "level", "spread" or "class"
    direction: np.ndarray  # (p,) in X's units, with scores of variance 1
    p_value: float  # allowing for the number of scores tried
    share: float  # of the score's variance, which the direction's square accounts for
    residuals: np.ndarray  # (rows,) of the score, whose variance is 1

    @property
    def found(self) -> bool:
        return self.p_value < LEVEL and self.share >= LEAST_SHARE


@dataclass(frozen=True, eq=False, repr=False)
class HiddenDirections:
    """What the search tried: the directions found, then the first one that fell short.

    `tried` is empty if the rows were too few to look, or no direction was left.
    """

    data: ModelData
    rows: np.ndarray  # the rows of `data` that were searched
    tried: list[Curvature]

    @property
    def found(self) -> list[Curvature]:
        return [one for one in self.tried if one.found]

    @property
    def leading_terms(self) -> list[str]:
        """The terms that make up the directions found, from the largest loading down."""
        sizes = [np.abs(one.direction) * self.data.sd for one in self.found]
        share = np.max([np.zeros(self.data.p), *(size / size.max() for size in sizes)], axis=0)
        leading = [j for j in np.argsort(-share, kind="stable") if share[j] >= _LEADING]
        return list(dict.fromkeys(self.data.term_of[j] for j in leading))

    def scores(self, one: Curvature) -> np.ndarray:
        """The searched rows' places along a direction."""
        return (self.data.X[self.rows] - self.data.mean) @ one.direction

    def tables(self) -> dict[str, pd.DataFrame]:
        kinds = {"share": float, "p_value": float, "found": bool}
        tried = {
            "direction": np.arange(1, len(self.tried) + 1),
            "score": pd.array([one.score for one in self.tried], dtype=str),
        } | {key: np.array([getattr(c, key) for c in self.tried], kinds[key]) for key in kinds}
        raw = np.array([one.direction for one in self.found]).reshape(-1, self.data.p)
        scaled = raw * self.data.sd
        loadings = {
            "direction": np.repeat(np.arange(1, len(raw) + 1), self.data.p),
            "term": pd.array(self.data.columns * len(raw), dtype=str),
            "estimate": (raw / np.linalg.norm(raw, axis=1, keepdims=True)).ravel(),
            "standardized": (scaled / np.linalg.norm(scaled, axis=1, keepdims=True)).ravel(),
        }
        return {
            "hidden_directions": pd.DataFrame(tried),
            "hidden_loadings": pd.DataFrame(loadings),
        }

    def __repr__(self) -> str:
        shown = [table.to_string(index=False) for table in self.tables().values() if len(table)]
        return "\n\n".join([f"Hidden directions found: {len(self.found)}", *shown])


def look_for_hidden(data: ModelData, known: np.ndarray) -> HiddenDirections:
    """Search at most `MOST_ROWS` rows, evenly spaced along y, beyond the `known` directions."""
    order, ordered = sort_values(data.y)
    if (ordered[1:] == ordered[:-1]).any():
        # Ties are ordered by a sum of the predictors, so that the rows' own order has no say.
        key = project(data.X, data.mean, np.sqrt(np.arange(2, data.p + 2))[None] / data.sd)
        order = np.lexsort([key[:, 0], data.y])
    rows = evenly_spaced(order, data.weights, min(int(data.total_weight), MOST_ROWS))
    scores = searched_scores(data.y[rows], data.levels is not None)
    return HiddenDirections(
        data, rows, find_curvatures(data.X[rows], scores, known) if scores else []
    )


def searched_scores(y: np.ndarray, categorical: bool) -> list[tuple[str, np.ndarray]]:
    """The functions of y whose residuals are searched, each with its kind."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) <= 2:
        return [("class", (y == value) * 1.0) for value in values[1:]]
    if categorical:
        largest = values[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]]
        return [("class", (y == value) * 1.0) for value in largest]
    rank = scaled_ranks(y)
    return [("level", rank), ("spread", (rank - 0.5) ** 2)]


def find_curvatures(
    X: np.ndarray, scores: list[tuple[str, np.ndarray]], known: np.ndarray
) -> list[Curvature]:
    """The directions found beyond the rows of `known`, then the first one that falls short."""
    # Whitening by the singular values copes with a rare level that these rows happen to miss.
    centred = X - X.mean(axis=0)
    scale = np.where(np.ptp(X, axis=0) > 0, centred.std(axis=0), np.inf)
    centred /= scale
    variances, axes = np.linalg.eigh(centred.T @ centred / len(X))
    used = variances > 1e-10 * variances[-1]
    whitener = axes[:, used] / np.sqrt(variances[used])
    Z = centred @ whitener
    seen = Z.T @ ((X - X.mean(axis=0)) @ known.T) / len(X)

    tried: list[Curvature] = []
    while len(tried) < _MOST_FOUND and seen.shape[1] < Z.shape[1]:
        basis = _flexible_basis(Z, Z @ seen)
        if len(X) < _ROWS_A_COEFFICIENT * basis.shape[1]:
            break
        score, direction, p_value, share, residuals = _strongest(Z, scores, seen, basis)
        raw = whitener @ direction / scale
        raw *= np.sign(raw[np.abs(whitener @ direction).argmax()])
        tried.append(Curvature(score, raw, p_value, share, residuals))
        if not tried[-1].found:
            break
        seen = np.column_stack([seen, direction])
    return tried


def _flexible_basis(Z: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Lines in all predictors, and polynomials in the ranks of the known directions' scores."""
    degree = int(np.clip(len(Z) ** (1 / 3) / 1.4, 3, 10))
    curves = [
        legvander(2 * scaled_ranks(np.ascontiguousarray(v)) - 1, degree)[:, 1:] for v in known.T
    ]
    pairs = [
        a[:, i] * b[:, j]
        for a, b in combinations(curves[:3], 2)
        for i in range(degree - 1)
        for j in range(min(degree, 6) - 1 - i)
    ]
    return np.column_stack([np.ones(len(Z)), Z, *curves, *pairs])


def _strongest(
    Z: np.ndarray, scores: list[tuple[str, np.ndarray]], seen: np.ndarray, basis: np.ndarray
) -> tuple[str, np.ndarray, float, float, np.ndarray]:
    n, others = len(Z), null_space(seen.T) if seen.size else np.eye(Z.shape[1])
    values = np.column_stack([score / score.std() for _, score in scores])
    names = [name for name, _ in scores]
    inverse = np.linalg.pinv(basis.T @ basis, rcond=1e-11, hermitian=True)
    residuals = values - basis @ (inverse @ (basis.T @ values))

    # Far rows are drawn in, or with heavy tails a few of them would be the whole statistic.
    rest = Z @ others
    reach = np.sqrt(rest.shape[1]) + 1
    rest *= reach / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), reach)
    sample = SampleMoments.of(rest)

    found = []
    for name, target in zip(names, np.ascontiguousarray(residuals.T), strict=True):
        whitener = sample.whitener
        roots, axes = np.linalg.eigh(whitener.T @ hessian_moment(sample, target) @ whitener)
        axes = whitener @ axes
        (trace,), (square,) = FourthMoments(sample, axes, target, roots).traces(np.arange(1))
        p_value = mixture_p_value((n - basis.shape[1]) * (roots @ roots), trace, square)
        axis = axes[:, np.abs(roots).argmax()]
        bend = (sample.centred() @ axis) ** 2
        bend -= basis @ (inverse @ (basis.T @ bend))
        share = (bend @ target) ** 2 / max(bend @ bend, 1e-8 * n) / n
        direction = others @ axis / np.linalg.norm(axis)
        found.append((name, direction, min(1.0, float(p_value) * len(names)), float(share), target))
    return max(found, key=lambda one: (one[2] < LEVEL and one[3] >= LEAST_SHARE) * one[3] - one[2])
