import numpy as np
import pytest
from sklearn.base import clone

import condcov_report as ccr
from condcov_report.reduction.classical.permutation import shuffled_statistics

MODELS = [ccr.SIR(n_slices=6), ccr.SAVE(n_slices=6), ccr.PHD(target="response")]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def sample(seed, n=300):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 4))
    return X, (X[:, 0] + 0.7) ** 2 + 0.3 * rng.standard_normal(n)


@each_model
def test_shared_moments_give_what_refitting_gives(model):
    X, y = sample(0)
    X, y = X[y.argsort()], np.sort(y)
    fit = clone(model).fit(X, y)
    scores, rows = (X - X.mean(axis=0)) @ fit.spectrum_.vectors, np.arange(len(y))
    shuffles = np.array([rows, np.random.default_rng(1).permutation(rows)])
    ours = shuffled_statistics(scores, fit._shuffled_statistic(rows), shuffles, 4)
    refits = [
        [
            clone(model)
            .fit(np.hstack([scores[:, :m], scores[shuffle, m:]]), y)
            .dimension_test_.statistic[m]
            for m in range(4)
        ]
        for shuffle in shuffles
    ]
    assert np.allclose(ours / ours[0, 0], refits / refits[0][0], rtol=1e-9)


@each_model
def test_finds_one_direction_and_keeps_its_level(model):
    p = np.array(
        [
            clone(model).fit(*sample(seed)).permutation_test(39, 2, seed).p_value
            for seed in range(150)
        ]
    )
    assert p.min() == 1 / 40
    assert np.mean(p[:, 0] <= 0.05) > 0.85
    assert 0.005 < np.mean(p[:, 1] <= 0.05) < 0.11


@each_model
def test_result_depends_on_the_seed_and_not_on_the_order_of_rows(model):
    X, y = sample(2)
    first, second = (
        clone(model).fit(X[at], y.round()[at]) for at in (slice(None), slice(None, None, -1))
    )
    assert first.permutation_test().p_value.equals(second.permutation_test().p_value)
    assert not first.permutation_test().equals(first.permutation_test(random_state=1))


def test_phd_on_residuals_keeps_its_level_for_skewed_predictors():
    rng = np.random.default_rng(3)
    fits = (
        ccr.PHD().fit(rng.standard_exponential((200, 6)), rng.normal(size=200)) for _ in range(200)
    )
    assert 0.02 < np.mean([fit.permutation_test(19, 1).p_value[0] <= 0.05 for fit in fits]) < 0.09
