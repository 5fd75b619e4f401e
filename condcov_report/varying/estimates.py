"""A fitted model's effects with their uncertainty: averages, curves, contrasts and bends."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import Estimator, check_option, warn_at_caller
from ..base.options import PROBABILITY
from ..engine.families import Family
from ..engine.terms.scales import rank_scale
from ..errors import InputError, suggestion
from ..threads import lazy, serial_blas
from .averages import average_effects, with_ratios
from .combinations import (
    BAND_COLUMNS,
    Combination,
    grid,
    joined,
    linear_part,
    own_effect,
    selected_coefficient,
    stacked,
    unselected_coefficient,
)
from .inputs import CONSTANT, VARYING, VERDICTS, column_names, index_values, term_names
from .unselected import Averages, Shapes

if TYPE_CHECKING:
    from .fitting import Fit
    from .inputs import Specification

FINDINGS = ("no clear effect", "constant", "varying")  # The verdicts, as a reader is shown them.

_SLOPE_REACH = 0.05  # A slope is taken over this share of the rows on each side of its point.


class VaryingEstimates(Estimator):
    """The estimates of `VaryingCoefficientRegressor`, all on the scale of its family's link.

    A varying term's curve is the selected model's. For any other term that model has a flat line,
    so its contrasts, and a focus term's curve, come from a fit that selects nothing.
    """

    specification_: "Specification"
    solution_: "Fit"
    index_name_: str

    @serial_blas()
    def effects(self, conf_level: float = 0.95) -> pd.DataFrame:
        """Each predictor column's average effect, from a fit that selects nothing.

        That is the mean over the rows of its coefficient; for a term that bends, the slope of the
        nearest straight line. `p_adjusted` tests the whole term, with Holm's correction. Binomial
        and Poisson fits add `ratio`, the odds or rate ratio, and `marginal`, the average change in
        the probability or the expected count. `finding` is the verdict, in words.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        table, terms = average_effects(self._averages, conf_level)
        return table.assign(scale=self._scale, finding=self._findings()[terms])

    def coefficients(self, at: Any = None) -> pd.DataFrame:
        """The selected model's coefficients at values of the index: one column a model column.

        By default, on a grid over the index's range. Outside it, curves keep their end values. For
        a term that bends, the coefficient is the slope of the nearest straight line.
        """
        index, labels = self._points(at)
        curves = self.solution_.selected.curves
        return pd.DataFrame(curves.at(index, curves.values), labels, column_names(self.data_))

    @serial_blas()
    def bands(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """Each varying or focus coefficient, with its pointwise interval and simultaneous band.

        `conf_low` and `conf_high` hold at each point, and `band_low` and `band_high` for a whole
        curve at once.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        index, names, parts = self._points(at)[0], column_names(self.data_), []
        whole, unselected = grid(self.specification_.index), self._unselected()
        for place in self._curved():
            curve = self._coefficient(place, whole, unselected[place])
            shown = curve if at is None else self._coefficient(place, index, unselected[place])
            parts.append(shown.banded(curve, conf_level).assign(term=names[place], index=index))
        return stacked(parts, ["term", "index", *BAND_COLUMNS])

    @serial_blas()
    def trend(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """The index's own effect: the linear predictor along it, for average predictors.

        It has the intervals and band of `bands`, and leaves out any offset.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        index, spec = self._points(at)[0], self.specification_
        means = np.ascontiguousarray(spec.weights) @ spec.data.X / spec.weights.sum()
        shown, whole = (
            linear_part(self.solution_, np.tile(means, (len(values), 1)), values)
            for values in (index, grid(spec.index))
        )
        return shown.banded(whole, conf_level).assign(index=index)[["index", *BAND_COLUMNS]]

    @serial_blas()
    def bend_curves(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """Each bent term's own effect at its `value`s, with the intervals and bands of `bands`.

        It is the line and the bend together, averaged along the index, and averages zero over the
        rows. `at` maps terms to values; by default each is on a grid over its range.
        """
        check_is_fitted(self)
        check_option("conf_level", conf_level, PROBABILITY)
        spec, selected = self.specification_, self.solution_.selected
        names = column_names(self.data_)
        bent = {names[place]: place for place in sorted(selected.bends)}
        if at is not None:
            check_option("at", at, dict)
            for name in set(at) - set(bent):
                raise InputError(f"{name!r} is no term that bends.{suggestion(name, bent)}")
        parts = []
        for name in bent if at is None else at:
            whole = grid(self.data_.X[:, bent[name] - self.data_.intercept])
            values = whole if at is None else np.ravel(at[name]).astype(float)
            shown, curve = (own_effect(spec, selected, bent[name], x) for x in (values, whole))
            parts.append(shown.banded(curve, conf_level).assign(term=name, value=values))
        return stacked(parts, ["term", "value", *BAND_COLUMNS])

    @serial_blas()
    def tidy(self, conf_level: float = 0.95, at: Any = None) -> pd.DataFrame:
        """One row a model column, with its verdict; or with `at`, one at each value of the index.

        Intervals and p-values take the verdicts as given, but for a focus term's at `at`. Without
        `at`, a curve has no estimate, as it is no single number.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        verdicts, index, found = self._column_verdicts(), *self._tidy_rows(at)
        table = joined([one for one, _ in found]).table(conf_level)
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

    @serial_blas()
    def slopes(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """How fast each curve of `bands` changes, for one unit of the index.

        A slope is the curve's rise over the tenth of the rows that lie nearest to its point.
        """
        index, spec = self._points(at)[0], self.specification_
        scale = rank_scale(spec.index, spec.weights)
        ranks = scale(index)
        low, high = (
            np.interp(ranks + side * _SLOPE_REACH, scale.positions, scale.knots) for side in (-1, 1)
        )
        differences = np.hstack([-np.diag(1 / (high - low)), np.diag(1 / (high - low))])
        places = self._curved()
        table = self._changes(places, np.append(low, high), differences, conf_level)
        table.insert(1, "index", np.tile(index, len(places)))
        return table

    @lazy
    def _averages(self) -> Averages:
        return Averages(self._unchanged(), self.solution_.kept)

    @lazy
    def _shapes(self) -> Shapes:
        return Shapes(self._unchanged(), self.solution_.kept)

    @property
    def _family(self) -> Family:
        return self.specification_.outcome.family

    @property
    def _scale(self) -> str:
        return self._family.scale

    def _unchanged(self) -> "Specification":
        check_is_fitted(self)
        if self.data_.p:
            self.data_.check_unchanged()
        return self.specification_

    def _coefficient(
        self, place: int, index: np.ndarray, unselected: bool, weights: np.ndarray | None = None
    ) -> Combination:
        if unselected:
            return unselected_coefficient(self._shapes, place, index, weights)
        return selected_coefficient(self.solution_.selected, place, index, weights)

    def _curved(self) -> np.ndarray:
        """The columns that have a curve: the varying ones, and the focus's."""
        varying = self._column_verdicts() == VARYING
        return np.flatnonzero(varying | self._by_column(self.specification_.focus))

    def _unselected(self) -> np.ndarray:
        """Whether each column's changes come from the fit that selects nothing."""
        verdicts = self._column_verdicts()
        return (verdicts != VARYING) & (np.arange(len(verdicts)) >= self.data_.intercept)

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

    def _changes(
        self, places: np.ndarray, index: np.ndarray, weights: np.ndarray, conf_level: float
    ) -> pd.DataFrame:
        check_option("conf_level", conf_level, PROBABILITY)
        names = column_names(self.data_)
        unselected = self._unselected()
        parts = [
            self._coefficient(place, index, unselected[place], weights)
            .table(conf_level)
            .assign(term=names[place])
            for place in places
        ]
        return stacked(parts, ["term", "estimate", "std_error", "conf_low", "conf_high", "p_value"])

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

    def _by_column(self, values: np.ndarray) -> np.ndarray:
        spread = np.empty(self.data_.p + self.data_.intercept, dtype=values.dtype)
        for term, value in zip(self.specification_.terms, values, strict=True):
            spread[term] = value
        return spread

    def _column_verdicts(self) -> np.ndarray:
        check_is_fitted(self)
        return self._by_column(self.solution_.verdicts)

    def _points(self, at: Any) -> tuple[np.ndarray, pd.Index]:
        """Values of the index as numbers, and as labels."""
        check_is_fitted(self)
        if at is None:
            values = grid(self.specification_.index)
            return values, pd.Index(values, name=self.index_name_)
        given = pd.Series(at if isinstance(at, pd.Series | pd.Index) else np.ravel(at))
        given = given.rename(self.index_name_).infer_objects()
        return self._within_range(index_values(given)), pd.Index(given)

    def _within_range(self, index: np.ndarray) -> np.ndarray:
        """The index, with a warning if it leaves the fit's range."""
        low, high = self.solution_.selected.curves.scale.knots[[0, -1]]
        if outside := np.count_nonzero((index < low) | (index > high)):
            warn_at_caller(
                f"{outside} of {len(index)} values of {self.index_name_!r} lie outside the fitted "
                f"range, {low:g} to {high:g}. The curves' end values were used for them.",
            )
        return index
