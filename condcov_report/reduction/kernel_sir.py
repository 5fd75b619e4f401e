"""`KernelSIR`: inverse regression by kernel smoothing."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from ..base import declares_options
from ..covariance import dependent, estimates
from ..covariance.kernel_fit import MIN_ROWS, KernelFit, dense
from ..data import ModelData
from ..threads import on_first_use
from .base import chi_squared_test, tail_sums
from .directions import Eigenpairs, inverse_mean_influence, loading_influence, solve_directions
from .selection.dependent import allow_for_dependence
from .selection.forward import ForwardSelection
from .selection.hidden import HiddenDirections


@declares_options
class KernelSIR(ForwardSelection, KernelFit):
    """The directions v that solve Σv = λ Cov(X) v, for a kernel estimate of Σ = Cov(E[X|Y]).

    An eigenvalue λ is the share of its direction's variance that the response explains.

    Parameters
    ----------
    n_components : "auto" or a whole number
        "auto" keeps directions until the test of dimension no longer rejects.
    alpha : the level of that test.

    The other options are those of `ConditionalCovariance`.

    Attributes
    ----------
    Those of `Reduction`; `covariance_`, `bandwidth_`, `band_` and `n_groups_` as on
    `ConditionalCovariance`; and `df_`, the smoother's effective degrees of freedom, which play the
    part of the number of slices less one.
    """

    n_components: str | int = "auto"
    alpha: float = 0.05

    def check_options(self) -> None:
        super().check_options()
        self._check_components()

    def _fit(self, data: ModelData) -> None:
        self._require_tall(data, MIN_ROWS)
        data = self._weigh(data, max(MIN_ROWS, data.p + 2))
        self._fit_smoother(data)
        # The test's null distribution is the efficient estimate's, whatever gives the directions.
        efficient = self._efficient(data)
        spectrum = solve_directions(efficient.matrix, data.covariance)
        most = min(data.p, (self.n_groups_ or data.n) - 1)
        self.df_ = efficient.df
        test = self._test_dimension(spectrum, most)
        matrix = dense(self._fit_matrix(data, efficient.matrix))
        if matrix is not efficient.matrix:
            spectrum = solve_directions(matrix, data.covariance)
        self._set_directions(spectrum, test, most)

    def _test_dimension(self, spectrum: Eigenpairs, most: int) -> dict[str, np.ndarray]:
        data, variance = self.data_, self.variance_
        if variance.simple:
            return dimension_test(spectrum.values, variance.size, self.df_, most)
        scores = dependent.smoother_scores(
            self.smoother_, dependent.score_count(self.df_), damped=True
        )
        return dependent.rank_tests(data.X, data.mean, spectrum.vectors, scores, variance, most)

    def _loading_variances(self) -> np.ndarray:
        data, variance, d = self.data_, self.variance_, self.n_components_
        n, inputs = variance.size, (data.X, data.mean, self.smoother_)

        def influence(x: np.ndarray, e: np.ndarray) -> np.ndarray:
            """(rows, 2 d p) on the raw and then the standardised loadings."""
            spectrum, x = self.spectrum_, x.T.copy()
            z, e = spectrum.vectors.T @ x, spectrum.vectors.T @ e.T
            each = [
                loading_influence(spectrum, j, x, z, inverse_mean_influence(z, e, j))
                for j in range(d)
            ]
            return np.stack(each, axis=1).reshape(-1, x.shape[1]).T

        if variance.simple:
            squares = estimates.sum_over_rows(
                lambda x, block: block.weighted(influence(x, block.values) ** 2).sum(axis=0),
                *inputs,
            )
            found = squares / n**2
        else:
            e = estimates.error_residuals(*inputs)
            found = dependent.mean_variances(
                lambda rows: influence(data.X[rows] - data.mean, e[rows]), variance
            )
            found *= dependent.fitting_factor(data.X, data.mean, self.spectrum_.vectors, variance)
        return found.reshape(2, d, data.p) * n / (n - data.p - 1)

    @on_first_use
    def _hidden(self) -> HiddenDirections:
        found = super()._hidden
        return allow_for_dependence(found, self.variance_) if self.variance_.dependent else found

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | self._covariance_tables()

    def _facts(self) -> dict[str, Any]:
        return self._kernel_facts() | {"df": self.df_}


def dimension_test(values: np.ndarray, n: float, df: float, most: int) -> dict[str, np.ndarray]:
    """Li's χ² test, on eigenvalues with the noise put back that slicing would have left in."""
    sliced = 1.0 + (values - 1.0) * (max(n - 1 - df, 0.0) / (n - 1))
    tested = range(min(most, ceil(df - 0.5)))
    freedom = np.array([(len(values) - d) * (df - d) for d in tested])
    return chi_squared_test(n * tail_sums(sliced)[: len(tested)], freedom)
