"""The data that were used, and the rows and columns that were not."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..document import GRAVE, MINOR, ORDINARY, Block, Finding, Section, Table
from ..wording import capital, count, lead, listing, name, names, percent, value

_ROWS, _LEFT_OUT_ROWS = 16, 10
_ROLES = {
    "groups": "The grouping is {}.",
    "time": "The time is {}.",
    "cluster": "The clusters are those of {}.",
    "sampling_weights": "The sampling weights are {}.",
    "absorb": "The fixed effects of {} are absorbed.",
    "offset": "The model has an offset.",
}
# Fewer rows than this share, lost to missing values, can hardly move a result.
_FEW_MISSING, _MANY_MISSING = 0.05, 0.25


def build_all(results: Mapping[str, Any], labels: Mapping[str, str]) -> list[Section]:
    """One section for all the models. Those fitted to the same rows share their tables."""
    fitted = {key: result.data_ for key, result in results.items() if hasattr(result, "data_")}
    overviews: dict[str, list[str]] = {}
    groups: list[list[str]] = []
    indexes = dict.fromkeys(d.roles["index"].name for d in fitted.values() if "index" in d.roles)
    for key, data in fitted.items():
        overviews.setdefault(_overview(data, indexes), []).append(key)
        group = next((keys for keys in groups if _same_rows(data, fitted[keys[0]])), None)
        if group is None:
            groups.append(group := [])
        group.append(key)
    blocks: list[Block] = [
        f"{lead(listing(labels[key] for key in keys) + ':')} {text}" if len(overviews) > 1 else text
        for text, keys in overviews.items()
    ]
    if found := {term: level for d in fitted.values() for term, level in baselines(d).items()}:
        pairs = listing((f"{name(level)} for {name(term)}" for term, level in found.items()), 8)
        blocks.append(f"A factor's levels are set against its baseline, which is {pairs}.")
    tables: list[Block] = []
    for keys in groups:
        suffix = f" of {names(keys, 3)}" if len(groups) > 1 else ""
        tables += _tables([fitted[key] for key in keys], suffix)
    findings = dict.fromkeys(finding for data in fitted.values() for finding in _dropped(data))
    return [Section("Data", blocks, list(findings), appendix=tables)] if fitted else []


def _same_rows(data: Any, other: Any) -> bool:
    """Whether two models' rows, response and weights, and any column of one name, are equal."""
    places = {column: j for j, column in enumerate(other.columns)}
    return (
        data.response == other.response
        and all(
            np.array_equal(getattr(data, a), getattr(other, a)) for a in ("rows", "y", "weights")
        )
        and all(
            np.array_equal(data.X[:, j], other.X[:, places[column]])
            for j, column in enumerate(data.columns[:_ROWS])
            if column in places
        )
    )


def baselines(data: Any) -> dict[str, str]:
    """The one level of each factor that has no column."""
    found: dict[str, str] = {}
    columns = set(data.all_columns)
    for term, levels in getattr(data.design, "levels", {}).items():
        if levels is not None and term in data.terms:
            unlisted = [level for level in levels if f"{term}[{level}]" not in columns]
            found |= {term: str(unlisted[0])} if len(unlisted) == 1 else {}
    return found


def _overview(data: Any, indexes: Collection[object]) -> str:
    """Another model's index is counted apart, so that models of one table read alike."""
    apart = [term for term in data.terms if term in indexes][: len(data.terms) - 1]
    n, terms, p = data.n, len(data.terms) - len(apart), data.p - len(apart)
    besides = f" besides the index, {names(indexes)}" * bool(apart or "index" in data.roles)
    kind = (
        f", with {count(len(data.levels), 'class', 'classes')}" if data.levels is not None else ""
    )
    lagged_in = ", lags included" * (data.p > _given(data).p)
    coded = f", coded as {count(p, 'column')}" if p != terms else ""
    verb = "is" if terms == 1 else "are"
    text = (
        f"The response is {name(data.response)}{kind}. "
        f"There {verb} {count(terms, 'predictor')}{besides}{lagged_in}{coded}. "
    )
    if more := len(data.left_out):
        text += f"{capital(count(more, 'more column'))} {'was' if more == 1 else 'were'} left out. "
    for role, column in _given(data).roles.items():
        if sentence := _ROLES.get(role.partition(":")[0]):
            text += f"{sentence.format(name(column.name))} "
    text += (
        f"All {n:,} rows were used."
        if n == data.n_given
        else f"Of {data.n_given:,} rows, {n:,} were used."
    )
    if lagged := _complete(data) - n:
        text += f" {capital(count(lagged, 'row'))} lacked the earlier values that the lags need."
    return text + (" The rows are weighted." if data.weights is not None else "")


def _complete(data: Any) -> int:
    """The rows without a missing value; of a time series, before it was lagged."""
    return int(_given(data).n)


def _given(data: Any) -> Any:
    """A time series as it was before it was lagged, and other data as they are."""
    return getattr(data, "series", data)


def _dropped(data: Any) -> Iterator[Finding]:
    dropped = data.n_given - _complete(data)
    missing = sorted(
        (c for c, rows in data.missing.items() if rows), key=lambda c: -data.missing[c]
    )
    if dropped and missing:
        share = dropped / data.n_given
        yield Finding(
            "beware",
            f"{capital(count(dropped, 'row'))} of {data.n_given:,} "
            f"({percent(share)}) could not be used: values are missing in "
            f"{names(missing, 3)}{', or a warning says why' * bool(data.notes)}. "
            "The results describe the complete rows.",
            "Check whether the others differ from them.",
            MINOR if share < _FEW_MISSING else ORDINARY if share < _MANY_MISSING else GRAVE,
        )


def _summary(label: object, values: Any, weights: Any) -> dict[str, Any]:
    values = np.asarray(values, dtype=float)
    mean = np.average(values, weights=weights)
    size = len(values) if weights is None else np.sum(weights)
    variance = np.average((values - mean) ** 2, weights=weights) * (
        size / (size - 1) if size > 1 else 1
    )
    return {
        "variable": label,
        "mean": mean,
        "sd": np.sqrt(variance),
        "min": values.min(),
        "max": values.max(),
    }


def _tables(group: list[Any], suffix: str) -> Iterator[Table]:
    data = group[0]
    measured = {data.response: data.y} if data.levels is None and data.y.ndim == 1 else {}
    for each in group:
        numeric = (_given(each).roles.get(role) for role in ("index", "time", "sampling_weights"))
        measured |= {c.name: c for c in numeric if c is not None and c.dtype.kind in "iuf"}
    for each in group:
        own = set(_given(each).columns)  # A lag would repeat its series.
        measured |= {c: x for c, x in zip(each.columns, each.X.T, strict=True) if c in own}
    shown = list(measured.items())[:_ROWS]
    rest = f" The first {len(shown)} of {len(measured):,} are shown."
    yield Table(
        pd.DataFrame([_summary(label, values, data.weights) for label, values in shown]),
        f"The variables{suffix}",
        "In the rows used, after any transformation."
        + (rest if len(shown) < len(measured) else ""),
        {
            "variable": "Variable",
            "mean": "Mean",
            "sd": "Std. dev.",
            "min": "Minimum",
            "max": "Maximum",
        },
        dict.fromkeys(("mean", "sd", "min", "max"), value),
    )
    if data.levels is not None:
        rows = np.bincount(data.y.astype(int), minlength=len(data.levels))
        groups = pd.DataFrame(
            {"class": list(map(str, data.levels)), "rows": rows, "share": rows / rows.sum()}
        )
        yield Table(
            groups.sort_values("rows", ascending=False, kind="stable"),
            f"The classes of {name(data.response)}",
            "The rows used in each, from the largest class down.",
            formats={"share": "percent"},
            max_rows=12,
        )
    counts = {column: rows for each in group for column, rows in each.missing.items() if rows}
    missing = sorted(counts.items(), key=lambda item: -item[1])
    if missing:
        yield Table(
            pd.DataFrame(missing, columns=["column", "missing"]),
            f"Missing values{suffix}",
            "A row may lack several values, so the counts can add up to more than the rows "
            "dropped. The JSON's provenance lists every column.",
            {"column": "Column", "missing": "Rows without a value"},
            max_rows=10,
        )
    left_out = {column: why for each in group for column, why in each.left_out.items()}
    if left_out:
        yield Table(
            _by_reason(left_out),
            f"Columns left out{suffix}",
            "The JSON's provenance lists every one.",
            max_rows=_LEFT_OUT_ROWS,
        )


def _by_reason(left_out: Mapping[str, str]) -> pd.DataFrame:
    """A row for each column or, if they are many, for each kind of reason."""
    if len(left_out) <= _LEFT_OUT_ROWS:
        return pd.DataFrame(list(left_out.items()), columns=["column", "reason"])
    kinds: dict[str, list[str]] = {}
    for column, why in left_out.items():
        kind = re.sub(r"(duplicates|collinear with) .*", r"\1 what comes before it", why)
        kinds.setdefault(kind, []).append(column)
    rows = [(names(columns, 3), len(columns), kind) for kind, columns in kinds.items()]
    return pd.DataFrame(rows, columns=["columns", "number", "reason"])
