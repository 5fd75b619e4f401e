"""One absurd value of a predictor neither hides its effect nor goes unnamed."""

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.errors import DataWarning


def sample(n=200):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    return X, np.sin(X[:, 0] + 0.5 * X[:, 1]) + 0.3 * rng.normal(size=n)


@pytest.mark.parametrize("value", [1e6, -300.0])
@pytest.mark.parametrize("estimator", [ccr.DirectionRegressor, ccr.DirectionClassifier])
def test_the_fit_is_that_of_the_other_rows(estimator, value):
    X, y = sample()
    y = y > 0 if estimator is ccr.DirectionClassifier else y
    clean = estimator().fit(np.delete(X, 7, axis=0), np.delete(y, 7))
    X[7, 0] = value
    with pytest.warns(DataWarning, match="Data row 8 was left out: its 'x[01]' is"):
        model = estimator().fit(X, y)
    assert abs(model.components_[0, 0]) > 0.8
    np.testing.assert_allclose(model.components_, clean.components_)
    assert 7 not in model.data_.rows


def test_in_a_series_the_row_becomes_a_gap():
    X, y = sample()
    X[50, 0] = 1e6
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    with pytest.warns(DataWarning) as caught:
        model = ccr.DirectionRegressor(lags=1).fit_formula("y ~ .", frame)
    assert any("Data row 51 " in str(warning.message) for warning in caught)
    assert not {50, 51} & set(model.data_.rows)
    assert model.components_[0, 0] > 0.8


def test_long_tails_rare_values_and_groups_stay():
    X, y = sample()
    X[:, 1] = np.exp(2 * X[:, 1])
    X[:, 2] = np.where(np.arange(200) == 3, 1e6, 0.0)
    X[:6, 3] += 1e4
    assert ccr.DirectionRegressor(n_components=1).fit(X, y).data_.n == 200


@pytest.mark.parametrize("column", ["a", "b"])
def test_the_verdicts_are_those_of_the_other_rows(column):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"]).assign(u=rng.random(300))
    frame["y"] = frame["a"] + np.sin(4 * frame["u"]) * frame["b"] + 0.5 * rng.normal(size=300)
    frame.loc[7, column] = 1e6
    model = ccr.VaryingCoefficientRegressor(index="u")
    with pytest.warns(DataWarning, match=f"Data row 8 was left out: its '{column}'"):
        model.fit_formula("y ~ a + b", frame)
    assert model.verdicts()["finding"].tolist()[1:] == ["constant", "varying"]
    assert model.effects()["estimate"][0] == pytest.approx(1, abs=0.1)
    model.set_params(structure={"a": "constant", "b": "constant"})
    assert model.fit_formula("y ~ a + b", frame).data_.n == 300
