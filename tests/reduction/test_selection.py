import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import condcov_report as ccr
from validation.studies import sliced as study

each_model = pytest.mark.parametrize("model", study.MODELS, ids=repr)


def table(n=500, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((n, 4)), columns=list("abcd"))
    data["c"] += data.a
    data["real"], data["idle"] = rng.choice(list("pqr"), (2, n))
    data["y"] = data.a - data.b + 1.5 * (data.real == "q") + 0.5 * rng.standard_normal(n)
    return data


@each_model
def test_size(model):
    rejected = study.null_p_values(model, ccr.designs.S2, 400, 120) < 0.05
    assert 0.025 < rejected.mean() < 0.08


@pytest.mark.parametrize("model", [ccr.KernelSIR(), ccr.SIR(), ccr.PHD()], ids=repr)
def test_elimination_keeps_the_true_terms(model):
    data = table()
    fit = clone(model).fit_formula("y ~ .", data)
    result = fit.eliminate()
    assert sorted(result.kept) == ["a", "b", "real"]
    assert result.table.step.dropna().tolist() == [3, 2, 1]
    small = clone(model).fit_formula("y ~ a + b + real", data)
    assert np.allclose(result.refit().eigenvalues_, small.eigenvalues_)
    assert np.allclose(result.refit().transform(data), small.transform(data))
    assert "d" in fit.eliminate(keep=["d"]).kept
    assert fit.eliminate(threshold=1).dropped == []


def test_the_linearised_elimination_is_near_the_smaller_model():
    result = ccr.KernelSIR().fit_formula("y ~ .", table()).eliminate(keep=["a", "real"])
    final = result.table[result.table.kept].set_index("term")
    again = result.refit().predictor_tests().set_index("term").loc[final.index]
    assert np.allclose(final.statistic, again.statistic, rtol=0.05)


@pytest.mark.parametrize("model", [ccr.SIR(n_slices=8), ccr.SAVE(n_slices=8)], ids=repr)
def test_final_tests_are_those_of_the_smaller_model(model):
    result = clone(model).fit_formula("y ~ .", table()).eliminate(keep=["a", "real"])
    final = result.table[result.table.kept].set_index("term")
    again = result.refit().predictor_tests().set_index("term").loc[final.index]
    assert np.allclose(final[["statistic", "p_value"]], again[["statistic", "p_value"]], rtol=1e-7)


@each_model
def test_factor_is_one_term_whatever_its_baseline(model):
    data = table()
    first = clone(model).fit_formula("y ~ .", data).predictor_tests()
    data["idle"] = pd.Categorical(data.idle, list("rqp"))
    assert first.n_columns.tolist() == [1, 1, 1, 1, 2, 2]
    pd.testing.assert_frame_equal(first, clone(model).fit_formula("y ~ .", data).predictor_tests())


@each_model
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.02, 0.01], [0.05] * 20])
def test_idle_factor_is_not_significant_too_often(model, shares):
    rng, p = np.random.default_rng(1), []
    for _ in range(60):
        data = pd.DataFrame({"a": rng.standard_normal(300), "b": rng.standard_normal(300)})
        data["f"] = pd.Categorical(rng.choice(len(shares), 300, p=shares))
        p.append(
            clone(model).fit(data, data.a + rng.standard_normal(300)).predictor_tests().p_value[2]
        )
    assert np.mean(np.array(p) < 0.05) < 0.15


def test_noise_keeps_nothing():
    data = table().assign(y=np.random.default_rng(9).standard_normal(500))
    result = ccr.KernelSIR().fit_formula("y ~ .", data).eliminate()
    assert (result.kept, len(result.dropped)) == ([], 6)


def test_unknown_term_is_refused():
    with pytest.raises(ccr.InputError, match="Did you mean 'real'"):
        ccr.SIR().fit_formula("y ~ .", table()).eliminate(keep="reel")


def test_many_columns_are_tested_only_on_request():
    X = np.random.default_rng(2).standard_normal((600, 101))
    model = ccr.KernelSIR().fit(X, X[:, 7] + X[::-1, 0] / 2)
    assert "elimination" not in model.tables()
    assert model.eliminate().kept == ["x7"]


@pytest.mark.parametrize("kind", ["numbers", "classes", "sampled"])
def test_a_reused_forward_fit_gives_the_same_tests(kind, monkeypatch):
    rng = np.random.default_rng(11)
    table = pd.DataFrame(rng.standard_normal((150, 3)), columns=["a", "b", "c"])
    y = table.a + 0.5 * rng.standard_normal(150)
    table = table.assign(w=rng.uniform(1, 3, 150), g=np.arange(150) // 3)
    table["y"] = pd.cut(y, [-9, -1, 0, 9], labels=list("pqr")) if kind == "classes" else y
    options = {"sampling_weights": "w", "cluster": "g"} if kind == "sampled" else {}

    def fitted(estimator, rows=150, **more):
        return estimator(**options, **more).fit_formula("y ~ a + b + c", table[:rows])

    wanted, model = fitted(ccr.KernelSIR).predictor_tests(), fitted(ccr.KernelSIR)
    forward = ccr.DirectionClassifier if kind == "classes" else ccr.DirectionRegressor
    assert not model.reuse_forward_fit(fitted(forward, 120))
    assert not model.reuse_forward_fit(fitted(forward, n_components=2))
    assert model.reuse_forward_fit(fitted(forward))
    monkeypatch.delattr("condcov_report.reduction.selection.forward.choose")
    pd.testing.assert_frame_equal(model.predictor_tests(), wanted, rtol=1e-7)
    assert "_forward_loadings" not in vars(model.fit_data(model.data_))
