"""`ConditionalCovariance` and `KernelSIR` against np."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..covariance.bandwidth import cv_losses, pool_cells
from ..covariance.estimator import ConditionalCovariance
from ..reduction.base import Reduction
from ..smoothing.kernels import get_kernel
from ..smoothing.scales import mid_ranks, sort_values
from ..smoothing.smoother import Smoother
from .comparison import NotComparableError, Quantity, RCall, fit_quietly, relative, subsample
from .session import Output
from .sliced import beside_sir, spectrum_quantities

MOST_ROWS, MOST_COLUMNS = 20_000, 200
_MOST_VALUES = 300_000  # np takes time in proportion to n²p.
_CV_ROWS = 250
_POINTS = 16
_CURVES = 20  # As in reference.R.
_SMOOTHING = ("method", "kernel", "kernel_order", "bandwidth", "response_scale", "density_floor")


def comparisons(model: Any) -> Iterator[RCall]:
    fit, note = _comparable(model)
    yield _estimate(fit, note)
    if fit.n_groups_ is None and fit.bandwidth == "cv":
        yield from _cross_validation(fit)
    if isinstance(model, Reduction) and model.n_components_:
        yield from beside_sir(model)


def _comparable(model: Any) -> tuple[Any, str]:
    """The fit itself where R can follow it, or else the nearest fit that R can."""
    data, notes = model.data_, []
    if data.p > MOST_COLUMNS:
        data = data.without(dict.fromkeys(range(MOST_COLUMNS, data.p), "R would be slow"))
        notes.append(f"The first {MOST_COLUMNS} of {model.data_.p:,} columns were compared.")
    data, sampled = subsample(data, min(MOST_ROWS, _MOST_VALUES // data.p))
    if model.regularization or model.positive_semidefinite:
        notes.append("The estimate was compared before regularisation, which np does not offer.")
    if not (notes or sampled):
        return model, ""
    options = {name: getattr(model, name) for name in (*_SMOOTHING, "smoothness")}
    return fit_quietly(ConditionalCovariance(**options), data), " ".join([*notes, sampled]).strip()


def _estimate(fit: Any, note: str) -> RCall:
    data, smoother, grouped = fit.data_, fit.smoother_, fit.n_groups_ is not None
    curves = fit.inverse_regression(_POINTS)
    values = curves.index.to_numpy() if data.levels is None else np.unique(data.y)
    at = np.array([np.argmax(data.y == value) for value in values])
    kernel, directions = smoother.kernel, isinstance(fit, Reduction)
    arguments = {
        "x": data.X,
        "y": data.y,
        "at": at + 1,
        "method": fit.method,
        "kernel": kernel.name,
        "order": kernel.order,
        "scale": "groups" if grouped else fit.response_scale,
        "bandwidth": 0.5 if grouped else fit.bandwidth_,
        "floor": np.nan_to_num(fit.density_floor_),
        "linear": bool(smoother.linear),
        "solve": directions,
    }

    def sums(r: Output) -> float:
        means = replace(smoother, linear=False, floor=1e-300).apply(data.X, data.mean)
        ours = np.column_stack([np.ones(len(at)), means.values[at]]) * means.weight[at, None]
        # Where a higher-order kernel's weights sum below zero, there is no mean to undo.
        known = means.weight[at] >= 0
        return relative(ours[known], r["sums"][known], np.append(1, data.sd), least=1)

    def covariance(r: Output) -> float:
        ours = fit.covariance_[np.ix_(data.kept, data.kept)]
        return relative(ours, r["covariance"], np.outer(data.sd, data.sd), least=1e-3)

    def inverse_regression(r: Output) -> float:
        steady, ours = r["steady"] > 0, (curves - data.mean).to_numpy()[:, :_CURVES]
        if not steady.any():
            raise NotComparableError("The windows are nearly singular, and there np adds a ridge.")
        return relative(ours[steady], r["curves"][steady], data.sd[:_CURVES], least=1e-3)

    name = "Plug-in estimate" if fit.method == "plugin" else "Efficient estimate"
    quantities = [Quantity("Kernel sums", "npksum", sums), Quantity(name, "npksum", covariance)]
    if kernel.name == "epanechnikov" or (kernel.name, kernel.order) == ("uniform", 2):
        quantities.append(Quantity("Inverse regression curves", "npreg", inverse_regression))
    if directions:
        quantities += spectrum_quantities(fit, "npksum")
    return RCall("np", "np_covariance", arguments, quantities, data.n, note)


def _cross_validation(fit: Any) -> Iterator[RCall]:
    column = int(fit.explained()["share"].argmax())
    # The search pools tied rows, and many rows, into cells. On these it has no need to.
    distinct = np.unique(fit.data_.y, return_index=True)[1]
    data, _ = subsample(fit.data_.take(distinct), _CV_ROWS)
    x, y, linear = data.X[:, [column]], data.y, bool(fit.smoother_.linear)
    if data.n < 20 or not np.ptp(x):
        return
    note = (
        f"The cross-validation objective is for one predictor and at most {_CV_ROWS} distinct "
        "responses, on ranks, at the bandwidth that np chose."
    )
    arguments = {"x": x[:, 0], "y": y, "regtype": "ll" if linear else "lc"}
    quantity = Quantity("Cross-validation objective", "npregbw", partial(_objective, x, y, linear))
    yield RCall("np", "np_cross_validation", arguments, [quantity], data.n, note)


def _objective(x: np.ndarray, y: np.ndarray, linear: bool, r: Output) -> float:
    if not r["steady"][0]:
        raise NotComparableError("np chose a bandwidth at which a window is all but empty.")
    order, ordered = sort_values(y)
    smoother = Smoother(mid_ranks(ordered), order, 0.0, get_kernel(), linear)
    scale = 1 / x.std(axis=0, ddof=1)
    widths = r["bandwidth"] * len(y)
    ours = cv_losses(pool_cells(x, x.mean(axis=0), smoother, widths.min()), scale, widths)
    return relative(ours, r["objective"])
