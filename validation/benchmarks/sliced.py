"""SIR, SAVE, PHD and IRE. Our fits include their tests of dimension."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from statsmodels.regression.dimred import (
    PrincipalHessianDirections,
    SlicedAverageVarianceEstimation,
    SlicedInverseReg,
)

import condcov_report as ccr

from .harness import Row, best_time, r_time, sample, scaled, shape

_SLICES = 20
_LIMIT = 45  # Seconds for a call of dr. Its IRE would take many minutes.
_METHODS = {
    "sir": (
        ccr.SIR(n_slices=_SLICES),
        lambda X, y: SlicedInverseReg(y, X).fit(slice_n=len(y) // _SLICES),
    ),
    "save": (
        ccr.SAVE(n_slices=_SLICES),
        lambda X, y: SlicedAverageVarianceEstimation(y, X).fit(slice_n=len(y) // _SLICES),
    ),
    "phdres": (ccr.PHD(), lambda X, y: PrincipalHessianDirections(y, X).fit(resid=True)),
}
_FRAME = 'd <- data.frame(X, y); f <- reformulate(paste0("X", seq_len(ncol(X))), "y")'


def _dr_time(code: str, X: np.ndarray, y: np.ndarray, setup: str = "") -> float | None:
    return r_time(code, ("dr",), setup, _LIMIT, X=X, y=y)


def rows() -> Iterator[Row]:
    for n, p in (1000, 10), (100_000, 50):
        X, y = sample(n, p)
        for method, (model, peer) in _METHODS.items():
            ours = partial(Row, type(model).__name__, shape(X), best_time(partial(model.fit, X, y)))
            yield ours("statsmodels", best_time(partial(peer, X, y)))
            code = f'dr(y ~ X, method = "{method}", nslices = {_SLICES})'
            yield ours("dr", _dr_time(code, X, y))
    yield from _given_dimension()
    yield from _searches()


def _given_dimension() -> Iterator[Row]:
    X, y = sample(20_000, scaled(20, 4))
    # dr's IRE takes many minutes for one direction, so it fits no more. Ours tests four dimensions.
    for model, method, d in (ccr.SIR(), "sir", 2), (ccr.IRE(), "ire", 1):
        ours = best_time(lambda model=model, d=d: model.fit(X, y).predictor_tests(d))
        code = f'capture.output(drop1(dr(f, d, method = "{method}", numdir = {d}), d = {d}))'
        task = f"{type(model).__name__}, and each predictor's test given d = {d}"
        yield Row(task, shape(X), ours, "dr", _dr_time(code, X, y, _FRAME))


def _searches() -> Iterator[Row]:
    X, y = sample(2000, 10)
    count = scaled(50, 2)
    for method, (model, _) in _METHODS.items():
        ours = best_time(partial(model.fit(X, y).permutation_test, count, 4), 0.5)
        setup = f'fit <- dr(y ~ X, method = "{method}", nslices = {_SLICES})'
        # With numdir = 3 dr tests the same four dimensions, 0 to 3.
        code = f"dr.permutation.test(fit, npermute = {count}, numdir = 3)"
        task = f"{type(model).__name__}, {count} permutations"
        yield Row(task, shape(X), ours, "dr", _dr_time(code, X, y, setup))
    X, y = sample(2000, scaled(20, 6))
    ours = best_time(lambda: ccr.SIR().fit(X, y).eliminate())
    code = "capture.output(dr.step(dr(f, d), stop = 0.0025, trace = 0))"
    yield Row("SIR, elimination", shape(X), ours, "dr", _dr_time(code, X, y, _FRAME))
