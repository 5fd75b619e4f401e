"""`SAVE`: the directions along which the slices' covariances differ."""

import numpy as np

from ...base import declares_options
from ...data import ModelData
from ...errors import InputError
from ...smoothing.scales import run_edges
from ..directions import solve_directions
from ..moments.chi_square import (
    FourthMoments,
    corner_sums,
    slice_variance_p_values,
)
from ..moments.sample import slice_covariances, slice_means
from ..selection.term_tests import TermTest, VarianceTest
from .base import Columns, Influence
from .permutation import ShuffledStatistic, SlicedCovariances
from .sliced import Sliced

_MOST_SLICED_VALUES = 2**27  # SAVE holds a p × p matrix for each slice.


@declares_options
class SAVE(Sliced):
    """Sliced average variance estimation (Cook and Weisberg, 1991).

    It finds the directions along which the covariance of X changes with y, so it sees y = x², which
    SIR cannot. It needs more rows than SIR, and predictors that are close to normal.

    The options and attributes are those of `SIR`, but for `groups` and `covariance_`.
    """

    n_slices: str | int = "auto"
    n_components: str | int = "auto"
    alpha: float = 0.05

    def _fit(self, data: ModelData) -> None:
        self._require_rows(data)
        self._slice(data)
        sample, p, sizes = self._sample, data.p, self.slice_sizes_
        if len(sizes) * p * p > _MOST_SLICED_VALUES:
            raise InputError(
                f"SAVE holds a {p} × {p} matrix for each of {len(sizes)} slices, and the limit is "
                f"{_MOST_SLICED_VALUES} values. Use fewer slices or predictors."
            )
        departures = sample.covariance - slice_covariances(sample, self._slices)
        root = sample.whitener.T @ departures * np.sqrt(sizes / sample.size)[:, None, None]
        root = root.reshape(-1, p)
        spectrum = solve_directions(root.T.dot(root), sample.covariance)
        self._departures = spectrum.vectors.T @ departures @ spectrum.vectors
        statistics, fourth = self._statistics(p), FourthMoments(sample, spectrum.vectors)

        def test(m: np.ndarray) -> Columns:
            statistic, (trace, square) = statistics[m], fourth.traces(m)
            r = [p - start for start in m.tolist()]
            scale = sample.size / (sample.size - 1)  # dr's divisor here is n − 1.
            p_values = slice_variance_p_values(
                statistic, r, sizes, trace * scale, square * scale**2
            )
            df = np.array([(len(sizes) - 1) * k * (k + 1) // 2 for k in r])
            return {"statistic": statistic, "df": df, **p_values}

        self._set_directions(spectrum, self._test_in_turn(test), p)

    def _statistics(self, count: int) -> np.ndarray:
        p, squares = self.data_.p, np.square(self._departures).reshape(self.n_slices_, -1)
        return corner_sums(self.slice_sizes_.dot(squares).reshape(p, p))[:count] / 2

    def _shuffled_statistic(self, rows: np.ndarray) -> ShuffledStatistic:
        return SlicedCovariances(run_edges(self._slices.labels()[rows]))

    def _make_term_test(self) -> TermTest:
        return VarianceTest(self._sample, self._slices)

    def _influence(self) -> Influence:
        sample, labels, D = self._sample, self._slices.labels(), self._departures
        means = slice_means(sample, self._slices) @ self.spectrum_.vectors
        share = self.slice_sizes_ / sample.size
        average, fixed = np.tensordot(share, D, 1), 2 * D - D @ D
        moved_means, stacked = np.einsum("hij,hj->ih", D, means), D.reshape(-1, D.shape[2])

        def influence(rows: slice, z: np.ndarray, j: int) -> np.ndarray:
            # M = Σ share·D S⁻¹ D, with D = S − the slice's covariance; a row moves every factor.
            own, moved = labels[rows], (stacked @ z).reshape(len(D), *z.shape)
            e = z - means.T.take(own, 1)
            moved_e = moved[own, :, np.arange(len(own))].T - moved_means.take(own, 1)
            return (
                (fixed[:, j] - 2 * average[j]).T.take(own, 1)
                + _both_ways(z, average @ z, j)
                - _both_ways(e, moved_e, j)
                - np.einsum("hn,hin->in", moved[:, j] * share[:, None], moved)
            )

        return influence


def _both_ways(a: np.ndarray, b: np.ndarray, j: int) -> np.ndarray:
    """Row j of abᵀ + baᵀ, for each column of a and b."""
    return a[j] * b + b[j] * a
