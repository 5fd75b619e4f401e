"""DirectionRegressor finds what was planted, on predictors that are not normal."""

import pickle

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.reduction.directions import subspace_distance

BOSTON = ccr.datasets.load_boston()
REAL = BOSTON.drop(columns="medv").pipe(lambda X: (X - X.mean()) / X.std())
TRUTH = pd.Series({"rm": 0.8, "nox": -0.6, "dis": 0.5}).reindex(REAL.columns, fill_value=0.0)
TRUTH /= np.linalg.norm(TRUTH)


def planted(seed, link=np.tanh):
    signal = link(REAL @ TRUTH)
    return signal + 0.5 * signal.std() * np.random.default_rng(seed).standard_normal(len(REAL))


def coverage(limits, y):
    return ((limits.pred_low < y) & (y < limits.pred_high)).mean()


def normal(n, p=6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, p)), rng.standard_normal(n)


def test_one_direction_on_real_predictors():
    fits = [ccr.DirectionRegressor().fit(REAL, planted(seed)) for seed in range(15)]
    assert [fit.n_components_ for fit in fits].count(1) >= 14
    tidy = pd.concat([fit.tidy() for fit in fits if fit.n_components_ == 1])
    truth = TRUTH[tidy.term].to_numpy()
    assert 0.9 < ((tidy.conf_low < truth) & (truth < tidy.conf_high)).mean() < 0.99
    assert (tidy.p_value[truth == 0] < 0.05).mean() < 0.09
    assert set(fits[0].selection().query("selected").term) == {"rm", "nox", "dis"}
    assert ccr.KernelSIR().fit(REAL, planted(0)).n_components_ > 1


def test_kernel_sirs_tests_of_terms_hold_on_real_predictors():
    tests = pd.concat([ccr.KernelSIR().fit(REAL, planted(s)).predictor_tests() for s in range(8)])
    active = TRUTH[tests.term].to_numpy() != 0
    assert (tests.p_value[active] < 1e-4).all()
    assert (tests.p_value[~active] < 0.05).mean() < 0.1


@pytest.mark.parametrize(("n", "p"), [(100, 15), (60, 200)])
def test_noise_has_no_direction(n, p):
    fits = [ccr.DirectionRegressor(sparse=False).fit(*normal(n, p, seed)) for seed in range(20)]
    assert sum(fit.n_components_ > 0 for fit in fits) <= 2
    X, y = normal(n, p, 1)
    assert fits[1].transform(X).shape == (n, 0)
    assert fits[1].predict(X) == pytest.approx(y.mean(), abs=1e-4)
    limits = fits[1].predict_interval(X[:1], 0.9)
    assert 2.5 < (limits.pred_high - limits.pred_low).item() < 4.5


@pytest.mark.parametrize("p", [10, 30, 45, 70])
def test_a_linear_signal_is_found_and_shrunk_with_few_rows(p):
    X, noise = normal(1100, p)
    y = 1.5 * X.sum(axis=1) / np.sqrt(p) + noise
    model = ccr.DirectionRegressor(sparse=False).fit(X[:100], y[:100])
    A = np.c_[np.ones(len(y)), X]
    linear = A[100:] @ np.linalg.lstsq(A[:100], y[:100])[0]
    found = model.predict_interval(X[100:], 0.9)
    assert model.n_components_ == 1
    assert np.std(found.estimate - y[100:]) < 1.05 * np.std(linear - y[100:])
    assert 0.8 < coverage(found, y[100:]) < 0.97


def test_a_symmetric_link():
    X, noise = normal(300)
    model = ccr.DirectionRegressor().fit(X, X[:, 2] ** 2 + 0.5 * noise)
    assert model.n_components_ == 1
    assert model.components_[0, 2] > 0.99
    link = model.link()
    truth = (link.score + X[:, 2].mean()) ** 2
    assert ((link.band_low < truth) & (truth < link.band_high)).all()
    assert (link.band_low < link.conf_low).all()


def test_a_direction_that_moves_only_the_spread():
    X, noise = normal(600)
    y = X[:, 0] + np.exp(X[:, 1] / 2) * noise
    model = ccr.DirectionRegressor().fit(X, y)
    assert model.spread_
    assert model.directions()[["anchor", "moves"]].to_numpy().tolist() == [
        ["x0", "mean"],
        ["x1", "spread"],
    ]
    limits = model.predict_interval(np.outer([-1.5, 1.5], np.eye(6)[1]))
    narrow, wide = limits.pred_high - limits.pred_low
    assert 2.5 < wide / narrow < 8


def test_a_skewed_response_is_fitted_on_its_normal_scores_and_predicted_on_its_own():
    X, noise = normal(3000)
    y = np.exp(X[:, 0] + 0.5 * noise)
    model = ccr.DirectionRegressor().fit(X, y)
    assert (model.response_scale_, model.n_components_) == ("normal scores", 1)
    assert model.predict(np.zeros((1, 6))).item() == pytest.approx(np.exp(0.125), rel=0.07)
    assert (model.predict_interval(X).pred_low > 0).all()


def test_rotations_give_the_same_model():
    X, y = ccr.designs.S3.sample(400, 0)
    simple = ccr.DirectionRegressor().fit(X, y)
    principal = ccr.DirectionRegressor(rotation="principal").fit(X, y)
    assert subspace_distance(simple.components_, principal.components_) < 1e-8
    np.testing.assert_allclose(simple.predict(X), principal.predict(X))
    assert set(simple.directions().anchor) == {"x0", "x1"}
    assert np.count_nonzero(simple.components_[:, :2]) == 2
    assert np.corrcoef(principal.scores().T)[0, 1] == pytest.approx(0, abs=1e-8)
    for model in (simple, principal):
        np.testing.assert_allclose(model.link(model.transform(X)).estimate, model.predict(X))


def test_a_straight_link_gives_the_linear_models_tests():
    X, noise = normal(2000, 4)
    y = X @ [1, 0.1, 0.05, 0] + noise
    A = np.c_[np.ones(len(y)), X]
    slopes, rss = np.linalg.lstsq(A, y)[:2]
    squares = slopes**2 / np.linalg.inv(A.T @ A).diagonal() / (rss / (len(y) - 5))
    found = ccr.DirectionRegressor().fit(X, y).predictor_tests().statistic
    np.testing.assert_allclose(found, squares[1:], rtol=0.15, atol=0.1)


def test_a_factor_is_one_term_whatever_its_baseline():
    X, noise = normal(300, 2)
    data = pd.DataFrame(X, columns=["a", "b"]).assign(g=np.tile(list("pqr"), 100))
    data["y"] = np.tanh(data.a + (data.g == "q")) + 0.3 * noise
    first = ccr.DirectionRegressor().fit_formula("y ~ a + b + g", data)
    second = ccr.DirectionRegressor().fit_formula("y ~ a + b + relevel(factor(g), 'r')", data)
    assert first.predictor_tests().n_columns.tolist() == [1, 1, 2]
    np.testing.assert_allclose(first.predict(data), second.predict(data), atol=1e-7)


@pytest.mark.parametrize(
    ("mean", "d"),
    [
        (lambda g, x: x**2 + 1.5 * g, 2),
        (lambda g, x: x * (2 * g - 0.5), 2),
        (lambda g, x: 5 * g + 0.3 * x, 1),
    ],
)
def test_groups_are_not_laid_side_by_side_along_one_score(mean, d):
    X, noise = normal(400, 3)
    X[:, 0] = X[:, 0] > 0
    model = ccr.DirectionRegressor().fit(X, mean(X[:, 0], X[:, 1]) + 0.5 * noise)
    assert model.n_components_ == d
    assert d == 1 or (model.standardized_components_[:, :2].max(axis=0) > 0.99).all()


def test_the_held_out_errors():
    X, y = ccr.designs.S3.sample(300, 0)
    table = ccr.DirectionRegressor().fit(X, y).comparison_.set_index("model")
    assert table.chosen.idxmax() == "2 directions"
    assert 0.5 < table.cv_error["2 directions"] < 0.75 < table.cv_error["1 direction"]
    A = np.c_[np.ones(len(y)), X]
    errors = np.empty(len(y))
    for train, test in ccr.DirectionRegressor().fit(X, y).variance_.folds(5):
        errors[test] = y[test] - A[test] @ np.linalg.lstsq(A[train], y[train])[0]
    assert table.cv_error["linear"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)


def test_many_predictors_get_a_sparse_fit():
    X, y = ccr.designs.sparse(p=300).sample(1200, 0)
    model = ccr.DirectionRegressor().fit(X[:200], y[:200])
    assert model.sparse_
    assert model.support_[:10].sum() >= 8 and model.support_[10:].sum() <= 6
    assert model.tidy().std_error.isna().all()
    found = model.predict_interval(X[200:], 0.9)
    assert 0.85 < coverage(found, y[200:]) < 0.95


@pytest.mark.parametrize("n", [100, 350])
def test_a_spectrum_gets_a_dense_fit(n):
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.arange(150) - np.linspace(0, 150, 12)[:, None]) / 15) ** 2))
    amounts = rng.standard_normal((600, 12))
    X = amounts @ peaks + 0.002 * rng.standard_normal((600, 150))
    y = np.exp(amounts[:, 3] / 2) + 0.05 * rng.standard_normal(600)
    model = ccr.DirectionRegressor().fit(X[:n], y[:n])
    assert model.refined_ and not model.sparse_
    assert np.std(model.predict(X[n:]) - y[n:]) < 0.1


def test_a_dense_fit_says_why_it_has_no_tests():
    X, noise = normal(40, 60)
    with pytest.warns(ccr.DataWarning, match="cannot tell them apart"):
        model = ccr.DirectionRegressor(sparse=False).fit(X, X.sum(axis=1) + noise)
    assert model.predictor_tests().p_value.isna().all()


def test_many_rows_are_searched_in_part_and_finished_whole():
    X, y = ccr.designs.S3.sample(40_000, 0)
    model = ccr.DirectionRegressor().fit(X, y)
    z = (model.components_ / model.std_error_)[:, 2:]
    assert model.n_components_ == 2
    assert 0.5 < np.sqrt(np.mean(z**2)) < 1.5
    assert np.std(model.residuals_) == pytest.approx(0.5, rel=0.03)


def test_a_weak_direction_among_many_rows_is_found():
    X, noise = normal(100_000, 3)
    model = ccr.DirectionRegressor().fit(X, 0.025 * X[:, 1] + noise)
    assert model.n_components_ == 1
    assert model.components_[0, 1] > 0.95


def test_counts_with_an_exposure_and_overdispersion():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((2000, 3)), columns=list("abc"))
    data["years"] = rng.uniform(1, 10, 2000)
    rate = np.exp(np.tanh(data.a))
    data["y"] = rng.poisson(data.years * rate * rng.gamma(2, 0.5, 2000))
    model = ccr.DirectionRegressor().fit_formula("y ~ a + b + c + offset(log(years))", data)
    assert (model.family_, model.n_components_) == ("poisson", 1)
    assert np.median(np.abs(model.predict(data.assign(years=1.0)) / rate - 1)) < 0.08
    assert model.predictor_tests().p_value.lt(0.01).tolist() == [True, False, False]


def test_successes_and_failures_equal_their_trials():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((200, 2)), columns=["a", "b"])
    chance = 1 / (1 + np.exp(-data.a))
    data["s"] = rng.binomial(20, chance)
    model = ccr.DirectionRegressor().fit_formula("cbind(s, 20 - s) ~ a + b", data)
    assert model.family_ == "binomial"
    assert np.abs(model.predict(data) - chance).mean() < 0.02


def test_clusters_govern_the_tests_and_the_number_of_directions():
    significant, extra = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        subject = np.arange(60).repeat(10)
        data = pd.DataFrame(rng.standard_normal((60, 3))[subject], columns=["u", "v", "w"])
        data = data.assign(a=rng.standard_normal(600), subject=subject)
        data["y"] = data.a + rng.standard_normal(60)[subject] + 0.5 * rng.standard_normal(600)
        model = ccr.DirectionRegressor(cluster="subject").fit_formula("y ~ .", data)
        significant += (model.predictor_tests().p_value[:3] < 0.05).tolist()
        extra.append(model.n_components_ != 1)
    assert np.mean(significant) < 0.15 and sum(extra) <= 1
    assert ccr.DirectionRegressor().fit_formula("y ~ . - subject", data).n_components_ > 1


def test_sampling_weights_undo_a_design_that_depends_on_the_response():
    X, noise = normal(6000, 2)
    data = pd.DataFrame(X, columns=["a", "b"]).assign(y=X[:, 0] + noise)
    data["w"] = np.where(noise > 0, 2.0, 8.0)
    drawn = data[np.random.default_rng(1).random(6000) < 1 / data.w]
    model = ccr.DirectionRegressor(sampling_weights="w").fit_formula("y ~ a + b", drawn)
    assert (model.predict(data) - data.y).mean() == pytest.approx(0, abs=0.08)
    np.testing.assert_allclose(model.link(model.scores()).estimate, model.fitted_values_)


def test_a_forecast_uses_only_the_past():
    X, y = ccr.designs.autoregression().sample(500, 0)
    data = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    model = ccr.DirectionRegressor(lags="auto").fit_formula("y ~ .", data[:400])
    forecast = model.predict(data)
    assert model.lags_ == 2 and np.isnan(forecast[:2]).all()
    assert np.std(forecast[400:] - y[400:]) < 0.6
    unknown = data.assign(y=np.append(y[:-1], np.nan))
    assert model.predict(unknown)[-1] == pytest.approx(forecast[-1])


def test_a_fit_pickles_with_its_lazy_results():
    model = ccr.DirectionRegressor().fit(REAL, planted(0))
    tests = model.predictor_tests()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).predictor_tests(), tests)


def test_incomplete_rows_get_missing_results():
    data = BOSTON.copy()
    data.loc[3, "rm"] = np.nan
    model = ccr.DirectionRegressor().fit_formula("medv ~ rm + lstat", data)
    for result in (model.predict(data), model.transform(data), model.predict_interval(data)):
        assert np.flatnonzero(np.isnan(np.reshape(result, (506, -1))).any(axis=1)).tolist() == [3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 7}, "at most 6"),
        ({"family": "poisson"}, "none below zero"),
        ({"rotation": "varimax"}, "'simple' or 'principal'"),
        ({"max_lags": 3}, "no effect without lags"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ccr.InputError, match=message):
        ccr.DirectionRegressor(**options).fit(*normal(100))


@pytest.mark.parametrize(("memory", "lags"), [(0.4, 1), (0.0, 0)])
def test_a_symmetric_link_does_not_hide_the_lags(memory, lags):
    rng = np.random.default_rng(0)
    heat, demand = rng.normal(size=(2, 400))
    for t in range(1, 400):
        demand[t] = 0.5 * demand[t] + memory * demand[t - 1] + 2 * heat[t] ** 2
    assert ccr.DirectionRegressor(lags="auto").fit(heat[:, None], demand).lags_ == lags


def test_a_lag_that_acts_through_its_square_is_found():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    y = np.roll(x, 2) ** 2 + 0.5 * x + 0.5 * noise
    assert ccr.DirectionRegressor(lags="auto").fit(x[:, None], y).lags_ == 2


def test_a_weak_signal_raises_no_caution_about_the_rate():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3000, 6))
        model = ccr.DirectionRegressor().fit(X, 0.15 * X[:, 0] + rng.normal(size=3000))
        assert ccr.convergence_diagnostics(model).checks["verdict"][0] != "caution"


def test_a_sharp_ridge_is_not_taken_for_a_moving_spread():
    fits = [ccr.DirectionRegressor().fit(*ccr.designs.S2.sample(2000, seed)) for seed in (3, 5, 10)]
    assert [(fit.n_components_, fit.spread_) for fit in fits] == [(2, False)] * 3


def test_idle_loadings_are_drawn_in_and_clear_ones_are_not():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 12))
    y = X[:, 0] + X[:, 1] + rng.standard_normal(1000)
    ours = ccr.DirectionRegressor().fit(X, y).components_[0]
    slopes = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    slopes /= np.linalg.norm(slopes)
    assert 0.75 < np.linalg.norm(ours[2:]) / np.linalg.norm(slopes[2:]) < 0.92
    assert ours[:2] == pytest.approx(slopes[:2], abs=0.005)


def test_an_exact_line_in_few_rows_is_found_whatever_the_responses_shape():
    X = np.random.default_rng(0).lognormal(size=(60, 17))
    y = X[:, 0] ** 3 + X[:, 1]
    X[:, 0] **= 3
    model = ccr.DirectionRegressor().fit(X[:40], y[:40])
    inside = y[40:] < y[:40].max()
    assert model.predict(X[40:])[inside] == pytest.approx(y[40:][inside], abs=0.01 * y[:40].std())


def test_beyond_the_data_a_line_goes_on_and_a_steep_end_does_not():
    X, noise = normal(500, 3, 0)
    new = np.array([[5.0, 0, 0], [1e6, 0, 0]])
    line = ccr.DirectionRegressor().fit(X, X[:, 0] + 0.01 * noise).predict(new)
    assert line[0] == pytest.approx(5, abs=0.05) and line[1] < 12
    X[:, 0] = X[:, 0].clip(-2, 2)
    y = X[:, 0] + 50 * np.maximum(X[:, 0] - 1.9, 0) + 0.01 * noise
    assert y.max() <= ccr.DirectionRegressor(n_components=1).fit(X, y).predict(new)[0] < y.max() + 6


def test_a_symmetric_link_is_found_in_four_rows_a_column():
    samples = [normal(60, 15, seed) for seed in range(10)]
    fits = [ccr.DirectionRegressor().fit(X, X[:, 0] ** 2 + 0.5 * noise) for X, noise in samples]
    assert sum(fit.n_components_ == 1 for fit in fits) >= 8
