"""The HTML report in a real browser. Needs playwright, and Chromium on PATH."""

import base64
import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import condcov_report as ccr
from condcov_report.analysis.demo import demo_analysis
from condcov_report.analysis.runner import build_report

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def awkward_report():
    names = [
        "w" * 60,
        "住宅の延べ床面積",
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
    ]
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)) * [1e-9, 1, 1e9, 1], columns=names)
    y = (X.iloc[:, 1] * X.iloc[:, 3] + X.iloc[:, 3] + rng.normal(size=300)).rename("y" * 60)
    models = ccr.KernelSIR().fit(X, y), ccr.VaryingCoefficientRegressor(index=3).fit(X, y)
    return ccr.Report(*models, title="T" * 80, notes="<script>alert(1)</script>")


@pytest.fixture(scope="module", params=["demo", "awkward"])
def report(request, tmp_path_factory):
    if request.param == "demo":
        return build_report(demo_analysis(tmp_path_factory.mktemp("demo")))
    return awkward_report()


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    assert chromium, "These tests need Chromium or Chrome on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page, offline, and fail if it asks for anything, complains or runs a user's text."""
    context, events = browser.new_context(offline=True), []
    path = tmp_path / "report.html"

    def open_page(html, width):
        path.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("dialog", lambda dialog: (events.append("a script ran"), dialog.dismiss()))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert [event for event in events if not event.startswith(("data:", "blob:"))] == [
        path.as_uri()
    ]


def unfolded(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    return page


@pytest.mark.parametrize("width", [400, 1280])
def test_the_contents_stay_in_view_and_unfold_the_appendix(report, visit, width):
    page = visit(report.to_html(), width)
    assert not page.locator(".appendix table").first.is_visible()
    page.locator("nav .minor a").first.click()
    page.locator(".appendix table").first.wait_for()
    assert page.evaluate("scrollY") > 1000
    assert page.locator("nav").bounding_box()["y"] == 0


def test_a_table_is_saved_and_copied(report, visit):
    page = unfolded(visit(report.to_html(), 1280))
    block = page.locator(".table", has_text="The variables").first
    with page.expect_download() as saved:
        block.get_by_text("Save as CSV").click()
    frame = pd.read_csv(saved.value.path())
    assert list(frame) == ["Variable", "Mean", "Std. dev.", "Minimum", "Maximum"]
    assert len(frame) == block.locator("tbody tr").count()
    assert (frame["Minimum"] < frame["Mean"]).all() and frame["Mean"].dtype == float
    block.get_by_text("Copy").click()
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").press("ControlOrMeta+v")
    pasted = pd.read_csv(io.StringIO(page.locator("textarea").input_value()), sep="\t")
    pd.testing.assert_frame_equal(pasted, frame)


def test_it_reads_without_scripts(report, browser):
    page = browser.new_context(offline=True, java_script_enabled=False).new_page()
    page.set_content(report.to_html())
    assert page.locator("button").count() == 0
    page.locator("summary").first.click()
    assert page.locator(".appendix table").first.is_visible()


@pytest.mark.parametrize("width", [400, 1280, 1900])
def test_the_page_fits_and_every_picture_shows(report, visit, width):
    page = unfolded(visit(report.to_html(), width))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) > 8 and min(widths) > 0
    assert page.locator("script").count() == 1


def test_figures_are_legible_on_a_phone(report, visit):
    page = unfolded(visit(report.to_html(), 400))
    shown = "[...document.querySelectorAll('figure img')].map(image => [image.src, image.width])"
    for source, pixels in page.evaluate(shown):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        points = float(re.search(r'<svg[^>]* width="([\d.]+)pt"', svg)[1])
        smallest = min(map(float, re.findall(r'font-size="([\d.]+)px', svg)))
        assert smallest * pixels / points >= 8


def test_it_displays_in_a_notebook_and_its_links_stay_in_the_frame(report, visit):
    page = visit(f"<meta charset=utf-8><h1>Notebook</h1>{report._repr_html_()}", 1000)
    frame = page.frames[1]
    frame.locator("nav a").last.click()
    frame.wait_for_url(re.compile("about:srcdoc#section"))
    assert frame.evaluate("scrollY") > 1000
    colour = "getComputedStyle(document.querySelector('h1')).color"
    assert page.evaluate(colour) != frame.evaluate(colour)


def test_the_demo_is_small(tmp_path):
    assert len(build_report(demo_analysis(tmp_path)).to_html().encode()) < 2_000_000
