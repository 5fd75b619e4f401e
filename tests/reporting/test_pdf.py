import base64
import io
import json
import re
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pypdf
import pytest

import condcov_report as ccr
from condcov_report.reporting import pdf
from condcov_report.reporting.pdf import to_pdf

_NUMBER = r"\s+([<−]?[\d,]+(?:\.\d+)?)"


def pages_of(content):
    return [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages]


@pytest.fixture(scope="module")
def boston(tmp_path_factory):
    formula, folder = "medv ~ rm + nox + tax + lstat", tmp_path_factory.mktemp("boston")
    model = ccr.KernelSIR(n_components=1).fit_formula(formula, ccr.datasets.load_boston())
    path, results = ccr.Report(model, author="An author").write(folder / "r.pdf", folder / "r.json")
    tables = json.loads(results.read_bytes())["results"]["kernel_sir"]["tables"]
    frames = {name: pd.DataFrame(table) for name, table in tables.items()}
    return pypdf.PdfReader(path), pages_of(path.read_bytes()), frames


def assert_printed(text, label, values):
    """After `label`, the text has these values, each right to its last printed digit."""
    line = re.search(rf"^{label}{_NUMBER * len(values)}", text, re.MULTILINE)
    assert line, label
    for printed, value in zip(line.groups(), values, strict=True):
        number = float(printed.lstrip("<").replace("−", "-").replace(",", ""))
        if printed.startswith("<"):
            assert value < number
        else:
            assert abs(number - value) <= 0.5001 * 10 ** -len(printed.partition(".")[2]), line[0]


def test_the_pdfs_numbers_equal_the_jsons(boston):
    _, pages, tables = boston
    text = "\n".join(pages)
    entries = text.partition("Entries of the matrix")[2]
    assert len(tables["entries"]) == 10
    for row in tables["entries"].itertuples():
        numbers = (row.estimate, row.std_error, row.conf_low, row.conf_high)
        assert_printed(entries, rf"{row.row}\s+{row.column}", numbers)
    loadings = re.sub(r"[()]| to", "", text.partition("A direction has unit")[2])
    for row in tables["standardized_loadings"].itertuples():
        assert_printed(loadings, row.term, (row.estimate, row.conf_low, row.conf_high))
    for row in tables["loadings"].itertuples():
        assert_printed(text.partition("own units. The weights")[2], row.term, [row.estimate])
    for row in tables["eigenvalues"].head(3).itertuples():
        assert_printed(text.partition("how many directions")[2], row.direction, [row.eigenvalue])
    assert f"{tables['eigenvalues']['eigenvalue'][0]:.0%} lies in" in " ".join(pages[0].split())


def test_page_one_answers_and_the_rest_can_be_found(boston):
    reader, pages, _ = boston
    assert all(question in pages[0] for question in ("What matters", "How sure", "beware of"))
    assert pages[1].startswith("Contents")
    assert all(f"Page {i} of {len(pages)}" in page for i, page in enumerate(pages, 1))
    marks = {mark.title: mark for mark in reader.outline if not isinstance(mark, list)}
    page = reader.get_destination_page_number(marks["2 Inverse regression directions"]) + 1
    assert re.search(rf"regression directions\s*, page {page}\b", pages[1])
    assert (reader.metadata.title, reader.metadata.author) == (
        "How do the predictors move with medv?",
        "An author",
    )


def test_a_table_that_runs_over_a_page_repeats_its_header(small_report):
    page = small_report.to_html()
    head, table = page.partition("<body>")[0], re.search("<table.*?</table>", page, re.DOTALL)[0]
    rows = re.search("<tbody>(.*)</tbody>", table, re.DOTALL)[1]
    pages = pages_of(to_pdf(head + table.replace(rows, rows * 14)))
    assert len(pages) == 2 and all("Direction 1" in text for text in pages)


def test_rendering_loads_nothing_but_data_uris(tmp_path):
    (style := tmp_path / "style.css").write_text('p::after { content: "loaded" }')
    inline = base64.b64encode(b'p::before { content: "inline" }').decode()
    links = (style.as_uri(), f"data:text/css;base64,{inline}")
    page = "".join(f'<link rel="stylesheet" href="{link}">' for link in links) + "<p> text </p>"
    assert pages_of(to_pdf(page))[0].split() == ["inline", "text"]


def test_text_stays_text(make_frame, tmp_path, visible_text):
    names = ["<script>a()</script>", "{{ 7*7 }} {% x %}", "$a_b$ `c` \\d", "é \"q\" 'r' &amp;"]
    frame = make_frame()
    X, level = frame.iloc[:, :4].set_axis(names, axis=1), "<b>$hi$"
    y = pd.Series(np.where(frame["y"] > 0, level, "_low"), name="{{y}}")
    title, notes = "</title><i>{{ 6*7 }}", "<img src=x>\n\n$x$"
    report = ccr.Report(ccr.KernelSIR().fit(X, y), title=title, author="<u>", notes=notes)
    page = report.to_html()
    assert not re.search("<(script|i|u|img src=x)>", page)
    printed = " ".join(" ".join(pages_of(to_pdf(page))).split())
    for text in (*names, level, "{{y}}", title, "<u>", "<img src=x>", "$x$"):
        assert text in visible_text(page) and text in printed
    pictures = map(base64.b64decode, re.findall('svg\\+xml;base64,([^"]+)', page))
    drawn = {n.text for svg in pictures for n in ElementTree.fromstring(svg).iterfind(".//{*}text")}
    assert {*names, level, "{{y}}"} <= drawn


def test_a_second_process_typesets_the_body_with_its_figures(make_frame, tmp_path, monkeypatch):
    model = ccr.ConditionalCovariance().fit_formula("y ~ x1 + x2", make_frame())
    pdf.start_worker()
    monkeypatch.delattr(pdf, "_typeset")  # This process cannot.
    [path] = ccr.Report(model, diagnostics=False, appendix=False).write(tmp_path / "r.pdf")
    text = re.sub(r"\s", "", "".join(pages_of(path.read_bytes())))
    assert text.count("Shareofitsownvariance") == 2  # An axis, on page one and in its section.
    assert "Methodsforamanuscript" in text and "Appendix" not in text and "§A" not in text


def test_a_picture_that_is_shown_twice_has_its_labels_in_the_same_place():
    svg = "data:image/svg+xml," + quote(
        "<svg xmlns='http://www.w3.org/2000/svg' width='72pt' height='72pt'>"
        "<text x='60' y='30' text-anchor='end'>1000</text></svg>"
    )
    place = pdf.blank(0, 1, 1)
    html = f'<div style="break-after: page"><img src="{place}"></div>' * 2
    pages = pypdf.PdfReader(io.BytesIO(to_pdf(html, lambda: [(place, svg)]))).pages
    first, second = (
        [matrix[4] for matrix, name in page.get_contents().operations if name == b"cm"]
        for page in pages
    )
    assert min(first) < 0 and first == second  # The text is shifted left by its width.
