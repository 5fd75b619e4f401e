"""Formats that store types give back what R, Stata's and SPSS's writers, and Arrow put in."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from condcov_report import DataWarning, InputError, read_table

FROM_R = Path(__file__).with_name("from_r")  # Written by write.R there.
DAYS = [pd.Timestamp("2020-06-01"), None, pd.Timestamp("1960-01-31")]
MOMENTS = [pd.Timestamp("2020-06-01 10:30"), None, pd.Timestamp("1999-12-31 23:59:59")]
PLAIN = {
    "real": [0.1, None, -2.5e-8],
    "whole": [1, None, 3],
    "logical": [True, None, False],
    "text": ["Zürich", None, 'a, "b"'],
    "factor": ["low", None, "high"],
    "date": DAYS,
    "moment": MOMENTS,
}


def cells(frame):
    return {name: [None if pd.isna(v) else v for v in column] for name, column in frame.items()}


@pytest.mark.parametrize("name", sorted(path.name for path in FROM_R.glob("plain*")))
def test_every_type_that_r_writes_comes_back_with_its_missing_value(name):
    frame = read_table(FROM_R / name)
    expected = dict(list(PLAIN.items())[: 6 if name.endswith("txt") else 7])
    if name.endswith(("xpt", "sas7bdat")):
        expected["factor"] = [1, None, 2]  # SAS files hold no labels.
    if name.endswith(("csv", "txt")):  # A row of nothing but NA is an empty row.
        kept = [0, 2] if name == "plain-2.csv" else [0, 1, 2]
        expected = {key: [values[at] for at in kept] for key, values in expected.items()}
    assert cells(frame) == expected
    if name.endswith(("rds", "RData", "dta", "sav")):
        assert list(frame["factor"].cat.categories) == ["low", "high"]


def test_the_classes_of_r():
    frame = read_table(FROM_R / "odd.rds")
    assert frame.pop("z").tolist() == pytest.approx([-(0.5**0.5), np.nan, 0.5**0.5], nan_ok=True)
    assert cells(frame) == {
        "series": [10, 20, 30],
        "whole_date": [pd.Timestamp("1970-01-02"), None, pd.Timestamp("1970-01-04")],
        "digits": ["1", None, "3"],
        "big": [10, None, 20],
        "with_na": ["a", "NA", "a"],
        "ranked": ["b", None, "a"],
        "wait": [1, None, 3],
        "clock": MOMENTS,
        "pair.u": [1, 2, 3],
        "pair.v": [4, None, 6],
        "coded": ["no", None, "yes"],
        "score": [12, None, 30],
    }
    assert frame["ranked"].cat.ordered


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("declared.sav", {"coded": ["no", None, "yes"], "score": [12, None, 30]}),
        ("tagged.dta", {"reason": ["ill", None, "away"]}),
        ("matrix.rds", {"a": [1, None], "b": [3, 4]}),
        (
            "codes.csv",
            {
                "code": ["01", "001", "1.10", None],
                "region": ["NA", "EU", None, "NA"],
                "x": [1, 2, 3, 4],
            },
        ),
    ],
)
def test_what_a_file_declares_is_believed(name, expected):
    assert cells(read_table(FROM_R / name)) == expected


def test_two_columns_of_one_name_in_r():
    with pytest.raises(InputError, match="2 columns are named 'a'"):
        read_table(FROM_R / "twice.rds")


def test_a_list_column_is_left_out_by_name():
    with pytest.warns(DataWarning, match="'b' was left out: it is a list"):
        assert cells(read_table(FROM_R / "list.rds")) == {"a": [1, 2]}


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_a_column_is_a_factor_when_all_its_values_are_labelled(tmp_path, kind):
    columns = {"age": [31, 45, 999], "scale": [1, 4, 7], "vote": [3, 1, 2], "town": ["a", "", "b"]}
    labels = {
        "age": {999: "refused"},
        "scale": {1: "never", 7: "always"},
        "vote": {1: "yes", 2: "other", 3: "other"},
    }
    path = tmp_path / f"a.{kind}"
    write = getattr(pyreadstat, f"write_{kind}")
    write(pd.DataFrame(columns), str(path), variable_value_labels=labels)
    frame = read_table(path)
    assert cells(frame) == columns | {"vote": ["other", "yes", "other"], "town": ["a", None, "b"]}
    assert list(frame["vote"].cat.categories) == ["yes", "other"]
    assert cells(read_table(path, missing=999))["age"] == [31, 45, None]
    assert cells(read_table(path, missing="vote=1"))["vote"] == ["other", None, "other"]


@pytest.mark.parametrize("suffix", ["dta", "sav", "zsav", "xpt", "parquet", "feather", "xlsx"])
def test_every_type_that_python_writes_comes_back_with_its_missing_value(tmp_path, suffix):
    expected = {key: values for key, values in PLAIN.items() if key != "factor"}
    expected["row"] = [1, 2, 3]
    frame = pd.DataFrame(expected).astype({"whole": "Int32", "logical": "boolean"})
    frame["date"] = [datetime.date(2020, 6, 1), None, datetime.date(1960, 1, 31)]
    if suffix in ("dta", "sav", "zsav", "xpt"):
        frame["logical"] = frame["logical"].astype(float)  # These formats have no logicals.
    path = str(tmp_path / f"a.{suffix}")
    {
        "dta": lambda: pyreadstat.write_dta(frame, path),
        "sav": lambda: pyreadstat.write_sav(frame, path),
        "zsav": lambda: pyreadstat.write_sav(frame, path, compress=True),
        "xpt": lambda: pyreadstat.write_xport(frame, path),
        "parquet": lambda: frame.to_parquet(path),
        "feather": lambda: frame.to_feather(path),
        "xlsx": lambda: frame.to_excel(path, index=False),
    }[suffix]()
    found = read_table(path)
    found["date"] = pd.to_datetime(found["date"])
    assert cells(found) == expected
