"""`KernelSIR`: inverse regression by kernel smoothing."""

from typing import Any

import numpy as np
import pandas as pd

from ..base import declares_options
from ..covariance import estimates
from ..covariance.kernel_fit import MIN_ROWS, KernelFit, dense
from ..data import ModelData
from .base import chi_squared_test
from .directions import Spectrum, inverse_mean_influence, solve_directions
from .selection.base import TermSelection


@declares_options
class KernelSIR(TermSelection, KernelFit):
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
        self._fit_smoother(data)
        # The test's null distribution is the efficient estimate's, whatever gives the directions.
        efficient = estimates.efficient(data.X, data.mean, self.smoother_, data.covariance)
        spectrum = solve_directions(efficient.matrix, data.covariance)
        most = min(data.p, (self.n_groups_ or data.n) - 1)
        self.df_ = efficient.df
        test = self._test_dimension(spectrum, most)
        matrix = dense(self._fit_matrix(data, efficient.matrix))
        if matrix is not efficient.matrix:
            spectrum = solve_directions(matrix, data.covariance)
        self._set_directions(spectrum, test, most)

    def _test_dimension(self, spectrum: Spectrum, most: int) -> dict[str, np.ndarray]:
        return dimension_test(spectrum.values, self.data_.n, self.df_, most)

    def _loading_variances(self) -> np.ndarray:
        def work(x: np.ndarray, e: np.ndarray) -> np.ndarray:
            influence = inverse_mean_influence(self.spectrum_, x, e)
            squares = [(influence(j) ** 2).sum(axis=1) for j in range(self.n_components_)]
            return np.stack(squares, axis=1)

        data = self.data_
        squares = estimates.sum_over_rows(work, data.X, data.mean, self.smoother_)
        return squares / (data.n * (data.n - data.p - 1))

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | self._covariance_tables()

    def _facts(self) -> dict[str, Any]:
        return self._kernel_facts() | {"df": self.df_}


def dimension_test(values: np.ndarray, n: int, df: float, most: int) -> dict[str, np.ndarray]:
    """Li's χ² test, on eigenvalues with the noise put back that slicing would have left in."""
    sliced = 1 - (1 - values) * max(n - 1 - df, 0.0) / (n - 1)
    d = np.arange(min(most, int(np.ceil(df - 0.5))))
    return chi_squared_test(n * sliced[::-1].cumsum()[::-1][d], (len(values) - d) * (df - d))
