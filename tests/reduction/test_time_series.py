import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import condcov_report as ccr
from condcov_report.engine.variances.cosines import Cosines
from validation.studies import time_series as study

DESIGN = ccr.designs.autoregression()


def series(n=400):
    X, y = DESIGN.sample(n)
    dates = pd.date_range("1980-01-01", periods=n, freq="MS")
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y, date=dates)


def fit(table, formula="y ~ .", **options):
    return ccr.TimeSeriesSIR(**{"lags": 2, "time": "date"} | options).fit_formula(formula, table)


def shifted(table, lags=2):
    """The lagged design by pandas, from a table that has a row for every date."""
    past = [table[["y", "a", "b", "c"]].shift(k).add_suffix(f"[t-{k}]") for k in range(1, lags + 1)]
    return pd.concat([table[["y", "a", "b", "c"]], *past], axis=1).dropna()


@pytest.mark.parametrize("options", [{}, {"regularization": "band", "band": 4}])
def test_it_is_kernel_sir_on_the_lagged_design(options):
    table, design = series(), shifted(series())
    model = fit(table, n_components=1, **options)
    plain = ccr.KernelSIR(n_components=1, **options).fit(design.iloc[:, 1:], design["y"])
    assert model.columns_ == plain.columns_
    np.testing.assert_allclose(model.components_, plain.components_, atol=1e-12)
    assert (model.std_error_ > 0).all() and model.entries()["std_error"].gt(0).all()


def test_no_lag_crosses_a_gap_or_an_incomplete_row():
    table = series()
    table.loc[100, "b"] = table.loc[200, "y"] = np.nan
    holed = table.copy()
    holed.loc[[50, 51], "y"] = np.nan
    expected = shifted(holed).iloc[:, 1:]
    with pytest.warns(ccr.DataWarning, match="3 gaps .* after date 1984-02-01"):
        dated = fit(table.drop(index=[50, 51]).sample(frac=1, random_state=0))
    with pytest.warns(ccr.DataWarning, match="after data row 50"):
        counted = fit(holed.drop(columns="date"), time=None)
    for model in (dated, counted):
        np.testing.assert_array_equal(model.data_.X, expected)


def test_duplicate_times():
    table = series()
    twice = pd.concat([table, table.iloc[[9]]], ignore_index=True)
    with pytest.warns(ccr.DataWarning, match="repeated another exactly"):
        np.testing.assert_array_equal(fit(twice).components_, fit(table).components_)
    twice.loc[400, "y"] = 0
    with pytest.raises(
        ccr.InputError, match="rows 10 and 401 differ, but both are at date 1980-10"
    ):
        fit(twice)


def test_the_order_the_intervals_and_the_tests():
    found = study.autoregression(DESIGN, 1000, 40, limit_rows=100_000)
    assert found["L right"] >= 0.9
    assert 0.9 <= found["Loadings, of the index"] <= 0.98
    assert found["Entries"] >= 0.88 > found["Entries, as if independent"]
    null = study.unrelated(1000, 0.9, 40)
    assert null["d > 0"] <= 0.15 and null["d > 0, as if independent"] > 0.8
    assert null["A term's test"] <= 0.12 and null["Hidden direction"] == 0


def test_the_long_run_variance_of_an_autoregression():
    rows = lfilter([1], [1, -0.5], np.random.default_rng(0).standard_normal((3000, 300)), axis=0)
    long_run = Cosines(3000)
    projections = long_run.project(rows + 1e6)
    assert np.mean(projections**2) == pytest.approx(4, rel=0.03)


def test_shares_allow_for_dependence():
    rng = np.random.default_rng(0)
    rows = lfilter([1], [1, -0.9], rng.standard_normal((2000, 61)), axis=0)
    rows[:, 1] += rows[:, 0]
    table = ccr.TimeSeriesSIR(lags=0).fit(rows[:, 1:], rows[:, 0]).explained()
    assert table["conf_low"][0] < 0.5 < table["conf_high"][0] and table["p_value"][0] < 1e-4
    assert (table["p_value"][1:] < 0.05).mean() < 0.15


def test_a_symmetric_link_is_still_found():
    X, _ = DESIGN.sample(1000)
    y = X[:, 0] ** 2 + 0.5 * np.random.default_rng(1).standard_normal(1000)
    assert ccr.TimeSeriesSIR(lags=1).fit(X, y).hidden_directions().found


def test_importance_names_the_true_terms():
    model = fit(series(1000), lags="auto")
    table = model.importance()
    true = {"a", "y[t-1]", "b[t-1]", "c[t-1]", "y[t-2]"}
    assert set(table.loc[table["p_value"] < 0.001, "term"]) == true == set(model.eliminate().kept)
    assert table.loc[table["term"].isin(true), "importance"].sum() > 0.98
    shares = model.lag_importance_
    assert list(shares.columns) == ["y", "a", "b", "c"] and np.isnan(shares.loc[0, "y"])
    assert shares.sum().sum() == pytest.approx(1)
    assert model.eliminate().refit().transform(series(10)).shape == (10, 1)


def test_a_pure_autoregression_and_a_yearly_lag():
    noise = np.random.default_rng(0).standard_normal(600)
    table = pd.DataFrame({"y": lfilter([1], [1, *[0] * 11, -0.7], noise)})
    model = ccr.TimeSeriesSIR().fit_formula("y ~ 1", table)
    assert model.lags_ == 12 == model.lag_importance_["y"].idxmax()
    with pytest.warns(ccr.DataWarning, match="Raise max_lags"):
        ccr.TimeSeriesSIR(max_lags=12).fit_formula("y ~ .", table.assign(x=noise[::-1]))


def test_a_short_seasonal_series_with_many_lags_keeps_its_direction():
    table = series(190).assign(month=lambda t: t["date"].dt.month_name())
    table["y"] += 2 * np.sin(np.arange(190) * np.pi / 6) + 3 * (np.arange(190) > 160)
    assert fit(table, lags=12).dimension_test_["p_value"][0] < 1e-4


def test_independent_rows_get_no_lags():
    assert ccr.TimeSeriesSIR().fit(*ccr.designs.S1.sample(600)).lags_ == 0


@pytest.mark.filterwarnings("error")
def test_a_trend_and_a_season_are_not_lagged():
    table = series().assign(trend=np.arange(400), month=lambda t: t["date"].dt.month_name())
    assert list(fit(table).data_.terms) == [
        *["a", "b", "c", "trend", "month"],
        *[f"{name}[t-{lag}]" for lag in (1, 2) for name in "yabc"],
    ]


def test_a_response_of_groups_is_lagged_as_a_factor():
    table = series(800).assign(y=lambda t: pd.cut(t["y"], [-9, -0.5, 0.5, 9], labels=list("lmh")))
    model = fit(table, lags="auto")
    assert model.lags_ == 2 and len(model.data_.terms["y[t-1]"]) == 2
    np.testing.assert_allclose(model.transform(table)[2:], model.scores())


def test_transform_builds_the_lags_of_new_rows():
    table = series().assign(y=lambda t: np.exp(t["y"]))
    model = fit(table, "log(y) ~ a + b + c")
    new = table.iloc[-6:].iloc[::-1].copy()
    new.loc[399, "y"] = np.nan  # It is yet to be forecast.
    scores = model.transform(new)[::-1]
    assert np.isnan(scores[:2]).all()
    np.testing.assert_allclose(scores[2:], model.scores()[-4:])
    new.loc[397, "a"] = np.nan
    assert np.isfinite(model.transform(new)[::-1, 0]).tolist() == [0, 0, 1, 0, 0, 0]
    as_text = table.iloc[-6:].astype({"date": str})
    np.testing.assert_allclose(model.transform(as_text)[2:], model.scores()[-4:])
    assert np.isnan(model.transform(table.iloc[::2])).all()  # Every other month is no series.

    X, y = DESIGN.sample(200)
    model = ccr.TimeSeriesSIR(lags=1)
    np.testing.assert_allclose(model.fit_transform(X, y)[1:], model.scores())
    with pytest.raises(ccr.InputError, match="Pass y"):
        model.transform(X)


def test_prepared_data():
    model = fit(series())
    assert ccr.TimeSeriesSIR(lags=3).fit_data(model.data_).lags_ == 3
    with pytest.raises(ccr.InputError, match="has no time"):
        model.fit_data(ccr.KernelSIR().prepare("y ~ a", series()))


def test_a_short_series_falls_back_on_the_fewest_lags():
    with pytest.warns(ccr.DataWarning, match="too few rows to choose"):
        assert fit(series(25), lags="auto").lags_ == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": -1}, "lags must be"),
        ({"lags": 10**9}, "Use fewer lags"),
        ({"lags": 120}, "needs at least"),
        ({"max_lags": 3}, "no effect"),
        ({"time": "dates"}, "Did you mean 'date'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ccr.InputError, match=message):
        fit(series(), **options)


def monthly(seasonal, seed=0, length=240):
    weights = np.zeros(13)
    weights[[0, 1, 12]] = 1, -0.35, -seasonal
    rng = np.random.default_rng(seed)
    y = lfilter([1], weights, rng.standard_normal(length + 120))[120:]
    months = pd.date_range("2000-01-01", periods=length, freq="MS")
    return pd.DataFrame({"month": months, "x": rng.standard_normal(length), "y": y})


@pytest.mark.filterwarnings("ignore::condcov_report.DataWarning")
@pytest.mark.parametrize(("seasonal", "least", "most"), [(0.55, 18, 20), (0.0, 0, 2)])
def test_a_seasonal_lag_is_found_where_there_is_one(seasonal, least, most):
    model = ccr.TimeSeriesSIR(time="month")
    found = [model.fit_formula("y ~ x", monthly(seasonal, seed)).season_ for seed in range(20)]
    assert least <= found.count(12) <= most


def test_a_seasonal_lag_is_the_response_that_long_ago():
    data = monthly(0.55)
    model = ccr.TimeSeriesSIR(lags=1, season=12).fit_formula("y ~ x", data)
    assert model.columns_ == ["x", "y[t-1]", "x[t-1]", "y[t-12]"]
    np.testing.assert_array_equal(model.data_.X[:, -1], data["y"][:-12])
    scores = model.transform(data)
    assert np.isnan(scores[:12]).all()
    np.testing.assert_allclose(scores[12:], model.scores())
    assert "its own value 12 steps ago" in ccr.Report(model).to_html()
    without = ccr.TimeSeriesSIR(time="month", season=0, max_lags=3).fit_formula("y ~ x", data)
    assert without.season_ == 0 == without.lag_path_["season"].max()


def test_a_lone_series_is_explained_by_its_own_past():
    model = ccr.TimeSeriesSIR(time="month").fit_formula("y ~ .", monthly(0.55).drop(columns="x"))
    assert model.columns_ == ["y[t-1]", "y[t-12]"]


def test_a_new_law_is_not_lagged():
    data = monthly(0.0).assign(law=np.arange(240) >= 170)
    model = ccr.TimeSeriesSIR(lags=1).fit_formula("y ~ law + x", data)
    assert model.columns_ == ["law", "x", "y[t-1]", "x[t-1]"]


def test_a_view_of_the_lags_gives_the_same_fit_as_a_copy(monkeypatch):
    rows = lfilter([1], [1, -0.5], np.random.default_rng(0).standard_normal((700, 3)), axis=0)
    copied = ccr.TimeSeriesSIR(lags=3).fit(rows[:, 1:], rows[:, 0])
    monkeypatch.setattr("condcov_report.reduction.series.lagging._LEAST_VIEWED", 0)
    viewed = ccr.TimeSeriesSIR(lags=3).fit(rows[:, 1:], rows[:, 0])
    assert np.shares_memory(viewed.data_.X[0], viewed.data_.X[1])
    for name, table in copied.tables().items():
        pd.testing.assert_frame_equal(viewed.tables()[name], table)


def test_a_panel_is_lagged_within_its_clusters():
    series = lfilter([1], [1, -0.7], np.random.default_rng(0).standard_normal((30, 12)), axis=1)
    who, when = np.divmod(np.arange(360), 12)
    table = pd.DataFrame({"who": who, "t": when, "y": series.ravel()}).sample(
        frac=1, random_state=0
    )
    model = ccr.TimeSeriesSIR(lags=1, time="t", cluster="who").fit_formula("y ~ 1", table)
    np.testing.assert_array_equal(model.data_.X[:, 0], series[:, :-1].ravel())
    assert model.variance_.n_units == 30 and not model.warnings_
    np.testing.assert_array_equal(np.isnan(model.transform(table)[:, 0]), table["t"] == 0)
    with pytest.raises(ccr.InputError, match="one row a time"):
        model.fit_formula("y ~ 1", table, weights=np.full(360, 2))
