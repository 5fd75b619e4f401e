"""Contrasts, slopes, covariances, bends, intervals, and the comparison with a linear model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import condcov_report as ccr
from condcov_report import VaryingCoefficientRegressor as Regressor
from condcov_report.varying.resampling import folds_of


def table(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    u, (a, b, c, noise) = rng.uniform(0, 10, n), rng.normal(size=(4, n))
    mean = 0.1 * u + 0.3 * u * a + b**2 + c
    columns = {"u": u, "a": a, "b": b, "c": c, "idle": rng.normal(size=n), "mean": mean}
    return pd.DataFrame(columns).assign(y=mean + noise * (0.3 + u / 10), id=np.arange(n) // 5)


FORMULA = "y ~ a + b + c + idle"


@pytest.fixture(scope="module")
def model():
    return Regressor(index="u").fit_formula(FORMULA, table())


def test_a_contrast_is_the_difference_of_two_rows_of_tidy(model):
    change, rows = model.contrast("a", 2, 8).iloc[0], model.tidy(at=[2, 8]).query("term == 'a'")
    assert change["estimate"] == pytest.approx(rows["estimate"].diff().iloc[1])
    assert change["estimate"] == pytest.approx(1.8, abs=3 * change["std_error"])
    assert change["std_error"] < 0.12
    covariance = model.covariance(at=[2, 8]).loc["a", "a"].to_numpy()
    assert_allclose(covariance.diagonal(), rows["std_error"] ** 2)
    assert change["std_error"] ** 2 == pytest.approx([-1, 1] @ covariance @ [-1, 1])
    assert_allclose(model.covariance().loc["c", "c"], model.tidy()["std_error"][3] ** 2)


def test_a_term_that_is_not_found_to_vary_still_has_an_interval_for_its_change(model):
    for term in ("c", "idle"):
        change = model.contrast(term, 2, 8).iloc[0]
        assert -0.4 < change["conf_low"] < 0 < change["conf_high"] < 0.4


def test_slopes_are_in_the_units_of_the_index():
    data = table().eval("y = 0.03 * u**2 * a + c / 100")
    slopes = Regressor(index="u").fit_formula("y ~ a", data).slopes([2, 5, 8]).query("term == 'a'")
    assert_allclose(slopes["estimate"], [0.12, 0.3, 0.48], atol=0.01)


def test_a_bend_is_drawn_with_its_line_and_held_by_its_band(model):
    assert model.bends_ == ["b"]
    x = np.linspace(-2, 2, 9)
    bend, truth = model.bend_curves({"b": x}), x**2 - np.mean(table().b ** 2)
    assert ((bend.band_low < truth) & (truth < bend.band_high)).all()
    assert (bend.band_high - bend.band_low).max() < 0.8
    assert model.effects()["finding"].tolist() == [
        "varying",
        "bends",
        "constant",
        "no clear effect",
    ]


def test_the_trend_is_the_mean_for_average_predictors(model):
    data, trend = table(), model.trend([1, 9])
    truth = trend["index"] * (0.1 + 0.3 * data.a.mean()) + np.mean(data.b**2 + data.c)
    assert ((trend.band_low < truth) & (truth < trend.band_high)).all()


def test_a_focus_has_a_curve_and_a_band_though_it_is_constant():
    model = Regressor(index="u", focus="c").fit_formula(FORMULA, table())
    assert model.structure_["c"] == "constant"
    band = model.bands().query("term == 'c'")
    assert band["estimate"].nunique() > 50
    assert ((band.band_low < 1) & (band.band_high > 1)).all()
    assert_allclose(*(t.query("term == 'c'").estimate for t in (model.tidy(at=3), model.bands(3))))
    assert model.covariance(at=3).loc["c", "a"].isna().all(axis=None)


def test_bad_requests_are_refused(model):
    with pytest.raises(ccr.InputError, match=r"'idel' is not a term.*idle"):
        model.contrast("idel", 1, 2)
    with pytest.raises(ccr.InputError, match="one start and one end"):
        model.contrast("a", [1, 2], 3)
    with pytest.raises(ccr.InputError, match="'c' is no term that bends"):
        model.bend_curves({"c": [0]})
    with pytest.warns(ccr.DataWarning, match="outside the fitted range") as caught:
        model.contrast("a", 1, 20)
    assert caught[0].filename == __file__


def inside(values, limits, kind):
    return (limits[f"{kind}_low"] <= values) & (values <= limits[f"{kind}_high"])


def test_prediction_intervals_follow_the_spread(model):
    new = table(6000, 1).query("0.1 < u < 9.9")
    limits = model.predict_interval(new, 0.9)
    assert_allclose(limits["estimate"], model.predict(new))
    covered = inside(new.y, limits, "pred").groupby(new.u > 5).mean()
    assert_allclose(covered, 0.9, atol=0.03)
    assert inside(new["mean"], limits, "conf").mean() > 0.8
    gaps = model.predict_interval(new.head(3).assign(a=[1, np.nan, 1]))
    assert gaps.isna().all(axis=1).tolist() == [False, True, False]


def test_intervals_for_probabilities_and_overdispersed_counts():
    data, rng = table(3000), np.random.default_rng(2)
    chance, rate = expit(data.c), np.exp(2 + data.c / 2)
    binary = Regressor(index="u").fit(data[["u", "c"]], rng.binomial(1, chance))
    limits = binary.predict_interval(data[["u", "c"]], 0.99)
    assert inside(chance, limits, "conf").all()
    assert 0 < limits.conf_low.min() < limits.conf_high.max() < 1
    old, new = rng.poisson(rate.to_numpy() * rng.gamma(3, 1 / 3, (2, len(data))))
    counts = Regressor(index="u", family="poisson").fit(data[["u", "c"]], old)
    assert 0.88 < inside(new, counts.predict_interval(data[["u", "c"]], 0.9), "pred").mean() < 0.95


def test_a_new_absorbed_level_is_less_sure_than_a_known_one():
    data = table(1000)
    data["y"] += 3 * np.random.default_rng(3).normal(size=200)[data.id]
    model = Regressor(index="u", absorb="id", cluster="id").fit_formula(FORMULA, data)
    known, new = (model.predict_interval(rows) for rows in (data, data.assign(id=-1)))
    assert (known.pred_high - known.pred_low).mean() < 4
    assert inside(data.y, new, "pred").mean() == pytest.approx(0.95, abs=0.035)
    assert model.comparison_["cv_rmse"][0] < 1  # Within levels, which no fold has seen.


def test_the_linear_model_is_the_familys_own_on_folds_of_whole_clusters():
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss

    data = table().eval("y = y > 1.5")
    model = Regressor(index="u", cluster="id").fit_formula(FORMULA, data)
    X, chances = data[["u", "a", "b", "c", "idle"]], np.empty(len(data))
    for train, test in folds_of(model.specification_):
        assert not set(data.id[train]) & set(data.id[test])
        plain = LogisticRegression(C=np.inf).fit(X.iloc[train], data.y[train])
        chances[test] = plain.predict_proba(X.iloc[test])[:, 1]
    ours, linear = model.comparison_["cv_deviance"]
    assert linear == pytest.approx(2 * log_loss(data.y, chances), rel=2e-3)
    assert ours < 0.7 * linear


def test_a_count_that_varies_only_with_its_level_is_told_from_one_that_varies_as_a_ratio():
    data, rng = table(3000), np.random.default_rng(4)
    a, c = data.a > 0, data.c > 0
    y = rng.poisson(np.exp(0.3 * data.u + 0.7 * a + (0.15 * data.u - 0.7) * c))
    model = Regressor(index="u").fit(pd.DataFrame({"u": data.u, "a": a, "c": c}), y)
    assert dict(model.log_scale_[["term", "survives"]].to_numpy()) == {"a": False, "c": True}


def test_stability_holds_the_probabilities_unless_resamples_are_asked_for(model):
    assert_allclose(model.stability_["agreement"], model.verdicts()["probability"])
    assert model.log_scale_.empty
    options = {"index": "u", "cluster": "id", "n_bootstrap": 4}
    resampled = Regressor(**options).fit_formula(FORMULA, table(400)).stability_.set_index("term")
    assert (4 * resampled[["zero", "constant", "varying", "bend"]] % 1 == 0).all(axis=None)
    assert resampled.loc["a", "varying"] == resampled.loc["b", "bend"] == 1


def test_the_intercepts_band_allows_for_a_dropped_predictor_that_follows_the_index():
    covered = []
    for seed in range(30):
        u, own, noise = np.random.default_rng(seed).normal(size=(3, 300))
        X = pd.DataFrame({"u": u, "x": 0.95 * u + 0.3 * own})
        model = Regressor(index="u").fit(X, 2 * np.sin(2 * u) + 0.4 * X["x"] + noise)
        if model.structure_["x"] == "zero":
            band = model.bands([-1.5, 0, 1.5])
            truth = 2 * np.sin(2 * band["index"])
            covered.append(truth.between(band["band_low"], band["band_high"]).all())
    assert len(covered) >= 10
    assert np.mean(covered) >= 0.9
