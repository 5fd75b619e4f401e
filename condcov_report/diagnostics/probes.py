"""What the diagnostics follow in each kind of model, and how they estimate it again cheaply.

A probe follows a few leading terms, on a scale without units. Its cost then does not grow with p.
"""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..covariance import estimates
from ..covariance.estimator import ConditionalCovariance
from ..covariance.kernel_fit import KernelFit
from ..data import ModelData
from ..data.redundancy import probe as some_rows
from ..errors import InputError
from ..reduction.classical.phd import PHD
from ..reduction.classical.sliced import SIR
from ..reduction.sparse.estimator import SparseSIR
from ..smoothing.smoother import Smoother
from ..varying.estimator import VaryingCoefficientRegressor

Values = dict[str, np.ndarray]

MOST_FOLLOWED = 8
_LEADING = 0.1  # Of the largest share. Entries near zero converge faster than the theory's rate.
_GRID = np.linspace(0.05, 0.95, 19)


class Probe(ABC):
    """Attributes are the `subject` in words, its `terms`, and each quantity's slope in `theory`."""

    subject: str
    terms: list[str]
    theory: dict[str, float]
    smallest = 30  # Rows in a subsample.
    n_sizes, contrasts = 3, 8  # k disjoint subsamples of a size give k − 1 contrasts.
    factors: tuple[float, ...] = (0.5, 1.0, 2.0)  # Of the smoothing. The first is judged.
    smoothing: tuple[str, float] | None = None  # The option that sets it, and its value.

    @abstractmethod
    def on_rows(self, rows: np.ndarray) -> Values | None:
        """The quantities from these rows alone, or None if they do not determine them."""

    @abstractmethod
    def smoothed(self, factor: float) -> Values | None:
        """The quantities from all rows, with windows or slices `factor` times as wide."""

    def variances(self) -> dict[str, float]:
        """The mean squared standard error of each quantity for which the fit has one."""
        return {}


def probe_of(model: Any) -> Probe | None:
    """None for a model that selected nothing."""
    if isinstance(model, VaryingCoefficientRegressor):
        return VaryingProbe(model) if set(model.structure_.values()) != {"zero"} else None
    if isinstance(model, KernelFit):
        return KernelProbe(model)
    if not isinstance(model, SparseSIR):
        return MomentProbe(model)
    weights = np.abs(model.spectrum_.loadings(model.n_components_)[1]).max(axis=0, initial=0.0)
    if not weights.any():
        return None
    selected = narrowed(model.data_, leading(weights, share=1e-12))
    probe = KernelProbe(_quietly(ConditionalCovariance(), selected))
    probe.smoothing = None  # The bandwidth is this estimate's, and the model has none.
    return probe


def leading(sizes: np.ndarray, most: int = MOST_FOLLOWED, share: float = _LEADING) -> np.ndarray:
    """The positions, in order, of at most `most` sizes that reach `share` of the largest."""
    top = np.argsort(-sizes, kind="stable")[:most]
    return np.sort(top[sizes[top] >= min(share * sizes[top[0]], sizes[top[0]])])


def explained_shares(model: Any) -> np.ndarray:
    """The diagonal of a kernel estimate over the columns' variances, with no pass over the rows."""
    return model.covariance_.diagonal()[model.data_.kept] / model.data_.sd**2


def narrowed(data: ModelData, columns: np.ndarray) -> ModelData:
    """These columns, as if there had been no others."""
    names = [data.columns[j] for j in columns]
    return replace(
        data,
        X=data.X if len(columns) == data.p else data.X.take(columns, axis=1),
        columns=names,
        term_of=[data.term_of[j] for j in columns],
        all_columns=names,
        kept=np.arange(len(names)),
        left_out={},
    )


def _quietly(model: Any, data: ModelData) -> Any:
    """The fit, or None where the rows are too few. What a subsample lacks is no news."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return clone(model).fit_data(data)
        except InputError:
            return None


class KernelProbe(Probe):
    """Σ̂ before any regularisation, on the smoother of the fit, so that nothing is sorted again."""

    subject = "the estimate of Cov(E[X|Y])"
    n_sizes, contrasts, factors = 4, 12, (0.25, 0.5, 1.0, 2.0)

    def __init__(self, model: Any) -> None:
        data = model.data_
        self.model, self.smoother = model, model.smoother_
        self.columns = leading(explained_shares(model))
        self.terms, self.theory = [data.columns[j] for j in self.columns], {"entries": -1.0}
        self.X = data.X.take(self.columns, axis=1)
        self.X -= data.mean[self.columns]
        self.X /= data.sd[self.columns]
        self.upper, self.centre = np.triu_indices(len(self.columns)), np.zeros(len(self.columns))
        if model.n_groups_ is None:
            self.smoothing = "bandwidth", model.bandwidth_

    @cached_property
    def _places(self) -> np.ndarray:
        places = np.empty(len(self.X), dtype=np.intp)
        places[self.smoother.order] = np.arange(len(places))
        return places

    def on_rows(self, rows: np.ndarray) -> Values:
        whole, at, share = self.smoother, np.sort(self._places[rows]), len(rows) / len(self.X)
        part = whole.subset(at)
        X = self.X.take(whole.order[at], axis=0)
        # The window grows as the theory's does, like n^(−1/4).
        factor = share**-0.25 if self.model.n_groups_ is None else 1.0
        return self._entries(part, factor, X, np.ones(len(X)) @ X / len(X))

    def smoothed(self, factor: float) -> Values:
        return self._entries(self.smoother, factor, self.X, self.centre)

    def variances(self) -> dict[str, float]:
        errors = self.model._entry_variation(self.X, self.centre)[self.upper]
        return {"entries": float(np.mean(errors**2))}

    def _entries(self, base: Smoother, factor: float, X: np.ndarray, centre: np.ndarray) -> Values:
        smoother = replace(base, half_width=base.half_width * factor, floor=base.floor * factor)
        return {"entries": estimates.estimate(self.model.method, X, centre, smoother)[self.upper]}


class MomentProbe(Probe):
    """The matrix whose eigenvectors SIR, SAVE or pHd takes, refitted on its leading columns."""

    def __init__(self, model: Any) -> None:
        data, name = model.data_, type(model).__name__
        matrix = model.kernel_matrix_[np.ix_(data.kept, data.kept)] / np.outer(data.sd, data.sd)
        sizes = np.linalg.norm(matrix, axis=0) ** 2
        # SIR's entries do not depend on the other columns. The others' do, so more of them stay.
        fitted = leading(sizes, share=_LEADING if isinstance(model, SIR) else 0.0)
        self.data, self.model = narrowed(data, fitted), clone(model).set_params(n_components=0)
        followed = leading(sizes[fitted])
        self.entries = tuple(followed[at] for at in np.triu_indices(len(followed)))
        self.unit = np.outer(data.sd[fitted], data.sd[fitted])
        if isinstance(model, PHD):
            self.unit *= data.y.std()
        self.subject, self.theory = f"the matrix behind {name}'s directions", {"entries": -1.0}
        self.terms = [self.data.columns[j] for j in followed]
        slices = getattr(model, "n_slices_", 0)
        self.smallest = max(30 if isinstance(model, SIR) else 60, 4 * slices + 2 * len(fitted))
        if slices and data.levels is None:
            self.model.set_params(n_slices=max(2, model.n_slices_asked_))
            self.smoothing = "n_slices", self.model.n_slices

    def on_rows(self, rows: np.ndarray) -> Values | None:
        # Weighted rows were drawn as often as their weights say.
        return self._values(self.model, replace(self.data.take(rows), weights=None))

    def smoothed(self, factor: float) -> Values | None:
        slices = round(self.model.n_slices / factor)
        return self._values(clone(self.model).set_params(n_slices=slices), self.data)

    def _values(self, model: Any, data: ModelData) -> Values | None:
        fit = _quietly(model, data) if np.ptp(data.y, axis=0).all() else None
        # A column that is constant in these rows has NaN, and nothing to explain.
        return fit and {"entries": np.nan_to_num(fit.kernel_matrix_ / self.unit)[self.entries]}


class VaryingProbe(Probe):
    """The curves and the constants, in standard deviations, with every verdict held fixed."""

    subject = "the coefficients"
    contrasts = 6  # A refit is dear, and one contrast of curves already averages over many points.

    def __init__(self, model: Any) -> None:
        data = model.data_
        structure = {term: v for term, v in model.structure_.items() if v != "zero"}
        columns = np.array([j for j, term in enumerate(data.term_of) if term in structure], int)
        verdicts = [structure[data.term_of[j]] for j in columns]
        part, self.at = narrowed(data, columns), np.quantile(model.index_, _GRID, method="lower")
        # Where a predictor hardly varies its curve is uncertain, but also of no consequence.
        scale = _local_spread(part.X, model.index_)
        scale[:, np.array(verdicts) == "constant"] = part.X.std(axis=0)[
            np.array(verdicts) == "constant"
        ]
        if data.intercept:
            level = structure.setdefault("Intercept", "zero")
            # Beside a curve, the intercept depends on that predictor's offset: it is not followed.
            if "varying" in verdicts or level == "zero":
                level = "zero"
            else:
                part = replace(part, X=part.X - part.X.mean(axis=0))
            verdicts, scale = [level, *verdicts], np.column_stack([np.ones(len(_GRID)), scale])
        self.data = replace(part, roles={"index": pd.Series(model.index_, name=model.index_name_)})
        self.names = ["Intercept"] * data.intercept + part.columns
        self.scale, self.verdicts = scale / data.y.std(), np.array(verdicts)
        self.model = clone(model).set_params(structure=structure, n_anchors=50)
        self.fit = model
        self.terms = [name for name, v in zip(self.names, verdicts, strict=True) if v != "zero"]
        slopes = {"varying": ("curves", -0.8), "constant": ("constants", -1.0)}
        self.theory = dict(slopes[verdict] for verdict in slopes if verdict in verdicts)
        self.smallest = max(
            40, 3 * verdicts.count("constant") + 15 * (verdicts.count("varying") + 1)
        )
        if "curves" in self.theory:
            self.smoothing = "bandwidth", model.bandwidth_

    def on_rows(self, rows: np.ndarray) -> Values | None:
        model, data = self.model, self.data.take(rows)
        if not isinstance(model.bandwidth, str):
            wider = model.bandwidth * (data.n / self.data.n) ** -0.2
            model = clone(model).set_params(bandwidth=wider)
        return self._values(_quietly(model, data) if np.ptp(data.y) else None)

    def smoothed(self, factor: float) -> Values | None:
        assert self.smoothing is not None
        model = clone(self.model).set_params(bandwidth=self.smoothing[1] * factor)
        return self._values(_quietly(model, self.data))

    def variances(self) -> dict[str, float]:
        # Centring has changed the intercept, and nothing else.
        fit = _quietly(self.model, self.data) if "Intercept" in self.terms else self.fit
        errors = pd.DataFrame([fit.tidy().set_index("term")["std_error"]] * len(self.at))
        for term, band in fit.bands(self.at).groupby("term"):
            errors[term] = band["std_error"].to_numpy()
        return {name: float(np.mean(v**2)) for name, v in self._followed(errors).items()}

    def _values(self, fit: Any) -> Values | None:
        if fit is None:
            return None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A subsample may not span the grid.
            return self._followed(fit.coefficients(self.at))

    def _followed(self, table: pd.DataFrame) -> Values:
        # A column that is constant in these rows has no coefficient, which counts as zero.
        values = table.reindex(columns=self.names, fill_value=0.0).to_numpy() * self.scale
        curves, constants = (values[:, self.verdicts == kind] for kind in ("varying", "constant"))
        found = {"curves": curves.ravel(), "constants": constants[0]}
        return {name: found[name] for name in self.theory}


def _local_spread(X: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Each column's standard deviation in the fifth of the rows around each point of the grid."""
    X, index = some_rows(X, 5000), some_rows(index, 5000)
    ends = np.quantile(index, np.add.outer(_GRID, [-0.1, 0.1]).clip(0, 1), method="nearest")
    return np.array([X[(index >= low) & (index <= high)].std(axis=0) for low, high in ends])
