import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
import rdata

import condcov_report as ccr
from condcov_report.reporting.document import Table
from condcov_report.reporting.export import to_csv, to_latex


class Odd:
    """A result with every type of column that a table may hold."""

    def tables(self):
        types = {
            "text": pd.Series(["é价", None, "NA"], dtype="str"),
            "number": [1.5, np.nan, -np.inf],
            "whole": pd.array([1, None, 3], dtype="Int64"),
            "large": [2**40, 0, 1],
            "flag": [True, False, True],
            "factor": pd.Categorical(["a", None, "b"]),
            "date": pd.to_datetime(["2020-01-01", None, "2020-01-03"]),
            "nothing": [None] * 3,
        }
        square = pd.DataFrame(np.eye(2), pd.Index(["term", "b"], name="term"), ["term", "b"])
        return {"types": pd.DataFrame(types), "square": square, "empty": pd.DataFrame({"a": []})}


def test_json_and_rds_take_every_type_of_column(tmp_path):
    ccr.Report(Odd()).write(tmp_path / "r.json", tmp_path / "r.rds")
    tables = json.loads((tmp_path / "r.json").read_bytes())["results"]["odd"]["tables"]
    assert tables["types"]["text"] == ["é价", None, "NA"]
    assert tables["types"]["number"] == [1.5, None, "-Inf"]
    assert tables["types"]["whole"] == [1, None, 3]
    assert tables["types"]["date"][1] is None
    assert tables["square"] == {"term": ["term", "b"], "term_2": [1, 0], "b": [0, 1]}
    frames = rdata.read_rds(tmp_path / "r.rds")["odd"]
    assert frames["types"]["text"].isna().tolist() == [False, True, False]
    assert frames["types"]["large"].tolist() == [2**40, 0, 1]
    assert frames["types"]["flag"].tolist() == [True, False, True]
    assert len(frames["empty"]) == 0


def test_the_rds_holds_the_tables_and_the_provenance(small_fit, small_report, tmp_path):
    small_report.write(tmp_path / "r.rds")
    read = rdata.read_rds(tmp_path / "r.rds")
    assert list(read["kernel_sir"]) == list(small_fit.tables())
    np.testing.assert_array_equal(
        read["kernel_sir"]["loadings"]["estimate"], *small_fit.components_
    )
    assert read["provenance"]["data"]["sha256"] == small_report.provenance()["data"]["sha256"]


def test_no_csv_cell_can_start_a_formula():
    starts = ["=1+1", "+a", "-b", "@c", "\t=d", "\r=e", "  =f", "＝g"]
    frame = pd.DataFrame({"=header": starts, "factor": pd.Categorical(starts), "number": -1.5})
    header, *rows = csv.reader(io.StringIO(to_csv(frame).decode("utf-8-sig"), newline=""))
    assert header[0] == "'=header"
    assert rows == [[f"'{text}", f"'{text}", "-1.5"] for text in starts]


def test_latex_shows_names_literally():
    frame = pd.DataFrame({"term": [r"[a_b] & $5% \input{x}"], "estimate": [-1.5e-9]})
    latex = to_latex(Table(frame, "Σ for #1"), "t").decode()
    assert r"{[}a\_b{]} \& \$5\% \textbackslash{}input\{x\} & $-$1.50$\times$10$^{-9}$ \\" in latex
    assert r"\caption{$\Sigma$ for \#1.}" in latex


def test_export_writes_whole_tables_and_each_figure(make_frame, tmp_path):
    model = ccr.ConditionalCovariance().fit_formula("y ~ .", make_frame(p=7))
    paths = ccr.Report(model, names=["../up"], diagnostics=False).export(tmp_path, figures=["pdf"])
    assert sorted(paths) == sorted(tmp_path.iterdir())
    entries = pd.read_csv(tmp_path / "up-entries.csv", dtype=str)
    assert list(map(float, entries["estimate"])) == model.tidy()["estimate"].tolist()
    assert len(list(tmp_path.glob("table-*.tex"))) == 2
    assert [path.read_bytes()[:4] for path in tmp_path.glob("figure-*")] == [b"%PDF"] * 2


def test_an_unknown_figure_format_is_refused(small_report, tmp_path):
    with pytest.raises(ccr.InputError, match="Choose from svg, pdf, png"):
        small_report.export(tmp_path, figures=["jpeg"])
