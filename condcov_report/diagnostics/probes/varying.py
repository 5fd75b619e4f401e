"""The probe of a varying-coefficient model."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from ...data.redundancy import probe as some_rows
from ...engine.absorb import Absorbed
from ...engine.families import outcome_of
from ...engine.variances import Resample
from ...smoothing.scales import scaled_ranks
from .. import assumptions, index
from ..assumptions import outcome_counts
from ..checks import ROWS_CHECKED, Check
from ..independence import independence
from .base import Probe, Values, narrowed, refitted

# Quantiles of the index, short of the ends, where rates differ.
_GRID = np.linspace(0.05, 0.95, 19)
_WAVES = np.arange(1, 9)  # Cosines of the index's rank, beside a constant and a line.
# A smoothing spline with this bandwidth has the variance of an Epanechnikov window of half-width 1.
_SPLINE_BANDWIDTH = 0.44
_RIDGE = 1e-3  # Of one row's information. It keeps a level that a subsample lacks where it was.


class VaryingProbe(Probe):
    """The curves and the constants, in standard deviations, with every verdict held fixed.

    A subsample takes one Newton step from the whole fit. Its curves are smoothing splines whose
    bandwidth is the fit's, grown like n^(−1/5); bends and absorbed effects stay as they are.
    """

    subject = "the coefficients"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        data = self.data
        self.outcome = outcome_of(data, model.family_)
        self.structure = {term: v for term, v in model.structure_.items() if v != "zero"}
        columns = np.array(
            [j for j, term in enumerate(data.term_of) if term in self.structure], int
        )
        self.used, self.at = (
            narrowed(data, columns),
            np.quantile(model.index_, _GRID, method="lower"),
        )
        self.varies = np.array(
            [self.structure[term] == "varying" for term in self.used.term_of], bool
        )
        # Where a predictor hardly varies its curve is uncertain, but also of no consequence.
        scale = _local_spread(self.used.X, model.index_)
        scale[:, ~self.varies] = self.used.X.std(axis=0)[~self.varies]
        self.names, self.followed = self.used.columns, np.ones(len(columns), bool)
        if data.intercept:
            level = self.structure.setdefault("Intercept", "zero")
            # The intercept depends on the predictors' origins, so it is followed only if it is the
            # one curve, or the one term.
            alone = level == "varying" and not self.varies.any()
            alone |= level == "constant" and not len(columns)
            alone &= "absorb:0" not in data.roles
            self.names, self.followed = ["Intercept", *self.names], np.append(alone, self.followed)
            self.varies = np.append(level == "varying" or self.varies.any(), self.varies)
            scale = np.column_stack([np.ones(len(_GRID)), scale])
        self.scale = scale / (self.outcome.y.std() if self.outcome.family.linear else 1.0)
        self.terms = [name for name, on in zip(self.names, self.followed, strict=True) if on]
        kinds = {"curves": (self.varies, -0.8), "constants": (~self.varies, -1.0)}
        self.theory = {
            name: slope for name, (at, slope) in kinds.items() if self.followed[at].any()
        }
        self.smallest = max(40, 3 * int(np.sum(~self.varies)) + 15 * max(int(self.varies.sum()), 1))
        if "curves" in self.theory and np.isfinite(model.bandwidth_):
            self.smoothing = "bandwidth", model.bandwidth_

    @cached_property
    def _working(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's working weight, and that times its working residual."""
        outcome = self.outcome
        trials = np.ones(self.data.n) if outcome.trials is None else outcome.trials
        family, mean = outcome.family, self.model.fitted_values_
        factor = trials * family.score_factor(mean)
        return factor * family.slope(mean), factor * self.model.residuals_

    @cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows' predictors and ranks, and the predictors' mean squares."""
        X, factors = self.used.X, Absorbed.of(self.data)
        if self.data.intercept:
            X = X - X.mean(axis=0)
            if factors is not None and X.size:
                X = np.where(self.varies[1:], X, factors.within(X))
            X = np.column_stack([np.ones(len(X)), X])
        squares = np.mean(X * X, axis=0) * self._working[0].mean()
        return X, scaled_ranks(np.ascontiguousarray(self.model.index_)), squares + 1e-300

    @cached_property
    def _half_width(self) -> float:
        """The fit's bandwidth as a share of the index's range."""
        width, values = self.model.bandwidth_, self.model.index_
        width /= np.ptp(values) if self.model.index_scale == "raw" else 1.0
        return float(width) if np.isfinite(width) else self.variance.size**-0.2

    def on_piece(self, piece: Resample) -> Values | None:
        (X, ranks, squares), rows, varies = self._columns, piece.rows, self.varies
        prior = 1.0 if piece.variance.weights is None else piece.variance.weights
        weights, scores = (values[rows] * prior for values in self._working)
        X, size = X[rows], piece.variance.size
        curves = X[:, varies, None] * _functions(ranks[rows])[:, None]
        design = np.hstack([X[:, ~varies], curves.reshape(len(X), -1)])
        width = _SPLINE_BANDWIDTH * self._half_width * (size / self.variance.size) ** -0.2
        roughness = _RIDGE + size * np.append([0, 0], np.pi * _WAVES * width) ** 4
        penalty = np.append(_RIDGE * squares[~varies], np.outer(squares[varies], roughness))
        gram = (design.T * weights) @ design + np.diag(penalty)
        _, step, failed = lapack.dposv(gram, scores @ design)
        if failed:
            return None
        change, count = np.empty(self.scale.shape), int(np.sum(~varies))
        change[:, ~varies] = step[:count]
        change[:, varies] = _functions(_GRID) @ step[count:].reshape(-1, len(roughness)).T
        return self._followed(change)

    def smoothed(self, factor: float) -> Values | None:
        assert self.smoothing is not None
        options = {"structure": self.structure, "n_anchors": 50, "focus": None, "bends": False}
        options = {name: value for name, value in options.items() if hasattr(self.model, name)}
        fit = refitted(self.model, self.used, bandwidth=self.smoothing[1] * factor, **options)
        return fit and self._followed(self._in_order(fit.coefficients(self.at)))

    def variances(self) -> dict[str, float]:
        if "Intercept" in self.terms:  # Its own standard error depends on the predictors' offsets.
            return {}
        constants = self.model.tidy().set_index("term")["std_error"]
        errors = pd.DataFrame(np.tile(constants, (len(self.at), 1)), columns=constants.index)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            bands = self.model.bands(self.at)
        for term, band in bands.groupby("term"):
            errors[term] = band["std_error"].to_numpy()
        found = self._followed(self._in_order(errors))
        return {name: float(np.mean(v**2)) for name, v in found.items() if np.isfinite(v).all()}

    def _in_order(self, table: pd.DataFrame) -> np.ndarray:
        return table.reindex(columns=self.names, fill_value=0.0).to_numpy()

    def _followed(self, values: np.ndarray) -> Values:
        values = values * self.scale
        found = {
            "curves": values[:, self.followed & self.varies].ravel(),
            "constants": values[0, self.followed & ~self.varies],
        }
        return {name: found[name] for name in self.theory}

    def checks(self) -> Iterator[Check]:
        model, data, outcome = self.model, self.data, self.outcome
        values, name = model.index_, model.index_name_
        focus = dict(zip(model.structure_, model.specification_.focus, strict=True))
        curved = np.flatnonzero(
            [focus[t] or model.structure_[t] == "varying" for t in data.term_of]
        )
        yield index.index_ties(values, name)
        yield assumptions.tails(self.used, model.residuals_ if outcome.family.linear else None)
        yield index.index_gaps(values, name)
        yield index.local_variation(data, curved, values, name)
        if model.family_ == "binomial":
            yield assumptions.events(outcome_counts(outcome, data.weights), data.p + 1)
        yield from independence(data, self.variance, model.residuals_)


def _functions(ranks: np.ndarray) -> np.ndarray:
    """(n, 10) a constant, a line and cosines, each with a mean square of 1."""
    waves = np.sqrt(2) * np.cos(np.pi * np.outer(ranks, _WAVES))
    return np.column_stack([np.ones(len(ranks)), np.sqrt(12) * (ranks - 0.5), waves])


def _local_spread(X: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each column's standard deviation in the fifth of the rows around each point of the grid."""
    X, values = some_rows(X, ROWS_CHECKED), some_rows(values, ROWS_CHECKED)
    ends = np.quantile(values, np.add.outer(_GRID, [-0.1, 0.1]).clip(0, 1), method="nearest")
    return np.array([X[(values >= low) & (values <= high)].std(axis=0) for low, high in ends])
