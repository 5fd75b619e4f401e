"""The commands, as a user meets them."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import condcov_report as ccr
from condcov_report.analysis import runner
from condcov_report.base import Estimator
from condcov_report.cli.commands import app
from condcov_report.reporting import report
from condcov_report.reporting.pdf import PdfUnavailableError

MAIN = [sys.executable, "-c", "from condcov_report.cli import main; main()"]
QUICK = "analyze data.csv --response y --no-diagnostics"
ANALYSIS = """version = 1
diagnostics = false
outputs = ["a.json"]
[data]
file = "../data.csv"
[[model]]
name = "first"
response = "y"
[[model]]
estimator = "SAVE"
formula = "y ~ a + b"
"""


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((150, 4)), columns=list("abuy")).round(4)
    frame["y"] = (frame["a"] * (2 + frame["u"]) + 0.3 * frame["y"]).round(4)
    frame.to_csv("data.csv", index=False)
    return frame


def call(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def results(path="a.json"):
    return json.loads(Path(path).read_text(encoding="utf-8"))["results"]


def test_analyze_gives_what_python_gives(frame):
    said = call(f"{QUICK} --option n_components=2 --option kernel=biweight --out a.json")
    assert said.stdout == "Wrote a.json\n"
    assert said.stderr.startswith("Using DirectionRegressor")
    forward = ccr.DirectionRegressor(n_components=2).fit_formula("y ~ .", frame)
    assert results()["directions"] == ccr.Report(forward, diagnostics=False).results()["directions"]
    model = ccr.KernelSIR(n_components=2, kernel="biweight").fit_formula("y ~ .", frame)
    assert results()["kernel_sir"] == ccr.Report(model, diagnostics=False).results()["kernel_sir"]


def test_an_index_adds_varying_coefficients_and_both_get_diagnostics():
    call("analyze data.csv --response y --index u --option n_bootstrap=0 --out a.json")
    found = results()
    assert next(iter(found)) == "varying_coefficients"
    assert {"kernel_sir_diagnostics", "varying_coefficients_diagnostics"} <= set(found)
    verdicts = found["varying_coefficients"]["tables"]["verdicts"]
    assert dict(zip(verdicts["term"], verdicts["verdict"], strict=True))["a"] == "varying"


def test_sampling_options_reach_the_estimators(frame):
    rows = np.arange(150)
    table = frame.assign(y=1 * (frame["y"] > 0), who=rows // 5, wave=rows % 5, w=1 + rows % 3)
    table.to_csv("data.csv", index=False)
    options = "--family binomial --cluster who --sampling-weights w --focus a --bends false"
    call(f"{QUICK} --index u {options} --option n_bootstrap=0 --out a.json")
    used = json.loads(Path("a.json").read_text())["provenance"]["options"]
    shared = {"family": "binomial", "cluster": "who", "sampling_weights": "w"}
    assert shared.items() <= used["directions"].items()
    assert (shared | {"focus": "a", "bends": False}).items() <= used["varying_coefficients"].items()


def test_subjects_and_lost_rows_are_said_on_the_terminal_and_in_the_report(frame):
    who = np.arange(150) // 5
    table = frame.assign(
        who=who, y=frame["a"] + 2 * frame["b"].to_numpy()[who] + frame["u"] ** 3 / 9
    )
    table.loc[:2, "a"] = np.nan
    table.to_csv("data.csv", index=False)
    said = call(f"{QUICK} --out a.html").stderr
    assert "147 of 150 rows are used. Missing values: a (3)." in said
    assert "'who' seems to identify 30 subjects" in said
    assert "--cluster none" in Path("a.html").read_text(encoding="utf-8")


def test_a_likely_code_for_missing_values_is_never_fitted(frame):
    frame.loc[::5, "b"] = -200
    frame.to_csv("data.csv", index=False, header=False)
    line = "analyze data.csv --no-header --no-diagnostics --estimator SIR --out a.json"
    assert "--missing=-200" in call(f"{line} --response V4", 1).stderr
    assert call(f"{line} --formula 'V4 ~ V1 + V3'").stderr == ""
    assert "120 of 150 rows" in call(f"{line} --response V4 --missing -200").stderr
    assert call(f"{line} --response V4 --missing none").stderr == ""


def test_a_seed_of_any_size_reaches_an_rds_file():
    import rdata

    call("analyze data.csv --response y --seed 20270104145800 --out a.rds")
    assert int(rdata.read_rds("a.rds")["provenance"]["seed"][0]) == 20270104145800


def test_lags_make_a_time_series():
    call(f"{QUICK} --lags 2 --out a.json")
    assert results()["time_series_sir"]["tables"]["fit"]["lags"] == [2]


def test_wide_data_get_a_sparse_fit_and_the_report_says_so():
    X = np.random.default_rng(1).standard_normal((60, 90))
    pd.DataFrame(X).add_prefix("g").assign(y=X[:, 4] + X[:, 9]).to_csv("data.csv", index=False)
    said = call("analyze data.csv --response y --out a.json --out a.html")
    assert "Using SparseSIR: 90 predictor columns on 60 rows" in said.stderr
    assert set(results()["sparse_sir"]["tables"]["selection"]["term"][:2]) == {"g4", "g9"}
    page = Path("a.html").read_text(encoding="utf-8")
    assert "call for a sparse inverse regression" in page
    assert {"directions", "sparse_sir_diagnostics", "conditional_covariance"} <= set(results())


def test_reading_options_reach_the_reader(frame):
    call(f"{QUICK} --out clean.json")
    table = frame.rename(columns={"b": "é"}).to_csv(index=False, sep=":", decimal=",")
    Path("data.csv").write_text("by:me\n" + table, encoding="cp1252")
    call(f"{QUICK} --sep : --decimal , --encoding cp1252 --skip-rows 1 --out a.json")
    clean, awkward = (results(name)["kernel_sir"]["tables"] for name in ("clean.json", "a.json"))
    assert awkward["loadings"]["estimate"] == clean["loadings"]["estimate"]


def test_the_printed_analysis_file_reproduces_the_report():
    call(f"{QUICK} --seed 5 --title 'A \"b\"' --option bandwidth=.2 --out a.json")
    first = json.loads(Path("a.json").read_text())
    Path("analysis.toml").write_text(first["provenance"]["analysis"])
    assert ccr.run_analysis("analysis.toml").results() == first["results"]
    assert first["provenance"]["options"]["kernel_sir"]["random_state"] == 5


def test_run_and_check(frame):
    Path("sub").mkdir()
    Path("sub/a.toml").write_text(ANALYSIS)
    call("run sub/a.toml")
    assert list(results("sub/a.json")) == ["first_forward", "first", "save", "choices"]
    call("run sub/a.toml --out-dir .")
    stored = Path("sub/a.json").read_bytes()
    assert "are reproduced" in call("run sub/a.toml --check sub/a.json").stdout
    assert "are reproduced" in call("run --check a.json").stdout
    frame.loc[0, "a"] += 0.01
    frame.to_csv("data.csv", index=False)
    listed = call("run sub/a.toml --check sub/a.json", 1).stdout
    assert "Differs: The data file's SHA-256" in listed
    assert "Differs: first_forward / loadings / estimate" in listed
    assert Path("sub/a.json").read_bytes() == stored


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("analyze data.csv --out a.json", "either --response"),
        ("analyze dat.csv --response y --out a.json", "Did you mean 'data.csv'"),
        ("analyze data.csv --response z --out a.json", "'z'"),
        ("analyze data.csv --formula 'y ~ open(a)' --out a.json", "open"),
        (f"{QUICK} --option bandwidth --out a.json", "KEY=VALUE"),
        (f"{QUICK} --option bandwidth=-1 --out a.json", "bandwidth must be"),
        (f"{QUICK} --lags 2 --option lags=3 --out a.json", "twice"),
        (f"{QUICK} --out a.json --out a.docx", "format"),
        (f"{QUICK} --out a.json --out data.csv", "input"),
        (f"{QUICK} --out a.json --out data.csv/a.html", "Cannot write"),
        (f"{QUICK} --out a.json --export data.csv", "Cannot write"),
        (f"{QUICK} --out a.json --templates nowhere", "folder"),
        ("run missing.toml", "Cannot read missing.toml"),
        ("run late.toml", "Model 2: .*n_slices"),
        ("run good.toml good.toml", "both write"),
        ("run good.toml --check a.json", "not a JSON result"),
        ("rates --out a.docx", "format"),
        ("validate --out a.docx", "format"),
    ],
)
def test_mistakes_stop_before_any_fit_and_touch_nothing(line, message, monkeypatch):
    monkeypatch.setattr(Estimator, "fit_data", lambda *_: pytest.fail("A fit began."))
    Path("good.toml").write_text(ANALYSIS.replace("../", ""))
    Path("late.toml").write_text(ANALYSIS.replace("../", "") + "n_slices = 0\n")
    Path("a.json").write_text("kept")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    said = call(line, 1)
    assert re.fullmatch(f"Error: .*{message}.*\n", said.stderr), said.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_rds_input_is_not_overwritten_through_a_link(frame):
    import rdata

    rdata.write_rds("data.rds", frame)
    Path("link.rds").symlink_to("data.rds")
    assert "overwritten" in call("analyze data.rds --response y --out link.rds", 1).stderr


def test_stray_text_is_an_error_with_its_row(frame):
    frame["b"] = frame["b"].astype(str).str.replace(".", ",")
    frame.loc[6, "b"] = "about 3"
    frame.to_csv("data.csv", index=False, sep=";", decimal=",")
    assert "'about 3' in data row 7" in call(f"{QUICK} --out a.json", 1).stderr
    call("analyze data.csv --formula 'y ~ a + u' --no-diagnostics --out a.json")


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_line(frame):
    frame.assign(flat=1).to_csv("data.csv", index=False)
    said = call(f"{QUICK} --index u --option n_bootstrap=0 --out a.json").stderr.splitlines()
    assert said.count("Warning: Column 'flat' was left out: it is constant.") == 1


def test_a_fit_stands_when_its_diagnostics_cannot_be_made(monkeypatch):
    def refuse(*_, **__):
        raise ccr.InputError("Too few rows.")

    monkeypatch.setattr("condcov_report.diagnostics.convergence.convergence_diagnostics", refuse)
    call("analyze data.csv --response y --out a.json")
    assert "Too few rows." in json.loads(Path("a.json").read_text())["provenance"]["warnings"][0]


def test_without_pango_the_rest_is_written(monkeypatch):
    def no_pango(*_):
        raise PdfUnavailableError("Install Pango.")

    monkeypatch.setattr(report, "to_pdf", no_pango)
    assert "Install Pango" in call("demo --out-dir shown", 1).stderr
    written = {path.name for path in Path("shown").iterdir()}
    assert written == {"report.html", "report.json", "analysis.toml", "boston.csv"}
    assert Path("shown/report.html").stat().st_size < 2e6


def test_the_demo_keeps_an_edited_analysis_file(monkeypatch):
    monkeypatch.setattr(runner, "run_to_files", lambda *_, **__: (None, []))
    Path("analysis.toml").write_text("mine")
    call("demo --out-dir .")
    assert Path("analysis.toml").read_text() == "mine"


def test_rates():
    call(
        "rates --design S1 --rows 100 --rows 200 --rows 400 --replications 5 --seed 2 --out a.json"
    )
    study = ccr.simulate_rates(
        ccr.KernelSIR(), "S1", [100, 200, 400], n_replications=5, random_state=2
    )
    assert results() == ccr.Report(study).results()


@pytest.mark.filterwarnings("default")
def test_without_r_nothing_shows_as_passed(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    assert "not run" in call("validate --out a.json", 1).stdout
    said = call(f"{QUICK} --check-with-r --out a.json")
    (table,) = (t for t in results()["kernel_sir_r_check"]["tables"].values() if "verdict" in t)
    assert set(table["verdict"]) == {"not run"}
    assert "rpy2" in said.stderr


def test_help_loads_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", *MAIN[1:], "analyze", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in shown.stderr.split("\n")
    }
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "sklearn", "matplotlib", "numba", "jinja2", "rich"}
    assert "--check-with-r" in shown.stdout


def test_threads_change_no_byte():
    X, y = ccr.designs.S2.sample(30000, 0)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet("data.parquet")
    for threads in ("1", "3"):
        names = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "PYTHONHASHSEED")
        settings = os.environ | dict.fromkeys(names, threads) | {"SOURCE_DATE_EPOCH": "1"}
        line = f"analyze data.parquet --response y --out {threads}/a.json --out {threads}/a.html"
        subprocess.run([*MAIN, *line.split()], env=settings, check=True, capture_output=True)
    for name in ("a.json", "a.html"):
        assert Path("1", name).read_bytes() == Path("3", name).read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(number):
    Path("a.json").write_text("kept")
    line = f"{QUICK} --index u --option n_bootstrap=20000 --out a.json"
    with subprocess.Popen(
        [*MAIN, *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background ignores the signal, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline().startswith("Using")
        process.send_signal(number)
        said = process.stderr.read()
    assert process.returncode == 128 + number
    assert said.endswith("Stopped.\n") == (number == signal.SIGINT)
    assert "Traceback" not in said
    assert sorted(os.listdir()) == ["a.json", "data.csv"]
    assert Path("a.json").read_text() == "kept"
