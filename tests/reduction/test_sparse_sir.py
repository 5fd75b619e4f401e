"""SparseSIR: its solver against an independent one, its accuracy, and awkward input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.utils.estimator_checks import check_estimator

import condcov_report as ccr
from condcov_report.reduction.sparse import path as sparse_path
from condcov_report.reduction.sparse import rows as sparse_rows
from condcov_report.reduction.sparse import solver as sparse_solver
from condcov_report.reporting.sections import sparse as sparse_section
from condcov_report.reporting.wording import plain
from validation.studies import many_predictors


def sample(n=120, p=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, X[:, 3] - X[:, 7] + 0.3 * rng.standard_normal(n)


def standardised(n=80, p=150):
    X, y = ccr.designs.sparse(p=p).sample(n, 1)
    return (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / y.std()


def test_every_net_and_its_refit_equal_scikit_learns():
    Z, y = standardised()
    subsets = np.array([np.ones(80, bool), np.arange(80) % 5 > 0])
    ridges = np.array([0.0, 1.0])
    nets = sparse_path.ElasticNets(Z, np.arange(151), y, subsets, ridges)
    refitted = nets.refit(nets.solve(0.1))
    for s, r in np.ndindex(2, 2):
        rows, total = subsets[s], 0.1 + ridges[r]
        net = ElasticNet(total, l1_ratio=0.1 / total, fit_intercept=False, tol=1e-12)
        expected = net.fit(Z[rows], y[rows]).coef_
        ours = np.zeros((2, 150))
        ours[:, nets.columns] = nets.coefficients[s, r], refitted[s, r]
        np.testing.assert_allclose(ours[0], expected, atol=2e-4)
        kept = ours[0] != 0
        ridge = Ridge(rows.sum() * (ridges[r] + 0.025), fit_intercept=False)
        np.testing.assert_allclose(ours[1, kept], ridge.fit(Z[rows][:, kept], y[rows]).coef_)


def test_grouped_terms_meet_the_optimality_conditions():
    Z, y = standardised()
    edges = np.arange(0, 151, 3)
    sparse_rows.whiten_terms(Z, edges)
    nets = sparse_path.ElasticNets(Z, edges, y, np.ones((1, 80), bool), np.array([0.3]))
    nets.solve(0.12)
    b = np.zeros(150)
    b[nets.columns] = nets.coefficients[0, 0]
    gradient = (Z.T @ (y - Z @ b) / 80 - 0.3 * b).reshape(-1, 3) / np.sqrt(3)
    norms = np.linalg.norm(b.reshape(-1, 3), axis=1)
    active = norms > 0
    assert 0 < active.sum() < 50
    units = b.reshape(-1, 3)[active] / norms[active, None]
    np.testing.assert_allclose(gradient[active], 0.12 * units, atol=1e-4)
    assert np.linalg.norm(gradient[~active], axis=1).max() <= 0.12


def test_accuracy_on_h1():
    found = many_predictors.measure(ccr.designs.H1, 200, 12)
    assert found["distance"] < 0.45
    assert found["d right"] >= 0.9
    assert found["distance"] < found["lasso"]


def test_two_directions_with_uncorrelated_scores():
    design = ccr.designs.sparse(p=100, dimension=2)
    X, y = design.sample(1000, 0)
    model = ccr.SparseSIR().fit(X, y)
    assert model.n_components_ == 2
    assert design.direction_error(model.components_) < 0.6
    assert abs(np.corrcoef(model.transform(X).T)[0, 1]) < 1e-10
    assert model.dimension_test_["dimension"].tolist() == [0, 1, 2]


def test_noise_has_no_direction():
    fits = [ccr.SparseSIR().fit(sample(60, 100, s)[0], sample(60, 9, 99 + s)[1]) for s in range(60)]
    empty = [fit for fit in fits if not fit.n_components_]
    assert len(empty) >= 53
    assert empty[0].transform(sample(5, 100)[0]).shape == (5, 0)
    assert empty[0].selection().empty
    assert "n_selected=0" in str(empty[0].summary())


def test_on_tall_data_a_subsample_gives_the_null_distribution(monkeypatch):
    monkeypatch.setattr(sparse_rows, "MOST_SHUFFLED", 200)
    fits = [
        ccr.SparseSIR(n_components=0).fit(sample(1000, 9, s)[0], sample(1000, 9, 999 + s)[1])
        for s in range(100)
    ]
    p_values = np.array([fit.dimension_test_["p_value"][0] for fit in fits])
    assert 0.4 < p_values.mean() < 0.6
    assert (p_values <= 0.05).sum() <= 10
    assert ccr.SparseSIR().fit(*sample(1000, 9)).selection()["frequency"][:2].tolist() == [1, 1]


def test_the_result_ignores_order_units_and_the_responses_scale():
    X, y = sample()
    y = y.round()  # Heavy ties.
    model = ccr.SparseSIR().fit(X, y)
    assert model.support_[[3, 7]].all()
    assert model.eigenvalues_.max() < 1
    rng = np.random.default_rng(1)
    rows, columns = rng.permutation(120), rng.permutation(200)
    moved = X * 10.0 ** rng.integers(-9, 10, 200)
    moved[:, 3] = X[:, 3] + 1e8
    other = ccr.SparseSIR().fit(moved[rows][:, columns], np.exp(3 * y)[rows])
    expected = model.standardized_components_[:, columns]
    np.testing.assert_allclose(other.standardized_components_, expected, atol=1e-5)
    np.testing.assert_array_equal(other.selection_frequency_, model.selection_frequency_[columns])


def test_a_factor_is_selected_whole_whatever_its_baseline():
    X, y = sample(p=150)
    codes = np.arange(120) % 4
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y + 3 * (codes == 2))
    fits = [
        ccr.SparseSIR().fit_formula("y ~ .", frame.assign(g=np.array(list(labels))[codes]))
        for labels in ("abcd", "dcab")
    ]
    assert fits[0].support_[-3:].all()
    assert fits[0].selection()["term"].tolist().count("g") == 1
    np.testing.assert_allclose(
        *(np.abs(fit.scores()) / fit.scores().std() for fit in fits), 0, 1e-6
    )


def test_classes_give_at_most_one_direction_fewer():
    X, y = sample()
    labels = np.where(y > 0, "high", "low")
    model = ccr.SparseSIR().fit(X, labels)
    assert model.n_components_ == 1
    assert set(model.selection()["term"][:2]) == {"x3", "x7"}
    with pytest.raises(ccr.InputError, match="at most 1"):
        ccr.SparseSIR(n_components=2).fit(X, labels)


def test_a_response_mostly_tied_at_its_maximum():
    X, y = sample(300)
    model = ccr.SparseSIR().fit(X, y.clip(max=np.quantile(y, 0.12)))
    assert set(model.selection()["term"][:2]) == {"x3", "x7"}


def test_left_out_columns_keep_the_labels_in_place():
    X, y = sample()
    X[:, 0], X[:, 1] = 0.1, X[:, 2]
    with pytest.warns(ccr.DataWarning, match="left out"):
        model = ccr.SparseSIR(penalty=0.3).fit(X, y)
    assert np.flatnonzero(model.support_).tolist() == [3, 7]
    assert model.tidy()["term"].tolist() == ["x3", "x7"]
    assert model.penalty_.tolist() == [0.3]
    assert model.selection_frequency_[[0, 3]].tolist() == [0, 1]
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(restored.transform(X[:1]), model.scores()[:1])


@pytest.mark.parametrize("p", [5, 300])
def test_a_dominant_predictor_does_not_hide_a_weak_one(p):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, p))
    model = ccr.SparseSIR().fit(X, 10 * X[:, 0] + X[:, 1] + 0.5 * rng.standard_normal(200))
    assert model.components_[0, 1] == pytest.approx(0.1, abs=0.03)


def test_one_predictor():
    X, y = sample()
    assert ccr.SparseSIR().fit(X[:, [3]], y).components_.tolist() == [[1.0]]


def test_a_penalty_that_selects_nothing_says_so():
    with pytest.warns(ccr.DataWarning, match="selects nothing"):
        assert ccr.SparseSIR(penalty=2).fit(*sample()).n_components_ == 0
    with pytest.raises(ccr.InputError, match="selects nothing"):
        ccr.SparseSIR(penalty=2, n_components=1).fit(*sample())


def test_a_solver_that_stops_early_warns(monkeypatch):
    monkeypatch.setattr(sparse_path, "minimise", lambda *a: sparse_solver.minimise(*a) and False)
    with pytest.warns(ConvergenceWarning):
        model = ccr.SparseSIR().fit(*sample())
    assert "did not converge" in model.warnings_[0]


@pytest.mark.parametrize(
    ("options", "n", "message"),
    [
        ({"penalty": 0}, 50, "penalty must be"),
        ({"ridge": "cvv"}, 50, "Did you mean 'cv'"),
        ({"alpha": 0.001}, 50, "too small"),
        ({}, 9, "at least 10 rows"),
    ],
)
def test_refusals(options, n, message):
    with pytest.raises(ccr.InputError, match=message):
        ccr.SparseSIR(**options).fit(*sample(n))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(ccr.SparseSIR())


def test_the_reports_sentences_follow_the_numbers():
    X, y = sample()
    (found,) = sparse_section.build(ccr.SparseSIR(penalty=0.3).fit(X, y))
    assert "selected two predictors: x3 and x7" in plain(found.findings[0].text).replace(
        "x7 and x3", "x3 and x7"
    )
    assert [finding.question for finding in found.findings] == ["matters", "sure"]
    forced = ccr.SparseSIR(n_components=1).fit(X, sample(seed=1)[1])
    assert next(sparse_section.build(forced)).findings[1].text.startswith("No predictor is")
    nothing = ccr.SparseSIR().fit(X, sample(seed=1)[1])
    assert "selected none" in ccr.Report(nothing).to_html()


@pytest.mark.filterwarnings("error")
def test_the_solver_converges_on_spectra():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.arange(400) - np.linspace(0, 400, 8)[:, None]) / 40) ** 2))
    amounts = rng.standard_normal((60, 8))
    X = amounts @ peaks + 1e-3 * rng.standard_normal((60, 400))
    y = amounts[:, 2] - amounts[:, 5] + 0.05 * rng.standard_normal(60)
    assert abs(np.corrcoef(ccr.SparseSIR().fit(X, y).scores()[:, 0], y)[0, 1]) > 0.98


@pytest.mark.parametrize(
    ("n", "p", "heaviest", "classes"),
    # Wide; classes; repeats that are condensed and weights that are not; both condensed.
    [(80, 120, 3, False), (150, 8, 4, True), (900, 4, 20, False), (4500, 4, 3, False)],
)
def test_weights_equal_repeated_rows(n, p, heaviest, classes):
    rng = np.random.default_rng(n)
    X, weights = rng.standard_normal((n, p)), rng.integers(0, heaviest + 1, n)
    weights[0] = 1 if n < 1000 else 450  # More than two rounds of the cells.
    y = X[:, 0] + 0.1 * X[:, 3] + np.exp(X[:, 1]) * rng.standard_normal(n) / 2
    y = np.array(["a", "b", "c"])[np.digitize(y, [-0.5, 0.5])] if classes else y.round(2)
    weighted = ccr.SparseSIR(n_components=2).fit(X, y, weights)
    repeated = ccr.SparseSIR(n_components=2).fit(X.repeat(weights, axis=0), y.repeat(weights))
    for name in ("loadings", "eigenvalues", "dimension_test", "selection", "path"):
        pd.testing.assert_frame_equal(weighted.tables()[name], repeated.tables()[name], rtol=1e-6)


def test_fractional_weights_count_as_parts_of_rows():
    X, y = ccr.designs.S1.sample(150, 0)
    parts = np.random.default_rng(0).random(150)
    split = ccr.SparseSIR().fit(np.vstack([X, X]), np.tile(y, 2), np.append(parts, 1 - parts))
    np.testing.assert_allclose(split.components_, ccr.SparseSIR().fit(X, y).components_, atol=1e-8)
    with pytest.raises(ccr.InputError, match="weights sum to 1,"):
        ccr.SparseSIR().fit(X, y, np.full(150, 1 / 150))


def test_weights_of_one_change_no_p_value_on_tall_data():
    X, y = ccr.designs.independent(p=3).sample(4500, 0)
    plain, weighted = (ccr.SparseSIR().fit(X, y, w).dimension_test_ for w in (None, np.ones(4500)))
    assert plain.p_value[0] > 0.05
    pd.testing.assert_frame_equal(plain, weighted)
