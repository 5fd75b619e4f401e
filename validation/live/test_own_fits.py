"""`compare_with_r` on the fits that users make."""

import numpy as np
import pytest

import condcov_report as ccr
from condcov_report.rbridge import kernel, sliced
from condcov_report.rbridge.session import LiveR, NotRunError

dr = pytest.mark.dr


def sample(n=300, p=4):
    rng = np.random.default_rng(n + p)
    X = rng.standard_normal((n, p))
    return X, X[:, 1] * (1 + np.sin(X[:, 0])) + X[:, 2] + rng.standard_normal(n)


def verdicts(check):
    return dict(zip(check.table.quantity, check.table.verdict, strict=True))


MODELS = [
    ccr.ConditionalCovariance(),
    ccr.ConditionalCovariance(method="plugin", bandwidth="theory", response_scale="standard"),
    ccr.ConditionalCovariance(regularization="band", band=1),
    ccr.VaryingCoefficientRegressor(),
    ccr.VaryingCoefficientRegressor(degree=0, index_scale="raw"),
    pytest.param(ccr.KernelSIR(), marks=dr),
    pytest.param(ccr.TimeSeriesSIR(lags=1), marks=dr),
    pytest.param(ccr.SIR(), marks=dr),
    pytest.param(ccr.SAVE(), marks=dr),
    pytest.param(ccr.PHD(), marks=dr),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_fit_agrees_in_any_units(model):
    X, y = sample()
    plain = ccr.compare_with_r(model, X, y)
    assert plain.ok, plain
    assert plain.table.tolerance.max() == 1e-8
    assert not hasattr(model, "data_")
    moved = ccr.compare_with_r(model, X * [1, 1e-9, 1e9, 1] + [0, 0, 0, 1e8], y + 1e8)
    assert moved.ok, moved


@pytest.mark.filterwarnings("ignore:At the bandwidth")
@pytest.mark.parametrize("h", [0.01, 0.05, 0.25, 2.0])
@pytest.mark.parametrize("n", [100, 200, 1500])
@pytest.mark.parametrize("name", ["uniform", "epanechnikov", "biweight"])
def test_bandwidths_and_sizes(name, n, h):
    # With these h, a uniform window's end falls exactly on a rank, or the window is empty.
    X, y = sample(n, 3)
    check = ccr.compare_with_r(ccr.ConditionalCovariance(kernel=name, bandwidth=h), X, y.round(2))
    assert check.ok, check


def test_perturbed_estimate_differs():
    model = ccr.ConditionalCovariance().fit(*sample())
    model.covariance_[1, 1] *= 1 + 1e-6
    check = ccr.compare_with_r(model)
    assert verdicts(check)["Efficient estimate"] == "differs"
    assert (check.failed, check.ok) == (1, False)


@pytest.mark.parametrize("model", [ccr.ConditionalCovariance(), pytest.param(ccr.SIR(), marks=dr)])
def test_large_fit_is_compared_on_a_stated_subsample(model, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_ROWS", 500)
    monkeypatch.setattr(sliced, "MOST_ROWS", 500)
    check = ccr.compare_with_r(model, *sample(2000))
    assert check.ok
    assert check.table.n_rows.max() == 500
    assert "500 of the 2,000 rows" in check.table.note[0]


def test_names_never_reach_r(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = ccr.datasets.load_boston().rename(columns={"rm": "`); file.create('made'); (`"})
    assert ccr.compare_with_r(ccr.ConditionalCovariance(), data.iloc[:, 4:7], data.medv).ok
    assert not list(tmp_path.iterdir())


def test_missing_package_says_how_to_install_it():
    with pytest.raises(NotRunError, match=r'install.packages\("absent"\)'):
        LiveR().version("absent")


@dr
def test_error_in_r_reads_not_run():
    X, y = sample()
    check = ccr.compare_with_r(ccr.SIR(), X, np.minimum(y, np.quantile(y, 0.1)))
    assert set(check.table.verdict) == {"not run"}
    assert "R could not compute" in check.problems[0]


@pytest.mark.parametrize("kind", ["line", "plane", "binary", pytest.param("classes", marks=dr)])
def test_forward_fit_is_set_beside_another_estimator(kind):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 4)) * [1, 1000, 1, 0.01]
    index = X[:, 1] / 1000 - X[:, 2]
    y = (
        2 * np.tanh(index)
        + (kind == "plane") * np.cos(2 * X[:, 0])
        + 0.4 * rng.standard_normal(300)
    )
    if kind in ("line", "plane"):
        model = ccr.DirectionRegressor(n_components=1 + (kind == "plane"))
    else:
        model = ccr.DirectionClassifier(n_components=1)
        y = np.array(list("abc"))[np.digitize(y, [0] if kind == "binary" else [-1, 1])]
    check = ccr.compare_with_r(model, X, y)
    (row,) = check.table.itertuples()
    assert row.r_function == ("dr::dr" if kind == "classes" else "np::npindex")
    assert (row.verdict, check.passed) == ("different estimators", 0)
    assert 0 < row.difference < 0.2
