"""A structure's fit with a kernel and a bandwidth for each curve, and the score of that fit.

Each curve is a constant plus a kernel ridge regression on the index, and all are fitted jointly.
Constants are not penalised, so theirs is a profile least squares fit. A curve's penalty amounts to
a Gaussian prior, and the score is −2 log of the likelihood with the curves integrated out, plus a
price for each term. One number therefore chooses both the verdicts and the bandwidths.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..engine import solver
from .basis import SHAPE_CHARGES, SHAPES, Basis
from .cells import joined
from .curves import Refit, in_units, robust_weights
from .problem import CONSTANT, VARYING, ZERO

_RATIO_STEP = 1.7
_MAX_RATIO = 1e8
# A curve costs this many prices beyond a constant. The integral charges for its freedom too.
_CURVE_PRICE = 0.75
# A curve that is there by decree, as the intercept's, bends only on evidence: flat, it costs less.
_FLAT_PRICE = 0.2


class Prior(NamedTuple):
    shape: int  # a place in SHAPES
    ratio: float  # the curve's variance over that of the noise


class Tuning(NamedTuple):
    """The scores of one term, with the others as they stand."""

    constant: float
    varying: np.ndarray  # (shapes, ratios)
    ratios: np.ndarray
    likelihood: np.ndarray  # (shapes, ratios) relative, without the prices

    @property
    def best(self) -> Prior:
        # Rounded, so that the smoothest of equally good shapes wins whatever the rounding errors.
        gaps = (self.varying - self.varying.min()).round(6)
        shape, step = np.unravel_index(gaps.argmin(), gaps.shape)
        return Prior(int(shape), float(self.ratios[step]))


@dataclass(frozen=True, eq=False)
class Structure:
    """A verdict for each term, and the prior that each would have as a curve."""

    basis: Basis
    verdicts: np.ndarray
    priors: tuple[Prior, ...]

    def moved(self, term: int, verdict: int, prior: Prior | None = None) -> "Structure":
        verdicts, priors = self.verdicts.copy(), list(self.priors)
        verdicts[term], priors[term] = verdict, prior or priors[term]
        return replace(self, verdicts=verdicts, priors=tuple(priors))

    def score(self) -> float:
        fit, fixed_part = self._factorise()
        return fixed_part + self.basis.cells.problem.n * float(np.log(fit.penalised_rss))

    def noise(self) -> float:
        """The root of the penalised residual sum of squares."""
        return self.solve(self.factors()).penalised_rss ** 0.5

    def tune(self, term: int) -> Tuning:
        basis, problem = self.basis, self.basis.cells.problem
        columns = problem.terms[term]
        flat, fixed_part = self.moved(term, CONSTANT)._factorise()
        constant = fixed_part + problem.n * np.log(flat.penalised_rss)
        roots = np.kron(np.eye(len(columns)), basis.factors[:, :, : basis.rank(term)])
        profile = flat.profile(self._wiggles(columns), roots)
        ratios = np.exp(np.arange(np.log(0.1 / problem.n), np.log(_MAX_RATIO), np.log(_RATIO_STEP)))
        ratios[0] = 0.0
        gains, log_dets = profile.at(ratios)
        varying = (
            problem.n * np.log((flat.penalised_rss - gains).clip(1e-10 * problem.n)) + log_dets
        )
        charges = problem.prices[term] * np.where(ratios > 0, _CURVE_PRICE, _FLAT_PRICE)
        likelihood = np.exp((varying.min() - varying - SHAPE_CHARGES[:, None] / 2) / 2)
        varying += fixed_part + charges + SHAPE_CHARGES[:, None]
        return Tuning(float(constant), varying, ratios, likelihood)

    def factors(self) -> dict[int, np.ndarray]:
        """For each varying term, the square root of its prior's covariance."""
        return {
            term: self.basis.factors_of(term)[prior.shape] * prior.ratio**0.5
            for term, prior in enumerate(self.priors)
            if self.verdicts[term] == VARYING
        }

    def solve(self, factors: dict[int, np.ndarray]) -> solver.Solution:
        basis, problem = self.basis, self.basis.cells.problem
        blocks = [solver.Block(problem.columns_of(self.verdicts != ZERO) * (basis.size + 1))]
        for term, factor in factors.items():
            blocks += [solver.Block(self._wiggles(j), factor) for j in problem.terms[term][:, None]]
        return solver.Solution(basis.bordered, blocks)

    def _wiggles(self, columns: np.ndarray) -> np.ndarray:
        width = self.basis.size + 1
        return (columns[:, None] * width + np.arange(1, width)).ravel()

    def _factorise(self) -> tuple[solver.Solution, float]:
        """The fit, and the score without its n·log(RSS/n)."""
        problem = self.basis.cells.problem
        fit = self.solve(self.factors())
        # A term pays for each of its columns, but for the search among the terms only once.
        further = fit.penalised.start - np.count_nonzero(self.verdicts)
        price = problem.prices @ (self.verdicts > 0) + np.log(problem.n) * (further - problem.n)
        for term in np.flatnonzero(self.verdicts == VARYING):
            shape, ratio = self.priors[term]
            price += SHAPE_CHARGES[shape] + problem.prices[term] * (
                _CURVE_PRICE if ratio else _FLAT_PRICE
            )
        return fit, float(price + fit.log_det)


def improve(structure: Structure, free: np.ndarray) -> tuple[Structure, np.ndarray]:
    """Move one `free` term at a time, and tune each curve, while the score falls.

    Also returns each term's score under each verdict, the others held: shape (terms, 3).
    """
    visits = structure.basis.cells.problem.visits
    scores = np.empty((len(visits), 3))
    settled = step = 0
    # Curves come first, so that no other term is judged beside one that is badly tuned.
    structure, current = retune(structure, sweeps=1)
    while settled < len(visits):
        term = visits[step % len(visits)]
        tuning, was = structure.tune(term), structure.verdicts[term]
        zero = current if was == ZERO else structure.moved(term, ZERO).score()
        scores[term] = zero, tuning.constant, tuning.varying.min()
        verdict = int(scores[term].argmin()) if free[term] else was
        gain = current - scores[term, verdict]
        structure, current = structure.moved(term, verdict, tuning.best), scores[term, verdict]
        scores[term, VARYING] = tuning.varying[:, 1:].min()  # A flat curve is no rival verdict.
        settled = 1 if gain > (0.5 if verdict == was else 1e-6) else settled + 1
        step += 1
    return structure, scores


def retune(structure: Structure, sweeps: int) -> tuple[Structure, float]:
    """The same verdicts with each curve's prior chosen again, and their score."""
    for term in structure.basis.cells.problem.visits * sweeps:
        if structure.verdicts[term] == VARYING:
            structure = structure.moved(term, VARYING, structure.tune(term).best)
    return structure, structure.score()


def refit_ridge(structure: Structure, tuned: Structure) -> Refit:
    """The fit of `structure`, whose priors were chosen as `tuned`, perhaps on tempered rows."""
    basis, cells = structure.basis, structure.basis.cells
    problem, varying = cells.problem, structure.verdicts == VARYING
    # A prior is relative to the noise, and tempering took some of that away.
    quieter = min(1.0, tuned.noise() / structure.noise())
    fit = Solution(structure, {j: quieter * factor for j, factor in tuned.factors().items()})
    residuals, leverage = fit.rows()
    df = float(problem.weights @ leverage)

    # The errors allow for smoothing bias and for doubt about the bandwidths. They are those of a
    # fit under the average of the priors, each weighted by its likelihood.
    wary = Solution(structure, {j: quieter * _averaged(tuned, j) for j in tuned.factors()})
    meat = basis.products(cells.weighted(robust_weights(cells, residuals, leverage)))
    middle = wary.root.T @ meat[: basis.response, : basis.response] @ wary.root
    noise = problem.weights @ residuals**2 / max(problem.n - df, 1.0)
    middle += noise * wary.prior_part
    variances, axes = np.linalg.eigh(middle)
    errors = problem.units @ wary.spread @ (axes * np.sqrt(variances.clip(0)))
    std_errors = np.linalg.norm(errors, axis=2)
    on_sphere = errors / np.where(std_errors > 0, std_errors, 1.0)[:, :, None]
    lengths = np.linalg.norm(np.diff(on_sphere, axis=0), axis=2).sum(axis=0)

    shapes = [SHAPES[prior.shape] for prior in structure.priors]
    return Refit(
        in_units(cells, fit.values, std_errors, lengths, df),
        residuals * problem.spread,
        leverage,
        np.where(varying, [h * cells.scale.span for _, h in shapes], np.nan),
        [name if varies else "" for (name, _), varies in zip(shapes, varying, strict=True)],
    )


class Solution:
    """The solved normal equations. `root @ root.T` is their inverse."""

    def __init__(self, structure: Structure, factors: dict[int, np.ndarray]) -> None:
        basis, self.cells = structure.basis, structure.basis.cells
        fit = structure.solve(factors)
        self.root, self.prior_part = fit.inverse_root, fit.prior_part
        shape = (basis.cells.problem.columns, basis.size + 1, -1)
        self.spread = (basis.functions @ self.root.reshape(shape)).transpose(1, 0, 2)
        self.values = basis.functions @ fit.coefficients.reshape(shape[:2]).T

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's residual and leverage."""
        combined = np.column_stack([-self.values, np.ones(len(self.values))])
        lines = joined(np.concatenate([self.spread, np.zeros_like(self.spread[:, :1])], axis=1))
        residuals, leverage = self.cells.evaluate(combined[:, :, None], lines @ lines.mT)
        return residuals[0], leverage.clip(0, 1)


def _averaged(structure: Structure, term: int) -> np.ndarray:
    tuning, factors = structure.tune(term), structure.basis.factors_of(term)
    weights = tuning.likelihood @ tuning.ratios / tuning.likelihood.sum()
    variances, axes = np.linalg.eigh(np.tensordot(weights, factors @ factors.mT, axes=1))
    return axes * np.sqrt(variances.clip(0))
