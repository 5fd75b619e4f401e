"""Which estimators the default analysis picks, and how options reach them."""

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.analysis import defaults
from condcov_report.analysis import plan as planning
from condcov_report.analysis.runner import build_report
from condcov_report.analysis.spec import Model, load_analysis


def plan(model, frame, seed):
    return planning.plan(model, frame, seed).fits


def table(n=60, p=4):
    values = np.random.default_rng(0).uniform(1, 2, size=(n, p + 1))
    return pd.DataFrame(values, columns=["y", *(f"x{j}" for j in range(p))])


def kinds(fits):
    return [type(fit.model).__name__ for fit in fits]


FORWARD, VARYING = "DirectionRegressor", "VaryingCoefficientRegressor"


def of_y(**options):
    return Model(response="y", options=options)


@pytest.mark.parametrize(
    ("model", "p", "expected"),
    [
        (of_y(), 30, [FORWARD, "KernelSIR"]),
        (of_y(), 31, [FORWARD, "SparseSIR", "ConditionalCovariance"]),
        (Model(formula="factor(y > 1.5) ~ ."), 4, ["DirectionClassifier", "KernelSIR"]),
        (Model(response="y", weights="x0"), 4, [FORWARD, "SIR", "ConditionalCovariance"]),
        (Model(formula="cbind(y, x0) ~ ."), 4, ["SIR"]),
        (Model(formula="round(9 * y) ~ x1 + offset(x0)"), 4, [FORWARD, "KernelSIR"]),
        (of_y(lags=2), 4, [FORWARD, "TimeSeriesSIR"]),
        (of_y(time="x0", max_lags=2), 4, [FORWARD, "TimeSeriesSIR"]),
        (of_y(time="x0"), 4, [FORWARD, "TimeSeriesSIR"]),
        (of_y(n_slices=4), 4, [FORWARD, "KernelSIR", "SIR"]),
        (of_y(index="x0"), 4, [VARYING, FORWARD, "KernelSIR"]),
    ],
)
def test_the_default_suits_the_data_and_says_why(model, p, expected):
    fits = plan(model, table(p=p), 0)
    assert kinds(fits) == expected
    assert all(fit.reason for fit in fits)


def test_past_the_dense_limit_only_the_diagonal_is_estimated(monkeypatch):
    monkeypatch.setattr(defaults, "MAX_DENSE", 10)
    covariance = plan(of_y(), table(p=11), 0)[-1].model
    assert (covariance.regularization, covariance.band) == ("band", 0)


def test_options_go_to_the_estimators_that_declare_them():
    model = of_y(index="x0", n_components=1, n_anchors=20, kernel="biweight")
    varying, forward, inverse = plan(model, table(), 7)
    assert (forward.model.n_components, forward.model.random_state) == (1, 7)
    assert (inverse.model.n_components, inverse.model.kernel) == (1, "biweight")
    assert (varying.model.n_anchors, varying.model.random_state) == (20, 7)
    assert "x0" in forward.data.columns
    assert "x0" not in varying.data.columns


def test_columns_about_the_sampling_are_no_predictors_of_any_fit():
    frame = table().assign(x0=np.arange(60) // 3)
    fits = plan(of_y(index="x3", cluster="x0", sampling_weights="x2", n_slices=4), frame, 0)
    assert [fit.data.columns for fit in fits] == [["x1"], *[["x1", "x3"]] * 3]


def test_directions_have_the_index_that_a_formula_leaves_to_the_varying_model():
    fits = plan(Model(formula="y ~ x1", options={"index": "x0"}), table(), 0)
    assert [fit.data.columns for fit in fits] == [["x1"], ["x1", "x0"], ["x1"]]


def test_absorbed_subjects_are_clusters_too_and_only_the_varying_model_is_fitted():
    (fit,) = plan(of_y(index="z", absorb="who"), panel(1.5), 0)
    assert (fit.model.absorb, fit.model.cluster) == ("who", "who")


def test_a_column_that_is_missing_for_a_whole_class_goes():
    frame = table().assign(y=np.arange(60) < 10)
    frame.loc[:9, "x0"] = np.nan
    data = plan(of_y(), frame, 0)[0].data
    assert (data.n, list(data.left_out)) == (60, ["x0"])


def panel(spread):
    rng = np.random.default_rng(0)
    who = np.repeat(rng.permutation(60), 5)
    x = rng.normal(size=300)
    y = x + spread * rng.normal(size=60)[who] + rng.normal(size=300)
    return pd.DataFrame({"y": y, "x": x, "z": rng.normal(size=300), "who": who})


@pytest.mark.parametrize("as_text", [False, True])
def test_a_subject_column_gives_the_clusters_and_is_no_predictor(as_text):
    frame = panel(1.5)
    found = planning.plan(
        of_y(), frame.assign(who="p" + frame["who"].astype(str)) if as_text else frame, 0
    )
    assert [(s.model.cluster, s.data.columns) for s in found.fits] == [("who", ["x", "z"])] * 2
    assert all(not fit.data.left_out for fit in found.fits)
    assert "'who' seems to identify 60 subjects" in found.notes[0]
    assert "--cluster none" in found.notes[0]


@pytest.mark.parametrize(("model", "spread"), [(of_y(cluster="none"), 1.5), (of_y(), 0)])
def test_rows_stay_independent_if_they_are_or_on_request(model, spread):
    found = planning.plan(model, panel(spread), 0)
    assert [fit.model.cluster for fit in found.fits] == [None, None]
    assert not found.notes


def test_a_panel_in_time_has_subjects_and_a_single_series_has_none():
    model = of_y(time="t", lags=1)
    for times, subject in ((np.arange(300) % 5, "who"), (np.arange(300), None)):
        assert plan(model, panel(1.5).assign(t=times), 0)[0].model.cluster == subject


def test_under_a_response_ids_and_nearly_empty_columns_go_and_the_rows_stay():
    rows = np.arange(60)
    frame = table().assign(
        speed=np.where(rows < 3, rows, np.nan),
        patient_id=1000 + 7 * rows,
        station=[f"c{row}" if row % 9 == 0 else str(100 + row // 2 * 2) for row in rows],
        cylinders=["4", "6", "8", "4", "6", "rotary"] * 10,
        hours=["<1", "1", "2", "3", "4", "5+"] * 10,
    )
    found = planning.plan(of_y(), frame, 0)
    for fit in found.fits:
        assert fit.data.n == 60
        assert set(fit.data.left_out) == {"speed", "patient_id", "station"}
        assert "missing in 57 of 60 rows" in fit.data.left_out["speed"]
        assert len(fit.data.terms["cylinders"]) == 3
        assert len(fit.data.terms["hours"]) == 5
    assert "'cylinders' has the text 'rotary'" in found.notes[0]


def test_columns_that_together_cost_most_rows_go_emptiest_first():
    frame = table()
    frame.loc[:19, "x0"] = frame.loc[20:44, "x1"] = np.nan
    data = plan(of_y(), frame, 0)[0].data
    assert (data.n, list(data.left_out)) == (40, ["x1"])


def test_a_formula_keeps_the_columns_that_it_names():
    frame = table().assign(id=np.arange(60))
    frame.loc[:39, "x0"] = np.nan
    data = plan(Model(formula="y ~ x0 + id"), frame, 0)[0].data
    assert (data.n, data.columns) == (20, ["x0", "id"])


def test_a_response_may_have_any_name():
    name = "a `b` ~ c\\ + log(d)"
    fit, _ = plan(Model(response=name), table().rename(columns={"y": name}), 0)
    assert (fit.data.response, fit.data.p) == (name, 4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Model(response="y", options={"bandwith": 1}), "Did you mean 'bandwidth'"),
        (Model(options={"respons": "y"}), "Did you mean 'response'"),
        (Model(), "either a response or a formula"),
        (Model(response="y", formula="y ~ ."), "not both"),
        (Model(response="y", estimator="kernelsir"), "Did you mean 'KernelSIR'"),
        (Model(response="y", options={"penalty": 4}), "option of .*SparseSIR.*fitted by"),
        (Model(response="y", options={"bandwidth": 0}), "bandwidth must be"),
        (Model(response="y", estimator="VaryingCoefficientRegressor"), "--index"),
        (of_y(focus="x0"), "Name an index"),
        (Model(response="yy"), "Did you mean 'y'"),
    ],
)
def test_mistakes_are_found_before_any_fit(model, message):
    with pytest.raises(ccr.InputError, match=message):
        plan(model, table(), 0)


def test_lists_of_numbers_are_labels_and_a_numbering_with_a_code_is_an_id():
    lines = ["1", "2", "7", "8", "1", "2", "7", "1, 5, 8", "2, 3", "7bis, 11"] * 6
    family = [str(1 + row // 2) for row in range(58)] + ["13A"] * 2
    data = plan(of_y(), table().assign(lines=lines, family=family), 0)[0].data
    assert (len(data.terms["lines"]), list(data.left_out)) == (6, ["family"])
    assert plan(Model(formula="y ~ lines"), table().assign(lines=lines), 0)[0].data.p == 6


@pytest.mark.parametrize("odd", [["12, 5"], ["1.5", "1, 2", "3, 4", "5, 6"], ["13A"]])
def test_a_slip_among_measurements_is_still_refused(odd):
    weight = [str(40 + row) for row in range(60 - len(odd))] + odd
    with pytest.raises(ccr.InputError, match="holds numbers, but has the text"):
        plan(of_y(), table().assign(weight=weight), 0)


def test_the_default_analysis_fits_the_forward_model_once(tmp_path, monkeypatch):
    frame = table(120).assign(y=lambda t: t.y + 3 * t.x0)
    wanted = ccr.KernelSIR().fit_formula("y ~ .", frame).predictor_tests()
    frame.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "analysis.toml").write_text(
        'version = 1\ndiagnostics = false\n[data]\nfile = "data.csv"\n[[model]]\nresponse = "y"\n'
    )
    monkeypatch.delattr("condcov_report.reduction.selection.forward.choose")
    report = build_report(load_analysis(tmp_path / "analysis.toml"))
    (inverse,) = (one for one in report.results().values() if one["kind"] == "KernelSIR")
    found = pd.DataFrame(inverse["tables"]["predictor_tests"])
    np.testing.assert_allclose(found["p_value"], wanted["p_value"], rtol=1e-6)
