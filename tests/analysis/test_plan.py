"""Which estimators the default analysis picks, and how options reach them."""

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.analysis import defaults
from condcov_report.analysis import plan as planning
from condcov_report.analysis.spec import Model


def plan(model, frame, seed):
    return planning.plan(model, frame, seed).steps


def table(n=60, p=4):
    values = np.random.default_rng(0).uniform(1, 2, size=(n, p + 1))
    return pd.DataFrame(values, columns=["y", *(f"x{j}" for j in range(p))])


def kinds(steps):
    return [type(step.model).__name__ for step in steps]


@pytest.mark.parametrize(
    ("model", "p", "expected"),
    [
        (Model(response="y"), 30, ["KernelSIR"]),
        (Model(response="y"), 31, ["SparseSIR", "ConditionalCovariance"]),
        (Model(response="y", weights="x0"), 4, ["SIR", "ConditionalCovariance"]),
        (Model(formula="cbind(y, x0) ~ ."), 4, ["SIR"]),
        (Model(response="y", options={"lags": 2}), 4, ["TimeSeriesSIR"]),
        (Model(response="y", options={"time": "x0"}), 4, ["TimeSeriesSIR"]),
        (
            Model(response="y", options={"index": "x0"}),
            4,
            ["VaryingCoefficientRegressor", "KernelSIR"],
        ),
    ],
)
def test_the_default_suits_the_data_and_says_why(model, p, expected):
    steps = plan(model, table(p=p), 0)
    assert kinds(steps) == expected
    assert all(step.reason for step in steps)


def test_past_the_dense_limit_only_the_diagonal_is_estimated(monkeypatch):
    monkeypatch.setattr(defaults, "MAX_DENSE", 10)
    covariance = plan(Model(response="y"), table(p=11), 0)[1].model
    assert (covariance.regularization, covariance.band) == ("band", 0)


def test_options_go_to_the_estimators_that_declare_them():
    options = {"index": "x0", "n_components": 1, "n_anchors": 20}
    varying, directions = plan(Model(response="y", options=options), table(), 7)
    assert (directions.model.n_components, directions.model.random_state) == (1, 7)
    assert (varying.model.n_anchors, varying.model.random_state) == (20, 7)
    assert "x0" in directions.data.columns
    assert "x0" not in varying.data.columns


def test_a_response_may_have_any_name():
    name = "a `b` ~ c\\ + log(d)"
    (step,) = plan(Model(response=name), table().rename(columns={"y": name}), 0)
    assert (step.data.response, step.data.p) == (name, 4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Model(response="y", options={"bandwith": 1}), "Did you mean 'bandwidth'"),
        (Model(options={"respons": "y"}), "Did you mean 'response'"),
        (Model(), "either a response or a formula"),
        (Model(response="y", formula="y ~ ."), "not both"),
        (Model(response="y", estimator="kernelsir"), "Did you mean 'KernelSIR'"),
        (Model(response="y", options={"max_lags": 4}), "option of .*TimeSeriesSIR.*fitted by"),
        (Model(response="y", options={"bandwidth": 0}), "bandwidth must be"),
        (Model(response="y", estimator="VaryingCoefficientRegressor"), "--index"),
        (Model(response="yy"), "Did you mean 'y'"),
    ],
)
def test_mistakes_are_found_before_any_fit(model, message):
    with pytest.raises(ccr.InputError, match=message):
        plan(model, table(), 0)
