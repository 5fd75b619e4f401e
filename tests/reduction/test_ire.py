"""IRE and the tests given a dimension, against their definitions. dr's are in tests/rbridge."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize

import condcov_report as ccr
from condcov_report.reduction.directions import subspace_distance


def sample(n=400, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X[:, -1] = rng.standard_exponential(n)
    return X, X[:, 0] / (0.5 + (X[:, 1] + 1.5) ** 2) + 0.3 * rng.standard_normal(n)


def least_discrepancy(X, labels, d, without=()):
    """Cook and Ni's statistic in the predictors' own units, by a general optimiser."""
    n, p = X.shape
    x = X - X.mean(axis=0)
    indicators = np.eye(labels.max() + 1)[labels][:, 1:]
    indicators -= indicators.mean(axis=0)
    slopes = np.linalg.lstsq(x, indicators)[0]
    influence = (x @ np.linalg.inv(x.T @ x))[:, :, None] * (indicators - x @ slopes)[:, None]
    root = np.linalg.cholesky(influence.reshape(n, -1).T @ influence.reshape(n, -1))
    free = np.delete(np.eye(p), without, axis=1)

    def residuals(values):
        basis, rows = np.split(values, [free.shape[1] * d])
        fitted = free @ basis.reshape(-1, d) @ rows.reshape(d, -1)
        return linalg.solve_triangular(root, (slopes - fitted).ravel(), lower=True)

    left, values, right = np.linalg.svd(free.T @ slopes)
    start = np.append(left[:, :d] * values[:d], right[:d])
    found = optimize.least_squares(residuals, start, xtol=1e-14, ftol=1e-14, gtol=1e-14)
    return 2 * found.cost, (free @ found.x[: free.shape[1] * d].reshape(-1, d)).T


@pytest.mark.parametrize("d", [1, 2])
def test_the_papers_estimator_minimises_the_discrepancy(d):
    X, y = sample()
    fit = ccr.IRE(n_slices=5, n_components=d, n_steps=0).fit(X, y)
    statistic, directions = least_discrepancy(X, fit.slice_labels_, d)
    assert fit.dimension_test_.statistic[d] == pytest.approx(statistic, rel=1e-8)
    assert subspace_distance(fit.components_, directions) < 1e-5
    assert abs(np.corrcoef(fit.scores(2).T)[0, 1]) < 1e-10


def test_ires_test_given_a_dimension_is_the_rise_in_the_minimum():
    X, y = sample()
    fit = ccr.IRE(n_slices=5, n_steps=0).fit(X, y)
    free = least_discrepancy(X, fit.slice_labels_, 2)[0]
    rises = [least_discrepancy(X, fit.slice_labels_, 2, [j])[0] - free for j in range(4)]
    assert np.allclose(fit.predictor_tests(2).statistic, rises, rtol=1e-6)


@pytest.mark.parametrize("d", [1, 2])
def test_sirs_test_given_a_dimension_is_the_fall_in_its_eigenvalues(d):
    X, y = sample()
    X = pd.DataFrame(X, columns=list("abcd")).assign(kind=np.array(list("pqr"))[np.arange(400) % 3])
    fit = ccr.SIR(n_slices=6).fit(X, y)
    rest = [ccr.SIR(n_slices=6).fit(X.drop(columns=term), y).eigenvalues_[:d].sum() for term in X]
    falls = 400 * (fit.eigenvalues_[:d].sum() - np.array(rest))
    assert np.allclose(fit.predictor_tests(d).statistic, falls, rtol=1e-8)


def test_ire_finds_the_directions_and_the_terms():
    fit = ccr.IRE().fit(*sample(1000))
    assert fit.n_components_ == 2
    assert subspace_distance(fit.components_, np.eye(2, 4)) < 0.2
    assert sorted(fit.eliminate().kept) == ["x0", "x1"]
    assert np.isnan(fit.std_error_).all()


def test_ire_with_weights_equals_repeated_rows():
    X, y = sample()
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    weighted = ccr.IRE(n_components=1).fit(X, y, weights)
    repeated = ccr.IRE(n_components=1).fit(X.repeat(weights, axis=0), y.repeat(weights))
    for ours, theirs in [
        *(
            (weighted.tables()[name], repeated.tables()[name])
            for name in ("loadings", "elimination")
        ),
        (weighted.predictor_tests(2), repeated.predictor_tests(2)),
    ]:
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6)


def test_ires_intervals_and_tests_hold_their_level():
    covered, rejected, truth = [], [], np.array([0.8, 0.6, 0, 0])
    for seed in range(60):
        X, _ = sample(600, seed=seed)
        y = X @ truth + 0.7 * np.random.default_rng([1, seed]).standard_normal(600)
        fit = ccr.IRE(n_components=1, n_slices=4).fit(X, y)
        tidy = fit.tidy()
        covered += [*((tidy.conf_low < truth) & (truth < tidy.conf_high))]
        rejected += [*(fit.predictor_tests(1).p_value[2:] < 0.05)]
    assert 0.9 < np.mean(covered) < 0.99
    assert np.mean(rejected) < 0.11


@pytest.mark.parametrize("model", [ccr.SIR(), ccr.IRE()], ids=repr)
def test_a_term_that_the_directions_cannot_do_without_has_no_test(model):
    X, y = sample(p=3)
    table = pd.DataFrame({"a": X[:, 0], "kind": pd.cut(X[:, 1], [-9, -1, 1, 9])})
    assert model.fit(table, y).predictor_tests(2).p_value.isna().tolist() == [False, True]
    assert model.predictor_tests(3).p_value.isna().all()


def test_refusals():
    X, y = sample()
    grouped = ccr.SIR(groups=4).fit(np.column_stack([X, np.arange(400) % 2]), y)
    rare = np.column_stack([X, np.eye(400)[:, np.argsort(y)[:2]]])
    for call, message in [
        (lambda: ccr.SAVE().fit(X, y).predictor_tests(1), "for SIR without groups"),
        (lambda: grouped.predictor_tests(1), "for SIR without groups"),
        (lambda: ccr.SIR().fit(X, y).predictor_tests(0), "n_components"),
        (lambda: ccr.SIR(n_slices=3).fit(X, y).predictor_tests(3), "at most 2"),
        (lambda: ccr.IRE(n_slices=13).fit(X[:40], y[:40]), "more than 48 rows"),
        (lambda: ccr.IRE().fit(rare, y), "cannot invert"),
        (lambda: ccr.IRE().fit(X, y).permutation_test(), "no permutation test"),
        (lambda: ccr.SIR(n_slices=10**10).fit(X, y), "400 slices"),
    ]:
        with pytest.raises(ccr.InputError, match=message):
            call()
    assert ccr.SIR(n_slices=10**10).fit(X, y.round()).n_slices_ == len(np.unique(y.round()))
