"""Each part's posterior over its ratios, and the one ratio that shrinks it as that posterior does.

The average over all structures would take a fit for each. Instead, as in expectation propagation,
every part gets the Gaussian prior under which it explains as much as it does on average over its
posterior, given the others. One fit under those priors then stands for the average.
"""

import numpy as np

from .parts import Parts, Scan

# Before the data are seen, the chances that a line, a curve and a bend are in.
PRIOR_CHANCES = np.array([0.5, 0.1, 0.2])
_USUAL_TERMS = 10  # Among more candidates than this, no more are expected to matter.
# Ratios are equally likely on a log scale until a part's variance is this share of the noise's.
_LARGE_RATIO = 1.0
_NEGLIGIBLE = 0.03  # A part that would keep less of its estimate than this is left out.


def prior_chances(parts: Parts) -> np.ndarray:
    """(parts,) the prior chance that each is in."""
    crowding = min(1.0, _USUAL_TERMS / len(parts.problem.spec.terms)) ** 0.5
    return np.where(parts.free, crowding * PRIOR_CHANCES[parts.kinds], 0.5)


def posterior(parts: Parts, scan: Scan, inflation: np.ndarray) -> np.ndarray:
    """(parts, grid) the probability of each ratio, given the other parts as they stand."""
    sizes = 1 / (1 + parts.grid * (parts.mass / parts.problem.n / _LARGE_RATIO))
    chances = prior_chances(parts)[:, None]
    prior = chances * sizes / sizes[1:].sum()
    prior[:, :1] = 1 - chances
    logs = np.log(prior) - (scan.fits / inflation[:, None] + scan.log_dets) / 2
    logs[~parts.allowed()] = -np.inf
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def averaged_ratios(
    parts: Parts, ratios: np.ndarray, inflation: np.ndarray, rounds: int
) -> np.ndarray:
    """The ratios that stand for the average over the structures, from these first ones."""
    each, grid = np.arange(len(parts)), parts.grid
    for _ in range(rounds):
        scan = parts.scan(ratios)
        target = np.einsum("pg,pg->p", posterior(parts, scan, inflation), scan.gains)
        above = (scan.gains < target[:, None]).sum(axis=1).clip(1, len(grid) - 1)
        low, high = scan.gains[each, above - 1], scan.gains[each, above]
        share = ((target - low) / (high - low).clip(1e-300)).clip(0, 1)
        ratios = grid[above - 1] + share * (grid[above] - grid[above - 1])
        ratios[ratios * parts.mass < _NEGLIGIBLE] = 0.0
        ratios = ratios.clip(grid[parts.lowest], grid[parts.highest])
    return ratios
