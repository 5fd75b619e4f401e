"""Binary and count outcomes, clusters, absorbed levels, time and weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.special import expit

import condcov_report as ccr
from condcov_report import VaryingCoefficientRegressor as Regressor
from condcov_report.varying import design

pytestmark = pytest.mark.filterwarnings("error")
LINEAR = dict.fromkeys(["Intercept", "a", "b"], "constant")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    a, b, noise = rng.standard_normal((3, 600))
    u, g, exposure = rng.random(600), np.arange(600) // 10, rng.uniform(1, 4, 600)
    level, trials = rng.standard_normal(60)[g], rng.integers(1, 6, 600)
    won = rng.binomial(trials, expit(4 * u - 2 + a))
    return pd.DataFrame(
        {"u": u, "a": a, "b": b, "g": g, "h": np.arange(600) % 7, "exposure": exposure}
        | {"y": np.sin(3 * u) + 2 * u * a + level + 0.5 * noise}
        | {"event": rng.random(600) < expit(4 * u - 2 + a), "won": won, "lost": trials - won}
        | {"count": rng.poisson(exposure * np.exp(u + 0.4 * a) * rng.gamma(2, 0.5, 600))}
    )


def fit(formula, data, weights=None, **options):
    return Regressor(index="u", **options).fit_formula(formula, data, weights)


def newton(X, y, mean, variance, offset=0.0):
    """A generalised linear model's coefficients, and the inverse of their information."""
    coefficients = np.zeros(X.shape[1])
    for _ in range(30):
        mu = mean(X @ coefficients + offset)
        bread = np.linalg.inv(X.T * variance(mu) @ X)
        coefficients += bread @ X.T @ (y - mu)
    return coefficients, bread, mu


@pytest.mark.parametrize(
    ("formula", "family", "slope"),
    [
        ("event ~ a + b", "binomial", 1.0),
        ("cbind(won, lost) ~ a + b", "binomial", 1.0),
        ("count ~ a + b + offset(log(exposure))", "poisson", 0.4),
    ],
)
@pytest.mark.parametrize("options", [{}, {"bandwidth": "cv"}])
def test_an_effect_is_constant_on_its_familys_scale(table, formula, family, slope, options):
    model = fit(formula, table, **options)
    assert model.family_ == family
    assert model.structure_ == {"Intercept": "varying", "a": "constant", "b": "zero"}
    row = model.tidy().set_index("term").loc["a"]
    assert abs(row["estimate"] - slope) < 2.5 * row["std_error"] < 0.35 * slope
    assert_allclose(model.predict(table), model.fitted_values_, rtol=1e-8)
    assert model.fitted_values_.min() > 0


def test_two_labels_are_a_binary_response(table):
    labelled = fit("event ~ a", table.assign(event=np.where(table["event"], "yes", "no")))
    assert_allclose(labelled.fitted_values_, fit("event ~ a", table).fitted_values_)


def test_constant_terms_are_the_generalised_linear_model(table):
    X = np.column_stack([np.ones(600), table[["a", "b"]]])
    coefficients, bread, mu = newton(X, table["event"], expit, lambda p: p * (1 - p))
    tidy = fit("event ~ a + b", table, structure=LINEAR).tidy()
    assert_allclose(tidy["estimate"], coefficients, rtol=1e-9)
    assert_allclose(tidy["std_error"], bread.diagonal() ** 0.5, rtol=1e-9)

    sums = (X.T * (table["event"].to_numpy() - mu)).reshape(3, 60, 10).sum(axis=2)
    clustered = (bread @ sums @ sums.T @ bread).diagonal() * 60 / 59
    tidy = fit("event ~ a + b", table, structure=LINEAR, cluster="g").tidy()
    assert_allclose(tidy["std_error"], clustered**0.5, rtol=1e-9)


def test_overdispersion_widens_the_errors(table):
    X, y = np.column_stack([np.ones(600), table[["a", "b"]]]), table["count"].to_numpy()
    _, bread, mu = newton(X, y, np.exp, lambda m: m, np.log(table["exposure"].to_numpy()))
    dispersion = np.sum((y - mu) ** 2 / mu) / 597
    tidy = fit("count ~ a + b + offset(log(exposure))", table, structure=LINEAR).tidy()
    assert dispersion > 2
    assert_allclose(tidy["std_error"], (dispersion * bread.diagonal()) ** 0.5, rtol=1e-8)


@pytest.mark.parametrize("kind", ["complete", "one level"])
def test_separation_gives_finite_estimates_and_says_so(table, kind):
    flag = table["h"] == 0
    event = table["b"] > 0 if kind == "complete" else table["event"] & ~flag
    with pytest.warns(ccr.DataWarning, match="separate the outcomes"):
        model = fit("event ~ a + b + flag", table.assign(event=event, flag=flag))
    row = model.tidy().set_index("term").loc["b" if kind == "complete" else "flag"]
    assert 2 * row["std_error"] < abs(row["estimate"]) < 30


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("factors", [["g"], ["g", "h"]])
def test_absorbed_levels_equal_their_dummies(table, family, factors):
    table, dummies = table.iloc[:300], [f"factor({name})" for name in factors]
    options = {"family": family, "structure": LINEAR}
    absorbed = fit("count ~ a + b", table, absorb=factors, **options)
    options["structure"] = LINEAR | dict.fromkeys(dummies, "constant")
    spelt = fit(" + ".join(["count ~ a + b", *dummies]), table, **options)
    for column in ("estimate", "std_error"):
        assert_allclose(absorbed.tidy()[column][1:3], spelt.tidy()[column][1:3], rtol=1e-8)
    assert_allclose(absorbed.predict(table), spelt.predict(table), rtol=1e-7)


def test_absorbed_levels_remove_a_confounder(table, monkeypatch):
    means = table.groupby("g")["y"].transform("mean")
    table = table.assign(b=table["b"] + 2 * means, fixed=table["g"] % 2)
    assert fit("y ~ a + b", table).structure_["b"] != "zero"
    with pytest.warns(ccr.DataWarning, match="'fixed' does not change within"):
        model = fit("y ~ a + b + fixed", table, absorb="g")
    assert list(model.structure_.values()) == ["varying", "varying", "zero", "zero"]
    assert_allclose(model.predict(table), model.fitted_values_, atol=1e-8)
    assert model.predict(table.assign(g=-1)).mean() == pytest.approx(table["y"].mean())

    held = fit("y ~ a + b", table, absorb="g").bands()
    monkeypatch.setattr(design, "_HELD_VALUES", 0)
    assert_allclose(fit("y ~ a + b", table, absorb="g").bands()["std_error"], held["std_error"])
    with pytest.raises(ccr.InputError, match="absorb needs the default fit"):
        fit("y ~ a", table, absorb="g", bandwidth="cv")


def test_a_coin_flip_for_each_cluster_is_rarely_kept(table):
    kept = []
    for flips in np.random.default_rng(1).integers(2, size=(10, 60)):
        data = table.assign(flip=flips[table["g"]])
        fits = [fit("y ~ a + flip", data, cluster=cluster) for cluster in (None, "g")]
        kept.append([model.structure_["flip"] != "zero" for model in fits])
    ignoring, allowing = np.sum(kept, axis=0)
    assert ignoring >= 3
    assert allowing == 0


def test_the_correlation_within_clusters_adds_precision(table):
    data = table.assign(y=table["y"] + table["b"])
    plain, clustered = (fit("y ~ a + b", data, cluster=c).tidy().iloc[2] for c in (None, "g"))
    assert clustered["std_error"] < 0.7 * plain["std_error"]
    assert clustered["conf_low"] < 1 < clustered["conf_high"]


def test_effects_that_differ_within_and_between_clusters_keep_least_squares(table):
    between = np.random.default_rng(2).standard_normal(60)[table["g"]]
    data = table.assign(b=0.5 * table["b"] + between, y=table["y"] + 2 * between)
    model = fit("y ~ a + b", data, cluster="g", bends=False)
    assert model.constants_["b"] == pytest.approx(np.polyfit(data["b"], data["y"], 1)[0], abs=0.1)


def test_an_evenly_spaced_index_is_time_when_its_residuals_are_correlated():
    verdicts = []
    for seed in range(8):
        shocks = np.random.default_rng(seed).standard_normal((2, 200))
        x, noise = lfilter([0.6], [1, -0.8], shocks)
        X = pd.DataFrame({"t": np.arange(200), "x": x})
        model = Regressor().fit(X, x + noise)
        assert model.variance_.kind == "long-run"
        verdicts.append(model.structure_["x"])
    assert verdicts == ["constant"] * 8
    assert Regressor().fit(X, x + shocks[1]).variance_.kind == "independent"


@pytest.mark.parametrize("formula", ["y ~ a + b", "event ~ a + b"])
@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"bandwidth": 0.3}])
def test_weights_count_repeats(table, formula, options):
    counts = 1 + np.arange(600) % 3
    weighted = fit(formula, table, counts, **options)
    repeated = fit(formula, table.iloc[np.repeat(np.arange(600), counts)], **options)
    assert weighted.structure_ == repeated.structure_
    assert_allclose(weighted.predict(table), repeated.predict(table), atol=1e-6)
    assert_allclose(weighted.bands([0.5])["std_error"], repeated.bands([0.5])["std_error"], 1e-5)


def test_sampling_weights_estimate_the_populations_effect_whatever_their_scale(table):
    rare = table["h"] == 0
    data = table.assign(
        w=np.where(rare, 6.0, 1.0), y=table["y"] + table["b"] * np.where(rare, 3, 1)
    )
    model = fit("y ~ a + b", data, sampling_weights="w")
    assert model.constants_["b"] == pytest.approx(2, abs=0.3)
    scaled = fit("y ~ a + b", data.assign(w=1000 * data["w"]), sampling_weights="w")
    assert_allclose(scaled.tidy()["std_error"], model.tidy()["std_error"])


def test_a_constant_that_few_clusters_decide_has_few_degrees_of_freedom(table):
    data = table.assign(rare=1.0 * (table["g"] < 4))
    data["y"] += 8 * data["rare"] + data["b"]
    tidy = fit("y ~ a + b + rare", data, cluster="g").tidy().set_index("term")
    reach = (tidy["conf_high"] - tidy["estimate"]) / tidy["std_error"]
    # Student's quantile is 2.00 for all 60 clusters, and 3.18 for the four alone.
    assert 2.0 <= reach["b"] < 2.05
    assert 2.7 < reach["rare"] < 3.3
