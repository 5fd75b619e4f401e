import joblib
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster

import condcov_report as ccr
from condcov_report.diagnostics.simulation import designs, risks
from condcov_report.diagnostics.simulation.study import standard_studies
from condcov_report.diagnostics.slopes import Slope, slope_of_means


def small(**options):
    return ccr.simulate_rates(ccr.KernelSIR(), "S2", (100, 200), n_replications=8, **options)


def test_a_smooth_design_has_the_parametric_rate():
    model, sizes = ccr.ConditionalCovariance(), (250, 1000, 4000)
    study = ccr.simulate_rates(model, designs.family(3), sizes, n_replications=100)
    assert study.slopes["slope"].item() == pytest.approx(-1, abs=0.1)
    assert study.slopes["theory"].item() == pytest.approx(-1)
    assert study.errors["efficiency"].iloc[-1] == pytest.approx(1, abs=0.2)


def test_a_rough_design_is_slower_but_within_its_bound():
    model, sizes = ccr.ConditionalCovariance(), (250, 1000, 4000)
    study = ccr.simulate_rates(model, designs.family(0.25), sizes, n_replications=40)
    assert -0.8 < study.slopes["slope"].item() < study.slopes["theory"].item()
    assert study.errors["squared_bias"].iloc[-1] > study.errors["variance"].iloc[-1]


def test_a_wrong_truth_shows_as_bias_and_a_flat_slope():
    mine = designs.Design("mine", designs.S1.draw, true_covariance=designs.S1.covariance + 0.1)
    study = ccr.simulate_rates(ccr.ConditionalCovariance(), mine, (400, 1600), n_replications=40)
    np.testing.assert_allclose(study.errors["squared_bias"], 0.01, rtol=0.1)
    expected = designs.S1.efficiency_bound / 100 / np.array([400, 1600])
    np.testing.assert_allclose(study.errors["variance"], expected, rtol=0.3)
    assert study.slopes["comparison"].item() == "shallower"


def test_error_products_equal_those_of_full_matrices():
    design = designs.family(p=12)
    model = ccr.ConditionalCovariance(regularization="band", band=2)
    estimates = [model.fit(*design.sample(50, seed)).covariance_ for seed in range(3)]
    errors = np.array([(matrix.toarray() - design.covariance).ravel() for matrix in estimates])
    products = risks.error_products(estimates, risks.targets(model, design)["matrix"])
    np.testing.assert_allclose(products, errors @ errors.T / 12)


def test_the_slopes_interval_has_its_level():
    rng, sizes = np.random.default_rng(0), np.array([100, 400, 1600])
    lines = [
        slope_of_means(sizes, (1 + 0.05 * rng.standard_normal(3)) / sizes, 0.05 / sizes, 1000)
        for _ in range(1000)
    ]
    assert np.mean([s.conf_low < -1 < s.conf_high for s in lines]) == pytest.approx(0.95, abs=0.02)
    assert Slope(-0.2, -1.0, 0.6, 0).against(-1) == "unclear"


def test_standard_studies():
    theorem_2, varying = standard_studies(
        ["v1"], decay=0.5, sample_sizes=[100, 400], n_replications=20
    )
    assert theorem_2.errors["p"].tolist() == [100, 400]
    assert theorem_2.slopes["theory"].item() == pytest.approx(-2 / 3)
    assert theorem_2.slopes["slope"].item() < -2 / 3
    assert varying.slopes["quantity"].tolist() == ["curves", "constants"]
    assert varying.selection["right"].iloc[-1] >= 0.9
    assert varying.errors["mse"].iloc[1] < 0.1


def test_two_workers_and_a_dask_cluster_give_the_same_numbers():
    alone = small().tables()
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        on_dask = small().tables()
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0
    for tables in (on_dask, small(n_jobs=2).tables()):
        assert all(tables[name].equals(alone[name]) for name in alone)
    assert not small(random_state=1).errors.equals(alone["errors"])


@pytest.mark.parametrize(
    ("model", "design", "sizes", "message"),
    [
        (ccr.KernelSIR(), "V1", (100, 200), "does not suit"),
        (ccr.KernelSIR, "S1", (100, 200), "Pass an estimator"),
        (ccr.TimeSeriesSIR(), designs.autoregression(), (100, 200), "lags as a number"),
        (ccr.KernelSIR(), 3, (100, 200), "design must be"),
        (ccr.KernelSIR(), "S1", (100, 100), "two different"),
        (ccr.KernelSIR(), "S1", (100, 2.5), "whole number"),
        (ccr.KernelSIR(), designs.Design("bare", designs.S1.draw), (50, 99), "knows nothing"),
        (
            ccr.SIR(),
            designs.Design("d", designs.S1.draw, directions=[1, 0]),
            (50, 99),
            "10 entries",
        ),
    ],
)
def test_mistakes_are_named(model, design, sizes, message):
    with pytest.raises(ccr.InputError, match=message):
        ccr.simulate_rates(model, design, sizes)


def test_forward_regression_s_directions_converge():
    study = ccr.simulate_rates(ccr.DirectionRegressor(), "S1", [150, 1200], n_replications=6)
    assert study.slopes["quantity"].item() == "directions"
    assert study.slopes["slope"].item() == pytest.approx(-1, abs=0.4)
