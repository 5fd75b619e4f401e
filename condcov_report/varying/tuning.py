"""Each selected curve's kernel, bandwidth and prior variance, and the scale on which it is smooth.

A curve is a constant plus a kernel ridge regression on the index: the posterior mean under a
Gaussian process prior. The marginal likelihood chooses among the priors.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..engine.solver import Block, Solution
from ..engine.terms.curve import SHAPE_CHARGES
from .cells import Cells
from .design import curve_basis
from .inputs import VARYING, ZERO
from .parts import BEND, CURVE, FLAT, RATIO_STEP, Parts
from .search import CURVE_PRICE
from .solving import WorkingProblem

_NEGLIGIBLE = 1e-4  # A function of which the fit would keep a smaller share is left out.
_ANCHOR_FACTOR = 5.0  # Keeps the error of the lines between anchors below the noise's.
_MAX_ANCHORS = 150  # Each is a cell whose moments are kept.


@dataclass(frozen=True, eq=False)
class Tuned:
    """A structure's priors on some design. Roots are (size, rank), and are keyed by term."""

    working: WorkingProblem
    lines: np.ndarray  # the columns that have a constant
    bends: dict[int, float]  # each bent column's ratio
    roots: dict[int, np.ndarray]  # of the most likely prior
    averaged: dict[int, np.ndarray]  # of the average of the priors, each by its likelihood
    shapes: dict[int, int]  # places in SHAPES

    def blocks(
        self, roots: dict[int, np.ndarray], scale: float = 1.0, line_spread: float | None = None
    ) -> list[Block]:
        """The model with these curves, and its priors' spreads times `scale`.

        With `line_spread`, the constants but the intercept have a prior too.
        """
        design, lines = self.working.design, self.lines
        blocks = [Block(design.line(lines))]
        if line_spread is not None:
            level = (lines == 0) & design.problem.intercept
            spreads = line_spread * np.eye(len(lines[~level]))
            blocks = [Block(design.line(lines[level])), Block(design.line(lines[~level]), spreads)]
        blocks += [design.curve_block(term, scale * root) for term, root in roots.items()]
        for column, ratio in self.bends.items():
            blocks.append(Block(design.bend(column), scale * ratio**0.5 * np.eye(design.bend_rank)))
        return blocks

    def solution(self) -> Solution:
        return Solution(self.working.gram, self.blocks(self.roots))


def tune(
    parts: Parts, ratios: np.ndarray, verdicts: np.ndarray, design_effects: np.ndarray, scales: bool
) -> Tuned:
    """The priors of the structure with these ratios. With `scales`, the raw index is tried too."""
    working, problem = parts.working, parts.problem
    design, by_term = working.design, parts.by_term(ratios)
    effects = parts.by_term(design_effects, 1.0)[CURVE]
    lines = problem.columns_of(verdicts != ZERO)
    bends = {int(problem.terms[j][0]): by_term[BEND, j] for j in np.flatnonzero(by_term[BEND])}
    # The curves are tuned in an order that the data alone set: the largest first.
    varying = np.flatnonzero((verdicts == VARYING) & (design.basis.size > 0))
    varying = varying[np.argsort(-by_term[CURVE, varying] - _tie_break(parts, varying))].tolist()

    def on(working: WorkingProblem) -> tuple[Tuned, float]:
        general = working.design.basis.general_root
        roots = {j: general(design.curve_rank(j)) * by_term[CURVE, j] ** 0.5 for j in varying}
        tuned = Tuned(working, np.sort(lines[parts.identified[lines]]), bends, roots, {}, {})
        for term in varying:
            tuned = _tune_curve(tuned, term, effects[term])
        fit, effect = tuned.solution(), effects[varying].mean() if varying else 1.0
        charges = SHAPE_CHARGES[list(tuned.shapes.values())].sum()
        return tuned, float(working.score(fit.penalised_rss)) / effect + fit.log_det + charges

    ranked, score = on(working)
    if not (scales and varying):
        return ranked
    # The less noise, the more anchors it takes for the lines between them to err by less.
    count = _ANCHOR_FACTOR * (problem.n / ranked.solution().penalised_rss ** 0.5) ** 0.5
    cells = Cells(problem, "raw", int(np.clip(count, 50, _MAX_ANCHORS)))
    raw = replace(design, cells=cells, basis=curve_basis(cells))
    needed = replace(ranked, working=working._replace(design=raw))
    blocks = needed.blocks(dict.fromkeys(varying, np.empty((raw.basis.size, 0))))
    gram, moments = raw.gram(working.weights, working.response, blocks)
    rival, rival_score = on(working._replace(design=raw, gram=gram, moments=moments))
    return rival if rival_score < score - 1e-6 else ranked


def _tie_break(parts: Parts, terms: np.ndarray) -> np.ndarray:
    """A tiny number for each term, which rises with its curve's products with the response."""
    design, products = parts.working.design, parts.working.gram[-1]
    sizes = np.array([np.sum(products[design.curve(parts.problem.terms[j])] ** 2) for j in terms])
    return 0.1 * parts.grid[1] * sizes / (sizes.max(initial=0.0) or 1.0)


def _tune_curve(tuned: Tuned, term: int, design_effects: float) -> Tuned:
    working, design = tuned.working, tuned.working.design
    shapes, mass = design.basis.roots[:, :, : design.curve_rank(term)], working.weights.sum()
    others = {j: root for j, root in tuned.roots.items() if j != term}
    flat = Solution(working.gram, tuned.blocks(others))
    places, roots = design.curve_block(term, shapes)
    assert roots is not None
    ratios = np.append(0.0, np.exp(np.arange(*np.log([0.1 / mass, FLAT, RATIO_STEP]))))
    gains, log_dets = flat.spectrum(places, roots).at(ratios)
    scores = working.score(flat.penalised_rss - gains) / design_effects + log_dets
    likelihood = np.exp((scores.min() - scores - SHAPE_CHARGES[:, None] / 2) / 2)
    scores += SHAPE_CHARGES[:, None]
    # The intercept always has a curve, which departs from a constant only on evidence.
    if term == 0 and design.problem.intercept:
        scores[:, 1:] += CURVE_PRICE * design.problem.price
    # Rounded, so that the smoothest of equally good shapes wins whatever the rounding errors.
    shape, step = np.unravel_index((scores - scores.min()).round(6).argmin(), scores.shape)
    weights = likelihood @ ratios / likelihood.sum()
    variances, axes = np.linalg.eigh(np.tensordot(weights, shapes @ shapes.mT, axes=1))

    def trimmed(root: np.ndarray) -> np.ndarray:
        return root[:, np.einsum("ij,ij->j", root, root) * mass > _NEGLIGIBLE]

    return replace(
        tuned,
        roots=tuned.roots | {term: trimmed(shapes[shape] * ratios[step] ** 0.5)},
        averaged=tuned.averaged | {term: trimmed(axes * np.sqrt(variances.clip(0)))},
        shapes=tuned.shapes | {term: int(shape)},
    )
