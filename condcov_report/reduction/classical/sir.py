"""`SIR`: the directions along which the slices' means differ."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...base import check_option, declares_options
from ...data import ModelData
from ...data.columns import to_categorical
from ...errors import InputError
from ...smoothing.scales import run_edges
from ...threads import on_first_use
from ..base import chi_squared_test, tail_sums
from ..directions import inverse_mean_influence, solve_directions
from ..moments.chi_square import (
    mixture_p_value,
)
from ..moments.sample import SampleMoments, centre_within, slice_means
from ..moments.slicing import Slices, distinct_values
from ..selection.scores import slice_test
from ..selection.term_tests import TermTest
from .base import Influence
from .permutation import ShuffledStatistic, SlicedMeans
from .sliced import Sliced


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
        spectrum = solve_directions(root.T.dot(root), sample.covariance)
        self.eigenvalues_, most = spectrum.values, self._most
        m = np.arange(most)
        df = (data.p - m) * (self._contrasts - m)
        self._set_directions(spectrum, chi_squared_test(self._statistics(most), df), most)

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

    @on_first_use
    def _sample(self) -> SampleMoments:
        data = self.data_
        if self._groups is None:
            return SampleMoments.of_data(data)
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

    def _shuffled_statistic(self, rows: np.ndarray) -> ShuffledStatistic:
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
        labels, means = self._slices.labels(), self.spectrum_.vectors.T @ self._means.T
        return lambda rows, z, j: inverse_mean_influence(z, z - means.take(labels[rows], 1), j)
