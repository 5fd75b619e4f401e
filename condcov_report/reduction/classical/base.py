"""What SIR, SAVE and pHd share: weights, the permutation test, and standard errors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...base import Number, TakesWeights, check_option
from ...data import ModelData
from ...data.moments import project
from ...errors import InputError
from ...replicate import generator
from ...threads import serial_blas
from ..directions import loading_influence
from ..selection.base import TermSelection
from .permutation import ShuffledStatistic, permutation_p_values

# From some rows, their (p, rows) scores z and a direction j: their influence on row j of VᵀMV.
Influence = Callable[[slice, np.ndarray, int], np.ndarray]
Columns = dict[str, np.ndarray]

_LEAST_TESTED = 4  # Dimensions, as in dr's summary.
_MOST_REPEATED_VALUES = 2**28


class MomentMethod(TermSelection, TakesWeights):
    """Directions from Mv = λ Cov(X) v, where M is made of moments and both have the divisor n."""

    @property
    def kernel_matrix_(self) -> np.ndarray:
        """M, in the predictors' own units: shape (p, p). A left-out column has NaN."""
        check_is_fitted(self)
        root = self._sample.covariance @ self.spectrum_.vectors
        matrix = (root * self.eigenvalues_) @ root.T
        return self.data_.widen(self.data_.widen(matrix, np.nan), np.nan, axis=0)

    def predictor_tests(self, n_components: int | None = None) -> pd.DataFrame:
        """For each term, the test that the response is independent of it given all the others.

        A factor is one term. With `n_components`, `SIR` and `IRE` take that many directions as
        given, and test that the term has no part in them (Cook, 2004; Cook and Ni, 2005). That is
        the more powerful test if the number is right. It is NaN for a term without which there
        would be fewer columns than directions.
        """
        if n_components is None:
            return super().predictor_tests()
        check_is_fitted(self)
        check_option("n_components", n_components, Number(1, whole=True))
        if n_components > self._most:
            raise InputError(
                f"n_components={n_components}, but this fit can have at most {self._most}."
            )
        terms = self.data_.terms
        sizes = np.array([len(at) for at in terms.values()])
        possible = np.flatnonzero(self.data_.p - sizes >= n_components)
        columns = list(terms.values())
        with serial_blas():
            found = self._tests_given(int(n_components), [columns[k] for k in possible])
        table = pd.DataFrame({"term": list(terms), "n_columns": sizes})
        return table.join(pd.DataFrame(found, possible))

    def permutation_test(
        self, n_permutations: int = 999, n_dimensions: int = 4, random_state: Any = 0
    ) -> pd.DataFrame:
        """`dimension_test_` by permutation, for the first `n_dimensions` of 0, 1, … directions.

        It needs no large sample, but it assumes that the kept directions are independent of the
        others, as they are for normal predictors. The least p-value is 1/(n_permutations + 1).
        """
        check_is_fitted(self)
        check_option("n_permutations", n_permutations, Number(1, whole=True))
        check_option("n_dimensions", n_dimensions, Number(1, whole=True))
        self.data_.check_unchanged()
        rng, sample = generator(random_state), self._sample
        with serial_blas():
            scores = project(sample.X, sample.mean, self.spectrum_.vectors.T)
            # Sorted by the data alone, so that the same seed shuffles alike in any order of rows.
            rows = np.lexsort([np.einsum("ij,ij->i", scores, scores), self._sort_key()])
            rows = np.repeat(rows, self._repeats()[rows])
            statistic = self._statistics(min(n_dimensions, self._most))
            p_value = permutation_p_values(
                scores[rows],
                self._shuffled_statistic(rows),
                len(statistic),
                n_permutations,
                rng,
                self._runs(rows),
            )
        table = {"dimension": np.arange(len(statistic)), "statistic": statistic}
        return pd.DataFrame(table | {"n_permutations": n_permutations, "p_value": p_value})

    def _tests_given(self, d: int, columns: list[np.ndarray]) -> dict[str, np.ndarray]:
        """The statistic and the p-value of each set of columns, given d directions."""
        raise InputError(
            "Tests of predictors given the number of directions are for SIR without groups, and "
            "for IRE. Leave out n_components."
        )

    def _repeats(self) -> np.ndarray:
        data = self.data_
        if data.weights is None:
            return np.ones(data.n, dtype=int)
        if (data.weights % 1).any() or data.total_weight * data.p > _MOST_REPEATED_VALUES:
            raise InputError(
                "The permutation test repeats each row by its weight, so the weights must be whole "
                f"numbers that sum to at most {_MOST_REPEATED_VALUES // data.p}. "
                "Use dimension_test_."
            )
        return data.weights.astype(int)

    def _require_rows(self, data: ModelData) -> None:
        self._require_tall(data, 4)
        if data.total_weight < max(4, data.p + 2):
            raise InputError(
                f"The weights sum to {data.total_weight:g}, and count as that many rows; "
                f"{max(4, data.p + 2)} are needed. Scale them to sum to the sample's size."
            )

    def _test_in_turn(self, test: Callable[[np.ndarray], Columns]) -> Columns:
        """The columns of `dimension_test_`, as far as is needed: each row may be slow.

        `test` gives the columns for an array of dimensions.
        """
        least = max(_LEAST_TESTED, 0 if self.n_components == "auto" else self.n_components + 1)
        count = min(least, self._most)
        found = test(np.arange(count))
        while count < self._most and not np.count_nonzero(found["p_value"] >= self.alpha):
            more = test(np.array([count]))
            found, count = {key: np.append(found[key], more[key]) for key in found}, count + 1
        return {"dimension": np.arange(count)} | found

    def _loading_variances(self) -> np.ndarray:
        sample, spectrum, influence = self._sample, self.spectrum_, self._influence()

        def work(rows: slice) -> np.ndarray:
            x = sample.centred(rows).T.copy()
            z = spectrum.vectors.T @ x
            each = (
                loading_influence(spectrum, j, x, z, influence(rows, z, j))
                for j in range(self.n_components_)
            )
            return np.stack([sample.sum_squares(values, rows) for values in each], axis=1)

        return sample.average(work) / (sample.size - self.data_.p - 1)

    @property
    def _blind_to_symmetry(self) -> bool:
        return False

    @property
    def _most(self) -> int:
        """The most directions that the method can find."""
        return self.data_.p

    def _runs(self, rows: np.ndarray) -> np.ndarray | None:
        """The edges of the runs of `rows` within which to shuffle."""
        return None

    def _sort_key(self) -> np.ndarray:
        raise NotImplementedError

    def _shuffled_statistic(self, rows: np.ndarray) -> ShuffledStatistic:
        raise NotImplementedError

    def _statistics(self, count: int) -> np.ndarray:
        """The test's statistic for 0, 1, … count − 1 directions."""
        raise NotImplementedError

    def _influence(self) -> Influence:
        raise NotImplementedError
