"""The tests of terms of SIR and pHd, which correlate a term with some scores of the response."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...compiled import compiled
from ..moments.chi_square import mixture_p_value
from ..moments.sample import SampleMoments
from ..moments.slicing import Slices
from .term_tests import Innovations, TermTest

# From some rows and their centred predictors, one row a column, the scores in the same layout.
Scores = Callable[[slice, np.ndarray], np.ndarray]

# The most products of a term's columns with the scores whose covariance is formed. Beyond, only its
# trace is computed, and its shape is taken from normal theory.
_MOST_PRODUCTS = 128
_NONE = np.empty(0)


class MeanTest(TermTest):
    """Whether a term's innovation is correlated with `width` centred scores of the response.

    `n_means` counts the means that were taken out of the sample: one, or one a group.
    """

    def __init__(self, sample: SampleMoments, scores: Scores, width: int, n_means: int = 1) -> None:
        self.sample, self.scores, self.width, self.n_means = sample, scores, width, n_means

        def moments(rows: slice) -> np.ndarray:
            block = sample.centred(rows).T
            values = scores(rows, block)
            weighted = sample.weighted(values.T, rows)
            return np.vstack([values @ weighted, block @ weighted])

        both = sample.average(moments, width)
        self.spread, self.cross = both[:width], both[width:]

    def normal_theory(self, model: Innovations) -> tuple[np.ndarray, np.ndarray]:
        statistic, sizes, trace, trace_square = self._normal_moments(model, list(model.terms))
        return statistic, mixture_p_value(statistic, sizes * trace, sizes * trace_square)

    def _normal_moments(
        self, model: Innovations, names: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray, float, float]:
        correlations = model.basis.T @ self.cross
        each = self.sample.size * np.vecdot(correlations, correlations)
        columns = [model.terms[name] for name in names]
        sizes = np.array([len(at) for at in columns])
        statistic = np.add.reduceat(each[np.concatenate(columns)], sizes.cumsum() - sizes)
        left = self.spread - self.cross.T @ (model.precision @ self.cross)
        return statistic, sizes, left.trace(), np.vdot(left, left)

    def p_values(self, model: Innovations, names: Sequence[str]) -> dict[str, np.ndarray]:
        n = self.sample.size
        statistic, sizes, normal_trace, normal_square = self._normal_moments(model, names)
        formed = sizes * self.width <= _MOST_PRODUCTS
        trace, own, squares = self._product_moments(model, names)
        # A row's product with itself is no part of the statistic's variance, so it is left out.
        pairs = (squares - own / n) * (n / (n - 1))
        least = trace**2 * normal_square / max(normal_trace**2, 1e-300) / sizes
        trace_square = np.where(formed, np.maximum(pairs, trace**2 / (sizes * self.width)), least)
        fitted = sum(map(len, model.terms.values())) - sizes + self.n_means
        shrunk = statistic * np.maximum(1 - fitted / n, 0)
        return {"p_value": mixture_p_value(shrunk, trace, trace_square)}

    def _product_moments(self, model: Innovations, names: Sequence[str]) -> np.ndarray:
        """(3, terms) the means of ‖v‖² and ‖v‖⁴, and ‖mean of vvᵀ‖², for `_products` v."""
        sample, width = self.sample, self.width
        basis = model.basis[:, np.concatenate([model.terms[name] for name in names])].T
        slopes = self.cross.T @ model.precision
        own_slopes, (offsets, offset_scale) = basis @ self.cross, self._offsets(basis)
        parts, start, end = [], 0, 0
        for name in names:
            r = len(model.terms[name])
            count = r * width * (r * width <= _MOST_PRODUCTS)
            parts.append((slice(start, start + r), count, slice(end, end + 2 + count * count)))
            start, end = start + r, end + 2 + count * count

        def moments(rows: slice) -> np.ndarray:
            block = sample.centred(rows).T
            scores, fitted, innovation = self.scores(rows, block), slopes @ block, basis @ block
            mass = _NONE if sample.weights is None else sample.weights[rows]
            found, shared = np.empty(end), (scores, fitted, offset_scale[rows], mass)
            for term, count, place in parts:
                products, sums = np.empty((count, block.shape[1])), found[place]
                own = innovation[term], own_slopes[term], offsets[term]
                sums[0], sums[1] = _products(*shared, *own, products)
                sums[2:] = sample.gram(products, rows).ravel()
            return found

        found = sample.average(moments, width)
        each = [found[place] for _, _, place in parts]
        return np.array([(sums[0], sums[1], sums[2:] @ sums[2:]) for sums in each]).T

    def _offsets(self, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is taken from the products: (columns, width) times (n,), which may be empty."""
        return np.zeros((len(basis), self.width)), _NONE


class CurvatureTest(MeanTest):
    """pHd's test. The scores are y, for a slope, and its linear residuals times X, for a bend."""

    def __init__(self, sample: SampleMoments, y: np.ndarray, residuals: np.ndarray) -> None:
        spread, left = (np.average(v**2, weights=sample.weights) for v in (y, residuals))
        self.y, self.residuals = y / np.sqrt(spread), residuals / np.sqrt(left or 1.0)
        super().__init__(sample, self._scores, len(sample.mean) + 1)

    def _scores(self, rows: slice, block: np.ndarray) -> np.ndarray:
        scores = np.empty((self.width, block.shape[1]))
        scores[0] = self.y[rows]
        np.matmul(self.sample.whitener.T, block, out=scores[1:])
        scores[1:] *= self.residuals[rows]
        return scores

    def _offsets(self, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The residuals sum to zero, so the mean of the innovation's own square adds no variance.
        offsets = super()._offsets(basis)[0]
        offsets[:, 1:] = basis @ self.sample.covariance @ self.sample.whitener
        return offsets, self.residuals


def slice_test(sample: SampleMoments, slices: Slices, groups: Slices | None = None) -> MeanTest:
    """SIR's test: the scores are the slices' indicators, centred within the groups."""
    labels, share = slices.labels(), slices.sizes(sample.weights) / sample.size
    group = np.zeros(len(share)) if groups is None else groups.edges.searchsorted(slices.edges[1:])
    fellows = np.equal.outer(group, group) * share
    table = (np.eye(len(share)) - fellows / fellows.sum(axis=1, keepdims=True)) / np.sqrt(share)
    n_means = 1 if groups is None else groups.n_slices
    return MeanTest(sample, partial(_looked_up, table.T.copy(), labels), len(share), n_means)


def _looked_up(table: np.ndarray, labels: np.ndarray, rows: slice, _: np.ndarray) -> np.ndarray:
    return table.take(labels[rows], axis=1, mode="clip")  # The mode spares a check of each label.


@compiled(fastmath={"contract"})
def _products(
    scores: np.ndarray,
    fitted: np.ndarray,
    offset_scale: np.ndarray,
    mass: np.ndarray,
    innovation: np.ndarray,
    own_slopes: np.ndarray,
    offsets: np.ndarray,
    products: np.ndarray,
) -> tuple[float, float]:
    """Each row's influence v on the correlations of one term, and the sums of ‖v‖² and ‖v‖⁴.

    Every array has a column for each row. v holds the products of the term's innovation with the
    scores' residuals in the model without the term. With it, a rare level would fit its own rows,
    show no variance, and always be significant. If `products` has no rows, v is not formed, and
    its length is that without the offsets.
    """
    (width, m), r = scores.shape, len(innovation)
    left, lengths = np.empty(m), np.zeros(m)
    for k in range(width):
        slope = own_slopes[0, k]
        for i in range(m):
            left[i] = scores[k, i] - fitted[k, i] + slope * innovation[0, i]
        for j in range(1, r):
            slope = own_slopes[j, k]
            for i in range(m):
                left[i] += slope * innovation[j, i]
        for j in range(r):
            if not len(products):
                for i in range(m):
                    lengths[i] += (innovation[j, i] * left[i]) ** 2
                continue
            offset, at = offsets[j, k], j * width + k
            for i in range(m):
                value = innovation[j, i] * left[i] - (offset * offset_scale[i] if offset else 0.0)
                products[at, i] = value
                lengths[i] += value * value
    first = second = 0.0
    for i in range(m):
        weighted = lengths[i] * (mass[i] if len(mass) else 1.0)
        first, second = first + weighted, second + weighted * lengths[i]
    return first, second
