"""The three ways to `ModelData`: an array, a table, or a formula on a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import columns as kinds
from .design import Positions, Roles, TableDesign, WidthCheck
from .formula import Expression, ModelFormula, Term, parse_formula, variables_of
from .model_data import ModelData, check_roles
from .notes import count_missing, departures_from_r, lost_to_removed
from .redundancy import clearly_varies, constant_columns, extremes, probe
from .reticulate import formula_text, with_missing

# Each column that is no predictor, by name or position: {"index": "age"}.
RoleNames = Mapping[str, str | int]

# The model allows for a column in one of these roles. Any other role says how the rows were
# sampled, and its column may be a predictor as well.
_MODELLED_ROLES = ("index", "groups", "absorb")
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
    candidates = [name for name in frame.columns.tolist() if name not in named.values()]
    left_out = _unusable(frame, candidates)
    design = TableDesign([(Expression.column(c),) for c in candidates if c not in left_out], named)
    response = _response(y, len(frame))
    _require_rows(len(frame))
    variables = design.evaluate(frame)
    coded = design.code(variables, check)
    return _checked(*coded, design, variables.role_columns(), *response, weights, left_out=left_out)


def from_formula(
    formula: str,
    table: Any,
    roles: RoleNames | None = None,
    weights: Any = None,
    check: WidthCheck = len,
    *,
    centred: bool = False,
) -> ModelData:
    """A formula on the rows of a table in which none of its variables is missing.

    `weights` is a column's name or one number a row. With `centred`, `- 1` has no effect.
    """
    text, frame = formula_text(formula), kinds.as_frame(table)
    if not isinstance(text, str):
        raise InputError(f"The formula must be text such as 'y ~ x', not {type(text).__name__}.")
    columns = dict.fromkeys(frame.columns.tolist())
    named = _role_names(roles, list(columns))
    weight_column = [kinds.require_column(weights, columns)] if isinstance(weights, str) else []
    parsed = parse_formula(text, columns, [*named.values(), *weight_column])
    for role, name in named.items():
        if name in parsed.response.columns:
            raise InputError(f"{name!r} cannot be both the response and the {role}.")
    _require_rows(len(frame))
    design, left_out = _design_of(parsed, frame, named, centred)

    variables, response = design.evaluate(frame), parsed.response.vector(frame)
    absent = variables.incomplete(named) | response.missing()
    if weight_column:
        absent |= frame[weights].isna().to_numpy()
    if weights is not None:
        weights = _sized(frame[weights] if weight_column else weights, len(frame), "weights")
    missing: dict[str, int] = {}
    notes: list[str] = []
    if gaps := _gaps_of_removed(parsed, frame, absent):
        lost = np.any(list(gaps.values()), axis=0)
        notes.append(lost_to_removed(list(gaps), int(lost.sum())))
        absent |= lost
    if absent.any():
        removed = [name for part in gaps for name in part.columns]
        needs = [*parsed.response.columns, *design.needs, *weight_column, *removed]
        vectors = {parsed.response: response} | variables.vectors | variables.offsets
        try:
            missing, undefined = count_missing(
                frame, list(dict.fromkeys(needs)), vectors, np.flatnonzero(absent)
            )
        except InputError as error:
            raise InputError(" ".join([str(error), *notes])) from None
        notes += undefined
        rows = np.flatnonzero(~absent)
        variables, response = variables.take(rows), response.take(rows)
        weights = None if weights is None else weights[rows]
    used = [parsed.response, *variables.vectors, *variables.offsets]
    notes += departures_from_r(frame, used)

    coded, y = design.code(variables, check), (response.values().copy(), parsed.response.name)
    facts: dict[str, Any] = {
        "missing": missing,
        "left_out": left_out,
        "notes": tuple(notes),
        "formula": text,
    }
    facts |= {"n_given": len(frame), "intercept": design.intercept}
    return _checked(*coded, design, variables.role_columns(), *y, weights, variables.rows, **facts)


def _gaps_of_removed(
    parsed: ModelFormula, frame: pd.DataFrame, absent: np.ndarray
) -> dict[Expression, np.ndarray]:
    """Of the rows not yet `absent`, those that each removed variable lacks: R drops them too.

    A variable that is missing throughout would leave R no row, and is passed over as under `.`.
    """
    gaps = {}
    for part in parsed.removed:
        column = frame[part.name].isna() if part.tree is None else part.vector(frame).missing()
        if not column.all() and (own := np.asarray(column) & ~absent).any():
            gaps[part] = own
    return gaps


def _design_of(
    parsed: ModelFormula, frame: pd.DataFrame, roles: dict[str, str], centred: bool
) -> tuple[TableDesign, dict[str, str]]:
    """The design, and why it leaves out columns that `.` brought in."""
    implied = [part.name for part in variables_of(parsed.terms) if part.name in parsed.implied]
    left_out = _unusable(frame, implied) if implied else {}
    # The response is not its own predictor, and the model allows for the index and the like itself.
    barred = {name for role, name in roles.items() if role.startswith(_MODELLED_ROLES)}
    terms: list[Term] = []
    margins: list[Term] = []
    for term in parsed.terms:
        if term == (parsed.response,) or (len(term) == 1 and term[0].name in barred):
            margins.append(term)
        elif not any(part.name in left_out for part in term):
            terms.append(term)
    intercept = parsed.intercept or centred
    return TableDesign(terms, roles, intercept, parsed.offsets, parsed.response, margins), left_out


def _unusable(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    # One look at the first row and the types clears most columns of a wide table.
    columns, types = frame.columns.tolist(), frame.dtypes.tolist()
    empty = pd.isna(frame[:1].to_numpy()).all(axis=0)
    cleared = {
        name
        for name, kind, absent in zip(columns, types, empty.tolist(), strict=True)
        if kind.kind in "biuf" and not absent
    }
    reasons = {name: kinds.why_unusable(frame[name], name) for name in names if name not in cleared}
    return {name: reason for name, reason in reasons.items() if reason}


def _role_names(roles: RoleNames | None, columns: Sequence[str]) -> dict[str, str]:
    names = {}
    for role, key in (roles or {}).items():
        if isinstance(key, str):
            names[role] = kinds.require_column(key, columns)
        elif -len(columns) <= key < len(columns):
            names[role] = columns[key]
        else:
            raise InputError(f"{role}={key}, but the data has {len(columns)} feature(s) (columns).")
    return names


def _sized(values: Any, n: int, name: str) -> np.ndarray:
    values = with_missing(np.asarray(values))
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
        y = with_missing(np.asarray(y))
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
    design: TableDesign | Positions,
    roles: Roles,
    y: kinds.Values,
    response: str,
    weights: Any,
    rows: np.ndarray | None = None,
    **facts: Any,
) -> ModelData:
    """`facts` are further fields of the result."""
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
    varies = y.ndim == 1 and clearly_varies(y)
    if not varies:
        kinds.check_finite(y, [response] * y[0].size, rows)
    check_roles(roles, rows)
    if len(set(names)) < p:
        twice = names[int(pd.Index(names).duplicated().argmax())]
        raise InputError(f"Two columns of the model are both named {twice!r}. Rename one of them.")
    facts = {"n_given": n, "used": rows, "levels": levels, "roles": roles} | facts
    data = ModelData(X, y, response, names, term_of, design, names, np.arange(p), **facts)
    if weights is not None or "sampling_weights" in roles:
        data = _weighted(data, weights)
    if p:
        _check_sizes(data)
    if not (varies and data.n == n) and len(constant_columns(data.y.reshape(data.n, -1))):
        raise InputError(
            f"The response {response!r} is constant (one class), so there is nothing to explain."
        )
    return data


def _check_sizes(data: ModelData) -> None:
    """Refuse a column that is not finite, or whose fourth powers would not be."""
    means, some = np.abs(data.mean), np.abs(probe(data.X, 32))
    low, high = extremes(means)
    if low > 1 / _EXTREME and high < _EXTREME and extremes(some)[1] < _EXTREME:
        return
    if not np.isfinite(means).all():
        kinds.check_finite(data.X, data.columns, data.rows)
    size = np.maximum(means, some.max(axis=0))
    extreme = ~(size < _EXTREME) | ((size > 0) & (size < 1 / _EXTREME))
    if extreme.any():
        name = data.columns[int(extreme.argmax())]
        raise InputError(f"{name!r} has values too large or too small to square. Rescale it.")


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
