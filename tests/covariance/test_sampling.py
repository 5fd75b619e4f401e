"""Repeats, sampling weights and clusters in the kernel estimators."""

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.covariance.kernel_fit import dense
from condcov_report.smoothing.kernels import get_kernel
from condcov_report.smoothing.smoother import Smoother
from validation.studies import sampling


def table(n=150):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    frame["y"] = frame.a + frame.b**2 + 0.5 * rng.normal(size=n)
    extra = {"g": rng.integers(25, size=n), "w": rng.uniform(1, 5, n), "k": rng.integers(1, 4, n)}
    return frame.assign(**extra)


@pytest.mark.parametrize(
    ("n", "response", "options"),
    [
        (150, "y", {}),
        (400, "y", {}),
        (150, "I(y > 1)", {}),
        (150, "y", {"method": "plugin", "response_scale": "standard", "bandwidth": "theory"}),
        (150, "y", {"regularization": "band"}),
        (150, "y", {"cluster": "g"}),
        (150, "y", {"sampling_weights": "w"}),
        (150, "y", {"cluster": "g", "sampling_weights": "w", "regularization": "taper"}),
    ],
)
def test_whole_weights_equal_repeated_rows(n, response, options):
    frame, formula = table(n), f"{response} ~ a + b + c"
    weighted = ccr.KernelSIR(**options).fit_formula(formula, frame, weights="k")
    repeated = ccr.KernelSIR(**options).fit_formula(formula, frame.loc[frame.index.repeat(frame.k)])
    np.testing.assert_allclose(dense(weighted.covariance_), dense(repeated.covariance_), atol=1e-10)
    for method in "tidy", "entries", "explained", "inverse_regression":
        pd.testing.assert_frame_equal(getattr(weighted, method)(), getattr(repeated, method)())
    pd.testing.assert_frame_equal(weighted.dimension_test_, repeated.dimension_test_)
    pd.testing.assert_frame_equal(weighted.bandwidth_path_, repeated.bandwidth_path_)


def test_a_sampling_weight_is_left_out_whole():
    rng = np.random.default_rng(0)
    y, w, X = np.sort(rng.random(80)), rng.uniform(0.1, 4, 80), rng.normal(size=(80, 2))
    smoother = Smoother(y, np.arange(80), 0.2, get_kernel(), linear=False).weighted(None, w)
    matrix = get_kernel()((y - y[:, None]) / 0.2) * w * (1 - np.eye(80))
    matrix /= matrix.sum(axis=1, keepdims=True)
    found = smoother.apply(X, np.zeros(2))
    np.testing.assert_allclose(found.values, matrix @ X, atol=1e-10)
    np.testing.assert_allclose(found.noise, np.sum(matrix**2, axis=1))


def test_the_scale_of_sampling_weights_and_the_order_of_rows_have_no_say():
    frame, model = table(), ccr.KernelSIR(cluster="g", sampling_weights="w")
    first = model.fit_formula("y ~ a + b + c", frame).tidy()
    pd.testing.assert_frame_equal(model.fit_data(model.data_).tidy(), first)
    other = frame.assign(w=frame.w * 1000).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(model.fit_formula("y ~ a + b + c", other).tidy(), first)


def test_weights_that_sum_to_one_are_refused_as_repeats():
    with pytest.raises(ccr.InputError, match="use sampling_weights"):
        ccr.KernelSIR().fit_formula("y ~ a + b", table(), weights=np.full(150, 1 / 150))


def test_clusters_keep_the_estimate_and_its_tests_right():
    found = sampling.clusters(60, 30)
    assert found["The same, as if independent"] - found["Bias of an idle share"] == pytest.approx(
        0.024, abs=0.01
    )
    assert found["Too many directions"] <= 0.15 and found["Too many, as if independent"] > 0.5
    assert found["Loadings covered"] > 0.88


def test_sampling_weights_give_the_population_s_estimate():
    found = sampling.survey(1000, 30)
    assert abs(found["Bias of the share"]) < 0.02 < abs(found["The same, unweighted"])
    assert found["Entries covered"] > 0.88
