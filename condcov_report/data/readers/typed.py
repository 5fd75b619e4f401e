"""Formats that store each column's type: Arrow's, and those of Stata, SPSS and SAS."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from .cells import with_integers
from .missing import Codes
from .names import check_names
from .summaries import summary_rows


def read_arrow(path: Path, codes: Codes) -> pd.DataFrame:
    read = pd.read_feather if path.suffix.lower() == ".feather" else pd.read_parquet
    frame = read(path)
    named = [name for name in frame.index.names if name and name not in frame.columns]
    return finished(frame.reset_index(level=named) if named else frame, codes)


def read_labelled(path: Path, codes: Codes, encoding: str | None = None) -> pd.DataFrame:
    """A file of Stata, SPSS or SAS. ReadStat turns the codes that it declares into NaN."""
    import pyreadstat

    kind = path.suffix.lower()[1:]
    read = getattr(pyreadstat, "read_" + {"zsav": "sav", "xpt": "xport"}.get(kind, kind))
    options: dict[str, Any] = {"encoding": encoding} if encoding and kind != "por" else {}
    catalogue = path.with_suffix(".sas7bcat")  # SAS keeps its value labels in a file apart.
    frame, about = read(str(path), dates_as_pandas_datetime=True, **options)
    labels = about.variable_value_labels
    if kind == "sas7bdat" and catalogue.is_file():
        formats = pyreadstat.read_sas7bcat(str(catalogue), **options)[1].value_labels
        labels = {name: formats.get(key, {}) for name, key in about.variable_to_label.items()}
    for name, column in frame.items():
        stored = about.readstat_variable_types[name]
        if stored == "string":
            column = column.mask(column == "")  # These programs have no other missing text.
        elif pd.api.types.infer_dtype(column) in ("integer", "floating", "empty"):
            column = column.astype(float)
        frame[name] = with_value_labels(codes.masked(column, name), labels.get(name, {}))
    return with_integers(finished(frame, codes))


def with_value_labels(column: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """A factor if every value that occurs has a label, and otherwise the column as it is."""
    values = column.dropna().unique() if labels else ()
    if not len(values) or not all(value in labels for value in values):
        return column
    levels = dict.fromkeys(labels[value] for value in sorted(values))  # Two codes may share one.
    return column.map(labels).astype(pd.CategoricalDtype(list(levels)))


def finished(frame: pd.DataFrame, codes: Codes) -> pd.DataFrame:
    """A typed table with checked names, without declared codes and rows of totals."""
    frame.columns = pd.Index(check_names([str(name) for name in frame.columns]))
    codes.check(frame.columns)
    for name in frame.columns[frame.dtypes == "object"]:
        kind = pd.api.types.infer_dtype(frame[name])
        if kind == "decimal":
            frame[name] = frame[name].astype(float)
        elif kind == "boolean":
            frame[name] = frame[name].astype("boolean")
        elif kind == "time":
            frame[name] = pd.to_timedelta(frame[name].map(str, na_action="ignore"))
    for name in frame.columns:
        if codes.of_column(name):
            frame[name] = codes.masked(frame[name], name)
    summaries = summary_rows(frame)
    return frame.iloc[pd.RangeIndex(len(frame)).delete(summaries)] if summaries else frame
