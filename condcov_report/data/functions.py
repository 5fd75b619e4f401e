"""The functions that a formula may call. Each means what it means in R."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .columns import as_factor

MAX_BASIS = 50


def _log(x: np.ndarray, base: float = np.e) -> np.ndarray:
    return np.log(x) / np.log(base)


def _relevel(state: dict, x: Any, ref: Any) -> pd.Categorical:
    factor, (first,) = as_factor(x), as_factor(np.array([ref])).categories
    if state:
        return factor  # New data is coded by the fit's levels, and need not hold the baseline.
    if first not in factor.categories:
        raise ValueError(f"{first!r} is not one of its levels")
    state["baseline"] = first
    return factor.reorder_categories([first, *factor.categories.drop(first)])


def _as_numeric(x: Any) -> np.ndarray:
    if isinstance(x, pd.Categorical):
        raise ValueError("a factor's level numbers depend on the data; recode it in the table")
    return np.asarray(x, dtype=np.float64)


def _count(value: float) -> int:
    if not 1 <= value <= MAX_BASIS or value != int(value):
        raise ValueError(f"the degree must be a whole number from 1 to {MAX_BASIS}")
    return int(value)


def _scale(state: dict, x: np.ndarray, center: bool = True, scale: bool = True) -> np.ndarray:
    x = x - state.setdefault("centre", x.mean() if center else 0.0)
    spread = np.sqrt(x @ x / max(len(x) - 1, 1)) if scale else 1.0
    return x / state.setdefault("spread", spread or 1.0)


def _poly(state: dict, x: np.ndarray, degree: float = 1, raw: bool = False) -> np.ndarray:
    from formulaic.transforms import poly

    if raw:
        return x[:, None] ** np.arange(1, _count(degree) + 1)
    if not state and len(np.unique(x)) <= degree:
        raise ValueError("the degree must be less than the number of distinct values")
    return np.asarray(poly(_scale(state, x), _count(degree), _state=state.setdefault("poly", {})))


def _bs(state: dict, x: np.ndarray, df: float | None = None, degree: float = 3) -> np.ndarray:
    from formulaic.transforms import basis_spline

    size = _count(degree if df is None else df)
    basis = basis_spline(x, size, degree=_count(degree), extrapolation="extend", _state=state)
    return np.column_stack(list(basis.values()))


def _unary(function: np.ufunc) -> Callable[[np.ndarray], np.ndarray]:
    # A ufunc would take a second argument for the array to write into.
    return lambda x: function(x)


_UNARY = ("abs", "cos", "exp", "expm1", "floor", "log10", "log1p", "log2", "sign", "sin", "sqrt")

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _unary(getattr(np, name)) for name in (*_UNARY, "tan", "tanh")},
    "I": lambda x: x,
    "as.numeric": _as_numeric,
    "cbind": lambda *columns: np.column_stack(columns),
    "ceiling": _unary(np.ceil),
    "ifelse": lambda test, yes, no: np.where(test, yes, no),
    "log": _log,
    "offset": lambda x: x,
    "pmax": lambda x, y: np.maximum(x, y),
    "pmin": lambda x, y: np.minimum(x, y),
    "round": lambda x, digits=0: np.round(x, int(digits)),
}

# These learn from the fit's data, and keep what they learn for new data.
LEARNING: dict[str, Callable[..., Any]] = {
    "bs": _bs,
    "poly": _poly,
    "relevel": _relevel,
    "scale": _scale,
}

# These take a column as it stands in the table, whatever text it holds.
FACTORS = ("C", "as.factor", "factor", "relevel")
FUNCTIONS |= dict.fromkeys(FACTORS[:-1], as_factor)
