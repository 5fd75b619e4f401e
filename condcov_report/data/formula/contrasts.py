"""How the levels of a factor become columns: R's contrasts, and when it uses them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np

from .bases import orthogonal_polynomials

# Beyond this, R's polynomial contrasts are spoilt by rounding, and none can be interpreted.
_MAX_POLYNOMIAL_LEVELS = 20

# Each column's label, and its value at each level.
Contrast = dict[str, np.ndarray]


def indicators(levels: Sequence[str]) -> Contrast:
    return dict(zip(levels, np.eye(len(levels)), strict=True))


def _treatment(levels: Sequence[str]) -> Contrast:
    return dict(zip(levels[1:], np.eye(len(levels))[1:], strict=True))


def _last_as_baseline(levels: Sequence[str]) -> Contrast:
    return dict(zip(levels[:-1], np.eye(len(levels))[:-1], strict=True))


def _sum(levels: Sequence[str]) -> Contrast:
    unit = np.eye(len(levels))
    return dict(zip(levels[:-1], unit[:-1] - unit[-1], strict=True))


def _helmert(levels: Sequence[str]) -> Contrast:
    at = np.arange(len(levels))
    return {levels[k]: k * (at == k) - 1.0 * (at < k) for k in range(1, len(levels))}


def _polynomial(levels: Sequence[str]) -> Contrast:
    count = len(levels)
    if count > _MAX_POLYNOMIAL_LEVELS:
        raise ValueError(f"polynomial contrasts take at most {_MAX_POLYNOMIAL_LEVELS} levels")
    names = [".L", ".Q", ".C", *(f"^{k}" for k in range(4, count))][: count - 1]
    basis = orthogonal_polynomials({}, np.arange(float(count)), count - 1)
    # The middle level of an odd degree is 0, not rounding noise.
    return dict(zip(names, np.where(np.abs(basis) < 1e-12, 0, basis).T, strict=True))


CONTRASTS: dict[str, Callable[[Sequence[str]], Contrast]] = {
    "contr.treatment": _treatment,
    "contr.SAS": _last_as_baseline,
    "contr.sum": _sum,
    "contr.helmert": _helmert,
    "contr.poly": _polynomial,
}


def fully_coded(
    terms: Sequence[Sequence[Hashable]],
    factors: Collection[Hashable],
    intercept: bool,
    response: Hashable,
) -> set[tuple[int, Hashable]]:
    """The factors that get a column for every level, each with its term's position.

    R's rule: a factor is coded by contrasts where the rest of its term is part of an earlier term.
    Without an intercept, the first factor other than the response is coded fully in any case.
    """
    full: set[tuple[int, Hashable]] = set()
    earlier: dict[Hashable, list[frozenset]] = defaultdict(list)
    for at, term in enumerate(terms if factors else ()):
        whole = frozenset(term)
        for part in term:
            if part not in factors:
                continue
            rest = whole - {part}
            candidates = min((earlier[other] for other in rest), key=len, default=[rest])
            first = not intercept and part is not response
            if first or not any(rest <= other for other in candidates):
                full.add((at, part))
            intercept |= first
        for part in term:
            earlier[part].append(whole)
    return full
