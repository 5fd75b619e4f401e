"""The probes of the kernel estimators, and of SparseSIR."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...covariance import estimates
from ...covariance.estimator import ConditionalCovariance
from ...engine.variances import Resample, Variance
from ...smoothing.smoother import Smoother
from .. import assumptions
from ..checks import Check, leading
from ..decay import check_decay, explained_shares
from ..independence import independence, series_stationarity
from .base import Probe, Values, narrowed, refitted


class CovarianceProbe(Probe):
    """Σ̂ before any regularisation, on the smoother of the fit, so that nothing is sorted again."""

    subject = "the estimate of Cov(E[X|Y])"
    n_sizes, contrasts, factors = 4, 12, (0.25, 0.5, 1.0, 2.0)

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        data, self.smoother, self.band = self.data, model.smoother_, model.band_
        columns = leading(explained_shares(model))
        self.terms, self.theory = [data.columns[j] for j in columns], {"entries": -1.0}
        self.X = np.ascontiguousarray((data.X[:, columns] - data.mean[columns]) / data.sd[columns])
        self.upper, self.centre = np.triu_indices(len(columns)), np.zeros(len(columns))
        if model.n_groups_ is None:
            self.smoothing = "bandwidth", model.bandwidth_

    @cached_property
    def _places(self) -> np.ndarray:
        places = np.empty(len(self.X), dtype=np.intp)
        places[self.smoother.order] = np.arange(len(places))
        return places

    def on_piece(self, piece: Resample) -> Values:
        whole, variance = self.smoother, piece.variance
        order = np.argsort(self._places[piece.rows], kind="stable")
        part = whole.subset(self._places[piece.rows[order]])
        part = replace(part, order=order).weighted(variance.repeats, variance.sampling_weights)
        X, share = self.X[piece.rows], variance.size / whole.size
        part = replace(part, floor=whole.floor * share)
        # The window grows as the theory's does, like n^(−1/4).
        factor = share**-0.25 if self.model.n_groups_ is None else 1.0
        weights = np.ones(len(X)) if variance.weights is None else variance.weights
        return self._entries(part, factor, X, weights @ X / weights.sum(), variance)

    def smoothed(self, factor: float) -> Values:
        return self._entries(self.smoother, factor, self.X, self.centre, self.variance)

    def variances(self) -> dict[str, float]:
        errors = estimates.std_errors(self.X, self.centre, self.smoother, self.variance)
        return {"entries": float(np.mean(errors[self.upper] ** 2))}

    def _entries(
        self, base: Smoother, factor: float, X: np.ndarray, centre: np.ndarray, variance: Variance
    ) -> Values:
        smoother = replace(base, half_width=base.half_width * factor, floor=base.floor * factor)
        matrix = estimates.estimate(self.model.method, X, centre, smoother, variance)
        return {"entries": matrix[self.upper]}

    def checks(self) -> Iterator[Check]:
        yield assumptions.ties(self.data, self.model.n_groups_ is not None)
        yield assumptions.tails(self.data)
        yield assumptions.density_floor(self.model)
        yield from self.own_checks()
        yield self._decay[0]

    def own_checks(self) -> Iterator[Check]:
        yield from independence(self.data, self.variance)

    def decay(self) -> pd.DataFrame:
        return self._decay[1]

    @cached_property
    def _decay(self) -> tuple[Check, pd.DataFrame]:
        return check_decay(self.model)


class KernelProbe(CovarianceProbe):
    def own_checks(self) -> Iterator[Check]:
        yield from direction_checks(self)


class SeriesProbe(CovarianceProbe):
    def own_checks(self) -> Iterator[Check]:
        yield from direction_checks(self)
        if self.variance.in_time:
            yield series_stationarity(self.data.series)


class DirectionsProbe(Probe):
    """The assumptions of any inverse regression."""

    def checks(self) -> Iterator[Check]:
        yield assumptions.ties(self.data, self.data.levels is not None)
        yield assumptions.tails(self.data)
        yield from direction_checks(self)


class SparseProbe(DirectionsProbe):
    """The kernel estimate for the selected columns. Its bandwidth is not the model's."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        sizes = np.abs(model.spectrum_.loadings(model.n_components_)[1]).max(axis=0, initial=0.0)
        selected = narrowed(self.data, leading(sizes, share=1e-12))
        if sizes.any() and (fit := refitted(ConditionalCovariance(), selected)):
            self.kernel = kernel = CovarianceProbe(fit)
            self.subject, self.terms, self.theory = kernel.subject, kernel.terms, kernel.theory
            self.n_sizes, self.contrasts = kernel.n_sizes, kernel.contrasts

    def on_piece(self, piece: Resample) -> Values:
        return self.kernel.on_piece(piece)

    def variances(self) -> dict[str, float]:
        return self.kernel.variances()


def direction_checks(probe: Probe) -> Iterator[Check]:
    """The checks of an inverse regression's directions."""
    yield assumptions.linearity(probe.model)
    simple = not probe.variance.dependent
    yield from independence(
        probe.data, probe.variance, scores=probe.model.scores() if simple else None
    )
