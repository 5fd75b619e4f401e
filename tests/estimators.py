"""Every estimator, and data that all of them can fit."""

import numpy as np
import pandas as pd

import condcov_report as ccr

MAKERS = {
    "ConditionalCovariance": ccr.ConditionalCovariance,
    "DirectionRegressor": ccr.DirectionRegressor,
    "KernelSIR": ccr.KernelSIR,
    "SIR": ccr.SIR,
    "SAVE": lambda: ccr.SAVE(n_components=1),
    "PHD": lambda: ccr.PHD(n_components=1),
    "IRE": lambda: ccr.IRE(n_components=1),
    "SparseSIR": ccr.SparseSIR,
    "TimeSeriesSIR": lambda: ccr.TimeSeriesSIR(lags=1, time="u"),
    "Varying": lambda: ccr.VaryingCoefficientRegressor(index="u", n_bootstrap=0),
}
REDUCTIONS = [name for name in MAKERS if name not in ("ConditionalCovariance", "Varying")]
PREDICTING = [*REDUCTIONS, "Varying"]


def sample(n=240, seed=0):
    """`u` is a predictor, an index or a time, as each estimator takes it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((n, 4)), columns=list("abcd"))
    X["u"] = rng.permutation(n).astype(float)
    y = (1 + X.u / n) * 2 * X.a + X.b + 0.5 * X.a**2 + 0.5 * rng.standard_normal(n)
    return X, y.rename("y")


def fit(name, X, y):
    return MAKERS[name]().fit(X, y)


def output(model, X):
    if isinstance(model, ccr.TimeSeriesSIR):
        return model.transform(X, sample()[1])
    return model.predict(X) if hasattr(model, "predict") else model.transform(X)


def unexplained(model):
    y, weights = model.data_.y, model.data_.weights
    spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    return np.average(model.residuals_**2, weights=weights) / spread


def essence(model):
    """A fit's verdicts and numbers by name, free of the predictors' units."""
    data = model.data_
    if hasattr(model, "structure_"):
        return model.structure_, pd.Series({"unexplained": unexplained(model)})
    if hasattr(model, "components_"):
        loadings = pd.DataFrame(model.standardized_components_, columns=model.columns_)
        if isinstance(model, ccr.DirectionRegressor):
            values = pd.Series({"unexplained": unexplained(model)})
        else:
            values = pd.Series(model.eigenvalues_[: model.n_components_]).add_prefix("eigenvalue ")
        if isinstance(model, ccr.PHD):
            # Its eigenvalues have the response's units.
            deviations = data.y - np.average(data.y, weights=data.weights)
            values /= np.average(deviations**2, weights=data.weights) ** 0.5
        parts = [row[data.columns].add_suffix(f" {j}") for j, row in loadings.iterrows()]
        return model.n_components_, pd.concat([values, *parts]).sort_index()
    matrix = pd.DataFrame(model.covariance_, model.columns_, model.columns_)
    scaled = matrix.loc[data.columns, data.columns] / np.outer(data.sd, data.sd)
    return model.n_groups_, scaled.stack().sort_index()


def assert_same(first, second, tolerance=1e-8):
    (verdict, numbers), (other_verdict, other_numbers) = essence(first), essence(second)
    assert verdict == other_verdict
    assert len(numbers)
    pd.testing.assert_series_equal(numbers, other_numbers, rtol=0, atol=tolerance)
