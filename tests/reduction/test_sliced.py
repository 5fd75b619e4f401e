"""SIR, SAVE and PHD. Their numbers are held against dr's in tests/rbridge."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import condcov_report as ccr
from condcov_report.reduction.directions import subspace_distance
from condcov_report.reduction.moments import chi_square
from condcov_report.reduction.moments.sample import SampleMoments

MODELS = [ccr.SIR(), ccr.SAVE(), ccr.PHD(), ccr.PHD(target="response")]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def sample(n=300, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, X[:, 0] + (X[:, 0] + X[:, 1]) ** 2 / 2 + 0.3 * rng.standard_normal(n)


@each_model
@pytest.mark.parametrize("p", [4, 40])  # With 40, the general tests pair a subset of the rows.
def test_weights_equal_repeated_rows(model, p):
    X, y = sample(1200, p)
    y, weights = y.round(1), np.random.default_rng(1).integers(0, 4, len(y))
    weighted = clone(model).set_params(n_components=2).fit(X, y, weights)
    repeated = clone(weighted).fit(X.repeat(weights, axis=0), y.repeat(weights))
    ours, theirs = weighted.tables(), repeated.tables()
    for name in ours.keys() - {"fit"}:
        pd.testing.assert_frame_equal(ours[name], theirs[name], rtol=1e-7, atol=1e-10)
    pd.testing.assert_frame_equal(weighted.permutation_test(20), repeated.permutation_test(20))


@each_model
def test_standard_errors_are_those_of_the_rows_influence(model):
    rng = np.random.default_rng(3)
    X = rng.standard_exponential((60, 3))
    y = np.digitize(X[:, 0] + (X[:, 1] - 1) ** 2, [0.8, 1.5, 2.5]) * 1.0  # Weights move no slice.
    model, step = clone(model).set_params(n_components=2), 1e-6
    influence = [
        clone(model).fit(X, y, 1 + step * row).standardized_components_
        - clone(model).fit(X, y, 1 - step * row).standardized_components_
        for row in np.eye(60)
    ]
    variance = np.sum(np.square(influence), axis=0) / (2 * step) ** 2 * 60 / (60 - 3 - 1)
    assert np.allclose(model.fit(X, y).standardized_std_error_, np.sqrt(variance), rtol=1e-4)


@pytest.mark.parametrize(("model", "d"), [(ccr.SIR(), 0), (ccr.SAVE(), 1), (ccr.PHD(), 1)])
def test_only_second_moments_see_a_square(model, d):
    X, _ = sample(600)
    fit = clone(model).fit(X, X[:, 0] ** 2 + 0.3 * X[::-1, 1])
    assert fit.n_components_ == d
    assert not d or subspace_distance(fit.components_, np.eye(1, 4)) < 0.2


@pytest.mark.parametrize("weighted", [False, True])
def test_paired_rows_give_the_explicit_traces(weighted, monkeypatch):
    rng = np.random.default_rng(4)
    for n, tolerance in (150, 1e-10), (5000, 0.1):
        data = SampleMoments.of(
            rng.standard_normal((n, 8)), rng.integers(1, 3, n) * 1.0 if weighted else None
        )
        target = rng.uniform(-1, 1, n)
        target -= np.average(target, weights=data.weights)
        Z = data.centred() @ data.whitener
        means, axes = np.linalg.eigh((Z.T * data.weighted(target)) @ Z / data.size)
        Z = (Z @ axes)[:, 2:]
        products = (Z[:, :, None] * Z[:, None] - np.eye(6)).reshape(n, -1) * target[:, None]
        W = np.cov(products.T, aweights=data.weights, ddof=0)
        for work, slack in (1e9, 1e-10), (0, tolerance):
            monkeypatch.setattr(chi_square, "_EXACT_WORK", work)
            (trace,), (square,) = chi_square.FourthMoments(
                data, data.whitener @ axes, target, means
            ).traces(np.array([2]))
            assert trace == pytest.approx(W.trace(), rel=1e-10)
            assert square == pytest.approx(np.sum(W * W), rel=slack)


def test_partial_sir_ignores_what_only_separates_the_groups():
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.standard_normal((600, 3)), columns=["a", "b", "c"])
    data["site"] = rng.choice(["north", "south"], 600, p=[0.7, 0.3])
    south = data.site == "south"
    data = data.assign(b=data.b + 3 * south, altitude=0.1 * south)
    data["y"] = data.a + 5 * south + 0.5 * rng.standard_normal(600)
    with pytest.warns(ccr.DataWarning, match="'altitude'.*constant within the groups"):
        model = ccr.SIR(groups="site").fit_formula("y ~ .", data)
    assert model.n_components_ == 1
    assert subspace_distance(model.components_, np.eye(1, 4)) < 0.15
    assert model.eliminate().kept == ["a"]
    assert (model.permutation_test(99).p_value[:2] <= 0.01).tolist() == [True, False]
    assert "b" in ccr.SIR().fit_formula("y ~ a + b + c", data).eliminate().kept


def test_partial_sir_keeps_its_level():
    rng = np.random.default_rng(6)
    groups = np.repeat([0, 1, 2], [100, 60, 40])[:, None]
    X = (np.hstack([rng.standard_normal((200, 4)) + groups, groups]) for _ in range(200))
    found = [ccr.SIR(groups=4).fit(x, rng.standard_normal(200) + x[:, 4]).n_components_ for x in X]
    assert 0.01 < np.mean(np.array(found) > 0) < 0.1


def test_several_responses():
    X, _ = sample(800)
    model = ccr.SIR().fit(X, X[:, :2] + 0.5 * X[::-1, 2:])
    assert (model.n_slices_, model.n_components_) == (9, 2)
    assert subspace_distance(model.components_, np.eye(2, 4)) < 0.2


def test_text_response_gets_a_slice_a_level():
    X, y = sample()
    model = ccr.SIR().fit(X, pd.qcut(y, 12, labels=list("qwertyuiopas")).astype(str))
    assert model.slice_sizes_.tolist() == [25] * 12
    with pytest.raises(ccr.InputError, match="numeric response"):
        ccr.PHD().fit(X, np.array(list("abc") * 100))


def test_few_rows_never_give_an_eigenvalue_of_one():
    for n in range(12, 40):
        assert ccr.SIR().fit(*sample(n, 10)).eigenvalues_[0] < 1 - 1e-6
    with pytest.raises(ccr.InputError, match="at least 28 rows"):
        ccr.SIR(n_slices=15).fit(*sample(20, 10))


def test_exact_line_has_no_bend():
    X, _ = sample()
    model = ccr.PHD().fit(X, X @ [1, 2, 0, 0] + 7)
    assert model.n_components_ == 0
    assert not model.eigenvalues_.any()
    assert sorted(model.eliminate().kept) == ["x0", "x1"]


def test_weights_that_are_shares_are_refused():
    X, y = sample()
    with pytest.raises(ccr.InputError, match="sum to 1"):
        ccr.SIR().fit(X, y, np.full(300, 1 / 300))
    with pytest.raises(ccr.InputError, match="whole"):
        ccr.SIR().fit(X, y, np.full(300, 1.5)).permutation_test()


@pytest.mark.parametrize("model", [*MODELS, ccr.IRE()], ids=repr)
def test_a_fit_pickles_after_its_tables(model):
    fit = clone(model).fit(*sample())
    fit.tables()
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(fit)).eliminate().table, fit.eliminate().table
    )


@pytest.mark.filterwarnings("error")
def test_tied_eigenvalues_of_one_raise_no_numpy_warning():
    X, _ = sample()
    kind = np.arange(300) % 3
    with pytest.warns(ccr.DataWarning, match="eigenvalues are equal"):
        fit = ccr.SIR().fit(np.column_stack([np.eye(3)[kind, 1:], X]), np.array(list("abc"))[kind])
    assert np.allclose(fit.eigenvalues_[:2], 1)
    assert fit.tidy().std_error.isna().all()
