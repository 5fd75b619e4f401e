import re
import subprocess
import sys

import pytest

import condcov_report as ccr


def test_the_page_is_whole_numbered_and_described(small_report):
    page = small_report.to_html()
    assert all(
        link[0] == "#" or link[:5] == "data:" for link in re.findall(' (?:src|href)="(.*?)"', page)
    )
    targets = re.findall(' id="(.*?)"', page)
    assert set(re.findall(' href="#(.*?)"', page)) <= set(targets)
    assert len(set(targets)) == len(targets)
    for kind in ("Figure", "Table"):
        numbers = list(map(int, re.findall(rf"<b>{kind} (\d+)\.", page)))
        assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) > 2
    assert all(re.search(' alt="[^"]', image) for image in re.findall("<img[^>]*>", page))
    assert not re.search("[\ufdd0-\ufdd2]", page)


def test_the_size_does_not_grow_with_the_rows(make_frame):
    def size(n):
        report = ccr.Report(ccr.KernelSIR().fit_formula("y ~ .", make_frame(n, p=20)))
        return len(report.to_html()), len(str(report.results()))

    assert all(large < 1.5 * small for small, large in zip(size(1000), size(20_000), strict=True))


def test_every_warning_is_listed_once(make_frame, visible_text):
    with pytest.warns(ccr.DataWarning):
        model = ccr.ConditionalCovariance().fit_formula("y ~ x1 + k", make_frame().assign(k=0.1))
    text = visible_text(ccr.Report(model, warnings=["Another.", *model.warnings_]).to_html())
    assert text.count("Column k was left out") == text.count("Another.") == 1
    assert "Another. If that is not as you meant" in text.partition("Contents")[0]


def test_a_long_table_shows_its_top_and_points_to_the_rest(make_frame, visible_text):
    model = ccr.ConditionalCovariance(regularization="band", band=2)
    report = ccr.Report(model.fit_formula("y ~ .", make_frame(60, p=300)))
    assert "first 15 of 897 rows" in visible_text(report.to_html())
    assert report.to_html().count("<tr>") < 50
    assert len(report.results()["conditional_covariance"]["tables"]["entries"]["row"]) == 897


def test_a_folder_overrides_styles_and_templates(make_frame, tmp_path):
    model = ccr.ConditionalCovariance().fit_formula("y ~ x1", make_frame())
    (tmp_path / "custom.css").write_text("h1 { color: teal }")
    extension = (
        '{% extends "default/report.html" %}{% block footer %}For {{ author }}{% endblock %}'
    )
    (tmp_path / "report.html").write_text(extension)
    page = ccr.Report(model, author="A & B", templates=tmp_path).to_html()
    assert "color: teal" in page and "For A &amp; B" in page and "What matters" in page
    (tmp_path / "report.html").write_text("\n{% if %}")
    with pytest.raises(ccr.InputError, match=r"report\.html, line 2"):
        ccr.Report(model, templates=tmp_path).to_html()


def test_fitting_again_does_not_change_a_report(make_frame):
    model = ccr.ConditionalCovariance().fit_formula("y ~ x1", make_frame())
    report = ccr.Report(model)
    model.fit_formula("y ~ x2", make_frame())
    assert report.results()["conditional_covariance"]["tables"]["entries"]["row"] == ["x1"]


def test_results_get_names_of_their_own(small_fit):
    both = ccr.Report(small_fit, small_fit, diagnostics=False)
    assert list(both.results()) == ["kernel_sir", "kernel_sir_2"]
    with pytest.raises(ccr.InputError, match="a name of its own"):
        ccr.Report(small_fit, small_fit, names=["a", "a"])


@pytest.mark.parametrize(
    ("results", "message"),
    [((), "at least one"), (("A title",), "cannot show a str"), ((ccr.KernelSIR(),), "not fitted")],
)
def test_what_cannot_be_reported_is_refused(results, message):
    with pytest.raises(ccr.InputError, match=message):
        ccr.Report(*results)


def test_json_loads_no_drawing_library(tmp_path):
    script = (
        "import sys, condcov_report as ccr\n"
        "model = ccr.KernelSIR().fit_formula('medv ~ rm + nox', ccr.datasets.load_boston())\n"
        "ccr.Report(model).write(sys.argv[1])\n"
        "assert not {'matplotlib', 'weasyprint'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "r.json"], check=True)
