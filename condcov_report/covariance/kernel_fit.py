"""What `ConditionalCovariance` and `KernelSIR` share: Σ̂, its regularisation and its tables."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ..base import wald_table
from ..data import ModelData
from ..engine.variances import Clustered
from ..threads import on_first_use
from . import banding, estimates
from .smoother_fit import SmootherFit

MIN_ROWS = 8
MAX_TABLE_ENTRIES = 20_000
_MOST_SPLIT_REPEATS = 2**22  # With more, a row's repeats stay together when rows are halved.


class KernelFit(SmootherFit):
    """A subclass's `_fit` calls `_weigh`, `_fit_smoother` and then `_fit_matrix`."""

    @on_first_use
    def _entry_errors(self) -> Any:
        data = self.data_
        data.check_unchanged()
        if sparse.issparse(self._matrix):
            return self._as_band(self._entry_variation, data)
        return self._entry_variation(data.X, data.mean)

    def _entry_variation(self, X: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The standard error of each entry for these columns."""
        return estimates.std_errors(X, centre, self.smoother_, self.variance_)

    @property
    def covariance_std_error_(self) -> Any:
        """Each entry's standard error, computed on first use: it costs more than the fit."""
        check_is_fitted(self)
        return _widen(self.data_, self._entry_errors)

    def entries(self, conf_level: float = 0.95) -> pd.DataFrame:
        """Σ̂ with intervals: a row for each entry on or above the diagonal, and within any band."""
        check_is_fitted(self)
        i, j = self._positions()
        return self._table(i, j, conf_level)

    def explained(self, conf_level: float = 0.95) -> pd.DataFrame:
        """For each predictor, the share of its variance that the response explains.

        The interval is the share's. The p-value tests whether the predictor's mean moves at all.
        """
        check_is_fitted(self)
        variance, part = self.data_.sd**2, self._matrix.diagonal()
        std_error, p_value = self._share_inference
        wald = wald_table(part / variance, std_error, conf_level)
        shares = {"share": wald["estimate"]} | {end: wald[end] for end in ("conf_low", "conf_high")}
        columns = {"term": self.data_.columns, "variance": variance, "explained": part}
        bounded = {name: values.clip(0.0, 1.0) for name, values in shares.items()}
        return pd.DataFrame(columns | bounded | {"p_value": p_value})

    @on_first_use
    def _share_inference(self) -> tuple[np.ndarray, np.ndarray]:
        data = self.data_
        data.check_unchanged()
        return estimates.share_inference(data.X, data.mean, data.sd, self.smoother_, self.variance_)

    def _covariance_tables(self) -> dict[str, pd.DataFrame]:
        """Of a large estimate, "entries" holds the diagonal and the entries furthest from zero."""
        check_is_fitted(self)
        i, j = self._positions()
        if len(i) > MAX_TABLE_ENTRIES:
            with np.errstate(divide="ignore", invalid="ignore"):
                distance = np.where(
                    i == j, np.inf, np.abs(self._matrix[i, j]) / self._entry_errors[i, j]
                )
            top = np.sort(np.argsort(-distance, kind="stable")[:MAX_TABLE_ENTRIES])
            i, j = i[top], j[top]
        return {"explained": self.explained(), "entries": self._table(i, j)}

    def _positions(self) -> tuple[np.ndarray, ...]:
        if sparse.issparse(self._matrix):
            return sparse.triu(self._matrix, format="csr").tocoo().coords
        return np.triu_indices(self.data_.p)

    def _table(self, i: np.ndarray, j: np.ndarray, conf_level: float = 0.95) -> pd.DataFrame:
        names = pd.Series(self.data_.columns).array
        row, column = names.take(i), names.take(j)
        numbers = wald_table(self._matrix[i, j], self._entry_errors[i, j], conf_level)
        return pd.DataFrame({"term": row + ", " + column, "row": row, "column": column, **numbers})

    def _efficient(self, data: ModelData) -> estimates.Efficient:
        fit = self.smoother_, data.covariance, self.variance_
        return estimates.efficient(data.X, data.mean, *fit)

    def _fit_matrix(self, data: ModelData, efficient: np.ndarray | None = None) -> Any:
        """Set Σ̂ as the options ask, and return it. `efficient` spares computing that again."""
        self.band_: int | None = None
        if self._banded:
            self.band_ = self._choose_band(data)
            estimate = partial(
                estimates.estimate, self.method, smoother=self.smoother_, variance=self.variance_
            )
            matrix = self._as_band(estimate, data)
        elif self.method == "plugin":
            matrix = estimates.plugin(data.X, data.mean, self.smoother_)
        elif efficient is None:
            matrix = self._efficient(data).matrix
        else:
            matrix = efficient
        if self.regularization == "threshold":
            level = 2 * np.sqrt(np.log(data.p)) if self.threshold == "theory" else self.threshold
            small = np.abs(matrix) < level * self._entry_variation(data.X, data.mean)
            matrix = np.where(small & ~np.eye(data.p, dtype=bool), 0.0, matrix)
        if self.positive_semidefinite:
            matrix = project_psd(dense(matrix), data.sd)
        self._matrix, self.covariance_ = matrix, _widen(data, matrix)
        self.columns_ = data.all_columns
        return matrix

    def _as_band(self, statistic: banding.Statistic, data: ModelData) -> sparse.csr_array:
        assert self.band_ is not None
        weights = banding.band_weights(self.band_, self.regularization == "taper")
        reach = min(int(np.count_nonzero(weights)), data.p) - 1
        upper = banding.diagonals(statistic, data.X, data.mean, reach)
        return banding.as_sparse(upper * weights[: reach + 1, None])

    def _choose_band(self, data: ModelData) -> int:
        if self.band == "theory":
            return banding.theory_band(
                self.variance_.effective_size, data.p, self.smoothness, self.decay
            )
        if not isinstance(self.band, str):
            return min(int(self.band), data.p - 1 if self.regularization == "band" else 2 * data.p)

        # Ties are put in the order of a sum of the predictors, so that row order has no say.
        key = data.X @ (np.sqrt(np.arange(2, data.p + 2)) / data.sd)
        rows = np.lexsort((key, data.y))
        variance = self.variance_.take(rows)
        # What is dealt into halves: clusters, or else rows, each as often as it is repeated.
        clustered = isinstance(variance, Clustered)
        unit_of = variance.codes if isinstance(variance, Clustered) else np.arange(data.n)
        units, repeats = np.arange(unit_of.max() + 1), variance.repeats
        whole = repeats is not None and not (repeats % 1).any()
        if repeats is not None and whole and not clustered and variance.size <= _MOST_SPLIT_REPEATS:
            units, repeats = np.repeat(units, repeats.astype(int)), None

        def estimate(dealt: np.ndarray, band: int) -> np.ndarray:
            times = np.bincount(dealt, minlength=unit_of.max() + 1)[unit_of]
            at = np.flatnonzero(times)
            counts = times[at] * (1.0 if repeats is None else repeats[at])
            sampling = variance.take(at).sampling_weights
            half = self.smoother_.subset(at).weighted(
                None if (counts == 1).all() else counts, sampling
            )
            half = replace(half, floor=self.smoother_.floor * half.size / variance.size)

            def statistic(X: np.ndarray, _: np.ndarray) -> np.ndarray:
                X = X.take(rows[at], axis=0)
                centre = np.average(X, axis=0, weights=half.weights)
                return estimates.estimate(self.method, X, centre, half)

            return banding.diagonals(statistic, data.X, data.mean, band)

        taper = self.regularization == "taper"
        return banding.cv_band(estimate, units, data.p, taper, self.random_state)

    def _kernel_facts(self) -> dict[str, Any]:
        smooth = self.n_groups_ is None
        return {
            "method": self.method,
            "kernel": self.kernel if smooth else None,
            "response_scale": self.response_scale if smooth else None,
            "bandwidth": self.bandwidth_,
            "n_groups": self.n_groups_,
            "regularization": self.regularization,
            "band": self.band_,
        }


def dense(matrix: Any) -> np.ndarray:
    """A full array, from itself or from a band."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def project_psd(matrix: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Negative eigenvalues set to zero, in units of `scale` so that the data's own have no say."""
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    root = scale[:, None] * vectors * np.sqrt(values.clip(min=0.0))
    return root @ root.T


def _widen(data: ModelData, matrix: Any) -> Any:
    """The matrix with a row and a column for each left-out predictor too."""
    if data.p == len(data.all_columns):
        return matrix
    if not sparse.issparse(matrix):
        return data.widen(data.widen(matrix, np.nan), np.nan, axis=0)
    entries, shape = matrix.tocoo(), (len(data.all_columns),) * 2
    return sparse.csr_array((entries.data, data.kept[np.array(entries.coords)]), shape=shape)
