"""`PHD`: principal Hessian directions."""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import chdtrc

from ...base import check_option, declares_options
from ...data import ModelData
from ...data.moments import project
from ...errors import InputError
from ..base import tail_sums
from ..directions import solve_directions
from ..moments.chi_square import FourthMoments, mixture_p_value
from ..moments.sample import hessian_moment, linear_residuals
from ..selection.scores import CurvatureTest
from ..selection.term_tests import TermTest
from .base import Columns, Influence, MomentMethod
from .permutation import Hessians, ShuffledStatistic


@declares_options
class PHD(MomentMethod):
    """Principal Hessian directions (Li, 1992; Cook, 1998): those along which E[y|X] bends.

    It sees y = x², which SIR cannot, and misses a straight line. An eigenvalue is positive where
    the surface bends up, and has the response's units. They are ordered by size.

    Parameters
    ----------
    target : "residuals" or "response"
        Look for a bend in the residuals of least squares, or in the response itself.
    n_components : "auto" or a whole number
        "auto" keeps directions until the test of dimension no longer rejects.
    alpha : the level of that test.

    Attributes
    ----------
    Those of `Reduction`.
    """

    _signed = True

    target: str = "residuals"
    n_components: str | int = "auto"
    alpha: float = 0.05

    def check_options(self) -> None:
        check_option("target", self.target, "residuals", "response")
        self._check_components()

    def _fit(self, data: ModelData) -> None:
        self._require_rows(data)
        if data.levels is not None and len(data.levels) > 2:
            raise InputError(
                f"PHD needs a numeric response, and {data.response!r} has {len(data.levels)} "
                "levels. SAVE finds the same kind of direction for groups."
            )
        sample, y = self._sample, self._centred_response()
        self._target = linear_residuals(sample, y) if self.target == "residuals" else y
        squares = sample.weighted(self._target) @ self._target
        sd = np.sqrt(squares / (sample.size - 1))
        self._target_sd = sd if squares > 0 else 1.0
        spectrum = solve_directions(hessian_moment(sample, self._target), sample.covariance, True)
        self.eigenvalues_ = spectrum.values
        statistics, scale = self._statistics(data.p), self._target_sd
        fourth = FourthMoments(
            sample, spectrum.vectors, self._target / scale, spectrum.values / scale
        )

        def test(m: np.ndarray) -> Columns:
            statistic, r = statistics[m], data.p - m
            df = r * (r + 1) // 2
            trace, square = fourth.traces(m)
            return {
                "statistic": statistic,
                "df": df,
                "p_value": mixture_p_value(statistic, trace / 2, square / 4),
                "p_value_normal": chdtrc(df, statistic),
            }

        self._set_directions(spectrum, self._test_in_turn(test), data.p)

    def _centred_response(self) -> np.ndarray:
        data = self.data_
        y = data.y - data.y[0]  # First, so that a large offset costs the mean no digits.
        return y - np.add.reduce(self._sample.weighted(y)) / self._sample.size

    def _facts(self) -> dict[str, Any]:
        return {"target": self.target}

    def _statistics(self, count: int) -> np.ndarray:
        return self._sample.size / 2 * tail_sums((self.eigenvalues_ / self._target_sd) ** 2)[:count]

    def _sort_key(self) -> np.ndarray:
        return self.data_.y

    def _shuffled_statistic(self, rows: np.ndarray) -> ShuffledStatistic:
        return Hessians(self._target[rows], self.data_.p if self.target == "residuals" else 0)

    def _make_term_test(self) -> TermTest:
        y = self._centred_response()
        return CurvatureTest(self._sample, y, linear_residuals(self._sample, y))

    def _influence(self) -> Influence:
        sample, target, V = self._sample, self._target, self.spectrum_.vectors
        cross = sample.average(
            lambda rows: sample.weighted(target[rows], rows) @ sample.centred(rows)
        )
        slopes = cross @ V

        @cache
        def third_moments(j: int) -> np.ndarray:
            return V.T @ hessian_moment(sample, project(sample.X, sample.mean, V.T[[j]])[:, 0]) @ V

        def influence(rows: slice, z: np.ndarray, j: int) -> np.ndarray:
            t = target[rows]
            if self.target == "residuals":  # The row also moves the line that they come from.
                return t * (z[j] * z - third_moments(j) @ z)
            return z[j] * (t * z - slopes[:, None]) - slopes[j] * z

        return influence
