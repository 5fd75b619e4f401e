"""Tests that the response is independent of one term, given the other predictors.

They are the marginal coordinate tests of Cook (2004), and of Shao, Cook and Weisberg (2007) for
SAVE. Each looks at the term's innovation: what is left of its columns after regression on the
others, whitened.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...progress import track
from ..moments.chi_square import FourthMoments, mixture_p_value, slice_variance_p_values
from ..moments.sample import Sample, slice_covariances
from ..moments.slicing import Slices

Terms = Mapping[str, np.ndarray]

# The most products of a term's columns with the scores whose covariance is formed. Beyond, only its
# trace is computed, and its shape is taken from normal theory.
_MOST_PRODUCTS = 128


class Innovations(NamedTuple):
    """The terms in a model. Rows and columns of the predictors outside it hold zeros."""

    terms: Terms
    precision: np.ndarray  # (p, p) the inverse of the predictors' covariance
    basis: np.ndarray  # (p, p) X times a term's columns of this is the term's innovation


def innovations(covariance: np.ndarray, terms: Terms) -> Innovations:
    used = np.concatenate(list(terms.values()))
    block, scale = np.ix_(used, used), np.sqrt(covariance.diagonal()[used])
    units = np.outer(scale, scale)
    precision, basis = np.zeros((2, *covariance.shape))
    precision[block] = np.linalg.inv(covariance[block] / units) / units
    basis[:, used] = precision[:, used] / np.sqrt(precision.diagonal()[used])
    for columns in terms.values():
        if len(columns) > 1:
            root = np.linalg.cholesky(precision[np.ix_(columns, columns)])
            basis[:, columns] = precision[:, columns] @ np.linalg.inv(root).T
    return Innovations(terms, precision, basis)


class TermTest(ABC):
    """A test of each term, in any model made of the sample's columns."""

    sample: Sample

    @abstractmethod
    def normal_theory(self, model: Innovations) -> tuple[np.ndarray, np.ndarray]:
        """Each term's statistic, and its p-value for normal predictors. Reads no row."""

    @abstractmethod
    def p_values(self, model: Innovations, names: Sequence[str]) -> dict[str, np.ndarray]:
        """`p_value` of the named terms, for predictors of any shape, and any other column."""

    def table(self, terms: Terms) -> pd.DataFrame:
        model = innovations(self.sample.covariance, terms)
        statistic, normal = self.normal_theory(model)
        sizes = [len(columns) for columns in terms.values()]
        described = {"term": list(terms), "n_columns": sizes, "statistic": statistic}
        found = self.p_values(model, list(terms))
        return pd.DataFrame({**described, **found, "p_value_normal": normal})


class MeanTest(TermTest):
    """Whether a term's innovation is correlated with some scores of the response.

    `scores(rows)` gives `width` centred scores for each of those rows. `n_means` counts the means
    that were taken out of the sample: one, or one a group.
    """

    def __init__(
        self, sample: Sample, scores: Callable[[slice], np.ndarray], width: int, n_means: int = 1
    ) -> None:
        self.sample, self.scores, self.width, self.n_means = sample, scores, width, n_means

        def moments(rows: slice) -> np.ndarray:
            values = scores(rows)
            return np.hstack([values, sample.centred(rows)]).T @ sample.weighted(values, rows)

        self.spread, self.cross = np.split(sample.average(moments, width), [width])

    def normal_theory(self, model: Innovations) -> tuple[np.ndarray, np.ndarray]:
        statistic, sizes, trace, trace_square = self._normal_moments(model, list(model.terms))
        return statistic, mixture_p_value(statistic, sizes * trace, sizes * trace_square)

    def _normal_moments(
        self, model: Innovations, names: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray, float, float]:
        each = self.sample.size * np.square(model.basis.T @ self.cross).sum(axis=1)
        columns = [model.terms[name] for name in names]
        sizes = np.array([len(at) for at in columns])
        statistic = np.add.reduceat(each[np.concatenate(columns)], sizes.cumsum() - sizes)
        left = self.spread - self.cross.T @ (model.precision @ self.cross)
        return statistic, sizes, left.trace(), np.square(left).sum()

    def p_values(self, model: Innovations, names: Sequence[str]) -> dict[str, np.ndarray]:
        sample, n = self.sample, self.sample.size
        statistic, sizes, normal_trace, normal_square = self._normal_moments(model, names)
        basis = model.basis[:, np.concatenate([model.terms[name] for name in names])].T
        slopes, own_slopes = self.cross.T @ model.precision, self.cross.T @ basis.T
        parts = [slice(stop - size, stop) for size, stop in zip(sizes, sizes.cumsum(), strict=True)]
        formed = sizes * self.width <= _MOST_PRODUCTS

        def moments(rows: slice) -> np.ndarray:
            block = sample.centred(rows).T
            residuals, innovation = self.scores(rows).T - slopes @ block, basis @ block
            mass = sample.weighted(np.ones(block.shape[1]), rows)
            found = []
            for part, wanted in zip(parts, formed, strict=True):
                # Residuals without the term. With it, a rare level would fit its own rows, show no
                # variance, and always be significant.
                left = residuals + np.dot(own_slopes[:, part], innovation[part])
                if wanted:
                    products = self._products(innovation[part], left, basis[part], rows)
                    lengths, gram = np.square(products).sum(axis=0), sample.gram(products.T, rows)
                else:
                    lengths = np.square(left).sum(axis=0) * np.square(innovation[part]).sum(axis=0)
                    gram = np.empty(0)
                found += [np.array([mass @ lengths, mass @ lengths**2]), gram.ravel()]
            return np.concatenate(found)

        ends = np.cumsum(2 + formed * (sizes * self.width) ** 2)
        found = np.split(sample.average(moments, self.width), ends[:-1])
        trace, own = np.array([term[:2] for term in found]).T
        # A row's product with itself is no part of the statistic's variance, so it is left out.
        pairs = np.array([term[2:] @ term[2:] for term in found]) - own / n
        least = trace**2 * normal_square / max(normal_trace**2, 1e-300) / sizes
        trace_square = np.where(
            formed, np.maximum(pairs * n / (n - 1), trace**2 / (sizes * self.width)), least
        )
        fitted = sum(map(len, model.terms.values())) - sizes + self.n_means
        shrunk = statistic * np.maximum(1 - fitted / n, 0)
        return {"p_value": mixture_p_value(shrunk, trace, trace_square)}

    def _products(
        self, innovation: np.ndarray, residuals: np.ndarray, basis: np.ndarray, rows: slice
    ) -> np.ndarray:
        """Each row's influence on the correlations: shape (the term's columns × width, rows)."""
        return (innovation[:, None] * residuals).reshape(-1, residuals.shape[1])


class CurvatureTest(MeanTest):
    """pHd's test. The scores are y, for a slope, and its linear residuals times X, for a bend."""

    def __init__(self, sample: Sample, y: np.ndarray, residuals: np.ndarray) -> None:
        spread, left = (np.average(v**2, weights=sample.weights) for v in (y, residuals))
        self.y, self.residuals = y / np.sqrt(spread), residuals / np.sqrt(left or 1.0)
        super().__init__(sample, self._scores, len(sample.mean) + 1)

    def _scores(self, rows: slice) -> np.ndarray:
        products = self.sample.centred(rows) @ self.sample.whitener * self.residuals[rows, None]
        return np.column_stack([self.y[rows], products])

    def _products(
        self, innovation: np.ndarray, residuals: np.ndarray, basis: np.ndarray, rows: slice
    ) -> np.ndarray:
        # The residuals sum to zero, so the mean of the innovation's own square adds no variance.
        overlap = basis @ self.sample.covariance @ self.sample.whitener
        products = super()._products(innovation, residuals, basis, rows)
        return products - np.outer(np.insert(overlap, 0, 0.0, axis=1), self.residuals[rows])


class VarianceTest(TermTest):
    """Whether the covariance of a term's innovation differs between slices."""

    def __init__(self, sample: Sample, slices: Slices) -> None:
        self.sample, self.sizes = sample, slices.sizes(sample.weights)
        self.departures = slice_covariances(sample, slices) - sample.covariance

    def normal_theory(self, model: Innovations) -> tuple[np.ndarray, np.ndarray]:
        return self._normal_theory(model, list(model.terms))

    def _normal_theory(
        self, model: Innovations, names: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        r = np.array([len(model.terms[name]) for name in names])
        basis, starts = (
            model.basis[:, np.concatenate([model.terms[n] for n in names])],
            r.cumsum() - r,
        )
        squares = np.tensordot(self.sizes / 2, np.square(basis.T @ self.departures @ basis), 1)
        statistic = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1).diagonal()
        return statistic, chdtrc((len(self.sizes) - 1) * r * (r + 1) / 2, statistic)

    def p_values(self, model: Innovations, names: Sequence[str]) -> dict[str, np.ndarray]:
        bases = [model.basis[:, model.terms[name]] for name in names]
        traces = np.array([FourthMoments(self.sample, basis).traces(0) for basis in bases]).T
        statistic, r = self._normal_theory(model, names)[0], [basis.shape[1] for basis in bases]
        return slice_variance_p_values(statistic, np.array(r), self.sizes, *traces)


def eliminate_terms(
    test: TermTest, terms: Terms, threshold: float, keep: Sequence[str] = ()
) -> pd.DataFrame:
    """Drop terms one at a time until each p-value is at most `threshold`: a row a term.

    The weakest term by normal theory is tried first. That needs one test on the rows a step, where
    comparing all p-values would need one for every term.
    """
    left = dict(terms)
    rows: list[tuple[str, bool, int | None, float, float]] = []
    for step in track(range(1, len(terms) + 1), total=len(terms), label="Elimination"):
        model, names = innovations(test.sample.covariance, left), list(left)
        statistic, normal = test.normal_theory(model)
        free = [at for at in np.lexsort([statistic, -normal]) if names[at] not in keep]
        p_values = np.zeros(len(names))
        if free:
            p_values[free[0]] = test.p_values(model, [names[free[0]]])["p_value"][0]
        if p_values.max() <= threshold:
            p_values = test.p_values(model, names)["p_value"]
        weakest = max(free, key=p_values.__getitem__, default=None)
        if weakest is None or p_values[weakest] <= threshold:
            strongest_first = np.lexsort([-statistic, p_values])
            rows += [(names[at], True, None, statistic[at], p_values[at]) for at in strongest_first]
            break
        rows.append((names[weakest], False, step, statistic[weakest], p_values[weakest]))
        del left[names[weakest]]
    table = pd.DataFrame(rows, columns=["term", "kept", "step", "statistic", "p_value"])
    table = table.astype({"step": "Int64"})
    return table.sort_values("step", ascending=False, na_position="first", ignore_index=True)
