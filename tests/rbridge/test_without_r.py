"""What the comparison says when it cannot run, and what it refuses."""

import sys

import numpy as np
import pytest

import condcov_report as ccr
from condcov_report.rbridge import session
from condcov_report.rbridge.compare import comparisons_of
from condcov_report.rbridge.comparison import run_comparisons
from condcov_report.reporting.sections import sections_of
from condcov_report.reporting.wording import plain
from validation import recorded

FORMULA = "y ~ x1 + x2 + x3 + x4"


@pytest.fixture
def no_rpy2(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    session._reference.cache_clear()


def findings(check):
    (section,) = sections_of(check)
    return [(finding.question, plain(finding.text)) for finding in section.findings]


def kernel_comparisons():
    model = ccr.KernelSIR().fit_formula(FORMULA, recorded.seeded())
    return model, [("fit", one) for one in comparisons_of(model)]


@pytest.mark.usefixtures("no_rpy2")
@pytest.mark.parametrize(
    "model", [ccr.KernelSIR(), ccr.SAVE(), ccr.VaryingCoefficientRegressor()], ids=repr
)
def test_without_rpy2_every_row_reads_not_run(model, tmp_path):
    data = recorded.seeded()
    check = ccr.compare_with_r(model, data[["u", "x1", "x3"]], data.z)
    assert set(check.table.verdict) == {"not run"}
    assert not check.ok
    assert "pip install rpy2" in str(check)
    assert [question for question, _ in findings(check)] == ["beware"]
    ccr.Report(check).write(tmp_path / "check.html")
    assert "not run" in (tmp_path / "check.html").read_text(encoding="utf-8")


def test_missing_dr_stops_only_its_own_rows():
    class WithoutDr(recorded.RecordedR):
        def version(self, package):
            if package == "dr":
                raise session.NotRunError("Install dr.")
            return super().version(package)

    check = run_comparisons(kernel_comparisons()[1], WithoutDr())
    assert (check.passed, check.not_run, check.ok) == (6, 1, False)
    assert ("beware", "One comparison with R did not run.") in findings(check)
    assert check.problems == ["Install dr."]


def test_leaving_dr_out_is_said_and_is_no_pass():
    check = run_comparisons(kernel_comparisons()[1], recorded.RecordedR(), ["dr"])
    assert (check.passed, check.count("left out"), check.ok) == (6, 1, True)
    assert "dr was left out" in str(check)
    assert "dr was left out" in findings(check)[1][1]


def test_a_difference_reaches_page_one():
    model, comparisons = kernel_comparisons()
    model.eigenvalues_[0] += 1e-5
    ((question, text),) = findings(run_comparisons(comparisons, recorded.RecordedR()))
    assert question == "beware"
    assert text.endswith("eigenvalues.")


@pytest.mark.usefixtures("no_rpy2")
def test_data_must_be_the_fits_own():
    data = recorded.seeded()
    X, y = data[["x1", "x2"]], data.y
    model = ccr.SIR().fit(X, y)
    assert ccr.compare_with_r(model, X, y).not_run
    for other in (X[:100], y[:100]), (X + 1, y), (X, y + 1):
        with pytest.raises(ccr.InputError, match="not the data"):
            ccr.compare_with_r(model, *other)
    with pytest.raises(ccr.InputError, match="not fitted"):
        ccr.compare_with_r(ccr.SIR())
    with pytest.raises(ccr.InputError, match="nothing like"):
        ccr.compare_with_r(ccr.SparseSIR(), X, y)


def test_forward_fit_is_measured_by_the_angle_between_scores():
    class Index:
        """An R whose single index is the first column."""

        def version(self, package):
            return "stand-in"

        def __call__(self, routine, arguments):
            return {"vectors": np.eye(arguments["x"].shape[1], 1)}

    data = recorded.seeded()
    model = ccr.DirectionRegressor(n_components=1).fit_formula(FORMULA, data)
    check = run_comparisons([("fit", one) for one in comparisons_of(model)], Index())
    correlation = np.corrcoef(model.scores()[:, 0], data.x1)[0, 1]
    assert check.table.difference[0] == pytest.approx(np.sqrt(1 - correlation**2))
    assert (check.table.verdict[0], check.ok) == ("different estimators", False)
    with pytest.raises(ccr.InputError, match="found no direction"):
        ccr.compare_with_r(ccr.DirectionRegressor(n_components=0), data[["x1", "x2"]], data.y)
