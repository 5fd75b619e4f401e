"""The estimators against the recorded output of the real np and dr. No R runs here."""

import numpy as np
import pytest

import condcov_report as ccr
from condcov_report.rbridge.compare import comparisons_of
from condcov_report.rbridge.comparison import run_comparisons
from condcov_report.rbridge.suite import run_suite
from validation import recorded

pytestmark = pytest.mark.filterwarnings("ignore:At the bandwidth")


@pytest.fixture(scope="module")
def source():
    return recorded.RecordedR()


def test_every_recorded_comparison_agrees(source):
    check = run_suite(recorded.seeded(), source)
    assert check.ok, check
    assert set(check.table.verdict) == {"agrees", "different estimators"}
    assert check.passed > 450
    searched = check.table.model.str.startswith("IRE")
    assert check.table.tolerance[~searched].max() == 1e-8
    assert searched.sum() == 28
    assert check.table.version.str.endswith("(recorded)").all()
    functions = {name.partition("::")[2] for name in check.table.r_function}
    assert functions >= {"npksum", "npreg", "npregbw", "npscoef", "npplreg", "dr", "dr.test"}
    assert functions >= {"glm", "vcovHC", "vcovCL", "svyglm"}


@pytest.mark.parametrize(
    ("model", "attribute", "quantity"),
    [
        (ccr.KernelSIR, "covariance_", "Efficient estimate"),
        (ccr.KernelSIR, "components_", "Directions"),
        (ccr.SAVE, "eigenvalues_", "Eigenvalues"),
        (ccr.SIR, "slice_sizes_", "Slices"),
    ],
)
@pytest.mark.parametrize("factor", [1 + 1e-6, np.nan])
def test_perturbed_estimate_fails(source, model, attribute, quantity, factor):
    fit = model().fit_formula("y ~ x1 + x2 + x3 + x4", recorded.seeded())
    comparisons = [("fit", one) for one in comparisons_of(fit)]
    assert run_comparisons(comparisons, source).ok
    getattr(fit, attribute).flat[0] *= factor
    check = run_comparisons(comparisons, source)
    assert check.table.set_index("quantity").verdict[quantity] == "differs"
    assert not check.ok


def test_other_data_get_no_recorded_answer(source):
    fit = ccr.SIR().fit_formula(
        "y ~ x1 + x2 + x3 + x4", recorded.seeded().assign(x1=lambda d: d.x1 * 1.001)
    )
    with pytest.raises(LookupError, match="No recording"):
        run_comparisons([("fit", one) for one in comparisons_of(fit)], source)
