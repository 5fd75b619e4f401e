"""What needs dr itself: its slices, its permutation test, and the places where we depart from it.

A failure among the last means that dr has changed, and docs/coming-from-r.md should follow.
"""

import numpy as np
import pytest
from rpy2 import robjects
from rpy2.robjects import numpy2ri

import condcov_report as ccr
from condcov_report.reduction.moments.slicing import slice_response

pytestmark = pytest.mark.dr


def r(code, **arrays):
    robjects.r("suppressMessages(library(dr))")
    with (robjects.default_converter + numpy2ri.converter).context():
        for name, array in arrays.items():
            robjects.globalenv[name] = np.asarray(array, dtype=float)
        return np.asarray(robjects.r(code))


def sample(seed, n=200, p=4):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, X[:, 0] + 0.3 * X[:, 1] ** 2 + rng.standard_normal(n)


@pytest.mark.parametrize("count", [2, 3, 8, 13])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_every_row_is_in_drs_slice(count, decimals):
    for n in [*range(14, 45), 203, 1000]:
        y = (3 * sample(n, n)[1]).round(decimals)
        theirs = r("dr.slices(y, count)$slice.indicator", y=y, count=[count])
        assert np.array_equal(slice_response(y, count).labels() + 1, theirs)


@pytest.mark.parametrize(
    ("model", "method"), [(ccr.SIR(), "sir"), (ccr.SAVE(), "save"), (ccr.PHD(), "phdres")]
)
def test_permutation_p_values_agree_within_their_own_error(model, method):
    X, y = sample(1)
    code = f"""set.seed(1); fit <- dr(y ~ X, method = "{method}")
    as.matrix(dr.permutation.test(fit, npermute = 400, numdir = 2)$summary)"""
    theirs, ours = r(code, X=X, y=y), model.fit(X, y).permutation_test(4999, 3)
    if method == "save":  # dr permutes a sum of eigenvalues: twice our statistic, at dimension 0.
        theirs, ours = theirs[:1] * [0.5, 1], ours[:1]
    assert np.allclose(ours.statistic, theirs[:, 0], rtol=1e-9)
    error = np.sqrt(ours.p_value * (1 - ours.p_value) / 400)
    assert (np.abs(ours.p_value - theirs[:, 1]) < 4 * error + 0.005).all()


def test_elimination_keeps_what_dr_step_keeps():
    X, y = sample(2, p=6)
    y = y + X[:, 3] - X[:, 4]
    code = """d <- data.frame(X, y)
    fit <- dr(y ~ X1 + X2 + X3 + X4 + X5 + X6, d, nslices = 4)
    capture.output(fit <- dr.step(fit, stop = 0.01))
    as.numeric(sub("X", "", colnames(fit$x)))"""
    kept = ccr.SIR(n_slices=4).fit(X, y).eliminate(0.01).kept
    assert sorted(kept) == [f"x{j - 1:.0f}" for j in r(code, X=X, y=y)] == ["x0", "x3", "x4"]


def test_drs_predictor_test_rejects_too_often_with_its_default_slices():
    code = "dr.coordinate.test(dr(y ~ X1 + X2 + X3 + X4, data.frame(X, y)), ~ . - X4)[1, 2]"
    samples = [sample(seed, 400) for seed in range(300)]
    assert np.mean([r(code, X=X, y=y)[0] < 0.05 for X, y in samples]) > 0.15
    assert (
        np.mean([ccr.SIR().fit(X, y).predictor_tests().p_value[3] < 0.05 for X, y in samples])
        < 0.08
    )


def test_drs_partial_sir_is_ours_times_the_number_of_equal_groups():
    X, y = sample(3, 240)
    g = np.arange(240) % 3
    code = "dr(y ~ X, data.frame(g = factor(g)), group = ~g, nslices = 4, pool = TRUE)$evalues"
    ours = ccr.SIR(groups=4, n_slices=4).fit(np.column_stack([X, g]), y).eigenvalues_
    assert np.allclose(r(code, X=X, y=y, g=g), 3 * ours, rtol=1e-9)


def test_drs_weighted_sir_changes_with_a_shift():
    X, y = sample(4)
    w = np.arange(200) % 3 + 1.0
    code = "dr(y ~ X, weights = w)$evalues"
    assert not np.allclose(r(code, X=X, y=y, w=w), r(code, X=X + 10, y=y, w=w), rtol=1e-3)
    assert np.allclose(*(ccr.SIR().fit(A, y, w).eigenvalues_ for A in (X, X + 10)), rtol=1e-10)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_sirs_tests_given_a_dimension_are_drs(d):
    X, y = sample(5, p=6)
    code = """fit <- dr(y ~ X1 + X2 + X3 + X4 + X5 + X6, data.frame(X, y))
    test <- function(j) dr.coordinate.test(fit, reformulate(paste0("X", (1:6)[-j])), d = d)
    as.matrix(do.call(rbind, lapply(1:6, test)))"""
    ours = ccr.SIR().fit(X, y).predictor_tests(d)
    assert np.allclose(ours[["statistic", "p_value"]], r(code, X=X, y=y, d=[d]), 1e-8, 1e-10)


def test_drs_ire_stops_just_short_of_our_minimum_given_two_directions():
    X, y = sample(6, 600)
    y = y + X[:, 1] * np.exp(X[:, 0])
    code = """fit <- dr(y ~ X1 + X2 + X3 + X4, data.frame(X, y), method = "ire", numdir = 2,
                        eps = 1e-15, itmax = 5000)
    test <- function(j) dr.coordinate.test(fit, reformulate(paste0("X", (1:4)[-j])), d = 2)$Test
    sapply(1:4, test)"""
    gap = r(code, X=X, y=y) - ccr.IRE().fit(X, y).predictor_tests(2).statistic
    assert gap.between(-1e-6, 0.3).all(), gap


def test_a_users_own_ire_agrees_in_any_units():
    X, y = sample(7, 500, 6)
    for A in (X, X * [1, 1e-9, 1e9, 1, 1, 1] + [0, 0, 0, 1e4, 0, 0]):
        check = ccr.compare_with_r(ccr.IRE(), A, y)
        assert (check.passed, check.ok) == (4, True), check
