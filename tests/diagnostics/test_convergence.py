import pickle

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.diagnostics.simulation import designs
from condcov_report.diagnostics.slopes import Slope
from validation.studies import diagnostics as study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")

INVERSE = [
    ccr.ConditionalCovariance(),
    ccr.ConditionalCovariance(method="plugin", regularization="taper", band=4),
    ccr.KernelSIR(),
    ccr.SIR(),
    ccr.SAVE(),
    ccr.PHD(),
    ccr.SparseSIR(),
    ccr.TimeSeriesSIR(lags=1),
]
VARYING = ccr.VaryingCoefficientRegressor(index="u", n_bootstrap=0)


def check(result, name):
    return result.checks.set_index("check").loc[name]


def test_the_slopes_interval_covers_the_theorys():
    row = study.sound(ccr.KernelSIR(), designs.S1, 5000, 40)
    assert row["Covers the theory's"] >= 0.8
    assert row["Mean slope"] == pytest.approx(-1, abs=0.1)
    assert row["Any caution"] <= 0.05


@pytest.mark.parametrize(
    ("name", "fault", "model", "draw"), study.FAULTS, ids=lambda v: str(v)[:12]
)
def test_each_fault_is_seen(name, fault, model, draw):
    raised = study.cautions(study.diagnose(model, draw, 1000, 5))
    assert sum(name in checks for checks in raised) >= 4


def test_the_spread_is_the_estimates_variance():
    result = ccr.convergence_diagnostics(ccr.KernelSIR(), *designs.S1.sample(20_000))
    assert result.terms == ["x0", "x1", "x2", "x3"]
    exact = designs.S1.influence_variance[np.triu_indices(4)].mean()
    scaled = result.spread["variance"] * result.spread["size"]
    assert scaled.mean() == pytest.approx(exact, rel=0.25)
    assert result.slopes["std_error"].item() == pytest.approx(np.sqrt(exact / 20_000), rel=0.05)


def test_half_the_error_takes_four_times_the_rows():
    model = ccr.KernelSIR().fit(*designs.S1.sample(1000))
    now = ccr.convergence_diagnostics(model).slopes["std_error"].item()
    table = ccr.convergence_diagnostics(model, precision=[now / 2, now / 10]).precision
    assert table["rows_theory"].tolist() == [4000, 100_000]


@pytest.mark.parametrize("model", INVERSE, ids=lambda model: type(model).__name__)
def test_every_estimator_and_units_have_no_say(model):
    X, y = designs.S2.sample(600)
    result = ccr.convergence_diagnostics(model, X, y)
    assert -2.6 < result.slopes["slope"].item() < -0.3
    moved = ccr.convergence_diagnostics(model, X * np.logspace(-6, 6, 10) + 1e-3, 1e4 * y - 7)
    for name in ("spread", "sensitivity"):
        pd.testing.assert_frame_equal(moved.tables()[name], result.tables()[name], rtol=1e-4)
    assert moved.checks["verdict"].equals(result.checks["verdict"])
    assert not hasattr(model, "data_")


def test_varying_coefficients():
    X, y = designs.V1.sample(1500)
    result = ccr.convergence_diagnostics(VARYING, X, y)
    assert result.terms == ["x1", "x2", "x3"] and not result.cautions
    assert result.slopes["theory"].tolist() == [-0.8, -1]
    assert (result.slopes["conf_low"] < result.slopes["theory"]).all()
    moved = ccr.convergence_diagnostics(VARYING, X.assign(x1=1e6 * X["x1"] + 1e8), y)
    pd.testing.assert_frame_equal(moved.spread, result.spread, rtol=1e-3)


def test_faults_of_a_varying_model():
    X, _ = designs.V1.sample(300)
    X["u"] = np.sort(np.where(X["u"] > 0.5, X["u"] + 1, X["u"]))
    X["x1"] *= X["u"] > 0.3
    rng = np.random.default_rng(1)
    noise = np.convolve(rng.standard_normal(304), np.ones(5), "valid") / 5
    y = 3 * X["u"] ** 2 * X["x1"] + noise
    result = ccr.convergence_diagnostics(VARYING, X, y)
    for name in ("index density", "local variation", "serial dependence"):
        assert check(result, name).verdict == "caution"
    y[17] += 8
    tails = check(ccr.convergence_diagnostics(VARYING, X, y), "tails")
    assert tails.verdict == "caution" and "data row 18" in tails.sentence


@pytest.mark.parametrize(("key", "verdict"), [("y", "skipped"), ("x2", "ok")])
def test_sorted_rows_are_not_taken_for_dependence(key, verdict):
    X, y = designs.S1.sample(500)
    order = np.argsort(y if key == "y" else -X[:, 2])
    found = check(ccr.convergence_diagnostics(ccr.SIR(), X[order], y[order]), "serial dependence")
    assert found.verdict == verdict


def test_alike_predictors_with_independent_noise_are_no_dependence():
    assert study.boston_alarms(ccr.KernelSIR(), "two directions", 8) == 0


def panel(subjects=80, visits=5):
    rng = np.random.default_rng(0)
    who, wave = np.divmod(np.arange(subjects * visits), visits)
    frame = pd.DataFrame({"who": who, "wave": wave, "x": rng.normal(size=len(who))})
    frame["z"] = rng.normal(size=len(who))
    return frame.assign(
        y=frame.x + rng.normal(size=subjects)[who] + 0.7 * rng.normal(size=len(who))
    )


@pytest.mark.parametrize(
    ("order", "formula", "found"),
    [
        (["who", "wave"], "y ~ x + z", "within runs"),
        (["wave", "who"], "y ~ x + z + wave", "80 apart"),
        (["z"], "y ~ .", "'who' identifies"),
    ],
)
def test_a_panel_is_sent_to_clusters_in_any_order(order, formula, found):
    model = ccr.KernelSIR().fit_formula(formula, panel().sort_values(order))
    row = check(ccr.convergence_diagnostics(model), "serial dependence")
    assert row.verdict == "caution" and found in row.sentence
    assert "cluster" in row.action and "TimeSeriesSIR" not in row.action


def test_subsamples_are_made_of_whole_clusters():
    model = ccr.KernelSIR(cluster="who").fit_formula("y ~ x + z", panel(400))
    result = ccr.convergence_diagnostics(model)
    assert result.unit == "clusters" and not result.cautions
    pieces = model.variance_.pieces(np.random.default_rng(0), 100, 20)
    assert all(piece.variance.n_units == 20 == len(piece.rows) / 5 for piece in pieces)
    assert len(np.unique([piece.rows for piece in pieces])) == 2000
    few = ccr.KernelSIR(cluster="who").fit_formula("y ~ x + z", panel(6, 40))
    assert check(ccr.convergence_diagnostics(few), "clusters").verdict == "caution"


def test_an_interval_that_holds_a_flat_line_agrees_with_nothing():
    assert Slope(-0.25, -0.83, 0.33, 0).against(-0.8) == "unclear"
    assert Slope(-0.7, -1.0, -0.4, 0).against(-0.8) == "agrees"


def test_a_rare_level_is_no_heavy_tail():
    X, y = designs.S1.sample(500)
    X[:, 5] = np.arange(500) == 100
    assert check(ccr.convergence_diagnostics(ccr.KernelSIR(), X, y), "tails").verdict == "ok"


def awkward(kind):
    X, y = designs.S1.sample(300)
    return {
        "few rows": (X[:24, :2], y[:24]),
        "one column": (X[:, :1], y),
        "binary": (X, np.where(y > 0, "a", "b")),
        "nearly constant": (X, np.maximum(y, np.sort(y)[-4])),
        "noise": (X[:, 4:], y),
        "exact": (X[:, :2], X[:, 0]),
        "dummies": ((X[:, :4] > [0, 1, 2, 2.3]) * 1.0, y),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["few rows", "one column", "binary", "nearly constant", "noise", "exact", "dummies"]
)
def test_awkward_data_gives_sentences_and_no_error(kind):
    X, y = awkward(kind)
    index = np.random.default_rng(0).random((len(y), 1))
    fits = [(model, X) for model in INVERSE]
    if kind != "binary":
        fits.append((ccr.VaryingCoefficientRegressor(), np.hstack([index, X])))
    for model, predictors in fits:
        result = ccr.convergence_diagnostics(model, predictors, y)
        text = " ".join(result.checks["sentence"])
        assert "nan" not in text and "inf" not in text, (model, text)
        if kind == "few rows":
            assert result.slopes.empty and result.checks["verdict"].iloc[0] == "skipped"


def test_weights_count_as_rows_and_groups_are_kept():
    X, y = designs.S1.sample(400)
    weights = np.random.default_rng(0).integers(1, 4, 400)
    weighted = ccr.convergence_diagnostics(ccr.SIR().fit(X, y, sample_weight=weights))
    repeated = ccr.convergence_diagnostics(ccr.SIR(), X.repeat(weights, axis=0), y.repeat(weights))
    pd.testing.assert_frame_equal(weighted.spread, repeated.spread)
    X[:, 9] = X[:, 9] > 0
    assert len(ccr.convergence_diagnostics(ccr.SIR(groups=9), X, y).slopes) == 1
    assert len(ccr.convergence_diagnostics(ccr.SIR(), X, np.c_[y, X[:, 8] + y]).slopes) == 1


def test_many_columns_are_followed_through_a_few():
    model = ccr.ConditionalCovariance(regularization="band").fit(*designs.B1.sample(200))
    result = ccr.convergence_diagnostics(model)
    assert result.terms[0] == "x0" and len(result.terms) <= 8


def test_a_formula_applies_to_the_rows_given():
    boston = ccr.datasets.load_boston()
    model = ccr.KernelSIR().fit_formula("medv ~ log(crim) + rm", boston)
    own = ccr.convergence_diagnostics(model)
    for given in ((boston,), (boston.drop(columns="medv"), boston["medv"])):
        assert ccr.convergence_diagnostics(model, *given).spread.equals(own.spread)
    assert repr(pickle.loads(pickle.dumps(own))) == repr(own)
    assert not ccr.convergence_diagnostics(model, random_state=1).spread.equals(own.spread)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (ccr.KernelSIR(), {}, "Fit the KernelSIR first"),
        ("model", {}, "Pass an estimator"),
        (ccr.KernelSIR(), {"precision": -1}, "precision must be"),
    ],
)
def test_mistakes_are_named(model, options, message):
    with pytest.raises(ccr.InputError, match=message):
        ccr.convergence_diagnostics(model, **options)


@pytest.mark.parametrize("model", [ccr.DirectionRegressor(), ccr.DirectionClassifier()], ids=str)
def test_forward_models_follow_their_loadings(model):
    X, y = designs.S1.sample(1200)
    labels = np.digitize(y, [-1, 1]) if isinstance(model, ccr.DirectionClassifier) else y
    result = ccr.convergence_diagnostics(model, X, labels)
    row = result.slopes.iloc[0]
    assert row.quantity == "loadings" and row.conf_low < -0.7 and not result.cautions
    largest = result.spread.iloc[-1]
    assert np.sqrt(largest["variance"] * largest["size"] / 1200) == pytest.approx(
        row.std_error, rel=0.4
    )


@pytest.mark.parametrize("options", [{"cluster": "who"}, {"absorb": "who"}], ids=str)
def test_a_binary_panel_with_varying_coefficients(options):
    frame = panel(150, 10)
    model = ccr.VaryingCoefficientRegressor(index="z", **options).fit_formula("I(y > 0) ~ x", frame)
    result = ccr.convergence_diagnostics(model)
    assert "x" in result.terms and -1.8 < result.slopes["slope"].item() < -0.4
    assert check(result, "events").verdict == "ok"


@pytest.mark.parametrize("noise", [0, 1e-11, 1e-9, 3e-8, 1e-7, 1e-3])
def test_a_slope_comes_with_its_standard_error_however_exact_the_fit(noise):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=2000), "u": rng.random(2000)})
    y = 2 * table["x"] + noise * rng.normal(size=2000)
    model = ccr.VaryingCoefficientRegressor(index="u").fit(table, y)
    found = ccr.convergence_diagnostics(model)
    assert found.slopes["std_error"].notna().all()
    assert set(found.spread["quantity"]) == set(found.slopes["quantity"])
    if noise <= 1e-9 or noise >= 1e-3:
        assert found.slopes.empty == (noise <= 1e-9)
