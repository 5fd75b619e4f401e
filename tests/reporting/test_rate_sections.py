"""The sections and figures of the diagnostics, the rate studies and the lags."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import condcov_report as ccr
from condcov_report.reporting.sections import sections_of
from condcov_report.reporting.wording import fixed, plain


def findings(result):
    section = next(sections_of(result))
    return [(finding.question, plain(finding.text)) for finding in section.findings]


def page(tmp_path, *results):
    ccr.Report(*results).write(tmp_path / "report.html")
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def test_diagnostics_reach_page_one_only_as_what_they_are(tmp_path):
    X, y = ccr.designs.S1.sample(600)
    sound = ccr.convergence_diagnostics(ccr.KernelSIR(), X, y)
    assert not findings(sound)
    X[41, 0] = 60
    model = ccr.ConditionalCovariance(regularization="band", band=3)
    faulty = ccr.convergence_diagnostics(model, X, y)
    assert findings(faulty)[0][0] == "beware"
    tiny = ccr.convergence_diagnostics(ccr.SIR(), X[:20, :2], y[:20])
    text = page(tmp_path, sound, faulty, tiny)
    assert "data row 42" in text and "too few rows to measure" in text
    assert "nothing of bias" in text and fixed(sound.slopes["slope"].item(), 2) in text


def test_a_rate_study(tmp_path):
    study = ccr.simulate_rates(ccr.KernelSIR(), "S1", (100, 400), n_replications=10)
    assert fixed(study.slopes["slope"][0], 2) in findings(study)[0][1]
    assert "Squared bias" in page(tmp_path, study)
    ax = ccr.plot(study, ax=Figure().add_subplot())
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    np.testing.assert_allclose(ax.lines[0].get_ydata().astype(float), study.errors["mse"][:2])


def test_the_lags(tmp_path):
    model = ccr.TimeSeriesSIR().fit(*ccr.designs.autoregression().sample(1000))
    text = findings(model)[0][1]
    assert "chose two lags" in text and "y (lags 1, 2)" in text
    assert "Importance by series and lag" in page(tmp_path, model)
    image = ccr.plot(model, "importance", ax=Figure().add_subplot()).images[0].get_array()
    np.testing.assert_allclose(image.filled(np.nan), 100 * model.lag_importance_.T)


def test_lags_of_pure_noise():
    model = ccr.TimeSeriesSIR().fit(*ccr.designs.independent(p=2).sample(300))
    assert findings(model) == [("matters", "No lag clearly improves the forecast of y.")]
    with pytest.raises(ccr.InputError, match="nothing to show"):
        ccr.plot(model, "importance")
