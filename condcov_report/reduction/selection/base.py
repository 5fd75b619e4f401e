"""Which terms matter, and what the directions miss: the questions asked after a fit."""

from collections.abc import Sequence

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...base.elimination import Elimination, checked_threshold
from ...errors import InputError
from ...threads import on_first_use, serial_blas
from ..base import Reduction, count_rejected
from ..moments.sample import SampleMoments
from .hidden import LEVEL, HiddenDirections, look_for_hidden
from .term_tests import TermTest, eliminate_terms

# With more columns, `tables` and reports leave out what this module adds; the methods still work.
MOST_COLUMNS_UNASKED = 100


class TermSelection(Reduction):
    """Tests of terms, backward elimination, and the search for directions that SIR cannot see."""

    def predictor_tests(self) -> pd.DataFrame:
        """For each term, a test given all the others. A factor is one term.

        For the kernel estimators it is `DirectionRegressor`'s test that the response needs the
        term. For the sliced methods it is dr's test that the term has no part in their directions.
        """
        check_is_fitted(self)
        return self._predictor_tests.copy()

    def eliminate(self, threshold: str | float = "auto", keep: Sequence[str] = ()) -> Elimination:
        """Drop the weakest term, again and again, until each p-value is at most `threshold`.

        "auto" is `alpha` over the number of terms, so that the chance of keeping any needless term
        is about `alpha`. Terms named in `keep` stay in any case. For SIR, so do those that make
        up a hidden direction, which its tests cannot see.
        """
        check_is_fitted(self)
        level, keep = checked_threshold(threshold, keep, self.data_.terms, self.alpha)
        self.data_.check_unchanged()
        with serial_blas():
            return Elimination(self, level, self._eliminate_terms(level, keep))

    def hidden_directions(self) -> HiddenDirections:
        """Look for directions that the inverse mean cannot see, such as x1 in y = x1²."""
        check_is_fitted(self)
        if not self._blind_to_symmetry:
            raise InputError(
                "The search for hidden directions is for KernelSIR and SIR, with one response and "
                "no groups. SAVE and PHD see such directions themselves."
            )
        return self._hidden

    @property
    def elimination_(self) -> Elimination:
        """`eliminate()` with its defaults, computed on first use."""
        check_is_fitted(self)
        return Elimination(self, self.alpha / len(self.data_.terms), self._eliminated.copy())

    def selection_tables(self) -> dict[str, pd.DataFrame]:
        """The part of `tables` on terms and hidden directions. Empty beyond 100 columns."""
        if not self._selects_unasked:
            return {}
        tables = {"predictor_tests": self.predictor_tests(), "elimination": self.elimination_.table}
        return tables | self._hidden.tables() if self._blind_to_symmetry else tables

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | self.selection_tables()

    def _summary_tables(self) -> dict[str, pd.DataFrame]:
        tables = super()._summary_tables()
        if self._selects_unasked:
            tables["predictor_tests"] = self.predictor_tests()
            if self._blind_to_symmetry and self._hidden.found:
                tables |= self._hidden.tables()
        return tables

    @property
    def _selects_unasked(self) -> bool:
        return self.data_.p <= MOST_COLUMNS_UNASKED

    @property
    def _blind_to_symmetry(self) -> bool:
        return True

    @on_first_use
    def _sample(self) -> SampleMoments:
        return SampleMoments.of_data(self.data_)

    def _test_terms(self) -> pd.DataFrame:
        return self._term_test.table(self.data_.terms)

    def _eliminate_terms(self, level: float, keep: Sequence[str]) -> pd.DataFrame:
        hidden = self._hidden.leading_terms if self._blind_to_symmetry else []
        return eliminate_terms(self._term_test, self.data_.terms, level, [*keep, *hidden])

    def _make_term_test(self) -> TermTest:
        raise NotImplementedError

    @on_first_use
    def _term_test(self) -> TermTest:
        return self._make_term_test()

    @on_first_use
    def _predictor_tests(self) -> pd.DataFrame:
        self.data_.check_unchanged()
        return self._test_terms()

    @on_first_use
    def _eliminated(self) -> pd.DataFrame:
        return self.eliminate().table

    @on_first_use
    def _hidden(self) -> HiddenDirections:
        self.data_.check_unchanged()
        # Seen means seen beyond doubt, whatever n_components is. The mean of X is noisiest along a
        # symmetric direction, so a barely significant direction is often a blur of that one.
        seen = count_rejected(self._test["p_value"], LEVEL)
        return look_for_hidden(self.data_, self.spectrum_.vectors.T[:seen])
