"""The three ways to `ModelData`: an array, a table, or a formula on a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import columns as kinds
from .design import Design, Positions, Roles, WidthCheck
from .expressions import Expression, require_column
from .formula import parse_formula
from .model_data import ModelData, check_roles
from .redundancy import constant_columns, probe

# Each column that is no predictor, by name or position: {"index": "age"}.
RoleNames = Mapping[str, str | int]

# A column in one of these roles says how rows were sampled, and may be a predictor as well.
_SAMPLING_ROLES = ("cluster", "time", "sampling_weights")
_COPY_BELOW = 2**20  # Smaller arrays are copied, which frees the caller to change them.
_EXTREME = 1e70  # Standard errors need fourth powers.


def from_array(
    array: np.ndarray, y: Any, roles: RoleNames | None = None, weights: Any = None
) -> ModelData:
    """A 2-D array of numbers, whose columns are named x0, x1, …"""
    names = [f"x{j}" for j in range(array.shape[1])] if roles else []
    named = _role_names(roles, names)
    design = Positions(array.shape[1], {role: names.index(name) for role, name in named.items()})
    X, role_columns = design.encode(array)
    if X is array and X.size < _COPY_BELOW:
        X = X.copy()
    names = design.names
    return _checked(X, names, names, design, role_columns, *_response(y, len(X)), weights)


def from_frame(
    table: Any, y: Any, roles: RoleNames | None = None, weights: Any = None, check: WidthCheck = len
) -> ModelData:
    """Every column of a table as a predictor, with text dummy-coded. Missing values are errors."""
    frame = kinds.as_frame(table)
    named = _role_names(roles, frame.columns)
    candidates = [name for name in frame.columns if name not in named.values()]
    left_out = _unusable(frame, candidates)
    design = Design([(Expression.column(c),) for c in candidates if c not in left_out], named)
    response = _response(y, len(frame))
    data = _checked(
        *design.code(frame, None, check), design, design.role_columns(frame), *response, weights
    )
    return _noting(data, left_out=left_out)


def from_formula(
    formula: str,
    table: Any,
    roles: RoleNames | None = None,
    weights: Any = None,
    check: WidthCheck = len,
    *,
    centred: bool = False,
) -> ModelData:
    """A formula on a table's complete rows.

    `weights` is a column's name or one number a row. With `centred`, `- 1` has no effect.
    """
    frame = kinds.as_frame(table)
    named = _role_names(roles, frame.columns)
    weight_column = [require_column(weights, frame.columns)] if isinstance(weights, str) else []
    barred = [name for role, name in named.items() if role not in _SAMPLING_ROLES]
    parsed = parse_formula(formula, frame.columns, [*named.values(), *weight_column], barred)
    for role, name in named.items():
        if name in parsed.response.columns:
            raise InputError(f"{name!r} cannot be both the response and the {role}.")
    in_terms = dict.fromkeys(part.name for term in parsed.terms for part in term)
    left_out = _unusable(frame, [name for name in in_terms if name in parsed.implied])
    terms = [term for term in parsed.terms if not any(part.name in left_out for part in term)]
    design = Design(terms, named, parsed.intercept or centred, parsed.offsets)

    n_given = len(frame)
    needs = list(dict.fromkeys([*parsed.response.columns, *design.needs, *weight_column]))
    frame = frame[needs]
    absent = frame.isna().to_numpy()
    missing, rows = {}, None
    if weights is not None:
        weights = frame[weights] if weight_column else _sized(weights, n_given, "weights")
    if absent.any():
        missing = {c: int(k) for c, k in zip(needs, absent.sum(axis=0), strict=True) if k}
        rows = np.flatnonzero(~absent.any(axis=1))
        if len(rows) < 2:
            worst = sorted(missing, key=lambda name: -missing[name])[:5]
            raise InputError(
                f"{len(rows)} of {n_given} rows are complete. Leave out the columns with most "
                f"missing values: {', '.join(f'{name!r} ({missing[name]})' for name in worst)}."
            )
        frame = frame.iloc[rows]
        weights = None if weights is None else np.asarray(weights)[rows]
    _require_rows(len(frame))
    response = parsed.response.values(frame, rows), parsed.response.name
    coded = design.code(frame, rows, check)
    data = _checked(*coded, design, design.role_columns(frame, rows), *response, weights, rows)
    facts = {"missing": missing, "formula": formula, "intercept": design.intercept}
    return _noting(data, left_out=left_out, n_given=n_given, **facts)


def _noting(data: ModelData, **facts: Any) -> ModelData:
    noted = replace(data, **facts)
    vars(noted)["mean"] = data.mean  # It took a pass over X, and none of these facts alters it.
    return noted


def _unusable(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    # One look at the first row and the types clears most columns of a wide table.
    numeric = np.array([kind.kind in "biuf" for kind in frame.dtypes], dtype=bool)
    cleared = set(frame.columns[numeric & frame.iloc[:1].notna().to_numpy().any(axis=0)])
    reasons = {name: kinds.why_unusable(frame[name], name) for name in names if name not in cleared}
    return {name: reason for name, reason in reasons.items() if reason}


def _role_names(roles: RoleNames | None, columns: Sequence[str]) -> dict[str, str]:
    names = {}
    for role, key in (roles or {}).items():
        if isinstance(key, str):
            names[role] = require_column(key, columns)
        elif -len(columns) <= key < len(columns):
            names[role] = columns[key]
        else:
            raise InputError(f"{role}={key}, but the data has {len(columns)} feature(s) (columns).")
    return names


def _sized(values: Any, n: int, name: str) -> np.ndarray:
    values = np.asarray(values)
    if values.shape != (n,):
        raise InputError(f"{name} must hold one value for each of {n} rows, not {values.shape}.")
    return values


def _require_rows(n: int) -> None:
    if n < 2:
        raise InputError(f"The data has {n} sample{'s' * (n != 1)} (rows), too few for any model.")


def _response(y: Any, n: int) -> tuple[kinds.Values, str]:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if not isinstance(y, pd.Series | pd.DataFrame | pd.Categorical):
        y = np.asarray(y)
    if y.ndim not in (1, 2) or len(y) != n:
        raise InputError(f"y must have one value for each of the {n} rows of X, not {y.shape}.")
    if isinstance(y, np.ndarray) and y.dtype.kind in "biuf":
        return y.astype(np.float64), "y"
    table = pd.DataFrame(y)
    names = [name if isinstance(name, str) else "y" for name in table.columns]
    parts = [kinds.read_values(table.iloc[:, j], name) for j, name in enumerate(names)]
    if len(parts) == 1:
        return parts[0].copy(), names[0]
    if any(isinstance(part, pd.Categorical) for part in parts):
        raise InputError("A response of several columns must hold numbers only.")
    return np.column_stack(parts), ", ".join(dict.fromkeys(names))


def _checked(
    X: np.ndarray,
    names: list[str],
    term_of: list[str],
    design: Design | Positions,
    roles: Roles,
    y: kinds.Values,
    response: str,
    weights: Any,
    rows: np.ndarray | None = None,
) -> ModelData:
    n, p = X.shape
    _require_rows(n)
    levels = None
    if isinstance(y, pd.Categorical):
        if kinds.is_identifier(y):
            raise InputError(
                f"The response {response!r} is text that is nearly unique, like a name or an id. "
                "Choose a column of numbers, or of groups with several rows each."
            )
        levels, y = list(y.categories), np.where(y.codes < 0, np.nan, y.codes)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    kinds.check_finite(y, [response] * y[0].size, rows)
    check_roles(roles, rows)
    if len(set(names)) < p:
        twice = names[int(pd.Index(names).duplicated().argmax())]
        raise InputError(f"Two columns of the model are both named {twice!r}. Rename one of them.")
    data = ModelData(X, y, response, names, term_of, design, names, np.arange(p), n, rows, levels)
    data = replace(data, roles=roles)
    if weights is not None or "sampling_weights" in roles:
        data = _weighted(data, weights)
    if p and not np.isfinite(data.mean).all():
        kinds.check_finite(data.X, names, data.rows)
    if len(constant_columns(data.y.reshape(data.n, -1))):
        raise InputError(
            f"The response {response!r} is constant (one class), so there is nothing to explain."
        )
    if p:
        size = np.maximum(np.abs(data.mean), np.abs(probe(data.X, 32)).max(axis=0))
        extreme = ~(size < _EXTREME) | ((size > 0) & (size < 1 / _EXTREME))
        if extreme.any():
            name = names[int(extreme.argmax())]
            raise InputError(f"{name!r} has values too large or too small to square. Rescale it.")
    return data


def _weighted(data: ModelData, repeats: Any) -> ModelData:
    """The data with checked weights of both kinds, less the rows where either is zero."""
    counted = np.ones(data.n, dtype=bool)
    if repeats is not None:
        weights = _weights(pd.Series(_sized(repeats, data.n, "weights")), "weights", data.rows)
        data = replace(data, weights=weights)
        counted &= weights > 0
    if (column := data.roles.get("sampling_weights")) is not None:
        weights = _weights(column, "sampling weights", data.rows)
        roles = data.roles | {"sampling_weights": pd.Series(weights, name=column.name)}
        data = replace(data, roles=roles)
        counted &= weights > 0
    _require_rows(int(counted.sum()))
    return data if counted.all() else data.take(np.flatnonzero(counted))


def _weights(column: pd.Series, kind: str, rows: np.ndarray) -> np.ndarray:
    weights = kinds.read_values(column, kind, rows)
    if isinstance(weights, pd.Categorical):
        raise InputError(f"The {kind} must be numbers, not text.")
    kinds.check_finite(weights, [kind], rows)
    if (weights < 0).any() or np.count_nonzero(weights) < 2:
        raise InputError(f"The {kind} must not be negative, and at least two must be non-zero.")
    return weights.copy()
