"""`SIR` and `SAVE`: inverse regression on slices of the response."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...base import Number, check_option, declares_options
from ...data import ModelData
from ...data.columns import to_categorical
from ...errors import InputError
from ...smoothing.scales import run_edges
from ..base import chi_squared_test
from ..directions import solve_directions
from ..moments.chi_square import (
    FourthMoments,
    corner_sums,
    mixture_p_value,
    slice_variance_p_values,
)
from ..moments.sample import Sample, centre_within, slice_covariances, slice_means
from ..moments.slicing import Slices, default_slice_count, distinct_values, slice_response
from ..selection.scores import slice_test
from ..selection.term_tests import TermTest, VarianceTest
from .base import Columns, Influence, MomentMethod, tail_sums
from .permutation import Refit, SlicedCovariances, SlicedMeans

_MOST_SLICED_VALUES = 2**27  # SAVE holds a p × p matrix for each slice.


class Sliced(MomentMethod):
    """The slices, which SIR, SAVE and IRE share."""

    takes_matrix_response = True

    n_slices: Any

    def slices(self) -> pd.DataFrame:
        """Each slice's size and, for a single numeric response, its range."""
        data, (order, edges) = self.data_, self._slices
        table: dict[str, Any] = {"slice": np.arange(1, len(edges))}
        first, last = order[edges[:-1]], order[edges[1:] - 1]
        if "groups" in data.roles:
            table["group"] = data.roles["groups"].iloc[first].astype(str).to_numpy()
        if data.levels is not None:
            table["level"] = [data.levels[int(code)] for code in data.y[first]]
        elif data.y.ndim == 1:
            table |= {"low": data.y[first], "high": data.y[last]}
        return pd.DataFrame(table | {"size": self.slice_sizes_})

    @property
    def slice_labels_(self) -> np.ndarray:
        """Each fitted row's slice, counted from 0."""
        return self._slices.labels()

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"slices": self.slices()}

    def check_options(self) -> None:
        check_option("n_slices", self.n_slices, "auto", Number(2, whole=True))
        self._check_components()

    def _slice(self, data: ModelData, groups: Slices | None = None) -> None:
        room = int(data.total_weight) - data.p  # More slices than this give an eigenvalue of 1.
        if data.levels is not None:
            count = len(data.levels)
        elif self.n_slices == "auto":
            count = min(default_slice_count(data.p), self._most_auto_slices(data))
            count = max(2, count // (1 if groups is None else groups.n_slices))
        else:
            count = int(self.n_slices)
        self.n_slices_asked_ = count
        self._slices = slice_response(data.y, count, data.weights, groups)
        self.n_slices_, self.slice_sizes_ = self._slices.n_slices, self._slices.sizes(data.weights)
        if self.n_slices_ > room:
            raise InputError(
                f"{self.n_slices_} slices and {data.p} predictors need at least "
                f"{self.n_slices_ + data.p} rows, and there are {data.total_weight:g}. "
                "Use fewer slices, groups or predictors."
            )

    def _most_auto_slices(self, data: ModelData) -> int:
        return (int(data.total_weight) - data.p) // 2

    def _facts(self) -> dict[str, Any]:
        return {"n_slices": self.n_slices_}

    def _sort_key(self) -> np.ndarray:
        return self._slices.labels()


@declares_options
class SIR(Sliced):
    """Sliced inverse regression (Li, 1991): directions along which the mean of X moves with y.

    Parameters
    ----------
    n_slices : "auto" or a whole number
        "auto" is max(8, p + 3), or fewer if the rows are few. A text response gets a slice a level.
        For a response of k columns, each is cut into the k-th root of this.
    n_components : "auto" or a whole number
        "auto" keeps directions until the test of dimension no longer rejects.
    alpha : the level of that test.
    groups : None, or the name or position of a column of X, which is then no predictor
        Partial SIR (Chiaromonte, Cook and Li, 2002): the directions that matter within the groups,
        which are taken to share a covariance. `n_slices` then counts the slices of each group.

    Attributes
    ----------
    Those of `Reduction`, and:
    covariance_ : (p, p) the covariance of the slices' means, which estimates Cov(E[X|Y]).
    n_slices_, slice_sizes_, slice_labels_ : the slices that ties and rounding left.
    """

    n_slices: str | int = "auto"
    n_components: str | int = "auto"
    alpha: float = 0.05
    groups: str | int | None = None

    @property
    def covariance_(self) -> np.ndarray:
        return self.kernel_matrix_

    def check_options(self) -> None:
        super().check_options()
        check_option("groups", self.groups, None, str, int)

    def roles(self) -> dict[str, str | int]:
        return {} if self.groups is None else {"groups": self.groups}

    def _fit(self, data: ModelData) -> None:
        self._require_rows(data)
        self._groups = None if self.groups is None else self._find_groups(data)
        self._slice(data, self._groups)
        if self._groups is not None:
            data = self._varying_within_groups(data, self._groups)
        sample = self._sample
        self._means = slice_means(sample, self._slices)
        root = self._means * np.sqrt(self.slice_sizes_ / sample.size)[:, None]
        spectrum = solve_directions(root.T @ root, sample.covariance)
        self.eigenvalues_, m = spectrum.values, np.arange(self._most)
        df = (data.p - m) * (self._contrasts - m)
        self._set_directions(spectrum, chi_squared_test(self._statistics(len(m)), df), self._most)

    def _find_groups(self, data: ModelData) -> Slices:
        if "groups" not in data.roles:
            raise InputError(
                "These data were prepared without the groups. Use this model's prepare."
            )
        return distinct_values(to_categorical(data.roles["groups"]).codes.astype(float))

    def _varying_within_groups(self, data: ModelData, groups: Slices) -> ModelData:
        """The data less the columns that the groups determine, alone or with other columns."""
        if not self._contrasts:
            raise InputError(f"The response {data.response!r} is constant within every group.")
        within = self._sample
        flat = within.covariance.diagonal() <= 1e-20 * data.covariance.diagonal()
        centred = replace(data, X=np.where(flat, 0.0, within.X), left_out={})
        reasons = {
            name: f"{why} within the groups" for name, why in centred.usable().left_out.items()
        }
        if reasons:
            self.data_ = data.without({data.columns.index(c): why for c, why in reasons.items()})
            self._warn_left_out(reasons)
            self._require_size(self.data_, 0)
            del self._sample
        return self.data_

    @cached_property
    def _sample(self) -> Sample:
        data = self.data_
        if self._groups is None:
            return Sample.of_data(data)
        return centre_within(data.X, self._groups, data.weights)

    @property
    def _contrasts(self) -> int:
        return self.n_slices_ - (1 if self._groups is None else self._groups.n_slices)

    @property
    def _most(self) -> int:
        return min(self.data_.p, self._contrasts)

    @property
    def _blind_to_symmetry(self) -> bool:
        return self._groups is None and self.data_.y.ndim == 1

    def _facts(self) -> dict[str, Any]:
        groups = {} if self._groups is None else {"n_groups": self._groups.n_slices}
        return super()._facts() | groups

    def _statistics(self, count: int) -> np.ndarray:
        return self._sample.size * tail_sums(self.eigenvalues_)[:count]

    def _refit(self, rows: np.ndarray) -> Refit:
        return SlicedMeans(run_edges(self._slices.labels()[rows]))

    def _runs(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self._groups is None else run_edges(self._groups.labels()[rows])

    def _make_term_test(self) -> TermTest:
        return slice_test(self._sample, self._slices, self._groups)

    def _tests_given(self, d: int, columns: list[np.ndarray]) -> dict[str, np.ndarray]:
        if self._groups is not None:
            return super()._tests_given(d, columns)
        values, vectors = self.eigenvalues_[: self._most].clip(0, 1), self.spectrum_.vectors

        def leading_without(at: np.ndarray) -> float:
            # A term's rows of the eigenvectors span its innovation, in the directions' scores.
            lost = np.linalg.qr(vectors[at].T)[0][: len(values)] * np.sqrt(values)[:, None]
            return np.linalg.eigvalsh(np.diag(values) - lost @ lost.T)[-d:].sum()

        fall = values[:d].sum() - np.array([leading_without(at) for at in columns])
        statistic, left = self._sample.size * fall.clip(min=0.0), 1 - values[:d]
        sizes = np.array([len(at) for at in columns])
        p_value = mixture_p_value(statistic, sizes * left.sum(), sizes * (left @ left))
        return {"statistic": statistic, "p_value": p_value}

    def _influence(self) -> Influence:
        labels, means = self._slices.labels(), self._means @ self.spectrum_.vectors

        def influence(rows: slice, z: np.ndarray, j: int) -> np.ndarray:
            e = z - means.take(labels[rows], axis=0)
            return z[:, j, None] * z - e[:, j, None] * e

        return influence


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
        root = (
            sample.whitener.T @ departures * np.sqrt(sizes / sample.size)[:, None, None]
        ).reshape(-1, p)
        spectrum = solve_directions(root.T @ root, sample.covariance)
        self._departures = spectrum.vectors.T @ departures @ spectrum.vectors
        statistics, fourth = self._statistics(p), FourthMoments(sample, spectrum.vectors)

        def test(m: np.ndarray) -> Columns:
            r, statistic = p - m, statistics[m]
            trace, square = np.array([fourth.traces(start) for start in m.tolist()]).T
            scale = sample.size / (sample.size - 1)  # dr's divisor here is n − 1.
            p_values = slice_variance_p_values(
                statistic, r, sizes, trace * scale, square * scale**2
            )
            return {"statistic": statistic, "df": (len(sizes) - 1) * r * (r + 1) // 2, **p_values}

        self._set_directions(spectrum, self._test_in_turn(test), p)

    def _statistics(self, count: int) -> np.ndarray:
        return corner_sums(np.square(self._departures).T @ (self.slice_sizes_ / 2))[:count]

    def _refit(self, rows: np.ndarray) -> Refit:
        return SlicedCovariances(run_edges(self._slices.labels()[rows]))

    def _make_term_test(self) -> TermTest:
        return VarianceTest(self._sample, self._slices)

    def _influence(self) -> Influence:
        sample, labels, D = self._sample, self._slices.labels(), self._departures
        means = slice_means(sample, self._slices) @ self.spectrum_.vectors
        share = self.slice_sizes_ / sample.size
        average, fixed = np.tensordot(share, D, 1), 2 * D - D @ D
        moved_means, side_by_side = np.einsum("hij,hj->hi", D, means), np.hstack(list(D))

        def influence(rows: slice, z: np.ndarray, j: int) -> np.ndarray:
            # M = Σ share·D S⁻¹ D, with D = S − the slice's covariance; a row moves every factor.
            own, moved = labels[rows], (z @ side_by_side).reshape(len(z), len(D), -1)
            e, moved_e = z - means[own], moved[np.arange(len(z)), own] - moved_means[own]
            return (
                fixed[own, j]
                - 2 * average[j]
                + _both_ways(z, z @ average, j)
                - _both_ways(e, moved_e, j)
                - np.einsum("nh,nhi->ni", moved[..., j] * share, moved)
            )

        return influence


def _both_ways(a: np.ndarray, b: np.ndarray, j: int) -> np.ndarray:
    """Row j of abᵀ + baᵀ, for each row of a and b."""
    return a[:, j, None] * b + b[:, j, None] * a
