"""`IRE`: inverse regression estimation, by minimum discrepancy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import chdtrc
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ...base import Number, check_option, declares_options
from ...data import ModelData
from ...errors import InputError
from ..directions import Eigenpairs, fix_signs, solve_directions, unit_loading_influence
from ..moments.discrepancy import Discrepancy, Minimum, SliceSlopes
from ..moments.sample import SampleMoments, slice_means
from ..selection.term_tests import Innovations, Terms, TermTest
from .base import Columns
from .sliced import Sliced

# The default slices leave this many rows for each slope, whose covariance has to be inverted.
_ROWS_A_SLOPE = 10
_MOST_MOMENTS = 6000  # The side of the matrix of moments, which then takes 288 MB.


@declares_options
class IRE(Sliced):
    """Inverse regression estimation (Cook and Ni, 2005): SIR's slice means, optimally weighted.

    It finds the directions of `SIR`, and its tests need only the linearity condition. It estimates
    the covariance of p × (slices − 1) slopes, so it needs many more rows. Each dimension is a fit
    of its own: the directions for d are close to the first d of a larger fit, and not equal.

    Parameters
    ----------
    n_slices : "auto" or a whole number
        "auto" is max(8, p + 3), or fewer if that leaves under 10 rows for each slope.
    n_components, alpha : as for `SIR`.
    n_steps : how often the weights are estimated again, from the residuals of the fit so far.
        0 gives the paper's estimator and tests, and 1 is the default of R's dr.

    Attributes
    ----------
    Those of `SIR`, but for `covariance_`. `std_error_` is known only when there is one direction.
    eigenvalues_ : for each direction, the share of its variance that lies between the slices.
        The fitted directions come first, and then SIR's among those that are left.
    """

    n_slices: str | int = "auto"
    n_components: str | int = "auto"
    alpha: float = 0.05
    n_steps: int = 1

    @property
    def kernel_matrix_(self) -> np.ndarray:
        """The covariance of the slices' means, as for `SIR`: shape (p, p)."""
        check_is_fitted(self)
        return self.data_.widen(self.data_.widen(self._between, np.nan), np.nan, axis=0)

    def permutation_test(self, *_: Any, **__: Any) -> NoReturn:  # type: ignore[override]
        raise InputError("IRE has no permutation test. Use dimension_test_, or SIR's.")

    def check_options(self) -> None:
        super().check_options()
        check_option("n_steps", self.n_steps, Number(0, whole=True))

    def _fit(self, data: ModelData) -> None:
        self._require_rows(data)
        self._slice(data)
        self._require_room(data)
        sample = self._sample
        root = slice_means(sample, self._slices) * np.sqrt(self.slice_sizes_ / sample.size)[:, None]
        self._between = root.T @ root
        sliced = solve_directions(self._between, sample.covariance)
        self._start = np.linalg.solve(sample.whitener, sliced.vectors)
        self._slopes = SliceSlopes.of(sample, self._slices)
        self._unrestricted = self._slopes.discrepancy()
        self._minima: dict[int, tuple[Minimum, Discrepancy]] = {}

        def test(m: np.ndarray) -> Columns:
            statistic = np.array([self._minimum(d)[0].statistic for d in m.tolist()])
            df = (data.p - m) * (self.n_slices_ - 1 - m)
            return {"statistic": statistic, "df": df, "p_value": chdtrc(df, statistic)}

        with _invertible():
            found = self._test_in_turn(test)
            self._set_directions(sliced, found, self._most)
            self._set_directions(self._ordered(self.n_components_, sliced.sd), found, self._most)

    def _most_auto_slices(self, data: ModelData) -> int:
        return int(data.total_weight) // (_ROWS_A_SLOPE * data.p) + 1

    def _require_room(self, data: ModelData) -> None:
        p, count = data.p, self.n_slices_
        if (count + p) * p > _MOST_MOMENTS:
            raise InputError(
                f"IRE cannot hold the moments of {p} predictors in {count} slices: (slices + "
                f"predictors) × predictors may be at most {_MOST_MOMENTS}. Use fewer, or SIR."
            )
        if p * (count - 1) >= data.total_weight:
            raise InputError(
                f"IRE needs more than {p * (count - 1)} rows for {p} predictors and {count} "
                f"slices, and has {data.total_weight:g}. Use fewer slices, or SIR."
            )

    def _minimum(self, d: int) -> tuple[Minimum, Discrepancy]:
        """The fit of d directions, and the problem that it solves."""
        if d in self._minima:
            return self._minima[d]
        if d == 0:
            problem = self._slopes.discrepancy(self._start[:, :0])
            found = Minimum(problem.wald(), self._start[:, :0])
        else:
            problem = self._unrestricted
            found = problem.minimise(self._start[:, :d])
            for _ in range(self.n_steps):
                problem = self._slopes.discrepancy(found.basis)
                found = problem.minimise(found.basis)
        if not found.converged:
            self._warn(f"The search for {d} directions did not converge.", ConvergenceWarning)
        return self._minima.setdefault(d, (found, problem))

    def _ordered(self, d: int, sd: np.ndarray) -> Eigenpairs:
        found, problem = self._minimum(d)
        whitener = self._sample.whitener
        between = whitener.T @ self._between @ whitener
        others = np.linalg.qr(found.basis, mode="complete")[0][:, d:]
        others = others @ np.linalg.eigh(others.T @ between @ others)[1][:, ::-1]
        basis = np.hstack([problem.ordered(found.basis), others]) if d else others
        vectors = fix_signs(whitener @ basis, sd)
        return Eigenpairs(np.einsum("ij,ij->j", basis, between @ basis), vectors, sd)

    @property
    def _most(self) -> int:
        return min(self.data_.p, self.n_slices_ - 1)

    @property
    def _blind_to_symmetry(self) -> bool:
        return self.data_.y.ndim == 1

    def _make_term_test(self) -> TermTest:
        return SlopeTest(self._sample, self._slopes, self._fitted_basis(self.n_components_))

    def _fitted_basis(self, d: int) -> np.ndarray:
        """The directions whose residuals weight the tests of terms. The paper uses them all."""
        return self._minimum(d)[0].basis if self.n_steps else self._start

    def _tests_given(self, d: int, columns: list[np.ndarray]) -> dict[str, np.ndarray]:
        with _invertible():
            found = self._minimum(d)[0]
            problem = self._slopes.discrepancy(self._fitted_basis(d))
            without = [linalg.null_space(self._sample.whitener[at]) for at in columns]
            joint = np.array([problem.minimise(found.basis, rest).statistic for rest in without])
        statistic = (joint - found.statistic).clip(min=0.0)
        df = d * np.array([len(at) for at in columns])
        return {"statistic": statistic, "df": df, "p_value": chdtrc(df, statistic)}

    def _loading_variances(self) -> np.ndarray:
        sample, slopes, spectrum = self._sample, self._slopes, self.spectrum_
        if self.n_components_ > 1:
            return np.full((2, self.n_components_, self.data_.p), np.nan)
        direction, labels = spectrum.vectors[:, 0], self._slices.labels()
        basis = np.linalg.solve(sample.whitener, direction)[:, None]
        sensitivity = sample.whitener @ self._minimum(1)[1].sensitivity(basis)

        def work(rows: slice) -> np.ndarray:
            x = sample.centred(rows)
            q = x @ sample.whitener
            residuals = slopes.contrasts[labels[rows]] - q @ slopes.slopes.T
            moved = (residuals[:, :, None] * q[:, None]).reshape(len(x), -1).T
            each = unit_loading_influence(sensitivity, moved, direction, spectrum.sd, x.T)
            return sample.sum_squares(each, rows)

        variances = sample.average(work, slopes.slopes.size)
        return variances[:, None] / (sample.size - self.data_.p - 1)


class SlopeTest(TermTest):
    """Wald's test that a term's slopes are zero, with the residuals of the fitted directions."""

    def __init__(self, sample: SampleMoments, slopes: SliceSlopes, basis: np.ndarray) -> None:
        self.sample, self.slopes, self.basis = sample, slopes, basis

    def normal_theory(self, model: Innovations) -> tuple[np.ndarray, np.ndarray]:
        return self._wald(model, list(model.terms))

    def p_values(self, model: Innovations, names: Sequence[str]) -> dict[str, np.ndarray]:
        return {"p_value": self._wald(model, names)[1]}

    def table(self, terms: Terms) -> pd.DataFrame:
        table = super().table(terms).drop(columns="p_value_normal")
        table.insert(3, "df", table["n_columns"] * len(self.slopes.slopes))
        return table

    def _wald(self, model: Innovations, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        loadings = self.sample.whitener.T @ self.sample.covariance  # The predictors are q · this.
        kept = np.linalg.qr(loadings[:, np.concatenate(list(model.terms.values()))])[0]
        problem = self.slopes.discrepancy(self.basis, kept)
        innovations = [loadings @ model.basis[:, model.terms[name]] for name in names]
        with _invertible():
            statistic = np.array([problem.along(each).wald() for each in innovations])
        df = len(self.slopes.slopes) * np.array([each.shape[1] for each in innovations])
        return statistic, chdtrc(df, statistic)


@contextmanager
def _invertible() -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError:
        raise InputError(
            "IRE cannot invert the covariance of the slices' means, as happens when a predictor "
            "is constant within some slices. Use fewer slices, merge rare levels, or use SIR."
        ) from None
