import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import rdata

import condcov_report as ccr
from condcov_report.reporting.output import write_files
from condcov_report.reporting.pdf import PdfUnavailableError


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_overwritten(small_fit, tmp_path, link):
    data = target = tmp_path / "data.rds"
    data.write_text("the data")
    if link:
        link(data, target := tmp_path / "other.rds")
    with pytest.raises(ccr.InputError, match="is an input"):
        ccr.Report(small_fit, data_file=data).write(tmp_path / "report.json", target)
    assert data.read_text() == "the data"
    assert not (tmp_path / "report.json").exists()


def test_a_users_template_is_never_overwritten(small_fit, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ccr.InputError, match="is an input"):
        ccr.Report(small_fit, templates=tmp_path).write(tmp_path / "report.html")


@pytest.mark.parametrize(
    ("name", "message"),
    [("report.htm", "Did you mean '.html'"), (".", "is a folder"), ("file/r.json", "not a folder")],
)
def test_a_path_that_cannot_be_written_is_explained(small_report, tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(ccr.InputError, match=message):
        small_report.write(tmp_path / name)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), ccr.InputError)],
)
def test_a_failed_write_leaves_every_file_as_it_was(tmp_path, monkeypatch, failure, raised):
    first, second = tmp_path / "a.json", tmp_path / "b.json"
    first.write_text("old")
    calls = []

    def fail_on_the_second(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            raise failure

    monkeypatch.setattr(os, "fsync", fail_on_the_second)
    with pytest.raises(raised):
        write_files({first: b"new", second: b"new"})
    assert list(tmp_path.iterdir()) == [first]
    assert first.read_text() == "old"


def test_a_rewritten_file_keeps_its_permissions_and_its_links(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_files({link: b"new"})
    assert link.is_symlink() and real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o600


def test_missing_folders_are_made(small_report, tmp_path):
    path = tmp_path / "new" / "deeper" / "REPORT.JSON"
    assert small_report.write(str(path)) == [Path(path)]
    assert path.read_text().startswith('{"results"')


def test_without_pango_the_other_outputs_are_written(small_report, tmp_path, monkeypatch):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    monkeypatch.setattr(
        "condcov_report.reporting.pdf._waiting", []
    )  # An earlier test's typesetter.
    pdf, page = tmp_path / "r.pdf", tmp_path / "r.html"
    pdf.write_text("old")
    with pytest.raises(PdfUnavailableError, match=r"apt install libpango.*were written.*r\.html"):
        small_report.write(pdf, page)
    assert page.read_text(encoding="utf-8") == small_report.to_html()
    assert pdf.read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without telling it.")
def test_termination_during_a_write_leaves_no_draft(tmp_path):
    script = (
        "import os, pathlib, signal, sys\n"
        "from condcov_report.reporting.output import write_files\n"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)\n"
        "write_files({pathlib.Path(sys.argv[1]): b'new'})"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "r.json"], check=False)
    assert done.returncode == -signal.SIGTERM and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("seed", "kept"), [(20270104145800, 20270104145800), (10**20, str(10**20))]
)
def test_a_seed_beyond_the_integers_of_r_is_kept_exactly(small_fit, tmp_path, seed, kept):
    [path] = ccr.Report(small_fit, seed=seed, diagnostics=False).write(tmp_path / "r.rds")
    assert rdata.read_rds(path)["provenance"]["seed"].tolist() == [kept]
