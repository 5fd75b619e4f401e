"""The Python half of the R package: R's values in, and values that R can make plain out.

reticulate's own conversion of data frames loses missing values and dates, so nothing here uses it.
"""

import inspect
import io
import pickle
import warnings
from annotationlib import Format
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

import condcov_report as ccr
from condcov_report import registry
from condcov_report.engine.families import FAMILIES
from condcov_report.errors import InputError, suggestion

# Each argument as a name, which is empty for one given by position, and a value.
Arguments = list[list[Any]]

_SECONDS_A_DAY = 86_400
_LARGEST_INTEGER = 2**31 - 1


def _column(kind: str, values: np.ndarray, levels: Any = (), zone: str | None = None) -> Any:
    values = np.array(values, dtype=np.float64)  # R owns the memory that it passed.
    absent = np.isnan(values)
    values[absent] = np.nan  # R's NA is a signalling NaN, which numpy would warn of.
    if kind in ("factor", "ordered", "text"):
        codes = np.where(absent, 0, values).astype(np.intp) - 1
        if kind == "text":
            return np.array([*levels, None], dtype=object)[codes]
        return pd.Categorical.from_codes(codes, list(levels), ordered=kind == "ordered")
    if kind in ("date", "time"):
        seconds = np.where(np.isinf(values), np.nan, values) * (
            _SECONDS_A_DAY if kind == "date" else 1
        )
        times = pd.DatetimeIndex(np.round(seconds * 1e6).astype("datetime64[us]"))
        return times if kind == "date" else times.tz_localize("UTC").tz_convert(zone or "UTC")
    if kind == "logical":
        return pd.arrays.BooleanArray(values == 1, absent) if absent.any() else values == 1
    return values.astype(np.int64) if kind == "integer" and not absent.any() else values


class Held:
    """A Python object that R holds, in a class that reticulate does not convert."""

    def __init__(self, value: Any) -> None:
        self.value = value


def frame(names: list[str], columns: list[dict], size: int) -> Held:
    parts = {at: _column(**parts) for at, parts in enumerate(columns)}
    return Held(pd.DataFrame(parts, index=range(size)).set_axis(list(names), axis=1))


def times(parts: dict) -> Held:
    values = _column(**parts)
    return Held(values[0] if len(values) == 1 else values)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unwrapped(item) for key, item in value.items()}
    return value.value if isinstance(value, Held) else value


def _call(function: Any, arguments: Arguments, *first: Any) -> Any:
    given = [*first, *(_unwrapped(value) for key, value in arguments if not key)]
    named = {key: _unwrapped(value) for key, value in arguments if key}
    signature = inspect.signature(function, annotation_format=Format.STRING)
    try:
        signature.bind(*given, **named)
    except TypeError as error:
        hints = (
            suggestion(key, signature.parameters) for key in named.keys() - signature.parameters
        )
        raise InputError(f"{function.__name__}: {error}.{next(hints, '')}") from None
    return function(*given, **named)


def _vector(values: pd.Series) -> dict[str, Any]:
    values = values.infer_objects()
    held = pd.api.types.infer_dtype(values, skipna=True)
    if held == "categorical":
        codes, levels = values.array.codes, [str(level) for level in values.dtype.categories]
        positions = np.where(codes < 0, np.nan, codes + 1)
        return {
            "kind": "factor",
            "values": positions,
            "levels": levels,
            "ordered": values.dtype.ordered,
        }
    if held in ("datetime64", "datetime", "date"):
        times = pd.DatetimeIndex(values)
        seconds = np.asarray(
            (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")).total_seconds()
        )
        if times.tz is None and not np.nansum(seconds % _SECONDS_A_DAY):
            return {"kind": "date", "values": seconds / _SECONDS_A_DAY}
        return {"kind": "time", "values": seconds, "zone": str(times.tz or "UTC")}
    if held in ("boolean", "integer", "floating", "mixed-integer-float", "integer-na"):
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
        whole = held == "integer" and not (np.abs(numbers) > _LARGEST_INTEGER).any()
        kind = "logical" if held == "boolean" else "integer" if whole else "double"
        return {"kind": kind, "values": numbers}
    codes, labels = pd.factorize(values.map(str, na_action="ignore"))
    return {
        "kind": "text",
        "values": np.where(codes < 0, np.nan, codes + 1),
        "levels": labels.tolist(),
    }


def _labels(index: pd.Index) -> list[str]:
    if isinstance(index, pd.MultiIndex):
        return [" at ".join(map(str, parts)) for parts in index]
    return index.astype(str).tolist()


def plain(value: Any) -> dict[str, Any]:
    """A value as doubles and lists, with its kind. Any other object stays a Python object."""
    if value is None:
        return {"kind": "null"}
    if isinstance(value, bytearray):
        return {"kind": "bytes", "values": value}
    if isinstance(value, pd.DataFrame):
        columns = [_vector(column) for _, column in value.items()]
        counted = value.index.name is None and value.index.dtype.kind == "i"
        table = {"kind": "frame", "values": columns, "names": _labels(value.columns)}
        return table | {"size": len(value), "rows": [] if counted else _labels(value.index)}
    if isinstance(value, pd.Series):
        return _vector(value) | {"names": _labels(value.index)}
    if isinstance(value, np.ndarray):
        return _vector(pd.Series(value.ravel(order="F"))) | {"shape": list(value.shape)}
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        kinds = {type(item) for item in value.values()}
        items = list(value.values())
        whole = plain(items) if len(kinds) == 1 else _list(items)
        return whole | {"names": [str(key) for key in value]}
    if isinstance(value, list | tuple | pd.Index):
        scalars = all(map(pd.api.types.is_scalar, value))
        return _vector(pd.Series(value, dtype=object)) if scalars else _list(value)
    if pd.api.types.is_scalar(value) or isinstance(value, PurePath):
        return plain([str(value) if isinstance(value, PurePath) else value])
    kind, is_fit = type(value).__name__, hasattr(value, "fit_formula")
    return {"kind": "object", "object": Held(value), "class": kind, "is_fit": is_fit}


def _list(items: Any) -> dict[str, Any]:
    return {"kind": "list", "values": [plain(item) for item in items]}


def freeze(held: Held) -> bytearray:
    return bytearray(pickle.dumps(held.value))


def thaw(frozen: bytearray) -> Held:
    return Held(pickle.loads(frozen))


def run(name: str, arguments: list[Any]) -> dict[str, Any]:
    """One of the functions below: its value or its input error, and its warnings."""
    answer: dict[str, Any] = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            answer["value"] = plain(globals()[name](*map(_unwrapped, arguments)))
        except InputError as error:
            answer["error"] = str(error)
    return answer | {"warnings": list(dict.fromkeys(str(one.message) for one in caught))}


def fit(name: str, options: Arguments, text: str, data: pd.DataFrame, weights: Any) -> Any:
    if name not in registry.ESTIMATORS:
        raise InputError(f"There is no estimator {name!r}.{suggestion(name, registry.ESTIMATORS)}")
    if isinstance(weights, np.ndarray):
        weights = _column("double", weights)
    return _call(getattr(ccr, name), options).fit_formula(text, data, weights)


def family_links() -> dict[str, str]:
    return {name: family.link_name for name, family in FAMILIES.items()}


def _names(result: Any) -> set[str]:
    """As `dir`, but scikit-learn's would compute every result that waits for its first use."""
    return set(object.__dir__(result))


def _place(result: Any, name: str) -> str:
    """Python's name for a member. What a fit found, such as `n_components_`, hides the option."""
    known = _names(result)
    for place in (f"{name}_", name):
        if place in known and not place.startswith("_"):
            return place
    raise InputError(
        f"A {type(result).__name__} has no {name!r}.{suggestion(name, members(result))}"
    )


def _method(result: Any, name: str) -> Any:
    found = getattr(type(result), name, None)
    return getattr(result, name) if inspect.isfunction(found) and name[0] != "_" else None


def members(result: Any) -> list[str]:
    return sorted({name.rstrip("_") for name in _names(result) if not name.startswith("_")})


def is_method(result: Any, name: str) -> bool:
    return f"{name}_" not in _names(result) and _method(result, name) is not None


def attribute(result: Any, name: str) -> Any:
    return getattr(result, _place(result, name))


def method(result: Any, name: str, arguments: Arguments) -> Any:
    if (function := _method(result, name)) is None:
        raise InputError(f"A {type(result).__name__} has no {name}().")
    return _call(function, arguments)


def formula(model: Any) -> str:
    return model.data_.formula


def rows(model: Any) -> np.ndarray:
    return model.data_.rows + 1


def columns_used(model: Any) -> list[str]:
    return [name for term in model.data_.design.terms for part in term for name in part.columns]


def summary(result: Any) -> dict[str, Any]:
    found = method(result, "summary", [])
    facts = pd.DataFrame([found.facts])
    return {"title": found.title, "facts": facts, "tables": found.tables, "notes": found.notes}


def diagnostics(model: Any, options: Arguments) -> Any:
    return _call(ccr.convergence_diagnostics, options, model)


def figure(result: Any, kind: str | None, options: Arguments, dpi: float, path: str | None) -> Any:
    """A figure as PNG, or written to `path`. It goes around pyplot, which would open a window."""
    from matplotlib.figure import Figure

    from condcov_report.plotting.kinds import grid_of, panels_of
    from condcov_report.plotting.settings import styled

    size = grid_of(_call(panels_of, options, result, kind))[2]
    with styled():
        canvas, picture = Figure(size, layout="constrained"), io.BytesIO()
        _call(ccr.plot, options, result, kind, canvas.add_subplot())
        canvas.savefig(path or picture, dpi=dpi)
    return bytearray(picture.getvalue())


def report(results: list[Held], options: Arguments, paths: list[str]) -> list[str]:
    written = _call(ccr.Report, options, *map(_unwrapped, results)).write(*paths)
    return [str(path) for path in written]
