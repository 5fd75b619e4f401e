"""Files as people save them give the clean file's table, or a message that says what to do."""

import bz2
import datetime
import decimal
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata

from condcov_report import DataWarning, InputError, KernelSIR, read_table
from condcov_report.data.readers.missing import suspected_codes

CLEAN = "dose,count,site\n0.5,12,Zürich\n1.25,7,None\nNA,30,Bern\n-2.75,1500,Bern\n"
TABLE = pd.DataFrame(
    {
        "dose": [0.5, 1.25, np.nan, -2.75],
        "count": [12, 7, 30, 1500],
        "site": ["Zürich", "None", "Bern", "Bern"],
    }
)
FOR_R = TABLE.astype({"site": object})
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";")
EUROPEAN = SEMICOLONS.replace(".", ",")


def lines(*parts):
    return "\n".join(parts) + "\n"


def assert_clean(frame):
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), TABLE, check_dtype=False)
    assert [frame[name].dtype.kind for name in ("dose", "count")] == ["f", "i"]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "points for thousands": EUROPEAN.replace("1500", "1.500"),
    "spaces for thousands": EUROPEAN.replace("1500", "1\u00a0500"),
    "commas for thousands": CLEAN.replace("1500", '"1,500"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": lines("", HEADER, "", ROWS[0], "  ", ",,", *ROWS[1:], ",,", ""),
    "title": "Trial 7\n\n" + CLEAN,
    "padded title": "Trial 7,,\n,,\n" + CLEAN,
    "title with a comma": "Trial 7, spring\n" + EUROPEAN,
    "Excel's sep line": "sep=;\n" + SEMICOLONS,
    "spaces": CLEAN.replace(",", " , "),
    "closing separators": CLEAN.replace("\n", ",\n"),
    "closing separators in the data": lines(HEADER, *(row + "," for row in ROWS)),
    "closing separator in the header": lines(HEADER + ",", *ROWS),
    "write.csv": lines('"",' + HEADER, *(f'"{i}",{row}' for i, row in enumerate(ROWS, 1))),
    "write.table": lines(HEADER, *(f'"r{i}",{row}' for i, row in enumerate(ROWS, 1))),
    "whole numbers with a point": CLEAN.replace("12", "12.0"),
    "other missing marks": CLEAN.replace("NA", "#N/A"),
    "question mark": CLEAN.replace("NA", "?"),
    "spreadsheet error": CLEAN.replace("NA", "#DIV/0!"),
    "Unicode Text": CLEAN.replace(",", "\t").encode("utf-16"),
    "title with a comma, then an empty row": "Trial 7, spring\n\n" + CLEAN,
    "title as wide as the table": "Trial 7, spring, 2024\n\n" + CLEAN,
    "source": CLEAN + "Source: the survey, wave 2\n",
    "notes": CLEAN + ",,\nProvisional,,\n* Doses in mg,,\n",
    "comments": "# Exported, 2024, by hand\n" + CLEAN + "# End\n",
    "single spaces": CLEAN.replace(",", " "),
    "aligned": lines(*("{:>6} {:>8}  {:<9}".format(*row.split(",")) for row in [HEADER, *ROWS])),
    "spaces and tabs": lines(
        *(row.replace(",", " ", 1).replace(",", "\t") for row in [HEADER, *ROWS])
    ),
    "uneven tabs": CLEAN.replace(",", "\t").replace("7\t", "7\t\t").replace("30\t", "30  "),
    "spaces and decimal commas": EUROPEAN.replace(";", "  "),
    "a space before quotes": lines(HEADER, *(', "'.join(row.rsplit(",", 1)) + '"' for row in ROWS)),
    "all in quotes": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS])),
    "dollars": lines(
        HEADER, "$0.50,12%,Zürich", "$1.25,7%,None", "NA,30%,Bern", "-$2.75,1500 %,Bern"
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_ordinary_forms_give_the_clean_table(read, form):
    assert_clean(read(SAME[form]))


SETTLED = {
    "Windows text": (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
    "quoted decimal commas": (
        lines(HEADER, '"0,5",12,Zürich', '"1,25",7,None', "NA,30,Bern", '"-2,75",1500,Bern'),
        "--decimal",
        {"decimal": ","},
    ),
    "details above": ("Exported,today\n" + CLEAN, "--skip-rows", {"skip_rows": 1}),
    "padded details above": ("Exported,today,\n" + CLEAN, "--skip-rows 1", {"skip_rows": 1}),
}


@pytest.mark.parametrize("form", SETTLED)
def test_the_option_that_the_message_names_settles_it(read, form):
    content, flag, options = SETTLED[form]
    with pytest.raises(InputError, match=flag):
        read(content)
    assert_clean(read(content, **options))


@pytest.mark.parametrize("mark", ".,")
def test_three_digits_after_the_only_mark_are_ambiguous(read, mark):
    content = f"a;b\n1{mark}250;1\n12{mark}500;2\n"
    with pytest.raises(InputError, match=f"'1{mark}250' in column 'a'.*--decimal"):
        read(content)
    assert read(content, decimal=mark)["a"].tolist() == [1.25, 12.5]
    assert read(content, decimal=",."[mark == ","])["a"].tolist() == [1250, 12500]


def test_a_header_of_numbers_needs_confirming(read):
    content = "400,410,420\n1,2,3\n4,5,6\n"
    with pytest.raises(InputError, match="--skip-rows 0"):
        read(content)
    assert list(read(content, skip_rows=0)) == ["400", "410", "420"]


def test_quoted_numbers_above_bare_ones_are_names(read):
    assert list(read('"1990","2000"\n1,2\n3,4\n')) == ["1990", "2000"]


def test_long_quoted_texts_do_not_hide_the_separator(read):
    text = "\n".join(["see 1 and 2"] * 9)
    assert read('"x1","note"\n' + f'1,"{text}"\n' * 4)["note"].tolist() == [text] * 4


def test_a_last_row_with_a_starred_label_is_data(read):
    assert read("town,a,b\nRome,1,2\n*Bern,,4\n")["b"].tolist() == [2, 4]


def test_commas_in_names_do_not_pass_for_separators(read):
    frame = read("mass, kg;height, m\n70,5;1,8\n60,5;1,7\n")
    assert frame.to_dict("list") == {"mass, kg": [70.5, 60.5], "height, m": [1.8, 1.7]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (HEADER + "\n", {}, "no rows"),
        (lines(HEADER, ROWS[0], "", "1.25,Bern", *ROWS), {}, "Line 4 has 2 cells"),
        (lines("id,x,y", "1,2,5,3", "2,7,5,4"), {}, "Line 2 has 4 cells"),
        (CLEAN.replace("None", '"None'), {}, "never closed"),
        (CLEAN.replace("count", "dose "), {}, "2 columns are named 'dose'"),
        (SEMICOLONS.replace("1.25", "1,25"), {}, "both '0.5'.*'1,25'"),
        (CLEAN + "8,9,Total\n", {}, "last row reads 'Total'"),
        (CLEAN, {"sheet": "a"}, "--sheet means nothing"),
        (CLEAN, {"decimal": ";"}, "--decimal is"),
        (CLEAN, {"skip_rows": -1}, "--skip-rows is"),
        (CLEAN, {"skip_rows": 9}, "leaves nothing"),
        (CLEAN, {"sep": "::"}, "--sep is one character"),
        (CLEAN, {"encoding": "klingon"}, "--encoding"),
    ],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "rds", "dta", "sav", "xpt", "csv.zip"])
def test_a_damaged_file_is_an_input_error(read, suffix):
    with pytest.raises(InputError, match=f"Cannot read .*data.{suffix}"):
        read(CLEAN, f"data.{suffix}")


def test_a_missing_file_suggests_its_neighbour(read, tmp_path):
    read(CLEAN)
    with pytest.raises(InputError, match=r"Did you mean 'data\.csv'"):
        read_table(tmp_path / "date.csv")


def test_numbers_come_back_to_the_last_bit(read):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(0, 20, (200, 2)), columns=["a", "b"])
    for options in ({}, {"sep": ";", "decimal": ","}):
        assert (read(frame.to_csv(**options)).to_numpy() == frame.to_numpy()).all()


def test_labels_stay_labels(read):
    frame = read('kind,ok,note\nN/A,TRUE,"a, ""b""\nc"\nnull,FALSE,<script>\nx,NA,\n')
    assert frame["kind"].tolist() == ["N/A", "null", "x"]
    assert frame["ok"].tolist()[:2] == [True, False]
    assert frame["note"].tolist()[:2] == ['a, "b"\nc', "<script>"]
    assert frame.iloc[2].isna().tolist() == [False, True, True]


def test_an_unnamed_column_of_measurements_is_kept(read):
    assert list(read(",y\n0.5,1\n0.7,2\n")) == ["column 1", "y"]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y"])
def test_dates_with_one_reading_are_dates(read, form):
    days = pd.to_datetime(["2024-02-01", "2024-02-13"])
    assert read(lines("day,x", *days.strftime(form + ",1")))["day"].tolist() == days.tolist()


def test_dates_with_two_readings_stay_text(read):
    frame = read("iso,slashes\n2024-02-01,01/02/2024\n2024-03-01 10:30,01/03/2024\n")
    assert frame["iso"].tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 3, 1, 10, 30)]
    assert frame["slashes"].tolist() == ["01/02/2024", "01/03/2024"]


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(read, suffix, library):
    assert_clean(read(library.compress(CLEAN.encode()), f"data.csv.{suffix}"))


def test_archives(tmp_path):
    path = tmp_path / "data.csv.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data.csv", CLEAN)
        archive.writestr("__MACOSX/._data.csv", "?")
    assert_clean(read_table(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", "a,b\n1,2\n")
    with pytest.raises(InputError, match="--sheet"):
        read_table(path)
    assert_clean(read_table(path, sheet="data.csv"))


@pytest.mark.parametrize("rows", [ROWS, [f"a,b,{row}" for row in ROWS]])
def test_a_file_without_a_header(read, rows):
    with pytest.raises(InputError, match="--no-header"):
        read(lines(*rows))
    frame = read(lines("A title", *rows), header=False)
    assert list(frame)[:3] == ["V1", "V2", "V3"]
    assert_clean(frame.iloc[:, -3:].set_axis(TABLE.columns, axis=1))


def test_labels_with_spaces_in_aligned_columns(read):
    frame = read("town      size\nNew York  8\nRome      3\nLa Paz    1\n")
    assert frame.to_dict("list") == {"town": ["New York", "Rome", "La Paz"], "size": [8, 3, 1]}
    assert read('x,y\n1.5, "a, b"\n2, "c"\n')["y"].tolist() == ["a, b", "c"]


def test_quoted_codes_are_labels_and_quoted_numbers_are_numbers(read):
    frame = read('zip,part,size,x\n"01","1.1","4",1\n"001","1.10","6",2\n"01","1.1","8",3\n')
    assert list(frame["zip"].cat.categories) == ["001", "01"]
    assert list(frame["part"].cat.categories) == ["1.1", "1.10"]
    assert frame["size"].tolist() == [4, 6, 8]


TOWNS = ["a,12,1.5", "b,30,2.25", "c,7,4", "d,21,0.5", "e,10,1.75", "f,4,2"]
SUMMARIES = {
    "last": [*TOWNS, "Total,84,12"],
    "first": ["Total,84,12", *TOWNS],
    "above a note": [*TOWNS, "Total,84,12", "", "Source: the census"],
    "in other words": [*TOWNS, "Total (all towns),84,12"],
    "beside an average": [*TOWNS, "Total,84,2"],
    "without a label": [*TOWNS, ",84,12"],
    "under any name": [*TOWNS[:2], "Country,84,12", *TOWNS[2:]],
    "mean and deviation": [*TOWNS, "Mean,14,2", "SD,9.7,1.15"],
    "subtotals": [*TOWNS[:3], "Subtotal,49,7.75", *TOWNS[3:], "Subtotal,35,4.25", "Total,84,12"],
}


@pytest.mark.parametrize("form", SUMMARIES)
def test_rows_that_summarise_the_others_are_left_out_by_name(read, form):
    with pytest.warns(DataWarning, match=r"Data row \d.* was left out"):
        frame = read(lines("town,n,x", *SUMMARIES[form]))
    pd.testing.assert_frame_equal(frame, read(lines("town,n,x", *TOWNS)))


def test_years_above_a_total_are_numbers(read):
    years = [f"{2000 + at}{row[1:]}" for at, row in enumerate(TOWNS)]
    with pytest.warns(DataWarning, match="'Total'"):
        assert read(lines("year,n,x", *years, "Total,84,12"))["year"].dtype.kind == "i"


@pytest.mark.filterwarnings("error")
def test_a_company_and_a_state_are_observations(read):
    assert len(read(lines("name,n,x", "Total,9,3", *TOWNS, "SD,5,7"))) == 8


@pytest.fixture
def sensor():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ozone": rng.uniform(200, 2000, 100), "y": rng.normal(size=100)}).round(1)
    frame.loc[::5, "ozone"] = -200
    return frame.to_csv(index=False)


def test_a_likely_code_for_missing_values_is_named(read, sensor):
    with pytest.warns(DataWarning, match="-200 stands in 20 rows of 'ozone'.*--missing=-200"):
        read(sensor)


@pytest.mark.filterwarnings("error")
def test_declared_codes(read, sensor):
    for missing in (-200, "-200", ["x", "ozone=-200"], {"ozone": [-200.0]}):
        assert read(sensor, missing=missing).isna().sum().tolist() == [20, 0]
    assert read(sensor, missing="none")["ozone"].min() == -200
    assert_clean(read(CLEAN.replace("NA", "-"), missing="-"))
    with pytest.raises(InputError, match="Did you mean 'ozone'"):
        read(sensor, missing="ozon=-200")


@pytest.mark.parametrize("stray", ["<0,05", "-"])
def test_numbers_among_much_stray_text_are_no_factor(read, stray):
    rows = [f"{at};{stray if at % 3 else f'{at},5'}" for at in range(48)]
    with pytest.raises(InputError, match=f"holds numbers, but has the text '{stray}'"):
        KernelSIR().fit_formula("y ~ x", read(lines("y;x", *rows)))


@pytest.mark.parametrize("late", ["1.5,3,Bern", "?,3,Bern", "Source: the census"])
def test_a_large_file_is_read_as_a_small_one_is(read, late):
    large = read(lines("A title", HEADER, *ROWS * 80_000, late))
    small = read(lines("A title", HEADER, *ROWS, late))
    pd.testing.assert_frame_equal(large[-len(small) :].reset_index(drop=True), small)
    assert len(large) == len(small) + 4 * 79_999


def test_a_late_byte_of_another_encoding_is_noticed(read):
    with pytest.raises(InputError, match="--encoding"):
        read(b"a,b\n" + b"1,x\n" * 300_000 + b"2,Z\xfcrich\n" + b"1,x\n" * 9000)


def test_merged_cells_hold_their_value_in_every_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["A title"], ["site", "x"], ["A", 1], [None, 2], ["B", 3], [], ["Source: us"]):
        book.active.append(row)
    for cells in ("A1:B1", "A3:A4", "A7:B7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").to_dict("list") == {"site": [*"AAB"], "x": [1, 2, 3]}


def test_workbooks(tmp_path):
    path = tmp_path / "book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame(columns=["A title"]).to_excel(book, sheet_name="trial", index=False)
        TABLE.to_excel(book, sheet_name="trial", startrow=2, startcol=1, index=False)
        days = [datetime.date(2024, 1, day) for day in (1, 2)]
        other = pd.DataFrame({"day": days, "x": [1.234, 0.1 + 0.7], "ok": [True, False]})
        other.to_excel(book, sheet_name="other", index=False)
    with pytest.raises(InputError, match=r"'trial', 'other'.*--sheet"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'trial'"):
        read_table(path, sheet="trail")
    assert_clean(read_table(path, sheet="trial"))
    for mark in ".,":
        frame = read_table(path, sheet="other", decimal=mark)
        assert frame.iloc[0].tolist() == [pd.Timestamp("2024-01-01"), 1.234, True]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.parquet", TABLE.to_parquet),
        ("a.parquet", TABLE.set_index("dose").to_parquet),
        ("a.feather", TABLE.to_feather),
        ("a.dta", lambda path: TABLE.to_stata(path, write_index=False, version=118)),
        ("a.rds", lambda path: rdata.write_rds(path, FOR_R)),
        ("a.RData", lambda path: rdata.write_rda(path, {"trial": FOR_R, "n": 4})),
    ],
)
def test_typed_formats(tmp_path, name, write):
    write(tmp_path / name)
    assert_clean(read_table(tmp_path / name))


def test_decimals_in_parquet_are_numbers(tmp_path):
    pd.DataFrame({"price": [decimal.Decimal("1.50")]}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet")["price"].dtype == float


def test_an_rda_file_with_two_frames_needs_a_choice(tmp_path):
    rdata.write_rda(tmp_path / "a.rda", {"first": FOR_R[:1], "second": FOR_R})
    with pytest.raises(InputError, match="--sheet"):
        read_table(tmp_path / "a.rda")
    assert_clean(read_table(tmp_path / "a.rda", sheet="second"))


@pytest.mark.parametrize(
    ("first", "last", "is_code"), [(1, 45, False), (18, 50, True), (1, 7, True), (1, 31, True)]
)
def test_99_is_a_label_only_near_the_end_of_a_numbering(first, last, is_code):
    frame = pd.DataFrame({"x": [*range(first, last + 1), 99, 99, 99]})
    assert suspected_codes(frame) == ({99: {"x": 3}} if is_code else {})
