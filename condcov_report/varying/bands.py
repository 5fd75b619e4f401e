"""A fitted model's curves and bends as tables, with their intervals and simultaneous bands."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import check_option
from ..base.options import PROBABILITY
from ..engine.terms.scales import fit_rank_scale
from ..errors import InputError, suggestion
from ..threads import serial_blas
from .combinations import (
    BAND_COLUMNS,
    averaged_level,
    grid,
    linear_part,
    own_effect,
    stacked,
)
from .fitted import FittedVarying
from .inputs import VARYING, column_names

_SLOPE_REACH = 0.05  # A slope is taken over this share of the rows on each side of its point.


class VaryingBands(FittedVarying):
    """The methods of `VaryingCoefficientRegressor` that give whole curves."""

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
        index, spec, fit = self._points(at)[0], self.specification_, self.solution_
        means = np.ascontiguousarray(spec.weights) @ spec.data.X / spec.weights.sum()
        shown, whole = (
            linear_part(fit, np.tile(means, (len(values), 1)), values).doubted(
                averaged_level(fit, means, values)
            )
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
    def slopes(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """How fast each curve of `bands` changes, for one unit of the index.

        A slope is the curve's rise over the tenth of the rows that lie nearest to its point.
        """
        index, spec = self._points(at)[0], self.specification_
        scale = fit_rank_scale(spec.index, spec.weights)
        ranks = scale(index)
        low, high = (
            np.interp(ranks + side * _SLOPE_REACH, scale.positions, scale.knots) for side in (-1, 1)
        )
        differences = np.hstack([-np.diag(1 / (high - low)), np.diag(1 / (high - low))])
        places = self._curved()
        table = self._changes(places, np.append(low, high), differences, conf_level)
        table.insert(1, "index", np.tile(index, len(places)))
        return table

    def _curved(self) -> np.ndarray:
        """The columns that have a curve: the varying ones, and the focus's."""
        varying = self._column_verdicts() == VARYING
        return np.flatnonzero(varying | self._by_column(self.specification_.focus))
