import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.reporting.sections import sections_of
from condcov_report.reporting.wording import plain


def fit(link, model=ccr.KernelSIR):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((400, 4)), columns=["a", "b", "c", "d"])
    return model().fit(X, link(X, 0.5 * rng.standard_normal(400)))


def said(model):
    return {s.title: " ".join(plain(f.text) for f in s.findings) for s in sections_of(model)}


@pytest.mark.parametrize("model", [ccr.KernelSIR, ccr.SIR, ccr.PHD])
def test_selection_names_the_kept_terms(model):
    sections = said(fit(lambda X, e: 2 * X.a + X.c + e, model))
    assert "keeps a and c" in sections["Variable selection"]
    assert "What SIR cannot see" not in sections


@pytest.mark.parametrize(
    "link", [lambda X, e: X.b**2 + e, lambda X, e: np.where(X.b**2 + e > 1, "out", "in")]
)
def test_default_report_says_and_shows_a_symmetric_relation(link, tmp_path):
    model = fit(link)
    assert "that SIR cannot see, led by b " in said(model)["What SIR cannot see"]
    ccr.Report(model).write(tmp_path / "report.html")
    assert "which follow a curve" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_noise_claims_nothing():
    sections = said(fit(lambda X, e: e))
    assert sections["Variable selection"] == ""
    assert "What SIR cannot see" not in sections
