"""A fitted model's effects with their uncertainty: averages, coefficients and contrasts."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import check_option
from ..base.options import PROBABILITY
from ..errors import InputError, suggestion
from ..threads import serial_blas
from .averages import average_effects, with_ratios
from .combinations import (
    Combination,
    concatenated,
    unselected_coefficients,
)
from .fitted import FittedVarying
from .inputs import CONSTANT, FREE, VARYING, VERDICTS, ZERO, column_names, term_names

FINDINGS = ("no clear effect", "constant", "varying")  # The verdicts, as a reader is shown them.


class VaryingEstimates(FittedVarying):
    """The methods of `VaryingCoefficientRegressor` that give single numbers."""

    @serial_blas()
    def effects(self, conf_level: float = 0.95) -> pd.DataFrame:
        """Each predictor column's average effect, from a fit that selects nothing.

        That is the mean over the rows of its coefficient; for a term that bends, the slope of the
        nearest straight line. `p_adjusted` tests the whole term, with Holm's correction. Binomial
        and Poisson fits add `ratio`, the odds or rate ratio, and `marginal`, the average change in
        the probability or the expected count. `finding` is the verdict, in words.

        `weighting` is "rows" for that mean. It is "precision" where the rows are too few, or the
        predictor varies too little over part of the index: each value of the index then counts by
        what it tells of the effect, as in least squares.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        table, terms = average_effects(self._averages, conf_level)
        return table.assign(scale=self._scale, finding=self._findings()[terms])

    @serial_blas()
    def tidy(self, conf_level: float = 0.95, at: Any = None) -> pd.DataFrame:
        """One row a model column, with its verdict; or with `at`, one at each value of the index.

        Intervals and p-values take the verdicts as given, but for a focus term's at `at`. Without
        `at`, a curve has no estimate, as it is no single number. A term that was found zero has
        the interval of the fit that selects nothing, widened where need be to hold its estimate, 0.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        verdicts, index, found = self._column_verdicts(), *self._tidy_rows(at)
        table = concatenated([one for one, _ in found]).table(conf_level)
        if len(zero := self._found_zero()):
            fit, where = (self._averages, None) if at is None else (self._shapes, index)
            wide = unselected_coefficients(fit, zero, where).table(conf_level)
            rows = np.repeat(np.isin(range(len(verdicts)), zero), len(index))
            table.loc[rows, "conf_low"] = np.minimum(wide["conf_low"].to_numpy(), 0.0)
            table.loc[rows, "conf_high"] = np.maximum(wide["conf_high"].to_numpy(), 0.0)
        if at is not None:
            table.insert(0, "index", np.tile(index, len(verdicts)))
        table.insert(0, "term", np.repeat(np.array(column_names(self.data_), object), len(index)))
        table["verdict"] = np.repeat(np.take(VERDICTS, verdicts), len(index))
        return self._with_scale(table)

    @serial_blas()
    def covariance(self, at: Any = None) -> pd.DataFrame:
        """The covariance matrix of the constants; or with `at`, of the rows of `tidy(at=at)`.

        A focus term that is not found to vary has its curve from another fit than the other terms,
        and its covariances with them are missing.
        """
        index, found = self._tidy_rows(at)
        names = np.array(column_names(self.data_), dtype=object)
        if at is None:
            constant = np.flatnonzero(self._column_verdicts() == CONSTANT)
            found, labels = [found[place] for place in constant], pd.Index(names[constant])
        else:
            labels = pd.MultiIndex.from_product([names, index], names=["term", "index"])
        matrix = np.full((len(labels), len(labels)), np.nan)
        for source in {unselected for _, unselected in found}:
            rows = np.flatnonzero(np.repeat([own == source for _, own in found], len(index)))
            errors = np.concatenate([one.errors for one, own in found if own == source])
            matrix[rows[:, None], rows] = errors @ errors.T
        return pd.DataFrame(matrix, labels, labels)

    @serial_blas()
    def contrast(self, term: str, start: Any, end: Any, conf_level: float = 0.95) -> pd.DataFrame:
        """The change in a term's effect from one value of the index to another: a row a column.

        For binomial and Poisson fits, `ratio` is the ratio of the two odds or rate ratios.
        """
        places = self._places(term)
        if np.size(start) != 1 or np.size(end) != 1:
            raise InputError(
                "contrast takes one start and one end. tidy(at=...) takes many values."
            )
        index, labels = self._points([*np.ravel(start), *np.ravel(end)])
        table = self._changes(places, index, np.array([[-1.0, 1.0]]), conf_level)
        table.insert(1, "start", labels[0])
        table.insert(2, "end", labels[1])
        return self._with_scale(table)

    def _found_zero(self) -> np.ndarray:
        """The columns that the selection, and neither the user nor screening, set to zero."""
        spec, fit = self.specification_, self.solution_
        weighed = np.isin(range(len(spec.terms)), fit.kept) & (spec.fixed == FREE)
        return np.flatnonzero(self._by_column(weighed & (fit.verdicts == ZERO)))

    def _tidy_rows(self, at: Any) -> tuple[np.ndarray, list[tuple[Combination, bool]]]:
        """The values of the index, and each column's estimates with whether they are unselected."""
        verdicts, spec = self._column_verdicts(), self.specification_
        index = spec.index[:1] if at is None else self._points(at)[0]
        focus, found = self._by_column(spec.focus) & self._unselected() & (at is not None), []
        for place, verdict in enumerate(verdicts):
            one = self._coefficient(place, index, focus[place])
            if at is None and verdict == VARYING:
                one = one._replace(values=one.values * np.nan, errors=one.errors * np.nan)
            found.append((one, bool(focus[place])))
        return index, found

    def _with_scale(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if self._family.linear else with_ratios(table).assign(scale=self._scale)

    def _findings(self) -> np.ndarray:
        """(terms,) each verdict in words."""
        fit = self.solution_
        words = np.array(FINDINGS, dtype=object)[fit.verdicts]
        words[fit.bent & (fit.verdicts == CONSTANT)] = "bends"
        words[fit.bent & (fit.verdicts == VARYING)] = "bends and varies"
        words[fit.unidentified & (fit.verdicts != VARYING)] = "absorbed"
        return words

    def _places(self, name: str) -> np.ndarray:
        """The columns of a term, or the one of that name."""
        check_is_fitted(self)
        terms, columns = term_names(self.data_), column_names(self.data_)
        if name not in terms and name not in columns:
            raise InputError(
                f"{name!r} is not a term of the model."
                + (suggestion(name, terms) or f" The terms are {', '.join(terms[:12])}.")
            )
        spec = self.specification_
        places = spec.terms[terms.index(name)] if name in terms else np.array([columns.index(name)])
        if not self._by_column(np.isin(range(len(terms)), self.solution_.kept))[places].all():
            raise InputError(f"{name!r} was screened out. Name it as the focus to keep it.")
        return places
