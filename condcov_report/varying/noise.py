"""What the pilot fit's residuals say of the noise: outliers, dependence, and design effects."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from ..engine.families import Outcome
from ..engine.solver import Block, Solution
from ..engine.variances import Variance
from ..engine.variances.rows import reader
from .parts import LINE, Parts

_CLEAR_GAIN = 6.0  # In −2 log likelihood, which chance gives about once in a hundred times.
_LEADING = 2  # A curve's or a bend's first functions hold nearly all of its prior variance.
_ROWS_A_COLUMN = 1000  # With more, leverages are too small to be worth allowing for.
_VERDICT_TAIL = 0.99  # About the normal quantile at which a verdict changes.
# An estimated design effect errs by about this over √n when the noise is in fact equal.
_CHANCE_EXCESS = 3.0


def outlier_limit(residuals: np.ndarray, weights: np.ndarray) -> float:
    """The limit of the adaptive Huber loss (Sun, Zhou and Fan, 2020): about σ√(n / log n).

    It grows with n, so what is estimated remains the mean. Only gross outliers lie beyond it.
    """
    squares, count = residuals**2, max(np.log(weights.sum()), 1.0)
    limit = float(weights @ squares) / count
    while limit < squares.max():
        np.minimum(squares, limit, out=squares)
        before, limit = limit, float(weights @ squares) / count
        if limit > 0.98 * before or limit < 1e-12:
            break
    return max(limit, 1e-8) ** 0.5


def count_precision(outcome: Outcome, eta: np.ndarray, repeats: np.ndarray) -> np.ndarray | None:
    """(n,) 1 / (1 + αμ), if the counts' variance clearly grows as μ(1 + αμ); or else None.

    Weighting by it estimates the same rates more precisely. α maximises the normal likelihood.
    """
    whole = eta if outcome.offset is None else eta + outcome.offset
    means, squares = outcome.family.mean(whole), outcome.family.pearson(outcome.y, whole)
    share = repeats / repeats.sum()
    if share @ squares <= 1:
        return None
    # A negative binomial's α cannot exceed what would account for all the excess variance.
    alphas = np.linspace(0, 1, 5) * (share @ squares - 1) / (share @ means)
    scores = [
        np.log(share @ (squares / (1 + a * means))) + share @ np.log1p(a * means) for a in alphas
    ]
    if repeats.sum() * (scores[0] - min(scores)) < _CLEAR_GAIN:
        return None
    return 1 / (1 + alphas[np.argmin(scores)] * means)


class LeadingFit(NamedTuple):
    """A small model of every part's leading functions, with two covariances of its unknowns."""

    blocks: list[Block]
    owners: np.ndarray  # (unknowns,) each one's part
    functions: np.ndarray  # (unknowns,) which of its part's functions each multiplies
    solution: Solution
    sandwich: np.ndarray
    plain: np.ndarray  # as it would be for independent noise of one variance


def leading_fit(
    parts: Parts, ratios: np.ndarray, eta: np.ndarray, variance: Variance
) -> LeadingFit:
    """The pilot's `ratios` and linear predictor, on few enough columns for a sandwich."""
    working, blocks, owners, functions = parts.working, [], [], []
    design, problem = working.design, parts.problem
    for part in np.flatnonzero(parts.highest).tolist():
        places, root = parts.block(part, max(ratios[part], parts.grid[1]))
        assert root is not None
        each = len(problem.terms[parts.terms[part]])
        if parts.kinds[part] != LINE:
            root = root.reshape(len(root), each, -1)[:, :, :_LEADING].reshape(len(root), -1)
        blocks.append(Block(places, root))
        owners += [part] * root.shape[1]
        functions += list(range(root.shape[1] // each)) * each
    solution = Solution(working.gram, blocks)
    bread = solution.unknowns_root @ solution.unknowns_root.T
    white = design.whiten(working.response - eta, working.weights)
    noise = working.dispersion
    if problem.outcome.family.linear:
        noise = parts.ridges.factorise(ratios)[0] / problem.free_rows
    if not variance.dependent:
        white *= (problem.n / problem.free_rows) ** 0.5
    rows = design.rows(blocks, working.weights)
    if not blocks:
        sandwich = bread
    elif variance.n < _ROWS_A_COLUMN * len(bread) or variance.kind == "long-run":
        sandwich = variance.covariance(rows, white, bread)
    else:
        read = reader(rows)
        sandwich = bread @ variance.meat(lambda at: read(at) * white[at, None]) @ bread
    plain = noise * (bread - bread @ bread)
    return LeadingFit(
        blocks, np.array(owners, int), np.array(functions, int), solution, sandwich, plain
    )


def estimate_design_effects(parts: Parts, found: LeadingFit, variance: Variance) -> np.ndarray:
    """(parts,) by what factor the likelihood overstates the evidence for each.

    It is the ratio of a part's sandwich variance to its plain one. That allows at once for unequal
    noise, overdispersion, sampling weights, clusters and serial correlation. With few independent
    units it is raised, as Student's quantile is above the normal one.
    """
    plain = found.plain.diagonal().clip(0)
    # Each function counts by how much the data know of it: the inverse of its posterior variance.
    # That is pooled over a factor's columns, so that the baseline level has no say.
    groups = found.owners * (found.functions.max(initial=0) + 1) + found.functions
    shares = 1 / np.bincount(groups, np.sum(found.solution.unknowns_root**2, axis=1))[groups]
    robust, modelled = (
        np.bincount(found.owners, shares * each, len(parts))
        for each in (found.sandwich.diagonal(), plain)
    )
    effects = np.divide(robust, modelled, out=np.ones(len(parts)), where=modelled > 0)
    if variance.dependent:
        return effects.clip(1.0) * (stdtrit(variance.df, _VERDICT_TAIL) / ndtri(_VERDICT_TAIL)) ** 2
    return (effects / (1 + _CHANCE_EXCESS / variance.size**0.5)).clip(1.0)
