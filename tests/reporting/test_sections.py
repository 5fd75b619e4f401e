"""The sentences follow from the numbers."""

import numpy as np
import pytest

import condcov_report as ccr
from condcov_report.reporting import outline
from condcov_report.reporting.document import Formula
from condcov_report.reporting.formulas import typeset
from condcov_report.reporting.sections import covariance, data, directions
from condcov_report.reporting.wording import plain, spans


def said(model, builder=directions):
    return " ".join(plain(f.text) for section in builder.build(model) for f in section.findings)


@pytest.mark.parametrize("estimator", ["KernelSIR", "SIR", "SparseSIR"])
def test_the_sentence_says_which_way_each_predictor_goes(make_frame, estimator):
    frame, model = make_frame(), getattr(ccr, estimator)()
    assert "higher y with higher x1, and with lower x2." in said(model.fit_formula("y ~ .", frame))
    frame["y"] *= -1
    assert "higher y with lower x1, and with higher x2." in said(model.fit_formula("y ~ .", frame))


@pytest.mark.parametrize("estimator", ["SAVE", "PHD"])
def test_a_symmetric_relation_is_given_no_sign(make_frame, estimator):
    frame = make_frame(500, signal=0).eval("y = x3**2 + 0.2 * y")
    text = said(getattr(ccr, estimator)(n_components=1).fit_formula("y ~ .", frame))
    assert "is led by x3." in text and "higher" not in text and "explains" not in text


def test_a_binary_response_is_described_by_its_level(make_frame):
    frame = make_frame().assign(y=lambda frame: np.where(frame["y"] > 0, "ill", "well"))
    text = said(ccr.KernelSIR().fit_formula("y ~ .", frame))
    assert "y being well with lower x1, and with higher x2" in text


@pytest.mark.parametrize("estimator", ["KernelSIR", "SIR", "SAVE", "PHD", "SparseSIR"])
def test_noise_is_reported_as_nothing_found(make_frame, estimator):
    model = getattr(ccr, estimator)().fit_formula("y ~ .", make_frame(signal=0, seed=2))
    assert model.n_components_ == 0
    text = said(model)
    assert "found no combination" in text and "does not prove" in text and "x1" not in text


def test_a_direction_that_was_only_asked_for_is_not_called_a_finding(make_frame):
    model = ccr.KernelSIR(n_components=1).fit_formula("y ~ .", make_frame(signal=0, seed=1))
    assert "was asked for" in said(model) and "do not clearly support" in said(model)
    assert "is related" not in said(model) and "poorly determined" in said(model)
    assert "no predictor's mean changes clearly" in said(model, covariance)


def test_the_covariance_sentence_gives_the_estimated_shares(small_fit):
    share = small_fit.explained()["share"]
    text = said(small_fit, covariance)
    assert "two of the four predictors move clearly with y." in text
    assert f"given y is {share[0]:.0%} for x1 (95% interval" in text
    assert f"and {share[1]:.0%} for x2." in text


def test_a_row_that_makes_a_direction_is_named(make_frame):
    frame = make_frame()
    frame.loc[0, "x3"], frame.loc[41, "x1"] = np.nan, 40
    model = ccr.KernelSIR(n_components=4).fit_formula("y ~ .", frame)
    assert "Row 42 alone" in said(model)
    [section] = data.build_all({"fit": model}, {})
    assert plain(section.findings[0].text).startswith("One row of 300 (<1%) could not be used")


@pytest.mark.parametrize(
    ("model", "phrase"),
    [
        (ccr.KernelSIR(), "normal scores"),
        (ccr.KernelSIR(method="plugin", bandwidth=0.25), "local mean"),
        (ccr.ConditionalCovariance(regularization="taper", band=2), "half of 2"),
        (ccr.SIR(n_slices=5), "five slices"),
        (ccr.SAVE(), "Cook and Weisberg"),
        (ccr.PHD(target="response"), "centred response"),
    ],
)
def test_the_methods_describe_the_options_used_and_typeset(make_frame, model, phrase):
    builder = directions if isinstance(model, ccr.SIR | ccr.SAVE | ccr.PHD) else covariance
    [section] = builder.build(model.fit_formula("y ~ .", make_frame()))
    paragraphs = " ".join(block for block in section.methods if isinstance(block, str))
    assert phrase in paragraphs
    formulas = [block.tex for block in section.methods if isinstance(block, Formula)]
    for tex in formulas + [part for kind, part in spans(paragraphs) if kind == "math"]:
        assert typeset(tex) and "\\" not in typeset(tex)


def outline_of(**models):
    provenance = ccr.Report(*models.values(), names=list(models), diagnostics=False).provenance()
    return outline.build(models, provenance, None, None)


def test_the_same_estimate_is_shown_once(make_frame, small_fit):
    same = ccr.ConditionalCovariance().fit_formula("y ~ .", make_frame())
    titles = [chapter.section.title for chapter in outline_of(a=small_fit, b=same).body]
    assert titles.count("Conditional covariance") == titles.count("Data") == 1


def test_a_full_page_one_keeps_each_models_first_finding(make_frame):
    frames = {f"m{i}": make_frame(seed=i).rename(columns={"x1": f"z{i}"}) for i in range(8)}
    models = {key: ccr.SIR().fit_formula("y ~ .", frame) for key, frame in frames.items()}
    matters, _, sure, _ = outline_of(**models).answers
    assert {c.result for entry in matters.entries for c in entry.chapters} == set(models)
    assert all(any(plain(e.text).startswith(f"{key}:") for e in matters.entries) for key in models)
    assert sure.entries
