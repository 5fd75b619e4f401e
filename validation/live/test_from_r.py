"""Files that pass between R and the package, and the package driven from R."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr

ROOT = Path(__file__).parents[2]
FRAME = """
d <- data.frame(x = c(1.5, NA, pi), k = c(NA, 2L, 3L), flag = c(TRUE, NA, FALSE),
                f = factor(c("b", "a", NA), levels = c("b", "a")), s = c("\\u00e9", NA, "NA"),
                day = as.Date("2020-01-01") + 0:2)
"""


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("d.rds", "saveRDS(d, 'd.rds')"),
        ("d.rds", "saveRDS(d, 'd.rds', compress = 'xz', version = 2)"),
        ("d.rda", "save(d, file = 'd.rda')"),
    ],
)
def test_we_read_what_r_writes(name, code, rscript, tmp_path):
    rscript("-e", (FRAME + code).replace("\n", " ").replace(" save", "; save"))
    frame = ccr.read_table(tmp_path / name)
    assert frame.x.dropna().tolist() == [1.5, np.pi]
    assert frame.k.dropna().tolist() == [2, 3]
    assert frame.flag.dropna().tolist() == [True, False]
    assert frame.f.cat.categories.tolist() == ["b", "a"]
    assert frame.s.dropna().tolist() == ["é", "NA"]
    assert frame.isna().sum().tolist() == [1, 1, 1, 1, 1, 0]
    assert frame.day.iloc[2] == pd.Timestamp("2020-01-03")


def test_our_boston_is_that_of_mass(rscript, tmp_path):
    rscript("-e", "saveRDS(MASS::Boston, 'boston.rds')")
    theirs = ccr.read_table(tmp_path / "boston.rds").drop(columns="black")
    assert np.array_equal(theirs.to_numpy(float), ccr.datasets.load_boston().to_numpy(float))


def test_r_reads_every_table_that_we_write(rscript, tmp_path):
    data = ccr.datasets.load_boston().rename(columns={"rm": "pièces <b>"})
    model = ccr.SIR().fit(data.drop(columns="medv"), data.medv)
    ccr.Report(model).write(tmp_path / "out.rds")
    code = "r <- readRDS('out.rds')$sir; stopifnot(sapply(r, is.data.frame));"
    code += "cat(jsonlite::toJSON(r, dataframe = 'columns', digits = NA, na = 'null'))"
    read = json.loads(rscript("-e", code))
    assert read.keys() == model.tables().keys()
    for name, table in model.tables().items():
        for column, values in table.items():
            expected = [None if pd.isna(value) else value for value in values]
            close = pytest.approx(expected, rel=1e-13) if values.dtype.kind == "f" else expected
            assert read[name][column] == close


def test_plain_reticulate_keeps_missing_values_formulas_and_tables(rscript):
    printed = json.loads(rscript(Path(__file__).with_name("plain_reticulate.R")))
    assert printed["pbc_rows"] == printed["converted_early_rows"] == printed["lm_rows"] == 282
    assert printed["copper_p"] < 1e-10
    assert printed["logical_missing"] == {"flag": 2}
    assert printed["formula"] == "log(bili) ~ age + poly(albumin, 2)"
    assert printed["term"] == ["age", "chol", "copper", "albumin"]
    assert printed["tidy_is_plain"]
    assert all("missing" in message for message in printed["refusals"])
    assert len(printed["refusals"]) == 2


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The folder in which `R CMD check` installed the R package and ran its tests."""
    folder = tmp_path_factory.mktemp("check")
    # R's messages are read below, and its check needs no list of packages from a repository.
    (folder / "profile.R").write_text("options(repos = character())\n")
    settings = {"RETICULATE_PYTHON": sys.executable, "LANGUAGE": "en", "LC_ALL": "C.UTF-8"}
    settings["R_PROFILE_USER"] = str(folder / "profile.R")
    package = f"condcovreport_{ccr.__version__}.tar.gz"  # The two versions go together.
    for command in (["build", ROOT / "r"], ["check", "--no-manual", package]):
        done = subprocess.run(
            ["R", "CMD", *command],
            cwd=folder,
            env=os.environ | settings,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
    return folder / "condcovreport.Rcheck"


def test_the_r_package_passes_its_check_and_its_tests(checked):
    log = (checked / "00check.log").read_text(encoding="utf-8")
    assert "Status: OK" in log, log
    tests = (checked / "tests" / "testthat.Rout").read_text(encoding="utf-8")
    assert re.search(r"FAIL 0 \| WARN 0 \| SKIP 0 \| PASS [1-9]", tests), tests


def test_the_example_and_the_r_code_of_the_manual_run(checked, rscript, tmp_path, monkeypatch):
    monkeypatch.setenv("R_LIBS", os.pathsep.join([str(checked), os.environ.get("R_LIBS", "")]))
    page = (ROOT / "docs" / "coming-from-r.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```r\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    example = (ROOT / "examples" / "from_r.R").read_text(encoding="utf-8")
    (tmp_path / "all.R").write_text("\n".join([example, *blocks]), encoding="utf-8")
    printed = rscript("all.R")
    model = ccr.KernelSIR().fit_formula(
        "medv ~ log(crim) + rm + nox + lstat", ccr.datasets.load_boston()
    )
    assert f"directions: {model.n_components_}" in printed
    assert f"{model.eigenvalues_[0]:.4f}" in printed
    assert "medv" in (tmp_path / "boston.html").read_text(encoding="utf-8")
