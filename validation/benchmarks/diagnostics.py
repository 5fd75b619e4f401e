"""Diagnostics against the fit, two workers against one, and time series."""

from collections.abc import Iterator
from functools import partial

import condcov_report as ccr
from condcov_report.diagnostics.simulation import designs

from .harness import Row, best_time, sample, scaled, shape


def against_fit(model, X, y) -> Row:
    fit = best_time(lambda: model.fit(X, y), budget=0.5)
    ours = best_time(lambda: ccr.convergence_diagnostics(model), budget=0.5)
    return Row(f"Diagnostics of {type(model).__name__}", shape(X), ours, "the fit", fit)


def rows() -> Iterator[Row]:
    for n, p in ((100_000, 50), (100_000, 10), (100_000, 3), (1000, 10)):
        yield against_fit(ccr.KernelSIR(), *sample(n, p))
    for model in (ccr.ConditionalCovariance(), ccr.SIR(), ccr.SAVE(), ccr.PHD()):
        yield against_fit(model, *sample(100_000, 20))
    varying = ccr.VaryingCoefficientRegressor(index="u")
    for n in (100_000, 500):
        yield against_fit(varying, *designs.V1.sample(scaled(n)))
    yield against_fit(ccr.TimeSeriesSIR(), *designs.autoregression().sample(scaled(100_000)))
    yield against_fit(ccr.ConditionalCovariance(regularization="band"), *designs.B1.sample(200))
    yield against_fit(ccr.SparseSIR(), *designs.H1.sample(200))

    study = partial(ccr.simulate_rates, ccr.KernelSIR(), "S2", n_replications=scaled(400, 4))
    one, two = (best_time(partial(study, n_jobs=jobs)) for jobs in (1, 2))
    if not study(n_jobs=1).errors.equals(study(n_jobs=2).errors):
        raise AssertionError("Two workers gave other numbers than one.")
    yield Row("simulate_rates, two workers", "2000 fits", two, "one worker", one)

    for length in (1000, 100_000):
        X, y = designs.autoregression().sample(scaled(length))
        ours = best_time(partial(ccr.TimeSeriesSIR().fit, X, y))
        fixed = best_time(partial(ccr.TimeSeriesSIR(lags=2).fit, X, y))
        yield Row("TimeSeriesSIR, choosing among 14 orders", shape(X), ours, "lags=2", fixed)
