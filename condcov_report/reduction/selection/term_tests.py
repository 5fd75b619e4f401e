"""Tests that the response is independent of one term, given the other predictors.

They are the marginal coordinate tests of Cook (2004), and of Shao, Cook and Weisberg (2007) for
SAVE. Each looks at the term's innovation: what is left of its columns after regression on the
others, whitened.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...progress import track
from ..moments.chi_square import FourthMoments, slice_variance_p_values
from ..moments.sample import SampleMoments, slice_covariances
from ..moments.slicing import Slices

Terms = Mapping[str, np.ndarray]


class Innovations(NamedTuple):
    """The terms in a model. Rows and columns of the predictors outside it hold zeros."""

    terms: Terms
    precision: np.ndarray  # (p, p) the inverse of the predictors' covariance
    basis: np.ndarray  # (p, p) X times a term's columns of this is the term's innovation


def innovations(covariance: np.ndarray, terms: Terms) -> Innovations:
    used = np.concatenate(list(terms.values()))
    block, scale = (used[:, None], used), np.sqrt(covariance.diagonal()[used])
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

    sample: SampleMoments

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


class VarianceTest(TermTest):
    """Whether the covariance of a term's innovation differs between slices."""

    def __init__(self, sample: SampleMoments, slices: Slices) -> None:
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
        traces = np.hstack([FourthMoments(self.sample, b).traces(np.arange(1)) for b in bases])
        statistic, r = self._normal_theory(model, names)[0], [basis.shape[1] for basis in bases]
        return slice_variance_p_values(statistic, r, self.sizes, *traces)


def eliminate_terms(
    test: TermTest, terms: Terms, threshold: float, keep: Sequence[str] = ()
) -> pd.DataFrame:
    """Drop terms one at a time until each p-value is at most `threshold`: a row a term.

    The weakest term by normal theory is tried first. That needs one test on the rows a step, where
    comparing all p-values would need one for every term.
    """
    left = dict(terms)
    rows: list[tuple[str, int | None, float, float]] = []  # The latest first.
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
            rows[:0] = [(names[at], None, statistic[at], p_values[at]) for at in strongest_first]
            break
        rows.insert(0, (names[weakest], step, statistic[weakest], p_values[weakest]))
        del left[names[weakest]]
    term, steps, statistics, p_value = map(list, zip(*rows, strict=True))
    path = {"kept": [at is None for at in steps], "step": pd.array(steps, dtype="Int64")}
    return pd.DataFrame({"term": term, **path, "statistic": statistics, "p_value": p_value})
