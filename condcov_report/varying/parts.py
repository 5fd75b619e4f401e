"""The parts of a model, and the evidence for each given the others.

Every term has up to three parts: a line, a curve along the index, and a bend. A part has a
Gaussian prior, whose variance over the noise's is its *ratio*; a part whose ratio is 0 is out.
"""

from typing import NamedTuple

import numpy as np

from ..engine.solver import Block, Ridges, in_prior_coordinates
from .inputs import CONSTANT, FREE, VARYING, ZERO
from .solving import WorkingProblem

LINE, CURVE, BEND = range(3)

RATIO_STEP = 2.5  # Between prior variances that are tried. The likelihood is flat over less.
_LEAST_INFORMATION = 5.0  # The smallest ratio, times the rows' weight. Less is as good as 0.
FLAT = 1e8  # A ratio at which the prior no longer shrinks.
_MOST_RATIO = 1e7  # The response's variance over the least noise that a fit believes in.
# On the scale of a logit or a logarithm, five for each standard deviation is a huge effect. The
# bound keeps the search finite when a term separates the outcomes.
_MOST_LINK_RATIO = 25.0
# While structures are weighed: the functions in one curve, and those times its term's columns.
_SEARCH_RANK, _MAX_SEARCH_TERM = 12, 60
_IDENTIFIED = 1e-9  # The least share of a column's variance that the absorbed levels must leave.


class Scan(NamedTuple):
    """What would change if one part took another ratio of the grid: each (parts, grid)."""

    score: float  # −2 log of the marginal likelihood, as things stand
    gains: np.ndarray  # the fall in the penalised RSS
    fits: np.ndarray  # the rise in −2 log likelihood that this amounts to
    log_dets: np.ndarray  # the rise in the log determinant: the price of the part's freedom


class Parts:
    """The parts of a working problem: lines first, then curves, then bends.

    Attributes
    ----------
    kinds, terms : (parts,) what each is, and whose.
    grid : the ratios that a part may take, from 0 upwards.
    lowest, highest : (parts,) the places in `grid` between which each part's ratio must lie.
    free : (parts,) whether the data decide if each is in.
    """

    def __init__(self, working: WorkingProblem) -> None:
        self.working, design = working, working.design
        problem = self.problem = design.problem
        self.mass = float(working.weights.sum())
        parts = [(LINE, j, Block(design.line(term))) for j, term in enumerate(problem.terms)]
        for j, term in enumerate(problem.terms):
            if problem.fixed[j] in (FREE, VARYING) and design.basis.size:
                rank = min(_SEARCH_RANK, max(2, _MAX_SEARCH_TERM // len(term)))
                # What the intercept's curve missed would be ascribed to the predictors.
                rank = design.basis.size if problem.intercept and j == 0 else rank
                parts.append((CURVE, j, design.curve_block(j, design.basis.general_root(rank))))
        for j, term in enumerate(problem.terms):
            if term[0] in design.bends:
                parts.append((BEND, j, Block(design.bend(term[0]))))
        self.kinds, self.terms = np.array([part[:2] for part in parts]).T
        self._blocks = [part[2] for part in parts]
        sizes = np.array([block.rank for block in self._blocks])
        self.ridges = Ridges(in_prior_coordinates(working.gram, self._blocks), sizes)

        linear, least = problem.outcome.family.linear, _LEAST_INFORMATION / self.mass
        most = max(_MOST_RATIO if linear else _MOST_LINK_RATIO, RATIO_STEP * least)
        self.grid = np.r_[0.0, np.exp(np.arange(*np.log([least, most, RATIO_STEP]))), FLAT]
        self._set_limits(len(self.grid) - (1 if linear else 2))

    def _set_limits(self, top: int) -> None:
        problem, lines = self.problem, self.kinds == LINE
        fixed, design = problem.fixed[self.terms], self.working.design
        self.lowest = np.where(lines & problem.required[self.terms], top, 0)
        self.highest = np.where(fixed == ZERO, 0, top)
        self.level = (self.terms == 0) & problem.intercept
        flat = self.level & lines & (fixed != ZERO)
        self.lowest[flat] = self.highest[flat] = len(self.grid) - 1
        left = self.working.gram.diagonal() > _IDENTIFIED * self.mass
        self.identified = left[design.line(np.arange(problem.columns))]
        absorbed = np.flatnonzero([not self.identified[term].any() for term in problem.terms])
        self.lowest[absorbed] = self.highest[absorbed] = 0
        # The intercept's curve, and one that the user asked for, are always in, if only flat.
        forced = self.level | ((self.kinds == CURVE) & (fixed == VARYING))
        self.free = (self.lowest == 0) & (self.highest > 0) & ~forced

    def __len__(self) -> int:
        return len(self.kinds)

    def allowed(self, lowest: np.ndarray | None = None) -> np.ndarray:
        """(parts, grid) whether each part may take each ratio."""
        steps, lowest = np.arange(len(self.grid)), self.lowest if lowest is None else lowest
        return (lowest[:, None] <= steps) & (steps <= self.highest[:, None])

    def score(self, ratios: np.ndarray) -> float:
        rss, log_det = self.ridges.factorise(ratios)
        return float(self.working.score(rss)) + log_det

    def scan(self, ratios: np.ndarray) -> Scan:
        rss, log_det, spectrum = self.ridges.spectra(ratios)
        gains, log_dets = spectrum.at(self.grid, ratios)
        fit = float(self.working.score(rss))
        return Scan(fit + log_det, gains, self.working.score(rss - gains) - fit, log_dets)

    def block(self, part: int, ratio: float) -> Block:
        places, root = self._blocks[part]
        return Block(places, ratio**0.5 * (np.eye(len(places)) if root is None else root))

    def blocks(self, ratios: np.ndarray) -> list[Block]:
        return [self.block(part, ratios[part]) for part in np.flatnonzero(ratios).tolist()]

    def by_term(self, values: np.ndarray, fill: float = 0) -> np.ndarray:
        """(3, terms) the values of each term's line, curve and bend."""
        table = np.full((3, len(self.problem.terms)), fill, dtype=values.dtype)
        table[self.kinds, self.terms] = values
        return table

    def verdicts(self, inside: np.ndarray) -> np.ndarray:
        """Each term's verdict, given which parts are in."""
        problem, present = self.problem, self.by_term(inside)
        found = np.where(present[CURVE], VARYING, present.any(axis=0) | problem.required)
        return np.where(problem.fixed == FREE, found, problem.fixed)

    def called_for(self, verdicts: np.ndarray) -> np.ndarray:
        """Which lines and curves these verdicts put in."""
        needed = np.array([CONSTANT, VARYING, VARYING + 1])[self.kinds]
        return verdicts[self.terms] >= needed
