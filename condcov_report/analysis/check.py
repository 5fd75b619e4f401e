"""What differs between a stored JSON result and the same analysis run again."""

import json
from collections.abc import Iterator, Mapping
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..reporting.provenance import FORMAT_VERSION
from .spec import Analysis, parse_analysis, read_utf8

# One machine repeats every bit. Another one's BLAS rounds differently, which is no difference.
TOLERANCE = 1e-8
_ROUNDING = 1e-12  # Of a column's largest value: what is smaller is zero to rounding.


class Reproduction(NamedTuple):
    """`differences` concern the data and the results. `remarks` may explain them."""

    differences: list[str]
    remarks: list[str]
    values: int  # How many were compared.


def load_result(path: Path) -> dict[str, Any]:
    """A JSON file that a report wrote."""
    try:
        stored = json.loads(read_utf8(path))
        version = stored["provenance"]["format_version"]
        whole = all(result["tables"].keys() for result in stored["results"].values())
    except InputError:
        raise
    except ValueError, KeyError, TypeError, AttributeError:
        whole = False
    if not whole or not isinstance(version, int):
        raise InputError(f"{path} is not a JSON result of condcov-report.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer condcov-report. Upgrade to read it.")
    return stored


def stored_analysis(stored: Mapping[str, Any], path: Path) -> Analysis:
    """The analysis that a JSON result holds, for data that stand beside it."""
    text = stored["provenance"].get("analysis")
    if not text:
        raise InputError(f"{path} holds no analysis file. Name one before --check.")
    analysis = parse_analysis(text, path.parent, path)
    if not analysis.data_file.is_file():
        raise InputError(
            f"{analysis.data_file.name} does not stand beside {path}. Copy it there, or name the "
            "analysis file before --check."
        )
    return analysis


def compare(old: Mapping[str, Any], new: Mapping[str, Any]) -> Reproduction:
    """Two JSON results. What only the new one has is a remark: later versions may add tables."""
    before, after = old["provenance"], new["provenance"]
    differences: list[str] = []
    remarks: list[str] = []
    if before["data"]["sha256"] != after["data"]["sha256"]:
        hashes = (side["data"]["sha256"][:12] for side in (before, after))
        differences.append("The data file's SHA-256 was {}..., and is {}...".format(*hashes))
    for key in ("seed", "options", "versions"):
        remarks += _changes(key, before[key], after[key])
    was, now = dict(_columns(old["results"])), dict(_columns(new["results"]))
    gone = _outermost([path for path in was if path not in now], now)
    differences += [f"{path} is gone." for path in gone]
    remarks += [f"{path} is new." for path in _outermost([p for p in now if p not in was], was)]
    values = sum(len(was[path]) for path in was.keys() & now.keys())
    for path, column in was.items():
        if path in now and (found := _column_difference(column, now[path])):
            # Which estimators were picked, and in what words, shows in the results themselves.
            (remarks if path[0] == "choices" else differences).append(
                f"{' / '.join(path)}: {found}"
            )
    return Reproduction(differences, remarks, values)


def _columns(results: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    for name, result in results.items():
        yield (name, "kind"), [result["kind"]]
        yield (name, "warnings"), result["warnings"]
        for table, columns in result["tables"].items():
            for column, cells in columns.items():
                yield (name, table, column), cells


def _outermost(paths: list[tuple[str, ...]], other: Mapping[tuple[str, ...], Any]) -> list[str]:
    """The result, table or column that `other` lacks, once for all the columns in it."""
    present = {path[:end] for path in other for end in (1, 2)}
    tops = (next(p[:end] for end in (1, 2, 3) if p[:end] not in present) for p in paths)
    return [" / ".join(top) for top in dict.fromkeys(tops)]


def _changes(name: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from _changes(f"{name} / {key}", old[key], new[key])
    elif old != new:
        yield f"{name} was {old!r}, and is {new!r}."


def _column_difference(old: list[Any], new: list[Any]) -> str | None:
    if len(old) != len(new):
        return f"had {len(old)} rows, and has {len(new)}."
    floor = _ROUNDING * max((abs(value) for value in old if isinstance(value, float)), default=0)

    def same(a: Any, b: Any) -> bool:
        if isinstance(a, float) and isinstance(b, float):
            return isclose(a, b, rel_tol=TOLERANCE, abs_tol=floor)
        return a == b

    rows = [row for row, pair in enumerate(zip(old, new, strict=True)) if not same(*pair)]
    if not rows:
        return None
    row = rows[0]
    return f"{len(rows)} of {len(old)} differ. Row {row + 1} was {old[row]!r}, and is {new[row]!r}."
