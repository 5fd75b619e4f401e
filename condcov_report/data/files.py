"""A data file as a DataFrame. Libraries do the reading; what is ambiguous is asked."""

import warnings
from collections.abc import Callable, Mapping
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, suggestion
from .readers.missing import Codes, Declared, MissingCodeWarning, suspected_codes
from .readers.r_files import read_r
from .readers.text import read_text
from .readers.typed import read_arrow, read_labelled
from .readers.workbook import read_workbook

_READERS: dict[str, Callable[..., pd.DataFrame]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".rds", ".rda", ".rdata"], read_r),
    **dict.fromkeys([".parquet", ".pq", ".feather"], read_arrow),
    **dict.fromkeys([".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt"], read_labelled),
}


def read_table(
    path: str | PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    header: bool = True,
    missing: Declared = None,
) -> pd.DataFrame:
    """Read a text table, a workbook, or a Parquet, Feather, R, Stata, SPSS or SAS file.

    The extension gives the format; an unknown one means text. A file that can be read in two ways
    raises `InputError`, whose message names the option that settles it.

    Parameters
    ----------
    sep : the character between cells, or "tab" or "space". By default whichever of tab, semicolon,
        bar, comma and spaces splits the lines evenly.
    decimal : "." or ","; the other one may then group thousands. By default the numbers tell.
    encoding : of a text file without a byte-order mark; UTF-8 by default.
    skip_rows : how many rows stand above the table. By default, empty rows and titles.
    sheet : the sheet of a workbook, the data frame of an .rda file or the file of a .zip archive.
    header : False if there is no row of names. The columns are then V1, V2 and so on, as in R.
    missing : further codes for missing values: one, a list, or a dict of them by column. "age=999"
        holds for one column. "none" says that values which look like codes are measurements.
    """
    path = Path(path)
    reader = _READERS.get(path.suffix.lower(), read_text)
    options = dict(sep=sep, decimal=decimal, encoding=encoding, skip_rows=skip_rows, sheet=sheet)  # noqa: C408
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if not header:
        given["header"] = False
    try:
        _check_options(given, reader)
        codes = Codes.of(missing)
        if not path.is_file():
            others = (other.name for other in path.parent.glob("*") if other.is_file())
            raise InputError(f"There is no such file.{suggestion(path.name, others)}")
        frame = reader(path, codes, **given)
        if frame.empty:
            raise InputError("There are no rows of data.")
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
    except PermissionError:
        raise InputError(f"Cannot read {path}: it is locked, or not yours to read.") from None
    except MemoryError, Warning:
        raise
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        raise InputError(
            f"Cannot read {path}: {error}. Check that the file is whole, and that its extension "
            "names its format."
        ) from error
    if not codes.complete:
        for code, columns in suspected_codes(frame).items():
            warnings.warn(MissingCodeWarning(code, columns), stacklevel=2)
    return frame


def _check_options(given: Mapping[str, Any], reader: Callable[..., pd.DataFrame]) -> None:
    for name in given:
        if name not in signature(reader).parameters:
            flag = "no-header" if name == "header" else name.replace("_", "-")
            raise InputError(f"--{flag} means nothing for this kind of file: leave it out.")
    if given.get("decimal", ".") not in (".", ","):
        raise InputError(f"--decimal is '.' or ',', not {given['decimal']!r}.")
    skip_rows = given.get("skip_rows", 0)
    if not isinstance(skip_rows, int) or skip_rows < 0:
        raise InputError(f"--skip-rows is a whole number from 0 up, not {skip_rows!r}.")
