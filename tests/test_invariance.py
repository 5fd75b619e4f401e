"""What must not change a fit, for every estimator."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import condcov_report as ccr
from tests.estimators import MAKERS, assert_same, fit, sample

each = pytest.mark.parametrize("name", MAKERS)
quick = settings(
    derandomize=True, max_examples=6, deadline=None, database=None, phases=["generate"]
)
seeds = st.integers(0, 2**16)


@each
@quick
@given(seed=seeds, digits=st.sampled_from([0, 1, 12]))
def test_row_order(name, seed, digits):
    X, y = sample(seed=seed)
    y = y.round(digits)
    if name == "Varying":
        X["u"] //= 7
    order = np.random.default_rng(seed).permutation(len(y))
    assert_same(fit(name, X, y), fit(name, X.iloc[order], y.iloc[order]))


@each
@quick
@given(seed=seeds, columns=st.permutations(list("abcdu")))
def test_column_order(name, seed, columns):
    X, y = sample(seed=seed)
    assert_same(fit(name, X, y), fit(name, X[list(columns)], y), 1e-5)


@each
@quick
@given(
    seed=seeds,
    shifts=st.lists(st.sampled_from([0, -3, 1e8]), min_size=6, max_size=6),
    scales=st.lists(st.sampled_from([1, 1e-9, 1e9]), min_size=6, max_size=6),
)
def test_units_and_offsets(name, seed, shifts, scales):
    X, y = sample(seed=seed)
    moved = fit(name, (X + shifts[:5]) * scales[:5], (y + shifts[5]) * scales[5])
    assert_same(fit(name, X, y), moved, 1e-5)


@pytest.mark.parametrize("name", ["KernelSIR", "SIR", "SAVE", "PHD"])
@quick
@given(seed=seeds)
def test_linear_maps_of_the_predictors(name, seed):
    X, y = sample(seed=seed)
    mixed = X @ np.random.default_rng(seed).standard_normal((5, 5))
    first, second = fit(name, X, y), fit(name, mixed, y)
    np.testing.assert_allclose(first.eigenvalues_, second.eigenvalues_, atol=1e-6)
    assert abs(np.corrcoef(first.scores()[:, 0], second.scores()[:, 0])[0, 1]) > 1 - 1e-9


@pytest.mark.parametrize("name", ["ConditionalCovariance", "KernelSIR", "SIR", "SAVE", "SparseSIR"])
@quick
@given(seed=seeds, link=st.sampled_from([np.exp, np.cbrt, lambda y: y + 1e3 * (y == y.max())]))
def test_increasing_maps_of_the_response(name, seed, link):
    X, y = sample(seed=seed)
    assert_same(fit(name, X, y), fit(name, X, link(y)))


@pytest.mark.parametrize("name", ["ConditionalCovariance", "KernelSIR"])
@quick
@given(seed=seeds, n=st.sampled_from([240, 1501]), digits=st.sampled_from([0, 12]))
def test_the_sign_of_the_response(name, seed, n, digits):
    X, y = sample(n, seed)
    first, second = fit(name, X, y.round(digits)), fit(name, X, -y.round(digits))
    assert_same(first, second)
    pd.testing.assert_frame_equal(first.bandwidth_path_, second.bandwidth_path_, rtol=1e-10)


@pytest.mark.parametrize("name", [name for name in MAKERS if MAKERS[name]().takes_weights])
@quick
@given(seed=seeds)
def test_weights_are_repeated_rows(name, seed):
    X, y = sample(seed=seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(y))
    rows = np.arange(len(y)).repeat(weights)
    weighted = MAKERS[name]().fit(X, y, sample_weight=weights)
    assert_same(weighted, fit(name, X.iloc[rows], y.iloc[rows]))
    assert_same(weighted, MAKERS[name]().fit_formula("y ~ .", X.assign(y=y, w=weights), "w"))


@pytest.mark.parametrize("name", [name for name in MAKERS if not MAKERS[name]().takes_weights])
def test_weights_are_never_ignored(name):
    X, y = sample()
    with pytest.raises(ccr.InputError, match="no weights"):
        MAKERS[name]().fit_formula("y ~ a + b", X.assign(y=y, w=2), weights="w")


@each
def test_formula_and_table_agree(name):
    X, y = sample()
    assert_same(fit(name, X, y), MAKERS[name]().fit_formula("y ~ .", X.assign(y=y)), 1e-12)


@pytest.mark.parametrize("layout", [np.asfortranarray, np.float32, np.ndarray.tolist])
def test_array_layouts(layout):
    X, y = (np.float32(part).astype(float, order="C") for part in sample())
    assert_same(fit("KernelSIR", X, y), fit("KernelSIR", layout(X), layout(y)), 0)


@each
def test_pickling(name):
    X, y = sample()
    model = MAKERS[name]().fit_formula("y ~ poly(a, 2) + scale(b) + c", X.assign(y=y))
    copy = pickle.loads(pickle.dumps(model))
    for key, table in model.tables().items():
        pd.testing.assert_frame_equal(copy.tables()[key], table, check_exact=True)


def test_fits_from_several_threads_at_once():
    X, y = sample(3000)
    alone = {name: fit(name, X, y) for name in MAKERS}
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda name: (name, fit(name, X, y)), [*MAKERS] * 2))
    for name, model in together:
        assert_same(model, alone[name], 0)


def test_the_number_of_threads():
    program = (
        "from estimators import *; X, y = sample(60_000)\n"
        "for name in MAKERS: print(essence(fit(name, X, y))[1].to_numpy().tobytes().hex())"
    )

    here = str(Path(__file__).parent)

    def run(count):
        names = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
        environment = os.environ | dict.fromkeys(names, count) | {"PYTHONPATH": here}
        return subprocess.check_output([sys.executable, "-c", program], env=environment)

    assert run("1") == run("3")


@pytest.mark.filterwarnings("ignore")
@each
def test_scikit_learns_checks(name):
    # This check fits 30 predictors to 15 rows, which the estimators that invert Cov(X) refuse.
    refusals = {"check_sample_weight_equivalence_on_dense_data": "SparseSIR"}
    if name == "IRE":  # These have copies of four rows, too few for IRE's weight matrix.
        tiny = ["check_sample_weights_shape", "check_sample_weights_not_overwritten"]
        refusals |= dict.fromkeys(tiny, "cannot invert")
    results = check_estimator(type(MAKERS[name]())(), on_fail=None)
    for result in results:
        if result["status"] == "failed":
            assert result["check_name"] in refusals, result
            assert refusals[result["check_name"]] in str(result["exception"])
    assert sum(result["status"] == "passed" for result in results) > 35
