"""Which terms a forward fit needs: their tests, and a selection."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base.elimination import Elimination, checked_threshold
from ..errors import InputError
from ..multi_index import term_tests
from ..threads import on_first_use, serial_blas
from .base import ForwardFit

_MOST_ELIMINATED = 1000  # Directions times columns. Elimination costs their cube.


class TermResults(ForwardFit):
    def predictor_tests(self) -> pd.DataFrame:
        """For each term, the test that the response needs it, given all the others.

        A factor is one term. After a sparse fit, only the selected terms are tested, and their
        p-values are multiplied by the number of terms, which allows for the search. A dense fit
        with fewer than two rows a column has the linear model's tests, and with one row none.
        """
        check_is_fitted(self)
        return self._tests.copy()

    def eliminate(self, threshold: str | float = "auto", keep: Sequence[str] = ()) -> Elimination:
        """Drop the weakest term, again and again, until each p-value is at most `threshold`.

        "auto" is `alpha` over the number of terms, so that the chance of keeping any needless term
        is about `alpha`. Terms named in `keep` stay in any case.
        """
        check_is_fitted(self)
        level, keep = checked_threshold(threshold, keep, self.data_.terms, self.alpha)
        if not self._can_eliminate:
            raise InputError(
                f"Backward elimination cannot judge {self.data_.p:,} columns on {self.data_.n:,} "
                "rows. Use sparse=True, which selects them."
            )
        with serial_blas():
            table = term_tests.eliminate(self._coefficients, self._fitted_terms, level, keep)
        others = [term for term in self.data_.terms if term not in self._fitted_terms]
        unselected = pd.DataFrame({"term": others, "kept": [term in keep for term in others]})
        if others:
            table = pd.concat([table, unselected], ignore_index=True)
        return Elimination(self, level, table)

    @property
    def elimination_(self) -> Elimination:
        """`eliminate()` with its defaults, computed on first use."""
        check_is_fitted(self)
        return Elimination(self, self.alpha / len(self.data_.terms), self._eliminated.copy())

    def selection(self) -> pd.DataFrame:
        """Each term that the fit uses, and whether it is selected: the selected ones first.

        These are the terms that a sparse fit chose, or else those that `eliminate()` keeps. A dense
        fit to as many columns as rows cannot tell the terms apart, and selects them all.
        `p_value` is the term's test given all the others.
        """
        tests = self.predictor_tests()[["term", "p_value"]]
        selected = np.full(len(tests), self.n_components_ > 0)
        if self._can_eliminate and not self.sparse_:
            selected = tests["term"].isin(self.elimination_.kept).to_numpy()
        table = tests.assign(selected=selected)[["term", "selected", "p_value"]]
        return table.sort_values(
            ["selected", "p_value"], ascending=[False, True], ignore_index=True
        )

    @on_first_use
    def _coefficients(self) -> term_tests.TermEstimates | None:
        self._check_data()
        return term_tests.coefficients_of(self.solution_.loadings)

    @on_first_use
    def _tests(self) -> pd.DataFrame:
        tests = term_tests.term_tests(self._coefficients, self._fitted_terms)
        if self.sparse_:
            p_values = ["p_value", "p_value_normal"]
            tests[p_values] = (tests[p_values] * len(self.data_.terms)).clip(upper=1.0)
        return tests

    @on_first_use
    def _eliminated(self) -> pd.DataFrame:
        return self.eliminate().table

    @property
    def _can_eliminate(self) -> bool:
        columns = len(self._fitted_columns)
        small = columns * max(self.n_components_, 1) <= _MOST_ELIMINATED
        return small and self._coefficients is not None

    @on_first_use
    def _fitted_terms(self) -> dict[str, np.ndarray]:
        """Each term's positions among the fitted columns."""
        at, terms = self.solution_.columns, self.data_.terms
        if at is None:
            return terms
        return {self.data_.term_of[j]: at.searchsorted(terms[self.data_.term_of[j]]) for j in at}
