"""Each part's posterior over its ratios, and the one ratio that shrinks it as that posterior does.

The average over all structures would take a fit for each. Instead, as in expectation propagation,
every part gets the Gaussian prior under which it explains as much as it does on average over its
posterior, given the others. One fit under those priors then stands for the average.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .parts import Parts, Scan

# Before the data are seen: the chance that a term matters at all, and then the chances that it has
# a line, a curve and a bend.
TERM_CHANCE = 0.6
PART_CHANCES = np.array([0.9, 0.25, 0.3])
_ROUNDS = 3  # Of updating every part at once. Two predict a little worse, and six no better.
_USUAL_TERMS = 10  # Among more candidates than this, each is the less likely to matter.
# Ratios are equally likely on a log scale until a part's variance is this share of the noise's.
_LARGE_RATIO = 1.0
# A part is left out if its ratio times the rows' weight is below the first bound, which means that
# it would keep 3% of its estimate; or below the second, while it explains next to no variance.
_LEAST_KEPT, _MOST_DROPPED, _NO_VARIANCE = 0.03, 3.0, 3e-5


class Posterior(NamedTuple):
    terms: np.ndarray  # (terms,) the probability that each matters
    given: np.ndarray  # (parts, grid) that of each ratio, if the part's term matters
    ratios: np.ndarray  # (parts, grid) that of each ratio


def prior_chances(parts: Parts) -> tuple[float, np.ndarray]:
    """The chance that a term matters, and (parts,) that each part is in if its term does."""
    crowding = min(1.0, _USUAL_TERMS / len(parts.problem.spec.terms)) ** 0.5
    return crowding * TERM_CHANCE, np.where(parts.free, PART_CHANCES[parts.kinds], 0.5)


def posterior(parts: Parts, scan: Scan, design_effects: np.ndarray) -> Posterior:
    """Each part's posterior, given the other terms' parts as they stand."""
    sizes = 1 / (1 + parts.grid * (parts.mass / parts.problem.n / _LARGE_RATIO))
    term_chance, chances = prior_chances(parts)
    prior = chances[:, None] * sizes / sizes[1:].sum()
    prior[:, 0] = 1 - chances
    scores = scan.fits / design_effects[:, None] + scan.log_dets
    logs = np.where(parts.allowed(), np.log(prior) - (scores - scores[:, :1]) / 2, -np.inf)
    peaks = logs.max(axis=1, keepdims=True)
    weights = np.exp(logs - peaks)
    totals = weights.sum(axis=1, keepdims=True)
    factors = parts.by_term(np.where(parts.free, (peaks + np.log(totals))[:, 0], 0.0)).sum(axis=0)
    matters = np.where(parts.problem.required, 1.0, expit(factors + logit(term_chance)))
    given = weights / totals
    ratios = given * matters[parts.terms, None]
    ratios[:, 0] += 1 - matters[parts.terms]
    return Posterior(matters, given, ratios)


def averaged_ratios(parts: Parts, ratios: np.ndarray, design_effects: np.ndarray) -> np.ndarray:
    """The ratios that stand for the average over the structures, from these first ones."""
    each, grid = np.arange(len(parts)), parts.grid
    negligible = min(max(_NO_VARIANCE * parts.problem.n, _LEAST_KEPT), _MOST_DROPPED)
    for _ in range(_ROUNDS):
        scan = parts.scan(ratios)
        target = np.einsum("pg,pg->p", posterior(parts, scan, design_effects).ratios, scan.gains)
        above = (scan.gains < target[:, None]).sum(axis=1).clip(1, len(grid) - 1)
        low, high = scan.gains[each, above - 1], scan.gains[each, above]
        share = ((target - low) / (high - low).clip(1e-300)).clip(0, 1)
        ratios = grid[above - 1] + share * (grid[above] - grid[above - 1])
        ratios[ratios * parts.mass < negligible] = 0.0
        ratios = ratios.clip(grid[parts.lowest], grid[parts.highest])
    return ratios
