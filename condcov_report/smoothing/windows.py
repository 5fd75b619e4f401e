"""The compiled loops: sums over a window that slides along sorted positions.

A polynomial kernel's sum is a fixed combination of the running sums Σ s^d x, where s is a row's
distance from a nearby centre (fast sum updating: Langrené and Warin, 2019). Rows are read through
`order`, so X is never copied. Kernels arrive as tuples: numba then knows their length when it
compiles, and unrolls the loops over powers. A row has as many values as `centre`, and may run on
into X's next rows: that is how a series holds its lags without a copy.
"""

from typing import Any

import numpy as np
from numba import njit

from ..compiled import compiled
from .memory import fetch_ahead, item, scalars

# The rows of `stats`, which has a column for each row smoothed.
WEIGHT, OWN_WEIGHT, NOISE, TRACE = range(4)

# A line is fitted only where the neighbours' positions vary by this much, as a share of their mean
# square distance from the row and of the window's squared reach. Below, the local mean stands in.
MIN_SPREAD, MIN_SPREAD_OF_REACH = 1e-4, 1e-12

_EMPTY = 1e-7  # A window with less weight than this holds only the running sums' rounding.
_FAST = {"contract"}


@compiled()
def add_to_cells(
    X: np.ndarray,
    centre: np.ndarray,
    order: np.ndarray,
    scores: np.ndarray,
    edges: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add X[order[a:b]] − centre for each pair of adjacent edges to a row of (cells + 1, p) sums.

    The last row gets all of those rows times their `scores`, if there are any.
    """
    cells = len(edges) - 1
    for cell in range(cells):
        for at in range(edges[cell], edges[cell + 1]):
            fetch_ahead(X, order, at, len(centre))
            row, score = order[at], scores[at] if len(scores) else 0.0
            for j in range(len(centre)):
                value = X[row, j] - centre[j]
                sums[cell, j] += value
                sums[cells, j] += score * value


@njit(inline="always")
def _load(
    X: np.ndarray,
    centre: np.ndarray,
    order: np.ndarray,
    guide: np.ndarray,
    slopes: np.ndarray,
    at: int,
    slot: np.uint64,
    ring: np.ndarray,
    held: np.ndarray,
) -> None:
    """Put a sorted row, less the centre and the guide's line, in a slot of the ring."""
    fetch_ahead(X, order, at, len(centre))
    row, score = np.uint64(order[at]), guide[at] if len(guide) else 0.0
    for j in range(len(centre)):
        ring[slot, j] = X[row, j] - centre[j] - score * slopes[j]
    held[slot] = at + 1


@njit(inline="always")
def _shift(moments: Any, start: int, powers: int, t: float, about: Any) -> None:
    """From the sums of s^d in `moments[start:]`, those of (s − t)^d."""
    for d in range(powers):
        about[d] = moments[start + d]
    for step in range(powers - 1):
        for d in range(powers - 1):
            if d < powers - 1 - step:
                about[powers - 1 - d] -= t * about[powers - 2 - d]


@compiled(fastmath=_FAST, error_model="numpy")
def sweep(
    X: np.ndarray,
    centre: np.ndarray,
    order: np.ndarray,
    positions: np.ndarray,
    counts: np.ndarray,
    units: np.ndarray,
    guide: np.ndarray,
    slopes: np.ndarray,
    kernel: tuple[float, ...],
    squared: tuple[float, ...],
    closed: bool,
    linear: bool,
    even: bool,
    floor: float,
    residual: bool,
    window: np.ndarray,
    carried: np.ndarray,
    sums: np.ndarray,
    ring: np.ndarray,
    held: np.ndarray,
    widths: np.ndarray,
    first: int,
    out: np.ndarray,
    stats: np.ndarray,
    targets: np.ndarray,
    masses: np.ndarray,
    spreads: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Smooth the sorted rows from `first` on into `out` and `stats`; see `Smoother`.

    `kernel` holds K's coefficients, and a zero for a line; `squared` those of K² and two zeros.
    `even` says that the positions are one apart, and that the rows have no weights.
    `window` (start, end, the centre's row, the most rows held), `carried` (the positions' moments)
    and `sums` carry the window from one block to the next; a window of zeros starts afresh. The
    second half of the moments has the squared weights that the noise needs, where `units` are
    given. `sums` and `ring` may have more columns than X, which hold zeros.

    The rows are smoothed at each half-width of `widths` in turn, and `out` keeps the last result.
    Where there are `targets`, each width's loss is added to `losses`; see `Smoother.losses`.

    A row is needed when it comes, when it is smoothed and when it goes. `ring`, of 2^k + 1 slots,
    keeps it meanwhile, and `held` says which row, from 1, is in each slot. Its size changes no
    result.
    """
    n, p, padded = len(positions), len(centre), sums.shape[1]
    depth, powers = len(kernel), len(squared)
    lo, hi, anchor, peak = window[0], window[1], window[2], window[3]
    mask, unequal, scoring = len(ring) - 2, len(units) > 0, len(targets) > 0
    m0 = own = noise = trace = level = slope = scale = own_scale = 0.0
    moments, about, weights = scalars(), scalars(), scalars()
    for d in range(2 * powers):
        moments[d] = carried[d]
    for trial in range(len(widths)):
        h = widths[trial]
        unit, reach = 1.0 / h, h if closed else np.nextafter(h, 0.0)
        # High powers lose digits faster away from the centre. Even positions have digits to spare.
        drift = h / 2 if depth > 4 else 3 * h if even else h
        full, steady = 2 * int(min(reach, n)) + 1 if even else -1, False
        if trial or hi == 0:
            lo = hi = np.searchsorted(positions, positions[first] - 2 * h)
            peak = 0
        for i in range(len(out)):
            k = first + i
            here = item(positions, k)
            new_lo, new_hi = lo, hi
            while here - item(positions, new_lo) > reach:
                new_lo += 1
            while new_hi < n and item(positions, new_hi) - here <= reach:
                new_hi += 1
            # Start again about a new centre when the old one is far, so that powers stay small, and
            # when the window has thinned, so that a crowd's rounding errors do not outlive it.
            size = new_hi - new_lo
            if peak == 0 or here - item(positions, anchor) > drift or 8 * size < peak or size <= 8:
                anchor = k
                while (
                    size > 8
                    and anchor + 1 < new_hi
                    and item(positions, anchor + 1) - here < 0.9 * drift
                ):
                    anchor += 1
                lo = hi = new_lo
                peak = 0
                for d in range(2 * powers):
                    moments[d] = 0.0
                sums[:] = 0.0
            peak = max(peak, size)
            origin = item(positions, anchor)
            while lo < new_lo or hi < new_hi:
                # Two rows come or go in each pass over the sums. A lone one's partner has no mass.
                comes = hi < new_hi
                a, mass_a = (hi, 1.0) if comes else (lo, -1.0)
                hi, lo = hi + comes, lo + (not comes)
                goes = lo < new_lo
                comes = (hi < new_hi) & (not goes)
                b, mass_b = lo if goes else hi if comes else a, 1.0 * comes - 1.0 * goes
                hi, lo = hi + comes, lo + goes
                if len(counts):
                    mass_a, mass_b = mass_a * item(counts, a), mass_b * item(counts, b)
                s_a, s_b = (
                    (item(positions, a) - origin) * unit,
                    (item(positions, b) - origin) * unit,
                )
                term_a, term_b = mass_a, mass_b
                for d in range(powers):
                    moments[d] += term_a + term_b
                    term_a, term_b = term_a * s_a, term_b * s_b
                if unequal:
                    term_a, term_b = mass_a * item(units, a), mass_b * item(units, b)
                    for d in range(powers):
                        moments[powers + d] += term_a + term_b
                        term_a, term_b = term_a * s_a, term_b * s_b
                row_a, row_b = np.uint64(a & mask), np.uint64(b & mask)
                if row_a == row_b and a != b:
                    row_b = np.uint64(mask + 1)  # The spare slot.
                if held[row_a] != a + 1:
                    _load(X, centre, order, guide, slopes, a, row_a, ring, held)
                if held[row_b] != b + 1:
                    _load(X, centre, order, guide, slopes, b, row_b, ring, held)
                for j in range(padded):
                    term_a = mass_a * ring[row_a, j]
                    term_b = mass_b * ring[row_b, j]
                    for d in range(depth):
                        sums[d, j] += term_a + term_b
                        term_a, term_b = term_a * s_a, term_b * s_b

            # The neighbours' moments about this row, Σ u^d with u = s − t, by Taylor's shift.
            t = (here - origin) * unit
            # Among evenly spaced positions, all full windows have the same moments about the row.
            if not (steady and size == full):
                steady = size == full
                left_out = item(units, k) if unequal else 1.0
                if scoring:  # A loss needs no noise, and so none of the higher powers.
                    _shift(moments, 0, (depth + 1) | 1, t, about)
                else:
                    _shift(moments, 0, powers, t, about)
                others = about[0] = about[0] - left_out
                m0 = m1 = m2 = q0 = q1 = q2 = 0.0
                for d in range(0, depth, 2):
                    m0 += kernel[d] * about[d]
                    m1 += kernel[d] * about[d + 1]
                    m2 += kernel[d] * about[d + 2]
                if not scoring:
                    if unequal:
                        _shift(moments, powers, powers, t, about)
                        about[0] -= left_out * left_out
                    for d in range(0, powers - 2, 2):
                        q0 += squared[d] * about[d]
                        q1 += squared[d] * about[d + 1]
                        q2 += squared[d] * about[d + 2]

                # A neighbour at u gets the weight K(u)(level + slope·u).
                level = slope = 0.0
                if others < _EMPTY:
                    m0 = 0.0
                elif max(m0, floor) > 1e-12 * others:
                    level = 1.0 / max(m0, floor)
                    if linear:
                        span = max(
                            item(positions, hi - 1) - here, here - item(positions, lo)
                        ) * unit + abs(t)
                        determinant = m0 * m2 - m1 * m1
                        least = MIN_SPREAD * abs(m0 * m2) + MIN_SPREAD_OF_REACH * (m0 * span) ** 2
                        if abs(determinant) > least and item(positions, hi - 1) > item(
                            positions, lo
                        ):
                            level, slope = m2 / determinant, -m1 / determinant
                own = level * kernel[0] * left_out
                noise = max(0.0, level * (level * q0 + 2 * slope * q1) + slope * slope * q2)

                trace = 0.0 if scoring else 1.0 - (1.0 + noise) / (1.0 + own) ** 2
                scale, own_scale = 1.0, -own
                if residual:
                    scale = -1.0 / np.sqrt(1.0 + noise)
                    own_scale = -scale * (1.0 + own)
            stats[WEIGHT, i], stats[OWN_WEIGHT, i], stats[NOISE, i] = m0, own, noise
            stats[TRACE, i] = trace
            weights[0] = scale * (level * kernel[0])
            for d in range(1, depth):
                weights[d] = scale * (level * kernel[d] + slope * kernel[d - 1])
            for step in range(depth - 1):
                for d in range(depth - 1):
                    if d < depth - 1 - step:
                        weights[depth - 2 - d] -= t * weights[depth - 1 - d]
            row = np.uint64(k & mask)
            if held[row] != k + 1:
                _load(X, centre, order, guide, slopes, k, row, ring, held)
            for j in range(p):
                value = own_scale * ring[row, j]
                for d in range(depth):
                    value += weights[d] * sums[d, j]
                out[i, j] = value
            if scoring:
                squares = 0.0
                for j in range(p):
                    squares += (out[i, j] - targets[i, j]) ** 2
                losses[trial] += masses[i] * squares + spreads[i] * (1.0 + own) ** 2
    window[0], window[1], window[2], window[3] = lo, hi, anchor, peak
    for d in range(2 * powers):
        carried[d] = moments[d]
