import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import condcov_report as ccr


@pytest.fixture(scope="module")
def wide():
    return ccr.designs.family(p=400).sample(120, 0)


@pytest.mark.parametrize("method", ["efficient", "plugin"])
@pytest.mark.parametrize(("kind", "band"), [("band", 0), ("band", 7), ("band", 999), ("taper", 8)])
def test_a_band_is_the_full_estimate_within_it(wide, method, kind, band):
    options = {"method": method, "bandwidth": 0.2}
    full = ccr.ConditionalCovariance(**options).fit(*wide)
    model = ccr.ConditionalCovariance(regularization=kind, band=band, **options).fit(*wide)
    offsets = np.abs(np.subtract.outer(np.arange(400), np.arange(400)))
    weights = offsets <= band if kind == "band" else np.interp(offsets, [4, 8], [1, 0])
    assert sparse.issparse(model.covariance_)
    assert model.covariance_.nnz == np.count_nonzero(weights)
    np.testing.assert_allclose(model.covariance_.toarray(), full.covariance_ * weights, atol=1e-12)
    np.testing.assert_allclose(model.std_error_.toarray(), full.std_error_ * weights, atol=1e-12)
    assert len(model.tidy()) == np.count_nonzero(np.triu(weights))


def test_the_theory_band(wide):
    model = ccr.ConditionalCovariance(regularization="band", band="theory", decay=0.5).fit(*wide)
    assert model.band_ == int(120 ** (1 / 3))


@pytest.mark.parametrize("kind", ["band", "taper"])
@pytest.mark.parametrize("reach", [3, 60])
def test_cross_validation_finds_the_band(kind, reach):
    rng = np.random.default_rng(1)
    y, X = rng.random(400), rng.standard_normal((400, 200))
    X[:, : reach + 1] += 2 * np.cos(np.pi * y)[:, None]
    band = ccr.ConditionalCovariance(regularization=kind).fit(X, y).band_
    assert reach <= band <= 2 * reach + 6


def test_the_cross_validated_band_ignores_row_order(wide):
    X, y = wide[0], np.round(wide[1] * 15)
    order = np.random.default_rng(0).permutation(len(y))
    model = ccr.ConditionalCovariance(regularization="band")
    first = model.fit(X, y).covariance_
    assert abs(model.fit(X[order], y[order]).covariance_ - first).max() < 1e-12


def test_thresholding_keeps_the_entries_that_stand_out():
    X, y = ccr.designs.S1.sample(2000, 0)
    kept = ccr.ConditionalCovariance(regularization="threshold").fit(X, y).covariance_ != 0
    np.testing.assert_array_equal(kept, (ccr.designs.S1.covariance > 0.1) | np.eye(10, dtype=bool))


def test_the_projection_removes_negative_eigenvalues_and_little_else():
    X, y = ccr.designs.S1.sample(300, 0)
    raw = ccr.ConditionalCovariance().fit(X, y).covariance_
    projected = ccr.ConditionalCovariance(positive_semidefinite=True).fit(X, y).covariance_
    negative = np.linalg.eigvalsh(raw).clip(max=0)
    assert negative.min() < -1e-3
    assert np.linalg.eigvalsh(projected).min() > -1e-14
    assert np.linalg.norm(projected - raw) < 1.1 * np.linalg.norm(negative)


def test_a_band_needs_no_full_matrix_and_a_full_one_is_refused_at_once():
    X, y = ccr.designs.family(p=12_000).sample(60, 0)
    tracemalloc.start()
    model = ccr.ConditionalCovariance(regularization="band", band=5).fit(X, y)
    with pytest.raises(ccr.InputError, match="limited to 5000"):
        ccr.ConditionalCovariance().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.covariance_.shape == (12_000, 12_000)
    assert peak < 12_000**2 * 8 / 10


def test_a_left_out_column_keeps_its_place_in_a_band(wide):
    X = wide[0][:, :12].copy()
    X[:, 2] = 1.0
    with pytest.warns(ccr.DataWarning, match="'x2'"):
        model = ccr.ConditionalCovariance(regularization="band", band=2).fit(X, wide[1])
    assert model.covariance_.shape == (12, 12)
    assert not model.covariance_.toarray()[2].any()
    assert model.covariance_[3, 3] == model.tidy().set_index("term").estimate["x3, x3"]


def test_directions_from_a_regularised_estimate():
    X, y = ccr.designs.S1.sample(1000, 0)
    model = ccr.KernelSIR(regularization="band", band=3).fit(X, y)
    assert model.n_components_ == 1
    assert ccr.designs.S1.direction_error(model.components_) < 0.1


def test_a_wide_tables_bandwidth_is_chosen_in_slabs_with_the_same_losses(monkeypatch):
    X, y = ccr.designs.family(np.inf, 0.5, p=700).sample(300, 0)
    model = ccr.ConditionalCovariance(regularization="band", band=2)
    in_slabs = model.fit(X, y).bandwidth_path_
    monkeypatch.setattr("condcov_report.smoothing.smoother._SLAB", 700)
    whole = model.fit(X, y).bandwidth_path_
    assert in_slabs.to_numpy(float) == pytest.approx(whole.to_numpy(float), rel=1e-10)
