import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import rankdata

from condcov_report.smoothing.kernels import get_kernel
from condcov_report.smoothing.scales import scaled_ranks, sort_values
from condcov_report.smoothing.smoother import Smoother
from tests import oracles

RESPONSES = {
    "plain": lambda y: y,
    "ties": lambda y: np.round(y * 8) / 8,
    "gap": lambda y: np.where(y > 0.3, y + 50, y),
    "offset": lambda y: y + 1e6,
    "crowd": lambda y: np.where(y < 1.2, 0.0, y),
    "outlier": lambda y: np.where(y == y.max(), 1e9, y),
}


def smoother(y, h, kernel=("epanechnikov", 2), **options):
    order, ordered = sort_values(y)
    return Smoother(ordered, order, h, get_kernel(*kernel), **options)


@pytest.mark.parametrize("shape", RESPONSES)
@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize("h", [0.07, 0.5, 30.0])
def test_kernel_sums_equal_the_oracle(kernel, shape, h):
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((700, 3)), RESPONSES[shape](rng.standard_normal(700))
    K = oracles.kernel_matrix(y, h, kernel)[0]
    # Above every Σ K, the floor is the divisor, and the sums themselves come out.
    found = smoother(y, h, kernel, linear=False, floor=1e4).apply(X, np.zeros(3))
    assert oracles.relative_error(found.values * 1e4, K @ X) < 1e-11
    assert oracles.relative_error(found.weight, K.sum(axis=1)) < 1e-11


@pytest.mark.parametrize("shape", RESPONSES)
@pytest.mark.parametrize("name", ["uniform", "epanechnikov", "biweight"])
@pytest.mark.parametrize("linear", [False, True])
def test_local_fits_equal_the_oracle(name, shape, linear):
    rng = np.random.default_rng(2)
    X, y = rng.standard_normal((600, 3)), RESPONSES[shape](rng.uniform(-2, 2, 600))
    W = oracles.smoother_matrix(y, 0.3, (name, 2), linear)
    fitted = smoother(y, 0.3, (name, 2), linear=linear)
    assert oracles.relative_error(fitted.apply(X, np.zeros(3)).values, W @ X) < 1e-11
    residuals = fitted.apply(X, np.zeros(3), residual=True)
    assert oracles.relative_error(residuals.values, oracles.scaled_residuals(X, W)) < 1e-11
    assert oracles.relative_error(residuals.noise, (W**2).sum(axis=1)) < 1e-11


def test_blocks_and_tasks_join_exactly():
    rng = np.random.default_rng(3)
    X, y = rng.standard_normal((2500, 120)), rng.uniform(size=2500)
    fitted = smoother(y, 0.02)
    assert len(fitted._tasks(120)) > 1
    found = fitted.apply(X, X.mean(axis=0)).values
    wanted = oracles.smoother_matrix(y, 0.02) @ (X - X.mean(axis=0))
    assert oracles.relative_error(found, wanted) < 1e-11


@pytest.mark.parametrize("slots", [1, 8, 64])
def test_the_rings_size_changes_no_bit(slots, monkeypatch):
    rng = np.random.default_rng(5)
    X, y = rng.standard_normal((900, 5)), rng.standard_normal(900).round(2)
    wanted = smoother(y, 0.2).apply(X, X.mean(axis=0)).values
    monkeypatch.setattr(Smoother, "_ring_slots", lambda *_: slots)
    np.testing.assert_array_equal(smoother(y, 0.2).apply(X, X.mean(axis=0)).values, wanted)


def test_a_row_with_a_count_stands_for_its_copies():
    rng = np.random.default_rng(4)
    X, y, counts = rng.standard_normal((40, 2)), np.arange(40.0), rng.integers(1, 5, 40)
    pooled = smoother(y, 4.5, counts=counts.astype(float)).apply(X, np.zeros(2)).values
    repeated = smoother(y.repeat(counts), 4.5).apply(X.repeat(counts, axis=0), np.zeros(2)).values
    np.testing.assert_allclose(pooled.repeat(counts, axis=0), repeated, atol=1e-12)


@pytest.mark.parametrize("name", ["uniform", "epanechnikov", "biweight"])
@pytest.mark.parametrize("order", [2, 4, 6])
def test_a_kernel_has_its_order(name, order):
    kernel = get_kernel(name, order)
    moments = [quad(lambda u, k=k: u**k * kernel(np.array(u)), -1, 1)[0] for k in range(order + 1)]
    np.testing.assert_allclose(moments[:-1], np.eye(order)[0], atol=1e-12)
    assert abs(moments[-1]) > 1e-4


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.floats(-1e60, 1e60) | st.sampled_from([0.0, -0.0, 1.0, 1 + 2e-16]), min_size=1),
)
def test_sorting_and_ranks_agree_with_numpy_and_scipy(values):
    values = np.array(values)
    order, ordered = sort_values(values)
    np.testing.assert_array_equal(order, np.argsort(values, kind="stable"))
    np.testing.assert_array_equal(ordered, values[order])
    np.testing.assert_allclose(scaled_ranks(values), (rankdata(values) - 0.5) / len(values))


@pytest.mark.parametrize("offset", [0.0, 1e9])
def test_sorting_many_values_on_threads(offset):
    values = np.random.default_rng(6).standard_normal(300_000)
    values[::3] = values[::3].round(1)
    values[0] = -offset  # So far away that the others share their leading bits.
    np.testing.assert_array_equal(sort_values(values)[0], np.argsort(values, kind="stable"))
