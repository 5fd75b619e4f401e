import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import condcov_report as ccr


def classes(n, k, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_exponential((n, 4))
    chances = softmax(np.outer(X[:, 0] - X[:, 1], np.linspace(-2, 2, k)), axis=1)
    return X, rng.multinomial(1, chances).argmax(axis=1), chances


@pytest.mark.parametrize("k", [2, 4])
def test_classes_from_one_direction(k):
    X, y, chances = classes(1000, k)
    model = ccr.DirectionClassifier().fit(X, y)
    assert model.n_components_ == 1
    assert np.abs(model.predict_proba(X) - chances).mean() < 0.03
    assert model.selection().query("selected").term.sort_values().tolist() == ["x0", "x1"]
    link = model.link()
    assert link["class"].nunique() == (k if k > 2 else 1)
    assert (link.eval("0 <= band_low <= conf_low <= estimate <= conf_high <= band_high <= 1")).all()


def test_a_class_within_another():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 5))
    y = np.hypot(X[:, 0], X[:, 1]) + 0.2 * rng.standard_normal(1500) < 1.2
    model = ccr.DirectionClassifier().fit(X[:500], y[:500])
    assert model.n_components_ == 2
    assert model.score(X[500:], y[500:]) > 0.88


@pytest.mark.parametrize("labels", [["b", "c", "a"], [10, 2, 7], ["10", "2", "7"]])
def test_labels_keep_their_type_and_have_no_say(labels):
    X, y, _ = classes(300, 3)
    named, plain = (ccr.DirectionClassifier().fit(X, v) for v in (np.array(labels)[y], y))
    assert named.classes_.tolist() == sorted(labels)
    assert named.predict(X).tolist() == np.array(labels)[plain.predict(X)].tolist()
    np.testing.assert_allclose(
        named.predict_proba(X), plain.predict_proba(X)[:, np.argsort(labels)], atol=1e-6
    )


@pytest.mark.filterwarnings("ignore:The predictors separate")
def test_nearly_separated_classes_keep_the_discriminant_directions():
    X, y = load_wine(return_X_y=True)
    model = ccr.DirectionClassifier().fit(X[::2], y[::2])
    assert (model.n_components_, model.refined_) == (2, False)
    assert log_loss(y[1::2], model.predict_proba(X[1::2])) < 0.12
    assert np.isfinite(model.tidy().query("estimate != 0").std_error).all()


def test_separation_gives_finite_estimates_and_a_message():
    X = np.random.default_rng(0).standard_normal((80, 2))
    X[:, 0] += np.sign(X[:, 0])
    with pytest.warns(ccr.DataWarning, match="separate the outcomes completely"):
        model = ccr.DirectionClassifier().fit(X, X[:, 0] > 0)
    chances = model.predict_proba(100 * X)
    assert model.components_[0, 0] > 0.95
    assert 0 < chances.min() < chances.max() < 1


def test_a_rare_class_among_many_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60_000, 4))
    y = rng.random(60_000) < 1 / (1 + np.exp(7 - X[:, 2] ** 2))
    model = ccr.DirectionClassifier().fit(X, y)
    assert model.n_components_ == 1 and model.components_[0, 2] > 0.99
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.02)


def test_a_formula_with_text_labels_and_an_incomplete_row():
    X, y, _ = classes(200, 2)
    data = pd.DataFrame(X, columns=list("abcd")).assign(kind=np.where(y, "yes", "no"))
    data.loc[5, "a"] = np.nan
    model = ccr.DirectionClassifier().fit_formula("kind ~ .", data)
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.predict(data)[5] is None
    assert model.comparison_.measure.unique().tolist() == ["log loss"]


def test_a_continuous_response_is_refused():
    X, _, chances = classes(100, 2)
    with pytest.raises(ccr.InputError, match="DirectionRegressor"):
        ccr.DirectionClassifier().fit(X, chances[:, 0])


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    results = check_estimator(ccr.DirectionClassifier(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_many_nearly_separated_classes_with_rare_columns_are_predicted():
    rng = np.random.default_rng(1)
    y = rng.choice(12, 900, p=np.arange(1, 13) / 78)
    marks = (y[:, None] == np.arange(1, 12)) ^ (rng.random((900, 11)) < 0.01)
    X = np.column_stack([marks, rng.random((900, 30)) < 0.01, rng.lognormal(size=(900, 3))])
    model = ccr.DirectionClassifier().fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.85
