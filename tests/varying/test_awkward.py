"""Ordinary input that breaks other tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import condcov_report as ccr
from condcov_report import VaryingCoefficientRegressor as Regressor

V1 = ccr.designs.V1
pytestmark = pytest.mark.filterwarnings("error")


def truth(X, seed=0, noise=1.0):
    signal = (V1.curves(X["u"]).to_numpy() * X.assign(u=1.0).to_numpy()).sum(axis=1)
    return signal + noise * np.random.default_rng(seed).normal(size=len(X))


@pytest.mark.parametrize("options", [{}, {"bandwidth": 0.25}, {"criterion": "bic"}])
def test_the_order_of_rows_ties_and_columns_changes_nothing(v1, options):
    X, y = v1
    X, y = X.assign(u=X["u"].round(1)), y.round()
    rows = np.random.default_rng(0).permutation(len(y))
    model = Regressor(index="u", n_bootstrap=4, **options)
    first = model.fit(X, y).tables()
    second = model.fit(X.iloc[rows, ::-1], y[rows]).tables()
    for name in ("fit", "verdicts", "constants", "curves", "tests", "stability", "path"):
        a, b = (
            t.sort_values("term", kind="stable", ignore_index=True) if "term" in t else t
            for t in (first[name], second[name])
        )
        assert_frame_equal(a, b, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("column", ["u", "x1", "x2", "x5", "y"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e8), (1e9, 0), (1e-9, 0), (-3, 7)])
def test_units_and_offsets_change_nothing(v1, column, scale, shift):
    X, y = v1
    data = X.assign(y=y)
    moved = data.assign(**{column: scale * data[column] + shift})
    before, after = (Regressor(index="u").fit_formula("y ~ .", d) for d in (data, moved))
    assert after.structure_ == before.structure_
    back = (after.predict(moved) - shift) / scale if column == "y" else after.predict(moved)
    assert_allclose(back, before.fitted_values_, atol=1e-5)
    evidence = ["margin", "p_zero", "p_constant"]
    assert_allclose(after.verdicts()[evidence], before.verdicts()[evidence], rtol=1e-3)


def test_verdicts_depend_on_the_indexs_ranks_alone(v1):
    X, y = v1
    before, after = Regressor().fit(X, y), Regressor().fit(X.assign(u=np.exp(30 * X["u"])), y)
    assert_allclose(after.verdicts()["margin"], before.verdicts()["margin"])
    assert after.index_scale_ == "rank"
    assert_allclose(after.fitted_values_, before.fitted_values_, atol=0.7)


@pytest.mark.parametrize("options", [{}, {"index_scale": "raw"}, {"bandwidth": "cv"}])
@pytest.mark.parametrize("kind", ["five values", "two values", "gap", "mostly tied"])
def test_a_coarse_or_broken_index(kind, options):
    X, _ = V1.sample(600, 3)
    u = X["u"]
    X["u"] = {
        "five values": np.floor(5 * u) / 5 + 0.05,
        "two values": np.where(u < 0.5, 0.05, 0.6),
        "gap": np.where(u < 0.5, 0.4 * u, 0.6 + 0.4 * u),
        "mostly tied": np.minimum(4 * u, 1.0),
    }[kind]
    model = Regressor(n_bootstrap=2, **options).fit(X, truth(X))
    assert model.structure_ == V1.structure
    errors = model.coefficients(X["u"]).to_numpy() - V1.curves(X["u"]).to_numpy()
    assert (errors**2).sum(axis=1).mean() < (0.2 if "bandwidth" in options else 0.12)
    assert 0.2 < model.coefficients([0.5])["x1"].item() < 3
    assert np.isfinite(model.tables()["curves"].iloc[:, 1:]).all(axis=None)


def test_resamples_that_lose_the_indexs_spread_or_a_level(v1):
    X, y = v1
    first = np.arange(len(y)) == 0
    X = X.assign(u=first * 1.0, g=np.where(np.roll(first, 1), "rare", "usual"))
    tables = Regressor(n_bootstrap=8).fit(X, y).tables()
    assert np.isfinite(tables["comparison"]["cv_rmse"]).all()
    assert tables["stability"].set_index("term").loc["x2", "constant"] > 0.8


def test_a_gross_outlier_is_named_and_does_not_change_the_verdicts(v1):
    X, y = v1
    y[41] = 1000 * np.abs(y).mean()
    model = Regressor().fit(X, y)
    assert model.influence().query("influential")["row"].tolist() == [42]
    assert model.structure_ == V1.structure


def test_clean_data_has_no_influential_row(v1):
    assert not Regressor().fit(*v1).influence()["influential"].any()


@pytest.mark.parametrize("kind", ["88% at the maximum", "binary", "rare events", "counts"])
def test_a_response_with_ties(kind):
    X, _ = V1.sample(4000, 0)
    rng = np.random.default_rng(1)
    latent = X["x1"] + rng.normal(size=len(X))
    y = {
        "88% at the maximum": np.minimum(latent, np.quantile(latent, 0.12)),
        "binary": latent > 0,
        "rare events": latent > np.quantile(latent, 0.98),
        "counts": rng.poisson(np.exp(0.5 * X["x1"])),
    }[kind]
    model = Regressor(family="gaussian").fit(X, y)
    assert [t for t, v in model.structure_.items() if v != "zero"] == ["Intercept", "x1"]
    assert model.constants_["x1"] == pytest.approx(np.polyfit(X["x1"], y, 1)[0], rel=0.15)


@pytest.mark.parametrize("noise", [0.0, 1e-4, 1e-2])
def test_little_or_no_noise(noise):
    X, _ = V1.sample(400, 0)
    assert Regressor().fit(X, truth(X, noise=noise)).structure_ == V1.structure
    y = 1 + 2 * X["x1"] + noise * np.random.default_rng(0).normal(size=len(X))
    assert_allclose(Regressor().fit(X, y).constants_, [1, 2], atol=1e-8 + noise)


def test_redundant_columns_are_left_out_by_name(v1):
    X, y = v1
    wide = X.assign(sum=X["x2"] + X["x5"], copy=X["x1"], id=[f"r{i}" for i in range(len(y))])
    wide.insert(1, "tenth", 0.1)
    with pytest.warns(ccr.DataWarning) as caught:
        model = Regressor(structure={"tenth": "constant"}).fit(wide, y)
    assert {str(w.message).split("'")[1] for w in caught} == {"tenth", "sum", "copy", "id"}
    assert_frame_equal(model.tidy(), Regressor().fit(X, y).tidy())


def test_the_index_is_no_predictor(v1):
    X, y = v1
    model = Regressor(index="u").fit_formula("y ~ u + x1", X.assign(y=y))
    assert list(model.structure_) == ["Intercept", "x1"]


@pytest.mark.parametrize("bandwidth", ["auto", "cv"])
def test_a_predictor_that_follows_the_index(v1, bandwidth):
    X, y = v1
    model = Regressor(bandwidth=bandwidth).fit(X.assign(twin=2 * X["u"] + 1), y)
    assert V1.structure.items() <= model.structure_.items()
    assert model.residuals_.std() == pytest.approx(1, abs=0.15)


def test_nearly_collinear_predictors_converge(v1):
    X, y = v1
    model = Regressor().fit(X.assign(x7=X["x2"] + 0.01 * X["x7"]), y)
    assert sorted(model.structure_[term] for term in ("x2", "x7")) == ["constant", "zero"]


@pytest.mark.parametrize("formula", ["y ~ x1", "y ~ 1"])
def test_one_predictor_or_none(v1, formula):
    X, y = v1
    model = Regressor(index="u", n_bootstrap=2).fit_formula(formula, X.assign(y=y))
    assert model.structure_["Intercept"] == "varying"
    assert model.tables()["fit"]["cv_rmse"].item() < y.std()


def test_new_data(v1):
    X, y = v1
    X = X.assign(g=np.where(X["x2"] > 0, "a", "b"))
    model = Regressor().fit(X, y)
    assert_allclose(model.predict(X.iloc[:, ::-1]), model.fitted_values_, atol=1e-10)
    with pytest.raises(ccr.InputError, match="has the level 'c'"):
        model.predict(X.assign(g="c"))
    with pytest.warns(ccr.DataWarning, match="2 of 2 values of 'u' lie outside") as caught:
        beyond = model.predict(X.iloc[:2].assign(u=[-5, 5]))
    assert caught[0].filename == __file__
    assert_allclose(beyond, model.predict(X.iloc[:2].assign(u=[X["u"].min(), X["u"].max()])))
    with pytest.raises(ccr.InputError, match="'u'"):
        model.coefficients([0.5, np.nan])


def test_missing_values(v1):
    X, y = v1
    data = X.assign(y=y).set_axis([0] * len(y))
    data.iloc[[3, 9], 0] = np.nan
    data.iloc[20, -1] = 500
    with pytest.raises(ccr.InputError, match="'u'"):
        Regressor().fit(data.drop(columns="y"), y)
    model = Regressor(index="u").fit_formula("y ~ .", data)
    assert (len(model.residuals_), model.data_.missing) == (298, {"u": 2})
    assert model.influence()["row"][0] == 21


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(y=2.0), "'y' is constant"),
        (lambda d: d.assign(u=2.0), "index 'u' is constant"),
        (lambda d: d.assign(u=np.where(d["u"] > 0.5, "a", "b")), "index 'u' is text"),
        (lambda d: d.assign(y=np.resize(list("abc"), len(d))), "'y' is text"),
        (lambda d: d.assign(x1=np.inf), "'x1'"),
        (lambda d: d.iloc[:9, [0, 1, -1]], "at least 10 rows"),
        (lambda d: d.rename(columns={"x1": "Intercept"}), "Rename it"),
        (lambda d: d.assign(g=[f"l{i % 120}" for i in range(len(d))]), "limited to 100"),
    ],
)
def test_unusable_data(v1, change, message):
    X, y = v1
    with pytest.raises(ccr.InputError, match=message):
        Regressor(index="u").fit_formula("y ~ .", change(X.assign(y=y)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"bandwidth": h}, "bandwidth must be") for h in (0, -1, np.nan, np.inf, "CV", True)),
        ({"index": "U"}, "Did you mean 'u'"),
        ({"index": 20}, "index=20"),
        ({"index_scale": "ranks"}, "Did you mean 'rank'"),
        ({"criterion": "aic"}, "criterion must be"),
        ({"degree": 2}, "degree must be"),
        ({"n_anchors": 1}, "n_anchors must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": -1}, "random_state"),
        ({"structure": {"X1": "zero"}}, "Did you mean 'x1'"),
        ({"structure": {"x1": "vary"}}, "Did you mean 'varying'"),
        ({"structure": ["x1"]}, "structure must be"),
    ],
)
def test_bad_options(v1, options, message):
    with pytest.raises(ccr.InputError, match=message):
        Regressor(**options).fit(*v1)


def test_size_limits():
    rng = np.random.default_rng(0)
    with pytest.raises(ccr.InputError, match="limited to 10000"):
        Regressor().fit(rng.normal(size=(20, 10_002)), rng.normal(size=20))
    X = pd.DataFrame(rng.normal(size=(200, 161))).add_prefix("x")
    with pytest.raises(ccr.InputError, match="limited to 150"):
        Regressor(structure=dict.fromkeys(X.columns[1:], "constant")).fit(X, X["x0"])
    with pytest.raises(ccr.InputError, match="at least 243 rows"):
        Regressor(structure=dict.fromkeys(X.columns[1:121], "varying")).fit(X, X["x0"])
    with pytest.raises(ccr.InputError, match="the limit is 50000"):
        Regressor(n_anchors="all").fit(*V1.sample(60_000, 0))
