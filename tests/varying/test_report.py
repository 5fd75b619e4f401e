"""The report's section on a varying-coefficient fit, and its figures."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import condcov_report as ccr
from condcov_report import VaryingCoefficientRegressor as Regressor
from condcov_report.reporting import document
from condcov_report.reporting.sections.varying import build
from condcov_report.reporting.wording import plain

pytestmark = pytest.mark.filterwarnings("ignore::condcov_report.errors.DataWarning")


def sections_of(X, y, **options):
    return list(build(Regressor(**options).fit(X, y)))


def said(sections, question):
    found = (f for section in sections for f in section.findings if f.question == question)
    return " ".join(plain(finding.whole) for finding in found).replace("\xa0", " ")


def shown(sections, part="blocks"):
    blocks = (block for section in sections for block in getattr(section, part))
    return {plain(b.title): b for b in blocks if isinstance(b, document.Table | document.Figure)}


def test_the_sections_state_the_verdicts_and_show_the_evidence(v1):
    sections = sections_of(*v1, n_bootstrap=3)
    assert said(sections, "matters").startswith(
        "The effect of x1 on y varies with u. The effects of x2 and x3 are constant. "
        "There is no clear effect of x4, x5, x6 or x7. The effect of one more unit of x1 on y is "
    )
    assert "below the" in said(sections, "predicts")
    assert not said(sections, "beware")
    assert list(shown(sections)) == [
        "The effects along u",
        "Effects at chosen values of u",
        "Average effects",
        "Verdicts",
        "Beside the linear model",
        "Residuals",
    ]
    appendix = shown(sections, "appendix")
    assert (
        "conditional on the selected model" in appendix["Constants of the selected model"].caption
    )
    assert "Stability of the verdicts" in appendix
    idle = shown(sections)["Average effects"].frame.loc["x4"]
    assert idle["finding"] == "no clear effect"
    assert re.fullmatch(r"\S+ \(−\S+ to [\d.]+\)", idle["size"])


def test_a_binary_focus_comes_first_on_its_own_scale(v1):
    X, _ = v1
    rng = np.random.default_rng(0)
    arm = np.where(X["x2"] > 0, "pill", "control")
    y = np.where((arm == "pill") + 2 * X["x3"] ** 2 + rng.logistic(size=300) > 2, "well", "ill")
    X = X[["u", "x3"]].assign(arm=arm, clinic=np.arange(300) % 30)
    model = Regressor(focus="arm", cluster="clinic").fit(X, y)
    sections = list(build(model))
    answer = said(sections, "matters")
    assert answer.startswith("There is no clear sign that the effect of arm on the log odds that y")
    ratio = model.effects().set_index("term").at["arm[pill]", "ratio"]
    assert f"The average odds ratio for arm[pill] (against control) is {ratio:.2f} (95%" in answer
    assert "percentage points on the probability that y is well" in answer
    assert "held-out clusters, the log loss" in said(sections, "predicts")
    assert "clustered by clinic (30 clusters)" in plain(sections[0].paragraph)
    assert "Effects that bend" in shown(sections)
    ax = ccr.plot(model, ax=Figure().add_subplot())
    assert (ax.get_title("left"), ax.get_ylabel()) == ("arm[pill]", "Odds ratio")
    ticks = [float(label.get_text()) for label in ax.get_yticklabels()]
    assert_allclose(np.log(ticks), ax.get_yticks(), atol=1e-5)
    for kind in ("trend", "bends", "effects", "stability", "path", "residuals", "influence"):
        assert ccr.plot(model, kind, ax=Figure().add_subplot()).has_data()


def test_a_count_whose_variation_is_its_levels_gets_a_caution(v1):
    X = v1[0][["u"]].assign(x=v1[0]["x1"] > 0)
    y = np.random.default_rng(0).poisson(np.exp(1 + 3 * X["u"] + X["x"]))
    sections = sections_of(X, y)
    assert "varies as a difference in y, but not clearly as a ratio" in said(sections, "beware")
    assert "On the log scale" in shown(sections)


def test_an_influential_row_is_named(v1):
    X, y = v1
    y[41] = 1000 * np.abs(y).mean()
    assert "Row 42 of the data has a large influence" in said(sections_of(X, y), "beware")


def test_pure_noise():
    sections = sections_of(*ccr.designs.varying("noise").sample(200, 0))
    assert "no predictor has a clear effect" in said(sections, "matters")
    assert "The effects along u" not in shown(sections)


def test_screening_is_said():
    sections = sections_of(*ccr.designs.varying("V1", p=200).sample(400, 0))
    assert "screened first" in sections[1].blocks[0]
    assert 3 <= len(shown(sections)["Verdicts"].frame) < 30


def test_a_fixed_structure_claims_no_certainty(v1):
    sections = sections_of(*v1, structure=ccr.designs.V1.structure, bandwidth=0.2, degree=0)
    assert not said(sections, "sure")
    assert any("local constant" in block for block in sections[0].methods if isinstance(block, str))


def test_names_dates_and_warnings_reach_the_page(v1, tmp_path):
    X, y = v1
    odd = "<script>$a_{1$ {{ x }}"
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta((1000 * X["u"]).round(), unit="D")
    X = X.assign(u=dates).rename(columns={"x1": odd, "u": "$day^$"})
    with pytest.warns(Warning, match="converge"):
        model = Regressor(n_bootstrap=3, max_iter=1).fit(X, y)
    ccr.Report(model, diagnostics=False).write(tmp_path / "r.html", tmp_path / "r.json")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script>$a" not in page
    assert odd in html.unescape(page)
    assert re.search(r"=\s202\d-\d\d-\d\d", page)
    assert "did not converge" in page
    (result,) = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))["results"].values()
    assert result["tables"]["verdicts"]["verdict"] == list(model.structure_.values())


def test_a_curve_is_drawn_in_the_datas_units(v1):
    X, y = v1
    model = Regressor().fit(X.assign(u=100 * X["u"]), 50 * y)
    ax = ccr.plot(model, terms=["x1"], ax=Figure().add_subplot())
    at, drawn = ax.lines[0].get_data()
    assert_allclose(drawn, model.coefficients(at)["x1"])
    assert max(at) == pytest.approx(100 * X["u"].max())
    with pytest.raises(ccr.InputError, match="'x2' is not a varying term"):
        ccr.plot(model, terms=["x2"], ax=Figure().add_subplot())


def test_page_one_names_a_factors_level_only_if_it_stands_out():
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"g": rng.choice(list("abcdefghijkl"), 600), "u": rng.random(600)})
    noise = rng.normal(size=600)
    text = said(sections_of(X, noise, index="u"), "matters")
    assert "no predictor has a clear effect" in text
    assert "g[" not in text
    text = said(sections_of(X.assign(x=rng.normal(size=600)), noise, index="u"), "matters")
    assert "For example, the average effect of one more unit of x" in text
    text = said(sections_of(X, noise + 3 * (X["g"] == "e").to_numpy(), index="u"), "matters")
    assert "average effect of g[e] (against a) on y is" in text
    assert "the clearest of its factor's 11 contrasts" in text
