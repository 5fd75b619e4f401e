"""Columns that are learned from the fit's data: `scale`, polynomials and splines."""

from collections.abc import Callable
from itertools import product
from math import prod

import numpy as np

from .vectors import Vector, constants, numbers, numeric, scalar, single

MAX_BASIS = 50
_MAX_POLYNOMIAL_TERMS = 10_000  # Of all degrees in several variables, before the high ones go.
_CUBIC = 3
_SHOVE = 1 / 8  # As in R, a knot on the boundary moves this share of the way to the next one.


def quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Hyndman and Fan's type 7, rounded as in R: a tie must fall on the same side of a break."""
    if ((shares < 0) | (shares > 1)).any():
        raise ValueError("probs must lie between 0 and 1")
    position = 1 + (len(values) - 1) * shares
    ordered = np.sort(values)
    low, high = (ordered[end(position).astype(int) - 1] for end in (np.floor, np.ceil))
    share = position - np.floor(position)
    return np.where(low == high, low, (1 - share) * low + share * high)


def orthogonal_polynomials(state: dict, x: np.ndarray, degree: int) -> np.ndarray:
    """Degrees 1 to `degree`, orthonormal on the first x, by the three-term recurrence."""
    if not state:
        observed = _finite(x)
        if len(np.unique(observed[: 4 * degree])) <= degree >= len(np.unique(observed)):
            raise ValueError("the degree must be less than the number of distinct values")
        state.update(centre=observed.mean(), constant=len(observed) ** -0.5, steps=[])
    x = x - state["centre"]
    steps, seen = state["steps"], slice(None) if not np.isnan(x).any() else ~np.isnan(x)
    columns, norm = [np.zeros(len(x)), np.full(len(x), state["constant"])], 0.0
    for k in range(degree):
        raised = x * columns[-1] - norm * columns[-2]
        if k == len(steps):
            shift = raised[seen] @ columns[-1][seen]
            steps.append((shift, np.linalg.norm((raised - shift * columns[-1])[seen])))
        shift, norm = steps[k]
        columns.append((raised - shift * columns[-1]) / norm)
    return np.array(columns[2:]).T


def _finite(x: np.ndarray) -> np.ndarray:
    observed = x[~np.isnan(x)]
    if not len(observed) or np.isinf(observed).any():
        raise ValueError("it is given infinite values, or only missing ones")
    return observed


def _count(given: Vector | None, name: str, default: int) -> int:
    value = scalar(given, name, default)
    if not 1 <= value <= MAX_BASIS or value != int(value):
        raise ValueError(f"the {name} must be a whole number from 1 to {MAX_BASIS}")
    return int(value)


def _scale(
    state: dict, x: Vector, center: Vector | None = None, scale: Vector | None = None
) -> Vector:
    values = numbers(x)
    if all(part and part.kind == "logical" and not part.data.any() for part in (center, scale)):
        return x if x.kind == "logical" else numeric(values)

    def learn(given: Vector | None, name: str, statistic: Callable, neutral: float) -> np.ndarray:
        if name in state:
            return state[name]
        if given is not None and given.kind != "logical":
            state[name] = scalar(given, name)
        else:
            state[name] = statistic(values) if scalar(given, name, True) else neutral
        return state[name]

    def mean(values: np.ndarray) -> np.ndarray:
        total = np.nansum(values, axis=0, dtype=np.longdouble)
        return np.asarray(total / (~np.isnan(values)).sum(axis=0), dtype=np.float64)

    def spread(values: np.ndarray) -> np.ndarray:
        squares = np.nansum(values * values, axis=0)
        root = np.sqrt(squares / np.maximum((~np.isnan(values)).sum(axis=0) - 1, 1))
        return np.where(root == 0, 1, root)  # A constant stays one, and is left out by name.

    if not state and np.isinf(values).any():
        raise ValueError("it is given infinite values")
    values = values - learn(center, "center", mean, 0.0)
    return numeric(values / learn(scale, "scale", spread, 1.0))


def _poly(
    state: dict, x: Vector, *more: Vector, degree: Vector | None = None, raw: Vector | None = None
) -> Vector:
    if len(more) == 1 and not more[0].per_row:  # poly(x, 2)
        degree, more = more[0], ()
    if not all(part.per_row for part in more):
        raise ValueError("give one degree, and name the argument raw")
    highest = _count(degree, "degree", 1)
    powers = []
    for at, part in enumerate((x, *more)):
        values = numbers(single(part))
        if scalar(raw, "raw", False):
            powers.append(values[:, None] ** np.arange(1, highest + 1))
        else:
            powers.append(orthogonal_polynomials(state.setdefault(at, {}), values, highest))
    if not more:
        return numeric(powers[0])
    if (highest + 1) ** len(powers) > _MAX_POLYNOMIAL_TERMS:
        raise ValueError("it has too many columns. Lower the degree")
    columns = [
        prod(basis[:, k - 1] for basis, k in zip(powers, reversed(degrees), strict=True) if k)
        for degrees in product(range(highest + 1), repeat=len(powers))
        if 0 < sum(degrees) <= highest
    ]
    return numeric(np.array(columns).T)


def _knots(
    x: np.ndarray, degree: int, count: int, inner: Vector | None, boundary: Vector | None
) -> np.ndarray:
    """The full knot sequence, with `count` inner knots at quantiles unless they are given."""
    observed = _finite(x)
    ends = np.array([observed.min(), observed.max()])
    if boundary is not None:
        ends = np.sort(constants(boundary, "Boundary.knots"))
        observed = _finite(observed[(observed >= ends[0]) & (observed <= ends[-1])])
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < np.inf:
        raise ValueError("it needs two different boundary knots, and a column that varies")
    if inner is not None:
        knots = np.sort(constants(inner, "knots"))
    else:
        knots = quantiles(observed, np.linspace(0, 1, max(count, 0) + 2)[1:-1])
        for end in ends:
            if (others := knots[knots != end]).size:
                knots[knots == end] += _SHOVE * (others[np.abs(others - end).argmin()] - end)
    if len(knots) > MAX_BASIS:
        raise ValueError(f"it may have at most {MAX_BASIS} knots")
    if ((knots <= ends[0]) | (knots >= ends[1])).any():
        raise ValueError(f"its knots must lie strictly between {ends[0]:g} and {ends[1]:g}")
    return np.concatenate([np.repeat(ends[0], degree + 1), knots, np.repeat(ends[1], degree + 1)])


def _splines(
    knots: np.ndarray, degree: int, intercept: bool, mixing: np.ndarray | None = None
) -> Callable:
    """The B-splines, or mixtures of them, as a function of x and of a derivative's order."""
    from scipy.interpolate import BSpline  # Importing it takes longer than most fits.

    chosen = np.eye(len(knots) - degree - 1)[:, 1 - intercept :]
    return BSpline(knots, chosen if mixing is None else chosen @ mixing, degree)


def _bs(
    state: dict,
    x: Vector,
    df: Vector | None = None,
    knots: Vector | None = None,
    degree: Vector | None = None,
    intercept: Vector | None = None,
    Boundary_knots: Vector | None = None,
) -> Vector:
    values, order = numbers(single(x)), _count(degree, "degree", _CUBIC)
    whole = bool(scalar(intercept, "intercept", False))
    if not state:
        count = _count(df, "df", 1) - order - whole
        state["knots"] = _knots(values, order, count, knots, Boundary_knots)
    return numeric(_splines(state["knots"], order, whole)(values))


def _ns(
    state: dict,
    x: Vector,
    df: Vector | None = None,
    knots: Vector | None = None,
    intercept: Vector | None = None,
    Boundary_knots: Vector | None = None,
) -> Vector:
    values, whole = numbers(single(x)), bool(scalar(intercept, "intercept", False))
    if not state:
        state["knots"] = _knots(
            values, _CUBIC, _count(df, "df", 1) - 1 - whole, knots, Boundary_knots
        )
    ends = state["knots"][[0, -1]]
    # The mixtures without curvature at the ends, from Householder's QR, as R chooses them.
    curvature = _splines(state["knots"], _CUBIC, whole)(ends, 2) + 0.0
    mixing = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
    natural = _splines(state["knots"], _CUBIC, whole, mixing)
    inside = np.clip(values, *ends)
    basis = natural(inside)
    beyond = np.flatnonzero(values != inside)
    basis[beyond] += (values - inside)[beyond, None] * natural(inside[beyond], 1)
    return numeric(basis)


FUNCTIONS: dict[str, Callable[..., Vector]] = {"bs": _bs, "ns": _ns, "poly": _poly, "scale": _scale}
