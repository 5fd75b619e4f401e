import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway, rankdata

import condcov_report as ccr
from condcov_report.covariance.bandwidth import candidates
from tests import oracles


@pytest.fixture(scope="module")
def sample():
    return ccr.designs.S2.sample(400, 0)


@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize("scale", ["raw", "standard", "rank"])
def test_the_plugin_is_the_papers_formula(sample, kernel, scale):
    X, y = sample[0] + 5, np.round(sample[1], 1) * 3
    scaled = {"raw": y, "standard": y / y.std(ddof=1), "rank": (rankdata(y) - 0.5) / len(y)}[scale]
    options = {"bandwidth": 0.3141, "density_floor": 0.06, "response_scale": scale}
    model = ccr.ConditionalCovariance(
        method="plugin", kernel=kernel[0], kernel_order=kernel[1], **options
    ).fit(X, y)
    wanted = oracles.plugin(X, scaled, 0.3141, 0.06, kernel)
    assert oracles.relative_error(model.covariance_, wanted) < 1e-11
    assert model.bandwidth_ == 0.3141


@pytest.mark.parametrize("name", ["uniform", "epanechnikov", "biweight"])
@pytest.mark.parametrize("digits", [12, 1])
def test_the_default_and_its_standard_errors_equal_the_oracle(sample, name, digits):
    X, y = sample[0], np.round(sample[1], digits)
    model = ccr.ConditionalCovariance(kernel=name).fit(X, y)
    matrix, errors = oracles.efficient(X, y, model.bandwidth_, (name, 2))
    assert oracles.relative_error(model.covariance_, matrix) < 1e-11
    assert oracles.relative_error(model.std_error_, errors) < 1e-11


@pytest.mark.parametrize(("n", "tolerance"), [(250, 1e-10), (2000, 2e-4)])
def test_cross_validation_minimises_the_whitened_error(n, tolerance):
    X, y = ccr.designs.S5.sample(n, 1)
    model = ccr.ConditionalCovariance().fit(X, y)
    Z = (X - X.mean(axis=0)) @ np.linalg.inv(np.linalg.cholesky(np.cov(X.T))).T
    ranks = rankdata(y)
    losses = [((Z - oracles.smoother_matrix(ranks, h * n) @ Z) ** 2).mean() for h in candidates(n)]
    np.testing.assert_allclose(model.bandwidth_path_["cv_error"], losses, rtol=tolerance)
    assert model.bandwidth_ == pytest.approx(0.75 * candidates(n)[np.argmin(losses)])


@pytest.mark.parametrize("labels", [np.array(["a", "b", "c"]), np.array([0, 1, 70])])
def test_groups_use_leave_one_out_means(labels):
    rng = np.random.default_rng(2)
    codes = rng.integers(3, size=90)
    X = rng.standard_normal((90, 2)) + codes[:, None]
    same = (codes[:, None] == codes) & ~np.eye(90, dtype=bool)
    e = oracles.scaled_residuals(X, same / same.sum(axis=1, keepdims=True))
    model = ccr.ConditionalCovariance().fit(X, labels[codes])
    np.testing.assert_allclose(model.covariance_, np.cov(X.T) - e.T @ e / 90, rtol=1e-11)
    assert model.n_groups_ == 3
    means = pd.DataFrame(X).groupby(labels[codes]).mean()
    np.testing.assert_allclose(model.inverse_regression(), means)
    assert list(model.inverse_regression().index) == list(labels)


def test_the_curves_are_local_linear_fits(sample):
    X, y = sample
    model = ccr.ConditionalCovariance(bandwidth=0.2).fit(X, y)
    curves, u = model.inverse_regression(7), (rankdata(y) - 0.5) / len(y)
    for value, found in curves.iterrows():
        gaps = u - u[y == value]
        root = np.sqrt(np.clip(1 - (gaps / 0.2) ** 2, 0, None))
        np.testing.assert_allclose(found, np.polyfit(gaps, X, 1, w=root)[1], atol=1e-10)
    assert (curves.index[0], curves.index[-1]) == (y.min(), y.max())


def test_theory_bandwidths(sample):
    def bandwidth(**options):
        return ccr.ConditionalCovariance(bandwidth="theory", **options).fit(*sample).bandwidth_

    assert bandwidth() == pytest.approx(400**-0.25)
    assert bandwidth(smoothness=1) == pytest.approx((np.log(400) ** 2 / 400) ** (1 / 3))
    assert bandwidth(response_scale="raw") == pytest.approx(400**-0.25 * sample[1].std(ddof=1))


def test_every_entry_has_an_interval(sample):
    model = ccr.ConditionalCovariance().fit(*sample)
    table = model.tidy(conf_level=0.9).set_index("term")
    assert len(table) == 55
    entry = table.loc["x0, x1"]
    assert entry.estimate == model.covariance_[0, 1]
    assert entry.conf_high - entry.estimate == pytest.approx(1.644854 * model.std_error_[0, 1])
    assert model.explained()["share"].between(0, 1).all()


def test_a_large_table_keeps_the_diagonal_and_the_clearest_entries():
    X, y = ccr.designs.family(p=300).sample(100, 0)
    entries = ccr.ConditionalCovariance().fit(X, y).tables()["entries"]
    assert len(entries) == 20_000
    assert (entries.row == entries.column).sum() == 300
    assert "x0, x1" in set(entries.term)


def test_a_large_array_that_changes_after_the_fit_is_refused():
    X, y = ccr.designs.S1.sample(120_000, 0)
    model = ccr.ConditionalCovariance().fit(X, y)
    X[5, 5] += 1
    with pytest.raises(ccr.InputError, match="changed in place"):
        model.tidy()


def test_a_small_array_may_change_after_the_fit(sample):
    X, y = sample[0].copy(), sample[1].copy()
    model = ccr.ConditionalCovariance().fit(X, y)
    X[:], y[:] = 0, 0
    wanted = ccr.ConditionalCovariance().fit(*sample).std_error_
    np.testing.assert_array_equal(model.std_error_, wanted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": 0}, "above 0"),
        ({"bandwidth": -1.0}, "above 0"),
        ({"bandwidth": np.nan}, "bandwidth must be"),
        ({"bandwidth": np.inf}, "bandwidth must be"),
        ({"bandwidth": True}, "bandwidth must be"),
        ({"bandwidth": "0.1"}, "bandwidth must be"),
        ({"kernel": "epanechnikow"}, "Did you mean 'epanechnikov'"),
        ({"kernel_order": 3}, "2, 4 or 6"),
        ({"band": 3}, "no effect without regularization"),
        ({"bandwidth": 1e-9}, "no other row"),
    ],
)
def test_bad_options_are_refused(sample, options, message):
    with pytest.raises(ccr.InputError, match=message):
        ccr.ConditionalCovariance(**options).fit(*sample)


def test_the_explained_shares_have_honest_intervals_and_p_values():
    model = ccr.ConditionalCovariance()
    tables = [model.fit(*ccr.designs.S1.sample(400, seed)).explained() for seed in range(150)]
    moving = pd.concat(table[:4] for table in tables)
    still = pd.concat(table[4:] for table in tables)
    assert 0.92 < ((moving.conf_low < 0.2) & (moving.conf_high > 0.2)).mean() < 0.97
    assert moving.p_value.max() < 1e-4
    assert 0.03 < (still.p_value < 0.05).mean() < 0.07


def test_the_p_value_for_equal_groups_is_the_analysis_of_variance():
    X = np.random.default_rng(0).standard_normal((60, 1))
    found = ccr.ConditionalCovariance().fit(X, np.repeat(list("abc"), 20)).explained().p_value
    assert found[0] == pytest.approx(f_oneway(*X.reshape(3, 20)).pvalue)
