"""A smooth surface over a few scores: a plane plus a polyharmonic spline.

The spline is a sum of |t − knot|³, which in one dimension is the natural cubic spline (Duchon,
1977). It has no length scale to choose, and beyond the data it goes on as a plane. Arrays hold one
score or one column in each of their rows, and one observation in each of their columns.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiled import compiled

_BINS = 64  # Of the histogram by which knots follow the density.
_RANK_TOLERANCE = 1e-9  # Below this share of the largest, a penalty's eigenvalue is rounding.
# Between knots, in standard deviations. Nearer ones only add a column that magnifies rounding.
_LEAST_GAP = 0.03


class Evaluated(NamedTuple):
    """A surface's columns at some rows, with what its gradient there needs."""

    columns: np.ndarray  # (1 + d + rank, n) the constant, the scores, and the curved columns
    places: np.ndarray  # (d, n) the scores in the surface's own coordinates
    distances: np.ndarray  # (knots, n)


@dataclass(frozen=True, eq=False)
class Surface:
    """The curved columns are scaled so that the spline's penalty is their coefficients' squares.

    Under coefficients of variance 1, the curved part then has a variance of 1 over the knots.
    """

    metric: np.ndarray  # (d, d) from scores to the coordinates in which the spline is isotropic
    knots: np.ndarray  # (knots, d) in those coordinates
    mapping: np.ndarray  # (rank, 1 + d + knots) from 1, the scores and the cubes to curved columns

    @property
    def d(self) -> int:
        return len(self.metric)

    @property
    def rank(self) -> int:
        """The number of curved columns."""
        return len(self.mapping)

    @property
    def width(self) -> int:
        return 1 + self.d + self.rank

    def at(self, scores: np.ndarray) -> Evaluated:
        flat, places = 1 + self.d, self.metric @ scores
        raw = np.empty((flat + len(self.knots), scores.shape[1]))
        raw[0], raw[1:flat] = 1.0, scores
        distances = _distances(places, self.knots, raw[flat:])
        columns = np.empty((self.width, scores.shape[1]))
        columns[:flat] = raw[:flat]
        np.matmul(self.mapping, raw, out=columns[flat:])
        return Evaluated(columns, places, distances)

    def gradient(self, rows: Evaluated, coefficients: np.ndarray) -> np.ndarray:
        """(k, d, n) the slopes along the scores of k functions with (k, width) coefficients."""
        flat = 1 + self.d
        raw = coefficients[:, flat:] @ self.mapping
        plane, weights = coefficients[:, 1:flat] + raw[:, 1:flat], 3 * raw[:, flat:]
        # The gradient of |t − c|³ is 3 |t − c| (t − c).
        moments = np.concatenate([weights[:, None], weights[:, None] * self.knots.T], axis=1)
        sums = moments @ rows.distances
        return self.metric.T @ (sums[:, :1] * rows.places - sums[:, 1:]) + plane[:, :, None]


def plane(d: int) -> Surface:
    """The surface that has no curved part."""
    return Surface(np.eye(d), np.empty((0, d)), np.empty((0, 1 + d)))


def surface_over(
    scores: np.ndarray, weights: np.ndarray, metric: np.ndarray, count: int
) -> Surface:
    """A surface with at most `count` knots, which are rows that lie far apart."""
    d = len(scores)
    if count <= d + 1 or not d:
        return plane(d)
    places = metric @ scores
    chosen = _far_apart(_evened(places, weights), count)
    if len(chosen) <= d + 1:
        return plane(d)
    knots = np.ascontiguousarray(places[:, chosen].T)
    cubes = np.empty((len(knots), len(knots)))
    _distances(np.ascontiguousarray(knots.T), knots, cubes)
    linear = np.column_stack([np.ones(len(knots)), scores[:, chosen].T])
    square = linear.T @ linear
    to_plane = np.linalg.solve(square + 1e-13 * square.trace() * np.eye(1 + d), linear.T)
    curved = np.eye(len(knots)) - linear @ to_plane
    penalties, axes = np.linalg.eigh(curved @ cubes @ curved)
    kept = penalties > max(_RANK_TOLERANCE * penalties[-1], 1e-12 * cubes.max())
    if not kept.any():
        return plane(d)
    root = axes[:, kept] / np.sqrt(penalties[kept] * penalties[kept].sum() / len(knots))
    return Surface(metric, knots, np.hstack([-(to_plane @ cubes @ root).T, root.T]))


def _evened(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Places moved halfway to their ranks, so that knots are denser where the rows are."""
    evened = np.empty_like(places)
    for out, values in zip(evened, places, strict=True):
        mean = values @ weights / weights.sum()
        size = np.sqrt((values - mean) ** 2 @ weights / weights.sum()) or 1.0
        drawn_in = np.arcsinh((values - mean) / size)
        low = drawn_in.min()
        at = (drawn_in - low) * (_BINS / ((drawn_in.max() - low) or 1.0))
        bins = np.minimum(at.astype(np.intp), _BINS - 1)
        mass = np.bincount(bins, weights, _BINS) / weights.sum()
        ranks = mass.cumsum()[bins] - mass[bins] * (bins + 1 - at)
        out[:] = size * (drawn_in + np.sqrt(12) * (ranks - 0.5))
    return evened


@compiled()
def _far_apart(places: np.ndarray, count: int) -> np.ndarray:
    """Rows by farthest-point sampling, from the outermost. Fewer if the distinct rows run out."""
    d, n = places.shape
    gaps, squares, chosen = np.zeros(n), np.empty(n), np.empty(count, np.int64)
    for j in range(d):
        for i in range(n):
            gaps[i] += places[j, i] ** 2
    for k in range(count):
        best = 0
        for i in range(n):
            if gaps[i] > gaps[best]:
                best = i
        if k and gaps[best] < _LEAST_GAP**2:
            return chosen[:k]
        chosen[k] = best
        for i in range(n):
            squares[i] = 0.0
        for j in range(d):
            centre = places[j, best]
            for i in range(n):
                squares[i] += (places[j, i] - centre) ** 2
        for i in range(n):
            gaps[i] = min(gaps[i], squares[i]) if k else squares[i]
    return chosen


@compiled()
def _distances(places: np.ndarray, knots: np.ndarray, cubes: np.ndarray) -> np.ndarray:
    """(knots, n) each row's distance from each knot. Their cubes are written into `cubes`."""
    d, n = places.shape
    distances = np.zeros((len(knots), n))
    for k in range(len(knots)):
        row, cube = distances[k], cubes[k]
        for j in range(d):
            centre, place = knots[k, j], places[j]
            for i in range(n):
                row[i] += (place[i] - centre) ** 2
        for i in range(n):
            root = np.sqrt(row[i])
            cube[i], row[i] = row[i] * root, root
    return distances
