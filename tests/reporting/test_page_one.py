"""What stands on page one, in the body and in the appendix."""

import warnings

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.analysis.runner import build_report
from condcov_report.analysis.spec import Analysis
from condcov_report.plotting import fonts
from condcov_report.rbridge.comparison import AGREES, OTHER_ESTIMATOR, RCheck
from condcov_report.reporting import outline
from condcov_report.reporting.document import GRAVE, MINOR, Finding, Section
from condcov_report.reporting.formulas import typeset
from condcov_report.reporting.parts import Part
from condcov_report.reporting.sections import across, forward_findings, prediction
from condcov_report.reporting.summary import summarise
from condcov_report.reporting.wording import plain


def outline_of(*results, **options):
    report = ccr.Report(*results, diagnostics=False, **options)
    named = dict(zip(report.results(), results, strict=True))
    return outline.build(named, report.provenance(), None, None)


def page_one(built):
    return {a.question: [plain(entry.text) for entry in a.entries] for a in built.answers}


def test_the_three_weightiest_cautions_are_shown_with_their_actions():
    weights = {"a": MINOR, "b": MINOR + 1, "c": GRAVE, "d": MINOR, "e": MINOR + 1}
    cautions = [
        Finding("beware", text, f"Mend {text}.", weight) for text, weight in weights.items()
    ]
    answers, _, _ = summarise([Part(Section("One", findings=cautions), "fit", "fit")], "Title")
    assert [entry.text for entry in answers[-1].entries] == ["c Mend c.", "b Mend b.", "e Mend e."]


def test_no_section_is_empty_and_no_finding_is_lost_or_repeated(small_fit):
    built = outline_of(small_fit, ccr.convergence_diagnostics(small_fit))
    assert all(chapter.section.blocks or chapter.section.findings for chapter in built.chapters)
    first = [entry.finding for answer in built.answers for entry in answer.entries]
    later = [finding for chapter in built.chapters for finding in chapter.section.findings]
    made = {f for part in outline.parts_of({"fit": small_fit}) for f in part.section.findings}
    assert made <= {*first, *later} and not set(first) & set(later)
    assert any("independent" in text for text in page_one(built)["sure"])


def test_the_manuscripts_paragraph_comes_with_the_works_it_cites(small_fit):
    [chapter] = [c for c in outline_of(small_fit).body if "manuscript" in c.title]
    paragraph, references = chapter.section.blocks
    assert "Solís, 2020)" in paragraph and "were taken to be independent" in paragraph
    cited = [entry.partition(",")[0] for entry in references.entries]
    assert "Loubes" in cited and all(author in paragraph for author in cited)


def test_two_models_that_differ_are_reconciled(make_frame):
    frame = make_frame()
    models = {
        "wide": ccr.SIR().fit_formula("y ~ x1 + x2 + x3", frame),
        "narrow": ccr.SIR().fit_formula("y ~ x1 + x2", frame),
    }

    def said(verdict):
        needs = {"wide": {"x1": True, "x2": True}, "narrow": {"x1": True, "x2": verdict}}
        parts = [Part(Section("", needs=needs[key]), key, key, key) for key in models]
        return " ".join(plain(f.text) for f in across.findings(parts, models))

    assert "x2 is clear in wide but not in narrow" in said(False)
    assert "only the fit of wide adjusts for x3" in said(False) and "differ" not in said(True)


@pytest.mark.parametrize(("sine", "cautions"), [(0.05, 0), (0.92, 1)])
def test_a_disagreement_with_r_reaches_page_one(small_fit, sine, cautions):
    table = pd.DataFrame(
        {
            "quantity": ["Entries", "Kernel against sliced directions"],
            "r_function": ["np::npksum", "dr::dr"],
            "difference": [1e-13, sine],
            "tolerance": [1e-8, np.nan],
            "verdict": [AGREES, OTHER_ESTIMATOR],
            "note": ["", "The figure is the sine of the largest angle."],
        }
    ).assign(model="KernelSIR", version="1", n_rows=300)
    shown = page_one(outline_of(small_fit, RCheck(table, {"R": "4", "dr": "1", "np": "1"})))
    assert sum("dr::dr" in text and "0.92" in text for text in shown["beware"]) == cautions


@pytest.mark.parametrize(
    ("ours", "phrase", "count"),
    [(4.0, "20% below the 5.00", 1), (5.02, "about the same as", 1), (6.0, "20% above", 2)],
)
def test_prediction_is_set_beside_the_linear_models(ours, phrase, count):
    found = prediction.findings(ours, 5.0, measure="error")
    assert phrase in found[0].text and len(found) == count


def test_a_model_is_checked_once_whether_or_not_its_checks_are_given(small_fit):
    checks = ccr.convergence_diagnostics(small_fit)
    made, given = ccr.Report(small_fit).results(), ccr.Report(small_fit, checks).results()
    assert list(made) == ["kernel_sir", "kernel_sir_diagnostics"] and len(given) == 2
    assert made["kernel_sir_diagnostics"] == given["convergence_diagnostics"]


def test_a_users_subclass_gets_its_ancestors_sections(make_frame):
    class MySlices(ccr.SIR):
        pass

    model = MySlices().fit_formula("y ~ .", make_frame())
    assert list(ccr.Report(model).results()) == ["my_slices", "my_slices_diagnostics"]
    assert "Inverse regression directions" in [c.title for c in outline_of(model).body]


def test_a_script_that_no_font_has_is_named_with_its_font(make_frame, monkeypatch):
    only_dejavu = fonts._font_files()[:1]
    monkeypatch.setattr(fonts, "_font_files", lambda: only_dejavu)
    monkeypatch.setattr(fonts, "coverage", fonts.coverage.__wrapped__)
    frame = make_frame().rename(columns={"x1": "ዕድሜ"})
    model = ccr.ConditionalCovariance().fit_formula("y ~ .", frame)
    assert "Install Noto Sans Ethiopic" in page_one(outline_of(model))["beware"][0]
    with pytest.warns(ccr.DataWarning, match="Noto Sans Ethiopic"):
        ccr.Report(model, diagnostics=False).to_html()
    assert fonts.missing_font(["Größe", "العمر"]) is None


@pytest.mark.parametrize(
    ("tex", "markup"),
    [
        (r"x_{t-1}^2", "<em>x</em><sub><em>t</em>−1</sub><sup>2</sup>"),
        (r"\hat{R}<\mathrm{Cov}", "<em>R\u0302</em>\u202f&lt;\u202fCov"),
        (r"\frac{1}{2n}\sqrt{\beta}", "(1/(2<em>n</em>))\u202f√<em>β</em>"),
    ],
)
def test_formulas_are_set_as_text(tex, markup):
    assert typeset(tex) == markup


def test_a_short_finding_does_not_jump_one_for_which_there_is_no_room():
    findings = [Finding("matters", text) for text in ("First.", "Second " * 2000, "Third.")]
    answers, _, _ = summarise([Part(Section("One", findings=findings), "fit", "fit")], "Title")
    assert [entry.text for entry in answers[0].entries] == ["First."]


def test_an_id_that_was_left_out_is_recorded_but_is_no_caution(make_frame):
    frame = make_frame().assign(who=[f"p{row}" for row in range(300)])
    with pytest.warns(ccr.DataWarning, match="who"):
        built = outline_of(ccr.ConditionalCovariance().fit_formula("y ~ .", frame))
    assert not page_one(built)["beware"]
    assert "Warnings" in [chapter.title for chapter in built.appendix]


def test_page_one_says_that_fixed_effects_are_taken_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=["u", "x", "y"])
    model = ccr.VaryingCoefficientRegressor(index="u", absorb="firm")
    model.fit_formula("y ~ x", frame.assign(firm=np.arange(200) // 5))
    assert any("fixed effects of firm" in text for text in page_one(outline_of(model))["sure"])


def test_a_needed_anchor_is_named_however_wide_its_interval():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    frame["y"] = 2 * frame["a"] + frame["b"] ** 2 + 0.3 * rng.normal(size=300)
    model = ccr.DirectionRegressor(n_components=2).fit_formula("y ~ .", frame)
    tables = model.tables()
    tables["standardized_loadings"] = tables["standardized_loadings"].assign(p_value=0.5)
    said = " ".join(plain(found.text) for found in forward_findings.findings(model, tables))
    assert "rises with a." in said and "rises with b." in said


def analysed(tmp_path, frame, **model):
    frame.to_csv(tmp_path / "data.csv", index=False)
    document = {"version": 1, "diagnostics": False, "data": {"file": "data.csv"}, "model": [model]}
    with warnings.catch_warnings(action="ignore"):
        return build_report(Analysis(document, tmp_path))._outline


def body_text(built, title):
    chapter = next(c for c in built.body if c.section.title == title)
    return " ".join(plain(block) for block in chapter.section.blocks if isinstance(block, str))


def test_with_a_focus_page_one_answers_that_question_alone(make_frame, tmp_path):
    frame = make_frame(120).assign(g=list("abc") * 40)
    built = analysed(tmp_path, frame, response="y", index="x4", focus="x1")
    assert built.title == "Does the effect of x1 on y change with x4?"
    assert "direction" not in str(page_one(built)).lower()
    assert any(c.section.findings for c in built.body if c.result == "directions")
    assert body_text(built, "Data") == (
        "The response is y. There are four predictors besides the index, x4, coded as five "
        "columns. All 120 rows were used. A factor's levels are set against its baseline, which "
        "is a for g."
    )


def test_many_columns_that_are_left_out_make_one_caution(make_frame, tmp_path):
    frame = make_frame(120).assign(**{f"k{j}": 1 for j in range(12)})
    built = analysed(tmp_path, frame, response="y")
    assert page_one(built)["beware"][0].startswith("The fit left out k0, k1 and 10 more columns.")
    assert "12 more columns were left out" in body_text(built, "Data")


def test_a_clear_gain_is_never_called_the_same():
    def said(clear):
        return prediction.findings(0.555, 0.565, measure="log loss", clear=clear)[0].text

    assert "2% below" in said(True)
    assert "about the same" in said(False)
    assert "about the same" in said(None)


@pytest.mark.parametrize(
    ("values", "shape"),
    [([5, 1, 6], "falls and rises again"), ([1, 6, 2], "rises and falls again"), ([1, 0, 6], "")],
)
def test_a_link_that_turns_is_said_to(values, shape):
    assert forward_findings._turn(np.array(values, float)) == shape
