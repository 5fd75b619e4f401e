import doctest
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import condcov_report as ccr
from condcov_report import VaryingCoefficientRegressor as Regressor
from condcov_report import threads
from condcov_report.varying import estimator

V1 = ccr.designs.V1


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    check_estimator(Regressor())


def test_docstring():
    assert doctest.testmod(estimator) == (0, 3)


def test_verdicts_constants_and_curves(v1):
    X, y = v1
    model = Regressor(index="u").fit(X, y)
    assert model.structure_ == V1.structure
    assert_allclose(model.constants_[["x2", "x3"]], [1.5, 1.0], atol=0.2)
    at = np.linspace(0.05, 0.95, 7)
    assert_allclose(model.coefficients(at), V1.curves(at), atol=0.45)
    assert (model.coefficients(at)["x5"] == 0).all()
    assert_allclose(model.predict(X), model.fitted_values_, atol=1e-10)
    assert_allclose(model.predict(X.iloc[[7]]), model.fitted_values_[7])
    assert_allclose(model.residuals_, y - model.fitted_values_, atol=1e-12)


def test_array_frame_and_formula_agree(v1):
    X, y = v1
    frame = Regressor(index="u").fit(X, y)
    array = Regressor(index=-1).fit(np.asfortranarray(X.to_numpy()[:, ::-1]), y)
    formula = Regressor(index="u").fit_formula("y ~ .", X.assign(y=y))
    assert_allclose(array.fitted_values_, frame.fitted_values_, atol=1e-8)
    assert_allclose(formula.fitted_values_, frame.fitted_values_, atol=1e-8)


def test_each_curve_has_its_own_bandwidth():
    model = Regressor().fit(*ccr.designs.V3.sample(1000, 0))
    assert model.bandwidths_["x1"] > 2 * model.bandwidths_["x2"]


def test_a_partial_structure_leaves_the_rest_to_selection(v1):
    fixed = {"x6": "constant", "x5": "varying", "x3": "zero"}
    model = Regressor(structure=fixed).fit(*v1)
    assert fixed.items() <= model.structure_.items()
    assert model.structure_["x1"] == "varying"
    verdicts = model.verdicts().set_index("term")
    assert (verdicts.loc[list(fixed), "source"] == "fixed").all()
    assert (verdicts.loc[list(fixed), "margin"] < 0).all()


def test_the_intercept_varies_with_any_predictor_and_is_otherwise_judged(v1):
    X, _ = v1
    noise = np.random.default_rng(0).normal(size=len(X))
    cases = [(2 * X["x1"], "constant"), (4 * X["u"] * X["x1"], "varying"), (4 * X["u"], "varying")]
    for signal, verdict in cases:
        assert Regressor().fit(X, signal + noise).structure_["Intercept"] == verdict
    plain = Regressor().fit(X, 3 + 2 * X["x1"] + noise)
    assert_allclose(plain.constants_, np.polyfit(X["x1"], 3 + 2 * X["x1"] + noise, 1)[::-1])


def test_no_intercept(v1):
    X, y = v1
    data = X.assign(x1=X["x1"] + 3)
    data["y"] = y + 3 * V1.curves(X["u"])["x1"] - V1.curves(X["u"])["Intercept"]
    model = Regressor(index="u").fit_formula("y ~ x1 + x2 + x3 + x4 - 1", data)
    assert model.structure_ == {"x1": "varying", "x2": "constant", "x3": "constant", "x4": "zero"}
    assert model.predict(data.assign(x1=0.0, x2=0.0, x3=0.0, x4=0.0)) == pytest.approx(0, abs=1e-12)
    assert model.glance()["cv_rmse"].item() < 1.15


def test_a_factor_is_one_term_whatever_its_baseline(v1):
    X, y = v1
    g, k = np.random.default_rng(0).integers(4, size=(2, len(y)))
    y = y + (g == 2) * 6 * X["u"].to_numpy() + 1.5 * (k == 1)
    fits = [
        Regressor().fit(X.assign(g=letters[g], k=letters[k], idle=letters[(g + k) % 3]), y)
        for letters in (np.array(list("abcd")), np.array(list("zcab")))
    ]
    for model in fits:
        assert model.structure_ == V1.structure | {"g": "varying", "k": "constant", "idle": "zero"}
    assert_allclose(fits[0].fitted_values_, fits[1].fitted_values_, atol=1e-7)
    assert_allclose(fits[0].tests_["p_value"], fits[1].tests_["p_value"], rtol=1e-4)
    assert list(fits[0].constants_.index) == ["x2", "x3", "k[b]", "k[c]", "k[d]"]


def test_thirty_candidates_need_no_screening():
    design = ccr.designs.varying("V1", p=30)
    model = Regressor().fit(*design.sample(500, 0))
    assert model.structure_ == design.structure
    assert not model.screened_out_


def test_screening_is_announced_and_finds_an_effect_that_averages_zero():
    design = ccr.designs.varying("V2", p=500)
    with pytest.warns(ccr.DataWarning, match="screened first"):
        model = Regressor().fit(*design.sample(400, 0))
    assert model.structure_ == design.structure
    verdicts = model.verdicts()
    out = verdicts[verdicts["source"] == "screened out"]
    assert out["term"].tolist() == model.screened_out_
    assert out["p_zero"].isna().all()
    assert verdicts.query("verdict == 'zero'")["p_zero"].median() > 0.5
    assert model.glance()["cv_rmse"].item() < 1.7


def test_screening_keeps_every_term_that_matters_or_says_so():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 81))
    with pytest.warns(ccr.DataWarning, match="screened first"):
        model = Regressor().fit(X, X[:, 1:71].sum(axis=1) + rng.normal(size=1500))
    assert len(model.constants_.drop("Intercept")) == 70
    X = rng.normal(size=(90, 51))
    with pytest.warns(ccr.DataWarning, match="ran out of room"):
        Regressor().fit(X, X[:, 1:] @ 0.8 ** np.arange(50))


def test_margins_and_tests_back_the_verdicts(v1):
    verdicts = Regressor().fit(*v1).verdicts().set_index("term").drop("Intercept")
    assert (verdicts["margin"] > 0).all()
    assert (verdicts.query("verdict == 'constant'")["margin"] > 2).all()
    assert all(row[f"margin_{row['verdict']}"] == 0 for _, row in verdicts.iterrows())
    assert (verdicts.loc[["x1", "x2", "x3"], "p_zero"] < 1e-4).all()
    assert verdicts.loc["x1", "p_constant"] < 1e-3 < verdicts.loc["x2":, "p_constant"].min()


def test_the_tests_do_not_depend_on_the_verdicts(v1):
    forced = Regressor(structure={"x1": "zero", "x5": "varying"}).fit(*v1)
    assert_frame_equal(forced.tests_, Regressor().fit(*v1).tests_)


def test_bands_are_nested_and_widen_with_the_level(v1):
    model = Regressor().fit(*v1)
    bands = model.bands()
    order = bands[["band_low", "conf_low", "estimate", "conf_high", "band_high"]].to_numpy()
    assert (np.diff(order) > 0).all()
    assert (model.bands(conf_level=0.99)["band_high"] > bands["band_high"]).all()
    assert set(bands["term"]) == {"Intercept", "x1"}


def test_the_comparison_is_with_least_squares(v1):
    X, y = v1
    model = Regressor().fit(X, y)
    ours, linear = model.comparison_.to_dict("records")
    design = np.column_stack([np.ones(len(y)), X])
    assert linear["rmse"] ** 2 * len(y) == pytest.approx(np.linalg.lstsq(design, y)[1][0])
    errors = np.empty(len(y))
    for train, held in model.variance_.folds(5):
        errors[held] = y[held] - design[held] @ np.linalg.lstsq(design[train], y[train])[0]
    assert linear["cv_rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert ours["rmse"] < ours["cv_rmse"] < 0.8 * linear["cv_rmse"]


def test_the_bootstrap_is_seeded_and_does_not_depend_on_the_workers(v1):
    from joblib import parallel_config

    model = Regressor(n_bootstrap=12)
    first = clone(model).fit(*v1).stability_
    with parallel_config("threading"):
        assert_frame_equal(clone(model).set_params(n_jobs=2).fit(*v1).stability_, first)
    assert not clone(model).set_params(random_state=1).fit(*v1).stability_.equals(first)
    assert_allclose(first[["zero", "constant", "varying"]].sum(axis=1), 1)
    assert first["agreement"].min() > 0.5
    assert Regressor(n_bootstrap=0).fit(*v1).stability_.empty


def test_pickling_keeps_everything(v1):
    model = Regressor(n_bootstrap=3).fit(*v1)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict(v1[0]), model.predict(v1[0]))
    for name, table in model.tables().items():
        assert_frame_equal(copy.tables()[name], table)


def test_a_refit_forgets_the_last(v1):
    X, y = v1
    model = Regressor().fit(X, y)
    assert "x7" in repr(model.summary())
    assert "x7" not in repr(model.fit(X.drop(columns="x7"), y).summary())
    for method in ("tidy", "glance", "coefficients", "bands", "verdicts", "influence"):
        with pytest.raises(NotFittedError):
            getattr(Regressor(), method)()


def test_threads_change_nothing(monkeypatch):
    X, y = V1.sample(100_000, 0)
    monkeypatch.setattr(threads._state, "threads", 1)
    alone = Regressor().fit(X, y)
    assert alone.structure_ == V1.structure
    monkeypatch.setattr(threads._state, "threads", 3)
    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(lambda _: Regressor().fit(X, y), range(2)):
            assert_array_equal(model.fitted_values_, alone.fitted_values_)


def test_dates_serve_as_the_index(v1):
    X, y = v1
    days = (1000 * X["u"]).round()
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    with warnings.catch_warnings(action="error"):
        model = Regressor().fit(X.assign(u=dates), y)
        expected = Regressor().fit(X.assign(u=days), y).coefficients([366])
        assert_allclose(model.coefficients(pd.to_datetime(["2021-01-01"])), expected)


def test_screening_keeps_many_effects_that_are_clear_only_together():
    X = np.random.default_rng(0).standard_normal((170, 22))
    y = X[:, 1:19].sum(axis=1)
    model = ccr.VaryingCoefficientRegressor().fit(X[:70], y[:70])
    assert model.predict(X[70:]) == pytest.approx(y[70:], abs=0.01)
