"""A fitted model's effects with their uncertainty: averages, curves, contrasts and bends."""

import sys
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import Estimator, check_option, wald_table
from ..base.options import PROBABILITY
from ..engine.families import Family
from ..engine.terms.scales import rank_scale
from ..errors import DataWarning, InputError, suggestion
from ..threads import lazy, serial_blas
from .averages import average_effects, with_ratios
from .curves import tube_quantile
from .inputs import CONSTANT, VARYING, VERDICTS, column_names, index_values, term_names
from .unselected import Averages, Shapes

if TYPE_CHECKING:
    from .fitting import Fit
    from .inputs import Specification

FINDINGS = ("no clear effect", "constant", "varying")  # The verdicts, as a reader is shown them.

_GRID_POINTS = 50
_SLOPE_REACH = 0.05  # A slope is taken over this share of the rows on each side of its point.
_BAND_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high", "band_low", "band_high"]


class Combination(NamedTuple):
    """Estimates, a root of their covariance, and their degrees of freedom."""

    values: np.ndarray  # (m,)
    errors: np.ndarray  # (m, r)
    df: np.ndarray  # (m,)

    def table(self, conf_level: float) -> pd.DataFrame:
        errors = np.linalg.norm(self.errors, axis=1)
        errors[errors == 0] = np.nan  # What a verdict set to zero was not estimated.
        return pd.DataFrame(wald_table(self.values, errors, conf_level, self.df))

    def length(self) -> float:
        """Of the path that the standardised error traces on the sphere, from point to point."""
        sizes = np.linalg.norm(self.errors, axis=1, keepdims=True)
        on_sphere = self.errors / np.where(sizes > 0, sizes, 1.0)
        return float(np.linalg.norm(np.diff(on_sphere, axis=0), axis=1).sum())

    def banded(self, conf_level: float, length: float, df: float) -> pd.DataFrame:
        """The table with a simultaneous band, for a whole curve of this length."""
        table = self.table(conf_level)
        reach = tube_quantile(np.array([length]), df, conf_level) * table["std_error"]
        reach = np.maximum(reach, table["conf_high"] - self.values)
        return table.assign(band_low=self.values - reach, band_high=self.values + reach)


class VaryingEstimates(Estimator):
    """The estimates of `VaryingCoefficientRegressor`, all on the scale of its family's link.

    A focus term's curve comes from a fit that selects nothing. So do the contrasts and slopes of
    any predictor whose verdict is not "varying". Other curves take the verdicts as given.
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
        index, names = self._points(at)[0], column_names(self.data_)
        curves, focus = self.solution_.selected.curves, self._by_column(self.specification_.focus)
        parts = []
        for place in np.flatnonzero((self._column_verdicts() == VARYING) | focus):
            length, df = curves.lengths[place], curves.residual_df
            if focus[place]:
                whole = self._combine(place, self._points(None)[0], unselected=True)
                length, df = whole.length(), float(np.median(whole.df))
            table = self._combine(place, index, focus[place]).banded(conf_level, length, df)
            parts.append(table.assign(term=names[place], index=index))
        return _stacked(parts, ["term", "index", *_BAND_COLUMNS])

    @serial_blas()
    def bend_curves(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """Each bent term's own effect at its `value`s, with the intervals and bands of `bands`.

        It is the line and the bend together, averaged along the index, and averages zero over the
        rows. `at` maps terms to values; by default each is on a grid over its range.
        """
        check_is_fitted(self)
        check_option("conf_level", conf_level, PROBABILITY)
        spec, selected, names = (
            self.specification_,
            self.solution_.selected,
            column_names(self.data_),
        )
        bent = {names[place]: place for place in sorted(selected.bends)}
        if at is not None:
            check_option("at", at, dict)
            for name in set(at) - set(bent):
                raise InputError(f"{name!r} is no term that bends.{suggestion(name, bent)}")
        everywhere = np.quantile(spec.index, (np.arange(_GRID_POINTS) + 0.5) / _GRID_POINTS)
        parts = []
        for name, place in bent.items():
            if at is not None and name not in at:
                continue
            x = self.data_.X[:, place - self.data_.intercept]
            line = self._combine(
                place, everywhere, False, np.full((1, _GRID_POINTS), 1 / _GRID_POINTS)
            )
            grid = _grid(x)
            values = grid if at is None else np.ravel(at[name]).astype(float)
            both = np.append(values, grid)
            heights, errors = selected.bends[place].at(both)
            run = both - np.average(x, weights=spec.weights)
            heights, errors = heights + run * line.values, errors + run[:, None] * line.errors
            shown, whole = (
                Combination(heights[part], errors[part], line.df)
                for part in (slice(len(values)), slice(len(values), None))
            )
            table = shown.banded(conf_level, whole.length(), line.df[0])
            parts.append(table.assign(term=name, value=values))
        return _stacked(parts, ["term", "value", *_BAND_COLUMNS])

    @serial_blas()
    def tidy(self, conf_level: float = 0.95, at: Any = None) -> pd.DataFrame:
        """One row a model column, with its verdict; or with `at`, one at each value of the index.

        Intervals and p-values take the verdicts as given, but for a focus term's at `at`. Without
        `at`, a curve has no estimate, as it is no single number.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        verdicts, index, found = self._column_verdicts(), *self._tidy_rows(at)
        table = pd.concat([one.table(conf_level) for one, _ in found], ignore_index=True)
        if at is not None:
            table.insert(0, "index", np.tile(index, len(verdicts)))
        table.insert(0, "term", np.repeat(np.array(column_names(self.data_), object), len(index)))
        table["verdict"] = np.repeat(np.take(VERDICTS, verdicts), len(index))
        return self._with_scale(table)

    @serial_blas()
    def covariance(self, at: Any = None) -> pd.DataFrame:
        """The covariance matrix of the constants; or with `at`, of the rows of `tidy(at=at)`.

        Between a focus term at `at` and any other it is missing, as they come from two fits.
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
        places = np.flatnonzero((self._column_verdicts() == VARYING) | self._by_column(spec.focus))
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

    def _combine(
        self, place: int, index: np.ndarray, unselected: bool, weights: np.ndarray | None = None
    ) -> Combination:
        """A column's coefficient at values of the index, or the sums of them with `weights`."""
        if unselected:
            regression = self._shapes.regression
            contrasts = self._shapes.expansion.coefficient(place, index)
            contrasts = contrasts if weights is None else weights @ contrasts
            values, errors = contrasts @ regression.coefficients, contrasts @ regression.errors
            return Combination(values, errors, regression.df(contrasts))
        curves = self.solution_.selected.curves
        values = curves.at(index, curves.values[:, [place]])[:, 0]
        errors = curves.errors_at(index, [place])[:, 0]
        if weights is not None:
            values, errors = weights @ values, weights @ errors
        return Combination(values, errors, np.full(len(values), curves.residual_df))

    def _tidy_rows(self, at: Any) -> tuple[np.ndarray, list[tuple[Combination, bool]]]:
        """The values of the index, and each column's estimates with whether they are unselected."""
        verdicts, spec = self._column_verdicts(), self.specification_
        index = spec.index[:1] if at is None else self._points(at)[0]
        focus, found = self._by_column(spec.focus) & (at is not None), []
        for place, verdict in enumerate(verdicts):
            one = self._combine(place, index, focus[place])
            if at is None and verdict == VARYING:
                one = one._replace(values=one.values * np.nan, errors=one.errors * np.nan)
            found.append((one, bool(focus[place])))
        return index, found

    def _changes(
        self, places: np.ndarray, index: np.ndarray, weights: np.ndarray, conf_level: float
    ) -> pd.DataFrame:
        check_option("conf_level", conf_level, PROBABILITY)
        names = column_names(self.data_)
        unselected = (self._column_verdicts() != VARYING) | self._by_column(
            self.specification_.focus
        )
        unselected[: int(self.data_.intercept)] = False
        parts = [
            self._combine(place, index, unselected[place], weights)
            .table(conf_level)
            .assign(term=names[place])
            for place in places
        ]
        return _stacked(
            parts, ["term", "estimate", "std_error", "conf_low", "conf_high", "p_value"]
        )

    def _with_scale(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if self._family.linear else with_ratios(table).assign(scale=self._scale)

    def _findings(self) -> np.ndarray:
        """(terms,) each verdict in words."""
        fit = self.solution_
        words = np.array(FINDINGS, dtype=object)[fit.verdicts]
        words[fit.bent & (fit.verdicts == CONSTANT)] = "bends"
        words[fit.bent & (fit.verdicts == VARYING)] = "bends and varies"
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
            values = _grid(self.specification_.index)
            return values, pd.Index(values, name=self.index_name_)
        given = pd.Series(at if isinstance(at, pd.Series | pd.Index) else np.ravel(at))
        given = given.rename(self.index_name_).infer_objects()
        return self._within_range(index_values(given)), pd.Index(given)

    def _within_range(self, index: np.ndarray) -> np.ndarray:
        """The index, with a warning if it leaves the fit's range."""
        low, high = self.solution_.selected.curves.scale.knots[[0, -1]]
        if outside := np.count_nonzero((index < low) | (index > high)):
            warnings.warn(
                f"{outside} of {len(index)} values of {self.index_name_!r} lie outside the fitted "
                f"range, {low:g} to {high:g}. The curves' end values were used for them.",
                DataWarning,
                stacklevel=_caller_level(),
            )
        return index


def _caller_level() -> int:
    """The stack level, for its caller, of the first frame outside this package."""
    level, frame = 1, sys._getframe(1)
    inside = (__name__.partition(".")[0], "contextlib")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(inside):
        level, frame = level + 1, frame.f_back
    return level


def _grid(values: np.ndarray) -> np.ndarray:
    """A variable's own values if they are few, and otherwise its quantiles and equal steps."""
    distinct, steps = np.unique(values), np.linspace(0, 1, _GRID_POINTS)
    if len(distinct) <= 2 * _GRID_POINTS:
        return distinct
    return np.union1d(np.quantile(values, steps), np.interp(steps, [0, 1], distinct[[0, -1]]))


def _stacked(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if parts:
        return pd.concat(parts, ignore_index=True)[columns]
    return pd.DataFrame(np.empty((0, len(columns))), columns=columns).astype({"term": str})
