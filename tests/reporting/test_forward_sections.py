"""The sentences and figures of a forward regression follow from what was planted."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import condcov_report as ccr
from condcov_report.plotting.kinds import panels_of
from condcov_report.plotting.render import render
from condcov_report.reporting import outline
from condcov_report.reporting.sections import sections_of
from condcov_report.reporting.wording import plain


def said(model):
    return " ".join(plain(f.whole) for section in sections_of(model) for f in section.findings)


@pytest.fixture(scope="module")
def linear(make_frame):
    return ccr.DirectionRegressor().fit_formula("y ~ .", make_frame())


def test_the_finding_has_its_signs_its_size_and_its_prediction(linear):
    text = said(linear)
    assert "one direction" in text and "mean of y chiefly rises with x1, and falls with x2" in text
    assert "two are clearly needed: x1 and x2" in text and "of a linear model" in text
    low, high = map(
        float, re.search(r"a difference of \S+ \(95% interval (\S+) to (\S+)\)", text).groups()
    )
    # The 10th and 90th percentiles of 2·x1 − x2 lie 2.56·√5 = 5.7 apart, give or take 0.3.
    assert 4.7 < low < high < 6.7


def test_a_u_is_not_called_a_rise(make_frame):
    frame = make_frame(signal=0).eval("y = x3**2 + 0.2 * y")
    text = said(ccr.DirectionRegressor().fit_formula("y ~ .", frame))
    assert "both rises and falls" in text and "ranges from" not in text


def test_a_direction_of_the_spread_is_named_as_one(make_frame):
    frame = make_frame(600, signal=0).eval("y = 2 * x1 + exp(0.7 * x2) * y")
    assert "moves the spread of y" in said(ccr.DirectionRegressor().fit_formula("y ~ .", frame))


def test_noise_is_reported_as_nothing_found(make_frame):
    text = said(ccr.DirectionRegressor().fit_formula("y ~ .", make_frame(signal=0, seed=2)))
    assert "No combination" in text and "does not prove" in text and "x1" not in text


@pytest.mark.parametrize(
    ("make", "model", "phrases", "axis"),
    [
        (
            lambda y: np.where(y > 0, "well", "ill"),
            ccr.DirectionClassifier(),
            ["probability that y is well ranges", "percentage points", "logistic regression"],
            "P(y = well)",
        ),
        (
            lambda y: np.select([y < -1, y > 1], ["low", "high"], "middle"),
            ccr.DirectionClassifier(),
            ["probability that y is", "multinomial regression"],
            "Probability",
        ),
        (
            lambda y: np.random.default_rng(0).poisson(np.exp(y / 3)),
            ccr.DirectionRegressor(family="poisson"),
            ["expected count of y ranges", "Poisson regression"],
            "Expected y",
        ),
    ],
)
def test_sentences_and_axes_name_their_scale(make_frame, make, model, phrases, axis):
    model.fit_formula("y ~ .", make_frame().assign(y=lambda frame: make(frame["y"])))
    assert all(phrase in said(model) for phrase in phrases)
    assert ccr.plot(model, ax=Figure().add_subplot()).get_ylabel() == axis


def test_the_link_that_is_drawn_is_the_models(linear):
    x, y = ccr.plot(linear, "link", ax=Figure().add_subplot()).lines[-1].get_data()
    scores = np.asarray(x) * linear.scores().std()
    np.testing.assert_allclose(y, linear.link(at=scores)["estimate"], atol=1e-8)


@pytest.mark.parametrize("kind", ["loadings", "profile", "held_out", "residuals"])
def test_every_kind_is_drawn(linear, kind):
    assert b"<text" in render(panels_of(linear, kind)[:1])


def test_the_kernel_estimate_is_a_companion_in_the_appendix(linear, small_fit):
    results = {"kernel_sir": small_fit, "directions": linear}
    provenance = ccr.Report(*results.values(), diagnostics=False).provenance()
    built = outline.build(results, provenance, None, None)
    assert {chapter.result for chapter in built.body} == {None, "directions"}
    assert any(chapter.result == "kernel_sir" for chapter in built.appendix)
    assert "depends on the predictors" in built.answers[0].entries[0].text
    assert len(built.headlines) == 2 and built.answers[1].entries


def test_a_response_computed_from_the_predictors_is_called_out(make_frame):
    text = said(ccr.DirectionRegressor().fit_formula("I(2 * x1) ~ x1 + x2", make_frame(80)))
    assert "computed from them" in text and "One more direction" not in text


def test_a_falling_link_is_told_without_the_directions_arbitrary_sign(make_frame):
    text = said(ccr.DirectionRegressor().fit_formula("y ~ .", make_frame(signal=-1)))
    assert "rises with x2, and falls with x1" in text
    assert re.search(r"ranges from −\S+ to \d\S+ a difference of \d\S+ \(95% interval \d", text)
