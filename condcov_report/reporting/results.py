"""Every result table, as JSON's values and as an R file."""

import gzip
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from ..registry import default_name as default_name


def unique(names: Iterable[str]) -> list[str]:
    """The names, with _2, _3, ... after those that repeat an earlier one."""
    found: dict[str, None] = {}
    for name in names:
        candidate, copy = name, 1
        while candidate in found:
            copy += 1
            candidate = f"{name}_{copy}"
        found[candidate] = None
    return list(found)


def tables_of(result: Any) -> dict[str, pd.DataFrame]:
    """A result's tables, with any row labels as a first column and distinct text for headers."""
    tables = {}
    for name, frame in result.tables().items():
        labelled = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
        flat = frame.reset_index(drop=not (labelled and len(frame)), allow_duplicates=True)
        tables[name] = flat.set_axis(unique(map(str, flat.columns)), axis="columns")
    return tables


def jsonable(value: Any) -> Any:
    """A value in JSON's types. A table becomes {column: values}; NaN becomes null."""
    if isinstance(value, pd.DataFrame):
        return {str(key): _column(column) for key, column in value.items()}
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [jsonable(item) for item in value]
    if value is None or isinstance(value, str | int):
        return value
    if pd.isna(value) is True:
        return None
    if isinstance(value, float):
        return value if isfinite(value) else "Inf" if value > 0 else "-Inf"  # As jsonlite reads.
    if is_dataclass(value):
        return {field.name: jsonable(getattr(value, field.name)) for field in fields(value)}
    # An address in memory would differ from run to run.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))


def _column(column: pd.Series) -> list[Any]:
    values = column.tolist()
    if column.dtype == object or not isinstance(values[0] if values else 0, str | int | float):
        return jsonable(values)
    odd = column.isna().to_numpy()
    if column.dtype.kind == "f":
        odd = odd | np.isinf(column.to_numpy(dtype=float, na_value=np.nan))
    for row in np.flatnonzero(odd):
        values[row] = jsonable(values[row])
    return values


def _for_r(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame in the types that R has: doubles, 32-bit integers, logicals and text."""
    columns = {}
    for key, column in frame.infer_objects().items():
        if pd.api.types.infer_dtype(column) == "boolean":
            columns[key] = column.astype("boolean")
        elif column.dtype.kind in "iu" and not (column.abs() >= 2**31).any():
            columns[key] = column.astype("Int32")
        elif column.dtype.kind in "iuf":
            columns[key] = column.astype(float)
        else:
            columns[key] = column.astype("string[python]")
    return pd.DataFrame(columns).set_axis(pd.RangeIndex(1, len(frame) + 1))


def _within_r(value: Any) -> Any:
    """R's integers have 32 bits. A larger one becomes a double, or text if that would round it."""
    if isinstance(value, dict):
        return {key: _within_r(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_within_r(item) for item in value]
    if isinstance(value, int) and abs(value) >= 2**31:
        return float(value) if abs(value) <= 2**53 else str(value)
    return value


def to_rds(tables: Mapping[str, Mapping[str, pd.DataFrame]], provenance: dict[str, Any]) -> bytes:
    """A named list with a list of data frames for each result, and then `provenance`."""
    from rdata.conversion import convert_python_to_r_data
    from rdata.unparser import unparse_fileobj

    content = {
        key: {name: _for_r(frame) for name, frame in frames.items()}
        for key, frames in tables.items()
    }
    buffer = io.BytesIO()
    whole = {**content, "provenance": _within_r(provenance)}
    unparse_fileobj(buffer, convert_python_to_r_data(whole))
    return gzip.compress(buffer.getvalue(), compresslevel=1, mtime=0)
