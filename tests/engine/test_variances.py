import numpy as np
import pytest
import statsmodels.api as sm

from condcov_report.engine.variances import (
    Clustered,
    Independent,
    LongRun,
    Survey,
    is_evenly_spaced,
    rao_scott_test,
    serial_correlation,
    wald_test,
)


def regression(n=120, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.unique(rng.integers(15, size=n), return_inverse=True)[1]
    X = np.column_stack([np.ones(n), rng.normal(size=n), rng.normal(size=15)[codes]])
    return X, X.sum(axis=1) + rng.normal(size=15)[codes] + rng.normal(size=n), codes


def least_squares(X, y, weights=None):
    """The design, residuals and bread, as a variance takes them."""
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    X, y = X * root[:, None], y * root
    bread = np.linalg.inv(X.T @ X)
    return X, y - X @ bread @ X.T @ y, bread


def autoregression(rng, shape, rho):
    values = rng.normal(size=shape)
    values[0] /= np.sqrt(1 - rho**2)
    for t in range(1, len(values)):
        values[t] += rho * values[t - 1]
    return values


def kinds(n, codes, **weights):
    return [
        Independent(n=n, **weights),
        Survey(n=n, **weights),
        Clustered(n=n, codes=codes, **weights),
        LongRun(n=n, times=codes.astype(float), **weights),
    ]


def test_sandwiches_equal_those_of_statsmodels():
    X, y, codes = regression()
    _, e, bread = least_squares(X, y)
    hc3 = sm.OLS(y, X).fit(cov_type="HC3").cov_params()
    np.testing.assert_allclose(Independent(n=120).covariance(X, e, bread), hc3)
    meat = Clustered(n=120, codes=codes).meat(X * e[:, None], n_params=3)
    cr1 = sm.OLS(y, X).fit(cov_type="cluster", cov_kwds={"groups": codes}).cov_params()
    np.testing.assert_allclose(bread @ meat @ bread, cr1)


@pytest.mark.parametrize(("n", "size"), [(40, None), (120, None), (120, 2), (120, 5)])
def test_cr2_and_its_degrees_of_freedom_follow_their_definition(n, size):
    X, y, codes = regression(n)
    codes = np.arange(n) // size if size else codes
    _, e, bread = least_squares(X, y)
    rest, terms = np.eye(n) - X @ bread @ X.T, []
    for g in range(codes.max() + 1):
        at = codes == g
        values, vectors = np.linalg.eigh(rest[np.ix_(at, at)])
        terms.append(rest[:, at] @ (vectors / np.sqrt(values)) @ vectors.T @ X[at] @ bread[2])
    terms, variance = np.array(terms), Clustered(n=n, codes=codes)
    assert variance.covariance(X, e, bread)[2, 2] == pytest.approx(np.sum((terms @ y) ** 2))
    gram = terms @ terms.T
    df = variance.contrast_df(X, bread, np.eye(3))[2]
    assert df == pytest.approx(gram.trace() ** 2 / np.sum(gram**2))


def test_repeats_count_as_repeated_rows_and_blocks_as_arrays():
    X, y, codes = regression()
    repeats = np.random.default_rng(1).integers(1, 4, size=120)
    rows = np.repeat(np.arange(120), repeats)
    short, long = least_squares(X, y, repeats), least_squares(X[rows], y[rows])
    pairs = zip(kinds(120, codes, repeats=repeats), kinds(len(rows), codes[rows]), strict=True)
    for weighted, repeated in pairs:
        found = weighted.covariance(short[0].__getitem__, *short[1:])
        np.testing.assert_allclose(found, repeated.covariance(*long))
        assert weighted.df == repeated.df


def test_folds_keep_units_whole_and_time_looks_ahead():
    _, _, codes = regression()
    for train, test in Clustered(n=120, codes=codes).folds(5):
        assert len(train) + len(test) == 120 and not set(codes[train]) & set(codes[test])
    for train, test in LongRun(n=120, times=codes * 1.0).folds(5):
        assert codes[train].max() < codes[test].min()


def test_folds_do_not_depend_on_the_order_of_the_rows():
    X, y, _ = regression()
    y, order = (y > 0) * 1.0, np.random.default_rng(0).permutation(120)
    first, second = (Independent(n=120, content=(X[at], y[at])) for at in (slice(None), order))
    for (_, a), (_, b) in zip(first.folds(5), second.folds(5), strict=True):
        assert set(a) == set(order[b])


def test_a_resample_draws_whole_units():
    _, _, codes = regression()
    for variance in kinds(120, codes)[2:]:
        rows, drawn = variance.resample(np.random.default_rng(0))
        assert drawn.n == len(rows) and drawn.n_units == 15
        times = np.bincount(rows, minlength=120)
        assert all(np.ptp(times[codes == g]) == 0 for g in range(15))


def test_whitening_inverts_the_working_correlation():
    X, y, codes = regression()
    found = Clustered(n=120, codes=codes).working_correlation(least_squares(X, y)[1])
    matrix = np.where(np.eye(120), 1, found.rho * (codes[:, None] == codes))
    times = np.random.default_rng(0).permutation(130)[:120] * 1.0
    noise = autoregression(np.random.default_rng(0), 130, 0.8)[times.astype(int)]
    serial = LongRun(n=120, times=times).working_correlation(noise, X)
    assert 0.2 < found.rho < 0.8 and 0.6 < serial.rho < 0.95
    for one, full in (found, matrix), (serial, serial.rho ** np.abs(times[:, None] - times)):
        root = one.whiten(np.eye(120))
        np.testing.assert_allclose(root @ full @ root.T, np.eye(120), atol=1e-9)
        white = one.whiten(X)
        np.testing.assert_allclose(one.whitened_gram(X.T @ X, X.__getitem__), white.T @ white)
        assert one.log_determinant == pytest.approx(np.linalg.slogdet(full)[1])


def test_a_slope_keeps_its_size_under_persistent_noise():
    rng, n, rejected = np.random.default_rng(0), 200, []
    variance = LongRun(n=n, times=np.arange(n) * 1.0)
    for x, y in autoregression(rng, (n, 2, 400), 0.8).T:
        X, e, bread = least_squares(np.column_stack([np.ones(n), x]), y)
        slope, covariance = bread[1:] @ X.T @ y, variance.covariance(X, e, bread)[1:, 1:]
        rejected.append(variance.test(slope, covariance).p_value < 0.05)
    assert 0.02 < np.mean(rejected) < 0.085


def test_joint_tests_keep_their_size_with_few_degrees_of_freedom():
    rng, found = np.random.default_rng(0), []
    for draws in rng.normal(size=(1000, 13, 6)) * [3, 2, 1, 1, 1, 1]:
        estimate, covariance = draws[0], draws[1:].T @ draws[1:] / 12
        tests = (
            wald_test(estimate, covariance, 12),
            rao_scott_test(estimate, covariance, np.eye(6), 12),
        )
        found.append([test.p_value < 0.05 for test in tests])
    np.testing.assert_allclose(np.mean(found, axis=0), 0.05, atol=0.022)


def test_a_series_is_recognised():
    rng = np.random.default_rng(0)
    order = rng.permutation(200)
    noise = autoregression(rng, 200, 0.5)[order]
    assert serial_correlation(noise, order).p_value < 1e-4 < serial_correlation(noise).p_value
    assert is_evenly_spaced(order / 12) and is_evenly_spaced(np.flatnonzero(np.arange(200) % 7 < 5))
    assert not is_evenly_spaced(order // 2) and not is_evenly_spaced(rng.random(200))


def test_a_fit_that_bends_along_time_does_not_understate_its_variance():
    rng, n = np.random.default_rng(0), 200
    waves = np.cos(np.pi * np.outer(np.arange(0.5, n) / n, np.arange(7)))
    X = np.hstack([waves * autoregression(rng, (n, 1), 0.8), waves])
    bread, variance = np.linalg.inv(X.T @ X), LongRun(n=n, times=np.arange(n) * 1.0)
    noise = 0.8 ** np.abs(np.subtract.outer(np.arange(n), np.arange(n))) / (1 - 0.8**2)
    exact = (bread @ X.T @ noise @ X @ bread).diagonal()
    draws = autoregression(rng, (n, 60), 0.8).T
    found = [variance.covariance(*least_squares(X, y)).diagonal() for y in draws]
    slopes, levels = np.split(np.mean(found, axis=0) / exact, 2)
    np.testing.assert_allclose(slopes, 1, atol=0.2)
    # The level's own waves are absorbed whole. Their variance rests on ρ, and errs high.
    assert (levels > 0.9).all() and (levels < 2).all()
