"""R's .rds and .rda files. rdata parses them, and each column is read by its R class."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataWarning, InputError
from .missing import Codes
from .names import named_or_only
from .packing import unzstd
from .typed import finished, with_value_labels

_ZSTD = b"\x28\xb5\x2f\xfd"


def read_r(
    path: Path, codes: Codes, encoding: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    content = path.read_bytes()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unknown file type|Wrong extension|Tag not")
            parsed = parse_data(
                unzstd(content) if content.startswith(_ZSTD) else content,
                altrep_constructor_dict={**DEFAULT_ALTREP_MAP, b"deferred_string": _deferred_text},
            )
    except (NotImplementedError, KeyError) as error:
        raise InputError(
            f"It is no R file, or holds an object that cannot be read without R ({error}). In R, "
            "save the data frame alone with saveRDS()."
        ) from None
    top = _Object(parsed.object, encoding or parsed.extra.encoding or "utf-8")
    objects = {path.stem: top}
    if top.type == "LIST":
        objects = top.entries(top.node)
    elif top.type == "VEC" and not top.is_table:
        objects = dict(zip(top.attribute("names"), top.parts, strict=False))
    table = named_or_only({k: v for k, v in objects.items() if v.is_table}, sheet, "data frame")
    columns = list(_columns(table, "", codes))
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)))
    frame.columns = pd.Index([name for name, _ in columns])
    if "row.names" in table.attributes and table.attributes["row.names"].type == "STR":
        frame.index = pd.Index(table.attribute("row.names"))
    return finished(frame, codes)


def _deferred_text(state: Any) -> tuple[Any, list[Any]]:
    """`as.character` of numbers, which R saves unconverted. rdata spells their NA as "nan"."""
    from rdata.parser import DEFAULT_ALTREP_MAP

    state.value[0].value = numbers = _doubles(state.value[0].value)
    info, cells = DEFAULT_ALTREP_MAP[b"deferred_string"](state)
    for at in np.flatnonzero(np.isnan(numbers)):
        cells[at].value = None
    return info, cells


def _doubles(values: np.ndarray) -> np.ndarray:
    doubles = np.ma.filled(values.astype(float), np.nan)
    return np.where(np.isnan(doubles), np.nan, doubles)  # R's NA is a NaN that numpy warns of.


class _Object:
    """One node of rdata's tree. Only what is asked for is converted, so a function is harmless."""

    def __init__(self, node: Any, encoding: str) -> None:
        self.node, self.encoding = node.referenced_object or node, encoding
        self.type: str = self.node.info.type.name

    def entries(self, pair: Any) -> dict[str, _Object]:
        """A pairlist by its tags."""
        found = {}
        while pair is not None and pair.info.type.name == "LIST":
            tag = self._text((pair.tag.referenced_object or pair.tag).value)
            found[str(tag)], pair = _Object(pair.value[0], self.encoding), pair.value[1]
        return found

    def _text(self, cell: Any) -> str | None:
        from rdata.conversion import convert_char

        text = convert_char(cell, default_encoding=self.encoding)
        if isinstance(text, bytes):
            raise InputError(f"{text!r} is not {self.encoding} text. Name that with --encoding.")
        return text

    @cached_property
    def attributes(self) -> dict[str, _Object]:
        return self.entries(self.node.attributes)

    def attribute(self, name: str) -> Any:
        return self.attributes[name].values if name in self.attributes else []

    @property
    def parts(self) -> list[_Object]:
        return [_Object(part, self.encoding) for part in self.node.value]

    @cached_property
    def values(self) -> Any:
        if self.type == "STR":
            return [self._text(cell) for cell in self.node.value]
        if self.type == "VEC":
            return [part.values for part in self.parts]
        return self.node.value if self.type in ("LGL", "INT", "REAL", "CPLX") else []

    @property
    def is_table(self) -> bool:
        if self.type == "VEC":
            return "data.frame" in self.attribute("class")
        return len(self.attribute("dim")) == 2 and any(self.attribute("dimnames")[1:])


def _columns(item: _Object, name: str, codes: Codes) -> Iterator[tuple[str, pd.Series]]:
    """A vector, or the columns of a matrix or data frame, named as R prints them."""
    prefix = f"{name}." if name else ""
    if "data.frame" in item.attribute("class"):
        for inner, part in zip(item.attribute("names"), item.parts, strict=True):
            yield from _columns(part, f"{prefix}{inner}", codes)
    elif (column := _vector(item, name, codes)) is None:
        message = f"Column {name!r} was left out: it is a list, not a column of values."
        warnings.warn(message, DataWarning, stacklevel=5)
    elif len(shape := item.attribute("dim")) > 1 and (len(column) > shape[0] or not name):
        n, inner_names = shape[0], (item.attribute("dimnames") or [[], []])[1]
        for j in range(len(column) // max(n, 1)):
            inner = inner_names[j] if len(shape) == 2 and inner_names else j + 1
            yield f"{prefix}{inner}", column.iloc[j * n : (j + 1) * n].reset_index(drop=True)
    else:
        yield name, column


def _vector(item: _Object, name: str, codes: Codes) -> pd.Series | None:
    classes, values = item.attribute("class"), item.values
    if "POSIXlt" in classes:
        sec, minute, hour, day, month, year = map(_doubles, values[:6])
        days = pd.to_datetime(
            {"year": year + 1900, "month": month + 1, "day": day}, errors="coerce"
        )
        return days + pd.to_timedelta(3600 * hour + 60 * minute + sec, unit="s")
    if item.type not in ("STR", "LGL", "INT", "REAL", "CPLX"):
        return None
    if "factor" in classes:
        # addNA() makes NA a level, which R's models then treat as any other.
        levels = ["NA" if level is None else level for level in item.attribute("levels")]
        merged, distinct = pd.factorize(pd.Index(levels))
        positions = np.append(-1, merged)[np.ma.filled(values, 0)]
        return pd.Series(pd.Categorical.from_codes(positions, distinct, "ordered" in classes))
    if "Date" in classes or "POSIXct" in classes:
        micros = _doubles(values) * (86_400e6 if "Date" in classes else 1e6)
        return pd.Series(np.where(np.isfinite(micros), micros, np.nan).round().astype("M8[us]"))
    if "integer64" in classes:
        whole = values.view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    if item.type in ("LGL", "INT"):
        kind = pd.arrays.BooleanArray if item.type == "LGL" else pd.arrays.IntegerArray
        column = pd.Series(kind(np.ma.getdata(values), np.ma.getmaskarray(values)))
    else:
        column = pd.Series(_doubles(values) if item.type == "REAL" else values)
    return _with_labels(column, item, name, codes) if "haven_labelled" in classes else column


def _with_labels(column: pd.Series, item: _Object, name: str, codes: Codes) -> pd.Series:
    """A column that haven read from SPSS or Stata, as the original file would give it."""
    column = codes.masked(column.mask(column.isin(list(item.attribute("na_values")))), name)
    if len(ends := item.attribute("na_range")):
        column = column.mask(column.between(*ends).fillna(False))
    if "labels" not in item.attributes:
        return column
    labels = item.attributes["labels"]
    return with_value_labels(
        column, dict(zip(labels.values, labels.attribute("names"), strict=True))
    )
